//! `accept`: rewrites the checks of failing tests to fit the output of the last run.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;

use super::arguments::{OutputArguments, ToolArguments};
use super::console::Console;
use super::exit::Exit;
use super::interrupts::watch_for_interrupts;
use super::journaling;
use super::outputs::{Outputs, PatchListing};
use super::results::ResultWriter;
use crate::config::Workspace;
use crate::decisions::DecisionFile;
use crate::engine::{FileChange, FileResult, FileStatus, NamedPaths, RunObserver};
use crate::mend::rewrite_between;
use crate::passes::Registry;
use crate::report::{Command, Report, count, display_path};
use crate::run::predictions;
use crate::suite::{
    ChosenTest, Decision, Journal, LastResults, Reach, RunError, Tested, TreeAccess, UNCONFIRMED,
};

/// Without `--verbose`, so many tests that could not be mended are named.
const MOST_FAILURES: usize = 8;

#[derive(Debug, Args)]
pub(super) struct AcceptArguments {
    /// Tests for which to accept whatever differs. Beside --cause, --proved or --generated, the tests and folders to keep to
    #[arg(value_name = "PATH", required_unless_present_any = ["decisions", "causes", "generated", "proved"])]
    paths: Vec<PathBuf>,
    /// Accept this cause. A test is mended once all its causes are accepted and nothing else differs. May repeat, or join names with +
    #[arg(long = "cause", value_name = "NAME", value_delimiter = '+')]
    causes: Vec<String>,
    /// Accept the tests whose changed functions are proved to do the same, and got no longer
    #[arg(long)]
    proved: bool,
    /// Accept whatever differs under checks that an update script wrote, unless a function is shown to do something else
    #[arg(long)]
    generated: bool,
    /// Take the new checks of the named tests even if they see less than the old ones, and leave a finding of what is lost
    #[arg(long, requires = "paths", conflicts_with_all = ["causes", "generated", "proved"])]
    lossy: bool,
    /// Carry out the decisions that the HTML report has saved, and name those that no longer fit
    #[arg(long, value_name = "FILE", conflicts_with_all = ["paths", "causes", "generated", "proved", "lossy"])]
    decisions: Option<PathBuf>,
    /// Make one git commit of each decision. Refuses if a file that it would edit has uncommitted changes
    #[arg(long, conflicts_with = "dry_run")]
    commit: bool,
    /// Print the edits as a patch, and neither make nor confirm them. For a folder, print every proposal below it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten, next_help_heading = "Verifying")]
    tools: ToolArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl AcceptArguments {
    pub(super) fn run(&self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        let targets = NamedPaths::resolve(&self.paths)?;
        let workspace = Workspace::find(targets.paths())?;
        let mut decision = Decision {
            causes: BTreeSet::from_iter(self.causes.clone()),
            generated: self.generated,
            proved: self.proved,
            lossy: self.lossy,
            paths: targets.sorted(),
        };
        let file = self.decisions.as_deref().map(read_decisions).transpose()?;
        let results = ResultWriter::new(&workspace, console, &self.output)?;
        let access = if self.dry_run { TreeAccess::Reading } else { TreeAccess::Exclusive };
        let journal =
            Journal::open(&workspace.root, access)?.for_command((&decision, &file, &self.tools));
        let mut last = LastResults::open(&journal);
        journaling::close(&journal, true, console);
        if self.dry_run {
            last.name_tests_in_folders(&mut decision);
        }
        last.check(&decision).map_err(anyhow::Error::msg)?;

        let (mut batch, skipped) = file.map(|file| file.choose(&mut last)).unwrap_or_default();
        batch.accept(&mut last, &decision, |_| true);
        if self.commit {
            batch.check_committable()?;
        }
        let outputs =
            results.outputs(if self.dry_run { PatchListing::Patch } else { PatchListing::Nothing });
        let red_readers = if self.dry_run {
            batch
                .chosen
                .iter()
                .try_for_each(|test| show(test, &outputs))
                .map_err(anyhow::Error::msg)?;
            Some(Vec::new())
        } else {
            let tools = self.tools.or_remembered(&workspace, console);
            mend(&mut last, &mut batch.chosen, &tools, registry, &workspace, console, &outputs)?
        };
        let chosen = &batch.chosen;
        let (diffs, printed) = outputs.close();
        let (mut run, verdicts) = last.state();
        let written: BTreeSet<&Path> =
            chosen.iter().filter(|it| it.is_written).map(|it| &*it.name).collect();
        let changed = run.files.iter_mut().filter(|file| written.contains(&*file.name));
        changed.for_each(|file| file.status = FileStatus::Changed);
        run.interrupted = red_readers.is_none();
        let report = results.complete(crate::run::report(
            registry,
            &workspace,
            Command::Test,
            run,
            Tested { verdicts, ..Tested::default() },
        ));
        let exit = results.write(&report, &diffs);
        journaling::close(&journal, report.interrupted || self.dry_run, console);

        let commits = (self.commit && !report.interrupted).then(|| batch.commit()).transpose();

        skipped.done.iter().for_each(|done| console.note(done));
        let readers = red_readers.unwrap_or_default();
        let failures = skipped.stale.into_iter().chain(batch.failures());
        let failures = Vec::from_iter(failures.chain(failing_readers(&readers, &report)));
        let exit = exit.max(self.tell_failures(&failures, console));
        let covered: BTreeSet<&Path> = chosen.iter().map(|it| &*it.name).collect();
        let waiting = last.red().filter(|(name, diagnosis, _)| {
            !covered.contains(name)
                && diagnosis.causes.iter().any(|it| decision.causes.contains(it))
        });
        if let waiting @ 1.. = waiting.count() {
            console.note(format_args!(
                "something else differs too in {} with these causes",
                count(waiting, "test")
            ));
        }
        let mended = batch.mended().filter(|_| !report.interrupted).count();
        let verb = if self.dry_run { "Would mend" } else { "Mended" };
        let marked = batch.marked_xfail().filter(|_| !report.interrupted).count();
        let mut done = format!("{verb} {}", count(mended - marked, "test"));
        if marked > 0 {
            done +=
                &format!(", and {} {marked} XFAIL", if self.dry_run { "mark" } else { "marked" });
        }
        if let Ok(Some(commits)) = &commits {
            done += &format!(", in {}", count(commits.len(), "commit"));
        }
        console.tell(done + ".", self.dry_run);
        if !self.dry_run {
            console.show(&report, false);
        }
        commits?;
        printed.or_else(
            |error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
        )?;
        Ok(if report.interrupted { Exit::Interrupted } else { exit })
    }

    fn tell_failures(&self, failures: &[String], console: &Console) -> Exit {
        let names_all = console.stderr.verbose || self.decisions.is_some();
        let most = if names_all { usize::MAX } else { MOST_FAILURES };
        failures.iter().take(most).for_each(|failure| console.warn(failure));
        if let more @ 1.. = failures.len().saturating_sub(most) {
            console.warn(format_args!("and {more} more, which --verbose names"));
        }
        if failures.is_empty() { Exit::Success } else { Exit::NeedsAPerson }
    }
}

fn read_decisions(path: &Path) -> anyhow::Result<DecisionFile> {
    let json = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    DecisionFile::parse(&json).map_err(|reason| anyhow::anyhow!("{}: {reason}", path.display()))
}

/// A sentence for each of the red readers that no baseline excuses.
fn failing_readers(readers: &[PathBuf], report: &Report) -> Vec<String> {
    let failing = report.files.iter().filter(|file| file.fails_unexcused());
    let failing: BTreeSet<&str> = failing.map(|file| file.path.as_str()).collect();
    let readers =
        readers.iter().map(|name| display_path(name)).filter(|it| failing.contains(&**it));
    readers.map(|name| format!("{name} reads an edited file, and fails")).collect()
}

/// Has lit confirm the chosen rewrites, and makes those that pass. Returns the other tests that read
/// an edited file and are red, unless it was interrupted.
pub(super) fn mend(
    last: &mut LastResults,
    chosen: &mut [ChosenTest],
    tools: &ToolArguments,
    registry: &Registry,
    workspace: &Workspace,
    console: &Console,
    outputs: &Outputs,
) -> anyhow::Result<Option<Vec<PathBuf>>> {
    let mut paths =
        Vec::from_iter(chosen.iter().filter(|it| it.rewrite.is_ok()).map(|it| it.path.clone()));
    paths.sort();
    let mut mended = Ok(Vec::new());
    if !paths.is_empty() {
        let reach = Reach { root: &workspace.root, paths: &paths, includes_readers: true };
        let keeps_release = last.keeps_older_release(chosen);
        let (lit, old_lit) =
            (tools.lit(&reach)?, if keeps_release { tools.old_lit(&reach)? } else { None });
        if keeps_release && old_lit.is_none() {
            console.warn(UNCONFIRMED);
        }
        tools.remember(workspace, console, true);
        watch_for_interrupts();
        let progress = console.phases();
        mended = last.mend(
            chosen,
            (&lit, old_lit.as_ref(), &progress),
            &predictions(registry),
            &mut |test| show(test, outputs),
        );
        progress.finish_and_clear();
    }
    last.save();
    match mended {
        Err(RunError::Interrupted) => Ok(None),
        mended => Ok(Some(mended?)),
    }
}

/// Hands a rewrite to the patch, the folder of patches and the report.
fn show(
    ChosenTest { name, path, rewrite, .. }: &ChosenTest,
    outputs: &Outputs,
) -> Result<(), String> {
    if let (Ok((old, new)), true) = (rewrite, outputs.wants_changes()) {
        let change =
            FileChange { name, path, old, new, ranges: &rewrite_between(old, new).changes() };
        let patch = outputs.record(&change).map_err(|error| error.to_string())?;
        outputs.finish(&FileResult::new(name, true, Vec::new()), Some(patch));
    }
    Ok(())
}
