//! Erasing, inserting, rewriting and moving instructions and blocks.

use super::function::NodeName;
use super::grammar::InstructionReader;
use super::text::handle;
use super::{Block, Function, Instruction, Name, Opcode, Operand, Typed, Value, list};
use crate::syntax::{Edits, Span, Tokens};
use crate::text;
use std::borrow::Cow;

impl<'a> Function<'a> {
    /// Records that something in `block` was edited.
    pub(super) fn note_change(&mut self, block: Block) {
        self.changes += 1;
        if self.touched.last() != Some(&block) {
            self.touched.push(block);
        }
    }

    /// Puts an instruction that is in no block before `next`, or else at the end of `block`.
    pub(super) fn link(&mut self, instruction: Instruction, block: Block, next: Option<u32>) {
        assert!(
            !self.node(next.unwrap_or(block.0)).is_erased,
            "nothing can go where code was erased"
        );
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
        self.note_change(block);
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
        if !std::mem::replace(&mut self.node_mut(instruction.0).is_erased, true) {
            self.drop_operands(instruction);
            let replacement = self.node(instruction.0).replacement;
            self.replace_uses(instruction, Value::UNDEF);
            self.node_mut(instruction.0).replacement = replacement;
            self.unlink(instruction);
        }
    }

    /// Gives an instruction's uses to `value`, and erases it. A cycle onto itself gives `undef`.
    pub fn replace(&mut self, instruction: Instruction, value: impl Into<Value<'a>>) {
        self.replace_uses(instruction, value);
        self.erase(instruction);
    }

    fn drop_operands(&mut self, instruction: Instruction) {
        for operand in std::mem::take(&mut self.node_mut(instruction.0).operands) {
            self.detach(operand);
        }
    }

    /// Removes a block other than the entry, with its instructions.
    /// The caller removes the branches to it and the PHI entries that come from it.
    pub fn erase_block(&mut self, block: Block) {
        while let Some(last) = self.node(block.0).ends[1] {
            self.erase(Instruction(last));
        }
        self.note_change(block);
        let node = self.node_mut(block.0);
        node.is_erased = true;
        let (previous, next) = (node.previous.expect("the entry block stays"), node.next);
        self.node_mut(previous).next = next;
        if let Some(next) = next {
            self.node_mut(next).previous = Some(previous);
        }
    }

    /// Adds an instruction before another. Its result, if any, gets a fresh name like `name`.
    ///
    /// # Panics
    /// If `text`, which [`text!`](crate::text) makes, is not one instruction without `%name =`.
    pub fn insert_before(
        &mut self,
        next: Instruction,
        name: impl AsRef<[u8]>,
        text: impl AsRef<[u8]>,
    ) -> Instruction {
        self.insert(self.block_of(next), Some(next), name.as_ref(), text.as_ref())
    }

    /// Adds an instruction at the end of a block, as [`Self::insert_before`] does.
    pub fn append(
        &mut self,
        block: Block,
        name: impl AsRef<[u8]>,
        text: impl AsRef<[u8]>,
    ) -> Instruction {
        self.insert(block, None, name.as_ref(), text.as_ref())
    }

    fn insert(
        &mut self,
        block: Block,
        next: Option<Instruction>,
        name: &[u8],
        text: &[u8],
    ) -> Instruction {
        let instruction = Instruction(self.nodes.len() as u32);
        let place = self.span(next.map_or(Value::Block(block), Value::Instruction)).start;
        self.add_node(|index| Instruction(index).into(), Span::at(place)).is_new = true;
        self.link(instruction, block, next.map(|next| next.0));
        if self.read(instruction, text, !name.is_empty()) {
            self.give_name(instruction.0, name);
        }
        instruction
    }

    /// Adds an empty block, which must get a terminator, after another.
    pub fn add_block(&mut self, after: Block, name: impl AsRef<[u8]>) -> Block {
        let block = Block(self.nodes.len() as u32);
        let place = Span::at(self.span(after).start);
        self.add_node(|index| Block(index).into(), place).is_new = true;
        self.link_block(block, after);
        self.give_name(block.0, name.as_ref());
        self.note_change(block);
        block
    }

    /// Gives an instruction new text, as for [`Self::insert_before`]. It keeps its name, place and
    /// uses, so the result's type must stay the same. Its operands get new handles.
    pub fn rewrite(&mut self, instruction: Instruction, text: impl AsRef<[u8]>) {
        self.drop_operands(instruction);
        let is_named = !matches!(self.node(instruction.0).naming, NodeName::Nothing);
        self.read(instruction, text.as_ref(), is_named);
        self.node_mut(instruction.0).is_rewritten = true;
    }

    /// Rewrites an instruction by edits to the tokens of its [`Self::text`].
    pub fn edit(&mut self, instruction: Instruction, edit: impl FnOnce(&Tokens, &mut Edits)) {
        let (text, mut edits) = (self.text(instruction), Edits::new());
        edit(&Tokens::of(&text), &mut edits);
        let edited = edits.render(&text, Span::new(0, text.len()));
        if edited != text {
            self.rewrite(instruction, edited);
        }
    }

