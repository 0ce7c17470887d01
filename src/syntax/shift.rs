//! Moves sorted spans through the changes of one sweep.

use super::{AppliedEdit, Span};

pub(crate) struct Shift<'a> {
    /// The changes that no span has passed yet.
    pub ahead: &'a [AppliedEdit],
    /// What the changes that were passed add to an offset, wrapping if they shorten the text.
    growth: usize,
}

/// A span in the new text, with the changes that were passed on the way there.
pub(crate) struct Shifted<'a> {
    pub span: Span,
    pub before: &'a [AppliedEdit],
    pub inside: &'a [AppliedEdit],
}

impl<'a> Shift<'a> {
    pub fn new(changes: &'a [AppliedEdit]) -> Self {
        Self { ahead: changes, growth: 0 }
    }

    /// Moves the next span. None if a change reaches across one of its ends.
    #[inline]
    pub fn next(&mut self, span: Span) -> Option<Shifted<'a>> {
        let before = self.pass(span.start, |change| change.old.start < span.start)?;
        let start = span.start.wrapping_add(self.growth);
        let inside = self.pass(span.end, |change| change.old.start <= span.end)?;
        Some(Shifted { span: Span::new(start, span.end.wrapping_add(self.growth)), before, inside })
    }

    #[inline]
    fn pass(
        &mut self,
        limit: usize,
        is_due: impl Fn(&&AppliedEdit) -> bool,
    ) -> Option<&'a [AppliedEdit]> {
        let passed;
        (passed, self.ahead) = self.ahead.split_at(self.ahead.iter().take_while(is_due).count());
        if let Some(last) = passed.last() {
            self.growth = last.new.end.wrapping_sub(last.old.end);
        }
        passed.last().is_none_or(|last| last.old.end <= limit).then_some(passed)
    }
}
