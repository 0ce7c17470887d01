//! `accept`: gives the red tests of the last run the checks that were proposed for them then.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use indicatif::ProgressBar;

use super::findings::{
    CHECKS_WEAKENED, clear_predictions, finding_on_line, follow, is_found_by_each_run,
    restate_failure,
};
use super::index::{ChangedFiles, lies_under, resolve};
use super::journal::{Conclusion, FileEdit, Journal};
use super::lit::{Lit, LitResult, LitStatus, RunError};
use super::result::{Diagnosis, Mending, TestResult, Verdict};
use super::runner::{Attempt, Confirmation, Overlay, Runner};
use super::xfail;
use crate::document::Finding;
use crate::engine::{EngineRun, FileResult, relative};
use crate::pipeline::unknown;

/// What a person has decided.
#[derive(Debug, Default)]
pub(crate) struct Decision {
    pub causes: BTreeSet<String>,
    /// Whatever differs under checks that a script wrote.
    pub generated: bool,
    /// Whatever is proved to behave the same.
    pub proved: bool,
    /// Also take the proposals that check less than the test did.
    pub lossy: bool,
    /// Absolute, and in order. Beside a cause or `generated` they narrow the choice. Alone, they are
    /// the tests for which whatever differs is accepted.
    pub paths: Vec<PathBuf>,
}

impl Decision {
    fn is_by_name(&self) -> bool {
        self.causes.is_empty() && !self.generated && !self.proved
    }
}

/// What a rewrite is to achieve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RewriteAim {
    /// The test passes with the proposed checks.
    NewChecks,
    /// It fails as expected.
    ExpectedFailure,
    /// It passes as a person has left it.
    AsItIs,
}

/// A test that a decision covers.
pub(crate) struct ChosenTest {
    pub name: PathBuf,
    pub path: PathBuf,
    aim: RewriteAim,
    /// The test as it is and as it is to be, or why it is not mended.
    pub rewrite: Result<(Vec<u8>, Vec<u8>), String>,
    /// Whether its file has been replaced.
    pub is_written: bool,
}

impl ChosenTest {
    /// Why a result of lit is not the one that the rewrite aims at.
    fn objection(&self, result: &LitResult) -> Option<String> {
        Some(match (result.status(), self.aim) {
            (LitStatus::Passed, RewriteAim::NewChecks | RewriteAim::AsItIs) => return None,
            (LitStatus::FailedAsExpected, RewriteAim::ExpectedFailure | RewriteAim::AsItIs) => {
                return None;
            }
            (LitStatus::NotRun(reason), _) => format!("lit has not run it: {reason}"),
            (LitStatus::Broke(_), _) => result.describe(),
            (_, RewriteAim::ExpectedFailure) => "it does not fail as expected".to_owned(),
            (_, RewriteAim::AsItIs) => format!("it still fails: {}", result.describe()),
            (_, RewriteAim::NewChecks) => {
                format!("it fails with the new checks too: {}", result.describe())
            }
        })
    }
}

/// What the last runs have concluded, and the decisions about it.
pub(crate) struct LastResults<'a> {
    pub(super) journal: &'a Journal,
    pub(super) conclusions: BTreeMap<PathBuf, Conclusion>,
}

impl<'a> LastResults<'a> {
    pub fn open(journal: &'a Journal) -> Self {
        let mut conclusions = journal.conclusions();
        conclusions.retain(|name, _| journal.root().join(name).exists());
        Self { journal, conclusions }
    }

    pub fn is_empty(&self) -> bool {
        self.conclusions.is_empty()
    }

    /// The tests that newly fail, each with the causes that have been accepted for it.
    pub fn red(&self) -> impl Iterator<Item = (&Path, &Diagnosis, &BTreeSet<String>)> {
        let all = self.conclusions.iter();
        all.filter_map(|(name, it)| {
            Some((name.as_path(), it.result.diagnosis.as_ref()?, &it.accepted))
        })
    }

    /// The state of the suite, as a run would report it.
    pub fn state(&self) -> (EngineRun, BTreeMap<PathBuf, TestResult>) {
        let files = self
            .conclusions
            .iter()
            .map(|(name, it)| FileResult::new(name, false, it.findings.clone()));
        let verdicts = self.conclusions.iter().map(|(name, it)| (name.clone(), it.reported()));
        (
            EngineRun {
                scanned: self.conclusions.len(),
                files: files.collect(),
                ..EngineRun::default()
            },
            verdicts.collect(),
        )
    }

    /// The tests that have run.
    pub fn names(&self) -> impl Iterator<Item = &Path> {
        self.conclusions.keys().map(PathBuf::as_path)
    }

