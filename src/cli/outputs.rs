//! What a run produces file by file: the patch, `--patch-dir`, diffs for HTML, and progress.

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use indicatif::ProgressBar;

use super::console::Console;
use crate::config::Workspace;
use crate::engine::{FileChange, FileResult, FileStatus, RunObserver, disk};
use crate::pipeline::Severity;
use crate::report::display_path;
use crate::report::html::Diffs;
use crate::report::patch::Patch;
use crate::report::terminal::Terminal;

/// What goes to standard output for each changed file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PatchListing {
    Nothing,
    Patch,
    Stat,
}

pub(super) struct Outputs<'a> {
    workspace: &'a Workspace,
    terminal: Terminal,
    listing: PatchListing,
    patch_dir: Option<&'a Path>,
    keeps_diffs: bool,
    progress: ProgressBar,
    collected: Mutex<Collected>,
}

struct Collected {
    /// The first error replaces the stream, and the run goes on without it.
    stdout: io::Result<BufWriter<Stdout>>,
    stat: Vec<(String, usize, usize)>,
    diffs: Diffs,
}

impl<'a> Outputs<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        console: &Console,
        listing: PatchListing,
        patch_dir: Option<&'a Path>,
        keeps_diffs: bool,
    ) -> Self {
        // A bar would draw over a patch on the same screen.
        let crowded = listing == PatchListing::Patch && io::stdout().is_terminal();
        let stdout = Ok(BufWriter::with_capacity(1 << 16, io::stdout()));
        Self {
            workspace,
            terminal: console.stdout,
            listing,
            patch_dir,
            keeps_diffs,
            progress: if crowded { ProgressBar::hidden() } else { console.progress("files") },
            collected: Mutex::new(Collected { stdout, stat: Vec::new(), diffs: Diffs::default() }),
        }
    }

    /// The diffs for HTML, and whether standard output took all that it was given.
    pub(super) fn close(self) -> (Diffs, io::Result<()>) {
        self.progress.finish_and_clear();
        let Collected { stdout, stat, diffs } =
            self.collected.into_inner().unwrap_or_else(PoisonError::into_inner);
        let written = stdout.and_then(|mut stdout| {
            if self.listing == PatchListing::Stat {
                self.terminal.write_stat(&stat, &mut stdout)?;
            }
            stdout.flush()
        });
        (diffs, written)
    }
}

impl RunObserver for Outputs<'_> {
    type Record = Patch;

    fn wants_changes(&self) -> bool {
        self.listing != PatchListing::Nothing || self.patch_dir.is_some() || self.keeps_diffs
    }

    fn start(&self, files: usize) {
        self.progress.set_length(files as u64);
    }

    /// The patch is saved before the file is written, so that no rewrite lacks its undo.
    fn record(&self, change: &FileChange) -> io::Result<Patch> {
        let patch = Patch::new(&self.workspace.name_in_patch(change.path), change);
        if let Some(folder) = self.patch_dir {
            let path = patch_path(folder, change.name);
            disk::create(&path, |file| file.write_all(&patch.bytes)).map_err(|error| {
                io::Error::other(format!("cannot write {}: {error}", path.display()))
            })?;
        }
        Ok(patch)
    }

    fn finish(&self, result: &FileResult, patch: Option<Patch>) {
        if !self.progress.is_hidden() {
            self.progress.inc(1);
        }
        let Some(patch) = patch else { return };
        if result.status == FileStatus::Error {
            // The file was not written, so there is nothing to undo.
            if let Some(folder) = self.patch_dir {
                let _ = fs::remove_file(patch_path(folder, &result.name));
            }
            return;
        }
        let mut collected = self.collected.lock().unwrap_or_else(PoisonError::into_inner);
        let path = display_path(&result.name);
        if self.keeps_diffs {
            let needs_review =
                result.findings.iter().any(|finding| finding.severity == Severity::Review);
            collected.diffs.offer(&path, needs_review, &patch.bytes);
        }
        match (self.listing, &mut collected.stdout) {
            (PatchListing::Stat, _) => {
                collected.stat.push((path.into_owned(), patch.added, patch.removed))
            }
            (PatchListing::Patch, Ok(stdout)) => {
                if let Err(error) = self.terminal.write_patch(&patch.bytes, stdout) {
                    collected.stdout = Err(error);
                }
            }
            _ => {}
        }
    }
}

/// `DIR/PATH.patch`. For a file outside the root, `..` becomes `__`, which keeps the patch in `DIR`.
pub(super) fn patch_path(folder: &Path, name: &Path) -> PathBuf {
    let mut path = folder.to_owned();
    for component in name.components() {
        match component {
            Component::Normal(part) => path.push(part),
            _ => path.push("__"),
        }
    }
    let mut path = OsString::from(path);
    path.push(".patch");
    path.into()
}
