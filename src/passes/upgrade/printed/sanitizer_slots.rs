//! Since LLVM 22, MemorySanitizer and DataFlowSanitizer reach the slots of their thread-local arrays with a GEP.

use crate::document::{Document, Piece};
use crate::passes::upgrade::step::Step;
use crate::passes::{Options, Pass};
use crate::syntax::Tokens;
use crate::text;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "sanitizer-slots",
    "Writes a `getelementptr` for the integer sum by which checks address `@__msan_param_tls` and its kin.",
    run,
)
.details("If the input has such a sum of its own, the checks stay.")
.example("; RUN: opt -passes=msan -S %s | FileCheck %s\n; CHECK: load i32, ptr inttoptr (i64 add (i64 ptrtoint (ptr @__msan_param_tls to i64), i64 8) to ptr)\n");

const TRIGGERS: &[&str] = &["ptrtoint (ptr @__msan_", "ptrtoint (ptr @__dfsan_"];

fn run(document: &mut Document, _: &Options) {
    if document.pieces(TRIGGERS).iter().all(Piece::is_check) {
        Step::rejected(22).rewrite(document, TRIGGERS, |_, _, tokens, edits| {
            for (whole, [array, offset]) in
                tokens.find_all("inttoptr").filter_map(|at| slot(tokens, at))
            {
                edits.replace(
                    tokens.span_of(whole),
                    text!["getelementptr (i8, ptr ", array, ", ", offset, ")"],
                );
            }
        });
    }
}

/// The tokens of `inttoptr (i64 add (i64 ptrtoint (ptr ARRAY to i64), OFFSET) to ptr)`, with its array and offset.
fn slot<'a>(tokens: &Tokens<'a>, cast: usize) -> Option<(Range<usize>, [&'a [u8]; 2])> {
    let outer = tokens.expression_operands(cast).filter(|it| tokens.is(it.start + 1, "add"))?;
    let [base, offset] = &tokens.split(tokens.expression_operands(outer.start + 1)?)[..] else {
        return None;
    };
    let inner = tokens
        .expression_operands(base.start + 1)
        .filter(|_| tokens.is(base.start + 1, "ptrtoint"))?;
    let array = Some(tokens.text(inner.start + 1)).filter(|name| name.ends_with(b"_tls"))?;
    Some((cast..outer.end + 1, [array, tokens.text_of(offset.clone())]))
}
