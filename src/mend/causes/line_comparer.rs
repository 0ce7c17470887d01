//! Compares one line with its counterpart: first the cores, word by word, and then the modifiers.

use bstr::ByteSlice;

use super::line::{DividedLine, Modifier, OutputLine};
use super::modifiers::{self, PairedModifiers};
use super::{Cause, Explainer, Likeness, LineDifference, SpellingChange};
use super::{assembly, has_word, ir, mlir, own_key};
use crate::mend::compare::{Class, Comparison, Language, bare};
use crate::syntax::{Kind, contains};

/// Each method returns nothing if the lines differ in a way that no cause covers.
pub(super) struct LineComparer<'a> {
    explainer: &'a Explainer<'a>,
    old: &'a OutputLine<'a>,
    new: &'a OutputLine<'a>,
    /// The literal text of the check that looks at the line.
    spelled: &'a [u8],
    change: LineDifference,
}

impl<'a> LineComparer<'a> {
    /// Nothing, unless the two are the same instruction on the same operands. Even then the result
    /// is unexplained if it rests on a renaming that the rest of the function does not bear out.
    pub fn compare(
        explainer: &'a Explainer<'a>,
        old: &'a OutputLine<'a>,
        new: &'a OutputLine<'a>,
        spelled: &'a [u8],
    ) -> Option<LineDifference> {
        let mut comparer = Self { explainer, old, new, spelled, change: LineDifference::default() };
        if old.len() == new.len() && (0..old.len()).all(|index| comparer.has_same_key(index, index))
        {
            (0..old.len()).try_for_each(|index| comparer.compare_names(index, index))?;
            return Some(comparer.change);
        }
        let (from, to) = (modifiers::divide(old), modifiers::divide(new));
        if from.core.len() != to.core.len() {
            return None;
        }
        for (&from, &to) in from.core.iter().zip(&to.core) {
            match comparer.has_same_key(from, to) {
                true => comparer.compare_names(from, to)?,
                false => comparer.explain_other_word(from, to)?,
            }
        }
        comparer.compare_modifiers(&from, &to)?;
        // Otherwise they differ in the punctuation around their modifiers, which has no name.
        Some(comparer.change).filter(|change| !change.is_none())
    }

    fn has_same_key(&self, from: usize, to: usize) -> bool {
        self.explainer.key(self.old.number, &self.old.words[from]) == own_key(&self.new.words[to])
    }

    fn compare_modifiers(&mut self, from: &DividedLine, to: &DividedLine) -> Option<()> {
        let paired = PairedModifiers::new(&from.modifiers, &to.modifiers)?;
        for [old, new] in paired.kept {
            let mut words = old.words.clone().zip(new.words.clone());
            let is_alike = old.words.len() == new.words.len()
                && words.clone().all(|(from, to)| self.has_same_key(from, to));
            if is_alike {
                words.try_for_each(|(from, to)| self.compare_names(from, to))?;
            } else {
                self.change.add(modifiers::other_value([(self.old, old), (self.new, new)])?);
                let texts =
                    (self.old.text_of(old.words.clone()), self.new.text_of(new.words.clone()));
                self.change.spellings.push(SpellingChange::replaced(texts.0, texts.1));
            }
        }
        for [first, second] in paired.reordered {
            self.change.add(Cause::AttributesReordered);
            self.change.spellings.push(SpellingChange::rearranged(&[&first.key, &second.key]));
        }
        for lost in paired.lost {
            for name in self.names_in(0, lost)? {
                self.change.add(Cause::Loses(lost.owner.clone(), name));
            }
            self.change.spellings.push(SpellingChange::removed(self.old, lost));
        }
        for gained in paired.gained {
            for name in self.names_in(1, gained)? {
                self.change.add(Cause::Gains(gained.owner.clone(), name));
            }
            self.change.spellings.push(SpellingChange::inserted(self.new, to, gained));
        }
        Some(())
    }

    /// The name of a modifier of the old (0) or new line (1). For `#7`, those of its attributes.
    fn names_in(&self, side: usize, modifier: &Modifier) -> Option<Vec<String>> {
        if modifier.key != b"#" {
            return Some(vec![modifier.name.clone()]);
        }
        let group = self.definition(side, modifier.words.start)?;
        Some(modifiers::divide(&group).modifiers.into_iter().map(|it| it.name).collect())
    }

