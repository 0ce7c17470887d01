//! Reads a tree's `irmigrate.toml`, and decides which files to take and which migration each gets.

mod file;
mod layer;
mod releases;
pub(crate) mod schema;
mod tree_migration;
mod workspace;

use std::collections::BTreeMap;
use std::path::Path;

use crate::engine::{ConfigFolders, Selection, Shard, relative};
use crate::passes::Registry;
use crate::pipeline::{CONFIG_FILE, Outcome};
pub(crate) use file::{ConfigFile, DEFAULTS};
pub use layer::ConfigLayer;
pub(crate) use releases::{major_release, recipe_of_release};
pub(crate) use tree_migration::TreeMigration;
pub(crate) use workspace::{Workspace, current_folder};

/// A tree with its configuration. [`run::apply`](crate::run::apply) rewrites its files.
pub struct ConfiguredTree {
    pub(crate) workspace: Workspace,
    pub(crate) selection: Selection,
    pub(crate) migration: TreeMigration,
}

/// What a caller says beside the tree's own configuration.
#[derive(Default)]
pub(crate) struct ConfigRequest<'a> {
    /// A configuration that governs every file, in place of the tree's.
    pub file: Option<&'a Path>,
    /// It wins over the whole configuration.
    pub top: ConfigLayer,
    /// The release of the old tools, which counts as `from` where nothing names one.
    pub old_release: Option<u32>,
    pub shard: Option<Shard>,
    /// Whether to choose and rewrite files as `opaquify.php` does.
    pub as_opaquify: bool,
}

impl ConfiguredTree {
    /// Reads `irmigrate.toml` in `root`, or takes the defaults if there is none. `top` wins over it,
    /// as flags do.
    pub fn open(registry: &Registry, root: &Path, top: ConfigLayer) -> anyhow::Result<Self> {
        ConfigRequest { top, ..ConfigRequest::default() }.read(registry, Workspace::at(root)?, [])
    }

    /// Migrates `bytes` as the configuration says for the file with this path from the root.
    /// A file that it excludes gets no edit and no finding.
    pub fn migrate(&self, name: &Path, bytes: &[u8]) -> Outcome {
        let name = relative(&self.workspace.root, &self.workspace.root.join(name));
        match self.selection.objection(&name) {
            Some(_) => Outcome::default(),
            None => self.migration.migrate(&name, bytes),
        }
    }
}

impl ConfigRequest<'_> {
    /// Reads the root's configuration, and that of each of the absolute `named` paths that has its own.
    pub fn read<'a>(
        &self,
        registry: &Registry,
        workspace: Workspace,
        named: impl IntoIterator<Item = &'a Path>,
    ) -> anyhow::Result<ConfiguredTree> {
        let root = &workspace.root;
        let found = workspace.config_file();
        let (mut selection, mut migration) = self.load(registry, self.file.or(found.as_deref()))?;

        let mut governed = BTreeMap::<&Path, Vec<&Path>>::new();
        for path in named.into_iter().filter(|_| self.file.is_none()) {
            if let Some(folder) = workspace::above(path, CONFIG_FILE).filter(|it| it != root) {
                governed.entry(folder).or_default().push(path);
            }
        }
        selection.shard = self.shard;
        selection.territories = ConfigFolders::new(root);
        migration.nested = ConfigFolders::new(root);
        for (folder, paths) in governed {
            let (own_selection, own_migration) =
                self.load(registry, Some(&folder.join(CONFIG_FILE)))?;
            selection.territories.add(folder, &paths, own_selection);
            migration.nested.add(folder, &paths, own_migration);
        }
        Ok(ConfiguredTree { workspace, selection, migration })
    }

    fn load(
        &self,
        registry: &Registry,
        path: Option<&Path>,
    ) -> anyhow::Result<(Selection, TreeMigration)> {
        let ConfigFile { mut selection, mut base, overrides } = ConfigFile::load(registry, path)?;
        if let Some(release) = self.old_release {
            base.settings.entry("from").or_insert(release.into());
        }
        if self.as_opaquify {
            selection.choose_as_opaquify();
        }
        let mut migration = TreeMigration::new(base, overrides, self.top.clone(), self.as_opaquify);
        migration.endings = selection.endings.clone();
        releases::check(migration.common().release(), migration.common().settings())?;
        Ok((selection, migration))
    }
}
