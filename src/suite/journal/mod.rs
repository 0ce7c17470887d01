//! Remembers what a later command cannot derive: the former text of each file that was replaced,
//! findings, verdicts, outputs and decisions. The schema is in `migrations/journal`.

mod database;
mod edits;
mod history;
mod packing;
mod undo;
mod verdicts;
mod version_1;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use blake3::Hash;
use bstr::ByteVec;
use rusqlite::{Connection, Row, TransactionBehavior, params};

use crate::engine::cache;
use database::{JournalError, JournalFile};
pub(super) use edits::{FileEdit, StoredText};
pub(super) use packing::{pack, unpack};
pub(crate) use undo::Undone;
pub(super) use verdicts::{Conclusion, Proposal, Recording};

/// Beyond this many bytes, the oldest outputs go. So do the oldest former texts, counted apart.
const MOST_BYTES: i64 = 1 << 30;
/// How many stopped runs can be resumed.
const MOST_RUNS: i64 = 8;
/// The tables in which the newest row of a name counts.
const VERSIONED_TABLES: [&str; 3] = ["edits", "recordings", "conclusions"];

pub(crate) struct Journal {
    root: PathBuf,
    /// Stands for the command line and the configuration, so that the same command finds its stopped run.
    command: Hash,
    state: Mutex<JournalState>,
    history: Mutex<history::HistoryWriter>,
    _lock: Option<File>,
}

struct JournalState {
    file: JournalFile,
    /// This run's number, once it has written anything.
    run: Option<i64>,
}

/// What a command needs the tree for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TreeAccess {
    /// It only looks at the journal.
    Reading,
    /// It rewrites files, as other commands may do at the same time.
    Shared,
    /// It runs tests or takes edits back, so no other command may.
    Exclusive,
}

#[derive(Default)]
pub(crate) struct JournalStatistics {
    pub bytes: i64,
    pub edits: i64,
    pub originals: i64,
    pub verdicts: i64,
    pub recordings: i64,
    pub stopped_runs: i64,
}

impl Journal {
    /// Fails if another command is in the way. A plain `apply` that has nothing to note leaves no file.
    pub fn open(root: &Path, access: TreeAccess) -> io::Result<Self> {
        let folder = root.join(cache::FOLDER);
        let journal = Self {
            root: root.to_owned(),
            command: blake3::hash(b""),
            _lock: lock(&folder, access)?,
            state: Mutex::new(JournalState { file: JournalFile::new(folder), run: None }),
            history: Mutex::default(),
        };
        journal.recover_from_version_1();
        Ok(journal)
    }

    /// Says which command this is, by all that decides its result.
    pub fn for_command(self, identity: impl std::fmt::Debug) -> Self {
        Self { command: blake3::hash(format!("{identity:?}").as_bytes()), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn folder(&self) -> PathBuf {
        self.root.join(cache::FOLDER)
    }

    fn state(&self) -> MutexGuard<'_, JournalState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn warn(&self, warning: String) {
        self.state().file.warnings.push(warning);
    }

    fn read<T>(&self, mut action: impl FnMut(&Connection) -> Result<T, JournalError>) -> Option<T> {
        self.state().file.with(false, |connection| action(connection))
    }

    /// The rows of a query.
    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params + Copy,
        read: impl Fn(&Row) -> Result<T, JournalError>,
    ) -> Vec<T> {
        self.read(|it| it.prepare_cached(sql)?.query_and_then(parameters, &read)?.collect())
            .unwrap_or_default()
    }

