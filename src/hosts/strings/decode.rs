//! Turns the source of a string into its text, and remembers where in the source each byte came
//! from.

use super::join::LiteralJoint;
use super::template::{FormatString, brace_field, percent_field};
use super::{Escapes, FieldSyntax, JoinedString, StringLiteral, code_end, is_word_byte, word_end};
use crate::syntax::Span;

/// In a string's text, an interpolation is marked by these bytes, its number, and [`END`]. No
/// encoding has these bytes side by side.
pub(in crate::hosts) const MARK: &[u8] = b"\xf8\xff";
const END: u8 = 0xf9;

/// A string with more interpolations than this is reported.
pub(in crate::hosts) const MOST_INTERPOLATIONS: usize = 1000;

/// The number and the length of the interpolation that starts `text`.
pub(in crate::hosts) fn marked_interpolation(text: &[u8]) -> Option<(usize, usize)> {
    let rest = text.strip_prefix(MARK)?;
    let digits = rest.iter().take(8).position(|&byte| byte == END)?;
    Some((str::from_utf8(&rest[..digits]).ok()?.parse().ok()?, MARK.len() + digits + 1))
}

/// A place where the program puts a value into the string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::hosts) struct Interpolation {
    /// As the program writes it, such as `{name}` or `" + name + "`.
    pub source: Vec<u8>,
    /// Whether its value depends on its place among the others, so that none may come or go.
    pub is_positional: bool,
    /// Whether the program still compiles if no copy of it is left.
    pub is_optional: bool,
}

/// A stretch of the text that comes from one place in the source. It ends where the next one
/// starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct DecodedPart {
    pub start: usize,
    pub source: Span,
    /// Whether the source has the same bytes. If not, as with an escape, it can only be replaced as
    /// a whole.
    pub is_verbatim: bool,
}

/// The text that a string has when the program runs, with a mark for each interpolation.
pub(in crate::hosts) struct DecodedString {
    pub text: Vec<u8>,
    /// Each distinct interpolation, by its number.
    pub interpolations: Vec<Interpolation>,
    pub(super) parts: Vec<DecodedPart>,
    pub(super) template: FormatString,
}

impl JoinedString<'_> {
    /// The text of the string.
    pub(in crate::hosts) fn decode(&self) -> DecodedString {
        let plain = self.decode_as(FormatString::NONE, Vec::new());
        match FormatString::of(self, &plain.text) {
            template if template.fields == FieldSyntax::None => plain,
            template => self.decode_as(template, Vec::new()),
        }
    }

    pub(super) fn decode_as(
        &self,
        template: FormatString,
        interpolations: Vec<Interpolation>,
    ) -> DecodedString {
        let mut decoded =
            DecodedString { text: Vec::new(), interpolations, parts: Vec::new(), template };
        for (index, literal) in self.literals.iter().enumerate() {
            if let Some(before) = index.checked_sub(1) {
                let gap = Span::new(self.literals[before].content.end, literal.content.start);
                match self.joints[before] {
                    LiteralJoint::Value => {
                        // A call may give another value each time, so it can be neither copied nor
                        // dropped.
                        let is_call = self.source[gap].iter().any(|byte| b"()}".contains(byte));
                        decoded.add_interpolation(self.source, gap, is_call, false)
                    }
                    LiteralJoint::LineEnd => decoded.add(b"\n", gap, false),
                    LiteralJoint::Adjacent | LiteralJoint::Operator => {}
                }
            }
            let (source, fields) =
                (&self.source[..literal.content.end], self.fields(index, template));
            let mut offset = literal.content.start;
            while offset < source.len() {
                offset = decoded
                    .add_escape(source, offset, literal)
                    .or_else(|| decoded.add_field(source, offset, literal, fields, self))
                    .unwrap_or_else(|| {
                        let rest = source[offset + 1..].iter();
                        let end =
                            offset + 1 + rest.take_while(|it| !b"\\${}%".contains(it)).count();
                        decoded.add(&source[offset..end], Span::new(offset, end), true);
                        end
                    });
            }
        }
        decoded
    }

    /// The fields that the literal with this index may hold. A string is never read as two kinds of
    /// format.
    pub(super) fn fields(&self, index: usize, template: FormatString) -> FieldSyntax {
        let is_last_operand =
            || self.joints[index..].iter().all(|&it| it == LiteralJoint::Adjacent);
        match template.fields {
            FieldSyntax::None => self.literals[index].fields,
            _ if template.only_last_operand && !is_last_operand() => self.literals[index].fields,
            _ if self.literals[index].fields == FieldSyntax::Dollar => FieldSyntax::Dollar,
            fields => fields,
        }
    }
}

