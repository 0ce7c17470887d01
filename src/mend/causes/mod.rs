//! Says how a line of the old output differs from its counterpart, in causes that have a name.
//!
//! A cause's name must be true of every line that it covers. So each language divides a line into a
//! core, which says what is computed from what, and modifiers, such as flags and attributes. Only
//! lines with the same core have causes, and what is not known to be a modifier is part of the core.

mod assembly;
mod cause;
mod ir;
mod line;
mod line_comparer;
mod machine;
mod mlir;
mod modifiers;
mod numbered;
mod operands;
mod registers;
mod spelling;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::BTreeSet;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::{
    Class, Comparison, CompilerOutput, Language, SectionKind, Word, bare, hash, no_ops,
};
use crate::syntax::{Kind, Tokens, is_name_byte};
pub(crate) use cause::Cause;
use cause::Owner;
pub(super) use ir::may_be_modifier;
use line::OutputLine;
use line_comparer::LineComparer;
use numbered::NumberedDefinitions;
pub(super) use registers::RegisterRenaming;
use registers::TestModule;
pub(super) use spelling::{Insertion, InsertionAnchor, SpellingChange};

/// How a line differs from its counterpart, beyond what the migration explains.
#[derive(Debug, Default)]
pub(super) struct LineDifference {
    pub causes: Vec<Cause>,
    pub is_unexplained: bool,
    /// What the causes have done to its text, apart from renaming.
    pub spellings: Vec<SpellingChange>,
}

impl LineDifference {
    pub fn unexplained() -> Self {
        Self { is_unexplained: true, ..Self::default() }
    }

    pub fn no_op_dropped() -> Self {
        Self { causes: vec![Cause::NoOpDropped], ..Self::default() }
    }

    pub fn is_none(&self) -> bool {
        self.causes.is_empty() && !self.is_unexplained
    }

