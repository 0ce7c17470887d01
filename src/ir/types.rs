//! Types, read one level at a time from their text.

use super::{Module, Name};
use crate::syntax::{Bracket, Kind, Tokens, number};
use crate::text;
use std::rc::Rc;

/// The outermost level of a type. Its parts are still text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type<'a> {
    /// An integer of so many bits.
    Integer(u32),
    /// A floating-point number of so many bits.
    Float(u32),
    /// A typed or opaque pointer into this address space.
    Pointer(u32),
    /// `[length x element]`.
    Array(u64, &'a [u8]),
    /// `<length x element>`.
    Vector(u64, &'a [u8]),
    /// `<vscale x length x element>`.
    ScalableVector(u64, &'a [u8]),
    /// A literal or named struct: its fields, and whether it is packed.
    Struct(Rc<[&'a [u8]]>, bool),
    /// Anything else, such as `token`, a function or an opaque struct.
    Other,
}

impl<'a> Type<'a> {
    fn read(tokens: &Tokens<'a>, start: usize) -> Option<Self> {
        let end = tokens.type_end(start)?;
        if let Some(space) = tokens.address_space(start..end) {
            return number(space).map(|space| Self::Pointer(space as u32));
        } else if end != tokens.skip(start) {
            return None;
        }
        let fields = |open| {
            Some(
                tokens
                    .split(tokens.inside(open)?)
                    .into_iter()
                    .map(|it| tokens.text_of(it))
                    .collect(),
            )
        };
        let sequence = |make: fn(u64, &'a [u8]) -> Self, length| {
            Some(make(number(tokens.text(length))? as u64, tokens.text_of(length + 2..end - 1)))
        };
        match (tokens.kind(start), tokens.text(start + 1)) {
            (Kind::Open(Bracket::Curly), _) => Some(Self::Struct(fields(start)?, false)),
            (Kind::Open(Bracket::Angle), b"{") => Some(Self::Struct(fields(start + 1)?, true)),
            (Kind::Open(Bracket::Angle), b"vscale") => sequence(Self::ScalableVector, start + 3),
            (Kind::Open(Bracket::Angle), _) => sequence(Self::Vector, start + 1),
            (Kind::Open(_), _) => sequence(Self::Array, start + 1),
            _ => Some(match tokens.text(start) {
                b"half" | b"bfloat" => Self::Float(16),
                b"float" => Self::Float(32),
                b"double" => Self::Float(64),
                b"x86_fp80" => Self::Float(80),
                b"fp128" | b"ppc_fp128" => Self::Float(128),
                word => Self::Integer(integer_width(word)?),
            }),
        }
    }

    /// The type of the element or field with this index.
    pub fn element(&self, index: usize) -> Option<&'a [u8]> {
        match self {
            Self::Array(_, ty) | Self::Vector(_, ty) | Self::ScalableVector(_, ty) => Some(ty),
            Self::Struct(fields, _) => fields.get(index).copied(),
            _ => None,
        }
    }
}

/// The number of bits, if `ty` is an integer type.
pub(crate) fn integer_width(ty: &[u8]) -> Option<u32> {
    number(ty.strip_prefix(b"i")?).and_then(|bits| bits.try_into().ok()).filter(|&bits| bits > 0)
}

/// Whether two types or constants are written with the same tokens.
pub(crate) fn same_tokens(left: &[u8], right: &[u8]) -> bool {
    left == right || {
        let (left, right) = (Tokens::of(left), Tokens::of(right));
        left.len() == right.len() && (0..left.len()).all(|at| left.text(at) == right.text(at))
    }
}

impl<'a> Module<'a> {
    /// Reads a type. A name stands for its definition.
    pub fn read_type(&self, ty: &'a [u8]) -> Type<'a> {
        let read = || {
            let tokens = Tokens::of(ty);
            if tokens.len() == 1 && tokens.kind(0) == Kind::Local {
                let definition = self.index().types.get(&Name::of(ty).spelled("%"))?;
                return Type::read(&Tokens::of(&self.text[*definition]), 1);
            }
            Type::read(&tokens, 0)
        };
        self.types.borrow_mut().entry(ty).or_insert_with(|| read().unwrap_or(Type::Other)).clone()
    }

    /// What follows `type` in the definition of `name`, with its `%`.
    pub(crate) fn type_definition(&self, name: &[u8]) -> Option<&'a [u8]> {
        let key = name.starts_with(b"%").then(|| Name::of(name).spelled("%"))?;
        Some(self.text[*self.index().types.get(&key)?].strip_prefix(b"type")?.trim_ascii())
    }

    /// Whether it defines a type that is called `name`, with its `%`.
    pub(super) fn defines_type(&self, name: &[u8]) -> bool {
        self.index().types.contains_key(&Name::of(name).spelled("%"))
    }

    /// The type of a pointer to `pointee`, in the module's dialect.
    pub fn pointer_to(&self, pointee: &[u8], address_space: u32) -> Vec<u8> {
        let space =
            if address_space == 0 { vec![] } else { text![" addrspace(", address_space, ")"] };
        if self.has_typed_pointers() { text![pointee, space, "*"] } else { text!["ptr", space] }
    }
}
