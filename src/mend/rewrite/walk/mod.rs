//! Follows one FileCheck call through the new output, and writes each check that would not match
//! its line, or would match an earlier one first.

mod look_alikes;
mod writing;

use std::collections::BTreeMap;

use super::habits::CheckHabits;
use super::inert::inert;
use super::negatives::RespelledNots;
use super::order::{Placement, PlannedCheck};
use super::plan::OwnEdit;
use super::tracking::{LineTarget, OriginalMatch, TrackedCheck};
use super::variables::{VariableTracker, WantedVariables};
use super::{CauseTally, CheckEdits, NewCheck, Obstacle, RewriteMode};
use crate::checks::{CheckScript, Found, Input, PartKind, Pattern, Suffix, Variables};
use crate::mend::causes::{Explainer, Likeness, LineDifference};
use crate::mend::compare::{Comparison, LineRole};
use crate::syntax::{Span, contains};

pub(super) struct CheckWalk<'a> {
    explainer: &'a Explainer<'a>,
    comparison: &'a Comparison<'a>,
    script: &'a CheckScript<'a>,
    steps: &'a [TrackedCheck<'a>],
    /// By the line of the old output that they matched.
    sources: BTreeMap<usize, &'a OriginalMatch<'a>>,
    negatives: &'a RespelledNots,
    mode: RewriteMode<'a>,
    input: Input,
    variables: VariableTracker<'a>,
    habits: CheckHabits<'a>,
    /// Where the next search starts.
    cursor: usize,
    /// The matches of the `-DAG` group that is being read, which may not overlap.
    group: Vec<Span>,
    plan: CheckEdits,
    tally: &'a mut CauseTally,
}

