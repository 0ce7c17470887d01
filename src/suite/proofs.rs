//! Judges the behaviour of each red test that prints IR, and works out what a proof leaves to a person.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::lit::Observation;
use super::result::Diagnosis;
use super::session::{TestSession, TestState};
use crate::behaviour::{Behaviour, Judge, OutputVerdicts};
use crate::document::FileKind;
use crate::mend::DifferencesByFunction;

/// The verdicts on a test's outputs, as the journal keeps them for the next run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct JudgedOutputs {
    /// A hash of all that the verdicts depend on.
    key: String,
    verdicts: OutputVerdicts,
}

/// What FileCheck was given in each call.
fn outputs(observation: &Observation) -> Vec<Vec<u8>> {
    observation.calls().into_iter().map(|call| call.input.unwrap_or_default()).collect()
}

impl TestSession<'_> {
    /// Returns what to tell the user if the solver is missing or has failed.
    pub fn judge_behaviour(&mut self) -> Result<Option<String>, super::RunError> {
        let judge = Judge::new(self.suite.lit.limits.stop);
        let is_explained =
            |test: &TestState| test.result.diagnosis.is_some() && test.before.is_some();
        for (index, judged) in self.each(is_explained, |_, test| self.judge_test(&judge, test))? {
            let test = &mut self.tests[index];
            if let Some(diagnosis) = &mut test.result.diagnosis {
                diagnosis.add_verdicts(&judged.verdicts, &test.differences);
            }
            // A solver that has failed may answer next time.
            test.judged = Some(judged).filter(|_| !judge.has_solver() || judge.trouble().is_none());
        }
        Ok(judge.trouble().map(str::to_owned))
    }

    fn judge_test(&self, judge: &Judge, test: &TestState) -> Option<JudgedOutputs> {
        let (old, new) =
            (outputs(&test.before.as_ref()?.observation), outputs(&test.after.observation));
        if old.len() != new.len() {
            return None;
        }
        let text = self.text(test);
        let input = Some(&text[..]).filter(|_| FileKind::of(&test.file.name) == FileKind::Ir);
        let mut hasher = blake3::Hasher::new();
        hasher.update(env!("IRMIGRATE_BUILD").as_bytes()).update(&[judge.has_solver().into()]);
        for part in old.iter().chain(&new).map(Vec::as_slice).chain(input) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        let key = hasher.finalize().to_string();
        let known = self.last.get(&test.file.name).and_then(|last| last.judged.as_ref());
        if let Some(known) = known.filter(|known| known.key == key) {
            return Some(known.clone());
        }
        let pairs: Vec<_> = old.iter().zip(&new).map(|(old, new)| [&old[..], &new[..]]).collect();
        Some(JudgedOutputs { key, verdicts: judge.outputs(&pairs, input)? })
    }
}

impl Diagnosis {
    fn add_verdicts(&mut self, verdicts: &OutputVerdicts, differences: &DifferencesByFunction) {
        let worst = verdicts.worst();
        self.behaviour = Some(worst);
        self.functions = verdicts
            .functions
            .values()
            .filter(|it| it.verdict != Behaviour::Same)
            .cloned()
            .collect();
        self.functions.sort_by_key(|function| Reverse(function.verdict));

        let is_proved = |name: &Option<String>| {
            name.as_ref()
                .and_then(|name| verdicts.functions.get(name))
                .is_some_and(|it| it.verdict == Behaviour::Same)
        };
        let open =
            Vec::from_iter(differences.iter().filter(|(name, _)| !is_proved(name)).map(|it| it.1));
        let open_causes: BTreeSet<_> = open.iter().flat_map(|it| &it.causes).collect();
        self.proved_causes =
            self.causes.iter().filter(|it| !open_causes.contains(it)).cloned().collect();
        // A cause that was too rare to be named can never be accepted.
        let is_rest_explained = open.iter().all(|it| !it.is_unexplained)
            && open_causes.iter().all(|it| self.causes.contains(it));
        // What a function newly assumes is for a person to accept, as a cause.
        let is_covered =
            worst == Behaviour::Same || worst == Behaviour::AssumesMore && !open_causes.is_empty();
        self.provable =
            is_rest_explained && is_covered && !verdicts.has_grown && !differences.is_empty();
    }
}
