//! Turns an edited function into small edits of its text.
//!
//! As many labels and instructions as possible stay where they are and get only their names
//! updated. The others are deleted there, and written with the new ones into the gaps.

use super::comments::{self, Predecessors, comments_in, line_rest, line_start, with_comments};
use super::function::FunctionNode;
use super::renames::ValueNumbering;
use super::{Block, Function, Instruction, Opcode, Renames, Value, list};
use crate::syntax::{Edits, Span, contains, indentation, line_ending};
use crate::text;
use rustc_hash::FxHashSet;

struct Printer<'f, 'a> {
    function: &'f Function<'a>,
    source: &'a [u8],
    numbering: ValueNumbering<'f, 'a>,
    line_ending: &'static [u8],
    label_indent: &'a [u8],
    instruction_indent: Vec<u8>,
}

impl Function<'_> {
    /// Adds its changes to `edits`. [`Module::finish`](super::Module::finish) must follow.
    pub(crate) fn print(&self, edits: &mut Edits) -> Renames {
        if !self.is_changed() {
            return Renames::default();
        }
        let printer = Printer::new(self);
        let layout: Vec<_> = self.layout().collect();
        let stays = printer.staying(&layout);
        printer.delete_others(&stays, edits);
        let (mut previous, mut waiting) = (None, Vec::new());
        for index in layout {
            if stays[index as usize] {
                printer.fill_gap(previous.replace(index), Some(index), &waiting, edits);
                waiting.clear();
                printer.update(self.node(index), &mut |span, text| {
                    // A number may run into the next word, as in `%0load`; a name may not.
                    let old = &self.module.text[span.start..];
                    let is_number = span.len() > 1 && old[span.len() - 1].is_ascii_digit();
                    match is_number && old.get(span.len()).is_some_and(u8::is_ascii_alphabetic) {
                        true => self.module.write(edits, span, &[text, b" "].concat()),
                        false => self.module.write(edits, span, text),
                    }
                });
            } else {
                waiting.push(index);
            }
        }
        printer.fill_gap(previous, None, &waiting, edits);
        let renames = printer.numbering.renames();
        self.module.note_printed(self, &renames);
        renames
    }
}

impl<'f, 'a> Printer<'f, 'a> {
    fn new(function: &'f Function<'a>) -> Self {
        let source = function.module.text;
        let mut written = function.nodes.iter().take_while(|node| !node.is_new);
        let label = written.clone().filter(|it| it.value.block().is_some() && !it.span.is_empty());
        let label_indent = (label.into_iter().find_map(|node| own_indent(source, node)))
            .unwrap_or_else(|| indentation(source, function.span.start));
        let instruction_indent = written.find_map(|node| instruction_indent(source, node));
        Self {
            function,
            source,
            numbering: ValueNumbering::new(function),
            line_ending: line_ending(source, function.span.start),
            label_indent,
            instruction_indent: instruction_indent.map_or(text![label_indent, "  "], Vec::from),
        }
    }

    /// Marks a longest subsequence of `layout` that is still in the order of the text.
    fn staying(&self, layout: &[u32]) -> Vec<bool> {
        let nodes = &self.function.nodes;
        // A block without a label has no place of its own, unless it starts a line.
        let has_place = |node: &FunctionNode| {
            !node.is_new
                && (!node.span.is_empty()
                    || node.value != self.function.entry().into()
                        && line_start(self.source, node.span.start).is_some())
        };
        // `ends[n]` is the least node that ends such a subsequence of length n + 1.
        let (mut ends, mut before) = (Vec::<u32>::new(), vec![None; nodes.len()]);
        for &index in layout.iter().filter(|&&index| has_place(&nodes[index as usize])) {
            let length = ends.partition_point(|&end| end < index);
            before[index as usize] = ends[..length].last().copied();
            match ends.get_mut(length) {
                Some(end) => *end = index,
                None => ends.push(index),
            }
        }
        let mut stays = vec![false; nodes.len()];
        for index in std::iter::successors(ends.last().copied(), |&it| before[it as usize]) {
            stays[index as usize] = true;
        }
        stays
    }

