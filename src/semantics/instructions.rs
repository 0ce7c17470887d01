//! The instructions and intrinsics that work on each lane by itself, by the LangRef.

use super::floats::{FloatArithmetic, FloatOperation};
use super::{Bits, FloatFormat, Operator};

/// The type of one lane of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScalarType {
    /// Also a float of a format that is only moved about.
    Integer(u32),
    Float(FloatFormat),
    Pointer {
        space: u32,
        width: u32,
    },
    /// A value that is not taken apart, such as a token. Its bits only tell it from others.
    Opaque,
}

impl ScalarType {
    pub fn width(self) -> u32 {
        match self {
            Self::Integer(width) | Self::Pointer { width, .. } => width,
            Self::Float(format) => format.width(),
            Self::Opaque => 64,
        }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer { .. })
    }
}

/// The flags that make a result poison, and then those that let it be another number.
const FLAGS: [&str; 15] = [
    "nuw", "nsw", "nusw", "inbounds", "exact", "disjoint", "nneg", "samesign", "nnan", "ninf",
    "nsz", "arcp", "contract", "afn", "reassoc",
];
const FIRST_FAST_MATH: usize = 8;
const FIRST_INEXACT: usize = 10;

/// A set of flags such as `nuw` and `nnan`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct InstructionFlags(u16);

impl InstructionFlags {
    /// The flags among `words`.
    pub fn of(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let bits = |word: &[u8]| match FLAGS.iter().position(|flag| flag.as_bytes() == word) {
            Some(bit) => 1 << bit,
            None if word == b"fast" => (1 << FLAGS.len()) - (1 << FIRST_FAST_MATH),
            None => 0,
        };
        Self(words.into_iter().fold(0, |all, word| all | bits(word.as_ref())))
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..FLAGS.len()).filter(move |bit| self.0 >> bit & 1 == 1).map(|bit| FLAGS[bit])
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, flag: &str) -> bool {
        !self.is_empty() && self.names().any(|name| name == flag)
    }

    /// Those that allow another result than IEEE's.
    pub fn inexact(self) -> Self {
        Self(self.0 >> FIRST_INEXACT << FIRST_INEXACT)
    }

    /// Whether `nnan` or `ninf` makes poison of an operation with this operand or result.
    pub fn rejects(self, ty: ScalarType, value: Bits<'_>) -> Bits<'_> {
        let ScalarType::Float(format) = ty else { return value.graph.truth(false) };
        let nan = self.has("nnan").then(|| format.is_nan(value));
        value.graph.any(nan.into_iter().chain(self.has("ninf").then(|| format.is_infinite(value))))
    }
}

/// What an operation gives for operands that are neither poison nor `undef`.
pub(crate) struct ScalarResult<'g> {
    pub bits: Bits<'g>,
    pub is_poison: Bits<'g>,
    /// Whether running it is undefined behaviour.
    pub is_undefined: Bits<'g>,
}

/// The meaning of `name`, such as `add`, `icmp ult` or `llvm.smax`. `from` is the type of the first
/// operand. None if the operation is not modelled, or the types do not suit it.
pub(crate) fn compute<'g>(
    name: &str,
    flags: InstructionFlags,
    operands: &[Bits<'g>],
    from: ScalarType,
    to: ScalarType,
) -> Option<ScalarResult<'g>> {
    let (a, graph) = (*operands.first()?, operands[0].graph);
    let has_flag_operand = matches!(name, "llvm.abs" | "llvm.ctlz" | "llvm.cttz");
    let is_uniform = operands.iter().all(|operand| operand.width == a.width);
    if !is_uniform && !has_flag_operand && name != "llvm.is.fpclass" {
        return None;
    }
    let (bits, mut is_poison) = match (from, to) {
        (ScalarType::Opaque, _) | (_, ScalarType::Opaque) => return None,
        (ScalarType::Float(format), _) => on_floats(name, operands, format, to)?,
        (_, ScalarType::Float(format)) if a.width <= 128 && matches!(name, "uitofp" | "sitofp") => {
            let arithmetic = FloatArithmetic::FromInteger { is_signed: name == "sitofp" };
            let bits = FloatOperation(arithmetic, format).build(format.width(), &[a]);
            (bits, graph.truth(flags.has("nneg")) & a.is_negative())
        }
        _ => {
            let (bits, is_poison) = on_integers(name, operands, to.width())?;
            let broken = flags.names().filter_map(|flag| breaks_flag(name, flag, operands, bits));
            (bits, is_poison | graph.any(broken))
        }
    };
    if bits.width != to.width() {
        return None;
    }
    if !flags.is_empty() {
        let floats = operands.iter().filter(|operand| operand.width == a.width);
        is_poison = is_poison | graph.any(floats.map(|&operand| flags.rejects(from, operand)));
        is_poison = is_poison | flags.rejects(to, bits);
    }
    let is_undefined = match (name, operands) {
        ("udiv" | "urem", &[_, b]) => !b.is_nonzero(),
        ("sdiv" | "srem", &[_, b]) => {
            !b.is_nonzero() | a.equals(a.sign_mask()) & b.equals(!b.like(0))
        }
        _ => graph.truth(false),
    };
    Some(ScalarResult { bits, is_poison, is_undefined })
}

