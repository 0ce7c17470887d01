//! Gives checks of their own to lines that no chain covers: those that stand in place of a checked
//! line, those that define a value which a check uses, and those that a script's filter takes.

use std::collections::{BTreeMap, BTreeSet};

use super::RewriteMode;
use super::order::{Placement, PlannedCheck};
use super::tracking::{LineTarget, TrackedCheck};
use crate::checks::Suffix;
use crate::mend::compare::{Comparison, SectionKind};

/// For each of an author's checks whose line is gone, the most similar of the new lines in its place.
pub(super) fn replacements(
    steps: &[TrackedCheck],
    comparison: &Comparison,
    mode: RewriteMode,
) -> BTreeSet<usize> {
    let mut gone = BTreeMap::<(usize, usize), Vec<usize>>::new();
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| !step.is_generated) {
        let is_in_a_chain =
            steps[index..].iter().take(2).any(|it| it.check.directive.is_anchored());
        if let Some(source) = step.source
            && step.target == LineTarget::Gone
            && !is_in_a_chain
            && (step.suffix() != Suffix::Dag || mode.is_careful)
            && !comparison.may_vanish(source.line)
        {
            let lines = comparison.replacement(source.line);
            gone.entry((lines.start, lines.end)).or_default().push(source.line);
        }
    }
    let mut chosen = BTreeSet::new();
    for ((start, end), gone) in gone {
        let is_new =
            |&line: &usize| comparison.origin(line).is_none() && has_a_word(comparison, line);
        let worth = |line: usize| {
            gone.iter().take(8).map(|&it| comparison.similarity(it, line)).fold(0.0, f32::max)
        };
        let mut lines: Vec<(f32, usize)> = comparison
            .new
            .essential(start..end)
            .filter(is_new)
            .map(|line| (worth(line), line))
            .collect();
        // Of lines that are equally unlike the old ones, the last make use of the others.
        lines.sort_by(|one, other| other.0.total_cmp(&one.0).then(other.1.cmp(&one.1)));
        chosen.extend(lines.into_iter().take(gone.len()).map(|(_, line)| line));
    }
    chosen
}

fn has_a_word(comparison: &Comparison, line: usize) -> bool {
    comparison.new.line(line).iter().any(u8::is_ascii_alphabetic)
}

/// The lines that the script's filters take, in the functions that it has checked.
pub(super) fn filtered(
    steps: &[TrackedCheck],
    comparison: &Comparison,
    mode: RewriteMode,
) -> BTreeSet<usize> {
    let new = &comparison.new;
    let checked =
        steps.iter().filter(|step| step.is_generated).filter_map(TrackedCheck::first_line);
    let sections: BTreeSet<usize> = checked.map(|line| new.lines[line].section).collect();
    let functions = sections
        .into_iter()
        .map(|it| &new.sections[it])
        .filter(|it| it.kind == SectionKind::Function);
    let bodies =
        functions.flat_map(|function| new.essential(function.lines.start + 1..function.lines.end));
    // What the script has passed over before lies outside what it takes for the body.
    let is_new = |&line: &usize| {
        comparison.origin(line).is_none_or(|it| !mode.script.keeps(comparison.old.line(it)))
    };
    bodies
        .filter(is_new)
        .filter(|&line| has_a_word(comparison, line) && mode.script.keeps(new.line(line)))
        .collect()
}

