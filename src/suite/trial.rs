//! Runs the tests, holds those that fail or were edited against their "before", and explains them.
//!
//! A test that passes and was not edited needs no more than its one run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;

use super::findings::{CHECK_MOVED, NOT_FOLLOWED, TEST_FAILS};
use super::journal::{Concluded, Conclusion};
use super::lit::{Dumps, Log, Observation, Status};
use super::result::{Diagnosis, Example, TestResult, Verdict};
use super::runner::{Interrupted, Question, Runner, Test, Version};
use super::subject::{Candidate, Lineage, Subject, clear_predictions};
use super::{Purpose, Suite};
use crate::document::Finding;
use crate::mend::{self, Examination, Obstacle};
use crate::verify::TOOL_FAILED;

/// One token for another is a cause only in so many lines, or in more than one test.
const LEAST_LINES_OF_A_PATTERN: usize = 3;

pub(super) const NO_BEFORE: &str = "there is no earlier run to hold it against";
pub(super) const NO_OLD_RELEASE: &str = "as it was, it fails under the new release too";

pub(super) struct Trial<'a> {
    pub suite: &'a Suite<'a>,
    pub runner: &'a Runner<'a>,
    pub subjects: Vec<Subject>,
    /// What the tests that were red came to last time, by name.
    pub last: BTreeMap<PathBuf, Conclusion>,
}

impl<'a> Trial<'a> {
    /// Runs the tests as they are. Each comes with its file's findings so far.
    pub fn begin(
        suite: &'a Suite,
        runner: &'a Runner,
        tests: Vec<(Test, Vec<Finding>)>,
    ) -> Result<Self, Interrupted> {
        let questions = tests.iter().map(|(test, _)| Question {
            test,
            version: Version::Present,
            dumps: if suite.records() || runner.tree.is_edited(&test.name) {
                Dumps::All
            } else {
                Dumps::Failing
            },
        });
        let answers = runner.ask("Running", &suite.lit, &questions.collect::<Vec<_>>())?;
        let subjects = tests
            .into_iter()
            .zip(answers)
            .map(|((test, findings), after)| Subject::new(test, after, findings));
        let last = runner
            .tree
            .journal
            .conclusions(Concluded::Red)
            .into_iter()
            .map(|it| (it.name.clone(), it));
        Ok(Self { suite, runner, subjects: subjects.collect(), last: last.collect() })
    }

    pub fn finish(&mut self) -> Result<(), Interrupted> {
        self.look_back()?;
        let candidates = self.examine()?;
        if self.suite.repairs {
            self.repair(candidates)?;
        }
        self.drop_rare_causes();
        self.watch_negative_checks()?;
        for subject in self.subjects.iter_mut().filter(|it| it.result.verdict == Verdict::Passed) {
            clear_predictions(&mut subject.findings, &self.suite.predictions);
        }
        Ok(())
    }

    pub fn lineage<'s>(&'s self, subject: &'s Subject) -> Lineage<'s> {
        Lineage::of(self.suite, self.runner.tree, subject)
    }

    /// Does `action` for the wanted subjects on all threads, and returns its results with their indices.
    pub fn each<T: Send>(
        &self,
        wanted: impl Fn(&Subject) -> bool + Sync,
        action: impl Fn(usize, &Subject) -> Option<T> + Sync,
    ) -> Result<Vec<(usize, T)>, Interrupted> {
        let indices: Vec<usize> =
            (0..self.subjects.len()).filter(|&index| wanted(&self.subjects[index])).collect();
        self.runner.begin("Comparing", indices.len());
        let results = indices
            .into_par_iter()
            .filter(|_| !self.runner.limits.is_stopped())
            .filter_map(|index| {
                let result = action(index, &self.subjects[index]);
                self.runner.progress.inc(1);
                Some((index, result?))
            });
        Some(results.collect()).filter(|_| !self.runner.limits.is_stopped()).ok_or(Interrupted)
    }

