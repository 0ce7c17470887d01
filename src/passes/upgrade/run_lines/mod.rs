//! The flags of `opt`, `llc` and the other tools in RUN lines.

pub(super) mod flags;
pub(super) mod legacy_passes;
pub(super) mod pass_names;
mod pipeline;
mod tables;

use crate::document::{Document, FindingKind, ToolRole};
use crate::syntax::{Edits, Span};
use crate::testfile::{Command, Word};

const PASS_REMOVED: FindingKind = FindingKind::prediction(
    "pass-removed",
    "A RUN line names a pass that the target release does not have.",
    "Run the pass that took over its work and renew the checks, or delete the test if it is about that pass.",
)
.example("$ --to 22\n; RUN: opt -constprop -S %s\n");

/// The commands that take the flags of `opt`, if RUN lines may change.
fn opt_commands<'a>(document: &'a Document) -> impl Iterator<Item = &'a Command> {
    let commands = document.commands().filter(|_| document.edits_checks());
    commands.filter(|command| command.role(document.settings()) == Some(ToolRole::Opt))
}

/// `value` as one word of a RUN line.
fn quoted(value: &str) -> String {
    if value.contains(['(', '<', ';', ' ']) { format!("'{value}'") } else { value.to_owned() }
}

/// Deletes words. Neighbours go as one, so that no blank is left at the end of a line.
fn remove_words(text: &[u8], mut words: Vec<&Word>, edits: &mut Edits) {
    words.sort_by_key(|word| word.span);
    let touch =
        |left: &&Word, right: &&Word| text[left.span.end..right.span.start].trim_ascii().is_empty();
    for run in words.chunk_by(touch) {
        let span = Span::new(run[0].span.start, run[run.len() - 1].span.end);
        Word { span, ..run[0].clone() }.remove(text, edits);
    }
}
