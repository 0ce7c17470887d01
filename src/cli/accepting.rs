//! `accept`: rewrites the checks of failing tests to fit the output of the last run.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::{OutputArguments, ToolArguments};
use super::console::Console;
use super::ending::Ending;
use super::outputs::{Listing, Outputs};
use super::verifying::predictions;
use super::workspace::Workspace;
use super::{Exit, journaling, watch_for_interrupts};
use crate::engine::{Change, FileResult, Observer, Status, Targets};
use crate::mend::rewrite_between;
use crate::passes::Registry;
use crate::report::{Command, Report, count, display_path};
use crate::suite::{
    ChosenTest, Decision, Journal, LastResults, Reach, RunError, Tested, TreeAccess,
};

/// Without `--verbose`, so many tests that could not be mended are named.
const MOST_FAILURES: usize = 8;

#[derive(Debug, Args)]
pub(super) struct AcceptArguments {
    /// Tests for which to accept whatever differs. Beside --cause or --generated, the tests and folders to keep to
    #[arg(value_name = "PATH", required_unless_present_any = ["causes", "generated"])]
    paths: Vec<PathBuf>,
    /// Accept this cause. A test is mended once all its causes are accepted and nothing else differs. May repeat
    #[arg(long = "cause", value_name = "NAME")]
    causes: Vec<String>,
    /// Accept whatever differs under checks that an update script wrote
    #[arg(long)]
    generated: bool,
    /// Take the new checks of the named tests even if they see less than the old ones, and leave a finding of what is lost
    #[arg(long, requires = "paths", conflicts_with_all = ["causes", "generated"])]
    lossy: bool,
    /// Print the edits as a patch, and neither make nor confirm them
    #[arg(long)]
    dry_run: bool,
    #[command(flatten, next_help_heading = "Verifying")]
    tools: ToolArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl AcceptArguments {
    pub(super) fn run(&self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        let targets = Targets::resolve(&self.paths)?;
        let workspace = Workspace::find(targets.paths())?;
        let decision = Decision {
            causes: BTreeSet::from_iter(self.causes.clone()),
            generated: self.generated,
            lossy: self.lossy,
            paths: targets.sorted(),
        };
        let ending = Ending::new(registry, &workspace, console, &self.output)?;
        let access = if self.dry_run { TreeAccess::Reading } else { TreeAccess::Exclusive };
        let journal = Journal::open(&workspace.root, access)?.for_command((&decision, &self.tools));
        let mut last = LastResults::open(&journal);
        journaling::close(&journal, true, console);
        last.check(&decision).map_err(anyhow::Error::msg)?;

        let mut chosen = last.decide(&decision);
        let outputs = ending.outputs(if self.dry_run { Listing::Patch } else { Listing::Nothing });
        let red_readers = if self.dry_run {
            chosen.iter().try_for_each(|test| show(test, &outputs)).map_err(anyhow::Error::msg)?;
            Some(Vec::new())
        } else {
            let tools = self.tools.or_remembered(&workspace, console);
            mend(&mut last, &mut chosen, &tools, registry, &workspace, console, &outputs)?
        };
        let (diffs, printed) = outputs.close();
        let (mut run, verdicts) = last.state();
        let written: BTreeSet<&Path> =
            chosen.iter().filter(|it| it.is_written).map(|it| &*it.name).collect();
        let changed = run.files.iter_mut().filter(|file| written.contains(&*file.name));
        changed.for_each(|file| file.status = Status::Changed);
        run.interrupted = red_readers.is_none();
        let report =
            ending.report(Command::Test, "", None, run, Tested { verdicts, ..Tested::default() });
        let exit = ending.write(&report, &diffs);
        journaling::close(&journal, report.interrupted || self.dry_run, console);

        let exit =
            exit.max(tell_failures(&chosen, &red_readers.unwrap_or_default(), &report, console));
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
        let mended = chosen.iter().filter(|it| it.rewrite.is_ok() && !report.interrupted).count();
        let verb = if self.dry_run { "Would mend" } else { "Mended" };
        console.tell(format_args!("{verb} {}.", count(mended, "test")), self.dry_run);
        if !self.dry_run {
            console.show(&report, false);
        }
        printed.or_else(
            |error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
        )?;
        Ok(if report.interrupted { Exit::Interrupted } else { exit })
    }
}

/// Names the chosen tests that are not mended, and the red readers that no baseline excuses.
fn tell_failures(
    chosen: &[ChosenTest],
    red_readers: &[PathBuf],
    report: &Report,
    console: &Console,
) -> Exit {
    let unmended = chosen.iter().filter_map(|ChosenTest { name, rewrite, .. }| {
        Some(format!("{} is not mended: {}", display_path(name), rewrite.as_ref().err()?))
    });
    let failing = report.files.iter().filter(|file| file.fails_unexcused());
    let failing: BTreeSet<&str> = failing.map(|file| file.path.as_str()).collect();
    let readers =
        red_readers.iter().map(|name| display_path(name)).filter(|it| failing.contains(&**it));
    let readers = readers.map(|name| format!("{name} reads an edited file, and fails"));
    let failures = Vec::from_iter(unmended.chain(readers));
    let most = if console.stderr.verbose { usize::MAX } else { MOST_FAILURES };
    failures.iter().take(most).for_each(|failure| console.warn(failure));
    if let more @ 1.. = failures.len().saturating_sub(most) {
        console.warn(format_args!("and {more} more, which --verbose names"));
    }
    if failures.is_empty() { Exit::Success } else { Exit::NeedsAPerson }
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
        let lit =
            tools.lit(&Reach { root: &workspace.root, paths: &paths, includes_readers: true })?;
        tools.remember(workspace, console, true);
        watch_for_interrupts();
        let progress = console.phases();
        mended = last.mend(chosen, (&lit, &progress), &predictions(registry), &mut |test| {
            show(test, outputs)
        });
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
        let change = Change { name, path, old, new, ranges: &rewrite_between(old, new).changes() };
        let patch = outputs.record(&change).map_err(|error| error.to_string())?;
        outputs.finish(&FileResult::new(name, true, Vec::new()), Some(patch));
    }
    Ok(())
}
