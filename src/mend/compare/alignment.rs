//! Where each part of a line of the old output is in its counterpart in the new one.

use bstr::ByteSlice;

use super::Comparison;
use super::language::Language;
use super::listing::{readable, without_predecessors};
use super::similarity::best_pairs;
use super::tables::is_numbered;
use crate::syntax::{Kind, Span, Tokens};

/// Bounds the table that aligns two lines. What follows so many units that differ counts as changed.
const MOST_UNITS: usize = 400;

/// A token, or a whole pointer type.
#[derive(Clone, Copy)]
pub(in crate::mend) struct Unit {
    pub span: Span,
    pub kind: UnitKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::mend) enum UnitKind {
    Pointer,
    /// A value or a block. One may take the place of another, since a cast's operand replaces it.
    Name,
    /// `!7`, `#7` or `@7`.
    Numbered,
    Other,
}

/// The units of one line of `text`.
pub(in crate::mend) fn units(text: &[u8], line: Span, language: Language) -> Vec<Unit> {
    let readable = readable(&text[without_predecessors(text, line)], language);
    let tokens = Tokens::of(&readable);
    let mut units = Vec::new();
    let mut end = tokens.len();
    while let Some(last) = end.checked_sub(1) {
        let opaque =
            tokens.address_space_before(end).map_or(last, |space| space.start.wrapping_sub(1));
        let typed = (tokens.kind(last) == Kind::Star && tokens.is_joined(last))
            .then(|| tokens.type_start(end))
            .flatten();
        let (start, kind) = match (typed, tokens.kind(last)) {
            (Some(start), _) => (start, UnitKind::Pointer),
            _ if tokens.is(opaque, "ptr") => (opaque, UnitKind::Pointer),
            _ if language != Language::Mlir && is_numbered(tokens.text(last)) => {
                (last, UnitKind::Numbered)
            }
            (_, Kind::Local | Kind::Global) => (last, UnitKind::Name),
            (_, Kind::Label) if tokens.len() == 1 => (last, UnitKind::Name),
            _ => (last, UnitKind::Other),
        };
        let span = tokens.span_of(start..end);
        units.push(Unit { span: Span::new(line.start + span.start, line.start + span.end), kind });
        end = start;
    }
    units.reverse();
    units
}

/// A stretch that differs. All bytes between two of them are equal.
struct Stretch {
    old: Span,
    new: Span,
    /// Whether one name stands for another, so that their beginnings or ends may correspond.
    is_name: bool,
}

pub(in crate::mend) struct Alignment<'a> {
    old: &'a [u8],
    new: &'a [u8],
    /// Led by an empty one at the start of the lines.
    stretches: Vec<Stretch>,
    /// The units that correspond, in order.
    pub pairs: Vec<(Unit, Unit)>,
    /// The units of either line that are in no pair.
    pub unpaired: [Vec<Unit>; 2],
}

impl<'a> Alignment<'a> {
    /// `pinned` is what a check spelled out of the old line.
    pub fn new(comparison: &'a Comparison, from: usize, to: usize, pinned: &[Span]) -> Self {
        let (old, new) = (comparison.printed, &comparison.new.text[..]);
        let (old_line, new_line) = (comparison.printed_line(from), comparison.new.lines[to].span);
        let language = comparison.new.section_of(to).language;
        let (old_units, new_units) =
            (units(old, old_line, language), units(new, new_line, language));
        let places = pairs(comparison, from, &old_units, &new_units, pinned);
        let pairs: Vec<_> =
            places.iter().map(|&(from, to)| (old_units[from], new_units[to])).collect();
        let without = |units: &[Unit], place: fn(&(usize, usize)) -> usize| {
            let is_free = |index: &usize| places.binary_search_by_key(index, place).is_err();
            (0..units.len()).filter(is_free).map(|index| units[index]).collect()
        };
        let unpaired = [without(&old_units, |it| it.0), without(&new_units, |it| it.1)];
        let (mut old_at, mut new_at) = (old_line.start, new_line.start);
        let start = Stretch { old: Span::at(old_at), new: Span::at(new_at), is_name: false };
        let mut alignment =
            Self { old, new, stretches: vec![start], pairs: pairs.clone(), unpaired };
        for (from, to) in pairs {
            alignment.add_gap(
                Span::new(old_at, from.span.start),
                Span::new(new_at, to.span.start),
                pinned,
            );
            if old[from.span] != new[to.span] {
                let is_name = from.kind != UnitKind::Pointer;
                alignment.stretches.push(Stretch { old: from.span, new: to.span, is_name });
            }
            (old_at, new_at) = (from.span.end, to.span.end);
        }
        alignment.add_gap(Span::new(old_at, old_line.end), Span::new(new_at, new_line.end), pinned);
        alignment
    }

    /// Records what stands between two pairs, less the blanks that both have at either end.
    fn add_gap(&mut self, mut old: Span, mut new: Span, pinned: &[Span]) {
        // Where two blanks have become one, it is the one that the check spelled out.
        let yields = new.len() == 1
            && old.len() > 1
            && self.old[old].ends_with(b" ")
            && pinned.iter().any(|span| span.contains(old.end - 1));
        if !yields && self.old[old].starts_with(b" ") && self.new[new].starts_with(b" ") {
            (old.start, new.start) = (old.start + 1, new.start + 1);
        }
        if self.old[old].ends_with(b" ") && self.new[new].ends_with(b" ") {
            (old.end, new.end) = (old.end - 1, new.end - 1);
        }
        if self.old[old] != self.new[new] {
            // The list of a block's predecessors is such a gap.
            self.stretches.push(Stretch {
                old,
                new,
                is_name: self.old[old].contains_str("preds = "),
            });
        }
    }

