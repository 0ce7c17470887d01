//! Compares a test with its mended version, line by line, as the target's FileCheck calls read them.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag};

use super::words::ChoiceWriter;
use crate::checks::Directive;
use crate::pipeline::releases::directives_with;
use crate::syntax::{Span, diff_slices, indentation, lines, number};
use crate::testfile::FileCheckCall;

/// One version of a test.
pub(super) struct TestLines<'a> {
    pub text: &'a [u8],
    /// Each with its line end.
    pub spans: Vec<Span>,
    /// By line. A directive's `prefix` is an index into `prefixes`.
    pub directives: Vec<Option<Directive>>,
    /// Each with the indices of the calls that have it under the release that is compared.
    pub prefixes: Vec<(&'a [u8], Vec<usize>)>,
}

/// Neighbouring checks that differ, by the indices of their lines.
pub(super) struct CheckHunk {
    /// In the present test.
    pub removed: Vec<usize>,
    /// In the mended test.
    pub added: Vec<usize>,
    /// The line of the present test before which the added checks belong.
    pub end: usize,
}

impl<'a> TestLines<'a> {
    /// `compared` has the calls that run under `release`, each with the index that it goes by.
    pub fn new(
        text: &'a [u8],
        calls: &'a [FileCheckCall],
        compared: &[(usize, &FileCheckCall)],
        release: u32,
    ) -> Self {
        let mut names: Vec<&[u8]> = Vec::new();
        for (name, _) in calls.iter().flat_map(|call| &call.prefixes) {
            if !names.contains(&&name[..]) {
                names.push(name);
            }
        }
        let spans: Vec<Span> = lines(text, Span::new(0, text.len())).collect();
        let mut found = directives_with(text, &names).into_iter().peekable();
        let directives =
            spans.iter().map(|line| found.next_if(|it| line.contains(it.name.start))).collect();
        let with_calls = |name| {
            let own = compared.iter().filter(|(_, call)| call.releases_of(name).contains(release));
            (name, own.map(|(index, _)| *index).collect())
        };
        Self { text, spans, directives, prefixes: names.into_iter().map(with_calls).collect() }
    }

    /// The directive of a line that a hunk has.
    pub fn directive(&self, line: usize) -> &Directive {
        self.directives[line].as_ref().expect("a hunk has only checks")
    }

    pub fn prefix(&self, line: usize) -> &(&'a [u8], Vec<usize>) {
        &self.prefixes[self.directive(line).prefix]
    }

    pub fn pattern(&self, line: usize) -> &'a [u8] {
        &self.text[self.directive(line).pattern]
    }

    /// What stands between the prefix and the pattern, as in `-NEXT: `.
    pub fn suffix(&self, line: usize) -> &'a [u8] {
        let directive = self.directive(line);
        &self.text[directive.name.end..directive.pattern.start]
    }

    /// What a check needs before its prefix to stand on a line of its own.
    pub fn lead(&self, line: usize) -> Vec<u8> {
        let (directive, start) = (self.directive(line), self.spans[line].start);
        let comment = directive.leader(self.text).unwrap_or(start);
        if self.text[start..comment].trim_ascii().is_empty() {
            return self.text[start..directive.name.start].to_vec();
        }
        [indentation(self.text, start), &self.text[comment..directive.name.start]].concat()
    }

    /// The lines to compare, and for each a number that equal lines share.
    fn keys(
        &self,
        is_compared: &dyn Fn(&[u8]) -> bool,
        choices: &ChoiceWriter,
        numbers: &mut FxHashMap<(Vec<u8>, Vec<usize>), usize>,
    ) -> (Vec<usize>, Vec<usize>) {
        let key = |line: usize| {
            let key = if self.directives[line].is_some() {
                let (name, calls) = self.prefix(line);
                if calls.is_empty() || !is_compared(name) {
                    return None;
                }
                // A distance to another line changes whenever a check comes between them.
                let pattern = with_line_offsets(&choices.resolved(self.pattern(line)), |_| 0);
                ([self.suffix(line).trim_ascii_end(), &pattern].concat(), calls.clone())
            } else {
                (self.text[self.spans[line]].trim_ascii_end().to_vec(), Vec::new())
            };
            let next = numbers.len();
            Some((line, *numbers.entry(key).or_insert(next)))
        };
        (0..self.spans.len()).filter_map(key).unzip()
    }

    /// The checks that differ in `mended`, and for each of its lines the nearest line of this version.
    /// Only checks with a prefix that `is_compared` count.
    pub fn compare(
        &self,
        mended: &Self,
        is_compared: &dyn Fn(&[u8]) -> bool,
        choices: &ChoiceWriter,
    ) -> (Vec<CheckHunk>, Vec<usize>) {
        let mut numbers = FxHashMap::default();
        let [(old_lines, old_keys), (new_lines, new_keys)] =
            [self, mended].map(|it| it.keys(is_compared, choices, &mut numbers));
        let (mut hunks, mut nearest) = (Vec::new(), vec![0; mended.spans.len()]);
        let operations = diff_slices(Algorithm::Patience, &old_keys, &new_keys);
        let is_equal = |it: &similar::DiffOp| it.tag() == DiffTag::Equal;
        for run in operations.chunk_by(|left, right| is_equal(left) == is_equal(right)) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let whole =
                |range: fn(&similar::DiffOp) -> Range<usize>| range(&first).start..range(&last).end;
            let (old, new) = (whole(similar::DiffOp::old_range), whole(similar::DiffOp::new_range));
            let mut end = old_lines[..old.end].last().map_or(0, |line| line + 1);
            let (old, new) = (&old_lines[old], &new_lines[new]);
            for (index, &line) in new.iter().enumerate() {
                nearest[line] = old.get(index).copied().unwrap_or(end.saturating_sub(1));
            }
            let checks = |version: &Self, lines: &[usize]| {
                Vec::from_iter(
                    lines.iter().copied().filter(|&line| version.directives[line].is_some()),
                )
            };
            let (removed, added) = (checks(self, old), checks(mended, new));
            if !is_equal(&first) && removed.len() + added.len() > 0 {
                // The checks of the older releases come first.
                let is_for_others = |line: usize| {
                    self.directives.get(line).is_some_and(Option::is_some)
                        && self.prefix(line).1.is_empty()
                };
                end = removed.last().map_or(end, |line| line + 1);
                end += (end..).take_while(|&line| is_for_others(line)).count();
                hunks.push(CheckHunk { removed, added, end });
            }
        }
        (hunks, nearest)
    }
}

/// A pattern in which `change` has replaced the distance of each `@LINE+1`.
pub(super) fn with_line_offsets(pattern: &[u8], change: impl Fn(isize) -> isize) -> Vec<u8> {
    let mut parts = pattern.split_str("@LINE");
    let mut result = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        result.extend(b"@LINE");
        let (sign, digits) = match part.trim_ascii_start() {
            [b'+', rest @ ..] => (1, rest.trim_ascii_start()),
            [b'-', rest @ ..] => (-1, rest.trim_ascii_start()),
            _ => (0, &b""[..]),
        };
        let length = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match number(&digits[..length]).and_then(|it| isize::try_from(it).ok()) {
            Some(distance) => {
                result.extend(format!("{:+}", change(sign * distance)).bytes());
                result.extend(&digits[length..]);
            }
            None => result.extend(part),
        }
    }
    result
}
