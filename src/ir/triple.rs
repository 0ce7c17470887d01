//! What a target triple, or the value of `-march`, says about the machine.

use crate::syntax::contains;
use crate::syntax::vocabulary::is_among;

/// How the architectures start that have another name than their family.
const FAMILIES: &[(&str, &str)] = &[
    ("arm64", "aarch64"),
    ("thumb", "arm"),
    ("i386", "x86"),
    ("i486", "x86"),
    ("i586", "x86"),
    ("i686", "x86"),
    ("ppc64", "powerpc64"),
    ("ppc", "powerpc"),
    ("s390x", "systemz"),
];

const BIG_ENDIAN: &[&str] = &[
    "aarch64_be",
    "armeb",
    "thumbeb",
    "mips",
    "mips64",
    "powerpc",
    "powerpc64",
    "ppc",
    "ppc64",
    "s390x",
    "sparc",
    "sparcv9",
];

#[derive(Clone, Copy)]
pub(crate) struct Triple<'a>(pub &'a [u8]);

impl<'a> Triple<'a> {
    pub fn architecture(self) -> &'a [u8] {
        match self.0 {
            b"x86-64" => b"x86_64",
            triple => triple.split(|&byte| byte == b'-').next().unwrap_or_default(),
        }
    }

    /// Whether its architecture starts with `name`, under any of its spellings. So `i586` is `x86`,
    /// and `arm64` is `aarch64` and not `arm`.
    pub fn is(self, name: &str) -> bool {
        let own = self.architecture();
        let family = FAMILIES.iter().find(|(start, _)| own.starts_with(start.as_bytes()));
        family.map_or(own, |(_, family)| family.as_bytes()).starts_with(name.as_bytes())
    }

    pub fn is_big_endian(self) -> bool {
        is_among(self.architecture(), BIG_ENDIAN)
    }

    /// The part of its data layout that is about pointers, in every release.
    pub fn pointer_layout(self) -> Option<&'static str> {
        let machine = str::from_utf8(self.architecture()).ok()?;
        let is_any = |names: &str| names.split(' ').any(|name| self.is(name));
        let is_narrow_abi =
            ["x32", "ilp32", "abin32", "-lv2"].iter().any(|it| contains(self.0, it));
        Some(match machine {
            "amdgcn" | "amdgpu" => "p:64:64-p2:32:32-p3:32:32-p5:32:32-p6:32:32-A5",
            "r600" => "p:32:32-A5",
            "avr" => "p:16:8-P1",
            "msp430" => "p:16:16",
            _ if is_narrow_abi || machine.contains("32") => "p:32:32",
            _ if machine.contains("64") || is_any("systemz sparcv9 bpf ve") => "p:64:64",
            "spirv" => return None,
            _ if is_any(
                "x86 arm mips powerpc sparc hexagon nvptx spir dxil lanai xcore m68k xtensa csky",
            ) =>
            {
                "p:32:32"
            }
            _ => return None,
        })
    }
}
