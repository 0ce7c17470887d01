//! One line of an output, as words, and its division into a core and modifiers.

use std::ops::Range;

use bstr::ByteSlice;

use super::Owner;
use crate::mend::compare::{Class, CompilerOutput, Language, Section, Word, opcode};
use crate::syntax::Kind;

#[derive(Clone)]
pub(super) struct OutputLine<'a> {
    pub listing: &'a CompilerOutput,
    pub number: usize,
    /// They may have been put in another order.
    pub words: Vec<Word>,
}

/// A flag, attribute or attachment: something that a line can gain and still be the same instruction.
pub(super) struct Modifier {
    pub owner: Owner,
    /// Without a comma before it.
    pub words: Range<usize>,
    /// What tells it from its owner's other modifiers, such as `align` or `overflow`.
    pub key: Vec<u8>,
    /// What a cause calls it, such as `align` or `overflow<nsw>`.
    pub name: String,
    /// Whether it is surely a modifier. A word that stands where another has gone may be a predicate.
    pub is_certain: bool,
    /// How many words of the core stand before it.
    pub place: usize,
}

/// A line divided. The punctuation that only holds modifiers together is in neither part.
#[derive(Default)]
pub(super) struct DividedLine {
    /// The indices of the words that say what is computed from what.
    pub core: Vec<usize>,
    pub modifiers: Vec<Modifier>,
}

impl DividedLine {
    /// Adds a modifier that is known by its first word, and returns it for a closer description.
    pub fn add(&mut self, line: &OutputLine, owner: Owner, words: Range<usize>) -> &mut Modifier {
        let key = line.text(words.start).to_vec();
        let name = key.to_str_lossy().into_owned();
        let place = self.core.len();
        self.modifiers.push(Modifier { owner, words, key, name, is_certain: true, place });
        self.modifiers.last_mut().expect("one has just been added")
    }
}

impl<'a> OutputLine<'a> {
    pub fn new(listing: &'a CompilerOutput, number: usize) -> Self {
        Self { listing, number, words: listing.lines[number].words.clone() }
    }

    pub fn with_words(&self, words: Vec<Word>) -> Self {
        Self { listing: self.listing, number: self.number, words }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn text(&self, index: usize) -> &'a [u8] {
        self.words.get(index).map_or(b"", |word| self.listing.word(word))
    }

    /// Some words, with what stands between them.
    pub fn text_of(&self, words: Range<usize>) -> &'a [u8] {
        let words = self.words.get(words).unwrap_or_default();
        let ends = words.first().zip(words.last());
        ends.and_then(|(first, last)| self.listing.text.get(first.span.start..last.span.end))
            .unwrap_or_default()
    }

    pub fn is(&self, index: usize, text: &str) -> bool {
        self.text(index) == text.as_bytes()
    }

    pub fn kind(&self, index: usize) -> Kind {
        self.words.get(index).map_or(Kind::Space, |word| word.kind)
    }

    pub fn class(&self, index: usize) -> Option<Class> {
        self.words.get(index).map(|word| word.class)
    }

    pub fn section(&self) -> &'a Section {
        self.listing.section_of(self.number)
    }

    pub fn language(&self) -> Language {
        self.section().language
    }

    /// The index of the word that says what the line does.
    pub fn opcode(&self) -> Option<usize> {
        opcode(self.listing, self.number)
    }

    /// Whether a word follows the one before it without a blank.
    pub fn is_joined(&self, index: usize) -> bool {
        let words = self.words.get(index.wrapping_sub(1)).zip(self.words.get(index));
        words.is_some_and(|(before, word)| before.span.end == word.span.start)
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    pub fn nesting(&self, index: usize) -> isize {
        match self.kind(index) {
            Kind::Open(_) => 1,
            Kind::Close(_) => -1,
            _ => 0,
        }
    }

    /// The index after a word or, if it opens a bracket, after the closing one.
    pub fn skip(&self, start: usize) -> usize {
        let mut depth = 0;
        let closes = |&index: &usize| {
            depth += self.nesting(index);
            depth <= 0
        };
        (start..self.len()).find(closes).map_or(self.len().max(start + 1), |end| end + 1)
    }

    /// The index after a word and the brackets that are joined to it, as in `range(i8 0, 2)`.
    pub fn skip_with_arguments(&self, start: usize) -> usize {
        match self.nesting(start + 1) == 1 && self.is_joined(start + 1) {
            true => self.skip(start + 1),
            false => start + 1,
        }
    }

    /// The first comma or closing bracket from `start` on that is in no bracket opened since.
    pub fn operand_end(&self, start: usize) -> usize {
        let mut index = start;
        while index < self.len() && self.kind(index) != Kind::Comma && self.nesting(index) >= 0 {
            index = self.skip(index);
        }
        index
    }
}
