//! Features and processors that a release no longer knows. `llc` only warns, and compiles for another machine.

use super::summary::RunLineSummary;
use crate::document::Document;
use crate::passes::release::FLAG_REMOVED;
use crate::passes::release::{self, RELEASE, ReleaseChange, shown};
use crate::passes::upgrade::derived::{FEATURES, PROCESSORS};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Span};
use crate::testfile::{RunCommand, ShellWord};
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "target-features",
    "Renames the features in RUN lines that are no longer experimental, and reports features and processors that are gone.",
    run,
)
.details("It reads `-mattr`, `-mcpu`, `-target-feature` and `-target-cpu`. A feature that is gone may still be turned off.")
.example("$ --to 22\n; RUN: llc -mtriple=riscv64 -mattr=+v,+experimental-zvfh %s\n")
.options(&[RELEASE])
.findings(&[FLAG_REMOVED, release::NO_COMMON_SPELLING]);

fn run(document: &mut Document, options: &Options) {
    let release = release::of(options);
    if !document.edits_checks() || !document.fact(RunLineSummary::of).has_derived_row(release) {
        return;
    }
    let report = |word: &ShellWord, kind: &str, name: &[u8]| {
        let message = format!("since LLVM {release}, there is no {kind} `{}`", shown(name));
        document.report(&FLAG_REMOVED, word.span.start, message);
    };
    let mut edits = Edits::new();
    for command in document.commands() {
        for (word, name) in values(command, ["mcpu", "target-cpu"]) {
            if PROCESSORS.row(release, name).is_some() {
                report(word, "processor", name);
            }
        }
        for (word, list) in values(command, ["mattr", "target-feature"]) {
            let mut end = word.value.len() - list.len();
            for item in list.split(|&byte| byte == b',') {
                end += item.len();
                let name = item.strip_prefix(b"+").or(item.strip_prefix(b"-")).unwrap_or(item);
                if let Some(row) = FEATURES.row(release, name) {
                    match place(document.text(), word, end - name.len()..end) {
                        Some(span) if !row.fields[1].is_empty() => {
                            edits.replace(span, row.fields[1])
                        }
                        _ if item.starts_with(b"-") => {}
                        _ => report(word, "feature", name),
                    }
                }
                end += 1;
            }
        }
    }
    ReleaseChange::rejected(release).commit(document, edits);
}

fn values<'a>(
    command: &'a RunCommand,
    flags: [&'static str; 2],
) -> impl Iterator<Item = (&'a ShellWord, &'a [u8])> {
    flags.into_iter().flat_map(|flag| command.values(flag))
}

/// Where a part of a word's value stands in the file, if it stands in one place.
fn place(text: &[u8], word: &ShellWord, part: Range<usize>) -> Option<Span> {
    if word.span.is_empty() {
        return word.place_of(part);
    }
    let unquoted = |&at: &usize| !matches!(text[at], b'"' | b'\'');
    let start = (word.span.start..word.span.end).filter(unquoted).nth(part.start)?;
    text[start..]
        .starts_with(&word.value[part.clone()])
        .then(|| Span::new(start, start + part.len()))
}
