//! One run of the suite, and the state of each test on its way through it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;

use super::changes::{add_missing, find};
use super::index::TestFile;
use super::journal::Conclusion;
use super::lit::{LitResult, LitStatus, Observation, RunError};
use super::originals::Originals;
use super::proofs::JudgedOutputs;
use super::result::{TestResult, Verdict};
use super::runner::{Inputs, Overlay, Runner};
use super::{Purpose, Suite};
use crate::document::Finding;
use crate::engine::{EngineRun, FileStatus, relative};
use crate::mend::{CauseOccurrence, DifferencesByFunction};

pub(super) struct TestSession<'a> {
    pub suite: &'a Suite<'a>,
    pub runner: Runner<'a>,
    pub originals: Originals<'a>,
    /// What each test came to when it last ran, by name.
    pub last: BTreeMap<PathBuf, Conclusion>,
    pub tests: Vec<TestState>,
    /// The repairs that lit has confirmed, and that are still to be written.
    pub adopted: Overlay,
}

pub(super) struct TestState {
    pub file: TestFile,
    pub after: LitResult,
    /// Only a test that fails or was edited needs one.
    pub before: Option<PassingRun>,
    pub result: TestResult,
    /// All of the file's.
    pub findings: Vec<Finding>,
    pub causes: Vec<CauseOccurrence>,
    /// The test with checks that fit the new output, and what they no longer see, if anything.
    pub proposal: Option<(Vec<u8>, Option<String>)>,
    pub differences: DifferencesByFunction,
    pub judged: Option<JudgedOutputs>,
}

/// A text of a test, and the run in which it passed.
pub(super) struct PassingRun {
    pub text: Vec<u8>,
    pub observation: Observation,
    /// Whether it comes from the journal.
    pub is_recorded: bool,
}

impl TestState {
    pub fn new(file: TestFile, after: LitResult, findings: Vec<Finding>) -> Self {
        let result = TestResult::of(&after);
        Self {
            file,
            after,
            before: None,
            result,
            findings,
            causes: Vec::new(),
            proposal: None,
            differences: DifferencesByFunction::new(),
            judged: None,
        }
    }

    pub fn passes(&self) -> bool {
        self.result.verdict == Verdict::Passed
    }

    pub fn is_newly_failing(&self) -> bool {
        self.result.verdict == Verdict::NewlyFailing
    }
}

impl<'a> TestSession<'a> {
    pub fn new(
        suite: &'a Suite<'a>,
        runner: Runner<'a>,
        originals: Originals<'a>,
        last: BTreeMap<PathBuf, Conclusion>,
    ) -> Self {
        Self { suite, runner, originals, last, tests: Vec::new(), adopted: Overlay::new() }
    }

    /// Runs the tests as they are.
    pub fn run_tests(&mut self, files: Vec<TestFile>, run: &mut EngineRun) -> Result<(), RunError> {
        let (journal, list) = (self.runner.journal, &self.suite.lit.list);
        add_missing(run, files.iter().map(|file| file.name.as_path()));
        let (files, left_out): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|file| list.files[&file.name].iter().any(|it| it.is_selected));
        if !left_out.is_empty() {
            run.warnings.push(format!(
                "the options of lit leave out {} of the affected tests",
                left_out.len()
            ));
        }
        let recorded = journal.recorded_tests();
        let inputs = |TestFile { name, content, .. }: &TestFile| {
            let was_red = self.last.get(name).is_some_and(|last| last.result.is_red);
            let is_outdated = recorded.get(name).is_some_and(|it| it != content || was_red);
            match self.suite.records() || self.originals.has(name) || is_outdated {
                true => Inputs::Always,
                false => Inputs::OnFailure,
            }
        };
        let requests = Vec::from_iter(files.iter().map(|file| (file, inputs(file))));
        let mut results = self.runner.run_present("Running", &requests)?;
        let not_run =
            LitResult::bare(LitStatus::NotRun("the options of lit leave it out".to_owned()));
        results.resize(files.len() + left_out.len(), not_run);

        for (mut file, after) in files.into_iter().chain(left_out).zip(results) {
            // The run shows the inputs that the RUN lines have not given away.
            let named = after.files.iter().filter_map(|path| path.to_path().canonicalize().ok());
            for (name, path) in named.map(|path| (relative(journal.root(), &path), path)) {
                if name != file.name && self.originals.has(&name) {
                    file.inputs.insert(name, blake3::hash(&fs::read(path)?));
                }
            }
            let Some(result) = find(run, &file.name) else { continue };
            let mut test = TestState::new(file, after, result.findings.clone());
            // A stopped run may have written a repair.
            if let Some((edit, true)) = self.originals.edits.get(&test.file.name)
                && result.status == FileStatus::Changed
                && test.passes()
            {
                test.result.repairs = edit.repairs.clone();
            }
            self.tests.push(test);
        }
        self.parse_modules()
    }

    /// `test --verify`. Under `apply`, the engine has had the modules verified.
    fn parse_modules(&mut self) -> Result<(), RunError> {
        let Some(verification) =
            self.suite.verification.filter(|_| self.suite.purpose != Purpose::Apply)
        else {
            return Ok(());
        };
        let parse = |test: &TestState| Some(verification.parse(&test.file.name, &self.text(test)));
        for (index, mut found) in self.each(|_| true, |_, test| parse(test))? {
            let findings = &mut self.tests[index].findings;
            found.retain(|new| findings.iter().all(|known| known.code != new.code));
            findings.extend(found);
        }
        Ok(())
    }

    /// A test as it is to stay so far.
    pub fn text(&self, test: &TestState) -> Vec<u8> {
        let read =
            || fs::read(self.runner.journal.root().join(&test.file.name)).unwrap_or_default();
        self.adopted.get(&test.file.name).cloned().unwrap_or_else(read)
    }

    /// Does `action` for the wanted tests on all threads, and returns its results with their indices.
    pub fn each<T: Send>(
        &self,
        wanted: impl Fn(&TestState) -> bool + Sync,
        action: impl Fn(usize, &TestState) -> Option<T> + Sync,
    ) -> Result<Vec<(usize, T)>, RunError> {
        let indices =
            Vec::from_iter((0..self.tests.len()).filter(|&index| wanted(&self.tests[index])));
        self.runner.begin("Comparing", indices.len());
        let limits = self.suite.lit.limits;
        let results =
            indices.into_par_iter().filter(|_| !limits.is_stopped()).filter_map(|index| {
                let result = action(index, &self.tests[index]);
                self.runner.progress.inc(1);
                Some((index, result?))
            });
        let results = results.collect();
        if limits.is_stopped() { Err(RunError::Interrupted) } else { Ok(results) }
    }
}
