//! Matches a check's pattern as FileCheck does, and tells which text each of its parts took.
//!
//! FileCheck reports only where a whole pattern matched. This is close to it but not the judge:
//! a repair counts once the real test has passed.

use std::cell::RefCell;
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::regex::Regex;
use crate::syntax::{Span, holes, line_around};

/// Stands for any numeric expression, whose value is left to FileCheck.
const NUMBER: &[u8] = b"[-+]?(0x)?[0-9a-fA-F]+";
/// How far a regex that takes line ends is followed.
const LONGEST_REACH: usize = 1 << 14;
/// Bounds the backtracking from one place.
const MOST_STEPS: usize = 100_000;

pub(super) struct Pattern {
    pub parts: Vec<Part>,
}

pub(super) struct Part {
    /// As written, with single spaces.
    pub text: Vec<u8>,
    pub kind: PartKind,
}

pub(super) enum PartKind {
    Literal,
    Wildcard(Rc<Regex>),
    Definition(Vec<u8>, Rc<Regex>),
    Use(Vec<u8>),
}

impl Part {
    /// The regex of a definition, as written.
    pub fn regex(&self) -> &[u8] {
        let inside = self.text.strip_suffix(b"]]").unwrap_or_default();
        inside.split_once_str(":").map_or(b"", |(_, regex)| regex)
    }
}

/// A match, with the text of each part.
pub(super) struct Found {
    pub span: Span,
    pub parts: Vec<Span>,
}

/// Where in the output each variable got its value.
pub(super) type Variables = FxHashMap<Vec<u8>, Span>;

/// Reads the patterns of one file.
#[derive(Default)]
pub(super) struct Reader {
    /// The variables that checks define. Any other comes from `-D`, and may be anything.
    pub defined: FxHashSet<Vec<u8>>,
    regexes: RefCell<FxHashMap<Vec<u8>, Option<Rc<Regex>>>>,
}

impl Reader {
    pub fn regex(&self, posix: &[u8]) -> Option<Rc<Regex>> {
        let mut known = self.regexes.borrow_mut();
        known.entry(posix.to_vec()).or_insert_with(|| Regex::new(posix).map(Rc::new)).clone()
    }

    /// `is_literal` is for a directive with `{LITERAL}`.
    pub fn read(&self, written: &[u8], is_literal: bool) -> Option<Pattern> {
        let text = &single_spaced(written)[..];
        let mut parts = Vec::new();
        let mut offset = 0;
        let literal = |text: &[u8]| {
            (!text.is_empty()).then(|| Part { text: text.to_vec(), kind: PartKind::Literal })
        };
        for hole in holes(text, Span::new(0, if is_literal { 0 } else { text.len() })) {
            let name = hole.name.map(|name| text[name].to_vec());
            let kind = match (&text[hole.span], name, hole.regex) {
                ([b'[', b'[', b'#' | b'@', ..], ..) => PartKind::Wildcard(self.regex(NUMBER)?),
                (_, Some(name), Some(regex)) => {
                    PartKind::Definition(name, self.regex(&text[regex])?)
                }
                (_, None, Some(regex)) => PartKind::Wildcard(self.regex(&text[regex])?),
                (_, Some(name), None) if self.defined.contains(&name) => PartKind::Use(name),
                _ => PartKind::Wildcard(self.regex(b".*")?),
            };
            parts.extend(literal(&text[offset..hole.span.start]));
            parts.push(Part { text: text[hole.span].to_vec(), kind });
            offset = hole.span.end;
        }
        parts.extend(literal(&text[offset..]));
        Some(Pattern { parts }).filter(|pattern| !pattern.parts.is_empty())
    }
}

/// FileCheck reads each run of blanks as one space.
pub(super) fn single_spaced(text: &[u8]) -> Vec<u8> {
    bstr::join(" ", text.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty()))
}

impl Pattern {
    /// The first match that starts in `starts`.
    pub fn find(&self, text: &[u8], starts: Span, variables: &Variables) -> Option<Found> {
        let spans_lines = self.parts.iter().any(|part| match &part.kind {
            PartKind::Wildcard(regex) | PartKind::Definition(_, regex) => regex.spans_lines,
            _ => false,
        });
        let landmark = if spans_lines { b"" } else { self.longest_literal() };
        let mut from = starts.start;
        while from < starts.end {
            let line = line_around(text, from + text[from..].find(landmark)?);
            let found = (from.max(line.start)..line.end.min(starts.end))
                .find_map(|start| self.at(text, start, None, variables));
            if found.is_some() {
                return found;
            }
            from = line.end;
        }
        None
    }

