//! Runs the user's tests with their own lit, and keeps the journal.
//!
//! A run chooses its tests ([`choice`]), runs and explains them ([`trial`]), tries repairs
//! ([`repair`]) and ends ([`conclude`]). Every answer of lit goes into the journal as it comes
//! ([`runner`]), and all else is derived from those. So a stopped run resumes by starting over.

mod accept;
mod choice;
mod conclude;
mod findings;
mod git;
mod journal;
mod lit;
mod places;
mod readers;
mod regenerate;
mod repair;
mod result;
mod runner;
mod seen;
mod subject;
mod tree;
mod trial;
mod xfail;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use indicatif::ProgressBar;

use crate::engine::process::Limits;
use crate::engine::{self, Run, Selection};
use crate::pipeline::{self, Outcome, STACK_SIZE};
use crate::verify::{Keep, Planner, Verification};
pub(crate) use accept::{Chosen, Decision, Ledger};
pub(crate) use findings::FINDINGS;
pub(crate) use journal::{Journal, Statistics};
pub(crate) use lit::{Lit, Reach, Toolchain};
pub(crate) use places::recover;
use readers::resolve;
pub(crate) use regenerate::Scripts;
pub(crate) use result::{Diagnosis, TestResult, Verdict};
use runner::{Interrupted, Runner};
use tree::result_for;
pub(crate) use tree::{Journaling, Tree};
use trial::Trial;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To test what a migration can have affected.
    Apply,
    Test {
        only_failed: bool,
        records: bool,
    },
}

pub(crate) struct Suite<'a> {
    pub purpose: Purpose,
    /// Those of the command line: absolute, without links, and in order.
    pub paths: &'a [PathBuf],
    pub selection: &'a Selection,
    pub planner: &'a dyn Planner,
    pub verification: Option<&'a Verification<'a>>,
    pub lit: Lit<'a>,
    /// For the tests as they were, if that is another.
    pub old_lit: Option<Lit<'a>>,
    pub repairs: bool,
    pub scripts: Option<Scripts<'a>>,
    /// The codes of the findings that a passing test refutes.
    pub predictions: Vec<&'static str>,
    /// The releases of LLVM before and after, where the compiler moves from one to another.
    pub releases: Option<(u32, u32)>,
    pub limits: Limits<'a>,
    pub threads: usize,
}

/// What became of the tests.
#[derive(Default)]
pub(crate) struct Tested {
    /// By name.
    pub verdicts: BTreeMap<PathBuf, TestResult>,
    /// Whether tests ran, and none passes before or after.
    pub proves_nothing: bool,
}

impl Suite<'_> {
    /// Runs the tests, and brings `run` and `tree` up to date.
    pub fn run(
        &self,
        tree: &mut Tree,
        run: &mut Run,
        progress: &ProgressBar,
    ) -> std::io::Result<Tested> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads)
            .stack_size(STACK_SIZE)
            .build();
        let conclusions = match conclude::already_concluded(tree) {
            Some(conclusions) => Ok(conclusions),
            None => {
                pool.map_err(std::io::Error::other)?.install(|| self.try_all(tree, run, progress))
            }
        };
        let Ok(conclusions) = conclusions else {
            run.interrupted = true;
            return Ok(Tested::default());
        };

        let paths: Vec<PathBuf> =
            conclusions.iter().map(|it| resolve(tree.root(), &it.name)).collect();
        self.lit.put_on_record(
            paths.iter().map(PathBuf::as_path).zip(conclusions.iter().map(|it| it.summary.is_red)),
        );
        let red = conclusions.iter().filter(|it| it.summary.is_red).count();
        let has_passed = |it: &journal::Conclusion| {
            it.summary.result.verdict == Verdict::Passed || it.evidence.before.is_some()
        };
        let proves_nothing = red > 0 && !conclusions.iter().any(has_passed);
        let has_no_before = |it: &&journal::Conclusion| {
            matches!(
                it.summary.result.reason.as_deref(),
                Some(trial::NO_BEFORE | trial::NO_OLD_RELEASE)
            )
        };
        match conclusions.iter().filter(has_no_before).count() {
            _ if proves_nothing => run.warnings.push(
                "no test passes, before or after, so this run proves nothing; see whether the tools that the tests call are built".to_owned(),
            ),
            0 if conclusions.is_empty() && self.purpose == Purpose::Apply => {
                run.warnings.push("no test has run, since none is affected; `irmigrate test` runs them all".to_owned());
            }
            0 => {}
            count => run.warnings.push(format!(
                "nothing shows whether {count} of the failing tests passed before; --old-lit or an earlier `irmigrate test --record` would"
            )),
        }
        Ok(Tested { verdicts: conclude::carry_out(conclusions, tree, run), proves_nothing })
    }

    fn try_all(
        &self,
        tree: &Tree,
        run: &mut Run,
        progress: &ProgressBar,
    ) -> Result<Vec<journal::Conclusion>, Interrupted> {
        let runner = Runner { tree, limits: self.limits, progress, stuck: Default::default() };
        let tests = self.choose(tree, run).into_iter().map(|test| {
            let findings = result_for(run, &test.name).findings.clone();
            (test, findings)
        });
        let mut trial = Trial::begin(self, &runner, tests.collect())?;
        let concluded = trial.finish().map(|()| trial.conclude());
        if concluded.is_err() {
            self.lit.put_on_record(
                trial
                    .subjects
                    .iter()
                    .map(|it| (it.test.path.as_path(), it.is_red() || it.repaired.is_some())),
            );
        }
        for (name, error) in runner.stuck.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            let result = result_for(run, &name);
            (result.status, result.error) = (
                engine::Status::Error,
                Some(format!("cannot put it back after a test run: {error}")),
            );
        }
        concluded
    }

    /// The tests that the command line names, as a run that has changed nothing.
    pub fn listing(&self, journal: &Journal) -> Run {
        let catalogue = &self.lit.catalogue;
        let named =
            catalogue.tests.iter().filter(|(_, address)| catalogue.lies_under(address, self.paths));
        let names = named
            .map(|(path, _)| engine::relative(journal.root(), path))
            .filter(|name| self.selection.in_shard(name));
        let mut files: Vec<_> =
            names.map(|name| engine::FileResult::new(&name, false, Vec::new())).collect();
        files.sort_by(|a, b| a.name.as_os_str().cmp(b.name.as_os_str()));
        Run { scanned: files.len(), files, ..Run::default() }
    }

    fn records(&self) -> bool {
        matches!(self.purpose, Purpose::Test { records: true, .. })
    }

    /// A test that is excluded runs all the same, but is not ours to edit.
    fn may_edit(&self, name: &Path, text: &[u8]) -> bool {
        self.selection.objection(name).is_none() && !pipeline::is_skipped(text)
    }

    fn verified(&self, name: &Path, bytes: &[u8], keep: Keep) -> Outcome {
        match self.verification {
            Some(verification) => verification.migrate(name, bytes, keep),
            None => self.planner.migrate(name, bytes, keep),
        }
    }
}