    /// Makes some operands of one instruction name a value that may have another type.
    pub(crate) fn retype_operands(&mut self, operands: &[Operand], (ty, value): Typed<'a>) {
        operands.iter().for_each(|&operand| self.set_operand(operand, value));
        let Some(&first) = operands.first().filter(|&&it| self.operand_type(it) != ty) else {
            return;
        };
        // A mark in each operand's place shows which type to replace.
        let user = self.user(first);
        let marked = self.text_with(user, |it| {
            if operands.contains(&it) { text!["?"] } else { text![self.value(it)] }
        });
        let (tokens, mut edits) = (Tokens::of(&marked), Edits::new());
        for mark in tokens.find_all("?") {
            let start = tokens.type_start(mark).unwrap_or(mark);
            edits.replace(tokens.span_of(start..mark + 1), text![ty, " ", value]);
        }
        self.rewrite(user, edits.render(&marked, Span::new(0, marked.len())));
    }

    /// Gives an instruction without operands this text, and says whether it has a result.
    fn read(&mut self, instruction: Instruction, text: &[u8], is_named: bool) -> bool {
        let tokens = Tokens::of(self.module.keep(text));
        let mut reader = InstructionReader::new(&tokens, 0);
        let shape = reader.instruction(is_named).filter(|_| reader.at == tokens.len());
        let shape = shape.unwrap_or_else(|| panic!("`{}` is no instruction", text.escape_ascii()));
        let first = self.slots.len() as u32;
        self.fill(instruction, tokens.span_of(0..tokens.len()), shape, &mut reader);
        for operand in (first..self.slots.len() as u32).map(Operand) {
            let value = match self.slot(operand).written {
                Value::Constant(name @ [b'%', ..]) => handle(name)
                    .map(|node| self.nodes[node].value)
                    .or_else(|| self.named(name))
                    .unwrap_or_else(|| panic!("`{}` is not defined", name.escape_ascii())),
                constant => constant,
            };
            self.attach(operand, value);
        }
        self.note_change(self.block_of(instruction));
        shape.has_result
    }

    /// An instruction's text after `%name =`, in the form that [`text!`](crate::text) makes.
    pub fn text(&self, instruction: Instruction) -> Vec<u8> {
        self.text_with(instruction, |operand| text![self.value(operand)])
    }

    /// An instruction's text, with what `spell` gives for each operand.
    pub(crate) fn text_with<T: AsRef<[u8]>>(
        &self,
        instruction: Instruction,
        mut spell: impl FnMut(Operand) -> T,
    ) -> Vec<u8> {
        let node = self.node(instruction.0);
        if node.entries_changed {
            let entries = self.entries(instruction).map(|entry| {
                text!["[ ", spell(entry).as_ref(), ", ", spell(entry.block()).as_ref(), " ]"]
            });
            let tail = &node.text[node.attachments..];
            return text![self.phi_head(instruction), " ", list(entries), tail];
        }
        let (mut text, mut copied) = (Vec::with_capacity(node.text.len()), 0);
        for &operand in &node.operands {
            let span = self.slot(operand).span;
            text.extend_from_slice(&node.text[copied..span.start]);
            text.extend_from_slice(spell(operand).as_ref());
            copied = span.end;
        }
        text.extend_from_slice(&node.text[copied..]);
        text
    }

    /// Moves an instruction before another. Its comments go with it.
    pub fn move_before(&mut self, instruction: Instruction, next: Instruction) {
        self.unlink(instruction);
        self.link(instruction, self.block_of(next), Some(next.0));
        self.note_change(self.block_of(next));
    }

    /// Moves an instruction and all after it to the end of `block`.
    /// The PHIs of the successors then take their entries from `block`.
    pub(super) fn move_tail(&mut self, first: Instruction, block: Block) {
        let (old, mut next) = (self.block_of(first), Some(first));
        while let Some(instruction) = next {
            next = self.next(instruction);
            self.unlink(instruction);
            self.link(instruction, block, None);
        }
        self.replace_mentions(old.into(), block.into());
        self.note_change(block);
        for successor in self.successors(block).collect::<Vec<_>>() {
            self.node_mut(successor.0).uses_changed = true;
        }
    }

    /// A name to derive another from: `p.suffix` for `%p`, and `suffix` for an unnamed value.
    pub fn name_like(&self, value: impl Into<Value<'a>>, suffix: &str) -> Vec<u8> {
        match value.into().node().map(|node| self.nodes[node].naming) {
            // LLVM cuts names at 1,024 bytes, and names derived from derived names must not grow.
            Some(NodeName::Text(name)) if name.len() < 100 => {
                text![Name::of(name).text(), ".", suffix]
            }
            _ => text![suffix],
        }
    }

    fn give_name(&mut self, node: u32, wanted: &[u8]) {
        let wanted = if wanted.is_empty() { b"tmp" } else { wanted };
        let mut name = Name::Text(Cow::Owned(wanted.to_vec()));
        while self.names.contains_key(&name) {
            let count = self.name_counts.entry(wanted.to_vec()).or_default();
            *count += 1;
            name = Name::Text(Cow::Owned(text![wanted, ".", count]));
        }
        self.node_mut(node).naming = NodeName::Text(self.module.keep(&name.spelled("")));
        self.names.insert(name, self.node(node).value);
    }

    /// Whether it is a debug record or a call of `llvm.dbg.*`.
    pub fn is_debug(&self, instruction: Instruction) -> bool {
        self.opcode(instruction) == Opcode::DebugRecord
            || self.intrinsic(instruction).is_some_and(|name| name.starts_with(b"dbg."))
    }
}