impl<'a> CheckWalk<'a> {
    pub fn new(
        explainer: &'a Explainer<'a>,
        script: &'a CheckScript<'a>,
        (steps, sources, negatives): (
            &'a [TrackedCheck<'a>],
            &'a [OriginalMatch<'a>],
            &'a RespelledNots,
        ),
        (mode, wanted): (RewriteMode<'a>, &'a WantedVariables),
        tally: &'a mut CauseTally,
    ) -> Self {
        let comparison = &explainer.comparison;
        let values = Variables::defined_by(&script.options.definitions).unwrap_or_default();
        Self {
            explainer,
            comparison,
            script,
            steps,
            sources: sources.iter().rev().map(|source| (source.line, source)).collect(),
            negatives,
            mode,
            input: Input::new(&comparison.new.text, script.options.style),
            variables: VariableTracker::new(comparison, sources, values, wanted),
            habits: CheckHabits::new(comparison, sources, script),
            cursor: 0,
            group: Vec::new(),
            plan: CheckEdits::default(),
            tally,
        }
    }

    /// Returns the edits, and the variables that another walk would have to add.
    pub fn run(
        mut self,
        entries: &[PlannedCheck],
    ) -> Result<(CheckEdits, WantedVariables), Obstacle> {
        let mut stays = vec![false; self.steps.len()];
        for entry in entries.iter().filter(|entry| entry.place.1 == Placement::Own) {
            stays[entry.place.0] = true;
        }
        let mut passed = 0;
        for (index, entry) in entries.iter().enumerate() {
            for step in (passed..entry.place.0).filter(|&step| !stays[step]) {
                self.delete(step);
            }
            passed = passed.max(entry.place.0);
            self.enter(entry, entries.get(index + 1))?;
        }
        (passed..self.steps.len()).filter(|&step| !stays[step]).for_each(|step| self.delete(step));
        Ok((self.plan, self.variables.into_wanted()))
    }

    fn delete(&mut self, step: usize) {
        let TrackedCheck { check, source, target, is_generated, .. } = &self.steps[step];
        self.plan.at(check).own = OwnEdit::Deleted;
        let Some(source) = source else { return self.tally.add_without_a_line() };
        self.variables.displace(source);
        // Where the function differs anyway, a no-op that is gone may have become a real instruction.
        let is_explained = *target == LineTarget::Gone
            && self.comparison.may_vanish(source.line)
            && (self.comparison.old.lines[source.line].role != LineRole::NoOp
                || self.explainer.likeness(source.line) != Likeness::Differs);
        self.plan.dropped_no_ops += usize::from(is_explained);
        let change = match self.explainer.dropped_no_op(source.line) {
            _ if is_explained => LineDifference::default(),
            // An author's check goes only when a person has seen that edit.
            Some(_) if *is_generated => LineDifference::no_op_dropped(),
            // Or if it only passed a variable on.
            Some(_)
                if source.pattern.defined().next().is_some()
                    && self.explainer.is_bypassed_no_op(source.line) =>
            {
                LineDifference::no_op_dropped()
            }
            _ => LineDifference::unexplained(),
        };
        self.tally.add(self.comparison, source.line, change);
        let spells_fields =
            ["type { ", "type <{ "].iter().any(|it| contains(self.steps[step].written(), it));
        self.tally.lost_types.extend(check.line.filter(|_| spells_fields));
    }

    fn enter(&mut self, entry: &PlannedCheck, next: Option<&PlannedCheck>) -> Result<(), Obstacle> {
        if entry.suffix != Suffix::Dag {
            self.cursor = self.group.drain(..).map(|span| span.end).max().unwrap_or(self.cursor);
        }
        let step = entry.step.map(|step| &self.steps[step]);
        let anchor = self.steps[entry.place.0].check;
        let LineTarget::Lines(line, last) = entry.target else {
            return step.map_or(Ok(()), |step| self.follow(entry, step));
        };
        let lines = &self.comparison.new.lines;
        let range = Span::new(lines[line].span.start, lines[last.min(lines.len() - 1)].span.end);
        if self.cursor > range.end {
            return Err(Obstacle::at(
                anchor,
                "its line is now printed before that of an earlier check",
            ));
        }

        let shares_its_line =
            next.is_some_and(|next| next.line() == Some(line) && next.suffix != Suffix::Dag);
        let holds = step.filter(|step| self.holds(entry, step, range, shares_its_line));
        if let Some(step) = holds {
            self.want_ties(entry, step, range);
        }
        let written = match holds.filter(|step| !self.lacks_a_variable(entry, step, line, range)) {
            Some(step) => Some(step.written().to_vec()),
            None => match self.write(entry, step, (line, range), shares_its_line) {
                Err(obstacle) => Some(holds.ok_or(obstacle)?.written().to_vec()),
                Ok(written) => written,
            },
        };
        let Some(mut written) = written else {
            if entry.place.1 == Placement::Own {
                self.plan.at(anchor).own = OwnEdit::Deleted;
            }
            return Ok(());
        };
        if entry.suffix == Suffix::Empty {
            self.cursor = range.start;
        } else {
            let is_followed = next.is_some_and(|next| {
                matches!(next.suffix, Suffix::Next | Suffix::Same | Suffix::Empty)
            });
            written = self.pin_down(entry, written, range, is_followed)?;
            for &repeat in step.map_or(&[][..], |step| &step.repeats) {
                let found = self.search(
                    entry,
                    &written,
                    Span::new(self.cursor, lines[repeat].span.end.max(self.cursor)),
                );
                self.cursor = found
                    .ok_or_else(|| {
                        Obstacle::at(anchor, "the lines that it counts are no longer alike")
                    })?
                    .span
                    .end;
            }
        }
        if entry.suffix == Suffix::Label {
            self.variables.start_function(self.script.options.scopes_variables);
        }

        if let Some(source) = holds.filter(|it| !it.is_settled).and_then(|it| it.source)
            && self.comparison.partner(source.line).is_none()
        {
            self.tally.add(self.comparison, source.line, LineDifference::unexplained());
        }
        let is_as_it_was =
            step.is_some_and(|step| step.written() == written && step.suffix() == entry.suffix);
        if entry.place.1 != Placement::Own || !is_as_it_was {
            if let Some(source) =
                step.and_then(|step| step.source).filter(|_| entry.place.1 != Placement::Own)
            {
                self.tally.add(self.comparison, source.line, LineDifference::unexplained());
            }
            self.record(entry, entry.suffix, written, line);
        }
        Ok(())
    }

    /// Takes a check as it is, wherever it matches.
    fn follow(&mut self, entry: &PlannedCheck, step: &TrackedCheck) -> Result<(), Obstacle> {
        let pattern = step.check.pattern().map_err(|problem| Obstacle::at(step.check, problem))?;
        if step.suffix() == Suffix::Not {
            return self.follow_negative(entry, step, &pattern);
        }
        let rest = Span::new(self.cursor, self.input.text().len());
        let found = pattern.search(
            &self.input,
            rest,
            &self.variables.values,
            step.check.style(self.script.options.style),
        );
        let Ok(Some(found)) = found else {
            return Err(Obstacle::at(
                step.check,
                "it has no counterpart in the test as it was, so nothing tells what it should match",
            ));
        };
        self.accept(step.suffix(), &pattern, &found);
        Ok(())
    }

    fn follow_negative(
        &mut self,
        entry: &PlannedCheck,
        step: &TrackedCheck,
        pattern: &Pattern,
    ) -> Result<(), Obstacle> {
        let is_lost = |kind: &PartKind| matches!(*kind, PartKind::Use(name) if self.variables.is_homeless(&pattern.text[name]));
        if pattern.parts.iter().any(|part| is_lost(&part.kind)) {
            return Err(Obstacle::at(step.check, "this `-NOT` uses a variable whose line is gone"));
        }
        let respelled = step.check.line.and_then(|line| self.negatives.patterns.get(&line));
        if entry.place.1 != Placement::Own || respelled.is_some() {
            let pattern = respelled.map_or(step.written(), Vec::as_slice);
            self.record(entry, Suffix::Not, pattern.to_vec(), 0);
        }
        Ok(())
    }

    fn parse<'p>(&self, entry: &PlannedCheck, written: &'p [u8]) -> Option<Pattern<'p>> {
        let check = self.steps[entry.place.0].check;
        let pattern = match entry.step.is_some_and(|step| self.steps[step].check.directive.literal)
        {
            true => Pattern::literal(written, Span::new(0, written.len())),
            false => Pattern::of(written).ok()?,
        };
        Some(Pattern { line: check.line, ..pattern }).filter(|_| !written.is_empty())
    }

    /// The match that FileCheck would take in `range`.
    fn search(&self, entry: &PlannedCheck, written: &[u8], mut range: Span) -> Option<Found> {
        let pattern = self.parse(entry, written)?;
        let style =
            self.steps[entry.step.unwrap_or(entry.place.0)].check.style(self.script.options.style);
        range.start = range.start.max(self.cursor);
        while range.start <= range.end {
            let found =
                pattern.search(&self.input, range, &self.variables.values, style).ok()??;
            let overlaps =
                |taken: &&Span| taken.start < found.span.end && found.span.start < taken.end;
            match self
                .group
                .iter()
                .find(overlaps)
                .filter(|_| !self.script.options.allows_dag_overlap)
            {
                Some(taken) => range.start = taken.end,
                None => return Some(found),
            }
        }
        None
    }

    fn accept(&mut self, suffix: Suffix, pattern: &Pattern, found: &Found) {
        self.variables.bind(pattern, found);
        match suffix {
            Suffix::Dag => self.group.push(found.span),
            _ => self.cursor = self.cursor.max(found.span.end),
        }
    }

    fn record(&mut self, entry: &PlannedCheck, suffix: Suffix, pattern: Vec<u8>, line: usize) {
        let anchor = entry.place.0;
        let model = entry.step.unwrap_or_else(|| self.model_for(line, anchor));
        let own = entry.step.map_or(&b""[..], |step| self.steps[step].written());
        let pattern = match self.parse(entry, &pattern) {
            Some(parsed) => inert(&parsed, self.mode.prefixes, own),
            None => pattern,
        };
        let is_exact =
            self.script.options.style.strict_whitespace && self.script.options.style.full_lines;
        let mut check =
            NewCheck::like(self.steps[model].check, entry.step.is_some(), suffix, pattern);
        check.head.truncate(if is_exact { check.head.trim_ascii_end().len() } else { usize::MAX });
        let rewrite = self.plan.at(self.steps[anchor].check);
        match entry.place.1 {
            Placement::Before => rewrite.before.push(check),
            Placement::Own => rewrite.own = OwnEdit::Becomes(check),
            Placement::After => rewrite.after.push(check),
        }
    }

    /// The nearest step that is indented as a check of `line` should be.
    fn model_for(&self, line: usize, anchor: usize) -> usize {
        let depth = |line: &[u8]| {
            (line.starts_with(b" "), line.trim_ascii_start().starts_with(b"bb."), line.is_empty())
        };
        let wanted = depth(self.comparison.new.line(line));
        let is_alike = |&step: &usize| {
            self.steps.get(step).is_some_and(|step| {
                !matches!(step.suffix(), Suffix::Label | Suffix::Same)
                    && step
                        .source
                        .is_some_and(|it| depth(self.comparison.old.line(it.line)) == wanted)
            })
        };
        let nearest = (0..self.steps.len())
            .flat_map(|distance| [anchor.wrapping_sub(distance), anchor + distance]);
        nearest
            .take(if self.steps[anchor].is_generated { usize::MAX } else { 0 })
            .find(is_alike)
            .unwrap_or(anchor)
    }
}
