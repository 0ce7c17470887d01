//! Computes a constant expression whose operands are integers, `float`s or `double`s.

use crate::ir::{Integer, Value, integer_width};
use crate::syntax::Tokens;
use std::cmp::Ordering;

#[derive(Clone, Copy)]
pub(super) enum Literal {
    Integer(Integer),
    /// A `float` is held as the `double` of the same value, as the IR writes it.
    Real(f64),
}

impl Literal {
    /// As LLVM prints it: six decimals where they give the value back, and else its bits.
    pub fn spelled(self) -> Vec<u8> {
        let real = match self {
            Self::Integer(integer) => return integer.spelled(),
            Self::Real(real) => real,
        };
        let short = format!("{real:.6e}");
        let exact = short.split_once('e').filter(|_| short.parse() == Ok(real));
        let decimal = exact.and_then(|(digits, power)| {
            Some(format!("{digits}e{:+03}", power.parse::<i32>().ok()?))
        });
        decimal.unwrap_or_else(|| format!("0x{:X}", real.to_bits())).into_bytes()
    }

    fn truth(holds: bool) -> Self {
        Self::Integer(Integer::new(1, holds.into()))
    }

    fn real(ty: &[u8], value: f64) -> Option<Self> {
        match ty {
            b"float" => Some(Self::Real(f64::from(value as f32))),
            b"double" => Some(Self::Real(value)),
            _ => None,
        }
    }
}

/// The value of the expression whose opcode is at `opcode`, and the index after it.
pub(super) fn expression(tokens: &Tokens, opcode: usize) -> Option<(Literal, usize)> {
    use Literal::{Integer as Int, Real};
    let all = tokens.expression_operands(opcode)?;
    let operands: Vec<Literal> = tokens
        .split(all.clone())
        .iter()
        .map(|it| operand(tokens, it.start))
        .collect::<Option<_>>()?;
    let (name, predicate) = (tokens.text(opcode), tokens.text(opcode + 1));
    let (source, target) = (tokens.text(all.start), tokens.text(all.end - 1));
    let literal = match (name, &operands[..]) {
        (b"select", &[Int(condition), yes, no]) => {
            if condition.unsigned == 1 {
                yes
            } else {
                no
            }
        }
        (b"icmp", &[Int(left), Int(right)]) => {
            let order = if predicate.starts_with(b"s") {
                left.signed().cmp(&right.signed())
            } else {
                left.unsigned.cmp(&right.unsigned)
            };
            Literal::truth(holds(predicate, order)?)
        }
        (b"fcmp", &[Real(left), Real(right)]) => {
            Literal::truth(match (predicate, left.partial_cmp(&right)) {
                (b"true" | b"false", _) => predicate == b"true",
                (b"ord" | b"uno", order) => order.is_some() == (predicate == b"ord"),
                (_, Some(order)) => holds(predicate, order)?,
                (_, None) => predicate.starts_with(b"u"),
            })
        }
        (_, &[Int(left), Int(right)]) => {
            Int(Integer::new(left.width, integer_arithmetic(name, left, right)?))
        }
        (_, &[Real(left), Real(right)]) => {
            Literal::real(source, real_arithmetic(name, left, right)?)?
        }
        (b"fneg", &[Real(value)]) => Real(-value),
        (_, &[value]) => cast(name, value, target)?,
        _ => return None,
    };
    Some((literal, all.end + 1))
}

/// The value after the type at `ty`.
fn operand(tokens: &Tokens, ty: usize) -> Option<Literal> {
    let written = tokens.text(ty + 1);
    if tokens.type_end(ty) != Some(ty + 1) {
        None
    } else if tokens.expression_operands(ty + 1).is_some() {
        Some(expression(tokens, ty + 1)?.0)
    } else if let Some(integer) = Integer::read((tokens.text(ty), Value::Constant(written))) {
        Some(Literal::Integer(integer))
    } else {
        let written = str::from_utf8(written).ok()?;
        let value = match written.strip_prefix("0x") {
            Some(bits) => f64::from_bits(u64::from_str_radix(bits, 16).ok()?),
            None => written.parse().ok().filter(|_| written.contains('.'))?,
        };
        Literal::real(tokens.text(ty), value)
    }
}

