//! `--repair=regenerate`: has LLVM's update script write a generated test's checks anew.

use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use super::process::{self, Limits};
use super::tree::File;
use super::{lit, llvm};
use crate::document::{self, Outcome};
use crate::syntax::{Edits, Span, lines};
use similar::{Algorithm, DiffTag, capture_diff_slices};

const PYTHON: &str = "python3";

/// The folder of update scripts that the user trusts.
pub(super) struct Scripts<'a> {
    folder: PathBuf,
    search_path: Option<OsString>,
    limits: Limits<'a>,
}

impl<'a> Scripts<'a> {
    pub fn find(
        folder: &Path,
        llvm_bin: Option<&Path>,
        limits: Limits<'a>,
    ) -> Result<Self, String> {
        let absolute = fs::read_dir(folder).and_then(|_| path::absolute(folder));
        let folder =
            absolute.map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
        process::capture(Command::new(PYTHON).arg("--version"), b"", limits)
            .map_err(|failure| format!("`{PYTHON}` {failure}"))?;
        Ok(Self { folder, search_path: llvm::search_path(llvm_bin), limits })
    }

    /// The script of a generated test. A header can name only a file directly in the folder.
    pub fn of<'t>(&self, test: &'t [u8]) -> Option<&'t str> {
        document::update_script(test).filter(|name| {
            name.starts_with("update_") && !name.contains('\\') && self.folder.join(name).is_file()
        })
    }

    /// The file's outcome with the checks that `script` writes.
    pub fn run(&self, script: &str, file: &File) -> Result<Outcome, String> {
        // The scripts write in place, and not all at once.
        let stand_in = file.stand_in(file.migrated()).map_err(|error| error.to_string())?;
        let mut command = Command::new(PYTHON);
        command.arg(self.folder.join(script)).arg(&stand_in.path);
        command.envs(self.search_path.iter().map(|path| ("PATH", path)));
        let printed = process::capture(&mut command, b"", self.limits)
            .map_err(|failure| failure.to_string())?;
        if !printed.status.success() {
            return Err(format!(
                "ended with {}: {}",
                printed.status,
                lit::last_words(&printed.stderr)
            ));
        }
        let written = fs::read(&stand_in.path).map_err(|error| error.to_string())?;
        Ok(file
            .outcome
            .clone()
            .followed_by(replacement(file.migrated(), &stand_in.unmask(&written))))
    }
}

/// The outcome that turns `old` into `new` line by line, so that findings keep their places.
fn replacement(old: &[u8], new: &[u8]) -> Outcome {
    let spans = |text: &[u8]| lines(text, Span::new(0, text.len())).collect::<Vec<_>>();
    let (old_spans, new_spans) = (spans(old), spans(new));
    let old_lines: Vec<&[u8]> = old_spans.iter().map(|&line| &old[line]).collect();
    let new_lines: Vec<&[u8]> = new_spans.iter().map(|&line| &new[line]).collect();
    let start_of = |line: usize| old_spans.get(line).map_or(old.len(), |span| span.start);
    let mut edits = Edits::new();
    for operation in capture_diff_slices(Algorithm::Patience, &old_lines, &new_lines) {
        if let (DiffTag::Delete | DiffTag::Insert | DiffTag::Replace, from, to) =
            operation.as_tag_tuple()
        {
            edits.replace(
                Span::new(start_of(from.start), start_of(from.end)),
                new_lines[to].concat(),
            );
        }
    }
    Outcome::of_edits(old, edits)
}
