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
use crate::hosts::{Search, Sighting};
use crate::pipeline::{Finding, Fingerprint, Outcome};
pub(crate) use database::Statistics;
use database::{Database, Error, FileRow, Key, SightingRow, Update, VerdictRow};

/// The name of the cache's folder in the root.
pub(crate) const FOLDER: &str = ".irmigrate";
const DATABASE: &str = "cache.sqlite";

/// A verdict's time of last use is rewritten only when it is this many seconds old.
const REFRESH_AFTER: i64 = 7 * database::DAY;

pub(super) struct Cache {
    path: PathBuf,
    state: Mutex<State>,
    /// All rows, for a run over folders. A run over a few files asks the database for each.
    loaded: Option<Loaded>,
}

struct State {
    database: Option<Database>,
    warning: Option<String>,
    new_sightings: Vec<SightingRow>,
}

struct Loaded {
    verdicts: FxHashMap<Key, Marked<VerdictRow>>,
    files: FxHashMap<Vec<u8>, Marked<FileRow>>,
    sightings: FxHashMap<i64, Marked<(i64, u8)>>,
}

/// Stands for one search of one version of a file.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    file: i64,
    stamp: i64,
}

impl Mark {
    pub(super) fn new(name: &Path, stat: &Stat, search: Search) -> Self {
        // This hash may change with Rust's release, which then costs one cold run.
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let file = hasher.hash_one(name.as_os_str());
        let stamp = hasher.hash_one((file, stat.stamp(), search.number(), env!("IRMIGRATE_BUILD")));
        Self { file: file as i64, stamp: stamp as i64 }
    }
}

/// A row, and whether this run has asked for it.
struct Marked<T> {
    row: T,
    used: AtomicBool,
}

impl<T> Marked<T> {
    fn get(&self) -> &T {
        self.used.store(true, Ordering::Relaxed);
        &self.row
    }
}

/// What one file adds to the cache.
#[derive(Default)]
pub(super) struct Lesson {
    verdict: Option<Box<(Key, VerdictRow)>>,
    file: Option<Box<(Vec<u8>, FileRow)>>,
}

impl Lesson {
    pub(super) fn file(&mut self, name: &Path, stat: &Stat, content: blake3::Hash) {
        let row = FileRow { stamp: stat.stamp(), content: content.into() };
        self.file = Some(Box::new((name.as_os_str().as_encoded_bytes().to_vec(), row)));
    }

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

fn key(fingerprint: &Fingerprint, content: &blake3::Hash) -> Key {
    blake3::keyed_hash(fingerprint.as_bytes(), content.as_bytes()).into()
}

impl Cache {
    pub(super) fn open(folder: &Path, family: Fingerprint, load_all: bool) -> Self {
        let path = folder.join(DATABASE);
        let open = || -> Result<_, Error> {
            prepare_folder(folder)?;
            let database = Database::open(&path, &family)?;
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
            state: Mutex::new(State { database, warning, new_sightings: Vec::new() }),
            loaded,
        }
    }

    /// Whether it is known to hold no verdict for this build and recipe.
    pub(super) fn is_empty(&self) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| loaded.verdicts.is_empty())
    }

    /// What the search found before. A run over a few files reads them instead.
    pub(super) fn sighting(&self, mark: Mark) -> Option<Sighting> {
        let &(stamp, number) = self.loaded.as_ref()?.sightings.get(&mark.file)?.get();
        Sighting::ALL.get(usize::from(number)).copied().filter(|_| stamp == mark.stamp)
    }

    pub(super) fn learn_sightings(&self, sightings: impl Iterator<Item = (Mark, Sighting)>) {
        if self.loaded.is_some() {
            let rows = sightings.map(|(mark, sighting)| (mark.file, mark.stamp, sighting as u8));
            self.state.lock().unwrap_or_else(PoisonError::into_inner).new_sightings.extend(rows);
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
    pub(super) fn save(mut self, lessons: Vec<Lesson>, whole: bool) -> Option<String> {
        let mut update = Update::default();
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        update.sightings = std::mem::take(&mut state.new_sightings);
        let files = lessons.len();
        for lesson in lessons {
            update.verdicts.extend(lesson.verdict.map(|row| *row));
            update.files.extend(lesson.file.map(|row| *row));
        }
        if let Some(loaded) = self.loaded.take() {
            update.evict = !update.verdicts.is_empty();
            let stale = database::now() - REFRESH_AFTER;
            let mut unused = Vec::new();
            for (key, Marked { row, used }) in loaded.verdicts {
                if !used.into_inner() {
                    unused.push((row.used, key));
                } else if row.used < stale {
                    update.refreshed.push(key);
                }
            }
            if whole && !update.sightings.is_empty() {
                let gone = loaded.sightings.iter().filter(|it| !it.1.used.load(Ordering::Relaxed));
                update.dropped_sightings = gone.map(|(file, _)| *file).collect();
            }
            if whole && update.evict {
                // A tree's worth of spare verdicts serves a switch to another branch and back.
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

    fn ask<T>(&self, question: impl FnOnce(&mut Database) -> Result<T, Error>) -> Option<T> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        question(state.database.as_mut()?)
            .inspect_err(|error| {
                state.database = None;
                state.warning.get_or_insert(give_up(&self.path, error));
            })
            .ok()
    }
}

fn load(database: &Database) -> Result<Loaded, Error> {
    fn mark<K: Hash + Eq, T>(rows: impl IntoIterator<Item = (K, T)>) -> FxHashMap<K, Marked<T>> {
        rows.into_iter()
            .map(|(key, row)| (key, Marked { row, used: AtomicBool::new(false) }))
            .collect()
    }
    let sightings = database.sightings()?.into_iter().map(|(file, stamp, it)| (file, (stamp, it)));
    let sightings = mark(sightings);
    Ok(Loaded { verdicts: mark(database.verdicts()?), files: mark(database.files()?), sightings })
}

/// Removes the database if it is damaged, and says what happened.
fn give_up(path: &Path, error: &Error) -> String {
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
pub(crate) fn statistics(folder: &Path) -> io::Result<Statistics> {
    let path = folder.join(DATABASE);
    if !path.exists() {
        return Ok(Statistics::default());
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
