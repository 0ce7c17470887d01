//! `irmigrate.toml`, laid over the embedded defaults.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;

use super::layer::{ConfigLayer, merge};
use crate::engine::{Endings, PathPatterns, Selection, SelectionMode};
use crate::passes::Registry;
use crate::pipeline::{Error, Recipe, Rules, TomlFile};

/// The commented default configuration, and the one source of defaults.
pub(crate) const DEFAULTS: &str = include_str!("../../config.toml");

/// The keys that choose files.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct FileKeys {
    /// Only files with these endings are read. Without it, tests are found by what they hold.
    #[schemars(with = "Vec<Ending>")]
    endings: Option<Vec<Ending>>,
    /// More endings, beside those of `endings` or the tests that are found by what they hold.
    extra_endings: Vec<Ending>,
    /// Patterns as in `.gitignore`. If there are any, only the files that they match are taken.
    #[schemars(with = "Vec<String>")]
    include: PathPatterns,
    /// Patterns as in `.gitignore`, for files to leave alone.
    #[schemars(with = "Vec<String>")]
    exclude: PathPatterns,
}

/// The end of a file's name, such as `ll`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct Ending(String);

impl TryFrom<String> for Ending {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let ending = text.trim_start_matches('*').trim_start_matches('.');
        if ending.is_empty() || ending.contains(['/', '*', ',', ' ']) {
            return Err(format!("`{text}` is not a file ending such as `ll`"));
        }
        Ok(Self(ending.to_owned()))
    }
}

/// One `irmigrate.toml`, with the defaults below it.
#[derive(Default)]
pub(crate) struct ConfigFile {
    pub selection: Selection,
    pub base: ConfigLayer,
    pub overrides: Vec<(PathPatterns, ConfigLayer)>,
}

impl ConfigFile {
    /// The defaults, and over them the file at `path`.
    pub(crate) fn load(registry: &Registry, path: Option<&Path>) -> Result<Self, Error> {
        let defaults = TomlFile::new("config.toml", DEFAULTS);
        let own = path.map(TomlFile::read).transpose()?;
        let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
        let (mut config, mut file_keys) = (Self::default(), Table::new());
        for file in [Some(defaults), own].iter().flatten() {
            let mut top = file.parse()?;
            merge(&mut file_keys, top.take_fields_of::<FileKeys>()?);
            config.base.cover_with(&ConfigLayer::read(registry, &mut top, folder)?);
            for mut section in top.take_sections("override")? {
                let paths = section.take::<PathPatterns>("paths")?;
                let layer = ConfigLayer::read(registry, &mut section, folder)?;
                section.finish()?;
                let paths =
                    paths.ok_or_else(|| file.error(section.span, "an override needs `paths`"))?;
                config.overrides.push((paths.into_inner(), layer));
            }
            top.finish()?;
        }
        let FileKeys { endings, extra_endings, include, exclude } =
            file_keys.try_into().expect("each key was checked when it was read");
        let choice =
            if endings.is_some() { SelectionMode::Endings } else { SelectionMode::Content };
        let endings = endings.into_iter().flatten().chain(extra_endings).map(|ending| ending.0);
        let endings = Endings(endings.collect());
        config.selection = Selection { choice, endings, include, exclude, ..Selection::default() };
        Ok(config)
    }

    /// Every rule that it names, itself or through a recipe, for any file.
    pub(crate) fn rules(&self) -> Rules {
        let mut rules = Rules::default();
        for layer in [&self.base].into_iter().chain(self.overrides.iter().map(|(_, layer)| layer)) {
            rules.extend(&layer.recipe.as_ref().map(Recipe::rules).unwrap_or_default());
            rules.extend(&layer.rules);
        }
        rules
    }
}
