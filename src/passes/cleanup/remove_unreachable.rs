//! Deletes the code that cannot run.

use super::fold_terminators::fold_terminator;
use crate::document::Document;
use crate::ir::local::{
    change_to_unreachable, may_drop_unwind_edge, remove_edge, remove_unwind_edge,
};
use crate::ir::{Block, Function, Instruction, Opcode, Type, Typed, Value};
use crate::passes::{Options, Pass};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass = Pass::new("remove-unreachable", "Deletes the blocks and instructions that cannot run.", run)
    .details(
        "On its way from the entry it folds terminators as `fold-terminators` does, and turns an `invoke` \
of a `nounwind` function into a call unless exceptions are asynchronous. It ends a block with \
`unreachable` after a `noreturn` call that is not `musttail` and after a guard of `false`, and at an \
assumption of `false`, a call of `null` or `undef`, and a store to them that is not volatile. `null` \
counts only in address space 0, and not under `null_pointer_is_valid`. Blocks that it did not reach go.

LLVM replaces the `blockaddress` of a deleted block with a dummy; here the block stays, with only \
`unreachable` in it. LLVM also drops duplicate handlers of a `catchswitch`, and the normal edge of an \
`invoke` that does not return.",
    )
    .findings(Document::FUNCTION_FINDINGS)
    .example(
        "declare void @abort() noreturn

define i32 @f() {
  call void @abort()
  br label %never
never:
  ret i32 0
}
",
    );

fn run(document: &mut Document, _: &Options) {
    document
        .edit_functions_until_stable(&[""], |_, function| remove_unreachable(function, |_, _| ()));
}

/// Removes the code that cannot run. Calls `prepare` for each reachable block, after the dead edges
/// into it are gone.
pub(super) fn remove_unreachable(function: &mut Function, prepare: impl Fn(&mut Function, Block)) {
    let mut reached = FxHashSet::from_iter([function.entry()]);
    for block in function.blocks_in_flow_order() {
        if reached.contains(&block) {
            prepare(function, block);
            prune(function, block);
            reached.extend(function.successors(block));
        } else if function.predecessors(block).len() == 0 {
            // Its edges go now, so that the PHIs after it fold in this same sweep.
            cut_off(function, block);
        }
    }
    let reached: FxHashSet<_> = function.walk().post_order.into_iter().collect();
    let dead: Vec<_> = function.blocks().filter(|block| !reached.contains(block)).collect();
    dead.iter().for_each(|&block| cut_off(function, block));
    for block in dead {
        if !function.is_address_taken(block) {
            function.erase_block(block);
        } else if function.first(block) != function.terminator(block) {
            change_to_unreachable(function, function.first(block), false);
        }
    }
}

/// Takes away the edges that leave a block.
fn cut_off(function: &mut Function, block: Block) {
    let terminator = function.terminator(block);
    if function.opcode(terminator) != Opcode::Unreachable {
        for successor in function.successors(block).collect::<Vec<_>>() {
            remove_edge(function, block, successor);
        }
        function.erase(terminator);
        function.append(block, "", "unreachable");
    }
}

/// Ends a block at the first instruction that cannot run, and folds its terminator.
fn prune(function: &mut Function, block: Block) {
    if may_drop_unwind_edge(function, function.terminator(block)) {
        remove_unwind_edge(function, block);
    }
    let first_dead = function.instructions_in(block).find_map(|it| first_dead(function, it));
    // Other functions count on the slots that this call lists, whether or not it runs.
    let keeps_slots = |&first: &Instruction| {
        let mut rest = std::iter::successors(Some(first), |&it| function.next(it));
        !rest.any(|it| function.is_intrinsic(it, &["localescape"]))
    };
    if let Some(first) = first_dead.filter(keeps_slots) {
        change_to_unreachable(function, first, false);
    }
    fold_terminator(function, block);
}

/// `instruction` if running it is undefined, or the next one if control never gets there.
fn first_dead(function: &Function, instruction: Instruction) -> Option<Instruction> {
    let is_false = |value: Value| matches!(value, Value::Constant(b"false" | b"0"));
    let argument = || function.operand(instruction, 1);
    let is_undefined = match function.opcode(instruction) {
        Opcode::Store => {
            is_invalid(function, function.typed_operand(instruction, 1))
                && !function.has_keyword(instruction, "volatile")
        }
        Opcode::Call | Opcode::Invoke => {
            is_invalid(function, (b"ptr", function.operand(instruction, 0)))
                && !function.has_keyword(instruction, "addrspace")
                && function.module().data_layout().program_address_space == 0
                || function.is_intrinsic(instruction, &["assume"])
                    && (is_false(argument()) || argument().is_undefined())
        }
        _ => false,
    };
    if is_undefined {
        return Some(instruction);
    }
    let stops = function.opcode(instruction) == Opcode::Call
        && (function.has_call_attribute(instruction, &["noreturn"])
            || function.is_intrinsic(instruction, &["trap", "ubsantrap"])
            || function.is_intrinsic(instruction, &["experimental.guard"]) && is_false(argument()))
        && !function.has_keyword(instruction, "musttail")
        && !function.is_intrinsic(instruction, &["experimental.deoptimize"]);
    let next = function.next(instruction).filter(|_| stops)?;
    let mut rest = std::iter::successors(Some(next), |&it| function.next(it));
    let real = rest.find(|&it| !function.is_debug(it))?;
    (function.opcode(real) != Opcode::Unreachable).then_some(next)
}

/// Whether nothing can be at this address.
fn is_invalid<'a>(function: &Function<'a>, (ty, pointer): Typed<'a>) -> bool {
    pointer.is_undefined()
        || pointer == Value::Constant(b"null")
            && function.module().read_type(ty) == Type::Pointer(0)
            && function.symbol().is_some_and(|own| {
                !own.attributes.has_any(&["null_pointer_is_valid", "\"null-pointer-is-valid\""])
            })
}
