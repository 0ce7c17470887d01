//! Finds how each test that fails or was edited ran before. That explains a failure, and never
//! excuses one: a test is red whether it newly fails or already failed.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::journal::Recording;
use super::lit::{LitResult, LitStatus, RunError};
use super::result::{TestResult, Verdict};
use super::runner::{Inputs, Overlay};
use super::session::{PassingRun, TestSession, TestState};

/// So many green tests are tried under the old tools, if nothing else shows that those work.
const MOST_WITNESSES: usize = 5;

const PASSED_EARLIER: &str = "it passed in an earlier run, whose outputs were not kept; `irmigrate test --record` keeps them";
const NO_BEFORE: &str = "there is no earlier run to hold it against; --old-lit, or `irmigrate test --record` under the old tools, gives one";
const NO_OLD_RELEASE: &str =
    "as it was, it fails under the new release too; --old-lit runs it under the old one";
const NO_ORIGINAL: &str = "the old tools fail on it in another way, as they would on a migrated file; `irmigrate test --since REV` takes its original from git";

impl TestSession<'_> {
    pub fn look_back(&mut self, warnings: &mut Vec<String>) -> Result<(), RunError> {
        let needs_one = |it: &TestState| {
            let is_unconfirmed = self.originals.has(&it.file.name) && it.result.repairs.is_empty();
            *it.after.status() == LitStatus::Failed || it.passes() && is_unconfirmed
        };
        let recordings = self.each(needs_one, |_, test| Some(self.recording(test)))?;
        let is_worth_a_run = |&&(index, ref recording): &&(usize, Option<Recording>)| {
            let has_passed =
                recording.as_ref().is_some_and(|it| it.observation.status == LitStatus::Passed);
            self.suite.old_lit.is_some() || !has_passed && self.is_edited(&self.tests[index])
        };
        let to_run =
            Vec::from_iter(recordings.iter().filter(is_worth_a_run).map(|(index, _)| *index));
        let (mut results, mut overlay) = self.run_as_they_were(&to_run)?;
        let doubt = self.doubt_about_old_tools(&results)?;

        for (index, recording) in recordings {
            let (test, old) = (&self.tests[index], results.remove(&index));
            let before = match (&old, &recording) {
                (Some(old), _) if *old.status() == LitStatus::Passed => Some(PassingRun {
                    text: overlay.remove(&test.file.name).unwrap_or_else(|| self.text(test)),
                    observation: old.observation.clone(),
                    is_recorded: false,
                }),
                (_, Some(Recording { text: Some(text), observation, .. }))
                    if observation.status == LitStatus::Passed =>
                {
                    Some(PassingRun {
                        text: text.clone(),
                        observation: observation.clone(),
                        is_recorded: true,
                    })
                }
                _ => None,
            };
            if before.is_none() && !test.passes() {
                let (verdict, reason) =
                    self.verdict_without_before(test, old.as_ref(), recording.is_some(), doubt);
                let result = &mut self.tests[index].result;
                *result = TestResult { verdict, reason: Some(reason), ..result.clone() };
            }
            self.tests[index].before = before;
        }

        let unexplained = Vec::from_iter(
            self.tests.iter().filter(|it| it.is_newly_failing() && it.before.is_none()),
        );
        let lacks_before = |it: &&&TestState| {
            matches!(it.result.reason.as_deref(), Some(NO_BEFORE | NO_OLD_RELEASE | NO_ORIGINAL))
        };
        if let Some(doubt) =
            doubt.filter(|_| self.suite.old_lit.is_some() && !unexplained.is_empty())
        {
            warnings.push(format!("{doubt}; see --old-lit and --old-llvm-bin"));
        } else if let count @ 1.. = unexplained.iter().filter(lacks_before).count() {
            warnings.push(format!(
                "nothing shows whether {count} of the failing tests passed before; --old-lit, `test --since REV` or an earlier `test --record` would"
            ));
        }
        Ok(())
    }

    /// Whether a test or one of its inputs has an original.
    pub fn is_edited(&self, TestState { file, .. }: &TestState) -> bool {
        [&file.name].into_iter().chain(file.inputs.keys()).any(|name| self.originals.has(name))
    }

    /// The last run of a test that was kept, with its text. One that failed counts only for that very text.
    fn recording(&self, test: &TestState) -> Option<Recording> {
        let text = self.originals.text(&test.file.name).unwrap_or_else(|| self.text(test));
        let contents = [test.file.content, blake3::hash(&text)];
        let recording = self.runner.journal.recording(&test.file.name, contents)?;
        if recording.text.is_some() && recording.observation.status == LitStatus::Passed {
            return Some(recording);
        }
        contents.contains(&recording.content).then_some(Recording { text: Some(text), ..recording })
    }

    /// The results by the tests' indices, and the originals that were run.
    fn run_as_they_were(
        &self,
        indices: &[usize],
    ) -> Result<(BTreeMap<usize, LitResult>, Overlay), RunError> {
        let files = indices.iter().map(|&index| &self.tests[index].file);
        let names: BTreeSet<_> =
            files.flat_map(|it| [&it.name].into_iter().chain(it.inputs.keys())).collect();
        let originals =
            names.into_par_iter().filter_map(|it| Some((it.clone(), self.originals.text(it)?)));
        let overlay: Overlay = originals.collect();
        let (indices, lost): (Vec<usize>, Vec<usize>) = indices.iter().partition(|&&index| {
            let file = &self.tests[index].file;
            let mut names = [&file.name].into_iter().chain(file.inputs.keys());
            names.all(|name| overlay.contains_key(name) || !self.originals.has(name))
        });
        let requests =
            Vec::from_iter(indices.iter().map(|&it| (&self.tests[it].file, Inputs::OnSuccess)));
        let lit = self.suite.old_lit.as_ref().unwrap_or(&self.suite.lit);
        let mut results =
            self.runner.run_other("Running as they were", lit, &overlay, &requests)?;
        let reason = "its original is lost; `irmigrate test --since REV` takes it from git";
        results.resize(
            indices.len() + lost.len(),
            LitResult::bare(LitStatus::NotRun(reason.to_owned())),
        );
        Ok((indices.into_iter().chain(lost).zip(results).collect(), overlay))
    }

    /// Why a failure under the old tools proves nothing, if that is so.
    fn doubt_about_old_tools(
        &self,
        results: &BTreeMap<usize, LitResult>,
    ) -> Result<Option<&'static str>, RunError> {
        let doubt = |results: &[(&usize, &LitResult)]| {
            let is_new = |(index, old): &(&usize, &LitResult)| {
                old.programs.is_subset(&self.tests[**index].after.programs)
            };
            let passes = results.iter().any(|(_, old)| *old.status() == LitStatus::Passed);
            match self.suite.old_lit {
                None if passes || self.tests.iter().any(TestState::passes) => None,
                Some(_) if passes && results.iter().all(is_new) => {
                    Some("the old tests run the same programs as the new ones")
                }
                Some(_) if passes => None,
                _ => Some("no test passes under the old tools"),
            }
        };
        let known = Vec::from_iter(results);
        if self.suite.old_lit.is_none()
            || doubt(&known).is_none()
            || !results.values().any(|it| it.status().is_red())
        {
            return Ok(doubt(&known).filter(|_| results.values().any(|it| it.status().is_red())));
        }
        let green = (0..self.tests.len())
            .filter(|index| self.tests[*index].passes() && !results.contains_key(index));
        let (witnesses, _) = self.run_as_they_were(&Vec::from_iter(green.take(MOST_WITNESSES)))?;
        Ok(doubt(&Vec::from_iter(results.iter().chain(&witnesses))))
    }

    /// A test has already failed only if its original is seen to fail under tools that are seen to work.
    fn verdict_without_before(
        &self,
        test: &TestState,
        old: Option<&LitResult>,
        failed_when_recorded: bool,
        doubt: Option<&str>,
    ) -> (Verdict, String) {
        let (name, last) = (&test.file.name, self.last.get(&test.file.name));
        let has_passed = last.is_some_and(|it| {
            it.result.verdict == Verdict::Passed
                || it.result.reason.as_deref() == Some(PASSED_EARLIER)
        });
        let reason = match old.map(|old| (old, old.status())) {
            _ if has_passed => return (Verdict::NewlyFailing, PASSED_EARLIER.to_owned()),
            _ if self.originals.added.contains(name) => {
                return (Verdict::NewlyFailing, "it is a new test".to_owned());
            }
            None => NO_BEFORE.to_owned(),
            Some((_, LitStatus::Failed))
                if self.suite.old_lit.is_none() && self.suite.migration.release(name).is_some() =>
            {
                NO_OLD_RELEASE.to_owned()
            }
            Some((old, LitStatus::Failed)) => {
                let [then, now] =
                    [old, &test.after].map(|it| (it.complaint.line, &it.complaint.error));
                match doubt {
                    Some(doubt) => doubt.to_owned(),
                    None if !test.after.failing.is_subset(&old.failing) => {
                        "it fails in more of its suites than before".to_owned()
                    }
                    None if then.1 != now.1
                        && old.complaint.message.contains("not found")
                        && old.complaint.is_of_a_tool =>
                    {
                        format!("it cannot run as it was: {}", old.describe())
                    }
                    None if then != now && !self.is_edited(test) => NO_ORIGINAL.to_owned(),
                    None => return (Verdict::AlreadyFailing, "it failed before too".to_owned()),
                }
            }
            Some((old, _)) => format!("it did not fail as it was before: {}", old.describe()),
        };
        let was_proven = last.is_some_and(|it| {
            it.result.verdict == Verdict::AlreadyFailing
                && it.result.is_red
                && test.file.content == it.content
        });
        match failed_when_recorded || was_proven {
            true => (Verdict::AlreadyFailing, "it failed before too".to_owned()),
            false => (Verdict::NewlyFailing, reason),
        }
    }
}
