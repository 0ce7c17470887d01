//! What is left to decide, in the order in which it is asked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::engine::Run;
use crate::pipeline::Finding;
use crate::report::{Command, Report, count, display_path};
use crate::suite::{Diagnosis, LastResults, TestResult, Verdict};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Cause(String),
    Test(PathBuf),
    /// The findings of one code in one file.
    Findings(String, PathBuf),
}

impl Step {
    /// Its name in the journal.
    pub fn key(&self) -> String {
        match self {
            Self::Cause(name) => format!("cause {name}"),
            Self::Test(name) => format!("test {}", display_path(name)),
            Self::Findings(code, name) => format!("finding {code} {}", display_path(name)),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Cause(_) => "cause",
            Self::Test(_) => "test",
            Self::Findings(..) => "file",
        }
    }
}

/// A test that newly fails.
pub(super) struct Red {
    pub result: TestResult,
    pub diagnosis: Diagnosis,
    /// The causes that have been accepted for it.
    pub accepted: BTreeSet<String>,
    pub findings: Vec<Finding>,
}

impl Red {
    /// Whether it is mended once `cause` is accepted too.
    pub fn is_mended_by(&self, cause: &str) -> bool {
        self.diagnosis.is_explained()
            && self.diagnosis.causes.iter().all(|it| it == cause || self.accepted.contains(it))
    }
}

/// All that waits for a person.
pub(super) struct Agenda {
    pub steps: Vec<Step>,
    pub red: BTreeMap<PathBuf, Red>,
    /// Those of files that are no red tests.
    findings: BTreeMap<PathBuf, Vec<Finding>>,
}

impl Agenda {
    /// `tried` has the causes that have been accepted in this session. Any other comes up again if it
    /// covers a test whole, since lit may have been stopped before it confirmed that.
    pub fn new(
        ledger: &LastResults,
        mut findings: BTreeMap<PathBuf, Vec<Finding>>,
        tried: &BTreeSet<String>,
    ) -> Self {
        let (Run { files, .. }, mut verdicts) = ledger.state();
        verdicts.retain(|_, result| result.verdict == Verdict::NewlyFailing);
        let accepted: BTreeMap<&Path, _> = ledger.red().map(|(name, _, it)| (name, it)).collect();
        let red = verdicts.iter().map(|(name, result)| {
            let red = Red {
                result: result.clone(),
                diagnosis: result.diagnosis.clone().unwrap_or_default(),
                accepted: accepted.get(name.as_path()).map(|it| (*it).clone()).unwrap_or_default(),
                findings: findings.remove(name).unwrap_or_default(),
            };
            (name.clone(), red)
        });
        let red: BTreeMap<PathBuf, Red> = red.collect();

        let report =
            Report::new(Command::Test, Run { files, ..Run::default() }, verdicts, |_| None);
        let is_open = |cause: &&str| {
            let mut tests =
                red.values().filter(|it| it.diagnosis.causes.iter().any(|it| it == cause));
            tests.any(|it| {
                !it.accepted.contains(*cause) || it.is_mended_by(cause) && !tried.contains(*cause)
            })
        };
        let causes = report.test_causes().into_iter().map(|cause| cause.name).filter(is_open);
        let mut steps: Vec<Step> = causes.map(|name| Step::Cause(name.to_owned())).collect();
        steps.extend(red.keys().cloned().map(Step::Test));
        let codes = findings.iter().flat_map(|(name, findings)| {
            findings.iter().map(|finding| Step::Findings(finding.code.clone(), name.clone()))
        });
        steps.extend(codes.collect::<BTreeSet<_>>());
        Self { steps, red, findings }
    }

    pub fn tests_of(&self, cause: &str) -> impl Iterator<Item = (&PathBuf, &Red)> {
        self.red.iter().filter(move |(_, red)| red.diagnosis.causes.iter().any(|it| it == cause))
    }

    /// The findings of `code`, in the file `name` or in all.
    pub fn findings(&self, code: &str, name: Option<&Path>) -> Vec<(&Path, &Finding)> {
        let files = self.findings.iter().filter(|(own, _)| name.is_none_or(|name| name == *own));
        let all =
            files.flat_map(|(name, findings)| findings.iter().map(move |it| (name.as_path(), it)));
        all.filter(|(_, finding)| finding.code == code).collect()
    }

    /// The file and the line to open in an editor.
    pub fn place<'a>(&'a self, step: &'a Step) -> Option<(&'a Path, usize)> {
        let of_test = |name: &'a PathBuf| {
            let findings = &self.red.get(name)?.findings;
            let failure = findings.iter().find(|it| it.code == "test-fails").or(findings.first());
            Some((name.as_path(), failure.map_or(1, |it| it.new_line)))
        };
        match step {
            Step::Cause(cause) => of_test(self.tests_of(cause).next()?.0),
            Step::Test(name) => of_test(name),
            Step::Findings(code, name) => {
                Some((name, self.findings(code, Some(name)).first()?.1.new_line))
            }
        }
    }

    /// As in `2 causes, 1 test`.
    pub fn describe(&self) -> String {
        let kinds = self.steps.chunk_by(|left, right| left.kind() == right.kind());
        let counts = kinds.map(|same| match &same[0] {
            Step::Findings(..) => count(self.findings.values().map(Vec::len).sum(), "finding"),
            first => count(same.len(), first.kind()),
        });
        counts.collect::<Vec<_>>().join(", ")
    }
}
