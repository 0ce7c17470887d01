//! Finds the literals that a program joins into one string, as in `"a" "b"` or `"a" + name + "b"`,
//! and tells how it uses that string.

use super::template::callee;
use super::{Adjacency, StringLiteral, StringSyntax, is_word_byte, word_before};
use crate::syntax::{Span, contains};

/// The literals of one string, with the code that a program puts between them.
pub(in crate::hosts) struct JoinedString<'a> {
    pub(super) source: &'a [u8],
    pub(super) syntax: &'a StringSyntax,
    pub(super) literals: Vec<StringLiteral>,
    /// One for each literal but the first.
    pub(super) joints: Vec<LiteralJoint>,
    /// What a comma does, if it stands in a call that joins its arguments.
    comma: Option<LiteralJoint>,
}

/// What stands between two literals of one string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LiteralJoint {
    /// Only blanks and comments.
    Adjacent,
    /// An operator that joins them, such as `+`.
    Operator,
    /// Something such as `std::endl`.
    LineEnd,
    /// An expression or a macro.
    Value,
}

impl StringSyntax {
    /// The strings that `literals` form.
    pub(in crate::hosts) fn groups<'a>(
        &'a self,
        source: &'a [u8],
        literals: &'a [StringLiteral],
    ) -> impl Iterator<Item = JoinedString<'a>> {
        let mut rest = literals;
        std::iter::from_fn(move || {
            let before = source[..rest.first()?.whole.start].trim_ascii_end();
            let ends = |calls: &[&str]| calls.iter().any(|call| before.ends_with(call.as_bytes()));
            let calls = |name: &&str| {
                let rest =
                    before.strip_suffix(b"(").and_then(|it| it.strip_suffix(name.as_bytes()));
                rest.is_some_and(|rest| word_before(rest, rest.len()).is_empty())
            };
            let comma = if self.joiners.iter().any(calls) {
                Some(LiteralJoint::Operator)
            } else {
                ends(&["\"\\n\".join([", "'\\n'.join(["]).then_some(LiteralJoint::LineEnd)
            };
            let group = self.first_group(source, rest, comma);
            rest = &rest[group.literals.len()..];
            Some(group)
        })
    }

    fn first_group<'a>(
        &'a self,
        source: &'a [u8],
        literals: &[StringLiteral],
        comma: Option<LiteralJoint>,
    ) -> JoinedString<'a> {
        let joints: Vec<LiteralJoint> = literals
            .array_windows()
            .map_while(|[left, right]| self.joint(source, left, right, comma))
            .collect();
        let literals = literals[..=joints.len()].to_vec();
        JoinedString { source, syntax: self, literals, joints, comma }
    }

    /// How two neighbouring literals are joined. None if they belong to different strings.
    fn joint(
        &self,
        source: &[u8],
        left: &StringLiteral,
        right: &StringLiteral,
        comma: Option<LiteralJoint>,
    ) -> Option<LiteralJoint> {
        let source = &source[..right.whole.start];
        let operators = if comma.is_some() { &[","] } else { self.operators };
        let operator =
            |at: usize| operators.iter().find(|it| source[at..].starts_with(it.as_bytes()));
        let first = self.next_code(source, left.whole.end);
        if first == source.len() {
            let gap = &source[left.whole.end..];
            let is_joined = match self.adjacency {
                Adjacency::Never => false,
                Adjacency::WithinStatement => {
                    right.in_brackets || !contains(gap, "\n") || gap.trim_ascii() == b"\\"
                }
                Adjacency::Always | Adjacency::AcrossMacros => true,
            };
            return is_joined.then_some(LiteralJoint::Adjacent);
        }
        if let Some(next) = self.after_conversion(source, left, first) {
            // This counts only around a value. Any other joint may be copied to a new line, which
            // would leave the conversion unbalanced.
            let start = self.next_code(source, next + operator(next)?.len());
            self.expression(source, start, |at| operator(at).map(|it| it.len()))??;
            return Some(LiteralJoint::Value);
        }
        let Some(opening) = operator(first) else {
            let is_macro = is_word_byte(source[first])
                && source[first..]
                    .iter()
                    .all(|&it| is_word_byte(it) || b" \t\r\n\\()".contains(&it))
                && self.expression(source, first, |_| None).is_some();
            return (self.adjacency == Adjacency::AcrossMacros && is_macro)
                .then_some(LiteralJoint::Value);
        };
        let start = self.next_code(source, first + opening.len());
        if start == source.len() {
            return comma.or(Some(LiteralJoint::Operator));
        } else if comma == Some(LiteralJoint::LineEnd) {
            return None;
        }
        let end = self.expression(source, start, |at| operator(at).map(|it| it.len()))??;
        let is_line_end =
            matches!(source[start..end].trim_ascii(), b"std::endl" | b"endl" | b"'\\n'");
        Some(if is_line_end { LiteralJoint::LineEnd } else { LiteralJoint::Value })
    }

    /// Where the code goes on, if a call such as `std::string("...")` ends at `next`.
    fn after_conversion(
        &self,
        source: &[u8],
        literal: &StringLiteral,
        next: usize,
    ) -> Option<usize> {
        // A string that is read again starts at its first literal.
        let before = source[..literal.whole.start].trim_ascii_end();
        let conversion = self.conversions.iter().find(|(opener, closer)| {
            (before.is_empty() || before.ends_with(opener.as_bytes()))
                && source[next..].starts_with(closer.as_bytes())
        });
        conversion.map(|(_, closer)| self.next_code(source, next + closer.len()))
    }

    /// None unless the rest of `source` is one expression. Inside that, the offset of the joining
    /// operator that ends it, if one does.
    fn expression(
        &self,
        source: &[u8],
        mut offset: usize,
        operator_length: impl Fn(usize) -> Option<usize>,
    ) -> Option<Option<usize>> {
        let (mut depth, mut last_operator) = (0usize, None);
        while offset < source.len() {
            let operator = operator_length(offset).filter(|_| depth == 0);
            last_operator = operator.map(|_| offset);
            match source[offset] {
                b'(' | b'[' => depth += 1,
                b')' | b']' => depth = depth.checked_sub(1)?,
                b';' => return None,
                b',' | b'=' | b'?' | b'{' | b'}' if depth == 0 && operator.is_none() => {
                    return None;
                }
                _ => {}
            }
            offset = self.next_code(source, offset + operator.unwrap_or(1));
        }
        (depth == 0).then_some(last_operator)
    }

    /// The first byte from `offset` on that is no blank, comment or continuation of a line.
    fn next_code(&self, source: &[u8], mut offset: usize) -> usize {
        loop {
            offset = match &source[offset..] {
                [b' ' | b'\t' | b'\r' | b'\n', ..] | [b'\\', b'\r' | b'\n', ..] => offset + 1,
                _ => match self.comment_end(source, offset) {
                    Some(end) => end,
                    None => return offset,
                },
            };
        }
    }
}

