//! The one editor: replacements are collected in any order and applied in one sweep.

use super::{Span, contains, line_around};
use std::ops::Range;

/// Pending changes to one text.
///
/// An edit inside a span that another edit replaces is dropped, and so is an exact repeat.
/// Insertions at one offset keep the order in which they were made.
#[derive(Debug, Default)]
pub struct Edits {
    /// Each replaced span, with its replacement's place in `bytes`.
    list: Vec<(Span, Span)>,
    bytes: Vec<u8>,
    claims: Vec<Claim>,
}

/// How an edited check relates to the old one. An edit is exact unless its pass
/// [says otherwise](crate::document::Document::claim).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fidelity {
    /// It matches the new spelling of just what it matched.
    Exact,
    /// It matches more than it did.
    Widens,
    /// It rests on what a wildcard probably hides, or on what a compiler probably prints.
    Guess,
    /// A guess for which the pass has found evidence in the file.
    SupportedGuess,
}

/// What a pass says about its edits within a span.
#[derive(Debug)]
pub(crate) struct Claim {
    pub span: Span,
    pub fidelity: Fidelity,
    /// Whether the check says what must not be printed.
    pub is_negative: bool,
    pub reason: String,
}

/// Where an applied edit stood before and stands now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AppliedEdit {
    pub old: Span,
    pub new: Span,
}

/// Where a byte is after `changes`.
pub(crate) fn forward(changes: &[AppliedEdit], offset: usize) -> usize {
    shift(changes, offset, |change| (change.old, change.new))
}

/// Moves an offset through `changes`, from one side of each to the other.
pub(crate) fn shift(
    changes: &[AppliedEdit],
    offset: usize,
    direction: impl Fn(&AppliedEdit) -> (Span, Span),
) -> usize {
    let passed = changes.partition_point(|change| direction(change).0.start <= offset);
    match changes[..passed].last().map(direction) {
        Some((from, to)) if from.contains(offset) => {
            to.start + (offset - from.start).min(to.len().saturating_sub(1))
        }
        Some((from, to)) => offset - from.end + to.end,
        None => offset,
    }
}

impl Edits {
    /// No edits yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Puts `replacement` in place of `span`.
    pub fn replace(&mut self, span: Span, replacement: impl AsRef<[u8]>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(replacement.as_ref());
        self.list.push((span, Span::new(start, self.bytes.len())));
    }

    /// Puts `addition` before byte `offset`.
    pub fn insert(&mut self, offset: usize, addition: impl AsRef<[u8]>) {
        self.replace(Span::at(offset), addition);
    }

    /// Removes `span`.
    pub fn delete(&mut self, span: Span) {
        self.replace(span, b"");
    }

    /// Removes `span` and, if nothing else stands on them, its lines. A comment after it stays.
    pub fn delete_statement(&mut self, text: &[u8], span: Span) {
        let first = line_around(text, span.start).start;
        let last = line_around(text, span.end).end;
        let after = Span::new(span.end, last).trimmed(text);
        let before = text[first..span.start].trim_ascii_end();
        self.delete(match (before.is_empty(), after.is_empty()) {
            (true, true) => Span::new(first, last),
            (false, true) => Span::new(first + before.len(), span.end),
            (_, false) => Span::new(span.start, after.start),
        });
    }

    /// How many have been made.
    pub(crate) fn count(&self) -> usize {
        self.list.len()
    }

    /// Makes a run of earlier edits again, `distance` bytes further on.
    pub(crate) fn repeat(&mut self, run: Range<usize>, distance: usize) {
        for index in run {
            let (span, replacement) = self.list[index];
            self.list.push((Span::new(span.start + distance, span.end + distance), replacement));
        }
    }

    /// Turns round the edits since the count was `first`. Edits that are in order need no sorting.
    pub(crate) fn reverse_from(&mut self, first: usize) {
        self.list[first..].reverse();
    }

    /// Takes over the edits of `other`.
    pub(crate) fn append(&mut self, other: Edits) {
        for (span, replacement) in other.list {
            self.replace(span, &other.bytes[..][replacement]);
        }
        self.claims.extend(other.claims);
    }

    pub(crate) fn claim(
        &mut self,
        span: Span,
        fidelity: Fidelity,
        is_negative: bool,
        reason: String,
    ) {
        self.claims.push(Claim { span, fidelity, is_negative, reason });
    }

