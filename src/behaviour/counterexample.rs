//! Runs both functions in the interpreter, and looks for a difference that no right compiler makes.

use super::execute::{Environment, Executor, Lane, Location, ObservedEffect, object};
use super::explain::{Counterexample, RunDescriber};
use super::form::{CalleeKind, InstructionKind, LoweredFunction, MemoryEffects, ValueRule};
use super::inputs::{ChosenInputs, InputSeed};
use crate::semantics::TermGraph;
use std::collections::BTreeSet;

/// What one input shows.
#[derive(Default)]
pub(super) struct RunResult {
    pub counterexample: Option<Counterexample>,
    /// Whether the new function is undefined or gives poison, and the old one does not.
    pub is_less_defined: bool,
    pub steps: usize,
}

/// Where two runs part.
pub(super) enum Divergence<'g> {
    /// In the effect with this index, or in its operands.
    Effect(usize),
    /// In this byte, as the effect with this index sees it.
    Memory(usize, Location<'g>),
}

/// Where the interpreter had to make results up, a counterexample must also hold if they are all 0.
pub(super) fn try_input(
    functions: [&LoweredFunction; 2],
    seed: InputSeed,
    most_steps: usize,
) -> RunResult {
    let first = run_both(functions, seed.clone(), most_steps);
    if first.counterexample.is_none() {
        return first;
    }
    let second = run_both(functions, InputSeed { guesses_zero: true, ..seed }, most_steps);
    RunResult { counterexample: second.counterexample, steps: first.steps + second.steps, ..first }
}

fn run_both(functions: [&LoweredFunction; 2], seed: InputSeed, most_steps: usize) -> RunResult {
    let graph = TermGraph::default();
    let environment =
        Environment::new(&graph, functions, Some(ChosenInputs::new(seed)), most_steps);
    let mut old = Executor::new(&environment, functions[0], true);
    if !old.interpret() || !old.undefined.is_empty() {
        return RunResult { steps: graph.steps(), ..RunResult::default() };
    }
    // The new function may never end.
    environment.most_steps.set(5 * graph.steps() + 20_000);
    let mut new = Executor::new(&environment, functions[1], false);
    new.interpret();
    if environment.is_exhausted() {
        new.effects.pop();
    }
    environment.most_steps.set(3 * graph.steps() + 20_000);
    let is_less_defined = !new.undefined.is_empty();
    let mut runs = RunPair { environment: &environment, old: &old, new: &new, is_less_defined };
    let describer = RunDescriber { environment: &environment, runs: [&old, &new] };
    let divergence = runs.divergence().filter(|_| !environment.is_exhausted());
    environment.most_steps.set(usize::MAX);
    let counterexample = divergence.map(|divergence| describer.counterexample(divergence));
    RunResult { counterexample, is_less_defined: runs.is_less_defined, steps: graph.steps() }
}

struct RunPair<'g, 'e> {
    environment: &'e Environment<'g>,
    old: &'e Executor<'g, 'e>,
    new: &'e Executor<'g, 'e>,
    is_less_defined: bool,
}

/// Whether every right compiler keeps this effect as it is.
fn is_fixed(effect: &ObservedEffect) -> bool {
    match effect.instruction.map(|instruction| &instruction.kind) {
        Some(InstructionKind::Call(callee)) => {
            // A call that cannot read what it writes may be dropped where it is repeated.
            let keeps_state =
                callee.memory.reads & callee.memory.writes & !MemoryEffects::ARGUMENTS != 0;
            callee.kind == CalleeKind::External && (keeps_state || callee.never_returns)
        }
        Some(InstructionKind::Access { .. }) => effect.signature.contains("volatile"),
        kind => kind == Some(&InstructionKind::Return),
    }
}

/// The address that an effect calls.
fn callee<'g>(effect: &ObservedEffect<'g>) -> Option<Lane<'g>> {
    let is_call = matches!(effect.instruction?.kind, InstructionKind::Call(_));
    effect.operands.values().last().filter(|_| is_call)?.first().copied()
}

