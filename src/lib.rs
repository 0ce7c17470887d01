//! Migrates a repository's LLVM IR tests in place, with their RUN and CHECK lines.

mod behaviour;
pub mod checks;
pub mod cli;
pub mod config;
mod decisions;
pub mod document;
mod engine;
pub mod hosts;
pub mod ir;
mod mend;
pub mod passes;
pub mod pipeline;
mod report;
pub mod run;
mod semantics;
mod suite;
pub mod syntax;
mod testfile;
mod verify;
