//! What irmigrate asks of its plugin in lit, and what the plugin answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::complaint::{Complaint, TracedCommand, is_file, is_negated, without_wrappers};
use super::{LitResult, LitStatus, Observation, TestList};
use crate::checks::FileCheckOptions;
use crate::engine::process::plain;
use crate::mend::ObservedFileCheck;

/// Bytes in JSON, with one character for each, since a path need not be UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::suite) struct RawText(String);

impl RawText {
    pub fn of(path: &Path) -> Self {
        Self(plain(path).as_os_str().as_encoded_bytes().iter().map(|&it| char::from(it)).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.chars().map(|character| character as u8).collect()
    }

    pub fn to_path(&self) -> PathBuf {
        self.to_bytes().to_path_lossy().into_owned()
    }
}

#[derive(Clone, Default, Serialize)]
pub(super) struct PluginRequest {
    pub root: RawText,
    pub shadow: RawText,
    /// The paths for lit to search, unless its command has its own.
    pub inputs: Vec<RawText>,
    /// Suites whose tests may read a file of the run, and which need not load.
    pub other_suites: Vec<RawText>,
    /// By the test's id. Without them, the plugin only lists the tests.
    pub jobs: Option<BTreeMap<String, LitJob>>,
    pub known: Option<BTreeMap<String, (&'static str, String)>>,
}

impl PluginRequest {
    pub fn new(root: &Path, shadow: &Path) -> Self {
        Self { root: RawText::of(root), shadow: RawText::of(shadow), ..Self::default() }
    }
}

/// How to run one test.
#[derive(Clone, Copy, Debug, Serialize)]
pub(in crate::suite) struct LitJob {
    pub number: usize,
    /// Whether to run it from the shadow folder.
    pub is_shadowed: bool,
    /// Whether FileCheck's inputs are wanted even if it passes.
    pub wants_inputs: bool,
    /// Whether to go on after a failing check, so that the later calls get their inputs too.
    pub runs_to_the_end: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum PluginAnswer {
    Listing(TestList),
    Started(usize),
    Finished(FinishedJob),
}

#[derive(Deserialize)]
pub(super) struct FinishedJob {
    pub number: usize,
    code: String,
    pub is_failure: bool,
    commands: Vec<TracedCommand>,
    calls: Vec<TracedCall>,
    files: BTreeSet<RawText>,
    programs: BTreeSet<RawText>,
}

#[derive(Deserialize)]
struct TracedCall {
    words: Vec<RawText>,
    /// Those of `FILECHECK_OPTS`.
    options: Vec<RawText>,
    /// That of its input, if that is known.
    length: Option<usize>,
}

impl FinishedJob {
    /// `inputs` has those of the calls, one after the other.
    pub fn read(self, mut inputs: &[u8], test: &Path) -> LitResult {
        // A custom format may have codes of its own, so only lit can tell which are failures.
        let status = match self.code.as_str() {
            "TIMEOUT" => LitStatus::Broke("reached its own time limit".to_owned()),
            _ if self.is_failure => LitStatus::Failed,
            "XFAIL" => LitStatus::FailedAsExpected,
            "UNSUPPORTED" => LitStatus::NotRun("it is unsupported here".to_owned()),
            "SKIPPED" | "EXCLUDED" => LitStatus::NotRun("lit skips it".to_owned()),
            _ => LitStatus::Passed,
        };
        let calls = self.calls.iter().map(|call| {
            let words: Vec<Vec<u8>> = call.words.iter().map(RawText::to_bytes).collect();
            let own = without_wrappers(&words).iter().skip(1).cloned();
            let arguments: Vec<_> = call.options.iter().map(RawText::to_bytes).chain(own).collect();
            let check_file = FileCheckOptions::parse(&arguments).check_file;
            ObservedFileCheck {
                checks_the_test: !is_negated(&words)
                    && check_file.is_some_and(|it| is_file(&it, test)),
                input: call.length.and_then(|length| inputs.split_off(..length)).map(Vec::from),
                arguments,
            }
        });
        let calls: Vec<ObservedFileCheck> = calls.collect();
        let complaint = match self.code.as_str() {
            "XPASS" => Complaint::of_tool("it passes, but is marked XFAIL"),
            _ if self.is_failure => Complaint::read(&self.commands, &calls, test),
            _ => Complaint::default(),
        };
        let observation = Observation::new(status, &calls);
        LitResult {
            observation,
            complaint,
            failing: BTreeSet::new(),
            programs: self.programs,
            files: self.files,
        }
    }
}

/// A result as lit's own reports are to have it: the name of its code, and its output.
pub(in crate::suite) fn for_reports(result: &LitResult) -> (&'static str, String) {
    let code = match result.status() {
        LitStatus::Passed => "PASS",
        LitStatus::FailedAsExpected => "XFAIL",
        LitStatus::Failed | LitStatus::Broke(_) => "FAIL",
        LitStatus::NotRun(_) => "UNSUPPORTED",
    };
    (code, result.describe())
}
