//! Asks git a question that changes nothing.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use bstr::ByteSlice;

/// Starts git in `folder`, with no input.
pub(crate) fn start<A: AsRef<OsStr>>(
    folder: &Path,
    arguments: impl IntoIterator<Item = A>,
) -> io::Result<Child> {
    Command::new("git")
        // A repository's own configuration may name a program to run as its monitor.
        .args(["-c", "core.fsmonitor=false", "--literal-pathspecs", "--no-optional-locks"])
        .args(arguments)
        .current_dir(folder)
        // Hooks run with these set, as paths from the top of the repository.
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
}

/// What git printed, or the first line of its complaint.
pub(crate) fn answer(git: Child) -> io::Result<Vec<u8>> {
    let output = git.wait_with_output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => {
            Err(io::Error::other(output.stderr.lines().next().unwrap_or_default().to_str_lossy()))
        }
    }
}
