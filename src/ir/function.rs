//! A parsed function, and what can be read off it.

use super::additions::ModuleAdditions;
use super::uses::{OperandSlot, OperandTarget, UseSet};
use super::{Block, Instruction, Module, Name, Opcode, Operand, Parameter, Value};
use crate::syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::iter::successors;

/// One function definition, which can be edited and printed back as small changes to its text.
pub struct Function<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) span: Span,
    /// Its name as written, with the `@`.
    pub(super) name: &'a [u8],
    /// Parameters, blocks and instructions: first those of the text, in its order, then new ones.
    pub(super) nodes: Vec<FunctionNode<'a>>,
    pub(super) slots: Vec<OperandSlot<'a>>,
    pub(super) sets: Vec<UseSet<'a>>,
    /// Every name that was ever defined. Numbers are those of the text.
    pub(super) names: FxHashMap<Name<'a>, Value<'a>>,
    pub(super) parameter_count: u32,
    /// The `uselistorder` directives, which are in no block.
    pub(super) directives: Vec<Instruction>,
    /// How many edits were made.
    pub(super) changes: usize,
    /// The blocks in or into which something was edited, for [`Self::revisit`].
    pub(super) touched: Vec<Block>,
    /// How often each name was wanted again.
    pub(super) name_counts: FxHashMap<Vec<u8>, usize>,
    pub(super) address_taken: OnceCell<FxHashSet<Block>>,
    pub(super) needs: ModuleAdditions<'a>,
}

/// How a node is referred to.
#[derive(Clone, Copy)]
pub(super) enum NodeName<'a> {
    /// It has no result.
    Nothing,
    /// By a name, as written without sigil or colon.
    Text(&'a [u8]),
    /// By a number, before which the text skips `gap` numbers.
    Number { written: usize, gap: usize },
}

/// A parameter, a block or an instruction.
pub(super) struct FunctionNode<'a> {
    pub value: Value<'a>,
    pub naming: NodeName<'a>,
    /// Where it stands in the source. A new node has the empty span at the place it was made for.
    pub span: Span,
    pub is_new: bool,
    /// Where the source writes its name, without sigil or colon; empty if it does not.
    pub name_span: Span,
    pub sets: [u32; 2],
    /// For a block, whether its predecessors may have changed.
    pub uses_changed: bool,
    pub is_erased: bool,
    /// What took over its uses.
    pub replacement: Option<Value<'a>>,
    /// Its neighbours among the blocks, or among its block's instructions.
    pub previous: Option<u32>,
    pub next: Option<u32>,
    /// A block's first and last instruction.
    pub ends: [Option<u32>; 2],
    /// An instruction's block.
    pub parent: Block,
    pub opcode: Opcode,
    /// An instruction's text after `%name =`, or a parameter's whole text.
    pub text: &'a [u8],
    /// Where its first `text` stood in the source.
    pub text_start: usize,
    pub is_rewritten: bool,
    /// Where in `text` the attachments start.
    pub attachments: usize,
    pub ty: &'a [u8],
    pub operands: Vec<Operand>,
    /// Whether it is a PHI that has gained or lost entries, so that `text` no longer shows them.
    pub entries_changed: bool,
    /// How many of `operands` belong to removed entries.
    pub removed: usize,
}

