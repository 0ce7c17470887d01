//! `apply` for users of the crate.

use std::io;
use std::num::NonZeroUsize;
use std::slice;
use std::sync::atomic::AtomicBool;
use std::thread;

use indicatif::ProgressBar;

use super::{TreeRun, saved_reports};
use crate::config::ConfiguredTree;
use crate::engine::{FileChange, FileResult, NamedPaths, RunObserver};
use crate::passes::Registry;
use crate::pipeline::FileKind;
use crate::report::Command;
use crate::suite::{Journal, TreeAccess};

/// What [`apply`] has done.
#[derive(Debug)]
#[non_exhaustive]
pub struct AppliedMigration {
    /// As `--report FILE.json` writes it.
    pub report: serde_json::Value,
    /// What the command would warn of, such as a journal that cannot be written.
    pub warnings: Vec<String>,
}

/// Rewrites the files of a tree in place, as a plain `irmigrate apply` in its root does.
/// `irmigrate undo` takes that back.
///
/// ```
/// use irmigrate::config::{ConfigLayer, ConfiguredTree};
/// use irmigrate::passes::Registry;
///
/// let root = tempfile::tempdir()?;
/// std::fs::write(root.path().join("irmigrate.toml"), "exclude = ['old.ll']")?;
/// for name in ["new.ll", "old.ll"] {
///     std::fs::write(root.path().join(name), "declare i8* @f()\n")?;
/// }
///
/// let registry = Registry::builtin();
/// let tree = ConfiguredTree::open(&registry, root.path(), ConfigLayer::default())?;
/// let applied = irmigrate::run::apply(&registry, &tree)?;
///
/// assert_eq!(applied.report["summary"]["changed"], 1);
/// assert_eq!(std::fs::read(root.path().join("new.ll"))?, b"declare ptr @f()\n");
/// assert_eq!(tree.migrate("old.ll".as_ref(), b"declare i8* @f()\n").output, None);
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn apply(registry: &Registry, tree: &ConfiguredTree) -> anyhow::Result<AppliedMigration> {
    let root = &tree.workspace.root;
    let identity = (Command::Apply, tree.migration.common().fingerprint(FileKind::Ir));
    let journal = Journal::open(root, TreeAccess::Shared)?.for_command(identity);
    let tree_run = TreeRun {
        command: Command::Apply,
        tree,
        cache_folder: Some(&tree.workspace.cache_folder(None)),
        journal: Some(&journal),
        verification: None,
        suite: None,
        threads: thread::available_parallelism().map_or(1, NonZeroUsize::get),
        stop: &AtomicBool::new(false),
    };
    let mut files = tree_run.migrate(&NamedPaths::resolve(slice::from_ref(root))?, &NoObserver)?;
    let tested = tree_run.test(&mut files, &ProgressBar::hidden())?;
    let mut warnings = std::mem::take(&mut files.run.warnings);
    let report = tree_run.report(registry, files, tested);
    if let Err(error) = saved_reports::keep_as_last(&report, &tree.workspace) {
        warnings.push(format!("{error:#}"));
    }
    journal.finish();
    warnings.extend(journal.take_warnings());
    Ok(AppliedMigration { report: serde_json::to_value(report)?, warnings })
}

struct NoObserver;

impl RunObserver for NoObserver {
    type Record = ();

    fn wants_changes(&self) -> bool {
        false
    }

    fn start(&self, _: usize) {}

    fn record(&self, _: &FileChange) -> io::Result<()> {
        Ok(())
    }

    fn finish(&self, _: &FileResult, _: Option<()>) {}
}
