//! Tells whether `!7`, `#7`, `@7` or an alias has the content of another, through all that it refers to.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::mend::compare::{Class, Comparison, CompilerOutput, SectionKind};

/// The lines of an old and a new definition.
type DefinitionPair = [usize; 2];

pub(super) struct NumberedDefinitions {
    /// For each output, the line that defines a name, by its part of the output.
    lines: [FxHashMap<(usize, Vec<u8>), usize>; 2],
    known: RefCell<FxHashMap<DefinitionPair, bool>>,
}

impl NumberedDefinitions {
    pub fn new(comparison: &Comparison) -> Self {
        let of = |listing: &CompilerOutput| {
            let sections = listing.sections.iter().filter(|it| it.kind == SectionKind::Numbered);
            sections.map(|it| ((it.part, it.name.clone()), it.lines.start)).collect()
        };
        Self { lines: [of(&comparison.old), of(&comparison.new)], known: RefCell::default() }
    }

    /// The line that defines a name which a line of the old (0) or the new output (1) mentions.
    pub fn line_of(
        &self,
        side: usize,
        listing: &CompilerOutput,
        line: usize,
        name: &[u8],
    ) -> Option<usize> {
        self.lines[side].get(&(listing.section_of(line).part, name.to_vec())).copied()
    }

    /// Nodes may refer to each other in cycles, so two are taken to be equal until a word differs.
    pub fn have_same_content(&self, comparison: &Comparison, first: DefinitionPair) -> bool {
        let mut known = self.known.borrow_mut();
        // Each pair that is assumed, with the pair that has led to it.
        let mut referrers = FxHashMap::from_iter([(first, None)]);
        let mut pending = vec![first];
        while let Some(pair) = pending.pop() {
            let operands = match known.get(&pair) {
                Some(true) => continue,
                Some(false) => None,
                None => self.operands_if_alike(comparison, pair),
            };
            let Some(operands) = operands else {
                let path = std::iter::successors(Some(pair), |pair| referrers[pair]);
                known.extend(path.map(|pair| (pair, false)));
                return false;
            };
            for operand in operands {
                referrers.entry(operand).or_insert_with(|| {
                    pending.push(operand);
                    Some(pair)
                });
            }
        }
        known.extend(referrers.into_keys().map(|pair| (pair, true)));
        true
    }

    /// The definitions that two lines refer to, if the lines are equal in all else.
    fn operands_if_alike(
        &self,
        comparison: &Comparison,
        [from, to]: DefinitionPair,
    ) -> Option<FxHashSet<DefinitionPair>> {
        let Comparison { old, new, leeway, .. } = comparison;
        let (old_words, new_words) = (&old.lines[from].words, &new.lines[to].words);
        let mut operands = FxHashSet::default();
        for (old_word, new_word) in old_words.iter().zip(new_words) {
            let (old_text, new_text) = (old.word(old_word), new.word(new_word));
            // The key of a `distinct` node also tells it from its twins.
            if old_word.key != new_word.key
                || old_word.class == Class::Line && !leeway.is_same_line(old_text, new_text)
            {
                return None;
            }
            if old_word.class == Class::Numbered {
                let lines =
                    self.line_of(0, old, from, old_text).zip(self.line_of(1, new, to, new_text));
                operands.extend(lines.map(<[usize; 2]>::from));
            }
        }
        (old_words.len() == new_words.len()).then_some(operands)
    }
}
