//! Decides which migration each file of a tree gets. A file's `name` is its path from the root.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::ConfigLayer;
use crate::engine::{ConfigFolders, Endings, FileMigrator, PathPatterns};
use crate::hosts::{FileClassifier, HostMigration};
use crate::pipeline::{
    CallOutputs, FileKind, Fingerprint, Migration, Outcome, Respelling, Settings,
};

pub(crate) struct TreeMigration {
    /// Those that the configuration lists.
    pub(super) endings: Endings,
    /// The migrations of named paths that have a configuration of their own.
    pub(super) nested: ConfigFolders<Self>,
    base: ConfigLayer,
    overrides: Vec<(PathPatterns, ConfigLayer)>,
    top: ConfigLayer,
    without_override: HostMigration,
    /// By the indices of the overrides that match.
    with_overrides: Mutex<HashMap<Vec<usize>, Arc<HostMigration>>>,
}

impl TreeMigration {
    /// `as_opaquify` asks for the behaviour of `opaquify.php`.
    pub fn new(
        base: ConfigLayer,
        overrides: Vec<(PathPatterns, ConfigLayer)>,
        top: ConfigLayer,
        as_opaquify: bool,
    ) -> Self {
        Self {
            endings: Endings::default(),
            nested: ConfigFolders::default(),
            without_override: build([&base, &top], as_opaquify),
            with_overrides: Mutex::default(),
            base,
            overrides,
            top,
        }
    }

    /// The recipe's name, for reports.
    pub fn name(&self) -> &str {
        self.without_override.recipe().name()
    }

    /// The migration of the files that no override matches.
    pub fn common(&self) -> &Migration {
        &self.without_override.of_files
    }

    pub fn migrate(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.with_host(name, |host, search| host.run_as(search, FileKind::of(name), bytes))
    }

    /// What the file keeps under each fallback of its recipe, from the least to the most careful.
    pub fn fallbacks(&self, name: &Path) -> Vec<String> {
        self.with_host(name, |host, _| {
            host.recipe().fallbacks().iter().map(|fallback| fallback.keeps.clone()).collect()
        })
    }

    /// Migrates under the fallback with this index, or under the last one if there are fewer.
    pub fn fall_back(&self, name: &Path, bytes: &[u8], index: usize) -> Outcome {
        self.with_host(name, |host, search| {
            let fallback = host.fallbacks().get(index).unwrap_or_else(|| host.most_careful());
            fallback.run_as(search, FileKind::of(name), bytes)
        })
    }

    /// Migrates under the last fallback.
    pub fn migrate_carefully(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.fall_back(name, bytes, usize::MAX)
    }

    /// Gives the old outputs of a test the spellings that the target prints, and keeps all its instructions.
    pub fn respell(&self, name: &Path, test: &[u8], calls: &[CallOutputs]) -> Respelling {
        self.with_host(name, |host, _| {
            host.most_careful().of_files.respell(test, FileKind::of(name), calls)
        })
    }

    pub fn settings(&self, name: &Path) -> Settings {
        self.with_host(name, |host, _| host.of_files.settings().clone())
    }

    /// The release that the file is upgraded to, if its migration is an upgrade.
    pub fn release(&self, name: &Path) -> Option<u32> {
        self.with_host(name, |host, _| host.of_files.release())
    }

    /// Calls `action` with the file's migration, from the configuration that governs it.
    fn with_host<T>(
        &self,
        name: &Path,
        action: impl FnOnce(&HostMigration, FileClassifier) -> T,
    ) -> T {
        let nested = self.nested.of(name);
        let (tree, name) = nested.as_ref().map_or((self, name), |(tree, name)| (tree, name));
        let overridden = tree.overridden(name);
        let host = overridden.as_deref().unwrap_or(&tree.without_override);
        action(host, FileClassifier::new(name, tree.endings.hold(name)))
    }

    fn overridden(&self, name: &Path) -> Option<Arc<HostMigration>> {
        let matching: Vec<usize> = (0..self.overrides.len())
            .filter(|&index| self.overrides[index].0.matches(name))
            .collect();
        if matching.is_empty() {
            return None;
        }
        let mut built = self.with_overrides.lock().unwrap_or_else(PoisonError::into_inner);
        let migration = built.entry(matching).or_insert_with_key(|matching| {
            let overrides = matching.iter().map(|&index| &self.overrides[index].1);
            let layers = [&self.base].into_iter().chain(overrides).chain([&self.top]);
            Arc::new(build(layers, self.common().settings().as_opaquify))
        });
        Some(Arc::clone(migration))
    }
}

impl FileMigrator for TreeMigration {
    fn fingerprint(&self, name: &Path) -> Option<Fingerprint> {
        Some(self.with_host(name, |host, search| host.fingerprint(search, FileKind::of(name))))
    }

    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.migrate(name, bytes)
    }
}

fn build<'a>(
    layers: impl IntoIterator<Item = &'a ConfigLayer>,
    as_opaquify: bool,
) -> HostMigration {
    let mut all = ConfigLayer::default();
    for layer in layers {
        all.cover_with(layer);
    }
    let recipe = all.recipe.expect("the defaults name a recipe").with_rules(all.rules);
    let mut settings: Settings =
        all.settings.try_into().expect("each setting was checked when it was read");
    settings.as_opaquify = as_opaquify;
    HostMigration::new(&recipe, settings, &all.options)
}
