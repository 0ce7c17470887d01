//! Pairs the lines of two outputs.

use std::collections::VecDeque;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::leeway::without_source_position;
use super::{Line, Listing, Role, Section, hash};

/// What became of a line of the old output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::verify) enum Fate {
    /// It is this line of the new output, counted from 0.
    Became(usize),
    /// It meant nothing, and the new output does without it.
    Vanished,
    /// Its section really differs.
    Differs,
}

/// The first place where two modules are different programs.
pub(in crate::verify) struct Mismatch<'a> {
    pub function: Option<&'a [u8]>,
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
}

/// The fate of each line of `old`.
pub(in crate::verify) fn fates(old: &Listing, new: &Listing) -> Vec<Fate> {
    let mut fates = vec![Fate::Differs; old.lines.len()];
    for (section, partner) in partners(old, new) {
        let Some(partner) = partner else { continue };
        if agree(old, section.lines.clone(), new, partner.lines.clone()) {
            pair_lines(old, section.lines.clone(), new, partner.lines.clone(), &mut fates);
        }
    }
    // A definition may also be missing because it changed. Then its users would differ.
    let all_agree = old.essential(0..old.lines.len()).all(|line| fates[line] != Fate::Differs);
    for fate in fates.iter_mut().filter(|fate| all_agree && **fate == Fate::Differs) {
        *fate = Fate::Vanished;
    }
    fates
}

/// Each section of `old`, with the same function or definition in `new`, wherever that stands.
pub(super) fn partners<'a>(
    old: &'a Listing,
    new: &'a Listing,
) -> impl Iterator<Item = (&'a Section, Option<&'a Section>)> {
    let mut unpaired = FxHashMap::<u64, VecDeque<&Section>>::default();
    for section in &new.sections {
        unpaired.entry(identity(new, section)).or_default().push_back(section);
    }
    old.sections.iter().map(move |section| {
        (section, unpaired.get_mut(&identity(old, section)).and_then(VecDeque::pop_front))
    })
}

fn identity(listing: &Listing, section: &Section) -> u64 {
    match &section.function {
        Some(name) => hash(without_source_position(name)),
        None => hash(&listing.lines[section.lines.start].words),
    }
}

pub(super) fn agree(
    old: &Listing,
    old_lines: Range<usize>,
    new: &Listing,
    new_lines: Range<usize>,
) -> bool {
    let old_words = old.essential(old_lines).map(|line| &old.lines[line].words);
    old_words.eq(new.essential(new_lines).map(|line| &new.lines[line].words))
}

/// Pairs two runs whose essential lines agree. The others pair up between the same neighbours.
fn pair_lines(
    old: &Listing,
    old_lines: Range<usize>,
    new: &Listing,
    mut new_lines: Range<usize>,
    fates: &mut [Fate],
) {
    for index in old_lines {
        let line = &old.lines[index];
        let reachable = |&other: &usize| {
            line.role == Role::Essential || new.lines[other].role != Role::Essential
        };
        let partner = new_lines.clone().take_while(reachable).find(|&other| {
            (new.lines[other].role, &new.lines[other].words) == (line.role, &line.words)
        });
        new_lines.start = partner.map_or(new_lines.start, |partner| partner + 1);
        fates[index] = partner.map_or(Fate::Vanished, Fate::Became);
    }
}

/// Compares LLVM's own upgrade of a module with its printout of ours.
pub(in crate::verify) fn first_mismatch<'a>(
    old: &'a Listing,
    new: &'a Listing,
) -> Option<Mismatch<'a>> {
    let mut new_lines = new.essential(0..new.lines.len()).map(|line| &new.lines[line]);
    for section in &old.sections {
        for line in old.essential(section.lines.clone()).map(|line| &old.lines[line]) {
            let other = new_lines.next();
            if !other.is_some_and(|other| line.words == other.words || is_rebuilt(line, other)) {
                return Some(Mismatch {
                    function: section.function.as_deref(),
                    old: Some(&line.text),
                    new: other.map(|other| &other.text[..]),
                });
            }
        }
    }
    new_lines.next().map(|extra| Mismatch { function: None, old: None, new: Some(&extra.text) })
}

/// LLVM builds a call anew when it renames the intrinsic, and loses its flags and attributes.
fn is_rebuilt(upgraded: &Line, ours: &Line) -> bool {
    let values = |line: &Line| line.text.iter().filter(|byte| b"%@".contains(byte)).count();
    let mut words = ours.words.iter();
    upgraded.text.contains_str("call ")
        && upgraded.text.contains_str(" @llvm.")
        && values(upgraded) == values(ours)
        && upgraded.words.iter().all(|word| words.any(|other| other == word))
}
