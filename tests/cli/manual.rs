//! The manual says what the program does.

use std::path::Path;
use std::{env, fs};

use crate::support::*;

pub fn page(name: &str) -> String {
    fs::read_to_string(Path::new(PROJECT).join(name)).unwrap()
}

/// The fenced blocks in this language.
pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn generated_files_are_current() {
    for (command, name) in
        [("reference", "docs/reference.md"), ("schema", "integrations/irmigrate.schema.json")]
    {
        let current = Tree::new(&[]).run(command).exits(0).stdout;
        if env::var_os("IRMIGRATE_BLESS").is_some() {
            fs::write(Path::new(PROJECT).join(name), &current).unwrap();
        }
        assert!(page(name) == current, "{name} is stale: run `IRMIGRATE_BLESS=1 cargo test`");
    }
}

#[test]
fn every_name_is_explained_and_every_example_shows_its_point() {
    // What these are about cannot be shown as a few lines of text.
    const WITHOUT_EXAMPLE: &[&str] = &[
        "cr-line-ends",
        "file-too-large",
        "hard-linked",
        "nesting-too-deep",
        "pass-panicked",
        "read-only",
        "unstable-rewrite",
        "wide-encoding",
        // These come from the user's LLVM and lit.
        "casts-needed",
        "check-matches-another-line",
        "checks-not-followed",
        "checks-regenerated",
        "checks-repaired",
        "module-not-verified",
        "module-rejected",
        "module-still-rejected",
        "negative-check-misses-flag",
        "program-changed",
        "test-fails",
        "test-fails-on-kept-release",
        "tool-failed",
        "type-check-deleted",
    ];
    let tree = Tree::new(&[]);
    let list = tree.run("list").exits(0).stdout;
    let names = list.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let lacking = names.filter(|name| {
        let text = tree.run(&format!("explain {name}")).exits(0).stdout;
        let shown = text.contains("`, this file\n")
            && !text.contains("has no effect with the default options");
        !(shown || text.contains("(recipe)") || WITHOUT_EXAMPLE.contains(name))
    });
    assert_eq!(
        lacking.collect::<Vec<_>>(),
        [""; 0],
        "these have no example, or one that shows nothing"
    );
    tree.run("explain phi-cast").exits(2).complains("did you mean `phi-cast-dropped`?");
}

#[test]
fn the_manuals_configurations_and_recipes_load() {
    let manual = page("docs/configuration.md") + &page("docs/guide.md");
    for block in blocks(&manual, "toml") {
        let flag = if block.contains("\npasses = ") { "-m" } else { "--config" };
        Tree::new(&[("example.toml", block)]).run(&format!("check {flag} example.toml")).exits(0);
    }
}

#[test]
fn the_workflows_pass_actionlint() {
    if has(&["actionlint", "-version"]) {
        let workflows = ["integrations/github-workflow.yml", ".github/workflows/release.yml"];
        let paths = workflows.map(|name| Path::new(PROJECT).join(name));
        finish(Tree::new(&[]).command("actionlint").args(paths)).exits(0);
    }
}
