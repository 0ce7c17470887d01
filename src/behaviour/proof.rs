//! The conditions under which the new function does not do what the old one does.

use super::execute::{
    Environment, Executor, Lane, Location, ObjectOwners, ObservedEffect, UndefinedCase,
};
use super::form::{InstructionKind, LoweredFunction, MemoryEffects, StackObject};
use crate::semantics::{Bits, TermGraph};
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_STEPS: usize = 1_500_000;
/// Memory and terms nest as deep as there are branches and copies in a row, and are walked by recursion.
const MOST_NESTING: usize = 3000;

/// What is left to rule out. Often it is plainly false, because both functions gave the same terms.
pub(super) struct ProofGoals<'g> {
    /// Where both are defined and not poison, the effects differ.
    pub other_result: Bits<'g>,
    /// The new function is undefined or gives poison where the old one does not.
    pub less_defined: Bits<'g>,
    /// What the new function relies on where the old one is not seen to.
    pub assumptions: Vec<&'static str>,
    /// Whether all effects have the very same terms, but for their poison.
    pub has_same_terms: bool,
    /// Why `other_result` may hold, as far as the shapes of the functions tell.
    pub suspicion: Option<String>,
    facts: Vec<([Bits<'g>; 2], Bits<'g>)>,
}

impl<'g> ProofGoals<'g> {
    /// `goal`, and what is known about the terms in it.
    pub fn with_facts(&self, goal: Bits<'g>) -> Bits<'g> {
        let terms: FxHashSet<_> = goal.subterms().into_iter().collect();
        let relevant =
            self.facts.iter().filter(|(about, _)| about.iter().any(|it| terms.contains(it)));
        relevant.fold(goal, |all, &(_, fact)| all & fact)
    }
}

/// Why the two functions cannot share their objects, on which a proof rests.
fn other_objects(old: &LoweredFunction, new: &LoweredFunction) -> Option<String> {
    let shared = |function: &LoweredFunction| {
        let mut objects: Vec<StackObject> = function.stack.clone();
        objects.retain(|object| object.shared_rank.is_some());
        objects.sort_by_key(|object| object.shared_rank);
        objects
    };
    let is_other = |(old, new): (StackObject, StackObject)| {
        old.size != new.size || old.alignment > new.alignment
    };
    if shared(old).into_iter().zip(shared(new)).any(is_other) {
        return Some("other `alloca`s escape, or are written in loops".to_owned());
    }
    let mut both = old.globals.iter().filter_map(|(key, old)| Some((old, new.globals.get(key)?)));
    let changed = both.find(|(old, new)| {
        (old.size, old.is_constant, old.is_indirect, &old.contents)
            != (new.size, new.is_constant, new.is_indirect, &new.contents)
            || old.alignment > new.alignment
    });
    changed.map(|(old, _)| format!("`{}` has changed", old.name))
}

/// When a function is undefined before an effect, or on the way to it.
struct UndefinedBefore<'g> {
    by_index: Vec<(Bits<'g>, Bits<'g>)>,
    known: FxHashMap<Bits<'g>, Bits<'g>>,
}

