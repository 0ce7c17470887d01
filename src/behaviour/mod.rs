//! Whether a new version of a function does what the old one does.
//!
//! `lower/` turns text into the typed form of `form.rs`. `execute/` runs that form on the terms of
//! `semantics/`, with unknown inputs for `proof.rs` and with constant ones for `counterexample.rs`.
//! Both functions are built in one graph, so what did not change is one term and costs nothing,
//! whether or not its meaning is known. Only the rest goes to the solver.

mod counterexample;
mod execute;
mod explain;
mod form;
mod inputs;
mod judge;
mod lower;
mod modules;
mod outputs;
mod proof;
#[cfg(test)]
mod semantics_tests;
mod solver;
#[cfg(test)]
mod tests;

pub(crate) use explain::Counterexample;
pub(crate) use judge::Judge;
pub(crate) use modules::{ModuleText, plain_name};
pub(crate) use outputs::OutputVerdicts;

use serde::{Deserialize, Serialize};

/// How a new function relates to the old one, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Behaviour {
    /// Wherever the old one is defined, the new one returns, stores and calls the same.
    Same,
    /// The same, except that the new one may be poison or undefined more often.
    AssumesMore,
    Unknown,
    /// Both are defined on some input, and return, store or call something else.
    Differs,
}

impl Behaviour {
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::AssumesMore => "assumes-more",
            Self::Unknown => "unknown",
            Self::Differs => "differs",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FunctionVerdict {
    /// Without the `@`.
    pub name: String,
    pub verdict: Behaviour,
    /// Why it is `unknown`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What it assumes more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// Where it `differs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
}

impl FunctionVerdict {
    fn of(verdict: Behaviour) -> Self {
        Self {
            name: String::new(),
            verdict,
            reason: None,
            assumptions: Vec::new(),
            counterexample: None,
        }
    }

    fn unknown(reason: String) -> Self {
        Self { reason: Some(reason), ..Self::of(Behaviour::Unknown) }
    }

    fn differs(counterexample: Counterexample) -> Self {
        Self { counterexample: Some(counterexample), ..Self::of(Behaviour::Differs) }
    }

    /// The verdict with any counterexample, for a message.
    pub fn in_one_line(&self) -> String {
        let example = self.counterexample.iter().flat_map(Counterexample::lines);
        format!("`@{}` {}: {}", self.name, self.verdict.name(), Vec::from_iter(example).join("; "))
    }

    /// For a person: a line with the verdict, and indented lines with any counterexample.
    pub fn lines(&self) -> Vec<String> {
        let detail = self.reason.clone().unwrap_or_else(|| self.assumptions.join(", "));
        let separator = if detail.is_empty() { "" } else { ": " };
        let first = format!("@{} {}{separator}{detail}", self.name, self.verdict.name());
        let rest = self.counterexample.iter().flat_map(Counterexample::lines);
        std::iter::once(first).chain(rest.map(|line| format!("  {line}"))).collect()
    }
}
