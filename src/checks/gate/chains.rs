//! A check and the `-SAME` lines after it describe one line. A pass reads and edits them as one.

use crate::checks::{CheckedFile, Suffix};
use crate::syntax::{Edits, Span, contains, find};
use crate::testfile::Checks;
use bstr::ByteSlice;
use std::ops::Range;

/// The directives that describe the same line of output as the one with this index.
pub(crate) fn whole_line(checks: &Checks, index: usize) -> Range<usize> {
    let continues = |next: &usize| match checks.directives.get(next - 1..=*next) {
        Some([last, next]) => {
            next.suffix == Suffix::Same
                && last.is_ordered()
                && (last.prefix, last.literal) == (next.prefix, next.literal)
        }
        _ => false,
    };
    let before = (1..=index).rev().take_while(continues).count();
    index - before..index + 1 + (index + 1..).take_while(continues).count()
}

/// Whether `text` reaches from one check into a `-SAME` line after it.
#[inline]
pub(super) fn is_crossed(text: &[u8]) -> bool {
    text.len() > "\n-SAME:".len()
        && find(text, "\n").is_some_and(|end| contains(&text[end..], "-SAME"))
}

/// Cuts each edit that spans several patterns of one line into an edit for each.
pub(super) fn distribute(test: CheckedFile, edits: &mut Edits) {
    let (text, directives) = (test.text, &test.checks.directives);
    edits.revise(|old, new, edits| {
        let ends = [old.start, old.end].map(|end| test.checks.directive_around(Span::at(end)));
        let [Some((first, _)), Some((last, _))] = ends else { return false };
        if directives[first + 1..=last].iter().any(|it| it.suffix != Suffix::Same) {
            return false;
        } else if first == last {
            if is_crossed(new) {
                edits.replace(old, joined(new));
            }
            return is_crossed(new);
        }
        let mut new = joined(new);
        for pattern in directives[first..=last].iter().map(|directive| directive.pattern) {
            let mut part = Span::new(old.start.max(pattern.start), old.end.min(pattern.end));
            if part.is_empty() && (new.is_empty() || part.end < old.end) {
                continue;
            }
            // No blank is left at either end of a pattern.
            let mut own = &std::mem::take(&mut new)[..];
            if part.start == pattern.start {
                own = own.trim_ascii_start();
            }
            if part.end == pattern.end {
                own = own.trim_ascii_end();
            }
            if own.is_empty() && part.end == pattern.end {
                part.start = pattern.start + text[pattern.start..part.start].trim_ascii_end().len();
            } else if own.is_empty() && part.start == pattern.start {
                part.end = Span::new(part.end, pattern.end).trimmed(text).start;
            }
            edits.replace(part, own);
        }
        true
    });
}

/// Removes the line ends and `-SAME:` prefixes from text that a pass has copied from several
/// patterns.
fn joined(copied: &[u8]) -> Vec<u8> {
    if !is_crossed(copied) {
        return copied.to_vec();
    }
    let mut lines = copied.lines();
    let first = lines.next();
    let rest = lines.filter_map(|line| line.split_once_str("-SAME")?.1.split_once_str(":"));
    bstr::join(" ", first.into_iter().chain(rest.map(|(_, pattern)| pattern.trim_ascii())))
}
