//! Says how a line of the old output differs from its counterpart, in causes that have a name.
//!
//! A cause is one exact kind of edit, and its name is true of every line that it covers.

mod operands;
mod phrases;
mod registers;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::compare::{Class, Comparison, Language, Word, bare, hash, no_ops};
use crate::syntax::{Kind, Tokens, is_name_byte};
use phrases::Side;
use registers::Renaming;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Cause {
    /// A shell needs no quotes for it.
    pub name: String,
    pub meaning: String,
    /// Whether it is just one token for another, which is a pattern only if it recurs.
    pub must_recur: bool,
}

impl Cause {
    fn new(parts: &[&[u8]], meaning: String) -> Self {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.".contains(letter);
        let words = parts.iter().flat_map(|part| part.fields_with(|letter| !is_plain(letter)));
        Self { name: bstr::join("-", words).to_str_lossy().into(), meaning, must_recur: false }
    }
}

/// How a line differs from its counterpart, beyond what the migration explains.
#[derive(Debug, Default)]
pub(super) struct Change {
    pub causes: Vec<Cause>,
    pub is_unexplained: bool,
}

impl Change {
    pub fn unexplained() -> Self {
        Self { causes: Vec::new(), is_unexplained: true }
    }

    pub fn no_op_dropped() -> Self {
        let meaning = "An instruction that only passes an operand on, such as `add %x, 0` or a GEP with zero indices, is gone. Its uses name that operand.";
        let cause = Cause::new(&[b"no-op-dropped"], meaning.to_owned());
        Self { causes: vec![cause], is_unexplained: false }
    }

    pub fn is_none(&self) -> bool {
        self.causes.is_empty() && !self.is_unexplained
    }

    fn add(&mut self, cause: Option<Cause>) {
        match cause {
            Some(cause) if self.causes.contains(&cause) => {}
            Some(cause) => self.causes.push(cause),
            None => self.is_unexplained = true,
        }
    }
}

/// How a whole section compares with its counterpart, whatever its values are called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Differs,
    /// Each line has a counterpart, and causes explain how they differ.
    Explained,
    Agrees,
}

pub(super) struct Explainer<'a> {
    pub comparison: Comparison<'a>,
    /// The test, which says what its functions return.
    test: &'a [u8],
    /// By old section.
    facts: Vec<Facts>,
}

#[derive(Default)]
struct Facts {
    /// The operand of each no-op that is no longer printed, by its result. Neither has a sigil.
    dropped: OnceCell<FxHashMap<Vec<u8>, Vec<u8>>>,
    is_parallel: OnceCell<bool>,
    likeness: OnceCell<Likeness>,
    registers: OnceCell<Option<Renaming>>,
}

impl<'a> Explainer<'a> {
    pub fn new(comparison: Comparison<'a>, test: &'a [u8]) -> Self {
        let facts = comparison.old.sections.iter().map(|_| Facts::default()).collect();
        Self { comparison, test, facts }
    }

    /// The likeness of the section that holds an old line.
    pub fn likeness(&self, line: usize) -> Likeness {
        let old = &self.comparison.old;
        *self.facts[old.lines[line].section].likeness.get_or_init(|| {
            let of_line = |line| match self.change(line, b"") {
                _ if self.dropped_no_op(line).is_some() => Likeness::Explained,
                _ if self.comparison.partner(line).is_none() => Likeness::Agrees,
                change if change.is_unexplained => Likeness::Differs,
                change if change.is_none() => Likeness::Agrees,
                _ => Likeness::Explained,
            };
            let lines = old.essential(old.section_of(line).lines.clone());
            match self.is_parallel(old.lines[line].section) {
                true => lines.map(of_line).min().unwrap_or(Likeness::Agrees),
                false => Likeness::Differs,
            }
        })
    }

    /// The result and the operand of an old line, if it is a no-op that the compiler itself has dropped.
    pub fn dropped_no_op(&self, line: usize) -> Option<(Vec<u8>, Vec<u8>)> {
        let (comparison, old) = (&self.comparison, &self.comparison.old);
        let is_gone = comparison.partner(line).is_none() && !comparison.may_vanish(line);
        (is_gone && old.section_of(line).language == Language::Ir).then_some(())?;
        let tokens = Tokens::of(old.line(line));
        let (result, operand) = no_ops::any(&tokens)?;
        Some((
            bare(tokens.text(result)).to_vec(),
            tokens.text_of(operand).strip_prefix(b"%")?.to_vec(),
        ))
    }