impl<'a> JoinedString<'a> {
    /// From its first prefix to its last quote.
    pub(in crate::hosts) fn span(&self) -> Span {
        Span::new(self.literals[0].whole.start, self.literals[self.joints.len()].whole.end)
    }

    /// The source between each pair of quotes.
    pub(in crate::hosts) fn contents(&self) -> impl Iterator<Item = &'a [u8]> {
        self.literals.iter().map(|literal| &self.source[literal.content])
    }

    /// Whether the program adds the string to the end of another, as with `+=` or `append`.
    pub(in crate::hosts) fn is_appended(&self) -> bool {
        let before = self.source[..self.span().start].trim_ascii_end();
        let operators = ["+=", "~=", "*=", "<<", "+", "~"];
        let functions = ["append", "push_str", "push", "write", "WriteString", "put", "strcat"];
        operators.iter().any(|operator| before.ends_with(operator.as_bytes()))
            || functions.iter().any(|function| callee(before) == function.as_bytes())
    }

    /// Whether the string looks like the expected value of a unit test.
    pub(in crate::hosts) fn is_compared(&self) -> bool {
        /// A comparison starts no further than this before its string.
        const FARTHEST: usize = 200;
        let Span { start, end } = self.span();
        let before = self.source[start.saturating_sub(FARTHEST)..start].trim_ascii_end();
        let after = self.source[end..].trim_ascii_start();
        let last_line = before.rsplit(|&byte| byte == b'\n' || byte == b';').next();
        let context =
            [last_line.unwrap_or_default(), b" ", callee(before)].concat().to_ascii_lowercase();
        let marks = ["==", "!=", "assert", "expect", "equal", "_eq", "strcmp", "want", "golden"];
        marks.iter().any(|mark| contains(&context, mark))
            || ["==", "!=", "in "].iter().any(|mark| after.starts_with(mark.as_bytes()))
    }

    /// Reads `source`, an edited copy of this group's span, if all of it is still one string.
    pub(super) fn read_again<'b>(&'b self, source: &'b [u8]) -> Option<JoinedString<'b>> {
        let mut literals = self.syntax.literals(source);
        let in_brackets = self.literals[0].in_brackets;
        literals.iter_mut().for_each(|literal| literal.in_brackets = in_brackets);
        if literals.is_empty() {
            return None;
        }
        let group = self.syntax.first_group(source, &literals, self.comma);
        (group.span() == Span::new(0, source.len())).then_some(group)
    }
}
