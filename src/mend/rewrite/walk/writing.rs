//! Decides whether a check still says of its line what it said, and writes it anew if not.

use super::{CheckWalk, Obstacle, PlannedCheck, TrackedCheck};
use crate::checks::{Found, PartKind, Pattern, Suffix};
use crate::mend::causes::LineDifference;
use crate::mend::compare::{LineRole, opcode, without_predecessors};
use crate::mend::rewrite::draft::{Greed, PatternDraft};
use crate::mend::rewrite::patterns::{PatternWriter, is_wanted_in, names_on};
use crate::mend::rewrite::tracking::OriginalMatch;
use crate::mend::rewrite::variables::{definitions, literal_text};
use crate::syntax::Span;

/// A match that is longer than it was by more bytes than this has taken in something else.
const LONGEST_GROWTH: usize = 24;

impl<'a> CheckWalk<'a> {
    /// Whether a step's pattern still says of the lines at `range` what it said of the old one.
    pub(super) fn holds(
        &self,
        entry: &PlannedCheck,
        step: &TrackedCheck,
        range: Span,
        shares_its_line: bool,
    ) -> bool {
        if step.suffix() == Suffix::Empty {
            return range.is_empty();
        }
        let written = step.written();
        let Some((pattern, found)) =
            self.parse(entry, written).zip(self.search(entry, written, range))
        else {
            return false;
        };
        let (comparison, new) = (self.comparison, &self.comparison.new);
        let early = &self.variables.defined_early;
        let mut defined =
            definitions(&pattern, &found).filter_map(|(span, _)| comparison.new_name_at(span));
        if !early.is_empty() && step.source.is_some() && defined.any(|name| early.contains(&name)) {
            return false;
        }
        let Some(source) = step.source.filter(|_| !step.is_settled) else { return true };
        // `addss` matches `vaddss`, which no script would leave so.
        let covers = |text: &[u8], line: Span, span: Span| {
            let part = without_predecessors(text, line).trimmed(text);
            span.start <= part.start && part.end <= span.end
        };
        let has_shrunk = self.mode.is_thorough
            && step.is_generated
            && step.suffix() != Suffix::Label
            && covers(comparison.printed, comparison.printed_line(source.line), source.found.span)
            && !covers(&new.text, range, found.span);
        // A wildcard may now run on over what the next check of the line is to match.
        let has_grown =
            shares_its_line && found.span.len() > source.found.span.len() + LONGEST_GROWTH;
        !has_shrunk && !has_grown && self.keeps_its_values(source, &pattern, &found)
    }

    /// Whether each variable takes the value that it took, and not just one that is spelled like it.
    fn keeps_its_values(&self, source: &OriginalMatch, pattern: &Pattern, found: &Found) -> bool {
        let comparison = self.comparison;
        let old_name = |variable: &[u8]| {
            let mut parts = source.pattern.parts.iter().zip(&source.found.parts);
            let (_, &span) = parts.find(|(part, _)| {
                variable_of(&part.kind).is_some_and(|it| source.pattern.text[it] == *variable)
            })?;
            comparison.old_name_at(span)
        };
        let mut defined = Vec::new();
        pattern.parts.iter().zip(&found.parts).all(|(part, &span)| {
            let Some(variable) = variable_of(&part.kind).map(|it| &pattern.text[it]) else {
                return true;
            };
            let is_definition = part.defined().is_some();
            let is_first = !defined.contains(&variable);
            defined.extend(is_definition.then_some(variable));
            let Some(old) = old_name(variable).filter(|_| is_first) else { return true };
            let now = comparison.new_name_at(span);
            match (is_definition, comparison.successor(source.line, &old)) {
                (true, Some(successor)) => now == Some(successor),
                (true, None) => now.is_some(),
                (false, Some(successor)) if now.as_ref() == Some(&successor) => true,
                (false, _) => {
                    now.is_some()
                        && self
                            .variables
                            .name_in(variable)
                            .is_none_or(|it| Some(it) == now.as_ref())
                }
            }
        })
    }

