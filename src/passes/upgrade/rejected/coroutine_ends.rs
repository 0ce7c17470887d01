//! Since LLVM 22, `llvm.coro.end` returns nothing.

use crate::document::{Document, Origin};
use crate::passes::release::{self, REMOVED, ReleaseChange, keeps_its_error};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Span, Tokens};
use crate::text;

pub(super) const PASS: Pass =
    Pass::new("coroutine-ends", "Gives `llvm.coro.end` the result type `void`.", run)
        .details("If a result is used, the file is reported and all its calls stay.")
        .example(
            "define void @f(ptr %h) {\n  %unused = call i1 @llvm.coro.end(ptr %h, i1 false, token none)\n  ret void\n}\n\
             declare i1 @llvm.coro.end(ptr, i1, token)\n",
        );

const CHANGE: ReleaseChange = ReleaseChange::rejected(22);
const NAME: &str = "@llvm.coro.end";

fn run(document: &mut Document, _: &Options) {
    let has_result = |document: &Document| {
        release::pieces(document, &[NAME])
            .iter()
            .any(|piece| result_type(&document.tokens(piece)).is_some())
    };
    if !document.holds(NAME) || !has_result(document) || keeps_its_error(document) {
        return;
    }
    let mut is_used = false;
    document.edit_functions(&[NAME], |document, function| {
        let calls = function.instructions().filter(|&it| function.is_intrinsic(it, &["coro.end"]));
        for call in calls.filter(|&call| !function.uses(call).is_empty()) {
            let message = "since LLVM 22, `llvm.coro.end` has no result: negate `llvm.coro.is_in_ramp` instead";
            document.report(&REMOVED, function.span(call).start, message);
            is_used = true;
        }
    });
    if is_used {
        return;
    } else if !CHANGE.is_held_back(document) {
        // A result may have a number, so the values after it get new ones.
        document.edit_functions(&[NAME], |_, function| {
            let calls: Vec<_> = function
                .instructions()
                .filter(|&it| function.is_intrinsic(it, &["coro.end"]))
                .collect();
            for call in calls {
                let old = function.text(call);
                let tokens = Tokens::of(&old);
                if let Some(span) = result_type(&tokens).map(|ty| tokens.span(ty)) {
                    function.insert_before(
                        call,
                        "",
                        text![old[..span.start], "void", old[span.end..]],
                    );
                    function.erase(call);
                }
            }
        });
    }
    let mut edits = Edits::new();
    for piece in release::pieces(document, &[NAME]) {
        let tokens = document.tokens(&piece);
        let Some(ty) = result_type(&tokens) else { continue };
        edits.replace(tokens.span(ty), "void");
        if tokens.is(1, "=") && !matches!(piece.origin, Origin::Argument(_)) {
            edits.delete(Span::new(piece.span.start, tokens.span(2).start));
        }
    }
    CHANGE.commit(document, edits);
}

/// The `i1` before the intrinsic's name.
fn result_type(tokens: &Tokens) -> Option<usize> {
    let name = (1..tokens.len()).find(|&at| tokens.is_any(at, &[NAME, "@llvm.coro.end.async"]))?;
    tokens.type_start(name).filter(|&ty| tokens.is(ty, "i1"))
}
