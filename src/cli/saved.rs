//! `--report`, and the `report` command, which shows, converts and merges saved reports.

use std::fs;
use std::path::Path;

use anyhow::{anyhow, ensure};

use super::arguments::{ReportArguments, ReportFile};
use super::console::Console;
use super::exit::Exit;
use super::outputs::patch_path;
use crate::config::Workspace;
use crate::engine::{FileStatus, disk};
use crate::report::html::Diffs;
use crate::report::{self, Report};
use crate::run::saved_reports::read;

/// Writes every report that can be written.
pub(super) fn write_reports(
    report: &Report,
    diffs: &Diffs,
    files: &[ReportFile],
    console: &Console,
) -> Exit {
    let mut exit = Exit::Success;
    for ReportFile { path, format } in files {
        if let Err(error) = disk::create_named(path, |file| format.write(report, diffs, file)) {
            console.error(format_args!("cannot write the report {}: {error}", path.display()));
            exit = Exit::Failure;
        }
    }
    exit
}

/// The `report` command. It passes no verdict: the runs that made the reports did.
pub(super) fn report(arguments: &ReportArguments, console: &Console) -> anyhow::Result<Exit> {
    let mut paths = arguments.saved.clone();
    if paths.is_empty() {
        let last = Workspace::current()?.last_report();
        ensure!(last.exists(), "no `apply` has run here yet; name a JSON report");
        paths.push(last);
    }
    let reports = paths.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
    let mut report = report::merge(reports).map_err(|error| anyhow!("cannot merge: {error}"))?;
    if !report.shards.is_empty() {
        console.warn(format_args!(
            "some shards are missing: there is only {}",
            report.shards.join(", ")
        ));
    }
    report.origin.root = Workspace::current().ok().map(|workspace| workspace.root);
    if let Some(path) = &arguments.baseline {
        report.compare_with(&read(path)?);
    }

    let mut diffs = Diffs::default();
    if let Some(folder) = &arguments.patch_dir {
        ensure!(folder.is_dir(), "--patch-dir {}: no such folder", folder.display());
        let mut missing = 0;
        for file in report.files.iter().filter(|file| file.status == FileStatus::Changed) {
            match fs::read(patch_path(folder, Path::new(&file.path))) {
                Ok(patch) => diffs.offer(&file.path, file.needs_review, &patch),
                Err(_) => missing += 1,
            }
        }
        if missing > 0 {
            console.warn(format_args!(
                "{} has no readable patch for {}",
                folder.display(),
                report::count(missing, "file")
            ));
        }
    }
    let exit = write_reports(&report, &diffs, &arguments.reports, console);
    console.show(&report, false);
    Ok(exit)
}
