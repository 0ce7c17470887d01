//! Decides what to do about the edits that a pass has marked as a guess, or as matching more than
//! before.
//!
//! A guess is tried against the test's module. It is dropped if the check already matches, noted if
//! the edited check matches, and otherwise reported for review.

use crate::checks::{CheckedFile, Concern, ConcernKind, ModuleOutput, Pattern, Variables};
use crate::syntax::{Edits, Fidelity, Span};
use rustc_hash::FxHashMap;
use std::cell::LazyCell;

/// Discards the edits that the module refutes, and adds a concern for each other one that is not
/// exact.
pub(super) fn weigh(test: CheckedFile, edits: &mut Edits, concerns: &mut Vec<Concern>) {
    let module = LazyCell::new(|| ModuleOutput::of(test));
    let in_module = |pattern: &[u8]| {
        let pattern = Pattern::of(pattern).ok();
        let found = |it: Pattern| module.find(&it, module.all(), &Variables::lenient()).ok()?;
        pattern.and_then(found).is_some()
    };
    let mut refuted = Vec::new();
    // A long line may have very many claims.
    let mut seen = FxHashMap::default();
    edits.sort();
    for claim in edits.claims() {
        let directive = test.checks.directive_around(Span::at(claim.span.start)).map(|it| it.1);
        let pattern = directive.map(|it| it.pattern).filter(|_| !test.regions.modules.is_empty());
        let shown = pattern.filter(|_| claim.fidelity == Fidelity::Guess).map(|pattern| {
            *seen.entry(pattern).or_insert_with(|| {
                (in_module(&test.text[pattern]), in_module(&edits.preview(test.text, pattern)))
            })
        });
        let kind = match (claim.fidelity, shown) {
            (Fidelity::Exact, _) => continue,
            (Fidelity::Widens, _) if claim.is_negative => ConcernKind::ForbidsMore,
            // Whether it then matches too early is for the guard to see, after all passes.
            (Fidelity::Widens, _) => continue,
            // The module has the line as the check shows it, so there was nothing to guess.
            (Fidelity::Guess, Some((true, _))) => {
                refuted.push(claim.span);
                continue;
            }
            (Fidelity::Guess, Some((_, true))) => ConcernKind::Guess,
            (Fidelity::SupportedGuess, _) if !claim.is_negative => ConcernKind::Guess,
            _ => ConcernKind::BareGuess,
        };
        concerns.push(kind.at(claim.span.start, &claim.reason));
    }
    edits.discard(refuted);
}
