//! One file's way through the engine: cache, read, step, write.

use std::cell::LazyCell;

use super::cache::{Cache, Lesson};
use super::scan::Candidate;
use super::stat::Stat;
use super::{Change, FileResult, Observer, Step, disk, refusal};
use crate::pipeline::{Finding, Fingerprint};

pub(super) struct Worker<'a, O> {
    pub step: &'a dyn Step,
    pub observer: &'a O,
    pub cache: Option<&'a Cache>,
    pub writes: bool,
}

pub(super) struct Done<R> {
    pub result: FileResult,
    pub record: Option<R>,
    pub lesson: Lesson,
}

impl<O: Observer> Worker<'_, O> {
    pub(super) fn process(&self, file: &Candidate, buffer: &mut Vec<u8>) -> Done<O::Record> {
        let (mut lesson, mut record) = (Lesson::default(), None);
        let result = self
            .migrate(file, buffer, &mut lesson, &mut record)
            .unwrap_or_else(|error| FileResult::failed(&file.name, error));
        Done { result, record, lesson }
    }

    fn migrate(
        &self,
        file: &Candidate,
        buffer: &mut Vec<u8>,
        lesson: &mut Lesson,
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
        let learn_content = |lesson: &mut Lesson| {
            if original.settled && remembered != Some(*content) {
                lesson.file(name, &original.stat, *content);
            }
        };
        if let Some(cache) = cache.filter(|(cache, _)| !cache.is_empty())
            && let Some(result) = self.replay(cache, &content, file, &original.stat)
        {
            learn_content(lesson);
            return Ok(result);
        }

        let outcome = self.step.run(name, original.bytes);
        let change = outcome.output.as_ref().filter(|_| refusal::of(&original.stat).is_none());
        // Content that is about to be replaced will not be asked for again.
        if let Some((cache, fingerprint)) = cache.filter(|_| !self.writes || change.is_none()) {
            learn_content(lesson);
            lesson.verdict(cache, &fingerprint, &content, &outcome);
        }
        if let Some(new) = change {
            if self.observer.wants_changes() {
                let change = Change {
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
        file: &Candidate,
        stat: &Stat,
    ) -> Option<FileResult> {
        let needs_output = self.writes || self.observer.wants_changes();
        let (changes, findings) = cache.verdict(&fingerprint, content, needs_output)?;
        Some(FileResult { cached: true, ..result(file, stat, changes, findings) })
    }
}

/// A dry run refuses the same files as a real one, so that it foretells it.
fn result(file: &Candidate, stat: &Stat, changes: bool, findings: Vec<Finding>) -> FileResult {
    match changes.then(|| refusal::of(stat)).flatten() {
        Some(refusal) => FileResult::new(&file.name, false, refusal),
        None => FileResult::new(&file.name, changes, findings),
    }
}
