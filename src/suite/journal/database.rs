//! The journal's file. It never fails a run: its first problem becomes a warning.
//!
//! Unlike the cache, it is written once for each file and test, so it uses a write-ahead log. As
//! with the tests themselves, nothing is synced.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use crate::engine::cache;

/// The numbered SQL files, in order. `PRAGMA user_version` counts those that have run.
const SCHEMA: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/journal_schema.rs"));

const FILE: &str = "journal.sqlite";
/// How long to wait for another run's lock. The first wait that fails is the run's last.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("an entry cannot be read")]
    Unreadable,
    #[error("a newer irmigrate wrote it; `irmigrate journal clear` removes it")]
    Newer,
}

impl Error {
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

pub(super) struct Database {
    folder: PathBuf,
    connection: Option<Connection>,
    is_given_up: bool,
    /// Counts the times that a damaged file has made way for a new one.
    pub generation: usize,
    pub warnings: Vec<String>,
}

impl Database {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, connection: None, is_given_up: false, generation: 0, warnings: Vec::new() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// Does `action`, on a new file if the old one turns out to be damaged. Only with `creates` is a
    /// missing file made.
    pub fn with<T>(
        &mut self,
        creates: bool,
        mut action: impl FnMut(&mut Connection, usize) -> Result<T, Error>,
    ) -> Option<T> {
        while !self.is_given_up && (creates || self.connection.is_some() || self.path().exists()) {
            let opened = self.connection.take().map_or_else(|| open(&self.folder), Ok);
            let error =
                match opened.and_then(|it| action(self.connection.insert(it), self.generation)) {
                    Ok(value) => return Some(value),
                    Err(error) => error,
                };
            self.connection = None;
            let is_replaced =
                error.is_damage() && self.generation == 0 && remove(&self.folder).is_ok();
            (self.is_given_up, self.generation) = (!is_replaced, self.generation + 1);
            let path = self.path();
            self.warnings.push(match is_replaced {
                true => format!(
                    "the journal {} was damaged and is begun anew, so the findings and originals of earlier runs are lost; `irmigrate test --since REV` takes originals from git: {error}",
                    path.display()
                ),
                false => format!("cannot use the journal {}, so a later run cannot build on this one: {error}", path.display()),
            });
        }
        None
    }
}

fn open(folder: &Path) -> Result<Connection, Error> {
    cache::prepare_folder(folder)?;
    // SQLite does not wait for a lock while it sets up a log. Where there are no locks, a run may warn.
    let gate = File::options().append(true).create(true).open(folder.join("journal.lock"))?;
    let _ = gate.lock();
    let path = folder.join(FILE);
    if fs::metadata(&path).is_ok_and(|metadata| metadata.len() == 0) {
        return Err(Error::Unreadable);
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let pending = SCHEMA.get(version as usize..).ok_or(Error::Newer)?;
    connection.pragma_update(None, "synchronous", "OFF")?;
    if !pending.is_empty() {
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")?;
        let transaction = connection.transaction()?;
        pending.iter().try_for_each(|(_, step)| transaction.execute_batch(step))?;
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
