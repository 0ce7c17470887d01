//! Runs the user's lit with a plugin of ours inside it (`irmigrate_lit.py`).
//!
//! The option `--config-prefix`, given through `LIT_OPTS`, makes lit load the plugin before any
//! suite. The plugin then reports the tests that lit finds, and the result of each that it runs.

mod complaint;
mod listing;
mod protocol;
mod scratch;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::ExitStatus;
use std::{env, fs, iter};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::journal::{pack, unpack};
use crate::engine::process::{self, OutputProgress, Pipe, ProcessFailure, ProcessLimits};
use crate::mend::{ObservedFileCheck, shortened};
pub(super) use complaint::Complaint;
pub(crate) use listing::Reach;
pub(super) use listing::{LitTest, TestList};
pub(super) use protocol::{LitJob, for_reports};
use protocol::{PluginAnswer, PluginRequest};
use scratch::ScratchFolder;

/// How much of the end of lit's own messages is kept, to say why it failed.
const MOST_STDERR: usize = 1 << 20;

/// The programs of one release, as the user names them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Toolchain<'a> {
    pub lit: &'a str,
    pub llvm_bin: Option<&'a Path>,
    /// The folder from which relative paths in the two count.
    pub folder: &'a Path,
}

pub(crate) struct Lit<'a> {
    program: PathBuf,
    arguments: Vec<String>,
    folder: PathBuf,
    search_path: Option<OsString>,
    pub(super) limits: ProcessLimits<'a>,
    pub(super) scratch: ScratchFolder,
    /// What every call of the plugin starts from.
    request: PluginRequest,
    /// lit refuses to start without a path, and also with one that follows a flag after its own.
    needs_a_path: bool,
    pub(super) list: TestList,
}

/// The journal stores this by the order of the variants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum LitStatus {
    Passed,
    FailedAsExpected,
    Failed,
    /// For this reason.
    NotRun(String),
    /// lit itself failed on it, for this reason.
    Broke(String),
}

impl LitStatus {
    pub fn is_red(&self) -> bool {
        matches!(self, Self::Failed | Self::Broke(_))
    }
}

/// How a test ended, and what its calls of FileCheck were given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Observation {
    pub status: LitStatus,
    /// A suite's outputs are large, so they stay compressed until they are needed.
    calls: Vec<u8>,
}

impl Observation {
    pub fn new(status: LitStatus, calls: &[ObservedFileCheck]) -> Self {
        Self { status, calls: if calls.is_empty() { Vec::new() } else { pack(&calls) } }
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub fn calls(&self) -> Vec<ObservedFileCheck> {
        unpack(&self.calls).unwrap_or_default()
    }
}

/// All that lit has said about a test, or about the tests of one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LitResult {
    pub observation: Observation,
    pub complaint: Complaint,
    /// If the file is several tests, the names of those that fail.
    pub failing: BTreeSet<String>,
    /// The programs that it ran, and the files that it named to them.
    pub programs: BTreeSet<protocol::RawText>,
    pub files: BTreeSet<protocol::RawText>,
}

impl LitResult {
    pub fn bare(status: LitStatus) -> Self {
        let (complaint, failing, programs, files) = Default::default();
        Self { observation: Observation::new(status, &[]), complaint, failing, programs, files }
    }

    pub fn status(&self) -> &LitStatus {
        &self.observation.status
    }

    /// Why it does not pass.
    pub fn describe(&self) -> String {
        match self.status() {
            LitStatus::Passed => String::new(),
            LitStatus::FailedAsExpected => "it is marked XFAIL".to_owned(),
            LitStatus::Failed => self.complaint.describe(),
            LitStatus::NotRun(reason) => reason.clone(),
            LitStatus::Broke(reason) => format!("lit {reason}"),
        }
    }

    /// The result of a file that is several tests: the worst status, with the calls of them all.
    pub fn merge(results: Vec<(&str, Self)>) -> Self {
        let red = results.iter().filter(|(_, result)| result.status().is_red());
        let failing: BTreeSet<String> = red.map(|(name, _)| (*name).to_owned()).collect();
        let mut results = Vec::from_iter(results.into_iter().map(|(_, result)| result));
        let rank = |result: &Self| match result.status() {
            LitStatus::Failed => 0,
            LitStatus::Broke(_) => 1,
            LitStatus::Passed => 2,
            LitStatus::FailedAsExpected => 3,
            LitStatus::NotRun(_) => 4,
        };
        if results.len() == 1 {
            return results.remove(0);
        }
        let Some(worst) = results.iter().min_by_key(|it| rank(it)) else {
            return Self::bare(LitStatus::NotRun("lit does not take it for a test".to_owned()));
        };
        let is_checked = |it: &&Self| matches!(it.status(), LitStatus::Passed | LitStatus::Failed);
        let calls = results.iter().filter(is_checked).flat_map(|it| it.observation.calls());
        let mut complaint = worst.complaint.clone();
        if !failing.is_empty() {
            complaint.message +=
                &format!(" (in {})", Vec::from_iter(failing.iter().cloned()).join(", "));
        }
        Self {
            observation: Observation::new(worst.status().clone(), &calls.collect::<Vec<_>>()),
            complaint,
            failing,
            programs: results.iter().flat_map(|it| it.programs.clone()).collect(),
            files: results.iter().flat_map(|it| it.files.clone()).collect(),
        }
    }
}