impl<'a> Function<'a> {
    /// Adds a node that is not yet linked to any other.
    pub(super) fn add_node(
        &mut self,
        kind: fn(u32) -> Value<'a>,
        span: Span,
    ) -> &mut FunctionNode<'a> {
        let index = self.nodes.len();
        let (value, set) = (kind(index as u32), self.sets.len() as u32);
        self.sets.extend([(); 2].map(|()| UseSet { owner: value, operands: Vec::new() }));
        self.nodes.push(FunctionNode {
            value,
            naming: NodeName::Nothing,
            span,
            is_new: false,
            name_span: Span::default(),
            sets: [set, set + 1],
            uses_changed: false,
            is_erased: false,
            replacement: None,
            previous: None,
            next: None,
            ends: [None; 2],
            parent: Block(0),
            opcode: Opcode::Unknown,
            text: b"",
            text_start: span.start,
            is_rewritten: false,
            attachments: 0,
            ty: b"",
            operands: Vec::new(),
            entries_changed: false,
            removed: 0,
        });
        &mut self.nodes[index]
    }

    pub(super) fn node(&self, index: u32) -> &FunctionNode<'a> {
        &self.nodes[index as usize]
    }

    pub(super) fn node_mut(&mut self, index: u32) -> &mut FunctionNode<'a> {
        &mut self.nodes[index as usize]
    }

    /// The module that it is part of.
    pub fn module(&self) -> &'a Module<'a> {
        self.module
    }

    /// Its name as written, with the `@`.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Its parameters.
    pub fn parameters(&self) -> impl Iterator<Item = Parameter> + use<> {
        (0..self.parameter_count).map(Parameter)
    }

    /// The block where it starts.
    pub fn entry(&self) -> Block {
        Block(self.parameter_count)
    }

    /// Its blocks, in the order of the text.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        successors(Some(self.entry()), |block| self.node(block.0).next.map(Block))
    }

    /// The instructions of one block.
    pub fn instructions_in(&self, block: Block) -> impl Iterator<Item = Instruction> {
        let first = self.node(block.0).ends[0].map(Instruction);
        successors(first, |&instruction| self.next(instruction))
    }

    /// All its instructions, in the order of the text.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        self.blocks().flat_map(|block| self.instructions_in(block))
    }

    /// The instruction after this one in its block.
    pub fn next(&self, instruction: Instruction) -> Option<Instruction> {
        self.node(instruction.0).next.map(Instruction)
    }

    /// The instruction before this one in its block.
    pub fn previous(&self, instruction: Instruction) -> Option<Instruction> {
        self.node(instruction.0).previous.map(Instruction)
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, instruction: Instruction) -> Block {
        self.node(instruction.0).parent
    }

    /// What an instruction does.
    pub fn opcode(&self, instruction: Instruction) -> Opcode {
        self.node(instruction.0).opcode
    }

    /// The operands of an instruction, in the order of its text.
    pub fn operands(&self, instruction: Instruction) -> impl Iterator<Item = Operand> {
        let all = self.node(instruction.0).operands.iter().copied();
        all.filter(|&operand| !matches!(self.slot(operand).target, OperandTarget::Removed))
    }

    /// The type that stands by itself in an instruction: what a cast, load, call or PHI gives,
    /// what an `alloca` holds, or what a GEP steps over. Empty if there is none.
    pub fn written_type(&self, instruction: Instruction) -> &'a [u8] {
        self.node(instruction.0).ty
    }

    /// Where a local value stands in the file. A new one has the empty span where it was put.
    pub fn span(&self, value: impl Into<Value<'a>>) -> Span {
        value.into().node().map_or(Span::at(self.span.start), |node| self.nodes[node].span)
    }

    /// How the file refers to a local value, such as `%p` or `%3`, also where it leaves that implicit.
    pub fn name_of(&self, value: impl Into<Value<'a>>) -> Option<Vec<u8>> {
        match self.nodes[value.into().node()?].naming {
            NodeName::Nothing => None,
            NodeName::Text(text) => Some([b"%", text].concat()),
            NodeName::Number { written, .. } => Some(format!("%{written}").into_bytes()),
        }
    }

    /// The value that the file calls `name`, such as `%p`.
    pub fn named(&self, name: &[u8]) -> Option<Value<'a>> {
        let names: &FxHashMap<Name, Value<'a>> = &self.names;
        names.get(&Name::of(name)).copied()
    }

    /// Whether an instruction or a block has been erased.
    pub fn is_erased(&self, value: impl Into<Value<'a>>) -> bool {
        value.into().node().is_some_and(|node| self.nodes[node].is_erased)
    }

    /// Whether anything has been edited.
    pub fn is_changed(&self) -> bool {
        self.changes > 0
    }

    /// A number that grows with each edit.
    pub fn revision(&self) -> usize {
        self.changes
    }

    /// Where its definition stands in the file.
    pub fn definition(&self) -> Span {
        self.span
    }

    /// Whether `uselistorder` directives count the uses of its values or blocks.
    pub(crate) fn has_use_list_order(&self) -> bool {
        !self.directives.is_empty()
            || self.module.block_references(self.name).iter().any(|found| !found.takes_address)
    }
}