/// `entries`, with a check for each of `lines` that has none and can get one. It is the step given, or else new.
pub(super) fn insert(
    entries: Vec<PlannedCheck>,
    lines: &BTreeMap<usize, Option<usize>>,
    steps: &[TrackedCheck],
    comparison: &Comparison,
) -> Vec<PlannedCheck> {
    let mut pending = lines.clone();
    for entry in &entries {
        if let LineTarget::Lines(first, last) = entry.target {
            let repeats = entry.step.into_iter().flat_map(|step| &steps[step].repeats);
            for line in
                (first..=repeats.copied().max().unwrap_or(last)).filter(|it| lines.contains_key(it))
            {
                pending.remove(&line);
            }
        }
    }
    let mut all = Vec::with_capacity(entries.len() + pending.len());
    let is_unordered = |entry: &PlannedCheck| {
        matches!(entry.suffix, Suffix::Dag | Suffix::Not) || entry.line().is_none()
    };
    // Each run ends with an ordered check, and holds the `-DAG`s and `-NOT`s before it.
    let last_run = entries.last().is_some_and(|last| !is_unordered(last)).then_some(&[][..]);
    for run in entries.split_inclusive(|entry| !is_unordered(entry)).chain(last_run) {
        let (end, unordered) = match run.split_last() {
            Some((last, others)) if !is_unordered(last) => (Some(last), others),
            _ => (None, run),
        };
        let later = pending.split_off(&end.and_then(PlannedCheck::line).unwrap_or(usize::MAX));
        let mut own = std::mem::replace(&mut pending, later);
        if end.is_some_and(|end| matches!(end.suffix, Suffix::Next | Suffix::Same | Suffix::Empty))
        {
            own.clear();
        }
        let nots: Vec<&PlannedCheck> =
            unordered.iter().filter(|entry| entry.suffix == Suffix::Not).collect();
        let has_a_group = unordered.iter().any(|entry| entry.suffix == Suffix::Dag);
        let mut adder = CheckAdder { all: &mut all, steps, comparison };
        for entry in unordered {
            while let Some((&line, &step)) = own
                .first_key_value()
                .filter(|&(&line, _)| nots.is_empty() && entry.line() > Some(line))
            {
                adder.add((line, step), Suffix::Dag, Some(entry));
                own.remove(&line);
            }
            adder.all.push(*entry);
        }
        for (line, step) in own.into_iter().filter(|_| !has_a_group || nots.is_empty()) {
            let place = adder.add(
                (line, step),
                if step.is_some() { Suffix::Dag } else { Suffix::Plain },
                end,
            );
            // The new check ends the stretch that a `-NOT` watches, so that is repeated after it.
            adder.all.extend(
                nots.iter().filter_map(|&&not| Some(PlannedCheck { place: place?, ..not })),
            );
        }
        all.extend(end);
    }
    all
}

struct CheckAdder<'a> {
    all: &'a mut Vec<PlannedCheck>,
    steps: &'a [TrackedCheck<'a>],
    comparison: &'a Comparison<'a>,
}

impl CheckAdder<'_> {
    /// Adds a check of `line`, which `next` is to follow. Returns where it goes.
    fn add(
        &mut self,
        (line, step): (usize, Option<usize>),
        suffix: Suffix,
        next: Option<&PlannedCheck>,
    ) -> Option<(usize, Placement)> {
        let section = |line: usize| self.comparison.new.lines[line].section;
        let (first, end) = (
            self.all.last().map_or(0, |it| it.place.0),
            next.map_or(self.steps.len(), |it| it.place.0),
        );
        let replaced = (first..end).find(|&step| self.steps[step].target == LineTarget::Gone);
        let stays_with_next = |next: &&PlannedCheck| {
            next.suffix != Suffix::Label
                && next.line().is_some_and(|it| section(it) == section(line))
        };
        let place = match (replaced, next.filter(stays_with_next), self.all.last()) {
            (Some(step), ..) => (step, Placement::Before),
            (None, None, Some(last)) if last.place.1 == Placement::Own => {
                (last.place.0, Placement::After)
            }
            (None, None, Some(last)) => last.place,
            _ => next.map(|next| {
                if next.place.1 == Placement::Own {
                    (next.place.0, Placement::Before)
                } else {
                    next.place
                }
            })?,
        };
        self.all.push(PlannedCheck { step, target: LineTarget::Lines(line, line), suffix, place });
        Some(place)
    }
}
