//! Each check of the original test, with what it is to be in the repaired one.

use std::collections::BTreeMap;

use super::pattern::single_spaced;
use crate::checks::gate::Removal;
use crate::document::{Document, Outcome};
use crate::syntax::{Edits, LineIndex, Span, contains, indentation, line_around, line_ending};
use crate::testfile::{Directive, Suffix};

pub(super) struct Slot {
    pub original: Vec<u8>,
    pub suffix: Suffix,
    pub is_literal: bool,
    pub follows_a_not: bool,
    /// What it is now; nothing if it is deleted.
    pub pattern: Option<Vec<u8>>,
    /// New checks before it.
    pub guards: Vec<Vec<u8>>,
    /// Whether the check that it followed has gone.
    pub is_adrift: bool,
    /// How often it has been edited.
    pub edits: usize,
    directive: Directive,
    /// Its index among the directives of the migrated file, unless the migration deleted it.
    migrated: Option<usize>,
    is_frozen: bool,
}

impl Slot {
    /// Fails if the user has forbidden the change.
    pub fn set(&mut self, pattern: Option<Vec<u8>>) -> Option<()> {
        if pattern != self.pattern {
            (self.pattern, self.edits) = (pattern, self.edits + 1);
        }
        (self.edits == 0 || !self.is_frozen).then_some(())
    }

    pub fn add_guard(&mut self, guard: Vec<u8>) -> Option<()> {
        self.guards.push(guard);
        self.edits += 1;
        (!self.is_frozen).then_some(())
    }
}

pub(super) struct Slots<'a> {
    original: &'a Document<'a>,
    migrated: &'a Document<'a>,
    outcome: &'a Outcome,
    /// By line of the original, from 1.
    by_line: BTreeMap<usize, Slot>,
}

impl<'a> Slots<'a> {
    /// `outcome` leads from `original` to `migrated`.
    pub fn new(original: &'a Document, migrated: &'a Document, outcome: &'a Outcome) -> Self {
        let (text, checks) = (original.text(), original.checks());
        let lines = LineIndex::new(text);
        let (changes, survivors) = (outcome.changes(), &migrated.checks().directives);
        let first_from = |offset| survivors.partition_point(|other| other.name.start < offset);
        let mut by_line = BTreeMap::new();
        for (index, directive) in checks.directives.iter().enumerate() {
            let start = directive.name.start;
            let change = changes.get(changes.partition_point(|(old, _)| old.end <= start));
            let place = match change.filter(|(old, _)| old.contains(&start)) {
                Some((_, new)) if first_from(new.start) == first_from(new.end) => None,
                // A pass has written other checks in its place, of which nothing is known here.
                Some(_) => continue,
                None => {
                    let start = outcome.offset_in_output(start);
                    let place = first_from(start);
                    match survivors.get(place) {
                        Some(survivor) if survivor.name.start == start => Some(place),
                        _ => continue,
                    }
                }
            };
            let before = index.checked_sub(1).map(|before| checks.directives[before].suffix);
            let slot = Slot {
                original: text[directive.pattern].to_vec(),
                suffix: place.map_or(directive.suffix, |place| survivors[place].suffix),
                is_literal: directive.literal,
                follows_a_not: before == Some(Suffix::Not),
                pattern: place.map(|place| migrated.text()[survivors[place].pattern].to_vec()),
                guards: Vec::new(),
                is_adrift: false,
                edits: 0,
                directive: *directive,
                migrated: place,
                is_frozen: checks.prefixes[directive.prefix].is_frozen || !original.edits_checks(),
            };
            by_line.insert(lines.line_of(start) + 1, slot);
        }
        Self { original, migrated, outcome, by_line }
    }

    pub fn get_mut(&mut self, line: usize) -> Option<&mut Slot> {
        self.by_line.get_mut(&line)
    }

    pub fn is_edited(&self, line: usize) -> bool {
        self.by_line.get(&line).is_some_and(|slot| slot.edits > 0)
    }

    /// A number that grows with each edit.
    pub fn revision(&self) -> usize {
        self.by_line.values().map(|slot| slot.edits).sum()
    }

