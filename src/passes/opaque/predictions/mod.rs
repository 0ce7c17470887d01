//! Says which tests are likely to fail with opaque pointers, from what they hold while still typed.

mod numbers;
mod output;
mod subject;
mod types;

use super::condition::shows_typed_pointers;
use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::{Options, Pass, PassOption};
use crate::testfile::Reading;

pub(super) const PASS: Pass = Pass::new("predict-failures", "Reports the tests that no text edit can keep passing. Changes nothing.", run)
    .details(
        "It reads the typed text, so it runs first. Each cause is reported once for a file, at its first line. \
         These are forecasts: `--lit` runs the tests and clears those that pass. \
         Changes in generated assembly cannot be foreseen, and are not reported.",
    )
    .example(output::POINTEE_PASS.example)
    .options(&[PassOption::new(
        "pointee-passes",
        r#"["load-store-vectorizer", "loop-distribute"]"#,
        "The passes whose output depends on pointee types.",
    )])
    .findings(&[
        numbers::NUMBER_MAY_SHIFT,
        types::TYPE_NOT_PRINTED,
        types::TYPE_CUT_SHORT,
        types::LESS_SPECIFIC,
        output::POINTEE_PASS,
        output::CONSTANT_GEP,
        output::DIRECT_CALL,
        subject::TYPED_POINTER_TEST,
        subject::USE_LIST_ORDER,
        subject::GENERATED_TEST,
    ]);

/// A place where a cause shows, and what to say about it.
type PredictedFailure = (usize, String);

fn run(document: &mut Document, options: &Options) {
    if !document.wants_findings() || !shows_typed_pointers(document) {
        return;
    }
    let report = |kind: &FindingKind, sign: Option<PredictedFailure>| {
        if let Some((offset, message)) = sign {
            document.report(kind, offset, message);
        }
    };
    report(&subject::TYPED_POINTER_TEST, subject::typed_pointer_test(document));
    report(&subject::GENERATED_TEST, subject::generator(document));
    if document
        .checks()
        .prefixes
        .iter()
        .all(|prefix| prefix.reading == Reading::Foreign || !prefix.is_run)
    {
        return;
    }
    report(
        &numbers::NUMBER_MAY_SHIFT,
        numbers::hard_coded(document).or_else(|| numbers::expects_unnamed(document)),
    );
    report(&types::TYPE_NOT_PRINTED, types::not_printed(document));
    report(&types::TYPE_CUT_SHORT, types::cut_short(document));
    report(&types::LESS_SPECIFIC, types::less_specific(document));
    let pass = || output::listed_pass(document, options);
    report(
        &output::POINTEE_PASS,
        output::telltale_name(document).or_else(|| output::combined_cast(document)).or_else(pass),
    );
    report(&output::CONSTANT_GEP, output::constant_gep(document));
}

/// The checks of IR that a RUN line uses and that hold one of `triggers`, each with its directive's index.
fn checks_of_ir<'a>(
    document: &'a Document,
    triggers: &[&str],
) -> impl Iterator<Item = (usize, Piece)> + use<'a> {
    let checks = document.checks();
    document.pieces_in_checks(triggers).into_iter().filter_map(move |piece| match piece.origin {
        Origin::Check(index)
            if piece.reading == Reading::Ir
                && checks.prefixes[checks.directives[index].prefix].is_run =>
        {
            Some((index, piece))
        }
        _ => None,
    })
}
