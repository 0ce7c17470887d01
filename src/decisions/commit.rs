//! `--commit`: commits some files and nothing else, whatever else is staged or edited.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tempfile::NamedTempFile;

use crate::engine::git::{answer, start};
use crate::report::display_path;

/// So many paths fit on a command line on every system.
const MOST_PATHS: usize = 64;

/// A commit that this process has made.
pub(crate) struct DecisionCommit {
    repository: PathBuf,
    id: String,
    /// From the top of the repository.
    files: Vec<PathBuf>,
}

fn git<A: AsRef<OsStr>>(top: &Path, words: impl IntoIterator<Item = A>) -> io::Result<Vec<u8>> {
    answer(start(top, words)?)
}

/// Runs git with as many of `files` at a time as fit, and joins its answers.
fn git_on(top: &Path, words: &[&str], files: &[PathBuf]) -> io::Result<Vec<u8>> {
    let mut answers = Vec::new();
    for some in files.chunks(MOST_PATHS) {
        let words = words.iter().chain(&["--"]).map(Path::new);
        answers.extend(git(top, words.chain(some.iter().map(PathBuf::as_path)))?);
    }
    Ok(answers)
}

fn head(top: &Path) -> io::Result<String> {
    Ok(git(top, ["rev-parse", "HEAD"])?.trim_ascii().to_str_lossy().into_owned())
}

/// The files by the repository or submodule that holds them, with their paths from its top.
fn by_repository<'p>(
    paths: impl Iterator<Item = &'p Path>,
) -> io::Result<BTreeMap<&'p Path, Vec<PathBuf>>> {
    let mut repositories = BTreeMap::<&Path, Vec<PathBuf>>::new();
    for path in paths {
        let top = path.ancestors().find(|above| above.join(".git").exists()).ok_or_else(|| {
            io::Error::other(format!(
                "--commit needs git, and {} is in no repository",
                path.display()
            ))
        })?;
        repositories.entry(top).or_default().extend(path.strip_prefix(top).map(Path::to_owned));
    }
    Ok(repositories)
}

/// Fails if one of these files has uncommitted changes, or git could not commit just them.
pub(super) fn check<'p>(paths: impl Iterator<Item = &'p Path>) -> io::Result<()> {
    let refusal = |reason: String| Err(io::Error::other(format!("--commit refuses: {reason}")));
    for (top, files) in by_repository(paths)? {
        let words = ["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored"];
        let status = git_on(top, &words, &files)?;
        let changed =
            BTreeSet::from_iter(status.split_str("\0").filter_map(|entry| entry.get(3..)));
        if let Some(first) = changed.first() {
            let first = display_path(&first.to_path_lossy()).into_owned();
            return refusal(match changed.len() - 1 {
                0 => format!("{first} has uncommitted changes; commit them first"),
                more => {
                    format!("{first} and {more} more have uncommitted changes; commit them first")
                }
            });
        }
        let is_unfinished = |name| git(top, ["rev-parse", "--quiet", "--verify", name]).is_ok();
        if ["MERGE_HEAD", "CHERRY_PICK_HEAD"].into_iter().any(is_unfinished) {
            return refusal("git is in the middle of a merge; end that first".to_owned());
        }
        if ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"]
            .iter()
            .any(|it| git(top, ["var", it]).is_err())
        {
            return refusal("git does not know you; set user.name and user.email".to_owned());
        }
    }
    Ok(())
}

/// Makes one commit in each repository that holds any of the files. The user's hooks run as always.
pub(super) fn commit<'p>(
    paths: impl Iterator<Item = &'p Path>,
    message: &str,
) -> io::Result<Vec<DecisionCommit>> {
    let commit_in = |(top, files): (&Path, Vec<PathBuf>)| {
        let mut list = NamedTempFile::new()?;
        let names = files.iter().map(|file| file.as_os_str().as_encoded_bytes());
        list.write_all(&bstr::join("\0", names))?;
        let mut from_list = OsString::from("--pathspec-from-file=");
        from_list.push(list.path());
        let words = ["commit", "--quiet", "--only", "--cleanup=whitespace", "--message", message];
        let words = words.into_iter().chain(["--pathspec-file-nul"]).map(OsStr::new);
        git(top, words.chain([&*from_list])).map_err(|error| {
            let title = message.lines().next().unwrap_or_default();
            io::Error::other(format!(
                "git has not committed \"{title}\", whose edits stay: {error}"
            ))
        })?;
        Ok(DecisionCommit { repository: top.to_owned(), id: head(top)?, files })
    };
    by_repository(paths)?.into_iter().map(commit_in).collect()
}

impl DecisionCommit {
    /// Fails unless it can be dropped without loss: it is the newest, and was not pushed.
    pub(super) fn check_droppable(&self) -> io::Result<()> {
        let (top, id) = (&self.repository, self.id.as_str());
        if head(top)? != id || !git(top, ["branch", "--remotes", "--contains", id])?.is_empty() {
            let reason = format!("git has gone on since its commit; use `git revert {id:.12}`");
            return Err(io::Error::other(reason));
        }
        Ok(())
    }

    /// Takes it off the branch and out of the index, and leaves the files as they are.
    pub(super) fn drop_from_branch(&self) -> io::Result<()> {
        let (top, parent) = (&self.repository, format!("{}^", self.id));
        git(top, ["update-ref", "-m", "irmigrate review: undo", "HEAD", &parent, &self.id])?;
        git_on(top, &["reset", "--quiet"], &self.files).map(drop)
    }
}
