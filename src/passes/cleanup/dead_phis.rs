//! Deletes PHIs that only dead code uses, such as each other.

use crate::document::Document;
use crate::ir::local::{erase_dead, is_lifetime_marker, would_be_trivially_dead};
use crate::ir::{Function, Instruction, Opcode};
use crate::passes::{Options, Pass};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass = Pass::new("dead-phis", "Deletes PHIs that feed nothing but each other.", run)
    .details(
        "A PHI is dead if no chain of uses leads from it to an instruction with an effect. It goes with \
the instructions on those chains, and with whatever only they used. `dce` keeps such cycles.

LLVM follows only chains in which each value has one user; this pass has no such limit. Unlike `adce` \
it leaves branches alone.",
    )
    .findings(Document::FUNCTION_FINDINGS)
    .example(
        "define void @f(i1 %again) {
entry:
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %count, 1
  br i1 %again, label %loop, label %done
done:
  ret void
}
",
    );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&["phi"], |_, function| erase_dead_phis(function));
}

fn erase_dead_phis(function: &mut Function) {
    let operands = |it| function.operands(it).map(|operand| function.value(operand));
    let users = |it| function.uses(it).iter().map(|&operand| function.user(operand));
    // Only what depends on a PHI can be in question.
    let affected = reachable_from(
        function.instructions().filter(|&it| function.opcode(it) == Opcode::Phi),
        users,
    );
    let has_effect = |&it: &Instruction| {
        is_lifetime_marker(function, it) || !would_be_trivially_dead(function, it)
    };
    let live = reachable_from(affected.iter().copied().filter(has_effect), |it| {
        operands(it).filter_map(|value| value.instruction()).filter(|it| affected.contains(it))
    });
    let dead_phis = function
        .instructions()
        .filter(|it| function.opcode(*it) == Opcode::Phi && !live.contains(it));
    let mut dead = Vec::from_iter(reachable_from(dead_phis, users));
    dead.sort_unstable();
    let freed: Vec<_> = dead.iter().flat_map(|&it| operands(it)).collect();
    dead.into_iter().for_each(|instruction| function.erase(instruction));
    erase_dead(function, freed);
}

/// `start`, and all that `next` leads to from there.
fn reachable_from<Next: Iterator<Item = Instruction>>(
    start: impl Iterator<Item = Instruction>,
    next: impl Fn(Instruction) -> Next,
) -> FxHashSet<Instruction> {
    let (mut found, mut waiting) = (FxHashSet::default(), Vec::from_iter(start));
    while let Some(instruction) = waiting.pop() {
        if found.insert(instruction) {
            waiting.extend(next(instruction));
        }
    }
    found
}
