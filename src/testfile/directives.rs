//! FileCheck directives, found as FileCheck finds them.

use crate::syntax::{
    AppliedEdit, Mode, Shift, Shifted, Span, contains, line_around, line_end, number,
};
use memchr::memchr;

/// The prefixes that hide the rest of their line, unless FileCheck is given others.
pub(crate) const COMMENT_PREFIXES: [&[u8]; 2] = [b"COM", b"RUN"];

/// How a directive's pattern must match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Suffix {
    /// Anywhere after the last match.
    Plain,
    /// On the next line.
    Next,
    /// On the same line.
    Same,
    /// The next line is empty.
    Empty,
    /// Nowhere between the matches around it.
    Not,
    /// In any order with its neighbours.
    Dag,
    /// Where the checks before it must end.
    Label,
    /// Several times.
    Count,
}

/// A line such as `CHECK-NEXT: ret void`, by its positions in the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Directive {
    /// The prefix as written.
    pub name: Span,
    /// Index into [`super::Checks::prefixes`].
    pub prefix: usize,
    pub suffix: Suffix,
    /// The suffix as written, such as `-NEXT`.
    pub suffix_span: Span,
    /// Whether `{LITERAL}` turns holes off.
    pub literal: bool,
    pub pattern: Span,
}

impl Directive {
    /// A pattern that no prefix introduces.
    pub fn unnamed(suffix: Suffix, pattern: Span) -> Self {
        let nothing = Span::at(pattern.start);
        Self { name: nothing, prefix: 0, suffix, suffix_span: nothing, literal: false, pattern }
    }

    /// Reads what stands before the colon at `colon`, with `prefix` and `pattern` still unset.
    fn before(text: &[u8], colon: usize) -> Option<Self> {
        let head = text[..colon].strip_suffix(b"{LITERAL}");
        let end = head.map_or(colon, <[u8]>::len);
        let in_prefix = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        let start = end - text[..end].iter().rev().take_while(in_prefix).count();
        let word = &text[start..end];
        let dash = |word: &[u8]| word.iter().rposition(|&byte| byte == b'-');
        let (length, suffix) = match dash(word).map(|dash| (dash, &word[dash + 1..])) {
            Some((dash, b"NEXT")) => (dash, Suffix::Next),
            Some((dash, b"SAME")) => (dash, Suffix::Same),
            Some((dash, b"EMPTY")) => (dash, Suffix::Empty),
            Some((dash, b"NOT")) => (dash, Suffix::Not),
            Some((dash, b"DAG")) => (dash, Suffix::Dag),
            Some((dash, b"LABEL")) => (dash, Suffix::Label),
            Some((dash, [b'0'..=b'9', ..])) if word[..dash].ends_with(b"-COUNT") => {
                (dash - 6, Suffix::Count)
            }
            _ => (word.len(), Suffix::Plain),
        };
        (length > 0).then(|| Self {
            name: Span::new(start, start + length),
            prefix: 0,
            suffix,
            suffix_span: Span::new(start + length, end),
            literal: head.is_some(),
            pattern: Span::at(colon + 1),
        })
    }

    /// The same, for a prefix that itself ends like a suffix.
    fn without_suffix(self) -> Self {
        let end = self.suffix_span.end;
        let name = Span::new(self.name.start, end);
        Self { name, suffix: Suffix::Plain, suffix_span: Span::at(end), ..self }
    }

    /// The same name and suffix, in a line that has moved `from` one offset `to` another.
    fn moved(self, from: usize, to: usize) -> Self {
        let moved = |span: Span| Span::new(span.start + to - from, span.end + to - from);
        Self { name: moved(self.name), suffix_span: moved(self.suffix_span), ..self }
    }

    /// Takes the rest of the line, from `start` on, as its pattern. Returns the line's end.
    #[inline]
    fn read_pattern(&mut self, text: &[u8], start: usize) -> usize {
        let end = line_end(text, start);
        let pattern = Span::new(start, end).trimmed(text);
        self.pattern = if pattern.is_empty() { Span::at(start) } else { pattern };
        end
    }

    /// Where the comment leader just before the directive starts, if there is one.
    pub fn leader(&self, text: &[u8]) -> Option<usize> {
        let blanks =
            text[..self.name.start].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t'));
        let end = self.name.start - blanks.count();
        let run_of =
            |marks: &[u8]| text[..end].iter().rev().take_while(|it| marks.contains(it)).count();
        // These lead a comment in other languages, but only where they start a line.
        let foreign = run_of(b"-%*");
        let before = text[..end - foreign].iter().rfind(|byte| !b" \t".contains(byte));
        let marks = if foreign > 0 && matches!(before, None | Some(b'\n')) {
            foreign
        } else {
            run_of(b";/#!")
        };
        (marks > 0).then_some(end - marks)
    }

