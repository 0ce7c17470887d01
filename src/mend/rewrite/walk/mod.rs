//! Follows one FileCheck call through the new output, and writes each check that would not match
//! its line, or would match an earlier one first.

mod look_alikes;
mod negative;

use std::collections::BTreeMap;

use super::order::{Entry, Side};
use super::patterns::{Draft, Writer};
use super::plan::Fate;
use super::steps::{Source, Step, Target};
use super::variables::{Bindings, Name, Variable, definitions, literal_text};
use super::{Mode, NewCheck, Obstacle, Plan, Tally};
use crate::checks::{Found, Input, Pattern, Script, Suffix, Variables};
use crate::mend::causes::{Change, Explainer, Likeness};
use crate::mend::compare::{Comparison, Role, without_predecessors};
use crate::syntax::{Span, contains};

pub(super) struct Walk<'a> {
    explainer: &'a Explainer<'a>,
    comparison: &'a Comparison<'a>,
    script: &'a Script<'a>,
    steps: &'a [Step<'a>],
    /// By the line of the old output that they matched.
    sources: BTreeMap<usize, &'a Source<'a>>,
    /// The patterns of the original's `-NOT`s.
    original_nots: Vec<&'a [u8]>,
    mode: Mode,
    input: Input,
    bindings: Bindings<'a>,
    /// Where the next search starts.
    cursor: usize,
    /// The matches of the `-DAG` group that is being read, which may not overlap.
    group: Vec<Span>,
    plan: Plan,
    tally: &'a mut Tally,
}

