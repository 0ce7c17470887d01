//! The passes of one recipe file, with their options fixed and their rules compiled.

use std::sync::Arc;

use super::recipe::RecipeStage;
use super::{PassOptions, Recipe, Rules};
use crate::document::Document;
use crate::passes::{Condition, Options, Pass, Rule, apply_rules};

/// Runs the rules that name no pass, after the passes of their recipe.
const OTHER_RULES: Pass = Pass::of_rules("rules", "");

#[derive(Clone, Debug)]
pub(super) struct MigrationStage {
    pub condition: Option<(&'static Condition, Options)>,
    pub passes: Vec<ConfiguredPass>,
    pub repeat: bool,
}

#[derive(Clone, Debug)]
pub(super) struct ConfiguredPass {
    pub pass: Pass,
    options: Options,
    rules: Vec<Arc<Rule>>,
    /// Whether it only respells what LLVM still reads.
    pub is_optional: bool,
}

impl MigrationStage {
    /// `identity` gets all that decides what the stage does.
    pub fn new(
        stage: &RecipeStage,
        given: &PassOptions,
        identity: &mut Vec<serde_json::Value>,
    ) -> Self {
        let condition = stage.condition.map(|(condition, _)| condition.name);
        identity.push(serde_json::json!([condition, stage.repeat, stage.optional]));
        let mut values = stage.options.clone();
        // A row of the user's must not turn off what LLVM's releases need.
        if stage.is_built_in {
            values.add(given);
        } else {
            values.extend(given);
            identity.push(serde_json::json!(Vec::from_iter(stage.rules.definitions())));
        }
        let mut resolve = |pass: &Pass| {
            let table = values.resolve(pass);
            // The build stands for the tables of a built-in recipe, which are long.
            let own = if stage.is_built_in { &given.given_to(pass) } else { &table };
            identity.push(serde_json::json!([pass.name, pass.version, stage.release, own]));
            Options::new(table)
        };
        let condition = stage.condition.map(|(condition, pass)| {
            (condition, pass.as_ref().map(&mut resolve).unwrap_or_default())
        });
        let configure = |pass: &Pass| {
            let options = resolve(pass);
            let rules = rules_of(pass, &options, stage);
            ConfiguredPass {
                pass: *pass,
                options,
                rules,
                is_optional: stage.optional.contains(&pass.name),
            }
        };
        let mut passes: Vec<_> = stage.passes.iter().map(configure).collect();
        let rules: Vec<_> = stage.rules.of_pass(None).collect();
        if !rules.is_empty() {
            let pass = if stage.is_built_in { OTHER_RULES.respells() } else { OTHER_RULES };
            passes.push(ConfiguredPass {
                pass,
                options: Options::default(),
                rules,
                is_optional: false,
            });
        }
        Self { condition, passes, repeat: stage.repeat }
    }

    pub fn has_optional_passes(&self) -> bool {
        self.passes.iter().any(|it| it.is_optional)
    }
}

/// The rules that run with a pass: those of the user's rows, which so win, then those of the recipe,
/// and last the reports of what is left.
fn rules_of(pass: &Pass, options: &Options, stage: &RecipeStage) -> Vec<Arc<Rule>> {
    let takes_release = pass.options.iter().any(|option| option.name == "release");
    let release =
        takes_release.then(|| options.integer("release")).and_then(|it| u32::try_from(it).ok());
    let mut named: Vec<_> = stage.rules.of_pass(Some(pass.name)).collect();
    let Some(read_rows) = pass.rows else {
        // The pass stands for its built-in rules wherever it is named.
        if !stage.is_built_in && pass.respells {
            let built_in: &Rules = Recipe::built_in_rules();
            named.splice(
                0..0,
                built_in
                    .of_pass(Some(pass.name))
                    .filter(|it| !takes_release || it.definition.release == release),
            );
        }
        return named;
    };
    let compiled = read_rows(options).into_iter().flat_map(|mut row| {
        (row.name, row.release) = (pass.name.to_owned(), release);
        // A row with no text to search for matches nothing.
        row.compile().unwrap_or_default()
    });
    let (mut rules, mut reports): (Vec<_>, Vec<_>) =
        compiled.map(Arc::new).partition(|it| it.definition.rewrite.is_some());
    rules.append(&mut named);
    reports.retain(|report| !rules.iter().any(|rule| rule.covers(report)));
    rules.append(&mut reports);
    rules
}

impl ConfiguredPass {
    /// Whether it changes the text that LLVM prints for a program, and not what the program does.
    /// A user's rule may do both.
    pub fn changes_spellings(&self) -> bool {
        self.pass.respells || self.pass.name == OTHER_RULES.name
    }

    /// Returns the name of the pass, or of the first of its rules, if that made an edit.
    pub fn run(&self, document: &mut Document) -> Option<&str> {
        let revision = document.revision();
        (self.pass.run)(document, &self.options);
        let own = (document.revision() != revision).then_some(self.pass.name);
        let rule = apply_rules(document, &self.rules);
        own.or(rule.map(|rule| rule.definition.name.as_str()))
    }
}
