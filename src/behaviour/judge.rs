//! The verdict on one pair of functions, by the cheapest means that gives one: the graph, the
//! interpreter, and last the solver.

use super::counterexample::try_input;
use super::form::{InstructionKind, LoweredFunction, OperandSource};
use super::inputs::InputSeed;
use super::proof::{self, ProofGoals};
use super::solver::{Solver, SolverAnswer, SolverModel};
use super::{Behaviour, Counterexample, FunctionVerdict};
use crate::semantics::{Bits, InstructionFlags, TermGraph};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};

/// How many inputs are tried before the solver is asked, and how many steps they may take in all.
const MOST_RUNS: u64 = 24;
const MOST_STEPS: usize = 600_000;
/// The solver is asked for `same`, and then for `assumes-more`.
const MOST_QUESTIONS: usize = 2;

/// What a function may promise of itself without a second look, if it calls nothing.
const TRUE_WITHOUT_CALLS: &[&str] = &["nounwind", "nofree", "nosync", "norecurse", "nocallback"];
const TRUE_WITHOUT_CALLS_OR_LOOPS: &[&str] = &["willreturn", "mustprogress"];

/// Gives verdicts, from any number of threads.
pub(crate) struct Judge<'a> {
    solver: Solver<'a>,
    /// By a hash of the two functions, with how often the solver was asked. A test with several RUN
    /// lines often prints one function several times.
    known: Mutex<FxHashMap<u64, (FunctionVerdict, usize)>>,
}

impl<'a> Judge<'a> {
    /// Setting `stop` ends the solver.
    pub fn new(stop: &'a AtomicBool) -> Self {
        Self { solver: Solver::find(stop), known: Mutex::default() }
    }

    #[cfg(test)]
    pub fn without_solver() -> Self {
        let mut judge = Self::new(&super::tests::NEVER_STOPPED);
        judge.solver.program = None;
        judge
    }

    pub fn has_solver(&self) -> bool {
        self.solver.program.is_some()
    }

    /// What to tell the user, once, if the solver was needed and is missing or has failed.
    pub fn trouble(&self) -> Option<&str> {
        self.solver.trouble()
    }

    /// `questions` counts down how often the solver may still be asked.
    pub(super) fn functions(
        &self,
        functions: [&LoweredFunction; 2],
        runnable: [&LoweredFunction; 2],
        questions: &Cell<usize>,
    ) -> FunctionVerdict {
        if functions[0] == functions[1] {
            return FunctionVerdict::of(Behaviour::Same);
        }
        // With how much it may ask in the key, no verdict depends on which thread came first.
        let allowed = questions.get().min(MOST_QUESTIONS);
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((functions, allowed));
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = known().get(&key).cloned();
        let (verdict, asked) = cached.unwrap_or_else(|| {
            let pair = FunctionPair {
                functions,
                runnable,
                solver: &self.solver,
                questions: Cell::new(allowed),
            };
            (pair.judge(), allowed - pair.questions.get())
        });
        known().insert(key, (verdict.clone(), asked));
        questions.set(questions.get() - asked);
        verdict
    }
}