    /// The value that a name of an old section stands for, if it is that of a dropped no-op.
    fn passed_on(&self, section: usize, name: &[u8]) -> Option<&[u8]> {
        let dropped = self.facts[section].dropped.get_or_init(|| {
            let lines = self.comparison.old.sections[section].lines.clone();
            lines.filter_map(|line| self.dropped_no_op(line)).collect()
        });
        // In dead code they may go round in a circle.
        let chain = std::iter::successors(dropped.get(name), |operand| dropped.get(*operand));
        chain.take(dropped.len()).last().map(Vec::as_slice)
    }

    /// Whether no line of a section has come, gone or moved, but for no-ops.
    fn is_parallel(&self, section: usize) -> bool {
        let (comparison, old) = (&self.comparison, &self.comparison.old);
        *self.facts[section].is_parallel.get_or_init(|| {
            let lines = || old.essential(old.sections[section].lines.clone());
            let stays = |line| match comparison.partner(line) {
                Some(_) => !comparison.has_moved(line),
                None => comparison.may_vanish(line) || self.dropped_no_op(line).is_some(),
            };
            let partners = || lines().filter_map(|line| comparison.partner(line));
            let spanned = || Some(partners().min()?..partners().max()?);
            let new = comparison.lines_of_partner(section).or_else(spanned).unwrap_or_default();
            lines().all(stays)
                && comparison.new.essential(new).all(|line| comparison.origin(line).is_some())
        })
    }

    /// How an old line has changed. A new name counts only if `spelled`, the literal text of a
    /// check, has the old one.
    pub fn change(&self, line: usize, spelled: &[u8]) -> Change {
        let comparison = &self.comparison;
        let Some(partner) = comparison.partner(line) else { return Change::unexplained() };
        let old = Side::new(&comparison.old, line, comparison.old.lines[line].words.clone());
        let new = Side::new(&comparison.new, partner, comparison.new.lines[partner].words.clone());
        let change = self.between(&old, &new, spelled);
        if change.is_unexplained
            && let Some((words, cause)) =
                operands::reordered(&old, &new, |word| self.key(line, word))
                    .or_else(|| operands::with_geps(&old))
        {
            let mut change = self.between(&Side::new(&comparison.old, line, words), &new, spelled);
            if !change.is_unexplained {
                change.add(Some(cause));
                return change;
            }
        }
        // What another instruction has, this one has not gained.
        if change.is_unexplained && old.operation() != new.operation() {
            return Change::unexplained();
        }
        change
    }

