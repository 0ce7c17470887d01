//! Keeps one of several equal PHIs.

use crate::document::Document;
use crate::ir::local::combine_metadata_for_cse;
use crate::ir::{Function, Opcode};
use crate::passes::{Options, Pass};
use crate::syntax::Tokens;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

pub(super) const PASS: Pass = Pass::new("dedup-phis", "Replaces a PHI with an equal one in its block.", run)
    .details(
        "Two PHIs are equal if they have the same type, flags and entries, in the same order. Constants are \
compared as written, so LLVM also finds PHIs that spell one constant in two ways.",
    )
    .findings(Document::FUNCTION_FINDINGS)
    .example(
        "define i32 @f(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %a = phi i32 [ 0, %entry ], [ 1, %then ]
  %b = phi i32 [ 0, %entry ], [ 1, %then ]
  %sum = add i32 %a, %b
  ret i32 %sum
}
",
    );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&["phi"], |_, function| dedup_phis(function));
}

pub(super) fn dedup_phis(function: &mut Function) {
    let blocks = function.blocks_in_flow_order().into_iter();
    let mut queue: VecDeque<_> = blocks.flat_map(|block| function.phis(block)).collect();
    let mut waiting: FxHashSet<_> = queue.iter().copied().collect();
    // Outdated keys need no removal: they name an erased PHI, so nothing equals them again.
    let mut seen = FxHashMap::default();
    while let Some(phi) = queue.pop_front() {
        waiting.remove(&phi);
        let head = Tokens::of(function.phi_head(phi));
        let head: Vec<_> = (0..head.len()).map(|at| head.text(at)).collect();
        let entries: Vec<_> =
            function.operands(phi).map(|operand| function.value(operand)).collect();
        let first = *seen.entry((function.block_of(phi), head, entries)).or_insert(phi);
        if first != phi {
            let users = function.uses(phi).iter().map(|&operand| function.user(operand));
            let users = users.filter(|&user| user != phi && function.opcode(user) == Opcode::Phi);
            queue.extend(users.filter(|&user| waiting.insert(user)));
            combine_metadata_for_cse(function, first, phi);
            function.replace(phi, first);
        }
    }
}
