//! Runs the two guards of checks, after the last pass.

use super::layout::Layout;
use super::modules::CHECKED_FUNCTION_CHANGED;
use super::{Document, Origin, Piece, update_script};
use crate::checks::guards::{self, Retired};
use crate::checks::{Concern, Pattern};
use crate::syntax::Mode;
use crate::testfile::Reading;

/// The checks in which a regex may make up part of a word, as in `no{{capture|alias}}`, each with
/// its spellings. A script writes none.
struct PiecedChecks(Vec<(Piece, Vec<Vec<u8>>)>);

impl PiecedChecks {
    fn of(document: &Document) -> Self {
        let is_generated = update_script(document.text()).is_some();
        let pieces =
            document.pieces_in_checks(if is_generated { &[] } else { &["|", r"\.", "[.]"] });
        let spelled = |piece: Piece| {
            let pattern = match piece.mode {
                Mode::Regex => Pattern::regex(&document.text()[piece.span]),
                _ => document.pattern(&piece)?,
            };
            Some((piece, pattern.spellings()))
        };
        Self(pieces.into_iter().filter_map(spelled).collect())
    }
}

impl Document<'_> {
    /// Has a check reported that still holds a spelling once all passes have run.
    pub(crate) fn retire(&self, spelling: Retired) {
        // No later pass brings it back, and the checks are now at hand.
        if self.wants_findings() && !self.holders_of(&spelling).is_empty() {
            self.retired.borrow_mut().push(spelling);
        }
    }

    /// Whether a regex in a check may make up part of a word, which no search then finds.
    pub(crate) fn has_pieced_checks(&self) -> bool {
        !self.fact(PiecedChecks::of).0.is_empty()
    }

    /// What is known of the original, if it is to be compared with the result. Called before the first edit.
    pub(super) fn layout_to_compare(&self) -> Option<Layout> {
        let is_generated = || update_script(self.text()).is_some();
        // What is known of a file is larger than the file, so a large one is rather read again.
        let is_large = self.text().len() > 1 << 20;
        (self.has_whole_scope && guards::is_worth_comparing(self.test(), is_generated))
            .then(|| if is_large { Layout::default() } else { self.layout.copy() })
    }

    pub(crate) fn guard_checks(&mut self) {
        for spelling in self.retired.take() {
            self.raise(self.holders_of(&spelling));
        }
        let Some(layout) = self.original_layout.take() else { return };
        // A pass that changes what a function does has said that its checks do not follow.
        if !self.has_whole_scope
            || self.is_refused()
            || self.has_reported(&CHECKED_FUNCTION_CHANGED)
        {
            return;
        }
        let original =
            Document { layout, ..Document::new(self.original, self.kind, self.settings) };
        let (concerns, mends) =
            guards::compare(original.test(), self.test(), &self.history.composed());
        self.raise(concerns);
        self.apply(mends);
    }

    fn holders_of(&self, retired: &Retired) -> Vec<Concern> {
        let spellings: Vec<_> = Retired::spellings_of(&retired.old).collect();
        let triggers: Vec<_> = spellings.iter().map(AsRef::as_ref).collect();
        let is_run =
            |index: usize| self.checks().prefixes[self.checks().directives[index].prefix].is_run;
        let is_guarded = |piece: &Piece| {
            (piece.reading == Reading::Ir || retired.is_unmistakable())
                && !matches!(piece.origin, Origin::Check(index) if !is_run(index))
        };
        let pieces = self.pieces_in_checks(&triggers).into_iter().filter(is_guarded);
        let pieces = pieces.filter(|piece| retired.may_be_in(&self.text()[piece.span]));
        let mut holders: Vec<_> =
            pieces.filter_map(|piece| retired.find(&self.pattern(&piece)?)).collect();
        // Without a new spelling to look for, a regex that serves both could not be told from others.
        if !retired.new.is_empty() {
            let pieced = self.fact(PiecedChecks::of);
            let found = pieced.0.iter().filter(|it| is_guarded(&it.0) && retired.is_among(&it.1));
            holders.extend(found.map(|(piece, _)| retired.at(piece.span.start)));
        }
        holders
    }
}
