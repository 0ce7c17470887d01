//! The entries of PHIs, one for each edge. Adding or removing one takes constant time.

use super::uses::{OperandSlot, OperandTarget};
use super::{Block, Function, Instruction, Opcode, Operand, Role, Value};
use crate::syntax::Span;

impl Operand {
    /// For a PHI's value, the operand that names the block it comes from.
    pub(super) fn block(self) -> Self {
        Self(self.0 + 1)
    }
}

impl<'a> Function<'a> {
    /// The PHIs at the start of a block.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Instruction> {
        self.instructions_in(block).take_while(|&phi| self.opcode(phi) == Opcode::Phi)
    }

    /// Whether a block starts with a PHI.
    pub fn has_phis(&self, block: Block) -> bool {
        self.phis(block).next().is_some()
    }

    /// A PHI's entries, each as the operand that holds its value.
    pub fn entries(&self, phi: Instruction) -> impl Iterator<Item = Operand> {
        self.operands(phi).step_by(2)
    }

    /// How many entries a PHI has.
    pub fn entry_count(&self, phi: Instruction) -> usize {
        let node = self.node(phi.0);
        (node.operands.len() - node.removed) / 2
    }

    /// The block at whose end an operand is read: for a PHI's entry, the one it comes from.
    pub fn source(&self, operand: Operand) -> Block {
        let user = self.user(operand);
        let incoming = (self.opcode(user) == Opcode::Phi).then(|| self.value(operand.block()));
        incoming.and_then(Value::block).unwrap_or(self.block_of(user))
    }

    /// A PHI's entries that come from `block`, in no fixed order.
    pub fn entries_from(&self, phi: Instruction, block: Block) -> impl Iterator<Item = Operand> {
        // Either list may be long, so the shorter one is searched.
        let (own, mentions) = (&self.node(phi.0).operands[..], self.mentions(block));
        let shorter = if own.len() <= mentions.len() { own } else { mentions };
        let is_match = move |found: &&Operand| {
            self.user(**found) == phi && self.value(**found) == block.into()
        };
        shorter.iter().filter(is_match).map(|found| Operand(found.0 - 1))
    }

    /// The value that a PHI takes when control comes from `block`.
    pub fn incoming(&self, phi: Instruction, block: Block) -> Option<Value<'a>> {
        self.entries_from(phi, block).next().map(|entry| self.value(entry))
    }

    /// Gives a PHI one more entry.
    pub fn add_entry(&mut self, phi: Instruction, value: Value<'a>, from: Block) {
        for (role, ty, written) in
            [(Role::Plain, self.written_type(phi), value), (Role::Incoming, b"", from.into())]
        {
            let (operand, span) = (Operand(self.slots.len() as u32), Span::default());
            self.slots.push(OperandSlot {
                user: phi,
                role,
                ty,
                span,
                written,
                target: OperandTarget::Removed,
            });
            self.node_mut(phi.0).operands.push(operand);
            self.note_change(self.block_of(phi));
            self.attach(operand, written);
        }
        self.node_mut(phi.0).entries_changed = true;
    }

    /// Removes an entry from its PHI.
    pub fn remove_entry(&mut self, entry: Operand) {
        self.detach(entry);
        self.detach(entry.block());
        let phi = self.user(entry);
        let (node, slots) = (&mut self.nodes[phi.0 as usize], &self.slots);
        node.entries_changed = true;
        node.removed += 2;
        if 2 * node.removed > node.operands.len() {
            node.operands
                .retain(|left| !matches!(slots[left.0 as usize].target, OperandTarget::Removed));
            node.removed = 0;
        }
    }

    /// Says that an entry now comes from `block`.
    pub fn set_source(&mut self, entry: Operand, block: Block) {
        self.set_operand(entry.block(), block);
    }

    /// A PHI's text up to its first entry: the keyword, flags and type.
    pub(crate) fn phi_head(&self, phi: Instruction) -> &'a [u8] {
        let node = self.node(phi.0);
        let ty = memchr::memmem::find(node.text, node.ty).unwrap_or_default();
        &node.text[..ty + node.ty.len()]
    }
}
