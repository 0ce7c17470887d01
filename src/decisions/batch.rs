//! The rewrites that some decisions call for, each with the decision that it belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::commit::{self, DecisionCommit};
use crate::report::terminal::printable;
use crate::report::{count, display_path};
use crate::suite::{ChosenTest, Decision, Diagnosis, LastResults};

/// One decision, and so one commit. They are committed in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum DecisionSubject {
    /// A test with several causes belongs to the last of them.
    Cause(String),
    Proved,
    Generated,
    /// These three are about tests by name: one test, or a group of `review`.
    Output(String),
    ExpectedFailure(String, String),
    EditByHand(String),
}

#[derive(Default)]
pub(crate) struct DecisionBatch {
    pub chosen: Vec<ChosenTest>,
    /// For each of `chosen`, by name.
    subjects: BTreeMap<PathBuf, DecisionSubject>,
    /// What each accepted cause means.
    meanings: BTreeMap<String, String>,
    /// The accepted causes of each test that they mend.
    causes: BTreeMap<PathBuf, Vec<String>>,
}

impl DecisionBatch {
    /// Adds the tests that a decision covers and that are wanted. An earlier decision about a test holds.
    pub fn accept(
        &mut self,
        last: &mut LastResults,
        decision: &Decision,
        is_wanted: impl Fn(&Path) -> bool,
    ) {
        for test in last.decide(decision) {
            if !is_wanted(&test.name) || self.subjects.contains_key(&test.name) {
                continue;
            }
            let diagnosis = last.result(&test.name).and_then(|it| it.diagnosis).unwrap_or_default();
            let subject = match self.take_causes(&test.name, &diagnosis, decision) {
                Some(cause) => DecisionSubject::Cause(cause),
                None if decision.proved && diagnosis.is_proved(&diagnosis.accepted) => {
                    DecisionSubject::Proved
                }
                None if decision.generated => DecisionSubject::Generated,
                None => DecisionSubject::Output(display_path(&test.name).into_owned()),
            };
            self.add(test, subject);
        }
    }

    /// Notes the decision's causes, if they mend the test, and returns the last of them.
    fn take_causes(&mut self, name: &Path, of: &Diagnosis, decision: &Decision) -> Option<String> {
        if !of.is_mended_by(&[]) {
            return None;
        }
        let own = Vec::from_iter(of.causes.iter().filter(|it| decision.causes.contains(*it)));
        for cause in &own {
            let meaning = of.examples.get(*cause).map(|example| example.meaning.clone());
            self.meanings.insert((*cause).clone(), meaning.unwrap_or_default());
        }
        self.causes.insert(name.to_owned(), own.iter().copied().cloned().collect());
        own.into_iter().max().cloned()
    }

    pub fn expect_failure(&mut self, last: &LastResults, name: &Path, reason: &str) {
        let subject = DecisionSubject::ExpectedFailure(display_path(name).into(), reason.into());
        self.add(last.by_hand(name, Some(reason)), subject);
    }

    /// Adds a test that is to pass as a person has left it.
    pub fn run_as_it_is(&mut self, last: &LastResults, name: &Path) {
        self.add(last.by_hand(name, None), DecisionSubject::EditByHand(display_path(name).into()));
    }

    fn add(&mut self, test: ChosenTest, subject: DecisionSubject) {
        self.subjects.insert(test.name.clone(), subject);
        let place = self.chosen.partition_point(|it| it.name < test.name);
        self.chosen.insert(place, test);
    }

    /// Makes one decision of those about several tests by name.
    pub fn join(&mut self, group: &str) {
        let tests = format!("{}: {group}", count(self.chosen.len(), "test"));
        for subject in self.subjects.values_mut().filter(|_| self.chosen.len() > 1) {
            if let DecisionSubject::Output(what) | DecisionSubject::ExpectedFailure(what, _) =
                subject
            {
                what.clone_from(&tests);
            }
        }
    }

    /// The tests that are mended, or are still to be.
    pub fn mended(&self) -> impl Iterator<Item = &ChosenTest> {
        self.chosen.iter().filter(|test| test.rewrite.is_ok())
    }

    /// Those of [`Self::mended`] that are marked as expected to fail.
    pub fn marked_xfail(&self) -> impl Iterator<Item = &ChosenTest> {
        self.mended()
            .filter(|it| matches!(self.subjects[&it.name], DecisionSubject::ExpectedFailure(..)))
    }

    /// A sentence for each test that is not mended.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.chosen.iter().filter_map(|ChosenTest { name, rewrite, .. }| {
            Some(format!("{} is not mended: {}", display_path(name), rewrite.as_ref().err()?))
        })
    }

    /// Fails unless each decision could be committed with nothing else in it.
    pub fn check_committable(&self) -> io::Result<()> {
        commit::check(self.mended().map(|test| test.path.as_path()))
    }

    /// Makes a commit of each decision that lit has confirmed.
    pub fn commit(&self) -> io::Result<Vec<DecisionCommit>> {
        let mut decisions = BTreeMap::<&DecisionSubject, Vec<&ChosenTest>>::new();
        for test in self.mended() {
            let subject = &self.subjects[&test.name];
            if test.is_written || matches!(subject, DecisionSubject::EditByHand(_)) {
                decisions.entry(subject).or_default().push(test);
            }
        }
        let mut commits = Vec::new();
        for (subject, tests) in &decisions {
            let has_a_commit =
                |cause: &String| decisions.contains_key(&DecisionSubject::Cause(cause.clone()));
            let message = self.message(subject, tests, has_a_commit);
            commits.extend(commit::commit(tests.iter().map(|it| it.path.as_path()), &message)?);
        }
        Ok(commits)
    }

    fn message(
        &self,
        subject: &DecisionSubject,
        tests: &[&ChosenTest],
        has_a_commit: impl Fn(&String) -> bool,
    ) -> String {
        let in_tests = count(tests.len(), "test");
        let (title, mut body) = match subject {
            DecisionSubject::Cause(own) => {
                let all = tests.iter().flat_map(|test| &self.causes[&test.name]);
                let causes: BTreeSet<&String> = all.collect();
                // A cause that mends nothing by itself is named with the one that it has waited for.
                let named = causes.iter().filter(|it| **it == own || !has_a_commit(it));
                let named = Vec::from_iter(named.map(|it| it.as_str())).join(", ");
                let meanings = causes.iter().map(|it| format!("{it}: {}", self.meanings[*it]));
                (format!("Accept {named} in {in_tests}"), meanings.collect())
            }
            DecisionSubject::Proved => {
                (format!("Accept the proved output of {in_tests}"), Vec::new())
            }
            DecisionSubject::Generated => {
                (format!("Accept the new output of {in_tests} with generated checks"), Vec::new())
            }
            DecisionSubject::Output(what) => (format!("Accept the new output of {what}"), vec![]),
            DecisionSubject::ExpectedFailure(what, reason) => {
                (format!("XFAIL {what}"), vec![reason.clone()])
            }
            DecisionSubject::EditByHand(what) => (format!("Mend {what} by hand"), Vec::new()),
        };
        body.insert(0, title);
        Vec::from_iter(body.iter().map(|paragraph| printable(paragraph))).join("\n\n")
    }
}
