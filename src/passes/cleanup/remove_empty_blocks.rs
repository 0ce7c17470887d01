//! Removes the blocks that hold only PHIs and a jump. Their predecessors branch to the target
//! directly.

use crate::document::Document;
use crate::ir::local::DebugUser;
use crate::ir::{Block, Constant, Function, Instruction, Opcode, Value};
use crate::passes::{Options, Pass};
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new("remove-empty-blocks", "Removes blocks that hold only PHIs and a jump.", run)
    .details(
        "The block's predecessors branch to its successor instead, and take over its `!llvm.loop`. The entry \
block and a block that jumps to itself stay. So does one that shares a predecessor with its successor \
if a PHI tells the two edges apart, and one whose PHIs are used elsewhere while the successor has other \
predecessors. Debug values in the block are dropped unless the successor has no other predecessor.

Unlike LLVM, it also keeps a block whose address is taken, that a `callbr` goes to, or that declares a \
variable.",
    )
    .findings(Document::FUNCTION_FINDINGS)
    .example(
        "define i32 @f(i1 %c) {
entry:
  br i1 %c, label %empty, label %other
empty:
  br label %join
other:
  br label %join
join:
  %r = phi i32 [ 1, %empty ], [ 2, %other ]
  ret i32 %r
}
",
    );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&["br"], |_, function| {
        function.revisit(successors_first(function), remove_if_empty);
    });
}

/// The blocks in the order in which no PHI entry has to be moved twice.
pub(super) fn successors_first(function: &Function) -> Vec<Block> {
    function.blocks_in_flow_order().into_iter().rev().collect()
}

pub(super) fn remove_if_empty(function: &mut Function, block: Block) {
    let Some(target) = function.jump_target(block).filter(|&target| target != block) else {
        return;
    };
    let branch = function.terminator(block);
    let mut before = std::iter::successors(function.previous(branch), |&it| function.previous(it));
    if !before.all(|it| function.opcode(it) == Opcode::Phi || function.is_debug(it))
        || function.uses(block).is_empty()
        || function.is_address_taken(block)
    {
        return;
    }
    let is_only_way_in = function.uses(target).len() == 1;
    let latch = function.attachment(branch, "!llvm.loop");
    let can_take_over = |source: Block| {
        let terminator = function.terminator(source);
        function.opcode(terminator) != Opcode::CallBr
            && (latch.is_none()
                || function
                    .attachment(terminator, "!llvm.loop")
                    .is_none_or(|own| Some(own) == latch))
    };
    if !function.predecessors(block).all(can_take_over) {
        return;
    }
    if is_only_way_in {
        function.collapse_phis(target);
        let next = function.first(target);
        for instruction in
            function.instructions_in(block).filter(|&it| it != branch).collect::<Vec<_>>()
        {
            function.move_before(instruction, next);
        }
    } else if !forward_phi_entries(function, block, target) {
        return;
    }
    if latch.is_some() {
        for source in function.predecessors(block).collect::<Vec<_>>() {
            function.set_attachment(function.terminator(source), "!llvm.loop", latch);
        }
    }
    function.replace_uses(block, target);
    function.erase_block(block);
}

/// Gives the PHIs of `target` an entry for each edge into `block`, if they all can have one.
fn forward_phi_entries<'a>(function: &mut Function<'a>, block: Block, target: Block) -> bool {
    let may_go = |instruction: Instruction| {
        let is_handed_on = |&operand| {
            let user = function.user(operand);
            function.opcode(user) == Opcode::Phi
                && function.block_of(user) == target
                && function.source(operand) == block
        };
        let declares = || DebugUser::read(function, instruction).is_some_and(|it| it.is_address());
        function.uses(instruction).iter().all(is_handed_on) && !declares()
    };
    if !function.instructions_in(block).all(may_go) {
        return false;
    } else if !function.has_phis(target) {
        return true;
    }
    let mut sources: Vec<_> = function.predecessors(block).collect();
    sources.sort_unstable();
    let mut plans = Vec::new();
    for phi in function.phis(target) {
        let Some(entry) = function.entries_from(phi, block).next() else { return false };
        let through = function.value(entry);
        let own =
            function.defined_by(through, Opcode::Phi).filter(|&it| function.block_of(it) == block);
        // For each source, the value of all its edges, and whether its direct ones must take it.
        let mut values: FxHashMap<Block, (Value<'a>, bool)> = FxHashMap::default();
        for edges in sources.chunk_by(PartialEq::eq) {
            let new = own.and_then(|own| function.incoming(own, edges[0])).unwrap_or(through);
            let plan = match function.incoming(phi, edges[0]).filter(|&direct| direct != new) {
                None => (new, false),
                Some(direct) if can_be_refined_to(new, direct) => (direct, false),
                Some(direct) if can_be_refined_to(direct, new) => (new, true),
                Some(_) => return false,
            };
            // Its code would run before the source branches, also on the way to other blocks.
            if Constant::may_trap(plan.0) {
                return false;
            }
            values.insert(edges[0], plan);
        }
        plans.push((phi, entry, values));
    }
    for (phi, entry, values) in plans {
        for edges in sources.chunk_by(PartialEq::eq) {
            let (value, overrides) = values[&edges[0]];
            let direct: Vec<_> =
                if overrides { function.entries_from(phi, edges[0]).collect() } else { Vec::new() };
            direct.into_iter().for_each(|entry| function.set_operand(entry, value));
        }
        // The first edge takes over the old entry, so that its text changes least.
        function.set_operand(entry, values[&sources[0]].0);
        function.set_source(entry, sources[0]);
        sources[1..].iter().for_each(|source| function.add_entry(phi, values[source].0, *source));
    }
    true
}

/// Whether `value` is `undef` or `poison`, and `other` may take its place.
fn can_be_refined_to(value: Value, other: Value) -> bool {
    value.is_undefined() && other != Value::Constant(b"poison")
}
