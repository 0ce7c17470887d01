//! A text as FileCheck sees it: each CRLF is a line feed, and each run of blanks one space.

use crate::checks::MatchStyle;
use crate::syntax::{Span, contains, find_any};
use std::borrow::Cow;

pub(crate) struct Input {
    canonical: Vec<u8>,
    /// After each run that was shortened: the offset in `canonical`, and that in the original.
    gaps: Vec<(u32, u32)>,
}

impl Input {
    /// Reads a text of under 4 GiB.
    pub fn new(text: &[u8], style: MatchStyle) -> Self {
        let (mut canonical, mut gaps) = (Vec::with_capacity(text.len()), Vec::new());
        let mut offset = 0;
        while let Some(&byte) = text.get(offset) {
            let (kept, length) = match byte {
                b'\r' if text.get(offset + 1) == Some(&b'\n') => (b'\n', 2),
                b' ' | b'\t' if !style.strict_whitespace => (
                    b' ',
                    text[offset..].iter().take_while(|it| matches!(it, b' ' | b'\t')).count(),
                ),
                _ => (byte, 1),
            };
            canonical.push(kept);
            offset += length;
            if length > 1 {
                gaps.push((canonical.len() as u32, offset as u32));
            }
        }
        Self { canonical, gaps }
    }

    /// Joins `lines`, for a caller that needs no way back but where each of them starts and the last ends.
    pub fn of_lines<'a>(lines: impl Iterator<Item = &'a [u8]> + Clone) -> (Self, Vec<usize>) {
        let mut text = Vec::with_capacity(lines.clone().map(|line| line.len() + 1).sum());
        let mut starts = Vec::with_capacity(lines.size_hint().0 + 1);
        starts.push(0);
        for line in lines {
            text.extend_from_slice(&canonical(line, MatchStyle::default()));
            text.push(b'\n');
            starts.push(text.len());
        }
        (Self { canonical: text, gaps: Vec::new() }, starts)
    }

    /// What patterns are matched against.
    pub fn text(&self) -> &[u8] {
        &self.canonical
    }

    /// Where a span of [`Self::text`] stands in the original.
    pub fn original(&self, span: Span) -> Span {
        let offset = |offset: usize| {
            let passed = &self.gaps[..self.gaps.partition_point(|gap| gap.0 as usize <= offset)];
            passed.last().map_or(offset, |&(here, there)| offset + (there - here) as usize)
        };
        Span::new(offset(span.start), offset(span.end))
    }
}

/// A piece of a pattern as FileCheck sees it.
pub(super) fn canonical(written: &[u8], style: MatchStyle) -> Cow<'_, [u8]> {
    if style.strict_whitespace || !(contains(written, "  ") || find_any(written, b"\t\r").is_some())
    {
        Cow::Borrowed(written)
    } else {
        Cow::Owned(Input::new(written, style).canonical)
    }
}
