//! What `apply`, `diff`, `check`, `test` and `accept` do with their result: reports and the exit code.

use super::arguments::OutputArguments;
use super::console::Console;
use super::outputs::{Listing, Outputs};
use super::workspace::Workspace;
use super::{Exit, catalog, journaling, saved};
use crate::engine::{Run, Shard};
use crate::passes::Registry;
use crate::report::html::Diffs;
use crate::report::{Command, Format, Origin, Report};
use crate::suite::{Journal, Suite, Tested};

pub(super) struct Ending<'a> {
    registry: &'a Registry,
    workspace: &'a Workspace,
    console: &'a Console,
    output: &'a OutputArguments,
    baseline: Option<Report>,
}

impl<'a> Ending<'a> {
    /// Fails if the baseline cannot be read.
    pub fn new(
        registry: &'a Registry,
        workspace: &'a Workspace,
        console: &'a Console,
        output: &'a OutputArguments,
    ) -> anyhow::Result<Self> {
        let baseline = output.baseline.as_deref().map(saved::read).transpose()?;
        Ok(Self { registry, workspace, console, output, baseline })
    }

    /// What takes in the changes of a run, file by file.
    pub fn outputs(&self, listing: Listing) -> Outputs<'a> {
        let keeps_diffs = self.output.reports.iter().any(|report| report.format == Format::Html);
        Outputs::new(
            self.workspace,
            self.console,
            listing,
            self.output.patch_dir.as_deref(),
            keeps_diffs,
        )
    }

    /// Runs the tests, if there is a suite. If that or a stopped run has edited files, returns the
    /// diffs of all that the command has changed, which replace those of the engine.
    pub fn test(
        &self,
        suite: Option<&Suite>,
        journal: &Journal,
        run: &mut Run,
        is_resumed: bool,
    ) -> anyhow::Result<(Tested, Option<Diffs>)> {
        let mut tested = Tested::default();
        if let Some(suite) = suite.filter(|_| !run.interrupted) {
            let progress = self.console.phases();
            let ended = suite.run(journal, run, &progress);
            progress.finish_and_clear();
            run.warnings.iter().for_each(|warning| self.console.warn(warning));
            tested = ended.inspect_err(|_| journaling::close(journal, true, self.console))?;
        }
        let diffs = (is_resumed || tested.has_edits).then(|| {
            let outputs = self.outputs(Listing::Nothing);
            journal.replay(run, &outputs);
            outputs.close().0
        });
        Ok((tested, diffs))
    }

    pub fn report(
        &self,
        command: Command,
        migration: &str,
        shard: Option<Shard>,
        run: Run,
        tested: Tested,
    ) -> Report {
        let findings = catalog::findings(self.registry);
        let describe = |code: &str| Some(findings.iter().find(|kind| kind.code == code)?.summary);
        let mut report = Report {
            migration: migration.to_owned(),
            root: self.workspace.root_in_git().unwrap_or_default(),
            shards: shard.iter().map(ToString::to_string).collect(),
            proves_nothing: tested.proves_nothing,
            origin: Origin {
                root: Some(self.workspace.root.clone()),
                tools: self.console.invocation.tools(),
            },
            ..Report::new(command, run, tested.verdicts, describe)
        };
        self.console.invocation.drop_taken_advice(&mut report);
        if let Some(baseline) = &self.baseline {
            report.compare_with(baseline);
        }
        report
    }

    /// Writes the reports that were asked for.
    pub fn write(&self, report: &Report, diffs: &Diffs) -> Exit {
        saved::write_reports(report, diffs, &self.output.reports, self.console)
    }
}

pub(super) fn verdict(report: &Report) -> Exit {
    if report.interrupted {
        Exit::Interrupted
    } else if report.summary.errors > 0 {
        Exit::Failure
    } else if report.needs_a_person() {
        Exit::NeedsAPerson
    } else {
        Exit::Success
    }
}
