//! Migrates a repository's LLVM IR tests in place, with their RUN and CHECK lines.

pub mod document;
pub mod ir;
pub mod passes;
pub mod syntax;
mod testfile;
