//! Replacing only some of a value's uses. A PHI uses a value at the end of the incoming block.

use crate::ir::{Block, Dominators, Function, Instruction, Opcode, Operand, Value};

fn replace_where<'a>(
    function: &mut Function<'a>,
    old: Value<'a>,
    new: Value<'a>,
    is_wanted: impl Fn(&Function<'a>, Operand) -> bool,
) -> usize {
    let mut uses = function.uses(old).to_vec();
    uses.retain(|&operand| is_wanted(function, operand));
    uses.iter().for_each(|&operand| function.set_operand(operand, new));
    uses.len()
}

/// Replaces the uses of `old` by instructions outside its block, and returns how many there were.
pub fn replace_non_local_uses<'a>(
    function: &mut Function<'a>,
    old: Instruction,
    new: Value<'a>,
) -> usize {
    replace_where(function, old.into(), new, |function, operand| {
        function.block_of(function.user(operand)) != function.block_of(old)
    })
}

/// Replaces the uses of `old` that the end of `block` dominates, and returns how many there were.
pub fn replace_uses_dominated_by_block<'a>(
    function: &mut Function<'a>,
    old: Value<'a>,
    new: Value<'a>,
    block: Block,
    dominators: &Dominators,
) -> usize {
    replace_where(function, old, new, |function, operand| {
        let source = function.source(operand);
        let is_phi = function.opcode(function.user(operand)) == Opcode::Phi;
        (source != block || is_phi) && dominators.dominates(block, source)
    })
}

/// Replaces the uses of `old` that only the edge from `from` to `to` leads to, and returns how many
/// there were. One of several edges between the same blocks dominates nothing.
pub fn replace_uses_dominated_by_edge<'a>(
    function: &mut Function<'a>,
    old: Value<'a>,
    new: Value<'a>,
    (from, to): (Block, Block),
    dominators: &Dominators,
) -> usize {
    if function.predecessors(to).filter(|&source| source == from).count() != 1 {
        return 0;
    }
    let is_only_way_in =
        function.predecessors(to).all(|it| it == from || dominators.dominates(to, it));
    replace_where(function, old, new, |function, operand| {
        let (user, source) = (function.user(operand), function.source(operand));
        let is_on_edge =
            function.opcode(user) == Opcode::Phi && (source, function.block_of(user)) == (from, to);
        is_on_edge || is_only_way_in && dominators.dominates(to, source)
    })
}
