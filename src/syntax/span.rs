//! Byte ranges.

use super::unquoted;
use std::ops::Index;

/// A half-open range of bytes in a text. Index a byte slice with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

impl Span {
    /// The bytes from `start` up to `end`.
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// The empty span just before byte `offset`.
    pub const fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    /// The number of bytes.
    pub const fn len(self) -> usize {
        self.end - self.start
    }

    /// Whether it has no bytes.
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether byte `offset` is one of its bytes.
    pub const fn contains(self, offset: usize) -> bool {
        self.start <= offset && offset < self.end
    }

    /// Whether each starts before the other ends.
    pub(crate) const fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// The span without the quotes around it, if it has any.
    pub(crate) fn unquoted(self, text: &[u8]) -> Self {
        let quote = (self.len() - unquoted(&text[self]).len()) / 2;
        Self::new(self.start + quote, self.end - quote)
    }

    /// The span without the white space at both ends.
    #[inline]
    pub(crate) fn trimmed(self, text: &[u8]) -> Self {
        let rest = text[self].trim_ascii_start();
        let start = self.end - rest.len();
        Self::new(start, start + rest.trim_ascii_end().len())
    }
}

impl Index<Span> for [u8] {
    type Output = [u8];

    fn index(&self, span: Span) -> &[u8] {
        &self[span.start..span.end]
    }
}
