//! `--repair=regenerate`: has LLVM's update script write a generated test's checks anew.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::lit;
use crate::checks::{CheckScript, PartKind, Suffix};
use crate::document::{self, Settings};
use crate::engine::process::{self, PYTHON, ProcessLimits};
use crate::mend::{filecheck_calls, shortened};
use crate::syntax::is_name_byte;

const MOST_WARNINGS_SHOWN: usize = 3;

/// The folder of update scripts that the user trusts.
pub(crate) struct UpdateScripts<'a> {
    folder: PathBuf,
    search_path: Option<OsString>,
    limits: ProcessLimits<'a>,
}

impl<'a> UpdateScripts<'a> {
    pub fn find(
        folder: &Path,
        llvm_bin: Option<&Path>,
        limits: ProcessLimits<'a>,
    ) -> Result<Self, String> {
        let absolute = fs::read_dir(folder).and_then(|_| path::absolute(folder));
        let folder =
            absolute.map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
        process::capture(Command::new(PYTHON).arg("--version"), b"", limits)
            .map_err(|failure| format!("`{PYTHON}` {failure}"))?;
        Ok(Self { folder, search_path: lit::search_path(llvm_bin), limits })
    }

    /// The script of a generated test. A header can name only a file directly in the folder.
    pub(super) fn of<'t>(&self, test: &'t [u8]) -> Option<&'t str> {
        document::update_script(test).filter(|name| {
            name.starts_with("update_") && !name.contains('\\') && self.folder.join(name).is_file()
        })
    }

    /// The test with the checks that `script` writes, and its warnings as the end of a message.
    /// `copy` is a file with the text `test`, for the script to rewrite.
    pub(super) fn run(
        &self,
        script: &str,
        copy: &Path,
        test: &[u8],
        settings: &Settings,
    ) -> Result<(Vec<u8>, String), String> {
        let mut command = Command::new(PYTHON);
        command.arg(self.folder.join(script)).arg(copy);
        command.envs(self.search_path.iter().map(|path| ("PATH", path)));
        let printed = process::capture(&mut command, b"", self.limits)
            .map_err(|failure| failure.to_string())?;
        let said = [printed.stdout, printed.stderr].concat();
        if !printed.status.success() {
            return Err(format!("ended with {}: {}", printed.status, lit::last_words(&said)));
        }
        let warnings =
            said.lines().filter(|line| line.to_ascii_lowercase().contains_str("warning"));
        let warnings: String = warnings
            .take(MOST_WARNINGS_SHOWN)
            .map(|line| format!("; it says: {}", shortened(line)))
            .collect();
        let written = fs::read(copy).map_err(|error| error.to_string())?;
        match checked(test, settings).difference(&checked(&written, settings)).next() {
            Some((_, function)) if function.is_empty() => {
                Err(format!("would leave a RUN line without checks{warnings}"))
            }
            Some((_, function)) => {
                Err(format!("would leave `{}` without its checks{warnings}", function.as_bstr()))
            }
            None => Ok((written, warnings)),
        }
    }
}

/// Each call of FileCheck, by its number, with each function of which it checks more than the name.
/// The empty name stands for any check at all.
fn checked(test: &[u8], settings: &Settings) -> BTreeSet<(usize, Vec<u8>)> {
    let mut checked = BTreeSet::new();
    for (call, (_, options)) in filecheck_calls(test, settings).into_iter().enumerate() {
        let mut function = Vec::new();
        for check in
            CheckScript::read(test, &options).checks.iter().filter(|check| check.line.is_some())
        {
            let says_something = check
                .pattern()
                .is_ok_and(|it| it.parts.iter().any(|part| matches!(part.kind, PartKind::Literal)));
            if check.directive.suffix == Suffix::Label {
                function = function_of(&test[check.directive.pattern]).to_vec();
            } else if says_something {
                checked.extend([(call, function.clone()), (call, Vec::new())]);
            }
        }
    }
    checked
}

/// The name in a label such as `define void @f(`, `f:`, `name: f` or `'f'`.
fn function_of(label: &[u8]) -> &[u8] {
    let mut words = label.split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
    match label.rsplit_once_str("@") {
        Some((_, rest)) => rest.split(|&byte| !is_name_byte(byte)).find(|word| !word.is_empty()),
        None => words.next_back(),
    }
    .unwrap_or(label)
}
