//! Constants, read one level at a time from their text.

use super::{Opcode, Value};
use crate::syntax::{Bracket, Kind, Tokens};
use crate::text;
use std::ops::Range;

/// A value with its type.
pub(crate) type Typed<'a> = (&'a [u8], Value<'a>);

/// An integer of at most 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Integer {
    pub width: u32,
    pub unsigned: u128,
}

impl Integer {
    /// The low `width` bits of `value`.
    pub fn new(width: u32, value: u128) -> Self {
        Self { width, unsigned: value & (u128::MAX >> (128 - width)) }
    }

    /// Reads a literal, if `ty` is an integer type of at most 128 bits.
    pub fn read((ty, value): Typed) -> Option<Self> {
        let width = super::integer_width(ty).filter(|&width| width <= 128)?;
        let value = match value.constant()? {
            b"true" => 1,
            b"false" | b"zeroinitializer" => 0,
            [b'-', digits @ ..] => {
                str::from_utf8(digits).ok()?.parse::<u128>().ok()?.wrapping_neg()
            }
            digits => str::from_utf8(digits).ok()?.parse().ok()?,
        };
        Some(Self::new(width, value))
    }

    /// Reads a literal, or a vector whose lanes are all one literal.
    pub fn read_splat(typed: Typed) -> Option<Self> {
        Self::read(typed).or_else(|| {
            let (Constant::Aggregate(lanes) | Constant::Splat(lanes)) =
                Constant::read(typed.1.constant()?)
            else {
                return None;
            };
            let first = Self::read(*lanes.first()?);
            first.filter(|_| lanes.iter().all(|&lane| Self::read(lane) == first))
        })
    }

    pub fn signed(self) -> i128 {
        (self.unsigned << (128 - self.width)).cast_signed() >> (128 - self.width)
    }

    /// As LLVM prints it.
    pub fn spelled(self) -> Vec<u8> {
        match (self.width, self.unsigned) {
            (1, 0) => text!["false"],
            (1, _) => text!["true"],
            _ => text![self.signed()],
        }
    }
}

/// What an instruction or a constant expression computes.
#[derive(Clone, Debug)]
pub(crate) struct Operation<'a> {
    pub opcode: Opcode,
    /// What a cast gives, or what a GEP steps over.
    pub ty: &'a [u8],
    pub operands: Vec<Typed<'a>>,
}

/// The outermost level of a constant.
pub(crate) enum Constant<'a> {
    Expression(Operation<'a>),
    /// A vector, struct or array, with its elements.
    Aggregate(Vec<Typed<'a>>),
    /// `splat (T value)`, with that one element.
    Splat(Vec<Typed<'a>>),
    Leaf,
}

impl<'a> Constant<'a> {
    pub fn read(constant: &'a [u8]) -> Self {
        let has_parts = matches!(constant.last(), Some(b')' | b']' | b'}' | b'>'));
        has_parts.then(|| Self::read_parts(&Tokens::of(constant))).flatten().unwrap_or(Self::Leaf)
    }

    fn read_parts(tokens: &Tokens<'a>) -> Option<Self> {
        let elements = |open| {
            tokens.split(tokens.inside(open)?).into_iter().map(|it| typed(tokens, it)).collect()
        };
        if let Kind::Open(bracket) = tokens.kind(0) {
            // `<{` starts a packed struct: a vector's elements are never structs.
            let is_packed =
                bracket == Bracket::Angle && tokens.partner(1) == Some(tokens.len() - 2);
            return Option::map(elements(usize::from(is_packed)), Self::Aggregate);
        } else if tokens.is(0, "splat") {
            return Option::map(elements(1), Self::Splat);
        }
        let inside = tokens.expression_operands(0)?;
        let opcode = Opcode::of(tokens.text(0))?;
        let mut operation = Operation { opcode, ty: b"", operands: Vec::new() };
        for part in tokens.split(inside) {
            let start = part.start + usize::from(tokens.is(part.start, "inrange"));
            let Some(value) = tokens.type_end(start) else { continue };
            if value == part.end {
                operation.ty = tokens.text_of(part);
                continue;
            }
            let end = tokens.value_end(value)?;
            operation.operands.push(typed(tokens, start..end)?);
            if tokens.is(end, "to") {
                operation.ty = tokens.text_of(end + 1..part.end);
            }
        }
        (!operation.operands.is_empty()).then_some(Self::Expression(operation))
    }

    /// The constants directly inside it.
    pub fn parts(&self) -> &[Typed<'a>] {
        match self {
            Self::Expression(Operation { operands: parts, .. })
            | Self::Aggregate(parts)
            | Self::Splat(parts) => parts,
            Self::Leaf => &[],
        }
    }

    /// Whether `constant` is or holds an expression for which `test` is true.
    pub fn any_expression(constant: Value<'a>, test: &dyn Fn(&Operation<'a>) -> bool) -> bool {
        let Some(text) = constant.constant().filter(|text| text.contains(&b'(')) else {
            return false;
        };
        let constant = Self::read(text);
        matches!(&constant, Self::Expression(operation) if test(operation))
            || constant.parts().iter().any(|part| Self::any_expression(part.1, test))
    }

    /// Whether evaluating `constant` may divide by zero, as it could up to LLVM 14.
    pub fn may_trap(constant: Value<'a>) -> bool {
        Self::any_expression(constant, &Operation::may_trap)
    }
}

impl Operation<'_> {
    /// Whether it is a division that some operands make undefined.
    pub fn may_trap(&self) -> bool {
        let divisor = || self.operands.get(1).and_then(|&divisor| Integer::read_splat(divisor));
        match self.opcode {
            Opcode::UDiv | Opcode::URem => divisor().is_none_or(|it| it.unsigned == 0),
            Opcode::SDiv | Opcode::SRem => divisor().is_none_or(|it| matches!(it.signed(), 0 | -1)),
            _ => false,
        }
    }
}

fn typed<'a>(tokens: &Tokens<'a>, run: Range<usize>) -> Option<Typed<'a>> {
    let value = tokens.type_end(run.start).filter(|&value| value < run.end)?;
    Some((tokens.text_of(run.start..value), Value::Constant(tokens.text_of(value..run.end))))
}