    /// The directive with the comment leader before it.
    pub fn whole(&self, text: &[u8]) -> Span {
        Span::new(self.leader(text).unwrap_or(self.name.start), self.pattern.end)
    }

    /// All that follows the colon, which counts under `--strict-whitespace --match-full-lines`.
    pub fn untrimmed_pattern(&self, text: &[u8]) -> Span {
        let start = self.suffix_span.end + if self.literal { "{LITERAL}:".len() } else { 1 };
        let rest = text[start..].iter().take_while(|byte| !matches!(byte, b'\r' | b'\n'));
        Span::new(start, start + rest.count())
    }

    /// How its pattern is lexed.
    pub fn mode(&self) -> Mode {
        if self.literal { Mode::Ir } else { Mode::Pattern }
    }

    /// How often it must match.
    pub fn count(&self, text: &[u8]) -> usize {
        text[self.suffix_span].strip_prefix(b"-COUNT-").map_or(1, |it| number(it).unwrap_or(0))
    }

    /// Whether it matches after the check before it, unlike a `-DAG` or a `-NOT`.
    pub fn is_ordered(&self) -> bool {
        !matches!(self.suffix, Suffix::Dag | Suffix::Not)
    }

    /// Whether it matches the line on which a function's definition starts.
    pub fn is_definition(&self, text: &[u8]) -> bool {
        let pattern = &text[self.pattern];
        self.suffix != Suffix::Not
            && pattern.strip_prefix(b"{{^}}").unwrap_or(pattern).starts_with(b"define")
    }

    /// Whether it is a line of a fragment, and no check.
    pub fn is_fragment(&self) -> bool {
        self.name.is_empty()
    }

    /// Whether it must match on the line of the directive before it, or on the next.
    pub fn is_anchored(&self) -> bool {
        matches!(self.suffix, Suffix::Next | Suffix::Same | Suffix::Empty)
    }
}

/// Finds the first directive of each line. `accept` returns the index of its prefix, or None if
/// that is no prefix, and may look only at the line up to the colon.
pub(crate) fn find(
    text: &[u8],
    comments: &[&[u8]],
    mut accept: impl FnMut(&Directive) -> Option<usize>,
) -> Vec<Directive> {
    let mut directives = Vec::with_capacity(text.len() / 96);
    let mut offset = 0;
    while let Some(found) = memchr(b':', &text[offset..]) {
        offset += found + 1;
        let Some(mut directive) = Directive::before(text, offset - 1) else { continue };
        if directive.suffix == Suffix::Plain && comments.contains(&&text[directive.name]) {
            offset = line_end(text, offset);
            continue;
        }
        let mut prefix = accept(&directive);
        if prefix.is_none() && directive.suffix != Suffix::Plain {
            directive = directive.without_suffix();
            prefix = accept(&directive);
        }
        if let Some(prefix) = prefix {
            directive.prefix = prefix;
            // Generated checks come in long runs of lines that start alike.
            let mut start = line_around(text, offset).start;
            let head = &text[start..offset];
            loop {
                offset = directive.read_pattern(text, start + head.len());
                directives.push(directive);
                if !text[offset..].starts_with(head) {
                    break;
                }
                (directive, start) = (directive.moved(start, offset), offset);
            }
        }
    }
    directives
}

/// Updates the positions of `directives` after `changes` have made `text`. Returns None if they
/// must be read again: a change may have made a new directive, as `may_accept` tells, or a pattern
/// is now empty, padded or broken over lines.
pub(super) fn follow(
    directives: &mut [Directive],
    text: &[u8],
    changes: &[AppliedEdit],
    may_accept: impl Fn(&[u8], &Directive) -> bool,
) -> Option<()> {
    let mut cleared = 0;
    let mut are_clear = |changes: &[AppliedEdit], next_directive: usize| {
        changes.iter().all(|change| {
            if change.new.end < cleared {
                return true;
            }
            cleared = line_end(text, change.new.end);
            let lines = &text[line_around(text, change.new.start).start..cleared];
            cleared <= next_directive
                && (!contains(lines, ":")
                    || find(lines, &COMMENT_PREFIXES, |found| {
                        may_accept(lines, found).then_some(0)
                    })
                    .is_empty())
        })
    };
    let mut shift = Shift::new(changes);
    for directive in directives {
        let Shifted { span, before, inside } = shift.next(directive.pattern)?;
        let is_intact = are_clear(before, span.start)
            && (inside.is_empty()
                || (!span.is_empty()
                    && !directive.pattern.is_empty()
                    && span.trimmed(text) == span
                    && !contains(&text[span], "\n")));
        if !is_intact {
            return None;
        }
        *directive =
            Directive { pattern: span, ..directive.moved(directive.pattern.start, span.start) };
    }
    are_clear(shift.ahead, text.len()).then_some(())
}
