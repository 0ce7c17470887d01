//! Runs a function on terms. With unknown inputs that gives what a proof needs, and with constant
//! inputs it is the interpreter.
//!
//! Where LLVM leaves a choice, as with `undef`, one function is run so that its results cover all
//! choices, and the other so that it makes one of them. A proof covers all choices of the new
//! function. A counterexample must hold against all choices of the old one.

mod accesses;
mod computations;
mod environment;
mod flow;
mod lane;
mod memory;
mod pointers;
mod scalable;
mod values;

pub use environment::{Environment, ObjectOwners, object};
pub use lane::Lane;
pub use memory::{Location, Memory};

use super::form::{CalleeFacts, CalleeKind, InstructionKind, LoweredFunction, LoweredInstruction};
use super::form::{MemoryEffects, ValueRule};
use crate::semantics::{Bits, Operator, ScalarType, TermGraph};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use values::lane_at;

/// What can be seen from outside: a call, a volatile access or the return. To a proof, each turn of a
/// loop is one too. The world answers the nth effect of both functions alike, so it is enough that
/// their nth effects are equal.
pub struct ObservedEffect<'g> {
    /// When it happens.
    pub guard: Bits<'g>,
    /// How many effects come before it.
    pub index: Bits<'g>,
    pub signature: String,
    /// None for a loop.
    pub instruction: Option<&'g LoweredInstruction>,
    /// The operands, by a number that is the same in both functions.
    pub operands: BTreeMap<usize, Vec<Lane<'g>>>,
    pub memory: Memory<'g>,
    /// For the interpreter: the digests of all that it had to make up since the last effect.
    pub guesses: BTreeSet<u64>,
}

/// One way to undefined behaviour.
#[derive(Clone, Copy)]
pub struct UndefinedCase<'g> {
    pub condition: Bits<'g>,
    /// How many effects come before it.
    pub index: Bits<'g>,
    /// What must be assumed to rule it out.
    pub assumption: &'static str,
}

/// What depends on the path that was taken.
#[derive(Clone)]
struct PathState<'g> {
    guard: Bits<'g>,
    effects: Bits<'g>,
    /// How many effects there were after the last one that may have freed memory.
    last_free: Bits<'g>,
    shared: Memory<'g>,
    /// One for each `alloca`.
    private: Vec<Memory<'g>>,
}

pub struct Executor<'g, 'e> {
    graph: &'g TermGraph,
    environment: &'e Environment<'g>,
    pub function: &'g LoweredFunction,
    is_old: bool,
    registers: Vec<Vec<Lane<'g>>>,
    path: PathState<'g>,
    /// The size and the alignment of each `alloca` and `byval` copy.
    local_objects: FxHashMap<u64, (u64, u64)>,
    objects_with_lifetime: FxHashSet<u64>,
    constants: FxHashMap<u64, Memory<'g>>,
    /// How often each term was frozen.
    freezes: FxHashMap<Bits<'g>, usize>,
    /// The first lane of each scalable vector of which that is known.
    first_lanes: FxHashMap<Lane<'g>, Lane<'g>>,
    guesses: BTreeSet<u64>,
    pub effects: Vec<ObservedEffect<'g>>,
    pub undefined: Vec<UndefinedCase<'g>>,
}

impl<'g, 'e> Executor<'g, 'e> {
    /// Stands at the start of `function`, with its arguments.
    pub fn new(
        environment: &'e Environment<'g>,
        function: &'g LoweredFunction,
        is_old: bool,
    ) -> Self {
        let graph = environment.graph;
        let (zero, memory) = (graph.number(32, 0), Memory::unknown(graph.number(32, 0)));
        let private = vec![memory.clone(); function.stack.len()];
        let mut executor = Self {
            graph,
            environment,
            function,
            is_old,
            registers: vec![Vec::new(); function.registers],
            path: PathState {
                guard: graph.truth(true),
                effects: zero,
                last_free: zero,
                shared: memory,
                private,
            },
            local_objects: FxHashMap::default(),
            objects_with_lifetime: FxHashSet::default(),
            constants: FxHashMap::default(),
            freezes: FxHashMap::default(),
            first_lanes: FxHashMap::default(),
            guesses: BTreeSet::new(),
            effects: Vec::new(),
            undefined: Vec::new(),
        };
        for (index, parameter) in function.parameters.iter().enumerate() {
            let mut lanes = executor.inputs(
                &format!("argument {index}"),
                &[],
                &parameter.ty.lanes,
                ObjectOwners::Caller,
            );
            let (mut copied, mut alignment) = (None, 1);
            for rule in &parameter.rules {
                match *rule {
                    ValueRule::ByValue(size) => copied = Some(size),
                    ValueRule::Aligned(bytes) => alignment = bytes,
                    _ => {}
                }
            }
            if let (Some(size), &[ty @ ScalarType::Pointer { .. }]) =
                (copied, &parameter.ty.lanes[..])
            {
                let id = object::BY_VALUE + index as u64;
                executor.local_objects.insert(id, (size, alignment));
                lanes = vec![executor.pointer_to(id, ty)];
            }
            executor.registers[index] =
                executor.apply_rules(&parameter.rules, &parameter.ty, lanes);
        }
        executor
    }

