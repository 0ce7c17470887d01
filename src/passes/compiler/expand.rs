//! Turns the constant expressions in a function's operands into instructions.

use crate::ir::local::ConstantOperands;
use crate::ir::{
    Block, Constant, Function, Instruction, Opcode, Operand, Operation, Role, Type, Typed, Value,
    is_instruction, list,
};
use crate::syntax::{Edits, Span, Tokens};
use crate::text;
use rustc_hash::FxHashMap;

/// Why an expression that was wanted is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WhyNotExpanded {
    /// LLVM wants a constant in this place, for this reason.
    Required(&'static str),
    /// It describes a variable's value to a debugger, for which no code should run.
    DebugValue,
    /// No instruction can do what it does, for this reason.
    Inexpressible(&'static str),
}

/// Expands each constant that is or holds an expression for which `wanted` is true.
/// Returns the operands that it had to leave.
pub(super) fn expand<'a>(
    function: &mut Function<'a>,
    wanted: &dyn Fn(&Operation<'a>) -> bool,
) -> Vec<(Operand, WhyNotExpanded)> {
    let instructions: Vec<_> = function.instructions().collect();
    let mut expander =
        ConstantExpander { function, wanted, location: Vec::new(), left: Vec::new() };
    for instruction in instructions {
        expander.operands_of(instruction);
    }
    expander.left
}

struct ConstantExpander<'f, 'a> {
    function: &'f mut Function<'a>,
    wanted: &'f dyn Fn(&Operation<'a>) -> bool,
    /// The `, !dbg` of the instruction whose operands are being expanded.
    location: Vec<u8>,
    left: Vec<(Operand, WhyNotExpanded)>,
}

