//! Turns the flags that name a migration into the top layer of the configuration.

use anyhow::Context;

use super::arguments::MigrationArguments;
use crate::config::{ConfigLayer, ConfigRequest, recipe_of_release};
use crate::passes::Registry;
use crate::pipeline::{Recipe, Rules};

/// What `--keep-bitcasts` is short for.
const KEEP_BITCASTS: [&str; 2] = ["drop-casts.keep-casts=true", "drop-casts.keep-zero-geps=true"];

impl MigrationArguments {
    pub(super) fn request(&self, registry: &Registry) -> anyhow::Result<ConfigRequest<'static>> {
        let mut top = ConfigLayer::default();
        if let Some(name) = &self.migration {
            top.use_recipe(Recipe::load(registry, name)?);
        } else if let Some(release) = &self.to {
            top.use_recipe(Recipe::load(registry, &recipe_of_release(release)?)?);
        } else if !self.passes.is_empty() {
            top.use_only(Recipe::of_passes(registry, &self.passes)?);
        } else if !self.rule.is_empty() {
            top.use_only(Recipe::of_rules(Rules::default()));
        }
        for rule in &self.rule {
            top.add_rule(rule).context("--rule")?;
        }
        let switches = [
            ("force", self.force),
            ("required-only", self.required_only),
            ("embedded", self.embedded),
        ];
        for (key, is_given) in switches {
            if is_given {
                top.insert_setting(key, true);
            }
        }
        for (key, release) in [("from", self.from), ("keep-working-on", self.keep_working_on)] {
            if let Some(release) = release {
                top.insert_setting(key, release);
            }
        }
        let short = KEEP_BITCASTS.into_iter().filter(|_| self.keep_bitcasts);
        for assignment in short.chain(self.set.iter().map(String::as_str)) {
            top.set(registry, assignment).with_context(|| format!("--set {assignment}"))?;
        }
        Ok(ConfigRequest { top, old_release: self.old_release, ..ConfigRequest::default() })
    }
}