impl DecodedString {
    /// Where a byte of the text stands in the source.
    pub fn offset_in_source(&self, offset: usize) -> Option<usize> {
        let part = self.parts.get(self.part_at(offset))?;
        let within = if part.is_verbatim { offset - part.start } else { 0 };
        Some((part.source.start + within).min(part.source.end))
    }

    /// The index of the part that holds byte `offset`.
    pub(super) fn part_at(&self, offset: usize) -> usize {
        self.parts.partition_point(|part| part.start <= offset).saturating_sub(1)
    }

    /// The bytes of the text that the part with this index gives.
    pub(super) fn span_of(&self, index: usize) -> Span {
        let end = self.parts.get(index + 1).map_or(self.text.len(), |next| next.start);
        Span::new(self.parts[index].start, end)
    }

    fn add(&mut self, text: &[u8], source: Span, is_verbatim: bool) {
        match self.parts.last_mut() {
            Some(last) if is_verbatim && last.is_verbatim && last.source.end == source.start => {
                last.source.end = source.end
            }
            _ => self.parts.push(DecodedPart { start: self.text.len(), source, is_verbatim }),
        }
        self.text.extend_from_slice(text);
    }

    fn add_interpolation(
        &mut self,
        source: &[u8],
        span: Span,
        is_positional: bool,
        is_optional: bool,
    ) {
        let interpolation =
            Interpolation { source: source[span].to_vec(), is_positional, is_optional };
        let number = self
            .interpolations
            .iter()
            .take(MOST_INTERPOLATIONS)
            .position(|known| *known == interpolation)
            .unwrap_or_else(|| {
                self.interpolations.push(interpolation);
                self.interpolations.len() - 1
            });
        self.add(&[MARK, number.to_string().as_bytes(), &[END]].concat(), span, false);
    }

