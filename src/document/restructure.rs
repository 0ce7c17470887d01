//! Edits that move checks between prefixes and releases.

use super::Document;
use crate::checks::gate::line_offsets;
use crate::syntax::{Edits, Span};

impl Document<'_> {
    /// Changes the text, and keeps only its line offsets true. The gate and the guards follow one
    /// stream of checks through an edit, so they would take a check that leaves it for a loss.
    pub(crate) fn restructure(&mut self, edits: Edits) {
        let (text, changes) = edits.sweep(&self.text, Span::new(0, self.text.len()));
        if changes.is_empty() {
            return;
        }
        let offsets =
            line_offsets::mend([&self.text, &text], &changes, self.kind, |mark| self.places(mark));
        self.advance(text, changes);
        if !offsets.is_empty() {
            let (text, changes) = offsets.sweep(&self.text, Span::new(0, self.text.len()));
            self.advance(text, changes);
        }
        self.original_layout = None;
    }
}
