//! Cuts a test file into regions: modules, MIR bodies, RUN lines and check streams.
//! What is in none of them is source or prose, which nothing edits.

mod checks;
mod directives;
mod machine;
mod regions;
mod run_lines;
mod settings;
mod shell;
mod streams;
mod tools;

pub use directives::Suffix;
pub use settings::{FileKind, Scope, Settings, ToolRole};

pub(crate) use checks::{Checks, Reading};
pub(crate) use directives::{COMMENT_PREFIXES, Directive, find as find_directives};
pub(crate) use machine::{machine_code_end, machine_functions};
pub(crate) use regions::{ModuleRegion, Regions, is_entity};
pub(crate) use run_lines::pipelines;
pub(crate) use shell::{Command, Pipeline, Role, Word, remove_words};
pub(crate) use streams::Stream;
pub(crate) use tools::Output;
