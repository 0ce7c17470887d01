//! Asks git for the files that it tracks, since `.gitignore` does not apply to those.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;

/// The tracked files under `folder` that `wanted` accepts, as paths from `folder`.
pub(super) fn list(folder: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let output = Command::new("git")
        // A repository's own configuration may name a program to run as its monitor.
        .args(["-c", "core.fsmonitor=false", "ls-files", "-z", "--recurse-submodules"])
        .current_dir(folder)
        // Hooks run with these set, as paths from the top of the repository.
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .stdin(Stdio::null())
        .output()?;
    if !output.status.success() {
        let reason = output.stderr.lines().next().unwrap_or_default();
        return Err(io::Error::other(reason.to_str_lossy()));
    }
    let paths = output.stdout.split_str("\0").filter_map(|path| path.to_path().ok());
    Ok(paths.filter(|path| wanted(path)).map(Path::to_owned).collect())
}