    /// Where each edited check starts in the original.
    pub fn edited(&self) -> Vec<usize> {
        let edited = self.by_line.values().filter(|slot| slot.edits > 0);
        edited.map(|slot| slot.directive.name.start).collect()
    }

    /// Where each check starts that spelled out a type's fields, and is now deleted.
    pub fn deleted_types(&self) -> Vec<usize> {
        let deleted = self.by_line.values().filter(|slot| slot.edits > 0 && slot.pattern.is_none());
        let spells_fields = |slot: &&Slot| {
            ["type { ", "type <{ "].iter().any(|start| contains(&slot.original, start))
        };
        deleted.filter(spells_fields).map(|slot| slot.directive.name.start).collect()
    }

    /// The edits to the migrated file.
    pub fn edits(&self) -> Edits {
        let (text, survivors) = (self.migrated.text(), &self.migrated.checks().directives);
        let mut edits = Edits::new();
        let (mut deleted, mut insertions) = (Vec::new(), BTreeMap::<usize, Vec<u8>>::new());
        for slot in self.by_line.values().filter(|slot| slot.edits > 0) {
            let guard_suffix = if slot.suffix == Suffix::Dag { &b"-DAG"[..] } else { b"" };
            let mut added: Vec<_> = slot.guards.iter().map(|guard| (guard_suffix, guard)).collect();
            match (slot.migrated, &slot.pattern) {
                (Some(place), Some(pattern)) => {
                    replace_words(text, survivors[place].pattern, pattern, &mut edits);
                }
                (Some(place), None) => deleted.push(place),
                (None, Some(pattern)) => {
                    let written = &self.original.text()[slot.directive.suffix_span];
                    let suffix =
                        if slot.is_adrift && slot.suffix == Suffix::Next { b"" } else { written };
                    added.push((suffix, pattern));
                }
                (None, None) => {}
            }
            let start = self.outcome.offset_in_output(slot.directive.name.start);
            let offset = line_around(text, start).start;
            let lines =
                added.iter().map(|(suffix, pattern)| self.line(slot, suffix, pattern, offset));
            // The editor takes equal insertions at one place for one.
            insertions.entry(offset).or_default().extend(lines.flatten());
        }
        insertions.into_iter().for_each(|(offset, lines)| edits.insert(offset, lines));
        Removal::new(self.migrated.test(), deleted).write(&mut edits);
        edits
    }

    /// A check in the style of `slot`, for a line of its own at `offset`.
    fn line(&self, slot: &Slot, suffix: &[u8], pattern: &[u8], offset: usize) -> Vec<u8> {
        let (old, directive) = (self.original.text(), &slot.directive);
        let parts = [
            indentation(old, directive.name.start),
            &old[directive.whole(old).start..directive.name.end],
            suffix,
            &old[directive.suffix_span.end..directive.pattern.start],
            pattern,
            line_ending(self.migrated.text(), offset),
        ];
        parts.concat()
    }
}

/// Turns the text at `span` into `wanted`, and keeps the author's spacing at both ends.
fn replace_words(text: &[u8], span: Span, wanted: &[u8], edits: &mut Edits) {
    let (old, new) = (&text[span], single_spaced(wanted));
    let (old_start, start) = common(old.iter(), new.iter());
    let (old_end, end) = common(old[old_start..].iter().rev(), new[start..].iter().rev());
    edits.replace(
        Span::new(span.start + old_start, span.end - old_end),
        &new[start..new.len() - end],
    );
}

/// How many bytes of each text agree, where a space in `new` stands for any blanks in `old`.
fn common<'a>(
    old: impl Iterator<Item = &'a u8>,
    new: impl Iterator<Item = &'a u8>,
) -> (usize, usize) {
    let (mut old, mut lengths) = (old.peekable(), (0, 0));
    for wanted in new {
        let taken = match wanted {
            b' ' => std::iter::from_fn(|| old.next_if(|byte| b" \t".contains(byte))).count(),
            _ => usize::from(old.next_if_eq(&wanted).is_some()),
        };
        if taken == 0 {
            break;
        }
        lengths = (lengths.0 + taken, lengths.1 + 1);
    }
    lengths
}