    /// Does `action` in one transaction.
    fn write<T>(
        &self,
        mut action: impl FnMut(&Connection) -> Result<T, JournalError>,
    ) -> Option<T> {
        self.state().file.with(true, |connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = action(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
    }

    /// The number of this run, or of the stopped run that it resumes. It is the time of its start,
    /// so that the history stays in order even if the database is begun anew.
    fn run(&self) -> i64 {
        if let Some(run) = self.state().run {
            return run;
        }
        let sql = "INSERT INTO runs VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET command = command RETURNING id";
        let parameters = params![microseconds(), self.command.as_bytes()];
        let run = self.write(|it| Ok(it.query_row(sql, parameters, |row| row.get(0))?));
        *self.state().run.get_or_insert(run.unwrap_or_else(microseconds))
    }

    pub fn fact(&self, key: &str) -> Option<String> {
        self.rows("SELECT value FROM facts WHERE key = ?1", [key], |row| Ok(row.get(0)?)).pop()
    }

    pub fn set_fact(&self, key: &str, value: &str) {
        self.write(|it| {
            Ok(it.execute("INSERT OR REPLACE INTO facts VALUES (?1, ?2)", [key, value])?)
        });
    }

    /// Whether this run has written anything.
    pub fn is_in_use(&self) -> bool {
        self.state().run.is_some()
    }

    pub fn has_stopped_runs(&self) -> bool {
        !self.rows("SELECT 1 FROM runs", [], |_| Ok(())).is_empty()
    }

    /// Ends the run, so that nothing of it is replayed, and drops what is no longer needed.
    pub fn finish(&self) {
        let command = [self.command.as_bytes()];
        if self.rows("SELECT 1 FROM runs WHERE command = ?1", command, |_| Ok(())).is_empty() {
            return;
        }
        self.close_history();
        let is_cut = self.write(|connection| {
            // What another stopped run saw of these tests is older than what this one has seen.
            let sql = "DELETE FROM observations WHERE name IN (SELECT name FROM observations JOIN runs ON run = id WHERE command = ?1)";
            connection.execute(sql, command)?;
            connection.execute("DELETE FROM runs WHERE command = ?1", command)?;
            connection.execute(
                "DELETE FROM runs WHERE id NOT IN (SELECT id FROM runs ORDER BY id DESC LIMIT ?1)",
                [MOST_RUNS],
            )?;
            connection.execute("DELETE FROM observations WHERE run NOT IN (SELECT id FROM runs)", [])?;
            for table in VERSIONED_TABLES {
                connection.execute_batch(&format!(
                    "DELETE FROM {table} WHERE rowid NOT IN (SELECT max(rowid) FROM {table} GROUP BY name)
                        AND name NOT IN (SELECT name FROM changes)"
                ))?;
            }
            cut_to(connection, MOST_BYTES)
        });
        self.state().run = None;
        if self.cut_history_to(MOST_BYTES as u64) | (is_cut == Some(true)) {
            self.warn("the journal has reached its limit of 1 GiB, so its oldest outputs or former texts are dropped".to_owned());
        }
    }

    /// What has gone wrong since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.state().file.warnings)
    }

    pub fn path(&self) -> PathBuf {
        self.state().file.path()
    }

    pub fn statistics(&self) -> JournalStatistics {
        self.enter_history();
        let history: u64 = self.history_files().iter().map(|(_, length)| length).sum();
        let statistics = self.read(|connection| {
            let count = |what: &str| {
                connection.query_row(&format!("SELECT count({what}"), [], |row| row.get(0))
            };
            Ok(JournalStatistics {
                bytes: size(connection)? + history as i64,
                edits: count("DISTINCT name) FROM edits")?,
                originals: count("*) FROM changes")?,
                verdicts: count("DISTINCT name) FROM conclusions")?,
                recordings: count("DISTINCT name) FROM recordings")?,
                stopped_runs: count("*) FROM runs")?,
            })
        });
        statistics.unwrap_or_default()
    }

    pub fn clear(&self) -> io::Result<()> {
        self.history_files().into_iter().try_for_each(|(path, _)| fs::remove_file(path))?;
        database::remove(&self.folder())
    }
}

/// Where there is no file to lock, or the file system has no locks, the command goes on without.
fn lock(folder: &Path, access: TreeAccess) -> io::Result<Option<File>> {
    let path = folder.join("tests.lock");
    let (file, locked) = match access {
        TreeAccess::Reading => return Ok(None),
        TreeAccess::Shared => {
            let Ok(file) = File::open(path) else { return Ok(None) };
            let locked = file.try_lock_shared();
            (file, locked)
        }
        TreeAccess::Exclusive => {
            let open = |()| File::options().append(true).read(true).create(true).open(path);
            let Ok(file) = cache::prepare_folder(folder).and_then(open) else { return Ok(None) };
            let locked = file.try_lock();
            (file, locked)
        }
    };
    match locked {
        Err(TryLockError::WouldBlock) => Err(io::Error::other(
            "another irmigrate is at work in this tree; try again once it has ended",
        )),
        _ => Ok(Some(file)),
    }
}

fn microseconds() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64
}

fn size(connection: &Connection) -> rusqlite::Result<i64> {
    let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    connection.query_row(sql, [], |row| row.get(0))
}

/// Drops the oldest rows until the rest fit in `most` bytes, and gives the space back. Says whether any went.
fn cut_to(connection: &Connection, most: i64) -> Result<bool, JournalError> {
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

/// Reads the two columns with which most rows begin.
fn name_and_content(row: &Row) -> Result<(PathBuf, Hash), JournalError> {
    let name = row.get::<_, Vec<u8>>(0)?.into_path_buf().map_err(|_| JournalError::Unreadable)?;
    Ok((name, row.get::<_, [u8; 32]>(1)?.into()))
}

/// The files in the journal's folder whose names start with `prefix`, in order.
fn files_named(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let own = entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
    let mut paths: Vec<PathBuf> = own.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
