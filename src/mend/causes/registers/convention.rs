//! Which target an output is for, and which registers its functions share with their callers and callees.

use std::ops::BitOr;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::{OutputLine, REGISTERS, RegisterEffect, RegisterView, VECTORS, aarch64, riscv, x86};
use crate::syntax::vocabulary::is_among;
use crate::syntax::{Kind, Tokens, contains, number, unquoted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    X86 { is_64_bit: bool },
    AArch64,
    RiscV { is_64_bit: bool },
    Ptx,
}

/// Keywords of IR that give registers a role of their own. Any calling convention does so too.
const UNUSUAL_KEYWORDS: &[&str] = &[
    "cc",
    "nest",
    "inreg",
    "swiftself",
    "swifterror",
    "swiftasync",
    "asm",
    "gc",
    "personality",
    "naked",
];

/// Parts of attributes, intrinsics and flags that do the same.
#[rustfmt::skip]
const UNUSUAL_TEXTS: &[&str] = &[
    "_saved_registers", "interrupt", "ipra", "call-saved", "reserve-", "zero-call-used", "split-stack",
    "stackmap", "patchpoint", "statepoint", "_register.", "setjmp", "eh.return", "xray", "zdinx", "zilsd",
    "-neon", "-sse", "soft-float", "ilp32e", "lp64e", "vscale", "aarch64_pstate",
];

#[derive(Clone, Copy, Default)]
pub(super) struct RegisterSet(u128);

impl RegisterSet {
    pub const ALL: Self = Self((1 << REGISTERS) - 1);

    pub fn of(numbers: impl IntoIterator<Item = u8>) -> Self {
        Self(numbers.into_iter().fold(0, |set, number| set | 1 << number))
    }

    pub fn contains(self, number: u8) -> bool {
        self.0 >> number & 1 == 1
    }

