//! Moves the values that cross blocks into memory.

use crate::document::{Document, FindingKind};
use crate::ir::local::{Demoter, can_demote_phi};
use crate::ir::{Function, Instruction, Opcode, Operand};
use crate::passes::{Options, Pass, edit_for_target};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass =
    Pass::new("reg2mem", "Keeps every value that crosses blocks, and every PHI, in a stack slot.", run)
        .details(
            "A value that a PHI or another block uses is stored after its definition, or on the normal edge of \
its `invoke`, and reloaded before each use. Then each PHI becomes a load, with a store in each \
predecessor. The slots open the entry block, in the data layout's `alloca` address space. The entry \
block's own `alloca`s and tokens stay as they are, and so does an operand that LLVM traces to its \
`alloca`, as that of `llvm.stackprotector`. A module that shows no pointer gets `ptr`.

LLVM splits every critical edge first and leaves a marker `bitcast`; this pass does neither. It reports \
what has no place for a load or a store, as around a `catchswitch` or a `callbr`.",
        )
        .findings(&Document::function_findings::<4>(&[VALUE_NOT_DEMOTED]))
        .example(
            "define i32 @f(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 1, %then ]
  ret i32 %r
}
",
        );

const VALUE_NOT_DEMOTED: FindingKind = FindingKind::review(
    "value-not-demoted",
    "A value crosses blocks in a register, since memory cannot hold it or there is no place to store or load it.",
    "If what reads this IR needs every such value in memory, restructure the code by hand.",
)
.example(
    "define i32 @f() {
  %r = callbr i32 asm \"\", \"=r\"() to label %next []
next:
  ret i32 %r
}
",
);

fn run(document: &mut Document, _: &Options) {
    edit_for_target(document, &["label"], demote_all);
}

fn demote_all(document: &Document, function: &mut Function) {
    let report = |function: &Function, value: Instruction, reason: &str| {
        if function.type_of(value) != Some(b"token") {
            document.report(
                &VALUE_NOT_DEMOTED,
                function.span(value).start,
                format!("this stays in a register: {reason}"),
            );
        }
    };
    let mut demoter = Demoter::default();
    let crossing =
        function.instructions().filter(|&value| crossing_uses(function, value).next().is_some());
    let (invokes, others): (Vec<_>, Vec<_>) =
        crossing.partition(|&it| function.opcode(it) == Opcode::Invoke);
    // Invokes come first, since splitting their edges gives more PHIs a place to store.
    for (values, may_stay) in [(invokes, false), (others, true)] {
        let phis = function.instructions().filter(|&it| function.opcode(it) == Opcode::Phi);
        let staying: FxHashSet<_> =
            phis.filter(|&phi| may_stay && !can_demote_phi(function, phi)).collect();
        for value in values {
            // Reloading for a PHI that stays would only make another value that crosses blocks.
            let is_movable =
                |it| Demoter::can_reload(function, it) && !staying.contains(&function.user(it));
            if crossing_uses(function, value).any(is_movable)
                && demoter.value(function, value).is_none()
            {
                report(function, value, "it cannot be stored");
            }
        }
    }
    for block in function.blocks().collect::<Vec<_>>() {
        let (phis, staying): (Vec<_>, Vec<_>) =
            function.phis(block).partition(|&phi| can_demote_phi(function, phi));
        staying
            .into_iter()
            .for_each(|phi| report(function, phi, "its load or one of its stores has no place"));
        demoter.phis(function, &phis);
    }
}

/// The uses of a value by a PHI or in another block.
fn crossing_uses(function: &Function, value: Instruction) -> impl Iterator<Item = Operand> {
    let is_slot = |it: Instruction| {
        function.opcode(it) == Opcode::Alloca && function.block_of(it) == function.entry()
    };
    let crosses = move |&operand: &Operand| {
        let user = function.user(operand);
        // The result of an `invoke` cannot be stored any sooner than this.
        let is_its_store = || {
            function.opcode(value) == Opcode::Invoke
                && function.opcode(user) == Opcode::Store
                && function.only_predecessor(function.block_of(user))
                    == Some(function.block_of(value))
                && function.operand(user, 1).instruction().is_some_and(is_slot)
        };
        function.opcode(user) == Opcode::Phi
            || function.block_of(user) != function.block_of(value) && !is_its_store()
    };
    let uses = if is_slot(value) { &[] } else { function.uses(value) };
    uses.iter().copied().filter(crosses)
}
