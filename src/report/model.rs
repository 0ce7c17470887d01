//! The result of a run, as the JSON report has it. Fields may be added, never renamed or removed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Write;
use std::ops::Not;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::count;
use crate::engine::{EngineRun, FileResult, FileStatus};
use crate::pipeline::{Finding, Severity};
use crate::suite::{Mending, TestResult, Verdict};

const VERSION: u32 = 1;

/// The command that made a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Command {
    Apply,
    Diff,
    Test,
    #[default]
    Check,
}

impl Command {
    /// Whether the changes in its report have been made.
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Apply | Self::Test)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Report {
    pub version: u32,
    #[serde(default)]
    pub command: Command,
    /// The recipe's name, or the passes.
    #[serde(default)]
    pub migration: String,
    /// The way from the git root to the root, where they differ.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub root: String,
    /// The shares of the tree that the report covers, as `K/N`. None means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub interrupted: bool,
    /// Tests ran, and none passes before or after.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub proves_nothing: bool,
    /// It has been compared with a baseline.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_baseline: bool,
    #[serde(skip)]
    pub origin: ReportOrigin,
    pub summary: Summary,
    /// What each finding code in the report means.
    #[serde(default)]
    pub causes: BTreeMap<String, String>,
    /// The files with a change, a finding or an error, in the order of their paths.
    pub files: Vec<FileReport>,
}

/// What only the command that writes a report knows. It differs between machines, so JSON leaves it out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ReportOrigin {
    /// Where the files are.
    pub root: Option<PathBuf>,
    /// The flags with which `accept` runs the same lit, ready for a shell.
    pub tools: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub scanned: usize,
    pub cached: usize,
    pub changed: usize,
    pub needs_review: usize,
    pub errors: usize,
    /// With `--lit`, if it affected any test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TestCounts {
    pub passed: usize,
    /// Those of `passed` that needed a repair.
    pub repaired: usize,
    /// Those of `passed` whose new checks a person has accepted.
    #[serde(default)]
    pub accepted: usize,
    pub newly_failing: usize,
    pub already_failing: usize,
    pub not_run: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileReport {
    pub path: String,
    pub status: FileStatus,
    pub needs_review: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The baseline has this file as unmigrated too.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub known: bool,
    /// The baseline has this test as failing too.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub known_to_fail: bool,
    pub findings: Vec<FindingReport>,
    /// With `--lit`, if the run affected this test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<TestResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FindingReport {
    #[serde(flatten)]
    pub finding: Finding,
    /// The baseline has this finding too.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub known: bool,
}

impl std::ops::Deref for FindingReport {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}

impl FindingReport {
    /// Whether it waits for a person: it is for review, and not in the baseline.
    pub(crate) fn is_open(&self) -> bool {
        self.severity == Severity::Review && !self.known
    }
}

impl FileReport {
    fn new(result: FileResult, test: Option<TestResult>) -> Self {
        let fails = test.as_ref().is_some_and(TestResult::fails);
        Self {
            test,
            path: display_path(&result.name).into_owned(),
            status: result.status,
            needs_review: fails
                || result.findings.iter().any(|finding| finding.severity == Severity::Review),
            error: result.error,
            known: false,
            known_to_fail: false,
            findings: result
                .findings
                .into_iter()
                .map(|finding| FindingReport { finding, known: false })
                .collect(),
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.fails_unexcused() || self.findings.iter().any(FindingReport::is_open)
    }

    /// Only a baseline excuses a red test. A comment that accepts its finding does not.
    pub(crate) fn fails_unexcused(&self) -> bool {
        !self.known_to_fail && self.test.as_ref().is_some_and(TestResult::fails)
    }

    /// Whether it changes, and the baseline does not expect that.
    pub(crate) fn is_new_change(&self) -> bool {
        self.status == FileStatus::Changed && !self.known
    }
}

/// The files that one finding code sends to review, each with its first such finding.
pub(crate) struct FindingGroup<'a> {
    pub code: &'a str,
    pub summary: &'a str,
    pub files: Vec<(&'a FileReport, &'a FindingReport)>,
}

impl Report {
    /// `describe` says what a finding code means.
    pub(crate) fn new(
        command: Command,
        run: EngineRun,
        mut tests: BTreeMap<PathBuf, TestResult>,
        describe: impl Fn(&str) -> Option<&'static str>,
    ) -> Self {
        let cached = run.files.iter().filter(|file| file.cached).count();
        let listed = run.files.into_iter().filter_map(|file| {
            let test = tests.remove(&file.name);
            (file.status != FileStatus::Unchanged || !file.findings.is_empty() || test.is_some())
                .then(|| FileReport::new(file, test))
        });
        let mut report = Self {
            version: VERSION,
            command,
            interrupted: run.interrupted,
            summary: Summary { scanned: run.scanned, cached, ..Summary::default() },
            files: listed.collect(),
            ..Self::default()
        };
        for finding in report.files.iter().flat_map(|file| &file.findings) {
            if !report.causes.contains_key(&finding.code) {
                let summary = describe(&finding.code).unwrap_or_default();
                report.causes.insert(finding.code.clone(), summary.to_owned());
            }
        }
        report.recount();
        report
    }

