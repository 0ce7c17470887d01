//! An editable module. Untouched lines and their comments print verbatim.
//!
//! A [`Function`] is parsed only when a pass asks for it. Each instruction keeps its text, in which
//! only the operands are understood, so any dialect of the IR is written back as it was read.

mod comments;
mod edit;
mod function;
mod grammar;
mod module;
mod name;
mod opcode;
mod parse;
mod print;
mod renames;
#[cfg(test)]
mod tests;
mod uses;
mod value;

pub use function::Function;
pub use module::Module;
pub use opcode::Opcode;
pub use uses::Role;
pub use value::{Block, Instruction, Operand, Parameter, Value};

pub(crate) use name::Name;
pub(crate) use parse::ParseError;
pub(crate) use renames::{Fate, Renames};
