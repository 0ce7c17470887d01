//! Metadata: an instruction's attachments, and the nodes that they name.

use super::{Function, Instruction, Module, Opcode};
use crate::syntax::{Bracket, Kind, Span, Tokens};
use crate::text;

/// An attachment's kind, such as `!dbg`, and its node.
pub(crate) type Attachment<'a> = (&'a [u8], &'a [u8]);

impl<'a> Module<'a> {
    /// What a reference such as `!3` stands for. A node that is written in place stands for itself.
    pub fn metadata(&self, reference: &'a [u8]) -> &'a [u8] {
        let written = self.index().metadata.get(reference).map(|&span| &self.text[span]);
        written.or_else(|| self.added_metadata(reference)).unwrap_or(reference)
    }

    /// The elements of a tuple, or the fields or operations of a specialized node.
    pub fn metadata_items(&self, reference: &'a [u8]) -> Vec<&'a [u8]> {
        let tokens = Tokens::of(self.metadata(reference));
        let is_open =
            |&at: &usize| matches!(tokens.kind(at), Kind::Open(Bracket::Round | Bracket::Curly));
        let inside = (0..tokens.len()).find(is_open).and_then(|open| tokens.inside(open));
        tokens.split(inside.unwrap_or_default()).into_iter().map(|it| tokens.text_of(it)).collect()
    }

    /// The value of a specialized node's field, such as `scope`.
    pub fn metadata_field(&self, reference: &'a [u8], name: &str) -> Option<&'a [u8]> {
        let value = |item: &'a [u8]| item.strip_prefix(name.as_bytes())?.strip_prefix(b":");
        self.metadata_items(reference).into_iter().find_map(value).map(<[u8]>::trim_ascii)
    }
}

impl<'a> Function<'a> {
    /// The text of an instruction's attachments, from the comma before the first.
    pub(crate) fn attachments_suffix(&self, instruction: Instruction) -> &'a [u8] {
        let node = self.node(instruction.0);
        &node.text[node.attachments..]
    }

    /// The kind, such as `!dbg`, and the node of each attachment.
    pub fn attachments(&self, instruction: Instruction) -> Vec<(&'a [u8], &'a [u8])> {
        let tokens = Tokens::of(self.attachments_suffix(instruction));
        let parts = tokens.split(1..tokens.len()).into_iter();
        parts
            .map(|part| (tokens.text(part.start), tokens.text_of(part.start + 1..part.end)))
            .collect()
    }

    /// The node of the attachment of this kind, such as `!dbg`.
    pub fn attachment(&self, instruction: Instruction, kind: &str) -> Option<&'a [u8]> {
        let mut attachments = self.attachments(instruction).into_iter();
        attachments.find(|(found, _)| *found == kind.as_bytes()).map(|(_, node)| node)
    }

    /// Replaces all of an instruction's attachments.
    pub(crate) fn set_attachments(&mut self, instruction: Instruction, attachments: &[Attachment]) {
        if self.attachments(instruction) != attachments {
            let old = self.attachments_suffix(instruction).len();
            self.edit(instruction, |tokens, edits| {
                let end = tokens.source().len();
                edits.replace(Span::new(end - old, end), suffix(attachments.iter().copied()));
            });
        }
    }

    /// Sets or removes the attachment of this kind.
    pub fn set_attachment(&mut self, instruction: Instruction, kind: &str, node: Option<&[u8]>) {
        let mut attachments: Vec<Attachment> = self.attachments(instruction);
        let place = attachments.iter().position(|(found, _)| *found == kind.as_bytes());
        let place = place.map_or(attachments.len()..attachments.len(), |at| at..at + 1);
        attachments.splice(place, node.map(|node| (kind.as_bytes(), node)));
        self.set_attachments(instruction, &attachments);
    }

    /// The debug location of an instruction or a debug record.
    pub fn location(&self, instruction: Instruction) -> Option<&'a [u8]> {
        match self.opcode(instruction) {
            Opcode::DebugRecord => self.value(self.operands(instruction).last()?).constant(),
            _ => self.attachment(instruction, "!dbg"),
        }
    }

    /// `, !dbg !N` for new code that replaces an instruction; empty if it has no location.
    pub fn location_suffix(&self, instruction: Instruction) -> Vec<u8> {
        suffix(self.location(instruction).map(|location| (&b"!dbg"[..], location)))
    }

    /// The text of those of an instruction's attachments that have one of these kinds.
    pub(crate) fn suffix_of(&self, instruction: Instruction, kinds: &[&str]) -> Vec<u8> {
        let is_wanted = |(kind, _): &Attachment| kinds.iter().any(|it| it.as_bytes() == *kind);
        suffix(self.attachments(instruction).into_iter().filter(is_wanted))
    }

    /// The weights of a terminator's edges, from its `!prof`.
    pub(crate) fn branch_weights(&self, terminator: Instruction) -> Option<Vec<u64>> {
        let items = self.module.metadata_items(self.attachment(terminator, "!prof")?);
        let weights = items.strip_prefix(&[&b"!\"branch_weights\""[..]])?;
        let weight = |item: &&[u8]| {
            let value = item.strip_prefix(b"i32")?.trim_ascii();
            super::Integer::read((b"i32", super::Value::Constant(value)))
                .map(|it| it.unsigned as u64)
        };
        weights.iter().filter(|item| !item.starts_with(b"!")).map(weight).collect()
    }

    /// Writes a `!prof` with these weights, scaled to fit, or removes it.
    pub(crate) fn set_branch_weights(
        &mut self,
        instruction: Instruction,
        weights: Option<&[u128]>,
    ) {
        let node = weights.map(|weights| {
            let scale = weights.iter().max().map_or(0, |most| most >> 32) + 1;
            let weights = super::list(weights.iter().map(|weight| text!["i32 ", weight / scale]));
            self.add_metadata(text!["!{!\"branch_weights\", ", weights, "}"])
        });
        self.set_attachment(instruction, "!prof", node);
    }
}

pub(crate) fn suffix<'t>(attachments: impl IntoIterator<Item = Attachment<'t>>) -> Vec<u8> {
    attachments.into_iter().flat_map(|(kind, node)| text![", ", kind, " ", node]).collect()
}
