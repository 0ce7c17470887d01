//! What a pass declares about itself.

use super::{Options, PassOption, RuleDefinition};
use crate::document::{Document, FileKind, FindingKind};

/// One rewrite, with its documentation.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// The name in recipes and after `--passes`.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Its rules and limits, in Markdown.
    pub(crate) details: &'static str,
    /// A short file that it changes or reports.
    pub(crate) example: &'static str,
    /// The kind of file that `example` is.
    pub(crate) example_kind: FileKind,
    /// Part of the cache key. A pass from another crate must change it whenever its results change.
    pub(crate) version: &'static str,
    /// The options that it reads.
    pub(crate) options: &'static [PassOption],
    /// The findings that it can report.
    pub findings: &'static [FindingKind],
    /// Whether it only changes how a program is written, so that `--verify` can demand the same program.
    pub(crate) respells: bool,
    /// Whether each function still does what it did, so that `--verify` can judge that.
    pub(crate) keeps_behaviour: bool,
    /// Reads the rows of its options into rules.
    pub(crate) rows: Option<fn(&Options) -> Vec<RuleDefinition>>,
    /// The rewrite itself. The rules that name the pass run after it.
    pub(crate) run: fn(&mut Document, &Options),
}

impl Pass {
    /// A pass without options or findings.
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Document, &Options),
    ) -> Self {
        Self {
            name,
            summary,
            details: "",
            example: "",
            example_kind: FileKind::Ir,
            version: "",
            options: &[],
            findings: &[],
            respells: false,
            keeps_behaviour: false,
            rows: None,
            run,
        }
    }

    /// A pass that has nothing but rules.
    pub(crate) const fn of_rules(name: &'static str, summary: &'static str) -> Self {
        Self::new(name, summary, |_, _| ())
    }

    pub(crate) const fn rows(self, read: fn(&Options) -> Vec<RuleDefinition>) -> Self {
        Self { rows: Some(read), ..self }
    }

    /// Adds its rules and limits.
    pub const fn details(self, details: &'static str) -> Self {
        Self { details, ..self }
    }

    /// Adds an IR file that it changes or reports.
    pub const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    /// Adds a C file that it changes or reports.
    pub const fn source_example(self, example: &'static str) -> Self {
        Self { example, example_kind: FileKind::Source, ..self }
    }

    /// Adds a MIR file that it changes or reports.
    pub(crate) const fn machine_example(self, example: &'static str) -> Self {
        Self { example, example_kind: FileKind::Mir, ..self }
    }

    /// Sets the version that cached results belong to.
    pub const fn version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    /// Promises that it only changes how a program is written.
    pub const fn respells(self) -> Self {
        Self { respells: true, ..self }
    }

    /// Declares its options.
    pub const fn options(self, options: &'static [PassOption]) -> Self {
        Self { options, ..self }
    }

    /// Declares its findings.
    pub const fn findings(self, findings: &'static [FindingKind]) -> Self {
        Self { findings, ..self }
    }
}

/// A test that a file must meet before a recipe's passes run on it. It honours `force` itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition {
    /// The name after a recipe's `only-if`.
    pub name: &'static str,
    /// The pass whose options it is given.
    pub options_of: &'static str,
    pub findings: &'static [FindingKind],
    pub holds: fn(&Document, &Options) -> bool,
}
