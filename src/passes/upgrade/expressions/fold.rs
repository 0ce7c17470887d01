//! Computes a constant expression whose operands are integers or floats.

use crate::semantics::{Number, ScalarType, fold};
use crate::syntax::Tokens;

/// The value of the expression whose opcode is at `opcode`, and the index after it.
pub(super) fn expression(tokens: &Tokens, opcode: usize) -> Option<(Number, usize)> {
    let end = tokens.expression_operands(opcode)?.end + 1;
    Some((value(tokens, opcode)?, end))
}

fn value(tokens: &Tokens, opcode: usize) -> Option<Number> {
    let all = tokens.expression_operands(opcode)?;
    let operands = tokens.split(all.clone()).into_iter().map(|it| operand(tokens, it.start));
    let operands: Vec<Number> = operands.collect::<Option<_>>()?;
    let word = |index| str::from_utf8(tokens.text(index)).ok();
    match (word(opcode)?, &operands[..]) {
        ("select", [condition, yes, no]) => {
            Some(if condition.bits.bit(0) { yes } else { no }.clone())
        }
        (name @ ("icmp" | "fcmp"), _) => {
            fold(&format!("{name} {}", word(opcode + 1)?), &operands, ScalarType::Integer(1))
        }
        (name, [_]) if name != "fneg" => {
            fold(name, &operands, ScalarType::named(tokens.text(all.end - 1))?)
        }
        (name, _) => fold(name, &operands, operands.first()?.ty),
    }
}

/// The value after the type at `ty`.
fn operand(tokens: &Tokens, ty: usize) -> Option<Number> {
    if tokens.type_end(ty) != Some(ty + 1) {
        None
    } else if tokens.expression_operands(ty + 1).is_some() {
        value(tokens, ty + 1)
    } else {
        Number::read(ScalarType::named(tokens.text(ty))?, tokens.text(ty + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_fold_and_poison_does_not() {
        for (written, folded) in [
            ("zext (i8 -1 to i64)", Some("255")),
            ("sdiv (i8 -7, i8 add (i8 1, i8 1))", Some("-3")),
            ("icmp ult (i8 -1, i8 1)", Some("false")),
            ("select (i1 fcmp oge (float 1.0, float 0.5), i8 1, i8 2)", Some("1")),
            ("sitofp (i32 -250 to float)", Some("-2.500000e+02")),
            ("fptrunc (double 0.1 to float)", Some("0x3FB99999A0000000")),
            ("shl (i8 1, i8 8)", None),
            ("fptoui (double 256.0 to i8)", None),
            ("sdiv (i8 -128, i8 -1)", None),
            ("udiv (i8 1, i8 0)", None),
            ("or (i64 ptrtoint (ptr @g to i64), i64 1)", None),
        ] {
            let result = expression(&Tokens::of(written.as_bytes()), 0)
                .map(|(literal, _)| literal.spelled());
            assert_eq!(result.as_deref(), folded.map(str::as_bytes), "{written}");
        }
    }
}
