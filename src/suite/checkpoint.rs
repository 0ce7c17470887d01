//! Takes one decision of `review` back: in the files, and in all that the journal says about them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::accept::LastResults;
use super::journal::{Conclusion, FileEdit, Undone};
use super::seen::SEEN;

/// What the journal said before a decision.
pub(crate) struct JournalCheckpoint {
    conclusions: BTreeMap<PathBuf, Conclusion>,
    edits: Vec<FileEdit>,
    seen: String,
}

impl JournalCheckpoint {
    /// Forgets the tests that the decision has not touched, which are nearly all. Says whether it has
    /// changed anything.
    pub fn keep_changes(&mut self, now: &LastResults) -> bool {
        self.conclusions.retain(|name, then| now.conclusions.get(name) != Some(then));
        !self.conclusions.is_empty() || now.journal.fact(SEEN).unwrap_or_default() != self.seen
    }
}

impl LastResults<'_> {
    /// `seen_in` has the files whose findings are about to be marked as seen.
    pub fn checkpoint(&self, seen_in: &BTreeSet<PathBuf>) -> JournalCheckpoint {
        JournalCheckpoint {
            conclusions: self.conclusions.clone(),
            edits: self.standing_edits(|edit| seen_in.contains(&edit.name)),
            seen: self.journal.fact(SEEN).unwrap_or_default(),
        }
    }

    /// `written` has the files that the decision has replaced: absolute, and in order. One that has
    /// changed since is left, with all that is known of it.
    pub fn restore(&mut self, mut checkpoint: JournalCheckpoint, written: &[PathBuf]) -> Undone {
        let undone = if written.is_empty() { None } else { self.journal.undo(written) };
        let undone = undone.unwrap_or_default();
        for (name, _) in undone.left.iter().chain(&undone.failed) {
            checkpoint.conclusions.remove(name);
        }
        self.journal.conclude(checkpoint.conclusions.iter());
        self.journal.update_edits(&checkpoint.edits);
        self.journal.set_fact(SEEN, &checkpoint.seen);
        self.conclusions.extend(checkpoint.conclusions);
        undone
    }
}
