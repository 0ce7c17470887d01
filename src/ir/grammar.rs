//! Reads one instruction: where it ends, and where its operands stand.

use super::{Opcode, Role};
use crate::syntax::vocabulary::{CALL_MARKERS, ORDERINGS, is_flag, is_predicate};
use crate::syntax::{Bracket, Kind, Span, Tokens, is_constant_opcode, is_type_keyword};
use std::ops::Range;

/// An operand as written.
#[derive(Clone, Copy)]
pub(super) struct WrittenOperand {
    pub ty: Span,
    pub value: Span,
    pub role: Role,
}

/// What an instruction is, besides its operands.
#[derive(Clone, Copy)]
pub(super) struct InstructionShape {
    pub opcode: Opcode,
    /// The type that stands by itself; for a call, what it returns.
    pub ty: Span,
    /// Where the metadata attachments start, or else the end.
    pub attachments: usize,
    pub has_result: bool,
}

/// A cursor over instructions. A method that returns `None` has stopped at what it cannot read.
pub(super) struct InstructionReader<'t, 'a> {
    pub tokens: &'t Tokens<'a>,
    pub at: usize,
    /// The operands read so far.
    pub operands: Vec<WrittenOperand>,
}

/// The words, besides types, opcodes, flags and predicates, that a parenthesis may follow.
const WITH_PARENTHESES: &str = "addrspace align alignstack allockind allocsize blockaddress byref \
    byval captures dead_on_return denormal_fpenv dereferenceable dereferenceable_or_null \
    elementtype inalloca initializes inrange memory nofpclass preallocated ptrauth range \
    riscv_vls_cc splat sret syncscope target uwtable vscale_range true false null undef poison";

/// Whether the word at `index` is called like a macro of m4 or the C preprocessor.
pub(super) fn is_macro_call(tokens: &Tokens, index: usize) -> bool {
    let word = tokens.text(index);
    tokens.kind(index + 1) == Kind::Open(Bracket::Round)
        && tokens.is_joined(index + 1)
        && !is_type_keyword(word)
        && !is_constant_opcode(word)
        && !is_flag(word)
        && !is_predicate(word)
        && !WITH_PARENTHESES.split(' ').any(|known| known.as_bytes() == word)
}

/// A fork's keywords are in lower case, as LLVM's are. Any other word stands for unknown text.
fn may_be_keyword(word: &[u8]) -> bool {
    !word.iter().any(u8::is_ascii_uppercase)
}

impl<'t, 'a> InstructionReader<'t, 'a> {
    pub fn new(tokens: &'t Tokens<'a>, at: usize) -> Self {
        Self { tokens, at, operands: Vec::new() }
    }

