//! The command line: arguments, messages, progress and exit codes.

mod accepting;
mod advice;
mod arguments;
mod catalog;
mod commands;
mod compare;
mod console;
mod exit;
mod interrupts;
mod journaling;
mod left_out;
mod manage;
mod merge;
mod migrate;
mod migration_flags;
mod outputs;
mod programs;
mod reference;
mod results;
mod review;
mod saved;
mod testing;
mod undoing;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::config::schema;
use crate::passes::Registry;
use crate::report::Command;
use commands::{Action, Arguments};
use console::Console;
use exit::Exit;

/// Runs irmigrate on the process's arguments, with the passes of `registry`.
///
/// A program that registers passes of its own and calls this has every command, the cache and
/// the reports:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     let registry = irmigrate::passes::Registry::builtin();
///     // registry.register(MY_PASS);
///     irmigrate::cli::run(registry)
/// }
/// ```
pub fn run(registry: Registry) -> ExitCode {
    run_with_arguments(registry, std::env::args_os())
}

/// As [`run`], with other arguments than the process's. The first is the program's name.
pub fn run_with_arguments(
    registry: Registry,
    arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>,
) -> ExitCode {
    let words: Vec<OsString> = arguments.into_iter().map(|it| as_path(it.into())).collect();
    let arguments = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(message) => {
            let _ = message.print();
            // `--help` and `--version` arrive as errors too.
            return ExitCode::from(
                if message.use_stderr() { Exit::Failure } else { Exit::Success } as u8,
            );
        }
    };
    let console = Console::new(&arguments.display, advice::Invocation::new(&words));
    let exit = dispatch(arguments.action, &registry, &console).unwrap_or_else(|error| {
        console.error(format_args!("{error:#}"));
        Exit::Failure
    });
    ExitCode::from(exit as u8)
}

/// A hook appends file names to the user's flags, with no `--` between them, and `-f.ll` is no flag.
fn as_path(argument: OsString) -> OsString {
    let (bytes, path) = (argument.as_encoded_bytes(), Path::new(&argument));
    let is_file = bytes.starts_with(b"-") && bytes.contains(&b'.') && path.is_file();
    if is_file { Path::new(".").join(path).into() } else { argument }
}

fn dispatch(action: Action, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
    let request = match action {
        Action::Apply(run) => migrate::RunRequest::new(Command::Apply, run),
        Action::Diff { run, stat } => {
            migrate::RunRequest { stat, ..migrate::RunRequest::new(Command::Diff, run) }
        }
        Action::Check(run) => migrate::RunRequest::new(Command::Check, run),
        Action::Opaquify(arguments) => migrate::RunRequest::opaquify(arguments),
        Action::Test(arguments) => return arguments.run(registry, console),
        Action::Accept(arguments) => return arguments.run(registry, console),
        Action::Review(arguments) => return arguments.run(registry, console),
        Action::Undo(arguments) => return arguments.run(console),
        Action::Journal { action } => return console.print(&journaling::manage(action, console)?),
        Action::Merge(arguments) => return arguments.run(registry, console),
        Action::Compare(arguments) => return arguments.run(console),
        Action::Report(arguments) => return saved::report(&arguments, console),
        Action::List => return console.print(&catalog::list(registry)?),
        Action::Explain { name } => return console.print(&catalog::explain(registry, &name)?),
        Action::Init => return console.print(&manage::init()?),
        Action::Cache { action, cache_dir } => {
            return console.print(&manage::cache(action, cache_dir)?);
        }
        Action::Completions { shell } => {
            return console.print(&manage::completions(shell, Arguments::command()));
        }
        Action::Schema => return console.print(&schema::generate(registry)),
        Action::Reference => {
            return console.print(&reference::generate(registry, Arguments::command())?);
        }
    };
    request.run(registry, console)
}
