//! The new checks must see what the old ones saw: each line that is still printed, and each word of it.

use rustc_hash::FxHashMap;

use super::MendedCall;
use super::probe::MatchedLines;
use crate::checks::PartKind;
use crate::mend::compare::alignment::{Alignment, Unit, UnitKind};
use crate::mend::compare::{Language, LineRole};
use crate::mend::{Obstacle, shortened};
use crate::syntax::Span;

pub(super) fn lost_line(
    call: &MendedCall,
    old: &MatchedLines,
    new: &MatchedLines,
) -> Option<Obstacle> {
    let comparison = call.comparison;
    // Checks may share out the alike lines of a function in any way.
    let shape = |line: usize| (comparison.new.lines[line].section, comparison.shape_of_new(line));
    let mut matched = FxHashMap::<_, usize>::default();
    for (&line, matches) in &new.lines {
        let last = matches
            .iter()
            .map(|it| new.line_of(it.span.end.saturating_sub(1)))
            .max()
            .unwrap_or(line);
        (line..=last.max(line)).for_each(|line| *matched.entry(shape(line)).or_default() += 1);
    }
    old.lines.iter().find_map(|(&line, matches)| {
        let first = matches
            .iter()
            .find(|it| !it.span.is_empty() && call.present_version(it.check).is_some())?;
        let partner = comparison
            .close_partner(line)
            .filter(|_| comparison.old.lines[line].role == LineRole::Essential)?;
        if let Some(count) = matched.get_mut(&shape(partner)).filter(|count| **count > 0) {
            *count -= 1;
            return None;
        }
        let text = comparison.new.line(partner);
        let is_filtered = call.present_version(first.check).is_some_and(|it| call.script.wrote(it))
            && !call.script.keeps(text);
        (!is_filtered).then(|| {
            call.lost(first.check, format!("no check would match `{}` any more", shortened(text)))
        })
    })
}

pub(super) fn lost_word(
    call: &MendedCall,
    old: &MatchedLines,
    new: &MatchedLines,
) -> Option<Obstacle> {
    let (comparison, untouched) = (call.comparison, call.present_patterns());
    old.lines.iter().find_map(|(&line, matches)| {
        let partner = comparison.close_partner(line).filter(|&it| !new.on(it).is_empty())?;
        let present: Vec<_> =
            matches.iter().map(|it| call.present_version(it.check)).collect::<Option<_>>()?;
        let is_untouched = new.on(partner).len() >= matches.len()
            && new
                .on(partner)
                .iter()
                .all(|it| untouched.contains(&it.pattern.text[it.pattern.span]));
        let is_scrubbed = call.script.wrote(present[0])
            && comparison.new.section_of(partner).language == Language::Assembly;
        if is_untouched || is_scrubbed {
            return None;
        }
        let is_text = |lines: &MatchedLines, word: Span| {
            lines.parts_over(word).any(|(kind, ..)| matches!(kind, PartKind::Literal))
        };
        let alignment = Alignment::new(comparison, line, partner, &super::ties::pinned(matches));
        let [gone, come] = &alignment.unpaired;
        // A word may also have moved within its line.
        let mut singles = FxHashMap::<&[u8], Option<Unit>>::default();
        for to in come.iter().filter(|to| to.span.len() > 3) {
            singles.entry(&new.text[to.span]).and_modify(|twin| *twin = None).or_insert(Some(*to));
        }
        let moved =
            gone.iter().filter_map(|from| Some((*from, (*singles.get(&old.text[from.span])?)?)));
        let is_lost = |(from, to): &(Unit, Unit)| {
            let (from, to) = (from.span, to.span);
            let word = &new.text[to];
            old.text[from] == *word
                && word.iter().any(u8::is_ascii_alphanumeric)
                && !is_text(new, to)
                && old
                    .parts_over(from)
                    .any(|(kind, ..)| matches!(kind, PartKind::Literal | PartKind::Regex(_)))
                && old.notices(from)
                && !new.notices(to)
        };
        let words = alignment.pairs.iter().copied().chain(moved);
        let is_made_up = |span: Span| {
            comparison
                .new_name_at(span)
                .is_some_and(|name| comparison.new.is_made_up(partner, &name))
        };
        let (_, word) = words
            .filter(|(from, _)| from.kind != UnitKind::Pointer)
            .filter(is_lost)
            .find(|(_, to)| !is_made_up(to.span))?;
        let [word, text] = [&new.text[word.span], comparison.new.line(partner)].map(shortened);
        Some(call.lost(
            matches[0].check,
            format!("no check would see the `{word}` of `{text}` any more"),
        ))
    })
}
