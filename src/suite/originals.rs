//! The files that have been migrated, in this run or an earlier one, each with its original.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::changes::find;
use super::git;
use super::journal::{Conclusion, FileEdit, Journal, StoredText};
use super::lit::TestList;
use crate::engine::{EngineRun, FileStatus};

pub(super) struct Originals<'a> {
    journal: &'a Journal,
    /// By name.
    texts: BTreeMap<PathBuf, StoredText>,
    /// The edit behind each of the journal's files, and whether the file is still as that left it.
    pub edits: BTreeMap<PathBuf, (FileEdit, bool)>,
    /// The files that did not exist at the revision of `--since`.
    pub added: BTreeSet<PathBuf>,
}

impl<'a> Originals<'a> {
    /// Those of the edits that no passing test has confirmed yet. `run` gets their findings.
    pub fn of_journal(journal: &'a Journal, run: &mut EngineRun) -> Self {
        let edits = journal.edits().into_par_iter().filter_map(|(name, mut edits)| {
            if edits.iter().all(|edit| edit.original.is_none()) {
                return None;
            }
            let present = fs::read(journal.root().join(&name)).ok()?;
            let content = blake3::hash(&present);
            let written = edits.iter().position(|edit| edit.content == content);
            let edit = edits.swap_remove(written.unwrap_or(edits.len() - 1));
            // An edit by hand does not cost the original, unless it has brought that back.
            let original = edit.original.as_ref()?;
            let is_edited = written.is_some() || journal.text(&name, original)? != present;
            is_edited.then_some((name, (edit, written.is_some())))
        });
        let edits: BTreeMap<PathBuf, (FileEdit, bool)> = edits.collect();
        for (name, (edit, _)) in edits.iter().filter(|(_, (_, is_as_written))| *is_as_written) {
            if let Some(result) = find(run, name).filter(|it| it.status == FileStatus::Unchanged) {
                result.findings = edit.findings.clone();
            }
        }
        let texts = edits
            .iter()
            .filter_map(|(name, (edit, _))| Some((name.clone(), edit.original.clone()?)));
        Self { journal, texts: texts.collect(), edits, added: BTreeSet::new() }
    }

    /// The files that differ from what git has at `revision`.
    pub fn since(journal: &'a Journal, revision: &str) -> io::Result<Self> {
        let (mut texts, mut added) = (BTreeMap::new(), BTreeSet::new());
        for (name, object) in git::changed_since(journal.root(), revision)? {
            match object {
                Some(object) => drop(texts.insert(name, StoredText::Git { object, length: None })),
                None => drop(added.insert(name)),
            }
        }
        Ok(Self { journal, texts, edits: BTreeMap::new(), added })
    }

    pub fn names(&self) -> impl Iterator<Item = &PathBuf> {
        self.texts.keys()
    }

    pub fn has(&self, name: &Path) -> bool {
        self.texts.contains_key(name)
    }

    pub fn text(&self, name: &Path) -> Option<Vec<u8>> {
        self.journal.text(name, self.texts.get(name)?)
    }
}

/// Finds the tests that have been moved since the journal last saw them: by their content, or else
/// by their file name and most of their lines.
pub(super) fn follow_moves(
    journal: &Journal,
    list: &TestList,
    last: &mut BTreeMap<PathBuf, Conclusion>,
) {
    let (edits, recorded) = (journal.edits(), journal.recorded_tests());
    let contents =
        edits.iter().flat_map(|(name, edits)| edits.iter().map(move |it| (name, it.content)));
    let contents = contents.chain(recorded.iter().map(|(name, content)| (name, *content)));
    let gone = Vec::from_iter(contents.filter(|(name, _)| !journal.root().join(name).exists()));
    if gone.is_empty() {
        return;
    }
    let by_content: HashMap<_, _> = gone.iter().map(|&(name, content)| (content, name)).collect();
    let mut by_file_name = HashMap::<_, BTreeSet<_>>::new();
    gone.iter()
        .for_each(|(name, _)| _ = by_file_name.entry(name.file_name()).or_default().insert(*name));
    let old_text = |name: &PathBuf| {
        let original =
            edits.get(name).and_then(|it| journal.text(name, it.last()?.original.as_ref()?));
        original.or_else(|| journal.recording(name, [*recorded.get(name)?; 2])?.text)
    };
    let is_known = |name: &PathBuf| {
        edits.contains_key(name) || recorded.contains_key(name) || last.contains_key(name)
    };
    for new in Vec::from_iter(list.files.keys().filter(|name| !is_known(name))) {
        let Ok(text) = fs::read(journal.root().join(new)) else { continue };
        let is_alike = |old: &&PathBuf| {
            let (lines, old) =
                (BTreeSet::from_iter(text.lines()), old_text(old).unwrap_or_default());
            2 * old.lines().filter(|line| lines.contains(line)).count() > old.lines().count()
        };
        let alike = || by_file_name.get(&new.file_name())?.iter().copied().find(is_alike);
        if let Some(old) = by_content.get(&blake3::hash(&text)).copied().or_else(alike) {
            journal.follow_move(old, new);
            let moved = last.remove(old);
            last.extend(moved.map(|conclusion| (new.clone(), conclusion)));
        }
    }
}
