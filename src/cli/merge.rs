//! `merge`: a git merge driver that migrates all three versions before git merges them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use bstr::ByteSlice;
use clap::Args;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Exit;
use super::arguments::MigrationArguments;
use super::console::Console;
use super::setup::Setup;
use super::workspace::{self, Workspace};
use crate::engine::{Step, disk, relative};
use crate::passes::Registry;
use crate::pipeline::{Outcome, STACK_SIZE, Severity};

#[derive(Debug, Args)]
pub(super) struct MergeArguments {
    /// The common ancestor's version (git's %O)
    base: PathBuf,
    /// Our version, which the result replaces (%A)
    ours: PathBuf,
    /// Their version (%B)
    theirs: PathBuf,
    /// The file's path in the tree, which chooses its configuration (%P)
    #[arg(allow_hyphen_values = true)]
    path: PathBuf,
    /// The length of conflict markers (%L)
    #[arg(long, value_name = "N", default_value = "7")]
    marker_size: u16,
    /// Use this configuration instead of the file's own irmigrate.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    migration: MigrationArguments,
}

/// The base, our side and their side.
type Versions = [Vec<u8>; 3];

impl MergeArguments {
    pub(super) fn run(&self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        let read =
            |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let versions = [read(&self.base)?, read(&self.ours)?, read(&self.theirs)?];
        // Git would take a failure for a conflict, and leave our side without markers as the result.
        let migrated = self.migrate(registry, &versions, console).unwrap_or_else(|error| {
            console.warn(format_args!("merging {} unmigrated: {error:#}", self.path.display()));
            None
        });
        let (merged, is_clean) = self.merge_with_git(migrated.as_ref().unwrap_or(&versions))?;
        disk::create_named(&self.ours, |file| file.write_all(&merged))
            .with_context(|| format!("cannot write {}", self.ours.display()))?;
        Ok(if is_clean { Exit::Success } else { Exit::NeedsAPerson })
    }

    /// The migrated versions, if a side has been migrated since the base.
    fn migrate(
        &self,
        registry: &Registry,
        versions: &Versions,
        console: &Console,
    ) -> anyhow::Result<Option<Versions>> {
        let path = workspace::current_folder()?.join(&self.path);
        let workspace = Workspace::find([path.as_path()].into_iter())?;
        let setup =
            Setup { config: self.config.as_deref(), migration: &self.migration, stand_in: false };
        let (selection, plan) = setup.read(registry, &workspace, [path.as_path()])?;
        let name = relative(&workspace.root, &path);
        if selection.objection(&name).is_some() {
            return Ok(None);
        }
        let outcomes = std::thread::scope(|scope| {
            let migrate = || versions.each_ref().map(|bytes| plan.run(&name, bytes));
            let thread =
                std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, migrate)?;
            thread.join().ok().context("the migration failed")
        })?;
        let [base, ours, theirs] = std::array::from_fn(|index| Version {
            old: &versions[index],
            outcome: &outcomes[index],
        });
        let behind = match (ours.has_migrated(base, theirs), theirs.has_migrated(base, ours)) {
            (true, true) => None,
            (true, false) => Some(theirs),
            (false, true) => Some(ours),
            (false, false) => return Ok(None),
        };
        // Beside a migrated base, a side that the migration refuses would seem to undo it.
        if behind.is_some_and(|side| side.outcome.output.is_none() && side.keeps_old_lines_of(base))
        {
            return Ok(None);
        }
        // No later run can report on an edit that is made here.
        let known: FxHashSet<_> =
            base.outcome.findings.iter().map(|it| (&it.code, &it.text)).collect();
        for finding in behind.iter().flat_map(|side| &side.outcome.findings) {
            if finding.severity == Severity::Review
                && !known.contains(&(&finding.code, &finding.text))
            {
                let (path, text) = (self.path.display(), finding.text.trim());
                console.warn(format_args!(
                    "{path}: {}: {}, in `{text}`",
                    finding.code, finding.message
                ));
            }
        }
        Ok(Some([base, ours, theirs].map(|version| version.migrated().to_vec())))
    }

    /// The result, and whether it is free of conflicts.
    fn merge_with_git(&self, versions: &Versions) -> anyhow::Result<(Vec<u8>, bool)> {
        let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
        let mut git = Command::new("git");
        git.args(["merge-file", "--stdout", &format!("--marker-size={}", self.marker_size)]);
        let sides = [("ours", &versions[1]), ("base", &versions[0]), ("theirs", &versions[2])];
        git.args(sides.iter().flat_map(|(label, _)| ["-L", label]));
        for (label, bytes) in sides {
            let path = folder.path().join(label);
            disk::create(&path, |file| file.write_all(bytes))
                .context("cannot write a temporary file")?;
            git.arg(path);
        }
        let done = git.stdin(Stdio::null()).output().context("cannot start git")?;
        match done.status.code() {
            // The number of conflicts.
            Some(conflicts @ 0..=127) => Ok((done.stdout, conflicts == 0)),
            _ => bail!(
                "cannot merge {}: {}",
                self.path.display(),
                done.stderr.trim_ascii().as_bstr()
            ),
        }
    }
}

#[derive(Clone, Copy)]
struct Version<'a> {
    old: &'a [u8],
    outcome: &'a Outcome,
}

impl<'a> Version<'a> {
    fn migrated(self) -> &'a [u8] {
        self.outcome.output.as_deref().unwrap_or(self.old)
    }

    /// Whether this side shows the edits that the migration makes to the base. If both sides added
    /// the file, the `other` one stands in for that.
    fn has_migrated(self, base: Self, other: Self) -> bool {
        let base = if base.old.is_empty() { other } else { base };
        let Some(new) = &base.outcome.output else { return false };
        if self.outcome.output.is_some() {
            // It may have gained old spellings since.
            let (held, all) = share_of_lines(self.old, new, base.old);
            let (kept, replaced) = share_of_lines(self.old, base.old, new);
            return held * 2 > all && kept * 2 < replaced.max(1);
        }
        // Having deleted the old lines is not enough. It must have a line that the migration writes,
        // or have gained each word that the migration adds, such as `ptr`.
        let [before, after, own] = [base.old, new, self.old].map(word_counts);
        let count = |counts: &FxHashMap<&[u8], usize>, word| counts.get(word).copied().unwrap_or(0);
        let added: Vec<&[u8]> = after
            .keys()
            .copied()
            .filter(|&word| count(&after, word) > count(&before, word))
            .collect();
        let has_words =
            !added.is_empty() && added.iter().all(|&word| count(&own, word) > count(&before, word));
        let has_line = share_of_lines(self.old, new, base.old).0 > 0;
        !self.keeps_old_lines_of(base) && (has_line || has_words)
    }

    /// Whether it has most of the lines that the migration replaces in `base`.
    fn keeps_old_lines_of(self, base: Self) -> bool {
        let (kept, replaced) = share_of_lines(self.old, base.old, base.migrated());
        kept * 2 > replaced
    }
}

/// Of the distinct lines that are in `source` and not in `without`: how many `text` has, and how many there are.
fn share_of_lines(text: &[u8], source: &[u8], without: &[u8]) -> (usize, usize) {
    let [text, source, without] =
        [text, source, without].map(|it| it.lines().collect::<FxHashSet<_>>());
    let own = || source.difference(&without);
    (own().filter(|line| text.contains(*line)).count(), own().count())
}

fn word_counts(text: &[u8]) -> FxHashMap<&[u8], usize> {
    let mut counts = FxHashMap::default();
    for word in text.fields_with(|it| !it.is_ascii_alphanumeric()) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}
