//! Lines. Only LF ends a line, as for git and LLVM.

use super::{Span, find_any, find_bytes};
use memchr::{memchr, memrchr};

/// The line that holds byte `offset`, with its line ending.
pub(crate) fn line_around(text: &[u8], offset: usize) -> Span {
    let start = memrchr(b'\n', &text[..offset]).map_or(0, |found| found + 1);
    Span::new(start, line_end(text, offset))
}

/// The offset after the line that holds byte `offset`.
#[inline]
pub(crate) fn line_end(text: &[u8], offset: usize) -> usize {
    find_any(&text[offset..], b"\n").map_or(text.len(), |found| offset + found + 1)
}

/// The lines of `region`, each with its line ending.
pub(crate) fn lines(text: &[u8], region: Span) -> impl Iterator<Item = Span> + '_ {
    let mut start = region.start;
    std::iter::from_fn(move || {
        let rest = text.get(start..region.end).filter(|rest| !rest.is_empty())?;
        let length = line_end(rest, 0);
        start += length;
        Some(Span::new(start - length, start))
    })
}

/// The line ending in use at `offset`, which a line inserted there should have too.
pub(crate) fn line_ending(text: &[u8], offset: usize) -> &'static [u8] {
    let next = memchr(b'\n', &text[offset..]).map(|found| offset + found);
    match next.or_else(|| memrchr(b'\n', &text[..offset])) {
        Some(end) if text[..end].ends_with(b"\r") => b"\r\n",
        _ => b"\n",
    }
}

/// The blanks that start the line around `offset`.
pub(crate) fn indentation(text: &[u8], offset: usize) -> &[u8] {
    let line = &text[line_around(text, offset)];
    let blanks = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t'));
    &line[..blanks.count()]
}

/// Where each line of a text ends, for those who ask about many.
pub(crate) struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn new(text: &[u8]) -> Self {
        Self(find_bytes(text, b'\n').chain([text.len()]).collect())
    }

    /// The line, from 0, that holds byte `offset`.
    pub fn line_of(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset).min(self.0.len() - 1)
    }

    /// The bytes of a line, without its line feed.
    pub fn span(&self, line: usize) -> Option<Span> {
        let end = *self.0.get(line)?;
        Some(Span::new(line.checked_sub(1).map_or(0, |before| self.0[before] + 1), end))
    }
}