    /// Reads a saved JSON report.
    pub(crate) fn parse(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let invalid = |error| format!("not a JSON report of irmigrate: {error}");
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        match serde_json::from_slice::<Versioned>(json).map_err(invalid)?.version {
            VERSION => serde_json::from_slice(json).map_err(invalid),
            other => Err(format!(
                "the report has version {other}, and this irmigrate reads version {VERSION}"
            )),
        }
    }

    /// Restores the order of `files`, and the counts that follow from them.
    pub(crate) fn recount(&mut self) {
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        let with = |status| self.files.iter().filter(|file| file.status == status).count();
        self.summary.changed = with(FileStatus::Changed);
        self.summary.errors = with(FileStatus::Error);
        self.summary.needs_review = self.files.iter().filter(|file| file.needs_review).count();
        let tests = || self.files.iter().filter_map(|file| file.test.as_ref());
        let with = |verdict| tests().filter(|test| test.verdict == verdict).count();
        let is_accepted = |test: &&TestResult| test.repairs.contains(&Mending::ChecksAccepted);
        self.summary.tests = tests().next().map(|_| TestCounts {
            passed: with(Verdict::Passed),
            repaired: tests().filter(|test| !test.repairs.is_empty() && !is_accepted(test)).count(),
            accepted: tests().filter(is_accepted).count(),
            newly_failing: with(Verdict::NewlyFailing),
            already_failing: with(Verdict::AlreadyFailing),
            not_run: with(Verdict::NotRun),
        });
    }

    /// Whether a test fails or a file needs review or, for `check`, would change, beyond what the baseline knows.
    pub(crate) fn needs_a_person(&self) -> bool {
        let checking = self.command == Command::Check;
        self.files.iter().any(|file| file.is_open() || checking && file.is_new_change())
    }

    /// The open findings by code, the most widespread first.
    pub(crate) fn open_findings(&self) -> Vec<FindingGroup<'_>> {
        let mut by_code = BTreeMap::<&str, Vec<(&FileReport, &FindingReport)>>::new();
        for file in &self.files {
            for finding in file.findings.iter().filter(|finding| finding.is_open()) {
                let files = by_code.entry(&finding.code).or_default();
                if !files.last().is_some_and(|(last, _)| std::ptr::eq(*last, file)) {
                    files.push((file, finding));
                }
            }
        }
        let summary = |code| self.causes.get(code).map_or("", String::as_str);
        let mut groups: Vec<_> = by_code
            .into_iter()
            .map(|(code, files)| FindingGroup { code, summary: summary(code), files })
            .collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.files.len()));
        groups
    }

    /// `changed` or `would change`.
    pub(super) fn change_verb(&self) -> &'static str {
        if self.command.writes() { "changed" } else { "would change" }
    }

    /// The summary as one sentence.
    pub(super) fn headline(&self) -> String {
        let Summary { scanned, cached, changed, needs_review, errors, tests } = self.summary;
        let aside = |number: usize, what: &str| {
            if number == 0 { String::new() } else { format!(" ({number} {what})") }
        };
        let known_changes = self.files.iter().filter(|file| file.known).count();
        let known_reviews =
            self.files.iter().filter(|file| file.needs_review && !file.is_open()).count();
        let mut line = format!(
            "{} scanned{}: {changed} {}{}, {needs_review} {} review{}",
            count(scanned, "file"),
            aside(cached, "cached"),
            self.change_verb(),
            aside(known_changes, "in the baseline"),
            if needs_review == 1 { "needs" } else { "need" },
            aside(known_reviews, "in the baseline"),
        );
        if errors > 0 {
            line += &format!(", {}", count(errors, "error"));
        }
        if let Some(tests) = tests {
            let TestCounts { passed, repaired, accepted, newly_failing, already_failing, not_run } =
                tests;
            let mended = match (repaired, accepted) {
                (1.., 1..) => format!(" ({repaired} after repair, {accepted} accepted)"),
                _ => aside(repaired, "after repair") + &aside(accepted, "accepted"),
            };
            line += &format!(
                ". Tests: {passed} passed{mended}, {newly_failing} newly failing, \
                 {already_failing} already failing, {not_run} not run"
            );
        }
        line + if self.interrupted { ". The run was interrupted." } else { "." }
    }
}

/// A path as reports have it: with `/`, and with `\xNN` for each byte that is not UTF-8.
pub(crate) fn display_path(path: &Path) -> Cow<'_, str> {
    if let (Some(text), '/') = (path.to_str(), MAIN_SEPARATOR) {
        return text.into();
    }
    let escape = |part: &OsStr| {
        let mut text = String::new();
        for chunk in part.as_encoded_bytes().utf8_chunks() {
            text += chunk.valid();
            for byte in chunk.invalid() {
                let _ = write!(text, "\\x{byte:02x}");
            }
        }
        text
    };
    escape(path.as_os_str()).replace(MAIN_SEPARATOR, "/").into()
}
