//! Decides which migration each file gets, from the configuration and the command line.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, anyhow};
use toml::{Table, Value};

use super::arguments::MigrationArguments;
use super::config::{self, Layer};
use super::releases;
use crate::engine::{Endings, Patterns, Step, Territories};
use crate::hosts::{HostMigration, Search};
use crate::passes::Registry;
use crate::pipeline::{
    FileKind, Fingerprint, Migration, Outcome, Recipe, Rules, Settings, TomlFile,
};
use crate::verify::Keep;

/// What `--keep-bitcasts` is short for.
const KEEP_BITCASTS: [&str; 2] = ["drop-casts.keep-casts=true", "drop-casts.keep-zero-geps=true"];

pub(super) struct Plan {
    /// The recipe's name, for reports.
    pub name: String,
    /// For the files that no override matches.
    pub common: Migration,
    /// Those that the configuration lists.
    pub endings: Endings,
    pub territories: Territories<Plan>,
    base: Layer,
    overrides: Vec<(Patterns, Layer)>,
    command_line: Layer,
    stand_in: bool,
    /// By the overrides that match.
    variants: Mutex<HashMap<Vec<usize>, Arc<HostMigration>>>,
    without_override: HostMigration,
}

impl Plan {
    /// `stand_in` asks for the behaviour of `opaquify.php`.
    pub(super) fn new(
        base: Layer,
        overrides: Vec<(Patterns, Layer)>,
        command_line: Layer,
        stand_in: bool,
    ) -> Self {
        let (name, without_override) = build([&base, &command_line], stand_in);
        Self {
            name,
            common: without_override.of_files.clone(),
            endings: Endings::default(),
            territories: Territories::default(),
            base,
            overrides,
            command_line,
            stand_in,
            variants: Mutex::default(),
            without_override,
        }
    }

    /// The same plan, but for the no-op instructions that it keeps.
    pub(super) fn keeping(&self, registry: &Registry, keep: Keep) -> anyhow::Result<Self> {
        let mut command_line = self.command_line.clone();
        let [casts, zero_geps] = KEEP_BITCASTS;
        for (assignment, from) in [(zero_geps, Keep::ZeroGeps), (casts, Keep::Everything)] {
            if keep >= from {
                set(&mut command_line, registry, assignment)?;
            }
        }
        Ok(Self {
            endings: self.endings.clone(),
            territories: self.territories.try_map(|plan| plan.keeping(registry, keep))?,
            ..Self::new(self.base.clone(), self.overrides.clone(), command_line, self.stand_in)
        })
    }

    /// Calls `action` with the migration of the file `name`.
    pub(super) fn with_migration<T>(&self, name: &Path, action: impl FnOnce(&Migration) -> T) -> T {
        self.with_host(name, |migration, _| action(&migration.of_files))
    }

    fn with_host<T>(&self, name: &Path, action: impl FnOnce(&HostMigration, Search) -> T) -> T {
        let own = self.territories.of(name);
        let (plan, name) = own.as_ref().map_or((self, name), |(plan, name)| (plan, name));
        let search = Search::new(name, plan.endings.hold(name));
        plan.with_variant(name, |migration| action(migration, search))
    }

    fn with_variant<T>(&self, name: &Path, action: impl FnOnce(&HostMigration) -> T) -> T {
        let matching: Vec<usize> = (0..self.overrides.len())
            .filter(|&index| self.overrides[index].0.matches(name))
            .collect();
        if matching.is_empty() {
            return action(&self.without_override);
        }
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let migration = Arc::clone(variants.entry(matching).or_insert_with_key(|matching| {
            let overrides = matching.iter().map(|&index| &self.overrides[index].1);
            let layers = [&self.base].into_iter().chain(overrides).chain([&self.command_line]);
            Arc::new(build(layers, self.stand_in).1)
        }));
        drop(variants);
        action(&migration)
    }
}

