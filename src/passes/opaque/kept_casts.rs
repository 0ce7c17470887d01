//! Whether a module can keep its pointer casts while its checks lose theirs.

use super::optimizer::{Effect, effect};
use crate::document::{Document, Piece};
use crate::testfile::{Reading, Stream};

/// A pass that does not fold casts prints the input's, but no longer makes any. The checks do not
/// tell the two apart, so both must go.
pub(crate) fn checks_need_casts_dropped(document: &Document) -> bool {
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
