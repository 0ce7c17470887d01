//! `--lit`: runs the affected tests, and finds those that newly fail.
//!
//! Most tests pass, and need no more than that one run. Only the others are run again as they were.

use std::collections::BTreeSet;
use std::path::Path;

use indicatif::ProgressBar;

use super::findings::{self, TEST_FAILS, TOOL_FAILED};
use super::lit::{Complaint, Detail, Dump, Lit, Ran, Status};
use super::output::Difference;
use super::tree::{File, Tree};
use super::{Mending, TestResult, Testing, Verdict, Verification};
use crate::syntax::Span;

/// The outputs of so many failing tests are held in memory at once.
const FAILURES_AT_ONCE: usize = 250;

pub(super) struct Trial<'a> {
    pub verification: &'a Verification<'a>,
    pub testing: &'a Testing<'a>,
    pub tree: &'a mut Tree,
    pub progress: &'a ProgressBar,
}

/// A test that fails after the migration.
pub(super) struct Failure {
    /// Its index in the tree.
    pub file: usize,
    /// The changed files that it reads, itself among them.
    inputs: BTreeSet<usize>,
    pub complaint: Complaint,
    /// What its FileCheck calls were given when it passed.
    pub before: Vec<Dump>,
    pub difference: Option<Difference>,
}

impl Trial<'_> {
    pub fn run(&mut self) {
        let affected = self.tree.affected();
        let tests: Vec<usize> = affected.iter().map(|(test, _)| *test).collect();
        let results = self.lit(&self.testing.lit, &tests, Detail::Failures);
        let mut failures = Vec::new();
        for ((test, inputs), ran) in affected.into_iter().zip(results) {
            let file = &mut self.tree.files[test];
            match ran.status {
                Status::Passed => self.testing.pass(file, Vec::new()),
                Status::FailedAsExpected => conclude(file, Verdict::AlreadyFailing),
                Status::NotRun => conclude(file, Verdict::NotRun),
                Status::Broke(reason) => give_up(file, &format!("lit {reason}")),
                Status::Failed => failures.push(Failure {
                    file: test,
                    inputs,
                    complaint: Complaint::read(&ran.output, &file.path),
                    before: Vec::new(),
                    difference: None,
                }),
            }
        }
        while !failures.is_empty() {
            let some = failures.drain(..failures.len().min(FAILURES_AT_ONCE)).collect();
            let mut regressions = self.regressions(some);
            if self.testing.repairs {
                self.rescue(&mut regressions);
            }
            regressions.into_iter().for_each(|failure| self.report(failure));
        }
    }

    pub fn lit(&self, lit: &Lit, tests: &[usize], detail: Detail) -> Vec<Ran> {
        let paths: Vec<&Path> =
            tests.iter().map(|&test| self.tree.files[test].path.as_path()).collect();
        lit.run(&paths, detail, self.progress)
    }

    /// Runs failing tests as they were, and keeps those that passed then.
    fn regressions(&mut self, failures: Vec<Failure>) -> Vec<Failure> {
        let inputs: BTreeSet<usize> =
            failures.iter().flat_map(|failure| &failure.inputs).copied().collect();
        let tests: Vec<usize> = failures.iter().map(|failure| failure.file).collect();
        let detail = if self.testing.repairs { Detail::Dumps } else { Detail::Failures };
        inputs.iter().for_each(|&input| self.tree.files[input].put_original());
        let mut results = self.lit(&self.testing.old_lit, &tests, detail);
        // A test that reads FileCheck's own messages fails for the dump alone.
        let (doubtful, again): (Vec<&mut Ran>, Vec<usize>) = (results.iter_mut().zip(&tests))
            .filter(|(ran, _)| detail == Detail::Dumps && ran.may_fail_for_its_dumps())
            .unzip();
        for (first, second) in
            doubtful.into_iter().zip(self.lit(&self.testing.old_lit, &again, Detail::Failures))
        {
            *first = second;
        }
        inputs.iter().for_each(|&input| self.tree.files[input].put_migrated());

        let mut regressions = Vec::new();
        for (failure, ran) in failures.into_iter().zip(results) {
            let file = &mut self.tree.files[failure.file];
            match ran.status {
                Status::Failed => conclude(file, Verdict::AlreadyFailing),
                Status::Broke(reason) => {
                    give_up(file, &format!("the test fails now, and on the original lit {reason}"));
                }
                Status::NotRun if self.verification.limits.is_stopped() => {
                    conclude(file, Verdict::NotRun)
                }
                Status::Passed => {
                    regressions
                        .push(Failure { before: Dump::all(&ran.output, &file.path), ..failure });
                }
                Status::FailedAsExpected | Status::NotRun => regressions.push(failure),
            }
        }
        regressions
    }

    fn report(&mut self, Failure { file, complaint, difference, .. }: Failure) {
        let file = &mut self.tree.files[file];
        let offset = place_of(file, &complaint);
        findings::add(&mut file.outcome, &file.original, &TEST_FAILS, offset, complaint.describe());
        file.test = Some(TestResult {
            nearest: complaint.nearest,
            ..TestResult::new(Verdict::NewlyFailing)
        });
        show(file, difference);
    }
}

fn conclude(file: &mut File, verdict: Verdict) {
    file.test = Some(TestResult::new(verdict));
}

impl Testing<'_> {
    /// A test that passes refutes the predictions that it would fail, and no other finding.
    pub fn pass(&self, file: &mut File, repairs: Vec<Mending>) {
        file.outcome.findings.retain(|finding| !self.predictions.contains(&finding.code.as_str()));
        file.test = Some(TestResult { repairs, ..TestResult::new(Verdict::Passed) });
    }
}

fn give_up(file: &mut File, reason: &str) {
    findings::add(&mut file.outcome, &file.original, &TOOL_FAILED, 0, reason);
    conclude(file, Verdict::NotRun);
}

pub(super) fn show(file: &mut File, difference: Option<Difference>) {
    if let Some((test, Difference { diff, group })) = file.test.as_mut().zip(difference) {
        (test.difference, test.group) = (Some(diff), Some(group));
    }
}

/// Where in the original a complaint about the migrated file belongs.
pub(super) fn place_of(file: &File, complaint: &Complaint) -> usize {
    let text = file.migrated();
    let offset =
        findings::start_of_line(text, Span::new(0, text.len()), complaint.line.unwrap_or(1));
    file.outcome.offset_in_original(offset)
}