    /// A use that still matches may have lost the check of its value's definition.
    pub(super) fn want_ties(&mut self, entry: &PlannedCheck, step: &TrackedCheck, range: Span) {
        let Some(source) =
            step.source.filter(|it| it.pattern.has_variables() && !step.is_respelled())
        else {
            return;
        };
        let Some(found) = self.search(entry, step.written(), range) else { return };
        for ((part, &old), &new) in
            source.pattern.parts.iter().zip(&source.found.parts).zip(&found.parts)
        {
            if matches!(part.kind, PartKind::Use(_))
                && self.comparison.old_name_at(old).is_some_and(|it| self.variables.was_tied(&it))
                && let Some(name) = self.comparison.new_name_at(new)
            {
                self.variables.want_at_definition(&name);
            }
        }
    }

    /// Whether a check that holds has to gain a variable, for a later check to use.
    pub(super) fn lacks_a_variable(
        &self,
        entry: &PlannedCheck,
        step: &TrackedCheck,
        line: usize,
        range: Span,
    ) -> bool {
        let wanted = self.variables.wanted;
        if wanted.at_definition.is_empty() && wanted.of_their_own.is_empty()
            || step.source.is_none()
            || step.check.directive.literal
            || matches!(entry.suffix, Suffix::Label | Suffix::Count | Suffix::Empty)
        {
            return false;
        }
        let written = step.written();
        let Some((pattern, found)) =
            self.parse(entry, written).zip(self.search(entry, written, range))
        else {
            return false;
        };
        let with_variables = pattern
            .parts
            .iter()
            .zip(&found.parts)
            .filter(|(part, _)| variable_of(&part.kind).is_some());
        let with_variables: Vec<Span> = with_variables.map(|(_, span)| *span).collect();
        let reach = Span::new(self.cursor.max(range.start).min(found.span.end), found.span.end);
        let is_lacking = names_on(self.comparison, line).iter().any(|(span, name, _)| {
            is_wanted_in(&self.variables, name, line, *span, reach)
                && !with_variables.iter().any(|it| it.overlaps(*span))
        });
        let mut defined =
            definitions(&pattern, &found).filter_map(|(span, _)| self.comparison.new_name_at(span));
        is_lacking || defined.any(|name| wanted.of_their_own.contains(&name))
    }

