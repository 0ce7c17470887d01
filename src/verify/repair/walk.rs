//! Follows one FileCheck call through the new output, and mends each check that would not match
//! the line that its old match has become.

use bstr::ByteSlice;

use super::Call;
use super::pattern::{Found, Pattern, Reader, Variables};
use super::rewrite::{Bindings, Original, without_ending};
use super::slots::{Slot, Slots};
use crate::syntax::{Span, line_around};
use crate::testfile::Suffix;
use crate::verify::lit::Match;
use crate::verify::output::Fate;

/// How many look-alike lines before a check's own are given a check each.
const MOST_GUARDS: usize = 12;

pub(super) struct Walk<'a> {
    call: &'a Call<'a>,
    reader: &'a Reader,
    old_values: Variables,
    bindings: Bindings<'a>,
    /// Where the next search starts.
    cursor: usize,
    /// The matches of the `-DAG` group that is being read, which may not overlap.
    group: Vec<Span>,
    /// Whether a check has gone that a following `-NEXT` was counted from.
    is_adrift: bool,
}

/// The line that a check has to match.
#[derive(Clone, Copy)]
struct Target {
    line: Span,
    /// Where its function starts.
    scope: usize,
}

impl<'a> Walk<'a> {
    /// Fails at a check that cannot be made to match.
    pub fn run(call: &'a Call<'a>, reader: &'a Reader, slots: &mut Slots) -> Option<()> {
        let mut walk = Self {
            call,
            reader,
            old_values: Variables::default(),
            bindings: Bindings::new(call.new_output),
            cursor: 0,
            group: Vec::new(),
            is_adrift: false,
        };
        for found in &call.old.matches {
            let Some(slot) = slots.get_mut(found.check) else { continue };
            walk.step(slot, found)?;
        }
        Some(())
    }

    fn step(&mut self, slot: &mut Slot, old: &Match) -> Option<()> {
        if slot.suffix != Suffix::Dag || slot.follows_a_not {
            self.cursor = self.group.drain(..).map(|span| span.end).max().unwrap_or(self.cursor);
        }
        if slot.suffix == Suffix::Empty {
            return Some(());
        }
        let output = &self.call.old.input[..];
        let pattern = self.reader.read(&slot.original, slot.is_literal);
        let found = pattern.as_ref().and_then(|pattern| {
            let found = pattern.exactly(output, old.span, &self.old_values)?;
            pattern.bind(&found, &mut self.old_values);
            Some(found)
        });
        let original = (pattern.as_ref().zip(found.as_ref())).map(|(pattern, found)| Original {
            pattern,
            found,
            output,
        });
        let fate = self.call.fates[old.line];
        match (fate, original) {
            (Fate::Vanished, original) => self.delete(slot, original.as_ref()),
            (Fate::Became(line), Some(original))
                if line_around(output, old.span.start).end >= old.span.end =>
            {
                self.mend(slot, &original, self.target(line))
            }
            // It matches several lines, or in a way that only FileCheck knows.
            (Fate::Became(line), _) => self
                .follow(slot)
                .or_else(|| self.advance(slot, Span::at(self.target(line).line.start))),
            (Fate::Differs, _) => self.follow(slot),
        }
    }

    fn target(&self, line: usize) -> Target {
        let starts = &self.call.new_line_starts;
        Target {
            line: without_ending(self.call.new_output, starts[line]),
            scope: starts[self.call.new_listing.section_start(line)],
        }
    }

    fn delete(&mut self, slot: &mut Slot, original: Option<&Original>) -> Option<()> {
        original.inspect(|original| self.bindings.bury(original));
        self.is_adrift |= !matches!(slot.suffix, Suffix::Next | Suffix::Same);
        slot.set(None)
    }

    /// Takes a check as it is, wherever it matches.
    fn follow(&mut self, slot: &Slot) -> Option<()> {
        let Some(written) = &slot.pattern else { return Some(()) };
        let (pattern, found) = self.first_match(slot, written, self.call.new_output.len())?;
        self.accept(slot, &pattern, &found)
    }

