//! The order in which LLVM prints attributes, which a check must keep to.

use crate::syntax::{Bracket, Kind, Tokens, is_constant_opcode, is_type_keyword};

/// The attributes that have a number or a range, in printed order. All other keywords come first.
const PRINTED_LAST: &[&str] = &[
    "align",
    "allockind",
    "allocsize",
    "captures",
    "dereferenceable",
    "dereferenceable_or_null",
    "memory",
    "nofpclass",
    "alignstack",
    "uwtable",
    "vscale_range",
    "range",
    "initializes",
];

/// Words that may follow a list of attributes.
const NOT_ATTRIBUTES: &[&str] = &[
    "section",
    "partition",
    "comdat",
    "gc",
    "prefix",
    "prologue",
    "personality",
    "to",
    "unwind",
    "define",
    "declare",
    "null",
    "undef",
    "poison",
    "zeroinitializer",
    "none",
    "true",
    "false",
    "splat",
    "blockaddress",
    "dso_local_equivalent",
    "no_cfi",
    "ptrauth",
];

/// The index after the keyword attribute that starts at `start`, if one does.
pub(super) fn attribute_end(tokens: &Tokens, start: usize) -> Option<usize> {
    let word = tokens.text(start);
    if tokens.kind(start) != Kind::Word
        || is_type_keyword(word)
        || is_constant_opcode(word)
        || tokens.is_any(start, NOT_ATTRIBUTES)
    {
        return None;
    }
    Some(match tokens.kind(start + 1) {
        Kind::Open(Bracket::Round) => tokens.partner(start + 1)? + 1,
        Kind::Number | Kind::Hole if word == b"align" => start + 2,
        _ => start + 1,
    })
}

/// The index after those attributes, from `start` on, that LLVM prints before `name`.
pub(super) fn printed_position(tokens: &Tokens, mut start: usize, name: &str) -> usize {
    let rank = |word: &[u8]| PRINTED_LAST.iter().position(|last| last.as_bytes() == word);
    // After a function's attributes, `align` is the function's own.
    let ends_list = |index| name == "memory" && tokens.is(index, "align");
    while rank(tokens.text(start)) < rank(name.as_bytes())
        && !ends_list(start)
        && let Some(end) = attribute_end(tokens, start)
    {
        start = end;
    }
    start
}
