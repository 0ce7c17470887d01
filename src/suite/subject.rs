//! One test on its way through a run, and the versions of it that may take its place.

use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use super::Suite;
use super::lit::{Log, Observation, Status};
use super::result::{Mending, TestResult, Verdict};
use super::runner::Test;
use super::tree::Tree;
use crate::document::{FileKind, Finding, FindingKind, Outcome};
use crate::mend::{Case, Examination, LineMap, Obstacle, Sighting, Versions};
use crate::syntax::Span;
use crate::verify::{self, Keep};

pub(super) struct Subject {
    pub test: Test,
    pub after: Observation,
    /// The run in which it passed, if it is needed and there is one.
    pub before: Option<Observation>,
    pub result: TestResult,
    /// All of the file's.
    pub findings: Vec<Finding>,
    pub causes: Vec<Sighting>,
    /// The test with checks that fit the new output.
    pub proposal: Option<Vec<u8>>,
    /// The repair that lit has passed.
    pub repaired: Option<Vec<u8>>,
}

/// A version of a test that may pass.
pub(super) struct Candidate {
    pub text: Vec<u8>,
    /// All that the file has if this version stays.
    pub findings: Vec<Finding>,
    pub repairs: Vec<Mending>,
}

impl Subject {
    pub fn new(test: Test, after: Observation, findings: Vec<Finding>) -> Self {
        let result = match &after.status {
            Status::Passed => TestResult::new(Verdict::Passed),
            Status::Failed => TestResult::new(Verdict::NewlyFailing),
            Status::FailedAsExpected => {
                TestResult::because(Verdict::AlreadyFailing, "it is marked XFAIL")
            }
            Status::NotRun(reason) => TestResult::because(Verdict::NotRun, reason),
            Status::Broke(reason) => TestResult::because(Verdict::NotRun, format!("lit {reason}")),
        };
        let (before, causes, proposal, repaired) = Default::default();
        Self { test, after, before, result, findings, causes, proposal, repaired }
    }

    pub fn is_newly_failing(&self) -> bool {
        self.result.verdict == Verdict::NewlyFailing
    }

    /// Whether lit counts it as a failure, as it is to stay.
    pub fn is_red(&self) -> bool {
        matches!(self.after.status, Status::Failed | Status::Broke(_)) && self.repaired.is_none()
    }

    /// The test as it is to stay so far.
    pub fn text(&self) -> Vec<u8> {
        self.repaired.clone().unwrap_or_else(|| fs::read(&self.test.path).unwrap_or_default())
    }
}

/// A version of a test, with where it came from.
pub(super) struct Lineage<'a> {
    suite: &'a Suite<'a>,
    name: &'a Path,
    pub original: Vec<u8>,
    migrated: Outcome,
    pub text: Vec<u8>,
}

impl<'a> Lineage<'a> {
    /// That of the test as it is.
    pub fn of(suite: &'a Suite, tree: &Tree, subject: &'a Subject) -> Self {
        let (name, text) = (&subject.test.name, subject.text());
        let Some(original) = tree.original(name) else {
            return Self {
                suite,
                name,
                original: text.clone(),
                migrated: Outcome::default(),
                text,
            };
        };
        let migrate = |keep| suite.planner.migrate(name, &original, keep);
        let gives_the_text = |outcome: &Outcome| outcome.output.as_ref() == Some(&text);
        let plain = migrate(Keep::Nothing);
        // `--verify` may have had it keep its casts.
        let careful =
            (!gives_the_text(&plain)).then(|| migrate(Keep::Everything)).filter(gives_the_text);
        Self { suite, name, migrated: careful.unwrap_or(plain), original, text }
    }

    /// That of another migration of the same original.
    pub fn with(&self, migrated: Outcome) -> Option<Self> {
        Some(Self {
            original: self.original.clone(),
            text: migrated.output.clone()?,
            migrated,
            ..*self
        })
    }

    /// Whether the text is just what the recipe makes of the original.
    pub fn is_as_migrated(&self) -> bool {
        self.migrated.output.as_ref() == Some(&self.text)
    }

    pub fn findings(&self) -> &[Finding] {
        &self.migrated.findings
    }

    fn versions(&self) -> Versions<'_> {
        Versions::new(&self.original, &self.migrated, &self.text)
    }

    pub fn examine(&self, before: &Log, after: &Log) -> Examination {
        let case = Case {
            versions: self.versions(),
            kind: FileKind::of(self.name),
            settings: &self.suite.planner.settings(self.name),
            respell: &|text| self.suite.planner.respell(self.name, text),
            before: &before.calls,
            after: &after.calls,
        };
        // A fault of ours on one output must not cost the run its report.
        panic::catch_unwind(AssertUnwindSafe(|| case.examine())).unwrap_or_else(|_| {
            Examination::hindered(Obstacle::anywhere(
                "irmigrate has failed on its output; please report that",
            ))
        })
    }

    /// Adds a finding about a line of the text.
    pub fn report(
        &self,
        findings: &mut Vec<Finding>,
        kind: &FindingKind,
        line: Option<usize>,
        message: impl Into<String>,
    ) {
        let line = line.unwrap_or(1);
        let whole = Span::new(0, self.original.len());
        let offset =
            verify::start_of_line(&self.original, whole, self.versions().lines.near_original(line));
        verify::insert(
            findings,
            Finding { new_line: line, ..verify::finding(&self.original, kind, offset, message) },
        );
    }

    /// A later version of the text, with `findings` moved along.
    pub fn candidate(
        &self,
        text: Vec<u8>,
        mut findings: Vec<Finding>,
        repairs: Vec<Mending>,
    ) -> Candidate {
        follow(&mut findings, &self.text, &text);
        Candidate { text, findings, repairs }
    }
}

/// Moves findings from the lines of one version of a file to those of the next.
pub(super) fn follow(findings: &mut [Finding], old: &[u8], new: &[u8]) {
    let lines = LineMap::between(old, new);
    findings.iter_mut().for_each(|finding| finding.new_line = lines.near_present(finding.new_line));
}

/// A test that passes refutes the predictions that it would fail, and no other finding. It says
/// nothing about a negative check, which passes all the more once it can never match.
pub(super) fn clear_predictions(findings: &mut Vec<Finding>, predictions: &[&str]) {
    let is_negative = |line: &str| {
        ["-NOT:", "-NOT{", "-check-not", "not grep"].iter().any(|mark| line.contains(mark))
    };
    findings.retain(|finding| {
        !predictions.contains(&finding.code.as_str()) || is_negative(&finding.text)
    });
}
