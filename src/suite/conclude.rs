//! Ends a run: writes the repairs, has lit judge what they touch, and enters all in the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{fs, io};

use rayon::prelude::*;

use super::Tested;
use super::changes::{add_missing, find};
use super::findings::{CHECK_MOVED, clear_predictions, is_found_by_each_run, restate_failure};
use super::journal::{Conclusion, FileEdit, Proposal};
use super::lit::{LitStatus, RunError};
use super::result::Verdict;
use super::session::{TestSession, TestState};
use crate::engine::{EngineRun, FileStatus};
use crate::pipeline::Severity;

impl TestState {
    /// Whether it passes, and on the lines that it is meant to check.
    fn is_settled(&self) -> bool {
        let is_astray = self
            .findings
            .iter()
            .any(|it| it.code == CHECK_MOVED.code && it.severity == Severity::Review);
        self.passes() && !is_astray
    }
}

impl TestSession<'_> {
    pub fn conclude(mut self, run: &mut EngineRun) -> Result<Tested, RunError> {
        for test in self.tests.iter_mut().filter(|it| it.passes()) {
            clear_predictions(&mut test.findings, &self.suite.predictions);
        }
        let has_edits = !self.adopted.is_empty();
        if has_edits {
            self.write_repairs(run)?;
        }
        self.settle_edits();
        self.record();
        let conclusions =
            Vec::from_iter(self.tests.iter().map(|it| (&it.file.name, self.conclusion(it))));
        self.runner.journal.conclude(conclusions.iter().map(|(name, it)| (*name, it)));

        let proves_nothing = self.tests.iter().any(|it| it.result.is_red)
            && !self.tests.iter().any(|it| it.passes() || it.before.is_some());
        if proves_nothing {
            run.warnings.push("no test passes, before or after, so this run proves nothing; see whether the tools that the tests call are built".to_owned());
        }
        let verdicts = conclusions.iter().map(|(name, it)| ((*name).clone(), it.reported()));
        let verdicts = verdicts.collect();
        for TestState { file, findings, .. } in self.tests {
            if let Some(file) = find(run, &file.name) {
                file.findings = findings;
            }
        }
        Ok(Tested { verdicts, proves_nothing, has_edits })
    }

    fn write_repairs(&mut self, run: &mut EngineRun) -> Result<(), RunError> {
        let (journal, adopted) = (self.runner.journal, std::mem::take(&mut self.adopted));
        let indices: BTreeMap<PathBuf, usize> = self
            .tests
            .iter()
            .enumerate()
            .map(|(index, it)| (it.file.name.clone(), index))
            .collect();
        add_missing(run, adopted.keys().map(PathBuf::as_path));
        for (name, new) in &adopted {
            let test = indices.get(name).map(|&index| &self.tests[index]);
            let edit = self.originals.edits.get(name).map(|(edit, _)| edit.content);
            let written = fs::read(journal.root().join(name)).and_then(|old| {
                if test.map(|it| it.file.content).or(edit) != Some(blake3::hash(&old)) {
                    return Err(io::Error::other("another program changed it during the run"));
                }
                let (findings, repairs) =
                    test.map(|it| (&it.findings[..], &it.result.repairs[..])).unwrap_or_default();
                journal.replace_file(name, [&old, new], findings, repairs)
            });
            let Some(result) = find(run, name) else { continue };
            match written {
                Ok(()) => (result.status, result.findings) = (FileStatus::Changed, Vec::new()),
                Err(error) => {
                    (result.status, result.error) =
                        (FileStatus::Error, Some(format!("cannot write its repair: {error}")))
                }
            }
        }

        let results = self.runner.run_written(&adopted.into_keys().collect())?;
        add_missing(run, results.iter().map(|(file, _)| file.name.as_path()));
        for (file, after) in results {
            let index = indices.get(&file.name).copied();
            if let Some(test) = index.map(|index| &mut self.tests[index])
                && test.result.is_red == after.status().is_red()
            {
                (test.file, test.after) = (file, after);
                continue;
            }
            let text = fs::read(journal.root().join(&file.name)).unwrap_or_default();
            let mut findings =
                index.map(|index| self.tests[index].findings.clone()).unwrap_or_default();
            restate_failure(&mut findings, &text, &after);
            let test = TestState::new(file, after, findings);
            match index {
                Some(index) => self.tests[index] = test,
                None => self.tests.push(test),
            }
        }
        Ok(())
    }

    /// An original has done its work once its test passes or, for an input, all that read it.
    fn settle_edits(&self) {
        let mut is_settled = BTreeMap::<&PathBuf, bool>::new();
        for test in &self.tests {
            for name in test.file.inputs.keys().chain([&test.file.name]) {
                *is_settled.entry(name).or_insert(true) &= test.is_settled();
            }
        }
        let tests: BTreeMap<&PathBuf, &TestState> =
            self.tests.iter().map(|it| (&it.file.name, it)).collect();
        let inputs: BTreeMap<_, _> = self.tests.iter().flat_map(|it| &it.file.inputs).collect();
        let edits = self.runner.journal.edits().into_iter().filter_map(|(name, mut edits)| {
            let (is_settled, test) = (*is_settled.get(&name)?, tests.get(&name));
            let content = test.map(|it| &it.file.content).or(inputs.get(&name).copied())?;
            let written = edits.iter().position(|edit| edit.content == *content);
            let mut edit = edits.swap_remove(written.unwrap_or(edits.len() - 1));
            edit.original.as_ref()?;
            if written.is_none() {
                // The text that passes may be another branch's, so the migrated one keeps its original.
                let is_confirmed = is_settled && self.originals.edits.contains_key(&name);
                let (original, findings, repairs) = Default::default();
                return is_confirmed.then_some(FileEdit {
                    name,
                    content: *content,
                    original,
                    findings,
                    repairs,
                });
            }
            // Under `--since`, the run has not taken the edit's findings up.
            if let Some(test) = test.filter(|_| self.originals.edits.contains_key(&name)) {
                edit.findings =
                    test.findings.iter().filter(|it| !is_found_by_each_run(it)).cloned().collect();
            }
            Some(FileEdit { original: edit.original.filter(|_| !is_settled), ..edit })
        });
        self.runner.journal.update_edits(&Vec::from_iter(edits));
    }

    /// Keeps for each test the last run in which it passed, where its outputs are at hand. So a later
    /// failure can be explained without the old tools, and after any edit by hand.
    fn record(&self) {
        let journal = self.runner.journal;
        let recorded: BTreeSet<PathBuf> = journal.recorded_tests().into_keys().collect();
        let tools_work = self.tests.iter().any(TestState::passes);
        self.tests.par_iter().for_each(|test| {
            let (name, observation) = (&test.file.name, &test.after.observation);
            let is_kept = match test.after.status() {
                LitStatus::Passed => {
                    test.is_settled() && (observation.has_calls() || self.suite.records())
                }
                LitStatus::Failed => {
                    self.suite.records()
                        && tools_work
                        && test.before.is_none()
                        && !recorded.contains(name)
                }
                _ => false,
            };
            if is_kept {
                let text =
                    Some(self.text(test)).filter(|text| blake3::hash(text) == test.file.content);
                text.inspect(|text| journal.record(name, text, observation));
            } else if let Some(before) = test.before.as_ref().filter(|it| !it.is_recorded) {
                journal.record(name, &before.text, &before.observation);
            }
        });
    }

    fn conclusion(
        &self,
        TestState { file, result, findings, proposal, judged, .. }: &TestState,
    ) -> Conclusion {
        let last = self
            .last
            .get(&file.name)
            .filter(|it| file.content == it.content && result.verdict == Verdict::NewlyFailing);
        let inputs = file
            .inputs
            .iter()
            .map(|(name, it)| (name.as_os_str().as_encoded_bytes().to_vec(), (*it).into()));
        Conclusion {
            content: file.content.into(),
            result: result.clone(),
            findings: findings.clone(),
            accepted: last.map(|last| last.accepted.clone()).unwrap_or_default(),
            accepts_proof: false,
            judged: judged.clone(),
            proposal: proposal.clone().map(|(text, loss)| Proposal {
                text,
                loss,
                inputs: inputs.collect(),
            }),
        }
    }
}
