//! What `apply`, `diff`, `check`, `test` and `accept` do with their result: patches and reports.

use super::arguments::OutputArguments;
use super::console::Console;
use super::exit::Exit;
use super::outputs::{Outputs, PatchListing};
use super::saved;
use crate::config::Workspace;
use crate::report::html::Diffs;
use crate::report::{Format, Report};
use crate::run::saved_reports;

/// What `--report`, `--patch-dir` and `--baseline` ask for.
pub(super) struct ResultWriter<'a> {
    workspace: &'a Workspace,
    console: &'a Console,
    output: &'a OutputArguments,
    baseline: Option<Report>,
}

impl<'a> ResultWriter<'a> {
    /// Fails if the baseline cannot be read.
    pub fn new(
        workspace: &'a Workspace,
        console: &'a Console,
        output: &'a OutputArguments,
    ) -> anyhow::Result<Self> {
        let baseline = output.baseline.as_deref().map(saved_reports::read).transpose()?;
        Ok(Self { workspace, console, output, baseline })
    }

    /// What takes in the changes of a run, file by file.
    pub fn outputs(&self, listing: PatchListing) -> Outputs<'a> {
        let keeps_diffs = self.output.reports.iter().any(|report| report.format == Format::Html);
        Outputs::new(
            self.workspace,
            self.console,
            listing,
            self.output.patch_dir.as_deref(),
            keeps_diffs,
        )
    }

    /// Adds to a report what only the command line knows: its flags and its baseline.
    pub fn complete(&self, mut report: Report) -> Report {
        report.origin.tools = self.console.invocation.tools();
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
