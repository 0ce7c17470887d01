//! Finds the counterpart of each section, line, value and numbered thing of the old output.

mod by_content;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffTag};

use super::language::Language;
use super::listing::{Class, CompilerOutput, Line, LineRole, Section, Word, bare, hash};
use super::sections::SectionKind;
use super::similarity::{LineFeatures, best_pairs, operands};
use crate::ir::Opcode;
use crate::syntax::{Kind, diff_slices, number};

const MOST_FUNCTIONS_COMPARED: usize = 1 << 16;
const LEAST_SIMILARITY_OF_HEADS: f32 = 0.6;

#[derive(Default)]
pub(super) struct Pairing {
    /// By line of the old output.
    pub partners: Vec<Option<usize>>,
    /// By line of the new output.
    pub origins: Vec<Option<usize>>,
    /// The old lines whose counterparts stand elsewhere in their function.
    pub moved: FxHashSet<usize>,
    /// By old section.
    pub sections: Vec<Option<usize>>,
    /// The counterpart of each value and block. Both are the line of the definition, and the bare name.
    pub names: FxHashMap<(usize, Vec<u8>), (usize, Vec<u8>)>,
    /// The new name of each `!7`, `#7`, `@7` and alias, by its part of the output and its old name.
    pub numbers: FxHashMap<(usize, Vec<u8>), Vec<u8>>,
}

/// How much of two lines must be equal. Each level pairs what the one before has left between its pairs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MatchLevel {
    /// All but the numbers that a compiler hands out.
    Text,
    /// All but names and registers.
    Shape,
    Opcode,
    /// The name of the result.
    Result,
}

struct Pairer<'a> {
    old: &'a CompilerOutput,
    new: &'a CompilerOutput,
    pairing: Pairing,
}

impl Pairing {
    pub fn new(old: &CompilerOutput, new: &CompilerOutput) -> Self {
        let pairing = Self {
            partners: vec![None; old.lines.len()],
            origins: vec![None; new.lines.len()],
            sections: vec![None; old.sections.len()],
            ..Self::default()
        };
        let mut pairer = Pairer { old, new, pairing };
        pairer.pair_sections();
        pairer.pair_numbered();
        pairer.pair_inessential();
        pairer.pair_names();
        pairer.pairing
    }
}

