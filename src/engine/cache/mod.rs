//! Remembers what a migration makes of some content, which content a file holds, and which files
//! are no tests.
//!
//! The cache never fails a run. Its first problem becomes a warning, and the run goes on without it.

mod database;

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::disk;
use super::stat::Stat;
use crate::hosts::{FileClass, FileClassifier};
use crate::pipeline::{Finding, Fingerprint, Outcome};
pub(crate) use database::CacheStatistics;
use database::{CacheDatabase, CacheError, CacheUpdate, ClassRow, FileRow, VerdictKey, VerdictRow};

/// The name of the cache's folder in the root.
pub(crate) const FOLDER: &str = ".irmigrate";
const DATABASE: &str = "cache.sqlite";

/// A verdict's time of last use is rewritten only when it is this many seconds old.
const REFRESH_AFTER: i64 = 7 * database::DAY;

/// The cache of one run. All threads share it.
pub(super) struct Cache {
    path: PathBuf,
    state: Mutex<CacheState>,
    /// All rows, for a run over folders. A run over a few files asks the database for each.
    loaded: Option<LoadedRows>,
}

/// What changes during a run. `database` is None once the cache has failed.
struct CacheState {
    database: Option<CacheDatabase>,
    warning: Option<String>,
    new_classes: Vec<ClassRow>,
}

/// All rows of the three tables, read once at the start of a run.
struct LoadedRows {
    verdicts: FxHashMap<VerdictKey, TrackedRow<VerdictRow>>,
    files: FxHashMap<Vec<u8>, TrackedRow<FileRow>>,
    classes: FxHashMap<i64, TrackedRow<(i64, u8)>>,
}

/// Identifies a file's class in the cache: a hash of its name, and one of its `stat` data, its
/// classifier and this build.
#[derive(Clone, Copy)]
pub(super) struct ClassKey {
    file: i64,
    stamp: i64,
}

impl ClassKey {
    pub(super) fn new(name: &Path, stat: &Stat, search: FileClassifier) -> Self {
        // This hash may change with Rust's release, which then costs one cold run.
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let file = hasher.hash_one(name.as_os_str());
        let stamp = hasher.hash_one((file, stat.stamp(), search.number(), env!("IRMIGRATE_BUILD")));
        Self { file: file as i64, stamp: stamp as i64 }
    }
}

/// A row, and whether this run has asked for it.
struct TrackedRow<T> {
    row: T,
    used: AtomicBool,
}

impl<T> TrackedRow<T> {
    fn get(&self) -> &T {
        self.used.store(true, Ordering::Relaxed);
        &self.row
    }
}

/// What one file adds to the cache.
#[derive(Default)]
pub(super) struct CacheAddition {
    verdict: Option<Box<(VerdictKey, VerdictRow)>>,
    file: Option<Box<(Vec<u8>, FileRow)>>,
}

impl CacheAddition {
    /// Records which content a file holds while it has this `stat` data.
    pub(super) fn file(&mut self, name: &Path, stat: &Stat, content: blake3::Hash) {
        let row = FileRow { stamp: stat.stamp(), content: content.into() };
        self.file = Some(Box::new((name.as_os_str().as_encoded_bytes().to_vec(), row)));
    }

    /// Records whether the migration changes this content, and its findings.
    pub(super) fn verdict(
        &mut self,
        cache: &Cache,
        fingerprint: &Fingerprint,
        content: &blake3::Hash,
        outcome: &Outcome,
    ) {
        let key = key(fingerprint, content);
        if cache.loaded.as_ref().is_some_and(|loaded| loaded.verdicts.contains_key(&key)) {
            return;
        }
        let findings = match outcome.findings.as_slice() {
            [] => None,
            findings => Some(serde_json::to_vec(findings).expect("findings are plain data")),
        };
        let row = VerdictRow { changes: outcome.output.is_some(), findings, used: database::now() };
        self.verdict = Some(Box::new((key, row)));
    }
}

fn key(fingerprint: &Fingerprint, content: &blake3::Hash) -> VerdictKey {
    blake3::keyed_hash(fingerprint.as_bytes(), content.as_bytes()).into()
}

impl Cache {
    pub(super) fn open(folder: &Path, family: Fingerprint, load_all: bool) -> Self {
        let path = folder.join(DATABASE);
        let open = || -> Result<_, CacheError> {
            prepare_folder(folder)?;
            let database = CacheDatabase::open(&path, &family)?;
            let loaded = load_all.then(|| load(&database)).transpose()?;
            Ok((Some(database), loaded))
        };
        let mut warning = None;
        let (database, loaded) = open().unwrap_or_else(|error| {
            warning = Some(give_up(&path, &error));
            error.is_damage().then(open).and_then(Result::ok).unwrap_or((None, None))
        });
        Self {
            path,
            state: Mutex::new(CacheState { database, warning, new_classes: Vec::new() }),
            loaded,
        }
    }

