//! Turns an edited function into small edits of its text.

use super::comments::{Predecessors, comments_in};
use super::function::Node;
use super::renames::Numbering;
use super::{Function, Renames, Value};
use crate::syntax::{Edits, Span};

struct Printer<'f, 'a> {
    function: &'f Function<'a>,
    source: &'a [u8],
    numbering: Numbering<'f, 'a>,
    edits: &'f mut Edits,
}

impl Function<'_> {
    /// Adds its changes to `edits`. [`Module::finish`](super::Module::finish) must follow.
    pub(crate) fn print(&self, edits: &mut Edits) -> Renames {
        if !self.is_changed() {
            return Renames::default();
        }
        let (source, numbering) = (self.module.text, Numbering::new(self));
        let mut printer = Printer { function: self, source, numbering, edits };
        printer.delete_erased();
        for node in self.layout() {
            printer.update(self.node(node));
        }
        let renames = printer.numbering.renames();
        self.module.note_renames(self.name, &renames);
        renames
    }
}

impl<'a> Printer<'_, 'a> {
    fn delete_erased(&mut self) {
        let mut spans: Vec<Span> = Vec::new();
        for node in self.function.nodes.iter().filter(|node| node.is_erased) {
            // Neighbours on one line go together, so that the line goes if nothing else is on it.
            let is_next_to = |last: &&mut Span| {
                self.source[last.end..node.span.start].iter().all(|byte| b" \t".contains(byte))
            };
            match spans.last_mut().filter(is_next_to) {
                Some(last) => last.end = node.span.end,
                None => spans.push(node.span),
            }
        }
        for span in spans {
            let mut start = span.start;
            for comment in comments_in(self.source, span).chain([Span::at(span.end)]) {
                let code = Span::new(start, comment.start).trimmed(self.source);
                if !code.is_empty() {
                    self.edits.delete_statement(self.source, code);
                }
                start = comment.end;
            }
        }
    }

    /// Brings a node that stays where it is up to date.
    fn update(&mut self, node: &Node<'a>) {
        let function = self.function;
        if let Some(number) = self.numbering.changed(node.value)
            && !node.name_span.is_empty()
        {
            self.edits.replace(node.name_span, number.to_string());
        }
        if let Value::Block(_) = node.value
            && let Some(comment) = Predecessors::after(self.source, node.span)
        {
            for &name in &comment.names {
                let block = function.named(&self.source[name]).filter(|it| it.block().is_some());
                if let Some(number) = block.and_then(|block| self.numbering.changed(block)) {
                    self.edits.replace(name, format!("%{number}"));
                }
            }
        }
        for &operand in &node.operands {
            let (slot, value) = (function.slot(operand), function.value(operand));
            if value != slot.written || self.numbering.changed(value).is_some() {
                let start = node.text_start + slot.span.start;
                let span = Span::new(start, start + slot.span.len());
                function.module.write(self.edits, span, &self.numbering.spell(value));
            }
        }
    }
}
