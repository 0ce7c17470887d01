//! Text that a release of LLVM no longer reads.

pub(super) mod callbr_labels;
pub(super) mod coroutine_ends;
pub(super) mod data_layout;
pub(super) mod debug_links;
mod debug_node;
pub(super) mod in_range;
pub(super) mod numeric_labels;
pub(super) mod old_globals;
pub(super) mod old_metadata;
pub(super) mod personalities;
pub(super) mod pointer_masks;
pub(super) mod statepoints;
pub(super) mod stricter_rules;

use crate::syntax::Tokens;

/// The brace that opens a function's body, if it is in this statement.
fn body_brace(tokens: &Tokens) -> Option<usize> {
    tokens.find_all("{").find(|&brace| tokens.partner(brace).is_none())
}

/// `addition` with the blanks that it needs when it is inserted before a body's brace.
fn before_brace(tokens: &Tokens, brace: usize, addition: &[u8]) -> Vec<u8> {
    [if tokens.is_joined(brace) { &b" "[..] } else { b"" }, addition, b" "].concat()
}
