//! LLVM 17 has no `llvm.dbg.addr`, and reads it as a `llvm.dbg.value` that dereferences.

use super::intrinsics;
use crate::document::Document;
use crate::passes::upgrade::step::{self, Step};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Tokens};

pub(super) const PASS: Pass = Pass::new(
    "debug-addresses",
    "Writes `llvm.dbg.value` with a `DW_OP_deref` for `llvm.dbg.addr`.",
    run,
)
.details("All calls stay if one of them, or a check of one, does not spell its expression out.")
.example("define void @f(ptr %p) {\n  call void @llvm.dbg.addr(metadata ptr %p, metadata !1, metadata !DIExpression())\n  ret void\n}\n");

const STEP: Step = Step::printed(17);
const NAME: &str = "llvm.dbg.addr";

fn run(document: &mut Document, _: &Options) {
    let (pieces, mut edits) = (step::pieces(document, &[NAME]), Edits::new());
    let mut all = pieces.iter().map(|piece| document.tokens(piece));
    if !pieces.is_empty()
        && all.all(|it| it.is(0, "declare") || dereference(&it, &mut edits).is_some())
    {
        edits.append(intrinsics::change(document, STEP, &[(NAME, "llvm.dbg.value")]));
        STEP.commit(document, edits);
    }
}

fn dereference(tokens: &Tokens, edits: &mut Edits) -> Option<()> {
    let operations = tokens.parenthesized(tokens.find_all("!DIExpression").next()? + 1)?;
    // These two stay at the end.
    let last = operations
        .clone()
        .find(|&at| tokens.is_any(at, &["DW_OP_stack_value", "DW_OP_LLVM_fragment"]));
    match last {
        Some(last) => edits.insert(tokens.span(last).start, "DW_OP_deref, "),
        None if operations.is_empty() => {
            edits.insert(tokens.span(operations.end).start, "DW_OP_deref")
        }
        None => edits.insert(tokens.span(operations.end - 1).end, ", DW_OP_deref"),
    }
    Some(())
}