    /// Reads the escape at `at`, if there is one, and returns its end.
    fn add_escape(&mut self, source: &[u8], at: usize, literal: &StringLiteral) -> Option<usize> {
        let rest = source[at..].strip_prefix(b"\\").filter(|_| literal.escapes != Escapes::None)?;
        if literal.escapes == Escapes::BeforeQuotes {
            let count = source[at..].iter().take_while(|&&byte| byte == b'\\').count();
            let is_before_quote = source.get(at + count).is_none_or(|&byte| byte == b'"');
            let text = &source[at..][..if is_before_quote { count / 2 } else { count }];
            let quote = &b"\""[..usize::from(is_before_quote && count % 2 == 1)];
            let end = (at + count + quote.len()).min(source.len());
            self.add(&[text, quote].concat(), Span::new(at, end), !is_before_quote);
            return Some(end);
        }
        let number = |start: usize, radix: u32, most: usize| {
            let digits = rest[start..].iter().map_while(|&it| char::from(it).to_digit(radix));
            let (value, count) = digits.take(most).fold((0u32, 0), |(value, count), digit| {
                (value.wrapping_mul(radix).wrapping_add(digit), count + 1)
            });
            char::from_u32(value).filter(|_| count > 0).map(|value| (value, start + count))
        };
        let (value, length) = match rest {
            [b'\n', ..] | [b'\r', b'\n', ..] => {
                let after = &rest[if rest[0] == b'\n' { 1 } else { 2 }..];
                let trims = literal.escapes == Escapes::Trimming;
                // Julia, unlike Rust, trims no further than the next line's end.
                let blanks: &[u8] =
                    if literal.fields == FieldSyntax::Dollar { b" \t" } else { b" \t\r\n" };
                let trimmed = after.iter().take_while(|it| trims && blanks.contains(it)).count();
                return Some(source.len() - after.len() + trimmed);
            }
            [b'x', ..] => {
                number(1, 16, if literal.escapes == Escapes::C { usize::MAX } else { 2 })?
            }
            [b'u', b'{', ..] => {
                number(2, 16, 6).filter(|it| it.1 < rest.len()).map(|it| (it.0, it.1 + 1))?
            }
            [b'u', ..] => number(1, 16, 4)?,
            [b'U', ..] => number(1, 16, 8)?,
            [b'0'..=b'7', ..] => number(0, 8, 3)?,
            [b'$', ..] if literal.fields == FieldSyntax::Dollar => ('$', 1),
            [b'?', ..] if literal.escapes == Escapes::C => ('?', 1),
            [letter, ..] => {
                let index = b"ntr\\\"'abfv".iter().position(|known| known == letter)?;
                (char::from(b"\n\t\r\\\"'\x07\x08\x0c\x0b"[index]), 1)
            }
            [] => return None,
        };
        self.add(value.encode_utf8(&mut [0; 4]).as_bytes(), Span::new(at, at + 1 + length), false);
        Some(at + 1 + length)
    }

    /// Reads the field or the doubled mark at `at`, if there is one, and returns its end.
    fn add_field(
        &mut self,
        source: &[u8],
        at: usize,
        literal: &StringLiteral,
        fields: FieldSyntax,
        group: &JoinedString,
    ) -> Option<usize> {
        let rest = &source[at..];
        let starts_name = |byte: u8| is_word_byte(byte) && !byte.is_ascii_digit();
        let (end, is_positional, is_optional) = match (fields, rest) {
            (
                FieldSyntax::Braces | FieldSyntax::Expressions,
                [b'{', b'{', ..] | [b'}', b'}', ..],
            )
            | (FieldSyntax::OpeningBraces, [b'{', b'{', ..])
            | (FieldSyntax::Percent, [b'%', b'%', ..]) => {
                self.add(&rest[..1], Span::new(at, at + 2), false);
                return Some(at + 2);
            }
            (FieldSyntax::Expressions, [b'{', ..]) => (code_end(source, at)?, false, true),
            (FieldSyntax::Braces | FieldSyntax::OpeningBraces, [b'{', first, ..]) => {
                let is_lenient =
                    group.syntax.spares_arguments && literal.fields == FieldSyntax::None;
                (at + brace_field(rest)?, !is_word_byte(*first), is_lenient)
            }
            (FieldSyntax::Percent, [b'%', first, ..]) => {
                (at + percent_field(rest)?, *first != b'(', *first == b'(')
            }
            (FieldSyntax::Dollar, [b'$', b'(', ..]) => (code_end(source, at + 1)?, false, true),
            (FieldSyntax::Dollar, [b'$', first, ..]) if starts_name(*first) => {
                (word_end(source, at + 1), false, true)
            }
            // As in Python's `FormatString`, and in many a replacement of a program's own.
            (FieldSyntax::None, [b'$', b'{', first, ..]) if starts_name(*first) => {
                let end =
                    Some(word_end(source, at + 2)).filter(|&end| source.get(end) == Some(&b'}'));
                (end? + 1, false, true)
            }
            _ => return None,
        };
        self.add_interpolation(source, Span::new(at, end), is_positional, is_optional);
        Some(end)
    }
}