    fn between(&self, old: &Side, new: &Side, spelled: &[u8]) -> Change {
        let old_keys = old.phrase_keys(|word| self.key(old.line, word));
        let new_keys = new.phrase_keys(own_key);
        let mut change = Change::default();
        for operation in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
            let (tag, from, to) = operation.as_tag_tuple();
            if tag == DiffTag::Equal {
                for (from, to) in old.words_of(from).zip(new.words_of(to)) {
                    self.compare_words(old, from, &new.words[to], spelled, &mut change);
                }
                continue;
            }
            let section = self.comparison.old.lines[old.line].section;
            for cause in phrases::explain(old, from, new, to) {
                // Among lines that come and go, two that differ in one token are paired by chance.
                change.add(cause.filter(|cause| !cause.must_recur || self.is_parallel(section)));
            }
        }
        change
    }

    /// What a word of an old line must equal in the new one.
    fn key(&self, line: usize, word: &Word) -> u64 {
        let old = &self.comparison.old;
        let (section, name) = (old.lines[line].section, bare(old.word(word)));
        let name =
            self.passed_on(section, name).filter(|_| word.class == Class::Value).unwrap_or(name);
        match (word.class, self.comparison.new_name(line, name)) {
            (Class::Result | Class::Value, Some(renamed)) => hash(renamed),
            // Its definition is gone, so whatever has its name now is another value.
            (Class::Value, None) if old.sections[section].values.contains_key(name) => !word.key,
            _ => own_key(word),
        }
    }

    /// Looks closer at two words that have the same key.
    fn compare_words(
        &self,
        side: &Side,
        index: usize,
        to: &Word,
        spelled: &[u8],
        change: &mut Change,
    ) {
        let Comparison { old, new, leeway, .. } = &self.comparison;
        let (line, from) = (side.line, &side.words[index]);
        let (old_text, new_text) = (old.word(from), new.word(to));
        let named =
            |name: &str, meaning: &str| Some(Cause::new(&[name.as_bytes()], meaning.to_owned()));
        let is_spelled = || has_word(spelled, old_text);
        let section = old.section_of(line);
        match from.class {
            Class::Value if self.passed_on(old.lines[line].section, bare(old_text)).is_some() => {
                change.add(Change::no_op_dropped().causes.pop())
            }
            _ if old_text == new_text => {}
            Class::Plain => {}
            Class::Result | Class::Value if !is_spelled() => {}
            Class::Result | Class::Value => match self.likeness(line) {
                Likeness::Agrees if leeway.renames(section.language, bare(old_text), bare(new_text)) => {}
                Likeness::Differs => change.add(None),
                _ if section.values.get(bare(old_text)) == Some(&true) => change.add(named(
                    "blocks-renamed",
                    "Blocks have other labels, one to one, and the control flow is the same.",
                )),
                _ => change.add(named(
                    "values-renamed",
                    "Values have other names or numbers, one to one, in a function that has the same instructions.",
                )),
            },
            Class::Numbered if !is_spelled() || from.key == to.key && leeway.renumbers() => {}
            Class::Numbered if from.key != to.key => change.add(None),
            Class::Numbered => change.add(match from.kind {
                Kind::Hash => named("attribute-groups-renumbered", "An attribute group has another number and the same attributes."),
                Kind::Global => named("globals-renumbered", "A nameless global has another number and the same definition."),
                _ => named("metadata-renumbered", "A metadata node has another number and the same content."),
            }),
            Class::Register => {
                let index = old.lines[line].section;
                let renaming = self.facts[index].registers.get_or_init(|| {
                    self.is_parallel(index).then(|| Renaming::of(&self.comparison, index, self.test))?
                });
                change.add(renaming.as_ref().and_then(|_| named(
                    "registers-renamed",
                    "Registers are exchanged one to one throughout a function. None of them is live in or out, or fixed by a call.",
                )));
            }
            Class::BlockAddress => {
                let function = old.word(&side.words[index.saturating_sub(2)]);
                let owner = old.sections.iter().position(|it| it.language == Language::Ir && it.name == function);
                let renamed = owner.and_then(|owner| self.comparison.new_name(old.sections[owner].lines.start, bare(old_text)));
                change.is_unexplained |= renamed != Some(bare(new_text))
                    || !leeway.renames(Language::Ir, bare(old_text), bare(new_text));
            }
            Class::Line => change.is_unexplained |= !leeway.is_same_line(old_text, new_text),
            Class::Column => {
                change.is_unexplained |= !leeway.moves_columns(old.word(&side.words[index.saturating_sub(1)]));
            }
            Class::IrName => change.is_unexplained |= !leeway.renames_operand(old_text, new_text),
        }
    }
}

/// Words that need a closer look have one key for their whole class.
fn own_key(word: &Word) -> u64 {
    match word.class {
        Class::Plain | Class::Result | Class::Value | Class::Line => word.key,
        class => hash((class as u8, word.kind == Kind::Hash)),
    }
}

/// Whether `text` has `word`, and not only as a part of a longer name.
pub(super) fn has_word(text: &[u8], word: &[u8]) -> bool {
    let continues = |byte: Option<&u8>| byte.is_some_and(|&byte| is_name_byte(byte));
    let starts_alone = |at: usize| !continues(word.first()) || !continues(text[..at].last());
    text.find_iter(word).any(|at| starts_alone(at) && !continues(text.get(at + word.len())))
}
