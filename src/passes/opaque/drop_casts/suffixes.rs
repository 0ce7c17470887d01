//! Renumbers names such as `%call3` in the checks of clang's output.
//!
//! LLVM makes a name unique with a number from one counter for the whole function. A cast that is
//! no longer emitted takes no number, so the names made after it get lower ones.

use super::aliases::CheckDecision;
use super::literals::{literal_names, number_of};
use crate::checks::ValueMention;
use crate::document::{Document, update_script};
use crate::syntax::{Span, holes, is_name_byte, number};
use rustc_hash::{FxHashMap, FxHashSet};

/// A name that the checks of one function show.
struct SuffixedName {
    /// Without its number, spelled as LLVM's update scripts spell a variable.
    stem: Vec<u8>,
    number: Option<usize>,
    directive: usize,
    /// Where the check spells the number out, if it does.
    digits: Option<Span>,
    is_dropped: bool,
}

/// What LLVM's update scripts make of a byte of a name, in the variable for it.
pub(super) fn in_variable(byte: u8) -> u8 {
    if matches!(byte, b'.' | b'-') { b'_' } else { byte.to_ascii_uppercase() }
}

/// For the directives of one function: each number to change, its new text and the check that caused it.
pub(super) fn renumber<'l>(
    document: &Document,
    directives: &[usize],
    line: &dyn Fn(usize) -> CheckDecision<'l>,
) -> Vec<(ValueMention, Vec<u8>, usize)> {
    let mut results = directives.iter().filter_map(|&index| line(index).dropped?.result);
    if results.all(|result| number_of(document, result).is_some()) {
        return Vec::new();
    }
    let names = names(document, directives, line);
    // A number is the counter's only if the plain name was taken; otherwise it is part of the name.
    let taken: FxHashSet<_> =
        names.iter().filter(|name| name.number.is_none()).map(|name| &name.stem).collect();
    let counted: Vec<_> =
        names.iter().filter(|name| name.number.is_some() && taken.contains(&name.stem)).collect();
    let mut freed: Vec<_> = counted
        .iter()
        .filter(|name| name.is_dropped)
        .map(|name| (name.number, name.directive))
        .collect();
    // The name that a dropped value had without a number passes to the first that had one.
    let mut numbered: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for name in counted.iter().filter(|name| !name.is_dropped) {
        numbered.entry(&name.stem).or_default().push(name.number);
    }
    numbered
        .values_mut()
        .for_each(|numbers| numbers.sort_unstable_by(|left, right| right.cmp(left)));
    let mut is_freed: FxHashSet<_> = freed.iter().map(|&(number, _)| number).collect();
    for plain in names.iter().filter(|name| name.is_dropped && name.number.is_none()) {
        let mut numbers = std::iter::from_fn(|| numbered.get_mut(&plain.stem)?.pop());
        freed.extend(numbers.find(|&it| is_freed.insert(it)).map(|it| (it, plain.directive)));
    }
    freed.sort_unstable();
    let renumber = |name: &&SuffixedName| {
        let below = freed.partition_point(|(number, _)| *number <= name.number);
        let &(nearest, cause) = freed[..below].last()?;
        let new = if nearest == name.number {
            String::new()
        } else {
            name.number?.checked_sub(below)?.to_string()
        };
        Some((
            ValueMention { directive: name.directive, span: name.digits? },
            new.into_bytes(),
            cause,
        ))
    };
    counted.iter().filter_map(renumber).collect()
}

fn names<'l>(
    document: &Document,
    directives: &[usize],
    line: &dyn Fn(usize) -> CheckDecision<'l>,
) -> Vec<SuffixedName> {
    let text = document.text();
    let variables_are_names = update_script(text).is_some();
    let mut names = Vec::new();
    for &directive in directives {
        let pattern = document.checks().directives[directive].pattern;
        let result = line(directive).dropped.and_then(|check| check.result).unwrap_or_default();
        let mut add = |span: Span, is_literal: bool| {
            let length = text[span]
                .iter()
                .rposition(|byte| !byte.is_ascii_digit())
                .map_or(0, |last| last + 1);
            let (stem, digits) = (&text[span][..length], Span::new(span.start + length, span.end));
            if !stem.is_empty() && !stem.eq_ignore_ascii_case(b"TMP") {
                let stem = stem.iter().copied().map(in_variable).collect();
                let (number, is_dropped) = (number(&text[digits]), result.contains(span.start));
                names.push(SuffixedName {
                    stem,
                    number,
                    directive,
                    digits: is_literal.then_some(digits),
                    is_dropped,
                });
            }
        };
        match text[pattern]
            .strip_suffix(b":")
            .filter(|label| label.iter().all(|&byte| is_name_byte(byte)))
        {
            Some(label) => add(Span::new(pattern.start, pattern.start + label.len()), true),
            None => literal_names(document, directive, true)
                .iter()
                .for_each(|name| add(Span::new(name.start + 1, name.end), true)),
        }
        let defined = holes(text, pattern).filter(|hole| variables_are_names && hole.defines());
        defined.filter_map(|hole| hole.name).for_each(|name| add(name, false));
    }
    names
}
