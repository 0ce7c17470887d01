//! Remembers what a later command cannot derive: the findings about edits, the originals that git
//! does not hold, verdicts, outputs and decisions. The schema is in `migrations/journal`.

mod database;
mod edits;
mod packing;
mod pending;
mod verdicts;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use blake3::Hash;
use bstr::ByteVec;
use rusqlite::{Connection, TransactionBehavior};
use rustc_hash::{FxHashMap, FxHashSet};

use super::git;
use crate::engine::cache;
use database::{Database, Error};
pub(super) use edits::{Edit, Original};
pub(super) use packing::{pack, unpack};
pub(super) use verdicts::{Concluded, Conclusion, Evidence, Summary};

/// Beyond this many bytes, the oldest outputs and originals go.
const MOST_BYTES: i64 = 1 << 30;
/// How many stopped runs can be resumed.
const MOST_RUNS: i64 = 8;

pub(crate) struct Journal {
    root: PathBuf,
    /// Stands for the command line and the configuration, so that the same command finds its stopped run.
    command: Hash,
    state: Mutex<State>,
    pending: Mutex<Option<pending::Log>>,
    /// The paths of the command line, if the root is in a repository.
    paths_in_git: Option<Vec<PathBuf>>,
    tracked: OnceLock<FxHashMap<PathBuf, String>>,
    unsettled: OnceLock<FxHashSet<Vec<u8>>>,
}

struct State {
    database: Database,
    /// This run's row, and the generation of the file that has it.
    run: Option<(i64, usize)>,
}

#[derive(Default)]
pub(crate) struct Statistics {
    pub bytes: i64,
    pub edits: i64,
    pub originals: i64,
    pub verdicts: i64,
    pub recordings: i64,
    pub stopped_runs: i64,
}

impl Journal {
    /// Opens nothing yet, unless a killed run has left a log: a run that has nothing to note leaves no file.
    pub fn new(root: &Path, command: &str) -> Self {
        let database = Database::new(root.join(cache::FOLDER));
        let journal = Self {
            root: root.to_owned(),
            command: blake3::hash(command.as_bytes()),
            state: Mutex::new(State { database, run: None }),
            paths_in_git: None,
            tracked: OnceLock::new(),
            unsettled: OnceLock::new(),
            pending: Mutex::default(),
        };
        journal.take_in_logs_of_killed_runs();
        journal
    }

    /// Leaves the originals under these paths to git, where it has them.
    pub fn relying_on_git(self, paths: Vec<PathBuf>) -> Self {
        Self { paths_in_git: Some(paths), ..self }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    fn folder(&self) -> PathBuf {
        self.root.join(cache::FOLDER)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The object of each file that git holds as it is. It is asked before the first file is written.
    fn tracked(&self) -> &FxHashMap<PathBuf, String> {
        let ask = || git::unchanged_files(&self.root, self.paths_in_git.as_ref()?).ok();
        self.tracked.get_or_init(|| ask().unwrap_or_default())
    }

    fn read<T>(&self, mut action: impl FnMut(&Connection) -> Result<T, Error>) -> Option<T> {
        self.state().database.with(false, |connection, _| action(connection))
    }

    /// Does `action` in one transaction, with the number of this run.
    fn write<T>(&self, mut action: impl FnMut(&Connection, i64) -> Result<T, Error>) -> Option<T> {
        let State { database, run } = &mut *self.state();
        database.with(true, |connection, generation| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let id = match run.filter(|(_, of)| *of == generation) {
                Some((id, _)) => id,
                None => {
                    let sql = "INSERT INTO runs (command) VALUES (?1)
                               ON CONFLICT DO UPDATE SET command = command RETURNING id";
                    transaction.query_row(sql, [self.command.as_bytes()], |row| row.get(0))?
                }
            };
            let value = action(&transaction, id)?;
            transaction.commit()?;
            *run = Some((id, generation));
            Ok(value)
        })
    }

    pub fn fact(&self, key: &str) -> Option<String> {
        let sql = "SELECT max(value) FROM facts WHERE key = ?1";
        self.read(|connection| Ok(connection.query_row(sql, [key], |row| row.get(0))?))?
    }

    pub fn set_fact(&self, key: &str, value: &str) {
        let sql = "INSERT OR REPLACE INTO facts VALUES (?1, ?2)";
        self.write(|connection, _| Ok(connection.execute(sql, [key, value])?));
    }

    /// Whether this run has written anything.
    pub fn is_in_use(&self) -> bool {
        self.state().run.is_some()
    }

    /// Ends the run, so that nothing of it is replayed, and drops what is no longer needed.
    pub fn finish(&self) {
        let sql = "SELECT count(*) > 0 FROM runs WHERE command = ?1";
        let is_open =
            self.read(|it| Ok(it.query_row(sql, [self.command.as_bytes()], |row| row.get(0))?));
        if is_open != Some(true) {
            return;
        }
        let is_cut = self.write(|connection, run| {
            for sql in [
                "DELETE FROM runs WHERE id = ?1",
                "DELETE FROM edits WHERE run < ?1 AND run NOT IN (SELECT id FROM runs)
                    AND EXISTS (SELECT 1 FROM edits AS own WHERE own.name = edits.name AND own.run = ?1)",
                // What another stopped run saw of these tests is older than what this one has seen.
                "DELETE FROM observations WHERE name IN (SELECT name FROM conclusions WHERE run = ?1)",
            ] {
                connection.execute(sql, [run])?;
            }
            connection.execute("DELETE FROM runs WHERE id NOT IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?1)", [MOST_RUNS])?;
            // An `Original` that the journal holds is stored as one byte of tag and its hash.
            connection.execute_batch(
                "DELETE FROM observations WHERE run NOT IN (SELECT id FROM runs);
                 DELETE FROM originals WHERE content NOT IN (SELECT substr(original, 2) FROM edits WHERE length(original) = 33)",
            )?;
            cut_to(connection, MOST_BYTES)
        });
        let mut state = self.state();
        state.run = None;
        if is_cut == Some(true) {
            state.database.warnings.push("the journal has reached its limit of 1 GiB, so its oldest outputs and originals are dropped".to_owned());
        }
    }

    /// What has gone wrong since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.state().database.warnings)
    }

