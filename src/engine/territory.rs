//! Finds the configuration that governs a file. A path on the command line may lie under an
//! `irmigrate.toml` of its own, which then counts in place of the root's.

use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use super::relative;

/// What each such configuration says, as a `T`.
#[derive(Clone, Debug)]
pub(crate) struct ConfigFolders<T> {
    root: PathBuf,
    /// Each named file or folder, with an index into `list`.
    named: FxHashMap<PathBuf, usize>,
    /// Each with the folder of its configuration.
    list: Vec<(PathBuf, T)>,
}

impl<T> Default for ConfigFolders<T> {
    fn default() -> Self {
        Self::new(Path::new(""))
    }
}

impl<T> ConfigFolders<T> {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), named: FxHashMap::default(), list: Vec::new() }
    }

    /// Lets the configuration in `folder` govern `paths`. All are absolute.
    pub(crate) fn add(&mut self, folder: &Path, paths: &[&Path], value: T) {
        self.named.extend(paths.iter().map(|&path| (path.to_owned(), self.list.len())));
        self.list.push((folder.to_owned(), value));
    }

    /// What governs the file with this `name` from the root, and its name from that configuration.
    pub(crate) fn of(&self, name: &Path) -> Option<(&T, PathBuf)> {
        if self.list.is_empty() {
            return None;
        }
        let mut path = self.root.clone();
        for part in name.components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        let (folder, value) = &self.list[*path.ancestors().find_map(|it| self.named.get(it))?];
        Some((value, relative(folder, &path)))
    }
}
