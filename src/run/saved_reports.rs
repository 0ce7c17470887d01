//! Reads saved JSON reports, such as baselines, and keeps the report of the last `apply`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use crate::config::Workspace;
use crate::engine::{FileStatus, cache, disk};
use crate::report::html::Diffs;
use crate::report::{Format, Report, display_path};
use crate::suite::Journal;

pub(crate) fn read(path: &Path) -> anyhow::Result<Report> {
    let parse = || Report::parse(&fs::read(path)?).map_err(|error| anyhow!(error));
    parse().with_context(|| path.display().to_string())
}

/// Saves the report of an `apply` where `irmigrate report` finds it. A run that changed nothing
/// does not replace an earlier report, whose findings about edits would be lost. If it needs review,
/// its report is saved in a second file, which `review` reads too.
pub(crate) fn keep_as_last(report: &Report, workspace: &Workspace) -> anyhow::Result<()> {
    let [mut path, beside] = last_reports(workspace);
    let _ = fs::remove_file(&beside);
    if report.summary.changed == 0 && path.exists() {
        if report.summary.needs_review == 0 {
            return Ok(());
        }
        path = beside;
    }
    save(report, workspace, &path)
}

/// Takes the files that `undo` has wholly restored out of the saved report, with their findings.
pub(crate) fn forget_undone(journal: &Journal, workspace: &Workspace) -> anyhow::Result<()> {
    let path = workspace.last_report();
    let Ok(mut report) = read(&path) else { return Ok(()) };
    let changed = journal.changed_files();
    let changed: HashSet<_> = changed.iter().map(|name| display_path(name)).collect();
    report.files.retain(|file| file.status != FileStatus::Changed || changed.contains(&*file.path));
    report.recount();
    save(&report, workspace, &path)
}

/// The paths of two reports: that of the last `apply` that changed a file, and that of a later
/// `apply` that changed none.
pub(crate) fn last_reports(workspace: &Workspace) -> [PathBuf; 2] {
    let last = workspace.last_report();
    [last.clone(), last.with_file_name("last-apply-unchanged.json")]
}

fn save(report: &Report, workspace: &Workspace, path: &Path) -> anyhow::Result<()> {
    cache::prepare_folder(&workspace.cache_folder(None))
        .and_then(|()| {
            disk::create(path, |file| Format::Json.write(report, &Diffs::default(), file))
        })
        .with_context(|| format!("cannot save the report as {}", path.display()))
}
