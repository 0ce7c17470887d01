//! Mends stale checks from a test's real output. It runs nothing and touches no file.
//!
//! FileCheck says which line each check matched before. Where the old and the new output agree,
//! that line has a counterpart or was a no-op. The check is then made to match the counterpart,
//! and no line before it, or goes with the no-op.

mod alignment;
mod pattern;
mod regex;
mod rewrite;
mod slots;
#[cfg(test)]
mod tests;
mod walk;

use bstr::ByteSlice;

use super::findings::{self, CHECKS_REPAIRED, TYPE_CHECK_DELETED};
use super::lit::Dump;
use super::output::{self, Difference, Fate, Listing};
use crate::document::{Document, FileKind, Outcome, Settings, ToolRole};
use crate::syntax::{Span, holes, lines};
use crate::testfile::Suffix;
use pattern::Reader;
use slots::Slots;
use walk::Walk;

/// Calls that share a check must come to agree on it within this many rounds.
const MOST_ROUNDS: usize = 4;

/// One FileCheck call, before and after.
pub(super) struct Call<'a> {
    old: &'a Dump,
    new_output: &'a [u8],
    new_listing: Listing,
    new_line_starts: Vec<usize>,
    fates: Vec<Fate>,
}

/// A migrated test, with what its FileCheck calls were given before and after.
pub(super) struct Evidence<'a> {
    pub original: &'a [u8],
    pub kind: FileKind,
    pub settings: &'a Settings,
    pub outcome: &'a Outcome,
    pub before: &'a [Dump],
    pub after: &'a [Dump],
}

impl<'a> Call<'a> {
    fn new(old: &'a Dump, new: &'a Dump, kind: FileKind) -> Self {
        let [old_listing, new_listing] = [old, new].map(|dump| Listing::new(&dump.input, kind));
        let new_lines = lines(&new.input, Span::new(0, new.input.len()));
        Self {
            old,
            fates: output::fates(&old_listing, &new_listing),
            new_output: &new.input,
            new_line_starts: new_lines.map(|line| line.start).collect(),
            new_listing,
        }
    }
}

impl Evidence<'_> {
    /// The outcome with its checks mended, if all that fail can be.
    pub fn repair(&self) -> Option<Outcome> {
        let output = self.outcome.output.as_deref().unwrap_or(self.original);
        let settings = self.settings_for_all_checks();
        let original = Document::new(self.original, self.kind, &settings);
        let mut migrated = Document::new(output, self.kind, &settings);
        let mut slots = Slots::new(&original, &migrated, self.outcome);
        self.settle(&reader_for(&original), &mut slots)?;

        let lost_types = slots.deleted_types();
        let (edited, edits, forbidden) =
            (slots.edited(), slots.edits(), negative_checks(&migrated));
        migrated.apply(edits);
        let &first = edited.first().filter(|_| negative_checks(&migrated) == forbidden)?;
        let mut outcome = self.outcome.clone().followed_by(migrated.finish());
        let message = match edited.len() {
            1 => "mended this check".to_owned(),
            count => format!("mended {count} checks, of which this is the first"),
        };
        findings::add(&mut outcome, self.original, &CHECKS_REPAIRED, first, message);
        if let Some(&first) = lost_types.first() {
            let message = format!(
                "deleted the checks of types that are no longer printed: {}",
                lost_types.len()
            );
            findings::add(&mut outcome, self.original, &TYPE_CHECK_DELETED, first, message);
        }
        Some(outcome)
    }

    /// Whether a check fails on an output that is not the old one. Where they are equal, the
    /// check may only have missed the test's name, which a stand-in does not have.
    pub fn shows_a_real_failure(&self) -> bool {
        self.calls().any(|(old, new)| new.failed_check.is_some() && old.input != new.input)
    }

    /// The first real difference in the output of a failing call, near a failing check if it can be.
    pub fn difference(&self) -> Option<Difference> {
        let output = self.outcome.output.as_deref().unwrap_or(self.original);
        self.calls().find_map(|(old, new)| {
            let check =
                findings::start_of_line(output, Span::new(0, output.len()), new.failed_check?);
            let check = findings::line_of(self.original, self.outcome.offset_in_original(check));
            let near = old.matches.iter().find(|found| found.check >= check);
            let [old, new] = [old, new].map(|dump| Listing::new(&dump.input, self.kind));
            Difference::between(&old, &new, near.map_or(0, |found| found.line))
        })
    }

    /// A document skips the checks of a program that it thinks prints no IR. Here the output decides.
    fn settings_for_all_checks(&self) -> Settings {
        let document = Document::new(self.original, self.kind, self.settings);
        let producers =
            document.checks().streams.iter().filter_map(|stream| document.producer(stream));
        let mut settings = self.settings.clone();
        for producer in producers {
            settings.tools.insert(producer.program().to_str_lossy().into_owned(), ToolRole::Ir);
        }
        settings
    }

    fn calls(&self) -> impl Iterator<Item = (&Dump, &Dump)> {
        self.before.iter().zip(self.after)
    }

    /// Walks each call that fails or shares a mended check, until none asks for another edit.
    fn settle(&self, reader: &Reader, slots: &mut Slots) -> Option<()> {
        let pairs: Vec<_> = self.calls().filter(|(old, _)| old.reads_the_test).collect();
        let mut calls: Vec<Option<Call>> = pairs.iter().map(|_| None).collect();
        for _ in 0..MOST_ROUNDS {
            let revision = slots.revision();
            for (&(old, new), call) in pairs.iter().zip(&mut calls) {
                let is_touched = || old.matches.iter().any(|found| slots.is_edited(found.check));
                if new.failed_check.is_none() && !is_touched() {
                    continue;
                }
                let call = call.get_or_insert_with(|| Call::new(old, new, self.kind));
                Walk::run(call, reader, slots)?;
            }
            if slots.revision() == revision {
                return Some(());
            }
        }
        None
    }
}

fn reader_for(document: &Document) -> Reader {
    let (text, mut reader) = (document.text(), Reader::default());
    let all = document.checks().directives.iter().flat_map(|check| holes(text, check.pattern));
    let names = all.filter(|hole| hole.defines()).filter_map(|hole| hole.name);
    reader.defined.extend(names.map(|name| text[name].to_vec()));
    reader
}

fn negative_checks(document: &Document) -> Vec<Vec<u8>> {
    let negative = document.checks().directives.iter().filter(|check| check.suffix == Suffix::Not);
    negative.map(|check| document.text()[check.pattern].to_vec()).collect()
}
