//! `undo`: gives files the text that the last command replaced.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use blake3::Hash;
use rusqlite::params;

use super::edits::StoredText;
use super::history::replace_if_unchanged;
use super::{Journal, VERSIONED_TABLES, key, name_and_content};
use crate::suite::index::{lies_under, resolve};

/// What taking back one command has come to.
#[derive(Debug, Default)]
pub(crate) struct Undone {
    pub restored: Vec<PathBuf>,
    /// Each with the reason.
    pub left: Vec<(PathBuf, String)>,
    /// Those that could not be written, each with the error.
    pub failed: Vec<(PathBuf, String)>,
}

/// One time that a file was replaced.
struct Replacement {
    content: Hash,
    former: StoredText,
    is_left: bool,
}

impl Journal {
    /// Takes back the last command that has anything left to take back under `paths`, which are
    /// absolute and in order. No paths stand for all. A file that is left is named only once, so that
    /// it does not bar the way to earlier commands, but it is restored if a later call finds it fit.
    pub fn undo(&self, paths: &[PathBuf]) -> Option<Undone> {
        self.enter_history();
        let sql = "SELECT run FROM changes GROUP BY run ORDER BY max(rowid) DESC";
        let runs: Vec<i64> = self.rows(sql, [], |row| Ok(row.get(0)?));
        runs.into_iter().find_map(|run| self.undo_run(run, paths))
    }

    /// The files of which `undo` could still take an edit back.
    pub fn changed_files(&self) -> Vec<PathBuf> {
        let sql = "SELECT name, content FROM changes GROUP BY name";
        self.rows(sql, [], |row| Ok(name_and_content(row)?.0))
    }

    fn undo_run(&self, run: i64, paths: &[PathBuf]) -> Option<Undone> {
        let sql =
            "SELECT name, content, former, is_left FROM changes WHERE run = ?1 ORDER BY rowid DESC";
        let mut files = BTreeMap::<PathBuf, Vec<Replacement>>::new();
        for (name, replacement) in self.rows(sql, [run], |row| {
            let ((name, content), former) =
                (name_and_content(row)?, StoredText::decode(row.get(2)?)?);
            Ok((name, Replacement { content, former, is_left: row.get(3)? }))
        }) {
            files.entry(name).or_default().push(replacement);
        }
        files.retain(|name, _| paths.is_empty() || lies_under(&resolve(&self.root, name), paths));

        let (mut undone, mut done) = (Undone::default(), Vec::new());
        for (name, replacements) in &files {
            let path = self.root.join(name);
            let texts = match self.is_inside(name) || !paths.is_empty() {
                true => self.present_and_former(name, replacements),
                false => Err("it lies outside the tree, so it has to be named".to_owned()),
            };
            match texts {
                Ok([present, former]) if present == former => done.push(name),
                Ok([present, former]) => {
                    match replace_if_unchanged(&path, [&present, &former], || Ok(())) {
                        Ok(()) => {
                            undone.restored.push(name.clone());
                            done.push(name);
                        }
                        Err(error) => undone.failed.push((name.clone(), error.to_string())),
                    }
                }
                Err(_) if replacements[0].is_left && paths.is_empty() => {}
                Err(reason) => undone.left.push((name.clone(), reason)),
            }
        }
        if undone.restored.is_empty() && undone.left.is_empty() && undone.failed.is_empty() {
            return None;
        }
        self.write(|connection| {
            for &name in &done {
                for (table, it) in VERSIONED_TABLES
                    .iter()
                    .flat_map(|table| files[name].iter().map(move |it| (table, it)))
                {
                    let sql = format!("DELETE FROM {table} WHERE name = ?1 AND content = ?2");
                    connection
                        .prepare_cached(&sql)?
                        .execute(params![key(name), it.content.as_bytes()])?;
                }
                let sql = "DELETE FROM changes WHERE run = ?1 AND name = ?2";
                connection.prepare_cached(sql)?.execute(params![run, key(name)])?;
            }
            for (name, _) in &undone.left {
                let sql = "UPDATE changes SET is_left = 1 WHERE run = ?1 AND name = ?2";
                connection.prepare_cached(sql)?.execute(params![run, key(name)])?;
            }
            Ok(())
        });
        Some(undone)
    }

    /// A journal that came with a clone has no say about files outside it, or in git's own folder.
    pub(super) fn is_inside(&self, name: &Path) -> bool {
        let is_plain =
            |part| matches!(part, Component::Normal(it) if !it.eq_ignore_ascii_case(".git"));
        let path = self.root.join(name);
        name.components().all(is_plain) && path.canonicalize().ok().is_none_or(|real| real == path)
    }

    /// The text of a file, and the one that it had before `replacements`, the newest of which is first.
    fn present_and_former(
        &self,
        name: &Path,
        replacements: &[Replacement],
    ) -> Result<[Vec<u8>; 2], String> {
        let present =
            fs::read(self.root.join(name)).map_err(|error| format!("cannot read it: {error}"))?;
        let formers: Option<Vec<_>> =
            replacements.iter().map(|it| self.text(name, &it.former)).collect();
        let formers = formers.ok_or("its former text is lost")?;
        let mut text = &present;
        for (index, replacement) in replacements.iter().enumerate() {
            // A killed command may have noted a change that it never made, and git may have taken one back.
            if blake3::hash(text) == replacement.content {
                text = &formers[index];
            } else if !formers[index..].contains(text) {
                return Err("it has changed since".to_owned());
            }
        }
        let text = text.clone();
        Ok([present, text])
    }
}
