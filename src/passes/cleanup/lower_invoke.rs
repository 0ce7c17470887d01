//! Removes the edges along which exceptions unwind.

use crate::document::{Document, FindingKind};
use crate::ir::Opcode;
use crate::ir::local::{may_drop_unwind_edge, remove_unwind_edge};
use crate::passes::{Options, Pass, PassOption};

pub(super) const PASS: Pass = Pass::new("lower-invoke", "Turns an `invoke` that cannot throw into a `call` and a `br`.", run)
    .details(
        "The callee or the call must be `nounwind`, and exceptions must not be asynchronous. With `all`, every \
`invoke` becomes a call and every `cleanupret` and `catchswitch` unwinds to the caller, which keeps the \
program's behaviour only if nothing throws. Pads that can no longer be reached stay, for \
`remove-unreachable`.

LLVM's `lower-invoke` always takes every `invoke`.",
    )
    .options(&[PassOption::new("all", "false", "Remove every unwind edge, even where an exception may be thrown.")])
    .findings(&Document::function_findings::<4>(&[UNWIND_EDGE_KEPT]))
    .example(
        "declare void @quiet() nounwind
declare i32 @personality(...)

define void @f() personality ptr @personality {
  invoke void @quiet() to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
}
",
    );

const UNWIND_EDGE_KEPT: FindingKind = FindingKind::review(
    "unwind-edge-kept",
    "An `invoke` stays, since the relocations in its landing pad find their statepoint through it.",
    "Delete the landing pad by hand, or run this pass before statepoints are inserted.",
)
.example(
    "declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
declare void @callee()

define ptr addrspace(1) @f(ptr addrspace(1) %p) gc \"statepoint-example\" personality ptr @callee {
  %point = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @callee, i32 0, i32 0, i32 0, i32 0) nounwind [ \"gc-live\"(ptr addrspace(1) %p) ]
          to label %done unwind label %pad
done:
  ret ptr addrspace(1) null
pad:
  %caught = landingpad token cleanup
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %caught, i32 0, i32 0)
  ret ptr addrspace(1) %moved
}
",
);

fn run(document: &mut Document, options: &Options) {
    let takes_all = options.flag("all");
    document.edit_functions(&["unwind"], |document, function| {
        for block in function.blocks().collect::<Vec<_>>() {
            let terminator = function.terminator(block);
            if (takes_all || may_drop_unwind_edge(function, terminator))
                && !remove_unwind_edge(function, block)
                && function.opcode(terminator) == Opcode::Invoke
            {
                document.report(
                    &UNWIND_EDGE_KEPT,
                    function.span(terminator).start,
                    "its landing pad gives a token that is used",
                );
            }
        }
    });
}
