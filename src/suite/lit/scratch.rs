//! The temporary folder through which irmigrate talks to its plugin, and the shadow folder in it.
//!
//! The shadow is a view of the whole file system in which some files have another text. The folders
//! on the way to those files are real, and all else in them is a link. So another version of a test
//! runs under its own name, beside its own inputs, and the user's file stays in its place.
#![expect(clippy::disallowed_methods, reason = "no user's file is at stake")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use tempfile::TempDir;

use super::protocol::{PluginAnswer, PluginRequest};
use crate::engine::process::plain;

const PREFIX: &str = "irmigrate-lit-";
const PLUGIN: &str = include_str!("irmigrate_lit.py");
const START: &str = "\
import os, sys
sys.path.append(os.path.dirname(__file__))
import irmigrate_lit
irmigrate_lit.take_over(lit_config)
";

pub(in crate::suite) struct ScratchFolder {
    /// Locked for as long as this command lives.
    _alive: File,
    folder: TempDir,
}

impl ScratchFolder {
    pub fn new() -> io::Result<Self> {
        let parent = plain(&std::env::temp_dir().canonicalize()?).to_owned();
        remove_abandoned(&parent);
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        let mut alive = File::create(folder.path().join("alive"))?;
        alive.lock()?;
        alive.write_all(b"locked")?;
        fs::write(folder.path().join("irmigrate_lit.py"), PLUGIN)?;
        fs::write(folder.path().join("start.site.cfg.py"), START)?;
        fs::create_dir(folder.path().join("answers"))?;
        Ok(Self { _alive: alive, folder })
    }

    /// lit looks for `PREFIX.site.cfg.py` in each folder, so an absolute prefix is found at once.
    pub(super) fn lit_options(&self, with_a_path: bool) -> String {
        let folder = self.folder.path();
        let prefix = format!("--config-prefix={}", folder.join("start").display());
        let words = with_a_path.then(|| folder.display().to_string()).into_iter().chain([prefix]);
        words.map(|word| format!(" {}", shlex::try_quote(&word).unwrap_or_default())).collect()
    }

    pub(super) fn put_request(&self, request: &PluginRequest) -> io::Result<()> {
        fs::write(self.folder.path().join("request.json"), serde_json::to_vec(request)?)
    }

    /// Hands over the answers that have come, each with its attached bytes. Says whether there were any.
    pub(super) fn take_answers(&self, receive: &mut dyn FnMut(PluginAnswer, &[u8])) -> bool {
        let entries = fs::read_dir(self.folder.path().join("answers")).into_iter().flatten();
        let paths: BTreeSet<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        for path in &paths {
            let bytes = fs::read(path).unwrap_or_default();
            let _ = fs::remove_file(path);
            // A test whose answer cannot be read is left without a result, which is an error.
            if let Some((line, attached)) = bytes.split_once_str("\n")
                && let Ok(answer) = serde_json::from_slice(line)
            {
                receive(answer, attached);
            }
        }
        !paths.is_empty()
    }

    pub(super) fn shadow(&self) -> PathBuf {
        self.folder.path().join("shadow")
    }

    /// Where the shadow has an absolute path.
    pub fn in_shadow(&self, path: &Path) -> PathBuf {
        let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
        self.shadow().join(parts.collect::<PathBuf>())
    }

    /// Makes the shadow anew, with these texts at these absolute paths.
    pub fn make_shadow(&self, files: &BTreeMap<PathBuf, &[u8]>) -> io::Result<()> {
        if self.shadow().exists() {
            fs::remove_dir_all(self.shadow())?;
        }
        let folders: BTreeSet<&Path> =
            files.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        folders.iter().try_for_each(|folder| fs::create_dir_all(self.in_shadow(folder)))?;
        for (path, text) in files {
            let copy = self.in_shadow(path);
            fs::write(&copy, text)?;
            // A test may run a script, which has to stay executable.
            fs::set_permissions(&copy, fs::metadata(path)?.permissions())?;
        }
        // Linking fails for the names that are already taken, as it should.
        for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
            let _ = link(&entry.path(), &self.in_shadow(&entry.path()));
        }
        Ok(())
    }
}

#[cfg(unix)]
fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

/// Only some accounts may make symbolic links, but any may make a junction or a hard link.
#[cfg(windows)]
fn link(original: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if !original.is_dir() {
        return symlink_file(original, link).or_else(|_| fs::hard_link(original, link));
    }
    symlink_dir(original, link).or_else(|_| {
        let mut command = std::process::Command::new("cmd");
        command.args(["/d", "/c", "mklink", "/j"]).args([link, plain(original)]).output().map(drop)
    })
}

/// Removes the folders of killed commands. A folder's lock file is empty until it is locked.
fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_dead = |alive: File| {
            alive.metadata().is_ok_and(|it| it.len() > 0) && alive.try_lock_shared().is_ok()
        };
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && File::open(entry.path().join("alive")).is_ok_and(is_dead)
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
