//! The value of an operator on constants.

use super::Operator;
use super::terms::all_ones;
use num_bigint::{BigInt, BigUint};

pub(super) fn signed(value: &BigUint, width: u32) -> BigInt {
    let is_negative = value.bit(u64::from(width) - 1);
    BigInt::from(value.clone()) - (BigInt::from(u8::from(is_negative)) << width)
}

/// `value` in two's complement.
pub(super) fn wrapped(value: BigInt, width: u32) -> BigUint {
    (value & BigInt::from(all_ones(width))).into_parts().1
}

/// Each operand comes with its width. The result may have bits above `width`, which do not count.
pub(super) fn evaluate(operator: &Operator, width: u32, operands: &[(&BigUint, u32)]) -> BigUint {
    let (a, a_width) = operands[0];
    let (b, b_width) = *operands.get(1).unwrap_or(&operands[0]);
    let values = || operands.iter().map(|operand| operand.0);
    let shift = || u32::try_from(b).unwrap_or(width).min(width);
    let by_zero = *b == BigUint::ZERO;
    match operator {
        Operator::Constant(_) | Operator::Unknown(_) => unreachable!("these are never built"),
        Operator::Float(operation) => operation.evaluate(width, operands),
        Operator::Not => a ^ all_ones(width),
        Operator::And => values().skip(1).fold(a.clone(), |all, next| all & next),
        Operator::Or => values().skip(1).fold(a.clone(), |all, next| all | next),
        Operator::Xor => a ^ b,
        Operator::Add => values().sum(),
        Operator::Mul => a * b,
        Operator::SDiv if by_zero && a.bit(u64::from(width) - 1) => 1u8.into(),
        Operator::UDiv | Operator::SDiv if by_zero => all_ones(width),
        Operator::URem | Operator::SRem if by_zero => a.clone(),
        Operator::UDiv => a / b,
        Operator::URem => a % b,
        Operator::SDiv => wrapped(signed(a, width) / signed(b, width), width),
        Operator::SRem => wrapped(signed(a, width) % signed(b, width), width),
        Operator::Shl => a << shift(),
        Operator::LShr => a >> shift(),
        Operator::AShr => wrapped(signed(a, width) >> shift(), width),
        Operator::Equal => (a == b).into(),
        Operator::UnsignedLess => (a < b).into(),
        Operator::SignedLess => {
            let sign = u64::from(a_width) - 1;
            ((!a.bit(sign), a) < (!b.bit(sign), b)).into()
        }
        Operator::Select => if a.bit(0) { b } else { operands[2].0 }.clone(),
        Operator::Extract(low) => a >> *low,
        Operator::Concat => (a << b_width) | b,
        Operator::SignExtend => wrapped(signed(a, a_width), width),
    }
}
