//! Finds the no-op instructions in a module's functions, and erases them.

use super::suffixes::in_variable;
use super::{KindsToDrop, NOT_UNDERSTOOD, NoOpKind, PHI_CAST_DROPPED};
use crate::checks::Sections;
use crate::document::{Document, Origin, Piece, Scope};
use crate::ir::{Function, Instruction, Module, Name, Opcode, ParseError, Renames, Value};
use crate::syntax::{Edits, Span, Tokens, contains, find, line_around, number};
use crate::testfile::RunCommand;

/// A function with no-op instructions, and what is to become of them.
pub(super) struct FunctionWithNoOps<'a> {
    module: &'a Module<'a>,
    span: Span,
    pub dropping: KindsToDrop,
    /// Sorted by the variables that LLVM's update scripts make of their names.
    no_ops: Box<[NoOpInstruction]>,
    /// For each [`NoOpKind`], whether the function has one.
    has: [bool; 2],
    /// For each [`NoOpKind`], whether an unused one is the only use of its operand.
    pub keeps_alive: [bool; 2],
    /// How many of the no-ops that go have a number.
    pub numbered: usize,
    pub renames: Renames,
    /// The function without its no-ops. None if that was freed to save memory.
    edited: Option<Box<EditedFunction<'a>>>,
}

struct NoOpInstruction {
    /// As LLVM prints it.
    name: Box<[u8]>,
    kind: NoOpKind,
    span: Span,
}

/// A function without the instructions that are to go.
struct EditedFunction<'a> {
    function: Function<'a>,
    /// Where they stood.
    erased: Vec<Span>,
    /// Each PHI that used one, with that instruction.
    phis: Vec<(Instruction, Instruction)>,
}

/// A parsed function takes many times the memory of its text. Past this many bytes of them, each
/// is parsed again when it is written.
const MOST_KEPT_PARSED: usize = 1 << 19;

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
            && !contains(operand, "* ")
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