impl<'a> Walk<'a> {
    pub fn new(
        explainer: &'a Explainer<'a>,
        (original, script): (&'a Script<'a>, &'a Script<'a>),
        (steps, sources): (&'a [Step<'a>], &'a [Source<'a>]),
        mode: Mode,
        tally: &'a mut Tally,
    ) -> Self {
        let comparison = &explainer.comparison;
        let values = Variables::defined_by(&script.options.definitions).unwrap_or_default();
        let nots = original.checks.iter().filter(|check| check.directive.suffix == Suffix::Not);
        Self {
            original_nots: nots.map(|check| &check.text[check.directive.pattern]).collect(),
            explainer,
            comparison,
            script,
            steps,
            sources: sources.iter().rev().map(|source| (source.line, source)).collect(),
            mode,
            input: Input::new(&comparison.new.text, script.options.style),
            bindings: Bindings::new(comparison, sources, values),
            cursor: 0,
            group: Vec::new(),
            plan: Plan::default(),
            tally,
        }
    }

    pub fn run(mut self, entries: &[Entry]) -> Result<Plan, Obstacle> {
        let mut stays = vec![false; self.steps.len()];
        for entry in entries.iter().filter(|entry| entry.place.1 == Side::Own) {
            stays[entry.place.0] = true;
        }
        let mut passed = 0;
        for (index, entry) in entries.iter().enumerate() {
            for step in (passed..entry.place.0).filter(|&step| !stays[step]) {
                self.delete(step);
            }
            passed = passed.max(entry.place.0);
            let is_followed = entries.get(index + 1).is_some_and(|next| {
                matches!(next.suffix, Suffix::Next | Suffix::Same | Suffix::Empty)
            });
            self.enter(entry, is_followed)?;
        }
        (passed..self.steps.len()).filter(|&step| !stays[step]).for_each(|step| self.delete(step));
        Ok(self.plan)
    }

    fn delete(&mut self, step: usize) {
        let Step { check, source, target, .. } = &self.steps[step];
        self.plan.at(check).own = Fate::Deleted;
        let Some(source) = source else { return self.tally.is_unexplained = true };
        self.bindings.displace(source);
        // Where the function differs anyway, a no-op that is gone may have become a real instruction.
        let is_explained = *target == Target::Gone
            && self.comparison.may_vanish(source.line)
            && (self.comparison.old.lines[source.line].role != Role::NoOp
                || self.explainer.likeness(source.line) != Likeness::Differs);
        let change = match self.explainer.dropped_no_op(source.line) {
            _ if is_explained => Change::default(),
            // An author's check goes only when a person has seen that edit.
            Some(_) if self.mode.is_generated => Change::no_op_dropped(),
            _ => Change::unexplained(),
        };
        self.tally.add(self.comparison, source.line, change);
        let spells_fields =
            ["type { ", "type <{ "].iter().any(|it| contains(self.steps[step].written(), it));
        self.tally.lost_types.extend(check.line.filter(|_| spells_fields));
    }

    fn enter(&mut self, entry: &Entry, is_followed: bool) -> Result<(), Obstacle> {
        if entry.suffix != Suffix::Dag {
            self.cursor = self.group.drain(..).map(|span| span.end).max().unwrap_or(self.cursor);
        }
        let step = entry.step.map(|step| &self.steps[step]);
        let anchor = self.steps[entry.place.0].check;
        let Target::Lines(line, last) = entry.target else {
            return step.map_or(Ok(()), |step| self.follow(step));
        };
        let lines = &self.comparison.new.lines;
        let range = Span::new(lines[line].span.start, lines[last.min(lines.len() - 1)].span.end);
        if self.cursor > range.end {
            return Err(Obstacle::at(
                anchor,
                "its line is now printed before that of an earlier check",
            ));
        }

        let mut written = match step.and_then(|step| self.holds(entry, step, range)) {
            Some(written) => written,
            None => self.write(entry, step, line, range)?,
        };
        if entry.suffix == Suffix::Empty {
            self.cursor = range.start;
        } else {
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
            self.bindings.start_function(self.script.options.scopes_variables);
        }

        let is_as_it_was =
            step.is_some_and(|step| step.written() == written && step.suffix() == entry.suffix);
        if entry.place.1 != Side::Own || !is_as_it_was {
            if let Some(source) =
                step.and_then(|step| step.source).filter(|_| entry.place.1 != Side::Own)
            {
                self.tally.add(self.comparison, source.line, Change::unexplained());
            }
            self.refuse_to_hide(entry, range, step.and_then(|step| step.source))?;
            self.record(entry, entry.suffix, written, line);
        }
        Ok(())
    }

    /// Takes a check as it is, wherever it matches.
    fn follow(&mut self, step: &Step) -> Result<(), Obstacle> {
        let pattern = step.check.pattern().map_err(|problem| Obstacle::at(step.check, problem))?;
        if step.suffix() == Suffix::Not {
            return self.refuse_to_blind(step.check, &pattern);
        }
        let rest = Span::new(self.cursor, self.input.text().len());
        let found = pattern.search(
            &self.input,
            rest,
            &self.bindings.values,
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

    fn parse<'p>(&self, entry: &Entry, written: &'p [u8]) -> Option<Pattern<'p>> {
        let check = self.steps[entry.place.0].check;
        let pattern = match entry.step.is_some_and(|step| self.steps[step].check.directive.literal)
        {
            true => Pattern::literal(written, Span::new(0, written.len())),
            false => Pattern::of(written).ok()?,
        };
        Some(Pattern { line: check.line, ..pattern }).filter(|_| !written.is_empty())
    }

    /// The match that FileCheck would take in `range`.
    fn search(&self, entry: &Entry, written: &[u8], mut range: Span) -> Option<Found> {
        let pattern = self.parse(entry, written)?;
        let style =
            self.steps[entry.step.unwrap_or(entry.place.0)].check.style(self.script.options.style);
        range.start = range.start.max(self.cursor);
        while range.start <= range.end {
            let found = pattern.search(&self.input, range, &self.bindings.values, style).ok()??;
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

    /// A step's pattern, if it still says of its line what it said of the old one.
    fn holds(&self, entry: &Entry, step: &Step, range: Span) -> Option<Vec<u8>> {
        let (new, written) = (&self.comparison.new, step.written());
        if step.suffix() == Suffix::Empty {
            return range.is_empty().then(Vec::new);
        }
        let (pattern, found) = (self.parse(entry, written)?, self.search(entry, written, range)?);
        let (Some(source), false) = (step.source, step.is_settled) else {
            return Some(written.to_vec());
        };
        let line = new.line_of(range.start);
        let keeps_its_value = |(span, variable): (Span, Variable)| {
            let mut old = definitions(&source.pattern, source.found)
                .filter(|(_, it)| it.name == variable.name);
            let old = old.next().and_then(|(old, _)| {
                Name::at(self.comparison.printed, old, &self.comparison.old, source.line)
            });
            let now = Name::at(&new.text, span, new, line);
            match old.map(|old| old.counterpart(self.comparison, source.line, line)) {
                Some(Some(wanted)) => now == Some(wanted),
                Some(None) => now.is_some(),
                None => true,
            }
        };
        // `addss` matches `vaddss`, which no script would leave so.
        let covers = |text: &[u8], line: Span, span: Span| {
            let part = without_predecessors(text, line).trimmed(text);
            span.start <= part.start && part.end <= span.end
        };
        let has_shrunk = self.mode.is_thorough
            && step.suffix() != Suffix::Label
            && covers(
                self.comparison.printed,
                self.comparison.printed_line(source.line),
                source.found.span,
            )
            && !covers(&new.text, range, found.span);
        (definitions(&pattern, &found).all(keeps_its_value) && !has_shrunk)
            .then(|| written.to_vec())
    }

    /// A pattern for a line that has none yet, or whose check no longer holds.
    fn write(
        &mut self,
        entry: &Entry,
        step: Option<&Step<'a>>,
        line: usize,
        range: Span,
    ) -> Result<Vec<u8>, Obstacle> {
        let (comparison, anchor) = (self.comparison, self.steps[entry.place.0].check);
        let origin = comparison.origin(line);
        // The migration may have deleted the check of a cast that is still printed.
        let source = step.map_or_else(|| self.sources.get(&origin?).copied(), |step| step.source);
        let change = match (source.filter(|it| Some(it.line) == origin), origin) {
            (Some(source), _) => self.explainer.change(source.line, &literal_text(&source.pattern)),
            (None, _) if step.is_none() && comparison.new.lines[line].role == Role::NoOp => {
                Change::default()
            }
            (None, _)
                if step.is_some_and(|it| it.source.is_none()) && self.mode.keeps_unknown_checks =>
            {
                return Err(Obstacle::at(
                    anchor,
                    "it was changed by hand, so nothing tells what it should match",
                ));
            }
            (None, _) => Change::unexplained(),
        };
        let near = source
            .map(|it| it.line)
            .or(origin)
            .or(self.steps[entry.place.0].source.map(|it| it.line));
        match near {
            Some(near) => self.tally.add(comparison, near, change),
            None => self.tally.is_unexplained = true,
        }
        if entry.suffix == Suffix::Empty {
            return range
                .is_empty()
                .then(Vec::new)
                .ok_or_else(|| Obstacle::at(anchor, "its line is no longer empty"));
        } else if comparison.new.line(line).trim_ascii().is_empty() {
            // Machine IR indents its blank lines.
            return Ok(b"{{  $}}".to_vec());
        }

        source.inspect(|source| self.bindings.displace(source));
        let is_alone = entry.suffix != Suffix::Same && entry.suffix != Suffix::Label;
        for source in source
            .into_iter()
            .map(Some)
            .chain((source.is_none() || self.mode.is_thorough && is_alone).then_some(None))
        {
            let mut writer =
                Writer { comparison, bindings: &mut self.bindings, mode: self.mode, line };
            let draft = match source {
                Some(source) => writer.following(source, entry.suffix != Suffix::Label),
                None => writer.whole_line(),
            };
            let written =
                [false, true].map(|is_bounded| draft.render(self.input.text(), is_bounded));
            if let Some(written) =
                written.into_iter().find(|it| self.takes_its_values(entry, it, &draft, range))
            {
                return Ok(written);
            }
        }
        Err(Obstacle::at(
            anchor,
            "no pattern like it matches the line that has taken the place of its own",
        ))
    }

    fn takes_its_values(&self, entry: &Entry, written: &[u8], draft: &Draft, range: Span) -> bool {
        let takes = |(pattern, found): (Pattern, Found)| {
            definitions(&pattern, &found).map(|(span, _)| span).eq(draft.captures())
        };
        self.parse(entry, written).zip(self.search(entry, written, range)).is_some_and(takes)
    }

    fn accept(&mut self, suffix: Suffix, pattern: &Pattern, found: &Found) {
        self.bindings.bind(pattern, found);
        match suffix {
            Suffix::Dag => self.group.push(found.span),
            _ => self.cursor = self.cursor.max(found.span.end),
        }
    }

    fn record(&mut self, entry: &Entry, suffix: Suffix, pattern: Vec<u8>, line: usize) {
        let anchor = entry.place.0;
        let model = entry.step.unwrap_or_else(|| self.model_for(line, anchor));
        let check = NewCheck::like(self.steps[model].check, entry.step.is_some(), suffix, pattern);
        let rewrite = self.plan.at(self.steps[anchor].check);
        match entry.place.1 {
            Side::Before => rewrite.before.push(check),
            Side::Own => rewrite.own = Fate::Becomes(check),
            Side::After => rewrite.after.push(check),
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
            .take(if self.mode.is_generated { usize::MAX } else { 0 })
            .find(is_alike)
            .unwrap_or(anchor)
    }
}
