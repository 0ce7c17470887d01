//! What a migration makes of one file.

use super::Finding;
use super::history::History;
use crate::syntax::{Edits, Span};
use std::ops::Range;

/// The result of migrating one file.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The new bytes, if they differ from the old.
    pub output: Option<Vec<u8>>,
    /// In the order of their lines.
    pub findings: Vec<Finding>,
    /// Whether a pass edited it that does more than respell.
    pub(crate) changes_program: bool,
    history: History,
}

impl Outcome {
    pub(super) fn new(output: Option<Vec<u8>>, findings: Vec<Finding>, history: History) -> Self {
        Self { output, findings, changes_program: false, history }
    }

    /// The result of making `edits` to `text`, and nothing else.
    pub(crate) fn of_edits(text: &[u8], edits: Edits) -> Self {
        let (output, changes) = edits.sweep(text, Span::new(0, text.len()));
        let mut history = History::default();
        history.push(changes);
        Self::new(Some(output), Vec::new(), history)
    }

    /// Where a byte of the output came from.
    pub(crate) fn offset_in_original(&self, offset: usize) -> usize {
        let revision = if self.output.is_some() { self.history.len() } else { 0 };
        self.history.to_original(revision, offset)
    }

    /// Where a byte of the original went.
    pub(crate) fn offset_in_output(&self, offset: usize) -> usize {
        if self.output.is_some() { self.history.to_latest(0, offset) } else { offset }
    }

    /// The byte ranges, old and new, outside which `output` equals the original.
    pub(crate) fn changes(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let changes = self.history.composed().into_iter().filter(|_| self.output.is_some());
        changes
            .map(|change| (change.old.start..change.old.end, change.new.start..change.new.end))
            .collect()
    }
}
