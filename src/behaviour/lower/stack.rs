//! Finds the `alloca`s that only their own loads and stores can see.

use crate::behaviour::form::{InstructionKind, LoweredFunction, LoweredInstruction, OperandSource};

/// What an instruction does with a pointer.
enum PointerUse {
    Derives,
    Reads,
    Writes,
    Escapes,
}

fn pointer_use(instruction: &LoweredInstruction, position: usize) -> PointerUse {
    let is_pointer = matches!(instruction.ty.lanes[..], [lane] if lane.is_pointer());
    let name = instruction.name.trim_end_matches(".inline");
    match (&instruction.kind, name, position) {
        (InstructionKind::Offset(_), _, 0) | (_, "bitcast" | "addrspacecast", 0) if is_pointer => {
            PointerUse::Derives
        }
        (InstructionKind::Access { is_effect: false, .. }, "load", 0)
        | (InstructionKind::Computation, "llvm.memcpy" | "llvm.memmove", 1) => PointerUse::Reads,
        (InstructionKind::Access { is_effect: false, .. }, "store", 1)
        | (InstructionKind::Computation, "llvm.memcpy" | "llvm.memmove" | "llvm.memset", 0)
        | (InstructionKind::Lifetime { .. }, ..) => PointerUse::Writes,
        _ => PointerUse::Escapes,
    }
}

/// Ranks the others by their first such use, which a change in the order of `alloca`s leaves alone.
pub(super) fn rank_shared_objects(function: &mut LoweredFunction) {
    let mut objects = vec![None; function.registers];
    let mut ranks = 0..;
    let mut phi_operands = Vec::new();
    for block in &function.blocks {
        for instruction in &block.instructions {
            if let InstructionKind::Allocate(object) = instruction.kind {
                objects[instruction.register] = Some(object);
            }
            for (position, operand) in instruction.operands.iter().enumerate() {
                let OperandSource::Register(register) = operand.source else { continue };
                // A PHI may use what is defined further down.
                if let InstructionKind::Phi(..) = instruction.kind {
                    phi_operands.push(register);
                }
                let Some(index) = objects[register] else { continue };
                let object = &mut function.stack[index];
                object.has_lifetime |=
                    instruction.kind == InstructionKind::Lifetime { starts: true };
                match pointer_use(instruction, position) {
                    PointerUse::Derives => objects[instruction.register] = Some(index),
                    PointerUse::Reads => {}
                    PointerUse::Writes if !block.is_in_loop => {}
                    _ => object.shared_rank = object.shared_rank.or_else(|| ranks.next()),
                }
            }
        }
    }
    for index in phi_operands.into_iter().filter_map(|register| objects[register]) {
        let object = &mut function.stack[index];
        object.shared_rank = object.shared_rank.or_else(|| ranks.next());
    }
    // `tail` promises only that the callee leaves the stack alone.
    if ranks.next() == Some(0) {
        for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            instruction.promises.retain(|promise| promise != "tail");
        }
    }
}
