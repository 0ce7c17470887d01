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
/// How long to wait for another program's lock. After that, the run goes on without the cache.
const PATIENCE: Duration = Duration::from_secs(3);

/// A hash of some content and of the migration that it gets.
pub(super) type VerdictKey = [u8; 32];

/// What a migration makes of some content: whether it changes, and its findings as JSON.
pub(super) struct VerdictRow {
    pub changes: bool,
    pub findings: Option<Vec<u8>>,
    pub used: i64,
}

/// The hash of the content that a file holds while its `stat` data is `stamp`.
#[derive(Clone, Copy)]
pub(super) struct FileRow {
    pub stamp: Stamp,
    pub content: [u8; 32],
}

/// A row of the table `sightings`, which remembers whether a file is a test. It holds a hash of the
/// file's name, a hash of its `stat` data, and the number of its `FileClass`.
pub(super) type ClassRow = (i64, i64, u8);

/// Everything that one run writes.
#[derive(Default)]
pub(super) struct CacheUpdate {
    pub verdicts: Vec<(VerdictKey, VerdictRow)>,
    pub files: Vec<(Vec<u8>, FileRow)>,
    pub classes: Vec<ClassRow>,
    pub refreshed: Vec<VerdictKey>,
    pub dropped_classes: Vec<i64>,
    pub dropped_verdicts: Vec<VerdictKey>,
    pub dropped_files: Vec<Vec<u8>>,
    /// Whether to look for old rows too, which reads the whole table.
    pub evict: bool,
}

#[derive(Debug, Default)]
pub(crate) struct CacheStatistics {
    pub verdicts: i64,
    pub files: i64,
    pub bytes: u64,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum CacheError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("a newer irmigrate wrote it; `irmigrate cache clear` removes it")]
    Newer,
}

impl CacheError {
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

pub(super) struct CacheDatabase {
    connection: Connection,
    /// Identifies the build and the recipe, whose verdicts are kept and evicted together.
    family: i64,
}

impl CacheDatabase {
    pub(super) fn open(path: &Path, family: &Fingerprint) -> Result<Self, CacheError> {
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

    pub(super) fn verdict(&self, key: &VerdictKey) -> Result<Option<VerdictRow>, CacheError> {
        let sql = "SELECT changes, findings, used FROM verdicts WHERE family = ? AND key = ?";
        let mut query = self.connection.prepare_cached(sql)?;
        Ok(query.query_row(params![self.family, key], verdict_row).optional()?)
    }

    pub(super) fn file(&self, path: &[u8]) -> Result<Option<FileRow>, CacheError> {
        let mut query =
            self.connection.prepare_cached("SELECT stamp, content FROM files WHERE path = ?")?;
        Ok(query.query_row([path], file_row).optional()?)
    }

    pub(super) fn verdicts(&self) -> Result<Vec<(VerdictKey, VerdictRow)>, CacheError> {
        let sql = "SELECT changes, findings, used, key FROM verdicts WHERE family = ?";
        let mut query = self.connection.prepare(sql)?;
        let rows = query.query_map([self.family], |row| Ok((row.get(3)?, verdict_row(row)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn files(&self) -> Result<Vec<(Vec<u8>, FileRow)>, CacheError> {
        let mut query = self.connection.prepare("SELECT stamp, content, path FROM files")?;
        let rows = query.query_map([], |row| Ok((row.get(2)?, file_row(row)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub(super) fn classes(&self) -> Result<Vec<ClassRow>, CacheError> {
        let mut query = self.connection.prepare("SELECT file, stamp, sighting FROM sightings")?;
        Ok(query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// Writes in one short transaction, or not at all if there is nothing new.
    pub(super) fn update(&mut self, mut update: CacheUpdate) -> Result<(), CacheError> {
        let news = update.verdicts.len() + update.files.len() + update.classes.len();
        if news == 0 && update.refreshed.is_empty() {
            return Ok(());
        }
        // In key order, each insert lands on the page of the one before.
        update.verdicts.sort_unstable_by_key(|(key, _)| *key);
        update.classes.sort_unstable();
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
            for file in &update.dropped_classes {
                statement.execute([file])?;
            }
            statement = transaction.prepare("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?)")?;
            for &row in &update.classes {
                statement.execute(row)?;
            }
        }
        Ok(transaction.commit()?)
    }
}

pub(super) fn statistics(path: &Path) -> Result<CacheStatistics, CacheError> {
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    pending_schema(&connection)?;
    let sql = "SELECT (SELECT count(*) FROM verdicts), (SELECT count(*) FROM files)";
    let (verdicts, files) = connection.query_row(sql, [], |row| row.try_into())?;
    Ok(CacheStatistics { verdicts, files, bytes: path.metadata()?.len() })
}

/// Seconds since 1970.
pub(super) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, CacheError> {
    // An absolute path cannot be taken for a `file:` address.
    let path = std::path::absolute(path)?;
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

/// The steps of the schema that this database has not had yet.
fn pending_schema(
    connection: &Connection,
) -> Result<&'static [(&'static str, &'static str)], CacheError> {
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    usize::try_from(version).ok().and_then(|version| SCHEMA.get(version..)).ok_or(CacheError::Newer)
}

fn verdict_row(row: &Row) -> rusqlite::Result<VerdictRow> {
    Ok(VerdictRow { changes: row.get(0)?, findings: row.get(1)?, used: row.get(2)? })
}

fn file_row(row: &Row) -> rusqlite::Result<FileRow> {
    Ok(FileRow { stamp: row.get(0)?, content: row.get(1)? })
}
