//! `accept`: gives the red tests of the last run the checks that were proposed for them then.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use indicatif::ProgressBar;

use super::findings::TEST_FAILS;
use super::journal::{Concluded, Conclusion, Edit, Evidence, Journal};
use super::lit::{Dumps, Lit, Status};
use super::places;
use super::readers::resolve;
use super::result::{Diagnosis, Mending, TestResult, Verdict};
use super::runner::{Question, Runner, Test, Version};
use super::subject::{clear_predictions, follow};
use super::tree::Tree;
use super::xfail;
use crate::engine::process::Limits;
use crate::engine::{FileResult, Run};
use crate::verify::TOOL_FAILED;

/// What a person has decided.
#[derive(Debug, Default)]
pub(crate) struct Decision {
    pub causes: BTreeSet<String>,
    /// Whatever differs under checks that a script wrote.
    pub generated: bool,
    /// Absolute paths. Beside a cause or `generated` they narrow the choice. Alone, they are the
    /// tests for which whatever differs is accepted.
    pub paths: Vec<PathBuf>,
}

/// What a rewrite is to achieve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aim {
    /// The test passes with the proposed checks.
    NewChecks,
    /// It fails as expected.
    ExpectedFailure,
    /// It passes as a person has left it.
    AsItIs,
}

/// A test that a decision covers.
pub(crate) struct Chosen {
    pub name: PathBuf,
    pub path: PathBuf,
    pub aim: Aim,
    /// The test as it is and as it is to be, or why it cannot be mended.
    pub rewrite: Result<(Vec<u8>, Vec<u8>), String>,
}

/// What the last runs have concluded, and the decisions about it.
pub(crate) struct Ledger<'a> {
    pub(super) journal: &'a Journal,
    pub(super) conclusions: BTreeMap<PathBuf, Conclusion>,
}

