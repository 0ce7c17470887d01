//! One run over a tree, for every command that has one: it migrates the files, runs the tests and
//! makes the report. It prints nothing.

mod findings;
mod library;
pub(crate) mod merge;
pub(crate) mod saved_reports;

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::ProgressBar;

use crate::config::{ConfiguredTree, Workspace};
use crate::engine::{Engine, EngineRun, FileMigrator, NamedPaths, RunObserver};
use crate::passes::Registry;
use crate::pipeline::FileKind;
use crate::report::{Command, Report, display_path};
use crate::suite::{Journal, JournaledStep, Suite, Tested};
use crate::verify::Verification;
pub(crate) use findings::{finding_kinds, predictions};
pub use library::{AppliedMigration, apply};

/// Everything that a run needs. Its programs have been tried, so little can fail after the first write.
pub(crate) struct TreeRun<'a> {
    pub command: Command,
    pub tree: &'a ConfiguredTree,
    pub cache_folder: Option<&'a Path>,
    /// Without one, there is no undo and no suite.
    pub journal: Option<&'a Journal>,
    pub verification: Option<&'a Verification<'a>>,
    pub suite: Option<&'a Suite<'a>>,
    pub threads: usize,
    /// Once it is set, the run ends in order.
    pub stop: &'a AtomicBool,
}

/// What became of a run's files.
#[derive(Default)]
pub(crate) struct MigratedFiles {
    pub run: EngineRun,
    /// Whether a stopped run had left edits in the journal when this one began.
    follows_stopped_run: bool,
}

impl TreeRun<'_> {
    pub fn migrate(
        &self,
        targets: &NamedPaths,
        observer: &impl RunObserver,
    ) -> io::Result<MigratedFiles> {
        let follows_stopped_run = self.journal.is_some_and(Journal::has_stopped_runs);
        let step = self.step();
        let journaled = self.journal.map(|journal| JournaledStep { step, journal });
        let step = journaled.as_ref().map_or(step, |journaled| journaled);
        let mut run = self.engine().run(targets, step, observer)?;
        run.interrupted |= self.runs_programs() && self.stop.load(Ordering::Relaxed);
        Ok(MigratedFiles { run, follows_stopped_run })
    }

    /// Migrates bytes that stand for the file at `path`. Returns the new bytes too, if there are any.
    pub fn filter(
        &self,
        path: &Path,
        bytes: &[u8],
        observer: &impl RunObserver,
    ) -> (MigratedFiles, Option<Vec<u8>>) {
        let (run, output) = self.engine().filter(path, bytes, self.step(), observer);
        (MigratedFiles { run, follows_stopped_run: false }, output)
    }

    /// Adds the edits of a stopped run to `files`, and runs the tests if there is a suite.
    pub fn test(&self, files: &mut MigratedFiles, progress: &ProgressBar) -> io::Result<Tested> {
        let Some(journal) = self.journal else { return Ok(Tested::default()) };
        let run = &mut files.run;
        let is_resumed = files.follows_stopped_run && journal.resume_changes(run, false);
        let mut tested = match self.suite {
            Some(suite) if !run.interrupted => suite.run(journal, run, progress)?,
            _ => Tested::default(),
        };
        tested.has_edits |= is_resumed;
        Ok(tested)
    }

    pub fn report(&self, registry: &Registry, files: MigratedFiles, tested: Tested) -> Report {
        let ConfiguredTree { workspace, selection, migration } = self.tree;
        Report {
            migration: migration.name().to_owned(),
            shards: selection.shard.iter().map(ToString::to_string).collect(),
            ..report(registry, workspace, self.command, files.run, tested)
        }
    }

    fn runs_programs(&self) -> bool {
        self.verification.is_some() || self.suite.is_some()
    }

    fn step(&self) -> &dyn FileMigrator {
        match self.verification {
            Some(verification) => verification,
            None => &self.tree.migration,
        }
    }

    fn engine(&self) -> Engine<'_> {
        let ConfiguredTree { workspace, selection, migration } = self.tree;
        let cache_folder = self.cache_folder.filter(|_| !self.runs_programs());
        Engine {
            root: &workspace.root,
            in_git: workspace.root_in_git().is_some(),
            selection,
            cache: cache_folder
                .map(|folder| (folder, migration.common().fingerprint(FileKind::Ir))),
            threads: self.threads,
            writes: self.command == Command::Apply,
            stop: self.stop,
        }
    }
}

/// The report of a command, without the name of a migration.
pub(crate) fn report(
    registry: &Registry,
    workspace: &Workspace,
    command: Command,
    run: EngineRun,
    tested: Tested,
) -> Report {
    let kinds = finding_kinds(registry);
    let describe = |code: &str| Some(kinds.iter().find(|kind| kind.code == code)?.summary);
    let mut report = Report::new(command, run, tested.verdicts, describe);
    report.root = workspace.root_in_git().map(display_path).unwrap_or_default().into_owned();
    report.proves_nothing = tested.proves_nothing;
    report.origin.root = Some(workspace.root.clone());
    report
}
