//! From any old IR to a chosen release of LLVM. The recipes `llvm-15` and later say which release
//! needs which of these passes, and hold the rules.

mod age;
mod derived;
mod expressions;
mod literals;
mod machine;
mod meaning;
mod pointers;
mod printed;
mod rejected;
mod renames;
mod rule_passes;
mod run_lines;

use super::Pass;

pub(crate) use age::older_than;

pub(super) const FOLDERS: &[&[Pass]] = &[
    rejected::PASSES,
    &[expressions::PASS],
    renames::PASSES,
    printed::PASSES,
    literals::PASSES,
    meaning::PASSES,
    machine::PASSES,
    run_lines::PASSES,
    rule_passes::PASSES,
];
