//! Edits on their way into the database.
//!
//! An entry has to be safe before its file is replaced, and a transaction for each file would slow
//! a plain `apply` by a fifth. So entries are appended to a log, and enter the database together.
//! The log of a killed run is taken in by the next one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use super::Journal;
use super::edits::Row;

/// The version of the format is part of the name. A log is a run's number and then its rows, in postcard's format.
const PREFIX: &str = "pending-1-";

/// The log of this run, which is locked for as long as the run lives.
pub(super) struct Log {
    file: File,
    path: PathBuf,
    rows: Vec<Row>,
}

impl Log {
    fn create(folder: &Path, run: i64) -> io::Result<Self> {
        let (file, path) = tempfile::Builder::new().prefix(PREFIX).tempfile_in(folder)?.keep()?;
        file.lock()?;
        let mut log = Self { file, path, rows: Vec::new() };
        log.append(&run)?;
        Ok(log)
    }

    fn append(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        self.file.write_all(&postcard::to_stdvec(value).map_err(io::Error::other)?)
    }
}

pub(super) fn logs_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let logs =
        entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
    logs.map(|entry| entry.path())
}

/// A last row that is cut short is that of a file which has not been replaced.
fn read(bytes: &[u8]) -> postcard::Result<(i64, Vec<Row>)> {
    let ((run, mut rest), mut rows) = (postcard::take_from_bytes(bytes)?, Vec::new());
    loop {
        match postcard::take_from_bytes(rest) {
            Ok((row, after)) => {
                rows.push(row);
                rest = after;
            }
            Err(postcard::Error::DeserializeUnexpectedEnd) => return Ok((run, rows)),
            Err(error) => return Err(error),
        }
    }
}

impl Journal {
    /// Returns the row if the log cannot take it.
    pub(super) fn log(&self, row: Row) -> Result<(), Row> {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        if pending.is_none() {
            let run = self.write(|_, run| Ok(run));
            *pending = run.and_then(|run| Log::create(&self.folder(), run).ok());
        }
        let Some(log) = &mut *pending else { return Err(row) };
        if log.append(&row).is_err() {
            // Nothing may follow a row that is cut short.
            drop(pending);
            self.take_in_own_log();
            return Err(row);
        }
        log.rows.push(row);
        Ok(())
    }

    pub(in crate::suite) fn take_in_own_log(&self) {
        let log = self.pending.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some(Log { file: _locked, path, rows }) = log else { return };
        if self
            .write(|connection, run| rows.iter().try_for_each(|it| it.save(connection, run)))
            .is_some()
        {
            let _ = fs::remove_file(path);
        }
    }

    pub(super) fn take_in_logs_of_killed_runs(&self) {
        for path in logs_in(&self.folder()) {
            let Some(mut locked) = File::open(&path).ok().filter(|it| it.try_lock().is_ok()) else {
                continue;
            };
            // It is empty until its run has locked it.
            let mut bytes = Vec::new();
            let Ok(1..) = locked.read_to_end(&mut bytes) else { continue };
            let database = &mut self.state().database;
            let (run, rows) = read(&bytes).unwrap_or_else(|_| {
                database.warnings.push(format!(
                    "the journal's log {} is damaged, so the findings and originals of a stopped run are lost",
                    path.display()
                ));
                Default::default()
            });
            let saved = database.with(true, |connection, _| {
                let transaction = connection.transaction()?;
                rows.iter().try_for_each(|row| row.save(&transaction, run))?;
                Ok(transaction.commit()?)
            });
            if saved.is_some() {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Edit, Original};
    use super::*;

    #[test]
    fn the_edits_of_a_killed_run_reach_the_next_and_those_of_a_living_one_stay_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let killed = Journal::new(folder.path(), "apply");
        let edit = Edit {
            name: "a.ll".into(),
            content: blake3::hash(b"new"),
            original: Some(Original::InGit { object: "12ab".to_owned(), length: Some(3) }),
            findings: Vec::new(),
            is_unreported: true,
        };
        assert!(killed.log(edit.row()).is_ok());
        assert!(Journal::new(folder.path(), "test").edits(false).is_empty());

        let path = logs_in(&killed.folder()).next().unwrap();
        drop(killed);
        File::options().append(true).open(&path).unwrap().write_all(b"\x04b.").unwrap();
        let next = Journal::new(folder.path(), "apply");
        let edits = next.edits(true);
        assert_eq!(
            edits.iter().map(|it| (&it.name, it.content)).collect::<Vec<_>>(),
            [(&edit.name, edit.content)]
        );
        assert!(next.take_warnings().is_empty() && !path.exists());
    }
}
