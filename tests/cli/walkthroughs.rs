//! The commands of the README, the guide and the page on CI do what those say.

use std::fs;
use std::path::Path;

use crate::manual::{blocks, page};
use crate::support::*;

const OLD: &str = "/usr/lib/llvm-19/bin";
const NEW: &str = "/usr/lib/llvm-22/bin";

fn example() -> Tree {
    let tree = Tree::new(&[]);
    for entry in fs::read_dir(Path::new(PROJECT).join("examples/upgrade")).unwrap().flatten() {
        if entry.path().is_file() {
            tree.write(entry.file_name(), fs::read(entry.path()).unwrap());
        }
    }
    tree
}

fn has_both_releases() -> bool {
    [OLD, NEW].iter().all(|bin| available(bin, Path::new(bin).join("FileCheck").exists()))
        && has(&["lit", "--version"])
        && has(&["z3", "--version"])
        && has_git()
}

fn run(tree: &Tree, line: &str) -> Ran {
    tree.shell(&format!("OLD={OLD} NEW={NEW}; {line}"))
}

#[test]
fn the_readmes_first_command_shows_edits_without_llvm() {
    let readme = page("README.md");
    let first = blocks(&readme, "sh").flat_map(str::lines).next().unwrap();
    let (arguments, _) = first.strip_prefix("cargo run -- ").unwrap().split_once('#').unwrap();
    let mut command = Tree::new(&[]).irmigrate(&format!("{arguments} --no-cache"));
    finish(command.current_dir(PROJECT).env("PATH", ""))
        .exits(0)
        .prints("+; CHECK: define i32 @peek(ptr readonly captures(none) %p)");
}

/// A command prints the lines that stand under it, in their order. `...` stands for others.
#[test]
fn the_readmes_session_takes_the_example_from_red_to_green() {
    if !has_both_releases() {
        return;
    }
    let (readme, tree) = (page("README.md"), example());
    run(&tree, "git init -q && PATH=$OLD:$PATH lit .").exits(0);
    run(&tree, "PATH=$NEW:$PATH lit .").exits(1).prints("Failed Tests (4)");
    let session = format!("\n{}", blocks(&readme, "console").next().unwrap());
    for step in session.split("\n$ ").skip(1) {
        let mut lines = step.lines();
        let ran = run(&tree, lines.next().unwrap());
        let mut printed = ran.stdout.lines();
        for shown in lines.filter(|line| *line != "...") {
            assert!(printed.any(|line| line == shown), "no {shown:?} in:\n{}", ran.stdout);
        }
    }
    run(&tree, "PATH=$NEW:$PATH lit .").exits(0);
    // The check has gained the flag, and has kept its variable.
    assert!(tree.read("field.ll").contains("[[FIELD:%.*]] = getelementptr inbounds nuw i8,"));
}

/// Each section starts from a fresh repository, which holds the example if the section runs LLVM.
/// A line exits with 0 unless it ends in `# exit N`.
#[test]
fn the_guides_commands_work() {
    if !has_git() {
        return;
    }
    let manual = page("docs/guide.md") + &page("docs/ci.md");
    let mut sections: Vec<Vec<&str>> = manual
        .split("\n## ")
        .map(|section| blocks(section, "sh").flat_map(str::lines).collect())
        .collect();
    sections.retain(|lines| !lines.is_empty());
    assert!(sections.len() >= 6);
    for lines in sections {
        let tree = match lines.iter().any(|line| line.contains("$NEW")) {
            true if !has_both_releases() => continue,
            true => example(),
            false => {
                Tree::new(&[("test/a.ll", CAST), ("test/phi.ll", PHI), ("test/done.ll", OPAQUE)])
            }
        };
        tree.shell("git init -q && git config user.name a && git config user.email a@example.invalid && git add . && git commit -qm a").exits(0);
        for line in lines {
            let ran = run(&tree, line);
            let code = line.split_once("# exit ").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
            assert_eq!(ran.code, code, "{line}\n{ran:?}");
        }
    }
}
