//! LLVM 23 prints floats in decimal, as `+inf` or `+qnan`, or as `f0x` and their own bits.

use super::float_text::respelled;
use crate::document::{Document, FindingKind, Piece};
use crate::passes::operands::type_of;
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Mode, Tokens, contains};
use crate::testfile::Reading;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;

pub(super) const PASS: Pass =
    Pass::new("float-literals", "Writes hexadecimal floats as LLVM 23 prints them.", run)
        .details(
            "The old `0x` form spells a `float` as a `double`, so the new text depends on the type. Where a check \
             hides the type, the digits or the module's own use of the literal must settle it.",
        )
        .example("@f = global [3 x float] [float 0x3FB99999A0000000, float 0x400921FB60000000, float 0x7FF0000000000000]\n")
        .findings(&[UNCLEAR]);

const UNCLEAR: FindingKind = FindingKind::prediction(
    "float-literal-unclear",
    "A check has a hexadecimal float, but does not show all of its digits or its type, on which its new text depends.",
    "Write the literal as LLVM 23 prints it: in decimal, as `+inf` or `+qnan`, or as `f0x` and its bits.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: ret float 0x3FB9{{.*}}\n");

const CHANGE: ReleaseChange = ReleaseChange::printed(23);
const TYPES: &[&str] = &["half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128"];

fn run(document: &mut Document, _: &Options) {
    if !document.holds("0x") {
        return;
    }
    let mut edits = Edits::new();
    let in_module = LazyCell::new(|| types_in_module(document));
    for piece in release::pieces(document, &["0x"]) {
        let tokens = document.tokens(&piece);
        release::edit_piece(document, &piece, &mut edits, |edits| {
            for at in (0..tokens.len()).filter(|&at| is_old(&tokens, at)) {
                let (literal, ty) = (tokens.text(at), float_type(&tokens, at));
                let is_wide = literal.len() == "0x".len() + 16
                    || literal.get(2).is_some_and(|it| b"HRKLM".contains(it));
                // Other output has addresses and encodings.
                if ty.is_none() && !(is_wide && piece.reading == Reading::Ir) {
                    continue;
                }
                let new = match ty {
                    _ if is_cut(&piece, &tokens, at) => None,
                    Some(ty) => respelled(literal, ty),
                    None => match ["float", "double"].map(|ty| respelled(literal, ty.as_bytes())) {
                        [Some(float), Some(double)] if float != double => in_module
                            .get(literal)
                            .copied()
                            .flatten()
                            .and_then(|ty| respelled(literal, ty)),
                        [_, double] => double,
                    },
                };
                match new {
                    // LLVM 23 prints the payload of such a NaN, but drops it on reading.
                    Some(new)
                        if !piece.is_check()
                            && literal.starts_with(b"0xM")
                            && new.ends_with(')') => {}
                    Some(new) => edits.replace(tokens.span(at), new),
                    None if piece.is_check() => {
                        document.report(
                            &UNCLEAR,
                            tokens.span(at).start,
                            "LLVM 23 prints no float with `0x`",
                        );
                    }
                    None => {}
                }
            }
        });
    }
    drop(in_module);
    CHANGE.commit(document, edits);
}

/// Whether a token is an old literal, or a regex that matches nothing else.
fn is_old(tokens: &Tokens, at: usize) -> bool {
    let text = tokens.text(at);
    match tokens.kind(at) {
        Kind::Number => text.starts_with(b"0x"),
        Kind::Hole => {
            (text.starts_with(b"{{0x") || contains(text, ":0x"))
                && !text.contains(&b'|')
                && !tokens.is_joined(at)
        }
        _ => false,
    }
}

fn float_type<'a>(tokens: &Tokens<'a>, at: usize) -> Option<&'a [u8]> {
    type_of(tokens, at).filter(|ty| tokens.is_any(ty.start, TYPES)).map(|ty| tokens.text(ty.start))
}

/// Whether a pattern may show only the first digits.
fn is_cut(piece: &Piece, tokens: &Tokens, at: usize) -> bool {
    let goes_on =
        at + 1 == tokens.len() || tokens.kind(at + 1) == Kind::Hole && tokens.is_joined(at + 1);
    piece.is_check()
        && goes_on
        && tokens.text(at).len() < "0x".len() + 16
        && tokens.text(at).get(2).is_none_or(u8::is_ascii_hexdigit)
}

/// The type of each literal of the input; None if it has several.
fn types_in_module<'a>(document: &'a Document) -> FxHashMap<&'a [u8], Option<&'a [u8]>> {
    let (text, mut types) = (document.text(), FxHashMap::default());
    let statements = document.regions().modules.iter().flat_map(|module| &module.statements.list);
    for statement in statements.filter(|it| contains(&text[it.span], "0x")) {
        let tokens = Tokens::new(text, statement.span, Mode::Ir);
        for at in (0..tokens.len()).filter(|&at| is_old(&tokens, at)) {
            let ty = float_type(&tokens, at);
            types
                .entry(tokens.text(at))
                .and_modify(|known: &mut Option<_>| _ = known.take_if(|it| Some(*it) != ty))
                .or_insert(ty);
        }
    }
    types
}