    fn add(&mut self, cause: Cause) {
        if !self.causes.contains(&cause) {
            self.causes.push(cause);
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
    test: &'a [u8],
    /// By old section.
    facts: Vec<SectionFacts>,
    module: OnceCell<TestModule>,
    numbered: OnceCell<NumberedDefinitions>,
    /// The keys of the words of the old and the new output.
    words: OnceCell<[FxHashSet<u64>; 2]>,
    spellings: OnceCell<BTreeSet<SpellingChange>>,
}

#[derive(Default)]
struct SectionFacts {
    /// The value that each dropped no-op passed on, by its result. Neither has a sigil.
    passed_on: OnceCell<FxHashMap<Vec<u8>, Vec<u8>>>,
    /// The dropped no-ops that a line still uses which causes do not explain.
    unexplained_no_ops: OnceCell<FxHashSet<Vec<u8>>>,
    is_parallel: OnceCell<bool>,
    likeness: OnceCell<Likeness>,
    registers: OnceCell<Option<RegisterRenaming>>,
}

impl<'a> Explainer<'a> {
    pub fn new(comparison: Comparison<'a>, test: &'a [u8]) -> Self {
        let facts = comparison.old.sections.iter().map(|_| SectionFacts::default()).collect();
        let (module, numbered, words, spellings) = Default::default();
        Self { comparison, test, facts, module, numbered, words, spellings }
    }

    /// How an old line has changed. A new name counts only if `spelled`, the literal text of a
    /// check, has the old one.
    pub fn change(&self, line: usize, spelled: &[u8]) -> LineDifference {
        let Some(partner) = self.comparison.partner(line) else {
            return LineDifference::unexplained();
        };
        let old = OutputLine::new(&self.comparison.old, line);
        let new = OutputLine::new(&self.comparison.new, partner);
        let compare =
            |old: &OutputLine, new: &OutputLine| LineComparer::compare(self, old, new, spelled);
        let rearranged = || {
            let (words, cause) = operands::reordered(&old, &new, |word| self.key(line, word))
                .or_else(|| operands::with_geps(&old))?;
            let mut change = compare(&old.with_words(words), &new)?;
            let opcode = old.text(old.opcode()?);
            change.spellings.extend(match cause {
                Cause::SumBecomesGep => vec![SpellingChange::rearranged(&[b"inttoptr"])],
                Cause::PhiReordered => vec![SpellingChange::rearranged(&[opcode, b"]"])],
                _ => [", %", ", [["]
                    .map(|it| SpellingChange::rearranged(&[opcode, it.as_bytes()]))
                    .into(),
            });
            change.add(cause);
            Some(change)
        };
        let without_result = || {
            let [old_words, new_words] = mlir::without_none_result(&old, &new)?;
            let mut change = compare(&old.with_words(old_words), &new.with_words(new_words))?;
            change.spellings.push(SpellingChange::replaced(b"-> none", b"-> ()"));
            change
                .spellings
                .push(SpellingChange::rearranged(&[&[b"= ", old.text(old.opcode()?)].concat()]));
            change.add(Cause::NoneResultDropped);
            Some(change)
        };
        compare(&old, &new)
            .or_else(rearranged)
            .or_else(without_result)
            .unwrap_or_else(LineDifference::unexplained)
    }

    /// The likeness of the section that holds an old line.
    pub fn likeness(&self, line: usize) -> Likeness {
        let old = &self.comparison.old;
        let of_line = |line| match self.comparison.partner(line).map(|_| self.change(line, b"")) {
            None if self.dropped_no_op(line).is_some() => Likeness::Explained,
            None => Likeness::Agrees,
            Some(change) if change.is_unexplained => Likeness::Differs,
            Some(change) if change.is_none() => Likeness::Agrees,
            Some(_) => Likeness::Explained,
        };
        *self.facts[old.lines[line].section].likeness.get_or_init(|| {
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
        let section = old.section_of(line);
        if !is_gone || section.language != Language::Ir || section.kind != SectionKind::Function {
            return None;
        }
        let tokens = Tokens::of(old.line(line));
        let (result, operand) = no_ops::any(&tokens)?;
        let operand = tokens.text_of(operand).strip_prefix(b"%")?;
        Some((bare(tokens.text(result)).to_vec(), operand.to_vec()))
    }

    /// Whether an old line is a dropped no-op, and each line that used it now names its operand.
    pub fn is_bypassed_no_op(&self, line: usize) -> bool {
        let (comparison, old) = (&self.comparison, &self.comparison.old);
        let Some((result, _)) = self.dropped_no_op(line) else { return false };
        let section = old.lines[line].section;
        let unexplained = self.facts[section].unexplained_no_ops.get_or_init(|| {
            let mut unexplained = FxHashSet::default();
            for line in old.sections[section].lines.clone() {
                let values = old.lines[line].words.iter().filter(|it| it.class == Class::Value);
                let names = values.map(|word| bare(old.word(word)));
                let used: Vec<_> =
                    names.filter(|it| self.passed_on(section, it).is_some()).collect();
                let is_printed = comparison.partner(line).is_some();
                if is_printed && !used.is_empty() && self.change(line, b"").is_unexplained {
                    unexplained.extend(used.into_iter().map(Vec::from));
                }
            }
            unexplained
        });
        !unexplained.contains(&result)
    }

    /// What causes have done to the text of any line of the output, apart from renaming.
    pub fn spelling_changes(&self) -> &BTreeSet<SpellingChange> {
        self.spellings.get_or_init(|| {
            let Comparison { old, new, .. } = &self.comparison;
            let differs = |&line: &usize| {
                self.comparison.partner(line).is_some_and(|it| old.line(line) != new.line(it))
            };
            let lines = (0..old.lines.len()).filter(differs);
            lines.flat_map(|line| self.change(line, b"").spellings).collect()
        })
    }

    /// How the registers of an old section are renamed, if that is shown to be harmless.
    pub fn register_renaming(&self, section: usize) -> Option<&RegisterRenaming> {
        let renaming = self.facts[section].registers.get_or_init(|| {
            let is_assembly = self.comparison.old.sections[section].language == Language::Assembly;
            if !is_assembly || !self.is_parallel(section) {
                return None;
            }
            let module =
                self.module.get_or_init(|| TestModule::new(self.test, &self.comparison.old.text));
            RegisterRenaming::prove(self, section, module)
        });
        renaming.as_ref()
    }

    /// The value that a name of an old section stands for, if it is that of a dropped no-op.
    pub fn passed_on(&self, section: usize, name: &[u8]) -> Option<&[u8]> {
        let passed_on = self.facts[section].passed_on.get_or_init(|| {
            let lines = self.comparison.old.sections[section].lines.clone();
            no_ops::ends_of_chains(lines.filter_map(|line| self.dropped_no_op(line)).collect())
        });
        passed_on.get(name).map(Vec::as_slice)
    }

    /// Whether no line of a section has come, gone or moved, but for no-ops, and no two of its
    /// values have become one.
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
                && self.keeps_values_apart(section)
        })
    }

    /// Only machine IR can define a name twice, and so give two values the same one.
    fn keeps_values_apart(&self, section: usize) -> bool {
        let section = &self.comparison.old.sections[section];
        let mut seen = FxHashSet::default();
        let mut names = section
            .values
            .keys()
            .filter_map(|it| self.comparison.new_name(section.lines.start, it));
        section.language != Language::Machine || names.all(|name| seen.insert(name))
    }

    /// What a word of an old line must equal in the new one.
    fn key(&self, line: usize, word: &Word) -> u64 {
        if !matches!(word.class, Class::Result | Class::Value) {
            return own_key(word);
        }
        let old = &self.comparison.old;
        let (section, name) = (old.lines[line].section, bare(old.word(word)));
        let name =
            self.passed_on(section, name).filter(|_| word.class == Class::Value).unwrap_or(name);
        match self.comparison.new_name(line, name) {
            Some(renamed) => hash(renamed),
            // Its definition is gone, so whatever has its name now is another value.
            None if word.class == Class::Value
                && old.sections[section].values.contains_key(name) =>
            {
                !word.key
            }
            None => hash(name),
        }
    }

    fn numbered(&self) -> &NumberedDefinitions {
        self.numbered.get_or_init(|| NumberedDefinitions::new(&self.comparison))
    }

    /// Whether the new output has `new` and never `old`, and the old output the reverse.
    fn is_replaced_everywhere(&self, old: &Word, new: &Word) -> bool {
        let keys = |listing: &CompilerOutput| {
            listing.lines.iter().flat_map(|line| &line.words).map(|word| word.key).collect()
        };
        let [before, after] =
            self.words.get_or_init(|| [keys(&self.comparison.old), keys(&self.comparison.new)]);
        !after.contains(&old.key) && !before.contains(&new.key)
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
