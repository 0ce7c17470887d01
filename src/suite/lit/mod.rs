//! Runs tests through the user's lit.

mod discovery;
mod log;
mod records;
mod transcript;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::journal::{pack, unpack};
use crate::engine::process::{self, Failure, Flow, Limits, Pipe};
use crate::mend::shortened;
pub(super) use discovery::Address;
use discovery::Catalogue;
pub(crate) use discovery::Reach;
pub(super) use log::Log;
use transcript::Transcript;

/// The names of a batch fit on one command line, even that of a `.cmd` file, and twice in the environment.
const BATCH_BYTES: usize = if cfg!(windows) { 7_000 } else { 100_000 };

/// The programs of one release, as the user names them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Toolchain<'a> {
    pub llvm_bin: Option<&'a Path>,
    pub lit: &'a str,
}

pub(crate) struct Lit<'a> {
    program: PathBuf,
    arguments: Vec<String>,
    search_path: Option<OsString>,
    limits: Limits<'a>,
    pub(super) catalogue: Catalogue,
    /// Changes when the programs that it is known to run are rebuilt.
    pub(super) build: blake3::Hash,
}

/// Which calls of FileCheck print all their input. That costs FileCheck a system call for each byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dumps {
    None,
    Failing,
    All,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Status {
    Passed,
    FailedAsExpected,
    Failed,
    /// For this reason.
    NotRun(String),
    /// lit itself failed on it, for this reason.
    Broke(String),
}

/// What lit said about one test. A suite's outputs are large, so they stay compressed until needed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Observation {
    pub status: Status,
    log: Vec<u8>,
}

impl Observation {
    pub fn new(status: Status, log: &Log) -> Self {
        Self { status, log: pack(log) }
    }

    pub fn bare(status: Status) -> Self {
        Self::new(status, &Log::default())
    }

    pub fn log(&self) -> Log {
        unpack(&self.log).unwrap_or_default()
    }

    pub fn is_whole(&self) -> bool {
        unpack::<Log>(&self.log).is_some()
    }
}

impl<'a> Lit<'a> {
    /// Asks lit for its tests. The command is split into words as a shell would, but no shell runs it.
    pub fn find(tools: Toolchain, reach: &Reach, limits: Limits<'a>) -> Result<Self, String> {
        let command = tools.lit;
        let words = process::words(command);
        let (program, arguments) =
            words.split_first().ok_or_else(|| format!("`{command}` is not a command"))?;
        let search_path = search_path(tools.llvm_bin);
        let program =
            which::which(program).or_else(|_| which::which_in(program, tools.llvm_bin, "."));
        let program = program.map_err(|error| format!("`{command}` could not be run: {error}"))?;
        let mut lit = Self {
            build: build_of(tools.llvm_bin.into_iter().chain(program.parent())),
            program,
            arguments: without_quiet(arguments.iter().cloned()),
            search_path,
            limits,
            catalogue: Catalogue::default(),
        };
        lit.catalogue = lit.discover(reach).map_err(|reason| format!("`{command}` {reason}"))?;
        Ok(lit)
    }

    /// Cuts tests into the runs that one call of lit can take.
    pub(super) fn batches<T>(&self, mut tests: Vec<(Address, T)>) -> Vec<Vec<(Address, T)>> {
        tests.sort_by_key(|(address, _)| address.suite);
        let (mut batches, mut bytes) = (Vec::<Vec<(Address, T)>>::new(), 0);
        for (address, test) in tests {
            let length = self.catalogue.argument(&address).as_os_str().len() + 40;
            match batches
                .last_mut()
                .filter(|batch| batch[0].0.suite == address.suite && bytes + length <= BATCH_BYTES)
            {
                Some(batch) => batch.push((address, test)),
                None => {
                    batches.push(vec![(address, test)]);
                    bytes = 0;
                }
            }
            bytes += length;
        }
        batches
    }

    /// Runs one batch, and hands `report` each test's index, status and output as soon as lit has it.
    /// After an interrupt, some tests have none.
    pub(super) fn run(
        &self,
        tests: &[Address],
        dumps: Dumps,
        report: &mut dyn FnMut(usize, Status, &[u8]),
    ) {
        let mut parts = vec![Vec::from_iter(0..tests.len())];
        while let Some(part) = parts.pop().filter(|_| !self.limits.is_stopped()) {
            let mut left = BTreeSet::from_iter(part.iter().copied());
            let addresses: Vec<&Address> = part.iter().map(|&test| &tests[test]).collect();
            let failure = self.run_once(&addresses, dumps, &mut |index, status, output| {
                if left.remove(&part[index]) {
                    report(part[index], status, output);
                }
            });
            let left = Vec::from_iter(left);
            match failure {
                _ if self.limits.is_stopped() => return,
                // Smaller parts find the one test that is at fault.
                Some(_) if part.len() > 1 => parts
                    .extend(left.chunks(left.len().div_ceil(2).max(1)).rev().map(<[_]>::to_vec)),
                Some(reason) => {
                    left.iter().for_each(|&test| report(test, Status::Broke(reason.clone()), b""))
                }
                None => {
                    let status = Status::NotRun("the options of lit leave it out".to_owned());
                    left.iter().for_each(|&test| report(test, status.clone(), b""));
                }
            }
        }
    }

