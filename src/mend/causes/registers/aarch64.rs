//! The registers and instructions of AArch64 without SVE, under the AAPCS64.

use super::convention::{CallingConvention, RegisterSet};
use super::{ControlFlow, OutputLine, RegisterEffect, RegisterView, VECTORS, WHOLE};
use super::{assembly, split_numbered};
use crate::syntax::vocabulary::is_among;
use crate::syntax::{Bracket, Kind};

/// The instructions that overwrite their first operand.
#[rustfmt::skip]
const OVERWRITING: &[&str] = &[
    "mov", "movi", "movz", "movn", "mvn", "mvni", "adr", "adrp", "add", "adds", "adc", "adcs", "sub", "subs", "sbc",
    "sbcs", "neg", "negs", "and", "ands", "orr", "orn", "eor", "eon", "bic", "bics", "lsl", "lsr", "asr", "ror", "extr",
    "ubfx", "sbfx", "ubfiz", "sbfiz", "sxtb", "sxth", "sxtw", "uxtb", "uxth", "mul", "madd", "msub", "smull", "umull",
    "smulh", "umulh", "smaddl", "umaddl", "sdiv", "udiv", "clz", "rbit", "rev", "csel", "cset", "csetm", "csinc",
    "csinv", "csneg", "cinc", "cneg", "ldr", "ldrb", "ldrh", "ldrsb", "ldrsh", "ldrsw", "ldur", "ldurb", "ldurh",
    "ldar", "ldp", "fmov", "fadd", "fsub", "fmul", "fdiv", "fneg", "fabs", "fsqrt", "fmadd", "fmsub", "fcsel", "fcvt",
    "fcvtzs", "fcvtzu", "scvtf", "ucvtf", "dup", "umov", "smov", "ext", "zip1", "zip2", "uzp1", "uzp2", "trn1", "trn2",
    "shl", "sshr", "ushr", "sshll", "ushll", "xtn", "cmeq", "cmgt", "cmge", "cmhi", "cmhs", "cmlt", "smin", "smax",
    "umin", "umax", "addv", "addp", "cnt",
];

/// Other scalar instructions that name all their registers.
#[rustfmt::skip]
const EXPLICIT: &[&str] = &[
    "str", "strb", "strh", "stur", "sturb", "sturh", "stlr", "stp", "cmp", "cmn", "tst", "ccmp", "ccmn", "movk", "bfi",
    "bfxil", "nop", "dmb", "brk",
];

pub(super) fn convention() -> CallingConvention {
    CallingConvention {
        pinned: RegisterSet::of([16, 17, 18, 29, 30]),
        arguments: RegisterSet::of((0..9).chain(VECTORS..VECTORS + 8)),
        saved: RegisterSet::of((19..31).chain(VECTORS + 8..VECTORS + 16)),
        integer_results: &[0, 1, 2, 3, 4, 5, 6, 7],
        vector_results: &[32, 33, 34, 35, 36, 37, 38, 39],
    }
}

pub(super) fn register(name: &[u8]) -> Option<RegisterView> {
    let (letters, number, _) = split_numbered(name.strip_prefix(b"$").unwrap_or(name))?;
    // Every write clears the rest of a register, so the size of a view does not matter.
    match *letters {
        [form @ (b'w' | b'x')] => Some(RegisterView { number, bytes: 1, form }),
        [form @ (b'b' | b'h' | b's' | b'd' | b'q' | b'v')] => {
            Some(RegisterView { number: VECTORS + number, bytes: 1, form })
        }
        _ => None,
    }
}

pub(super) fn name(model: &[u8], view: RegisterView) -> Option<String> {
    let arrangement = std::str::from_utf8(split_numbered(model)?.2).ok()?;
    Some(format!("{}{}{arrangement}", char::from(view.form), view.number % VECTORS))
}

pub(super) fn effect(line: &OutputLine) -> RegisterEffect {
    let end = assembly::comment_start(line);
    // As in `b.ne`, or Apple's `add.4s`.
    let mnemonic = line.text(0).split(|&byte| byte == b'.').next().unwrap_or_default();
    let is_vector =
        |index: usize| register(line.text(index)).is_some_and(|it| it.number >= VECTORS);
    let is_scalable =
        |index: usize| matches!(split_numbered(line.text(index)), Some((b"z" | b"p", ..)));
    let flow = match mnemonic {
        _ if (1..end).any(is_scalable) => ControlFlow::Escapes,
        b"ret" if end == 1 => ControlFlow::Returns,
        b"bl" | b"blr" => ControlFlow::Calls,
        b"b" => ControlFlow::Jumps { is_conditional: !line.is(0, "b") },
        b"cbz" | b"cbnz" | b"tbz" | b"tbnz" => ControlFlow::Jumps { is_conditional: true },
        _ if mnemonic.starts_with(b"ret") || mnemonic.starts_with(b"br") && mnemonic != b"brk" => {
            ControlFlow::Escapes
        }
        _ if is_among(mnemonic, OVERWRITING)
            || is_among(mnemonic, EXPLICIT)
            || (1..end).any(is_vector) =>
        {
            ControlFlow::Continues
        }
        _ => ControlFlow::Unknown,
    };
    // With an immediate, these two change a vector in place.
    let merges = is_among(mnemonic, &["orr", "bic"]) && is_vector(1) && !is_vector(3);
    // A lane, as in `mov v0.s[1], w0`, leaves the others as they were.
    if is_among(mnemonic, OVERWRITING)
        && flow == ControlFlow::Continues
        && line.kind(2) == Kind::Comma
        && !merges
    {
        let results: &[usize] = if mnemonic == b"ldp" { &[1, 3] } else { &[1] };
        return RegisterEffect::writing(results.iter().map(|&index| (index, WHOLE)).collect());
    }
    // The registers of a list must follow each other.
    let has_fixed_operands = (1..end).any(|index| line.kind(index) == Kind::Open(Bracket::Curly));
    RegisterEffect { has_fixed_operands, ..RegisterEffect::new(flow) }
}
