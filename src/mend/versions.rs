//! A test as it was and as it is, with the way from the lines of one to those of the other.

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

use crate::checks::{CheckScript, ScriptCheck};
use crate::document::Outcome;
use crate::syntax::{Edits, LineIndex, Span, diff_slices};

pub(crate) struct Versions<'a> {
    pub original: &'a [u8],
    pub present: &'a [u8],
    pub lines: LineMap,
    /// Whether anything but the migration has changed the test.
    pub is_edited_by_hand: bool,
}

impl<'a> Versions<'a> {
    /// `migrated` is what the recipe makes of `original`. A line that has changed since has no origin.
    pub fn new(original: &'a [u8], migrated: &Outcome, present: &'a [u8]) -> Self {
        let output = migrated.output.as_deref().unwrap_or(original);
        let mut lines = LineMap(migrated.lines_in_output(original));
        if output != present {
            let later = LineMap::between(output, present);
            lines.0.iter_mut().for_each(|line| *line = line.and_then(|it| later.to_present(it)));
        }
        Self { original, present, lines, is_edited_by_hand: output != present }
    }

    /// What the check with this index in the original has become, unless it has been deleted.
    pub(super) fn present_check<'s, 't>(
        &self,
        original: &CheckScript,
        index: usize,
        present: &'s CheckScript<'t>,
    ) -> Option<&'s ScriptCheck<'t>> {
        let (written, implicit) = present.checks.split_at(present.written());
        let Some(line) = original.checks[index].line else {
            return implicit.get(index - original.written());
        };
        let line = self.lines.to_present(line)?;
        Some(&written[written.binary_search_by_key(&Some(line), |check| check.line).ok()?])
    }

    /// Whether this line of the original has another text now.
    pub(super) fn is_edited(&self, line: usize) -> bool {
        let text = |text: &'a [u8], line: usize| text.lines().nth(line.wrapping_sub(1));
        self.lines
            .to_present(line)
            .is_some_and(|now| text(self.original, line) != text(self.present, now))
    }

    /// Whether the migration has added or removed a line that is no comment.
    pub(super) fn has_other_statements(&self) -> bool {
        let is_statement =
            |line: &&[u8]| matches!(line.trim_ascii_start(), [b'%' | b'!' | b'a'..=b'z', ..]);
        let count = |text: &[u8]| text.lines().filter(is_statement).count();
        !self.is_edited_by_hand && count(self.original) != count(self.present)
    }
}

/// Where each line of a text is in a later version. Lines count from 1.
pub(crate) struct LineMap(Vec<Option<usize>>);

impl LineMap {
    /// Pairs the lines that two texts have in common.
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
        let mut map = vec![None; old.len()];
        for operation in diff_slices(Algorithm::Patience, &old, &new) {
            if let (DiffTag::Equal, from, to) = operation.as_tag_tuple() {
                from.zip(to).for_each(|(from, to)| map[from] = Some(to + 1));
            }
        }
        Self(map)
    }

    pub fn to_present(&self, line: usize) -> Option<usize> {
        *self.0.get(line.checked_sub(1)?)?
    }

    /// Where a line is now or, if it was replaced, what stands in its place.
    pub fn near_present(&self, line: usize) -> usize {
        let kept = (1..=line).rev().find_map(|kept| Some((kept, self.to_present(kept)?)));
        let (kept, now) = kept.unwrap_or_default();
        let next = (line + 1..=self.0.len()).find_map(|later| self.to_present(later));
        (now + line - kept).min(next.unwrap_or(usize::MAX))
    }

    /// Where a line was or, if it is new, the nearest one before it.
    pub fn near_original(&self, line: usize) -> usize {
        self.0.iter().rposition(|now| now.is_some_and(|now| now <= line)).map_or(1, |old| old + 1)
    }
}

/// The rewrite that turns `old` into `new`, line by line.
pub(crate) fn rewrite_between(old: &[u8], new: &[u8]) -> Outcome {
    let [old_lines, new_lines] =
        [old, new].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let index = LineIndex::new(old);
    let start_of = |line: usize| index.span(line).map_or(old.len(), |span| span.start);
    let mut edits = Edits::new();
    for operation in diff_slices(Algorithm::Patience, &old_lines, &new_lines) {
        let (tag, from, to) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            edits.replace(
                Span::new(start_of(from.start), start_of(from.end)),
                new_lines[to].concat(),
            );
        }
    }
    Outcome::of_edits(old, edits)
}
