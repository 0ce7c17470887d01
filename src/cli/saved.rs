//! Reports on disk, and the `report` command that reads them again.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::Exit;
use super::arguments::{ReportArguments, ReportFile};
use super::console::Console;
use super::outputs::patch_path;
use super::workspace::Workspace;
use crate::engine::{Status, cache, disk};
use crate::report::html::Diffs;
use crate::report::{self, Format, Report};
use crate::suite::Journal;

pub(super) fn read(path: &Path) -> anyhow::Result<Report> {
    let parse = || Report::parse(&fs::read(path)?).map_err(|error| anyhow!(error));
    parse().with_context(|| path.display().to_string())
}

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

/// Saves the report of an `apply` where `irmigrate report` finds it. A run that changed nothing
/// does not replace an earlier one, whose findings about edits would be lost. It goes beside that, for `review`.
pub(super) fn keep_as_last(report: &Report, workspace: &Workspace, console: &Console) {
    let [mut path, beside] = last_reports(workspace);
    let _ = fs::remove_file(&beside);
    if report.summary.changed == 0 && path.exists() {
        if report.summary.needs_review == 0 {
            return;
        }
        path = beside;
    }
    let saved = cache::prepare_folder(&workspace.cache_folder(None)).and_then(|()| {
        disk::create(&path, |file| Format::Json.write(report, &Diffs::default(), file))
    });
    if let Err(error) = saved {
        console.warn(format_args!("cannot save the report as {}: {error}", path.display()));
    }
}

/// Takes the files that `undo` has wholly restored out of the saved report, with their findings.
pub(super) fn forget_undone(journal: &Journal, workspace: &Workspace, console: &Console) {
    let path = workspace.last_report();
    let Ok(mut report) = read(&path) else { return };
    let changed = journal.changed_files();
    let changed: HashSet<_> = changed.iter().map(|name| report::display_path(name)).collect();
    report.files.retain(|file| file.status != Status::Changed || changed.contains(&*file.path));
    report.recount();
    if let Err(error) =
        disk::create(&path, |file| Format::Json.write(&report, &Diffs::default(), file))
    {
        console.warn(format_args!("cannot save the report as {}: {error}", path.display()));
    }
}

/// Where the last `apply` that changed something has its report, and where a later one has.
pub(super) fn last_reports(workspace: &Workspace) -> [PathBuf; 2] {
    let last = workspace.last_report();
    [last.clone(), last.with_file_name("last-apply-unchanged.json")]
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
        for file in report.files.iter().filter(|file| file.status == Status::Changed) {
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
