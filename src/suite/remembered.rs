//! The tool flags that were last given in a checkout.
//!
//! They name programs to run, so they are kept in git's own folder, where no clone can put a file.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::engine::{disk, git, relative};

/// The version of the format is part of the name. It holds the flags of each root, by the root's
/// path from the top of the checkout.
const FILE: &str = "irmigrate-tools-1.json";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RememberedTools {
    /// The folder in which they were given.
    pub folder: PathBuf,
    pub lit: String,
    pub llvm_bin: Option<PathBuf>,
    pub old_lit: Option<String>,
    pub old_llvm_bin: Option<PathBuf>,
    pub tool_timeout: Option<NonZeroU64>,
}

impl RememberedTools {
    /// `top` is that of the checkout.
    pub fn load(top: &Path, root: &Path) -> Option<Self> {
        let tools = read_all(&file(top).ok()?).remove(&relative(top, root))?;
        Some(Self { folder: super::index::resolve(top, &tools.folder), ..tools })
    }

    pub fn save(&self, top: &Path, root: &Path) -> io::Result<()> {
        let file = file(top)?;
        let mut all = read_all(&file);
        // The checkout may be moved or copied.
        all.insert(
            relative(top, root),
            Self { folder: relative(top, &self.folder), ..self.clone() },
        );
        disk::create(&file, |out| Ok(serde_json::to_writer_pretty(out, &all)?))
    }
}

fn file(top: &Path) -> io::Result<PathBuf> {
    let folder =
        git::answer(git::start(top, ["--git-dir=.git", "rev-parse", "--absolute-git-dir"])?)?;
    Ok(folder.trim_end_with(|it| it == '\n').to_path_lossy().join(FILE))
}

fn read_all(file: &Path) -> BTreeMap<PathBuf, RememberedTools> {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}
