//! Literal numbers: reading them, folding operations on them, and writing them as LLVM does.

use super::evaluate::{signed, wrapped};
use super::{FloatFormat, InstructionFlags, ScalarType, TermGraph, compute};
use crate::syntax::number;
use num_bigint::{BigInt, BigUint};

/// Wider integers are not computed with, since one operation could take seconds.
const WIDEST_INTEGER: usize = 4096;

/// An integer or a float.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    pub ty: ScalarType,
    pub bits: BigUint,
}

impl ScalarType {
    /// The integer or float type that is written `ty`.
    pub fn named(ty: &[u8]) -> Option<Self> {
        let width = ty.strip_prefix(b"i").and_then(number);
        let width = width.filter(|width| (1..=WIDEST_INTEGER).contains(width));
        width.map(|width| Self::Integer(width as u32)).or(FloatFormat::named(ty).map(Self::Float))
    }
}

impl Number {
    pub fn read(ty: ScalarType, written: &[u8]) -> Option<Self> {
        let bits = match (ty, str::from_utf8(written).ok()?) {
            (_, "false" | "zeroinitializer") => BigUint::ZERO,
            (ScalarType::Integer(1), "true") => 1u8.into(),
            (ScalarType::Integer(width), digits) => wrapped(digits.parse::<BigInt>().ok()?, width),
            (ScalarType::Float(format), written) => float_bits(format, written)?.into(),
            _ => return None,
        };
        Some(Self { ty, bits })
    }

    pub fn spelled(&self) -> Vec<u8> {
        self.text().into_bytes()
    }

    /// As LLVM prints it. A float has six decimals where they give the value back, and else its bits.
    pub fn text(&self) -> String {
        let bits = u128::try_from(&self.bits).unwrap_or_default();
        let double = match self.ty {
            ScalarType::Integer(1) => return (bits == 1).to_string(),
            ScalarType::Float(FloatFormat::Half) => return format!("0xH{bits:04X}"),
            ScalarType::Float(FloatFormat::BFloat) => return format!("0xR{bits:04X}"),
            ScalarType::Float(FloatFormat::Quad) => {
                return format!("0xL{:032X}", bits.rotate_left(64));
            }
            ScalarType::Float(format) => format.convert(bits, FloatFormat::Double) as u64,
            ty => return signed(&self.bits, ty.width()).to_string(),
        };
        let short = format!("{:.6e}", f64::from_bits(double));
        let exact = short.split_once('e').filter(|_| short.parse() == Ok(f64::from_bits(double)));
        let decimal = exact.and_then(|(digits, power)| {
            Some(format!("{digits}e{:+03}", power.parse::<i32>().ok()?))
        });
        decimal.unwrap_or_else(|| format!("0x{double:X}"))
    }
}

fn float_bits(format: FloatFormat, written: &str) -> Option<u128> {
    let hexadecimal = |prefix| u128::from_str_radix(written.strip_prefix(prefix)?, 16).ok();
    if let Some(bits) = hexadecimal("0xH").or(hexadecimal("0xR")).or(hexadecimal("f0x")) {
        return Some(bits);
    } else if let Some(bits) = hexadecimal("0xL") {
        return (written.len() == 35).then_some(bits.rotate_left(64));
    }
    let Some(double) = hexadecimal("0x") else {
        return format.parse(written).filter(|_| written.contains('.'));
    };
    // Converting makes a signalling NaN quiet, which reading a literal does not.
    let is_signalling = f64::from_bits(double as u64).is_nan() && double >> 51 & 1 == 0;
    let quiet_bit = u128::from(is_signalling) << (format.fraction_width() - 1);
    Some(FloatFormat::Double.convert(double, format) & !quiet_bit)
}

/// The result of an operation such as `add` or `icmp ult` on literals. None if it is poison,
/// undefined, or a NaN, whose bits LLVM does not fix.
pub(crate) fn fold(name: &str, operands: &[Number], ty: ScalarType) -> Option<Number> {
    let graph = TermGraph::default();
    let terms: Vec<_> =
        operands.iter().map(|it| graph.constant(it.ty.width(), it.bits.clone())).collect();
    let result = compute(name, InstructionFlags::default(), &terms, operands.first()?.ty, ty)?;
    let is_nan = InstructionFlags::of(["nnan"]).rejects(ty, result.bits);
    if !(result.is_poison | result.is_undefined | is_nan).is_zero() {
        return None;
    }
    Some(Number { ty, bits: result.bits.value()? })
}
