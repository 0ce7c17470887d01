//! The history: the former text of each file that a command has replaced.
//!
//! A text has to be safe before its file is replaced, and a plain `apply` must not slow down for it.
//! So each command appends to a file of its own, with one write for each entry and no compression.
//! The entries get into the database only when a later step needs them.

use std::fs::{self, File};
use std::io::{self, BufReader, IoSlice, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::database::JournalError;
use super::edits::{StoredText, encode_list};
use super::{Journal, files_named, key, microseconds};
use crate::engine::{cache, disk};
use crate::pipeline::Finding;
use crate::suite::Mending;

/// The version of the format is part of the name. A file is a row of entries. Each is the length of
/// its header in four bytes, the header in postcard's format, and the former text.
const PREFIX: &str = "history-2-";

#[derive(Serialize, Deserialize)]
struct HistoryHeader {
    run: i64,
    name: Vec<u8>,
    /// That of the new text.
    content: [u8; 32],
    findings: Option<String>,
    repairs: Option<String>,
    /// These two are of the former text.
    length: u64,
    checksum: u32,
}

#[derive(Default)]
pub(super) struct HistoryWriter {
    /// This run's file, with the length of its whole entries.
    file: Option<(File, u64)>,
    has_no_undo: bool,
    /// Holds the history of this one command, if the journal's folder cannot.
    temporary: Option<TempDir>,
}

pub(super) fn checksum(text: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(text);
    crc.sum()
}

fn create_in(folder: &Path) -> io::Result<File> {
    let prefix = format!("{PREFIX}{:020}-", microseconds());
    let mut builder = tempfile::Builder::new();
    Ok(builder.prefix(&prefix).append(true).tempfile_in(folder)?.keep()?.0)
}

fn append(file: &mut File, mut parts: &mut [IoSlice]) -> io::Result<()> {
    while !parts.is_empty() {
        match file.write_vectored(parts)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => IoSlice::advance_slices(&mut parts, written),
        }
    }
    Ok(())
}

