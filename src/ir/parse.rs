//! From a function's text to its blocks, instructions and uses.

use super::additions::ModuleAdditions;
use super::comments::label_comment;
use super::function::NodeName;
use super::grammar::{InstructionReader, InstructionShape, is_macro_call};
use super::uses::{OperandSlot, OperandTarget};
use super::{Block, Function, Instruction, Module, Name, Opcode, Operand, Parameter, Role, Value};
use crate::syntax::{Kind, Mode, Span, Tokens};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

/// Why a function could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ParseError {
    pub offset: usize,
    pub message: String,
}

impl ParseError {
    fn about(source: &[u8], span: Span, problem: &str) -> Self {
        let message = format!("`{}` {problem}", String::from_utf8_lossy(&source[span]));
        Self { offset: span.start, message }
    }
}

struct FunctionParser<'t, 'a> {
    function: Function<'a>,
    reader: InstructionReader<'t, 'a>,
    next_number: usize,
}

impl<'a> Function<'a> {
    /// Reads the definition at `span` of the module's text.
    pub(crate) fn parse(module: &'a Module<'a>, span: Span) -> Result<Self, ParseError> {
        let tokens = Tokens::new(module.text, span, Mode::Ir);
        let expected = tokens.len() / 8;
        let function = Self {
            module,
            span,
            name: b"",
            nodes: Vec::with_capacity(expected),
            slots: Vec::with_capacity(2 * expected),
            sets: Vec::with_capacity(2 * expected),
            names: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            parameter_count: 0,
            directives: Vec::new(),
            changes: 0,
            touched: Vec::new(),
            name_counts: FxHashMap::default(),
            address_taken: OnceCell::new(),
            needs: ModuleAdditions::default(),
        };
        let mut parser =
            FunctionParser { function, reader: InstructionReader::new(&tokens, 0), next_number: 0 };
        parser.header()?;
        parser.body()?;
        parser.resolve()?;
        parser.refuse_hidden_uses()?;
        Ok(parser.function)
    }

    /// Gives an instruction the text at `span`, with the operands that `reader` found in it.
    /// They name nothing yet.
    pub(super) fn fill(
        &mut self,
        instruction: Instruction,
        span: Span,
        shape: InstructionShape,
        reader: &mut InstructionReader<'_, 'a>,
    ) {
        let source = reader.tokens.source();
        let first = self.slots.len() as u32;
        self.slots.extend(reader.operands.drain(..).map(|operand| OperandSlot {
            user: instruction,
            role: operand.role,
            ty: &source[operand.ty],
            span: Span::new(operand.value.start - span.start, operand.value.end - span.start),
            written: Value::Constant(&source[operand.value]),
            target: OperandTarget::Constant(&source[operand.value]),
        }));
        let operands = (first..self.slots.len() as u32).map(Operand).collect();
        let node = self.node_mut(instruction.0);
        (node.opcode, node.ty, node.operands) = (shape.opcode, &source[shape.ty], operands);
        (node.text, node.attachments) = (&source[span], shape.attachments - span.start);
        (node.entries_changed, node.removed) = (false, 0);
    }
}

