//! Text that a release of LLVM no longer reads.

mod callbr_labels;
mod coroutine_ends;
mod data_layout;
mod debug_links;
mod debug_node;
mod in_range;
mod local_entities;
mod metadata_rules;
mod numeric_labels;
mod old_globals;
mod old_metadata;
mod personalities;
mod pointer_masks;
mod statepoints;
mod subprogram_types;
mod traced_operands;

use crate::passes::Pass;
use crate::syntax::Tokens;

pub(super) const PASSES: &[Pass] = &[
    old_metadata::PASS,
    old_globals::PASS,
    numeric_labels::PASS,
    personalities::PASS,
    statepoints::PASS,
    callbr_labels::PASS,
    debug_links::PASS,
    data_layout::PASS,
    pointer_masks::PASS,
    in_range::PASS,
    coroutine_ends::PASS,
    subprogram_types::PASS,
    local_entities::PASS,
    traced_operands::PASS,
    metadata_rules::PASS,
];

/// The brace that opens a function's body, if it is in this statement.
fn body_brace(tokens: &Tokens) -> Option<usize> {
    tokens.find_all("{").find(|&brace| tokens.partner(brace).is_none())
}

/// `addition` with the blanks that it needs when it is inserted before a body's brace.
fn before_brace(tokens: &Tokens, brace: usize, addition: &[u8]) -> Vec<u8> {
    [if tokens.is_joined(brace) { &b" "[..] } else { b"" }, addition, b" "].concat()
}
