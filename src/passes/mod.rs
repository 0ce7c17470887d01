//! The rewrites. What is a shape of tokens is a rule in a recipe, which `rules/` applies. Any other is
//! a pass: one file and one line of its family's `PASSES` for each. None does any I/O.

mod attributes;
mod cleanup;
mod compiler;
mod error_checks;
mod invalid_input;
mod machine_code;
mod opaque;
mod operands;
mod options;
mod pass;
mod reader_tests;
mod registry;
mod release;
mod rules;
mod target;
mod upgrade;

pub use options::{Options, PassOption};
pub use pass::Pass;
pub use registry::Registry;

pub(crate) use opaque::{InputPointers, TYPED_POINTERS};
pub(crate) use pass::Condition;
pub(crate) use reader_tests::tests_the_reader;
pub(crate) use release::{NO_COMMON_SPELLING, WEAKENED};
pub(crate) use rules::{Rule, RuleDefinition, RuleError, apply as apply_rules};
pub(crate) use upgrade::older_than;

use target::{edit_for_target, runs};

/// Every built-in pass. Those of the first two families only change how a program is written.
fn built_in() -> Vec<Pass> {
    let respelling = [opaque::PASSES].iter().chain(upgrade::FOLDERS).copied().flatten();
    let transforming = compiler::PASSES.iter().chain(cleanup::PASSES);
    // Invented addresses are other numbers than the real ones.
    let transforming = transforming
        .map(|&pass| Pass { keeps_behaviour: pass.name != "logical-pointer-to-int", ..pass });
    respelling.map(|pass| pass.respells()).chain(transforming).collect()
}

/// Every condition that a recipe can name.
const CONDITIONS: &[Condition] = &[opaque::CONDITION];
