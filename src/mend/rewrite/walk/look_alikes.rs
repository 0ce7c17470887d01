//! Keeps a check from matching an earlier line that has come to look like its own.

use bstr::ByteSlice;

use super::{CheckWalk, Obstacle, Placement, PlannedCheck, TrackedCheck};
use crate::checks::{PartKind, Pattern, Suffix};
use crate::mend::causes::{Likeness, LineDifference};
use crate::mend::compare::{Language, LineRole, SectionKind};
use crate::mend::rewrite::patterns;
use crate::syntax::Span;

/// How many look-alike lines before a check's own are given a check each.
const MOST_GUARDS: usize = 12;

impl CheckWalk<'_> {
    /// Sees to it that no earlier line takes the match, and takes the match in.
    pub(super) fn pin_down(
        &mut self,
        entry: &PlannedCheck,
        mut written: Vec<u8>,
        range: Span,
        is_followed: bool,
    ) -> Result<Vec<u8>, Obstacle> {
        let (anchor, so_far) = (self.steps[entry.place.0].check, Span::new(0, range.end));
        let lost = || {
            Obstacle::at(
                anchor,
                "an earlier line now looks the same as its own, and nothing tells them apart",
            )
        };
        let step = entry.step.map(|step| &self.steps[step]);
        for _ in 0..=MOST_GUARDS {
            let found = self.search(entry, &written, so_far).ok_or_else(lost)?;
            let pattern = self.parse(entry, &written).ok_or_else(lost)?;
            let is_harmless = || {
                let is_untouched =
                    |step: &TrackedCheck| step.written() == written && !step.is_respelled();
                let is_pinned = self.mode.is_careful && step.and_then(|it| it.source).is_some();
                !is_followed
                    && !is_pinned
                    && found.values.is_empty()
                    && !matches!(entry.suffix, Suffix::Next | Suffix::Same)
                    && step.is_some_and(|it| {
                        is_untouched(it)
                            && it.source.is_none_or(|it| {
                                self.explainer.likeness(it.line) != Likeness::Agrees
                            })
                    })
            };
            if found.span.start >= range.start || is_harmless() {
                self.plan.lines.push(self.comparison.new.line_of(found.span.start));
                self.accept(entry.suffix, &pattern, &found);
                return Ok(written);
            }
            self.blame_look_alike(self.comparison.new.line_of(found.span.start), step);
            match self.narrowed(entry, &written, range) {
                Some(narrowed) => written = narrowed,
                None => self.guard(entry, &pattern, found.span, range).ok_or_else(lost)?,
            }
        }
        Err(lost())
    }

    /// A line that only the migration's respelling has made a look-alike is no difference.
    fn blame_look_alike(&mut self, line: usize, step: Option<&TrackedCheck>) {
        match (self.comparison.origin(line), step.and_then(|step| step.source)) {
            (Some(origin), _) => {
                self.tally.add(self.comparison, origin, self.explainer.change(origin, b""))
            }
            (None, _) if self.comparison.new.lines[line].role == LineRole::NoOp => {}
            (None, Some(source)) => {
                self.tally.add(self.comparison, source.line, LineDifference::unexplained())
            }
            (None, None) => self.tally.add_without_a_line(),
        }
    }

    /// The shortest extension of a pattern that matches nothing before `range`.
    fn narrowed(&self, entry: &PlannedCheck, written: &[u8], range: Span) -> Option<Vec<u8>> {
        let span = self.search(entry, written, range)?.span;
        let is_exact = |longer: &Vec<u8>| {
            self.search(entry, longer, Span::new(0, range.end))
                .is_some_and(|found| found.span.start >= range.start)
                && (entry.suffix != Suffix::Label
                    || self.parse(entry, longer).is_some_and(|it| !it.has_variables()))
        };
        patterns::extensions(self.comparison, &self.variables, written, span)
            .into_iter()
            .find(is_exact)
    }

    /// Adds a check that takes up the look-alike at `span`. If that is in an earlier function,
    /// a check of the head of the right one passes all such lines at once.
    fn guard(
        &mut self,
        entry: &PlannedCheck,
        pattern: &Pattern,
        span: Span,
        own: Span,
    ) -> Option<()> {
        if !matches!(entry.suffix, Suffix::Plain | Suffix::Dag) {
            return None;
        }
        let new = &self.comparison.new;
        let section = new.section_of(new.line_of(own.start));
        let head = new.lines[section.lines.start].span;
        let is_in_another_function = matches!(section.language, Language::Ir | Language::Mlir)
            && section.kind == SectionKind::Function
            && span.end < head.start
            && head.start < own.start
            && entry.suffix == Suffix::Plain
            && new.line(section.lines.start).contains_str(&section.name);
        let literals = pattern.parts.iter().filter(|part| matches!(part.kind, PartKind::Literal));
        let (text, line) = match is_in_another_function {
            true => {
                let call = [&section.name[..], b"("].concat();
                let has_arguments = new.line(section.lines.start).contains_str(&call);
                (if has_arguments { call } else { section.name.clone() }, section.lines.start)
            }
            false if pattern.defined().next().is_none() => {
                (pattern.text[pattern.span].to_vec(), new.line_of(span.start))
            }
            false => (
                literals
                    .map(|it| pattern.text[it.span].trim_ascii())
                    .filter(|it| it.iter().any(u8::is_ascii_alphanumeric))
                    .max_by_key(|it| it.len())?
                    .to_vec(),
                new.line_of(span.start),
            ),
        };
        let side = if entry.place.1 == Placement::Own { Placement::Before } else { entry.place.1 };
        let guard = PlannedCheck { step: None, place: (entry.place.0, side), ..*entry };
        let (range, so_far) = (new.lines[line].span, Span::new(0, new.lines[line].span.end));
        let is_exact = self.search(&guard, &text, so_far)?.span.start >= range.start;
        let text =
            if is_exact { text } else { self.narrowed(&guard, &text, range).unwrap_or(text) };
        let found = self.search(&guard, &text, so_far)?;
        self.accept(entry.suffix, &Pattern::of(&text).ok()?, &found);
        self.record(&guard, entry.suffix, text, line);
        Some(())
    }
}
