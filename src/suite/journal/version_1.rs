//! Takes in what version 1 of the journal has left: its conclusions, and the files of its killed runs.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use rusqlite::{Connection, params};

use super::database::JournalError;
use super::history::replace_if_unchanged;
use super::verdicts::{Proposal, save_conclusion, save_recording};
use super::{Journal, files_named, unpack};
use crate::engine::disk;
use crate::suite::lit::Observation;

type Bytes = Vec<u8>;
/// A pending repair, the proposal, the test's inputs, and the run in which it last passed.
type Evidence =
    (Option<(Bytes, Bytes)>, Option<Bytes>, Vec<(Bytes, [u8; 32])>, Option<Observation>);
/// A row of `edits`: its name, content, original and findings.
type PendingEdit = (Bytes, [u8; 32], Option<Bytes>, Option<String>);
/// The root, and for each file its name, its own text and the content that took its place.
type DisplacedFiles = (Bytes, Vec<(Bytes, Bytes, [u8; 32])>);

pub(super) fn convert_conclusions(connection: &Connection) -> Result<(), JournalError> {
    let mut query =
        connection.prepare("SELECT name, content, is_red, summary, evidence FROM conclusions_1")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let (name, content, summary): (Bytes, [u8; 32], String) =
            (row.get(0)?, row.get(1)?, row.get(3)?);
        let (_, text, inputs, before): Evidence =
            unpack(&row.get::<_, Bytes>(4)?).unwrap_or_default();
        let proposal = text.map(|text| Proposal { text, loss: None, inputs });
        save_conclusion(connection, (&name, &content, row.get(2)?, &summary), proposal.as_ref())?;
        if let Some(before) = before {
            save_recording(connection, &name, &content, None, &before)?;
        }
    }
    drop(rows);
    drop(query);
    Ok(connection.execute_batch("DROP TABLE conclusions_1")?)
}

/// What a dead run has left in a file. A living one holds its lock, and has not taken it while the file is empty.
fn read_if_abandoned(path: &Path) -> Option<Bytes> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.try_lock().ok()?;
    file.read_to_end(&mut bytes).ok().filter(|length| *length > 0).map(|_| bytes)
}

impl Journal {
    pub(super) fn recover_from_version_1(&self) {
        type Recovery = fn(&Journal, &Path, &[u8]) -> bool;
        let recoveries: [(_, Recovery); 2] =
            [("pending-1-", Self::enter_pending_edits), ("displaced-1-", Self::put_back_displaced)];
        for (prefix, recover) in recoveries {
            for path in files_named(&self.folder(), prefix) {
                if read_if_abandoned(&path).is_some_and(|bytes| recover(self, &path, &bytes)) {
                    let _ = fs::remove_file(path);
                }
            }
        }
    }

    /// The file is a run's number and then its edits. One that is cut short was never made.
    fn enter_pending_edits(&self, _: &Path, bytes: &[u8]) -> bool {
        let Ok((run, edits)) = postcard::take_from_bytes::<i64>(bytes) else { return true };
        let entered = self.write(|connection| {
            let mut rest = edits;
            while let Ok((edit, after)) = postcard::take_from_bytes::<PendingEdit>(rest) {
                let (name, content, original, findings) = edit;
                let sql = "INSERT OR REPLACE INTO edits VALUES (?1, ?2, ?3, ?4, ?5, NULL)";
                connection.execute(sql, params![name, content, run, original, findings])?;
                let sql = "INSERT INTO changes SELECT ?1, ?2, ?3, ?4, 0 WHERE ?4 IS NOT NULL";
                connection.execute(sql, params![name, content, run, original])?;
                rest = after;
            }
            Ok(())
        });
        entered.is_some()
    }

    /// That release put other versions in the places of tests while lit ran them. Says whether every
    /// text is safe in the tree again.
    fn put_back_displaced(&self, copy: &Path, bytes: &[u8]) -> bool {
        let Some((written_in, files)) = unpack::<DisplacedFiles>(bytes) else {
            // It is cut short only if no file was displaced.
            self.warn(format!(
                "{} is damaged, so a test may be as a stopped run has left it",
                copy.display()
            ));
            return true;
        };
        let mut is_done = true;
        for (name, own, stranger) in files {
            let name = name.to_path_lossy();
            let (path, shown) = (self.root.join(&name), name.display());
            let present = fs::read(&path).unwrap_or_default();
            if present == own || !self.is_inside(&name) && written_in != super::key(&self.root) {
                continue;
            }
            let result = if blake3::hash(&present) == stranger {
                replace_if_unchanged(&path, [&present, &own], || Ok(())).map(|()| {
                    format!("{shown} has the text again that a killed run had moved aside")
                })
            } else {
                let is_free =
                    |it: &std::path::PathBuf| fs::read(it).ok().is_none_or(|text| text == own);
                let beside = std::iter::successors(Some(path), |it| {
                    Some(it.with_added_extension("displaced"))
                });
                let beside = beside.skip(1).find(is_free).unwrap_or_default();
                disk::create(&beside, |file| file.write_all(&own)).map(|()| {
                    format!("{shown} has changed since a killed run moved its text aside, so that text is now in {}", beside.display())
                })
            };
            is_done &= result.is_ok();
            self.warn(result.unwrap_or_else(|error| {
                format!(
                    "{shown} cannot get back the text that a killed run has left in {}: {error}",
                    copy.display()
                )
            }));
        }
        is_done
    }
}
