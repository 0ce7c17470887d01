//! The integer and floating-point registers of RISC-V. A vector register may stand for a group whose
//! size is set elsewhere, so those are never renamed.

use super::convention::{CallingConvention, RegisterSet};
use super::{
    ControlFlow, OutputLine, RegisterEffect, RegisterView, VECTORS, WHOLE, starts_with_any,
};
use crate::syntax::vocabulary::is_among;

#[rustfmt::skip]
const NAMES: [&str; 64] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

/// The instructions that overwrite their first operand, without what follows a dot.
#[rustfmt::skip]
const OVERWRITING: &[&str] = &[
    "li", "lui", "auipc", "mv", "add", "addi", "addw", "addiw", "sub", "subw", "neg", "negw", "not", "and", "andi",
    "andn", "or", "ori", "orn", "xor", "xori", "xnor", "sll", "slli", "sllw", "slliw", "srl", "srli", "srlw", "srliw",
    "sra", "srai", "sraw", "sraiw", "slt", "slti", "sltu", "sltiu", "seqz", "snez", "sgtz", "sext", "zext", "mul",
    "mulw", "mulh", "mulhu", "div", "divu", "divw", "divuw", "rem", "remu", "remw", "remuw", "min", "minu", "max",
    "maxu", "sh1add", "sh2add", "sh3add", "czero", "lb", "lbu", "lh", "lhu", "lw", "lwu", "ld", "flh", "flw", "fld",
    "fmv", "fadd", "fsub", "fmul", "fdiv", "fsqrt", "fneg", "fabs", "fmin", "fmax", "fmadd", "fmsub", "fnmadd",
    "fnmsub", "fsgnj", "fcvt", "feq", "flt", "fle", "csrr", "vsetvli", "vsetivli",
];

const STORES: &[&str] = &["sb", "sh", "sw", "sd", "fsh", "fsw", "fsd", "fence", "nop"];

#[rustfmt::skip]
const BRANCHES: &[&str] = &[
    "beq", "bne", "blt", "bge", "bltu", "bgeu", "bgt", "ble", "bgtu", "bleu", "beqz", "bnez", "bltz", "bgez", "bgtz", "blez",
];

pub(super) fn convention() -> CallingConvention {
    let both = |numbers: &[u8]| RegisterSet::of(numbers.iter().flat_map(|&it| [it, VECTORS + it]));
    CallingConvention {
        pinned: RegisterSet::of([0, 1, 2, 3, 4, 8]),
        // A landing pad reads `t2`.
        arguments: both(&[10, 11, 12, 13, 14, 15, 16, 17]) | RegisterSet::of([7]),
        saved: both(&[8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27]),
        integer_results: &[10, 11],
        vector_results: &[VECTORS + 10, VECTORS + 11],
    }
}

pub(super) fn register(name: &[u8]) -> Option<RegisterView> {
    let number = NAMES.iter().position(|known| known.as_bytes() == name)? as u8;
    Some(RegisterView { number, bytes: 1, form: number / VECTORS })
}

pub(super) fn name(view: RegisterView) -> Option<String> {
    NAMES.get(usize::from(view.number)).map(|&name| name.to_owned())
}

pub(super) fn effect(line: &OutputLine) -> RegisterEffect {
    let whole = line.text(0);
    let mnemonic = whole.split(|&byte| byte == b'.').next().unwrap_or_default();
    // A load from a symbol, such as `flw fa0, g, t0`, overwrites a second register.
    let has_scratch =
        is_among(mnemonic, &["flh", "flw", "fld"]) && !(1..line.len()).any(|it| line.is(it, "("));
    if is_among(mnemonic, OVERWRITING) && !has_scratch
        || starts_with_any(whole, &["vmv.x.s", "vfmv.f.s"])
    {
        return RegisterEffect::writing(vec![(1, WHOLE)]);
    }
    RegisterEffect::new(match mnemonic {
        b"ret" => ControlFlow::Returns,
        b"j" | b"tail" => ControlFlow::Jumps { is_conditional: false },
        // With a register before the callee, the call leaves its return address there.
        b"call" | b"jalr" if !line.is(2, ",") => ControlFlow::Calls,
        _ if is_among(mnemonic, BRANCHES) => ControlFlow::Jumps { is_conditional: true },
        _ if starts_with_any(mnemonic, &["j", "call"]) || is_among(mnemonic, &["c", "cm"]) => {
            ControlFlow::Escapes
        }
        _ if is_among(mnemonic, STORES) || mnemonic.starts_with(b"v") => ControlFlow::Continues,
        _ => ControlFlow::Unknown,
    })
}