    /// The counterpart of a span, without any change that it covers only in part.
    pub fn inner(&self, old: Span) -> Span {
        let start = self.place(old.start, true, |stretch| stretch.new.end);
        let end = self.place(old.end, false, |stretch| stretch.new.start);
        Span::new(start.min(end), end)
    }

    /// The counterpart of a span, with all of any change that it covers in part.
    pub fn outer(&self, old: Span) -> Span {
        let start = self.place(old.start, true, |stretch| stretch.new.start);
        let end = self.place(old.end, false, |stretch| stretch.new.end);
        Span::new(start.min(end), end)
    }

    /// The same as [`Self::inner`], with the text that has been inserted at either edge.
    pub fn with_insertions(&self, old: Span) -> Span {
        let inserted = |at: usize| self.stretches.iter().rfind(|it| it.old == Span::at(at));
        let inner = self.inner(old);
        Span::new(
            inserted(old.start).map_or(inner.start, |it| it.new.start.min(inner.start)),
            inserted(old.end).map_or(inner.end, |it| it.new.end.max(inner.end)),
        )
    }

    /// Whether a span lies in a pointer type or in text that is gone.
    pub fn is_in_a_type(&self, old: Span) -> bool {
        let holds =
            |stretch: &Stretch| stretch.old.start <= old.start && old.end <= stretch.old.end;
        self.stretches.iter().any(|stretch| !stretch.is_name && holds(stretch))
    }

    /// `snap` places an offset that lies inside a stretch. New text at a span's edge stays outside.
    fn place(&self, offset: usize, is_start: bool, snap: impl Fn(&Stretch) -> usize) -> usize {
        let is_reached = |stretch: &Stretch| {
            stretch.old.start < offset || is_start && stretch.old == Span::at(offset)
        };
        let stretch = self
            .stretches
            .iter()
            .rfind(|stretch| is_reached(stretch))
            .unwrap_or(&self.stretches[0]);
        if offset >= stretch.old.end {
            return stretch.new.end + (offset - stretch.old.end);
        }
        let (before, after) = self.old[stretch.old].split_at(offset - stretch.old.start);
        match &self.new[stretch.new] {
            name if stretch.is_name && name.starts_with(before) => stretch.new.start + before.len(),
            name if stretch.is_name && name.ends_with(after) => stretch.new.end - after.len(),
            _ => snap(stretch),
        }
    }
}

/// The places of the units that correspond. Where a constant cast leaves a choice, as among its commas,
/// those in `pinned` win, so that no wildcard comes to cover what the check spelled out.
fn pairs(
    comparison: &Comparison,
    line: usize,
    old_units: &[Unit],
    new_units: &[Unit],
    pinned: &[Span],
) -> Vec<(usize, usize)> {
    let (old, new) = (comparison.printed, &comparison.new.text[..]);
    let is_alike = |(from, to): &(&Unit, &Unit)| {
        from.kind == to.kind && (from.kind == UnitKind::Name || old[from.span] == new[to.span])
    };
    // The equal ends of long lines need no table.
    let (mut head, mut tail) = (0, 0);
    if old_units.len().max(new_units.len()) > MOST_UNITS / 4 {
        head = old_units.iter().zip(new_units).take_while(is_alike).count();
        let rest = old_units[head..].iter().rev().zip(new_units[head..].iter().rev());
        tail = rest.take_while(is_alike).count();
    }
    let middle = |units: &[Unit]| head..(units.len() - tail).min(head + MOST_UNITS);
    let (rows, columns) = (&old_units[middle(old_units)], &new_units[middle(new_units)]);

    let is_word = |text: &[u8]| text.iter().any(u8::is_ascii_alphanumeric);
    let facts = |unit: &Unit| {
        let is_pinned = pinned.iter().any(|span| span.overlaps(unit.span));
        let renamed =
            (unit.kind != UnitKind::Other).then(|| comparison.counterpart(line, &old[unit.span]));
        (if is_pinned { 5.0 } else { 4.0 }, renamed.flatten())
    };
    let facts: Vec<(f32, Option<Vec<u8>>)> = rows.iter().map(facts).collect();
    let worth = |row: usize, column: usize| {
        let (from, to) = (rows[row], columns[column]);
        if from.kind != to.kind {
            return None;
        }
        let (before, now, (worth, renamed)) = (&old[from.span], &new[to.span], &facts[row]);
        match from.kind {
            // Equal globals are landmarks, but a number may have passed to another value.
            UnitKind::Name if before == now && before.starts_with(b"@") => Some(16.0),
            // A number or a register takes the place of another, where nothing pairs better.
            UnitKind::Other if before != now => (is_word(before) && is_word(now)).then_some(1.0),
            _ if renamed.as_deref() == Some(now) => Some(worth + 2.0),
            _ => Some(*worth),
        }
    };
    let middle = best_pairs(rows.len(), columns.len(), worth);
    let middle = middle.into_iter().map(|(row, column)| (head + row, head + column));
    let ends = (old_units.len() - tail..old_units.len()).zip(new_units.len() - tail..);
    (0..head).zip(0..).chain(middle).chain(ends).collect()
}
