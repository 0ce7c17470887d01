//! Gives each check of the present test the line of the new output that it has to match.

use rustc_hash::{FxHashMap, FxHashSet};

use super::RewriteMode;
use super::variables::literal_text;
use crate::checks::{Found, Pattern, ScriptCheck, Suffix, Variables};
use crate::mend::causes::{Explainer, Likeness};
use crate::mend::compare::{Comparison, Language};
use crate::mend::{Matched, Versions};
use crate::syntax::Span;

/// The end of a line that has been split is sought in so many lines after it.
const LONGEST_SPLIT: usize = 8;
/// An instruction that has moved is sought so many lines before and after its old place.
const FARTHEST_MOVE: usize = 64;

/// A check of the original, with its match in the old output.
pub(super) struct OriginalMatch<'a> {
    pub check: &'a ScriptCheck<'a>,
    pub pattern: Pattern<'a>,
    pub found: &'a Found,
    pub line: usize,
}

impl OriginalMatch<'_> {
    /// Whether its pattern has words, so that a match is no accident.
    fn is_telling(&self) -> bool {
        literal_text(&self.pattern).iter().filter(|it| it.is_ascii_alphanumeric()).count() > 1
    }

    /// Whether its pattern matches a line, whatever its variables hold.
    pub fn matches(&self, line: &[u8]) -> bool {
        matches!(self.pattern.find(line, &Variables::lenient(), Default::default()), Ok(Some(_)))
    }
}

pub(super) struct TrackedCheck<'a> {
    pub check: &'a ScriptCheck<'a>,
    /// None for a `-NOT`, and for a check that is new or was changed by hand.
    pub source: Option<&'a OriginalMatch<'a>>,
    pub target: LineTarget,
    /// The lines of the further matches of a `-COUNT`.
    pub repeats: Vec<usize>,
    /// Whether it holds as it is, so that there is no reason to touch it.
    pub is_settled: bool,
    /// Whether the test's update script has written it.
    pub is_generated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LineTarget {
    /// The first and the last line of its match.
    Lines(usize, usize),
    /// Its line is no longer printed.
    Gone,
    /// Wherever it matches.
    Unknown,
}

impl TrackedCheck<'_> {
    pub fn suffix(&self) -> Suffix {
        self.check.directive.suffix
    }

    pub fn written(&self) -> &[u8] {
        &self.check.text[self.check.directive.pattern]
    }

    pub fn first_line(&self) -> Option<usize> {
        match self.target {
            LineTarget::Lines(first, _) => Some(first),
            _ => None,
        }
    }

    /// Whether the migration has changed its pattern.
    pub fn is_respelled(&self) -> bool {
        self.source.is_some_and(|it| it.check.text[it.check.directive.pattern] != *self.written())
    }
}

/// The first match of each check of the original, by the check's line.
pub(super) fn sources<'a>(before: &'a Matched, explainer: &Explainer) -> Vec<OriginalMatch<'a>> {
    let source = |(index, check): (usize, &'a ScriptCheck<'a>)| {
        let found = &before.run.matches_of(index).first()?.found;
        let line = explainer.comparison.printed_line_of(found.span.start);
        Some(OriginalMatch { check, pattern: check.pattern().ok()?, found, line })
    };
    before.script.checks.iter().enumerate().filter_map(source).collect()
}