fn shift_operator(name: &str) -> Option<Operator> {
    Some(match name {
        "shl" => Operator::Shl,
        "lshr" => Operator::LShr,
        "ashr" => Operator::AShr,
        _ => return None,
    })
}

/// The result, and when it is poison whatever the flags.
fn on_integers<'g>(name: &str, operands: &[Bits<'g>], width: u32) -> Option<(Bits<'g>, Bits<'g>)> {
    let (a, graph) = (operands[0], operands[0].graph);
    let (zero, size) = (a.like(0), a.like(a.width.into()));
    let bit = |index| a.extract(index, 1);
    let bits = match (name, &operands[1..]) {
        ("add", &[b]) => a + b,
        ("sub", &[b]) => a - b,
        ("mul", &[b]) => a * b,
        ("and", &[b]) => a & b,
        ("or", &[b]) => a | b,
        ("xor", &[b]) => a ^ b,
        ("udiv", &[b]) => a.binary(Operator::UDiv, b),
        ("sdiv", &[b]) => a.binary(Operator::SDiv, b),
        ("urem", &[b]) => a.binary(Operator::URem, b),
        ("srem", &[b]) => a.binary(Operator::SRem, b),
        (_, &[b]) if let Some(shift) = shift_operator(name) => {
            return Some((a.binary(shift, b), size.ule(b)));
        }
        (_, &[b]) if let Some(predicate) = name.strip_prefix("icmp ") => compare(predicate, a, b)?,
        ("trunc", []) if width < a.width => a.extract(0, width),
        ("zext", []) if width > a.width => a.zero_resize(width),
        ("sext", []) if width > a.width => a.sign_resize(width),
        ("llvm.smin", &[b]) => a.slt(b).select(a, b),
        ("llvm.smax", &[b]) => b.slt(a).select(a, b),
        ("llvm.umin", &[b]) => a.ult(b).select(a, b),
        ("llvm.umax", &[b]) => b.ult(a).select(a, b),
        ("llvm.scmp" | "llvm.ucmp", &[b]) => {
            let less = if name == "llvm.scmp" { Bits::slt } else { Bits::ult };
            less(b, a).zero_resize(width) - less(a, b).zero_resize(width)
        }
        ("llvm.abs", &[flag]) => {
            let is_poison = flag.is_nonzero() & a.equals(a.sign_mask());
            return Some((a.is_negative().select(-a, a), is_poison));
        }
        ("llvm.ctlz" | "llvm.cttz", &[flag]) => {
            let place = |count| if name == "llvm.cttz" { count } else { a.width - 1 - count };
            let counts = (0..a.width).rev();
            let zeros =
                counts.fold(size, |rest, it| bit(place(it)).select(a.like(it.into()), rest));
            return Some((zeros, flag.is_nonzero() & a.equals(zero)));
        }
        ("llvm.ctpop", []) => (0..a.width).fold(zero, |sum, it| sum + bit(it).zero_resize(a.width)),
        ("llvm.bitreverse", []) => (0..a.width).map(bit).reduce(Bits::concat)?,
        ("llvm.bswap", []) => {
            (0..a.width / 8).map(|it| a.extract(8 * it, 8)).reduce(Bits::concat)?
        }
        ("llvm.fshl" | "llvm.fshr", &[b, amount]) => {
            let amount = amount.binary(Operator::URem, size);
            let left = if name == "llvm.fshl" { amount } else { size - amount };
            a.binary(Operator::Shl, left) | b.binary(Operator::LShr, size - left)
        }
        (_, &[b]) if let Some(operation) = name.strip_suffix(".sat") => {
            return saturated(operation.strip_prefix("llvm.")?, a, b);
        }
        _ => return None,
    };
    Some((bits, graph.truth(false)))
}

fn compare<'g>(predicate: &str, a: Bits<'g>, b: Bits<'g>) -> Option<Bits<'g>> {
    let less = if predicate.starts_with('s') { Bits::slt } else { Bits::ult };
    Some(match predicate {
        "eq" => a.equals(b),
        "ne" => !a.equals(b),
        "ult" | "slt" => less(a, b),
        "ugt" | "sgt" => less(b, a),
        "ule" | "sle" => !less(b, a),
        "uge" | "sge" => !less(a, b),
        _ => return None,
    })
}

/// `operation` is one such as `uadd` or `sshl`.
fn saturated<'g>(operation: &str, a: Bits<'g>, b: Bits<'g>) -> Option<(Bits<'g>, Bits<'g>)> {
    let (sign, name) = operation.split_at_checked(1)?;
    let (wrapped, is_poison) = on_integers(name, &[a, b], a.width)?;
    let (flag, limit) = match (sign, name) {
        ("u", "sub") => ("nuw", a.like(0)),
        ("u", _) => ("nuw", !a.like(0)),
        _ => ("nsw", a.is_negative().select(a.sign_mask(), !a.sign_mask())),
    };
    Some((breaks_flag(name, flag, &[a, b], wrapped)?.select(limit, wrapped), is_poison))
}

