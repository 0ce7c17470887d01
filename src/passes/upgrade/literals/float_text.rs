//! From the hexadecimal floats of LLVM 22 and earlier to what LLVM 23 prints for them.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float, FloatConvert};

/// The new text of a literal such as `0xH3C00`. One without a letter spells any `ty` as a double.
pub(super) fn respelled(literal: &[u8], ty: &[u8]) -> Option<String> {
    let digits = str::from_utf8(literal.strip_prefix(b"0x")?).ok()?;
    let (letter, digits) =
        digits.split_at_checked(usize::from(digits.starts_with(['H', 'R', 'K', 'L', 'M'])))?;
    let bits = u128::from_str_radix(digits, 16).ok()?;
    Some(match (letter, digits.len(), ty) {
        ("H", 4, _) => printed::<Half>(bits),
        ("R", 4, _) => printed::<BFloat>(bits),
        ("K", 20, _) => printed::<X87DoubleExtended>(bits),
        // These two start with their low half.
        ("L", 32, _) => printed::<Quad>(bits.rotate_left(64)),
        ("M", 32, _) => pair(bits.rotate_left(64)),
        ("", ..=16, b"double") => printed::<Double>(bits),
        ("", ..=16, b"float") => printed::<Single>(narrowed::<Single>(bits)?),
        ("", ..=16, b"half") => printed::<Half>(narrowed::<Half>(bits)?),
        ("", ..=16, b"bfloat") => printed::<BFloat>(narrowed::<BFloat>(bits)?),
        _ => return None,
    })
}

/// The bits of a double in a narrower type, if that holds it exactly.
fn narrowed<F: Float>(bits: u128) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let (double, mut is_inexact) = (Double::from_bits(bits), false);
    let narrow: F = double.convert(&mut is_inexact).value;
    // A conversion makes a signalling NaN quiet, which reading a literal does not.
    let quiet_bit = u128::from(double.is_signaling()) << (F::PRECISION - 2);
    (!is_inexact).then(|| narrow.to_bits() & !quiet_bit)
}

fn printed<F: Float>(bits: u128) -> String {
    let value = F::from_bits(bits);
    special(value).or_else(|| decimal(value)).unwrap_or_else(|| hexadecimal(value))
}

/// A `ppc_fp128` is as special as its first double only if the second is zero.
fn pair(bits: u128) -> String {
    let [first, second] = [bits & u128::from(u64::MAX), bits >> 64].map(Double::from_bits);
    let value = DoubleDouble::from_bits(bits);
    let short = match first.is_finite() {
        // Reading a decimal gives only pairs whose first double is the nearest to their sum.
        true => ((first + second).value == first).then(|| decimal(value)).flatten(),
        false => special(first).filter(|_| second.is_zero()),
    };
    short.unwrap_or_else(|| hexadecimal(value))
}

fn special<F: Float>(value: F) -> Option<String> {
    let sign = if value.is_negative() { '-' } else { '+' };
    let payload = value.to_bits() & ((1 << (F::PRECISION - 2)) - 1);
    Some(match (value.is_nan(), value.is_signaling()) {
        (false, _) => value.is_infinite().then(|| format!("{sign}inf"))?,
        (true, true) => format!("{sign}snan({payload:#X})"),
        (true, false) if payload == 0 => format!("{sign}qnan"),
        (true, false) => format!("{sign}nan({payload:#X})"),
    })
}

/// Six digits, if they read back as the same value.
fn decimal<F: Float>(value: F) -> Option<String> {
    // This is `APFloat::toString` with a precision of 6, no padding, and its zeros kept.
    let text = format!("{value:#width$.6}", width = 0);
    text.parse::<F>().is_ok_and(|again| again == value).then_some(text)
}

fn hexadecimal<F: Float>(value: F) -> String {
    format!("f0x{:0digits$X}", value.to_bits(), digits = F::BITS / 4)
}
