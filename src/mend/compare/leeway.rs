//! What a compiler may print otherwise only because the migration has edited the test.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::language::Language;
use super::listing::{CompilerOutput, Strictness, bare};
use crate::mend::Versions;
use crate::pipeline::Respelling;
use crate::syntax::number;

pub(crate) struct Leeway<'a> {
    versions: &'a Versions<'a>,
    /// Whether the test has lost its pointee types, and with them casts and their names.
    crosses_pointers: bool,
    /// Whether the migration has added or removed something that has a number.
    renumbers: bool,
    /// The operands of the casts that the test had, by the casts' names. Neither has a sigil.
    casts: FxHashMap<Vec<u8>, Vec<Vec<u8>>>,
    /// The names that the test gives to values and blocks now.
    names: FxHashSet<Vec<u8>>,
}

impl<'a> Leeway<'a> {
    pub fn new(versions: &'a Versions<'a>, respelling: &Respelling) -> Self {
        let crosses_pointers = respelling.crosses_pointers;
        let sections = |text: &[u8]| match crosses_pointers {
            true => CompilerOutput::new(text.to_vec(), Strictness::OutputAcrossPointers).sections,
            false => Vec::new(),
        };
        let mut casts = FxHashMap::<_, Vec<_>>::default();
        for (cast, operand) in
            sections(&respelling.test).into_iter().flat_map(|section| section.no_ops)
        {
            casts.entry(bare(&cast).to_vec()).or_default().push(bare(&operand).to_vec());
        }
        let names = sections(versions.present).into_iter().flat_map(|it| it.values.into_keys());
        let renumbers =
            crosses_pointers || respelling.drops_lines() || versions.has_other_statements();
        Self { versions, crosses_pointers, renumbers, casts, names: names.collect() }
    }

    pub fn strictness(&self) -> Strictness {
        if self.crosses_pointers { Strictness::OutputAcrossPointers } else { Strictness::Output }
    }

    pub fn crosses_pointers(&self) -> bool {
        self.crosses_pointers
    }

    /// Whether `!7` may have become `!6`.
    pub fn renumbers(&self) -> bool {
        self.renumbers
    }

    /// Whether a value may have another name, in a function that is otherwise the same.
    pub fn renames(&self, language: Language, old: &[u8], new: &[u8]) -> bool {
        let are_numbers = number(old).is_some() && number(new).is_some();
        language != Language::Assembly && (self.crosses_pointers || self.renumbers && are_numbers)
    }

    /// Whether two words name the same line of the test, which may have moved.
    pub fn is_same_line(&self, old: &[u8], new: &[u8]) -> bool {
        match line_in(old).zip(line_in(new)) {
            Some((old, new)) => old == new || self.versions.lines.to_present(old) == Some(new),
            None => old == new,
        }
    }

    /// Whether a message about this line of the original may point to another column.
    pub fn moves_columns(&self, line: &[u8]) -> bool {
        line_in(line).is_some_and(|line| self.versions.is_edited(line))
    }

    /// Whether the memory operand `%ir.old` may have become `%ir.new`.
    pub fn renames_operand(&self, old: &[u8], new: &[u8]) -> bool {
        let [old, new] = [old, new].map(|word| word.split_once_str(".").map_or(word, |it| it.1));
        let is_operand = |operands: &Vec<Vec<u8>>| {
            operands.iter().any(|operand| operand == new || number(operand).is_some())
        };
        match self.casts.get(old) {
            _ if !self.crosses_pointers => false,
            Some(operands) if is_operand(operands) => true,
            // A name that the test does not have is one that the compiler made up.
            None if !self.names.contains(old) => true,
            _ => number(old).is_some() && number(new).is_some() && !self.casts.is_empty(),
        }
    }
}

/// The line of the test in `12`, `12:` or `@__omp_offloading_1_2_f_l12`.
fn line_in(word: &[u8]) -> Option<usize> {
    let rest = word.rsplit_once_str("_l").map_or(word, |(_, rest)| rest);
    number(&rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()])
}

/// Clang names an OpenMP region by its file's inode and its line, which any rewrite changes.
pub(super) fn without_source_position(name: &[u8]) -> Vec<u8> {
    let Some((before, rest)) = name.split_once_str("__omp_offloading_") else {
        return name.to_vec();
    };
    let function = rest.splitn_str(3, "_").last().unwrap_or_default();
    let (function, line) = function.rsplit_once_str("_l").unwrap_or((function, b""));
    [before, function, line.trim_start_with(|letter| letter.is_ascii_digit())].concat()
}
