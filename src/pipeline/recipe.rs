//! Recipes: TOML files that list passes, built in or the user's own.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use toml::Spanned;

use super::fallback::RecipeFallback;
use super::{Error, PassOptions, Rules, TomlFile, unknown};
use crate::passes::{Condition, Pass, Registry};

/// The name and text of each file in `migrations/recipes`.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/recipes.rs"));

/// A list of passes to run, with the recipes that it includes already resolved.
#[derive(Clone, Debug)]
pub struct Recipe {
    name: String,
    description: String,
    pub(super) stages: Vec<RecipeStage>,
    /// The release of LLVM that it upgrades to: the latest `release` among it and its includes.
    pub(super) release: Option<u32>,
}

/// What one recipe file adds, apart from its includes.
#[derive(Clone, Debug, Default)]
pub(super) struct RecipeStage {
    pub is_built_in: bool,
    pub release: Option<u32>,
    /// With the pass whose options it reads.
    pub condition: Option<(&'static Condition, Option<Pass>)>,
    pub passes: Vec<Pass>,
    /// Those of them that only respell what LLVM still reads, so that a module can do without their edits.
    pub optional: Vec<&'static str>,
    pub repeat: bool,
    pub options: PassOptions,
    pub rules: Rules,
    pub fallbacks: Vec<RecipeFallback>,
}

impl Recipe {
    /// Loads a built-in recipe by name or, if `name` ends in `.toml`, that file.
    pub fn load(registry: &Registry, name: &str) -> Result<Self, Error> {
        Self::load_from(registry, name, Path::new(""))
    }

    /// As [`Recipe::load`], for a name that stands in a file in `folder`.
    pub(crate) fn load_from(registry: &Registry, name: &str, folder: &Path) -> Result<Self, Error> {
        RecipeLoader::new(registry).load(name, folder)
    }

    /// Every built-in recipe. Each file is read once, though the later releases include the earlier ones.
    pub(crate) fn load_built_in(registry: &Registry) -> Result<Vec<Self>, Error> {
        let mut loader = RecipeLoader::new(registry);
        Self::built_in().map(|name| loader.load(name, Path::new(""))).collect()
    }

    /// A recipe that runs these passes once, in this order, on every test.
    pub fn of_passes(registry: &Registry, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        let passes = names
            .iter()
            .map(|name| find_pass(registry, name.as_ref()).copied())
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            name: passes.iter().map(|pass| pass.name).collect::<Vec<_>>().join(","),
            description: String::new(),
            release: None,
            stages: vec![RecipeStage { passes, ..RecipeStage::default() }],
        })
    }

    /// A recipe that runs nothing but these rules.
    pub fn of_rules(rules: Rules) -> Self {
        Self {
            name: "rules".to_owned(),
            description: String::new(),
            stages: Vec::new(),
            release: None,
        }
        .with_rules(rules)
    }

    /// The same recipe, and after it these rules.
    pub fn with_rules(mut self, rules: Rules) -> Self {
        if !rules.is_empty() {
            self.stages.push(RecipeStage { rules, ..RecipeStage::default() });
        }
        self
    }

    /// Its rules, those of included recipes too.
    pub(crate) fn rules(&self) -> Rules {
        Rules(self.stages.iter().flat_map(|stage| &stage.rules.0).cloned().collect())
    }

    /// The rules of all built-in recipes.
    pub(crate) fn built_in_rules() -> &'static Rules {
        static RULES: LazyLock<Rules> = LazyLock::new(|| {
            let latest =
                Recipe::built_in().max_by_key(|name| Recipe::release_of(name)).unwrap_or_default();
            Recipe::load(&Registry::builtin(), latest).expect("a test loads every recipe").rules()
        });
        &RULES
    }

    /// What to try where its result is wrong, from the least to the most careful. A recipe that declares
    /// none has those of the last recipe that it includes, or else those of `opaque-pointers`.
    pub(crate) fn fallbacks(&self) -> &[RecipeFallback] {
        static DEFAULT: LazyLock<Recipe> = LazyLock::new(|| {
            Recipe::load(&Registry::builtin(), "opaque-pointers")
                .expect("a test loads every recipe")
        });
        let declared = self.stages.iter().rfind(|stage| !stage.fallbacks.is_empty());
        declared.map_or_else(|| DEFAULT.fallbacks(), |stage| &stage.fallbacks)
    }

    /// The names of the built-in recipes.
    pub fn built_in() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// The release that the built-in recipe `llvm-N` upgrades to.
    pub(crate) fn release_of(built_in: &str) -> Option<u32> {
        built_in.strip_prefix("llvm-")?.parse().ok()
    }

    /// The name that it was loaded by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it is for.
    pub(crate) fn description(&self) -> &str {
        &self.description
    }

    /// Its passes in the order in which they run, those of included recipes too.
    pub fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.stages.iter().flat_map(|stage| &stage.passes)
    }
}

pub(super) fn find_pass<'a>(registry: &'a Registry, name: &str) -> Result<&'a Pass, Error> {
    registry
        .pass(name)
        .ok_or_else(|| unknown("pass", name, registry.passes().iter().map(|pass| pass.name)))
}

