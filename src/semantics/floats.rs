//! IEEE floats. Signs, classes and comparisons are terms of bits. Arithmetic is computed on
//! constants, and is an unknown function to the solver.

use super::evaluate::signed;
use super::{Bits, Operator};
use num_bigint::BigUint;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
    Quad,
}

/// Evaluates `$body` with `$F` as the type that computes in `$format`.
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        in_format!($format, $F => $body, Half BFloat Single Double Quad)
    };
    ($format:expr, $F:ident => $body:expr, $($name:ident)*) => {
        match $format {
            $(FloatFormat::$name => {
                type $F = $name;
                $body
            })*
        }
    };
}

/// The classes of `llvm.is.fpclass`, from its lowest bit, as `nofpclass` names them.
const CLASSES: [&str; 10] =
    ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];

/// The mask of the classes that a word of `nofpclass` names.
pub(crate) fn class_mask(word: &str) -> u64 {
    let named = (0..10).filter(|&bit| [CLASSES[bit], &CLASSES[bit][1..], "all"].contains(&word));
    word.parse().unwrap_or_else(|_| named.map(|bit| 1 << bit).sum())
}

impl FloatFormat {
    /// None for `x86_fp80` and `ppc_fp128`, whose odd encodings are not modelled.
    pub fn named(ty: &[u8]) -> Option<Self> {
        Some(match ty {
            b"half" => Self::Half,
            b"bfloat" => Self::BFloat,
            b"float" => Self::Single,
            b"double" => Self::Double,
            b"fp128" => Self::Quad,
            _ => return None,
        })
    }

    pub fn width(self) -> u32 {
        in_format!(self, F => F::BITS as u32)
    }

    /// How many bits lie below the exponent.
    pub fn fraction_width(self) -> u32 {
        in_format!(self, F => F::PRECISION as u32 - 1)
    }

    /// The bits of the float that is nearest to a decimal number.
    pub fn parse(self, decimal: &str) -> Option<u128> {
        in_format!(self, F => Some(decimal.parse::<F>().ok()?.to_bits()))
    }

    /// Rounds once, since a `Quad` holds each of the other formats exactly.
    pub(super) fn convert(self, bits: u128, to: Self) -> u128 {
        let wide: Quad = in_format!(self, F => F::from_bits(bits).convert(&mut false).value);
        in_format!(to, F => FloatConvert::<F>::convert(wide, &mut false).value.to_bits())
    }

