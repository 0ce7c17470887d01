//! Reads the configurations of a run: the root's, and that of each named path that has its own.

use std::collections::BTreeMap;
use std::path::Path;

use super::arguments::MigrationArguments;
use super::config::Config;
use super::plan::Plan;
use super::releases;
use super::workspace::{self, Workspace};
use crate::engine::{Selection, Territories};
use crate::passes::Registry;
use crate::pipeline::CONFIG_FILE;

/// What the command line says about the configuration.
pub(super) struct Setup<'a> {
    /// `--config`, which then governs every file.
    pub config: Option<&'a Path>,
    pub migration: &'a MigrationArguments,
    /// `opaquify`.
    pub stand_in: bool,
}

impl Setup<'_> {
    /// Which files to take, and what to do with each. The `named` paths are absolute.
    pub(super) fn read<'a>(
        &self,
        registry: &Registry,
        workspace: &Workspace,
        named: impl IntoIterator<Item = &'a Path>,
    ) -> anyhow::Result<(Selection, Plan)> {
        let root = &workspace.root;
        let found = Some(root.join(CONFIG_FILE)).filter(|path| path.exists());
        let (mut selection, mut plan) = self.load(registry, self.config.or(found.as_deref()))?;

        let mut governed = BTreeMap::<&Path, Vec<&Path>>::new();
        for path in named.into_iter().filter(|_| self.config.is_none()) {
            if let Some(folder) = workspace::above(path, CONFIG_FILE).filter(|it| it != root) {
                governed.entry(folder).or_default().push(path);
            }
        }
        (selection.territories, plan.territories) =
            (Territories::new(root), Territories::new(root));
        for (folder, paths) in governed {
            let own = self.load(registry, Some(&folder.join(CONFIG_FILE)))?;
            selection.territories.add(folder, &paths, own.0);
            plan.territories.add(folder, &paths, own.1);
        }
        Ok((selection, plan))
    }

    fn load(&self, registry: &Registry, path: Option<&Path>) -> anyhow::Result<(Selection, Plan)> {
        let Config { mut selection, mut base, overrides } = Config::load(registry, path)?;
        if let Some(release) = self.migration.old_release {
            base.settings.entry("from").or_insert(release.into());
        }
        if self.stand_in {
            selection.choose_as_opaquify();
        }
        let mut plan = Plan::new(base, overrides, self.migration.layer(registry)?, self.stand_in);
        plan.endings = selection.endings.clone();
        releases::check(plan.common.release(), plan.common.settings())?;
        Ok((selection, plan))
    }
}