    /// Finds the "before" of each test that needs one, and with it the verdict of those that fail.
    fn look_back(&mut self) -> Result<(), Interrupted> {
        let tree = self.runner.tree;
        let needs_one = |it: &Subject| {
            it.after.status == Status::Failed
                || it.after.status == Status::Passed && tree.is_edited(&it.test.name)
        };
        let mut befores: BTreeMap<usize, Option<Observation>> = self
            .each(needs_one, |_, subject| Some(self.stored_before(subject)))?
            .into_iter()
            .collect();
        let differs = |test: &Test| {
            self.suite.old_lit.is_some()
                || tree.is_edited(&test.name)
                || test.inputs.iter().any(|(name, _)| tree.is_edited(name))
        };
        let to_run: Vec<usize> = befores
            .iter()
            .filter(|(index, it)| it.is_none() && differs(&self.subjects[**index].test))
            .map(|(index, _)| *index)
            .collect();
        let question = |&index: &usize| Question {
            test: &self.subjects[index].test,
            version: Version::Original,
            dumps: Dumps::All,
        };
        let old_lit = self.suite.old_lit.as_ref().unwrap_or(&self.suite.lit);
        let answers = self.runner.ask(
            "Running as they were",
            old_lit,
            &to_run.iter().map(question).collect::<Vec<_>>(),
        )?;
        befores.extend(to_run.iter().copied().zip(answers.into_iter().map(Some)));
        let suite = self.suite;
        let lacks_old_release = |index: usize, test: &Test| {
            suite.old_lit.is_none()
                && suite.planner.release(&test.name).is_some()
                && to_run.binary_search(&index).is_ok()
        };

        for (index, before) in befores {
            let subject = &mut self.subjects[index];
            let was_newly_failing = self
                .last
                .get(&subject.test.name)
                .is_some_and(|it| it.summary.result.verdict == Verdict::NewlyFailing);
            let newly = |reason: String| TestResult::because(Verdict::NewlyFailing, reason);
            subject.result = match before.as_ref().map(|before| &before.status) {
                Some(Status::Passed) => {
                    subject.before = before;
                    continue;
                }
                _ if subject.after.status == Status::Passed => continue,
                // An edit by hand that has not helped is no reason to stop reporting it.
                Some(Status::Failed) | None if was_newly_failing => {
                    newly("it has not passed since it began to fail".to_owned())
                }
                Some(Status::Failed) if lacks_old_release(index, &subject.test) => {
                    TestResult::because(Verdict::AlreadyFailing, NO_OLD_RELEASE)
                }
                Some(Status::Failed) => {
                    TestResult::because(Verdict::AlreadyFailing, "it failed before too")
                }
                Some(Status::FailedAsExpected) => {
                    newly("it was expected to fail before".to_owned())
                }
                Some(Status::NotRun(reason)) => {
                    newly(format!("it was not run as it was before: {reason}"))
                }
                Some(Status::Broke(reason)) => {
                    newly(format!("on the test as it was before, lit {reason}"))
                }
                None => {
                    let verdict = if self.suite.purpose == Purpose::Apply {
                        Verdict::AlreadyFailing
                    } else {
                        Verdict::NewlyFailing
                    };
                    TestResult::because(verdict, NO_BEFORE)
                }
            };
        }
        Ok(())
    }

    /// What `--record` has kept of the test as it was, or else the run that it last passed in.
    fn stored_before(&self, subject: &Subject) -> Option<Observation> {
        let (tree, Test { name, content, .. }) = (self.runner.tree, &subject.test);
        if self.suite.old_lit.is_some() {
            return None;
        }
        let recording =
            tree.journal.recording(name).filter(|(recorded, _)| match tree.is_edited(name) {
                true => {
                    tree.original(name).is_some_and(|original| blake3::hash(&original) == *recorded)
                }
                false => recorded == content,
            });
        let last =
            || self.last.get(name).filter(|last| last.content == *content)?.evidence.before.clone();
        recording.map(|(_, observation)| observation).or_else(last)
    }

