//! The comments that LLVM writes beside a label, and that must follow the blocks they name.

use crate::syntax::{Kind, Lexer, Mode, Span, number};
use memchr::{memchr, memmem};

/// The `; <label>:N` that older releases write for block `expected`, and the digits in it.
pub(super) fn label_comment(source: &[u8], gap: Span, expected: usize) -> Option<(Span, Span)> {
    const MARK: &[u8] = b"; <label>:";
    memmem::find_iter(&source[gap], MARK).find_map(|found| {
        let start = gap.start + found;
        let starts_line =
            source[..start].iter().rfind(|byte| !b" \t".contains(byte)) == Some(&b'\n');
        let rest = &source[start + MARK.len()..];
        let length = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = Span::new(start + MARK.len(), start + MARK.len() + length);
        let end = digits.end + usize::from(rest[length..].starts_with(b":"));
        (starts_line && number(&source[digits]) == Some(expected))
            .then_some((Span::new(start, end), digits))
    })
}

/// A `; preds = %a, %b` after a label.
pub(super) struct Predecessors {
    pub names: Vec<Span>,
    /// Whether nothing else follows on the line.
    pub ends_line: bool,
}

impl Predecessors {
    pub fn after(source: &[u8], label: Span) -> Option<Self> {
        let blanks = source[label.end..].iter().take_while(|byte| b" \t".contains(byte)).count();
        let list = source[label.end + blanks..].strip_prefix(b"; preds = ")?;
        let start = source.len() - list.len();
        let line = Span::new(start, start + memchr(b'\n', list)?);
        let mut tokens = Lexer::new(source, line, Mode::Ir)
            .filter(|token| !matches!(token.kind, Kind::Space | Kind::Comma))
            .peekable();
        let names = std::iter::from_fn(|| tokens.next_if(|token| token.kind == Kind::Local));
        let names: Vec<_> = names.map(|token| token.span()).collect();
        (!names.is_empty()).then(|| Self { names, ends_line: tokens.next().is_none() })
    }

    /// From the first name to the last.
    pub fn span(&self) -> Span {
        Span::new(self.names[0].start, self.names[self.names.len() - 1].end)
    }
}

/// The comments inside `span`.
pub(super) fn comments_in(source: &[u8], span: Span) -> impl Iterator<Item = Span> {
    let may_have_one = memchr::memchr2(b';', b'/', &source[span]).is_some();
    let tokens = Lexer::new(source, if may_have_one { span } else { Span::at(span.end) }, Mode::Ir);
    tokens.filter(|token| token.kind == Kind::Comment).map(|token| token.span())
}
