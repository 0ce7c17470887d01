//! Tells whether a test would still run under the same configuration and programs, so that a
//! stopped run can reuse its result.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use blake3::{Hash, Hasher};

use super::index::TestFile;
use super::lit::{Lit, LitResult, LitTest};
use crate::engine::relative;

#[derive(Default)]
pub(super) struct Stamps {
    by_path: Mutex<HashMap<PathBuf, Hash>>,
    by_configuration: Mutex<HashMap<String, Hash>>,
}

impl Stamps {
    /// Covers lit's options, the test's environment and substitutions, the files that have set them,
    /// and every program on its `PATH`, since a script may call any of those.
    pub fn of_configuration(&self, lit: &Lit, test: &LitTest) -> Hash {
        let config = &lit.list.configs[test.config];
        let mut known = self.by_configuration.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(config.digest.clone()).or_insert_with(|| {
            let paths = lit.list.config_files.iter().chain(&config.search_path);
            let stamp = self.of_all(paths.map(|path| path.to_path()).collect());
            Hasher::new().update(config.digest.as_bytes()).update(stamp.as_bytes()).finalize()
        })
    }

    /// Covers the files that a test has named, its programs with all else in their folders, and the
    /// libraries beside those. It leaves out the test and its inputs, whose content is known.
    pub fn of_result(&self, result: &LitResult, test: &TestFile, root: &Path) -> Hash {
        let is_known = |path: &PathBuf| {
            let name = relative(root, path);
            name == test.name || test.inputs.contains_key(&name)
        };
        let files = result.files.iter().map(|it| it.to_path()).filter(|it| !is_known(it));
        let programs = result.programs.iter().map(|it| it.to_path());
        let programs = programs.flat_map(|it| [it.canonicalize().unwrap_or_default(), it]);
        let folders = programs.filter_map(|program| Some(program.parent()?.to_owned()));
        let folders = folders.flat_map(|folder| [folder.with_file_name("lib"), folder]);
        self.of_all(folders.chain(files).collect())
    }

    fn of_all(&self, paths: BTreeSet<PathBuf>) -> Hash {
        let mut known = self.by_path.lock().unwrap_or_else(PoisonError::into_inner);
        let mut hasher = Hasher::new();
        for path in paths {
            hasher.update(known.entry(path).or_insert_with_key(|path| stamp(path)).as_bytes());
        }
        hasher.finalize()
    }
}

/// A hash of when a file, or each file directly in a folder, was last written.
fn stamp(path: &Path) -> Hash {
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut hasher = Hasher::new();
    for path in BTreeSet::from_iter(entries.chain([path.to_owned()])) {
        let Some(metadata) = fs::metadata(&path).ok().filter(|it| it.is_file()) else { continue };
        hasher.update(
            format!("{path:?} {} {:?}", metadata.len(), metadata.modified().ok()).as_bytes(),
        );
        // A copy may keep the time of its original, but not this one.
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            hasher
                .update(&metadata.ctime().to_le_bytes())
                .update(&metadata.ctime_nsec().to_le_bytes());
        }
    }
    hasher.finalize()
}
