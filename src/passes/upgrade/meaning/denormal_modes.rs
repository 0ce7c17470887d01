//! LLVM 23 has `denormal_fpenv(...)`, and ignores the two string attributes that it replaces.

use crate::checks::Instruction;
use crate::document::{Document, Piece};
use crate::passes::attributes::replace_attribute;
use crate::passes::operands::remove_tokens;
use crate::passes::release::PRINTED_DIFFERENTLY;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Tokens, unquoted};
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "denormal-modes",
    "Writes one `denormal_fpenv(...)` for `\"denormal-fp-math\"` and `\"denormal-fp-math-f32\"`.",
    run,
)
.example("attributes #0 = { \"denormal-fp-math\"=\"ieee\" \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\" }\n")
.findings(&[PRINTED_DIFFERENTLY]);

fn run(document: &mut Document, _: &Options) {
    if !document.holds("denormal-fp-math") {
        return;
    }
    let revision = document.revision();
    let shared = groups_of_calls(document);
    ReleaseChange::rejected(23).rewrite(
        document,
        &["denormal-fp-math"],
        |document, piece, tokens, edits| {
            let [all, float] = ["\"denormal-fp-math\"", "\"denormal-fp-math-f32\""]
                .map(|name| last_attribute(tokens, name));
            let is_call = Instruction::read(tokens).is_some_and(|it| it.opcode.is_call());
            // Only a function may have the new attribute, and a call never used the old one.
            if is_call || tokens.is(0, "attributes") && shared.iter().any(|it| it == tokens.text(1))
            {
                let new = attribute(tokens, &all, &float).filter(|_| !is_call);
                return new.into_iter().for_each(|new| {
                    give_to_functions(document, piece, tokens.text(1), &new, edits)
                });
            }
            let mut both = all.iter().chain(&float).cloned();
            let unclear =
                |message| document.report(&PRINTED_DIFFERENTLY, piece.span.start, message);
            // Part of a list may hide the other of the two.
            let is_whole = !piece.is_check()
                || float.is_some() && all.is_some()
                || !(document.holds("-f32\"") || document.holds("float: "))
                || tokens.find_all("{").next().is_some()
                    && !(0..tokens.len()).any(|at| tokens.is_wildcard(at));
            match (both.next(), attribute(tokens, &all, &float)) {
                (Some(first), Some(new)) if is_whole && !(piece.is_check() && first.len() == 1) => {
                    replace_attribute(tokens, first, &new, piece.is_check(), edits);
                    both.for_each(|second| remove_tokens(tokens, second, edits));
                }
                _ if piece.is_check() => {
                    unclear("LLVM 23 prints `denormal_fpenv(...)` for the denormal modes")
                }
                _ => {}
            }
        },
    );
    if document.revision() > revision
        && let Some(piece) = document.pieces_in_checks(&["Function Attrs:"]).first()
    {
        document.report(
            &PRINTED_DIFFERENTLY,
            piece.span.start,
            "LLVM 23 lists `denormal_fpenv(...)` in this comment too",
        );
    }
}

/// The last string attribute called `name`, with its value if it has one.
fn last_attribute(tokens: &Tokens, name: &str) -> Option<Range<usize>> {
    let at = tokens.find_all(name).filter(|&at| !tokens.is(at.wrapping_sub(1), "=")).last()?;
    Some(at..at + if tokens.is(at + 1, "=") { 3 } else { 1 })
}

/// The attribute groups that calls name.
fn groups_of_calls(document: &Document) -> Vec<Vec<u8>> {
    let mut groups = Vec::new();
    for call in document.pieces(&[" #"]).iter().filter(|it| !it.is_check()) {
        let tokens = document.tokens(call);
        if !tokens.is_any(0, &["define", "declare", "attributes"]) {
            groups.extend(
                (0..tokens.len())
                    .filter(|&at| tokens.kind(at) == Kind::Hash)
                    .map(|at| tokens.text(at).to_vec()),
            );
        }
    }
    groups.sort_unstable();
    groups.dedup();
    groups
}

/// Writes `new` on each function that has `group`, which `piece` defines.
fn give_to_functions(
    document: &Document,
    piece: &Piece,
    group: &[u8],
    new: &str,
    edits: &mut Edits,
) {
    if piece.is_check() {
        let message = "in LLVM 23, the functions of this group have `denormal_fpenv(...)`, and its calls do not";
        return document.report(&PRINTED_DIFFERENTLY, piece.span.start, message);
    }
    for function in
        document.pieces(&["define", "declare"]).iter().filter(|it| it.origin == piece.origin)
    {
        let tokens = document.tokens(function);
        let place = (0..tokens.len()).find(|&at| tokens.text(at) == group);
        if let Some(place) = place.filter(|_| {
            tokens.is_any(0, &["define", "declare"])
                && tokens.find_all("denormal_fpenv").next().is_none()
        }) {
            edits.insert(tokens.span(place).start, format!("{new} "));
        }
    }
}

/// As LLVM prints it: without what is implied.
fn attribute(
    tokens: &Tokens,
    all: &Option<Range<usize>>,
    float: &Option<Range<usize>>,
) -> Option<String> {
    let read = |place: &Range<usize>| {
        mode(if place.len() == 3 { unquoted(tokens.text(place.end - 1)) } else { b"" })
    };
    let all = all.as_ref().map_or(mode(b""), read)?;
    Some(match float.as_ref().map_or(Some(all.clone()), read)? {
        float if float == all => format!("denormal_fpenv({all})"),
        float if all == "ieee" => format!("denormal_fpenv(float: {float})"),
        float => format!("denormal_fpenv({all}, float: {float})"),
    })
}

/// The mode of results, and then that of operands if it differs.
fn mode(written: &[u8]) -> Option<String> {
    let name = |part: &[u8]| match part {
        b"" | b"ieee" => Some("ieee"),
        b"preserve-sign" => Some("preservesign"),
        b"positive-zero" => Some("positivezero"),
        b"dynamic" => Some("dynamic"),
        _ => None,
    };
    let mut parts = written.splitn(2, |&byte| byte == b',');
    let output = name(parts.next()?)?;
    let input = parts.next().filter(|it| !it.is_empty()).map_or(Some(output), name)?;
    Some(if input == output { output.to_owned() } else { format!("{output}|{input}") })
}