    /// A pattern for a line that has none yet, or whose check no longer holds. Nothing, if all that the
    /// check said is gone from a line that has other checks.
    pub(super) fn write(
        &mut self,
        entry: &PlannedCheck,
        step: Option<&TrackedCheck<'a>>,
        (line, range): (usize, Span),
        shares_its_line: bool,
    ) -> Result<Option<Vec<u8>>, Obstacle> {
        let (comparison, anchor) = (self.comparison, &self.steps[entry.place.0]);
        let origin = comparison.origin(line);
        // The migration may have deleted the check of a cast that is still printed.
        let source = step.map_or_else(|| self.sources.get(&origin?).copied(), |step| step.source);
        if step.is_some_and(|it| it.source.is_none()) && self.mode.keeps_unknown_checks {
            return Err(Obstacle::at(
                anchor.check,
                "it was changed by hand, so nothing tells what it should match",
            ));
        }
        let change = match source.filter(|it| Some(it.line) == origin) {
            Some(source) => self.explainer.change(source.line, &literal_text(&source.pattern)),
            None if step.is_none() && comparison.new.lines[line].role == LineRole::NoOp => {
                LineDifference::default()
            }
            None => LineDifference::unexplained(),
        };
        match source.map(|it| it.line).or(origin).or(anchor.source.map(|it| it.line)) {
            Some(near) => self.tally.add(comparison, near, change),
            None => self.tally.add_without_a_line(),
        }
        if entry.suffix == Suffix::Empty {
            return match range.is_empty() {
                true => Ok(Some(Vec::new())),
                false => Err(Obstacle::at(anchor.check, "its line is no longer empty")),
            };
        } else if comparison.new.line(line).trim_ascii().is_empty() {
            // Machine IR indents its blank lines.
            return Ok(Some(b"{{  $}}".to_vec()));
        }

        let (is_label, is_continued) = (entry.suffix == Suffix::Label, self.cursor > range.start);
        let omits_types = anchor.source.is_some_and(|it| {
            let rest = Span::new(
                it.found.span.end,
                comparison.printed_line(it.line).end.max(it.found.span.end),
            );
            crate::syntax::contains(&comparison.printed[rest], " : ")
        });
        if let Some(source) = source {
            self.variables.displace(source);
            // Its line has joined another, whose check has matched all that this one said.
            if is_continued
                && origin != Some(source.line)
                && !source.pattern.has_variables()
                && source.matches(&comparison.new.text[range.start..self.cursor])
            {
                return Ok(None);
            }
            let draft =
                self.writer(entry, line, range, shares_its_line).following(source, !is_label);
            let has_a_word = |text: &[u8]| text.iter().any(u8::is_ascii_alphanumeric);
            let text = &comparison.new.text[..][draft.whole];
            let is_void = text.trim_ascii().is_empty()
                || !has_a_word(text) && has_a_word(&comparison.printed[source.found.span]);
            if is_void && is_continued {
                return Ok(None);
            } else if let Some(written) =
                self.rendered(entry, &draft, range, shares_its_line).filter(|_| !is_void)
            {
                return Ok(Some(written));
            }
        }
        let mut writer = self.writer(entry, line, range, shares_its_line);
        if shares_its_line {
            let words = &comparison.new.lines[line].words;
            writer.room.end =
                opcode(&comparison.new, line).map_or(range.end, |it| words[it].span.end);
        }
        let draft = (!is_label).then(|| writer.whole_line(omits_types));
        match draft.and_then(|draft| self.rendered(entry, &draft, range, shares_its_line)) {
            Some(written) => Ok(Some(written)),
            None => Err(Obstacle::at(
                anchor.check,
                "no pattern like it matches the line that has taken the place of its own",
            )),
        }
    }

    fn writer(
        &mut self,
        entry: &PlannedCheck,
        line: usize,
        range: Span,
        shares_its_line: bool,
    ) -> PatternWriter<'a, '_> {
        let model = &self.steps[entry.step.unwrap_or(entry.place.0)];
        PatternWriter {
            comparison: self.comparison,
            variables: &mut self.variables,
            habits: &mut self.habits,
            script: model.is_generated.then_some(self.mode.script),
            style: model.check.style(self.script.options.style),
            line,
            room: Span::new(self.cursor.max(range.start), range.end),
            shares_its_line,
        }
    }

    /// The first way to write a draft in which each of its variables takes its own value.
    fn rendered(
        &self,
        entry: &PlannedCheck,
        draft: &PatternDraft,
        range: Span,
        shares_its_line: bool,
    ) -> Option<Vec<u8>> {
        let style = self.script.options.style;
        let takes_its_values = |written: &Vec<u8>| {
            let matched = self.parse(entry, written).zip(self.search(entry, written, range));
            matched.is_some_and(|(pattern, found)| {
                definitions(&pattern, &found).map(|(span, _)| span).eq(draft.captures())
                    && (!shares_its_line || found.span.end <= draft.whole.end)
            })
        };
        let ways = [Greed::AsWritten, Greed::BoundVariables, Greed::BoundAll].into_iter();
        let mut ways = ways.map(|greed| draft.render(self.input.text(), greed)).map(|written| {
            if style.strict_whitespace && style.full_lines {
                written
            } else {
                written.trim_ascii().to_vec()
            }
        });
        ways.find(takes_its_values)
    }
}

/// The name of the string variable that a part defines or uses.
fn variable_of(kind: &PartKind) -> Option<Span> {
    match *kind {
        PartKind::Definition { name, .. } | PartKind::Use(name) => Some(name),
        _ => None,
    }
}
