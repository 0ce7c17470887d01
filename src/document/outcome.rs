//! What a migration makes of one file.

use super::Finding;
use super::history::History;
use std::ops::Range;

/// The result of migrating one file.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The new bytes, if they differ from the old.
    pub output: Option<Vec<u8>>,
    /// In the order of their lines.
    pub findings: Vec<Finding>,
    /// Whether a pass that does more than respell has edited it.
    pub(crate) changes_program: bool,
    history: History,
}

impl Outcome {
    pub(super) fn new(output: Option<Vec<u8>>, findings: Vec<Finding>, history: History) -> Self {
        Self { output, findings, changes_program: false, history }
    }

    /// The byte ranges, old and new, outside which `output` equals the original.
    pub(crate) fn changes(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let changes = self.history.composed().into_iter().filter(|_| self.output.is_some());
        changes
            .map(|change| (change.old.start..change.old.end, change.new.start..change.new.end))
            .collect()
    }
}