impl<'a> ConstantExpander<'_, 'a> {
    fn is_wanted(&self, value: Value<'a>) -> bool {
        Constant::any_expression(value, self.wanted)
    }

    /// Expands the wanted constants among the operands of `user`. It recurses once for each level
    /// of brackets in a constant.
    fn operands_of(&mut self, user: Instruction) {
        let is_wanted = |&operand: &Operand| self.is_wanted(self.function.value(operand));
        let operands: Vec<_> = self.function.operands(user).filter(is_wanted).collect();
        if operands.is_empty() {
            return;
        }
        self.location = self.function.location_suffix(user);
        let required = ConstantOperands::of(self.function, user);
        // Equal operands share their code; in a PHI, the entries from one block do.
        let mut made: FxHashMap<(Block, Option<Typed>), Instruction> = FxHashMap::default();
        let is_phi = self.function.opcode(user) == Opcode::Phi;
        for operand in operands {
            let typed = (self.function.operand_type(operand), self.function.value(operand));
            // Splitting an edge has merged its entries into one.
            let Some(text) = typed.1.constant().filter(|_| !typed.1.is_undefined()) else {
                continue;
            };
            if let Some(obstacle) = self.obstacle(operand, text, &required) {
                self.left.push((operand, obstacle));
                continue;
            }
            let place = if is_phi { self.end_of_edge(operand) } else { user };
            let key = (self.function.block_of(place), (!is_phi).then_some(typed));
            let value = *made.entry(key).or_insert_with(|| self.build(typed.0, text, place));
            self.function.set_operand(operand, value);
        }
    }

    /// Why the constant `text` must stay in this operand, if it must.
    fn obstacle(
        &self,
        operand: Operand,
        text: &[u8],
        required: &ConstantOperands,
    ) -> Option<WhyNotExpanded> {
        let function = &*self.function;
        let user = function.user(operand);
        let is_address = function.role(operand) == Role::Metadata(0)
            && (function.is_intrinsic(user, &["dbg.declare"])
                || function.text(user).starts_with(b"#dbg_declare"));
        if function.is_debug(user) && !is_address {
            return Some(WhyNotExpanded::DebugValue);
        } else if let Some(reason) = required.reason(operand).filter(|_| !is_address) {
            return Some(WhyNotExpanded::Required(reason));
        } else if !is_well_formed(&Tokens::of(text)) {
            return Some(WhyNotExpanded::Inexpressible("it is not valid IR"));
        } else if has_own_range(&Tokens::of(text)) {
            return Some(WhyNotExpanded::Inexpressible("an instruction cannot have `inrange`"));
        } else if function.opcode(user) != Opcode::Phi {
            return None;
        }
        let reason = match function.opcode(function.terminator(function.source(operand))) {
            Opcode::CatchSwitch => {
                "the entry comes from a `catchswitch`, whose block holds no code"
            }
            Opcode::Br | Opcode::Switch => return None,
            _ if Constant::may_trap(function.value(operand)) => {
                "it may trap, and its edge cannot be split"
            }
            _ => return None,
        };
        Some(WhyNotExpanded::Inexpressible(reason))
    }

    /// Where the code of a PHI's entry goes. What may trap must run on no other edge.
    fn end_of_edge(&mut self, entry: Operand) -> Instruction {
        let function = &mut *self.function;
        let mut source = function.source(entry);
        if Constant::may_trap(function.value(entry)) && function.jump_target(source).is_none() {
            source = function.split_edge(source, function.block_of(function.user(entry)));
        }
        function.terminator(source)
    }

    /// Adds an instruction, after the code for its operands.
    fn add(&mut self, place: Instruction, name: &[u8], text: Vec<u8>) -> Instruction {
        let instruction = self.function.insert_before(place, name, text![text, self.location]);
        self.operands_of(instruction);
        instruction
    }

    /// Inserts the instructions that compute the constant `text` before `place`, and returns the
    /// last.
    fn build(&mut self, ty: &'a [u8], text: &'a [u8], place: Instruction) -> Instruction {
        let shape = self.function.module().read_type(ty);
        let mut whole = Value::UNDEF;
        match (Constant::read(text), shape) {
            (Constant::Aggregate(lanes), Type::Vector(..)) => {
                for (index, lane) in lanes.into_iter().enumerate() {
                    whole = self.insert_lane(place, (ty, whole), lane, index).into();
                }
            }
            (Constant::Aggregate(fields), _) => {
                self.insert_fields(place, (ty, &mut whole), fields, &mut Vec::new());
            }
            (Constant::Splat(lane), Type::Vector(length, _)) => {
                return self.splat(place, ty, lane[0], text![length]);
            }
            (Constant::Splat(lane), Type::ScalableVector(length, _)) => {
                return self.splat(place, ty, lane[0], text!["vscale x ", length]);
            }
            _ => {
                let tokens = Tokens::of(text);
                let name = if tokens.is(0, "getelementptr") { b"gep" } else { tokens.text(0) };
                return self.add(place, name, as_instruction(&tokens));
            }
        }
        whole.instruction().expect("an aggregate with an expression has an element")
    }

    fn insert_lane(
        &mut self,
        place: Instruction,
        vector: Typed,
        lane: Typed,
        index: usize,
    ) -> Instruction {
        let operands = text![vector.0, " ", vector.1, ", ", lane.0, " ", lane.1, ", i32 ", index];
        self.add(place, b"vector", text!["insertelement ", operands])
    }

    fn splat(
        &mut self,
        place: Instruction,
        ty: &[u8],
        lane: Typed,
        length: Vec<u8>,
    ) -> Instruction {
        let first = self.insert_lane(place, (ty, Value::UNDEF), lane, 0);
        let mask = text!["<", length, " x i32> zeroinitializer"];
        self.add(
            place,
            b"splat",
            text!["shufflevector ", ty, " ", first, ", ", ty, " undef, ", mask],
        )
    }

    /// Nested structs and arrays are flattened: `path` holds the indices that lead to `fields`.
    fn insert_fields(
        &mut self,
        place: Instruction,
        (ty, whole): (&[u8], &mut Value<'a>),
        fields: Vec<Typed<'a>>,
        path: &mut Vec<Vec<u8>>,
    ) {
        for (index, (field_type, field)) in fields.into_iter().enumerate() {
            path.push(text![index]);
            let is_vector =
                matches!(self.function.module().read_type(field_type), Type::Vector(..));
            match field
                .constant()
                .filter(|_| !is_vector && self.is_wanted(field))
                .map(Constant::read)
            {
                Some(Constant::Aggregate(inner)) => {
                    self.insert_fields(place, (ty, whole), inner, path)
                }
                _ => {
                    let operands =
                        text![ty, " ", whole, ", ", field_type, " ", field, ", ", list(&*path)];
                    *whole = self.add(place, b"aggregate", text!["insertvalue ", operands]).into();
                }
            }
            path.pop();
        }
    }
}

/// Whether each expression among the tokens reads as an instruction once it is unwrapped.
fn is_well_formed(tokens: &Tokens) -> bool {
    (0..tokens.len()).all(|opcode| {
        tokens.expression_operands(opcode).is_none_or(|operands| {
            let expression = Tokens::of(tokens.text_of(opcode..operands.end + 1));
            has_own_range(&expression) || is_instruction(&as_instruction(&expression))
        })
    })
}

/// Whether the outermost expression has `inrange`, before its parentheses or on an index.
fn has_own_range(tokens: &Tokens) -> bool {
    tokens.expression_operands(0).is_some_and(|operands| {
        (0..operands.start).chain(tokens.outermost(operands)).any(|at| tokens.is(at, "inrange"))
    })
}

/// An expression without its parentheses, and without the second type where an instruction has one.
fn as_instruction(tokens: &Tokens) -> Vec<u8> {
    let operands = tokens.expression_operands(0).unwrap_or_default();
    let mut edits = Edits::new();
    let has_one_type =
        |opcode: Opcode| opcode.is_binary() || matches!(opcode, Opcode::ICmp | Opcode::FCmp);
    if Opcode::of(tokens.text(0)).is_some_and(has_one_type)
        && let Some(second) = tokens.split(operands.clone()).get(1)
        && let Some(value) = tokens.type_end(second.start)
    {
        edits.delete(Span::new(tokens.span(second.start).start, tokens.span(value).start));
    }
    let head = tokens.text_of(0..operands.start.saturating_sub(1));
    text![head, " ", edits.render(tokens.source(), tokens.span_of(operands))]
}
