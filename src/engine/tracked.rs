//! Asks git what it tracks. A tracked file is taken even if `.gitignore` matches it, and a
//! repository inside the tree is entered only if it is a submodule.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use super::git;

/// The tracked files under `folder` that `wanted` accepts, as paths from `folder`.
pub(super) fn list(folder: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let listing = list_files(folder, &["--recurse-submodules".as_ref()])?;
    // Names are compared as bytes, and git writes `/` on every platform.
    let listing = if cfg!(windows) { listing.replace("/", "\\") } else { listing };
    let paths = listing.split_str("\0").filter_map(|path| path.to_path().ok());
    Ok(paths.filter(|path| wanted(path)).map(Path::to_owned).collect())
}

/// Whether `folder` is a worktree, or a clone that the repository around it does not track.
pub(super) fn is_other_checkout(folder: &Path) -> bool {
    let marker = folder.join(".git");
    let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) else { return false };
    if !marker.exists() || !parent.ancestors().any(|above| above.join(".git").exists()) {
        return false;
    }
    let link = fs::read(&marker).unwrap_or_default();
    match link.strip_prefix(b"gitdir:").and_then(|path| path.trim_ascii().to_path().ok()) {
        // A worktree, even if a careless `git add` has tracked it as if it were a submodule.
        Some(data) if folder.join(data).join("commondir").exists() => true,
        data => match list_files(parent, &["--".as_ref(), name]) {
            Ok(listing) => listing.is_empty(),
            Err(_) => data.is_none(),
        },
    }
}

fn list_files(folder: &Path, arguments: &[&OsStr]) -> io::Result<Vec<u8>> {
    let command = ["ls-files", "-z"].map(OsStr::new);
    git::answer(git::start(folder, command.iter().chain(arguments))?)
}
