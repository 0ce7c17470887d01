//! Asks git for the versions of files that it holds.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::engine::git::{answer, start};
use crate::engine::process::plain;

/// With more paths than this, git is asked about the whole tree.
const MOST_PATHS: usize = 100;

/// The object of each file under `paths` that is as the index has it, by its path from `root`.
pub(super) fn unchanged_files(
    root: &Path,
    paths: &[PathBuf],
) -> io::Result<FxHashMap<PathBuf, String>> {
    let paths = paths.iter().filter(|path| paths.len() <= MOST_PATHS && path.starts_with(root));
    let ask = |words: &[&'static str]| {
        let paths = paths.clone().map(|it| plain(it).as_os_str());
        start(root, words.iter().map(OsStr::new).chain(paths))
    };
    let listing = ask(&["ls-files", "-z", "--stage", "-v", "--"])?;
    let changed =
        ask(&["diff-files", "-z", "--name-only", "--relative", "--ignore-submodules", "--"])?;
    // Any other tag is that of a file which git has been told not to look at.
    let entry = |entry: &[u8]| {
        let (fields, name) = entry.strip_prefix(b"H ")?.split_once_str("\t")?;
        Some((
            name.to_path().ok()?.to_owned(),
            fields.split_str(" ").nth(1)?.to_str().ok()?.to_owned(),
        ))
    };
    let mut files: FxHashMap<_, _> = answer(listing)?.split_str("\0").filter_map(entry).collect();
    for name in answer(changed)?.split_str("\0").filter_map(|name| name.to_path().ok()) {
        files.remove(name);
    }
    Ok(files)
}

/// The object that each file had at `revision`, if it has another now, by its present path from `root`.
pub(super) fn changed_since(root: &Path, revision: &str) -> io::Result<Vec<(PathBuf, String)>> {
    let words =
        ["diff", "--raw", "-z", "--no-abbrev", "--relative", "--find-renames", "--diff-filter=MR"];
    let listing =
        answer(start(root, words.into_iter().chain(["--end-of-options", revision, "--"]))?)?;
    let (mut fields, mut files) = (listing.split_str("\0"), Vec::new());
    while let Some([_, _, object, _, status]) =
        fields.next().map(|it| it.split_str(" ").collect::<Vec<_>>()).as_deref()
    {
        let name =
            fields.nth(usize::from(status.starts_with(b"R"))).and_then(|name| name.to_path().ok());
        files.extend(name.map(|name| (name.to_owned(), object.to_str_lossy().into_owned())));
    }
    Ok(files)
}

/// An object as a checkout would write it to the file `name`.
pub(super) fn content(root: &Path, name: &Path, object: &str) -> io::Result<Vec<u8>> {
    let path = root.join(name);
    let (Some(folder), true) = (path.parent(), object.bytes().all(|byte| byte.is_ascii_hexdigit()))
    else {
        return Err(io::Error::other("not an object of git"));
    };
    // `--path` counts from the top of the repository.
    let top = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(root);
    let mut as_file = OsString::from("--path=");
    as_file.push(path.strip_prefix(top).unwrap_or(name));
    answer(start(
        top,
        [OsStr::new("cat-file"), OsStr::new("--filters"), &as_file, OsStr::new(object)],
    )?)
}