/// Why a run of the suite cannot go on.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RunError {
    #[error("interrupted")]
    Interrupted,
    #[error("{0}")]
    Lit(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl<'a> Lit<'a> {
    /// Asks lit for its tests, which also shows that it works. The command is split into words as a
    /// shell would, but no shell runs it.
    pub fn find(
        tools: Toolchain,
        reach: &Reach,
        limits: ProcessLimits<'a>,
    ) -> Result<Self, String> {
        let Toolchain { lit: command, folder, .. } = tools;
        let llvm_bin = tools.llvm_bin.map(|it| folder.join(it));
        if let Some(folder) = llvm_bin.as_ref().filter(|it| !has_programs(it)) {
            return Err(format!("there is no program in {}", process::plain(folder).display()));
        }
        let words = process::words(command);
        let (program, arguments) =
            words.split_first().ok_or_else(|| format!("`{command}` is not a command"))?;
        let program = which::which_in(program, env::var_os("PATH"), folder)
            .or_else(|_| which::which_in(program, llvm_bin.as_ref(), folder))
            .map_err(|error| format!("`{command}` could not be run: {error}"))?;
        let scratch = ScratchFolder::new()
            .map_err(|error| format!("cannot make a temporary folder for lit: {error}"))?;
        let mut lit = Self {
            program,
            arguments: arguments.to_vec(),
            folder: folder.to_owned(),
            search_path: search_path(llvm_bin.as_deref()),
            limits,
            request: PluginRequest::new(reach.root, &scratch.shadow()),
            scratch,
            needs_a_path: true,
            list: TestList::default(),
        };
        lit.discover(reach).map_err(|reason| format!("`{command}` {reason}"))?;
        Ok(lit)
    }

    /// Runs tests, and hands `report` each job's number and result as soon as lit has it.
    ///
    /// With `known`, these are the present tests, so lit writes its reports and its file of times.
    /// Those also get the known results.
    pub(super) fn run(
        &self,
        jobs: &[(&LitTest, LitJob)],
        mut known: Option<BTreeMap<String, (&'static str, String)>>,
        report: &mut dyn FnMut(usize, LitResult),
    ) -> Result<(), RunError> {
        let mut batches = vec![BTreeMap::from_iter(jobs.iter().map(|job| (job.1.number, job)))];
        while let Some(mut left) = batches.pop() {
            let jobs = Some(left.values().map(|(test, job)| (test.id.clone(), *job)).collect());
            let request = PluginRequest { jobs, known: known.clone(), ..self.request.clone() };
            let (mut running, mut has_red) = (BTreeSet::new(), false);
            let mut finish = |test: &LitTest, number, result: LitResult| {
                if let Some(known) = &mut known {
                    known.insert(test.id.clone(), protocol::for_reports(&result));
                }
                report(number, result);
            };
            let ended = self.call(&request, &mut |answer, inputs| match answer {
                PluginAnswer::Started(number) => drop(running.insert(number)),
                PluginAnswer::Finished(result) => {
                    if let Some((test, job)) = left.remove(&result.number) {
                        has_red |= result.is_failure;
                        finish(test, job.number, result.read(inputs, &test.source.to_path()));
                    }
                }
                PluginAnswer::Listing(_) => {}
            });
            has_red |= request.known.iter().flatten().any(|(_, (code, _))| *code == "FAIL");
            let reason = match &ended {
                _ if self.limits.is_stopped() => return Err(RunError::Interrupted),
                Ok((status, _)) if left.is_empty() && (status.success() || has_red) => continue,
                Ok((status, stderr)) => format!("ended with {status}: {}", last_words(stderr)),
                Err(failure) => failure.to_string(),
            };

            // lit has crashed or hung. A test that was running then is at fault if it was the only one.
            let (suspects, others): (BTreeMap<_, _>, _) =
                left.into_iter().partition(|(number, _)| running.contains(number));
            if suspects.is_empty() {
                return Err(RunError::Lit(format!("lit {reason}")));
            }
            batches.extend(Some(others).filter(|others| !others.is_empty()));
            if suspects.len() > 1 && !matches!(ended, Err(ProcessFailure::Hung(_))) {
                batches.extend(suspects.into_iter().map(|suspect| BTreeMap::from([suspect])));
                continue;
            }
            for (number, (test, _)) in suspects {
                finish(test, number, LitResult::bare(LitStatus::Broke(reason.clone())));
            }
        }
        Ok(())
    }

    /// Starts lit once. Returns how it has ended, and the end of its messages.
    fn call(
        &self,
        request: &PluginRequest,
        receive: &mut dyn FnMut(PluginAnswer, &[u8]),
    ) -> Result<(ExitStatus, Vec<u8>), ProcessFailure> {
        self.scratch.put_request(request)?;
        // In the environment, options pass any wrapper, follow the user's own and win.
        let mut options = env::var_os("LIT_OPTS").unwrap_or_default();
        options.push(self.scratch.lit_options(self.needs_a_path));
        let mut command = process::command(&self.program);
        command.args(&self.arguments).current_dir(process::plain(&self.folder));
        command.env("LIT_OPTS", options).envs(self.search_path.iter().map(|path| ("PATH", path)));

        let mut stderr = Vec::new();
        let ended = process::watch(&mut command, b"", self.limits, |pipe, bytes| {
            if pipe == Pipe::Stderr {
                stderr.extend_from_slice(bytes);
                stderr.drain(..stderr.len().saturating_sub(MOST_STDERR));
            }
            if self.scratch.take_answers(receive) {
                OutputProgress::Progress
            } else {
                OutputProgress::Waiting
            }
        });
        self.scratch.take_answers(receive);
        Ok((ended?, stderr))
    }
}

fn has_programs(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| which::which(entry.path()).is_ok())
}

/// The `PATH` under which a program finds the tools of `folder` first.
pub(super) fn search_path(folder: Option<&Path>) -> Option<OsString> {
    let (first, inherited) =
        (path::absolute(folder?).ok()?, env::var_os("PATH").unwrap_or_default());
    env::join_paths(iter::once(process::plain(&first).into()).chain(env::split_paths(&inherited)))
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
