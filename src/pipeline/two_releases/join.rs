//! For `--keep-working-on`: one pattern for what a check is, and for what the whole upgrade makes of it.

use super::forms::either;
use super::{Upgraded, changed};
use crate::document::{Document, Scope};
use crate::passes::{NO_COMMON_SPELLING, Pass, REWRITTEN, WEAKENED};
use crate::pipeline::{Migration, Settings};
use crate::syntax::{Edits, LineIndex, Span, holes, line_around};

/// Stands for this step where a pass is named.
pub(in crate::pipeline) static JOINING: Pass =
    Pass::new("--keep-working-on", "", |_, _| ()).respells();

/// Runs after the passes of `migration`, which have held back what the older release cannot read.
pub(in crate::pipeline) fn accept_both(document: &mut Document, migration: &Migration) {
    let (text, given, mut edits) = (document.text(), document.settings(), Edits::new());
    if given.keep_working_on.is_none() || !document.edits_checks() || document.is_refused() {
        return;
    }
    let settings = Settings { scope: Scope::Checks, keep_working_on: None, ..given.clone() };
    let outcome = migration.run_once(text, document.kind(), &settings);
    // Which checks no rule reaches shows only once the rules have run.
    for finding in outcome.findings.iter().filter(|it| it.code == REWRITTEN.code) {
        let line = LineIndex::new(text).span(finding.line - 1).unwrap_or_default();
        document.report(&REWRITTEN, line.start, finding.message.clone());
    }
    let upgraded = Upgraded::new(outcome);
    if upgraded.changes.is_empty() {
        return;
    }
    for directive in &document.checks_with_assembly().directives {
        let (pattern, line) = (directive.pattern, line_around(text, directive.pattern.start));
        if directive.is_fragment()
            || upgraded.touching(Span::new(line.start, pattern.end)).next().is_none()
        {
            continue;
        }
        let changes = upgraded.within(pattern).filter(|it| !it.is_empty() && !directive.literal);
        match changes.and_then(|changes| joined(text, pattern, &changes)) {
            Some(choices) => {
                if has_loose_move(&choices) {
                    let message = "the two releases print this in different places, and the pattern also matches if both are missing";
                    document.report(&WEAKENED, pattern.start, message);
                }
                choices.iter().for_each(|it| edits.replace(it.span, either(&[it.old, &it.new])));
            }
            None => document.report(
                &NO_COMMON_SPELLING,
                pattern.start,
                "no one pattern matches what both releases print",
            ),
        }
    }
    document.apply(edits);
}

/// A stretch of a pattern, without variables, that the releases print in two ways.
struct Choice<'a> {
    span: Span,
    old: &'a [u8],
    new: Vec<u8>,
}

fn joined<'a>(text: &'a [u8], pattern: Span, changes: &[(Span, &[u8])]) -> Option<Vec<Choice<'a>>> {
    let only_adds = |(old, new): &(Span, &[u8])| trimmed(&text[*old], new).0.is_empty();
    let only_drops = |(old, new): &(Span, &[u8])| trimmed(&text[*old], new).1.is_empty();
    // What goes in one place and comes in another is one choice, or the pattern would also match with neither.
    let mut groups = Vec::new();
    let mut rest = changes;
    while let Some(first) = rest.first() {
        let is_other_half = |it| {
            if only_adds(first) { only_drops(it) } else { only_drops(first) && !only_drops(it) }
        };
        let length = rest.iter().position(is_other_half).map_or(1, |last| last + 1);
        let (group, after) = rest.split_at(length);
        groups.push(group);
        rest = after;
    }
    let mut choices = Vec::new();
    for group in groups {
        let span = Span::new(group[0].0.start, group[group.len() - 1].0.end);
        let is_in_hole =
            |at: usize| holes(text, pattern).any(|it| it.span.start < at && at < it.span.end);
        (!is_in_hole(span.start) && !is_in_hole(span.end)).then_some(())?;
        split_at_variables(text, span, &changed(text, span, group), &mut choices)?;
    }
    // FileCheck would take a brace before the regex for its start.
    for choice in choices.iter_mut().filter(|it| text[pattern.start..it.span.start].ends_with(b"{"))
    {
        choice.span.start -= 1;
        choice.old = &text[choice.span];
        choice.new.insert(0, b'{');
    }
    Some(choices)
}

/// A regex cannot hold a variable, so both spellings must have the same ones in the same order.
fn split_at_variables<'a>(
    text: &'a [u8],
    span: Span,
    new: &[u8],
    choices: &mut Vec<Choice<'a>>,
) -> Option<()> {
    let variables = |text: &[u8], span: Span| -> Vec<Span> {
        let all = holes(text, span).map(|hole| hole.span).filter(|it| text[it.start] == b'[');
        all.chain([Span::at(span.end)]).collect()
    };
    let (in_old, in_new) = (variables(text, span), variables(new, Span::new(0, new.len())));
    in_old.iter().map(|&it| &text[it]).eq(in_new.iter().map(|&it| &new[it])).then_some(())?;
    let (mut old_start, mut new_start) = (span.start, 0);
    for (old_variable, new_variable) in in_old.into_iter().zip(in_new) {
        let (old, new) =
            (&text[old_start..old_variable.start], &new[new_start..new_variable.start]);
        let (short_old, short_new, skipped) = trimmed(old, new);
        // Two whole spellings read better than their differences, unless one only adds to the other.
        let (old, new, start) = match short_old.is_empty() || short_new.is_empty() {
            true => (short_old, short_new, old_start + skipped),
            false => (old, new, old_start),
        };
        if old != new {
            choices.push(Choice {
                span: Span::new(start, start + old.len()),
                old,
                new: new.to_vec(),
            });
        }
        (old_start, new_start) = (old_variable.end, new_variable.end);
    }
    Some(())
}

/// Both without the words that they start and end with alike, and how long that start is.
fn trimmed<'o, 'n>(old: &'o [u8], new: &'n [u8]) -> (&'o [u8], &'n [u8], usize) {
    let can_cut = |text: &[u8], at: usize| {
        let is_in_word = at > 0
            && text.get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
        !is_in_word
            && !holes(text, Span::new(0, text.len()))
                .any(|it| it.span.start < at && at < it.span.end)
    };
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let start = (0..=same).rfind(|&at| can_cut(old, at) && can_cut(new, at)).unwrap_or(0);
    let (old, new) = (&old[start..], &new[start..]);
    let same = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let end = (0..=same)
        .rfind(|&it| can_cut(old, old.len() - it) && can_cut(new, new.len() - it))
        .unwrap_or(0);
    (&old[..old.len() - end], &new[..new.len() - end], start)
}

/// Whether a number moves past a variable, so that it is optional on both sides.
fn has_loose_move(choices: &[Choice]) -> bool {
    let numbers = |text: &[u8]| -> Vec<Vec<u8>> {
        let words = text.split(|byte| !byte.is_ascii_alphanumeric());
        words
            .filter(|word| word.first().is_some_and(u8::is_ascii_digit))
            .map(<[u8]>::to_vec)
            .collect()
    };
    let dropped: Vec<_> =
        choices.iter().filter(|it| it.new.is_empty()).flat_map(|it| numbers(it.old)).collect();
    choices
        .iter()
        .filter(|it| it.old.is_empty())
        .flat_map(|it| numbers(&it.new))
        .any(|it| dropped.contains(&it))
}
