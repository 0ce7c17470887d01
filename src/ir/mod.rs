//! An editable module. Untouched lines and their comments print verbatim.
//!
//! A [`Function`] is parsed only when a pass asks for it, through
//! [`Document::edit_functions`](crate::document::Document::edit_functions). Each instruction keeps
//! its text, in which only the operands are understood, so any dialect of the IR is written back as
//! it was read. Types and constants are text too, and new instructions are written with
//! [`text!`](crate::text). Unnamed values are numbered once, on printing.
//!
//! [`local`] holds the transformations that passes share.

mod additions;
mod attributes;
mod calls;
mod cfg;
mod comments;
mod constants;
mod dominators;
mod edit;
mod effects;
mod function;
mod grammar;
mod layout;
pub mod local;
mod metadata;
mod module;
mod name;
mod opcode;
mod operations;
mod parse;
mod phis;
mod print;
mod renames;
mod symbols;
mod target;
#[cfg(test)]
mod tests;
mod text;
mod triple;
mod types;
mod uses;
mod value;

pub use attributes::Attributes;
pub use dominators::Dominators;
pub use effects::Effects;
pub use function::Function;
pub use layout::Layout;
pub use module::Module;
pub use opcode::Opcode;
pub use symbols::{Symbol, SymbolKind};
pub use text::Spell;
pub use types::Type;
pub use uses::Role;
pub use value::{Block, Instruction, Operand, Parameter, Value};

pub(crate) use calls::CallTokens;
pub(crate) use constants::{Constant, Integer, Operation, Typed};
pub(crate) use grammar::is_instruction;
pub(crate) use name::Name;
pub(crate) use parse::ParseError;
pub(crate) use renames::{Fate, Renames};
pub(crate) use target::Runs;
pub(crate) use text::list;
pub(crate) use triple::Triple;
pub(crate) use types::{integer_width, same_tokens};
