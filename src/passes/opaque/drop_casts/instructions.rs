//! The no-op instructions of one function.

use super::suffixes::variable_for;
use super::{Dropping, NOT_UNDERSTOOD, NoOp, PHI_CAST_DROPPED};
use crate::checks::Sections;
use crate::document::{Document, Origin, Piece, Scope};
use crate::ir::{Function, Instruction, Module, Name, Opcode, ParseError, Renames, Value};
use crate::syntax::{Edits, Span, Tokens, contains, find, line_around, number};
use rustc_hash::FxHashMap;

/// A function with no-op instructions, and what is to become of them.
pub(super) struct Candidate<'a> {
    module: &'a Module<'a>,
    span: Span,
    /// With the instructions that are to go already erased.
    function: Function<'a>,
    pub dropping: Dropping,
    /// The kind of each no-op, by its name as LLVM prints it.
    pub no_ops: FxHashMap<Vec<u8>, NoOp>,
    /// The same, by the variable that LLVM's update scripts make of the name.
    pub variables: FxHashMap<Vec<u8>, NoOp>,
    /// How many of the no-ops that go have a number.
    pub numbered: usize,
    pub renames: Renames,
    /// Where the no-ops stand.
    pub spans: Vec<Span>,
    /// By kind, whether it has one.
    has: [bool; 2],
    /// Where the instructions that go stand.
    erased: Vec<Span>,
    /// Each PHI that used a dropped instruction, with that instruction.
    phis: Vec<(Instruction, Instruction)>,
}

/// A quick test of a statement or pattern, which spares lexing most GEPs and parsing most functions.
pub(super) fn may_be_no_op(text: &[u8]) -> bool {
    if contains(text, "bitcast") {
        let is_real = contains(text, "bitcast <") || contains(text, "bitcast i");
        return !is_real || contains(text, "ptr");
    }
    let operands = text.rsplit(|&byte| byte == b',').map(<[u8]>::trim_ascii);
    let is_index = |operand: &&[u8]| {
        matches!(operand, [b'i', b'0'..=b'9', ..])
            && operand.iter().filter(|&&byte| byte == b' ').count() == 1
    };
    let is_zero = |operand: &[u8]| {
        [" 0", " false", " zeroinitializer"].iter().any(|zero| operand.ends_with(zero.as_bytes()))
    };
    let has_several_instructions =
        find(text, "=").is_some_and(|first| contains(&text[first + 1..], "="));
    has_several_instructions
        || operands
            .skip_while(|operand| operand.starts_with(b"!"))
            .take_while(is_index)
            .all(is_zero)
}

