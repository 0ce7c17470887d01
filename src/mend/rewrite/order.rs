//! Lays the checks out in the order of the new output.
//!
//! Checks that `-NEXT` and `-SAME` tie together form a chain, which covers every line of a stretch.
//! It still does afterwards: a line that has come into the stretch gets a check of its own. A chain
//! is broken only where the lines of other checks have come between its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::tracking::{LineTarget, TrackedCheck};
use super::{Obstacle, RewriteMode};
use crate::checks::Suffix;
use crate::mend::compare::{Comparison, Language, LineRole, SectionKind, rising};
use crate::syntax::contains;

/// Where a check is written, beside or in place of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Placement {
    Before,
    Own,
    After,
}

/// A check that the mended test is to have.
#[derive(Clone, Copy)]
pub(super) struct PlannedCheck {
    /// The step that it is; none for a new check.
    pub step: Option<usize>,
    pub target: LineTarget,
    pub suffix: Suffix,
    pub place: (usize, Placement),
}

impl PlannedCheck {
    pub fn line(&self) -> Option<usize> {
        match self.target {
            LineTarget::Lines(first, _) => Some(first),
            _ => None,
        }
    }
}

/// Some steps, of which `kept` stay and cover `lines`.
struct CheckChain {
    steps: Range<usize>,
    kept: Vec<usize>,
    lines: Range<usize>,
    /// Whether it is one step whose line has left its chain.
    has_left: bool,
}

struct ChainLayout<'a> {
    steps: &'a [TrackedCheck<'a>],
    comparison: &'a Comparison<'a>,
    mode: RewriteMode<'a>,
    /// The lines that have a check.
    taken: FxHashSet<usize>,
}

pub(super) fn entries(
    steps: &[TrackedCheck],
    comparison: &Comparison,
    mode: RewriteMode,
) -> Result<Vec<PlannedCheck>, Obstacle> {
    let mut layout = ChainLayout { steps, comparison, mode, taken: FxHashSet::default() };
    let mut chains = layout.chains();
    for &step in chains.iter().flat_map(|chain| &chain.kept) {
        if let LineTarget::Lines(first, last) = steps[step].target {
            layout.taken.extend((first..=last).chain(steps[step].repeats.iter().copied()));
        }
    }
    for chain in &mut chains {
        layout.extend(chain)?;
    }

    // The chains that are still in order stay where they are, and the others join them.
    let is_ordered = |chain: &CheckChain| {
        !chain.lines.is_empty() && steps[chain.steps.start].suffix() != Suffix::Dag
    };
    let ordered: Vec<usize> =
        (0..chains.len()).filter(|&index| is_ordered(&chains[index])).collect();
    let in_place: Vec<usize> =
        ordered.iter().copied().filter(|&index| !chains[index].has_left).collect();
    let staying: FxHashSet<usize> =
        rising(&in_place, |index| chains[index].lines.start).into_iter().collect();
    let mut moving: Vec<&CheckChain> =
        ordered.iter().filter(|it| !staying.contains(it)).map(|&it| &chains[it]).collect();
    moving.sort_by_key(|chain| std::cmp::Reverse((chain.lines.start, chain.steps.start)));
    let mut entries = Vec::new();
    for (index, chain) in chains.iter().enumerate() {
        if staying.contains(&index) {
            while let Some(moved) = moving.pop_if(|it| it.lines.start < chain.lines.start) {
                layout.relocate(moved, (chain.steps.start, Placement::Before), &mut entries);
            }
        }
        if staying.contains(&index) || !is_ordered(chain) {
            layout.lay_out(chain, &mut entries);
        }
    }
    while let Some(moved) = moving.pop() {
        layout.relocate(moved, (steps.len() - 1, Placement::After), &mut entries);
    }
    Ok(entries)
}

