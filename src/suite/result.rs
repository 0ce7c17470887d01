//! What became of one test, as the JSON report has it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub verdict: Verdict,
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
    /// Whether anything else differs.
    pub unexplained: bool,
    /// Whether a script wrote the test's checks.
    pub generated: bool,
    /// By the name of the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub examples: BTreeMap<String, Example>,
    /// How many instructions the code has gained, where no cause explains that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub growth: Option<i64>,
    /// The edit that `accept` would make to the test, in the unified format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<String>,
}

/// What a cause means, with one line that it covers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Example {
    pub meaning: String,
    pub old: String,
    pub new: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Passed,
    NewlyFailing,
    AlreadyFailing,
    NotRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mending {
    CastsKept,
    ChecksRepaired,
    ChecksRegenerated,
    ChecksAccepted,
}

impl TestResult {
    pub(super) fn new(verdict: Verdict) -> Self {
        let (repairs, reason, nearest, difference, group, diagnosis) = Default::default();
        Self { verdict, repairs, reason, nearest, difference, group, diagnosis }
    }

    pub(super) fn because(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::new(verdict) }
    }
}

impl Diagnosis {
    /// Whether accepting all its causes mends the test.
    pub fn is_explained(&self) -> bool {
        !self.unexplained && self.proposal.is_some()
    }

    /// What the test has in common with others of its kind, as in "its code gets longer".
    pub(super) fn group(&self) -> String {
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