    /// Reads from the opcode to the end of the attachments.
    pub fn instruction(&mut self, is_named: bool) -> Option<InstructionShape> {
        let tokens = self.tokens;
        self.at += usize::from(tokens.is_any(self.at, CALL_MARKERS));
        let opcode = match tokens.kind(self.at) {
            Kind::Word => Opcode::of(tokens.text(self.at)).or_else(|| {
                let starts = is_named || self.starts_line(self.at);
                (starts && may_be_keyword(tokens.text(self.at))).then_some(Opcode::Unknown)
            })?,
            Kind::Hash if self.is_record() => Opcode::DebugRecord,
            _ => return None,
        };
        self.at += 1;
        let ty = self.body(opcode, is_named)?;
        self.options();
        let attachments = tokens.span(self.at - 1).end;
        while tokens.kind(self.at) == Kind::Comma && tokens.kind(self.at + 1) == Kind::Metadata {
            self.at = tokens.value_end(self.at + 2)?;
        }
        let has_result = match opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => &tokens.source()[ty] != b"void",
            Opcode::Store | Opcode::Fence | Opcode::DebugRecord => false,
            Opcode::Unknown => is_named,
            _ => opcode == Opcode::CatchSwitch || !opcode.is_terminator(),
        };
        Some(InstructionShape { opcode, ty, attachments, has_result })
    }

    /// Reads `uselistorder T value, { 1, 0 }`.
    pub fn use_list_order(&mut self) -> Option<InstructionShape> {
        self.at += 1;
        self.typed(Role::Metadata(0))?;
        self.expect(",")?;
        self.at = self.tokens.inside(self.at)?.end + 1;
        let attachments = self.tokens.span(self.at - 1).end;
        Some(InstructionShape {
            opcode: Opcode::Unknown,
            ty: Span::default(),
            attachments,
            has_result: false,
        })
    }

    /// Reads what follows the opcode, and returns the type that stands by itself.
    fn body(&mut self, opcode: Opcode, is_named: bool) -> Option<Span> {
        let tokens = self.tokens;
        match opcode {
            Opcode::Unreachable | Opcode::Fence => {}
            Opcode::Ret
                if tokens.is(self.at, "void") && tokens.type_end(self.at)? == self.at + 1 =>
            {
                self.at += 1;
            }
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call(opcode, is_named),
            Opcode::Phi => return self.phi(),
            Opcode::LandingPad => return self.landing_pad(),
            Opcode::DebugRecord => {
                self.list(Bracket::Round, |reader, index| reader.metadata(index))?;
            }
            Opcode::Unknown => self.unknown()?,
            Opcode::Switch | Opcode::IndirectBr => {
                self.typed_list()?;
                self.eat(",");
                self.bracketed()?;
            }
            Opcode::CatchSwitch
            | Opcode::CatchRet
            | Opcode::CleanupRet
            | Opcode::CatchPad
            | Opcode::CleanupPad => self.funclet(opcode)?,
            Opcode::Alloca | Opcode::Load | Opcode::GetElementPtr => {
                self.flags();
                // Before LLVM 3.7, a load or a GEP started with its pointer.
                let end = tokens.type_end(self.at)?;
                if opcode == Opcode::Alloca || tokens.kind(end) == Kind::Comma {
                    let ty = self.ty()?;
                    self.more_typed()?;
                    return Some(ty);
                }
                self.typed_list()?;
            }
            _ => {
                self.flags();
                let ty = self.typed(Role::Plain)?;
                if opcode.is_cast() || opcode == Opcode::VaArg {
                    self.expect(if opcode == Opcode::VaArg { "," } else { "to" })?;
                    return self.ty();
                } else if opcode.is_binary() || matches!(opcode, Opcode::ICmp | Opcode::FCmp) {
                    self.expect(",")?;
                    self.value(ty, Role::Plain)?;
                } else {
                    self.more_typed()?;
                }
            }
        }
        Some(Span::default())
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.tokens.is(self.at, text);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        if self.eat(text) { Some(()) } else { None }
    }

    fn is_record(&self) -> bool {
        self.tokens.text(self.at).starts_with(b"#dbg_")
    }

    fn starts_line(&self, index: usize) -> bool {
        let tokens = self.tokens;
        index == 0
            || tokens.source()[tokens.span(index - 1).end..tokens.span(index).start]
                .contains(&b'\n')
    }

    fn is_at_macro(&self) -> bool {
        self.tokens.kind(self.at) == Kind::Word && !may_be_keyword(self.tokens.text(self.at))
    }

    /// Skips flags and attributes up to a type.
    fn flags(&mut self) {
        use Kind::*;
        while matches!(
            self.tokens.kind(self.at),
            Word | Number | String | Equals | Hash | Open(Bracket::Round)
        ) && self.tokens.type_end(self.at).is_none()
            && !self.is_at_macro()
        {
            self.at = self.tokens.skip(self.at);
        }
    }

    /// Skips orderings, alignment, an address space and aggregate indices.
    fn options(&mut self) {
        let tokens = self.tokens;
        loop {
            self.at = match (tokens.kind(self.at), tokens.text(self.at + 1)) {
                (Kind::Comma, b"align" | b"addrspace") => tokens.skip(self.at + 2),
                (Kind::Comma, [b'0'..=b'9', ..]) => self.at + 2,
                (Kind::Word, _)
                    if tokens.is_any(self.at, ORDERINGS) || tokens.is(self.at, "singlethread") =>
                {
                    self.at + 1
                }
                (Kind::Word, b"(") if tokens.is(self.at, "syncscope") => tokens.skip(self.at + 1),
                _ => return,
            };
        }
    }

    fn take(&mut self, end: usize) -> Span {
        let start = std::mem::replace(&mut self.at, end);
        self.tokens.span_of(start..end)
    }

    fn ty(&mut self) -> Option<Span> {
        Some(self.take(self.tokens.type_end(self.at)?))
    }

    fn value(&mut self, ty: Span, role: Role) -> Option<()> {
        let value = self.take(self.tokens.value_end(self.at)?);
        self.operands.push(WrittenOperand { ty, value, role });
        Some(())
    }

    fn typed(&mut self, role: Role) -> Option<Span> {
        let ty = self.ty()?;
        if &self.tokens.source()[ty] == b"metadata" && self.tokens.kind(self.at) != Kind::Metadata {
            // Only one level, so that a run of these keywords cannot exhaust the stack.
            let inner = self.ty()?;
            self.value(inner, Role::Metadata(u32::MAX))?;
        } else {
            self.value(ty, role)?;
        }
        Some(ty)
    }

    fn typed_list(&mut self) -> Option<()> {
        self.typed(Role::Plain)?;
        self.more_typed()
    }

    fn more_typed(&mut self) -> Option<()> {
        while self.tokens.kind(self.at) == Kind::Comma
            && self.tokens.type_end(self.at + 1).is_some()
        {
            self.at += 1;
            self.typed(Role::Plain)?;
        }
        Some(())
    }

    /// Calls `item` for each item in brackets. Commas between them are optional, as in a `switch`.
    fn list(
        &mut self,
        bracket: Bracket,
        mut item: impl FnMut(&mut Self, u32) -> Option<()>,
    ) -> Option<()> {
        let opens = self.tokens.kind(self.at) == Kind::Open(bracket);
        let Range { start, end } = self.tokens.inside(self.at).filter(|_| opens)?;
        self.at = start;
        let mut index = 0;
        while self.at < end {
            item(self, index)?;
            self.eat(",");
            index += 1;
        }
        (self.at == end).then(|| self.at += 1)
    }

    fn bracketed(&mut self) -> Option<()> {
        self.list(Bracket::Square, |reader, _| reader.typed(Role::Plain).map(drop))
    }

    fn phi(&mut self) -> Option<Span> {
        self.flags();
        let ty = self.ty()?;
        let mut more = self.eat("[");
        while more {
            self.value(ty, Role::Plain)?;
            self.expect(",")?;
            self.value(Span::default(), Role::Incoming)?;
            self.expect("]")?;
            more = self.tokens.is(self.at + 1, "[") && self.eat(",") && self.eat("[");
        }
        Some(ty)
    }

    fn landing_pad(&mut self) -> Option<Span> {
        let ty = self.ty()?;
        loop {
            if self.eat("catch") || self.eat("filter") || self.eat("personality") {
                self.typed(Role::Plain)?;
            } else if !self.eat("cleanup") {
                return Some(ty);
            }
        }
    }

    fn funclet(&mut self, opcode: Opcode) -> Option<()> {
        if !self.eat("from") && !self.eat("within") {
            return None;
        }
        self.value(Span::default(), Role::Plain)?;
        if !matches!(opcode, Opcode::CatchRet | Opcode::CleanupRet) {
            self.bracketed()?;
        }
        if opcode.is_terminator() {
            self.eat("unwind");
            if !(self.eat("to") && self.eat("caller")) {
                self.typed(Role::Plain)?;
            }
        }
        Some(())
    }

    fn call(&mut self, opcode: Opcode, is_named: bool) -> Option<Span> {
        self.flags();
        let start = self.at;
        self.ty()?;
        let returned = self.returned_type(start..self.at, is_named);
        self.value(Span::default(), Role::Callee)?;
        self.list(Bracket::Round, Self::argument)?;
        self.call_attributes();
        if self.tokens.kind(self.at) == Kind::Open(Bracket::Square) {
            self.list(Bracket::Square, |reader, _| {
                reader.at += 1;
                reader.list(Bracket::Round, |reader, _| reader.typed(Role::Bundle).map(drop))
            })?;
        }
        if opcode != Opcode::Call {
            self.expect("to")?;
            self.typed(Role::Plain)?;
            match self.eat("unwind") {
                true => self.typed(Role::Plain).map(drop)?,
                false => self.bracketed()?,
            }
        }
        Some(returned)
    }

    /// A call shows its result's type, its function type or, before LLVM 3.7, a pointer to that.
    fn returned_type(&self, written: Range<usize>, is_named: bool) -> Span {
        let tokens = self.tokens;
        let is_old = !is_named
            && tokens.kind(written.end - 1) == Kind::Star
            && tokens.kind(written.end.saturating_sub(3)) == Kind::Ellipsis;
        let close = written.end - 1 - usize::from(is_old);
        let parameters = tokens.partner(close).filter(|&open| {
            tokens.kind(close) == Kind::Close(Bracket::Round)
                && !tokens.is_any(open - 1, &["addrspace", "target"])
        });
        tokens.span_of(written.start..parameters.unwrap_or(written.end))
    }

    fn argument(&mut self, index: u32) -> Option<()> {
        let tokens = self.tokens;
        if self.eat("...") {
            return Some(());
        } else if self.eat("metadata") {
            return self.metadata(index);
        }
        let ty = self.ty()?;
        // The value is what ends the argument; attributes stand before it.
        let ends = |end| matches!(tokens.kind(end), Kind::Comma | Kind::Close(_) | Kind::Space);
        while !tokens.value_end(self.at).is_some_and(ends) && !ends(self.at) && !self.is_at_macro()
        {
            self.at = tokens.skip(self.at);
        }
        self.value(ty, Role::Argument(index))
    }

    /// Reads a node, a wrapped value, or a list of wrapped values.
    fn metadata(&mut self, index: u32) -> Option<()> {
        let (tokens, role) = (self.tokens, Role::Metadata(index));
        if tokens.kind(self.at) != Kind::Metadata {
            return self.typed(role).map(drop);
        }
        let bracket = match tokens.text(self.at) {
            b"!DIArgList" => Bracket::Round,
            // Before LLVM 3.6, a local value was wrapped in a node.
            b"!" if tokens.kind(tokens.inside(self.at + 1)?.end - 1) == Kind::Local => {
                Bracket::Curly
            }
            _ => return self.value(Span::default(), role),
        };
        self.at += 1;
        self.list(bracket, |reader, _| reader.typed(role).map(drop))
    }

    fn call_attributes(&mut self) {
        let tokens = self.tokens;
        loop {
            let is_attribute = match tokens.kind(self.at) {
                Kind::Hash => !self.is_record(),
                Kind::String | Kind::Equals | Kind::Number | Kind::Open(Bracket::Round) => true,
                Kind::Word => {
                    let is_unknown_instruction = self.starts_line(self.at)
                        && !self.starts_line(self.at + 1)
                        && tokens.type_end(self.at + 1).is_some();
                    Opcode::of(tokens.text(self.at)).is_none()
                        && !tokens.is_any(self.at, CALL_MARKERS)
                        && !tokens.is(self.at, "to")
                        && !is_unknown_instruction
                        && !self.is_at_macro()
                }
                _ => false,
            };
            if !is_attribute {
                return;
            }
            self.at = tokens.skip(self.at);
        }
    }

    /// Takes the rest of the line, in which a local name that is not an operand's type is a value.
    fn unknown(&mut self) -> Option<()> {
        let tokens = self.tokens;
        let mut end = self.at;
        while end < tokens.len() && !self.starts_line(end) && !tokens.is(end, "}") {
            end = tokens.skip(end);
        }
        while self.at < end {
            let typed = tokens.type_end(self.at).filter(|&value| value < end);
            if typed.is_some_and(|value| tokens.value_end(value).is_some()) {
                self.typed(Role::Plain);
            } else if tokens.kind(self.at) == Kind::Local && tokens.kind(self.at + 1) != Kind::Star
            {
                self.value(Span::default(), Role::Plain);
            } else if matches!(tokens.kind(self.at), Kind::Other | Kind::Comdat) {
                return None;
            } else {
                self.at += 1;
            }
        }
        Some(())
    }
}

/// Whether `text` is one instruction without `%name =`, and without local operands.
pub(crate) fn is_instruction(text: &[u8]) -> bool {
    let tokens = Tokens::of(text);
    let mut reader = InstructionReader::new(&tokens, 0);
    reader.instruction(true).is_some()
        && reader.at == tokens.len()
        && reader.operands.iter().all(|operand| !text[operand.value].starts_with(b"%"))
}
