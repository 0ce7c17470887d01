//! Where each part of a line of the old output is in its counterpart in the new one.

use bstr::ByteSlice;

use crate::mend::compare::{Language, is_numbered, readable, without_predecessors};
use crate::syntax::{Kind, Span, Tokens};

/// Bounds the table that aligns two lines. Longer ones count as changed throughout.
const MOST_COMPARISONS: usize = 1 << 24;

/// A token, or a whole pointer type.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub span: Span,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Pointer,
    /// A value or a block. One may take the place of another, since a cast's operand replaces it.
    Name,
    /// `!7`, `#7` or `@7`.
    Numbered,
    Other,
}

/// The units of one line of `text`.
pub(super) fn units(text: &[u8], line: Span) -> Vec<Unit> {
    let readable = readable(&text[without_predecessors(text, line)], Language::Ir);
    let tokens = Tokens::of(&readable);
    let mut units = Vec::new();
    let mut end = tokens.len();
    while let Some(last) = end.checked_sub(1) {
        let opaque =
            tokens.address_space_before(end).map_or(last, |space| space.start.wrapping_sub(1));
        let typed = (tokens.kind(last) == Kind::Star && tokens.is_joined(last))
            .then(|| tokens.type_start(end))
            .flatten();
        let (start, class) = match (typed, tokens.kind(last)) {
            (Some(start), _) => (start, Class::Pointer),
            _ if tokens.is(opaque, "ptr") => (opaque, Class::Pointer),
            _ if is_numbered(tokens.text(last)) => (last, Class::Numbered),
            (_, Kind::Local | Kind::Global) => (last, Class::Name),
            (_, Kind::Label) if tokens.len() == 1 => (last, Class::Name),
            _ => (last, Class::Other),
        };
        let span = tokens.span_of(start..end);
        units.push(Unit { span: Span::new(line.start + span.start, line.start + span.end), class });
        end = start;
    }
    units.reverse();
    units
}

/// A stretch that differs. All bytes between two of them are equal.
struct Change {
    old: Span,
    new: Span,
    /// Whether one name stands for another, so that their beginnings or ends may correspond.
    is_name: bool,
}

pub(super) struct Alignment<'a> {
    old: &'a [u8],
    new: &'a [u8],
    /// Led by an empty one at the start of the lines.
    changes: Vec<Change>,
}

impl<'a> Alignment<'a> {
    /// The lines are without their endings. `pinned` is what a check spelled out of the old one.
    pub fn new(
        old: &'a [u8],
        old_line: Span,
        new: &'a [u8],
        new_line: Span,
        pinned: &[Span],
    ) -> Self {
        let (old_units, new_units) = (units(old, old_line), units(new, new_line));
        let (mut old_at, mut new_at) = (old_line.start, new_line.start);
        let start = Change { old: Span::at(old_at), new: Span::at(new_at), is_name: false };
        let mut alignment = Self { old, new, changes: vec![start] };
        for (from, to) in pairs(old, &old_units, new, &new_units, pinned) {
            alignment.add_gap(
                Span::new(old_at, from.span.start),
                Span::new(new_at, to.span.start),
                pinned,
            );
            if old[from.span] != new[to.span] {
                let is_name = from.class != Class::Pointer;
                alignment.changes.push(Change { old: from.span, new: to.span, is_name });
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
            self.changes.push(Change { old, new, is_name: self.old[old].contains_str("preds = ") });
        }
    }

    /// The counterpart of a span, without any change that it covers only in part.
    pub fn inner(&self, old: Span) -> Span {
        let start = self.place(old.start, true, |change| change.new.end);
        let end = self.place(old.end, false, |change| change.new.start);
        Span::new(start.min(end), end)
    }

    /// The counterpart of a span, with all of any change that it covers in part.
    pub fn outer(&self, old: Span) -> Span {
        let start = self.place(old.start, true, |change| change.new.start);
        let end = self.place(old.end, false, |change| change.new.end);
        Span::new(start.min(end), end)
    }

    /// Whether a span lies in a pointer type or in text that is gone.
    pub fn is_in_a_type(&self, old: Span) -> bool {
        let holds = |change: &Change| change.old.start <= old.start && old.end <= change.old.end;
        self.changes.iter().any(|change| !change.is_name && holds(change))
    }

    /// `snap` places an offset that lies inside a change. New text at a span's edge stays outside.
    fn place(&self, offset: usize, is_start: bool, snap: impl Fn(&Change) -> usize) -> usize {
        let is_reached = |change: &Change| {
            change.old.start < offset || is_start && change.old == Span::at(offset)
        };
        let change =
            self.changes.iter().rfind(|change| is_reached(change)).unwrap_or(&self.changes[0]);
        if offset >= change.old.end {
            return change.new.end + (offset - change.old.end);
        }
        let (before, after) = self.old[change.old].split_at(offset - change.old.start);
        match &self.new[change.new] {
            name if change.is_name && name.starts_with(before) => change.new.start + before.len(),
            name if change.is_name && name.ends_with(after) => change.new.end - after.len(),
            _ => snap(change),
        }
    }
}

/// The units that correspond. Where a constant cast leaves a choice, as among its commas, those
/// in `pinned` win, so that no wildcard comes to cover what the check spelled out.
fn pairs(
    old: &[u8],
    old_units: &[Unit],
    new: &[u8],
    new_units: &[Unit],
    pinned: &[Span],
) -> Vec<(Unit, Unit)> {
    let (rows, columns) = (old_units.len(), new_units.len() + 1);
    if rows * columns > MOST_COMPARISONS {
        return Vec::new();
    }
    let is_pinned = |unit: &Unit| {
        pinned.iter().any(|span| span.start < unit.span.end && unit.span.start < span.end)
    };
    let is_word = |text: &[u8]| text.iter().any(u8::is_ascii_alphanumeric);
    let bonuses: Vec<u32> = old_units.iter().map(|unit| u32::from(is_pinned(unit))).collect();
    let worth = |row: usize, column: usize| {
        let (from, to) = (old_units[row], new_units[column]);
        let is_equal = old[from.span] == new[to.span];
        match from.class {
            _ if from.class != to.class => None,
            // Equal globals are landmarks, but a number may have passed to another value.
            Class::Name if is_equal && old[from.span].starts_with(b"@") => Some(16),
            // A number or a register takes the place of another, where nothing pairs better.
            Class::Other if !is_equal => {
                (is_word(&old[from.span]) && is_word(&new[to.span])).then_some(1)
            }
            _ => Some(4 + bonuses[row]),
        }
    };
    // The best total for what follows each pair of places.
    let mut best = vec![0; (rows + 1) * columns];
    let paired = |best: &[u32], row, column| {
        Some(worth(row, column)? + best[(row + 1) * columns + column + 1])
    };
    for row in (0..rows).rev() {
        for column in (0..columns - 1).rev() {
            let skipped = best[(row + 1) * columns + column].max(best[row * columns + column + 1]);
            best[row * columns + column] = skipped.max(paired(&best, row, column).unwrap_or(0));
        }
    }
    let (mut row, mut column, mut pairs) = (0, 0, Vec::new());
    while row < rows && column < columns - 1 {
        let here = best[row * columns + column];
        if paired(&best, row, column) == Some(here) {
            pairs.push((old_units[row], new_units[column]));
            (row, column) = (row + 1, column + 1);
        } else if best[(row + 1) * columns + column] == here {
            row += 1;
        } else {
            column += 1;
        }
    }
    pairs
}