    /// The text that goes with a node when it moves.
    fn extent(&self, index: u32) -> Span {
        // The place of a block without a label must stay outside it; the entry block needs none.
        let before = index.checked_sub(1).filter(|&before| before != self.function.entry().0);
        let floor = before.map_or(0, |before| self.function.node(before).span.end);
        with_comments(self.source, self.function.node(index).span, floor)
    }

    fn delete_others(&self, stays: &[bool], edits: &mut Edits) {
        let source = self.source;
        let mut spans: Vec<Span> = Vec::new();
        // Neighbours on one line go together, so that the line goes if nothing else is on it.
        let mut add = |span: Span| match spans.last_mut() {
            _ if span.is_empty() => {}
            Some(last) if source[last.end..span.start].iter().all(|it| b" \t".contains(it)) => {
                last.end = span.end;
            }
            _ => spans.push(span),
        };
        for (node, index) in self.function.nodes.iter().zip(0..) {
            if node.is_new || stays[index as usize] {
                continue;
            }
            let is_label = node.value.block().is_some();
            let mut span = node.span;
            if !node.is_erased && !span.is_empty() {
                span = self.extent(index);
            } else if !is_label {
                for comment in comments_in(source, node.span) {
                    add(Span::new(span.start, comment.start).trimmed(source));
                    span.start = comment.end;
                }
            } else if let Some(comment) = Predecessors::after(source, span).filter(|it| it.is_all) {
                span.end = comment.span.end;
            }
            add(span.trimmed(source));
            if is_label
                && node.value != self.function.entry().into()
                && let Some(line) = comments::line_before(source, span.start)
                && line.trimmed(source).is_empty()
            {
                edits.delete(line);
            }
        }
        spans.into_iter().for_each(|span| edits.delete_statement(source, span));
    }

    /// Writes `nodes` between two that stay, or before the closing brace.
    fn fill_gap(&self, previous: Option<u32>, next: Option<u32>, nodes: &[u32], edits: &mut Edits) {
        if nodes.is_empty() {
            return;
        }
        let (function, source) = (self.function, self.source);
        let indent = [next, previous].into_iter().flatten();
        let indent =
            (indent.into_iter().find_map(|it| instruction_indent(source, function.node(it))))
                .unwrap_or(&self.instruction_indent);
        let lines: Vec<u8> = nodes.iter().flat_map(|&node| self.lines(node, indent)).collect();
        if lines.is_empty() {
            return;
        }
        // The end of a block is better than the start of the next, with its blank line and comments.
        let block_end =
            previous.filter(|&it| it >= function.parameter_count).and_then(|previous| {
                let is_inside = |&index: &u32| {
                    function
                        .nodes
                        .get(index as usize)
                        .is_some_and(|it| !it.is_new && it.value.block().is_none())
                };
                let mut rest = (previous + 1..).take_while(is_inside);
                let last =
                    rest.try_fold(previous, |_, index| (Some(index) != next).then_some(index))?;
                line_rest(source, function.node(last).span.end)
            });
        let next = next.map_or(function.span.end - 1, |next| function.node(next).span.start);
        match block_end.map(|rest| rest.end).or_else(|| line_start(source, next)) {
            Some(offset) => function.module.write(edits, Span::at(offset), &lines),
            None => {
                let lines = text![self.line_ending, lines, self.label_indent];
                function.module.write(edits, Span::at(next), &lines);
            }
        }
    }

