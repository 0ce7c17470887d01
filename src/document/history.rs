//! Maps positions between a document's revisions.

use crate::syntax::{AppliedEdit, Span, forward, shift};

/// The changes that led from each revision to the next.
#[derive(Clone, Debug, Default)]
pub(super) struct History(Vec<Vec<AppliedEdit>>);

impl History {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn push(&mut self, changes: Vec<AppliedEdit>) {
        self.0.push(changes);
    }

    /// This history, and then one that starts from its latest text.
    pub fn followed_by(&self, later: &Self) -> Self {
        Self([&self.0[..], &later.0].concat())
    }

    /// The changes that led to the latest text.
    pub fn last(&self) -> &[AppliedEdit] {
        self.0.last().map_or(&[], Vec::as_slice)
    }

    /// Where a byte of `revision` was in the original.
    pub fn to_original(&self, revision: usize, offset: usize) -> usize {
        self.0[..revision].iter().rev().fold(offset, |offset, changes| {
            shift(changes, offset, |change| (change.new, change.old))
        })
    }

    /// Where a byte of `revision` is in the latest text.
    pub fn to_latest(&self, revision: usize, offset: usize) -> usize {
        self.0[revision..].iter().fold(offset, |offset, changes| forward(changes, offset))
    }

    /// The changes from the original to the latest text.
    pub fn composed(&self) -> Vec<AppliedEdit> {
        // From the last step back, since the first is mostly by far the longest.
        self.0.iter().rfold(Vec::new(), |second, first| compose(first, &second))
    }
}

/// Merges changes that touch in the text between the two steps.
fn compose(first: &[AppliedEdit], second: &[AppliedEdit]) -> Vec<AppliedEdit> {
    let mut composed = Vec::with_capacity(first.len() + second.len());
    let (mut first, mut second) = (first.iter().peekable(), second.iter().peekable());
    // The last change passed in each list, which gives the shift of what follows it.
    let nothing = AppliedEdit { old: Span::at(0), new: Span::at(0) };
    let (mut back, mut forth) = (nothing, nothing);
    loop {
        let starts = [
            first.peek().map(|change| change.new.start),
            second.peek().map(|change| change.old.start),
        ];
        let Some(start) = starts.into_iter().flatten().min() else {
            return composed;
        };
        let (old_start, new_start) =
            (start - back.new.end + back.old.end, start - forth.old.end + forth.new.end);
        let mut end = start;
        loop {
            if let Some(&change) = first.next_if(|change| change.new.start <= end) {
                (back, end) = (change, end.max(change.new.end));
            } else if let Some(&change) = second.next_if(|change| change.old.start <= end) {
                (forth, end) = (change, end.max(change.old.end));
            } else {
                break;
            }
        }
        composed.push(AppliedEdit {
            old: Span::new(old_start, end - back.new.end + back.old.end),
            new: Span::new(new_start, end - forth.old.end + forth.new.end),
        });
    }
}
