//! Edges between blocks, and orders in which to visit them.

use super::{Block, Function, Instruction, Opcode, Value};
use crate::text;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;

/// What a depth-first walk from the entry finds.
#[derive(Default)]
pub(crate) struct DepthFirstWalk {
    /// Each reachable block, with the place in this list of the block that led to it.
    pub pre_order: Vec<(Block, usize)>,
    pub post_order: Vec<Block>,
    /// The targets of back edges.
    pub loop_headers: FxHashSet<Block>,
}

impl<'a> Function<'a> {
    /// The last instruction of a block.
    ///
    /// # Panics
    /// If the block is still empty.
    pub fn terminator(&self, block: Block) -> Instruction {
        Instruction(self.node(block.0).ends[1].expect("a block has a terminator"))
    }

    /// The first instruction of a block.
    pub(crate) fn first(&self, block: Block) -> Instruction {
        Instruction(self.node(block.0).ends[0].expect("a block has a terminator"))
    }

    /// The target of each edge that leaves a block.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.operands(self.terminator(block)).filter_map(|operand| self.value(operand).block())
    }

    /// The source of each edge that enters a block, in no fixed order.
    pub fn predecessors(&self, block: Block) -> impl ExactSizeIterator<Item = Block> {
        self.uses(block).iter().map(|&operand| self.block_of(self.user(operand)))
    }

    /// The source of the one edge that enters a block.
    pub fn only_predecessor(&self, block: Block) -> Option<Block> {
        self.predecessors(block).next().filter(|_| self.uses(block).len() == 1)
    }

    /// Where a block goes, if it ends in an unconditional `br`.
    pub fn jump_target(&self, block: Block) -> Option<Block> {
        let branch = self.terminator(block);
        (self.opcode(branch) == Opcode::Br).then(|| self.operand(branch, 0).block())?
    }

    /// A block's condition and its targets for true and false, if it ends in a conditional `br`.
    pub fn branch(&self, block: Block) -> Option<(Value<'a>, [Block; 2])> {
        let branch = Some(self.terminator(block)).filter(|&it| self.opcode(it) == Opcode::Br)?;
        let target = |index| self.operand(branch, index).block();
        Some((self.operand(branch, 0), [target(1)?, target(2)?]))
    }

    /// The instruction before which new code may start a block: past its PHIs and its pad.
    /// A block with a `catchswitch` has none.
    pub fn insertion_point(&self, block: Block) -> Option<Instruction> {
        let first = self.instructions_in(block).find(|&it| self.opcode(it) != Opcode::Phi)?;
        if self.opcode(first).is_pad() { self.next(first) } else { Some(first) }
    }

    /// The instruction before which new code can first use a result in the same block.
    pub fn after(&self, instruction: Instruction) -> Option<Instruction> {
        match self.opcode(instruction) {
            Opcode::Phi => self.insertion_point(self.block_of(instruction)),
            _ => self.next(instruction),
        }
    }

    /// Whether a `blockaddress` anywhere in the module's text names the block.
    pub fn is_address_taken(&self, block: Block) -> bool {
        let find = || {
            let references = self.module.block_references(self.name).iter();
            references.filter_map(|it| self.named(&self.module.text[it.block])?.block()).collect()
        };
        self.address_taken.get_or_init(find).contains(&block)
    }

    /// Moves `first` and all after it into a new block, to which the old one then jumps.
    pub fn split_block(&mut self, first: Instruction, name: impl AsRef<[u8]>) -> Block {
        let old = self.block_of(first);
        let new = self.add_block(old, name);
        self.move_tail(first, new);
        self.append(old, "", text!["br label ", new, self.location_suffix(first)]);
        new
    }

    /// Puts one new block on all edges from `from` to `to`, which must not start with a pad.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let terminator = self.terminator(from);
        let new = self.add_block(from, self.name_like(to, "edge"));
        let (own, entering) = (&self.node(terminator.0).operands[..], self.uses(to));
        let mut edges = if own.len() <= entering.len() { own } else { entering }.to_vec();
        edges.retain(|&edge| self.user(edge) == terminator && self.value(edge) == to.into());
        edges.into_iter().for_each(|edge| self.set_operand(edge, new));
        self.append(new, "", text!["br label ", to, self.location_suffix(terminator)]);
        for phi in self.phis(to).collect::<Vec<_>>() {
            let mut entries: Vec<_> = self.entries_from(phi, from).collect();
            entries.sort_unstable();
            if let Some((&first, others)) = entries.split_first() {
                self.set_source(first, new);
                others.iter().for_each(|&entry| self.remove_entry(entry));
            }
        }
        new
    }

    /// Appends `block` to its only predecessor, which must jump to it. Its PHIs collapse.
    pub(crate) fn merge_into(&mut self, block: Block, predecessor: Block) {
        self.collapse_phis(block);
        self.erase(self.terminator(predecessor));
        self.move_tail(self.first(block), predecessor);
        self.erase_block(block);
    }

    /// Replaces each PHI of a block that has at most one entry by its value.
    pub(crate) fn collapse_phis(&mut self, block: Block) {
        for phi in self.phis(block).filter(|&phi| self.entry_count(phi) <= 1).collect::<Vec<_>>() {
            let value = self.entries(phi).next().map(|entry| self.value(entry));
            self.replace(phi, value.unwrap_or(Value::UNDEF));
        }
    }

    pub(crate) fn walk(&self) -> DepthFirstWalk {
        let mut walk = DepthFirstWalk::default();
        // For each block that was reached, whether the walk is still inside it.
        let mut is_open = vec![None; self.nodes.len()];
        let (mut stack, mut entering) = (Vec::new(), Some((self.entry(), 0)));
        loop {
            if let Some((block, parent)) = entering.take() {
                is_open[block.0 as usize] = Some(true);
                stack.push((block, walk.pre_order.len(), self.successors(block)));
                walk.pre_order.push((block, parent));
            }
            let Some((block, place, successors)) = stack.last_mut() else { return walk };
            match successors.next().map(|next| (next, is_open[next.0 as usize])) {
                Some((next, None)) => entering = Some((next, *place)),
                Some((next, Some(true))) => _ = walk.loop_headers.insert(next),
                Some((_, Some(false))) => {}
                None => {
                    is_open[block.0 as usize] = Some(false);
                    walk.post_order.push(*block);
                    stack.pop();
                }
            }
        }
    }

    /// Every block: the reachable ones first, each before those that it dominates.
    pub fn blocks_in_flow_order(&self) -> Vec<Block> {
        let mut order = self.walk().post_order;
        order.reverse();
        let reachable: FxHashSet<_> = order.iter().copied().collect();
        order.extend(self.blocks().filter(|block| !reachable.contains(block)));
        order
    }

    /// Calls `step` for each of `blocks`, and again for each block that an edit touches, until
    /// none is left. A cascade of edits so costs what it changes, not a sweep for each.
    pub fn revisit(&mut self, blocks: Vec<Block>, mut step: impl FnMut(&mut Self, Block)) {
        let mut waiting: FxHashSet<_> = blocks.iter().copied().collect();
        let mut queue = VecDeque::from(blocks);
        self.touched.clear();
        while let Some(block) = queue.pop_front() {
            waiting.remove(&block);
            if !self.is_erased(block) {
                step(self, block);
            }
            queue.extend(self.touched.drain(..).filter(|&block| waiting.insert(block)));
        }
    }
}