    fn infinity(self, like: Bits<'_>) -> Bits<'_> {
        like.graph.constant(like.width, in_format!(self, F => F::INFINITY.to_bits()).into())
    }

    pub fn is_nan(self, value: Bits<'_>) -> Bits<'_> {
        self.infinity(value).ult(value & !value.sign_mask())
    }

    pub(super) fn is_infinite(self, value: Bits<'_>) -> Bits<'_> {
        self.infinity(value).equals(value & !value.sign_mask())
    }

    /// Whether `value` is in one of the [`CLASSES`] that `mask` selects.
    pub fn is_in_class(self, value: Bits<'_>, mask: u64) -> Bits<'_> {
        let (size, fraction) = (value & !value.sign_mask(), self.fraction_width());
        let (nan, quiet) = (self.is_nan(value), value.extract(fraction - 1, 1));
        let is_small = !size.extract(fraction, value.width - fraction).is_nonzero();
        let normal = !is_small & size.ult(self.infinity(value));
        let by_size =
            [self.is_infinite(value), normal, is_small & size.is_nonzero(), !size.is_nonzero()];
        let classes = ([nan & !quiet, nan & quiet].into_iter())
            .chain(by_size.map(|class| class & value.is_negative()))
            .chain(by_size.map(|class| class & !value.is_negative()).into_iter().rev());
        value.graph.any(classes.enumerate().filter(|(bit, _)| mask >> bit & 1 == 1).map(|it| it.1))
    }

    pub(super) fn compare<'g>(self, predicate: &str, a: Bits<'g>, b: Bits<'g>) -> Option<Bits<'g>> {
        // Floats are ordered as these integers are, and both zeros become 0.
        let rank = |it: Bits<'g>| it.is_negative().select(it.sign_mask() - it, it);
        let (unordered, a, b) = (self.is_nan(a) | self.is_nan(b), rank(a), rank(b));
        let relation = match (predicate, predicate.get(1..)?) {
            ("true" | "false", _) => return Some(a.graph.truth(predicate == "true")),
            ("ord" | "uno", _) => a.graph.truth(predicate == "ord"),
            (_, "eq") => a.equals(b),
            (_, "ne") => !a.equals(b),
            (_, "lt") => a.slt(b),
            (_, "gt") => b.slt(a),
            (_, "le") => !b.slt(a),
            (_, "ge") => !a.slt(b),
            _ => return None,
        };
        Some(if predicate.starts_with('u') { unordered | relation } else { !unordered & relation })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatArithmetic {
    Add,
    Multiply,
    Divide,
    Remainder,
    Convert(FloatFormat),
    FromInteger {
        is_signed: bool,
    },
    /// Gives the integer and, above it, one bit that is set if the value does not fit.
    ToInteger {
        is_signed: bool,
    },
}

/// Arithmetic, with the format of its operands or, if those are integers, of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FloatOperation(pub FloatArithmetic, pub FloatFormat);

impl FloatOperation {
    pub(super) fn commutes(self) -> bool {
        matches!(self.0, FloatArithmetic::Add | FloatArithmetic::Multiply)
    }

    pub(super) fn build<'g>(self, width: u32, operands: &[Bits<'g>]) -> Bits<'g> {
        let neutral = match self.0 {
            FloatArithmetic::Add => self.1.parse("-0.0"),
            FloatArithmetic::Multiply | FloatArithmetic::Divide => self.1.parse("1.0"),
            _ => None,
        };
        let is_neutral = |it: Bits| neutral.is_some() && it.value() == neutral.map(BigUint::from);
        match *operands {
            [a, b] if is_neutral(b) => a,
            [a, b] if is_neutral(a) && self.commutes() => b,
            _ => operands[0].graph.build(Operator::Float(self), width, operands),
        }
    }

    pub(super) fn evaluate(self, width: u32, operands: &[(&BigUint, u32)]) -> BigUint {
        in_format!(self.1, F => self.evaluate_in::<F>(width, operands))
    }

    fn evaluate_in<F: Float>(self, width: u32, operands: &[(&BigUint, u32)]) -> BigUint {
        let bits = |index: usize| u128::try_from(operands[index].0).unwrap_or_default();
        let float = |index| F::from_bits(bits(index));
        let result = match self.0 {
            FloatArithmetic::Add => float(0) + float(1),
            FloatArithmetic::Multiply => float(0) * float(1),
            FloatArithmetic::Divide => float(0) / float(1),
            FloatArithmetic::Remainder => float(0).c_fmod(float(1)),
            FloatArithmetic::Convert(to) => return self.1.convert(bits(0), to).into(),
            FloatArithmetic::FromInteger { is_signed: false } => F::from_u128(bits(0)),
            FloatArithmetic::FromInteger { is_signed: true } => {
                F::from_i128(signed(operands[0].0, operands[0].1).try_into().unwrap_or_default())
            }
            FloatArithmetic::ToInteger { is_signed } => {
                let width = width as usize - 1;
                let whole = match is_signed {
                    true => float(0).to_i128(width).map(i128::cast_unsigned),
                    false => float(0).to_u128(width),
                };
                return match whole.status.contains(Status::INVALID_OP) {
                    true => BigUint::from(1u8) << width,
                    false => (whole.value & u128::MAX >> (128 - width)).into(),
                };
            }
        };
        // Which NaN an operation gives must not depend on the order of its operands.
        if result.value.is_nan() { F::NAN } else { result.value }.to_bits().into()
    }
}