/// When `flag` makes the result poison. None if it means nothing to this operation.
fn breaks_flag<'g>(
    name: &str,
    flag: &str,
    operands: &[Bits<'g>],
    result: Bits<'g>,
) -> Option<Bits<'g>> {
    let (mut a, mut b) = (operands[0], *operands.last()?);
    if name == "add" && a.id > b.id {
        (a, b) = (b, a);
    }
    let resize = if flag == "nuw" { Bits::zero_resize } else { Bits::sign_resize };
    Some(match (name, flag) {
        ("add", "nuw") => result.ult(a),
        ("add", "nsw") => ((a ^ result) & (b ^ result)).is_negative(),
        ("sub", "nuw") => a.ult(b),
        ("sub", "nsw") => ((a ^ b) & (a ^ result)).is_negative(),
        ("mul", "nuw" | "nsw") => overflows_product(a, b, flag == "nsw"),
        ("shl", "nuw" | "nsw") if b.small().is_some_and(|it| it < u64::from(a.width) - 1) => {
            overflows_product(a, a.like(1).binary(Operator::Shl, b), flag == "nsw")
        }
        ("shl", "nuw") => !result.binary(Operator::LShr, b).equals(a),
        ("shl", "nsw") => !result.binary(Operator::AShr, b).equals(a),
        ("trunc", "nuw" | "nsw") => !resize(result, a.width).equals(a),
        ("udiv", "exact") => a.binary(Operator::URem, b).is_nonzero(),
        ("sdiv", "exact") => a.binary(Operator::SRem, b).is_nonzero(),
        ("lshr" | "ashr", "exact") => !result.binary(Operator::Shl, b).equals(a),
        ("or", "disjoint") => (a & b).is_nonzero(),
        ("zext", "nneg") => a.is_negative(),
        (_, "samesign") => a.is_negative() ^ b.is_negative(),
        _ => return None,
    })
}

/// With a positive constant factor this is a comparison, which is far easier on the solver.
fn overflows_product<'g>(a: Bits<'g>, b: Bits<'g>, is_signed: bool) -> Bits<'g> {
    let is_positive = |it: Bits| (it.is_nonzero() & !it.is_negative()).is_all_ones();
    let (a, b) = if a.value().is_some() { (b, a) } else { (a, b) };
    if b.value().is_some() && is_positive(b) {
        let (least, divide) = (a.sign_mask(), |it: Bits<'g>| it.binary(Operator::SDiv, b));
        return match is_signed {
            true if a.is_negative().is_zero() => divide(!least).ult(a),
            true => a.slt(divide(least)) | divide(!least).slt(a),
            false => (!a.like(0)).binary(Operator::UDiv, b).ult(a),
        };
    }
    let resize = if is_signed { Bits::sign_resize } else { Bits::zero_resize };
    let wide = |it| resize(it, 2 * a.width);
    !(wide(a) * wide(b)).equals(wide(a * b))
}

fn on_floats<'g>(
    name: &str,
    operands: &[Bits<'g>],
    format: FloatFormat,
    to: ScalarType,
) -> Option<(Bits<'g>, Bits<'g>)> {
    use FloatArithmetic::*;
    let (a, sign) = (operands[0], operands[0].sign_mask());
    let binary = |arithmetic, b| FloatOperation(arithmetic, format).build(a.width, &[a, b]);
    let bits = match (name, &operands[1..], to) {
        ("fneg", [], _) => a ^ sign,
        ("llvm.fabs", [], _) => a & !sign,
        ("llvm.copysign", &[b], _) => a & !sign | b & sign,
        ("llvm.is.fpclass", &[mask], _) => format.is_in_class(a, mask.small()?),
        ("fadd", &[b], _) => binary(Add, b),
        ("fsub", &[b], _) => binary(Add, b ^ sign),
        ("fmul", &[b], _) => binary(Multiply, b),
        ("fdiv", &[b], _) => binary(Divide, b),
        ("frem", &[b], _) => binary(Remainder, b),
        ("fpext" | "fptrunc", [], ScalarType::Float(to)) => {
            FloatOperation(Convert(to), format).build(to.width(), &[a])
        }
        ("fptoui" | "fptosi", [], ScalarType::Integer(width @ 2..=128)) => {
            let operation = FloatOperation(ToInteger { is_signed: name == "fptosi" }, format);
            let both = operation.build(width + 1, &[a]);
            return Some((both.extract(0, width), both.extract(width, 1)));
        }
        (_, &[b], _) => format.compare(name.strip_prefix("fcmp ")?, a, b)?,
        _ => return None,
    };
    Some((bits, a.graph.truth(false)))
}
