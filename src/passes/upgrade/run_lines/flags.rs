//! Flags that a release respelled or removed.

use super::tables;
use crate::document::{Document, FindingKind, ToolRole};
use crate::passes::upgrade::step::{self, RELEASE, Step, shown};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Span};
use crate::testfile::{Word, remove_words};

pub(super) const PASS: Pass = Pass::new(
    "tool-flags",
    "Respells and deletes the flags of RUN lines by the rows of a recipe, and reports those that are gone.",
    run,
)
.details(
    "A row that starts with `opt` or `llc` is for that tool alone. `=*` stands for any value. If a \
     file also gives the flag a value that no row covers, all its uses stay.",
)
.example("; RUN: llc -disable-fp-elim %s\n")
.options(&[
    RELEASE,
    PassOption::new(
        "changed",
        r#"{ "llc -disable-fp-elim" = "-frame-pointer=all" }"#,
        "Each old flag and the new one. An empty one deletes it.",
    ),
])
.findings(&[FLAG_REMOVED, step::NO_COMMON_SPELLING]);

const FLAG_REMOVED: FindingKind = FindingKind::prediction(
    "flag-removed",
    "A RUN line gives `opt` or `llc` an option that the target release does not have.",
    "Find out what replaced it, which is often a function attribute or a parameter of the pass, or delete it.",
)
.example("; RUN: llc -enable-unsafe-fp-math %s\n");

struct Row<'a> {
    tool: Option<ToolRole>,
    name: &'a str,
    value: Option<&'a str>,
    new: &'a str,
}

impl<'a> Row<'a> {
    fn read((old, new): (&'a str, &'a str)) -> Self {
        let (tool, flag) = match old.split_once(' ') {
            Some(("opt", flag)) => (Some(ToolRole::Opt), flag),
            Some(("llc", flag)) => (Some(ToolRole::Llc), flag),
            _ => (None, old),
        };
        let mut parts = flag.trim_start_matches('-').splitn(2, '=');
        Self { tool, name: parts.next().unwrap_or_default(), value: parts.next(), new }
    }

    fn covers(&self, (name, value): (&[u8], Option<&[u8]>)) -> bool {
        let own = self.value.map(str::as_bytes);
        name == self.name.as_bytes() && (own == value || (own == Some(b"*") && value.is_some()))
    }
}

fn run(document: &mut Document, options: &Options) {
    let (text, release) = (document.text(), step::release(options));
    let rows: Vec<Row> = options.table("changed").map(Row::read).collect();
    // Runs that differ in such a flag are there to be compared.
    let is_contested = |name: &[u8]| {
        let mut flags =
            document.commands().flat_map(|command| &command.words).filter_map(Word::flag);
        flags.any(|flag| {
            (flag.0 == name || flag.0.strip_prefix(b"no-") == Some(name))
                && !rows.iter().any(|row| row.covers(flag))
        })
    };
    let (mut deletions, mut respellings) = (Edits::new(), Edits::new());
    for command in document.commands().filter(|_| document.edits_checks()) {
        let role = command.role(document.settings());
        let mut deleted = Vec::new();
        for (index, word) in command.words.iter().enumerate() {
            let Some(flag) = word.flag() else { continue };
            let row = rows
                .iter()
                .find(|row| row.covers(flag) && (row.tool.is_none() || row.tool == role));
            match row.filter(|_| !word.span.is_empty() && !is_contested(flag.0)) {
                Some(Row { new: "", .. }) => {
                    let passes_it_on =
                        |word: &&Word| matches!(word.flag(), Some((b"mllvm" | b"Xclang", None)));
                    deleted.extend(
                        command.words[..index]
                            .last()
                            .filter(passes_it_on)
                            .into_iter()
                            .chain([word]),
                    );
                }
                Some(row) => respell(text, word, row.new, &mut respellings),
                None if matches!(role, Some(ToolRole::Opt | ToolRole::Llc)) => {
                    if let Some(gone) =
                        tables::option_removed_in(flag.0).filter(|&gone| gone <= release)
                    {
                        let message =
                            format!("since LLVM {gone}, there is no `-{}`", shown(flag.0));
                        document.report(&FLAG_REMOVED, word.span.start, message);
                    }
                }
                None => {}
            }
        }
        remove_words(text, deleted, &mut deletions);
    }
    let step = Step::rejected(release);
    if step.is_held_back(document) {
        step.commit(document, std::mem::take(&mut respellings));
    }
    deletions.append(respellings);
    document.apply(deletions);
}

fn respell(text: &[u8], word: &Word, new: &str, edits: &mut Edits) {
    match (new.strip_suffix("=*"), memchr::memchr(b'=', &text[word.span])) {
        (Some(name), Some(equals)) => {
            let quote = usize::from(matches!(text[word.span.start], b'"' | b'\''));
            edits.replace(Span::new(word.span.start + quote, word.span.start + equals), name);
        }
        _ => edits.replace(word.span, new),
    }
}
