//! A variable ties a use to its definition, and the new checks must keep each such tie. Where a variable joined a use to a definition, the
//! test still has to fail once that use points elsewhere.

use rustc_hash::FxHashMap;

use super::MendedCall;
use super::probe::{LineMatch, MatchedLines};
use crate::checks::PartKind;
use crate::mend::compare::alignment::{Alignment, Unit};
use crate::mend::compare::{LineRole, OutputName};
use crate::mend::{Obstacle, shortened};
use crate::syntax::Span;

/// What some checks spelled out or had variables for.
pub(super) fn pinned(matches: &[LineMatch]) -> Vec<Span> {
    let parts = matches.iter().flat_map(|it| it.pattern.parts.iter().zip(it.parts));
    parts
        .filter(|(part, _)| !matches!(part.kind, PartKind::Regex(_)))
        .map(|(_, span)| *span)
        .collect()
}

pub(super) fn loss(call: &MendedCall, old: &MatchedLines, new: &MatchedLines) -> Option<Obstacle> {
    let comparison = call.comparison;
    let mut alignments = FxHashMap::default();
    for places in old.bindings.iter().filter(|places| places.len() > 1) {
        let name = comparison.old_name_at(places[0]);
        let defines = |place: &Span| {
            let line = old.line_of(place.start);
            name.as_ref().is_some_and(|name| name.definition == Some(line))
                && comparison.old.lines[line].role == LineRole::Essential
        };
        let was_at_definition = places.iter().any(defines);
        // Each use that is still printed and checked, with its old line.
        let mut uses = Vec::new();
        for &place in
            places.iter().filter(|it| !defines(it) && comparison.old_name_at(**it) == name)
        {
            let line = old.line_of(place.start);
            let is_kept = old.on(line).iter().all(|it| call.present_version(it.check).is_some());
            let Some(partner) =
                comparison.close_partner(line).filter(|&it| is_kept && !new.on(it).is_empty())
            else {
                continue;
            };
            let alignment = (alignments.entry(line)).or_insert_with(|| {
                Alignment::new(comparison, line, partner, &pinned(old.on(line)))
            });
            let is_one_word = |(from, _): &&(Unit, Unit)| {
                from.span.overlaps(place)
                    && from.span.end >= place.end
                    && from.span.start <= place.start + 1
            };
            uses.extend(alignment.pairs.iter().find(is_one_word).map(|(_, to)| (line, to.span)));
        }
        let mut counts = FxHashMap::<&[u8], usize>::default();
        uses.iter().for_each(|(_, span)| *counts.entry(&new.text[*span]).or_default() += 1);
        for &(line, span) in &uses {
            let word =
                Span::new(span.start, span.end - usize::from(new.text[span].ends_with(b":")));
            let now = comparison.new_name_at(word);
            let may_be_checked = |name: &OutputName| {
                !comparison.new.is_argument(name)
                    && name
                        .definition
                        .is_some_and(|it| call.script.checks_line(&comparison.new, it))
            };
            let needs_definition = was_at_definition && now.as_ref().is_some_and(may_be_checked);
            let is_joined = |binding: usize| match &now {
                Some(now) => {
                    let places = &new.bindings[binding];
                    // A variable may have taken more than the name, as in `%[[X:.*]] =` for `%1:2`.
                    comparison.new_name_at(places[0]).is_none_or(|first| first == *now)
                        && (!needs_definition
                            || places
                                .iter()
                                .any(|it| Some(new.line_of(it.start)) == now.definition))
                }
                None => true,
            };
            let mut bindings =
                new.parts_over(word).filter_map(|(_, _, binding)| binding).peekable();
            let holds = match bindings.peek() {
                _ if !needs_definition && counts[&new.text[span]] < 2 => true,
                Some(_) => bindings.any(is_joined) && new.notices(word),
                None => new.notices(word),
            };
            if !holds {
                let [word, text] =
                    [&new.text[word], comparison.new.line(new.line_of(word.start))].map(shortened);
                let reason =
                    format!("nothing would say any more which value the `{word}` of `{text}` is");
                return Some(call.lost(old.on(line).first()?.check, reason));
            }
        }
    }
    None
}