    /// Whether it is known to hold no verdict for this build and recipe.
    pub(super) fn is_empty(&self) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| loaded.verdicts.is_empty())
    }

    /// The class that an earlier run found for a file. A run over a few files reads them instead.
    pub(super) fn class(&self, class_key: ClassKey) -> Option<FileClass> {
        let &(stamp, number) = self.loaded.as_ref()?.classes.get(&class_key.file)?.get();
        FileClass::ALL.get(usize::from(number)).copied().filter(|_| stamp == class_key.stamp)
    }

    pub(super) fn remember_classes(&self, classes: impl Iterator<Item = (ClassKey, FileClass)>) {
        if self.loaded.is_some() {
            let rows =
                classes.map(|(class_key, class)| (class_key.file, class_key.stamp, class as u8));
            self.state.lock().unwrap_or_else(PoisonError::into_inner).new_classes.extend(rows);
        }
    }

    /// The hash of the file's content, if the file has not changed since that was stored.
    pub(super) fn content_of(&self, name: &Path, stat: &Stat) -> Option<blake3::Hash> {
        let name = name.as_os_str().as_encoded_bytes();
        let row = match &self.loaded {
            Some(loaded) => *loaded.files.get(name)?.get(),
            None => self.ask(|database| database.file(name))??,
        };
        (row.stamp == stat.stamp()).then(|| row.content.into())
    }

    /// Whether the content changes, and its findings. With `only_unchanged`, a change is a miss.
    pub(super) fn verdict(
        &self,
        fingerprint: &Fingerprint,
        content: &blake3::Hash,
        only_unchanged: bool,
    ) -> Option<(bool, Vec<Finding>)> {
        let decode = |row: &VerdictRow| match &row.findings {
            _ if row.changes && only_unchanged => None,
            Some(json) => Some((row.changes, serde_json::from_slice(json).ok()?)),
            None => Some((row.changes, Vec::new())),
        };
        let key = key(fingerprint, content);
        match &self.loaded {
            Some(loaded) => decode(loaded.verdicts.get(&key)?.get()),
            None => decode(&self.ask(|database| database.verdict(&key))??),
        }
    }

    /// Stores what the run has learned, and returns the warning, if there was a problem.
    /// A run over the `whole` tree also knows which rows are of no more use.
    pub(super) fn save(mut self, additions: Vec<CacheAddition>, whole: bool) -> Option<String> {
        let mut update = CacheUpdate::default();
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        update.classes = std::mem::take(&mut state.new_classes);
        let files = additions.len();
        for addition in additions {
            update.verdicts.extend(addition.verdict.map(|row| *row));
            update.files.extend(addition.file.map(|row| *row));
        }
        if let Some(loaded) = self.loaded.take() {
            update.evict = !update.verdicts.is_empty();
            let stale = database::now() - REFRESH_AFTER;
            let mut unused = Vec::new();
            for (key, TrackedRow { row, used }) in loaded.verdicts {
                if !used.into_inner() {
                    unused.push((row.used, key));
                } else if row.used < stale {
                    update.refreshed.push(key);
                }
            }
            if whole && !update.classes.is_empty() {
                let gone = loaded.classes.iter().filter(|it| !it.1.used.load(Ordering::Relaxed));
                update.dropped_classes = gone.map(|(file, _)| *file).collect();
            }
            if whole && update.evict {
                // Keep as many unused verdicts as there are files, for a switch to another branch and back.
                unused.sort_unstable_by(|a, b| b.cmp(a));
                update.dropped_verdicts =
                    unused.into_iter().skip(files).map(|(_, key)| key).collect();
                let gone =
                    loaded.files.into_iter().filter(|(_, file)| !file.used.load(Ordering::Relaxed));
                update.dropped_files = gone.map(|(path, _)| path).collect();
            }
        }
        self.ask(|database| database.update(update));
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).warning
    }

    /// Runs a query. After an error, the cache is not used again in this run.
    fn ask<T>(
        &self,
        question: impl FnOnce(&mut CacheDatabase) -> Result<T, CacheError>,
    ) -> Option<T> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        question(state.database.as_mut()?)
            .inspect_err(|error| {
                state.database = None;
                state.warning.get_or_insert(give_up(&self.path, error));
            })
            .ok()
    }
}

fn load(database: &CacheDatabase) -> Result<LoadedRows, CacheError> {
    fn tracked<K: Hash + Eq, T>(
        rows: impl IntoIterator<Item = (K, T)>,
    ) -> FxHashMap<K, TrackedRow<T>> {
        rows.into_iter()
            .map(|(key, row)| (key, TrackedRow { row, used: AtomicBool::new(false) }))
            .collect()
    }
    let classes = database.classes()?.into_iter().map(|(file, stamp, it)| (file, (stamp, it)));
    let classes = tracked(classes);
    Ok(LoadedRows {
        verdicts: tracked(database.verdicts()?),
        files: tracked(database.files()?),
        classes,
    })
}

/// Removes the database if it is damaged, and says what happened.
fn give_up(path: &Path, error: &CacheError) -> String {
    if error.is_damage() && remove(path).is_ok() {
        format!("the cache {} was damaged and starts anew: {error}", path.display())
    } else {
        format!("the cache {} cannot be used: {error}", path.display())
    }
}

/// Creates the folder, marked so that git and backup programs pass over it.
pub(crate) fn prepare_folder(folder: &Path) -> io::Result<()> {
    const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
    // A folder that the user already keeps other things in is not ours to hide.
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Ok(());
    }
    for (name, text) in [(".gitignore", "*\n"), ("CACHEDIR.TAG", TAG)] {
        disk::create(&folder.join(name), |file| file.write_all(text.as_bytes()))?;
    }
    Ok(())
}

/// What the cache in `folder` holds.
pub(crate) fn statistics(folder: &Path) -> io::Result<CacheStatistics> {
    let path = folder.join(DATABASE);
    if !path.exists() {
        return Ok(CacheStatistics::default());
    }
    database::statistics(&path).map_err(io::Error::other)
}

/// Removes the database without opening it, so that this also works on a damaged one.
pub(crate) fn clear(folder: &Path) -> io::Result<()> {
    remove(&folder.join(DATABASE))
}

fn remove(database: &Path) -> io::Result<()> {
    for path in [database.with_extension("sqlite-journal"), database.to_owned()] {
        match fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
