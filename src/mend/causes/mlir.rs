//! The modifiers of MLIR: the entries of attribute dictionaries, and clauses such as `overflow<nsw>`
//! or `arg 1` that name no value. Each dialect has its own, so they are known by their form.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::Owner;
use super::line::{DividedLine, Modifier, OutputLine};
use crate::mend::compare::{Class, SectionKind, Word};
use crate::syntax::vocabulary::{ORDERINGS, is_among, is_predicate};
use crate::syntax::{Bracket, Kind, number};

/// Words of the builtin syntax that start a constant, a type or a bound.
#[rustfmt::skip]
const CORE_WORDS: &[&str] = &[
    "true", "false", "dense", "sparse", "none", "index", "bf16", "tf32", "tensor", "memref", "vector",
    "complex", "tuple", "to", "step", "min", "max", "x", "else", "loc",
];

/// A cause's name includes a modifier's value if that has only keywords, and is at most this long.
const LONGEST_NAME: usize = 60;

pub(super) fn divide(line: &OutputLine) -> DividedLine {
    let mut divided = DividedLine::default();
    let Some(operation) = operation(line) else {
        divided.core.extend(0..line.len());
        return divided;
    };
    let whole = Owner::operation(line.text(operation).trim_with(|letter| letter == '"'));
    divided.core.extend(0..=operation);
    let (mut index, mut depth, mut is_in_types) = (operation + 1, 0, false);
    while index < line.len() {
        is_in_types |= depth == 0 && (line.text(index).ends_with(b":") || line.is(index, "->"));
        if let Some((entries, end)) = dictionary_at(line, index) {
            let owner = match (depth, is_in_types) {
                (0, _) => whole.clone(),
                (_, false) => Owner::Argument,
                (_, true) => Owner::Result,
            };
            for entry in entries {
                name_with_value(line, divided.add(line, owner.clone(), entry));
            }
            index = end;
        } else if let Some(end) = clause_at(line, index).filter(|_| depth == 0 && !is_in_types) {
            let modifier = divided.add(line, whole.clone(), index..end);
            modifier.is_certain = false;
            name_with_value(line, modifier);
            index = end;
        } else {
            // What stands between angle brackets is a type's or an attribute's own.
            let is_angle = line.kind(index) == Kind::Open(Bracket::Angle);
            let end = if is_angle { line.skip(index) } else { index + 1 };
            depth += if is_angle { 0 } else { line.nesting(index) };
            divided.core.extend(index..end);
            index = end;
        }
    }
    divided
}

/// The index of the operation's name. A diagnostic or a comment among the operations has none.
fn operation(line: &OutputLine) -> Option<usize> {
    let index = line.opcode().filter(|_| line.section().kind != SectionKind::Numbered)?;
    let name = line.text(index);
    let is_placed =
        index == 0 || line.kind(0) == Kind::Local && line.kind(index - 1) == Kind::Equals;
    let is_named = name.contains(&b'.') || is_among(name, &["module", "call", "return"]);
    (is_placed && is_named && !line.is(index + 1, ":")).then_some(index)
}

pub(super) fn is_code(line: &OutputLine) -> bool {
    operation(line).is_some()
}

/// The entries and the end of `{a, b = 1}`, `<{...}>` or `attributes {...}`, if one starts here.
fn dictionary_at(line: &OutputLine, start: usize) -> Option<(Vec<Range<usize>>, usize)> {
    let is_wrapped = line.kind(start) == Kind::Open(Bracket::Angle) && !line.is_joined(start);
    let open = start + usize::from(is_wrapped || line.is(start, "attributes"));
    if line.kind(open) != Kind::Open(Bracket::Curly) {
        return None;
    }
    let (mut entries, mut index) = (Vec::new(), open);
    while line.kind(index) != Kind::Close(Bracket::Curly) {
        let entry = index + 1..line.operand_end(index + 1);
        let is_entry = matches!(line.kind(entry.start), Kind::Word | Kind::String)
            && (entry.len() == 1 || line.kind(entry.start + 1) == Kind::Equals);
        if !is_entry || names_a_value(line, entry.clone()) {
            return None;
        }
        index = entry.end;
        entries.push(entry);
    }
    Some((entries, index + 1 + usize::from(is_wrapped)))
}