impl Pairer<'_> {
    fn link(&mut self, old: usize, new: usize) {
        (self.pairing.partners[old], self.pairing.origins[new]) = (Some(new), Some(old));
    }

    fn pair_sections(&mut self) {
        let (old, new) = (self.old, self.new);
        // If a module has come or gone, nothing tells which.
        let last_part = |listing: &CompilerOutput| listing.sections.last().map_or(0, |it| it.part);
        let part =
            |section: &Section| if last_part(old) == last_part(new) { section.part } else { 0 };
        let identity = |section: &Section| (part(section), section.language, section.name.clone());
        let mut unpaired = FxHashMap::<_, VecDeque<usize>>::default();
        let has_a_name =
            |section: &Section| !section.name.is_empty() && section.kind != SectionKind::Numbered;
        for (index, section) in new.sections.iter().enumerate().filter(|(_, it)| has_a_name(it)) {
            unpaired.entry(identity(section)).or_default().push_back(index);
        }
        for (section, partner) in old.sections.iter().zip(&mut self.pairing.sections) {
            *partner = unpaired.get_mut(&identity(section)).and_then(VecDeque::pop_front);
        }
        self.pair_renamed_functions();
        let essential = |listing: &CompilerOutput, sections: &[usize]| -> Vec<usize> {
            let lines = sections.iter().map(|&section| listing.sections[section].lines.clone());
            lines.flat_map(|lines| listing.essential(lines)).collect()
        };
        for index in 0..old.sections.len() {
            if let Some(partner) = self.pairing.sections[index] {
                self.align(&essential(old, &[index]), &essential(new, &[partner]));
            }
        }
        for kind in [SectionKind::Definition, SectionKind::Run] {
            let mut by_part = BTreeMap::<usize, [Vec<usize>; 2]>::new();
            for (side, sections) in
                self.unpaired_sections(|it| it.kind == kind).into_iter().enumerate()
            {
                let listing = [old, new][side];
                for section in sections {
                    let part = part(&listing.sections[section]);
                    by_part.entry(part).or_default()[side].extend(essential(listing, &[section]));
                }
            }
            for [gone, come] in by_part.into_values() {
                match kind {
                    SectionKind::Definition => self.pair_by_content(&gone, &come, false),
                    _ => self.align(&gone, &come),
                }
            }
        }
    }

    /// As many functions gone as have come are taken to have been renamed. Otherwise their heads must be alike.
    fn pair_renamed_functions(&mut self) {
        let [gone, come] = self.unpaired_sections(|section| section.kind == SectionKind::Function);
        let pairs = if gone.len() == come.len() {
            (0..gone.len()).map(|index| (index, index)).collect()
        } else if gone.len() * come.len() > MOST_FUNCTIONS_COMPARED {
            Vec::new()
        } else {
            let [before, now] =
                [(self.old, &gone), (self.new, &come)].map(|(listing, sections)| {
                    let head =
                        |&it: &usize| LineFeatures::of(listing, listing.sections[it].lines.start);
                    Vec::from_iter(sections.iter().map(head))
                });
            best_pairs(gone.len(), come.len(), |from, to| {
                Some(before[from].similarity(&now[to]))
                    .filter(|&it| it >= LEAST_SIMILARITY_OF_HEADS)
            })
        };
        for (from, to) in pairs {
            self.pairing.sections[gone[from]] = Some(come[to]);
        }
    }

    fn unpaired_sections(&self, wanted: impl Fn(&Section) -> bool) -> [Vec<usize>; 2] {
        let taken: FxHashSet<usize> = self.pairing.sections.iter().flatten().copied().collect();
        let gone = (0..self.old.sections.len()).filter(|&index| {
            self.pairing.sections[index].is_none() && wanted(&self.old.sections[index])
        });
        let come = (0..self.new.sections.len())
            .filter(|index| !taken.contains(index) && wanted(&self.new.sections[*index]));
        [gone.collect(), come.collect()]
    }

    fn keys(&self, old: &[usize], new: &[usize], level: MatchLevel) -> [Vec<u64>; 2] {
        [(self.old, old), (self.new, new)]
            .map(|(listing, lines)| lines.iter().map(|&line| key(listing, line, level)).collect())
    }

    fn align(&mut self, old: &[usize], new: &[usize]) {
        let Some(&first) = old.first().filter(|_| !new.is_empty()) else { return };
        let has_registers =
            matches!(self.old.section_of(first).language, Language::Assembly | Language::Machine);
        // A diff would be misled by lines that are equal by chance once registers are renamed.
        let [old_opcodes, new_opcodes] = self.keys(old, new, MatchLevel::Opcode);
        let is_parallel =
            old_opcodes == new_opcodes && (has_registers || !self.are_reordered(old, new));
        if is_parallel || (old.len(), new.len()) == (1, 1) {
            old.iter().zip(new).for_each(|(&old, &new)| self.link(old, new));
        } else if has_registers {
            self.refine(old, new, MatchLevel::Text, MatchLevel::Result);
        } else {
            self.pair_by_content(old, new, true);
        }
    }

    /// Whether lines with the same opcode have changed places, as constants and allocations often do.
    fn are_reordered(&self, old: &[usize], new: &[usize]) -> bool {
        let [old_keys, new_keys] = self.keys(old, new, MatchLevel::Shape);
        let differing = || old_keys.iter().zip(&new_keys).filter(|(from, to)| from != to);
        let come: FxHashSet<u64> = differing().map(|(_, to)| *to).collect();
        differing().any(|(from, _)| come.contains(from))
    }

    fn refine(&mut self, old: &[usize], new: &[usize], level: MatchLevel, last: MatchLevel) {
        if old.is_empty() || new.is_empty() {
            return;
        }
        let [old_keys, new_keys] = self.keys(old, new, level);
        let mut gaps = Vec::new();
        for operation in diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
            match operation.as_tag_tuple() {
                (DiffTag::Equal, from, to) => {
                    from.zip(to).for_each(|(from, to)| self.link(old[from], new[to]));
                }
                (DiffTag::Replace, from, to) => gaps.push((from, to)),
                _ => {}
            }
        }
        let next = match level {
            MatchLevel::Text => {
                self.pair_moved([old, new], [&old_keys, &new_keys]);
                MatchLevel::Shape
            }
            MatchLevel::Shape => MatchLevel::Opcode,
            MatchLevel::Opcode | MatchLevel::Result => MatchLevel::Result,
        };
        for (from, to) in gaps {
            let Pairing { partners, origins, .. } = &self.pairing;
            let from: Vec<_> =
                old[from].iter().copied().filter(|&it| partners[it].is_none()).collect();
            let to: Vec<_> = new[to].iter().copied().filter(|&it| origins[it].is_none()).collect();
            match (&from[..], &to[..]) {
                _ if level != last => self.refine(&from, &to, next, last),
                (&[from], &[to]) if last == MatchLevel::Result => self.link(from, to),
                _ => {}
            }
        }
    }

    /// Pairs the lines that are left over on both sides, and have no twin on either.
    fn pair_moved(&mut self, [old, new]: [&[usize]; 2], [old_keys, new_keys]: [&[u64]; 2]) {
        let singles = |lines: &[usize], keys: &[u64], paired: &[Option<usize>]| {
            let mut singles = FxHashMap::<u64, Option<usize>>::default();
            for (&line, &key) in lines.iter().zip(keys).filter(|(line, _)| paired[**line].is_none())
            {
                singles.entry(key).and_modify(|twin| *twin = None).or_insert(Some(line));
            }
            singles
        };
        let come = singles(new, new_keys, &self.pairing.origins);
        for (key, from) in singles(old, old_keys, &self.pairing.partners) {
            if let Some((from, to)) = from.zip(come.get(&key).copied().flatten()) {
                self.link(from, to);
                self.pairing.moved.insert(from);
            }
        }
    }

    /// Numbers mean nothing, so metadata and attribute groups are paired by their uses.
    fn pair_numbered(&mut self) {
        let (old, new) = (self.old, self.new);
        let contents = |listing: &CompilerOutput| -> FxHashSet<u64> {
            let words = listing.lines.iter().flat_map(numbered);
            words.map(|(_, word)| word.key).collect()
        };
        let (old_contents, new_contents) = (contents(old), contents(new));
        // If both things are printed on both sides, a use has gone from one to the other.
        let is_redirected = |from: &Word, to: &Word| {
            from.key != to.key && new_contents.contains(&from.key) && old_contents.contains(&to.key)
        };
        let mut pending: VecDeque<usize> = (0..old.lines.len()).collect();
        let mut by_content = FxHashMap::<(usize, u64), VecDeque<&[u8]>>::default();
        let content = |listing: &CompilerOutput, line: usize| {
            numbered(&listing.lines[line]).next().map(|it| it.1.key)
        };
        for section in new.sections.iter().filter(|section| section.kind == SectionKind::Numbered) {
            let key = content(new, section.lines.start).unwrap_or_default();
            by_content.entry((section.part, key)).or_default().push_back(&section.name);
        }
        // What no paired line uses is paired by its content, and at last by its number.
        let unused = || old.sections.iter().filter(|section| section.kind == SectionKind::Numbered);
        let mut guesses = unused().map(|it| (it, true)).chain(unused().map(|it| (it, false)));
        loop {
            let (parts, pairs): ([usize; 2], Vec<(&[u8], _)>) =
                if let Some(line) = pending.pop_front() {
                    let Some(partner) = self.pairing.partners[line] else { continue };
                    let uses = corresponding_uses(&old.lines[line], &new.lines[partner]);
                    let uses = uses.into_iter().filter(|(from, to)| !is_redirected(from, to));
                    let uses = uses.map(|(from, to)| (old.word(from), new.word(to)));
                    ([old.section_of(line).part, new.section_of(partner).part], uses.collect())
                } else if let Some((section, needs_content)) = guesses.next() {
                    let key = content(old, section.lines.start).unwrap_or_default();
                    let twins = by_content.get(&(section.part, key)).into_iter().flatten().copied();
                    let is_free = |name: &&[u8]| {
                        new.numbered_definition(section.part, name)
                            .is_some_and(|line| self.pairing.origins[line].is_none())
                    };
                    let twin = if needs_content {
                        twins.into_iter().find(is_free)
                    } else {
                        Some(&section.name[..])
                    };
                    (
                        [section.part; 2],
                        twin.map(|twin| (&section.name[..], twin)).into_iter().collect(),
                    )
                } else {
                    return;
                };
            for (from, to) in pairs {
                let lines = old
                    .numbered_definition(parts[0], from)
                    .zip(new.numbered_definition(parts[1], to));
                let is_taken = lines.is_some_and(|(_, to)| self.pairing.origins[to].is_some());
                if is_taken || self.pairing.numbers.contains_key(&(parts[0], from.to_vec())) {
                    continue;
                }
                self.pairing.numbers.insert((parts[0], from.to_vec()), to.to_vec());
                if let Some((from, to)) = lines {
                    self.link(from, to);
                    pending.push_back(from);
                }
            }
        }
    }

    /// Blank lines and no-ops pair up between the same neighbours.
    fn pair_inessential(&mut self) {
        let (old, new, mut next) = (self.old, self.new, 0);
        for (index, line) in old.lines.iter().enumerate() {
            if line.role != LineRole::Essential {
                let is_free = |&other: &usize| self.pairing.origins[other].is_none();
                let is_twin = |&other: &usize| {
                    new.lines[other].role == line.role
                        && key(new, other, MatchLevel::Shape) == key(old, index, MatchLevel::Shape)
                };
                if let Some(twin) = (next..new.lines.len()).take_while(is_free).find(is_twin) {
                    self.link(index, twin);
                }
            }
            let partner =
                self.pairing.partners[index].filter(|_| !self.pairing.moved.contains(&index));
            next = partner.map_or(next, |partner| partner + 1);
        }
    }

    fn pair_names(&mut self) {
        let results = |listing: &CompilerOutput, line: usize| -> Vec<Vec<u8>> {
            let results =
                listing.lines[line].words.iter().filter(|word| word.class == Class::Result);
            results.map(|word| bare(listing.word(word)).to_vec()).collect()
        };
        // Where a line defines more or fewer names than it did, only their uses tell which is which.
        let mut is_uneven = FxHashSet::default();
        let pairs = self.pairing.partners.iter().enumerate();
        let pairs: Vec<_> = pairs.filter_map(|(line, partner)| Some((line, (*partner)?))).collect();
        for &(line, partner) in &pairs {
            let (before, now) = (results(self.old, line), results(self.new, partner));
            if before.len() != now.len() {
                is_uneven.insert(line);
            }
            for (from, to) in before.into_iter().zip(now) {
                self.pairing.names.insert((line, from), (partner, to));
            }
        }
        if is_uneven.is_empty() {
            return;
        }
        for &(line, partner) in pairs.iter().rev() {
            let (before, now) = (operands(self.old, line), operands(self.new, partner));
            for (&(from, definition), &(to, other)) in before.iter().zip(&now) {
                if let Some((definition, other)) = definition.zip(other)
                    && before.len() == now.len()
                    && is_uneven.contains(&definition)
                    && self.pairing.partners[definition] == Some(other)
                {
                    self.pairing.names.insert((definition, from.to_vec()), (other, to.to_vec()));
                }
            }
        }
    }
}