    fn mend(&mut self, slot: &mut Slot, original: &Original, target: Target) -> Option<()> {
        for guard in &slot.guards {
            let (_, found) = self.first_match(slot, guard, target.line.start)?;
            self.advance(slot, found.span);
        }
        let current = slot.pattern.clone();
        let mut written =
            match current.filter(|written| self.match_on(slot, written, target).is_some()) {
                Some(written) => written,
                None => self.bindings.rewrite(original, target.line, target.scope, self.reader),
            };
        if written.is_empty() {
            return self.delete(slot, None);
        }
        slot.is_adrift |= self.is_adrift;
        let pattern = self.reader.read(&written, slot.is_literal)?;
        if pattern.is_approximate() {
            let found = self.match_on(slot, &written, target)?;
            slot.set(Some(written))?;
            return self.accept(slot, &pattern, &found);
        }
        // With less of a type to tell it by, an earlier line may look the same.
        loop {
            written = self.narrowed(slot, written, target)?;
            let (pattern, found) = self.first_match(slot, &written, target.line.end)?;
            if found.span.start >= target.line.start {
                slot.set(Some(written))?;
                return self.accept(slot, &pattern, &found);
            }
            self.guard(slot, &pattern, found.span, target)?;
        }
    }

    /// The shortest extension of a pattern that matches no line before the target, or else the
    /// pattern itself. Nothing, if it does not match the target at all.
    fn narrowed(&self, slot: &Slot, written: Vec<u8>, target: Target) -> Option<Vec<u8>> {
        let span = self.match_on(slot, &written, target)?.span;
        let is_exact = |written: &Vec<u8>| {
            let found = self.first_match(slot, written, target.line.end);
            found.is_some_and(|(_, found)| found.span.start >= target.line.start)
        };
        if is_exact(&written) || slot.is_literal {
            return Some(written);
        }
        let longer =
            self.bindings.extensions(&written, span, target.scope).into_iter().find(is_exact);
        Some(longer.unwrap_or(written))
    }

    /// Adds a check that takes up the look-alike at `span`. If that is in an earlier function,
    /// a check of the head of the right one passes all such lines at once.
    fn guard(&mut self, slot: &mut Slot, pattern: &Pattern, span: Span, own: Target) -> Option<()> {
        // It would cut short the stretch that a `-NOT` watches.
        let can_be_guarded = matches!(slot.suffix, Suffix::Plain | Suffix::Dag) || self.is_adrift;
        if slot.follows_a_not || !can_be_guarded || slot.guards.len() == MOST_GUARDS {
            return None;
        }
        let output = self.call.new_output;
        let head = without_ending(output, own.scope);
        let name = output[head].find_byte(b'@').map(|at| &output[head][at..]);
        let name = name.and_then(|name| Some(&name[..=name.find_byte(b'(')?]));
        let (text, line) =
            match name.filter(|_| span.end < head.start && slot.suffix != Suffix::Dag) {
                Some(name) if !name.contains_str("__omp_offloading") => (name, head),
                _ => (pattern.longest_literal().trim_ascii(), without_ending(output, span.start)),
            };
        let target = Target { line, ..own };
        let guard = self.narrowed(slot, text.to_vec(), target)?;
        let (_, found) = self.first_match(slot, &guard, target.line.end)?;
        slot.add_guard(guard)?;
        let is_adrift = self.is_adrift;
        self.advance(slot, found.span);
        self.is_adrift = is_adrift;
        Some(())
    }

    fn match_on(&self, slot: &Slot, written: &[u8], target: Target) -> Option<Found> {
        let starts = Span::new(target.line.start.max(self.cursor), target.line.end);
        let pattern = self.reader.read(written, slot.is_literal)?;
        pattern.find(self.call.new_output, starts, &self.bindings.values)
    }

    /// The match that FileCheck would take, if it starts before `limit`.
    fn first_match(&self, slot: &Slot, written: &[u8], limit: usize) -> Option<(Pattern, Found)> {
        let pattern = self.reader.read(written, slot.is_literal)?;
        let mut starts = Span::new(self.cursor, limit);
        loop {
            let found = pattern.find(self.call.new_output, starts, &self.bindings.values)?;
            let overlaps =
                |taken: &&Span| taken.start < found.span.end && found.span.start < taken.end;
            match self.group.iter().find(overlaps) {
                Some(taken) => starts.start = taken.end,
                None => return Some((pattern, found)),
            }
        }
    }

    fn accept(&mut self, slot: &Slot, pattern: &Pattern, found: &Found) -> Option<()> {
        self.bindings.bind(pattern, found);
        self.advance(slot, found.span)
    }

    fn advance(&mut self, slot: &Slot, span: Span) -> Option<()> {
        match slot.suffix {
            Suffix::Dag => self.group.push(span),
            _ => self.cursor = self.cursor.max(span.end),
        }
        self.is_adrift = false;
        Some(())
    }
}