    pub fn path(&self) -> PathBuf {
        self.state().database.path()
    }

    pub fn statistics(&self) -> Statistics {
        let statistics = self.read(|connection| {
            let count = |table: &str| {
                connection.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
            };
            Ok(Statistics {
                bytes: size(connection)?,
                edits: count("edits")?,
                originals: count("originals")?,
                verdicts: count("conclusions")?,
                recordings: count("recordings")?,
                stopped_runs: count("runs")?,
            })
        });
        statistics.unwrap_or_default()
    }

    pub fn clear(&self) -> io::Result<()> {
        pending::logs_in(&self.folder()).try_for_each(std::fs::remove_file)?;
        database::remove(&self.folder())
    }
}

fn size(connection: &Connection) -> rusqlite::Result<i64> {
    let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    connection.query_row(sql, [], |row| row.get(0))
}

/// Drops the oldest rows until the rest fit in `most` bytes, and gives the space back. Says whether any went.
fn cut_to(connection: &Connection, most: i64) -> Result<bool, Error> {
    let is_too_large = size(connection)? > most;
    for table in ["observations", "recordings", "originals", "conclusions"] {
        let oldest = format!(
            "DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} ORDER BY rowid LIMIT 64)"
        );
        while size(connection)? > most && connection.execute(&oldest, [])? > 0 {}
    }
    connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    Ok(is_too_large)
}

fn key(name: &Path) -> &[u8] {
    name.as_os_str().as_encoded_bytes()
}

fn name_of(key: Vec<u8>) -> Result<PathBuf, Error> {
    key.into_path_buf().map_err(|_| Error::Unreadable)
}

fn hash_of(bytes: [u8; 32]) -> Hash {
    bytes.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_originals_go_first_when_the_journal_is_too_large() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::new(folder.path(), "apply");
        let old = |index: u32| index.to_le_bytes().repeat(2000);
        for index in 0..200 {
            journal.note_edit(Path::new(&format!("{index:03}.ll")), &old(index), b"new", &[]);
        }
        assert_eq!(journal.write(|connection, _| cut_to(connection, 1 << 20)), Some(true));
        journal.finish();
        assert!(journal.statistics().bytes <= 1 << 20);
        let edits = journal.edits(false);
        let original = |edit: &Edit| journal.original(&edit.name, edit.original.as_ref().unwrap());
        assert_eq!((original(&edits[0]), original(&edits[199])), (None, Some(old(199))));
    }
}