pub(super) fn track<'a>(
    versions: &Versions,
    explainer: &Explainer,
    (before, sources): (&Matched, &'a [OriginalMatch<'a>]),
    after: &'a Matched<'a>,
    mode: RewriteMode,
) -> Vec<TrackedCheck<'a>> {
    let comparison = &explainer.comparison;
    let by_line: FxHashMap<usize, &OriginalMatch> = (sources.iter())
        .filter_map(|source| Some((versions.lines.to_present(source.check.line?)?, source)))
        .collect();
    let lines_of = |span: Span| {
        let last = span.end.saturating_sub(1).max(span.start);
        LineTarget::Lines(comparison.new.line_of(span.start), comparison.new.line_of(last))
    };
    let expected: FxHashSet<usize> =
        sources.iter().filter_map(|source| comparison.partner(source.line)).collect();
    let passes = passing_checks(after);

    let mut steps: Vec<TrackedCheck> = Vec::new();
    for (index, check) in after.script.checks[..after.script.written()].iter().enumerate() {
        let source = check.line.and_then(|line| by_line.get(&line)).copied();
        let mut step = TrackedCheck {
            check,
            source,
            target: LineTarget::Unknown,
            repeats: Vec::new(),
            is_settled: false,
            is_generated: mode.script.wrote(check),
        };
        let now = after.run.matches_of(index);
        let current = now.first().map(|it| lines_of(it.found.span));
        let counterpart = source.map(|source| {
            let extent = comparison.printed_line_of(source.found.span.end.saturating_sub(1));
            let last = |first: usize| first + extent.saturating_sub(source.line);
            comparison
                .partner(source.line)
                .map_or(LineTarget::Gone, |it| LineTarget::Lines(it, last(it)))
        });
        let takes_current = match (source, current) {
            (_, None) => false,
            (Some(source), Some(current @ LineTarget::Lines(line, _)))
                if counterpart != Some(current) =>
            {
                let is_same = counterpart != Some(LineTarget::Gone)
                    && !comparison.has_moved(source.line)
                    && explainer.change(source.line, b"").is_none();
                let knows_its_line = is_same
                    && (step.is_respelled() || explainer.likeness(source.line) == Likeness::Agrees)
                    || mode.is_careful && comparison.close_partner(source.line).is_some();
                let is_astray = knows_its_line
                    && !source.found.span.is_empty()
                    // The checks of a group may share out alike lines in any way.
                    && !(step.suffix() == Suffix::Dag && expected.contains(&line));
                !is_astray
                    && (passes[index] || !is_same && comparison.look_alike(source.line, line))
            }
            _ => true,
        };
        if takes_current {
            (step.target, step.is_settled) =
                (current.unwrap_or(LineTarget::Unknown), passes[index]);
            step.repeats =
                now[1..].iter().map(|it| comparison.new.line_of(it.found.span.start)).collect();
        } else if let Some((source, counterpart)) = source.zip(counterpart) {
            // A pattern such as `{{.*}}` matches anywhere.
            let says_nothing = source.found.span.is_empty() && step.suffix() == Suffix::Plain;
            let elsewhere = (!step.is_generated)
                .then(|| line_elsewhere(comparison, source, &expected))
                .flatten();
            step.target = match counterpart {
                _ if says_nothing => LineTarget::Unknown,
                _ if let Some(line) = elsewhere => LineTarget::Lines(line, line),
                LineTarget::Gone => joined_line(comparison, source)
                    .map_or(LineTarget::Gone, |it| LineTarget::Lines(it, it)),
                LineTarget::Lines(line, _)
                    if let Some(later) = split_line(comparison, source, line) =>
                {
                    LineTarget::Lines(later, later)
                }
                counterpart => counterpart,
            };
            let position = before.script.checks.partition_point(|it| it.line < source.check.line);
            let later = before.run.matches_of(position).iter().skip(1);
            let later =
                later.map(|it| comparison.partner(comparison.printed_line_of(it.found.span.start)));
            step.repeats = later.flatten().collect();
        } else if let Some(LineTarget::Lines(_, last)) = steps.last().map(|step| step.target) {
            let line = last + usize::from(step.suffix() != Suffix::Same);
            if check.directive.is_anchored() && line < comparison.new.lines.len() {
                step.target = LineTarget::Lines(line, line);
            }
        }
        if let Some(line) = step.first_line().filter(|_| step.is_generated && !step.is_settled) {
            let is_in_the_body = comparison.new.section_of(line).lines.start < line;
            if is_in_the_body && !mode.script.keeps(comparison.new.line(line)) {
                step.target = LineTarget::Gone;
            }
        }
        steps.push(step);
    }
    steps
}

/// Registers make lines of assembly hard to pair. So where the counterpart of a check's line is another
/// instruction, this finds the nearest in the function that the check still matches and no other wants.
fn line_elsewhere(
    comparison: &Comparison,
    source: &OriginalMatch,
    expected: &FxHashSet<usize>,
) -> Option<usize> {
    let (old, partner) = (&comparison.old, comparison.partner(source.line));
    if old.section_of(source.line).language != Language::Assembly
        || !source.is_telling()
        || partner.is_some_and(|it| {
            source.matches(comparison.new.line(it))
                || comparison.close_partner(source.line).is_some()
        })
    {
        return None;
    }
    let near = partner.unwrap_or_else(|| comparison.replacement(source.line).start);
    let function = comparison.lines_of_partner(old.lines[source.line].section)?;
    let lines = function.start.max(near.saturating_sub(FARTHEST_MOVE))
        ..function.end.min(near + FARTHEST_MOVE);
    let lines =
        lines.filter(|line| !expected.contains(line) && source.matches(comparison.new.line(*line)));
    lines.min_by_key(|line| line.abs_diff(near))
}

/// The line beside the place of one that is gone, if it has taken over what `source` matched.
fn joined_line(comparison: &Comparison, source: &OriginalMatch) -> Option<usize> {
    let place = comparison.replacement(source.line);
    if !source.is_telling() || comparison.may_vanish(source.line) || place == (0..0) {
        return None;
    }
    let mut lines = place.start.saturating_sub(1)..(place.end + 1).min(comparison.new.lines.len());
    lines.find(|&line| {
        source.matches(comparison.new.line(line))
            && !comparison.origin(line).is_some_and(|it| source.matches(comparison.old.line(it)))
    })
}

/// The new line soon after `partner` to which the end of a line has gone, if `source` checked only that.
fn split_line(comparison: &Comparison, source: &OriginalMatch, partner: usize) -> Option<usize> {
    let new = &comparison.new;
    if source.check.directive.suffix != Suffix::Same
        || !source.is_telling()
        || source.matches(new.line(partner))
    {
        return None;
    }
    let mut later = (partner + 1..new.section_of(partner).lines.end).take(LONGEST_SPLIT);
    later.find(|&line| comparison.origin(line).is_none() && source.matches(new.line(line)))
}

/// For each check, whether all checks between the labels around it pass.
fn passing_checks(after: &Matched) -> Vec<bool> {
    let checks = &after.script.checks[..after.script.written()];
    let holds = |index: usize| {
        checks[index].directive.suffix == Suffix::Not || !after.run.matches_of(index).is_empty()
    };
    let failed: FxHashSet<usize> = after.run.failures.iter().filter_map(|it| it.check).collect();
    let indices: Vec<usize> = (0..checks.len()).collect();
    let blocks = indices.chunk_by(|_, &next| checks[next].directive.suffix != Suffix::Label);
    let of_block = |block: &[usize]| {
        vec![block.iter().all(|index| holds(*index) && !failed.contains(index)); block.len()]
    };
    blocks.flat_map(of_block).collect()
}
