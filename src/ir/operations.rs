//! What an instruction computes: its type, its flags and, for a GEP, its offset.

use super::{
    Constant, Function, Instruction, Integer, Module, Opcode, Operation, Role, Type, Typed, Value,
};
use crate::syntax::{Edits, Kind, Lexer, Mode, Span, Tokens, number};

/// How far a GEP moves its pointer, in bytes modulo 2^64.
#[derive(Default)]
pub(crate) struct GepOffset<'a> {
    pub constant: u64,
    /// Each index that is no literal, with what one step of it adds.
    pub scaled: Vec<(Typed<'a>, u64)>,
}

impl<'a> Module<'a> {
    /// The type that each index of a GEP after the first selects from, as far as that is known.
    pub(crate) fn indexed_types(&self, gep: &Operation<'a>) -> Vec<Type<'a>> {
        let mut ty = Some(gep.ty);
        let step = |&index: &Typed<'a>| {
            let outer = self.read_type(ty?);
            ty = outer
                .element(Integer::read_splat(index).map_or(usize::MAX, |it| it.unsigned as usize));
            Some(outer)
        };
        gep.operands.iter().skip(2).map_while(step).collect()
    }

    /// The offset of a scalar GEP whose types all have a fixed size.
    pub(crate) fn offset(&self, gep: &Operation<'a>) -> Option<GepOffset<'a>> {
        let Type::Pointer(_) = self.read_type(gep.operands.first()?.0) else { return None };
        let (mut offset, mut ty) = (GepOffset::default(), gep.ty);
        for (position, &index) in gep.operands[1..].iter().enumerate() {
            super::integer_width(index.0)?;
            let literal = Integer::read(index);
            if position > 0 {
                let outer = self.read_type(ty);
                if let Type::Struct(..) = outer {
                    let field = literal?.unsigned as usize;
                    offset.constant =
                        offset.constant.wrapping_add(*self.layout(ty)?.offsets.get(field)?);
                    ty = outer.element(field)?;
                    continue;
                }
                ty = outer.element(0)?;
                // Releases disagree on the distance between lanes that have padding.
                let is_padded = self.layout(ty).is_some_and(|lane| lane.bits != 8 * lane.size);
                if is_padded && !matches!(outer, Type::Array(..)) {
                    return None;
                }
            }
            let stride = self.layout(ty)?.size;
            match literal.map(|literal| stride.wrapping_mul(literal.signed() as u64)) {
                Some(bytes) => offset.constant = offset.constant.wrapping_add(bytes),
                None if stride > 0 => offset.scaled.push((index, stride)),
                None => {}
            }
        }
        Some(offset)
    }
}

impl<'a> Function<'a> {
    /// The value of the operand with this index, or `undef` past the last.
    pub fn operand(&self, instruction: Instruction, index: usize) -> Value<'a> {
        self.typed_operand(instruction, index).1
    }

