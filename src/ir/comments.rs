//! The comments beside labels and instructions.

use crate::syntax::{Kind, Lexer, Mode, Span, line_around, number};
use memchr::{memchr, memmem};

fn is_blank(byte: &&u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Where the line starts, if only blanks stand before `offset` on it.
pub(super) fn line_start(source: &[u8], offset: usize) -> Option<usize> {
    let start = offset - source[..offset].iter().rev().take_while(is_blank).count();
    (start == 0 || source[start - 1] == b'\n').then_some(start)
}

/// The rest of the line with its ending, if only blanks and a comment follow `offset` on it.
pub(super) fn line_rest(source: &[u8], offset: usize) -> Option<Span> {
    let next = source[offset..].iter().find(|byte| !is_blank(byte));
    let length =
        matches!(next, Some(b';' | b'\r' | b'\n')).then(|| memchr(b'\n', &source[offset..]))??;
    Some(Span::new(offset, offset + length + 1))
}

/// The line before the one that `offset` starts.
pub(super) fn line_before(source: &[u8], offset: usize) -> Option<Span> {
    Some(line_around(source, line_start(source, offset)?.checked_sub(1)?))
}

/// `span` with the comments that describe it: one after it, and the lines of prose just above it.
/// A line with a colon may be a directive, whose place among the others matters, so it stays.
pub(super) fn with_comments(source: &[u8], span: Span, floor: usize) -> Span {
    let rest = line_rest(source, span.end).map(|rest| rest.trimmed(source));
    let mut extent = Span::new(span.start, rest.filter(|it| !it.is_empty()).unwrap_or(span).end);
    while let Some(line) = line_before(source, extent.start).map(|line| line.trimmed(source))
        && line.start >= floor
        && source[line].starts_with(b";")
        && !source[line].contains(&b':')
    {
        extent.start = line.start;
    }
    extent
}

/// The `; <label>:N` that older releases write for block `expected`, and the digits in it.
pub(super) fn label_comment(source: &[u8], gap: Span, expected: usize) -> Option<(Span, Span)> {
    const MARK: &[u8] = b"; <label>:";
    memmem::find_iter(&source[gap], MARK).find_map(|found| {
        let start = gap.start + found;
        let rest = &source[start + MARK.len()..];
        let length = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = Span::new(start + MARK.len(), start + MARK.len() + length);
        let label = Span::new(start, digits.end + usize::from(rest[length..].starts_with(b":")));
        let is_label =
            line_start(source, start).is_some() && line_rest(source, label.end).is_some();
        (is_label && number(&source[digits]) == Some(expected)).then_some((label, digits))
    })
}

/// The `; preds = %a, %b` that LLVM writes after a label.
pub(super) struct Predecessors {
    /// From the semicolon to the last name.
    pub span: Span,
    pub names: Vec<Span>,
    /// Whether nothing else follows on the line.
    pub is_all: bool,
}

impl Predecessors {
    pub const SOME: &str = "; preds = ";
    pub const NONE: &str = "; No predecessors!";

    pub fn after(source: &[u8], label: Span) -> Option<Self> {
        let comment = line_rest(source, label.end)?.trimmed(source);
        if &source[comment] == Self::NONE.as_bytes() {
            return Some(Self { span: comment, names: Vec::new(), is_all: true });
        }
        let list = source[comment].strip_prefix(Self::SOME.as_bytes())?;
        let tokens = Lexer::new(source, Span::new(comment.end - list.len(), comment.end), Mode::Ir)
            .filter(|token| !matches!(token.kind, Kind::Space | Kind::Comma));
        let names: Vec<_> =
            tokens.take_while(|token| token.kind == Kind::Local).map(|it| it.span()).collect();
        let span = Span::new(comment.start, names.last()?.end);
        Some(Self { span, names, is_all: span == comment })
    }
}

/// The comments inside `span`.
pub(super) fn comments_in(source: &[u8], span: Span) -> impl Iterator<Item = Span> {
    let may_have_one = memchr::memchr2(b';', b'/', &source[span]).is_some();
    let tokens = Lexer::new(source, if may_have_one { span } else { Span::at(span.end) }, Mode::Ir);
    tokens.filter(|token| token.kind == Kind::Comment).map(|token| token.span())
}
