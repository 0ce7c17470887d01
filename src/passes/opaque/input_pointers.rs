//! What `--required-only` does with the typed pointers of a test's input.

use super::kept_casts::checks_need_casts_dropped;
use super::pointer_flags::{self, PointerMode};
use super::pointers::{Star, starred, stars};
use crate::document::{Document, Piece};
use crate::passes::Options;

/// The last release that prints typed pointers if it reads them.
const LAST_WITH_TYPED_POINTERS: u32 = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputPointers {
    /// They stay, and are printed as they are. So the checks stay too.
    Typed,
    /// They stay, and are printed as `ptr`.
    ReadAsOpaque,
    /// They must go.
    Rewritten,
}

impl InputPointers {
    /// `options` are those of `pointer-flags`. Without a `target`, any release from 15 on may run the test.
    pub fn required(document: &Document, target: Option<u32>, options: &Options) -> Self {
        let pin = pointer_flags::pins(options);
        let is_pinned =
            |mode| document.commands().flat_map(|it| &it.words).any(|it| pin(it) == Some(mode));
        let is_typed_input = |piece: &Piece| {
            let tokens = document.tokens(piece);
            !piece.is_check()
                && stars(document, piece, &tokens).any(|it| matches!(it, Star::Pointer(_)))
        };
        let oldest = document.settings().keep_working_on.or(target);
        if oldest.is_none_or(|it| it <= LAST_WITH_TYPED_POINTERS) && !is_pinned(PointerMode::Opaque)
        {
            let prints_types = is_pinned(PointerMode::Typed)
                || starred(document).pieces.iter().any(is_typed_input);
            let shows_pointers =
                || !document.pieces_in_checks(&["*", "bitcast", "getelementptr", ".p"]).is_empty();
            if prints_types && target == Some(LAST_WITH_TYPED_POINTERS) {
                return Self::Typed;
            } else if prints_types && (is_pinned(PointerMode::Typed) || shows_pointers()) {
                // Only `ptr` is printed alike by that release and by later ones.
                return Self::Rewritten;
            }
        }
        if checks_need_casts_dropped(document) { Self::Rewritten } else { Self::ReadAsOpaque }
    }

    /// Whether a pass of the `opaque-pointers` recipe runs. Typed pointers need only the types that
    /// LLVM 15 wants spelled out beside them.
    pub fn needs(self, pass: &str) -> bool {
        self != Self::Typed
            || ["explicit-types", "attribute-types", "element-types"].contains(&pass)
    }
}
