//! The registers and instructions of x86, in AT&T syntax, under the System V conventions.

use super::convention::{CallingConvention, RegisterSet};
use super::{ControlFlow, OutputLine, RegisterEffect, RegisterView, VECTORS, WHOLE};
use super::{assembly, split_numbered, starts_with_any};
use crate::mend::compare::Class;
use crate::syntax::Kind;
use crate::syntax::vocabulary::is_among;

const AX: u8 = 0;
const CX: u8 = 1;
const DX: u8 = 2;
const BX: u8 = 3;
const SP: u8 = 4;
const BP: u8 = 5;
const SI: u8 = 6;
const DI: u8 = 7;
const MASKS: u8 = 64;

/// The views of the first eight registers: their bytes, their form, and their names.
const NAMED: [(u8, u8, [&str; 8]); 5] = [
    (8, 0, ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"]),
    (4, 0, ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"]),
    (2, 0, ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"]),
    (1, 0, ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"]),
    (2, 1, ["ah", "ch", "dh", "bh", "", "", "", ""]),
];

/// The views of the others: their bytes, the first register's number, and the letters around the number.
const NUMBERED: [(u8, u8, &str, &str); 8] = [
    (8, 0, "r", ""),
    (4, 0, "r", "d"),
    (2, 0, "r", "w"),
    (1, 0, "r", "b"),
    (16, VECTORS, "xmm", ""),
    (32, VECTORS, "ymm", ""),
    (64, VECTORS, "zmm", ""),
    (8, MASKS, "k", ""),
];

/// Scalar instructions that name all their registers. Each may have a suffix for its size.
#[rustfmt::skip]
const EXPLICIT: &[&str] = &[
    "add", "adc", "sub", "sbb", "and", "or", "xor", "not", "neg", "inc", "dec", "cmp", "test", "bt", "bts",
    "btr", "btc", "bsf", "bsr", "bswap", "xchg", "xadd", "push", "nop", "shl", "shr", "sar", "rol", "ror",
    "shld", "shrd", "lock", "mfence", "ud2", "endbr64", "endbr32", "vzeroupper",
];

/// The same, for those that overwrite their last operand.
#[rustfmt::skip]
const OVERWRITING: &[&str] = &[
    "mov", "movabs", "movzb", "movzw", "movsbw", "movsbl", "movsbq", "movswl", "movswq", "movslq", "lea", "pop",
    "popcnt", "lzcnt", "tzcnt", "andn", "shlx", "shrx", "sarx", "rorx", "bzhi", "blsr", "blsi",
];

/// How the vector instructions start that overwrite their last operand.
#[rustfmt::skip]
const OVERWRITING_VECTOR: &[&str] = &[
    "movap", "movup", "movdq", "movd", "movq", "movmsk", "pmov", "pshufd", "pshuflw", "pshufhw", "pextr", "cvttss2si",
    "cvttsd2si", "kmov", "vmov", "vadd", "vsub", "vmul", "vdiv", "vand", "vor", "vxor", "vmin", "vmax", "vsqrt",
    "vcvt", "vcmp", "vshuf", "vunpck", "vblend", "vbroadcast", "vextract", "vinsert", "vpadd", "vpsub", "vpmul",
    "vpand", "vpor", "vpxor", "vpmin", "vpmax", "vpshuf", "vpunpck", "vpack", "vpsll", "vpsrl", "vpsra", "vpcmpeq",
    "vpcmpgt", "vpmov", "vpblend", "vpbroadcast", "vpextr", "vpinsr", "vpalignr", "vpermq", "vpermd", "vpermp",
    "vpermil", "vperm2",
];

/// How the vector instructions start that have implicit or fixed operands.
#[rustfmt::skip]
const IMPLICIT_VECTOR: &[&str] = &[
    "pcmpestr", "pcmpistr", "vpcmpestr", "vpcmpistr", "maskmov", "vmaskmovdqu", "blendv", "pblendv", "sha256rnds2",
    "vp2intersect", "v4f", "vp4", "aes", "encodekey", "loadiwkey",
];

/// These give a constant if both their sources are the same register.
const CLEARING: &[&str] = &["xor", "pxor", "pcmpeq", "vxor", "vpxor", "vpcmpeq"];

pub(super) fn convention(is_64_bit: bool) -> CallingConvention {
    let vectors = RegisterSet::of(VECTORS..VECTORS + 8);
    let (arguments, saved) = match is_64_bit {
        true => {
            (RegisterSet::of([AX, CX, DX, SI, DI, 8, 9]), RegisterSet::of([BX, BP, 12, 13, 14, 15]))
        }
        // A call through the PLT finds the GOT in `%ebx`.
        false => (RegisterSet::of([AX, CX, DX, BX]), RegisterSet::of([BX, BP, SI, DI])),
    };
    CallingConvention {
        pinned: RegisterSet::of([SP, BP]),
        arguments: arguments | vectors,
        saved,
        integer_results: &[AX, DX, CX],
        vector_results: &[VECTORS, VECTORS + 1, VECTORS + 2, VECTORS + 3],
    }
}

/// The name may lack its `%`, as it does in comments.
pub(super) fn register(name: &[u8]) -> Option<RegisterView> {
    let name = name.strip_prefix(b"%").or(name.strip_prefix(b"$")).unwrap_or(name);
    let named = NAMED.iter().find_map(|&(bytes, form, names)| {
        let number = names.iter().position(|it| !it.is_empty() && it.as_bytes() == name)?;
        Some(RegisterView { number: number as u8, bytes, form })
    });
    named.or_else(|| {
        let (letters, number, suffix) = split_numbered(name)?;
        let &(bytes, first, ..) =
            NUMBERED.iter().find(|it| (it.2.as_bytes(), it.3.as_bytes()) == (letters, suffix))?;
        // The registers of APX are left out: a processor may not have them.
        (first > 0 || (8..16).contains(&number)).then_some(RegisterView {
            number: first + number,
            bytes,
            form: 0,
        })
    })
}

pub(super) fn name(RegisterView { number, bytes, form }: RegisterView) -> Option<String> {
    if number < 8 {
        let (.., names) = NAMED.iter().find(|it| (it.0, it.1) == (bytes, form))?;
        return Some(names[usize::from(number)].to_owned()).filter(|name| !name.is_empty());
    }
    let first = number - number % VECTORS;
    let (.., letters, suffix) =
        NUMBERED.iter().find(|it| (it.0, it.1, 0) == (bytes, first, form))?;
    Some(format!("{letters}{}{suffix}", number - first))
}

pub(super) fn effect(line: &OutputLine) -> RegisterEffect {
    let end = assembly::comment_start(line);
    let mnemonic = line.text(usize::from(line.is(0, "lock") && end > 1));
    let is_sized = |names: &[&str]| {
        is_among(mnemonic, names)
            || matches!(mnemonic, [stem @ .., b'b' | b'w' | b'l' | b'q'] if is_among(stem, names))
    };
    let view = |index: usize| {
        register(line.text(index)).filter(|_| line.class(index) == Some(Class::Register))
    };
    let has = |kind: Kind| (0..end).any(|index| line.kind(index) == kind);
    let is_vector = (1..end).filter_map(view).any(|it| it.number >= VECTORS);
    let flow = match mnemonic {
        _ if is_sized(&["ret"]) => ControlFlow::Returns,
        _ if is_sized(&["call"]) => ControlFlow::Calls,
        [b'j', ..] if has(Kind::Star) || mnemonic.ends_with(b"cxz") => ControlFlow::Escapes,
        [b'j', ..] => ControlFlow::Jumps { is_conditional: !is_sized(&["jmp"]) },
        _ if is_vector && !starts_with_any(mnemonic, IMPLICIT_VECTOR) => ControlFlow::Continues,
        _ if is_sized(EXPLICIT)
            || is_sized(OVERWRITING)
            || starts_with_any(mnemonic, &["set", "cmov"]) =>
        {
            ControlFlow::Continues
        }
        // With one operand it writes `%edx` and `%eax`.
        _ if is_sized(&["imul"]) && line.operand_end(1) < end => ControlFlow::Continues,
        _ => ControlFlow::Unknown,
    };
    let mut effect = RegisterEffect::new(flow);
    // A shift takes its count only from `%cl`.
    effect.has_fixed_operands = is_sized(&["shl", "shr", "sar", "rol", "ror", "shld", "shrd"])
        && line.class(1) == Some(Class::Register)
        && line.operand_end(1) < end;

    let last = end - 1;
    let stands_alone = last == 1 || line.kind(last.wrapping_sub(1)) == Kind::Comma;
    let Some(result) =
        view(last).filter(|it| stands_alone && it.form == 0 && flow == ControlFlow::Continues)
    else {
        return effect;
    };
    let clears =
        starts_with_any(mnemonic, CLEARING) && view(1).is_some() && line.text(1) == line.text(3);
    let loads_scalar = is_among(mnemonic, &["movss", "movsd"]) && view(1).is_none();
    let multiplies_by_constant =
        is_sized(&["imul"]) && line.text(1).starts_with(b"$") && line.operand_end(3) < end;
    let overwrites = match is_vector {
        true => starts_with_any(mnemonic, OVERWRITING_VECTOR) || loads_scalar,
        false => is_sized(OVERWRITING) || mnemonic.starts_with(b"set") || multiplies_by_constant,
    };
    if overwrites || clears {
        // Narrow results and those of SSE leave the upper bytes as they were.
        let is_partial = result.bytes < 4 || result.bytes == 16 && mnemonic[0] != b'v';
        effect.written.push((last, if is_partial { result.bytes } else { WHOLE }));
    }
    if clears {
        effect.ignored.extend([1, 3]);
    }
    effect
}
