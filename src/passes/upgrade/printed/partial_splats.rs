//! Checks that show only some elements of a vector, which LLVM 20 may print as a `splat`.

use crate::checks::as_use;
use crate::checks::guards::RetiredSpelling;
use crate::document::{Document, update_script};
use crate::passes::release::ReleaseChange;
use crate::syntax::{contains, is_type_keyword};
use crate::testfile::Reading;
use bstr::ByteSlice;

/// Reports them. A script spells every element, so its checks are not searched.
pub(super) fn report(document: &Document, release_change: ReleaseChange) {
    if !document.wants_findings()
        || release_change.is_held_back(document)
        || update_script(document.text()).is_some()
    {
        return;
    }
    let message =
        "since LLVM 20, a vector whose elements are all this one is printed as `splat (...)`";
    let vector =
        RetiredSpelling { confirm: may_be_splat, ..RetiredSpelling::new("<", "splat", message) };
    let pieces = document.pieces_in_checks(&["<i", "<float ", "<double ", "<half ", "<{{", "<("]);
    let broadcast = RetiredSpelling {
        confirm: may_be_broadcast,
        ..RetiredSpelling::new("shufflevector (", "splat", message)
    };
    document.retire(broadcast);
    let patterns = pieces.iter().filter(|piece| piece.reading == Reading::Ir);
    document.raise(patterns.filter_map(|piece| vector.find(&document.pattern(piece)?)));
}

/// Whether the text after `shufflevector (` may copy one number to every lane of a scalable vector.
fn may_be_broadcast(_: &[u8], after: &[u8]) -> bool {
    let is_partial =
        contains(after, "{{") || contains(after, "[[") || !contains(after, "zeroinitializer)");
    is_partial && contains(after, "insertelement") && !after.contains(&b'@')
}

/// Whether the text after a `<` is a vector of which a regex hides a part, or that is cut short,
/// and whose visible elements are one number.
fn may_be_splat(before: &[u8], after: &[u8]) -> bool {
    let end = after.find_byteset("<>");
    let vector = &after[..end.unwrap_or(after.len())];
    let is_number =
        |word: &[u8]| matches!(word, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] | b"true");
    let words: Vec<_> =
        vector.split(|byte| b" ,(){}+*".contains(byte)).filter(|it| !it.is_empty()).collect();
    let mut values = words.windows(2).filter(|pair| is_type_keyword(pair[0])).map(|pair| pair[1]);
    let is_nonzero = |value: &[u8]| {
        value.split_str("e").next().is_some_and(|it| it.find_not_byteset("0.x").is_some())
    };
    let mut elements = vector.split_str(", ").map(as_use);
    let repeats_variable = contains(vector, ", ")
        && elements
            .next()
            .is_some_and(|first| first.ends_with(b"]]") && elements.all(|it| it == first));
    let is_in_regex =
        before.rfind("{{").max(before.rfind("[[")) > before.rfind("}}").max(before.rfind("]]"));
    repeats_variable
        || (end.is_none() || contains(vector, "{{") || is_in_regex)
            && !words.contains(&&b"x"[..])
            && values.next().is_some_and(|first| {
                is_number(first) && is_nonzero(first) && values.all(|it| it == first)
            })
            && !contains(vector, "splat")
            && !contains(before, "shufflevector")
}
