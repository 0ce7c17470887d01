//! The flags of `opt`, `llc` and the other tools in RUN lines.

mod flags;
mod front_end_actions;
mod legacy_passes;
mod lit_shell;
mod pass_names;
mod pipeline;
mod shared_words;
mod summary;
mod tables;
mod target_features;

use crate::document::{Document, FindingKind, ToolRole};
use crate::passes::Pass;
use crate::testfile::RunCommand;

pub(super) const PASSES: &[Pass] = &[
    flags::PASS,
    front_end_actions::PASS,
    legacy_passes::PASS,
    lit_shell::PASS,
    pass_names::PASS,
    target_features::PASS,
];

const PASS_REMOVED: FindingKind = FindingKind::prediction(
    "pass-removed",
    "A RUN line names a pass that the target release does not have.",
    "Run the pass that took over its work and renew the checks, or delete the test if it is about that pass.",
)
.example("$ --to 22\n; RUN: opt -constprop -S %s\n");

/// The commands that take the flags of `opt`, if RUN lines may change.
fn opt_commands<'a>(document: &'a Document) -> impl Iterator<Item = &'a RunCommand> {
    let commands = document.commands().filter(|_| document.edits_checks());
    commands.filter(|command| command.role(document.settings()) == Some(ToolRole::Opt))
}

/// The first release that refuses a flag of this command.
pub(super) fn first_release_to_refuse(document: &Document, command: &RunCommand) -> Option<u32> {
    let is_opt = command.role(document.settings()) == Some(ToolRole::Opt);
    let of_passes = is_opt.then(|| legacy_passes::first_release_to_refuse(command)).flatten();
    let removed = flags::flags_of(document, command).filter_map(|flag| Some(flag.removal()?.0));
    removed.chain(of_passes).min().filter(|_| !command.is_negated())
}

/// `value` as one word of a RUN line.
fn quoted(value: &str) -> String {
    if value.contains(['(', '<', ';', ' ']) { format!("'{value}'") } else { value.to_owned() }
}