/// The numbered words of a line, each with what tells its place: its kind, and a name before it.
fn numbered(line: &Line) -> impl Iterator<Item = ((Kind, u64), &Word)> {
    let words = line.words.iter().enumerate().filter(|(_, word)| word.class == Class::Numbered);
    words.map(|(index, word)| {
        let before = line.words.get(index.wrapping_sub(1));
        let name = before.filter(|it| matches!(it.kind, Kind::Metadata | Kind::Label));
        ((word.kind, name.map_or(0, |name| name.key)), word)
    })
}

/// The numbered words that have the same place in two lines. If a list has grown or shrunk, places
/// have shifted, so equal contents are paired first.
fn corresponding_uses<'a>(old: &'a Line, new: &'a Line) -> Vec<(&'a Word, &'a Word)> {
    let [mut before, mut now] = [old, new].map(|line| Vec::from_iter(numbered(line)));
    let mut pairs = Vec::new();
    let rounds: &[bool] = if before.len() == now.len() { &[false] } else { &[true, false] };
    for &needs_content in rounds {
        before.retain(|&(place, word)| {
            let fits = |(other_place, other): &(_, &Word)| {
                *other_place == place && (!needs_content || other.key == word.key)
            };
            let Some(index) = now.iter().position(fits) else { return true };
            pairs.push((word, now.remove(index).1));
            false
        });
    }
    pairs
}

