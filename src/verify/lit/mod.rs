//! Runs tests through the user's lit.

mod dump;
mod transcript;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use indicatif::ProgressBar;

use super::llvm;
use super::process::{self, Failure, Flow, Limits, Pipe};
pub(super) use dump::{Complaint, Dump, Match};
use transcript::Transcript;

/// Few enough for one command line, and enough to keep lit's workers busy.
const BATCH: usize = if cfg!(windows) { 100 } else { 1000 };

/// Makes each FileCheck print its whole input, and where each check matched.
const DUMP_OPTIONS: &str = "--dump-input=always --dump-input-filter=all -v";

pub(super) struct Lit<'a> {
    words: Vec<String>,
    search_path: Option<OsString>,
    limits: Limits<'a>,
}

/// How much a run has to tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Why a test failed.
    Failures,
    /// What each FileCheck was given.
    Dumps,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Passed,
    FailedAsExpected,
    Failed,
    /// It is unsupported here, or lit does not take it for a test.
    NotRun,
    /// lit itself failed on it, for this reason.
    Broke(String),
}

/// What lit said about one test.
#[derive(Clone, Debug)]
pub(super) struct Ran {
    pub status: Status,
    pub output: Vec<u8>,
}

impl Ran {
    /// Whether it failed after a FileCheck had dumped its input.
    pub fn may_fail_for_its_dumps(&self) -> bool {
        self.status == Status::Failed && self.output.contains_str("<<<<<<")
    }
}

impl<'a> Lit<'a> {
    /// `command` is split into words as a shell would, but no shell runs it.
    pub fn find(
        command: &str,
        llvm_bin: Option<&Path>,
        limits: Limits<'a>,
    ) -> Result<Self, String> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| format!("`{command}` is not a command"))?;
        let lit = Self { words, search_path: llvm::search_path(llvm_bin), limits };
        match process::capture(lit.command().arg("--version"), b"", limits) {
            Ok(printed) if printed.status.success() => Ok(lit),
            Ok(printed) => Err(format!(
                "`{command} --version` ended with {}: {}",
                printed.status,
                last_words(&printed.stderr)
            )),
            Err(failure) => Err(format!("`{command}` {failure}")),
        }
    }

    /// One result for each of `tests`, which are absolute paths.
    pub fn run(&self, tests: &[&Path], detail: Detail, progress: &ProgressBar) -> Vec<Ran> {
        let mut results = vec![Ran { status: Status::NotRun, output: Vec::new() }; tests.len()];
        let all: Vec<usize> = (0..tests.len()).collect();
        let mut batches: Vec<Vec<usize>> = all.chunks(BATCH).rev().map(<[_]>::to_vec).collect();
        progress.inc_length(tests.len() as u64);
        while let Some(batch) = batches.pop().filter(|_| !self.limits.is_stopped()) {
            let paths: Vec<&Path> = batch.iter().map(|&test| tests[test]).collect();
            let (transcript, failure) = self.run_batch(&paths, detail, progress);
            let (began, was_unclear) = (transcript.has_begun(), transcript.was_unclear());
            let mut left = Vec::new();
            for (&test, ran) in batch.iter().zip(transcript.finish()) {
                match ran {
                    Some(ran) => results[test] = ran,
                    None => left.push(test),
                }
            }
            // Smaller batches find the one test, or the one folder's configuration, that is at fault.
            let mut parts = BTreeMap::<_, Vec<usize>>::new();
            for (place, &test) in left.iter().enumerate() {
                let part =
                    if began { (None, place * 2 / left.len()) } else { (tests[test].parent(), 0) };
                parts.entry(part).or_default().push(test);
            }
            let narrows = parts.len() > 1 || left.len() < batch.len();
            if narrows && (failure.is_some() || was_unclear) {
                batches.extend(parts.into_values());
                continue;
            }
            progress.inc(left.len() as u64);
            if let Some(reason) = failure {
                left.iter().for_each(|&test| results[test].status = Status::Broke(reason.clone()));
            }
        }
        results
    }

    /// What lit printed, and why it did not get through, if it did not.
    fn run_batch<'p>(
        &self,
        tests: &'p [&'p Path],
        detail: Detail,
        progress: &ProgressBar,
    ) -> (Transcript<'p>, Option<String>) {
        let mut command = self.command();
        // In the environment, they come after the user's own options, such as `-q`, and win.
        append(&mut command, "LIT_OPTS", "-a");
        if detail == Detail::Dumps {
            append(
                &mut command,
                "LIT_OPTS",
                &format!("-a -Doutput_limit={}", transcript::MOST_BYTES),
            );
            append(&mut command, "FILECHECK_OPTS", DUMP_OPTIONS);
        }
        let (mut transcript, mut stderr) = (Transcript::new(tests, detail), Vec::new());
        let ended = process::watch(command.args(tests), b"", self.limits, |pipe, bytes| {
            let finished = if pipe == Pipe::Stdout { transcript.read(bytes) } else { 0 };
            stderr.extend_from_slice(if pipe == Pipe::Stderr { bytes } else { b"" });
            progress.inc(finished as u64);
            if transcript.is_flooded() || stderr.len() > transcript::MOST_BYTES {
                Flow::TooMuch
            } else if finished > 0 {
                Flow::Progress
            } else {
                Flow::Waiting
            }
        });
        let failure = match ended {
            Ok(_) if transcript.is_complete() => None,
            Ok(_) if stderr.contains_str("did not discover any tests") => None,
            Ok(status) => Some(format!("ended with {status}: {}", last_words(&stderr))),
            Err(Failure::Interrupted) => None,
            Err(failure) => Some(failure.to_string()),
        };
        (transcript, failure)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env("PYTHONUNBUFFERED", "1");
        command.envs(self.search_path.iter().map(|path| ("PATH", path)));
        command
    }
}

/// Sets a variable to the user's own value of it, followed by `options`.
fn append(command: &mut Command, variable: &str, options: &str) {
    let mut value = env::var_os(variable).unwrap_or_default();
    value.push(" ");
    value.push(options);
    command.env(variable, value);
}

/// The last line of a program's complaint, where Python says what went wrong.
pub(super) fn last_words(stderr: &[u8]) -> String {
    super::output::shortened(stderr.trim_ascii().lines().next_back().unwrap_or(b"no message"))
}
