//! The new checks must forbid what the old ones forbade, in all the places where they did.

use super::MendedCall;
use super::probe::MatchedLines;
use crate::checks::{PartKind, Pattern, Regex, ScriptCheck, Variables};
use crate::mend::compare::{CompilerOutput, SectionKind};
use crate::mend::{Obstacle, shortened};
use crate::syntax::{Span, is_name_byte};

/// Of a long stretch, about this many places are tried.
const PLACES_TRIED: usize = 16;
/// One of these is what a wildcard of a `-NOT` is given to take.
const SAMPLES: &[&str] = &["0", "%0", "x", "", " ", "r0", "X", "i32", "0x0", "@x", "!0", "#0"];

pub(super) fn loss(call: &MendedCall, old: &MatchedLines, new: &MatchedLines) -> Option<Obstacle> {
    let untouched = call.present_patterns();
    let mut watched = call.mended.run.watched.clone();
    watched.sort_by_key(|(_, stretch)| *stretch);
    // The `-NOT`s of the proposal that watch a place in the new output.
    let watching = |place: usize| {
        let rest = &watched[watched.partition_point(|(_, stretch)| stretch.end < place)..];
        rest.iter().take_while(move |(_, stretch)| stretch.start <= place).map(|(check, _)| *check)
    };
    for &(index, stretch) in &call.original.run.watched {
        let original = &call.original.script.checks[index];
        let Some(not) = call.present_version(index) else { continue };
        let Ok(pattern) = not.pattern() else { continue };
        let (first, last) = (
            old.line_of(stretch.start),
            old.line_of(stretch.end).min(call.comparison.old.lines.len() - 1),
        );
        if let Some(hidden) = hidden_by_a_check(call, not, &pattern, (first, last), new) {
            return Some(hidden);
        }
        // A line is inserted at the end of another, so each place is the end of a line.
        let lines = (first..last)
            .step_by(((last.saturating_sub(first)) / PLACES_TRIED).max(1))
            .chain(last.checked_sub(1).filter(|it| *it >= first));
        let in_place = |line: usize| {
            call.comparison.partner(line).filter(|_| !call.comparison.has_moved(line))
        };
        let mut places: Vec<usize> =
            lines.filter_map(in_place).map(|line| new.span(line).end).collect();
        let before_last =
            in_place(last).filter(|_| first < last).and_then(|line| line.checked_sub(1));
        places.extend(
            before_last
                .filter(|&it| in_place(first).is_some_and(|first| first <= it))
                .map(|it| new.span(it).end),
        );

        // A `-NOT` after the checks of a function is not about the metadata that follows.
        let is_numbered = |listing: &CompilerOutput, line: usize| {
            listing.section_of(line).kind == SectionKind::Numbered
        };
        if !is_numbered(&call.comparison.old, first.min(last)) {
            places.retain(|&place| !is_numbered(&call.comparison.new, new.line_of(place)));
        }

        let is_migrated =
            not.text[not.directive.pattern] != original.text[original.directive.pattern];
        let forbidden = example(call, &pattern, &old.values_at_nots[&index], first, is_migrated);
        let catches = |other: usize| {
            let check = &call.mended.script.checks[other];
            let written = &check.text[check.directive.pattern];
            let style = check.style(call.mended.script.options.style);
            let fires = |text: &[u8]| {
                check.pattern().and_then(|it| it.find(text, &new.values_at_nots[&other], style))
            };
            match &forbidden {
                Some(text) if matches!(fires(text), Ok(Some(_))) => true,
                // One that has been given a cause's spelling watches for more than the example has.
                _ if !untouched.contains(written) => true,
                Some(_) => false,
                None => *written == not.text[not.directive.pattern],
            }
        };
        if places.into_iter().any(|place| !watching(place).any(catches)) {
            let text = shortened(forbidden.as_deref().unwrap_or(&not.text[not.directive.pattern]));
            return Some(Obstacle::at(
                not,
                format_args!("this `-NOT` would no longer catch `{text}` wherever it did"),
            ));
        }
    }
    None
}

/// A `-NOT` does not look at what checks match, so a new or rewritten one must not take in what it forbids.
fn hidden_by_a_check(
    call: &MendedCall,
    not: &ScriptCheck,
    pattern: &Pattern,
    (first, last): (usize, usize),
    new: &MatchedLines,
) -> Option<Obstacle> {
    let comparison = call.comparison;
    let near = |line: usize, end: fn(std::ops::Range<usize>) -> usize| {
        comparison.partner(line).unwrap_or_else(|| end(comparison.replacement(line)))
    };
    let (start, end) = (near(first, |lines| lines.start), near(last, |lines| lines.end));
    let style = not.style(call.present.options.style);
    let mut matches = new.lines.range(start..=end.max(start)).flat_map(|(_, matches)| matches);
    let fires = |text: &[u8]| {
        !pattern.has_variables()
            && matches!(pattern.find(text, &Variables::default(), style), Ok(Some(_)))
    };
    let fired = |line: usize| {
        let origins = comparison.origin(line).into_iter();
        origins
            .flat_map(|it| {
                [&comparison.printed[comparison.printed_line(it)], comparison.old.line(it)]
            })
            .any(fires)
    };
    let hiding = matches.find(|it| fires(&new.text[it.span]) && !fired(it.line))?;
    Some(Obstacle::forbidden(not, comparison.new.line(hiding.line)))
}

/// A text that a `-NOT` would have caught after the old line `line`, as the new output would spell it.
fn example(
    call: &MendedCall,
    pattern: &Pattern,
    values: &Variables,
    line: usize,
    is_migrated: bool,
) -> Option<Vec<u8>> {
    let (mut before, mut now) = (Vec::new(), Vec::new());
    let mut has_names = !is_migrated;
    for part in &pattern.parts {
        before.extend(match part.kind {
            PartKind::Literal => pattern.text[part.span].to_vec(),
            PartKind::Use(name) => {
                has_names = true;
                values.text(&pattern.text[name]).ok()?.to_vec()
            }
            PartKind::Regex(regex) | PartKind::Definition { regex, .. } => {
                let (posix, regex) =
                    (&pattern.text[regex], Regex::new(&pattern.text[regex], false).ok()?);
                let sample = || {
                    Some(
                        SAMPLES.iter().find(|it| regex.matches(it.as_bytes()))?.as_bytes().to_vec(),
                    )
                };
                Regex::texts(posix).and_then(|texts| texts.into_iter().next()).or_else(sample)?
            }
            _ => return None,
        });
    }
    pattern.find(&before, values, Default::default()).ok()??;
    // A variable that holds other text than a name, such as a register, follows it by itself.
    let (comparison, mut copied) = (call.comparison, 0);
    let mut has_followed = false;
    for start in (0..before.len()).filter(|&at| has_names && b"%^!#".contains(&before[at])) {
        let name = Span::new(
            start,
            start + 1 + before[start + 1..].iter().take_while(|&&it| is_name_byte(it)).count(),
        );
        let is_sampled = !pattern.has_variables()
            && !crate::syntax::contains(
                &pattern.text[pattern.span],
                str::from_utf8(&before[..][name]).ok()?,
            );
        if let Some(renamed) =
            comparison.counterpart(line, &before[..][name]).filter(|_| !is_sampled)
        {
            now.extend([&before[copied..start], &renamed].concat());
            (copied, has_followed) = (name.end, true);
        }
    }
    now.extend(&before[copied..]);
    (has_followed || !pattern.has_variables()).then_some(now)
}
