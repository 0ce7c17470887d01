//! Lists of operands and fields, which a pattern may show only in part.

use crate::syntax::{Bracket, Edits, Kind, Span, Tokens, is_type_keyword};
use std::ops::Range;

/// The items between a pair of brackets.
pub(super) struct OperandList {
    pub open: usize,
    pub items: Vec<Range<usize>>,
    /// None if the pattern stops before it.
    pub close: Option<usize>,
}

impl OperandList {
    /// The list in the parentheses that open at `open`.
    pub fn parenthesized(tokens: &Tokens, open: usize) -> Option<Self> {
        (tokens.kind(open) == Kind::Open(Bracket::Round)).then(|| Self::new(tokens, open))
    }

    pub fn new(tokens: &Tokens, open: usize) -> Self {
        let close = tokens.partner(open);
        Self { open, items: tokens.split(open + 1..close.unwrap_or(tokens.len())), close }
    }

    /// Deletes the items for which `goes` holds, each with one comma.
    pub fn remove(&self, tokens: &Tokens, goes: impl Fn(usize) -> bool, edits: &mut Edits) {
        let last_kept = (0..self.items.len()).rfind(|&position| !goes(position));
        for (position, item) in self.items.iter().enumerate().filter(|(at, _)| goes(*at)) {
            let span = tokens.span_of(item.clone());
            edits.delete(match (self.items.get(position + 1), position) {
                (Some(next), _) if last_kept.is_none_or(|kept| position < kept) => {
                    Span::new(span.start, tokens.span(next.start).start)
                }
                // A pattern that stops after the comma keeps the comma before the item.
                _ if tokens.kind(item.end) == Kind::Comma && item.end + 1 == tokens.len() => {
                    Span::new(tokens.span(item.start - 1).end, tokens.span(item.end).end)
                }
                (_, 0) => span,
                _ => Span::new(tokens.span(item.start - 2).end, span.end),
            });
        }
    }
}

/// Deletes a token with the blanks after it or, if it ends its line, before it.
pub(super) fn remove_token(tokens: &Tokens, index: usize, edits: &mut Edits) {
    remove_tokens(tokens, index..index + 1, edits);
}

/// The same for several.
pub(super) fn remove_tokens(tokens: &Tokens, run: Range<usize>, edits: &mut Edits) {
    let (text, span) = (tokens.source(), tokens.span_of(run.clone()));
    let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
    let after = text[span.end..].iter().take_while(is_blank).count();
    if after > 0 && run.end < tokens.len() && tokens.span(run.end).start == span.end + after {
        edits.delete(Span::new(span.start, span.end + after));
    } else {
        let before = text[..span.start].iter().rev().take_while(is_blank).count();
        edits.delete(Span::new(span.start - if run.start > 0 { before } else { 0 }, span.end));
    }
}

/// The instructions that write one type for several operands.
const SHARING: &[&str] = &["fadd", "fsub", "fmul", "fdiv", "frem", "fcmp", "icmp", "phi"];

/// The type of the value at `index`, if the tokens show it.
pub(super) fn type_of(tokens: &Tokens, index: usize) -> Option<Range<usize>> {
    let mut end = index;
    // Back over the attributes of an argument.
    loop {
        let last = end.checked_sub(1)?;
        end = match tokens.kind(last) {
            Kind::Word if is_type_keyword(tokens.text(last)) => return Some(last..end),
            Kind::Close(Bracket::Angle) => return Some(tokens.partner(last)?..end),
            Kind::Word => last,
            Kind::Number if tokens.is(last.checked_sub(1)?, "align") => last,
            Kind::Close(Bracket::Round) => tokens.partner(last)?,
            Kind::Comma | Kind::Open(Bracket::Square) if end == index => break,
            _ => return None,
        };
    }
    let Some(opcode) = tokens.outermost(0..index).find(|&at| tokens.is_any(at, SHARING)) else {
        // A pattern may start at the first operand.
        let first =
            index.checked_sub(2).filter(|&at| tokens.is(at + 1, ",") && !tokens.is_wildcard(at))?;
        return (first == 1 && is_type_keyword(tokens.text(0))).then_some(0..1);
    };
    let is_type = |&at: &usize| is_type_keyword(tokens.text(at)) || tokens.is(at, "<");
    let start = tokens.outermost(opcode..index).find(is_type)?;
    Some(start..tokens.skip(start))
}
