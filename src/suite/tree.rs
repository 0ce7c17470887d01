//! The files that a migration has changed, in this run or an earlier one, each with its original.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use blake3::Hash;

use super::git;
use super::journal::{Edit, Journal, Original};
use crate::engine::{Change, FileResult, Observer, Run, Status, Step};
use crate::mend::rewrite_between;
use crate::pipeline::{Fingerprint, Outcome};

/// Wraps the engine's step, and enters each rewrite in the journal before the file is written.
pub(crate) struct Journaling<'a> {
    step: &'a dyn Step,
    journal: &'a Journal,
    /// What stopped runs have written and not reported and, for a run that goes on to test, all
    /// that earlier runs have written.
    earlier: Vec<Edit>,
    /// Filled only where there is more to a run than the engine's part.
    seen: Option<Mutex<BTreeMap<PathBuf, File>>>,
}

impl<'a> Journaling<'a> {
    pub fn new(step: &'a dyn Step, journal: &'a Journal, is_tested: bool) -> Self {
        let earlier = journal.edits(!is_tested);
        Self {
            step,
            journal,
            seen: (is_tested || !earlier.is_empty()).then(Mutex::default),
            earlier,
        }
    }

    /// Brings `run` up to date with what the journal knows of its files.
    pub fn into_tree(self, run: &mut Run) -> Tree<'a> {
        self.journal.take_in_own_log();
        let mut files = self
            .seen
            .map(|seen| seen.into_inner().unwrap_or_else(PoisonError::into_inner))
            .unwrap_or_default();
        // The engine may have refused to write a file.
        files.retain(|name, _| {
            find(run, name).is_ok_and(|index| run.files[index].status == Status::Changed)
        });
        let mut tree = Tree { journal: self.journal, files };
        tree.take_up(self.earlier, run);
        tree
    }
}

impl Step for Journaling<'_> {
    fn fingerprint(&self, name: &Path) -> Option<Fingerprint> {
        self.step.fingerprint(name)
    }

    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        let outcome = self.step.run(name, bytes);
        let Some(new) = &outcome.output else { return outcome };
        let earlier = self.journal.note_edit(name, bytes, new, &outcome.findings);
        if let Some(seen) = &self.seen {
            let start = Original::InMemory(bytes.to_vec());
            let file = File {
                content: blake3::hash(new),
                original: earlier.or(Some(start.clone())),
                start: Some(start),
            };
            seen.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned(), file);
        }
        outcome
    }
}

pub(crate) struct Tree<'a> {
    pub(super) journal: &'a Journal,
    /// By name.
    pub(super) files: BTreeMap<PathBuf, File>,
}

pub(super) struct File {
    pub content: Hash,
    /// What counts as "before".
    pub original: Option<Original>,
    /// What this command has found there, if it has changed the file.
    pub start: Option<Original>,
}

fn find(run: &Run, name: &Path) -> Result<usize, usize> {
    run.files.binary_search_by(|file| file.name.as_os_str().cmp(name.as_os_str()))
}

/// The result for a file, which is added if the run has not come across it.
pub(super) fn result_for<'r>(run: &'r mut Run, name: &Path) -> &'r mut FileResult {
    let index = find(run, name).unwrap_or_else(|index| {
        run.files.insert(index, FileResult::new(name, false, Vec::new()));
        index
    });
    &mut run.files[index]
}

impl<'a> Tree<'a> {
    /// The files that earlier runs have migrated. `run` gets the findings about those that it lists.
    pub fn of_journal(journal: &'a Journal, run: &mut Run) -> Self {
        let mut tree = Self { journal, files: BTreeMap::new() };
        let edits =
            journal.edits(false).into_iter().map(|edit| Edit { is_unreported: false, ..edit });
        tree.take_up(edits.collect(), run);
        tree
    }

    /// The files that differ from what git has at `revision`.
    pub fn since(journal: &'a Journal, revision: &str) -> io::Result<Self> {
        let changed = git::changed_since(journal.root(), revision)?.into_iter().filter_map(
            |(name, object)| {
                let content = blake3::hash(&fs::read(journal.root().join(&name)).ok()?);
                Some((
                    name,
                    File {
                        content,
                        original: Some(Original::InGit { object, length: None }),
                        start: None,
                    },
                ))
            },
        );
        Ok(Self { journal, files: changed.collect() })
    }

    fn take_up(&mut self, edits: Vec<Edit>, run: &mut Run) {
        let mut resumed = Vec::new();
        for edit in edits.into_iter().filter(|edit| edit.original.is_some() || edit.is_unreported) {
            let result = find(run, &edit.name).ok().map(|index| &mut run.files[index]);
            let is_as_written = || {
                fs::read(self.root().join(&edit.name))
                    .is_ok_and(|bytes| blake3::hash(&bytes) == edit.content)
            };
            if result.as_ref().is_some_and(|it| it.status != Status::Unchanged) || !is_as_written()
            {
                continue;
            }
            let is_resumed = edit.is_unreported && result.is_some();
            let start = edit.original.clone().filter(|_| is_resumed);
            self.files.insert(
                edit.name.clone(),
                File { content: edit.content, original: edit.original.clone(), start },
            );
            if let Some(result) = result {
                *result = FileResult::new(&edit.name, is_resumed, edit.findings.clone());
            }
            resumed.extend(is_resumed.then_some(edit));
        }
        self.journal.restate(&resumed);
    }

    pub(super) fn root(&self) -> &'a Path {
        self.journal.root()
    }

    /// Whether a file has a version that counts as "before".
    pub(super) fn is_edited(&self, name: &Path) -> bool {
        self.files.get(name).is_some_and(|file| file.original.is_some())
    }

    pub(super) fn original(&self, name: &Path) -> Option<Vec<u8>> {
        self.journal.original(name, self.files.get(name)?.original.as_ref()?)
    }

    /// Whether it knows of a change that the engine's own run does not show.
    pub fn has_changes(&self) -> bool {
        self.files.values().any(|file| file.start.is_some())
    }

    /// Shows `observer` the run again, with each file's whole change.
    pub fn replay(&self, run: &mut Run, observer: &impl Observer) {
        for result in run
            .files
            .iter_mut()
            .filter(|result| observer.wants_changes() && result.status == Status::Changed)
        {
            let (name, path) = (&result.name, &self.root().join(&result.name));
            let start = self
                .files
                .get(name)
                .and_then(|file| self.journal.original(name, file.start.as_ref()?));
            let Some((old, new)) = start.zip(fs::read(path).ok()) else { continue };
            let ranges = rewrite_between(&old, &new).changes();
            match observer.record(&Change { name, path, old: &old, new: &new, ranges: &ranges }) {
                Ok(record) => observer.finish(result, Some(record)),
                Err(error) => {
                    (result.status, result.error) = (Status::Error, Some(error.to_string()))
                }
            }
        }
    }
}