impl<'a> Candidate<'a> {
    /// The candidates among the functions that hold `pieces`, by index of function.
    pub fn find(
        document: &Document,
        sections: &Sections,
        modules: &'a [Module<'a>],
        pieces: &[Piece],
        allowed: Dropping,
    ) -> Vec<Option<Self>> {
        let text = document.text();
        let expects_error = document.expects_error();
        let counts_instructions = document
            .commands()
            .any(|command| command.words.iter().any(|word| contains(&word.value, "debugify")));
        let orders_uses: Vec<_> = document
            .regions()
            .modules
            .iter()
            .map(|module| document.places("uselistorder ").any(|at| module.span.contains(at)))
            .collect();
        let preserves = document.holds("@llvm.preserve.");
        let inputs = pieces.iter().filter(|piece| matches!(piece.origin, Origin::Module(_)));
        let mut indices: Vec<_> =
            inputs.filter_map(|piece| sections.around(piece.span.start)).collect();
        if document.settings().scope == Scope::Checks {
            indices = (0..sections.functions.len()).collect();
        }
        indices.dedup();
        let mut candidates: Vec<_> = sections.functions.iter().map(|_| None).collect();
        for index in indices {
            let subject = &sections.functions[index];
            let is_observed = counts_instructions
                || expects_error
                || orders_uses[subject.module]
                || (preserves && contains(&text[subject.span], "@llvm.preserve."));
            let dropping = if is_observed || document.settings().scope == Scope::Checks {
                Dropping::NOTHING
            } else {
                allowed
            };
            match Self::new(&modules[subject.module], subject.span, dropping) {
                Ok(candidate) => {
                    candidates[index] =
                        Some(candidate).filter(|candidate| !candidate.no_ops.is_empty())
                }
                Err(_) if expects_error => {}
                Err(error) => document.report(&NOT_UNDERSTOOD, error.offset, error.message),
            }
        }
        candidates
    }

    fn new(module: &'a Module<'a>, span: Span, mut dropping: Dropping) -> Result<Self, ParseError> {
        let mut function = Function::parse(module, span)?;
        if function.has_use_list_order() {
            dropping = Dropping::NOTHING;
        }
        let found: Vec<_> = function
            .instructions()
            .filter_map(|instruction| Some((instruction, no_op(&function, instruction)?)))
            .collect();
        let name =
            |instruction| Name::of(&function.name_of(instruction).unwrap_or_default()).spelled("%");
        let no_ops: FxHashMap<Vec<u8>, NoOp> =
            found.iter().map(|&(instruction, kind)| (name(instruction), kind)).collect();
        let variables =
            no_ops.iter().map(|(name, &kind)| (variable_for(&name[1..]), kind)).collect();
        let numbered = no_ops
            .iter()
            .filter(|(name, kind)| dropping.takes(**kind) && number(&name[1..]).is_some())
            .count();
        let going = || {
            found
                .iter()
                .filter(|(_, kind)| dropping.takes(*kind))
                .map(|&(instruction, _)| instruction)
        };
        let users = going()
            .flat_map(|cast| function.uses(cast).iter().map(move |&operand| (operand, cast)));
        let phis = users
            .map(|(operand, cast)| (function.user(operand), cast))
            .filter(|&(user, _)| function.opcode(user) == Opcode::Phi)
            .collect();
        let mut erased = Vec::new();
        for instruction in going() {
            let source =
                function.operands(instruction).next().map(|operand| function.value(operand));
            // In unreachable code, a cast may be its own operand.
            if let Some(source) = source.filter(|&source| source != instruction.into()) {
                function.replace_uses(instruction, source);
                function.erase(instruction);
                erased.push(function.span(instruction));
            }
        }
        Ok(Self {
            module,
            span,
            renames: function.renames(),
            spans: found.iter().map(|&(instruction, _)| function.span(instruction)).collect(),
            has: NoOp::BOTH.map(|kind| found.iter().any(|&(_, own)| own == kind)),
            function,
            dropping,
            no_ops,
            variables,
            numbered,
            erased,
            phis,
        })
    }

    /// Changes what is to go.
    pub fn drop_only(&mut self, dropping: Dropping) {
        if dropping != self.dropping
            && let Ok(again) = Self::new(self.module, self.span, dropping)
        {
            *self = again;
        }
    }

    /// Whether an instruction of this kind stays.
    pub fn keeps(&self, kind: NoOp) -> bool {
        !self.dropping.takes(kind) && self.has[kind as usize]
    }

    pub fn write(&self, document: &Document, edits: &mut Edits) {
        self.function.print(edits);
        // Old releases printed each value's type and count of uses beside it. That goes with the value.
        let text = document.text();
        for &span in &self.erased {
            let comment = Span::new(span.end, line_around(text, span.end).end).trimmed(text);
            if text[comment].starts_with(b"; <")
                && contains(&text[comment], "[#uses=")
                && text[comment].ends_with(b"]")
            {
                edits.delete_statement(text, Span::new(span.start, comment.end));
            }
        }
        for &(phi, cast) in &self.phis {
            let name = self.function.name_of(cast).unwrap_or_default();
            let message =
                format!("this PHI used `{}`, which was dropped", String::from_utf8_lossy(&name));
            document.report(&PHI_CAST_DROPPED, self.function.span(phi).start, message);
        }
    }
}

fn no_op(function: &Function, instruction: Instruction) -> Option<NoOp> {
    let kind = match function.opcode(instruction) {
        Opcode::BitCast => NoOp::Cast,
        Opcode::GetElementPtr => NoOp::ZeroGep,
        _ => return None,
    };
    let mut operands = function.operands(instruction);
    let source = function.operand_type(operands.next()?);
    let does_nothing = match kind {
        NoOp::Cast => opaque_pointer(source)
            .is_some_and(|shape| Some(shape) == opaque_pointer(function.written_type(instruction))),
        NoOp::ZeroGep => {
            let is_zero = |index| {
                function.operand_type(index).starts_with(b"i")
                    && matches!(
                        function.value(index),
                        Value::Constant(b"0" | b"false" | b"zeroinitializer")
                    )
            };
            operands.all(is_zero) && opaque_pointer(source).is_some()
        }
    };
    does_nothing.then_some(kind)
}

/// The tokens of `ptr`, `ptr addrspace(N)` or a vector of them, in a form that compares equal for equal types.
fn opaque_pointer(written: &[u8]) -> Option<Vec<&[u8]>> {
    if written == b"ptr" {
        return Some(Vec::new());
    }
    let tokens = Tokens::of(written);
    let whole = 0..tokens.len();
    match tokens.address_space(whole.clone()).filter(|_| !written.contains(&b'*')) {
        Some(b"0") => Some(Vec::new()),
        Some(_) => Some(whole.map(|index| tokens.text(index)).collect()),
        None => tokens
            .is_pointer_vector(&whole)
            .then(|| whole.map(|index| tokens.text(index)).collect()),
    }
}
