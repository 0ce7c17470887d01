//! Finds the root, from which files are named, and the git root, from which patches name them.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::engine::{cache, relative};
use crate::pipeline::CONFIG_FILE;

#[derive(Debug)]
pub(crate) struct Workspace {
    pub root: PathBuf,
    pub git_root: Option<PathBuf>,
}

impl Workspace {
    /// `paths` are those of the command line, absolute and without links.
    pub(crate) fn find<'a>(paths: impl Iterator<Item = &'a Path>) -> anyhow::Result<Self> {
        let current = current_folder()?;
        let common = paths.reduce(|common, path| {
            common.ancestors().find(|above| path.starts_with(above)).unwrap_or(common)
        });
        let common = common.unwrap_or(&current);
        // A tree's own rules hold, even for a run that was started outside it.
        let configured = above(common, CONFIG_FILE).or_else(|| above(&current, CONFIG_FILE));
        let git_root = match above(&current, ".git") {
            Some(ours) if common.starts_with(ours) => Some(ours),
            ours => above(common, ".git").or(ours),
        };
        Ok(Self {
            root: configured.or(git_root).unwrap_or(&current).to_owned(),
            git_root: git_root.map(Path::to_owned),
        })
    }

    /// The workspace with this root, whatever the current folder is.
    pub(super) fn at(root: &Path) -> anyhow::Result<Self> {
        let root =
            root.canonicalize().with_context(|| format!("cannot find {}", root.display()))?;
        Ok(Self { git_root: above(&root, ".git").map(Path::to_owned), root })
    }

    /// The root's `irmigrate.toml`, if it has one.
    pub(crate) fn config_file(&self) -> Option<PathBuf> {
        Some(self.root.join(CONFIG_FILE)).filter(|path| path.exists())
    }

    /// The workspace of the current folder.
    pub(crate) fn current() -> anyhow::Result<Self> {
        Self::find(std::iter::empty())
    }

    /// The way from the git root to the root, or `None` if the root is in no repository.
    pub(crate) fn root_in_git(&self) -> Option<&Path> {
        self.root.strip_prefix(self.git_root.as_ref()?).ok()
    }

    /// The name that a patch gives the file.
    pub(crate) fn name_in_patch(&self, path: &Path) -> PathBuf {
        relative(self.git_root.as_ref().unwrap_or(&self.root), path)
    }

    pub(crate) fn cache_folder(&self, chosen: Option<PathBuf>) -> PathBuf {
        chosen.unwrap_or_else(|| self.root.join(cache::FOLDER))
    }

    /// Where `apply` saves its report, whatever the cache's folder.
    pub(crate) fn last_report(&self) -> PathBuf {
        self.root.join(cache::FOLDER).join("last-apply.json")
    }
}

pub(crate) fn current_folder() -> anyhow::Result<PathBuf> {
    env::current_dir()
        .and_then(|folder| folder.canonicalize())
        .context("cannot find the current folder")
}

/// The nearest folder, from `start` upwards, that holds `marker`.
pub(super) fn above<'a>(start: &'a Path, marker: &str) -> Option<&'a Path> {
    start.ancestors().find(|folder| folder.join(marker).exists())
}
