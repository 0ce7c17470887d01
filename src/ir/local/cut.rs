//! Removing edges, and the code that no longer runs.

use super::{salvage_debug_info, simplify_instructions};
use crate::ir::{Block, Function, Instruction, Value};
use crate::text;

/// Removes from each PHI of `to` the entry of one edge from `from`; the caller removes the edge.
/// A PHI that is left with one entry or none is replaced by its value.
pub fn remove_edge(function: &mut Function, from: Block, to: Block) {
    for phi in function.phis(to).collect::<Vec<_>>() {
        let entry = function.entries_from(phi, from).next();
        entry.into_iter().for_each(|entry| function.remove_entry(entry));
    }
    function.collapse_phis(to);
}

/// As [`remove_edge`], and then simplifies the PHIs of `to` and whatever uses them.
pub fn remove_edge_and_simplify(function: &mut Function, from: Block, to: Block) {
    let users = function.phis(to).flat_map(|phi| function.uses(phi)).map(|&it| function.user(it));
    let affected: Vec<_> = function.phis(to).chain(users).collect();
    remove_edge(function, from, to);
    simplify_instructions(function, affected);
}

/// Puts `unreachable` in place of `first` and all after it in its block, after a call of
/// `llvm.trap` if `trap` is set. Returns how many instructions went.
pub fn change_to_unreachable(function: &mut Function, first: Instruction, trap: bool) -> usize {
    let (block, location) = (function.block_of(first), function.location_suffix(first));
    for successor in function.successors(block).collect::<Vec<_>>() {
        remove_edge(function, block, successor);
    }
    let doomed: Vec<_> = std::iter::successors(Some(first), |&it| function.next(it)).collect();
    doomed.iter().for_each(|&instruction| function.erase(instruction));
    if trap {
        function.declare(b"void", b"@llvm.trap", b"");
        function.append(block, "", text!["call void @llvm.trap()", location]);
    }
    function.append(block, "", text!["unreachable", location]);
    doomed.len()
}

/// Erases all of a block but its terminator, its pad and what gives a token.
/// Remaining uses get `undef`. Returns how many instructions went, without the debug ones.
pub fn empty_block(function: &mut Function, block: Block) -> usize {
    let is_needed = |instruction: Instruction| {
        let opcode = function.opcode(instruction);
        opcode.is_terminator() || opcode.is_pad() || function.type_of(instruction) == Some(b"token")
    };
    let doomed: Vec<_> = function.instructions_in(block).filter(|&it| !is_needed(it)).collect();
    let count = doomed.iter().filter(|&&it| !function.is_debug(it)).count();
    for instruction in doomed.into_iter().rev() {
        salvage_debug_info(function, instruction);
        function.replace(instruction, Value::UNDEF);
    }
    count
}
