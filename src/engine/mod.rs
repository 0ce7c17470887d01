//! Finds files, spreads them over threads, remembers verdicts and writes safely.
//!
//! The engine knows nothing of LLVM. What happens to a file's bytes is a [`FileMigrator`], and what
//! happens to the results is an [`RunObserver`].

pub(crate) mod cache;
mod classify;
pub(crate) mod disk;
mod file;
pub(crate) mod git;
pub(crate) mod process;
mod refusal;
mod scan;
mod schedule;
mod select;
mod stat;
mod territory;
#[cfg(test)]
mod tests;
mod tracked;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use crate::pipeline::{Finding, Fingerprint, Outcome};
use cache::Cache;
pub(crate) use classify::{NO_TEST, OmissionReason, PassedOver};
pub(crate) use refusal::FINDINGS;
pub(crate) use scan::{NamedPaths, SkippedFile, relative};
pub(crate) use select::{Endings, PathPatterns, Selection, SelectionMode, Shard};
pub(crate) use territory::ConfigFolders;

/// What is done to each file. `name` is the file's path from the root.
pub(crate) trait FileMigrator: Sync {
    /// Everything but the content that decides [`FileMigrator::run`]'s result for this file, or `None`
    /// if the result must not be cached.
    fn fingerprint(&self, name: &Path) -> Option<Fingerprint>;

    /// Migrates one file's bytes.
    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome;

    /// Called just before a file gets the bytes `new`. An error keeps it from being written.
    fn before_write(
        &self,
        _name: &Path,
        _old: &[u8],
        _new: &[u8],
        _findings: &[Finding],
    ) -> io::Result<()> {
        Ok(())
    }
}

/// A rewrite of one file.
pub(crate) struct FileChange<'a> {
    pub name: &'a Path,
    pub path: &'a Path,
    pub old: &'a [u8],
    pub new: &'a [u8],
    /// Pairs of an old and a new byte range, in order. All bytes between them are equal.
    pub ranges: &'a [(Range<usize>, Range<usize>)],
}

/// Follows a run.
pub(crate) trait RunObserver: Sync {
    /// What the observer makes of a change, such as a patch.
    type Record: Send;

    /// Whether [`RunObserver::record`] must see every change, even where the cache knows the verdict.
    fn wants_changes(&self) -> bool;

    /// The scan has found this many files.
    fn start(&self, files: usize);

    /// Called on any thread, before the file is written. An error keeps it from being written.
    fn record(&self, change: &FileChange) -> io::Result<Self::Record>;

    /// Called for one file at a time, in the order of their paths.
    fn finish(&self, result: &FileResult, record: Option<Self::Record>);
}

/// What became of a file, or would in a dry run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FileStatus {
    Changed,
    Unchanged,
    Error,
}

/// The result for one file, or for a folder that could not be read.
#[derive(Debug)]
pub(crate) struct FileResult {
    pub name: PathBuf,
    pub status: FileStatus,
    pub findings: Vec<Finding>,
    pub error: Option<String>,
    pub cached: bool,
}

impl FileResult {
    pub(crate) fn new(name: &Path, changes: bool, findings: Vec<Finding>) -> Self {
        Self {
            name: name.to_owned(),
            status: if changes { FileStatus::Changed } else { FileStatus::Unchanged },
            findings,
            error: None,
            cached: false,
        }
    }

    fn failed(name: &Path, error: String) -> Self {
        Self { status: FileStatus::Error, error: Some(error), ..Self::new(name, false, Vec::new()) }
    }
}

/// The result of a whole run.
#[derive(Debug, Default)]
pub(crate) struct EngineRun {
    /// How many files were looked at.
    pub scanned: usize,
    /// Those files and any unreadable folders, in the order of their paths.
    pub files: Vec<FileResult>,
    pub skipped: Vec<SkippedFile>,
    /// In order.
    pub passed_over: Vec<PassedOver>,
    pub warnings: Vec<String>,
    /// The run was told to stop while it had files left.
    pub interrupted: bool,
}

/// How to run.
pub(crate) struct Engine<'a> {
    /// An absolute path without links. Files are named from here.
    pub root: &'a Path,
    /// Whether the root is in a git repository.
    pub in_git: bool,
    pub selection: &'a Selection,
    /// The cache's folder, and a fingerprint that is common to the run's files.
    pub cache: Option<(&'a Path, Fingerprint)>,
    pub threads: usize,
    /// Whether to rewrite files in place.
    pub writes: bool,
    /// Once set, files in flight are finished and no others are begun.
    pub stop: &'a AtomicBool,
}

impl Engine<'_> {
    /// Runs `step` on every selected file of `targets`. A failure costs only the file it concerns.
    pub(crate) fn run<O: RunObserver>(
        &self,
        targets: &NamedPaths,
        step: &dyn FileMigrator,
        observer: &O,
    ) -> io::Result<EngineRun> {
        let open_cache = || {
            let (folder, family) = self.cache?;
            Some(Cache::open(folder, family, targets.has_folders()))
        };
        let (scan, cache) = scan::scan(self, targets, open_cache)?;
        if self.writes {
            scan.leftovers.iter().for_each(|path| disk::remove_if_abandoned(path));
        }

        observer.start(scan.files.len());
        let worker =
            file::FileWorker { step, observer, cache: cache.as_ref(), writes: self.writes };
        let mut files = Vec::with_capacity(scan.files.len());
        let mut additions = Vec::new();
        schedule::in_order(
            &scan.files,
            self.threads,
            self.stop,
            |file| file.stat.size,
            |file, buffer| worker.process(file, buffer),
            |done| {
                observer.finish(&done.result, done.record);
                files.push(done.result);
                additions.push(done.addition);
            },
        )?;

        let scanned = files.len();
        let interrupted = scan.interrupted || scanned < scan.files.len();
        let mut warnings = scan.warnings;
        if let Some(cache) = cache {
            let whole = targets.covers(self.root) && self.selection.shard.is_none();
            warnings.extend(cache.save(additions, whole && !interrupted));
        }
        if !scan.errors.is_empty() {
            files.extend(scan.errors);
            files.sort_by(|a, b| a.name.as_os_str().cmp(b.name.as_os_str()));
        }
        let (skipped, passed_over) = (scan.skipped, scan.passed_over);
        Ok(EngineRun { scanned, files, skipped, passed_over, warnings, interrupted })
    }

    /// Runs `step` on bytes that stand for the file at `path`, and returns the new bytes, if any.
    pub(crate) fn filter<O: RunObserver>(
        &self,
        path: &Path,
        old: &[u8],
        step: &dyn FileMigrator,
        observer: &O,
    ) -> (EngineRun, Option<Vec<u8>>) {
        let name = relative(self.root, path);
        if let Some(reason) = self.selection.objection(&name) {
            return (
                EngineRun {
                    skipped: vec![SkippedFile { name, reason, named: true }],
                    ..EngineRun::default()
                },
                None,
            );
        }
        let outcome = step.run(&name, old);
        let new = outcome.output.as_deref().filter(|_| observer.wants_changes());
        let record = new.map(|new| {
            observer.record(&FileChange { name: &name, path, old, new, ranges: &outcome.changes() })
        });
        let (result, record, output) = match record.transpose() {
            Ok(record) => (
                FileResult::new(&name, outcome.output.is_some(), outcome.findings),
                record,
                outcome.output,
            ),
            Err(error) => (FileResult::failed(&name, error.to_string()), None, None),
        };
        observer.finish(&result, record);
        (EngineRun { scanned: 1, files: vec![result], ..EngineRun::default() }, output)
    }
}
