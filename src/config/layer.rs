//! One source of settings. The defaults, the configuration, its overrides and the command line lie
//! on top of each other in this order, and the upper one wins.

use std::path::Path;

use anyhow::Context;
use toml::{Spanned, Table, Value};

use crate::passes::Registry;
use crate::pipeline::{Error, PassOptions, Recipe, Rules, Settings, TomlFile, TomlTable};

/// What the defaults, the configuration, an override or the command line say about the migration.
#[derive(Clone, Default)]
pub struct ConfigLayer {
    pub(super) recipe: Option<Recipe>,
    /// Fields of [`Settings`].
    pub(super) settings: Table,
    pub(super) options: PassOptions,
    /// They run after the recipe, and after those of the layers below.
    pub(super) rules: Rules,
    /// Whether it names all that is to run, so that the rules of the layers below do not.
    runs_alone: bool,
}

impl ConfigLayer {
    /// Runs this recipe in place of the one that a lower layer names.
    pub fn use_recipe(&mut self, recipe: Recipe) {
        self.recipe = Some(recipe);
    }

    /// Runs this recipe, and no rule of a lower layer.
    pub(crate) fn use_only(&mut self, recipe: Recipe) {
        self.use_recipe(recipe);
        self.runs_alone = true;
    }

    /// Adds a rule as `--rule` does: `MATCH => REWRITE`.
    pub fn add_rule(&mut self, rule: &str) -> anyhow::Result<()> {
        Ok(self.rules.add(rule)?)
    }

    /// Sets a setting or an option as `--set` does: `scope=checks` or `PASS.OPTION=VALUE`.
    pub fn set(&mut self, registry: &Registry, assignment: &str) -> anyhow::Result<()> {
        let (key, value) = assignment.split_once('=').context("expected PASS.OPTION=VALUE")?;
        let (key, value) = (key.trim(), value.trim());
        match key.split_once('.') {
            Some((pass, option)) if !is_setting(pass) => {
                self.options.set(registry, pass, option, value)?
            }
            _ => merge(&mut self.settings, setting(key, value)?),
        }
        Ok(())
    }

    /// Sets a field of [`Settings`] whose name and type are known to be right.
    pub(crate) fn insert_setting(&mut self, key: &str, value: impl Into<Value>) {
        self.settings.insert(key.to_owned(), value.into());
    }

    /// `folder` holds the configuration.
    pub(super) fn read(
        registry: &Registry,
        section: &mut TomlTable,
        folder: &Path,
    ) -> Result<Self, Error> {
        let file = section.file;
        let load = |name: Spanned<String>| {
            Recipe::load_from(registry, name.get_ref(), folder)
                .map_err(|error| file.error(name.span(), error))
        };
        Ok(Self {
            recipe: section.take("migration")?.map(load).transpose()?,
            settings: section.take_fields_of::<Settings>()?,
            options: PassOptions::read(registry, section.take_section("options")?)?,
            rules: Rules::read(section, None, &[])?,
            runs_alone: false,
        })
    }

    /// Lets `upper` win wherever it says something.
    pub(super) fn cover_with(&mut self, upper: &ConfigLayer) {
        if upper.recipe.is_some() {
            self.recipe.clone_from(&upper.recipe);
        }
        merge(&mut self.settings, upper.settings.clone());
        self.options.extend(&upper.options);
        if upper.runs_alone {
            self.rules = Rules::default();
        }
        self.rules.extend(&upper.rules);
    }
}

/// Tables are merged key by key. Any other value, a list too, is replaced.
pub(super) fn merge(lower: &mut Table, upper: Table) {
    for (key, value) in upper {
        match (lower.get_mut(&key), value) {
            (Some(Value::Table(lower)), Value::Table(upper)) => merge(lower, upper),
            (_, value) => drop(lower.insert(key, value)),
        }
    }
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
