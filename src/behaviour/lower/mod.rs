//! From a function's text to its [`LoweredFunction`]: the whole of it, or a reason.

mod attributes;
mod calls;
mod constants;
mod instructions;
mod stack;
mod types;

use super::form::{FlatType, GlobalObject, InstructionKind, LoweredBlock, LoweredFunction};
use super::form::{LoweredInstruction, StackObject, ValueRule};
use crate::ir::{Block, Dominators, Function, Instruction, Module, Opcode, Value};
use crate::semantics::{InstructionFlags, Number, ScalarType};
use crate::syntax::{Span, number};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A function with more instructions, `alloca`s or globals is not judged.
const MOST_INSTRUCTIONS: usize = 20_000;
pub(super) const MOST_OBJECTS: usize = 2000;

pub(super) enum LoweringError {
    /// LLVM would reject what stands at this offset.
    Invalid(usize, String),
    Unsupported(&'static str),
}

type Lowered<T> = Result<T, LoweringError>;

/// Any bytes as text, in such a way that different bytes give different text.
fn text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

struct Lowering<'a> {
    module: &'a Module<'a>,
    /// The module of the function that this one is compared with.
    other: &'a Module<'a>,
    vscale: Option<u64>,
    /// The instruction at hand, for errors.
    place: Span,
    /// The register and the type of each value.
    registers: FxHashMap<Value<'a>, (usize, &'a [u8])>,
    types: FxHashMap<&'a [u8], Rc<FlatType>>,
    nodes: FxHashMap<&'a [u8], String>,
    distinct_nodes: usize,
    /// How deep in a type or a metadata node the work is.
    depth: usize,
    is_too_deep: bool,
    stack: Vec<StackObject>,
    globals: BTreeMap<String, GlobalObject>,
    /// The key, type and text of each constant whose contents are still to be lowered.
    unread_constants: Vec<(String, &'a [u8], &'a [u8])>,
    assumptions: BTreeMap<(String, String), usize>,
}

/// With `vscale`, scalable vectors have that many times their least length. Without, they are opaque.
pub(super) fn lower<'a>(
    function: &Function<'a>,
    other: &'a Module<'a>,
    vscale: Option<u64>,
) -> Lowered<LoweredFunction> {
    if function.instructions().nth(MOST_INSTRUCTIONS).is_some() {
        return Err(LoweringError::Unsupported("it is too large"));
    }
    let lowering = Lowering {
        module: function.module(),
        other,
        vscale,
        place: function.definition(),
        registers: FxHashMap::default(),
        types: FxHashMap::default(),
        nodes: FxHashMap::default(),
        distinct_nodes: 0,
        depth: 0,
        is_too_deep: false,
        stack: Vec::new(),
        globals: BTreeMap::new(),
        unread_constants: Vec::new(),
        assumptions: BTreeMap::new(),
    };
    lowering.function(function)
}

/// Where a block may go. A branch on a literal goes one way, and any other has its `false` first.
fn successors(function: &Function, block: Block) -> Vec<Block> {
    match function.branch(block) {
        Some((Value::Constant(b"true"), [yes, _])) => vec![yes],
        Some((Value::Constant(b"false"), [_, no])) => vec![no],
        Some((_, [yes, no])) => vec![no, yes],
        None => function.successors(block).collect(),
    }
}

