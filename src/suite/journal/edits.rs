//! What the journal knows of the files that have been rewritten.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use blake3::Hash;
use rusqlite::params;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::database::JournalError;
use super::{Journal, history, key, name_and_content};
use crate::pipeline::Finding;
use crate::suite::{Mending, git};

/// Where an earlier text of a file is. The journal stores this by the order of the variants.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::suite) enum StoredText {
    /// In the table `originals`, under this hash, where version 1 of the journal put it.
    Table([u8; 32]),
    /// A length shows a file that git only took for unchanged.
    Git {
        object: String,
        length: Option<usize>,
    },
    History {
        file: String,
        offset: u64,
        length: u64,
        checksum: u32,
    },
}

impl StoredText {
    pub(super) fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap_or_default()
    }

    pub(super) fn decode(bytes: Vec<u8>) -> Result<Self, JournalError> {
        postcard::from_bytes(&bytes).map_err(|_| JournalError::Unreadable)
    }
}

#[derive(Clone)]
pub(in crate::suite) struct FileEdit {
    pub name: PathBuf,
    /// What the file has been given.
    pub content: Hash,
    /// None once the migrated test has passed.
    pub original: Option<StoredText>,
    pub findings: Vec<Finding>,
    pub repairs: Vec<Mending>,
}

pub(super) fn encode_list(list: &[impl Serialize]) -> Option<String> {
    if list.is_empty() { None } else { serde_json::to_string(list).ok() }
}

fn decode_list<T: DeserializeOwned>(json: Option<String>) -> Result<Vec<T>, JournalError> {
    json.map_or(Ok(Vec::new()), |it| {
        serde_json::from_str(&it).map_err(|_| JournalError::Unreadable)
    })
}

impl Journal {
    /// The edits of each file, the oldest first.
    pub(in crate::suite) fn edits(&self) -> BTreeMap<PathBuf, Vec<FileEdit>> {
        self.enter_history();
        let sql = "SELECT name, content, original, findings, repairs FROM edits ORDER BY rowid";
        let edits = self.rows(sql, [], |row| {
            let (name, content) = name_and_content(row)?;
            let original = row.get::<_, Option<_>>(2)?.map(StoredText::decode).transpose()?;
            let (findings, repairs) = (decode_list(row.get(3)?)?, decode_list(row.get(4)?)?);
            Ok(FileEdit { name, content, original, findings, repairs })
        });
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        edits.into_iter().for_each(|edit| by_name.entry(edit.name.clone()).or_default().push(edit));
        by_name
    }

    /// Stores the originals and findings that these edits have now.
    pub(in crate::suite) fn update_edits(&self, edits: &[FileEdit]) {
        let sql = "INSERT INTO edits VALUES (?1, ?2, 0, ?3, ?4, NULL)
                   ON CONFLICT DO UPDATE SET original = ?3, findings = ?4";
        self.write(|connection| {
            for FileEdit { name, content, original, findings, .. } in edits {
                let original = original.as_ref().map(StoredText::encode);
                let row = params![key(name), content.as_bytes(), original, encode_list(findings)];
                connection.prepare_cached(sql)?.execute(row)?;
            }
            Ok(())
        });
    }

    /// The files that this run or, unless `own_only`, a stopped one has changed, each with the text that it first had.
    pub(in crate::suite) fn unreported_changes(
        &self,
        own_only: bool,
    ) -> BTreeMap<PathBuf, StoredText> {
        self.enter_history();
        let sql = "SELECT name, content, former FROM changes
                   WHERE run IN (SELECT id FROM runs WHERE command = ?1 OR NOT ?2) ORDER BY rowid DESC";
        let read =
            |row: &rusqlite::Row| Ok((name_and_content(row)?.0, StoredText::decode(row.get(2)?)?));
        // Of equal keys, the last one stays.
        self.rows(sql, params![self.command.as_bytes(), own_only], read).into_iter().collect()
    }

    /// Makes the changes that stopped runs have made to these files this run's own, which reports them.
    pub(in crate::suite) fn adopt_changes(&self, names: &[PathBuf]) {
        if names.is_empty() {
            return;
        }
        let run = self.run();
        let sql = "UPDATE changes SET run = ?1 WHERE name = ?2 AND run IN (SELECT id FROM runs)";
        self.write(|connection| {
            let mut update = connection.prepare_cached(sql)?;
            names
                .iter()
                .try_for_each(|name| Ok(update.execute(params![run, key(name)]).map(drop)?))
        });
    }

    /// Gives a file that has been moved what the journal knows under its old name.
    pub(in crate::suite) fn follow_move(&self, old: &Path, new: &Path) {
        self.write(|connection| {
            for table in super::VERSIONED_TABLES {
                let sql = format!("UPDATE OR IGNORE {table} SET name = ?2 WHERE name = ?1");
                connection.prepare_cached(&sql)?.execute([key(old), key(new)])?;
            }
            Ok(())
        });
    }

    /// An earlier text of the file `name`, unless it has been lost.
    pub(in crate::suite) fn text(&self, name: &Path, stored: &StoredText) -> Option<Vec<u8>> {
        match stored {
            StoredText::History { file, offset, length, checksum } => {
                let text = self.read_history(file, *offset, *length).ok();
                text.filter(|text| history::checksum(text) == *checksum)
            }
            StoredText::Git { object, length } => {
                let text = git::content(&self.root, name, object).ok();
                text.filter(|text| length.is_none_or(|it| it == text.len()))
            }
            StoredText::Table(content) => {
                let sql = "SELECT bytes FROM originals WHERE content = ?1";
                let text: Option<Vec<u8>> = self.rows(sql, [content], |row| Ok(row.get(0)?)).pop();
                text.filter(|text| blake3::hash(text) == *content)
            }
        }
    }
}
