//! Runs the user's tests with their own lit, and keeps the journal. Three rules hold throughout:
//!
//! 1. lit is the judge. A verdict is what lit says of the present file in its own place, and how a
//!    test ran before only explains it.
//! 2. The user's text stays in its place. Any other version runs from a shadow folder, and a file is
//!    replaced only once `undo` can bring it back.
//! 3. One command at a time runs tests in a tree.
//!
//! A run chooses its tests ([`choice`]) and runs them ([`session`]), finds how they ran before
//! ([`before`]), explains the difference ([`explain`]), tries repairs ([`repair`]) and ends
//! ([`conclude`]). Every result of lit goes into the journal as it comes ([`runner`]), and all else is
//! derived from those. So a stopped run resumes by starting over.

mod accept;
mod before;
mod changes;
mod checkpoint;
mod choice;
mod conclude;
mod explain;
mod findings;
mod git;
mod index;
mod journal;
mod kept_release;
mod lit;
mod originals;
mod proofs;
mod regenerate;
mod remembered;
mod repair;
mod result;
mod runner;
mod seen;
mod session;
mod stamps;
mod xfail;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use crate::config::TreeMigration;
use crate::engine::{EngineRun, Selection, disk};
use crate::pipeline::{self, STACK_SIZE};
use crate::verify::Verification;
pub(crate) use accept::{ChosenTest, Decision, LastResults};
pub(crate) use changes::JournaledStep;
pub(crate) use checkpoint::JournalCheckpoint;
pub(crate) use findings::{FINDINGS, says_that_test_fails};
pub(crate) use journal::{Journal, JournalStatistics, TreeAccess, Undone};
pub(crate) use kept_release::UNCONFIRMED;
pub(crate) use lit::{Lit, Reach, RunError, Toolchain};
use originals::Originals;
pub(crate) use regenerate::UpdateScripts;
pub(crate) use remembered::RememberedTools;
pub(crate) use result::{CauseExample, Diagnosis, Mending, TestResult, Verdict};
use runner::Runner;
use session::TestSession;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose<'a> {
    /// To test what a migration can have affected.
    Apply,
    Test {
        only_failed: bool,
        records: bool,
        since: Option<&'a str>,
    },
}

/// All that a run of the tests is given.
pub(crate) struct Suite<'a> {
    pub purpose: Purpose<'a>,
    pub root: &'a Path,
    /// Those of the command line: absolute, without links, and in order.
    pub paths: &'a [PathBuf],
    pub selection: &'a Selection,
    pub migration: &'a TreeMigration,
    pub verification: Option<&'a Verification<'a>>,
    pub lit: Lit<'a>,
    /// For the tests as they were, if that is another.
    pub old_lit: Option<Lit<'a>>,
    pub repairs: bool,
    pub scripts: Option<UpdateScripts<'a>>,
    /// The codes of the findings that a passing test refutes.
    pub predictions: Vec<&'static str>,
    /// The releases of LLVM before and after, where the compiler moves from one to another.
    pub releases: Option<(u32, u32)>,
    pub threads: usize,
}

/// What became of the tests.
#[derive(Default)]
pub(crate) struct Tested {
    /// By name.
    pub verdicts: BTreeMap<PathBuf, TestResult>,
    /// Whether tests ran, and none passes before or after.
    pub proves_nothing: bool,
    /// Whether the run reports edits that the engine has not shown its observer.
    pub has_edits: bool,
}

impl Suite<'_> {
    /// Runs the tests, and brings `run` up to date. Under `test`, that starts out empty.
    pub fn run(
        &self,
        journal: &Journal,
        run: &mut EngineRun,
        progress: &ProgressBar,
    ) -> io::Result<Tested> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_SIZE);
        match pool
            .build()
            .map_err(io::Error::other)?
            .install(|| self.try_run(journal, run, progress))
        {
            Ok(tested) => Ok(tested),
            Err(RunError::Interrupted) => {
                run.interrupted = true;
                Ok(Tested::default())
            }
            Err(error) => Err(io::Error::other(error)),
        }
    }

    fn try_run(
        &self,
        journal: &Journal,
        run: &mut EngineRun,
        progress: &ProgressBar,
    ) -> Result<Tested, RunError> {
        let (runner, mut last) = (
            Runner::new(journal, (&self.lit, self.old_lit.as_ref()), progress),
            journal.conclusions(),
        );
        originals::follow_moves(journal, &self.lit.list, &mut last);
        let mut has_edits = false;
        if self.purpose != Purpose::Apply {
            self.list_named_tests(run);
            has_edits = journal.resume_changes(run, true);
        }
        let originals = match self.purpose {
            Purpose::Test { since: Some(revision), .. } => Originals::since(journal, revision)
                .map_err(|error| io::Error::other(format!("--since {revision}: {error}")))?,
            _ => Originals::of_journal(journal, run),
        };
        let mut session = TestSession::new(self, runner, originals, last);
        let tests = session.choose(run);
        session.run_tests(tests, run)?;
        session.note_kept_releases(&mut run.warnings);
        session.look_back(&mut run.warnings)?;
        let proven = session.explain()?;
        if self.repairs {
            session.repair(proven)?;
        }
        session.drop_rare_causes();
        run.warnings.extend(session.judge_behaviour()?);
        session.watch_negative_checks()?;
        session.run_on_kept_release(&mut run.warnings)?;
        let tested = session.conclude(run)?;
        Ok(Tested { has_edits: has_edits || tested.has_edits, ..tested })
    }

    fn records(&self) -> bool {
        matches!(self.purpose, Purpose::Test { records: true, .. })
    }

    /// Why a test is not ours to edit, though it runs.
    fn objection_to_editing(&self, name: &Path, text: &[u8]) -> Option<String> {
        let path = index::resolve(self.root, name);
        if self.selection.objection(name).is_some() || pipeline::is_skipped(text) {
            return Some("it is excluded, or asks to be skipped".to_owned());
        } else if !path.starts_with(self.root) && !index::lies_under(&path, self.paths) {
            return Some("it lies outside the tree".to_owned());
        }
        let error =
            disk::read(&path, &mut Vec::new()).and_then(|file| file.may_be_replaced()).err()?;
        Some(format!("it cannot be replaced: {error}"))
    }

    fn may_edit(&self, name: &Path, text: &[u8]) -> bool {
        self.objection_to_editing(name, text).is_none()
    }
}