    /// The whole lines of a node that is new or has moved.
    fn lines(&self, index: u32, indent: &[u8]) -> Vec<u8> {
        let node = self.function.node(index);
        let name = self.numbering.spell(node.value);
        let written = match node.value {
            Value::Instruction(instruction) if node.is_new => {
                text![name, if name.is_empty() { "" } else { " = " }, self.text(instruction)]
            }
            _ if node.is_new => text![name[1..], ":"],
            _ if node.span.is_empty() => return Vec::new(),
            _ => {
                let mut edits = Edits::new();
                self.update(node, &mut |span, text| edits.replace(span, text));
                edits.render(self.source, self.extent(index))
            }
        };
        match (node.value, node.opcode) {
            (Value::Block(_), _) => {
                text![self.line_ending, self.label_indent, written, self.line_ending]
            }
            (_, Opcode::DebugRecord) => text![indent, "  ", written, self.line_ending],
            _ => text![indent, written, self.line_ending],
        }
    }

    fn text(&self, instruction: Instruction) -> Vec<u8> {
        let function = self.function;
        function.text_with(instruction, |operand| self.numbering.spell(function.value(operand)))
    }

    /// Brings the text of a node up to date.
    fn update(&self, node: &FunctionNode<'a>, write: &mut dyn FnMut(Span, &[u8])) {
        if let Some(number) = self.numbering.changed(node.value)
            && !node.name_span.is_empty()
        {
            write(node.name_span, &text![number]);
        }
        match node.value {
            Value::Block(block) => self.update_predecessors(block, write),
            Value::Instruction(instruction) if node.is_rewritten || node.entries_changed => {
                let (old, new) =
                    (Span::new(node.text_start, node.span.end), self.text(instruction));
                let lost =
                    comments_in(self.source, old).filter(|&it| !contains(&new, &self.source[it]));
                let lost: Vec<u8> = lost
                    .flat_map(|it| {
                        text![self.source[it], self.line_ending, self.instruction_indent]
                    })
                    .collect();
                write(Span::at(node.span.start), &lost);
                write(old, &new);
            }
            _ => {
                for &operand in &node.operands {
                    let (slot, value) = (self.function.slot(operand), self.function.value(operand));
                    if value != slot.written || self.numbering.changed(value).is_some() {
                        let start = node.text_start + slot.span.start;
                        write(
                            Span::new(start, start + slot.span.len()),
                            &self.numbering.spell(value),
                        );
                    }
                }
            }
        }
    }

    fn update_predecessors(&self, block: Block, write: &mut dyn FnMut(Span, &[u8])) {
        let (function, node) = (self.function, self.function.node(block.0));
        let Some(comment) = Predecessors::after(self.source, node.span) else { return };
        let named = |name: Span| function.named(&self.source[name])?.block();
        let mut listed: Vec<_> = comment.names.iter().filter_map(|&name| named(name)).collect();
        let mut actual: Vec<_> = function.predecessors(block).collect();
        actual.sort_unstable_by(|left, right| right.cmp(left));
        listed.sort_unstable_by(|left, right| right.cmp(left));
        let has_erased = listed.iter().any(|&listed| function.is_erased(listed));
        if listed != actual && (node.uses_changed || has_erased) {
            let known: FxHashSet<_> = listed.into_iter().collect();
            actual.sort_by_key(|block| known.contains(block));
            let names = list(actual.iter().map(|&block| self.numbering.spell(block.into())));
            let prefix = if names.is_empty() { Predecessors::NONE } else { Predecessors::SOME };
            return write(comment.span, &text![prefix, names]);
        }
        for &name in &comment.names {
            if let Some(number) = named(name).and_then(|it| self.numbering.changed(it.into())) {
                write(name, &text!["%", number]);
            }
        }
    }
}

/// The blanks before a node that starts its line.
fn own_indent<'a>(source: &'a [u8], node: &FunctionNode) -> Option<&'a [u8]> {
    Some(&source[line_start(source, node.span.start)?..node.span.start])
}

fn instruction_indent<'a>(source: &'a [u8], node: &FunctionNode) -> Option<&'a [u8]> {
    let is_plain = node.value.instruction().is_some() && node.opcode != Opcode::DebugRecord;
    is_plain.then(|| own_indent(source, node))?
}
