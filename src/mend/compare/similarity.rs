//! Pairs lines by how much they have in common: their words, and what they use and are used by.

use rustc_hash::FxHashMap;

use super::listing::{Class, CompilerOutput, bare, hash};
use super::pairing::opcode;
use crate::syntax::{Kind, number};

/// Lines with different opcodes are paired only if they share so much of their words.
const LEAST_SIMILARITY: f32 = 0.45;
/// The opcode, strings and symbols say most about a line, so each counts as so many words.
const WEIGHT: u64 = 3;

/// What a line is recognised by. Both lists are sorted sets of hashes.
#[derive(Default)]
pub(super) struct LineFeatures {
    opcode: Option<u64>,
    words: Vec<u64>,
    /// The lines that define its operands, and those that use its results.
    neighbours: Vec<u64>,
}

impl LineFeatures {
    /// Those of one line, without its neighbours.
    pub fn of(listing: &CompilerOutput, line: usize) -> Self {
        let (opcode, mut words) = (opcode(listing, line), Vec::new());
        for (index, word) in listing.lines[line].words.iter().enumerate() {
            let text = listing.word(word);
            let counts = match word.class {
                Class::Plain | Class::Numbered => text.iter().any(u8::is_ascii_alphanumeric),
                Class::Result => number(bare(text)).is_none(),
                _ => false,
            };
            if !counts {
                continue;
            }
            let is_telling =
                Some(index) == opcode || matches!(word.kind, Kind::String | Kind::Global);
            words.extend(
                (0..if is_telling { WEIGHT } else { 1 }).map(|it| word.key.wrapping_add(it)),
            );
            if is_telling {
                // A renamed symbol or operation often keeps some parts of its name.
                let parts = text.split(|byte| !byte.is_ascii_alphanumeric());
                words.extend(parts.filter(|part| !part.is_empty()).take(8).map(hash));
            }
        }
        words.sort_unstable();
        words.dedup();
        // An operation of MLIR may have moved to another dialect.
        let name = |index: usize| {
            listing
                .word(&listing.lines[line].words[index])
                .rsplit(|&it| it == b'.')
                .next()
                .map(hash)
        };
        let opcode = opcode.and_then(name);
        Self { opcode, words, neighbours: Vec::new() }
    }

    /// Those of each of `lines`.
    pub fn of_all(listing: &CompilerOutput, lines: &[usize]) -> Vec<Self> {
        let mut all: Vec<Self> = lines.iter().map(|&line| Self::of(listing, line)).collect();
        let places: FxHashMap<usize, usize> = lines.iter().copied().zip(0..).collect();
        let signature = |line: usize| {
            let words = &listing.lines[line].words;
            let telling = words.iter().find(|it| matches!(it.kind, Kind::String | Kind::Global));
            hash((opcode(listing, line).map(|it| words[it].key), telling.map(|it| it.key)))
        };
        let signatures: Vec<u64> = lines.iter().map(|&line| signature(line)).collect();
        for (user, &line) in lines.iter().enumerate() {
            for (_, definition) in operands(listing, line) {
                if let Some(&defining) = definition.and_then(|it| places.get(&it)) {
                    all[user].neighbours.push(signatures[defining]);
                    all[defining].neighbours.push(!signatures[user]);
                }
            }
        }
        for features in &mut all {
            features.neighbours.sort_unstable();
            features.neighbours.dedup();
        }
        all
    }

    /// The share of their words that two lines have in common, from 0 to 1.
    pub fn similarity(&self, other: &Self) -> f32 {
        share_in_common(&self.words, &other.words)
    }

    pub fn has_opcode_of(&self, other: &Self) -> bool {
        self.opcode == other.opcode
    }

    /// Whether it is only punctuation, such as the end of a region.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// What pairing two lines is worth, if they may be paired at all.
    pub fn worth(&self, other: &Self, are_equal: bool) -> Option<f32> {
        let words = if are_equal { 1.25 } else { self.similarity(other) };
        let may_pair = words >= LEAST_SIMILARITY || words > 0.0 && self.has_opcode_of(other);
        let weight = if self.is_empty() { 0.5 } else { 1.0 };
        may_pair.then(|| {
            let bonus = if self.has_opcode_of(other) { 0.2 } else { 0.0 };
            weight * (words * words + bonus)
                + 0.5 * share_in_common(&self.neighbours, &other.neighbours)
        })
    }
}

/// The values that a line uses, without their sigils, each with the line that defines it.
pub(super) fn operands(listing: &CompilerOutput, line: usize) -> Vec<(&[u8], Option<usize>)> {
    let uses = listing.lines[line].words.iter().filter(|word| word.class == Class::Value);
    let names = uses.map(|word| bare(listing.word(word)));
    names.map(|name| (name, listing.definition_of(line, name))).collect()
}

fn share_in_common(left: &[u64], right: &[u64]) -> f32 {
    let (mut here, mut there, mut common) = (0, 0, 0);
    while let (Some(one), Some(other)) = (left.get(here), right.get(there)) {
        common += usize::from(one == other);
        here += usize::from(one <= other);
        there += usize::from(other <= one);
    }
    2.0 * common as f32 / (left.len() + right.len()).max(1) as f32
}

/// The pairs of a row and a column, in rising order of both, whose worths have the highest sum.
pub(super) fn best_pairs(
    rows: usize,
    columns: usize,
    worth: impl Fn(usize, usize) -> Option<f32>,
) -> Vec<(usize, usize)> {
    // The best sum for what follows each pair of places, and whether that pair is part of it.
    let width = columns + 1;
    let mut best = vec![(0.0f32, false); (rows + 1) * width];
    for row in (0..rows).rev() {
        for column in (0..columns).rev() {
            let at = row * width + column;
            let skipped = best[at + width].0.max(best[at + 1].0);
            best[at] = match worth(row, column).map(|worth| worth + best[at + width + 1].0) {
                Some(paired) if paired >= skipped => (paired, true),
                _ => (skipped, false),
            };
        }
    }
    let (mut row, mut column, mut pairs) = (0, 0, Vec::new());
    while row < rows && column < columns {
        let at = row * width + column;
        if best[at].1 {
            pairs.push((row, column));
            (row, column) = (row + 1, column + 1);
        } else if best[at + width].0 >= best[at + 1].0 {
            row += 1;
        } else {
            column += 1;
        }
    }
    pairs
}

/// The longest selection of `items` whose keys never fall.
pub(crate) fn rising<T: Copy>(items: &[T], key: impl Fn(T) -> usize) -> Vec<T> {
    // For each length, the item that ends the best selection of that length.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::with_capacity(items.len()));
    for (index, &item) in items.iter().enumerate() {
        let length = ends.partition_point(|&end| key(items[end]) <= key(item));
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let chosen = std::iter::successors(ends.last().copied(), |&index| before[index]);
    let mut chosen: Vec<T> = chosen.map(|index| items[index]).collect();
    chosen.reverse();
    chosen
}
