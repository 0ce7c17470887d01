//! Erasing, inserting and moving instructions and blocks.

use super::{Block, Function, Instruction, Value};

impl<'a> Function<'a> {
    pub(super) fn note_change(&mut self, place: impl Into<Value<'a>>) {
        self.changes += 1;
        self.first_change = self.first_change.min(self.span(place).start);
    }

    /// Puts an instruction that is in no block before `next`, or else at the end of `block`.
    pub(super) fn link(&mut self, instruction: Instruction, block: Block, next: Option<u32>) {
        let this = Some(instruction.0);
        let previous = match next {
            Some(next) => std::mem::replace(&mut self.node_mut(next).previous, this),
            None => std::mem::replace(&mut self.node_mut(block.0).ends[1], this),
        };
        match previous {
            Some(previous) => self.node_mut(previous).next = this,
            None => self.node_mut(block.0).ends[0] = this,
        }
        let node = self.node_mut(instruction.0);
        (node.previous, node.next, node.parent) = (previous, next, block);
    }

    fn unlink(&mut self, instruction: Instruction) {
        let node = self.node(instruction.0);
        let (previous, next, block) = (node.previous, node.next, node.parent);
        match previous {
            Some(previous) => self.node_mut(previous).next = next,
            None => self.node_mut(block.0).ends[0] = next,
        }
        match next {
            Some(next) => self.node_mut(next).previous = previous,
            None => self.node_mut(block.0).ends[1] = previous,
        }
        self.note_change(instruction);
    }

    pub(super) fn link_block(&mut self, block: Block, after: Block) {
        let next = self.node_mut(after.0).next.replace(block.0);
        if let Some(next) = next {
            self.node_mut(next).previous = Some(block.0);
        }
        let node = self.node_mut(block.0);
        (node.previous, node.next) = (Some(after.0), next);
    }

    /// Removes an instruction. Whatever still names it gets `undef`. A comment beside it stays.
    pub fn erase(&mut self, instruction: Instruction) {
        if std::mem::replace(&mut self.node_mut(instruction.0).is_erased, true) {
            return;
        }
        for operand in std::mem::take(&mut self.node_mut(instruction.0).operands) {
            self.detach(operand);
        }
        let replacement = self.node(instruction.0).replacement;
        self.replace_uses(instruction, Value::Constant(b"undef"));
        self.node_mut(instruction.0).replacement = replacement;
        self.unlink(instruction);
    }
}
