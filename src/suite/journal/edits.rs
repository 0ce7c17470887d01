//! What the journal knows of the files that `apply` has rewritten.

use std::path::{Path, PathBuf};

use blake3::Hash;
use rusqlite::{Connection, OptionalExtension, params};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::database::Error;
use super::{Journal, hash_of, key, name_of};
use crate::pipeline::Finding;
use crate::suite::git;

/// Where a file is as it was before it was migrated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::suite) enum Original {
    /// In the table of originals, under this hash.
    Stored([u8; 32]),
    /// In git, under this name. Its length shows a file that git only took for unchanged.
    InGit {
        object: String,
        length: Option<usize>,
    },
    InMemory(Vec<u8>),
}

pub(in crate::suite) struct Edit {
    pub name: PathBuf,
    /// What the file has been given.
    pub content: Hash,
    /// None once the migrated test has passed.
    pub original: Option<Original>,
    pub findings: Vec<Finding>,
    /// Whether the run that made it has not yet reported it.
    pub is_unreported: bool,
}

/// The files with an original from an earlier run.
pub(super) fn unsettled_names(connection: &Connection) -> Result<FxHashSet<Vec<u8>>, Error> {
    let mut query = connection.prepare("SELECT name FROM edits WHERE original IS NOT NULL")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn decode(original: &[u8]) -> Result<Original, Error> {
    postcard::from_bytes(original).map_err(|_| Error::Unreadable)
}

impl Journal {
    /// Notes that the file `name` is about to get the bytes `new`. If its `old` bytes are themselves a
    /// migration that no test has confirmed, the original of that one stays, and is returned.
    pub(in crate::suite) fn note_edit(
        &self,
        name: &Path,
        old: &[u8],
        new: &[u8],
        findings: &[Finding],
    ) -> Option<Original> {
        let unsettled =
            self.unsettled.get_or_init(|| self.read(unsettled_names).unwrap_or_default());
        let earlier =
            unsettled.contains(key(name)).then(|| blake3::hash(old)).and_then(|content| {
                self.read(|connection| {
                    let sql = "SELECT original FROM edits WHERE name = ?1 AND content = ?2";
                    let found: Option<Option<Vec<u8>>> = connection
                        .prepare_cached(sql)?
                        .query_row(params![key(name), content.as_bytes()], |row| row.get(0))
                        .optional()?;
                    found.flatten().as_deref().map(decode).transpose()
                })?
            });
        let in_git = || {
            let object = self.tracked().get(name)?.clone();
            Some(Original::InGit { object, length: Some(old.len()) })
        };
        let held = earlier.clone().or_else(in_git);
        let stored = held.is_none().then(|| blake3::hash(old));
        let original = held.or(stored.map(|content| Original::Stored(content.into())));
        let edit = Edit {
            name: name.to_owned(),
            content: blake3::hash(new),
            original,
            findings: findings.to_vec(),
            is_unreported: true,
        };
        // An original in full goes straight into the database, to be written only once.
        let unlogged = if stored.is_some() { Err(edit.row()) } else { self.log(edit.row()) };
        if let Err(row) = unlogged {
            self.write(|connection, run| {
                if let Some(content) = stored {
                    let sql = "INSERT OR IGNORE INTO originals VALUES (?1, ?2)";
                    connection.prepare_cached(sql)?.execute(params![content.as_bytes(), old])?;
                }
                row.save(connection, run)
            });
        }
        earlier
    }

    /// Every edit or, with `only_unreported`, those of unfinished runs.
    pub(in crate::suite) fn edits(&self, only_unreported: bool) -> Vec<Edit> {
        let edits = self.read(|connection| {
            let sql = "SELECT name, content, original, findings, run IN (SELECT id FROM runs) AS is_unreported
                       FROM edits WHERE is_unreported OR NOT ?1";
            let mut query = connection.prepare(sql)?;
            let (mut rows, mut edits) = (query.query([only_unreported])?, Vec::new());
            while let Some(row) = rows.next()? {
                let findings = row.get::<_, Option<String>>(3)?.map(|json| serde_json::from_str(&json));
                edits.push(Edit {
                    name: name_of(row.get(0)?)?,
                    content: hash_of(row.get(1)?),
                    original: row.get::<_, Option<Vec<u8>>>(2)?.as_deref().map(decode).transpose()?,
                    findings: findings.transpose().map_err(|_| Error::Unreadable)?.unwrap_or_default(),
                    is_unreported: row.get(4)?,
                });
            }
            Ok(edits)
        });
        edits.unwrap_or_default()
    }

    /// Makes these edits the present run's, as they are given.
    pub(in crate::suite) fn restate(&self, edits: &[Edit]) {
        if !edits.is_empty() {
            self.write(|connection, run| {
                edits.iter().try_for_each(|edit| edit.row().save(connection, run))
            });
        }
    }

    /// The bytes of an original, unless they have been lost.
    pub(in crate::suite) fn original(&self, name: &Path, original: &Original) -> Option<Vec<u8>> {
        match original {
            Original::InMemory(bytes) => Some(bytes.clone()),
            Original::InGit { object, length } => git::content(&self.root, name, object)
                .ok()
                .filter(|bytes| length.is_none_or(|it| it == bytes.len())),
            Original::Stored(content) => self.read(|connection| {
                let sql = "SELECT bytes FROM originals WHERE content = ?1";
                match connection
                    .query_row(sql, [content], |row| row.get::<_, Vec<u8>>(0))
                    .optional()?
                {
                    Some(bytes) if blake3::hash(&bytes) != *content => Err(Error::Unreadable),
                    bytes => Ok(bytes),
                }
            })?,
        }
    }
}

/// An edit as the table has it.
#[derive(Serialize, Deserialize)]
pub(super) struct Row {
    name: Vec<u8>,
    content: [u8; 32],
    original: Option<Vec<u8>>,
    findings: Option<String>,
}

impl Edit {
    pub(super) fn row(&self) -> Row {
        Row {
            name: key(&self.name).to_vec(),
            content: self.content.into(),
            original: self.original.as_ref().and_then(|it| postcard::to_stdvec(it).ok()),
            findings: serde_json::to_string(&self.findings)
                .ok()
                .filter(|_| !self.findings.is_empty()),
        }
    }
}

impl Row {
    pub(super) fn save(&self, connection: &Connection, run: i64) -> Result<(), Error> {
        let Self { name, content, original, findings } = self;
        let sql = "INSERT OR REPLACE INTO edits VALUES (?1, ?2, ?3, ?4, ?5)";
        connection.prepare_cached(sql)?.execute(params![name, content, run, original, findings])?;
        Ok(())
    }
}
