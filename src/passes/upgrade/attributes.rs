//! The order in which LLVM prints attributes, which a check must keep to.

use crate::syntax::{Bracket, Kind, Tokens, is_constant_opcode, is_type_keyword};

/// The attributes that have a number or a range, in printed order. All other keywords come first.
const PRINTED_LAST: &[&str] = &[
    "align",
    "allockind",
    "allocsize",
    "captures",
    "denormal_fpenv",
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

/// Where LLVM prints the function attribute `keyword`, in a list whose string attribute starts at `index`.
pub(super) fn keyword_position(tokens: &Tokens, mut index: usize, keyword: &str) -> usize {
    let rank = |word: &[u8]| PRINTED_LAST.iter().position(|last| last.as_bytes() == word);
    let own = rank(keyword.as_bytes());
    // The others are sorted by their names in LLVM's source, which are in camel case.
    let is_later = |word: &[u8]| match (rank(word), own) {
        (None, None) => word > keyword.as_bytes() || word == b"nonlazybind",
        (other, own) => other > own,
    };
    while let Some(last) = index.checked_sub(1) {
        index = match tokens.kind(last) {
            Kind::String | Kind::Equals if !tokens.is(0, "attributes") || last > 2 => last,
            Kind::Word if attribute_end(tokens, last).is_some() && is_later(tokens.text(last)) => {
                last
            }
            Kind::Close(Bracket::Round) => match tokens
                .partner(last)
                .and_then(|it| it.checked_sub(1))
            {
                Some(word) if rank(tokens.text(word)).is_some() && is_later(tokens.text(word)) => {
                    word
                }
                _ => break,
            },
            _ => break,
        };
    }
    index
}
