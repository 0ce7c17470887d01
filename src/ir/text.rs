//! Writing the text of a new instruction.

use super::{Block, Instruction, Parameter, Value};
use crate::syntax::number;

/// A local value stands in new text as a quoted name that starts with a NUL, which no real name has.
const HANDLE: &str = "%\"\0";

/// Joins strings, bytes, numbers and values into the text of an instruction.
///
/// ```
/// # use irmigrate::{ir::{Function, Instruction, Value}, text};
/// fn double<'a>(function: &mut Function<'a>, at: Instruction, x: Value<'a>) -> Instruction {
///     function.insert_before(at, "twice", text!["shl i32 ", x, ", ", 1])
/// }
/// ```
#[macro_export]
macro_rules! text {
    ($($part:expr),* $(,)?) => {{
        use $crate::ir::Spell as _;
        let mut text = Vec::<u8>::new();
        $(($part).spell(&mut text);)*
        text
    }};
}

/// A part of [`text!`](crate::text).
pub trait Spell {
    /// Appends itself to `text`.
    fn spell(&self, text: &mut Vec<u8>);
}

impl Spell for [u8] {
    fn spell(&self, text: &mut Vec<u8>) {
        text.extend_from_slice(self);
    }
}

impl Spell for str {
    fn spell(&self, text: &mut Vec<u8>) {
        self.as_bytes().spell(text);
    }
}

impl Spell for Value<'_> {
    fn spell(&self, text: &mut Vec<u8>) {
        match self.node() {
            Some(node) => format!("{HANDLE}{node}\"").spell(text),
            None => self.constant().unwrap_or_default().spell(text),
        }
    }
}

macro_rules! spell_through {
    ($convert:path: $($ty:ty),*) => {$(
        impl Spell for $ty {
            fn spell(&self, text: &mut Vec<u8>) {
                $convert(self.to_owned()).spell(text);
            }
        }
    )*};
}

fn decimal(number: impl ToString) -> String {
    number.to_string()
}

spell_through!(Value::from: Instruction, Block, Parameter);
spell_through!(decimal: i32, u32, i64, u64, usize, i128, u128);

/// The node that a name in new text stands for.
pub(super) fn handle(name: &[u8]) -> Option<usize> {
    number(name.strip_prefix(HANDLE.as_bytes())?.strip_suffix(b"\"")?)
}

/// Joins `parts` with commas.
pub(crate) fn list(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut text = Vec::new();
    for part in parts {
        text.extend_from_slice(if text.is_empty() { b"" } else { b", " });
        text.extend_from_slice(part.as_ref());
    }
    text
}
