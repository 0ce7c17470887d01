//! String attributes. LLVM upgrades them in bitcode only, and takes any string in text.

use super::{MEANING_CHANGED, PRINTED_DIFFERENTLY};
use crate::document::{Document, Origin, Piece};
use crate::passes::upgrade::attributes::keyword_position;
use crate::passes::upgrade::derived::Table;
use crate::passes::upgrade::operands::remove_token;
use crate::passes::upgrade::reader_tests::only_reprints;
use crate::passes::upgrade::step::{self, RELEASE, Step, shown};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Kind, Tokens};
use crate::testfile::Reading;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "string-attributes",
    "Rewrites the string attributes that a release reads in another way, and reports those that it ignores.",
    run,
)
.details(
    "Nothing happens if `--from` names this release or a later one. An ignored attribute is reported once, \
     unless its value is `\"false\"` or the test only prints its module.",
)
.example("$ --to 22\ndeclare void @f() nounwind \"branch-target-enforcement\"=\"false\"\n")
.options(&[
    RELEASE,
    PassOption::new("changed", "{}", "Each `\"name\"` or `\"name\"=\"value\"`, and the keyword that replaces it. An empty one deletes it."),
    PassOption::new("ignored", "{}", "Each name that is reported beside those that the release's library lacks, and what to do about it."),
])
.findings(&[MEANING_CHANGED, PRINTED_DIFFERENTLY]);

fn run(document: &mut Document, options: &Options) {
    let release = step::release(options);
    if !step::may_predate(document, release) {
        return;
    }
    for (old, new) in options.table("changed") {
        change(document, release, old, new);
    }
    let derived = Table::of(release).into_iter().flat_map(|table| table.rows("string-attribute"));
    let derived = derived
        .map(|row| row.get(0))
        .filter(|name| options.table("ignored").all(|it| it.0 != *name));
    for (name, advice) in options.table("ignored").chain(derived.map(|name| (name, ""))) {
        report_ignored(document, release, name, advice);
    }
}

/// Each place of the attribute called `name`, with its value if it has one.
pub(super) fn places<'a>(
    tokens: &'a Tokens,
    name: &'a str,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_name = |&at: &usize| at == 0 || !tokens.is_any(at - 1, &["=", "section", "gc", "asm"]);
    tokens
        .find_all(name)
        .filter(is_name)
        .map(|at| at..at + if tokens.is(at + 1, "=") { 3 } else { 1 })
}

/// Puts the keyword `new` in place of `old`: in a check, where LLVM prints it.
pub(super) fn replace(
    piece: &Piece,
    tokens: &Tokens,
    old: Range<usize>,
    new: &str,
    edits: &mut Edits,
) {
    let keyword = new.split('(').next().unwrap_or(new);
    let place =
        if piece.is_check() { keyword_position(tokens, old.start, keyword) } else { old.start };
    if place == old.start && !new.is_empty() {
        return edits.replace(tokens.span_of(old), new);
    } else if !new.is_empty() {
        edits.insert(tokens.span(place).start, format!("{new} "));
    }
    edits.delete(tokens.span_of(old.clone()));
    remove_token(tokens, old.end - 1, edits);
}

fn change(document: &mut Document, release: u32, old: &str, new: &str) {
    let (name, value) =
        old.split_once('=').map_or((old, None), |(name, value)| (name, Some(value)));
    let is_old = |tokens: &Tokens, place: &Range<usize>| {
        value.is_none_or(|it| place.len() == 3 && tokens.is(place.end - 1, it))
    };
    let mut pieces = step::pieces(document, &[name]);
    pieces.retain(|piece| {
        let tokens = document.tokens(piece);
        piece.reading == Reading::Ir && places(&tokens, name).any(|place| is_old(&tokens, &place))
    });
    let Some(first) = pieces.first() else { return };
    // The attribute then overrides what the module asks of all functions.
    if new.is_empty() && document.holds(&format!("!{name}, i32 1")) {
        let message = format!(
            "since LLVM {release}, `{old}` counts as true, and a module flag no longer stands in for a missing one"
        );
        return document.report(&MEANING_CHANGED, first.span.start, message);
    }
    let mut edits = Edits::new();
    for piece in &pieces {
        let tokens = document.tokens(piece);
        for place in places(&tokens, name).filter(|place| is_old(&tokens, place)) {
            let is_whole_group =
                place.start > 0 && tokens.is(place.start - 1, "{") && tokens.is(place.end, "}");
            match piece.origin {
                _ if !new.is_empty() || !(is_whole_group || place.len() == tokens.len()) => {
                    step::edit_piece(document, piece, &mut edits, |edits| {
                        replace(piece, &tokens, place, new, edits)
                    });
                }
                Origin::Module(_) => drop_group(document, piece, tokens.text(1), &mut edits),
                _ => document.report(
                    &PRINTED_DIFFERENTLY,
                    piece.span.start,
                    format!("LLVM {release} does not print `{old}`"),
                ),
            }
        }
    }
    let is_portable = new.is_empty() && !pieces.iter().any(Piece::is_check);
    (if is_portable { Step::portable } else { Step::rejected })(release).commit(document, edits);
}

/// LLVM takes no empty group.
fn drop_group(document: &Document, group: &Piece, name: &[u8], edits: &mut Edits) {
    edits.delete_statement(document.text(), group.span);
    for user in document
        .pieces(&[&shown(name)])
        .iter()
        .filter(|it| it.origin == group.origin && it.span != group.span)
    {
        let tokens = document.tokens(user);
        let uses = (0..tokens.len())
            .filter(|&at| tokens.kind(at) == Kind::Hash && tokens.text(at) == name);
        uses.for_each(|at| remove_token(&tokens, at, edits));
    }
}

fn report_ignored(document: &Document, release: u32, name: &str, advice: &str) {
    if !document.holds(name) {
        return;
    }
    let quoted = format!("\"{name}\"");
    let mut is_given = false;
    for piece in step::pieces(document, &[&quoted]) {
        let tokens = document.tokens(&piece);
        let is_on = places(&tokens, &quoted).any(|place| !tokens.is(place.end - 1, "\"false\""));
        if is_on
            && !piece.is_check()
            && !std::mem::replace(&mut is_given, true)
            && !only_reprints(document)
        {
            let advice = if advice.is_empty() { String::new() } else { format!(": {advice}") };
            document.report(
                &MEANING_CHANGED,
                piece.span.start,
                format!("LLVM {release} ignores `{quoted}`{advice}"),
            );
        } else if piece.is_check()
            && !document.is_negative(&piece)
            && document.regions().modules.is_empty()
        {
            document.report(
                &PRINTED_DIFFERENTLY,
                piece.span.start,
                format!("since LLVM {release}, no front end writes `{quoted}`"),
            );
        }
    }
}
