//! The verdict on a test, from the IR that it printed before and prints now.

use super::judge::Judge;
use super::modules::{ModulePair, ModuleText, plain_name};
use super::{Behaviour, FunctionVerdict};
use crate::ir::Name;
use crate::syntax::{Kind, Lexer, Mode, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::collections::BTreeMap;

/// One test may ask the solver so often. Once a function is `unknown`, no proof can take the test
/// any more, and only a few questions are left for finding a difference.
const MOST_QUESTIONS: usize = 40;
const MOST_QUESTIONS_AFTER_UNKNOWN: usize = 2;
/// After so many counterexamples, the remaining functions are not looked at.
const MOST_COUNTEREXAMPLES: usize = 3;

/// What has become of the functions that a test prints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OutputVerdicts {
    /// Those whose text has changed, each with its worst verdict in any output.
    pub functions: BTreeMap<String, FunctionVerdict>,
    /// Whether one of them has more instructions than it had.
    pub has_grown: bool,
}

impl OutputVerdicts {
    pub fn worst(&self) -> Behaviour {
        self.functions.values().map(|function| function.verdict).max().unwrap_or(Behaviour::Same)
    }

    fn add(&mut self, verdict: FunctionVerdict) {
        if self.functions.get(&verdict.name).is_none_or(|known| known.verdict < verdict.verdict) {
            self.functions.insert(verdict.name.clone(), verdict);
        }
    }
}

/// The definitions of each name, in order. A pass may print a function several times.
fn definitions_by_name<'a>(module: &ModuleText<'a>) -> FxHashMap<Name<'a>, Vec<Span>> {
    let mut all: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (name, span) in module.definitions().collect::<Vec<_>>().into_iter().rev() {
        all.entry(Name::of(name)).or_default().push(span);
    }
    all
}

/// The globals that `span` names, apart from intrinsics.
fn globals(text: &[u8], span: Span) -> impl Iterator<Item = Name<'_>> {
    let tokens = Lexer::new(text, span, Mode::Ir).filter(|token| token.kind == Kind::Global);
    tokens
        .map(|token| Name::of(&text[token.span()]))
        .filter(|name| !name.text().starts_with(b"llvm."))
}

impl Judge<'_> {
    /// Judges each old output with its new one. `input` is the test's own module, if it has one.
    /// None if no output defines a function.
    pub fn outputs(&self, outputs: &[[&[u8]; 2]], input: Option<&[u8]>) -> Option<OutputVerdicts> {
        let (questions, mut verdicts) = (Cell::new(MOST_QUESTIONS), None);
        let input = input.map(|text| ModuleText::new(text, true));
        // The IR at the head of MIR is not what such a test is about.
        for &[old, new] in outputs.iter().filter(|[old, _]| !old.starts_with(b"--- |")) {
            let texts = [&ModuleText::new(old, true), &ModuleText::new(new, false)];
            if texts[0].definitions().next().is_some() {
                self.output(texts, input.as_ref(), &questions, verdicts.get_or_insert_default());
            }
        }
        verdicts
    }

    fn output(
        &self,
        [old, new]: [&ModuleText; 2],
        input: Option<&ModuleText>,
        questions: &Cell<usize>,
        verdicts: &mut OutputVerdicts,
    ) {
        let (modules, of_input) = ([old.module(), new.module()], input.map(ModuleText::module));
        let pair = ModulePair { texts: [old, new], modules: modules.each_ref() };
        let mut counterparts = definitions_by_name(new);
        let originals = input.map(definitions_by_name).unwrap_or_default();
        let known: FxHashSet<_> =
            input.iter().flat_map(|it| globals(it.text, Span::new(0, it.text.len()))).collect();
        for (name, old_span) in old.definitions() {
            let unknown = |reason| FunctionVerdict {
                name: plain_name(name),
                ..FunctionVerdict::unknown(reason)
            };
            let Some(new_span) = counterparts.get_mut(&Name::of(name)).and_then(Vec::pop) else {
                verdicts.add(unknown("it is no longer defined".to_owned()));
                continue;
            };
            if old.text[old_span] == new.text[new_span] {
                continue;
            }
            verdicts.has_grown |= new.instruction_count(new_span) > old.instruction_count(old_span);
            let judged = pair.judge(name, [old_span, new_span], self, questions);
            let mut verdict =
                judged.unwrap_or_else(|it| unknown(format!("line {}: {}", it.line, it.message)));
            // Two right compilers need not agree. But a pass that adds code, as a sanitizer does, is
            // not right if it stops doing so.
            if verdict.verdict != Behaviour::Same
                && let (Some(input), Some(module)) = (input, &of_input)
                && let Some(&[span]) = originals.get(&Name::of(name)).map(Vec::as_slice)
                && globals(old.text, old_span).all(|global| known.contains(&global))
            {
                let pair = ModulePair { texts: [input, new], modules: [module, &modules[1]] };
                let against_input = pair.judge(name, [span, new_span], self, questions).ok();
                verdict =
                    against_input.filter(|it| it.verdict == Behaviour::Same).unwrap_or(verdict);
            }
            let (is_open, differs) =
                (verdict.verdict >= Behaviour::Unknown, verdict.verdict == Behaviour::Differs);
            verdicts.add(verdict);
            if is_open {
                questions.set(questions.get().min(if differs {
                    0
                } else {
                    MOST_QUESTIONS_AFTER_UNKNOWN
                }));
            }
            if differs
                && verdicts.functions.values().filter(|it| it.counterexample.is_some()).count()
                    >= MOST_COUNTEREXAMPLES
            {
                return;
            }
        }
    }
}