impl<'a> FunctionParser<'_, 'a> {
    fn error(&self, index: usize, problem: &str) -> ParseError {
        let tokens = self.reader.tokens;
        ParseError::about(tokens.source(), tokens.span(index.min(tokens.len() - 1)), problem)
    }

    fn header(&mut self) -> Result<(), ParseError> {
        let tokens = self.reader.tokens;
        let name = tokens.outermost(0..tokens.len()).find(|&at| tokens.kind(at) == Kind::Global);
        let parameters = name.and_then(|name| tokens.parenthesized(name + 1));
        let (Some(parameters), Some(body)) = (parameters, tokens.partner(tokens.len() - 1)) else {
            return Err(self.error(0, "starts a function whose brackets do not match"));
        };
        self.function.name = tokens.text(parameters.start - 2);
        for written in tokens.split(parameters) {
            if tokens.kind(written.start) == Kind::Ellipsis {
                continue;
            }
            let end = tokens.type_end(written.start);
            let end = end.ok_or_else(|| self.error(written.start, "is not a type"))?;
            let span = tokens.span_of(written.clone());
            let node = self.function.add_node(|index| Parameter(index).into(), span);
            (node.text, node.ty) = (&tokens.source()[span], tokens.text_of(written.start..end));
            let last = written.end - 1;
            self.define((last >= end && tokens.kind(last) == Kind::Local).then_some(last))?;
            self.function.parameter_count += 1;
        }
        self.reader.at = body + 1;
        Ok(())
    }

    fn body(&mut self) -> Result<(), ParseError> {
        let tokens = self.reader.tokens;
        let end = tokens.len() - 1;
        let mut previous = None;
        while previous.is_none() || self.reader.at < end && !self.at_directive() {
            let block = self.label()?;
            if let Some(previous) = previous.replace(block) {
                self.function.link_block(block, previous);
            }
            loop {
                let instruction = self.instruction()?;
                self.function.link(instruction, block, None);
                if self.function.opcode(instruction).is_terminator() {
                    break;
                }
            }
        }
        while self.reader.at < end {
            let start = self.reader.at;
            let shape = self.at_directive().then(|| self.reader.use_list_order()).flatten();
            let directive = self.add_instruction(start, start, shape)?;
            self.function.directives.push(directive);
        }
        Ok(())
    }

    fn at_directive(&self) -> bool {
        self.reader.tokens.is(self.reader.at, "uselistorder")
    }

    fn label(&mut self) -> Result<Block, ParseError> {
        let (tokens, at) = (self.reader.tokens, self.reader.at);
        let block = Block(self.function.nodes.len() as u32);
        let is_written = tokens.kind(at) == Kind::Label;
        let node = self.function.add_node(|index| Block(index).into(), tokens.span(at));
        if !is_written {
            let gap = Span::new(tokens.span(at - 1).end, tokens.span(at).start);
            (node.span, node.name_span) = label_comment(tokens.source(), gap, self.next_number)
                .unwrap_or((Span::at(gap.end), Span::default()));
        }
        self.reader.at += usize::from(is_written);
        self.define(is_written.then_some(at))?;
        Ok(block)
    }

    fn instruction(&mut self) -> Result<Instruction, ParseError> {
        let (tokens, start) = (self.reader.tokens, self.reader.at);
        let is_named = tokens.kind(start) == Kind::Local && tokens.kind(start + 1) == Kind::Equals;
        let opcode = if is_named { start + 2 } else { start };
        self.reader.at = opcode;
        let shape = self.reader.instruction(is_named);
        let instruction = self.add_instruction(start, opcode, shape)?;
        if is_named || shape.is_some_and(|shape| shape.has_result) {
            self.define(is_named.then_some(start))?;
        }
        Ok(instruction)
    }

    fn add_instruction(
        &mut self,
        start: usize,
        opcode: usize,
        shape: Option<InstructionShape>,
    ) -> Result<Instruction, ParseError> {
        let (tokens, end) = (self.reader.tokens, self.reader.at);
        let shape = shape.filter(|_| end < tokens.len());
        let shape = shape.ok_or_else(|| self.error(end, "was not expected here"))?;
        let instruction = Instruction(self.function.nodes.len() as u32);
        let text = tokens.span_of(opcode..end);
        let kind = |index| Instruction(index).into();
        self.function.add_node(kind, tokens.span_of(start..end)).text_start = text.start;
        self.function.fill(instruction, text, shape, &mut self.reader);
        Ok(instruction)
    }

    /// Names the latest node after a token, or else gives it the next number.
    fn define(&mut self, token: Option<usize>) -> Result<(), ParseError> {
        let tokens = self.reader.tokens;
        let name = token.map_or(Name::Number(self.next_number), |at| Name::of(tokens.text(at)));
        let last = self.function.nodes.len() - 1;
        let node = &mut self.function.nodes[last];
        if let Some(at) = token {
            let Span { start, end } = tokens.span(at);
            node.name_span = match tokens.kind(at) {
                Kind::Label => Span::new(start, end - 1),
                _ => Span::new(start + 1, end),
            };
        }
        node.naming = match name {
            Name::Text(_) => NodeName::Text(&tokens.source()[node.name_span]),
            Name::Number(written) if (self.next_number..u32::MAX as usize).contains(&written) => {
                let gap = written - std::mem::replace(&mut self.next_number, written + 1);
                NodeName::Number { written, gap }
            }
            Name::Number(_) => return Err(self.error(token.unwrap_or(0), "is out of sequence")),
        };
        match self.function.names.insert(name, node.value) {
            Some(_) => Err(self.error(token.unwrap_or(0), "is defined twice")),
            None => Ok(()),
        }
    }

    /// A macro or a substitution may hide a use, without which no edit is safe.
    fn refuse_hidden_uses(&self) -> Result<(), ParseError> {
        let (tokens, function) = (self.reader.tokens, &self.function);
        let start_of = |slot: &OperandSlot| function.node(slot.user.0).text_start + slot.span.start;
        let mut operands = function.slots.iter().map(start_of).peekable();
        for at in tokens.partner(tokens.len() - 1).unwrap_or_default()..tokens.len() {
            match tokens.kind(at) {
                Kind::Word if is_macro_call(tokens, at) => {
                    return Err(self.error(at, "is no keyword, and may be a macro"));
                }
                Kind::Local if tokens.kind(at + 1) != Kind::Equals => {
                    let (start, name) = (tokens.span(at).start, tokens.text(at));
                    while operands.next_if(|&operand| operand < start).is_some() {}
                    let is_address = || at >= 4 && tokens.is(at - 4, "blockaddress");
                    if operands.peek() != Some(&start)
                        && function.named(name).is_some()
                        && !is_address()
                        && !function.module.defines_type(name)
                    {
                        return Err(self.error(at, "is a value, and stands where a type should"));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Links each operand that is a local name to its definition.
    fn resolve(&mut self) -> Result<(), ParseError> {
        let function = &mut self.function;
        for operand in (0..function.slots.len() as u32).map(Operand) {
            let slot = function.slot(operand);
            let value = match slot.written {
                Value::Constant(name @ [b'%', ..]) => function.named(name),
                constant => Some(constant),
            };
            let user = function.node(slot.user.0);
            let wants_block = slot.role == Role::Incoming || slot.ty == b"label";
            let fits = |value: &Value| {
                value.block().is_some() == wants_block || user.opcode == Opcode::Unknown
            };
            let Some(value) = value.filter(fits) else {
                let span =
                    Span::new(user.text_start + slot.span.start, user.text_start + slot.span.end);
                let problem = if value.is_some() { "has the wrong type" } else { "is not defined" };
                return Err(ParseError::about(function.module.text, span, problem));
            };
            function.slots[operand.0 as usize].written = value;
            function.attach(operand, value);
        }
        // Linking the operands was no edit.
        function.nodes.iter_mut().for_each(|node| node.uses_changed = false);
        (function.changes, function.touched) = (0, Vec::new());
        Ok(())
    }
}
