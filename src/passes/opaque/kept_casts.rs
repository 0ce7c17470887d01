//! Tells whether `--required-only`, which leaves a module's pointer casts in place, must drop them
//! after all.

use super::optimizer::{Effect, effect};
use crate::document::{Document, Piece};
use crate::testfile::{Reading, Stream};

/// Whether both the module and the checks have pointer casts, under a pass that may not fold them.
/// That pass would still print the module's casts, but no longer makes its own. A check does not
/// show which kind it means, so all must go.
pub(super) fn checks_need_casts_dropped(document: &Document) -> bool {
    let is_typed =
        |piece: &Piece| piece.reading == Reading::Ir && document.text()[piece.span].contains(&b'*');
    let may_make_casts = |stream: &Stream| {
        stream.reading() == Reading::Ir && effect(document, stream) == Effect::Unknown
    };
    let casts = document.pieces(&["= bitcast "]);
    casts.iter().any(|it| is_typed(it) && it.is_check())
        && casts.iter().any(|it| is_typed(it) && !it.is_check())
        && document.checks().streams.iter().any(may_make_casts)
}
