//! The journal's part in a command that rewrites files: it stores each former text, and accounts for
//! what stopped runs and repairs have written outside the engine's own pass.

use std::fs;
use std::io;
use std::path::Path;

use super::journal::Journal;
use crate::engine::{EngineRun, FileChange, FileMigrator, FileResult, FileStatus, RunObserver};
use crate::mend::rewrite_between;
use crate::pipeline::{Finding, Fingerprint, Outcome};

/// Wraps the engine's step, and stores each file's text before the file is replaced.
pub(crate) struct JournaledStep<'a> {
    pub step: &'a dyn FileMigrator,
    pub journal: &'a Journal,
}

impl FileMigrator for JournaledStep<'_> {
    fn fingerprint(&self, name: &Path) -> Option<Fingerprint> {
        self.step.fingerprint(name)
    }

    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.step.run(name, bytes)
    }

    fn before_write(
        &self,
        name: &Path,
        old: &[u8],
        new: &[u8],
        findings: &[Finding],
    ) -> io::Result<()> {
        self.journal.note_change(name, [old, new], findings, &[])
    }
}

fn position(run: &EngineRun, name: &Path) -> Result<usize, usize> {
    run.files.binary_search_by(|file| file.name.as_os_str().cmp(name.as_os_str()))
}

pub(super) fn find<'r>(run: &'r mut EngineRun, name: &Path) -> Option<&'r mut FileResult> {
    position(run, name).ok().map(|index| &mut run.files[index])
}

/// Adds the files that the run has not come across.
pub(super) fn add_missing<'n>(run: &mut EngineRun, names: impl Iterator<Item = &'n Path>) {
    let missing = Vec::from_iter(names.filter(|name| position(run, name).is_err()));
    run.files.extend(missing.into_iter().map(|name| FileResult::new(name, false, Vec::new())));
    run.files.sort_by(|a, b| a.name.as_os_str().cmp(b.name.as_os_str()));
    run.files.dedup_by(|a, b| a.name == b.name);
}

impl Journal {
    /// Has `run` report the edits that stopped runs have made to its files, as if it had made them.
    /// With `own_only`, only those of the same command count. Says whether there are any.
    pub fn resume_changes(&self, run: &mut EngineRun, own_only: bool) -> bool {
        let (edits, mut resumed) = (self.edits(), Vec::new());
        for name in self.unreported_changes(own_only).into_keys() {
            let Some(result) = find(run, &name).filter(|it| it.status == FileStatus::Unchanged)
            else {
                continue;
            };
            let content = blake3::hash(&fs::read(self.root().join(&name)).unwrap_or_default());
            if let Some(edit) =
                edits.get(&name).into_iter().flatten().find(|it| it.content == content)
            {
                *result = FileResult::new(&name, true, edit.findings.clone());
                resumed.push(name);
            }
        }
        self.adopt_changes(&resumed);
        !resumed.is_empty()
    }

    /// Shows `observer` the run again, with each file's whole change.
    pub fn replay(&self, run: &mut EngineRun, observer: &impl RunObserver) {
        for (name, first) in self.unreported_changes(true) {
            let Some(result) = find(run, &name).filter(|it| it.status == FileStatus::Changed)
            else {
                continue;
            };
            let (name, path) = (&name, &self.root().join(&name));
            let Some((old, new)) = self.text(name, &first).zip(fs::read(path).ok()) else {
                continue;
            };
            // A repair may have taken the migration back.
            if old == new {
                result.status = FileStatus::Unchanged;
            }
            if !observer.wants_changes() {
                continue;
            }
            let ranges = rewrite_between(&old, &new).changes();
            match observer.record(&FileChange { name, path, old: &old, new: &new, ranges: &ranges })
            {
                Ok(record) => observer.finish(result, Some(record)),
                Err(error) => {
                    (result.status, result.error) = (FileStatus::Error, Some(error.to_string()))
                }
            }
        }
    }
}
