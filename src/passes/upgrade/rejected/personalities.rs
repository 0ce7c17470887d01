//! Until LLVM 3.7, each `landingpad` named the personality that its function now names.

use crate::document::{Document, Origin};
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Mode, Span, Tokens};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass =
    Pass::new("personalities", "Moves `personality` from each `landingpad` to its function.", run)
        .example(
            "define void @f() {\n  invoke void @f() to label %a unwind label %a\na:\n  \
             %p = landingpad i32 personality ptr @f cleanup\n  ret void\n}\n",
        );

fn run(document: &mut Document, _: &Options) {
    let text = document.text();
    let mut edits = Edits::new();
    let mut served = FxHashSet::default();
    for piece in release::pieces(document, &["personality"]) {
        if text[piece.span].starts_with(b"define") {
            continue;
        }
        let tokens = document.tokens(&piece);
        let Some(keyword) = tokens.find_all("personality").next() else { continue };
        let Some(end) = tokens.type_end(keyword + 1).and_then(|value| tokens.value_end(value))
        else {
            continue;
        };
        let in_pad = (0..keyword).any(|index| tokens.is(index, "landingpad"));
        if let Origin::Module(module) = piece.origin {
            let statements = &document.modules()[module].statements;
            let in_body = statements.starting_at(piece.span.start)[0].in_body;
            let Some(function) = statements.function_around(piece.span.start).filter(|_| in_body)
            else {
                continue;
            };
            if served.insert(function) {
                let heading =
                    statements.starting_at(function.start).iter().take_while(|it| !it.in_body);
                let body = heading.last().map_or(function.start, |it| it.span.end);
                let header = Tokens::new(text, Span::new(function.start, body), Mode::Ir);
                add_to_header(&header, tokens.text_of(keyword..end), &mut edits);
            }
        } else if !in_pad {
            continue;
        }
        edits.delete_statement(text, tokens.span_of(keyword..end));
    }
    ReleaseChange::PORTABLE.commit(document, edits);
}

fn add_to_header(header: &Tokens, clause: &[u8], edits: &mut Edits) {
    let Some(brace) = super::body_brace(header) else { return };
    if header.find_all("personality").next().is_none() {
        let place = header
            .outermost(0..brace)
            .find(|&index| header.text(index).starts_with(b"!"))
            .unwrap_or(brace);
        edits.insert(header.span(place).start, super::before_brace(header, place, clause));
    }
}
