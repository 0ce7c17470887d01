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
        // No pass reports these. Baselines and comments may still name them.
        "call-becomes-direct",
        "use-list-changes",
        // These come from the user's LLVM and lit.
        "behaviour-changed",
        "casts-needed",
        "check-matches-another-line",
        "checks-not-followed",
        "checks-regenerated",
        "checks-repaired",
        "checks-weakened",
        "migration-breaks-test",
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
    // The reference is made of what `explain` prints, and one run of it is much quicker than hundreds.
    let reference = tree.run("reference").exits(0).stdout;
    let sections =
        Vec::from_iter(reference.split_once("\n## Passes\n").unwrap().1.split("\n### ").skip(1));
    assert!(sections.len() > 100);
    let (name, text) = sections[0].split_once("\n\n").unwrap();
    tree.run(&format!("explain {name}")).exits(0).prints(text.trim_end());
    let shows_its_point = |name: &str| {
        let mut own = sections.iter().filter(|section| section.lines().next() == Some(name));
        own.any(|text| {
            text.contains("`, this file\n")
                && !text.contains("has no effect with the default options")
        })
    };
    let names = sections.iter().filter_map(|section| section.lines().next());
    let lacking = names.filter(|name| !shows_its_point(name) && !WITHOUT_EXAMPLE.contains(name));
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