/// Tells recipes apart, however they were named.
#[derive(Clone, PartialEq)]
enum RecipeSource {
    BuiltIn(&'static str),
    File(PathBuf),
}

fn open(name: &str, folder: &Path) -> Result<(RecipeSource, TomlFile), Error> {
    if let Some((name, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) {
        return Ok((RecipeSource::BuiltIn(name), TomlFile::new(format!("{name}.toml"), *text)));
    }
    let path = folder.join(name);
    if !name.ends_with(".toml") && !path.is_file() {
        return Err(unknown("recipe", name, Recipe::built_in()));
    }
    let file = TomlFile::read(&path)?;
    Ok((RecipeSource::File(path.canonicalize().unwrap_or(path)), file))
}

struct RecipeLoader<'a> {
    registry: &'a Registry,
    stages: Vec<RecipeStage>,
    /// The recipes that are being loaded, outermost first.
    open: Vec<RecipeSource>,
    done: Vec<RecipeSource>,
    /// Every file so far, also of earlier calls of `load`.
    files: Vec<(RecipeSource, RecipeFile)>,
}

/// What one recipe file says.
#[derive(Clone)]
struct RecipeFile {
    description: String,
    includes: Vec<Spanned<String>>,
    stage: RecipeStage,
}

impl<'a> RecipeLoader<'a> {
    fn new(registry: &'a Registry) -> Self {
        Self { registry, stages: Vec::new(), open: Vec::new(), done: Vec::new(), files: Vec::new() }
    }

    fn load(&mut self, name: &str, folder: &Path) -> Result<Recipe, Error> {
        let (origin, file) = open(name, folder)?;
        self.done.clear();
        let description = self.add(origin, &file)?;
        let stages = std::mem::take(&mut self.stages);
        let release = stages.iter().filter_map(|stage| stage.release).max();
        Ok(Recipe { name: name.to_owned(), description, release, stages })
    }

    /// Adds the recipe's includes and then its own passes. Returns its description.
    fn add(&mut self, origin: RecipeSource, file: &TomlFile) -> Result<String, Error> {
        let index = match self.files.iter().position(|(known, _)| *known == origin) {
            Some(index) => index,
            None => {
                self.files.push((origin.clone(), self.read(&origin, file)?));
                self.files.len() - 1
            }
        };
        let RecipeFile { description, includes, stage } = self.files[index].1.clone();
        let folder = match &origin {
            RecipeSource::File(path) => path.parent().unwrap_or(path).to_owned(),
            RecipeSource::BuiltIn(_) => PathBuf::new(),
        };
        self.open.push(origin);
        for name in includes {
            let (origin, included) =
                open(name.get_ref(), &folder).map_err(|error| file.error(name.span(), error))?;
            if self.open.contains(&origin) {
                return Err(
                    file.error(name.span(), format!("`{}` includes itself", name.get_ref()))
                );
            }
            if !self.done.contains(&origin) {
                self.add(origin, &included)?;
            }
        }
        self.done.extend(self.open.pop());
        self.stages.push(stage);
        Ok(description)
    }

    fn read(&self, origin: &RecipeSource, file: &TomlFile) -> Result<RecipeFile, Error> {
        let mut table = file.parse()?;
        let description = table.take::<String>("description")?.map(Spanned::into_inner);
        let includes = table.take_names("include")?;
        let condition = table.take::<String>("only-if")?;
        let release = table.take::<u32>("release")?.map(Spanned::into_inner);
        let has_work =
            table.keys().iter().any(|key| matches!(&key.get_ref()[..], "passes" | "rule"));
        let names = table.take_names("passes")?;
        let optional = table.take_names("optional")?;
        let repeat = table.take::<bool>("repeat")?.is_some_and(Spanned::into_inner);
        let options = table.take_section("options")?;
        let passes = names.iter().map(|name| {
            find_pass(self.registry, name.get_ref())
                .copied()
                .map_err(|error| file.error(name.span(), error))
        });
        let passes = passes.collect::<Result<Vec<_>, _>>()?;
        let rules = Rules::read(&mut table, release, &passes)?;
        let fallbacks = table.take_sections("fallback")?.into_iter();
        let fallbacks = fallbacks.map(|section| RecipeFallback::read(self.registry, section));
        let fallbacks = fallbacks.collect::<Result<Vec<_>, _>>()?;
        table.finish()?;
        if !has_work && includes.is_empty() {
            return Err(file.error(0..0, "a recipe needs `passes`, `include` or a `[[rule]]`"));
        }
        let optional = optional.iter().map(|name| {
            let own = passes.iter().find(|pass| pass.name == name.get_ref()).map(|pass| pass.name);
            let message =
                || format!("`{}` is not among this recipe's own `passes`", name.get_ref());
            own.ok_or_else(|| file.error(name.span(), message()))
        });
        let optional = optional.collect::<Result<Vec<_>, _>>()?;
        let condition = condition
            .map(|name| {
                self.condition(name.get_ref()).map_err(|error| file.error(name.span(), error))
            })
            .transpose()?;
        let keys = options.iter().flat_map(|options| options.keys()).collect::<Vec<_>>();
        let mut options = PassOptions::read(self.registry, options)?;
        if let Some(release) = release {
            options.default_release(&passes, release);
        }
        let readers = passes.iter().chain(condition.iter().flat_map(|(_, pass)| pass));
        if let Some(key) =
            keys.iter().find(|key| readers.clone().all(|pass| pass.name != key.get_ref()))
        {
            let message = format!(
                "`{}` is not among this recipe's own `passes`; set its options in the configuration",
                key.get_ref()
            );
            return Err(file.error(key.span(), message));
        }

        let stage = RecipeStage {
            is_built_in: matches!(origin, RecipeSource::BuiltIn(_)),
            release,
            condition,
            passes,
            optional,
            repeat,
            options,
            rules,
            fallbacks,
        };
        Ok(RecipeFile { description: description.unwrap_or_default(), includes, stage })
    }

    fn condition(&self, name: &str) -> Result<(&'static Condition, Option<Pass>), Error> {
        let known = self.registry.conditions();
        match known.iter().find(|condition| condition.name == name) {
            Some(condition) => Ok((condition, self.registry.pass(condition.options_of).copied())),
            None => Err(unknown("condition", name, known.iter().map(|condition| condition.name))),
        }
    }
}
