//! Runs the two guards of checks, after the last pass.

use super::layout::TextLayout;
use super::modules::CHECKED_FUNCTION_CHANGED;
use super::{Document, Origin, Outcome, Piece, update_script};
use crate::checks::guards::{self, RetiredSpelling};
use crate::checks::{Concern, ConcernKind, Pattern};
use crate::syntax::{Edits, Mode, Span};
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
    pub(crate) fn retire(&self, spelling: RetiredSpelling) {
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
    pub(super) fn layout_to_compare(&self) -> Option<TextLayout> {
        let is_generated = || update_script(self.text()).is_some();
        // What is known of a file is larger than the file, so a large one is rather read again.
        let is_large = self.text().len() > 1 << 20;
        (self.has_whole_scope && guards::is_worth_comparing(self.test(), is_generated))
            .then(|| if is_large { TextLayout::default() } else { self.layout.copy() })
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

    /// The same guard for a module that has kept old spellings which LLVM upgrades as it reads them.
    /// `upgrade` makes those edits in a copy of the result, which is then the sample of the output.
    pub(crate) fn guard_checks_as_read(&mut self, upgrade: impl FnOnce(&[u8]) -> Outcome) {
        let settings = self.settings;
        let original = Document::new(self.original, self.kind, settings);
        let is_generated = || update_script(self.original).is_some();
        if self.is_refused()
            || self.has_reported(&CHECKED_FUNCTION_CHANGED)
            || !guards::is_worth_comparing(original.test(), is_generated)
        {
            return;
        }
        let read = upgrade(self.text());
        let sample =
            Document::new(read.output.as_deref().unwrap_or(self.text()), self.kind, settings);
        if sample.text() == self.original {
            return;
        }
        let changes = self.history.followed_by(read.history()).composed();
        let (mut concerns, mends) = guards::compare(original.test(), sample.test(), &changes);
        // Checks that are upgraded already have always forbidden what they now do.
        concerns.retain(|it| self.revision() > 0 || it.kind != ConcernKind::ForbidsMore);
        concerns.iter_mut().for_each(|it| it.offset = read.offset_in_original(it.offset));
        let mut edits = Edits::new();
        for (span, replacement) in mends.iter() {
            let start = read.offset_in_original(span.start);
            edits.replace(Span::new(start, start + span.len()), replacement);
        }
        self.raise(concerns);
        self.apply(edits);
    }

    fn holders_of(&self, retired: &RetiredSpelling) -> Vec<Concern> {
        let spellings: Vec<_> = RetiredSpelling::spellings_of(&retired.old).collect();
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