fn reverse_post_order(function: &Function) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([function.entry()]));
    let mut path = vec![(function.entry(), successors(function, function.entry()).into_iter())];
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|&next| seen.insert(next)) {
            Some(next) => path.push((next, successors(function, next).into_iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

fn mark_loops(blocks: &mut [LoweredBlock]) {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|&next| predecessors[next].push(index));
    }
    for header in 0..blocks.len() {
        let mut waiting: Vec<_> = predecessors[header].iter().filter(|&&it| it >= header).collect();
        blocks[header].is_loop_header = !waiting.is_empty();
        let mut seen = FxHashSet::default();
        while let Some(&block) = waiting.pop() {
            blocks[header].has_other_entries |= block < header;
            blocks[block].is_in_loop |= block > 0;
            if block != header && seen.insert(block) {
                waiting.extend(&predecessors[block]);
            }
        }
    }
}

impl<'a> Lowering<'a> {
    fn invalid(&self, message: impl Into<String>) -> LoweringError {
        LoweringError::Invalid(self.place.start, message.into())
    }

    fn function(mut self, function: &Function<'a>) -> Lowered<LoweredFunction> {
        let symbol = function.symbol().ok_or_else(|| self.invalid("the header cannot be read"))?;
        let header = self.module.function_header(symbol);
        let header = header.ok_or_else(|| self.invalid("the header has no result type"))?;
        let result = self.flat_type(header.result_type);
        let of_result = self.attributes(&[&header.result], Some(&result), "the result");
        let own = self.attributes(&[&header.function], None, "the function");
        let is_big_endian = self.module.data_layout().is_big_endian;
        let mut interface: BTreeSet<_> = of_result.fixed.into_iter().chain(own.fixed).collect();
        interface.insert(format!("result {}", result.name));
        interface.extend(symbol.is_variadic.then(|| "...".to_owned()));
        interface.extend(is_big_endian.then(|| "big-endian layout".to_owned()));
        let mut promises: BTreeSet<_> =
            of_result.promises.into_iter().chain(own.promises).collect();

        let (mut parameters, mut parameter_names) = (Vec::new(), Vec::new());
        for (parameter, attributes) in function.parameters().zip(&symbol.parameters) {
            let (index, ty) = (parameter.index(), function.type_of(parameter).unwrap_or_default());
            self.registers.insert(parameter.into(), (index, ty));
            let mut lowered = self.operand((ty, parameter.into()))?;
            let meaning =
                self.attributes(&[attributes], Some(&lowered.ty), &format!("parameter {index}"));
            let fixed = meaning.fixed.iter().chain([&lowered.ty.name]);
            interface.extend(fixed.map(|it| format!("{it} on parameter {index}")));
            promises.extend(meaning.promises.iter().map(|it| format!("{it} on parameter {index}")));
            lowered.rules = meaning.rules;
            parameters.push(lowered);
            parameter_names.push(
                String::from_utf8_lossy(&function.name_of(parameter).unwrap_or_default())
                    .into_owned(),
            );
        }

        let blocks = self.blocks(function, &result)?;
        self.read_constants()?;
        if self.is_too_deep
            || self.stack.len().max(self.globals.len()).max(parameters.len()) > MOST_OBJECTS
        {
            return Err(LoweringError::Unsupported("it is too large"));
        }
        let vscale_range = header.function.get("vscale_range").and_then(|range| {
            let mut bounds = range.split(|&byte| byte == b',').map(|it| number(it.trim_ascii()));
            let least = bounds.next()??;
            Some([least, bounds.next().flatten().unwrap_or(least)].map(|it| it as u64))
        });
        let mut lowered = LoweredFunction {
            parameters,
            parameter_names,
            result_rules: of_result.rules,
            blocks,
            registers: self.registers.len(),
            stack: self.stack,
            globals: self.globals,
            memory: attributes::memory_effects(&header.function),
            has_other_floats: interface
                .iter()
                .any(|it| it.starts_with("denormal") && !it.contains("ieee,ieee")),
            interface,
            promises,
            assumptions: self.assumptions,
            vscale_range,
            is_big_endian,
            is_null_valid: header
                .function
                .has_any(&["null_pointer_is_valid", "\"null-pointer-is-valid\""]),
        };
        stack::rank_shared_objects(&mut lowered);
        Ok(lowered)
    }

    fn blocks(&mut self, function: &Function<'a>, result: &FlatType) -> Lowered<Vec<LoweredBlock>> {
        let order = reverse_post_order(function);
        let numbers: FxHashMap<Block, usize> = order.iter().copied().zip(0..).collect();
        let empty = |&block: &Block| LoweredBlock {
            successors: successors(function, block).iter().map(|next| numbers[next]).collect(),
            ..LoweredBlock::default()
        };
        let mut blocks: Vec<_> = order.iter().map(empty).collect();
        let is_code = |&it: &Instruction| {
            function.opcode(it) != Opcode::DebugRecord && !function.is_intrinsic(it, &["dbg"])
        };
        for instruction in order.iter().flat_map(|&it| function.instructions_in(it)).filter(is_code)
        {
            let register = (self.registers.len(), self.result_type(function, instruction));
            self.registers.insert(instruction.into(), register);
        }
        mark_loops(&mut blocks);
        let dominators = Dominators::new(function);
        for (&block, lowered) in order.iter().zip(&mut blocks) {
            let sources: FxHashSet<_> =
                (function.predecessors(block)).filter(|it| numbers.contains_key(it)).collect();
            for instruction in function.instructions_in(block).filter(is_code) {
                self.place = function.span(instruction);
                self.check_dominance(function, instruction, &dominators)?;
                let (register, ty) = self.registers[&instruction.into()];
                let mut one = match function.opcode(instruction) {
                    Opcode::Phi => self.phi(function, instruction, &sources, &numbers)?,
                    Opcode::Br | Opcode::Switch => self.switch(function, instruction, lowered)?,
                    Opcode::Load | Opcode::GetElementPtr
                        if function.written_type(instruction).is_empty() =>
                    {
                        return Err(LoweringError::Unsupported("it is written for LLVM 3.6"));
                    }
                    opcode if opcode.is_call() => self.call(function, instruction, ty)?,
                    _ => self.instruction(function, instruction, ty, lowered.is_in_loop)?,
                };
                let returned = one.operands.first().map_or("void", |operand| &operand.ty.name);
                if one.kind == InstructionKind::Return && returned != result.name {
                    return Err(self.invalid(format!("the function returns `{}`", result.name)));
                }
                let attached =
                    self.attachments(function, instruction, &one.ty, &format!("`{}`", one.name));
                one.rules.splice(..0, attached.rules);
                one.promises.extend(attached.promises);
                lowered.instructions.push(LoweredInstruction { register, ..one });
            }
        }
        Ok(blocks)
    }

    fn check_dominance(
        &self,
        function: &Function<'a>,
        user: Instruction,
        dominators: &Dominators,
    ) -> Lowered<()> {
        let is_phi = function.opcode(user) == Opcode::Phi;
        for operand in function.operands(user) {
            let Some(definition) = function.value(operand).instruction() else { continue };
            let home = function.block_of(definition);
            let place = if is_phi { function.source(operand) } else { function.block_of(user) };
            let is_later = !is_phi && home == place && definition >= user;
            let is_reached = self.registers.contains_key(&function.terminator(place).into());
            if is_reached && (is_later || !dominators.dominates(home, place)) {
                return Err(self.invalid("an operand is not defined on every path to here"));
            }
        }
        let follows_code =
            function.previous(user).is_some_and(|it| function.opcode(it) != Opcode::Phi);
        if is_phi && (follows_code || function.block_of(user) == function.entry()) {
            return Err(self.invalid("a PHI is not at the start of a block that is branched to"));
        }
        Ok(())
    }

    fn phi(
        &mut self,
        function: &Function<'a>,
        phi: Instruction,
        predecessors: &FxHashSet<Block>,
        numbers: &FxHashMap<Block, usize>,
    ) -> Lowered<LoweredInstruction> {
        let ty = function.written_type(phi);
        let entries = function.entries(phi).map(|it| (function.source(it), function.value(it)));
        let entries = entries.filter(|(source, _)| predecessors.contains(source));
        let entries: BTreeMap<_, _> =
            entries.map(|(source, value)| (numbers[&source], value)).collect();
        if entries.len() != predecessors.len() {
            return Err(self.invalid("a PHI has no entry for a block that leads to it"));
        }
        let operands =
            entries.values().map(|&it| self.operand((ty, it))).collect::<Lowered<_>>()?;
        let name = text(&function.name_of(phi).unwrap_or_default());
        let kind = InstructionKind::Phi(entries.into_keys().collect(), name);
        let mut lowered = self.new_instruction(kind, "phi", operands, ty);
        self.set_flags(&mut lowered, InstructionFlags::of(function.keywords(phi)));
        Ok(lowered)
    }

    /// A `br` is a `switch` with one case or none.
    fn switch(
        &mut self,
        function: &Function<'a>,
        branch: Instruction,
        block: &LoweredBlock,
    ) -> Lowered<LoweredInstruction> {
        let (condition, mut cases) = (function.typed_operand(branch, 0), Vec::new());
        let is_switch = function.opcode(branch) == Opcode::Switch;
        let mut operands = Vec::new();
        if is_switch || block.successors.len() > 1 {
            let lane = ScalarType::named(condition.0).filter(|it| is_switch || it.width() == 1);
            let lane = lane.ok_or_else(|| self.invalid("a branch is on the wrong type"))?;
            let literals =
                function.operands(branch).skip(1).filter_map(|it| function.value(it).constant());
            cases.extend(literals.filter_map(|it| Number::read(lane, it)).map(|it| it.bits));
            cases.extend((!is_switch).then(|| 1u8.into()));
            operands.push(self.operand(condition)?);
            operands[0].rules.push(ValueRule::NoUndef);
        }
        if cases.len() + 1 != block.successors.len() {
            return Err(LoweringError::Unsupported("a case of a `switch` is no literal"));
        }
        Ok(self.new_instruction(InstructionKind::Switch(cases), "br", operands, b"void"))
    }
}