/// The end of a keyword with its brackets or its number, if one starts here.
fn clause_at(line: &OutputLine, start: usize) -> Option<usize> {
    let word = line.text(start);
    let is_scalar_type = ["i", "si", "ui", "f"].iter().any(|letters| {
        word.strip_prefix(letters.as_bytes())
            .is_some_and(|rest| number(&rest[..rest.len().min(1)]).is_some())
    });
    let is_keyword = line.kind(start) == Kind::Word
        && word[0].is_ascii_alphabetic()
        && !line.is_joined(start)
        && !is_scalar_type
        && !is_predicate(word)
        && !is_among(word, ORDERINGS)
        && !is_among(word, CORE_WORDS);
    let has_number = line.kind(start + 1) == Kind::Number;
    let end = if has_number { start + 2 } else { line.skip_with_arguments(start) };
    // A word before `=` is part of a longer clause.
    (is_keyword && line.kind(end) != Kind::Equals && !names_a_value(line, start..end))
        .then_some(end)
}

fn names_a_value(line: &OutputLine, mut words: Range<usize>) -> bool {
    words.any(|index| line.kind(index) == Kind::Local)
}

fn has_only_keywords(line: &OutputLine, mut words: Range<usize>) -> bool {
    words.all(|index| {
        line.class(index) == Some(Class::Plain)
            && !matches!(line.kind(index), Kind::Number | Kind::String | Kind::Global)
    })
}

/// `overflow<nsw>` and `overflow<nuw>` are two causes, but `arg 1` and `arg 2` are one.
fn name_with_value(line: &OutputLine, modifier: &mut Modifier) {
    let (words, text) = (modifier.words.clone(), line.text_of(modifier.words.clone()));
    if words.len() == 2 && line.kind(words.start + 1) == Kind::Number {
        modifier.name += " N";
    } else if has_only_keywords(line, words) && text.len() <= LONGEST_NAME {
        modifier.name = text.to_str_lossy().into_owned();
    }
}

/// Whether one modifier is the other with more keywords in its list. A keyword in the place of
/// another may be a predicate, except among flags for fast math and overflow.
pub(super) fn differs_in_flags(sides: [(&OutputLine, &Modifier); 2]) -> bool {
    let [old, new] = sides.map(|(line, modifier)| {
        let words = modifier.words.clone().filter(|&index| line.kind(index) != Kind::Comma);
        words.map(|index| line.text(index)).collect::<BTreeSet<_>>()
    });
    let is_of_flags = ["fastmath", "overflow"].iter().any(|it| sides[0].1.key.starts_with_str(it));
    sides.iter().all(|(line, modifier)| has_only_keywords(line, modifier.words.clone()))
        && (is_of_flags || old != new && (old.is_subset(&new) || new.is_subset(&old)))
}

/// Both lines without their lists of results, if the old one had just `none` there and the new one has nothing.
pub(super) fn without_none_result(old: &OutputLine, new: &OutputLine) -> Option<[Vec<Word>; 2]> {
    let arrow = |line: &OutputLine| {
        let mut outermost = std::iter::successors(Some(0), |&index| Some(line.skip(index)))
            .take_while(|&index| index < line.len());
        outermost.find(|&index| line.is(index, "->"))
    };
    let (mut old_words, mut new_words) = (old.words.clone(), new.words.clone());
    let none = arrow(old).filter(|&at| old.is(at + 1, "none") && operation(old).is_some())?;
    old_words.drain(none..none + 2);
    if let Some(at) = arrow(new) {
        if !new.is(at + 1, "(") || !new.is(at + 2, ")") {
            return None;
        }
        new_words.drain(at..at + 3);
    }
    if old.kind(1) == Kind::Equals && new.kind(1) != Kind::Equals {
        old_words.drain(..2);
    }
    Some([old_words, new_words])
}