impl<'a> FunctionWithNoOps<'a> {
    /// For each function of the file, its no-ops, if it holds one of `pieces` and has any.
    pub fn find(
        document: &Document,
        sections: &Sections,
        modules: &'a [Module<'a>],
        pieces: &[Piece],
        allowed: KindsToDrop,
    ) -> Vec<Option<Box<Self>>> {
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
        // A script may turn a comment into code, or write a use of its own.
        let is_script = |it: &RunCommand| matches!(it.name(), b"sed" | b"awk" | b"m4" | b"cpp");
        let is_template = document
            .commands()
            .any(|it| is_script(it) && it.words.iter().any(|word| word.value == b"%s"));
        let preserves = document.holds("@llvm.preserve.");
        let inputs = pieces.iter().filter(|piece| matches!(piece.origin, Origin::Module(_)));
        let mut indices: Vec<_> =
            inputs.filter_map(|piece| sections.around(piece.span.start)).collect();
        if document.settings().scope == Scope::Checks {
            indices = (0..sections.functions.len()).collect();
        }
        indices.dedup();
        let mut candidates: Vec<_> = sections.functions.iter().map(|_| None).collect();
        let mut parsed = 0;
        for index in indices {
            let subject = &sections.functions[index];
            let is_observed = counts_instructions
                || is_template
                || expects_error
                || orders_uses[subject.module]
                || (preserves && contains(&text[subject.span], "@llvm.preserve."));
            let dropping = if is_observed || document.settings().scope == Scope::Checks {
                KindsToDrop::NOTHING
            } else {
                allowed
            };
            match Self::new(&modules[subject.module], subject.span, dropping) {
                Ok(candidate) if candidate.no_ops.is_empty() => {}
                Ok(mut candidate) => {
                    candidate.edited.take_if(|_| parsed > MOST_KEPT_PARSED);
                    parsed += subject.span.len();
                    candidates[index] = Some(Box::new(candidate));
                }
                Err(_) if expects_error => {}
                Err(error) => document.report(&NOT_UNDERSTOOD, error.offset, error.message),
            }
        }
        candidates
    }

    fn new(
        module: &'a Module<'a>,
        span: Span,
        mut dropping: KindsToDrop,
    ) -> Result<Self, ParseError> {
        let mut function = Function::parse(module, span)?;
        if function.has_use_list_order() {
            dropping = KindsToDrop::NOTHING;
        }
        // LLVM reads typed pointers that stay as `ptr`, and prints their casts.
        let shape = if dropping == KindsToDrop::NOTHING { any_pointer } else { opaque_pointer };
        let found: Vec<_> = function
            .instructions()
            .filter_map(|instruction| Some((instruction, no_op(&function, instruction, shape)?)))
            .collect();
        let describe = |&(instruction, kind): &(Instruction, NoOpKind)| {
            let name = Name::of(&function.name_of(instruction).unwrap_or_default()).spelled("%");
            NoOpInstruction { name: name.into(), kind, span: function.span(instruction) }
        };
        let mut no_ops: Box<[NoOpInstruction]> = found.iter().map(describe).collect();
        no_ops.sort_by(|left, right| left.variable().cmp(right.variable()));
        let is_numbered =
            |it: &&NoOpInstruction| dropping.takes(it.kind) && number(&it.name[1..]).is_some();
        let numbered = no_ops.iter().filter(is_numbered).count();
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
        let mut unused = Vec::new();
        for &(instruction, kind) in found.iter().filter(|(_, kind)| dropping.takes(*kind)) {
            let source =
                function.operands(instruction).next().map(|operand| function.value(operand));
            // In unreachable code, a cast may be its own operand.
            if let Some(source) = source.filter(|&source| source != instruction.into()) {
                if function.uses(instruction).is_empty() {
                    unused.push((kind, source));
                }
                function.replace_uses(instruction, source);
                function.erase(instruction);
                erased.push(function.span(instruction));
            }
        }
        let has = NoOpKind::BOTH.map(|kind| no_ops.iter().any(|found| found.kind == kind));
        let is_left_unused = |source| match source {
            Value::Constant(written) => written.starts_with(b"@"),
            _ => !function.is_erased(source) && function.uses(source).is_empty(),
        };
        let keeps_alive = NoOpKind::BOTH
            .map(|kind| unused.iter().any(|&(own, source)| own == kind && is_left_unused(source)));
        let renames = function.renames();
        let edited = Some(Box::new(EditedFunction { function, erased, phis }));
        Ok(Self { module, span, dropping, no_ops, has, keeps_alive, numbered, renames, edited })
    }

    /// The no-ops whose names give this variable.
    fn with_variable(
        &self,
        variable: impl Iterator<Item = u8> + Clone,
    ) -> impl Iterator<Item = &NoOpInstruction> {
        let first = self.no_ops.partition_point(|it| it.variable().lt(variable.clone()));
        self.no_ops[first..].iter().take_while(move |it| it.variable().eq(variable.clone()))
    }

    /// The kind of the no-op `%name`, if there is one.
    pub fn kind_of(&self, name: &[u8]) -> Option<NoOpKind> {
        let mut alike = self.with_variable(name.iter().skip(1).copied().map(in_variable));
        alike.find(|found| *found.name == *name).map(|found| found.kind)
    }

    /// The kind of the no-op for which a script would write `[[variable]]`, if there is one.
    pub fn kind_of_variable(&self, variable: &[u8]) -> Option<NoOpKind> {
        self.with_variable(variable.iter().copied()).next().map(|found| found.kind)
    }

    /// Where the no-ops stand, in any order.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.no_ops.iter().map(|found| found.span)
    }

    /// Changes what is to go.
    pub fn drop_only(&mut self, dropping: KindsToDrop) {
        if dropping != self.dropping
            && let Ok(mut again) = Self::new(self.module, self.span, dropping)
        {
            again.edited.take_if(|_| self.edited.is_none());
            *self = again;
        }
    }

    /// Whether an instruction of this kind stays.
    pub fn keeps(&self, kind: NoOpKind) -> bool {
        !self.dropping.takes(kind) && self.has[kind as usize]
    }

    pub fn write(self, document: &Document, edits: &mut Edits) {
        let again = || Self::new(self.module, self.span, self.dropping).ok()?.edited;
        if let Some(edited) = self.edited.or_else(again) {
            edited.write(document, edits);
        }
    }
}

impl NoOpInstruction {
    fn variable(&self) -> impl Iterator<Item = u8> {
        self.name[1..].iter().copied().map(in_variable)
    }
}

impl EditedFunction<'_> {
    fn write(&self, document: &Document, edits: &mut Edits) {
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

fn no_op(
    function: &Function,
    instruction: Instruction,
    shape: fn(&[u8]) -> Option<Vec<&[u8]>>,
) -> Option<NoOpKind> {
    let kind = match function.opcode(instruction) {
        Opcode::BitCast => NoOpKind::Cast,
        Opcode::GetElementPtr => NoOpKind::ZeroGep,
        _ => return None,
    };
    let mut operands = function.operands(instruction);
    let source = function.operand_type(operands.next()?);
    let does_nothing = match kind {
        NoOpKind::Cast => {
            shape(source).is_some_and(|own| Some(own) == shape(function.written_type(instruction)))
        }
        NoOpKind::ZeroGep => {
            let is_zero = |index| {
                function.operand_type(index).starts_with(b"i")
                    && matches!(
                        function.value(index),
                        Value::Constant(b"0" | b"false" | b"zeroinitializer")
                    )
            };
            operands.all(is_zero) && shape(source).is_some()
        }
    };
    does_nothing.then_some(kind)
}

/// As [`opaque_pointer`], and for a typed pointer its address space.
fn any_pointer(written: &[u8]) -> Option<Vec<&[u8]>> {
    if !written.ends_with(b"*") {
        return opaque_pointer(written);
    }
    let tokens = Tokens::of(written);
    let space = tokens.address_space_before(tokens.len() - 1);
    Some(space.into_iter().flatten().map(|index| tokens.text(index)).collect())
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