    pub fn members(self) -> impl Iterator<Item = u8> {
        (0..(u128::BITS - self.0.leading_zeros()) as u8).filter(move |&it| self.contains(it))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What one function may rely on, and must keep to.
pub(super) struct Convention {
    /// Those that the machine, the linker or an unwinder gives a meaning, such as the frame pointer.
    pub pinned: RegisterSet,
    pub arguments: RegisterSet,
    /// Those that a call preserves.
    pub saved: RegisterSet,
    pub results: RegisterSet,
    /// The register of a result that fills only some bytes of it.
    pub narrow_result: Option<(u8, u8)>,
    /// The widest vector that the output names, in bytes.
    vector_bytes: u8,
}

impl Convention {
    pub fn bytes_of(&self, number: u8) -> u8 {
        if number >= VECTORS { self.vector_bytes } else { 8 }
    }
}

/// A target's usual calling convention. Results take their registers in the order given.
pub(super) struct CallingConvention {
    pub pinned: RegisterSet,
    pub arguments: RegisterSet,
    pub saved: RegisterSet,
    pub integer_results: &'static [u8],
    pub vector_results: &'static [u8],
}

/// What the IR in a test says about the assembly that is made of it.
pub(in crate::mend::causes) struct TestModule {
    /// Nothing, if the target is unknown or the test does something unusual with its registers.
    pub(super) target: Option<Target>,
    /// The head of each function, by its name.
    functions: FxHashMap<Vec<u8>, Vec<u8>>,
    has_wide_vectors: bool,
}

impl TestModule {
    pub fn new(test: &[u8], output: &[u8]) -> Self {
        let mut functions = FxHashMap::default();
        let mut is_unusual = UNUSUAL_TEXTS.iter().any(|text| contains(test, text));
        for line in test.lines().map(Tokens::of) {
            let words = (0..line.len()).filter(|&index| line.kind(index) == Kind::Word);
            is_unusual |= words.map(|index| line.text(index)).any(is_unusual_keyword);
            let name = (0..line.len()).find(|&index| line.kind(index) == Kind::Global);
            if let Some(name) = name.filter(|_| line.is_any(0, &["define", "declare"])) {
                functions.insert(
                    unquoted(&line.text(name)[1..]).to_vec(),
                    line.text_of(0..line.len()).to_vec(),
                );
            }
        }
        let target =
            Target::of(test, output).filter(|&target| target == Target::Ptx || !is_unusual);
        Self {
            target,
            functions,
            has_wide_vectors: contains(output, "%ymm") || contains(output, "%zmm"),
        }
    }

    /// The compiler's own helpers, such as thunks and outlined code, take values in any register.
    pub(super) fn has_function(&self, symbol: &[u8]) -> bool {
        self.head_of(symbol).is_some()
    }

    fn head_of(&self, symbol: &[u8]) -> Option<&Vec<u8>> {
        self.functions.get(symbol).or_else(|| self.functions.get(symbol.strip_prefix(b"_")?))
    }

    /// Nothing, unless the test defines the function.
    pub(super) fn convention_of(&self, symbol: &[u8]) -> Option<Convention> {
        let (head, target) = (&Tokens::of(self.head_of(symbol)?), self.target?);
        let name = (0..head.len()).find(|&index| head.kind(index) == Kind::Global)?;
        let (usual, word_bits) = match target {
            Target::X86 { is_64_bit } => {
                (x86::convention(is_64_bit), if is_64_bit { 64 } else { 32 })
            }
            Target::RiscV { is_64_bit } => (riscv::convention(), if is_64_bit { 64 } else { 32 }),
            Target::AArch64 => (aarch64::convention(), 64),
            Target::Ptx => return None,
        };
        let (integers, vectors) = (usual.integer_results, usual.vector_results);
        let has = |words: &[&str]| (0..head.len()).any(|index| head.is_any(index, words));
        let last = head.text(name - 1);
        let bits = last.strip_prefix(b"i").and_then(number);
        // How many registers of each kind the result may take. An `sret` pointer is also returned.
        let (in_integers, in_vectors) = match last {
            b"void" => (usize::from(has(&["sret"])), 0),
            b"ptr" => (1, 0),
            _ if bits.is_some_and(|bits| bits <= word_bits) => (1, 0),
            b"half" | b"bfloat" | b"float" | b"double" => match target {
                Target::AArch64 | Target::X86 { is_64_bit: true } => (0, 1),
                _ => (2, 1),
            },
            b">" if fits_one_vector(head, name)
                && word_bits == 64
                && !matches!(target, Target::RiscV { .. }) =>
            {
                (0, 1)
            }
            _ => (integers.len(), vectors.len()),
        };
        let results = integers[..in_integers].iter().chain(&vectors[..in_vectors]).copied();
        let narrow_bits = bits.filter(|&bits| bits <= 16 && !has(&["zeroext", "signext"]));
        Some(Convention {
            pinned: usual.pinned,
            arguments: usual.arguments,
            saved: usual.saved,
            results: RegisterSet::of(results),
            narrow_result: narrow_bits.map(|bits| (integers[0], bits.div_ceil(8) as u8)),
            vector_bytes: if self.has_wide_vectors { 64 } else { 16 },
        })
    }
}

fn is_unusual_keyword(word: &[u8]) -> bool {
    let is_numbered_convention = word.strip_prefix(b"cc").and_then(number).is_some();
    word.ends_with(b"cc") && word != b"ccc"
        || word.ends_with(b"_pcs")
        || is_numbered_convention
        || is_among(word, UNUSUAL_KEYWORDS)
}

/// Whether the type before `name` is a vector of several elements, of 128 bits at most.
fn fits_one_vector(head: &Tokens, name: usize) -> bool {
    let bits = match head.text(name.wrapping_sub(2)) {
        b"i8" => 8,
        b"i16" => 16,
        b"i32" | b"float" => 32,
        b"i64" | b"double" => 64,
        _ => return false,
    };
    head.is(name.wrapping_sub(5), "<")
        && number(head.text(name - 4)).is_some_and(|count| (2..=128 / bits).contains(&count))
}

impl Target {
    fn of(test: &[u8], output: &[u8]) -> Option<Self> {
        let has = |texts: &[&str]| texts.iter().any(|text| contains(output, text));
        Some(match () {
            // Windows has other conventions.
            _ if has(&[".seh_", "@feat.00", ".endef"]) => return None,
            _ if has(&[".target sm_"]) => Self::Ptx,
            _ if has(&["\"rv32", "\"rv64"]) => Self::RiscV { is_64_bit: has(&["\"rv64"]) },
            _ if has(&["retq", "callq", "%rip", "%rsp", "%rdi", "%rax"]) => {
                Self::X86 { is_64_bit: true }
            }
            _ if has(&["%esp", "%eax"]) => Self::X86 { is_64_bit: false },
            _ if ["aarch64", "arm64"].iter().any(|it| contains(test, it))
                && has(&[" ret\n", "\tret\n"]) =>
            {
                Self::AArch64
            }
            _ => return None,
        })
    }

    pub fn register(self, name: &[u8]) -> Option<RegisterView> {
        match self {
            Self::X86 { .. } => x86::register(name),
            Self::AArch64 => aarch64::register(name),
            Self::RiscV { .. } => riscv::register(name),
            Self::Ptx => None,
        }
    }

    /// The name of `view`, written as `model` is.
    pub fn renamed(self, model: &[u8], view: RegisterView) -> Option<Vec<u8>> {
        let name = match self {
            Self::X86 { .. } => x86::name(view),
            Self::AArch64 => aarch64::name(model, view),
            Self::RiscV { .. } => riscv::name(view),
            Self::Ptx => None,
        };
        let sigil = model.first().filter(|byte| matches!(byte, b'%' | b'$'));
        Some(sigil.into_iter().copied().chain(name?.into_bytes()).collect())
    }

    /// The parts that the names of a register's views have in common.
    pub fn stems(self, number: u8) -> Vec<Vec<u8>> {
        let view = RegisterView { number, bytes: 2, form: 0 };
        let stems = match self {
            Self::X86 { .. } if (8..16).contains(&number) => vec![format!("r{number}")],
            Self::X86 { .. } if number >= VECTORS => vec![format!("mm{}", number % VECTORS)],
            Self::X86 { .. } => x86::name(view).into_iter().collect(),
            Self::AArch64 => {
                let starts = if number < VECTORS { "wx])" } else { "bhsdqv])" };
                starts.chars().map(|start| format!("{start}{}", number % VECTORS)).collect()
            }
            Self::RiscV { .. } => riscv::name(view).into_iter().collect(),
            Self::Ptx => Vec::new(),
        };
        stems.into_iter().map(String::into_bytes).collect()
    }

    pub fn effect(self, line: &OutputLine) -> RegisterEffect {
        match self {
            Self::X86 { .. } => x86::effect(line),
            Self::AArch64 => aarch64::effect(line),
            Self::RiscV { .. } => riscv::effect(line),
            Self::Ptx => RegisterEffect::new(super::ControlFlow::Unknown),
        }
    }
}