    pub fn path(&self, name: &Path) -> PathBuf {
        resolve(self.journal.root(), name)
    }

    pub fn result(&self, name: &Path) -> Option<TestResult> {
        Some(self.conclusions.get(name)?.reported())
    }

    /// What the proposed checks of a test no longer see, if anything.
    pub fn loss(&self, name: &Path) -> Option<String> {
        self.conclusions.get(name)?.proposal.as_ref()?.loss.clone()
    }

    /// A cause stays known when its tests are mended.
    pub fn known_causes(&self) -> BTreeSet<&str> {
        let accepted = self.conclusions.values().flat_map(|it| &it.accepted);
        self.red().flat_map(|(_, it, _)| &it.causes).chain(accepted).map(String::as_str).collect()
    }

    /// In a decision by name, replaces each folder by the tests below it that have a proposal.
    pub fn name_tests_in_folders(&self, decision: &mut Decision) {
        if !decision.is_by_name() {
            return;
        }
        let proposed = self.conclusions.iter().filter(|(_, it)| it.proposal.is_some());
        let proposed = proposed.map(|(name, _)| self.path(name));
        let below = proposed.filter(|path| lies_under(path, &decision.paths));
        let files = decision.paths.iter().filter(|path| !path.is_dir()).cloned();
        decision.paths = BTreeSet::from_iter(below.chain(files)).into_iter().collect();
    }

    /// Fails if the last runs have nothing that a decision could be about.
    pub fn check(&self, decision: &Decision) -> Result<(), String> {
        if self.is_empty() {
            return Err(
                "no test has run here yet; run `irmigrate test` or `irmigrate apply --lit` first"
                    .to_owned(),
            );
        }
        let known = self.known_causes();
        if let Some(cause) = decision.causes.iter().find(|cause| !known.contains(cause.as_str())) {
            return Err(unknown("cause", cause, known.iter().copied()).to_string());
        }
        for path in &decision.paths {
            let name = relative(self.journal.root(), path);
            if path.is_dir() && decision.is_by_name() {
                return Err(format!(
                    "{} is a folder; name each test, add --cause or --generated, or read its proposals with --dry-run",
                    path.display()
                ));
            } else if !path.is_dir() && !self.conclusions.contains_key(&name) {
                return Err(format!(
                    "{} has not run; run `irmigrate test` on it first",
                    name.display()
                ));
            }
        }
        Ok(())
    }

    /// Takes a decision in, and returns the tests that it and the earlier ones now cover whole. A red
    /// test that it names has been asked for, so that is among them even if it cannot be mended.
    pub fn decide(&mut self, decision: &Decision) -> Vec<ChosenTest> {
        let (root, mut chosen) = (self.journal.root(), Vec::new());
        for (name, conclusion) in &mut self.conclusions {
            let path = resolve(root, name);
            if !decision.paths.is_empty() && !lies_under(&path, &decision.paths) {
                continue;
            }
            let is_named = decision.paths.binary_search(&path).is_ok();
            let rewrite = match (&conclusion.result.diagnosis, conclusion.result.verdict) {
                (Some(diagnosis), _) => {
                    let own = Vec::from_iter(
                        diagnosis.causes.iter().filter(|it| decision.causes.contains(*it)),
                    );
                    conclusion.accepted.extend(own.iter().copied().cloned());
                    let is_accepted = |it: &String| conclusion.accepted.contains(it);
                    let is_explained = !own.is_empty()
                        && !diagnosis.unexplained
                        && diagnosis.causes.iter().all(is_accepted);
                    conclusion.accepts_proof |= decision.proved && diagnosis.provable;
                    let is_proved = (decision.proved
                        || conclusion.accepts_proof && !own.is_empty())
                        && diagnosis.is_proved(&conclusion.accepted);
                    let is_generated = decision.generated && diagnosis.generated;
                    let wrong = diagnosis.functions.iter().find(|it| it.counterexample.is_some());
                    if is_explained
                        || is_proved
                        || is_generated && wrong.is_none()
                        || decision.is_by_name() && is_named
                    {
                        proposed_rewrite(root, name, conclusion, decision.lossy)
                    } else if let (true, Some(function)) = (is_generated, wrong) {
                        Err(format!("{}; its path alone takes it even so", function.in_one_line()))
                    } else if is_named {
                        Err("only its name alone accepts all that differs in it".to_owned())
                    } else {
                        continue;
                    }
                }
                (None, verdict) if verdict == Verdict::Passed || !is_named => continue,
                (None, Verdict::NotRun) => Err("it was not run".to_owned()),
                (None, Verdict::AlreadyFailing) => Err("it was already failing".to_owned()),
                (None, _) => {
                    Err("no edit was proposed for it; `irmigrate test --failed` looks for one"
                        .to_owned())
                }
            };
            chosen.push(ChosenTest {
                name: name.clone(),
                path,
                aim: RewriteAim::NewChecks,
                rewrite,
                is_written: false,
            });
        }
        chosen
    }