impl Step for Plan {
    fn fingerprint(&self, name: &Path) -> Option<Fingerprint> {
        Some(
            self.with_host(name, |migration, search| {
                migration.fingerprint(search, FileKind::of(name))
            }),
        )
    }

    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.with_host(name, |migration, search| {
            migration.run_as(search, FileKind::of(name), bytes)
        })
    }
}

fn build<'a>(
    layers: impl IntoIterator<Item = &'a Layer>,
    stand_in: bool,
) -> (String, HostMigration) {
    let mut all = Layer::default();
    layers.into_iter().for_each(|layer| all.cover_with(layer));
    let recipe = all.recipe.expect("the defaults name a recipe").with_rules(all.rules);
    let mut settings: Settings =
        all.settings.try_into().expect("each setting was checked when it was read");
    settings.stand_in = stand_in;
    (recipe.name().to_owned(), HostMigration::new(&recipe, settings, &all.options))
}

impl MigrationArguments {
    /// What these flags say, which wins over the whole configuration.
    pub(super) fn layer(&self, registry: &Registry) -> anyhow::Result<Layer> {
        let mut layer = Layer { recipe: self.recipe(registry)?, ..Layer::default() };
        for rule in &self.rule {
            layer.rules.add(rule).context("--rule")?;
        }
        let names_recipe = self.migration.is_some() || self.to.is_some();
        layer.runs_alone = layer.recipe.is_some() && !names_recipe;
        if self.force {
            layer.settings.insert("force".to_owned(), Value::Boolean(true));
        }
        if self.required_only {
            layer.settings.insert("required-only".to_owned(), Value::Boolean(true));
        }
        if self.embedded {
            layer.settings.insert("embedded".to_owned(), Value::Boolean(true));
        }
        for (key, release) in [("from", self.from), ("keep-working-on", self.keep_working_on)] {
            layer.settings.extend(release.map(|release| (key.to_owned(), release.into())));
        }
        let short = KEEP_BITCASTS.into_iter().filter(|_| self.keep_bitcasts);
        for assignment in short.chain(self.set.iter().map(String::as_str)) {
            set(&mut layer, registry, assignment).with_context(|| format!("--set {assignment}"))?;
        }
        Ok(layer)
    }

    fn recipe(&self, registry: &Registry) -> anyhow::Result<Option<Recipe>> {
        Ok(Some(match (&self.migration, &self.to) {
            (Some(name), _) => Recipe::load(registry, name)?,
            (_, Some(release)) => Recipe::load(registry, &releases::recipe(release)?)?,
            _ if !self.passes.is_empty() => Recipe::of_passes(registry, &self.passes)?,
            _ if !self.rule.is_empty() => Recipe::of_rules(Rules::default()),
            _ => return Ok(None),
        }))
    }
}

fn set(layer: &mut Layer, registry: &Registry, assignment: &str) -> anyhow::Result<()> {
    let (key, value) =
        assignment.split_once('=').ok_or_else(|| anyhow!("expected PASS.OPTION=VALUE"))?;
    let (key, value) = (key.trim(), value.trim());
    match key.split_once('.') {
        Some((pass, option)) if !is_setting(pass) => {
            layer.options.set(registry, pass, option, value)?
        }
        _ => config::merge(&mut layer.settings, setting(key, value)?),
    }
    Ok(())
}

fn is_setting(key: &str) -> bool {
    schemars::schema_for!(Settings).pointer(&format!("/properties/{key}")).is_some()
}

/// Reads `key = value` as a line of the configuration, where a word needs no quotes.
fn setting(key: &str, value: &str) -> anyhow::Result<Table> {
    let value = value.parse().unwrap_or_else(|_| Value::from(value));
    let line = TomlFile::unnamed(format!("{key} = {value}"));
    let mut section = line.parse()?;
    let settings = section.take_fields_of::<Settings>()?;
    section.finish()?;
    Ok(settings)
}
