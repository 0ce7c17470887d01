//! From any old IR to a chosen release of LLVM. The recipes `llvm-15` and later say which release
//! needs which of these passes, and hold the rows of plain renames.

mod attributes;
mod expressions;
mod machine;
mod operands;
mod printed;
mod rejected;
mod renames;
mod run_lines;
mod step;

use super::Pass;

pub(super) const FOLDERS: &[&[Pass]] = &[
    rejected::PASSES,
    &[expressions::PASS],
    renames::PASSES,
    printed::PASSES,
    machine::PASSES,
    run_lines::PASSES,
];
