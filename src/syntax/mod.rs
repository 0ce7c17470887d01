//! The one lexer, and the structure that can be read off its tokens without a valid module.

mod diff;
mod edits;
mod holes;
mod lexer;
mod lines;
mod plain;
mod search;
mod shift;
mod span;
mod statements;
mod token;
mod tokens;
mod types;
mod values;
pub(crate) mod vocabulary;

pub use edits::{Edits, Fidelity};
pub use lexer::{Lexer, Mode};
pub use span::Span;
pub use token::{Bracket, Kind, Token};
pub use tokens::Tokens;

pub(crate) use diff::diff_slices;
pub(crate) use edits::{AppliedEdit, forward, shift};
pub(crate) use holes::{Hole, as_regex, holes};
pub(crate) use lines::{LineIndex, indentation, line_around, line_end, line_ending, lines};
pub(crate) use search::{any_place, contains, find, find_any, find_bytes, is_name_byte};
pub(crate) use shift::{Shift, Shifted};
pub(crate) use statements::{Statement, Statements};
pub(crate) use types::is_type_keyword;
pub(crate) use values::{is_constant_opcode, number, unquoted};

/// Brackets nested deeper than this are refused, so that code may recurse on nesting.
pub(crate) const NESTING_LIMIT: usize = 256;
