//! `accept`: rewrites the checks of failing tests to fit the output of the last run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::Args;

use super::arguments::{OutputArguments, ToolArguments};
use super::console::Console;
use super::ending::Ending;
use super::outputs::{Listing, Outputs};
use super::verifying::predictions;
use super::workspace::Workspace;
use super::{Exit, journaling, watch_for_interrupts};
use crate::engine::{Change, FileResult, Observer, Status, Targets, relative};
use crate::mend::rewrite_between;
use crate::passes::Registry;
use crate::pipeline::unknown;
use crate::report::{Command, count, display_path};
use crate::suite::{Chosen, Decision, Ledger, Reach, Tested, Verdict};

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
        let paths = targets.paths().map(Into::into).collect();
        let decision = Decision {
            causes: BTreeSet::from_iter(self.causes.clone()),
            generated: self.generated,
            paths,
        };
        let ending = Ending::new(registry, &workspace, console, &self.output)?;
        let journal = journaling::open(&workspace, (&decision, &self.tools), console);
        let mut ledger = Ledger::open(&journal);
        journaling::close(&journal, true, console);
        check(&decision, &ledger, &workspace.root)?;

        let mut chosen = ledger.decide(&decision);
        let outputs = ending.outputs(if self.dry_run { Listing::Patch } else { Listing::Nothing });
        let is_finished = match self.dry_run {
            true => chosen
                .iter()
                .try_for_each(|test| show(test, &outputs))
                .map(|()| true)
                .map_err(anyhow::Error::msg)?,
            false => mend(
                &mut ledger,
                &mut chosen,
                &self.tools,
                registry,
                &workspace,
                console,
                &outputs,
            )?,
        };
        let (diffs, printed) = outputs.close();
        let (mut run, verdicts) = ledger.state();
        let mended: BTreeSet<&Path> = chosen
            .iter()
            .filter(|it| it.rewrite.is_ok() && is_finished)
            .map(|it| it.name.as_path())
            .collect();
        let changed = run
            .files
            .iter_mut()
            .filter(|file| mended.contains(file.name.as_path()) && !self.dry_run);
        changed.for_each(|file| file.status = Status::Changed);
        run.interrupted = !is_finished;
        let report =
            ending.report(Command::Test, "", None, run, Tested { verdicts, proves_nothing: false });
        let mut exit = ending.write(&report, &diffs);
        journaling::close(&journal, !is_finished, console);

        let failures = chosen.iter().filter_map(|it| Some((&it.name, it.rewrite.as_ref().err()?)));
        let failures: Vec<_> = failures.collect();
        let most = if console.stderr.verbose { usize::MAX } else { MOST_FAILURES };
        for (name, reason) in failures.iter().take(most) {
            console.warn(format_args!("{} is not mended: {reason}", display_path(name)));
            exit = exit.max(Exit::NeedsAPerson);
        }
        if let more @ 1.. = failures.len().saturating_sub(most) {
            console.warn(format_args!("nor are {more} more, which --verbose names"));
        }
        let is_covered = |name: &Path| chosen.iter().any(|it| it.name == name);
        let waiting = ledger.red().filter(|(name, diagnosis, _)| {
            !is_covered(name) && diagnosis.causes.iter().any(|it| decision.causes.contains(it))
        });
        if let waiting @ 1.. = waiting.count() {
            console.note(format_args!(
                "something else differs too in {} with these causes",
                count(waiting, "test")
            ));
        }
        // A test that was named has been asked for, whatever else was said.
        for name in decision.paths.iter().map(|path| relative(&workspace.root, path)) {
            let Some(test) = ledger.result(&name).filter(|_| !is_covered(&name)) else { continue };
            let reason = match test.verdict {
                Verdict::Passed => continue,
                _ if test.diagnosis.is_some() => {
                    "only its name alone accepts all that differs in it"
                }
                Verdict::NotRun => "it was not run",
                Verdict::AlreadyFailing => "it was already failing",
                Verdict::NewlyFailing => "no edit was proposed for it",
            };
            console.warn(format_args!("{} is not mended: {reason}", display_path(&name)));
            exit = exit.max(Exit::NeedsAPerson);
        }
        let verb = if self.dry_run { "Would mend" } else { "Mended" };
        console.tell(format_args!("{verb} {}.", count(mended.len(), "test")), self.dry_run);
        if !self.dry_run {
            console.show(&report, false);
        }
        printed.or_else(|error| {
            if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
        })?;
        Ok(if is_finished { exit } else { Exit::Interrupted })
    }
}

/// Fails if the last runs have nothing that the decision could be about.
fn check(decision: &Decision, ledger: &Ledger, root: &Path) -> anyhow::Result<()> {
    ensure!(
        !ledger.is_empty(),
        "no test has run here yet; run `irmigrate test` or `irmigrate apply --lit` first"
    );
    let known = ledger.known_causes();
    if let Some(cause) = decision.causes.iter().find(|cause| !known.contains(cause.as_str())) {
        bail!(unknown("cause", cause, known.iter().copied()));
    }
    for path in &decision.paths {
        let name = relative(root, path);
        if path.is_dir() {
            let narrows = decision.generated || !decision.causes.is_empty();
            ensure!(
                narrows,
                "{} is a folder; name each test, or add --cause or --generated",
                path.display()
            );
        } else {
            ensure!(
                ledger.result(&name).is_some(),
                "{} has not run; run `irmigrate test` on it first",
                display_path(&name)
            );
        }
    }
    Ok(())
}

/// Has lit confirm the chosen rewrites, and makes those that pass. Returns false if interrupted.
pub(super) fn mend(
    ledger: &mut Ledger,
    chosen: &mut [Chosen],
    tools: &ToolArguments,
    registry: &Registry,
    workspace: &Workspace,
    console: &Console,
    outputs: &Outputs,
) -> anyhow::Result<bool> {
    let mut paths: Vec<PathBuf> =
        chosen.iter().filter(|it| it.rewrite.is_ok()).map(|it| it.path.clone()).collect();
    paths.sort();
    let lit = (!paths.is_empty()).then(|| {
        tools.lit(&Reach { root: &workspace.root, paths: &paths, includes_readers: false })
    });
    let lit = lit.transpose()?;
    ledger.save();
    let Some(lit) = lit else { return Ok(true) };
    watch_for_interrupts();
    let progress = console.phases();
    let is_finished = ledger.mend(
        chosen,
        (&lit, tools.limits(), &progress),
        &predictions(registry),
        &mut |test| show(test, outputs),
    );
    progress.finish_and_clear();
    Ok(is_finished)
}

/// Hands a rewrite to the patch, the folder of patches and the report.
fn show(Chosen { name, path, rewrite, .. }: &Chosen, outputs: &Outputs) -> Result<(), String> {
    if let (Ok((old, new)), true) = (rewrite, outputs.wants_changes()) {
        let change = Change { name, path, old, new, ranges: &rewrite_between(old, new).changes() };
        let patch = outputs.record(&change).map_err(|error| error.to_string())?;
        outputs.finish(&FileResult::new(name, true, Vec::new()), Some(patch));
    }
    Ok(())
}
