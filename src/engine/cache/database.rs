//! The cache's SQL. The schema is in `migrations/cache`.
//!
//! The database keeps SQLite's rollback journal, not a write-ahead log. A run writes once, so
//! little would be gained, and this way the cache is one file at rest, which CI can archive and a
//! read-only mount can serve.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Row, TransactionBehavior, params,
};

use crate::engine::stat::Stamp;
use crate::pipeline::Fingerprint;

/// The numbered SQL files, in order. `PRAGMA user_version` counts those that have run.
const SCHEMA: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/cache_schema.rs"));

pub(super) const DAY: i64 = 24 * 60 * 60;
/// A verdict that no run has used for this long is dropped.
const KEEP_FOR: i64 = 30 * DAY;
/// How many builds and recipes keep their verdicts.
const FAMILIES: i64 = 8;
/// How long to wait for another program's lock. The first wait that fails is the run's last.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) type Key = [u8; 32];

pub(super) struct VerdictRow {
    pub changes: bool,
    pub findings: Option<Vec<u8>>,
    pub used: i64,
}

#[derive(Clone, Copy)]
pub(super) struct FileRow {
    pub stamp: Stamp,
    pub content: [u8; 32],
}

/// A file's key, its stamp, and the number of what was seen in it.
pub(super) type SightingRow = (i64, i64, u8);

/// Everything that one run writes.
#[derive(Default)]
pub(super) struct Update {
    pub verdicts: Vec<(Key, VerdictRow)>,
    pub files: Vec<(Vec<u8>, FileRow)>,
    pub sightings: Vec<SightingRow>,
    pub refreshed: Vec<Key>,
    pub dropped_sightings: Vec<i64>,
    pub dropped_verdicts: Vec<Key>,
    pub dropped_files: Vec<Vec<u8>>,
    /// Whether to look for old rows too, which reads the whole table.
    pub evict: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Statistics {
    pub verdicts: i64,
    pub files: i64,
    pub bytes: u64,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("a newer irmigrate wrote it; `irmigrate cache clear` removes it")]
    Newer,
}

impl Error {
    /// Whether the file is at fault, so that a new one would do better.
    pub(super) fn is_damage(&self) -> bool {
        let Self::Sql(error) = self else { return false };
        // The last two are a missing table and a value of the wrong type.
        matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None
        )
    }
}

pub(super) struct Database {
    connection: Connection,
    family: i64,
}

impl Database {
    pub(super) fn open(path: &Path, family: &Fingerprint) -> Result<Self, Error> {
        let mut connection =
            connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        // What a power cut damages can be computed again.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA cache_size = -16384")?;
        if !pending_schema(&connection)?.is_empty() {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Asked again, as another run may have had the lock first.
            for (_, sql) in pending_schema(&transaction)? {
                transaction.execute_batch(sql)?;
            }
            transaction.pragma_update(None, "user_version", SCHEMA.len() as i64)?;
            transaction.commit()?;
        }
        let family = family.as_bytes().first_chunk().map_or(0, |&bytes| i64::from_le_bytes(bytes));
        Ok(Self { connection, family })
    }

    pub(super) fn verdict(&self, key: &Key) -> Result<Option<VerdictRow>, Error> {
        let sql = "SELECT changes, findings, used FROM verdicts WHERE family = ? AND key = ?";
        let mut query = self.connection.prepare_cached(sql)?;
        Ok(query.query_row(params![self.family, key], verdict_row).optional()?)
    }

    pub(super) fn file(&self, path: &[u8]) -> Result<Option<FileRow>, Error> {
        let mut query =
            self.connection.prepare_cached("SELECT stamp, content FROM files WHERE path = ?")?;
        Ok(query.query_row([path], file_row).optional()?)
    }

