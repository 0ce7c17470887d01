//! The order in which LLVM prints attributes, which a check must keep to.

use super::operands::{remove_token, remove_tokens};
use super::release::shown;
use crate::document::{Document, Piece};
use crate::syntax::{
    Bracket, Edits, Kind, Mode, Span, Tokens, is_constant_opcode, is_type_keyword,
};
use std::ops::Range;

/// The attributes that have a number or a range, in printed order. All other keywords come first.
const PRINTED_LAST: &[&str] = &[
    "align",
    "allockind",
    "allocsize",
    "captures",
    "dead_on_return",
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
fn keyword_position(tokens: &Tokens, mut index: usize, keyword: &str) -> usize {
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

/// Where LLVM prints the string attribute `new`, in a list that goes on at `index`. They are sorted by name.
fn string_position(tokens: &Tokens, mut index: usize, new: &str) -> usize {
    while index > 0 && tokens.kind(index - 1) == Kind::String {
        let name = if index > 2 && tokens.is(index - 2, "=") { index - 3 } else { index - 1 };
        if tokens.text(name) < new.as_bytes() {
            break;
        }
        index = name;
    }
    index
}

/// Puts the attribute `new` in place of `old`, and moves it to where LLVM prints it. Returns whether
/// that has widened a check.
pub(super) fn replace_attribute(
    tokens: &Tokens,
    old: Range<usize>,
    new: &str,
    is_check: bool,
    edits: &mut Edits,
) -> bool {
    let keyword = new.split('(').next().unwrap_or(new);
    let place = match tokens.kind(old.start) {
        Kind::String if !is_check => old.start,
        Kind::String if new.starts_with('"') => string_position(tokens, old.start, new),
        Kind::String => keyword_position(tokens, old.start, keyword),
        _ => return move_keyword(tokens, old, new, is_check, edits),
    };
    if place == old.start {
        edits.replace(tokens.span_of(old), new);
    } else {
        edits.insert(tokens.span(place).start, format!("{new} "));
        remove_tokens(tokens, old, edits);
    }
    false
}

/// Moves a keyword past the attributes that are now printed before it.
fn move_keyword(
    tokens: &Tokens,
    old: Range<usize>,
    new: &str,
    is_check: bool,
    edits: &mut Edits,
) -> bool {
    let keyword = new.split('(').next().unwrap_or(new);
    let mut end = printed_position(tokens, old.end, keyword);
    while tokens.is_wildcard(end) && printed_position(tokens, end + 1, keyword) > end + 1 {
        end = printed_position(tokens, end + 1, keyword);
    }
    let (before, is_regex) = (old.start.wrapping_sub(1), tokens.mode() == Mode::Regex);
    // An attribute that keeps its name may be in its new place already, unless it comes first.
    let may_be_moved =
        tokens.text_of(old.clone()) == new.as_bytes() && !is_type_keyword(tokens.text(before));
    let shows_start = end > old.end
        || !(tokens.starts_line(old.start) || tokens.is_wildcard(before) || may_be_moved);
    // Attributes that are hidden or cut off may now come first.
    let is_open = end == tokens.len() || tokens.is_wildcard(end) || tokens.starts_line(end);
    let gap = match is_check && is_open && shows_start {
        false => "",
        true if is_regex => "[^,]*",
        true => "{{[^,]*}}",
    };
    if end == old.end {
        edits.replace(tokens.span_of(old.clone()), format!("{gap}{new}"));
    } else {
        edits.insert(tokens.span(end - 1).end, format!(" {gap}{new}"));
        // Wildcards around its old place become one, which may match nothing.
        let first = if old.start > 0 && tokens.is_wildcard(before) { before } else { old.start };
        let both = Span::new(tokens.span(first).start, tokens.span(old.end + 1).start);
        match tokens.is_wildcard(old.end) {
            true => edits.replace(both, if is_regex { ".*" } else { "{{.*}}" }),
            false => remove_tokens(tokens, old, edits),
        }
    }
    // The wildcard after it may have nothing left to match.
    if tokens.is_wildcard(end) && !tokens.is_joined(end) && end + 1 < tokens.len() {
        edits.delete(Span::new(tokens.span(end - 1).end, tokens.span(end).start));
    }
    !gap.is_empty()
}

/// Deletes the attribute group `name` and its uses, since LLVM takes no empty one.
pub(super) fn delete_group(document: &Document, group: &Piece, name: &[u8], edits: &mut Edits) {
    edits.delete_statement(document.text(), group.span);
    let users = document.pieces(&[&shown(name)]);
    for user in users.iter().filter(|it| it.origin == group.origin && it.span != group.span) {
        let tokens = document.tokens(user);
        for at in (0..tokens.len()).filter(|&at| tokens.text(at) == name) {
            remove_token(&tokens, at, edits);
        }
    }
}
