//! `irmigrate.toml`, laid over the embedded defaults.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use crate::engine::{Choice, Endings, Patterns, Selection};
use crate::passes::Registry;
use crate::pipeline::{Error, PassOptions, Recipe, Rules, Section, Settings, TomlFile};

/// The commented default configuration, and the one source of defaults.
pub(super) const DEFAULTS: &str = include_str!("../../config.toml");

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
    include: Patterns,
    /// Patterns as in `.gitignore`, for files to leave alone.
    #[schemars(with = "Vec<String>")]
    exclude: Patterns,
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

/// What the defaults, the configuration, an override or the command line say about the migration.
#[derive(Clone, Default)]
pub(super) struct Layer {
    pub recipe: Option<Recipe>,
    /// Fields of [`Settings`].
    pub settings: Table,
    pub options: PassOptions,
    /// They run after the recipe, and after those of the layers below.
    pub rules: Rules,
    /// Whether it names all that is to run, so that the rules of the layers below do not.
    pub runs_alone: bool,
}

impl Layer {
    /// `folder` holds the configuration.
    fn read(registry: &Registry, section: &mut Section, folder: &Path) -> Result<Self, Error> {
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
    pub(super) fn cover_with(&mut self, upper: &Layer) {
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

#[derive(Default)]
pub(super) struct Config {
    pub selection: Selection,
    pub base: Layer,
    pub overrides: Vec<(Patterns, Layer)>,
}

impl Config {
    /// The defaults, and over them the file at `path`.
    pub(super) fn load(registry: &Registry, path: Option<&Path>) -> Result<Self, Error> {
        let defaults = TomlFile::new("config.toml", DEFAULTS);
        let own = path.map(TomlFile::read).transpose()?;
        let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
        let (mut config, mut file_keys) = (Self::default(), Table::new());
        for file in [Some(defaults), own].iter().flatten() {
            let mut top = file.parse()?;
            merge(&mut file_keys, top.take_fields_of::<FileKeys>()?);
            config.base.cover_with(&Layer::read(registry, &mut top, folder)?);
            for mut section in top.take_sections("override")? {
                let paths = section.take::<Patterns>("paths")?;
                let layer = Layer::read(registry, &mut section, folder)?;
                section.finish()?;
                let paths =
                    paths.ok_or_else(|| file.error(section.span, "an override needs `paths`"))?;
                config.overrides.push((paths.into_inner(), layer));
            }
            top.finish()?;
        }
        let FileKeys { endings, extra_endings, include, exclude } =
            file_keys.try_into().expect("each key was checked when it was read");
        let choice = if endings.is_some() { Choice::Endings } else { Choice::Content };
        let endings = endings.into_iter().flatten().chain(extra_endings).map(|ending| ending.0);
        let endings = Endings(endings.collect());
        config.selection = Selection { choice, endings, include, exclude, ..Selection::default() };
        Ok(config)
    }
}
