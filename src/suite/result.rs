//! What became of one test, as the JSON report has it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::lit::{LitResult, LitStatus};
use crate::behaviour::{Behaviour, FunctionVerdict};

const MARKED_XFAIL: &str = "it is marked XFAIL";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub verdict: Verdict,
    /// Whether lit counts it as a failure. Reports of the last release lack this.
    #[serde(default, rename = "red", skip_serializing_if = "Not::not")]
    pub is_red: bool,
    /// If the file is several tests, lit's names for those that fail.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub failing: BTreeSet<String>,
    /// What a program objects to. It is equal for tests that fail in the same way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What it took to make the test pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Mending>,
    /// Why it was not run or counts as it does or, if it newly fails, why there is no proposal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The line of output that came closest to the first failing check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest: Option<String>,
    /// How the output really differs, with what each compiler printed, in the unified format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    /// Equal for tests whose differences look alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// For a test that newly fails.
    #[serde(flatten)]
    pub diagnosis: Option<Diagnosis>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Diagnosis {
    /// The names of the causes, in order.
    pub causes: Vec<String>,
    /// The causes that a person has accepted for it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub accepted: BTreeSet<String>,
    /// Whether anything else differs.
    pub unexplained: bool,
    /// Whether a script wrote the test's checks.
    pub generated: bool,
    /// By the name of the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub examples: BTreeMap<String, CauseExample>,
    /// How many instructions the code has gained, where no cause explains that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub growth: Option<i64>,
    /// The edit that `accept` would make to the test, in the unified format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<String>,
    /// The worst verdict on its changed functions, if it prints IR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Behaviour>,
    /// The changed functions that are not `same`, the worst first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<FunctionVerdict>,
    /// Those of its causes that occur only in functions that are `same`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proved_causes: Vec<String>,
    /// Whether `accept --proved` takes it, once its other causes are accepted.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub provable: bool,
    /// Whether `accept --proved` has been given for it, and waits for those causes.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub proof_accepted: bool,
}

/// What a cause means, with one line that it covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CauseExample {
    pub meaning: String,
    pub old: String,
    pub new: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Passed,
    NewlyFailing,
    AlreadyFailing,
    #[default]
    NotRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mending {
    CastsKept,
    ChecksRepaired,
    ChecksRegenerated,
    ChecksAccepted,
    LeftUnmigrated,
}

impl TestResult {
    pub(super) fn new(verdict: Verdict) -> Self {
        Self { verdict, ..Self::default() }
    }

    /// What lit's result alone says.
    pub(super) fn of(result: &LitResult) -> Self {
        let (verdict, reason) = match result.status() {
            LitStatus::Passed => (Verdict::Passed, None),
            LitStatus::Failed => (Verdict::NewlyFailing, None),
            LitStatus::FailedAsExpected => (Verdict::AlreadyFailing, Some(MARKED_XFAIL.to_owned())),
            LitStatus::NotRun(_) | LitStatus::Broke(_) => {
                (Verdict::NotRun, Some(result.describe()))
            }
        };
        Self {
            is_red: result.status().is_red(),
            failing: result.failing.clone(),
            error: result.complaint.error.clone(),
            nearest: result.complaint.nearest.clone(),
            reason,
            ..Self::new(verdict)
        }
    }

    pub fn is_marked_xfail(&self) -> bool {
        self.verdict == Verdict::AlreadyFailing && self.reason.as_deref() == Some(MARKED_XFAIL)
    }

    /// Whether the test fails, also in a report of the last release.
    pub fn fails(&self) -> bool {
        match self.verdict {
            Verdict::NewlyFailing => true,
            Verdict::AlreadyFailing => !self.is_marked_xfail(),
            Verdict::Passed | Verdict::NotRun => self.is_red,
        }
    }
}

impl Diagnosis {
    /// Whether accepting all its causes mends the test.
    pub fn is_explained(&self) -> bool {
        !self.unexplained && self.proposal.is_some()
    }

    /// Whether it is mended once these causes are accepted too.
    pub fn is_mended_by(&self, causes: &[String]) -> bool {
        let is_accepted = |cause| causes.contains(cause) || self.accepted.contains(cause);
        let is_covered = |cause| is_accepted(cause) || self.proved_causes.contains(cause);
        self.is_explained() && self.causes.iter().all(is_accepted)
            || self.proof_accepted && self.proposal.is_some() && self.causes.iter().all(is_covered)
    }

    /// Whether `accept --proved` takes the test, given the causes that are accepted for it.
    pub fn is_proved(&self, accepted: &BTreeSet<String>) -> bool {
        self.provable
            && self.proposal.is_some()
            && self.causes.iter().all(|it| self.proved_causes.contains(it) || accepted.contains(it))
    }

    /// Tells the proposal from one that another run has made for the same test.
    pub fn proposal_fingerprint(&self) -> Option<String> {
        Some(blake3::hash(self.proposal.as_ref()?.as_bytes()).to_hex()[..16].to_owned())
    }

    /// What the test has in common with others of its kind, as in "its code gets longer".
    pub fn group(&self) -> String {
        match self.growth {
            _ if !self.unexplained && self.causes.is_empty() => "is only respelled".to_owned(),
            _ if !self.unexplained => format!("differs by {}", self.causes.join(", ")),
            Some(1..) => "gets longer".to_owned(),
            Some(..0) => "gets shorter".to_owned(),
            Some(0) => "changes, at the same length".to_owned(),
            None => "changes outside its code".to_owned(),
        }
    }
}
