//! Clang's front end took the last of several actions. Since LLVM 19 it refuses them.

use super::flags::is_front_end;
use super::shared_words::agreed;
use crate::document::Document;
use crate::passes::release::FLAG_REMOVED;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::Edits;
use crate::testfile::{ShellWord, remove_words};

pub(super) const PASS: Pass = Pass::new(
    "front-end-actions",
    "Keeps only the last action of a `clang -cc1`, which is the one that it took.",
    run,
)
.example("; RUN: %clang_cc1 -S -emit-llvm %s -o -\n")
.findings(&[FLAG_REMOVED]);

const ACTIONS: &[&str] = &[
    "-E",
    "-Eonly",
    "-S",
    "-analyze",
    "-ast-print",
    "-emit-codegen-only",
    "-emit-header-unit",
    "-emit-llvm",
    "-emit-llvm-bc",
    "-emit-llvm-only",
    "-emit-module",
    "-emit-module-interface",
    "-emit-obj",
    "-emit-pch",
    "-fsyntax-only",
    "-rewrite-objc",
];
const SEVERAL: &str = "since LLVM 19, `clang -cc1` takes only one action";

fn run(document: &mut Document, _: &Options) {
    let is_action =
        |word: &&ShellWord| ACTIONS.iter().any(|action| action.as_bytes() == word.value);
    let mut plans = Vec::new();
    for command in document.commands().filter(|_| document.edits_checks()) {
        // The driver may put an action on either side of this flag, so clang allows that.
        if !is_front_end(document, command) || command.has_flag(|name| name == b"main-file-name") {
            continue;
        }
        let mut ignored: Vec<_> = command.arguments().filter(is_action).collect();
        ignored.pop();
        let mut edits = Edits::new();
        match ignored.iter().find(|word| word.span.is_empty()) {
            _ if command.is_negated() && document.holds("action ignored") => {}
            Some(word) => document.report(&FLAG_REMOVED, word.span.start, SEVERAL),
            None => remove_words(document.text(), ignored, &mut edits),
        }
        plans.push((command, edits));
    }
    let edits =
        agreed(document, plans, |command| document.report(&FLAG_REMOVED, command.end(), SEVERAL));
    ReleaseChange::portable(19).commit(document, edits);
}
