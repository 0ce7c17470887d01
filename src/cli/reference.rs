//! Generates `docs/reference.md`.

use std::fmt::Write;

use clap::{Arg, Command};

use super::catalog;
use crate::passes::Registry;
use crate::run::finding_kinds;

const HEAD: &str = "\
# Reference

<!-- Generated from the code. `IRMIGRATE_BLESS=1 cargo test` refreshes it. -->

[Commands](#commands), [recipes](#recipes), [passes](#passes) and [findings](#findings).
`irmigrate --help` and `irmigrate explain NAME` print the same.
";

pub(super) fn generate(registry: &Registry, program: Command) -> anyhow::Result<String> {
    let mut page = HEAD.to_owned();
    commands(&mut page, program)?;
    let recipes = catalog::recipes(registry)?;
    page += "\n## Recipes\n";
    for recipe in &recipes {
        write!(page, "\n### {}\n\n{}", recipe.name(), catalog::describe_recipe(recipe))?;
    }
    page += "\n## Passes\n";
    for pass in registry.passes() {
        write!(
            page,
            "\n### {}\n\n{}",
            pass.name,
            catalog::describe_pass(registry, &recipes, pass)?
        )?;
    }
    page += "\n## Findings\n";
    for kind in finding_kinds(registry) {
        write!(
            page,
            "\n### {}\n\n{}",
            kind.code,
            catalog::describe_finding(registry, &recipes, kind)?
        )?;
    }
    Ok(page)
}

fn commands(page: &mut String, program: Command) -> std::fmt::Result {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    write!(page, "\n## Commands\n{}\nEvery command takes these options:\n", after_help(&program))?;
    options(page, program.get_arguments().filter(|argument| argument.is_global_set()))?;

    // `apply`, `diff` and `check` share nearly all options, which are listed once.
    let shared = program
        .find_subcommand("check")
        .into_iter()
        .flat_map(Command::get_arguments)
        .collect::<Vec<_>>();
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        let has =
            |argument: &&Arg| command.get_arguments().any(|own| own.get_id() == argument.get_id());
        let inherits = command.get_name() != "check" && shared.iter().all(has);
        let usage = command.clone().render_usage().to_string();
        let about = command.get_about().unwrap_or_default();
        write!(
            page,
            "\n### {}\n\n`{}`\n\n{about}.",
            command.get_name(),
            usage.trim_start_matches("Usage: ")
        )?;
        writeln!(
            page,
            "{}",
            if inherits { " It takes the options of [`check`](#check)." } else { "" }
        )?;
        let is_listed = |argument: &Arg| {
            inherits && shared.iter().any(|other| other.get_id() == argument.get_id())
        };
        options(
            page,
            command
                .get_arguments()
                .filter(|own| !own.is_global_set() && own.get_id() != "help" && !is_listed(own)),
        )?;
        *page += &after_help(command);
    }
    Ok(())
}

fn options<'a>(page: &mut String, arguments: impl Iterator<Item = &'a Arg>) -> std::fmt::Result {
    for (index, argument) in arguments.enumerate() {
        if index == 0 {
            *page += "\n| Argument | Meaning |\n|---|---|\n";
        }
        let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
        let mut help = argument.get_help().unwrap_or_default().to_string();
        if argument.get_action().takes_values() && !argument.get_possible_values().is_empty() {
            let values: Vec<_> = argument
                .get_possible_values()
                .iter()
                .map(|value| format!("`{}`", value.get_name()))
                .collect();
            write!(help, ": {}", values.join(", "))?;
        }
        writeln!(page, "| `{short}{argument}` | {help} |")?;
    }
    Ok(())
}

fn after_help(command: &Command) -> String {
    command.get_after_help().map(|text| format!("\n```text\n{text}\n```\n")).unwrap_or_default()
}
