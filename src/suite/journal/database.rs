//! The journal's file. It never fails a run: its first problem becomes a warning, and the
//! run goes on with a new file or, failing that, with a journal in memory.
//!
//! Unlike the cache, it is written once for each file and test, so it uses a write-ahead log. As
//! with the tests themselves, nothing is synced.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use super::version_1;
use crate::engine::cache;

/// The numbered SQL files, in order. `PRAGMA user_version` counts those that have run.
const SCHEMA: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/journal_schema.rs"));

const FILE: &str = "journal.sqlite";
/// How long to wait for another run's lock. The first wait that fails is the run's last.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub(super) enum JournalError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("an entry cannot be read")]
    Unreadable,
    #[error("a newer irmigrate wrote it; `irmigrate journal clear` removes it")]
    Newer,
}

impl JournalError {
    /// Whether the file is at fault, so that a new one would do better.
    fn is_damage(&self) -> bool {
        match self {
            // The last two are a missing table and a value of the wrong type.
            Self::Sql(error) => matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
                    | None
            ),
            Self::Unreadable => true,
            Self::Io(_) | Self::Newer => false,
        }
    }
}

pub(super) struct JournalFile {
    folder: PathBuf,
    connection: Option<Connection>,
    is_in_memory: bool,
    /// Counts the times that a file has had to make way.
    generation: usize,
    pub warnings: Vec<String>,
}

impl JournalFile {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, connection: None, is_in_memory: false, generation: 0, warnings: Vec::new() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// Does `action`, on a new file if the old one turns out to be damaged. Only with `creates` is a
    /// missing file made.
    pub fn with<T>(
        &mut self,
        creates: bool,
        mut action: impl FnMut(&mut Connection) -> Result<T, JournalError>,
    ) -> Option<T> {
        while creates || self.connection.is_some() || !self.is_in_memory && self.path().exists() {
            let opened = match self.connection.take() {
                Some(connection) => Ok(connection),
                None if self.is_in_memory => upgrade(Connection::open_in_memory().ok()?),
                None => open(&self.folder),
            };
            let error = match opened.and_then(|it| action(self.connection.insert(it))) {
                Ok(value) => return Some(value),
                Err(_) if self.is_in_memory => return None,
                Err(error) => error,
            };
            self.connection = None;
            let is_replaced =
                error.is_damage() && self.generation == 0 && remove(&self.folder).is_ok();
            (self.is_in_memory, self.generation) = (!is_replaced, self.generation + 1);
            let path = self.path();
            self.warnings.push(match is_replaced {
                true => format!(
                    "the journal {} was damaged and is begun anew, so the verdicts and outputs of earlier runs are lost; `irmigrate test` finds them again: {error}",
                    path.display()
                ),
                false => format!("cannot use the journal {}, so a later run cannot build on this one: {error}", path.display()),
            });
        }
        None
    }
}

fn open(folder: &Path) -> Result<Connection, JournalError> {
    cache::prepare_folder(folder)?;
    // SQLite does not wait for a lock while it sets up a log. Where there are no locks, a run may warn.
    let gate = File::options().append(true).create(true).open(folder.join("journal.lock"))?;
    let _ = gate.lock();
    let path = folder.join(FILE);
    if fs::metadata(&path).is_ok_and(|metadata| metadata.len() == 0) {
        return Err(JournalError::Unreadable);
    }
    upgrade(Connection::open(path)?)
}

fn upgrade(mut connection: Connection) -> Result<Connection, JournalError> {
    connection.busy_timeout(PATIENCE)?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let pending = SCHEMA.get(version as usize..).ok_or(JournalError::Newer)?;
    connection.pragma_update(None, "synchronous", "OFF")?;
    if !pending.is_empty() {
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
        let transaction = connection.transaction()?;
        pending.iter().try_for_each(|(_, step)| transaction.execute_batch(step))?;
        if version < 2 {
            version_1::convert_conclusions(&transaction)?;
        }
        transaction.pragma_update(None, "user_version", SCHEMA.len() as u32)?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// Removes the journal without opening it, so that this also works on a damaged one.
pub(super) fn remove(folder: &Path) -> io::Result<()> {
    for name in [format!("{FILE}-wal"), format!("{FILE}-shm"), FILE.to_owned()] {
        match fs::remove_file(folder.join(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