    /// The question that brings out the input of every FileCheck call of a failing version, unless `after` has them.
    pub fn to_complete<'q>(
        test: &'q Test,
        text: &'q [u8],
        is_present: bool,
        [before, after]: [&Log; 2],
    ) -> Option<Question<'q>> {
        let count = before.calls.len();
        if after.complaint.is_of_a_tool
            || after.has_inputs(count)
            || !before.calls.iter().any(|call| call.input.is_some())
        {
            return None;
        }
        // Under its own name, a test prints just what its checks expect.
        let version = if is_present && after.calls.len() >= count {
            Version::Present
        } else {
            Version::ToTheEnd(text)
        };
        Some(Question { test, version, dumps: Dumps::All })
    }

    /// Explains each test that has a "before". Returns the repairs that the migration's own edits justify.
    fn examine(&mut self) -> Result<Vec<(usize, Candidate)>, Interrupted> {
        let fails = |it: &Subject| it.is_newly_failing() && it.before.is_some();
        let texts = self.each(fails, |_, subject| Some(subject.text()))?;
        let questions = texts.iter().filter_map(|(index, text)| {
            let Subject { test, before, after, .. } = &self.subjects[*index];
            Some((
                *index,
                Self::to_complete(test, text, true, [&before.as_ref()?.log(), &after.log()])?,
            ))
        });
        let (indices, questions): (Vec<usize>, Vec<Question>) = questions.unzip();
        let complete: BTreeMap<usize, Observation> = indices
            .into_iter()
            .zip(self.runner.ask("Reading outputs", &self.suite.lit, &questions)?)
            .collect();

        let is_of_interest = |it: &Subject| {
            it.before.is_some() || it.is_red() && it.result.verdict != Verdict::AlreadyFailing
        };
        let examined = self.each(is_of_interest, |index, subject| {
            Some(self.examine_one(subject, complete.get(&index)))
        })?;
        let mut candidates = Vec::new();
        for (index, Examined { result, findings, causes, proposal, candidate }) in examined {
            let subject = &mut self.subjects[index];
            (subject.result, subject.findings, subject.causes, subject.proposal) =
                (result, findings, causes, proposal);
            candidates.extend(candidate.map(|candidate| (index, candidate)));
        }
        Ok(candidates)
    }

    fn examine_one(&self, subject: &Subject, complete: Option<&Observation>) -> Examined {
        let (lineage, after) = (self.lineage(subject), subject.after.log());
        let mut examined = Examined {
            result: subject.result.clone(),
            findings: subject.findings.clone(),
            causes: Vec::new(),
            proposal: None,
            candidate: None,
        };
        let Examined { result, findings, .. } = &mut examined;
        if let Status::Broke(reason) = &subject.after.status {
            lineage.report(findings, &TOOL_FAILED, None, format!("lit {reason}"));
            return examined;
        }
        let examination = match &subject.before {
            _ if after.complaint.is_of_a_tool => Examination::hindered(Obstacle::anywhere(
                "a program fails, which no check can mend",
            )),
            Some(before) => lineage
                .examine(&before.log(), complete.map(Observation::log).as_ref().unwrap_or(&after)),
            None => Examination::hindered(Obstacle::anywhere(
                result.reason.as_deref().unwrap_or_default(),
            )),
        };
        let candidate =
            self.proven(subject, &lineage, &examination, subject.findings.clone(), Vec::new());

        if subject.after.status == Status::Passed {
            match &examination.mended {
                Ok(None) => {}
                Ok(Some((_, line))) => lineage.report(
                    findings,
                    &CHECK_MOVED,
                    Some(*line),
                    "from this check on, the test passes on other lines than before",
                ),
                Err(Obstacle { line: line @ Some(_), reason }) => {
                    lineage.report(findings, &CHECK_MOVED, *line, reason)
                }
                Err(Obstacle { line: None, reason }) => {
                    lineage.report(findings, &NOT_FOLLOWED, None, reason)
                }
            }
            return Examined { candidate, ..examined };
        }

        lineage.report(findings, &TEST_FAILS, after.complaint.line, after.complaint.describe());
        let Examination { mended, causes, is_unexplained, difference, growth, .. } = examination;
        let proposal = match mended {
            _ if !self.suite.may_edit(&subject.test.name, &lineage.text) => {
                Err("it is excluded, or asks to be skipped".to_owned())
            }
            Ok(Some((text, _))) => Ok(text),
            Ok(None) => Err("what fails is no check that stands in the test".to_owned()),
            Err(obstacle) => Err(obstacle.to_string()),
        };
        let example = |it: &mend::Sighting| Example {
            meaning: it.cause.meaning.clone(),
            old: it.old.clone(),
            new: it.new.clone(),
        };
        let diagnosis = Diagnosis {
            causes: causes.iter().map(|it| it.cause.name.clone()).collect(),
            unexplained: is_unexplained || proposal.is_err(),
            generated: mend::is_generated(&lineage.text),
            examples: causes.iter().map(|it| (it.cause.name.clone(), example(it))).collect(),
            growth,
            proposal: proposal.as_ref().ok().map(|text| mend::proposal(&lineage.text, text)),
        };
        *result = TestResult {
            reason: proposal.as_ref().err().cloned(),
            nearest: after.complaint.nearest,
            group: difference.as_ref().map(|_| diagnosis.group()),
            difference,
            diagnosis: Some(diagnosis),
            ..TestResult::new(Verdict::NewlyFailing)
        };
        Examined { causes, proposal: proposal.ok(), candidate, ..examined }
    }

    /// One token for another in a line or two is no pattern, and so stays unexplained.
    fn drop_rare_causes(&mut self) {
        let mut counts = BTreeMap::<String, (usize, usize)>::new();
        for sighting in
            self.subjects.iter().flat_map(|it| &it.causes).filter(|it| it.cause.must_recur)
        {
            let (tests, lines) = counts.entry(sighting.cause.name.clone()).or_default();
            (*tests, *lines) = (*tests + 1, *lines + sighting.lines);
        }
        counts.retain(|_, (tests, lines)| *tests == 1 && *lines < LEAST_LINES_OF_A_PATTERN);
        for TestResult { diagnosis, group, .. } in
            self.subjects.iter_mut().map(|subject| &mut subject.result)
        {
            let Some(diagnosis) = diagnosis
                .as_mut()
                .filter(|it| it.causes.iter().any(|name| counts.contains_key(name)))
            else {
                continue;
            };
            diagnosis.causes.retain(|name| !counts.contains_key(name));
            diagnosis.examples.retain(|name, _| !counts.contains_key(name));
            (diagnosis.unexplained, diagnosis.growth) = (true, diagnosis.growth.or(Some(0)));
            *group = Some(diagnosis.group());
        }
    }
}

struct Examined {
    result: TestResult,
    findings: Vec<Finding>,
    causes: Vec<mend::Sighting>,
    proposal: Option<Vec<u8>>,
    candidate: Option<Candidate>,
}