/// Equal for lines that are alike at `level`.
pub(super) fn key(listing: &CompilerOutput, line: usize, level: MatchLevel) -> u64 {
    let words = &listing.lines[line].words;
    let masked = |word: &Word| match word.class {
        Class::Plain | Class::Line => word.key,
        Class::Result | Class::Value | Class::Register if level == MatchLevel::Text => {
            let is_made_up = listing.section_of(line).language == Language::Mlir
                || number(bare(listing.word(word))).is_some();
            if is_made_up { 0 } else { word.key }
        }
        _ => 0,
    };
    match level {
        MatchLevel::Text | MatchLevel::Shape => hash(words.iter().map(masked).collect::<Vec<_>>()),
        MatchLevel::Opcode => opcode(listing, line).map_or(0, |opcode| words[opcode].key),
        MatchLevel::Result => match words.first().filter(|word| word.class == Class::Result) {
            Some(result) => result.key,
            None => hash((std::ptr::from_ref(listing), line)),
        },
    }
}

/// The index of the word that says what a line does.
pub(crate) fn opcode(listing: &CompilerOutput, line: usize) -> Option<usize> {
    let words = &listing.lines[line].words;
    let find = |wanted: fn(&[u8]) -> bool| {
        words.iter().position(|word| word.kind == Kind::Word && wanted(listing.word(word)))
    };
    let known = match listing.section_of(line).language {
        Language::Ir if listing.section_of(line).kind != SectionKind::Function => None,
        Language::Mlir => {
            words.iter().position(|word| matches!(word.kind, Kind::Word | Kind::String))
        }
        Language::Ir => find(|word| Opcode::of(word).is_some() || word == b"define"),
        Language::Machine => find(|word| word.iter().any(u8::is_ascii_uppercase)),
        _ => None,
    };
    known.or_else(|| words.iter().position(|word| word.class == Class::Plain))
}