    /// The red test `name` with the checks that were proposed for it, or why there are none.
    pub fn proposal(&self, name: &Path) -> Result<(Vec<u8>, Vec<u8>), String> {
        proposed_rewrite(
            self.journal.root(),
            name,
            self.conclusions.get(name).ok_or("it has not run")?,
            false,
        )
    }

    /// Chooses the test `name` as it is now or, given a reason, marked as expected to fail.
    pub fn by_hand(&self, name: &Path, reason_to_fail: Option<&str>) -> ChosenTest {
        let path = resolve(self.journal.root(), name);
        let text = fs::read(&path).map_err(|error| format!("cannot read it: {error}"));
        let rewrite = text.and_then(|text| {
            let new = match reason_to_fail {
                Some(reason) => xfail::mark(&text, reason, &self.failing_releases(name))
                    .ok_or("it has no RUN line")?,
                None => text.clone(),
            };
            Ok((text, new))
        });
        let aim =
            if reason_to_fail.is_some() { RewriteAim::ExpectedFailure } else { RewriteAim::AsItIs };
        ChosenTest { name: name.to_owned(), path, aim, rewrite, is_written: false }
    }

    /// Stores the causes that have been accepted for tests that still fail. It comes after `mend`, so
    /// that `undo` finds a mended test's earlier conclusion without them.
    pub fn save(&self) {
        let waiting = self
            .conclusions
            .iter()
            .filter(|(_, it)| it.result.is_red && (it.accepts_proof || !it.accepted.is_empty()));
        self.journal.conclude(waiting);
    }

    /// Has lit confirm the chosen rewrites, makes those that pass, and runs them in their places. The
    /// others get their reason. `before_writing` sees each that is about to be made, and may forbid
    /// it. Returns the other tests that read an edited file and are red.
    pub fn mend(
        &mut self,
        chosen: &mut [ChosenTest],
        (lit, old_lit, progress): (&Lit, Option<&Lit>, &ProgressBar),
        predictions: &[&str],
        before_writing: &mut dyn FnMut(&ChosenTest) -> Result<(), String>,
    ) -> Result<Vec<PathBuf>, RunError> {
        let runner = Runner::new(self.journal, (lit, old_lit), progress);
        runner.refuse_for_kept_release(chosen)?;
        let mut edits = Vec::new();
        for test in chosen.iter_mut() {
            match &test.rewrite {
                Ok(_) if !lit.list.files.contains_key(&test.name) => {
                    test.rewrite = Err("lit does not take it for a test".to_owned())
                }
                Ok((old, new)) if old != new => {
                    let files = Overlay::from([(test.name.clone(), new.clone())]);
                    edits.push((
                        runner.index.test(&test.name, &ChangedFiles::default()),
                        files,
                        test,
                    ));
                }
                _ => {}
            }
        }
        let attempts = Vec::from_iter(edits.iter().map(|(test, files, _)| Attempt { test, files }));
        let confirmations = runner.confirm(&attempts, &Overlay::new())?;
        for ((.., test), Confirmation { result, harm }) in edits.into_iter().zip(confirmations) {
            let Ok((old, new)) = &test.rewrite else { continue };
            let write = |()| {
                let (findings, repairs) = self.after_rewrite(test, predictions);
                let written =
                    self.journal.replace_file(&test.name, [old, new], &findings, &repairs);
                written.map_err(|error| format!("cannot write it: {error}"))
            };
            match test
                .objection(&result)
                .or(harm)
                .map_or_else(|| before_writing(test), Err)
                .and_then(write)
            {
                Ok(()) => test.is_written = true,
                Err(reason) => test.rewrite = Err(reason),
            }
        }
        self.judge(&runner, chosen, predictions)
    }

