//! Reads a test file as lit and FileCheck do. It finds the modules, the MIR bodies, the RUN lines,
//! and the streams: the directives that each FileCheck or `grep` applies. All else is source or
//! prose, which nothing edits.

mod checks;
mod conditionals;
mod directives;
mod machine;
mod regions;
mod releases;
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
pub(crate) use releases::{
    ConditionalLine, FeatureExpression, FeatureSpelling, FileCheckCall, RELEASE_KEYWORDS,
    ReleaseSet, RequirementLine, TestReleases, releases_with,
};
pub(crate) use run_lines::pipelines;
pub(crate) use shell::{Pipeline, RunCommand, ShellWord, WordRole, remove_words};
pub(crate) use streams::Stream;
pub(crate) use tools::OutputKind;
