//! Lines and other small questions about bytes. Only LF ends a line, as for git and LLVM.

use super::Span;
use memchr::{memchr, memchr_iter, memmem, memrchr};

/// The line that holds byte `offset`, with its line ending.
pub(crate) fn line_around(text: &[u8], offset: usize) -> Span {
    let start = memrchr(b'\n', &text[..offset]).map_or(0, |found| found + 1);
    let end = memchr(b'\n', &text[offset..]).map_or(text.len(), |found| offset + found + 1);
    Span::new(start, end)
}

/// The lines of `region`, each with its line ending.
pub(crate) fn lines(text: &[u8], region: Span) -> impl Iterator<Item = Span> + '_ {
    let mut start = region.start;
    std::iter::from_fn(move || {
        let rest = text.get(start..region.end).filter(|rest| !rest.is_empty())?;
        let length = memchr(b'\n', rest).map_or(rest.len(), |found| found + 1);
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

/// Whether `needle` occurs in `text`.
#[inline]
pub(crate) fn contains(text: &[u8], needle: impl AsRef<[u8]>) -> bool {
    let needle = needle.as_ref();
    match needle.iter().position(|&byte| byte != b' ') {
        // In one line of text, preparing a real search takes longer than trying each place.
        Some(rare) if text.len() <= 512 => memchr_iter(needle[rare], text)
            .any(|found| found >= rare && text[found - rare..].starts_with(needle)),
        _ => memmem::find(text, needle).is_some(),
    }
}

/// The value of a run of decimal digits.
pub(crate) fn number(digits: &[u8]) -> Option<usize> {
    let unsigned = digits.first().is_some_and(u8::is_ascii_digit);
    str::from_utf8(digits).ok().filter(|_| unsigned)?.parse().ok()
}
