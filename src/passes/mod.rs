//! The rewrites: one file and one line of its family's `PASSES` for each. None does any I/O.

mod cleanup;
mod compiler;
mod invalid_input;
mod opaque;
mod options;
mod pass;
mod registry;
mod target;
mod upgrade;

pub use options::{Options, PassOption};
pub use pass::Pass;
pub use registry::Registry;

pub(crate) use opaque::checks_need_casts_dropped;
pub(crate) use pass::Condition;
pub(crate) use upgrade::{NO_COMMON_SPELLING, REWRITTEN, WEAKENED, older_than, tests_the_reader};

use target::{edit_for_target, runs};

/// Every built-in pass. Those of the first two families only change how a program is written.
fn built_in() -> Vec<Pass> {
    let respelling = [opaque::PASSES].iter().chain(upgrade::FOLDERS).copied().flatten();
    let transforming = compiler::PASSES.iter().chain(cleanup::PASSES);
    respelling.map(|pass| pass.respells()).chain(transforming.copied()).collect()
}

/// Every condition that a recipe can name.
const CONDITIONS: &[Condition] = &[opaque::CONDITION];
