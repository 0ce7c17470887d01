//! Finds checks that still hold a retired spelling: one that the target release never prints. Such
//! a check fails or, if it is negative, forbids nothing.

use crate::checks::{Concern, ConcernKind, PartKind, Pattern};
use crate::syntax::{Span, any_place, contains};
use bstr::ByteSlice;
use std::borrow::Cow;

/// Given what stands before and after a match in its pattern, tells whether the match really is the
/// retired spelling.
pub(crate) type Confirm = fn(&[u8], &[u8]) -> bool;

/// A spelling that the target release never prints.
#[derive(Clone, Debug)]
pub(crate) struct RetiredSpelling {
    pub old: Cow<'static, str>,
    /// A part of the new spelling. A regex that also has this serves both, and is fine.
    pub new: Cow<'static, str>,
    pub confirm: Confirm,
    pub message: Cow<'static, str>,
}

impl RetiredSpelling {
    pub fn new(
        old: impl Into<Cow<'static, str>>,
        new: impl Into<Cow<'static, str>>,
        message: impl Into<Cow<'static, str>>,
    ) -> Self {
        let (old, new, message) = (old.into(), new.into(), message.into());
        Self { old, new, confirm: |_, _| true, message }
    }

    /// The ways in which a pattern may write `old`.
    pub fn spellings_of(old: &str) -> impl Iterator<Item = Cow<'_, str>> {
        let escapes = [r"\.", "[.]"].into_iter().filter(|_| old.contains('.'));
        std::iter::once(old.into()).chain(escapes.map(|dot| old.replace('.', dot).into()))
    }

    /// Whether it also counts in output that is not IR, as the name of an intrinsic does.
    pub fn is_unmistakable(&self) -> bool {
        self.old.contains('.')
    }

    /// A quick test that spares parsing a pattern. If it fails, [`Self::find`] would find nothing.
    pub fn may_be_in(&self, written: &[u8]) -> bool {
        Self::spellings_of(&self.old).any(|old| {
            any_place(written, &old, |at| {
                (self.confirm)(&written[..at], &written[at + old.len()..])
            })
        })
    }

    /// The concern about the first place where a pattern holds it.
    pub fn find(&self, pattern: &Pattern) -> Option<Concern> {
        let text = pattern.text;
        let is_covered = |offset: usize| {
            let part = &pattern.parts[pattern.parts.partition_point(|it| it.span.end <= offset)];
            match part.kind {
                PartKind::Literal => false,
                PartKind::Regex(regex) | PartKind::Definition { regex, .. }
                    if regex.contains(offset) =>
                {
                    self.is_covered_by(&text[regex])
                }
                // The name of a variable is not printed.
                _ => true,
            }
        };
        let Span { start, end } = pattern.span;
        Self::spellings_of(&self.old).find_map(|old| {
            let mut places = text[pattern.span].find_iter(&*old).map(|place| start + place);
            let offset = places.find(|&at| {
                !is_covered(at) && (self.confirm)(&text[start..at], &text[at + old.len()..end])
            })?;
            Some(self.at(offset))
        })
    }

    /// Whether one of a pattern's [`Pattern::spellings`] holds it, while none holds the new
    /// spelling.
    pub fn is_among(&self, spellings: &[Vec<u8>]) -> bool {
        let holds = |text: &Vec<u8>| {
            let mut places = text.find_iter(&*self.old);
            places.any(|at| (self.confirm)(&text[..at], &text[at + self.old.len()..]))
        };
        let covers = |text: &Vec<u8>| self.is_covered_by(text);
        spellings.iter().any(holds) && !spellings.iter().any(covers)
    }

    pub fn at(&self, offset: usize) -> Concern {
        ConcernKind::Retired.at(offset, &*self.message)
    }

    /// Whether a regex also accepts the new spelling.
    fn is_covered_by(&self, regex: &[u8]) -> bool {
        let others = regex.replace(r"\", "").replace("[.]", ".").replace(&*self.old, "");
        !self.new.is_empty() && contains(&others, &*self.new)
    }
}
