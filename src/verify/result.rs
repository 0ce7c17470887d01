//! What became of one test, as the JSON report has it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub verdict: Verdict,
    /// What it took to make the test pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Mending>,
    /// The line of output that came closest to the first failing check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nearest: Option<String>,
    /// How the output really differs, once pointers, no-op casts and names are set aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    /// Equal for tests whose differences look alike.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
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
}

impl TestResult {
    pub(super) fn new(verdict: Verdict) -> Self {
        Self { verdict, repairs: Vec::new(), nearest: None, difference: None, group: None }
    }
}
