//! What the programs in RUN lines are, and what they print.

use super::{RunCommand, Settings, ToolRole, WordRole};

/// What reaches a FileCheck or a grep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OutputKind {
    Ir,
    Mir,
    Analysis,
    Diagnostics,
    /// Assembly, or anything else without IR in it.
    Other,
    /// The program is not one that we know, so the patterns must tell.
    Unknown,
}

impl RunCommand {
    /// The program's name without its folder, its version, or the `%` and braces of a substitution.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    pub(super) fn read_name(&self) -> &[u8] {
        let name = self.program().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let name = match name {
            [b'%', b'{', inner @ .., b'}'] | [b'%', inner @ ..] => inner,
            _ => name.strip_suffix(b".exe").unwrap_or(name),
        };
        match name {
            [stem @ .., b'-', b'0'..=b'9'] | [stem @ .., b'-', b'0'..=b'9', b'0'..=b'9'] => stem,
            _ => name,
        }
    }

    /// What the program is, by the user's table or else by its name.
    pub fn role(&self, settings: &Settings) -> Option<ToolRole> {
        let listed = |name| settings.tools.get(str::from_utf8(name).ok()?).copied();
        let name = self.name();
        let own =
            (!settings.tools.is_empty()).then(|| listed(self.program()).or_else(|| listed(name)));
        own.flatten().or_else(|| {
            Some(match name {
                b"opt" => ToolRole::Opt,
                b"llc" | b"llc_dwarf" => ToolRole::Llc,
                b"llvm-dis" | b"llvm-link" | b"llvm-extract" | b"llvm-reduce" => ToolRole::Ir,
                b"llvm-as" | b"llvm-diff" | b"verify-uselistorder" => ToolRole::Diagnostics,
                b"lli" | b"llvm-mc" | b"llvm-nm" | b"llvm-objdump" | b"llvm-readobj"
                | b"llvm-readelf" | b"llvm-dwarfdump" | b"llvm-bcanalyzer" | b"llvm-symbolizer"
                | b"llvm-profdata" | b"llvm-cov" | b"llvm-pdbutil" | b"obj2yaml" | b"spirv-dis" => {
                    ToolRole::Other
                }
                _ if name.starts_with(b"clang") => ToolRole::Clang,
                _ if name
                    .get(..9)
                    .is_some_and(|start| start.eq_ignore_ascii_case(b"filecheck")) =>
                {
                    ToolRole::Filecheck
                }
                _ => return None,
            })
        })
    }

    /// Whether it passes its input on, perhaps in part.
    pub fn is_filter(&self) -> bool {
        matches!(
            self.name(),
            b"cat"
                | b"sed"
                | b"sort"
                | b"tee"
                | b"tr"
                | b"head"
                | b"tail"
                | b"uniq"
                | b"awk"
                | b"cut"
        ) || self.is_grep()
    }

    pub fn is_grep(&self) -> bool {
        matches!(self.name(), b"grep" | b"egrep" | b"fgrep")
    }

    /// What it prints.
    pub fn output(&self, settings: &Settings) -> OutputKind {
        let Some(role) = self.role(settings) else {
            return OutputKind::Unknown;
        };
        let has =
            |names: &[&str]| self.has_flag(|flag| names.iter().any(|name| flag == name.as_bytes()));
        let errors = self
            .redirection(WordRole::Merge)
            .or(self.redirection(WordRole::Errors))
            .is_some_and(|file| file != b"/dev/null");
        let dumps_ir = errors
            && self.has_flag(|flag| {
                flag.starts_with(b"print-before") || flag.starts_with(b"print-after")
            });
        match role {
            _ if self.is_negated() => OutputKind::Diagnostics,
            ToolRole::Opt if dumps_ir || (has(&["S"]) && !has(&["disable-output", "analyze"])) => {
                OutputKind::Ir
            }
            ToolRole::Opt | ToolRole::Analysis => OutputKind::Analysis,
            ToolRole::Llc if has(&["stop-after", "stop-before", "run-pass"]) => OutputKind::Mir,
            ToolRole::Llc if errors || has(&["pass-remarks-output"]) => OutputKind::Analysis,
            ToolRole::Clang if has(&["emit-llvm"]) || dumps_ir => OutputKind::Ir,
            ToolRole::Clang if has(&["###", "ast-dump", "ast-print", "fsyntax-only", "E"]) => {
                OutputKind::Other
            }
            ToolRole::Clang if errors || has(&["flto"]) || !has(&["S"]) => OutputKind::Unknown,
            ToolRole::Ir => OutputKind::Ir,
            ToolRole::Mir => OutputKind::Mir,
            ToolRole::Diagnostics => OutputKind::Diagnostics,
            _ => OutputKind::Other,
        }
    }
}
