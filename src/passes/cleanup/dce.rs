//! Deletes instructions that nothing uses.

use crate::document::Document;
use crate::ir::local::erase_dead;
use crate::ir::{Function, Value};
use crate::passes::{Options, Pass};

pub(super) const PASS: Pass = Pass::new("dce", "Deletes unused instructions that have no effect.", run)
    .details(
        "An instruction goes if nothing uses it and it cannot write, throw or fail to return; then \
its operands are looked at. A call needs `nounwind`, `willreturn` and no writes, by its attributes or \
by a table of the common intrinsics. Also deleted are `llvm.stacksave`, `llvm.launder.invariant.group`, \
an assumption or guard of `true`, and the lifetime markers of an object with no other use. Debug users \
are restated through casts and constant arithmetic, and otherwise get `undef`.

LLVM's `dce` also knows the C library (`malloc`, `free(null)`, mathematics), every target's \
intrinsics and loads from constants, and deletes empty debug intrinsics. This pass keeps those, and \
`musttail` calls.",
    )
    .findings(Document::FUNCTION_FINDINGS)
    .example(
        "define i32 @f(i32 %x) {
  %twice = shl i32 %x, 1
  %unused = add i32 %twice, 1 ; a comment stays
  ret i32 %x
}
",
    );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&[""], |_, function| erase_unused(function));
}

fn erase_unused(function: &mut Function) {
    let instructions: Vec<_> = function.instructions().map(Value::from).collect();
    erase_dead(function, instructions);
}