impl<'g> RunPair<'g, '_> {
    fn divergence(&mut self) -> Option<Divergence<'g>> {
        for (index, (old, new)) in self.old.effects.iter().zip(&self.new.effects).enumerate() {
            let (old_instruction, new_instruction) = (old.instruction?, new.instruction?);
            let is_call = matches!(old_instruction.kind, InstructionKind::Call(it) if it.kind != CalleeKind::Builtin);
            if old.signature != new.signature || is_call && callee(old) != callee(new) {
                let is_respelled = match callee(old) {
                    Some(_) => callee(old) == callee(new),
                    None => old_instruction.name == new_instruction.name,
                };
                let guessed_alike =
                    old.guesses.is_subset(&new.guesses) || new.guesses.is_subset(&old.guesses);
                let differs = is_fixed(old) && is_fixed(new) && !is_respelled && guessed_alike;
                return differs.then_some(Divergence::Effect(index));
            } else if old.guesses != new.guesses || self.environment.is_exhausted() {
                return None;
            }
            // What a compiler knows about a callee may let it pass other values.
            let is_understood = is_call || is_fixed(old);
            let mut visible = BTreeSet::new();
            for ((at, old), new) in old.operands.iter().zip(new.operands.values()) {
                let is_read = !old_instruction.operands[*at].rules.contains(&ValueRule::NotRead);
                for (&old, &new) in old.iter().zip(new) {
                    if self.differ(old, new) {
                        return is_understood.then_some(Divergence::Effect(index));
                    }
                    visible.extend(self.common_object(old, new).filter(|_| is_read));
                }
            }
            if let Some(at) = self.other_byte([old, new], visible) {
                return is_understood.then_some(Divergence::Memory(index, at));
            }
        }
        None
    }

    /// The object that both point to, unless it is an `alloca` that is another in each function.
    fn common_object(&self, old: Lane<'g>, new: Lane<'g>) -> Option<u64> {
        let size = |run: &Executor<'g, '_>| run.extent(old.object).map(|extent| extent.size);
        let is_alike =
            old.object.small() < Some(object::SHARED) || size(self.old) == size(self.new);
        old.object.small().filter(|&id| id > object::NULL && old.object == new.object && is_alike)
    }

    /// Whether a compiler may put another object in the place of the one that this points to.
    fn is_replaceable(&self, run: &Executor<'g, '_>, pointer: Lane<'g>) -> bool {
        pointer.object.small() >= Some(object::SHARED)
            || run.global_at(pointer.object).is_some_and(|it| it.is_constant || !it.is_in_both)
    }

    fn differ(&mut self, old: Lane<'g>, new: Lane<'g>) -> bool {
        self.is_less_defined |= old.poison.is_zero() && !new.poison.is_zero();
        let is_replaceable =
            self.is_replaceable(self.old, old) || self.is_replaceable(self.new, new);
        (old.poison | new.poison).is_zero()
            && !((old.bits ^ new.bits) & !(old.undef | new.undef)).is_zero()
            && (!is_replaceable || self.common_object(old, new).is_some())
    }

    /// A byte that differs, and that the effect can see: in `visible`, in what that points to, or in
    /// the objects of the caller.
    fn other_byte(
        &mut self,
        [old, new]: [&ObservedEffect<'g>; 2],
        mut visible: BTreeSet<u64>,
    ) -> Option<Location<'g>> {
        let reads = match old.instruction?.kind {
            InstructionKind::Return => MemoryEffects::ANY.reads,
            InstructionKind::Call(callee) => callee.memory.reads,
            _ => 0,
        };
        if reads & MemoryEffects::ARGUMENTS == 0 {
            return None;
        }
        let (function, returns) = (self.old.function, old.signature == "ret");
        let written: Vec<_> = old.memory.written().chain(new.memory.written()).collect();
        let dead = (0..function.parameters.len())
            .filter(|&at| function.parameters[at].rules.contains(&ValueRule::DeadOnReturn));
        let dead: Vec<_> =
            dead.flat_map(|at| self.old.argument(at)).map(|lane| lane.object).collect();
        let sees_other = reads & MemoryEffects::OTHER != 0;
        if returns {
            visible.retain(|&id| id >= object::ALLOCATED);
        }
        for at in &written {
            let global = self.old.global_at(at.object).or(self.new.global_at(at.object));
            let is_visible = match global {
                Some(global) => {
                    global.is_in_both
                        && !global.is_local
                        && (returns || sees_other && is_fixed(old))
                }
                None => {
                    returns
                        && at.object.small() < Some(object::SHARED)
                        && !dead.contains(&at.object)
                }
            };
            visible.extend(
                at.object
                    .small()
                    .filter(|_| is_visible || returns && global.is_some_and(|it| it.is_in_both)),
            );
        }
        let mut waiting: Vec<_> = visible.iter().copied().collect();
        while let Some(object) = waiting.pop() {
            for &at in written.iter().filter(|at| at.object.small() == Some(object)) {
                let [old, new] = [old, new].map(|effect| effect.memory.read(self.environment, at));
                if self.differ(old, new) {
                    return Some(at);
                }
                let target = self
                    .common_object(old, new)
                    .filter(|&id| sees_other && (!returns || id >= object::ALLOCATED));
                waiting.extend(target.filter(|&id| visible.insert(id)));
            }
        }
        None
    }
}
