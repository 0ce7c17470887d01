//! Operands, and for each local value the operands that name it.

use super::{Function, Instruction, Operand, Value};
use crate::syntax::Span;

/// What an operand is to its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// None of the others.
    Plain,
    /// What a call calls.
    Callee,
    /// A call's argument with this index.
    Argument(u32),
    /// Metadata, or a value wrapped in it, in the argument with this index. It keeps nothing alive.
    Metadata(u32),
    /// An input of an operand bundle.
    Bundle,
    /// The block that a PHI's entry comes from.
    Incoming,
}

/// What an operand names.
#[derive(Clone, Copy)]
pub(super) enum OperandTarget<'a> {
    Constant(&'a [u8]),
    /// The owner of this set, in which the operand has this position.
    Set {
        set: u32,
        position: u32,
    },
    /// The operand is no longer part of its instruction.
    Removed,
}

pub(super) struct OperandSlot<'a> {
    pub user: Instruction,
    pub role: Role,
    pub ty: &'a [u8],
    /// Where it stands in its instruction's text.
    pub span: Span,
    /// What that text names.
    pub written: Value<'a>,
    pub target: OperandTarget<'a>,
}

/// Operands name a value through a set, so that replacing a value moves only the smaller of two sets.
pub(super) struct UseSet<'a> {
    pub owner: Value<'a>,
    pub operands: Vec<Operand>,
}

/// Each value has two sets: its uses, and its mentions in metadata or as a PHI's incoming block.
const USES: usize = 0;
const MENTIONS: usize = 1;

impl<'a> Function<'a> {
    pub(super) fn slot(&self, operand: Operand) -> &OperandSlot<'a> {
        &self.slots[operand.0 as usize]
    }

    /// The value that an operand names.
    pub fn value(&self, operand: Operand) -> Value<'a> {
        match self.slot(operand).target {
            OperandTarget::Constant(text) => Value::Constant(text),
            OperandTarget::Set { set, .. } => self.sets[set as usize].owner,
            OperandTarget::Removed => Value::UNDEF,
        }
    }

    /// The type of an operand as written. Empty where the syntax shows none, as for a callee.
    pub fn operand_type(&self, operand: Operand) -> &'a [u8] {
        self.slot(operand).ty
    }

    /// What an operand is to its instruction.
    pub fn role(&self, operand: Operand) -> Role {
        self.slot(operand).role
    }

    /// The instruction that an operand is part of.
    pub fn user(&self, operand: Operand) -> Instruction {
        self.slot(operand).user
    }

    /// The operands that need a local value, in no fixed order. For a block, the branches to it.
    pub fn uses(&self, value: impl Into<Value<'a>>) -> &[Operand] {
        self.set_of(value.into(), USES)
    }

    /// The operands that name a value in metadata, or a block as the source of a PHI's entry.
    pub fn mentions(&self, value: impl Into<Value<'a>>) -> &[Operand] {
        self.set_of(value.into(), MENTIONS)
    }

    fn set_of(&self, value: Value<'a>, which: usize) -> &[Operand] {
        value.node().map_or(&[], |node| &self.sets[self.nodes[node].sets[which] as usize].operands)
    }

    /// Makes one operand name `value`, which must have the same type.
    pub fn set_operand(&mut self, operand: Operand, value: impl Into<Value<'a>>) {
        let value = value.into();
        if value != self.value(operand) {
            self.detach(operand);
            self.attach(operand, value);
        }
    }

    /// Makes every use and mention of `old` name `new`, which must have the same type.
    pub fn replace_uses(&mut self, old: impl Into<Value<'a>>, new: impl Into<Value<'a>>) {
        let (old, new) = (old.into(), new.into());
        if let Some(node) = old.node().filter(|_| old != new) {
            self.move_set(old, new, USES);
            self.move_set(old, new, MENTIONS);
            self.nodes[node].replacement = Some(new);
        }
    }

    /// Makes every mention of `old` name `new`.
    pub(crate) fn replace_mentions(&mut self, old: Value<'a>, new: Value<'a>) {
        self.move_set(old, new, MENTIONS);
    }

    fn move_set(&mut self, old: Value<'a>, new: Value<'a>, which: usize) {
        let (Some(from), Some(&first)) = (old.node(), self.set_of(old, which).first()) else {
            return;
        };
        self.note_operand(first, old);
        if let Some(to) = new.node()
            && self.set_of(old, which).len() > self.set_of(new, which).len()
        {
            let (larger, smaller) = (self.nodes[from].sets[which], self.nodes[to].sets[which]);
            (self.nodes[from].sets[which], self.nodes[to].sets[which]) = (smaller, larger);
            (self.sets[smaller as usize].owner, self.sets[larger as usize].owner) = (old, new);
            self.note_operand(first, new);
        }
        let set = self.nodes[from].sets[which] as usize;
        for operand in std::mem::take(&mut self.sets[set].operands) {
            self.attach(operand, new);
        }
    }

    /// Records that `operand` starts or stops naming `value`.
    fn note_operand(&mut self, operand: Operand, value: Value<'a>) {
        self.note_change(self.block_of(self.user(operand)));
        if let Some(block) = value.block().filter(|_| self.role(operand) != Role::Incoming) {
            self.node_mut(block.0).uses_changed = true;
            self.note_change(block);
        }
    }

    pub(super) fn attach(&mut self, operand: Operand, value: Value<'a>) {
        self.note_operand(operand, value);
        let slot = &mut self.slots[operand.0 as usize];
        slot.target = match (value.node(), value) {
            (Some(node), _) => {
                let is_use = !matches!(slot.role, Role::Metadata(_) | Role::Incoming);
                let set = self.nodes[node].sets[if is_use { USES } else { MENTIONS }];
                let operands = &mut self.sets[set as usize].operands;
                operands.push(operand);
                OperandTarget::Set { set, position: operands.len() as u32 - 1 }
            }
            (None, constant) => OperandTarget::Constant(constant.constant().unwrap_or_default()),
        };
    }

    pub(super) fn detach(&mut self, operand: Operand) {
        self.note_operand(operand, self.value(operand));
        let target =
            std::mem::replace(&mut self.slots[operand.0 as usize].target, OperandTarget::Removed);
        if let OperandTarget::Set { set, position } = target {
            let operands = &mut self.sets[set as usize].operands;
            operands.swap_remove(position as usize);
            if let Some(moved) = operands.get(position as usize) {
                self.slots[moved.0 as usize].target = target;
            }
        }
    }
}
