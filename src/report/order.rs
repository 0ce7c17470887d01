//! Sorts failing tests into groups, and orders the groups. Every report and `review` show them in this order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{FileReport, Report, count};
use crate::behaviour::Behaviour;
use crate::suite::{CauseExample, Diagnosis, TestResult, Verdict};

/// What the tests of a group have in common. The kinds that most need a person's attention come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum GroupKind {
    Differs,
    ProgramFails,
    Grew,
    Proved,
    Cause,
    Other,
}

impl GroupKind {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Differs => "Tests that behave differently",
            Self::Proved => "Proved to behave the same",
            Self::ProgramFails => "Programs that fail",
            Self::Grew => "Code that grew",
            Self::Cause => "Causes of failing tests",
            Self::Other => "Other failing tests",
        }
    }

    /// Whether a report has one such group at most, which then goes by the heading.
    pub fn is_single(self) -> bool {
        matches!(self, Self::Differs | Self::Grew | Self::Proved)
    }
}

/// Failing tests that are decided together, or read one after another. A test is in the group of each
/// of its causes, and in one other at most.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct TestGroup {
    pub kind: GroupKind,
    /// The name is unique within the report.
    pub name: String,
    pub meaning: String,
    /// Causes that have just the same tests are one group, whose name joins theirs with `+`.
    pub causes: Vec<String>,
    /// Indices into the report's files. A cause lists first the tests that it mends, and any other
    /// group those whose code has changed most in size.
    pub files: Vec<usize>,
    /// How many tests [`Self::accept_flags`] turn green.
    pub mends: usize,
    /// How many more they turn green once other causes, or the proofs, are accepted too.
    pub mends_with_others: usize,
}

impl TestGroup {
    fn new(kind: GroupKind, name: String, files: Vec<usize>) -> Self {
        let meaning = match kind {
            GroupKind::Differs => "On some input, the new code does something else than the old.",
            GroupKind::Grew => "No cause explains it, and longer code is often worse code.",
            GroupKind::Proved => "Each changed function does what it did, with no more code.",
            _ => "",
        };
        let mends = if kind == GroupKind::Proved { files.len() } else { 0 };
        let (meaning, causes) = (meaning.to_owned(), Vec::new());
        Self { kind, name, meaning, causes, files, mends, mends_with_others: 0 }
    }

    /// The flags with which `accept` takes the group as one decision, if it is one.
    pub fn accept_flags(&self) -> Vec<&str> {
        match self.kind {
            GroupKind::Proved => vec!["--proved"],
            GroupKind::Cause => vec!["--cause", &self.name],
            _ => Vec::new(),
        }
    }

    /// As in `12 tests, mends 9`.
    pub fn figures(&self) -> String {
        let tests = count(self.files.len(), "test");
        match self.kind {
            GroupKind::Cause => format!("{tests}, mends {}", self.mends),
            _ => tests,
        }
    }

    /// What [`Self::accept_flags`] do, in whole sentences.
    pub fn effect(&self) -> String {
        let mut effect = match (count(self.mends, "test"), self.mends_with_others) {
            (now, 0) => format!("Accepting it mends {now}"),
            (now, later) => {
                format!("Accepting it mends {now} now, and {later} more with other decisions")
            }
        };
        if let rest @ 1.. = self.files.len() - self.mends - self.mends_with_others {
            effect += &format!(". In {}, something else differs too", count(rest, "test"));
        }
        effect + "."
    }

    /// For each of its causes, the first file that has an example of it.
    pub fn examples<'r>(&self, report: &'r Report) -> Vec<(&'r FileReport, &'r CauseExample)> {
        let example = |cause: &String| {
            let mut files = self.files.iter().map(|&index| &report.files[index]);
            files.find_map(|file| Some((file, file.diagnosis()?.examples.get(cause)?)))
        };
        self.causes.iter().filter_map(example).collect()
    }
}

impl FileReport {
    pub(crate) fn diagnosis(&self) -> Option<&Diagnosis> {
        self.test.as_ref()?.diagnosis.as_ref()
    }

    /// The few words that stand beside a failing test's path in a list of this kind.
    pub(crate) fn remark(&self, kind: GroupKind) -> String {
        let Some(diagnosis) = self.diagnosis() else { return String::new() };
        match (kind, diagnosis.growth) {
            (GroupKind::Differs, _) => {
                let functions = diagnosis.functions.iter();
                let differing = functions.filter(|it| it.verdict == Behaviour::Differs).take(1);
                differing.map(|function| format!("@{}", function.name)).collect()
            }
            (_, Some(growth)) if growth != 0 => {
                let sign = if growth > 0 { '+' } else { '-' };
                format!("{sign}{}", count(growth.unsigned_abs() as usize, "instruction"))
            }
            (GroupKind::Other, _) if diagnosis.is_explained() => diagnosis.causes.join(", "),
            _ => String::new(),
        }
    }
}

