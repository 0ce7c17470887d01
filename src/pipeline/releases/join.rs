//! For `--keep-working-on`: one pattern for what a check is, and for what the whole upgrade makes of it.

use bstr::ByteSlice;

use super::forms::{either, forms};
use super::{NotedChoice, UpgradedText, changed};
use crate::document::{Document, Scope};
use crate::passes::{NO_COMMON_SPELLING, Pass, WEAKENED};
use crate::pipeline::{Migration, Settings};
use crate::syntax::{Edits, Span, holes, line_around};
use crate::testfile::Directive;

/// Gives this step a name, for messages that name the pass at fault.
pub(in crate::pipeline) static JOINING: Pass =
    Pass::new("--keep-working-on", "", |_, _| ()).respells();

/// Runs after the passes of `migration`, which have held back what the older release cannot read.
pub(in crate::pipeline) fn accept_both(document: &mut Document, migration: &Migration) {
    let (text, given, mut edits) = (document.text(), document.settings(), Edits::new());
    if given.keep_working_on.is_none() || !document.edits_checks() || document.is_refused() {
        return;
    }
    let settings = Settings { scope: Scope::Checks, keep_working_on: None, ..given.clone() };
    let upgraded = UpgradedText::new(migration.run_once(text, document.kind(), &settings));
    let checks = (!upgraded.changes.is_empty()).then(|| document.checks_with_assembly());
    for directive in checks.iter().flat_map(|checks| &checks.directives) {
        let (pattern, line) = (directive.pattern, line_around(text, directive.pattern.start));
        if directive.is_fragment()
            || upgraded.touching(Span::new(line.start, pattern.end)).next().is_none()
        {
            continue;
        } else if given.prefixes_of_target.iter().any(|it| *it == text[directive.name])
            && let Some(changes) = upgraded.within(pattern)
        {
            changes.into_iter().for_each(|(span, new)| edits.replace(span, new));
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
    if document.holds("|") {
        extend_choices(document, migration, &settings);
    }
}

/// Gives the regexes of an earlier upgrade one more form, where this one respells their last.
fn extend_choices(document: &mut Document, migration: &Migration, settings: &Settings) {
    let (text, checks) = (document.text(), document.checks_with_assembly());
    let noted: Vec<_> = NotedChoice::find_all(text).iter().map(|(_, it)| it.pattern()).collect();
    let is_open = |it: &&Directive| !it.literal && !checks.prefixes[it.prefix].is_frozen;
    // In a copy of the file, each regex with several forms is replaced by its last.
    let (mut copy, mut copied, mut choices) = (Vec::new(), 0, Vec::new());
    for hole in checks.directives.iter().filter(is_open).flat_map(|it| holes(text, it.pattern)) {
        let regex = hole
            .regex
            .filter(|_| hole.name.is_none() && !noted.iter().any(|it| *it == text[hole.span]));
        let Some(all) = regex.and_then(|regex| forms(&text[regex])) else { continue };
        let [_, .., last] = &all[..] else { continue };
        copy.extend(&text[copied..hole.span.start]);
        let place = Span::new(copy.len(), copy.len() + last.len());
        copy.extend(last);
        copied = hole.span.end;
        choices.extend((!place.is_empty()).then_some((hole.span, place, all)));
    }
    if choices.is_empty() {
        return;
    }
    copy.extend(&text[copied..]);
    let (upgraded, mut edits) =
        (UpgradedText::new(migration.run_once(&copy, document.kind(), settings)), Edits::new());
    for (span, place, mut all) in choices {
        let newest = upgraded.within(place).map(|changes| changed(&copy, place, &changes));
        if let Some(newest) = newest.filter(|it| !all.contains(it) && !it.contains_str("[[")) {
            all.push(newest);
            edits.replace(span, either(&all.iter().map(Vec::as_slice).collect::<Vec<_>>()));
        }
    }
    document.apply(edits);
}

/// A stretch of a pattern, without variables, that the releases print in two ways.
struct TwoSpellings<'a> {
    span: Span,
    old: &'a [u8],
    new: Vec<u8>,
}

fn joined<'a>(
    text: &'a [u8],
    pattern: Span,
    changes: &[(Span, &[u8])],
) -> Option<Vec<TwoSpellings<'a>>> {
    let only_adds = |(old, new): &(Span, &[u8])| without_common_ends(&text[*old], new).0.is_empty();
    let only_drops =
        |(old, new): &(Span, &[u8])| without_common_ends(&text[*old], new).1.is_empty();
    // A word that moves is one choice with all that it passes. As two optional words, it could be missing from both places.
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
        if is_in_hole(span.start) || is_in_hole(span.end) {
            return None;
        }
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
    choices: &mut Vec<TwoSpellings<'a>>,
) -> Option<()> {
    let variables = |text: &[u8], span: Span| -> Vec<Span> {
        let all = holes(text, span).map(|hole| hole.span).filter(|it| text[it.start] == b'[');
        all.chain([Span::at(span.end)]).collect()
    };
    let (in_old, in_new) = (variables(text, span), variables(new, Span::new(0, new.len())));
    if !in_old.iter().map(|&it| &text[it]).eq(in_new.iter().map(|&it| &new[it])) {
        return None;
    }
    let (mut old_start, mut new_start) = (span.start, 0);
    for (old_variable, new_variable) in in_old.into_iter().zip(in_new) {
        let (old, new) =
            (&text[old_start..old_variable.start], &new[new_start..new_variable.start]);
        let (short_old, short_new, skipped) = without_common_ends(old, new);
        // Two whole spellings read better than their differences, unless one only adds to the other.
        let (old, new, start) = match short_old.is_empty() || short_new.is_empty() {
            true => (short_old, short_new, old_start + skipped),
            false => (old, new, old_start),
        };
        if old != new {
            choices.push(TwoSpellings {
                span: Span::new(start, start + old.len()),
                old,
                new: new.to_vec(),
            });
        }
        (old_start, new_start) = (old_variable.end, new_variable.end);
    }
    Some(())
}

/// Removes the words that both texts start and end with. Also returns the length of that start.
pub(crate) fn without_common_ends<'o, 'n>(
    old: &'o [u8],
    new: &'n [u8],
) -> (&'o [u8], &'n [u8], usize) {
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
fn has_loose_move(choices: &[TwoSpellings]) -> bool {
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
