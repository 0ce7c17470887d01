//! `undo`: takes back the last command that replaced files.

use std::path::PathBuf;

use clap::Args;

use super::console::Console;
use super::exit::Exit;
use super::journaling;
use crate::config::Workspace;
use crate::engine::NamedPaths;
use crate::report::{count, display_path};
use crate::run::saved_reports;
use crate::suite::{Journal, TreeAccess, Undone};

#[derive(Debug, Args)]
pub(super) struct UndoArguments {
    /// Take back only the last edit of these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl UndoArguments {
    pub(super) fn run(&self, console: &Console) -> anyhow::Result<Exit> {
        let targets = NamedPaths::resolve(&self.paths)?;
        let workspace = Workspace::find(targets.paths())?;
        let journal = Journal::open(&workspace.root, TreeAccess::Exclusive)?;
        let undone = journal.undo(&targets.sorted());
        if undone.is_some()
            && let Err(error) = saved_reports::forget_undone(&journal, &workspace)
        {
            console.warn(format_args!("{error:#}"));
        }
        journaling::close(&journal, false, console);
        let Some(Undone { restored, left, failed }) = undone else {
            console.warn("there is nothing to undo");
            return Ok(Exit::NeedsAPerson);
        };
        for name in restored.iter().filter(|_| console.stdout.verbose) {
            console.tell(display_path(name), false);
        }
        for (name, reason) in &left {
            console.warn(format_args!("{} is left as it is: {reason}", display_path(name)));
        }
        for (name, error) in &failed {
            console.error(format_args!("{}: cannot write: {error}", display_path(name)));
        }
        console.tell(format_args!("Restored {}.", count(restored.len(), "file")), false);
        Ok(match (failed.is_empty(), left.is_empty()) {
            (false, _) => Exit::Failure,
            (_, false) => Exit::NeedsAPerson,
            _ => Exit::Success,
        })
    }
}