impl<'g> UndefinedBefore<'g> {
    fn new(cases: &[UndefinedCase<'g>]) -> Self {
        let group = |cases: &[UndefinedCase<'g>]| {
            (cases[0].index, cases[0].index.graph.any(cases.iter().map(|case| case.condition)))
        };
        Self {
            by_index: cases.chunk_by(|a, b| a.index == b.index).map(group).collect(),
            known: FxHashMap::default(),
        }
    }

    fn effect(&mut self, index: Bits<'g>) -> Bits<'g> {
        let cases = self.by_index.iter().map(|&(at, condition)| at.ule(index) & condition);
        *self.known.entry(index).or_insert_with(|| index.graph.any(cases))
    }
}

/// Each lane of the old effect with that of the new one. One unknown byte stands for all of memory.
fn lane_pairs<'g>(
    environment: &Environment<'g>,
    [old, new]: [&ObservedEffect<'g>; 2],
) -> Vec<(Lane<'g>, Lane<'g>)> {
    let operands = old.operands.iter().filter_map(|(key, old)| Some((old, new.operands.get(key)?)));
    let mut pairs: Vec<_> =
        operands.flat_map(|(old, new)| old.iter().copied().zip(new.iter().copied())).collect();
    let is_blind = |effect: &ObservedEffect| {
        matches!(effect.instruction.map(|it| &it.kind), Some(InstructionKind::Call(callee))
            if callee.will_return && (callee.memory.reads | callee.memory.writes) & !MemoryEffects::INACCESSIBLE == 0)
    };
    if !is_blind(old) || !is_blind(new) {
        let owners = if old.signature == "ret" {
            ObjectOwners::Caller
        } else {
            ObjectOwners::CallerOrFunction
        };
        let object = environment.unknown_object("any", &[], owners);
        let at = Location { object, offset: environment.graph.unknown("any offset", 64, &[]) };
        pairs.push((old.memory.read(environment, at), new.memory.read(environment, at)));
    }
    pairs
}

/// Whether two effects of one kind leave the same parts of memory unknown.
fn forgets_alike(old: &ObservedEffect, new: &ObservedEffect) -> bool {
    let forgets = |effect: &ObservedEffect| match effect.instruction.map(|it| &it.kind) {
        Some(InstructionKind::Call(callee)) => {
            callee.memory.writes & !MemoryEffects::INACCESSIBLE != 0
        }
        _ => true,
    };
    forgets(old) == forgets(new)
}

fn described(effect: &ObservedEffect) -> String {
    match effect.instruction {
        Some(it) if it.name.starts_with('@') || it.name.starts_with("llvm.") => {
            format!("a call of `{}` has no counterpart", it.name)
        }
        Some(it) if it.name == "ret" => "the calls and other effects are not the same".to_owned(),
        Some(it) => format!(
            "{} has no counterpart",
            if it.name == "a pointer" { "a call".into() } else { format!("a `{}`", it.name) }
        ),
        None => "the loops have other shapes".to_owned(),
    }
}

pub(super) fn goals<'g>(
    graph: &'g TermGraph,
    [old, new]: [&'g LoweredFunction; 2],
) -> Result<ProofGoals<'g>, String> {
    let nesting = |it: &LoweredFunction| {
        it.blocks.len() + it.instructions().filter(|it| it.name.starts_with("llvm.mem")).count()
    };
    if let Some(reason) = other_objects(old, new) {
        return Err(reason);
    } else if old.blocks.iter().chain(&new.blocks).any(|block| block.has_other_entries) {
        return Err("a loop has several entries".to_owned());
    } else if nesting(old).max(nesting(new)) > MOST_NESTING {
        return Err("it is too large".to_owned());
    }
    let environment = Environment::new(graph, [old, new], None, MOST_STEPS);
    let mut loops = Vec::new();
    let [old, new] = [(old, true), (new, false)].map(|(function, is_old)| {
        let mut executor = Executor::new(&environment, function, is_old);
        executor.run_all_paths(&mut loops);
        executor
    });
    let (mut old_undefined, mut new_undefined) =
        (UndefinedBefore::new(&old.undefined), UndefinedBefore::new(&new.undefined));
    let (never, mut assumptions) = (graph.truth(false), Vec::new());
    let (mut other_result, mut less_defined, mut suspicion) = (never, never, None);

    let known: FxHashSet<_> =
        old.undefined.iter().map(|case| (case.condition, case.index)).collect();
    for case in new.undefined.iter().filter(|case| !known.contains(&(case.condition, case.index))) {
        if environment.is_exhausted() {
            break;
        }
        less_defined = less_defined | case.condition & !old_undefined.effect(case.index);
        assumptions.push(case.assumption);
    }
    let mut has_same_terms = true;
    let twins: FxHashMap<_, _> =
        new.effects.iter().map(|it| ((it.guard, it.index, &it.signature), it)).collect();
    for effect in old.effects.iter().take_while(|_| !environment.is_exhausted()) {
        let candidates: Vec<_> = match twins.get(&(effect.guard, effect.index, &effect.signature)) {
            Some(&twin) => vec![twin],
            None => new.effects.iter().filter(|it| it.signature == effect.signature).collect(),
        };
        let (mut is_matched, mut gains_poison) = (never, never);
        for other in candidates.into_iter().filter(|other| forgets_alike(effect, other)) {
            let guard = if other.guard == effect.guard { !never } else { other.guard };
            let coincides = guard & other.index.equals(effect.index);
            if !coincides.is_zero() {
                let pairs = lane_pairs(&environment, [effect, other]);
                has_same_terms &=
                    pairs.iter().all(|&(old, new)| old == Lane { poison: old.poison, ..new });
                is_matched = is_matched
                    | coincides
                        & !graph.any(pairs.iter().map(|&(old, new)| old.is_contradicted_by(new)));
                gains_poison = gains_poison
                    | coincides
                        & graph.any(pairs.iter().map(|(old, new)| !(old.poison | !new.poison)));
            }
        }
        has_same_terms &= is_matched.is_all_ones();
        if is_matched.is_all_ones() && gains_poison.is_zero() {
            continue;
        } else if is_matched.is_zero() {
            suspicion.get_or_insert_with(|| described(effect));
        }
        let is_reached = effect.guard & !old_undefined.effect(effect.index);
        less_defined = less_defined | is_reached & gains_poison;
        other_result =
            other_result | is_reached & !is_matched & !new_undefined.effect(effect.index);
        assumptions.extend((!gains_poison.is_zero()).then_some("a value is not poison"));
    }
    if environment.is_exhausted() {
        return Err("it is too large".to_owned());
    }
    assumptions.sort_unstable();
    assumptions.dedup();
    let mut facts: Vec<_> = environment
        .facts
        .take()
        .into_iter()
        .map(|(term, (other, fact))| ([term, other], fact))
        .collect();
    facts.sort_by_key(|(about, _)| about[0].id);
    Ok(ProofGoals { other_result, less_defined, assumptions, has_same_terms, suspicion, facts })
}
