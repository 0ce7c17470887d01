//! What a test shows of the release that it was written for.

use super::run_lines::first_release_to_refuse;
use crate::document::{Document, Piece};
use crate::syntax::Kind;
use crate::testfile::Reading;

/// The first release that never prints a typed pointer.
const ONLY_OPAQUE_POINTERS: u32 = 17;

/// A release under which the test cannot have passed, nor under any later one.
pub(crate) fn older_than(document: &Document) -> Option<u32> {
    let refused = document.commands().filter_map(|it| first_release_to_refuse(document, it)).min();
    let demands_typed_pointer = |piece: &Piece| {
        let tokens = document.tokens(piece);
        let is_pointer = |at| {
            tokens.kind(at) == Kind::Star
                && tokens.kind(at - 1) == Kind::Word
                && tokens.type_start(at).is_some()
        };
        piece.is_check()
            && piece.reading == Reading::Ir
            && !document.is_negative(piece)
            && (1..tokens.len()).any(is_pointer)
    };
    let has_typed_checks = || {
        document.commands().next().is_some()
            && document.pieces_in_checks(&["* "]).iter().any(demands_typed_pointer)
    };
    match refused {
        Some(..=ONLY_OPAQUE_POINTERS) => refused,
        _ => has_typed_checks().then_some(ONLY_OPAQUE_POINTERS).or(refused),
    }
}
