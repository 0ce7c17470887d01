//! `list` and `explain`. An example's result is computed, so it cannot go stale.

use std::collections::HashSet;
use std::fmt::Write;

use bstr::ByteSlice;
use clap::{Args, FromArgMatches};

use super::arguments::MigrationArguments;
use crate::config::Workspace;
use crate::config::{ConfigFile, ConfigLayer, TreeMigration};
use crate::passes::{Pass, Registry, RuleDefinition};
use crate::pipeline::{FileKind, FindingKind, Outcome, Recipe, Rules, Severity, unknown};
use crate::run::finding_kinds;

pub(super) fn recipes(registry: &Registry) -> anyhow::Result<Vec<Recipe>> {
    Ok(Recipe::load_built_in(registry)?)
}

/// The built-in rules, and those that the configuration of the current folder adds.
fn rules(registry: &Registry) -> anyhow::Result<Rules> {
    let config = ConfigFile::load(registry, Workspace::current()?.config_file().as_deref())?;
    let mut rules = Recipe::built_in_rules().clone();
    rules.extend(&config.rules());
    Ok(rules)
}

/// A rule with just the keys that it sets, as it could be copied into a configuration.
fn describe_rule(rule: &RuleDefinition) -> anyhow::Result<String> {
    const FIRST: [&str; 4] = ["name", "match", "rewrite", "report"];
    let defaults = toml::Table::try_from(RuleDefinition::default())?;
    let mut keys = Vec::from_iter(toml::Table::try_from(rule)?);
    keys.retain(|(key, value)| defaults.get(key) != Some(value));
    keys.sort_by_key(|(key, _)| FIRST.iter().position(|first| first == key).unwrap_or(FIRST.len()));
    let lines: String = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    let verb = if rule.rewrite.is_some() { "rewrites" } else { "reports" };
    let release =
        rule.release.map(|it| format!(", in an upgrade to LLVM {it} or later")).unwrap_or_default();
    Ok(format!(
        "It {verb} `{}`{release}.\n\n```toml\n[[rule]]\n{lines}```\n",
        rule.patterns.join("` and `")
    ))
}

pub(super) fn list(registry: &Registry) -> anyhow::Result<String> {
    let recipes = recipes(registry)?;
    let (rules, mut seen) = (rules(registry)?, HashSet::new());
    let distinct = rules.definitions().filter(|rule| seen.insert(&rule.name));
    let sections: [(&str, Vec<(&str, &str)>); 4] = [
        ("Recipes", recipes.iter().map(|recipe| (recipe.name(), recipe.description())).collect()),
        ("Passes", registry.passes().iter().map(|pass| (pass.name, pass.summary)).collect()),
        ("Rules", distinct.map(|rule| (rule.name.as_str(), rule.patterns[0].as_str())).collect()),
        (
            "Findings",
            finding_kinds(registry).iter().map(|kind| (kind.code, kind.summary)).collect(),
        ),
    ];
    let mut text = String::new();
    for (title, rows) in sections {
        let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        writeln!(text, "{title}:")?;
        for (name, summary) in rows {
            writeln!(text, "  {name:width$}  {summary}")?;
        }
        text.push('\n');
    }
    Ok(text + "`irmigrate explain NAME` says more about each.\n")
}

