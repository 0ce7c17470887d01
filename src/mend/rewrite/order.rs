//! Lays the checks out in the order of the new output.
//!
//! Checks that `-NEXT` and `-SAME` tie together form a chain, which covers every line of a stretch.
//! It still does afterwards: a line that has come into the stretch gets a check of its own.

use std::ops::Range;

use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::steps::{Step, Target};
use super::{Mode, Obstacle};
use crate::checks::Suffix;
use crate::mend::compare::{Comparison, Language, Role, SectionKind};
use crate::syntax::contains;

/// An author's test would no longer be theirs with more new checks than this in one place.
const MOST_ADDED: usize = 30;
/// So many of the lines that stand in place of one that an author checked are checked in its stead.
const MOST_REPLACEMENTS: usize = 4;

/// Where a check is written, beside or in place of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Before,
    Own,
    After,
}

/// A check that the mended test is to have.
pub(super) struct Entry {
    /// The step that it is; none for a new check.
    pub step: Option<usize>,
    pub target: Target,
    pub suffix: Suffix,
    pub place: (usize, Side),
}

/// Some steps, of which `kept` stay and cover `lines`.
struct Chain {
    steps: Range<usize>,
    kept: Vec<usize>,
    lines: Range<usize>,
}

struct Layout<'a> {
    steps: &'a [Step<'a>],
    comparison: &'a Comparison<'a>,
    mode: Mode,
    /// The lines that have a check.
    taken: FxHashSet<usize>,
}

pub(super) fn entries(
    steps: &[Step],
    comparison: &Comparison,
    mode: Mode,
) -> Result<Vec<Entry>, Obstacle> {
    let mut layout = Layout { steps, comparison, mode, taken: FxHashSet::default() };
    let mut chains = layout.chains();
    for &step in chains.iter().flat_map(|chain| &chain.kept) {
        if let Target::Lines(first, last) = steps[step].target {
            layout.taken.extend((first..=last).chain(steps[step].repeats.iter().copied()));
        }
    }
    for chain in &mut chains {
        layout.extend(chain)?;
    }

    // The chains that are still in order stay where they are, and the others join them.
    let is_ordered =
        |chain: &Chain| !chain.lines.is_empty() && steps[chain.steps.start].suffix() != Suffix::Dag;
    let ordered: Vec<usize> =
        (0..chains.len()).filter(|&index| is_ordered(&chains[index])).collect();
    let staying: FxHashSet<usize> =
        rising(&ordered, |index| chains[index].lines.start).into_iter().collect();
    let mut moving: Vec<&Chain> =
        ordered.iter().filter(|it| !staying.contains(it)).map(|&it| &chains[it]).collect();
    moving.sort_by_key(|chain| std::cmp::Reverse(chain.lines.start));
    let mut entries = Vec::new();
    for (index, chain) in chains.iter().enumerate() {
        if staying.contains(&index) {
            while let Some(moved) = moving.pop_if(|it| it.lines.start < chain.lines.start) {
                layout.relocate(moved, (chain.steps.start, Side::Before), &mut entries)?;
            }
        }
        if staying.contains(&index) || !is_ordered(chain) {
            layout.lay_out(chain, &mut entries)?;
        }
    }
    while let Some(moved) = moving.pop() {
        layout.relocate(moved, (steps.len() - 1, Side::After), &mut entries)?;
    }
    Ok(entries)
}

/// The longest selection of `items` whose lines never fall.
fn rising(items: &[usize], line: impl Fn(usize) -> usize) -> Vec<usize> {
    let mut sorted = items.to_vec();
    sorted.sort_by_key(|&item| line(item));
    let operations = capture_diff_slices(Algorithm::Myers, items, &sorted);
    let common = operations.iter().filter(|operation| operation.tag() == DiffTag::Equal);
    common.flat_map(|operation| &items[operation.old_range()]).copied().collect()
}

