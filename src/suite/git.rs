//! Asks git for the versions of files that it holds.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use crate::engine::git::{answer, start};

const SUBMODULE: &[u8] = b":160000";

/// The files that differ from `revision`, in submodules too, by their present paths from `root`. Each
/// comes with the object that it had then, unless it is new.
pub(super) fn changed_since(
    root: &Path,
    revision: &str,
) -> io::Result<Vec<(PathBuf, Option<String>)>> {
    let words =
        ["diff", "--raw", "-z", "--no-abbrev", "--relative", "--find-renames", "--diff-filter=AMR"];
    let words = words.into_iter().chain([
        "--ignore-submodules=untracked",
        "--end-of-options",
        revision,
        "--",
    ]);
    let listing = answer(start(root, words)?)?;
    let untracked = answer(start(root, ["ls-files", "-z", "--others", "--exclude-standard"])?)?;
    let untracked = untracked.split_str("\0").filter(|name| !name.is_empty());
    let mut files = Vec::from_iter(untracked.map(|name| (name.to_path_lossy().into_owned(), None)));
    let mut fields = listing.split_str("\0");
    while let Some(&[mode, _, object, _, status]) =
        fields.next().map(|it| Vec::from_iter(it.split_str(" "))).as_deref()
    {
        let Some(name) = fields.nth(usize::from(status.starts_with(b"R"))) else { break };
        let (name, object) = (name.to_path_lossy(), object.to_str_lossy());
        if mode != SUBMODULE {
            files.push((name.into_owned(), (status != b"A").then(|| object.into_owned())));
        } else if root.join(&name).join(".git").exists() {
            let inner = changed_since(&root.join(&name), &object).map_err(|error| {
                io::Error::other(format!(
                    "in the submodule {}, which may need `git fetch`: {error}",
                    name.display()
                ))
            })?;
            files.extend(inner.into_iter().map(|(inner, object)| (name.join(inner), object)));
        }
    }
    Ok(files)
}

/// An object as a checkout would write it to the file `name`, and with the line ends that the file has.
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
    let text = answer(start(
        top,
        [OsStr::new("cat-file"), OsStr::new("--filters"), &as_file, OsStr::new(object)],
    )?)?;
    // Under `text=auto`, git takes a file with CRLF for the same as its own with LF.
    let has_crlf =
        |text: &[u8]| text.lines_with_terminator().next().is_some_and(|it| it.ends_with(b"\r\n"));
    match fs::read(&path).is_ok_and(|present| has_crlf(&present)) && !text.contains(&b'\r') {
        true => Ok(text.replace("\n", "\r\n")),
        false => Ok(text),
    }
}
