//! `merge`: a git merge driver that migrates all three versions before git merges them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;

use super::arguments::MigrationArguments;
use super::console::Console;
use super::exit::Exit;
use crate::config::{ConfigRequest, Workspace, current_folder};
use crate::engine::{disk, relative};
use crate::passes::Registry;
use crate::run::merge::{self, MergeInputs};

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
        let (merged, is_clean) =
            merge::merge_with_git(&migrated.unwrap_or(versions), self.marker_size)
                .with_context(|| format!("cannot merge {}", self.path.display()))?;
        disk::create_named(&self.ours, |file| file.write_all(&merged))
            .with_context(|| format!("cannot write {}", self.ours.display()))?;
        Ok(if is_clean { Exit::Success } else { Exit::NeedsAPerson })
    }

    /// The migrated versions, if a side has been migrated since the base.
    fn migrate(
        &self,
        registry: &Registry,
        versions: &MergeInputs,
        console: &Console,
    ) -> anyhow::Result<Option<MergeInputs>> {
        let path = current_folder()?.join(&self.path);
        let workspace = Workspace::find([path.as_path()].into_iter())?;
        let name = relative(&workspace.root, &path);
        let request =
            ConfigRequest { file: self.config.as_deref(), ..self.migration.request(registry)? };
        let tree = request.read(registry, workspace, [path.as_path()])?;
        let Some((migrated, findings)) = merge::migrate(&tree, &name, versions)? else {
            return Ok(None);
        };
        for finding in findings {
            let (path, text) = (self.path.display(), finding.text.trim());
            console
                .warn(format_args!("{path}: {}: {}, in `{text}`", finding.code, finding.message));
        }
        Ok(Some(migrated))
    }
}
