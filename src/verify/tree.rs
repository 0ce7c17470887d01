//! The files that a run has affected, and the versions of them that tests are run on.
//!
//! lit needs a test in its place. A version that is whole, old or new, is put there by a rename.
//! Any other goes into a stand-in beside it, so that a killed run never leaves it as the test.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use tempfile::TempPath;

use super::TestResult;
use crate::engine::{Change, Observer, Run, Status, disk};
use crate::pipeline::Outcome;
use crate::testfile;

/// What lit replaces by the test's folder.
const OWN_FOLDER: [&str; 4] = ["%S/", "%p/", "%/S/", "%/p/"];

/// In the order of their names.
pub(crate) struct Tree {
    pub(super) files: Vec<File>,
}

pub(super) struct File {
    pub name: PathBuf,
    pub path: PathBuf,
    pub original: Vec<u8>,
    /// The version that is to stay.
    pub outcome: Outcome,
    pub test: Option<TestResult>,
    place: Place,
}

/// What is in a file's place.
struct Place {
    content: blake3::Hash,
    /// Why a version could not be put there.
    error: Option<io::Error>,
}

/// A temporary file beside a test, with the test's name at the end of its own.
pub(super) struct StandIn {
    pub path: TempPath,
    /// What its name has before the test's.
    prefix: String,
}

/// A quick test for a file that may name another in its RUN lines.
pub(super) fn may_read_others(bytes: &[u8]) -> bool {
    OWN_FOLDER.iter().any(|folder| bytes.contains_str(folder))
}

impl Tree {
    pub(super) fn new(
        root: &Path,
        run: &Run,
        mut seen: BTreeMap<PathBuf, (Vec<u8>, Outcome)>,
    ) -> Self {
        let readable = run.files.iter().filter(|result| result.status != Status::Error);
        let files = readable.filter_map(|result| {
            let (original, mut outcome) = seen.remove(&result.name)?;
            if result.status == Status::Unchanged {
                // The engine may have refused to write it.
                outcome = Outcome::default();
                outcome.findings.clone_from(&result.findings);
            }
            Some(File {
                name: result.name.clone(),
                path: resolve(root, &result.name),
                place: Place {
                    content: blake3::hash(outcome.output.as_ref().unwrap_or(&original)),
                    error: None,
                },
                original,
                outcome,
                test: None,
            })
        });
        Self { files: files.collect() }
    }

    /// The tests that have changed or read a changed file, each with those files.
    pub(super) fn affected(&self) -> Vec<(usize, BTreeSet<usize>)> {
        let changed: BTreeMap<&Path, usize> = (self.files.iter().enumerate())
            .filter(|(_, file)| file.outcome.output.is_some())
            .map(|(index, file)| (file.path.as_path(), index))
            .collect();
        let tests = self.files.iter().enumerate().filter(|(_, file)| file.is_test());
        let with_inputs = tests.map(|(index, file)| {
            let mut inputs = BTreeSet::from_iter(changed.get(file.path.as_path()).copied());
            for place in file.places_read() {
                let under = changed
                    .range(place.as_path()..)
                    .take_while(|(path, _)| path.starts_with(&place));
                // A folder given to `-I` may hold other tests too.
                let read =
                    under.filter(|&(path, &other)| *path == place || !self.files[other].is_test());
                inputs.extend(read.map(|(_, other)| other));
            }
            (index, inputs)
        });
        with_inputs.filter(|(_, inputs)| !inputs.is_empty()).collect()
    }

    pub(super) fn report_to(&mut self, run: &mut Run) {
        let mut files = self.files.iter_mut().peekable();
        for result in &mut run.files {
            let Some(file) = files.next_if(|file| file.name == result.name) else { continue };
            result.findings.clone_from(&file.outcome.findings);
            if let Some(error) = &file.place.error {
                result.status = Status::Error;
                result.error = Some(format!("cannot write it between test runs: {error}"));
            }
        }
    }