fn holds(predicate: &[u8], order: Ordering) -> Option<bool> {
    Some(match predicate.last_chunk()? {
        b"eq" => order.is_eq(),
        b"ne" => order.is_ne(),
        b"lt" => order.is_lt(),
        b"le" => order.is_le(),
        b"gt" => order.is_gt(),
        b"ge" => order.is_ge(),
        _ => return None,
    })
}

/// None where the result is poison.
fn integer_arithmetic(opcode: &[u8], left: Integer, right: Integer) -> Option<u128> {
    let shift = || (right.unsigned < left.width.into()).then_some(right.unsigned);
    Some(match opcode {
        b"add" => left.unsigned.wrapping_add(right.unsigned),
        b"sub" => left.unsigned.wrapping_sub(right.unsigned),
        b"mul" => left.unsigned.wrapping_mul(right.unsigned),
        b"udiv" => left.unsigned.checked_div(right.unsigned)?,
        b"urem" => left.unsigned.checked_rem(right.unsigned)?,
        b"sdiv" => left.signed().checked_div(right.signed())?.cast_unsigned(),
        b"srem" => left.signed().checked_rem(right.signed())?.cast_unsigned(),
        b"and" => left.unsigned & right.unsigned,
        b"or" => left.unsigned | right.unsigned,
        b"xor" => left.unsigned ^ right.unsigned,
        b"shl" => left.unsigned << shift()?,
        b"lshr" => left.unsigned >> shift()?,
        b"ashr" => (left.signed() >> shift()?).cast_unsigned(),
        _ => return None,
    })
}

/// None where the result is a NaN, whose bits would depend on this machine.
fn real_arithmetic(opcode: &[u8], left: f64, right: f64) -> Option<f64> {
    let result = match opcode {
        b"fadd" => left + right,
        b"fsub" => left - right,
        b"fmul" => left * right,
        b"fdiv" => left / right,
        b"frem" => left % right,
        _ => return None,
    };
    (!result.is_nan()).then_some(result)
}

fn cast(opcode: &[u8], value: Literal, target: &[u8]) -> Option<Literal> {
    use Literal::{Integer as Int, Real};
    let integer = |bits: u128| {
        Some(Integer::new(integer_width(target).filter(|width| (1..=128).contains(width))?, bits))
    };
    // A wider integer would be rounded twice on its way to a `float`.
    let exact = |whole: i128| {
        Literal::real(target, whole as f64).filter(|_| whole.unsigned_abs() <= 1 << 53)
    };
    match (opcode, value) {
        (b"zext" | b"trunc", Int(value)) => integer(value.unsigned).map(Int),
        (b"sext", Int(value)) => integer(value.signed().cast_unsigned()).map(Int),
        (b"uitofp", Int(value)) => exact(value.unsigned.try_into().ok()?),
        (b"sitofp", Int(value)) => exact(value.signed()),
        (b"fpext" | b"fptrunc", Real(value)) if !value.is_nan() => Literal::real(target, value),
        (b"fptoui" | b"fptosi", Real(value)) if value.abs() < 1e38 => {
            let whole = value as i128;
            let fits = |result: &Integer| {
                if opcode == b"fptosi" {
                    result.signed() == whole
                } else {
                    Ok(result.unsigned) == whole.try_into()
                }
            };
            integer(whole.cast_unsigned()).filter(fits).map(Int)
        }
        _ => None,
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
            ("udiv (i8 1, i8 0)", None),
            ("or (i64 ptrtoint (ptr @g to i64), i64 1)", None),
        ] {
            let result = expression(&Tokens::of(written.as_bytes()), 0)
                .map(|(literal, _)| literal.spelled());
            assert_eq!(result.as_deref(), folded.map(str::as_bytes), "{written}");
        }
    }
}