impl Journal {
    fn writer(&self) -> MutexGuard<'_, HistoryWriter> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores the text `old` of a file that is about to get `new`. If this fails, it must not get it.
    pub(in crate::suite) fn note_change(
        &self,
        name: &Path,
        [old, new]: [&[u8]; 2],
        findings: &[Finding],
        repairs: &[Mending],
    ) -> io::Result<()> {
        let header = HistoryHeader {
            run: self.run(),
            name: key(name).to_vec(),
            content: blake3::hash(new).into(),
            findings: encode_list(findings),
            repairs: encode_list(repairs),
            length: old.len() as u64,
            checksum: checksum(old),
        };
        let header = postcard::to_stdvec(&header).map_err(io::Error::other)?;
        let size = (header.len() as u32).to_le_bytes();

        let mut writer = self.writer();
        if writer.file.is_none() && !writer.has_no_undo {
            let folder = self.folder();
            let file = cache::prepare_folder(&folder).and_then(|()| create_in(&folder));
            let file = file.or_else(|error| {
                self.warn(format!(
                    "cannot write in {}, so there will be no undo: {error}",
                    folder.display()
                ));
                writer.has_no_undo = true;
                create_in(writer.temporary.insert(tempfile::tempdir()?).path())
            });
            writer.file = file.ok().map(|file| (file, 0));
        }
        let has_no_undo = writer.has_no_undo;
        let Some((file, length)) = &mut writer.file else { return Ok(()) };
        match append(file, &mut [&size, &header[..], old].map(IoSlice::new)) {
            Ok(()) => *length += (size.len() + header.len() + old.len()) as u64,
            Err(error) => {
                // Nothing may follow an entry that is cut short.
                if file.set_len(*length).is_err() {
                    writer.file = None;
                }
                if !has_no_undo {
                    return Err(io::Error::other(format!(
                        "its text cannot be kept for `undo`: {error}"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Replaces a file that must have the text `old`, once `undo` can bring that back.
    pub(in crate::suite) fn replace_file(
        &self,
        name: &Path,
        [old, new]: [&[u8]; 2],
        findings: &[Finding],
        repairs: &[Mending],
    ) -> io::Result<()> {
        replace_if_unchanged(&self.root.join(name), [old, new], || {
            self.note_change(name, [old, new], findings, repairs)
        })
    }

    pub(super) fn close_history(&self) {
        let mut writer = self.writer();
        if !writer.has_no_undo {
            writer.file = None;
        }
    }

    fn history_folder(&self) -> PathBuf {
        self.writer().temporary.as_ref().map_or_else(|| self.folder(), |it| it.path().to_owned())
    }

    /// Each with its length, the oldest first.
    pub(super) fn history_files(&self) -> Vec<(PathBuf, u64)> {
        let paths = files_named(&self.history_folder(), PREFIX).into_iter();
        paths.filter_map(|path| Some((path.clone(), fs::metadata(path).ok()?.len()))).collect()
    }

    pub(super) fn read_history(&self, file: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut text) = (File::open(self.history_folder().join(file))?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(length).read_to_end(&mut text)?;
        Ok(text)
    }

    /// Brings the tables `changes` and `edits` up to date with the history's files.
    pub(super) fn enter_history(&self) {
        let files = self.history_files();
        if !files.is_empty() {
            self.write(|it| files.iter().try_for_each(|(path, length)| enter(it, path, *length)));
        }
    }

    /// Removes the oldest files until the rest fit in `most` bytes, but never the newest. Says whether any went.
    pub(super) fn cut_history_to(&self, most: u64) -> bool {
        let mut files = self.history_files();
        let mut total = files.pop().map_or(0, |(_, length)| length);
        files.reverse();
        files.retain(|(_, length)| {
            total += length;
            total > most
        });
        for (path, _) in &files {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            self.write(|it| Ok(it.execute("DELETE FROM changes WHERE instr(former, ?1)", [name])?));
            let _ = fs::remove_file(path);
        }
        !files.is_empty()
    }
}

/// `before_writing` may still forbid it.
pub(super) fn replace_if_unchanged(
    path: &Path,
    [old, new]: [&[u8]; 2],
    before_writing: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = Vec::new();
    let found = disk::read(path, &mut buffer)?;
    if found.bytes != old {
        return Err(io::Error::other("another program changed it during the run"));
    }
    found.may_be_replaced()?;
    before_writing()?;
    disk::replace(path, &found, new)
}

/// Enters the whole entries that are new. One that is cut short is of a file that was not replaced.
fn enter(connection: &Connection, path: &Path, file_length: u64) -> Result<(), JournalError> {
    let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let sql = "SELECT length FROM logs WHERE name = ?1";
    let entered: Option<i64> =
        connection.prepare_cached(sql)?.query_row([&file], |row| row.get(0)).optional()?;
    let mut end = entered.unwrap_or(0) as u64;
    let Some(opened) = File::open(path).ok().filter(|_| end < file_length) else { return Ok(()) };
    let mut reader = BufReader::with_capacity(1024, opened);
    while let Some((header, offset)) = read_header(&mut reader, end)
        && offset.saturating_add(header.length) <= file_length
    {
        let HistoryHeader { run, name, content, findings, repairs, length, checksum } = header;
        end = offset + length;
        let former = StoredText::History { file: file.clone(), offset, length, checksum }.encode();
        // If the former text is itself an edit that no test has confirmed, its original stays the original.
        let sql = "SELECT content, original FROM edits WHERE name = ?1 AND original IS NOT NULL";
        let mut unconfirmed = connection.prepare_cached(sql)?;
        let unconfirmed = unconfirmed.query_map([&name], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut unconfirmed: Vec<([u8; 32], Vec<u8>)> = unconfirmed.collect::<Result<_, _>>()?;
        if !unconfirmed.is_empty() {
            let former =
                blake3::Hasher::new().update_reader((&mut reader).take(length))?.finalize();
            unconfirmed.retain(|(content, _)| former == *content);
        }
        let original = unconfirmed.first().map_or(&former, |(_, original)| original);
        connection
            .prepare_cached("INSERT OR REPLACE INTO edits VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?
            .execute(params![name, content, run, original, findings, repairs])?;
        connection
            .prepare_cached("INSERT INTO changes VALUES (?1, ?2, ?3, ?4, 0)")?
            .execute(params![name, content, run, former])?;
    }
    connection.execute("INSERT OR REPLACE INTO logs VALUES (?1, ?2)", params![file, end as i64])?;
    Ok(())
}

/// The header at `offset`, and where its text begins.
fn read_header(reader: &mut BufReader<File>, offset: u64) -> Option<(HistoryHeader, u64)> {
    let (mut size, mut header) = ([0; 4], Vec::new());
    reader.seek(SeekFrom::Start(offset)).and_then(|_| reader.read_exact(&mut size)).ok()?;
    let size = u64::from(u32::from_le_bytes(size));
    reader.take(size).read_to_end(&mut header).ok()?;
    Some((postcard::from_bytes(&header).ok()?, offset + 4 + size))
}