    pub fn argument(&self, index: usize) -> &[Lane<'g>] {
        &self.registers[index]
    }

    fn is_interpreter(&self) -> bool {
        self.environment.inputs.is_some()
    }

    fn covers_all_choices(&self) -> bool {
        self.is_interpreter() == self.is_old
    }

    /// Whether `undef` is some value from the start, as on a real machine.
    fn picks_undef(&self) -> bool {
        self.is_interpreter() && !self.is_old
    }

    /// A value that comes from outside. It may be poison, but not `undef`.
    fn input(
        &self,
        name: &str,
        operands: &[Bits<'g>],
        ty: ScalarType,
        owners: ObjectOwners,
    ) -> Lane<'g> {
        let (graph, width) = (self.graph, ty.width());
        if let Some(inputs) = &self.environment.inputs {
            let operands: Vec<_> = operands.iter().filter_map(|operand| operand.small()).collect();
            let (bits, object) = inputs.borrow_mut().choose(name, &operands, ty);
            return Lane {
                object: graph.number(16, object),
                ..Lane::of(graph.constant(width, bits))
            };
        }
        let bits = graph.unknown(name, width, operands);
        let lane = match ty.is_pointer() {
            true => self.pointer(self.environment.unknown_object(name, operands, owners), bits, ty),
            false => Lane::of(bits),
        };
        lane.poison_if(graph.unknown(&format!("{name} poison"), 1, operands))
    }

    fn inputs(
        &self,
        name: &str,
        operands: &[Bits<'g>],
        types: &[ScalarType],
        owners: ObjectOwners,
    ) -> Vec<Lane<'g>> {
        let lane = |(at, &ty)| self.input(&format!("{name}.{at}"), operands, ty, owners);
        types.iter().enumerate().map(lane).collect()
    }

    /// Each alternative is a case of its own, so that those which the two functions share cancel.
    fn undefined_if(&mut self, condition: Bits<'g>, assumption: &'static str) {
        for alternative in condition.operands_of(&Operator::Or).unwrap_or_else(|| vec![condition]) {
            let (condition, index) = (self.path.guard & alternative, self.path.effects);
            if !condition.is_zero() {
                self.undefined.push(UndefinedCase { condition, index, assumption });
            }
        }
    }

    /// Records an effect, and gives its index.
    fn observe(
        &mut self,
        signature: String,
        instruction: Option<&'g LoweredInstruction>,
        operands: impl IntoIterator<Item = (usize, Vec<Lane<'g>>)>,
    ) -> Bits<'g> {
        let PathState { guard, effects: index, .. } = self.path;
        let (operands, memory) = (operands.into_iter().collect(), self.path.shared.clone());
        let guesses = std::mem::take(&mut self.guesses);
        self.effects.push(ObservedEffect {
            guard,
            index,
            signature,
            instruction,
            operands,
            memory,
            guesses,
        });
        self.path.effects = index + index.like(1);
        index
    }

    /// Lets the last effect have written anything to the memory that others can reach.
    fn forget_memory(&mut self, may_free: bool) {
        if !self.is_interpreter() {
            self.path.shared = Memory::unknown(self.path.effects);
        }
        if may_free {
            self.path.last_free = self.path.effects;
        }
    }