/// Takes out the `-DAG`s whose lines no longer lie between the ordered checks around them.
/// Returns their steps, by their lines.
pub(super) fn take_strays(entries: &mut Vec<PlannedCheck>) -> BTreeMap<usize, Option<usize>> {
    let ordered_line = |entry: &PlannedCheck| entry.line().filter(|_| entry.suffix != Suffix::Dag);
    let mut upper = vec![usize::MAX; entries.len() + 1];
    for (index, entry) in entries.iter().enumerate().rev() {
        upper[index] = ordered_line(entry).unwrap_or(upper[index + 1]);
    }
    let (mut strays, mut lower, mut upper) = (BTreeMap::new(), 0, upper.into_iter());
    entries.retain(|entry| {
        lower = ordered_line(entry).unwrap_or(lower);
        let window = lower..=upper.next().unwrap_or(usize::MAX);
        let stray =
            entry.line().filter(|line| !window.contains(line) && !strays.contains_key(line));
        strays.extend(stray.map(|line| (line, entry.step)));
        stray.is_none()
    });
    strays
}

impl ChainLayout<'_> {
    fn chains(&self) -> Vec<CheckChain> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for index in 0..self.steps.len() {
            if self.continues(index) {
                // A `-NOT` may stand inside a chain.
                while ranges.pop_if(|last| self.steps[last.start].suffix() == Suffix::Not).is_some()
                {
                }
            }
            match ranges.last_mut().filter(|_| self.continues(index)) {
                Some(chain) => chain.end = index + 1,
                None => ranges.push(index..index + 1),
            }
        }
        let placed = self.steps.iter().enumerate();
        let placed: BTreeSet<(usize, usize)> =
            placed.filter_map(|(index, step)| Some((step.first_line()?, index))).collect();
        ranges.into_iter().flat_map(|steps| self.pieces(steps, &placed)).collect()
    }

    /// What becomes of one chain. `placed` has the line of each step of the test, with the step.
    fn pieces(&self, steps: Range<usize>, placed: &BTreeSet<(usize, usize)>) -> Vec<CheckChain> {
        let line = |step: usize| self.steps[step].first_line().unwrap_or_default();
        let end = |step: usize| match self.steps[step].target {
            LineTarget::Lines(_, last) => last + 1,
            _ => 0,
        };
        let own: Vec<usize> =
            steps.clone().filter(|&it| self.steps[it].first_line().is_some()).collect();
        let kept = rising(&own, line);
        let is_foreign = |&(_, step): &(usize, usize)| {
            let is_of_its_group = self.steps[step].suffix() == Suffix::Dag
                && self.group_before(steps.start).contains(&step);
            !steps.contains(&step) && !is_of_its_group
        };
        let is_unbroken = |&before: &usize, &next: &usize| {
            end(before) >= line(next)
                || !placed.range((end(before), 0)..(line(next), 0)).any(is_foreign)
        };
        let mut chains: Vec<CheckChain> = Vec::new();
        for kept in kept.chunk_by(is_unbroken) {
            let start = chains.last_mut().map_or(steps.start, |before| {
                before.steps.end = kept[0];
                kept[0]
            });
            let lines = line(kept[0])..end(kept[kept.len() - 1]);
            chains.push(CheckChain {
                steps: start..steps.end,
                kept: kept.to_vec(),
                lines,
                has_left: false,
            });
        }
        if chains.is_empty() {
            return vec![CheckChain { steps, kept, lines: 0..0, has_left: false }];
        }
        let has_left =
            |&step: &usize| chains.iter().all(|chain| !chain.lines.contains(&line(step)));
        // Generated checks are extended over the whole function, and so take in such a line again.
        let left = own
            .into_iter()
            .filter(|&step| !(self.mode.is_thorough && self.steps[step].is_generated));
        let left: Vec<usize> = left.filter(has_left).collect();
        chains.extend(left.into_iter().map(|step| CheckChain {
            steps: step..step + 1,
            kept: vec![step],
            lines: line(step)..end(step),
            has_left: true,
        }));
        chains
    }

    /// The steps of the `-DAG` group that ends with the step `last`.
    fn group_before(&self, last: usize) -> Range<usize> {
        let length =
            self.steps[..=last].iter().rev().take_while(|it| it.suffix() == Suffix::Dag).count();
        last + 1 - length..last + 1
    }

    /// Whether a step belongs to the chain before it. A script passes over blank lines with a plain check.
    fn continues(&self, index: usize) -> bool {
        let (step, old) = (&self.steps[index], &self.comparison.old);
        let lines = || Some((self.steps[index.checked_sub(1)?].source?.line, step.source?.line));
        let follows_a_blank = |(before, own): (usize, usize)| {
            before + 1 < own
                && old.lines[before].section == old.lines[own].section
                && old.essential(before + 1..own).next().is_none()
        };
        step.check.directive.is_anchored()
            || self.mode.is_thorough
                && step.is_generated
                && !self.mode.script.has_filters()
                && !step.is_settled
                && step.suffix() == Suffix::Plain
                && lines().is_some_and(follows_a_blank)
    }

    /// Takes in the lines that stand in place of a chain's ends. Generated checks also take in new
    /// lines at their ends, since they stand for a whole function.
    fn extend(&mut self, chain: &mut CheckChain) -> Result<(), Obstacle> {
        let (head, tail) = (&self.steps[chain.steps.start], &self.steps[chain.steps.end - 1]);
        let (comparison, new) = (self.comparison, &self.comparison.new);
        if head.suffix() == Suffix::Label && head.target == LineTarget::Gone {
            return Err(Obstacle::at(
                head.check,
                "the function that this label names is no longer printed",
            ));
        }
        let is_free =
            |line: &usize| !self.taken.contains(line) && comparison.origin(*line).is_none();
        let gone_steps = self.steps[chain.steps.clone()]
            .iter()
            .filter(|it| it.target == LineTarget::Gone)
            .count();
        let replacement = |step: &TrackedCheck| {
            let gone = step
                .source
                .filter(|it| step.target == LineTarget::Gone && !comparison.may_vanish(it.line))?;
            let most = match step.is_generated {
                true if self.mode.script.has_filters() => 0,
                true => usize::MAX,
                false if chain.steps.len() == 1 => 0,
                false => gone_steps,
            };
            let mut lines = new
                .essential(comparison.replacement(gone.line))
                .skip_while(|it| !is_free(it))
                .take(most);
            let first = lines.next()?;
            Some(first..lines.take_while(is_free).last().unwrap_or(first) + 1)
        };
        for lines in [replacement(head), replacement(tail)].into_iter().flatten() {
            chain.lines = match chain.lines.is_empty() {
                true => lines,
                false => chain.lines.start.min(lines.start)..chain.lines.end.max(lines.end),
            };
        }
        let is_whole_function = self.mode.is_thorough
            && head.is_generated
            && !chain.lines.is_empty()
            && self.steps[chain.steps.clone()].iter().any(|it| it.suffix() == Suffix::Next)
            && self.steps[chain.steps.clone()].iter().any(|it| !it.is_settled)
            && new.section_of(chain.lines.start).kind == SectionKind::Function;
        if is_whole_function {
            let section = new.section_of(chain.lines.start).lines.clone();
            let is_new = |line: &usize| is_free(line) || new.lines[*line].role == LineRole::Blank;
            let is_essential = |line: &usize| new.lines[*line].role != LineRole::Blank;
            let later = (chain.lines.end..section.end).take_while(is_new).filter(is_essential);
            chain.lines.end = later.last().map_or(chain.lines.end, |last| last + 1);
            let first = new.line(chain.lines.start);
            if head.suffix() == Suffix::Plain && !first.ends_with(b":") && !contains(first, "bb.") {
                let earlier = (section.start..chain.lines.start)
                    .rev()
                    .take_while(is_free)
                    .filter(is_essential);
                chain.lines.start = earlier.last().unwrap_or(chain.lines.start);
            }
        }
        self.taken.extend(chain.lines.clone());
        Ok(())
    }

    /// Lays out a chain after `entries`. It goes at `place` unless it belongs to the function of the last one.
    fn relocate(
        &self,
        chain: &CheckChain,
        mut place: (usize, Placement),
        entries: &mut Vec<PlannedCheck>,
    ) {
        let new = &self.comparison.new;
        let first = entries.len();
        let nots = entries.iter().rev().take_while(|entry| entry.suffix == Suffix::Not).count();
        let section = |line: usize| new.lines[line].section;
        if let Some(last) = entries.last()
            && last.line().map(section) == Some(section(chain.lines.start))
            && self.steps[place.0].first_line().map(section) != last.line().map(section)
        {
            place = if last.place.1 == Placement::Own {
                (last.place.0, Placement::After)
            } else {
                last.place
            };
        }
        self.lay_out(chain, entries);
        // It ends the stretch that a `-NOT` before it watches, so that is repeated after it.
        if new.section_of(chain.lines.start).kind != SectionKind::Numbered {
            entries.extend_from_within(first - nots..first);
        }
        entries[first..].iter_mut().for_each(|entry| entry.place = place);
    }

    fn lay_out(&self, chain: &CheckChain, entries: &mut Vec<PlannedCheck>) {
        let head = &self.steps[chain.steps.start];
        let mut cursor = ChainCursor {
            next: chain.lines.start,
            place: (chain.steps.start, Placement::Before),
            last: None,
        };
        let mut kept = chain.kept.iter().peekable();
        for index in chain.steps.clone() {
            let step = &self.steps[index];
            let own = |suffix| PlannedCheck {
                step: Some(index),
                target: step.target,
                suffix,
                place: (index, Placement::Own),
            };
            match step.target {
                LineTarget::Unknown => entries.push(own(step.suffix())),
                LineTarget::Lines(first, last) if kept.next_if_eq(&&index).is_some() => {
                    self.fill(head, first, &mut cursor, entries);
                    entries.push(own(match step.suffix() {
                        Suffix::Next | Suffix::Same => cursor.suffix_for(first, head),
                        // New lines before a chain's first check start the chain in its stead.
                        Suffix::Plain if index == chain.steps.start => {
                            cursor.suffix_for(first, head)
                        }
                        suffix => suffix,
                    }));
                    // A `-NEXT` after a group follows the last of the group's lines.
                    let group = if chain.kept.len() > 1 { self.group_before(index) } else { 0..0 };
                    let others = self.steps[group].iter().filter_map(TrackedCheck::first_line);
                    let last = others.chain(step.repeats.last().copied()).fold(last, usize::max);
                    cursor = ChainCursor {
                        next: last + 1,
                        place: (index, Placement::After),
                        last: Some(last),
                    };
                }
                _ => {}
            }
        }
        self.fill(head, chain.lines.end, &mut cursor, entries)
    }

    /// Whether the test's script leaves blank lines like this one unchecked.
    fn skips_blanks(&self, line: usize) -> bool {
        let (old, new) = (&self.comparison.old, &self.comparison.new);
        let is_of_a_blank = |step: &TrackedCheck| {
            step.source.is_some_and(|it| old.lines[it.line].role == LineRole::Blank)
        };
        match new.section_of(line).language {
            Language::Assembly | Language::Prose => false,
            _ => !self.steps.iter().any(is_of_a_blank),
        }
    }

    /// Adds a check for each line up to `end`.
    fn fill(
        &self,
        head: &TrackedCheck,
        end: usize,
        cursor: &mut ChainCursor,
        entries: &mut Vec<PlannedCheck>,
    ) {
        let new = &self.comparison.new;
        for line in cursor.next..end {
            let is_blank = new.lines[line].role == LineRole::Blank;
            if is_blank && (cursor.last.is_none() || head.is_generated && self.skips_blanks(line)) {
                continue;
            }
            let is_empty = new.line(line).is_empty();
            let suffix = if is_empty { Suffix::Empty } else { cursor.suffix_for(line, head) };
            entries.push(PlannedCheck {
                step: None,
                target: LineTarget::Lines(line, line),
                suffix,
                place: cursor.place,
            });
            cursor.last = Some(line);
        }
        cursor.next = cursor.next.max(end);
    }
}

/// How far a chain has been laid out.
struct ChainCursor {
    /// The first line that is still to be covered.
    next: usize,
    /// Where a new check goes.
    place: (usize, Placement),
    /// The line of the last check.
    last: Option<usize>,
}

impl ChainCursor {
    fn suffix_for(&self, line: usize, head: &TrackedCheck) -> Suffix {
        match self.last {
            Some(last) if last == line => Suffix::Same,
            Some(last) if last + 1 == line => Suffix::Next,
            None if head.suffix() == Suffix::Dag => Suffix::Dag,
            _ => Suffix::Plain,
        }
    }
}
