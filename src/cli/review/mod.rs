//! `review`: the decisions of `accept`, one at a time, in the terminal.
//!
//! [`steps`] lists what is left, [`pages`] shows a step, [`walk`] turns keys into decisions, and
//! [`desk`] carries them out. Each goes into the journal at once, so quitting has nothing to save.

mod desk;
mod editor;
mod pages;
mod screen;
mod steps;
mod text;
mod walk;

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering;

use anyhow::{Context, ensure};
use clap::Args;

use super::arguments::ToolArguments;
use super::console::Console;
use super::workspace::Workspace;
use super::{Exit, STOP, journaling, watch_for_interrupts};
use crate::passes::Registry;
use crate::suite::{Journal, TreeAccess};
use desk::Desk;
use screen::Screen;
use walk::Walk;

#[derive(Debug, Args)]
pub(super) struct ReviewArguments {
    #[command(flatten, next_help_heading = "Verifying")]
    tools: ToolArguments,
}

impl ReviewArguments {
    pub(super) fn run(&self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "`review` needs a terminal; without one, use `irmigrate accept`"
        );
        let workspace = Workspace::current()?;
        let journal = Journal::open(&workspace.root, TreeAccess::Exclusive)?.for_command("review");
        let tools = self.tools.or_remembered(&workspace, console);
        let mut desk = Desk::open(&journal, &tools, registry, &workspace, console)?;
        let mut walked = Ok(());
        if !desk.agenda.steps.is_empty() {
            watch_for_interrupts();
            walked =
                Screen::enter(console.stdout.color).and_then(|it| Walk::new(&mut desk, &it).run());
        }
        journaling::close(&journal, false, console);
        walked.context("cannot use the terminal")?;

        desk.tally.describe().into_iter().for_each(|done| console.tell(done, false));
        let exit = if desk.agenda.steps.is_empty() {
            console.tell("Nothing is left to review.", false);
            Exit::Success
        } else {
            console.tell(format_args!("Left to review: {}.", desk.agenda.describe()), false);
            let tools = match console.invocation.tools() {
                _ if tools.lit.is_none() && !desk.agenda.red.is_empty() => "--lit lit".to_owned(),
                tools => tools,
            };
            console.tell(format!("Next: irmigrate review {tools}").trim_end(), false);
            Exit::NeedsAPerson
        };
        Ok(if STOP.load(Ordering::Relaxed) { Exit::Interrupted } else { exit })
    }
}
