//! What a pass can ask about a file's checks.

use super::{Document, Origin, Piece};
use crate::checks::gate::{self, CheckRemoval};
use crate::checks::{
    CheckedFile, MatchDemand, MatchStyle, Pattern, Sections, Suffix, ValueIdentity, ValueMention,
    VariableBindings,
};
use crate::syntax::{Edits, Fidelity, Mode, Span};
use std::cell::OnceCell;
use std::rc::Rc;

/// By index of prefix, the bindings of its first stream.
struct BindingsByPrefix(Vec<OnceCell<VariableBindings>>);

impl Document<'_> {
    /// Whether a piece says what must not be printed.
    pub fn is_negative(&self, piece: &Piece) -> bool {
        match piece.origin {
            Origin::Check(_) => self.suffix(piece) == Some(Suffix::Not),
            Origin::Argument(index) => {
                piece.mode == Mode::Pattern || self.grep_demand(index) == Some(MatchDemand::None)
            }
            _ => false,
        }
    }

    /// Whether the test may fail if a piece comes to match more. That holds for a negative piece, and for
    /// a `grep` whose matches are counted in a file that has no module to show what it matches.
    pub(crate) fn is_bounded(&self, piece: &Piece) -> bool {
        self.is_negative(piece)
            || matches!(piece.origin, Origin::Argument(index)
                if self.grep_demand(index) == Some(MatchDemand::Exact) && self.regions().modules.is_empty())
    }

    fn grep_demand(&self, stream: usize) -> Option<MatchDemand> {
        let stream = &self.checks().streams[stream];
        self.checker(stream).filter(|checker| checker.is_grep())?;
        Some(self.test().arguments(stream).first()?.demand)
    }

    /// How a piece must match, if it is a directive's pattern.
    pub fn suffix(&self, piece: &Piece) -> Option<Suffix> {
        let Origin::Check(index) = piece.origin else { return None };
        Some(self.checks().directives[index].suffix)
    }

    /// The parts of a check. None for input, and for a pattern that FileCheck rejects.
    pub fn pattern(&self, piece: &Piece) -> Option<Pattern<'_>> {
        piece.is_check().then(|| Pattern::read(self.text(), piece.span, piece.mode).ok())?
    }

    /// The definition of the function that a check describes, where that can be told.
    pub fn checked_function(&self, piece: &Piece) -> Option<Span> {
        let Origin::Check(index) = piece.origin else { return None };
        let sections = self.sections();
        Some(sections.functions[sections.function_of(index)?].span)
    }

    /// Joins each check among the sorted `pieces` with the `-SAME` lines that go with it. Their
    /// tokens then read as one line, and an edit may reach from one into the next.
    pub fn whole_lines(&self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        let mut end = 0;
        pieces.retain_mut(|piece| {
            let Origin::Check(index) = piece.origin else { return true };
            if index < end {
                return false;
            }
            let line = gate::whole_line(self.checks(), index);
            *piece = self.check_piece(line.start);
            (piece.span.end, end) = (self.checks().directives[line.end - 1].pattern.end, line.end);
            true
        });
        pieces
    }

    /// Says that the edits of `span`, which lies in `piece`, are not exact, and why.
    pub fn claim(
        &self,
        piece: &Piece,
        span: Span,
        fidelity: Fidelity,
        reason: impl Into<String>,
        edits: &mut Edits,
    ) {
        if piece.is_check() {
            edits.claim(span, fidelity, self.is_bounded(piece), reason.into());
        }
    }

    /// Deletes those of the checks among `pieces` that can go without stranding others.
    pub fn remove_checks(&self, pieces: impl IntoIterator<Item = Piece>, edits: &mut Edits) {
        let lines = pieces.into_iter().filter_map(|piece| self.directives_of(&piece));
        let wanted: Vec<_> = lines.flatten().collect();
        if !wanted.is_empty() {
            self.raise(CheckRemoval::new(self.test(), wanted).write(edits));
        }
    }

    /// The indices of the directives that a piece covers.
    pub(super) fn directives_of(&self, piece: &Piece) -> Option<std::ops::Range<usize>> {
        let Origin::Check(first) = piece.origin else { return None };
        let later = self.checks().directives[first + 1..].iter();
        Some(first..first + 1 + later.take_while(|it| it.pattern.end <= piece.span.end).count())
    }

    pub(crate) fn test(&self) -> CheckedFile<'_> {
        CheckedFile {
            text: self.text(),
            kind: self.kind(),
            pipelines: self.pipelines(),
            checks: self.checks(),
            regions: self.regions(),
        }
    }

    pub(crate) fn sections(&self) -> Rc<Sections> {
        self.fact(|document| Sections::new(document.test()))
    }

    /// The strictest way in which any of its streams matches a directive's pattern.
    pub(crate) fn style(&self, piece: &Piece) -> MatchStyle {
        let Origin::Check(index) = piece.origin else { return MatchStyle::default() };
        let styles = self.fact(|document| {
            let test = document.test();
            let mut styles = vec![MatchStyle::default(); test.checks.prefixes.len()];
            for stream in &test.checks.streams {
                let own = test.options(stream).style;
                for &prefix in &stream.prefixes {
                    styles[prefix].strict_whitespace |= own.strict_whitespace;
                    styles[prefix].full_lines |= own.full_lines;
                }
            }
            styles
        });
        let directive = &self.checks().directives[index];
        styles[directive.prefix].for_directive(directive)
    }

    /// Calls `ask` with the variables of the first stream that applies the directive with this index.
    /// Returns `None` if no stream applies it.
    pub(crate) fn bindings<T>(
        &self,
        index: usize,
        ask: impl FnOnce(&VariableBindings) -> T,
    ) -> Option<T> {
        let all = self.fact(|document| {
            BindingsByPrefix(document.checks().prefixes.iter().map(|_| OnceCell::new()).collect())
        });
        let prefix = self.checks().directives[index].prefix;
        let stream = self.checks().streams_of(prefix).next()?;
        Some(ask(all.0[prefix].get_or_init(|| VariableBindings::new(self.test(), stream))))
    }

    /// The value that a check names at `value`; none if a wildcard hides it.
    pub(crate) fn identity(&self, value: ValueMention) -> Option<ValueIdentity<'_>> {
        self.bindings(value.directive, |it| it.identity(self.text(), &self.sections(), value))?
    }
}
