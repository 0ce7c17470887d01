//! The file that the page saves, and `accept --decisions` carries out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::DecisionBatch;
use crate::report::display_path;
use crate::suite::{Decision, LastResults, TestResult, Verdict};

const VERSION: u32 = 1;

/// Its paths are those of a report. A field that is not known could be a decision, so it is an error.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DecisionFile {
    #[serde(rename = "version")]
    _version: u32,
    causes: BTreeSet<String>,
    proved: bool,
    /// Whatever differs in these is accepted.
    tests: BTreeSet<String>,
    /// Each with its reason.
    xfail: BTreeMap<String, String>,
    /// These stay as they are, even if their causes are accepted.
    rejected: BTreeSet<String>,
    /// For some of `tests`, the fingerprint of the proposal that the person saw.
    seen: BTreeMap<String, String>,
}

/// The decisions of a file that are not carried out, each as a sentence that names it.
#[derive(Default)]
pub(crate) struct SkippedDecisions {
    /// They no longer fit the tree.
    pub stale: Vec<String>,
    /// The tree already is as they want it.
    pub done: Vec<String>,
}

impl DecisionFile {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let invalid = |error| format!("not a file of decisions: {error}");
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        match serde_json::from_slice::<Versioned>(json).map_err(invalid)?.version {
            VERSION => serde_json::from_slice(json).map_err(invalid),
            other => Err(format!(
                "the file has version {other}, and this irmigrate reads version {VERSION}"
            )),
        }
    }

    /// A decision about a test itself holds against one about its causes, even if it is stale.
    pub fn choose(&self, last: &mut LastResults) -> (DecisionBatch, SkippedDecisions) {
        let (mut batch, mut skipped) = (DecisionBatch::default(), SkippedDecisions::default());
        let names: BTreeMap<String, PathBuf> =
            last.names().map(|name| (display_path(name).into_owned(), name.to_owned())).collect();
        let mut times_named = BTreeMap::<&str, usize>::new();
        for path in self.tests.iter().chain(self.xfail.keys()).chain(&self.rejected) {
            *times_named.entry(plain(path)).or_default() += 1;
        }

        let mut accepted = Vec::new();
        let to_accept = self.tests.iter().map(|path| (path, None));
        for (path, reason) in to_accept.chain(self.xfail.iter().map(|(it, why)| (it, Some(why)))) {
            let not_done = if reason.is_some() { "is not marked XFAIL" } else { "is not mended" };
            let mut refuse = |why: &str| skipped.stale.push(format!("{path} {not_done}: {why}"));
            let test = names.get(plain(path)).and_then(|name| Some((name, last.result(name)?)));
            match (test, reason) {
                _ if times_named[plain(path)] > 1 => refuse("the file decides on it twice"),
                (None, _) => refuse("it is gone, or has not run here"),
                (Some((_, result)), None) if result.verdict == Verdict::Passed => {
                    skipped.done.push(format!("{path} passes already"))
                }
                (Some((_, result)), None) if !self.has_seen(path, &result) => {
                    refuse("a later run has proposed another edit than the page showed")
                }
                (Some((name, _)), None) => accepted.push(last.path(name)),
                (Some((_, result)), Some(_)) if result.is_marked_xfail() => {
                    skipped.done.push(format!("{path} is marked XFAIL already"))
                }
                (Some((_, result)), Some(_)) if !result.fails() => refuse("it does not fail"),
                (Some(_), Some(reason)) if reason.trim().is_empty() => refuse("it has no reason"),
                (Some((name, _)), Some(reason)) => batch.expect_failure(last, name, reason),
            }
        }
        accepted.sort();
        batch.accept(last, &Decision { paths: accepted, ..Decision::default() }, |_| true);

        let known = last.known_causes();
        let causes = self.causes.iter().flat_map(|joined| joined.split('+')).map(str::to_owned);
        let (causes, unknown): (BTreeSet<String>, _) =
            causes.partition(|cause| known.contains(cause.as_str()));
        let refusal = |cause| format!("{cause} is not accepted: no test has that cause now");
        skipped.stale.extend(unknown.iter().map(refusal));
        let is_undecided = |name: &Path| !times_named.contains_key(&*display_path(name));
        let decision = Decision { causes, proved: self.proved, ..Decision::default() };
        batch.accept(last, &decision, is_undecided);
        (batch, skipped)
    }

    fn has_seen(&self, path: &str, result: &TestResult) -> bool {
        let now = result.diagnosis.as_ref().and_then(|it| it.proposal_fingerprint());
        self.seen.get(path).zip(now).is_none_or(|(seen, now)| *seen == now)
    }
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./")
}
