//! The strings of a programming language: finds literals, joins those that form one string, and
//! turns their source into text and back.

mod decode;
pub(super) mod dialects;
mod encode;
mod join;
mod template;

use crate::syntax::{Span, find, find_any, line_end};
pub(super) use decode::{
    DecodedString, Interpolation, MARK, MOST_INTERPOLATIONS, marked_interpolation,
};
pub(super) use encode::TextEdit;
pub(super) use join::JoinedString;
pub(super) use template::percent_field;

/// How a language writes comments and strings.
pub(super) struct StringSyntax {
    /// The bytes that may start a comment or a literal. Some are repeated to fill the array.
    triggers: [u8; 5],
    line_comment: &'static str,
    /// Opener, closer, and whether it nests.
    block_comments: &'static [(&'static str, &'static str, bool)],
    /// Reads the literal at one of the `triggers`. If there is none, it returns the offset at which
    /// the code goes on.
    literal: fn(&[u8], usize) -> Result<StringLiteral, usize>,
    adjacency: Adjacency,
    /// The operators that join strings.
    operators: &'static [&'static str],
    /// The functions that join their arguments.
    joiners: &'static [&'static str],
    /// What stands before and after a literal to make it a string that an operator can join.
    conversions: &'static [(&'static str, &'static str)],
    /// Whether a call that formats a string may have an argument that the string does not use.
    spares_arguments: bool,
}

/// When literals that only stand side by side are one string.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Adjacency {
    Never,
    Always,
    /// Also with a macro between them.
    AcrossMacros,
    /// On one line, or within brackets.
    WithinStatement,
}

/// What a backslash means in a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Escapes {
    None,
    /// Hexadecimal escapes take every digit that follows.
    C,
    /// An unknown escape keeps its backslash.
    Simple,
    /// As `Simple`, and a continued line loses its indentation.
    Trimming,
    /// A backslash counts only before a quote, as in Julia's `raw"..."`.
    BeforeQuotes,
}

/// How a literal marks the places where the program interpolates values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FieldSyntax {
    None,
    /// `{expression}`, and `{{` for a brace.
    Expressions,
    /// `$name` and `$(expression)`.
    Dollar,
    /// `{}`, `{0}` and `{name}`, and `{{` for a brace.
    Braces,
    /// The same, but that a closing brace stands for itself, as in LLVM's `formatv`.
    OpeningBraces,
    /// `%s`, and `%%` for a percent sign.
    Percent,
}

/// One quoted piece of source. Several may form a [`JoinedString`].
#[derive(Clone, Copy, Debug)]
pub(super) struct StringLiteral {
    /// With its prefix and quotes.
    whole: Span,
    pub content: Span,
    escapes: Escapes,
    fields: FieldSyntax,
    /// Whether a line may end within it.
    spans_lines: bool,
    /// Whether it stands inside brackets, where Python joins literals across lines.
    in_brackets: bool,
}

impl StringLiteral {
    fn opener<'a>(&self, source: &'a [u8]) -> &'a [u8] {
        &source[self.whole.start..self.content.start]
    }
}

impl StringSyntax {
    /// Every literal of `source`, in order.
    pub(super) fn literals(&self, source: &[u8]) -> Vec<StringLiteral> {
        let (mut literals, mut offset, mut depth) = (Vec::<StringLiteral>::new(), 0, 0usize);
        while let Some(found) = find_any(&source[offset..], &self.triggers) {
            let at = offset + found;
            if self.adjacency == Adjacency::WithinStatement {
                depth = source[offset..at].iter().fold(depth, |depth, byte| match byte {
                    b'(' | b'[' | b'{' => depth + 1,
                    b')' | b']' | b'}' => depth.saturating_sub(1),
                    _ => depth,
                });
            }
            offset = match self
                .comment_end(source, at)
                .map_or_else(|| (self.literal)(source, at), Err)
            {
                Ok(mut literal) => {
                    // What looks like a prefix may be the suffix of the literal before.
                    literal.whole.start = literal.whole.start.max(offset);
                    literals.push(StringLiteral { in_brackets: depth > 0, ..literal });
                    literal.whole.end
                }
                Err(next) => next.min(source.len()),
            };
        }
        literals
    }

    /// The end of the comment that starts at `at`, if one does.
    fn comment_end(&self, source: &[u8], at: usize) -> Option<usize> {
        let rest = &source[at..];
        let block = self.block_comments.iter().find(|(open, ..)| rest.starts_with(open.as_bytes()));
        let Some(&(open, close, nests)) = block else {
            return rest.starts_with(self.line_comment.as_bytes()).then(|| line_end(source, at));
        };
        let (mut offset, mut depth) = (at + open.len(), 1);
        if !nests {
            return Some(
                find(&source[offset..], close).map_or(source.len(), |end| offset + end + 2),
            );
        }
        while depth > 0 && offset < source.len() {
            let here = |mark: &str| source[offset..].starts_with(mark.as_bytes());
            let step = i32::from(here(open)) - i32::from(here(close));
            (depth, offset) = (depth + step, offset + if step == 0 { 1 } else { 2 });
        }
        Some(offset)
    }
}

/// The end of the bracketed code that opens at `open`, within a string.
fn code_end(source: &[u8], open: usize) -> Option<usize> {
    /// An opening bracket that nothing closes must not cost a search of the whole file.
    const LONGEST: usize = 1000;
    let (mut depth, mut quote, mut escaped) = (0, None, false);
    for (offset, &byte) in source.iter().enumerate().skip(open).take(LONGEST) {
        match (quote, byte) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(_), b'\\') => escaped = true,
            (Some(closer), _) => quote = quote.filter(|_| byte != closer),
            // After a bracket, an apostrophe is Julia's transpose.
            (None, b'\'') if matches!(source[offset - 1], b')' | b']') => {}
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') if depth == 1 => return Some(offset + 1),
            (None, b')' | b']' | b'}') => depth -= 1,
            _ => {}
        }
    }
    None
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The identifier that ends at `end`.
fn word_before(source: &[u8], end: usize) -> &[u8] {
    &source[end - source[..end].iter().rev().take_while(|&&byte| is_word_byte(byte)).count()..end]
}

/// The end of the identifier that starts at `start`.
fn word_end(source: &[u8], start: usize) -> usize {
    start + source[start..].iter().take_while(|&&byte| is_word_byte(byte)).count()
}