    /// Runs any instruction but a PHI, and gives its result. That of a branch is its condition.
    fn execute(&mut self, instruction: &'g LoweredInstruction) -> Vec<Lane<'g>> {
        let operands: Vec<_> = instruction.operands.iter().map(|it| self.operand(it)).collect();
        let scalar = |index: usize| (operands[index][0], instruction.operands[index].ty.lanes[0]);
        let (graph, types) = (self.graph, &instruction.ty.lanes);
        // What a promise is about: the pointer of an access, and else the place among the effects.
        let mut subject = self.path.effects;
        let lanes = match instruction.kind {
            InstructionKind::Computation => self.computation(instruction, operands),
            InstructionKind::Pick(ref picks) => {
                let all = operands.concat();
                let lane = |(pick, ty): (&Option<usize>, &ScalarType)| {
                    pick.map_or(Lane::poison(graph, ty.width()), |at| all[at])
                };
                picks.iter().zip(types).map(lane).collect()
            }
            InstructionKind::Offset(ref strides) => (0..types.len())
                .map(|at| {
                    let indices = operands[1..]
                        .iter()
                        .map(|lanes| lane_at(lanes, at))
                        .zip(strides.iter().copied());
                    self.offset(
                        (lane_at(&operands[0], at), types[at]),
                        &indices.collect::<Vec<_>>(),
                        instruction.flags,
                    )
                })
                .collect(),
            InstructionKind::Allocate(index) => vec![self.allocate(index, types[0])],
            InstructionKind::Lifetime { starts } => {
                let (pointer, ty) = scalar(0);
                match pointer.object.small().filter(|id| self.local_objects.contains_key(id)) {
                    Some(id) if !(object::BY_VALUE..object::PRIVATE).contains(&id) => {
                        self.set_lifetime(id, ty, starts)
                    }
                    _ => {
                        self.observe(
                            instruction.signature.clone(),
                            Some(instruction),
                            [(0, vec![pointer])],
                        );
                        self.forget_memory(true);
                    }
                }
                Vec::new()
            }
            InstructionKind::Access { alignment, is_effect } => {
                let pointer = scalar(operands.len() - 1);
                subject = pointer.0.bits;
                let mut lanes = Vec::new();
                match &instruction.operands[..] {
                    [stored, _] => self.store(pointer, &stored.ty, &operands[0], alignment),
                    _ => lanes = self.load(pointer, &instruction.ty, alignment),
                }
                if is_effect {
                    let index = self.observe(
                        instruction.signature.clone(),
                        Some(instruction),
                        operands.into_iter().enumerate(),
                    );
                    self.forget_memory(false);
                    if !self.is_interpreter() {
                        lanes =
                            self.inputs("result", &[index], types, ObjectOwners::CallerOrFunction);
                    }
                }
                lanes
            }
            InstructionKind::Call(callee) => self.call(instruction, callee, operands),
            InstructionKind::Switch(_) | InstructionKind::Phi(..) => operands.concat(),
            InstructionKind::Return => {
                let (function, returned) =
                    (self.function, instruction.operands.iter().zip(operands));
                let returned = returned
                    .map(|(it, lanes)| self.apply_rules(&function.result_rules, &it.ty, lanes));
                let returned: Vec<_> = returned.enumerate().collect();
                self.undefined_if(
                    graph.truth(function.promises.contains("noreturn")),
                    "the function does not return",
                );
                self.observe("ret".to_owned(), Some(instruction), returned);
                Vec::new()
            }
            InstructionKind::Unreachable => {
                self.undefined_if(graph.truth(true), "an `unreachable` is not reached");
                Vec::new()
            }
        };
        for promise in &instruction.promises {
            let is_broken =
                self.environment.unknown_condition(&format!("breaks {promise}"), &[subject]);
            self.undefined_if(is_broken, "an attribute or an attachment holds");
        }
        self.apply_rules(&instruction.rules, &instruction.ty, lanes)
    }

    fn call(
        &mut self,
        call: &'g LoweredInstruction,
        callee: CalleeFacts,
        operands: Vec<Vec<Lane<'g>>>,
    ) -> Vec<Lane<'g>> {
        let has_rule = |index: usize, rule| call.operands[index].rules.contains(&rule);
        let returned = (0..operands.len())
            .find(|&at| has_rule(at, ValueRule::Returned) && call.operands[at].ty == call.ty);
        let returned = returned.map(|index| operands[index].clone());
        // A compiler may drop or merge calls that write nothing, so no counterexample rests on them.
        let may_vanish =
            self.is_interpreter() && callee.memory.writes == 0 && !callee.never_returns;
        if callee.is_pure || may_vanish {
            let (digest, lanes) = self.unknown_operation(call, &operands.concat());
            if !callee.is_speculatable {
                self.undefined_if(
                    self.environment.unknown_condition("undefined", &[digest]),
                    "a call is defined",
                );
            }
            return returned.unwrap_or(lanes);
        }
        let index =
            self.observe(call.signature.clone(), Some(call), operands.iter().cloned().enumerate());
        if callee.memory.writes & !MemoryEffects::INACCESSIBLE != 0 {
            self.forget_memory(callee.may_free);
        }
        self.undefined_if(
            self.graph.truth(callee.never_returns && !self.is_interpreter()),
            "a call does not return",
        );
        let mut name = "result";
        if self.is_interpreter() {
            // The callee fills in what it is given and is still `undef`.
            let written = (0..operands.len()).filter(|&at| !has_rule(at, ValueRule::NotWritten));
            for lane in written
                .flat_map(|at| &operands[at])
                .filter(|it| it.object.small() >= Some(object::SHARED))
            {
                self.path.shared.initialize(lane.object);
                self.digest("filled in", &[Lane::of(lane.object)]);
            }
            if call.rules.contains(&ValueRule::NoAlias) || callee.kind == CalleeKind::Builtin {
                name = "allocation";
            } else if callee.kind == CalleeKind::Defined {
                name = "guess";
            }
        }
        let lanes = self.inputs(name, &[index], &call.ty.lanes, ObjectOwners::CallerOrFunction);
        let flagged = lanes
            .into_iter()
            .zip(&call.ty.lanes)
            .map(|(lane, &ty)| self.with_flags(lane, ty, call.flags));
        returned.unwrap_or(flagged.collect())
    }
}
