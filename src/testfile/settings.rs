//! What the user can tell us about a tree's tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What a file's ending says about its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// IR text.
    Ir,
    /// Machine IR: YAML documents, of which the first may hold a module.
    Mir,
    /// Source in a known language, of which only checks and RUN lines may change.
    Source,
    /// Any other ending: a module if it reads as one, and source otherwise.
    Other,
}

/// Which parts of a test may change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scope {
    /// Modules, checks and RUN lines.
    #[default]
    All,
    /// Checks and RUN lines, for teams whose tools upgrade the input while reading it.
    Checks,
    /// Modules and MIR bodies.
    Ir,
}

/// What a program in a RUN line is, or what it prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ToolRole {
    /// Takes the flags of `opt`.
    Opt,
    /// Takes the flags of `llc`.
    Llc,
    /// Takes the flags of `clang`.
    Clang,
    /// Takes the flags of `FileCheck`.
    Filecheck,
    /// Prints IR.
    Ir,
    /// Prints machine IR.
    Mir,
    /// Prints an analysis, which may quote IR.
    Analysis,
    /// Prints errors or remarks, which may quote IR.
    Diagnostics,
    /// Prints assembly.
    Assembly,
    /// Prints something else that holds no IR.
    Other,
}

/// How to read a test, and how much of it may change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// Also rewrite files that show no sign of needing it.
    pub force: bool,
    /// Also migrate IR in the strings of source files, and in the `llvm` blocks of documents.
    pub embedded: bool,
    /// Which parts of a test may change.
    pub scope: Scope,
    /// The team's own programs and lit substitutions, as RUN lines spell them.
    pub tools: BTreeMap<String, ToolRole>,
    /// Check prefixes whose lines never change.
    pub frozen_prefixes: Vec<String>,
    /// The release of LLVM that the tests were written for. It settles the few forms whose meaning depends on that.
    pub from: Option<u32>,
    /// An upgrade makes only the edits that this release of LLVM accepts too, and lists the rest.
    pub keep_working_on: Option<u32>,
    /// The lit feature that a release of LLVM and all later ones have, with `{}` for the release. The default is `llvm-{}-plus`.
    #[schemars(pattern(r"\{\}"))]
    pub release_feature: Option<String>,
    /// An upgrade changes checks and RUN lines, and in a module only what the target rejects or reads with another meaning.
    pub required_only: bool,
    /// A release that the file itself proves to be newer than the test.
    #[serde(skip)]
    #[schemars(skip)]
    pub(crate) older_than: Option<u32>,
    /// The file's prefixes that no kept release before the target runs.
    #[serde(skip)]
    #[schemars(skip)]
    pub(crate) prefixes_of_target: Vec<Vec<u8>>,
    /// Choose files and checks as `opaquify.php` does.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    pub(crate) as_opaquify: bool,
}

impl Settings {
    /// Whether the checks with this prefix are never to be edited.
    pub(crate) fn freezes(&self, prefix: &[u8]) -> bool {
        self.frozen_prefixes.iter().any(|frozen| frozen.as_bytes() == prefix)
    }
}
