//! Gives a `-NOT` the new names and spellings of the output that it watches.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::widen::{self, PatternToken};
use crate::checks::{MatchStyle, Pattern, ScriptCheck, Variables};
use crate::mend::causes::{Explainer, SpellingChange};
use crate::mend::compare::{Language, bare, is_numbered};
use crate::syntax::{Edits, Span, as_regex};

/// The pattern with which a `-NOT` goes on forbidding what it forbade in the old lines `watched`.
/// Nothing, if it needs no edit. The error says why it would go blind.
pub(in crate::mend) fn follow(
    explainer: &Explainer,
    watched: Range<usize>,
    check: &ScriptCheck,
    style: MatchStyle,
) -> Result<Option<Vec<u8>>, String> {
    let written = &check.text[check.directive.pattern];
    let lines = &explainer.comparison.old.lines;
    let watched = watched.start.min(lines.len())..watched.end.min(lines.len());
    let mut pattern = with_new_names(explainer, watched.clone(), written)?;
    let fires_in_old_output = |pattern: &[u8]| {
        let inner = lines.get(watched.start + 1..watched.end.saturating_sub(1)).unwrap_or_default();
        let span = inner
            .first()
            .zip(inner.last())
            .map(|(first, last)| Span::new(first.span.start, last.span.end));
        let text = &explainer.comparison.old.text[..][span.unwrap_or_default()];
        let found = Pattern::of(pattern).and_then(|it| it.find(text, &Variables::default(), style));
        matches!(found, Ok(Some(_)))
    };
    for change in explainer.spelling_changes() {
        let Some(widened) = widen::widened(&pattern, change)? else { continue };
        // It tells a line with the modifier from one without, and goes on doing so.
        if matches!(change, SpellingChange::Removed { .. }) && fires_in_old_output(&widened) {
            continue;
        }
        pattern = widened;
    }
    if check.directive.literal && pattern != written && pattern.contains_str("{{") {
        return Err("this `-NOT` is literal, and what it forbids now has a second spelling".into());
    }
    Ok((pattern != written).then_some(pattern))
}

/// The pattern with the new name of each value, block, numbered node and register.
fn with_new_names(
    explainer: &Explainer,
    watched: Range<usize>,
    pattern: &[u8],
) -> Result<Vec<u8>, String> {
    let (comparison, old) = (&explainer.comparison, &explainer.comparison.old);
    // One line of each section is enough to look up its names.
    let mut lines: Vec<usize> = watched.collect();
    lines.dedup_by_key(|line| old.lines[*line].section);
    let renamings: Vec<_> = lines
        .iter()
        .filter_map(|&line| explainer.register_renaming(old.lines[line].section))
        .collect();
    let new_names = |name: &[u8]| {
        let mut names: BTreeSet<Vec<u8>> =
            renamings.iter().flat_map(|it| it.new_names(name)).collect();
        for &line in &lines {
            let is_label = old.section_of(line).language == Language::Assembly;
            let passed_on = explainer.passed_on(old.lines[line].section, bare(name));
            names.extend(match (name, passed_on) {
                ([b'%', ..], Some(operand)) => {
                    comparison.counterpart(line, &[b"%", operand].concat())
                }
                _ if is_label => comparison.new_name(line, name).map(Vec::from),
                ([b'%' | b'^' | b'#' | b'!', ..], _) => comparison.counterpart(line, name),
                _ => comparison.counterpart(line, name).filter(|_| is_numbered(name)),
            });
        }
        Vec::from_iter(names)
    };
    let (tokens, mut edits) = (widen::tokens(pattern), Edits::new());
    let stems: Vec<Vec<u8>> = renamings.iter().flat_map(|it| it.old_stems()).collect();
    for (index, &PatternToken { span, is_hole }) in tokens.iter().enumerate() {
        let name = &pattern[span];
        let touches_a_hole = |other: usize| {
            tokens.get(other).is_some_and(|it| {
                it.is_hole && (it.span.end == span.start || it.span.start == span.end)
            })
        };
        let names = if is_hole { Vec::new() } else { new_names(name) };
        match &names[..] {
            [] if is_hole && name.starts_with(b"{{") || touches_a_hole(index.wrapping_sub(1)) => {
                let after_hole = [b"]", name].concat();
                if stems.iter().any(|stem| after_hole.contains_str(stem)) {
                    return Err(
                        "this `-NOT` has a regex for a register that has been renamed".into()
                    );
                }
            }
            [] => {}
            [same] if same == name => {}
            [new] => edits.replace(span, new),
            names => {
                let choices = bstr::join("|", names.iter().map(|name| as_regex(name)));
                edits.replace(span, [b"{{(", &choices[..], b")}}"].concat());
            }
        }
    }
    Ok(edits.render(pattern, Span::new(0, pattern.len())))
}
