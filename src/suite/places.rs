//! Lets lit run other versions of a test than the one that is to stay.
//!
//! A version that is whole, such as the original or a repair, takes the test's place for a while.
//! The test is first copied to `.irmigrate`, from where the next run puts it back if this one is
//! killed. Any other version goes into a stand-in beside the test.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use blake3::Hash;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

use super::journal::{pack, unpack};
use crate::engine::{cache, disk};

/// The version of the format is part of the name.
const DISPLACED: &str = "displaced-1-";

/// Replaces a file, unless it has another content than `expected`.
pub(super) fn put(path: &Path, expected: &Hash, version: &[u8]) -> io::Result<()> {
    let mut buffer = Vec::new();
    let found = disk::read(path, &mut buffer)?;
    if blake3::hash(found.bytes) != *expected {
        return Err(io::Error::other("another program changed it during the run"));
    }
    found.may_be_replaced()?;
    disk::replace(path, &found, version)
}

/// A file that another version has taken the place of.
#[derive(Serialize, Deserialize)]
struct Displaced {
    name: Vec<u8>,
    bytes: Vec<u8>,
    /// The content of the other version.
    by: [u8; 32],
}

impl Displaced {
    fn put_back(&self, root: &Path) -> io::Result<()> {
        let path = root.join(self.name.to_path().map_err(io::Error::other)?);
        match fs::read(&path)? == self.bytes {
            true => Ok(()),
            false => put(&path, &self.by.into(), &self.bytes),
        }
    }
}

/// Versions that stand in their files' places until [`Swap::undo`].
pub(super) struct Swap<'a> {
    root: &'a Path,
    displaced: Vec<Displaced>,
    /// Locked for as long as this run lives.
    copy: Option<NamedTempFile>,
}

impl<'a> Swap<'a> {
    /// Each version comes with the name of its file and the content that the file must have.
    /// Returns the files that could not be replaced too.
    pub fn new(
        root: &'a Path,
        versions: &[(&Path, Hash, &[u8])],
    ) -> (Self, Vec<(PathBuf, io::Error)>) {
        let displaced = versions.iter().filter_map(|&(name, _, version)| {
            let bytes = fs::read(root.join(name)).ok()?;
            Some(Displaced {
                name: name.as_os_str().as_encoded_bytes().to_vec(),
                bytes,
                by: blake3::hash(version).into(),
            })
        });
        let displaced: Vec<_> = displaced.collect();
        // A folder that cannot be written has had its warning, from the journal.
        let copy = (!displaced.is_empty()).then(|| keep(root, &displaced).ok()).flatten();
        let failures = versions.iter().filter_map(|&(name, content, version)| {
            Some((name.to_owned(), put(&root.join(name), &content, version).err()?))
        });
        let failures: Vec<_> = failures.collect();
        let is_placed = |file: &Displaced| {
            failures.iter().all(|(name, _)| name.as_os_str().as_encoded_bytes() != file.name)
        };
        (
            Self { root, displaced: displaced.into_iter().filter(is_placed).collect(), copy },
            failures,
        )
    }

    /// Returns the files that could not be put back.
    pub fn undo(self) -> Vec<(PathBuf, io::Error)> {
        let failed = |file: &Displaced| {
            Some((file.name.to_path_lossy().into_owned(), file.put_back(self.root).err()?))
        };
        let failures: Vec<_> = self.displaced.iter().filter_map(failed).collect();
        if let Some(copy) = self.copy.filter(|_| !failures.is_empty()) {
            let _ = copy.keep();
        }
        failures
    }
}

fn keep(root: &Path, displaced: &[Displaced]) -> io::Result<NamedTempFile> {
    let folder = root.join(cache::FOLDER);
    cache::prepare_folder(&folder)?;
    let mut copy = tempfile::Builder::new().prefix(DISPLACED).tempfile_in(folder)?;
    copy.as_file().lock()?;
    copy.write_all(&pack(&(root.as_os_str().as_encoded_bytes(), displaced)))?;
    Ok(copy)
}

/// Puts back the files that killed runs have left displaced. Returns warnings.
pub(crate) fn recover(root: &Path) -> Vec<String> {
    let mut warnings = Vec::new();
    let entries = fs::read_dir(root.join(cache::FOLDER)).into_iter().flatten().flatten();
    for copy in entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(DISPLACED.as_bytes()))
    {
        let Some(mut locked) = File::open(copy.path()).ok().filter(|file| file.try_lock().is_ok())
        else {
            continue;
        };
        // It is empty until its run has locked it, and cut short only if no file was displaced.
        // On Windows only the holder of the lock can read it.
        let mut packed = Vec::new();
        let Ok(1..) = locked.read_to_end(&mut packed) else { continue };
        let (written_in, displaced): (Vec<u8>, Vec<Displaced>) =
            unpack(&packed).unwrap_or_else(|| {
                warnings.push(format!(
                    "{} is damaged, so a test may be as a stopped run has left it",
                    copy.path().display()
                ));
                Default::default()
            });
        for file in displaced {
            let name = file.name.to_path_lossy();
            // A copy that came with a clone has no say about files outside it.
            let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
            if (is_inside || written_in == root.as_os_str().as_encoded_bytes())
                && let Err(error) = file.put_back(root)
            {
                warnings.push(format!(
                    "{} is not put back as it was before a stopped run: {error}",
                    name.display()
                ));
            }
        }
        let _ = fs::remove_file(copy.path());
    }
    warnings
}

/// A temporary file beside a test, with the test's name at the end of its own.
pub(super) struct StandIn {
    pub path: TempPath,
    /// What its name has before the test's.
    prefix: String,
}

impl StandIn {
    pub fn new(test: &Path, version: &[u8]) -> io::Result<Self> {
        let (path, prefix) = disk::copy_beside(test, version)?;
        Ok(Self { path, prefix })
    }

    /// A text as it would be had the test itself run.
    pub fn unmask(&self, text: &[u8]) -> Vec<u8> {
        // Clang makes symbols of a file's name.
        text.replace(&self.prefix, "").replace(self.prefix.replace('-', "_"), "")
    }
}