    pub(super) fn verdicts(&self) -> Result<Vec<(Key, VerdictRow)>, Error> {
        let sql = "SELECT changes, findings, used, key FROM verdicts WHERE family = ?";
        let mut query = self.connection.prepare(sql)?;
        let rows = query.query_map([self.family], |row| Ok((row.get(3)?, verdict_row(row)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn files(&self) -> Result<Vec<(Vec<u8>, FileRow)>, Error> {
        let mut query = self.connection.prepare("SELECT stamp, content, path FROM files")?;
        let rows = query.query_map([], |row| Ok((row.get(2)?, file_row(row)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn sightings(&self) -> Result<Vec<SightingRow>, Error> {
        let mut query = self.connection.prepare("SELECT file, stamp, sighting FROM sightings")?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// Writes in one short transaction, or not at all if there is nothing new.
    pub(super) fn update(&mut self, mut update: Update) -> Result<(), Error> {
        let news = update.verdicts.len() + update.files.len() + update.sightings.len();
        if news == 0 && update.refreshed.is_empty() {
            return Ok(());
        }
        // In key order, each insert lands on the page of the one before.
        update.verdicts.sort_unstable_by_key(|(key, _)| *key);
        update.sightings.sort_unstable();
        let (family, now) = (self.family, now());
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        {
            let mut statement =
                transaction.prepare("DELETE FROM verdicts WHERE family = ? AND key = ?")?;
            for key in &update.dropped_verdicts {
                statement.execute(params![family, key])?;
            }
            statement = transaction.prepare("DELETE FROM files WHERE path = ?")?;
            for path in &update.dropped_files {
                statement.execute([path])?;
            }
            statement =
                transaction.prepare("UPDATE verdicts SET used = ? WHERE family = ? AND key = ?")?;
            for key in &update.refreshed {
                statement.execute(params![now, family, key])?;
            }
            if update.evict {
                transaction.execute(
                    "DELETE FROM verdicts WHERE used < ?1 OR family IN (
                         SELECT family FROM verdicts WHERE family != ?2
                         GROUP BY family ORDER BY max(used) DESC LIMIT -1 OFFSET ?3)",
                    [now - KEEP_FOR, family, FAMILIES - 1],
                )?;
            }
            statement =
                transaction.prepare("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)")?;
            for (key, row) in &update.verdicts {
                statement.execute(params![family, key, row.changes, row.findings, row.used])?;
            }
            statement = transaction.prepare("INSERT OR REPLACE INTO files VALUES (?, ?, ?)")?;
            for (path, row) in &update.files {
                statement.execute(params![path, row.stamp, row.content])?;
            }
            statement = transaction.prepare("DELETE FROM sightings WHERE file = ?")?;
            for file in &update.dropped_sightings {
                statement.execute([file])?;
            }
            statement = transaction.prepare("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?)")?;
            for &row in &update.sightings {
                statement.execute(row)?;
            }
        }
        Ok(transaction.commit()?)
    }
}

pub(super) fn statistics(path: &Path) -> Result<Statistics, Error> {
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    pending_schema(&connection)?;
    let sql = "SELECT (SELECT count(*) FROM verdicts), (SELECT count(*) FROM files)";
    let (verdicts, files) = connection.query_row(sql, [], |row| row.try_into())?;
    Ok(Statistics { verdicts, files, bytes: path.metadata()?.len() })
}

/// Seconds since 1970.
pub(super) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, Error> {
    // An absolute path cannot be taken for a `file:` address.
    let path = std::path::absolute(path)?;
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

fn pending_schema(
    connection: &Connection,
) -> Result<&'static [(&'static str, &'static str)], Error> {
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    usize::try_from(version).ok().and_then(|version| SCHEMA.get(version..)).ok_or(Error::Newer)
}

fn verdict_row(row: &Row) -> rusqlite::Result<VerdictRow> {
    Ok(VerdictRow { changes: row.get(0)?, findings: row.get(1)?, used: row.get(2)? })
}

fn file_row(row: &Row) -> rusqlite::Result<FileRow> {
    Ok(FileRow { stamp: row.get(0)?, content: row.get(1)? })
}