impl Layout<'_> {
    fn chains(&self) -> Vec<Chain> {
        let mut chains: Vec<Range<usize>> = Vec::new();
        for index in 0..self.steps.len() {
            if self.continues(index) {
                // A `-NOT` may stand inside a chain.
                while chains.pop_if(|last| self.steps[last.start].suffix() == Suffix::Not).is_some()
                {
                }
            }
            match chains.last_mut().filter(|_| self.continues(index)) {
                Some(chain) => chain.end = index + 1,
                None => chains.push(index..index + 1),
            }
        }
        let line = |step: usize| self.steps[step].first_line().unwrap_or_default();
        let complete = |steps: Range<usize>| {
            let placed: Vec<usize> =
                steps.clone().filter(|&it| self.steps[it].first_line().is_some()).collect();
            let kept = rising(&placed, line);
            let end = kept.last().map_or(0, |&last| match self.steps[last].target {
                Target::Lines(_, end) => end + 1,
                _ => 0,
            });
            Chain { lines: kept.first().map_or(0, |&first| line(first))..end, steps, kept }
        };
        chains.into_iter().map(complete).collect()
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
                && !step.is_settled
                && step.suffix() == Suffix::Plain
                && lines().is_some_and(follows_a_blank)
    }

    /// Takes in the lines that stand in place of a chain's ends. Generated checks also take in new
    /// lines at their ends, since they stand for a whole function.
    fn extend(&mut self, chain: &mut Chain) -> Result<(), Obstacle> {
        let (head, tail) = (&self.steps[chain.steps.start], &self.steps[chain.steps.end - 1]);
        let (comparison, new) = (self.comparison, &self.comparison.new);
        if head.suffix() == Suffix::Label && head.target == Target::Gone {
            return Err(Obstacle::at(
                head.check,
                "the function that this label names is no longer printed",
            ));
        }
        let is_free =
            |line: &usize| !self.taken.contains(line) && comparison.origin(*line).is_none();
        let replacement = |step: &Step| {
            let gone = step
                .source
                .filter(|it| step.target == Target::Gone && !comparison.may_vanish(it.line))?;
            let most = if self.mode.is_generated { usize::MAX } else { MOST_REPLACEMENTS };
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
            && !chain.lines.is_empty()
            && self.steps[chain.steps.clone()].iter().any(|it| it.suffix() == Suffix::Next)
            && self.steps[chain.steps.clone()].iter().any(|it| !it.is_settled)
            && new.section_of(chain.lines.start).kind == SectionKind::Function;
        if is_whole_function {
            let section = new.section_of(chain.lines.start).lines.clone();
            let is_new = |line: &usize| is_free(line) || new.lines[*line].role == Role::Blank;
            let is_essential = |line: &usize| new.lines[*line].role != Role::Blank;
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

    fn relocate(
        &self,
        chain: &Chain,
        place: (usize, Side),
        entries: &mut Vec<Entry>,
    ) -> Result<(), Obstacle> {
        let neighbours =
            [chain.steps.start.wrapping_sub(1), chain.steps.end, place.0.wrapping_sub(1), place.0];
        if chain
            .steps
            .clone()
            .chain(neighbours)
            .any(|it| self.steps.get(it).is_some_and(|it| it.suffix() == Suffix::Not))
        {
            return Err(Obstacle::at(
                self.steps[chain.steps.start].check,
                "its line has moved, and it bounds a `-NOT`",
            ));
        }
        let first = entries.len();
        self.lay_out(chain, entries)?;
        entries[first..].iter_mut().for_each(|entry| entry.place = place);
        Ok(())
    }

    fn lay_out(&self, chain: &Chain, entries: &mut Vec<Entry>) -> Result<(), Obstacle> {
        let head = &self.steps[chain.steps.start];
        let mut cursor = Cursor {
            next: chain.lines.start,
            place: (chain.steps.start, Side::Before),
            last: None,
        };
        let mut kept = chain.kept.iter().peekable();
        for index in chain.steps.clone() {
            let step = &self.steps[index];
            let own = |suffix| Entry {
                step: Some(index),
                target: step.target,
                suffix,
                place: (index, Side::Own),
            };
            match step.target {
                Target::Unknown => entries.push(own(step.suffix())),
                Target::Lines(first, last) if kept.next_if_eq(&&index).is_some() => {
                    self.fill(head, first, &mut cursor, entries)?;
                    entries.push(own(match step.suffix() {
                        Suffix::Next | Suffix::Same => cursor.suffix_for(first, head),
                        // New lines before a chain's first check start the chain in its stead.
                        Suffix::Plain if index == chain.steps.start => {
                            cursor.suffix_for(first, head)
                        }
                        suffix => suffix,
                    }));
                    let last = step.repeats.last().copied().unwrap_or(last);
                    cursor =
                        Cursor { next: last + 1, place: (index, Side::After), last: Some(last) };
                }
                _ => {}
            }
        }
        self.fill(head, chain.lines.end, &mut cursor, entries)
    }

    /// Whether the test's script leaves blank lines like this one unchecked.
    fn skips_blanks(&self, line: usize) -> bool {
        let (old, new) = (&self.comparison.old, &self.comparison.new);
        let is_of_a_blank =
            |step: &Step| step.source.is_some_and(|it| old.lines[it.line].role == Role::Blank);
        self.mode.is_generated
            && match new.section_of(line).language {
                Language::Assembly | Language::Prose => false,
                _ => !self.steps.iter().any(is_of_a_blank),
            }
    }

    /// Adds a check for each line up to `end`.
    fn fill(
        &self,
        head: &Step,
        end: usize,
        cursor: &mut Cursor,
        entries: &mut Vec<Entry>,
    ) -> Result<(), Obstacle> {
        let new = &self.comparison.new;
        if end > cursor.next + MOST_ADDED && !self.mode.is_generated {
            return Err(Obstacle::at(
                head.check,
                "too many lines have come between the checks from here on",
            ));
        }
        for line in cursor.next..end {
            let is_blank = new.lines[line].role == Role::Blank;
            if is_blank && (cursor.last.is_none() || self.skips_blanks(line)) {
                continue;
            }
            let is_empty = new.line(line).is_empty();
            let suffix = if is_empty { Suffix::Empty } else { cursor.suffix_for(line, head) };
            entries.push(Entry {
                step: None,
                target: Target::Lines(line, line),
                suffix,
                place: cursor.place,
            });
            cursor.last = Some(line);
        }
        cursor.next = cursor.next.max(end);
        Ok(())
    }
}

/// How far a chain has been laid out.
struct Cursor {
    /// The first line that is still to be covered.
    next: usize,
    /// Where a new check goes.
    place: (usize, Side),
    /// The line of the last check.
    last: Option<usize>,
}

impl Cursor {
    fn suffix_for(&self, line: usize, head: &Step) -> Suffix {
        match self.last {
            Some(last) if last == line => Suffix::Same,
            Some(last) if last + 1 == line => Suffix::Next,
            None if head.suffix() == Suffix::Dag => Suffix::Dag,
            _ => Suffix::Plain,
        }
    }
}