    /// Why lit did not get through, if it did not.
    fn run_once(
        &self,
        tests: &[&Address],
        dumps: Dumps,
        report: &mut dyn FnMut(usize, Status, &[u8]),
    ) -> Option<String> {
        let results = match tempfile::NamedTempFile::new() {
            Ok(results) => results,
            Err(error) => return Some(format!("has no file for its results: {error}")),
        };
        let limit = format!("-Doutput_limit={}", transcript::MOST_BYTES);
        let mut command = self.command(&[
            "-vv",
            "-a",
            "--no-progress-bar",
            &limit,
            "-o",
            &results.path().to_string_lossy(),
        ]);
        if dumps != Dumps::None {
            let when = if dumps == Dumps::All { "always" } else { "fail" };
            let mut options = env::var_os("FILECHECK_OPTS").unwrap_or_default();
            options.push(format!(" --dump-input={when} --dump-input-filter=all"));
            command.env("FILECHECK_OPTS", options);
        }
        let names: Vec<String> = tests.iter().map(|test| self.catalogue.full_name(test)).collect();
        if self.catalogue.has_own_paths {
            // These only give lit's options their defaults, and one is enough if the user sets the other.
            let any =
                names.iter().map(|name| regex_syntax::escape(name)).collect::<Vec<_>>().join("|");
            let filters = [
                ("LIT_FILTER", format!("^(?:{any})$")),
                ("LIT_FILTER_OUT", format!("^(?!(?:{any})$)")),
            ];
            command
                .envs(filters.into_iter().filter(|(variable, _)| env::var_os(variable).is_none()));
        } else {
            command.args(tests.iter().map(|test| self.catalogue.argument(test)));
        }

        let (mut transcript, mut stderr) = (Transcript::new(&names, report), Vec::new());
        let ended = process::watch(&mut command, b"", self.limits, |pipe, bytes| {
            let has_progressed = pipe == Pipe::Stdout && transcript.read(bytes);
            stderr.extend_from_slice(if pipe == Pipe::Stderr { bytes } else { b"" });
            match has_progressed {
                _ if transcript.is_flooded() || stderr.len() > transcript::MOST_BYTES => {
                    Flow::TooMuch
                }
                true => Flow::Progress,
                false => Flow::Waiting,
            }
        });
        let selects_nothing = ["did not discover any tests", "filter did not match any tests"];
        match ended {
            Ok(_) if transcript.finish(results.path()) => None,
            Ok(_) if selects_nothing.iter().any(|words| stderr.contains_str(words)) => None,
            Ok(status) => Some(format!("ended with {status}: {}", last_words(&stderr))),
            Err(Failure::Interrupted) => None,
            Err(failure) => Some(failure.to_string()),
        }
    }

    /// `options` go into the environment, where they pass any wrapper, follow the user's own and win.
    fn command(&self, options: &[&str]) -> Command {
        let own = shlex::split(&env::var("LIT_OPTS").unwrap_or_default()).unwrap_or_default();
        let options = without_quiet(own)
            .into_iter()
            .chain(options.iter().map(|&it| it.to_owned()))
            .collect::<Vec<_>>();
        let mut command = process::command(&self.program);
        command.args(&self.arguments).env("PYTHONUNBUFFERED", "1");
        command.env(
            "LIT_OPTS",
            shlex::try_join(options.iter().map(String::as_str)).unwrap_or_default(),
        );
        command.envs(self.search_path.iter().map(|path| ("PATH", path)));
        command
    }
}

/// Before LLVM 22, no later option undoes `-q`.
fn without_quiet(words: impl IntoIterator<Item = String>) -> Vec<String> {
    let loud = |word: String| match word.strip_prefix('-') {
        Some("q" | "-quiet") => None,
        Some(letters) if letters.chars().all(|letter| "qsva".contains(letter)) => {
            Some(word.replace('q', ""))
        }
        _ => Some(word),
    };
    words.into_iter().filter_map(loud).collect()
}

/// A hash of when the programs in some folders were written.
fn build_of<'p>(folders: impl Iterator<Item = &'p Path>) -> blake3::Hash {
    let entries = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let programs = entries.filter(|path| which::which(path).is_ok());
    let times: BTreeSet<_> = programs
        .filter_map(|path| Some((fs::metadata(&path).ok()?.modified().ok()?, path)))
        .collect();
    blake3::hash(format!("{times:?}").as_bytes())
}

/// The `PATH` under which a program finds the tools of `folder` first.
pub(super) fn search_path(folder: Option<&Path>) -> Option<OsString> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths(iter::once(path::absolute(folder?).ok()?).chain(env::split_paths(&inherited)))
        .ok()
}

/// The end of a program's complaint, where Python says what went wrong.
pub(super) fn last_words(stderr: &[u8]) -> String {
    let mut lines: Vec<&[u8]> =
        stderr.lines().filter(|line| !line.trim_ascii().is_empty()).collect();
    // lit's last line only sums up those before it.
    let sums_up =
        |line: &&[u8]| line.contains_str("did not discover") || line.ends_with(b"errors, exiting.");
    let count = if lines.last().is_some_and(sums_up) { 3 } else { 1 };
    let words: Vec<String> =
        lines.drain(lines.len().saturating_sub(count)..).map(shortened).collect();
    if words.is_empty() { "no message".to_owned() } else { words.join("; ") }
}
