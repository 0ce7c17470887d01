//! Handles one file: asks the cache, reads the file, migrates it, and writes it.

use std::cell::LazyCell;

use super::cache::{Cache, CacheAddition};
use super::scan::SelectedFile;
use super::stat::Stat;
use super::{FileChange, FileMigrator, FileResult, RunObserver, disk, refusal};
use crate::pipeline::{Finding, Fingerprint};

/// What each thread needs to handle a file.
pub(super) struct FileWorker<'a, O> {
    pub step: &'a dyn FileMigrator,
    pub observer: &'a O,
    pub cache: Option<&'a Cache>,
    pub writes: bool,
}

/// A file's result, what the observer made of its change, and what the cache can learn from it.
pub(super) struct FinishedFile<R> {
    pub result: FileResult,
    pub record: Option<R>,
    pub addition: CacheAddition,
}

impl<O: RunObserver> FileWorker<'_, O> {
    pub(super) fn process(
        &self,
        file: &SelectedFile,
        buffer: &mut Vec<u8>,
    ) -> FinishedFile<O::Record> {
        let (mut addition, mut record) = (CacheAddition::default(), None);
        let result = self
            .migrate(file, buffer, &mut addition, &mut record)
            .unwrap_or_else(|error| FileResult::failed(&file.name, error));
        FinishedFile { result, record, addition }
    }

    fn migrate(
        &self,
        file: &SelectedFile,
        buffer: &mut Vec<u8>,
        addition: &mut CacheAddition,
        record: &mut Option<O::Record>,
    ) -> Result<FileResult, String> {
        let name = file.name.as_path();
        let cache = self.cache.and_then(|cache| Some((cache, self.step.fingerprint(name)?)));
        let remembered = cache.and_then(|(cache, _)| cache.content_of(name, &file.stat));
        if let Some((cache, content)) = cache.zip(remembered)
            && let Some(result) = self.replay(cache, &content, file, &file.stat)
        {
            return Ok(result);
        }

        let original =
            disk::read(&file.path, buffer).map_err(|error| format!("cannot read: {error}"))?;
        // An empty cache has no answer to ask for, so a first `apply` never hashes what it rewrites.
        let content = LazyCell::new(|| blake3::hash(original.bytes));
        let remember_content = |addition: &mut CacheAddition| {
            if original.settled && remembered != Some(*content) {
                addition.file(name, &original.stat, *content);
            }
        };
        if let Some(cache) = cache.filter(|(cache, _)| !cache.is_empty())
            && let Some(result) = self.replay(cache, &content, file, &original.stat)
        {
            remember_content(addition);
            return Ok(result);
        }

        let outcome = self.step.run(name, original.bytes);
        let change = outcome.output.as_ref().filter(|_| refusal::of(&original.stat).is_none());
        // Content that is about to be replaced will not be asked for again.
        if let Some((cache, fingerprint)) = cache.filter(|_| !self.writes || change.is_none()) {
            remember_content(addition);
            addition.verdict(cache, &fingerprint, &content, &outcome);
        }
        if let Some(new) = change {
            if self.observer.wants_changes() {
                let change = FileChange {
                    name,
                    path: &file.path,
                    old: original.bytes,
                    new,
                    ranges: &outcome.changes(),
                };
                *record = Some(self.observer.record(&change).map_err(|error| error.to_string())?);
            }
            if self.writes {
                self.step
                    .before_write(name, original.bytes, new, &outcome.findings)
                    .and_then(|()| disk::replace(&file.path, &original, new))
                    .map_err(|error| format!("cannot write: {error}"))?;
            }
        }
        Ok(result(file, &original.stat, outcome.output.is_some(), outcome.findings))
    }

    /// The cached result, unless the run needs the new bytes, which the cache does not hold.
    fn replay(
        &self,
        (cache, fingerprint): (&Cache, Fingerprint),
        content: &blake3::Hash,
        file: &SelectedFile,
        stat: &Stat,
    ) -> Option<FileResult> {
        let needs_output = self.writes || self.observer.wants_changes();
        let (changes, findings) = cache.verdict(&fingerprint, content, needs_output)?;
        Some(FileResult { cached: true, ..result(file, stat, changes, findings) })
    }
}

/// The result for a file. A dry run refuses the same files as a real one, so that both report the
/// same.
fn result(file: &SelectedFile, stat: &Stat, changes: bool, findings: Vec<Finding>) -> FileResult {
    match changes.then(|| refusal::of(stat)).flatten() {
        Some(refusal) => FileResult::new(&file.name, false, refusal),
        None => FileResult::new(&file.name, changes, findings),
    }
}