    /// The line that defines a numbered word of the old (0) or new line (1).
    fn definition(&self, side: usize, index: usize) -> Option<OutputLine<'a>> {
        let line = [self.old, self.new][side];
        let numbered = self.explainer.numbered();
        let number = numbered.line_of(side, line.listing, line.number, line.text(index))?;
        Some(OutputLine::new(line.listing, number))
    }

    /// Two words of the core that are not the same.
    fn explain_other_word(&mut self, from: usize, to: usize) -> Option<()> {
        let (old, new) = (self.old.text(from), self.new.text(to));
        let text = |word: &[u8]| word.to_str_lossy().into_owned();
        let is_code = match self.old.language() {
            Language::Ir | Language::Prose => ir::is_code(self.old),
            Language::Mlir => mlir::is_code(self.old),
            Language::Assembly => assembly::is_instruction(self.old),
            Language::Machine => self.old.kind(0) != Kind::Label,
        };
        let is_assembly = self.old.language() == Language::Assembly;
        let mut spelling = SpellingChange::replaced(old, new);
        let cause = match [old, new].map(|word| word.strip_prefix(b"llvm.mlir.").unwrap_or(word)) {
            _ if !is_code => return None,
            [old @ b"undef", new @ b"poison"] | [old @ b"poison", new @ b"undef"]
                if !is_assembly =>
            {
                spelling = SpellingChange::replaced(old, new);
                Cause::Becomes { old: text(old), new: text(new) }
            }
            _ if is_assembly && from == 0 => assembly::respelled_mnemonic(old, new)?,
            _ if self.is_renamed_symbol(from, to) => {
                Cause::SymbolRenamed { old: text(old), new: text(new) }
            }
            _ => return None,
        };
        if let Cause::MnemonicRespelled { stem, old, new } = cause.clone() {
            spelling =
                SpellingChange::Replaced { stem: stem.into(), old: old.into(), new: new.into() };
        }
        self.change.add(cause);
        self.change.spellings.push(spelling);
        Some(())
    }

    fn is_renamed_symbol(&self, from: usize, to: usize) -> bool {
        let (old, new) = (&self.old.words[from], &self.new.words[to]);
        let names = [self.old.text(from), self.new.text(to)];
        let is_symbol = match self.old.language() {
            Language::Assembly => {
                assembly::is_call(self.old) && from == 1 && old.kind == Kind::Word
            }
            _ => old.kind == Kind::Global,
        };
        let [old_letters, new_letters] =
            names.map(|name| name.iter().filter(|byte| byte.is_ascii_alphabetic()));
        // An intrinsic is an opcode, and a symbol with another number is often another constant.
        is_symbol
            && (old.kind, old.class, new.class) == (new.kind, Class::Plain, Class::Plain)
            && !names.iter().any(|name| contains(name, "llvm."))
            && old_letters.ne(new_letters)
            && self.explainer.is_replaced_everywhere(old, new)
            // Among lines that come and go, two that differ in one word are paired by chance.
            && self.explainer.is_parallel(self.old.listing.lines[self.old.number].section)
    }

    /// Looks closer at two words that have the same key.
    fn compare_names(&mut self, from: usize, to: usize) -> Option<()> {
        let (explainer, line) = (self.explainer, self.old.number);
        let Comparison { old, leeway, .. } = &explainer.comparison;
        let (old_text, new_text) = (self.old.text(from), self.new.text(to));
        let section = old.lines[line].section;
        let is_explained = match self.old.words[from].class {
            Class::Value if explainer.passed_on(section, bare(old_text)).is_some() => {
                self.change.add(Cause::NoOpDropped);
                true
            }
            Class::Numbered => return self.compare_numbered(from, to),
            _ if old_text == new_text => true,
            Class::Plain => true,
            Class::Result | Class::Value => {
                self.explain_renaming(old_text, new_text);
                true
            }
            Class::Register => {
                let renaming = explainer.register_renaming(section);
                self.change.add(Cause::RegistersRenamed);
                renaming.is_some()
            }
            Class::BlockAddress => {
                let function = self.old.text(from.saturating_sub(2));
                let owner = old
                    .sections
                    .iter()
                    .find(|it| it.language == Language::Ir && it.name == function);
                let renamed = owner
                    .and_then(|it| explainer.comparison.new_name(it.lines.start, bare(old_text)));
                renamed == Some(bare(new_text))
                    && leeway.renames(Language::Ir, bare(old_text), bare(new_text))
            }
            Class::Line => leeway.is_same_line(old_text, new_text),
            Class::Column => leeway.moves_columns(self.old.text(from.saturating_sub(1))),
            Class::IrName => leeway.renames_operand(old_text, new_text),
        };
        is_explained.then_some(())
    }

    fn explain_renaming(&mut self, old: &[u8], new: &[u8]) {
        if !has_word(self.spelled, old) {
            return;
        }
        let (section, leeway) = (self.old.section(), self.explainer.comparison.leeway);
        match self.explainer.likeness(self.old.number) {
            Likeness::Agrees if leeway.renames(section.language, bare(old), bare(new)) => {}
            Likeness::Differs => self.change.is_unexplained = true,
            _ if section.language == Language::Prose => self.change.is_unexplained = true,
            _ if section.values.get(bare(old)) == Some(&true) => {
                self.change.add(Cause::BlocksRenamed)
            }
            _ => self.change.add(Cause::ValuesRenamed),
        }
    }

    /// A number that no check spells out may differ, and so may its content, which the check of its
    /// definition sees. But all uses of one number must still have the same one.
    fn compare_numbered(&mut self, from: usize, to: usize) -> Option<()> {
        let comparison = &self.explainer.comparison;
        let (old_text, new_text) = (self.old.text(from), self.new.text(to));
        let is_spelled = old_text != new_text && has_word(self.spelled, old_text);
        let counterpart = comparison.counterpart(self.old.number, old_text);
        let is_redirected = old_text != new_text && counterpart.as_deref() != Some(new_text);
        if !is_spelled && !is_redirected {
            return Some(());
        }
        let (old, new) = (self.definition(0, from)?, self.definition(1, to)?);
        let cause = match self.old.kind(from) {
            _ if self.old.language() == Language::Mlir => Cause::AliasesRenumbered,
            Kind::Hash => Cause::AttributeGroupsRenumbered,
            Kind::Global => Cause::GlobalsRenumbered,
            _ => Cause::MetadataRenumbered,
        };
        if self.explainer.numbered().have_same_content(comparison, [old.number, new.number]) {
            if is_spelled && !comparison.leeway.renumbers() {
                self.change.add(cause);
            }
            return Some(());
        } else if cause != Cause::AttributeGroupsRenumbered {
            return None;
        }
        // The group's own causes say what has become of the attributes of this line.
        let [from, to] = [&old, &new].map(modifiers::divide);
        let mut groups =
            LineComparer { old: &old, new: &new, change: LineDifference::default(), ..*self };
        groups.compare_modifiers(&from, &to)?;
        groups.change.causes.into_iter().for_each(|cause| self.change.add(cause));
        Some(())
    }
}
