//! From any old IR to a chosen release of LLVM. The recipes `llvm-15` and later say which release
//! needs which of these passes, and hold the rows of plain renames.

mod age;
mod attributes;
mod derived;
mod error_checks;
mod expressions;
mod literals;
mod machine;
mod meaning;
mod operands;
mod pointers;
mod printed;
mod reader_tests;
mod rejected;
mod renames;
mod run_lines;
mod step;

use super::Pass;

pub(crate) use age::older_than;
pub(crate) use reader_tests::tests_the_reader;
pub(crate) use renames::REWRITTEN;
pub(crate) use step::{NO_COMMON_SPELLING, WEAKENED};

pub(super) const FOLDERS: &[&[Pass]] = &[
    rejected::PASSES,
    &[expressions::PASS],
    renames::PASSES,
    printed::PASSES,
    literals::PASSES,
    meaning::PASSES,
    machine::PASSES,
    run_lines::PASSES,
];
