//! Standard output and standard error. A closed or full stream never stops a run.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, stream::RawStream};
use anstyle::{AnsiColor, Style};
use anyhow::Context;
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressStyle};

use super::advice::Invocation;
use super::arguments::DisplayArguments;
use super::exit::Exit;
use crate::engine::FileStatus;
use crate::report::Report;
use crate::report::terminal::{Terminal, printable};

/// Without `--verbose` or `--quiet`, so many files with an error are named.
const MOST_ERRORS: usize = 8;

pub(super) struct Console {
    pub invocation: Invocation,
    pub quiet: bool,
    pub stdout: Terminal,
    pub stderr: Terminal,
}

impl Console {
    pub(super) fn new(arguments: &DisplayArguments, invocation: Invocation) -> Self {
        fn terminal(stream: &impl RawStream, arguments: &DisplayArguments) -> Terminal {
            let color = match arguments.color {
                ColorChoice::Auto => AutoStream::choice(stream) != anstream::ColorChoice::Never,
                choice => choice == ColorChoice::Always,
            };
            Terminal { color, verbose: arguments.verbose }
        }
        Self {
            invocation,
            quiet: arguments.quiet,
            stdout: terminal(&io::stdout(), arguments),
            stderr: terminal(&io::stderr(), arguments),
        }
    }

    pub(super) fn error(&self, message: impl Display) {
        self.message("error", AnsiColor::Red, message);
    }

    pub(super) fn warn(&self, message: impl Display) {
        if !self.quiet {
            self.message("warning", AnsiColor::Yellow, message);
        }
    }

    pub(super) fn note(&self, message: impl Display) {
        if !self.quiet {
            self.message("note", AnsiColor::Cyan, message);
        }
    }

    fn message(&self, level: &str, color: AnsiColor, message: impl Display) {
        let style = if self.stderr.color { color.on_default().bold() } else { Style::new() };
        // An error may quote a rule and point into it, on indented lines. Any other line break is escaped.
        const INDENTED: &str = "\n    ";
        let message = message.to_string();
        let lines = Vec::from_iter(message.split(INDENTED).map(printable));
        let line = format!("{style}{level}:{style:#} {}\n", lines.join(INDENTED));
        let _ = io::stderr().write_all(line.as_bytes());
    }

    /// Prints the whole answer to a command such as `list`.
    pub(super) fn print(&self, text: &str) -> anyhow::Result<Exit> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            // The reader has seen all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Exit::Success),
            result => result.map(|()| Exit::Success).context("cannot write to standard output"),
        }
    }

    /// Shows a report to a person: on standard output, unless a program reads that.
    pub(super) fn show(&self, report: &Report, stdout_is_taken: bool) {
        let most = if self.quiet || self.stderr.verbose { usize::MAX } else { MOST_ERRORS };
        let mut failed = report.files.iter().filter(|file| file.status == FileStatus::Error);
        for file in failed.by_ref().take(most) {
            self.error(format_args!(
                "{}: {}",
                file.path,
                file.error.as_deref().unwrap_or("failed")
            ));
        }
        if let more @ 1.. = failed.count() {
            self.error(format_args!("and {more} more, which --verbose names"));
        }
        if self.quiet {
            return;
        }
        let (terminal, stream): (_, Box<dyn Write>) = match stdout_is_taken {
            true => (self.stderr, Box::new(io::stderr().lock())),
            false => (self.stdout, Box::new(io::stdout().lock())),
        };
        let mut out = BufWriter::with_capacity(1 << 16, stream);
        // The exit code carries the verdict, whether or not anyone reads this.
        let _ = terminal
            .write_report(report, &self.invocation.next_commands(report), &mut out)
            .and_then(|()| out.flush());
    }

    /// Says what a command has done: on standard output, unless a program reads that.
    pub(super) fn tell(&self, message: impl Display, stdout_is_taken: bool) {
        let _ = match stdout_is_taken {
            _ if self.quiet => Ok(()),
            true => writeln!(io::stderr(), "{message}"),
            false => writeln!(io::stdout(), "{message}"),
        };
    }

    /// A bar for the phases of a run of tests. Its message names the phase.
    pub(super) fn phases(&self) -> ProgressBar {
        let bar = self.progress("tests");
        let style = ProgressStyle::with_template(
            "{msg} {wide_bar} {human_pos}/{human_len} tests, {eta} left",
        );
        bar.with_style(style.expect("the template is valid"))
    }

    /// A bar that draws itself only on a terminal.
    pub(super) fn progress(&self, unit: &str) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template(&format!(
            "{{wide_bar}} {{human_pos}}/{{human_len}} {unit}"
        ));
        ProgressBar::new(0).with_style(style.expect("the template is valid"))
    }
}