    /// How the parts share a span that FileCheck says they matched.
    pub fn exactly(&self, text: &[u8], span: Span, variables: &Variables) -> Option<Found> {
        // With `--match-full-lines`, the span takes in the blanks around it.
        [span, span.trimmed(text)]
            .iter()
            .find_map(|span| self.at(text, span.start, Some(span.end), variables))
    }

    /// Whether it has a value that only FileCheck knows, so that it matches more here than there.
    pub fn is_approximate(&self) -> bool {
        let is_unknown = |part: &Part| {
            matches!(part.kind, PartKind::Wildcard(_)) && part.text.starts_with(b"[[")
        };
        self.parts.iter().any(is_unknown)
    }

    pub fn longest_literal(&self) -> &[u8] {
        let literals = self.parts.iter().filter(|part| matches!(part.kind, PartKind::Literal));
        literals.map(|part| &part.text[..]).max_by_key(|text| text.len()).unwrap_or_default()
    }

    /// Gives the variables that it defines their values.
    pub fn bind(&self, found: &Found, variables: &mut Variables) {
        for (part, &span) in self.parts.iter().zip(&found.parts) {
            if let PartKind::Definition(name, _) = &part.kind {
                variables.insert(name.clone(), span);
            }
        }
    }

    fn at(
        &self,
        text: &[u8],
        start: usize,
        end: Option<usize>,
        variables: &Variables,
    ) -> Option<Found> {
        let mut search =
            Search { parts: &self.parts, text, end, variables, taken: Vec::new(), steps: 0 };
        let end = search.go_on(start)?;
        Some(Found { span: Span::new(start, end), parts: search.taken })
    }
}

/// An attempt to match from one place, in which each regex takes as much as it can.
struct Search<'a> {
    parts: &'a [Part],
    text: &'a [u8],
    end: Option<usize>,
    variables: &'a Variables,
    /// What the parts so far have matched.
    taken: Vec<Span>,
    steps: usize,
}

impl Search<'_> {
    /// Matches the remaining parts from `offset`, and returns where they end.
    fn go_on(&mut self, offset: usize) -> Option<usize> {
        let (text, index) = (self.text, self.taken.len());
        let Some(part) = self.parts.get(index) else {
            return self.end.is_none_or(|end| end == offset).then_some(offset);
        };
        self.steps += 1;
        let regex = match &part.kind {
            _ if self.steps > MOST_STEPS => return None,
            PartKind::Literal => return self.take_text(offset, &part.text),
            PartKind::Use(name) => return self.take_text(offset, &text[self.value(name)?]),
            PartKind::Wildcard(regex) | PartKind::Definition(_, regex) => regex,
        };
        let limit = match regex.spans_lines {
            true => text.len().min(offset + LONGEST_REACH),
            false => text[offset..].find_byte(b'\n').map_or(text.len(), |end| offset + end),
        };
        let longest = regex.longest(text, Span::new(offset, limit))?;
        let next = self.parts.get(index + 1).filter(|next| matches!(next.kind, PartKind::Literal));
        (offset..=longest)
            .rev()
            .filter(|&end| next.is_none_or(|next| text[end..].starts_with(&next.text)))
            .map(|end| Span::new(offset, end))
            .filter(|&span| span.end == longest || regex.matches(text, span))
            .find_map(|span| self.take(span))
    }

    fn value(&self, name: &[u8]) -> Option<Span> {
        let defines =
            |part: &Part| matches!(&part.kind, PartKind::Definition(own, _) if own == name);
        let on_this_line = self.parts[..self.taken.len()].iter().rposition(defines);
        on_this_line.map(|index| self.taken[index]).or_else(|| self.variables.get(name).copied())
    }

    fn take_text(&mut self, offset: usize, wanted: &[u8]) -> Option<usize> {
        let span = Span::new(offset, offset + wanted.len());
        self.text[offset..].starts_with(wanted).then(|| self.take(span))?
    }

    fn take(&mut self, span: Span) -> Option<usize> {
        self.taken.push(span);
        let end = self.go_on(span.end);
        if end.is_none() {
            self.taken.pop();
        }
        end
    }
}