    /// Shows `observer` the run again, with each file's final rewrite.
    pub(crate) fn replay(&self, run: &mut Run, observer: &impl Observer) {
        let mut files = self.files.iter().peekable();
        for result in run.files.iter_mut().filter(|_| observer.wants_changes()) {
            let file = files.next_if(|file| file.name == result.name);
            let record = file.and_then(|File { name, path, original, outcome, .. }| {
                let (old, new) = (original, outcome.output.as_ref()?);
                Some(observer.record(&Change { name, path, old, new, ranges: &outcome.changes() }))
            });
            match record.transpose() {
                Ok(record) => observer.finish(result, record),
                Err(error) => {
                    (result.status, result.error) = (Status::Error, Some(error.to_string()))
                }
            }
        }
    }

    /// The verdicts, by the names of the tests.
    pub(crate) fn into_tests(self) -> BTreeMap<PathBuf, TestResult> {
        self.files.into_iter().filter_map(|file| Some((file.name, file.test?))).collect()
    }
}

impl File {
    pub fn migrated(&self) -> &[u8] {
        self.outcome.output.as_ref().unwrap_or(&self.original)
    }

    pub fn put(&mut self, version: &[u8]) -> bool {
        self.place.put(&self.path, version)
    }

    pub fn put_original(&mut self) {
        self.place.put(&self.path, &self.original);
    }

    pub fn put_migrated(&mut self) {
        self.place.put(&self.path, self.outcome.output.as_ref().unwrap_or(&self.original));
    }

    pub fn stand_in(&self, version: &[u8]) -> io::Result<StandIn> {
        let (path, prefix) = disk::copy_beside(&self.path, version)?;
        Ok(StandIn { path, prefix })
    }

    /// lit's own configuration may exclude it all the same.
    fn is_test(&self) -> bool {
        self.original.contains_str("RUN:") && !self.name.iter().any(|part| part == "Inputs")
    }

    /// The files and folders that its RUN lines name from its own folder.
    fn places_read(&self) -> Vec<PathBuf> {
        let (Some(folder), true) = (self.path.parent(), may_read_others(&self.original)) else {
            return Vec::new();
        };
        let pipelines = testfile::pipelines(&self.original);
        let words =
            pipelines.iter().flat_map(|line| &line.commands).flat_map(|command| &command.words);
        let places = words.filter_map(|word| {
            let (_, rest) = OWN_FOLDER.iter().find_map(|own| word.value.split_once_str(own))?;
            let parts = rest.split_str(",").next()?.split_str("/");
            // A pattern stands for all of its folder.
            let fixed = parts.take_while(|part| part.find_byteset("*?[{").is_none());
            Some(resolve(folder, bstr::join("/", fixed).to_path().ok()?))
        });
        places.collect()
    }
}

impl Place {
    /// Puts a whole version there, unless someone else has changed the file.
    fn put(&mut self, path: &Path, version: &[u8]) -> bool {
        let content = blake3::hash(version);
        if self.error.is_none() && content != self.content {
            let mut buffer = Vec::new();
            let written = disk::read(path, &mut buffer).and_then(|found| {
                if blake3::hash(found.bytes) != self.content {
                    return Err(io::Error::other("another program changed it during the run"));
                }
                disk::replace(path, &found, version)
            });
            *self = Self { content, error: written.err() };
        }
        self.error.is_none()
    }
}

impl StandIn {
    /// A text as it would be had the test itself run.
    pub fn unmask(&self, text: &[u8]) -> Vec<u8> {
        // Clang makes symbols of a file's name.
        text.replace(&self.prefix, "").replace(self.prefix.replace('-', "_"), "")
    }
}

/// `folder` must have no links in it.
fn resolve(folder: &Path, relative: &Path) -> PathBuf {
    let mut path = folder.to_owned();
    for part in relative.components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            Component::CurDir => {}
            _ => path.push(part),
        }
    }
    path
}