struct FunctionPair<'a> {
    /// The old function and the new one.
    functions: [&'a LoweredFunction; 2],
    /// The same with scalable vectors of a fixed length, for the interpreter.
    runnable: [&'a LoweredFunction; 2],
    solver: &'a Solver<'a>,
    /// How often the solver may still be asked.
    questions: Cell<usize>,
}

impl FunctionPair<'_> {
    fn judge(&self) -> FunctionVerdict {
        let [old, new] = self.functions;
        if let Some(part) = old.interface.symmetric_difference(&new.interface).next() {
            let side = if old.interface.contains(part) { "old" } else { "new" };
            return FunctionVerdict::unknown(format!("only the {side} one has `{part}`"));
        }
        let graph = TermGraph::default();
        let goals = proof::goals(&graph, self.functions);
        // A function that is always undefined has no other results either, yet a run may show what it does.
        let has_same_results = goals.as_ref().is_ok_and(|goals| {
            goals.has_same_terms || (goals.other_result | goals.less_defined).is_zero()
        });
        let mut is_less_defined = self.promises_more();
        let is_open = goals.as_ref().is_ok_and(|goals| !goals.less_defined.is_zero());
        if (!has_same_results || is_open && !is_less_defined)
            && let Some(counterexample) = self.search(has_same_results, &mut is_less_defined)
        {
            return FunctionVerdict::differs(counterexample);
        }
        match goals {
            Ok(goals) => self.prove(&goals, is_less_defined),
            Err(reason) => FunctionVerdict::unknown(reason),
        }
    }

    /// Whether the new function has an attribute that is not modelled, and that the old one lacks.
    fn promises_more(&self) -> bool {
        let [old, new] = self.functions;
        let has_effects = new.instructions().any(|it| {
            matches!(
                it.kind,
                InstructionKind::Call(_) | InstructionKind::Access { is_effect: true, .. }
            )
        });
        let has_loops = new.blocks.iter().any(|block| block.is_loop_header);
        new.promises.difference(&old.promises).any(|promise| {
            let is_in = |list: &[&str]| list.contains(&promise.as_str());
            has_effects
                || !(is_in(TRUE_WITHOUT_CALLS) || !has_loops && is_in(TRUE_WITHOUT_CALLS_OR_LOOPS))
        })
    }

    fn seed(&self) -> InputSeed {
        let operands =
            self.runnable.iter().flat_map(|it| it.instructions()).flat_map(|it| &it.operands);
        let mut literals = BTreeSet::new();
        for operand in operands {
            match &operand.source {
                OperandSource::Literal(value) => _ = literals.insert(value.clone()),
                OperandSource::Elements(all)
                    if let Some(OperandSource::Literal(first)) =
                        all.first().map(|it| &it.source) =>
                {
                    literals.insert(first.clone());
                }
                _ => {}
            }
        }
        let may_alias = !self.runnable.iter().any(|function| function.restricts_aliasing());
        InputSeed { literals: literals.into_iter().collect(), may_alias, ..InputSeed::default() }
    }

    /// Tries inputs. If the results are known to be the same, one that is less defined is enough.
    fn search(&self, has_same_results: bool, is_less_defined: &mut bool) -> Option<Counterexample> {
        let (first, mut steps) =
            (self.seed(), if has_same_results { MOST_STEPS / 8 } else { MOST_STEPS });
        for seed in 0..MOST_RUNS {
            let result =
                try_input(self.runnable, InputSeed { seed, ..first.clone() }, steps * 2 / 3);
            *is_less_defined |= result.is_less_defined;
            steps = steps.saturating_sub(result.steps);
            if result.counterexample.is_some() || steps == 0 || has_same_results && *is_less_defined
            {
                return result.counterexample.filter(|_| !has_same_results);
            }
        }
        None
    }

    fn confirm(&self, model: SolverModel) -> Option<Counterexample> {
        let first = InputSeed { model: Rc::new(model), ..self.seed() };
        let run =
            |seed| try_input(self.runnable, InputSeed { seed, ..first.clone() }, MOST_STEPS / 8);
        [0, 3].into_iter().find_map(|seed| run(seed).counterexample)
    }

    fn prove<'g>(&self, goals: &ProofGoals<'g>, is_less_defined: bool) -> FunctionVerdict {
        let ask = |goal: Bits<'g>| match self.questions.get() {
            _ if goal.is_zero() => SolverAnswer::Never,
            0 => SolverAnswer::Undecided("the test has used up its share of the solver"),
            left => {
                self.questions.set(left - 1);
                self.solver.check(goals.with_facts(goal))
            }
        };
        let mut answer = None;
        if !is_less_defined {
            match ask(goals.other_result | goals.less_defined) {
                SolverAnswer::Never => return FunctionVerdict::of(Behaviour::Same),
                whole if goals.less_defined.is_zero() => answer = Some(whole),
                _ => {}
            }
        }
        let reason = match answer.unwrap_or_else(|| ask(goals.other_result)) {
            SolverAnswer::Never => return self.assumes_more(goals),
            SolverAnswer::Sometimes(model) => match self.confirm(model) {
                Some(counterexample) => return FunctionVerdict::differs(counterexample),
                None if self.functions[0].blocks.iter().any(|it| it.is_loop_header) => {
                    "the loops are not the same turn by turn"
                }
                None => "the proof fails, but no run shows a difference",
            },
            SolverAnswer::Undecided(reason) => reason,
        };
        FunctionVerdict::unknown(goals.suspicion.clone().unwrap_or(reason.to_owned()))
    }

    fn assumes_more(&self, goals: &ProofGoals) -> FunctionVerdict {
        let [old, new] = self.functions;
        let gained =
            new.assumptions.iter().filter(|&(key, count)| old.assumptions.get(key) < Some(count));
        let mut assumptions: Vec<_> = gained.map(|((shown, _), _)| shown.clone()).collect();
        assumptions.dedup();
        // To the proof these flags make poison, but in truth they allow another number.
        let is_inexact =
            |shown: &&String| !InstructionFlags::of(shown.split('`')).inexact().is_empty();
        if let Some(flag) = assumptions.iter().find(is_inexact) {
            return FunctionVerdict::unknown(format!("the new one has {flag}"));
        } else if assumptions.is_empty() {
            assumptions.extend(goals.assumptions.iter().map(|it| format!("that {it}")));
        }
        FunctionVerdict { assumptions, ..FunctionVerdict::of(Behaviour::AssumesMore) }
    }
}
