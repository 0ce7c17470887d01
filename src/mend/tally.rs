//! The differences that have made checks fail.

use std::collections::{BTreeMap, BTreeSet};

use super::causes::{Cause, Change};
use super::compare::Comparison;
use super::shortened;

#[derive(Clone, Debug)]
pub(crate) struct NamedCause {
    pub name: String,
    pub meaning: String,
    pub must_recur: bool,
}

impl From<&Cause> for NamedCause {
    fn from(cause: &Cause) -> Self {
        Self { name: cause.name(), meaning: cause.meaning(), must_recur: cause.must_recur() }
    }
}

/// A cause, with the first line that it covers.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub cause: NamedCause,
    /// How many checked lines it covers.
    pub lines: usize,
    /// As the two compilers printed it.
    pub old: String,
    pub new: String,
}

#[derive(Default)]
pub(super) struct Tally {
    /// By name.
    pub causes: BTreeMap<String, Sighting>,
    pub is_unexplained: bool,
    /// The old lines that really differ, in the call that is being walked.
    pub lines: BTreeSet<usize>,
    /// The lines of the test whose checks spelled out a type's fields, and are deleted.
    pub lost_types: Vec<usize>,
}

impl Tally {
    /// Takes in how the old line `line` has changed.
    pub fn add(&mut self, comparison: &Comparison, line: usize, change: Change) {
        if change.is_none() {
            return;
        }
        self.lines.insert(line);
        self.is_unexplained |= change.is_unexplained;
        for cause in change.causes {
            let old = || shortened(&comparison.printed[comparison.printed_line(line)]);
            let new = || {
                comparison
                    .partner(line)
                    .map(|it| shortened(comparison.new.line(it)))
                    .unwrap_or_default()
            };
            let cause = NamedCause::from(&cause);
            let entry = self.causes.entry(cause.name.clone());
            entry.or_insert_with(|| Sighting { cause, lines: 0, old: old(), new: new() }).lines +=
                1;
        }
    }
}