    pub(crate) fn claims(&self) -> &[Claim] {
        &self.claims
    }

    /// Each replaced span, with its replacement.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Span, &[u8])> {
        self.list.iter().map(|&(span, replacement)| (span, &self.bytes[..][replacement]))
    }

    /// False only if no replacement holds `needle`.
    pub(crate) fn writes(&self, needle: &str) -> bool {
        contains(&self.bytes, needle)
    }

    /// Offers each edit to `revise`, which returns whether it has made others in its place.
    pub(crate) fn revise(&mut self, mut revise: impl FnMut(Span, &[u8], &mut Self) -> bool) {
        let (bytes, mut others) = (&self.bytes[..], Self::new());
        self.list.retain(|&(span, replacement)| !revise(span, &bytes[replacement], &mut others));
        self.append(others);
    }

    /// Takes back the edits that lie within one of `spans`.
    pub(crate) fn discard(&mut self, mut spans: Vec<Span>) {
        spans.sort_unstable();
        self.list.retain(|(edit, _)| {
            let before = &spans[..spans.partition_point(|span| span.start <= edit.start)];
            before.last().is_none_or(|span| span.end < edit.end)
        });
    }

    /// Insertions first, then the widest replacement, which swallows those inside it.
    pub(crate) fn sort(&mut self) {
        self.list.sort_by_key(|(span, _)| (span.start, !span.is_empty(), usize::MAX - span.end));
    }

    /// What the sorted edits within `region` will make of it.
    pub(crate) fn preview(&self, text: &[u8], region: Span) -> Vec<u8> {
        let rest = &self.list[self.list.partition_point(|(span, _)| span.start < region.start)..];
        let mut own = Self::new();
        for &(span, replacement) in rest.iter().take_while(|(span, _)| span.end <= region.end) {
            own.replace(span, &self.bytes[..][replacement]);
        }
        own.render(text, region)
    }

    /// The edited copy of `region`, within which every edit must lie.
    pub(crate) fn render(self, text: &[u8], region: Span) -> Vec<u8> {
        self.sweep(text, region).0
    }

    /// The edited copy of `region`, and the edits that changed it, in order.
    pub(crate) fn sweep(mut self, text: &[u8], region: Span) -> (Vec<u8>, Vec<AppliedEdit>) {
        self.sort();
        let bytes = &self.bytes[..];
        self.list.dedup_by(|next, last| next.0 == last.0 && bytes[next.1] == bytes[last.1]);
        let mut output = Vec::with_capacity(region.len() + bytes.len());
        let mut changes = Vec::with_capacity(self.list.len());
        let mut copied = region.start;
        for &(old, replacement) in &self.list {
            if old.end <= copied && old.start < copied {
                continue;
            }
            // Neighbouring deletions may both claim the blanks between them.
            let deletes = replacement.is_empty();
            assert!(old.start >= copied || deletes, "two edits overlap");
            let old = Span::new(old.start.max(copied), old.end);
            output.extend_from_slice(&text[copied..old.start]);
            let new = Span::new(output.len(), output.len() + replacement.len());
            output.extend_from_slice(&bytes[replacement]);
            copied = old.end;
            if text[old] != bytes[replacement] {
                changes.push(AppliedEdit { old, new });
            }
        }
        output.extend_from_slice(&text[copied..region.end]);
        (output, changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, edit: impl Fn(&mut Edits)) -> String {
        let mut edits = Edits::new();
        edit(&mut edits);
        String::from_utf8(edits.render(text.as_bytes(), Span::new(0, text.len()))).unwrap()
    }

    #[test]
    fn an_outer_edit_swallows_inner_ones() {
        let result = edited("abcdef", |edits| {
            edits.replace(Span::new(2, 3), "lost");
            edits.replace(Span::new(1, 5), "X");
            edits.insert(1, "<");
            edits.insert(5, ">");
            edits.insert(5, ">");
        });
        assert_eq!(result, "a<X>f");
    }

    #[test]
    fn deleting_a_statement_keeps_its_neighbours() {
        for (text, expected) in
            [("a\r\n  X\r\nb", "a\r\nb"), ("  X ; why\n", "  ; why\n"), ("a  X\nb", "a\nb")]
        {
            let start = text.find('X').unwrap();
            let span = Span::new(start, start + 1);
            let result = edited(text, |edits| edits.delete_statement(text.as_bytes(), span));
            assert_eq!(result, expected);
        }
    }
}
