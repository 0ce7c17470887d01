//! Checks that show only some elements of a vector, which LLVM 20 may print as a `splat`.

use crate::checks::as_use;
use crate::checks::guards::Retired;
use crate::document::{Document, update_script};
use crate::passes::upgrade::step::Step;
use crate::syntax::{contains, is_type_keyword};
use crate::testfile::Reading;
use bstr::ByteSlice;

/// Reports them. A script spells every element, so its checks are not searched.
pub(super) fn report(document: &Document, step: Step) {
    if step.is_held_back(document) || update_script(document.text()).is_some() {
        return;
    }
    let message =
        "since LLVM 20, a vector whose elements are all this one is printed as `splat (...)`";
    let vector = Retired { confirm: may_be_splat, ..Retired::new("<", "splat", message) };
    let pieces = document.pieces_in_checks(&["<i", "<float ", "<double ", "<half ", "<{{"]);
    let patterns = pieces.iter().filter(|piece| piece.reading == Reading::Ir);
    document.raise(patterns.filter_map(|piece| vector.find(&document.pattern(piece)?)));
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
    repeats_variable
        || (end.is_none() || contains(vector, "{{"))
            && !words.contains(&&b"x"[..])
            && values.next().is_some_and(|first| {
                is_number(first) && is_nonzero(first) && values.all(|it| it == first)
            })
            && !contains(vector, "splat")
            && !contains(before, "shufflevector")
}
