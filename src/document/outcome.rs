//! What a migration makes of one file.

use super::Finding;
use super::history::History;
use crate::syntax::{Edits, LineIndex, Span, lines};
use bstr::ByteSlice;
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
    /// Whether all such passes are meant to keep what each function does.
    pub(crate) keeps_behaviour: bool,
    history: History,
}

impl Outcome {
    pub(super) fn new(output: Option<Vec<u8>>, findings: Vec<Finding>, history: History) -> Self {
        Self { output, findings, history, ..Self::default() }
    }

    /// The result of making `edits` to `text`, and nothing else.
    pub(crate) fn of_edits(text: &[u8], edits: Edits) -> Self {
        let (output, changes) = edits.sweep(text, Span::new(0, text.len()));
        let mut history = History::default();
        history.push(changes);
        Self::new(Some(output), Vec::new(), history)
    }

    /// Adds the findings of another migration of the same `original`, unless it has the like.
    pub(crate) fn adopt_findings(&mut self, original: &[u8], others: Vec<Finding>) {
        if others.is_empty() {
            return;
        }
        let (old_lines, new_lines) =
            (LineIndex::new(original), self.output.as_deref().map(LineIndex::new));
        for finding in others {
            let start =
                old_lines.span(finding.line - 1).map(|line| self.offset_in_output(line.start));
            let new_line = new_lines
                .as_ref()
                .zip(start)
                .map_or(finding.line, |(lines, at)| lines.line_of(at) + 1);
            self.findings.push(Finding { new_line, ..finding });
        }
        self.findings.sort_by(|a, b| (a.line, &a.code).cmp(&(b.line, &b.code)));
        self.findings.dedup_by(|a, b| (a.line, &a.code) == (b.line, &b.code));
    }

    /// Where a byte of the output came from.
    pub(crate) fn offset_in_original(&self, offset: usize) -> usize {
        let revision = if self.output.is_some() { self.history.len() } else { 0 };
        self.history.to_original(revision, offset)
    }

    /// The edits that made the output.
    pub(super) fn history(&self) -> &History {
        &self.history
    }

    /// Where a byte of the original went.
    pub(crate) fn offset_in_output(&self, offset: usize) -> usize {
        if self.output.is_some() { self.history.to_latest(0, offset) } else { offset }
    }

    /// Where each line of the original `text` went, unless it is gone. Lines count from 1.
    pub(crate) fn lines_in_output(&self, text: &[u8]) -> Vec<Option<usize>> {
        let output = self.output.as_deref().unwrap_or(text);
        let (changes, new_lines) = (self.changes(), LineIndex::new(output));
        let breaks = |text: &[u8]| text.find_iter("\n").count();
        let place = |line: Span| {
            let start = line.trimmed(text).start.min(line.end - 1);
            let change = changes.get(changes.partition_point(|(old, _)| old.end <= start));
            match change.filter(|(old, _)| old.contains(&start)) {
                None => Some(new_lines.line_of(self.offset_in_output(start)) + 1),
                Some((old, new)) if breaks(&text[old.clone()]) == breaks(&output[new.clone()]) => {
                    Some(new_lines.line_of(new.start) + breaks(&text[old.start..start]) + 1)
                }
                Some(_) => None,
            }
        };
        lines(text, Span::new(0, text.len())).map(place).collect()
    }

    /// The byte ranges, old and new, outside which `output` equals the original.
    pub(crate) fn changes(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let changes = self.history.composed().into_iter().filter(|_| self.output.is_some());
        changes
            .map(|change| (change.old.start..change.old.end, change.new.start..change.new.end))
            .collect()
    }
}
