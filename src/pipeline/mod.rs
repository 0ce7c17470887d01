//! Runs a recipe's passes over a file: bytes in, [`Outcome`] out. It touches no file but recipes.
//!
//! ```
//! use irmigrate::passes::Registry;
//! use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};
//!
//! let registry = Registry::builtin();
//! let recipe = Recipe::load(&registry, "opaque-pointers")?;
//! let migration = Migration::new(&recipe, Settings::default(), &PassOptions::default());
//!
//! let outcome = migration.run(b"declare i8* @next(i32*) ; i8* stays\n", FileKind::Ir);
//! assert_eq!(outcome.output.unwrap(), b"declare ptr @next(ptr) ; i8* stays\n");
//! # Ok::<(), irmigrate::pipeline::Error>(())
//! ```

mod comments;
mod error;
mod fallback;
mod file_kind;
mod ignore_case;
mod migration;
mod options;
mod outputs;
mod recipe;
mod refusals;
pub(crate) mod releases;
mod rules;
mod run_line_scripts;
mod stage;
#[cfg(test)]
mod tests;
mod toml_file;
mod variants;

pub use crate::document::{FileKind, Finding, FindingKind, Outcome, Settings, Severity};
pub(crate) use comments::{accept, is_skipped};
pub use error::Error;
pub(crate) use error::unknown;
pub(crate) use migration::Fingerprint;
pub use migration::Migration;
pub use options::PassOptions;
pub(crate) use outputs::{CallOutputs, LineSpelling, Respelling};
pub use recipe::Recipe;
pub(crate) use refusals::{
    CR_LINE_ENDS, MAX_FILE_SIZE, UNSTABLE_REWRITE, WIDE_ENCODING, refuse, unresolved_conflict,
};
pub use rules::Rules;
pub(crate) use toml_file::{TomlFile, TomlTable};

/// The name of a tree's configuration.
pub(crate) const CONFIG_FILE: &str = "irmigrate.toml";

/// The stack of a thread that runs passes, with ample room for the deepest nesting allowed.
pub(crate) const STACK_SIZE: usize = 16 << 20;

/// The findings that the pipeline itself reports.
pub(crate) const FINDINGS: &[FindingKind] = &[
    refusals::FILE_TOO_LARGE,
    refusals::WIDE_ENCODING,
    refusals::CR_LINE_ENDS,
    refusals::CONFLICT_MARKERS,
    refusals::PASS_PANICKED,
    refusals::UNSTABLE_REWRITE,
    comments::UNKNOWN_COMMENT,
    run_line_scripts::SCRIPT_OUTDATED,
    releases::ONLY_OLDER_RELEASES,
    releases::OLDER_RELEASE_BROKEN,
];