/// Describes all that has this name, as Markdown that also reads well in a terminal.
pub(super) fn explain(registry: &Registry, name: &str) -> anyhow::Result<String> {
    let (recipes, findings) = (recipes(registry)?, finding_kinds(registry));
    let mut parts = Vec::new();
    if let Some(recipe) = recipes.iter().find(|recipe| recipe.name() == name) {
        parts.push(format!("# {name} (recipe)\n\n{}", describe_recipe(recipe)));
    }
    if let Some(pass) = registry.pass(name) {
        parts.push(format!("# {name} (pass)\n\n{}", describe_pass(registry, &recipes, pass)?));
    }
    if let Some(kind) = findings.iter().find(|kind| kind.code == name) {
        parts
            .push(format!("# {name} (finding)\n\n{}", describe_finding(registry, &recipes, kind)?));
    }
    let rules = rules(registry)?;
    for rule in rules.definitions().filter(|rule| rule.name == name) {
        let part = format!("# {name} (rule)\n\n{}", describe_rule(rule)?);
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    if parts.is_empty() {
        let passes = registry.passes().iter().map(|pass| pass.name);
        let known = Recipe::built_in().chain(passes).chain(findings.iter().map(|kind| kind.code));
        let known = rules
            .definitions()
            .map(|rule| rule.name.as_str())
            .chain(known.map(|it| -> &str { it }));
        return Err(unknown("name", name, known).into());
    }
    Ok(parts.join("\n"))
}

pub(super) fn describe_recipe(recipe: &Recipe) -> String {
    format!(
        "{}\n\nIt runs {}.\n",
        recipe.description(),
        names(recipe.passes().map(|pass| pass.name))
    )
}

pub(super) fn describe_pass(
    registry: &Registry,
    recipes: &[Recipe],
    pass: &Pass,
) -> anyhow::Result<String> {
    let mut text = format!("{}\n", pass.summary);
    if !pass.details.is_empty() {
        writeln!(text, "\n{}", pass.details.trim())?;
    }
    if !pass.options.is_empty() {
        text += "\nOptions:\n\n";
    }
    for option in pass.options {
        writeln!(
            text,
            "- `{}` (default `{}`): {}",
            option.name,
            option.default_value(),
            option.help
        )?;
    }
    let rules: Vec<_> = Recipe::built_in_rules()
        .definitions()
        .filter(|it| it.pass.as_deref() == Some(pass.name))
        .collect();
    if !rules.is_empty() {
        writeln!(text, "\nIts rules are {}.", names(rules.iter().map(|rule| rule.name.as_str())))?;
    }
    if !pass.findings.is_empty() {
        writeln!(text, "\nIt can report {}.", names(pass.findings.iter().map(|kind| kind.code)))?;
    }
    // Alone if that shows anything, since a pass of a recipe may need those before it.
    let mut candidates = vec![Recipe::of_passes(registry, &[pass.name])?];
    candidates.extend(recipes_with(recipes, |other| other.name == pass.name));
    let shows = |outcome: &Outcome| outcome.output.is_some() || !outcome.findings.is_empty();
    Ok(text + &example(registry, &candidates, pass.example, pass.example_kind, shows)?)
}

pub(super) fn describe_finding(
    registry: &Registry,
    recipes: &[Recipe],
    kind: &FindingKind,
) -> anyhow::Result<String> {
    let severity = match kind.severity {
        Severity::Review => "It needs review.",
        Severity::Note => "It is a note, and needs no review.",
    };
    let reports = |pass: &Pass| pass.findings.iter().any(|other| other.code == kind.code);
    let mut candidates = recipes_with(recipes, reports);
    for pass in registry.passes().iter().filter(|pass| reports(pass)) {
        candidates.push(Recipe::of_passes(registry, &[pass.name])?);
    }
    // Conditions and the pipeline report findings of their own.
    candidates.extend(recipes_with(recipes, |_| true));
    let shows =
        |outcome: &Outcome| outcome.findings.iter().any(|finding| finding.code == kind.code);
    let example = example(registry, &candidates, kind.example, kind.example_kind, shows)?;
    Ok(format!("{} {severity}\n\nWhat to do: {}\n{example}", kind.summary, kind.help))
}

/// The recipes with such a pass, the shortest first.
fn recipes_with(recipes: &[Recipe], wanted: impl Fn(&Pass) -> bool) -> Vec<Recipe> {
    let mut found: Vec<Recipe> =
        recipes.iter().filter(|recipe| recipe.passes().any(&wanted)).cloned().collect();
    found.sort_by_key(|recipe| recipe.passes().count());
    found
}

/// The input and its result under the first of `candidates` whose outcome `shows` the point.
/// An example that needs flags starts with a line such as `$ --keep-working-on 16`.
fn example(
    registry: &Registry,
    candidates: &[Recipe],
    input: &str,
    kind: FileKind,
    shows: impl Fn(&Outcome) -> bool,
) -> anyhow::Result<String> {
    if input.is_empty() {
        return Ok(String::new());
    }
    let language = if kind == FileKind::Source { "c" } else { "llvm" };
    let block = |text: &str| format!("```{language}\n{}\n```\n", text.trim_matches('\n'));
    let input = input.trim_start_matches('\n');
    let (flags, input) =
        input.strip_prefix('$').and_then(|rest| rest.split_once('\n')).unwrap_or(("", input));
    let parser =
        MigrationArguments::augment_args(clap::Command::new("example").no_binary_name(true));
    let matches = parser.try_get_matches_from(flags.split_whitespace())?;
    let command_line = MigrationArguments::from_arg_matches(&matches)?.request(registry)?.top;
    let run = |recipe: &Recipe| {
        let mut base = ConfigLayer::default();
        base.use_recipe(recipe.clone());
        let migration = TreeMigration::new(base, Vec::new(), command_line.clone(), false);
        let outcome = match kind {
            FileKind::Source => migration.migrate("example.c".as_ref(), input.as_bytes()),
            _ => migration.common().run(input.as_bytes(), kind),
        };
        (outcome, migration.name().to_owned())
    };
    let Some((outcome, recipe)) = candidates.iter().map(run).find(|(outcome, _)| shows(outcome))
    else {
        return Ok(format!(
            "\nThis example has no effect with the default options:\n\n{}",
            block(input)
        ));
    };
    let choice = if registry.pass(&recipe).is_some() { "--passes" } else { "-m" };
    let flags = if flags.contains("--rule") {
        flags.trim().to_owned()
    } else {
        format!("{choice} {recipe}{flags}")
    };
    let mut text = format!("\nWith `{flags}`, this file\n\n{}", block(input));
    text += &match &outcome.output {
        Some(output) => format!("\nbecomes\n\n{}", block(&output.to_str_lossy())),
        None => "\nstays as it is.\n".to_owned(),
    };
    for finding in &outcome.findings {
        let _ = writeln!(
            text,
            "\nLine {} is reported as `{}`: {}",
            finding.line, finding.code, finding.message
        );
    }
    Ok(text)
}

/// Each name once, though a recipe may run a pass several times.
fn names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    names
        .filter(|name| seen.insert(*name))
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_runs_with_the_flags_on_its_first_line() {
        let registry = Registry::builtin();
        let recipes = [Recipe::load(&registry, "opaque-pointers").unwrap()];
        let input = "$ --keep-bitcasts\ndefine void @f(i8* %p) {\n  %q = bitcast i8* %p to i32*\n  ret void\n}\n";
        let text = example(&registry, &recipes, input, FileKind::Ir, |_| true).unwrap();
        assert!(
            text.contains(
                "With `-m opaque-pointers --keep-bitcasts`, this file\n\n```llvm\ndefine"
            )
        );
        assert!(text.contains("bitcast ptr %p to ptr"));
    }
}
