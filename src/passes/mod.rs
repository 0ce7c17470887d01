//! The rewrites: one file and one line of its family's `PASSES` for each. None does any I/O.

mod cleanup;
mod compiler;
mod opaque;
mod options;
mod pass;
mod registry;
mod upgrade;

pub use options::{Options, PassOption};
pub use pass::Pass;
pub use registry::Registry;

pub(crate) use pass::Condition;

/// The families of passes that only change how a program is written.
const RESPELLING: &[&[Pass]] = &[opaque::PASSES, upgrade::PASSES];

/// The families that change the program.
const TRANSFORMING: &[&[Pass]] = &[compiler::PASSES, cleanup::PASSES];

/// Every condition that a recipe can name.
const CONDITIONS: &[Condition] = &[opaque::CONDITION];