    /// Runs the chosen tests and their readers in their places, and enters the results.
    fn judge(
        &mut self,
        runner: &Runner,
        chosen: &mut [ChosenTest],
        predictions: &[&str],
    ) -> Result<Vec<PathBuf>, RunError> {
        let made = chosen.iter_mut().filter(|it| it.rewrite.is_ok());
        let mut made: BTreeMap<PathBuf, &mut ChosenTest> =
            made.map(|it| (it.name.clone(), it)).collect();
        let (mut red_readers, mut concluded, mut settled) =
            (Vec::new(), BTreeMap::new(), Vec::new());
        let mut edits = self.journal.edits();
        for (file, result) in runner.run_written(&made.keys().cloned().collect())? {
            let (last, is_red) = (self.conclusions.get(&file.name), result.status().is_red());
            let (mut findings, repairs) = match made.get_mut(&file.name) {
                Some(test) => {
                    let after = self.after_rewrite(test, predictions);
                    if let Some(objection) = test.objection(&result) {
                        let remark = if test.is_written {
                            "; `irmigrate undo` takes the edit back"
                        } else {
                            ""
                        };
                        test.rewrite = Err(objection + remark);
                    }
                    // The explanation of the last run is worth more than a bare failure.
                    if is_red && !test.is_written {
                        continue;
                    }
                    after
                }
                None => {
                    red_readers.extend(is_red.then(|| file.name.clone()));
                    if last.is_some_and(|last| last.result.is_red == is_red) {
                        continue;
                    }
                    (last.map(|last| last.findings.clone()).unwrap_or_default(), Vec::new())
                }
            };
            let text = fs::read(self.journal.root().join(&file.name))?;
            restate_failure(&mut findings, &text, &result);
            let mut own = TestResult::of(&result);
            if own.verdict == Verdict::Passed {
                own.repairs = repairs;
                self.journal.record(&file.name, &text, &result.observation);
            }
            let edit =
                edits.remove(&file.name).and_then(|mut edits| edits.pop()).filter(|_| !is_red);
            settled.extend(edit.map(|edit| FileEdit { original: None, ..edit }));
            let causes = last.into_iter().flat_map(|it| {
                it.result.diagnosis.iter().flat_map(|it| &it.causes).chain(&it.accepted)
            });
            let accepted = causes.cloned().collect();
            let conclusion = Conclusion {
                content: file.content.into(),
                result: own,
                findings,
                accepted,
                accepts_proof: false,
                judged: None,
                proposal: None,
            };
            concluded.insert(file.name, conclusion);
        }
        self.journal.update_edits(&settled);
        self.journal.conclude(concluded.iter());
        self.conclusions.extend(concluded);
        Ok(red_readers)
    }

    /// The findings and repairs that a test has once its rewrite is made.
    fn after_rewrite(
        &self,
        test: &ChosenTest,
        predictions: &[&str],
    ) -> (Vec<Finding>, Vec<Mending>) {
        let (Some(last), Ok((old, new))) = (self.conclusions.get(&test.name), &test.rewrite) else {
            return Default::default();
        };
        let mut findings = last.findings.clone();
        let line = findings.iter().find(|it| super::says_that_test_fails(it)).map(|it| it.new_line);
        findings.retain(|finding| !is_found_by_each_run(finding));
        clear_predictions(&mut findings, predictions);
        follow(&mut findings, old, new);
        if test.aim != RewriteAim::NewChecks {
            return (findings, Vec::new());
        }
        let loss = last.proposal.as_ref().and_then(|proposal| proposal.loss.clone());
        findings.extend(loss.map(|loss| finding_on_line(new, &CHECKS_WEAKENED, line, loss)));
        (findings, vec![Mending::ChecksAccepted])
    }
}

/// A proposal holds only for the test and the inputs from whose output it was made.
fn proposed_rewrite(
    root: &Path,
    name: &Path,
    conclusion: &Conclusion,
    takes_losses: bool,
) -> Result<(Vec<u8>, Vec<u8>), String> {
    let text = fs::read(root.join(name)).map_err(|error| format!("cannot read it: {error}"))?;
    let (proposal, reason) =
        (conclusion.proposal.as_ref(), conclusion.result.reason.as_deref().unwrap_or_default());
    let again = "since it ran; run `irmigrate test --failed` again";
    // A stopped `accept` may have written the proposal, which then only needs its verdict.
    if proposal.is_some_and(|it| it.text == text) {
        return Ok((text.clone(), text));
    } else if blake3::hash(&text) != conclusion.content {
        return Err(format!("it has changed {again}"));
    }
    let proposal = proposal.ok_or(reason)?;
    let has_changed = |(name, content): &&(Vec<u8>, [u8; 32])| {
        !fs::read(root.join(name.to_path_lossy())).is_ok_and(|text| blake3::hash(&text) == *content)
    };
    if let Some((input, _)) = proposal.inputs.iter().find(has_changed) {
        return Err(format!("{} has changed {again}", input.as_bstr()));
    } else if proposal.loss.is_some() && !takes_losses {
        return Err(format!(
            "{reason}; `irmigrate accept --lossy` with its path takes the new checks even so"
        ));
    }
    Ok((text, proposal.text.clone()))
}