impl Report {
    /// Groups the failing tests that no baseline excuses.
    pub(crate) fn test_groups(&self) -> Vec<TestGroup> {
        let mut groups = self.cause_groups();
        let shared: BTreeSet<&String> = groups.iter().flat_map(|group| &group.causes).collect();
        let mut others = BTreeMap::<(GroupKind, String), Vec<usize>>::new();
        for (index, file) in self.files.iter().enumerate().filter(|(_, it)| it.fails_unexcused()) {
            if let Some(group) = file.test.as_ref().and_then(|test| own_group(test, &shared)) {
                others.entry(group).or_default().push(index);
            }
        }
        groups.extend(others.into_iter().map(|((kind, name), mut files)| {
            let growth = |index: usize| self.files[index].diagnosis()?.growth;
            files.sort_by_key(|&index| Reverse(growth(index).unwrap_or(0).abs()));
            TestGroup::new(kind, name, files)
        }));
        groups.sort_by_key(|group| {
            let size = (group.mends, group.mends_with_others, group.files.len());
            (group.kind, Reverse(size))
        });
        groups
    }

    /// The causes that wait for a decision, have more than one test, and help to mend any.
    fn cause_groups(&self) -> Vec<TestGroup> {
        let diagnoses = self.files.iter().enumerate();
        let diagnoses: BTreeMap<usize, &Diagnosis> =
            diagnoses.filter_map(|(index, file)| Some((index, file.diagnosis()?))).collect();
        let mut tests_of = BTreeMap::<&String, Vec<usize>>::new();
        for (index, diagnosis) in &diagnoses {
            for cause in &diagnosis.causes {
                tests_of.entry(cause).or_default().push(*index);
            }
        }
        let mut causes_of = BTreeMap::<Vec<usize>, Vec<String>>::new();
        for (cause, tests) in tests_of {
            let is_open = |index: &usize| {
                self.files[*index].fails_unexcused() && !diagnoses[index].accepted.contains(cause)
            };
            if tests.len() > 1 && tests.iter().any(is_open) {
                causes_of.entry(tests).or_default().push(cause.clone());
            }
        }
        let group = |(mut files, causes): (Vec<usize>, Vec<String>)| {
            let is_mended = |index: &usize| diagnoses[index].is_mended_by(&causes);
            let may_be_mended =
                |index: &usize| diagnoses[index].is_explained() || diagnoses[index].provable;
            files.sort_by_key(|index| Reverse((is_mended(index), may_be_mended(index))));
            let mends = files.iter().filter(|it| is_mended(it)).count();
            let mends_with_others = files.iter().filter(|it| may_be_mended(it)).count() - mends;
            let plain = TestGroup::new(GroupKind::Cause, causes.join("+"), files);
            let group = TestGroup { causes, mends, mends_with_others, ..plain };
            let meanings = group.examples(self).into_iter().map(|(_, it)| it.meaning.as_str());
            let mut meaning = Vec::from_iter(meanings).join(" ");
            let tests = || group.files.iter().map(|index| diagnoses[index]);
            let is_proved =
                |it: &&Diagnosis| group.causes.iter().all(|cause| it.proved_causes.contains(cause));
            if let proved @ 1.. = tests().filter(is_proved).count() {
                meaning += &format!(" Proved in {proved}.");
            }
            if let differing @ 1.. =
                tests().filter(|it| it.behaviour == Some(Behaviour::Differs)).count()
            {
                meaning += &format!(" Behaviour differs in {differing}.");
            }
            TestGroup { meaning, ..group }
        };
        causes_of.into_iter().map(group).filter(|it| it.mends + it.mends_with_others > 0).collect()
    }
}

/// The kind and name of a failing test's group, unless the groups of the `shared` causes settle it.
fn own_group(test: &TestResult, shared: &BTreeSet<&String>) -> Option<(GroupKind, String)> {
    let single = |kind: GroupKind| Some((kind, kind.heading().to_owned()));
    let other = |name: &str| Some((GroupKind::Other, name.to_owned()));
    if test.diagnosis.as_ref().is_some_and(|it| it.behaviour == Some(Behaviour::Differs)) {
        return single(GroupKind::Differs);
    } else if let Some(error) = &test.error {
        return Some((GroupKind::ProgramFails, error.clone()));
    }
    let Some(diagnosis) = test.diagnosis.as_ref().filter(|_| test.difference.is_some()) else {
        return other(match test.verdict {
            Verdict::AlreadyFailing => "It was already failing",
            _ => "There is no difference in output to show",
        });
    };
    let mut open =
        diagnosis.causes.iter().filter(|it| !diagnosis.accepted.contains(*it)).peekable();
    if diagnosis.growth.is_some_and(|growth| growth > 0) {
        single(GroupKind::Grew)
    } else if diagnosis.is_proved(&diagnosis.accepted) {
        single(GroupKind::Proved)
    } else if diagnosis.unexplained || diagnosis.causes.is_empty() {
        other(&format!("The output {}", diagnosis.group()))
    } else if !diagnosis.is_explained() {
        other("No edit is proposed")
    } else if open.peek().is_none() {
        other("Its causes are accepted")
    } else if open.all(|cause| shared.contains(cause)) {
        None
    } else {
        other("It has a cause of its own")
    }
}