impl<'a> Ledger<'a> {
    pub fn open(journal: &'a Journal) -> Self {
        let conclusions = journal
            .conclusions(Concluded::Ever)
            .into_iter()
            .filter(|it| journal.root().join(&it.name).exists());
        Self { journal, conclusions: conclusions.map(|it| (it.name.clone(), it)).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.conclusions.is_empty()
    }

    /// The tests that newly fail, each with the causes that have been accepted for it.
    pub fn red(&self) -> impl Iterator<Item = (&Path, &Diagnosis, &BTreeSet<String>)> {
        self.conclusions.values().filter_map(|Conclusion { name, summary, .. }| {
            Some((name.as_path(), summary.result.diagnosis.as_ref()?, &summary.accepted))
        })
    }

    /// The causes that the last runs have named, whether or not their tests still fail.
    pub fn known_causes(&self) -> BTreeSet<&str> {
        let accepted = self.conclusions.values().flat_map(|it| &it.summary.accepted);
        self.red()
            .flat_map(|(_, diagnosis, _)| &diagnosis.causes)
            .chain(accepted)
            .map(String::as_str)
            .collect()
    }

    /// What became of a test, if it has run.
    pub fn result(&self, name: &Path) -> Option<&TestResult> {
        Some(&self.conclusions.get(name)?.summary.result)
    }

    /// The state of the suite, as a run would report it.
    pub fn state(&self) -> (Run, BTreeMap<PathBuf, TestResult>) {
        let files = self
            .conclusions
            .values()
            .map(|it| FileResult::new(&it.name, false, it.summary.findings.clone()));
        let verdicts =
            self.conclusions.values().map(|it| (it.name.clone(), it.summary.result.clone()));
        (
            Run { scanned: self.conclusions.len(), files: files.collect(), ..Run::default() },
            verdicts.collect(),
        )
    }

    /// Takes a decision in, and returns the tests that it and the earlier ones now cover whole.
    pub fn decide(&mut self, decision: &Decision) -> Vec<Chosen> {
        let root = self.journal.root();
        let mut chosen = Vec::new();
        for conclusion in self.conclusions.values_mut() {
            let (path, summary) = (resolve(root, &conclusion.name), &mut conclusion.summary);
            let is_named = decision.paths.iter().any(|named| path.starts_with(named));
            let Some(diagnosis) =
                summary.result.diagnosis.as_ref().filter(|_| is_named || decision.paths.is_empty())
            else {
                continue;
            };
            let own: Vec<&String> =
                diagnosis.causes.iter().filter(|cause| decision.causes.contains(*cause)).collect();
            summary.accepted.extend(own.iter().map(|&cause| cause.clone()));
            let is_explained = !own.is_empty()
                && !diagnosis.unexplained
                && diagnosis.causes.iter().all(|it| summary.accepted.contains(it));
            let is_by_name = decision.causes.is_empty() && !decision.generated && is_named;
            if is_explained || decision.generated && diagnosis.generated || is_by_name {
                chosen.push(Chosen {
                    name: conclusion.name.clone(),
                    aim: Aim::NewChecks,
                    rewrite: rewrite(root, conclusion),
                    path,
                });
            }
        }
        chosen
    }

    /// The red test `name` with the checks that were proposed for it, or why there are none.
    pub fn proposal(&self, name: &Path) -> Result<(Vec<u8>, Vec<u8>), String> {
        rewrite(self.journal.root(), self.conclusions.get(name).ok_or("it has not run")?)
    }

    /// Chooses the test `name` as it is now or, given a reason, marked as expected to fail.
    pub fn by_hand(&self, name: &Path, reason_to_fail: Option<&str>) -> Chosen {
        let path = resolve(self.journal.root(), name);
        let text = fs::read(&path).map_err(|error| format!("cannot read it: {error}"));
        let rewrite = text.and_then(|text| {
            let new = match reason_to_fail {
                Some(reason) => xfail::mark(&text, reason).ok_or("it has no RUN line")?,
                None => text.clone(),
            };
            Ok((text, new))
        });
        let aim = if reason_to_fail.is_some() { Aim::ExpectedFailure } else { Aim::AsItIs };
        Chosen { name: name.to_owned(), path, aim, rewrite }
    }

    /// Has lit confirm the chosen rewrites, and makes those that pass. The others get their reason.
    /// `before_writing` sees each that is about to be made, and may forbid it. Returns false if interrupted.
    pub fn mend(
        &mut self,
        chosen: &mut [Chosen],
        (lit, limits, progress): (&Lit, Limits, &ProgressBar),
        predictions: &[&str],
        before_writing: &mut dyn FnMut(&Chosen) -> Result<(), String>,
    ) -> bool {
        let journal = self.journal;
        let tree = Tree { journal, files: BTreeMap::new() };
        let runner = Runner { tree: &tree, limits, progress, stuck: Default::default() };
        let tests =
            chosen.iter().enumerate().filter_map(|(index, Chosen { name, path, rewrite, .. })| {
                let (name, path) = (name.clone(), path.clone());
                let content = blake3::hash(&rewrite.as_ref().ok()?.0);
                Some((
                    index,
                    Test { name, path, content, inputs: Vec::new(), most_dumps: Dumps::All },
                ))
            });
        let tests: Vec<(usize, Test)> = tests.collect();
        let questions = tests.iter().filter_map(|(index, test)| {
            // A recording has to follow its test.
            let dumps =
                if journal.recording(&test.name).is_some() { Dumps::All } else { Dumps::None };
            let (old, new) = chosen[*index].rewrite.as_ref().ok()?;
            let version = if old == new { Version::Present } else { Version::Other(new) };
            Some(Question { test, version, dumps })
        });
        let Ok(answers) = runner.ask("Confirming", lit, &questions.collect::<Vec<_>>()) else {
            return false;
        };

        let mut edits: BTreeMap<_, Edit> = journal
            .edits(false)
            .into_iter()
            .map(|it| ((it.name.clone(), *it.content.as_bytes()), it))
            .collect();
        let (mut settled, mut recordings) = (Vec::new(), Vec::new());
        for ((index, test), answer) in tests.iter().zip(&answers) {
            let own = &mut chosen[*index];
            let (Ok((old, new)), Some(conclusion)) =
                (&own.rewrite, self.conclusions.get_mut(&test.name))
            else {
                continue;
            };
            let written = match (&answer.status, own.aim) {
                (Status::Passed, Aim::AsItIs) => Ok(Verdict::Passed),
                (Status::FailedAsExpected, Aim::AsItIs) => Ok(Verdict::AlreadyFailing),
                (Status::Passed, Aim::NewChecks)
                | (Status::FailedAsExpected, Aim::ExpectedFailure) => before_writing(own)
                    .and_then(|()| {
                        places::put(&test.path, &test.content, new)
                            .map_err(|it| format!("cannot write it: {it}"))
                    })
                    .map(|()| match answer.status {
                        Status::Passed => Verdict::Passed,
                        _ => Verdict::AlreadyFailing,
                    }),
                (Status::NotRun(reason), _) => Err(format!("lit has not run it: {reason}")),
                (Status::Broke(reason), _) => Err(format!("lit {reason}")),
                (_, Aim::ExpectedFailure) => Err("it does not fail as expected".to_owned()),
                (_, Aim::AsItIs) => {
                    Err(format!("it still fails: {}", answer.log().complaint.describe()))
                }
                (_, Aim::NewChecks) => Err(format!(
                    "it fails with the new checks too: {}",
                    answer.log().complaint.describe()
                )),
            };
            let verdict = match written {
                Ok(verdict) => verdict,
                Err(reason) => {
                    own.rewrite = Err(reason);
                    continue;
                }
            };
            let edit = edits.remove(&(test.name.clone(), *conclusion.content.as_bytes()));
            let summary = &mut conclusion.summary;
            summary
                .findings
                .retain(|finding| ![TEST_FAILS.code, TOOL_FAILED.code].contains(&&*finding.code));
            clear_predictions(&mut summary.findings, predictions);
            follow(&mut summary.findings, old, new);
            summary.result = match verdict {
                Verdict::Passed => TestResult {
                    repairs: Vec::from_iter(
                        (own.aim == Aim::NewChecks).then_some(Mending::ChecksAccepted),
                    ),
                    ..TestResult::new(verdict)
                },
                _ => TestResult::because(verdict, "it is marked XFAIL"),
            };
            (summary.is_red, conclusion.content, conclusion.evidence) =
                (false, blake3::hash(new), Evidence::default());
            settled.extend(edit.map(|edit| Edit {
                content: conclusion.content,
                original: None,
                findings: summary.findings.clone(),
                ..edit
            }));
            recordings.extend(
                journal
                    .recording(&test.name)
                    .filter(|_| verdict == Verdict::Passed)
                    .map(|_| (test.name.as_path(), conclusion.content, answer)),
            );
        }
        lit.put_on_record(
            tests
                .iter()
                .map(|(index, test)| (test.path.as_path(), chosen[*index].rewrite.is_err())),
        );
        let mended: Vec<Conclusion> =
            chosen.iter().map(|it| self.conclusions[&it.name].clone()).collect();
        journal.conclude(&mended, &settled, &recordings);
        true
    }

    /// Stores the causes that have been accepted for tests that still fail.
    pub fn save(&self) {
        let waiting = self
            .conclusions
            .values()
            .filter(|it| it.summary.is_red && !it.summary.accepted.is_empty());
        self.journal.conclude(&waiting.cloned().collect::<Vec<_>>(), &[], &[]);
    }
}

/// A proposal holds only for the test and the inputs from whose output it was made.
fn rewrite(
    root: &Path,
    Conclusion { name, content, summary, evidence }: &Conclusion,
) -> Result<(Vec<u8>, Vec<u8>), String> {
    let text = fs::read(root.join(name)).map_err(|error| format!("cannot read it: {error}"))?;
    let has_changed = |(name, content): &&(Vec<u8>, [u8; 32])| {
        !fs::read(root.join(name.to_path_lossy())).is_ok_and(|text| blake3::hash(&text) == *content)
    };
    let again = "since it ran; run `irmigrate test --failed` again";
    if blake3::hash(&text) != *content {
        return Err(format!("it has changed {again}"));
    } else if let Some((input, _)) = evidence.inputs.iter().find(has_changed) {
        return Err(format!("{} has changed {again}", input.as_bstr()));
    }
    Ok((
        text,
        evidence
            .proposal
            .clone()
            .ok_or_else(|| summary.result.reason.clone().unwrap_or_default())?,
    ))
}
