//! Runs an outside program so that it can neither hang the run, flood it, nor outlive it.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{fmt, mem, thread};

use process_wrap::std::{ChildWrapper, CommandWrap};

/// On Windows, `python3` is missing or only opens the app store.
pub(crate) const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// How soon an interrupt is noticed.
const POLL: Duration = Duration::from_millis(20);

/// The words of a command that the user wrote, by the platform's rules. On Windows a backslash is
/// part of a path.
pub(crate) fn words(command: &str) -> Vec<String> {
    #[cfg(windows)]
    return winsplit::split(command);
    #[cfg(not(windows))]
    shlex::split(command).unwrap_or_default()
}

/// Windows reads no `#!` line, and LLVM's build calls its lit `llvm-lit.py` there.
pub(crate) fn command(program: &Path) -> Command {
    if cfg!(windows) && program.extension().is_some_and(|it| it.eq_ignore_ascii_case("py")) {
        let mut python = Command::new(PYTHON);
        python.arg(program);
        return python;
    }
    Command::new(program)
}

/// A path as other programs take it. On Windows ours start with `\\?\`, which few understand.
pub(crate) fn plain(path: &Path) -> &Path {
    dunce::simplified(path)
}

/// When to give a program up.
#[derive(Clone, Copy)]
pub(crate) struct ProcessLimits<'a> {
    /// How long it may go without progress.
    pub patience: Duration,
    /// Set when the user interrupts the run.
    pub stop: &'a AtomicBool,
}

impl ProcessLimits<'_> {
    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pipe {
    Stdout,
    Stderr,
}

/// What a reader makes of the output so far.
pub(crate) enum OutputProgress {
    Waiting,
    /// The program has finished a piece of work, so its time starts anew.
    Progress,
    TooMuch,
}

/// Why a program gave no answer.
#[derive(Debug)]
pub(crate) enum ProcessFailure {
    CannotRun(io::Error),
    Crashed(ExitStatus),
    Hung(Duration),
    Flooded,
    Interrupted,
}

impl fmt::Display for ProcessFailure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CannotRun(error) => write!(out, "could not be run: {error}"),
            Self::Crashed(status) => write!(out, "ended with {status}"),
            Self::Hung(patience) => write!(out, "gave no answer in {} s", patience.as_secs()),
            Self::Flooded => write!(out, "printed without end"),
            Self::Interrupted => write!(out, "was interrupted"),
        }
    }
}

impl From<io::Error> for ProcessFailure {
    fn from(error: io::Error) -> Self {
        Self::CannotRun(error)
    }
}

/// All that a program printed.
pub(crate) struct ProcessOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs a program to its end. It may print about as much as it is given, with a wide margin.
pub(crate) fn capture(
    command: &mut Command,
    input: &[u8],
    limits: ProcessLimits,
) -> Result<ProcessOutput, ProcessFailure> {
    let most = (64 << 20) + 8 * input.len();
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = watch(command, input, limits, |pipe, bytes| {
        if pipe == Pipe::Stdout { &mut stdout } else { &mut stderr }.extend_from_slice(bytes);
        if stdout.len() + stderr.len() > most {
            OutputProgress::TooMuch
        } else {
            OutputProgress::Waiting
        }
    })?;
    Ok(ProcessOutput { status, stdout, stderr })
}

/// Runs a program to its end, and hands `read` its output as it comes. While the program is silent,
/// `read` is called with no bytes, so that it can look for progress elsewhere.
pub(crate) fn watch(
    command: &mut Command,
    input: &[u8],
    limits: ProcessLimits,
    mut read: impl FnMut(Pipe, &[u8]) -> OutputProgress,
) -> Result<ExitStatus, ProcessFailure> {
    if limits.is_stopped() {
        return Err(ProcessFailure::Interrupted);
    }
    // From a file, so that a program that never reads cannot block a writer.
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut tree =
        ProcessTree::start(command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()))?;

    let (sender, chunks) = mpsc::sync_channel(16);
    forward(tree.0.stdout().take(), Pipe::Stdout, sender.clone())?;
    forward(tree.0.stderr().take(), Pipe::Stderr, sender)?;
    let mut since = Instant::now();
    loop {
        let (pipe, bytes) = match chunks.recv_timeout(POLL) {
            Ok(chunk) => chunk,
            Err(RecvTimeoutError::Timeout) => {
                // It has ended, but a process that it started still holds the pipes open.
                if tree.status()?.is_some() {
                    tree.kill();
                }
                (Pipe::Stdout, Vec::new())
            }
            Err(RecvTimeoutError::Disconnected) => {
                if let Some(status) = tree.status()? {
                    return unless_interrupted(status, limits);
                }
                thread::sleep(Duration::from_millis(1));
                (Pipe::Stdout, Vec::new())
            }
        };
        match read(pipe, &bytes) {
            OutputProgress::Waiting => {}
            OutputProgress::Progress => since = Instant::now(),
            OutputProgress::TooMuch => return Err(ProcessFailure::Flooded),
        }
        if limits.is_stopped() {
            return Err(ProcessFailure::Interrupted);
        } else if since.elapsed() > limits.patience {
            return Err(ProcessFailure::Hung(limits.patience));
        }
    }
}

/// A signal that ends a whole job reaches the child at once, but sets `stop` only once the handler's
/// thread has run. Without a short wait, the interrupt could be taken for a crash.
fn unless_interrupted(
    status: ExitStatus,
    limits: ProcessLimits,
) -> Result<ExitStatus, ProcessFailure> {
    if status.code().is_none() {
        thread::sleep(5 * POLL);
    }
    if limits.is_stopped() { Err(ProcessFailure::Interrupted) } else { Ok(status) }
}

/// Sends what arrives on a pipe to the watching thread.
fn forward(
    source: Option<impl Read + Send + 'static>,
    pipe: Pipe,
    sender: SyncSender<(Pipe, Vec<u8>)>,
) -> io::Result<()> {
    let Some(mut source) = source else { return Ok(()) };
    let copy = move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = source.read(&mut buffer)
            && sender.send((pipe, buffer[..length].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().spawn(copy)?;
    Ok(())
}

/// A child and all that it starts, which end when this is dropped.
struct ProcessTree(Box<dyn ChildWrapper>);

impl ProcessTree {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut wrapped = CommandWrap::from(mem::replace(command, Command::new("")));
        #[cfg(unix)]
        wrapped.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        wrapped.wrap(process_wrap::std::JobObject);
        let child = wrapped.spawn();
        *command = wrapped.into_command();
        child.map(Self)
    }

    /// How the child itself has ended, whatever it has left running.
    fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.inner_mut().try_wait()
    }

    fn kill(&mut self) {
        let _ = self.0.start_kill();
        // It may have left its own group.
        let _ = self.0.inner_mut().start_kill();
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
        let _ = self.0.inner_mut().wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_by_the_rules_of_the_platform() {
        let (command, expected) = match cfg!(windows) {
            true => (r#"b\bin\lit.py "C:\my tests""#, [r"b\bin\lit.py", r"C:\my tests"]),
            false => (r"b/bin/lit my\ tests", ["b/bin/lit", "my tests"]),
        };
        assert_eq!(words(command), expected);
    }
}