    pub(crate) fn typed_operand(&self, instruction: Instruction, index: usize) -> Typed<'a> {
        let operand = self.operands(instruction).nth(index);
        operand.map_or((b"", Value::UNDEF), |it| (self.operand_type(it), self.value(it)))
    }

    /// The instruction that gives `value`, if it has this opcode.
    pub fn defined_by(&self, value: Value<'a>, opcode: Opcode) -> Option<Instruction> {
        value.instruction().filter(|&instruction| self.opcode(instruction) == opcode)
    }

    /// What an instruction or a constant expression computes.
    pub(crate) fn operation(&self, value: impl Into<Value<'a>>) -> Option<Operation<'a>> {
        match value.into() {
            Value::Instruction(instruction) => Some(Operation {
                opcode: self.opcode(instruction),
                ty: self.written_type(instruction),
                operands: (self.operands(instruction))
                    .map(|operand| (self.operand_type(operand), self.value(operand)))
                    .collect(),
            }),
            Value::Constant(text) if let Constant::Expression(operation) = Constant::read(text) => {
                Some(operation)
            }
            _ => None,
        }
    }

    /// The type of a local value, where its definition or a use of it shows one.
    pub fn type_of(&self, value: impl Into<Value<'a>>) -> Option<&'a [u8]> {
        let value = value.into();
        let node = &self.nodes[value.node()?];
        let first = || self.operands(value.instruction()?).next().map(|it| self.operand_type(it));
        let shown = match node.opcode {
            Opcode::Alloca | Opcode::GetElementPtr => None,
            Opcode::CatchPad | Opcode::CleanupPad | Opcode::CatchSwitch => Some(&b"token"[..]),
            Opcode::Select => Some(self.typed_operand(value.instruction()?, 1).0),
            Opcode::FNeg | Opcode::Freeze | Opcode::InsertElement | Opcode::InsertValue => first(),
            opcode if opcode.is_binary() => first(),
            _ => Some(node.ty),
        };
        let users = self.uses(value).iter().chain(self.mentions(value));
        let typed =
            users.filter(|&&it| self.role(it) != Role::Callee).map(|&it| self.operand_type(it));
        shown.into_iter().chain(typed).find(|ty| !ty.is_empty())
    }

    /// The words from an instruction's start up to its first bracket, name or comma, such as
    /// `tail`, `nsw`, `volatile` or a comparison's predicate.
    pub fn keywords(&self, instruction: Instruction) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let text = self.node(instruction.0).text;
        Lexer::new(text, Span::new(0, text.len()), Mode::Ir)
            .filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment))
            .take_while(|token| token.kind == Kind::Word)
            .map(move |token| &text[token.span()])
    }

    /// Whether `word` is among an instruction's [`Self::keywords`].
    pub fn has_keyword(&self, instruction: Instruction, word: &str) -> bool {
        self.keywords(instruction).any(|keyword| keyword == word.as_bytes())
    }

    /// The tokens of an instruction as it was read, whose operands may since have changed.
    pub(super) fn tokens(&self, instruction: Instruction) -> Tokens<'a> {
        let node = self.node(instruction.0);
        Tokens::of(&node.text[..node.attachments])
    }

    /// An instruction as it was read, without its attachments and with `_` for each operand.
    pub(crate) fn text_without_operands(&self, instruction: Instruction) -> Vec<u8> {
        let (node, mut edits) = (self.node(instruction.0), Edits::new());
        for operand in self.operands(instruction) {
            edits.replace(self.slot(operand).span, "_");
        }
        edits.render(node.text, Span::new(0, node.attachments))
    }

    /// The indices of an `extractvalue` or an `insertvalue`.
    pub(crate) fn aggregate_indices(&self, instruction: Instruction) -> Vec<usize> {
        if !matches!(self.opcode(instruction), Opcode::ExtractValue | Opcode::InsertValue) {
            return Vec::new();
        }
        let tokens = self.tokens(instruction);
        tokens
            .split(0..tokens.len())
            .into_iter()
            .filter_map(|it| number(tokens.text_of(it)))
            .collect()
    }

    /// The address space of what an `alloca` gives.
    pub(crate) fn alloca_address_space(&self, alloca: Instruction) -> usize {
        let tokens = self.tokens(alloca);
        let parts = tokens.split(0..tokens.len());
        let written = parts.iter().find(|part| tokens.is(part.start, "addrspace"));
        written.and_then(|part| number(tokens.text(part.start + 2))).unwrap_or(0)
    }

    /// The number after `, align` in an `alloca` or a memory access.
    pub fn alignment(&self, instruction: Instruction) -> Option<u64> {
        let tokens = self.tokens(instruction);
        number(tokens.text(tokens.find_all("align").last()? + 1)).map(|bytes| bytes as u64)
    }

    /// Writes the alignment of an `alloca` or a memory access.
    pub fn set_alignment(&mut self, instruction: Instruction, bytes: u64) {
        self.edit(instruction, |tokens, edits| align(tokens, bytes, edits));
    }
}

/// Sets the `, align N` among the tokens of an instruction or a global variable.
pub(super) fn align(tokens: &Tokens, bytes: u64, edits: &mut Edits) {
    let mut commas = tokens.outermost(0..tokens.len()).filter(|&at| tokens.kind(at) == Kind::Comma);
    let place = commas.find(|&comma| {
        tokens.is_any(comma + 1, &["align", "addrspace"])
            || tokens.kind(comma + 1) == Kind::Metadata
    });
    let attribute_group = || (0..tokens.len()).find(|&at| tokens.kind(at) == Kind::Hash);
    match place.or_else(attribute_group).unwrap_or(tokens.len()) {
        at if tokens.is(at + 1, "align") => edits.replace(tokens.span(at + 2), bytes.to_string()),
        at => edits.insert(tokens.span(at - 1).end, format!(", align {bytes}")),
    }
}
