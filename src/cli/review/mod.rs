//! `review`: the decisions of `accept`, made in the terminal.
//!
//! [`list`] is what one moves in, [`details`] shows the entry that one is at, [`view`] puts both on
//! the screen, and [`keys`] turns keys into calls of a [`ReviewSession`].

mod details;
mod editor;
mod keys;
mod list;
mod screen;
mod text;
mod view;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anyhow::{Context, ensure};
use clap::Args;

use super::arguments::ToolArguments;
use super::console::Console;
use super::exit::Exit;
use super::interrupts::{STOP, watch_for_interrupts};
use super::outputs::{Outputs, PatchListing};
use super::{accepting, journaling};
use crate::config::Workspace;
use crate::decisions::{ReviewSession, ReviewSetup};
use crate::engine::FileStatus;
use crate::passes::Registry;
use crate::pipeline::Finding;
use crate::run::predictions;
use crate::run::{finding_kinds, saved_reports};
use crate::suite::{ChosenTest, Journal, LastResults, TreeAccess};
use screen::TerminalScreen;
use view::ReviewView;

#[derive(Debug, Args)]
pub(super) struct ReviewArguments {
    /// Make one git commit of each decision. Refuses one whose files have uncommitted changes
    #[arg(long)]
    commit: bool,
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
        ensure!(!self.commit || workspace.git_root.is_some(), "--commit needs a checkout of git");
        let journal = Journal::open(&workspace.root, TreeAccess::Exclusive)?.for_command("review");
        let tools = self.tools.or_remembered(&workspace, console);
        let confirm = |last: &mut LastResults, chosen: &mut [ChosenTest]| {
            let outputs = Outputs::new(&workspace, console, PatchListing::Nothing, None, false);
            let ended =
                accepting::mend(last, chosen, &tools, registry, &workspace, console, &outputs);
            drop(outputs.close());
            ended.map_err(|error| io::Error::other(format!("{error:#}")))
        };
        let mut reports = Vec::from(saved_reports::last_reports(&workspace));
        reports.retain(|path| path.exists());
        let mut session = ReviewSession::new(ReviewSetup {
            journal: &journal,
            confirm: &confirm,
            commits: self.commit,
            reported: open_findings(&reports, console),
            predictions: predictions(registry),
        });
        ensure!(
            !session.last.is_empty() || !reports.is_empty(),
            "nothing has run here yet; run `irmigrate apply` or `irmigrate test` first"
        );
        let mut ended = Ok(());
        if !session.queue.groups.is_empty() {
            watch_for_interrupts();
            let (kinds, has_lit) = (finding_kinds(registry), tools.lit.is_some());
            ended = TerminalScreen::enter(console.stdout.color)
                .and_then(|screen| ReviewView::new(&mut session, &screen, &kinds, has_lit).run());
        }
        journaling::close(&journal, false, console);
        ended.context("cannot use the terminal")?;

        if let Some(done) = session.describe() {
            console.tell(done, false);
        }
        let exit = if session.queue.groups.is_empty() {
            console.tell("Nothing is left to review.", false);
            Exit::Success
        } else {
            console.tell(format_args!("Left to review: {}.", session.queue.describe()), false);
            let needs_lit = tools.lit.is_none() && !session.queue.report.files.is_empty();
            let tools = if needs_lit { "--lit lit".to_owned() } else { console.invocation.tools() };
            let commit = if self.commit { " --commit" } else { "" };
            console.tell(format!("Next: irmigrate review{commit} {tools}").trim_end(), false);
            Exit::NeedsAPerson
        };
        Ok(if STOP.load(Ordering::Relaxed) { Exit::Interrupted } else { exit })
    }
}

/// The files that need review in saved reports, each with whether it was changed, and its findings.
fn open_findings(reports: &[PathBuf], console: &Console) -> Vec<(PathBuf, bool, Vec<Finding>)> {
    let read = |path: &PathBuf| {
        saved_reports::read(path).inspect_err(|error| console.warn(format_args!("{error:#}"))).ok()
    };
    let files = reports.iter().rev().filter_map(read).flat_map(|report| report.files);
    let files = files.filter(|file| file.is_open()).map(|file| {
        let findings = file.findings.into_iter().filter(|it| it.is_open()).map(|it| it.finding);
        (file.path.into(), file.status == FileStatus::Changed, findings.collect())
    });
    files.collect()
}
