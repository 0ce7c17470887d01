//! What `review` has left to decide: the groups of failing tests, and then the findings by code.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::engine::EngineRun;
use crate::pipeline::Finding;
use crate::report::{Command, FileReport, GroupKind, Report, TestGroup, count, display_path};
use crate::suite::{LastResults, says_that_test_fails};

pub(crate) enum ReviewSubject {
    Tests(TestGroup),
    /// Those of one code that no test settles.
    Findings,
}

pub(crate) struct ReviewGroup {
    /// That of the tests' group, or the code.
    pub name: String,
    pub subject: ReviewSubject,
    pub files: Vec<PathBuf>,
}

impl ReviewGroup {
    pub fn tests(&self) -> Option<&TestGroup> {
        match &self.subject {
            ReviewSubject::Tests(group) => Some(group),
            ReviewSubject::Findings => None,
        }
    }

    /// Whether a person decides on it as a whole, rather than file by file.
    pub fn is_one_decision(&self) -> bool {
        self.tests().is_some_and(|group| {
            !group.accept_flags().is_empty()
                || group.kind == GroupKind::ProgramFails && self.files.len() > 1
        })
    }
}

/// A group, or one of its files. It stays valid while decisions reorder the queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReviewEntry {
    pub group: String,
    pub file: Option<PathBuf>,
}

pub(crate) struct ReviewQueue {
    pub groups: Vec<ReviewGroup>,
    /// It has only the tests that fail.
    pub report: Report,
    /// By the name of the group.
    positions: BTreeMap<String, usize>,
    findings: BTreeMap<PathBuf, Vec<Finding>>,
}

impl ReviewQueue {
    /// `findings` has those that nobody has seen.
    pub(super) fn new(last: &LastResults, findings: BTreeMap<PathBuf, Vec<Finding>>) -> Self {
        let (EngineRun { mut files, .. }, mut verdicts) = last.state();
        verdicts.retain(|_, result| result.fails());
        files.retain(|file| verdicts.contains_key(&file.name));
        let names: BTreeMap<String, PathBuf> =
            verdicts.keys().map(|name| (display_path(name).into_owned(), name.clone())).collect();
        let mut by_code = BTreeMap::<&str, Vec<PathBuf>>::new();
        for (name, findings) in findings.iter().filter(|(name, _)| !verdicts.contains_key(*name)) {
            for finding in findings {
                let files = by_code.entry(&finding.code).or_default();
                if files.last() != Some(name) {
                    files.push(name.clone());
                }
            }
        }
        let mut by_code = Vec::from_iter(by_code);
        by_code.sort_by_key(|(_, files)| Reverse(files.len()));

        let run = EngineRun { files, ..EngineRun::default() };
        let report = Report::new(Command::Test, run, verdicts, |_| None);
        let of_tests = report.test_groups().into_iter().map(|group| ReviewGroup {
            name: group.name.clone(),
            files: group.files.iter().map(|&it| names[&report.files[it].path].clone()).collect(),
            subject: ReviewSubject::Tests(group),
        });
        let of_findings = by_code.into_iter().map(|(code, files)| ReviewGroup {
            name: code.to_owned(),
            subject: ReviewSubject::Findings,
            files,
        });
        let groups = Vec::from_iter(of_tests.chain(of_findings));
        let positions = groups.iter().enumerate().map(|(index, it)| (it.name.clone(), index));
        Self { positions: positions.collect(), groups, report, findings }
    }

    pub fn group(&self, entry: &ReviewEntry) -> &ReviewGroup {
        &self.groups[self.positions[&entry.group]]
    }

    /// The failing test of this name.
    pub fn test(&self, name: &Path) -> Option<&FileReport> {
        let (files, path) = (&self.report.files, display_path(name));
        files.binary_search_by(|file| file.path.as_str().cmp(&path)).ok().map(|it| &files[it])
    }

    /// The findings of a file that belong to a group: all for a test, and else those of its code.
    pub fn findings(&self, group: &ReviewGroup, name: &Path) -> impl Iterator<Item = &Finding> {
        let all = self.findings.get(name).into_iter().flatten();
        all.filter(|finding| group.tests().is_some() || finding.code == group.name)
    }

    /// The line at which an editor opens a file of a group.
    pub fn line(&self, group: &ReviewGroup, name: &Path) -> usize {
        let findings = self.findings(group, name);
        findings.min_by_key(|it| !says_that_test_fails(it)).map_or(1, |it| it.new_line)
    }

    /// The files of a group that match each word of a search, whatever its case. A path may be
    /// absolute, start with `./`, or end in `:LINE`.
    pub fn search<'g>(&self, group: &'g ReviewGroup, search: &str) -> Vec<&'g PathBuf> {
        let words = Vec::from_iter(search.split_whitespace().map(str::to_lowercase));
        let matches = |name: &Path, word: &str| {
            let path = display_path(name).to_lowercase();
            let as_path = word.split(':').next().unwrap_or(word).trim_start_matches("./");
            let test = self.test(name).and_then(|file| file.test.as_ref());
            let causes = test.into_iter().flat_map(|it| &it.diagnosis).flat_map(|it| &it.causes);
            let findings = self.findings(group, name).flat_map(|it| [&it.message, &it.text]);
            let difference = test.and_then(|it| it.difference.as_ref());
            let mut texts =
                [&group.name].into_iter().chain(causes).chain(findings).chain(difference);
            !as_path.is_empty() && path.contains(as_path)
                || as_path.ends_with(&format!("/{path}"))
                || texts.any(|text| text.to_lowercase().contains(word))
        };
        group.files.iter().filter(|name| words.iter().all(|word| matches(name, word))).collect()
    }

    /// As in `12 tests, 3 findings`.
    pub fn describe(&self) -> String {
        let others = self.findings.iter().filter(|(name, _)| self.test(name).is_none());
        let findings = others.map(|(_, findings)| findings.len()).sum();
        let counts = [(self.report.files.len(), "test"), (findings, "finding")];
        let counts = counts.into_iter().filter(|(number, _)| *number > 0);
        Vec::from_iter(counts.map(|(number, noun)| count(number, noun))).join(", ")
    }
}
