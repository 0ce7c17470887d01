//! Finds the `-NOT`s of passing tests that miss what a compiler has begun to print: `zext i32` does
//! not match `zext nneg i32`.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::widen::widened;
use crate::checks::{CheckScript, Suffix};
use crate::document::Settings;
use crate::mend::causes::{Insertion, InsertionAnchor, SpellingChange};
use crate::mend::{CauseOccurrence, filecheck_calls};
use crate::syntax::vocabulary::INTEGER_FLAGS;
use crate::syntax::{Edits, Span};

/// The first release that prints a flag on an instruction.
const NEW_FLAGS: &[(u32, &str, &str)] = &[
    (18, "zext", "nneg"),
    (18, "or", "disjoint"),
    (19, "uitofp", "nneg"),
    (19, "trunc", "nuw"),
    (19, "trunc", "nsw"),
    (20, "getelementptr", "nuw"),
    (20, "icmp", "samesign"),
];

/// The modifiers and spellings that a compiler has begun to print.
#[derive(Default)]
pub(crate) struct NewSpellings(BTreeSet<SpellingChange>);

/// A test whose negative checks miss a new spelling.
pub(crate) struct BlindChecks {
    /// The first such check, from 1.
    pub line: usize,
    pub message: String,
    /// The test with all of them allowing for it. Nothing, if one is out of reach.
    pub mended: Option<Vec<u8>>,
}

impl NewSpellings {
    /// Adds the flags that came after release `old`, up to release `new`.
    pub fn add_releases(&mut self, old: u32, new: u32) {
        for &(_, opcode, flag) in NEW_FLAGS.iter().filter(|it| (old + 1..=new).contains(&it.0)) {
            let place = INTEGER_FLAGS.iter().position(|known| *known == flag).unwrap_or_default();
            let neighbours = [&INTEGER_FLAGS[..place], &INTEGER_FLAGS[place + 1..]];
            self.0.insert(SpellingChange::Inserted(Insertion {
                operation: opcode.into(),
                is_of_an_argument: false,
                key: flag.into(),
                text: Some(flag.into()),
                anchor: InsertionAnchor::After(opcode.into()),
                neighbours: neighbours.map(|flags| flags.iter().map(|&it| it.into()).collect()),
            }));
        }
    }

    /// Adds what a cause has put into the lines of a failing test.
    pub fn add_cause(&mut self, occurrence: &CauseOccurrence) {
        // Of operands that have changed places, or of a flag that is gone, other tests learn nothing.
        let is_new_text = |change: &&SpellingChange| {
            matches!(change, SpellingChange::Inserted(_) | SpellingChange::Replaced { .. })
        };
        self.0.extend(occurrence.spellings.iter().filter(is_new_text).cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn blind_checks(&self, test: &[u8], settings: &Settings) -> Option<BlindChecks> {
        if !test.contains_str("-NOT") && !test.contains_str("check-not") {
            return None;
        }
        let (mut edits, mut first, mut is_in_reach) = (Edits::new(), None, true);
        let mut seen = BTreeSet::new();
        for (checker, options) in filecheck_calls(test, settings) {
            let script = CheckScript::read(test, &options);
            for check in script.checks.iter().filter(|it| it.directive.suffix == Suffix::Not) {
                // Several RUN lines may share a check.
                if check.line.is_some_and(|line| !seen.insert(line)) {
                    continue;
                }
                let Some((message, pattern)) = self.widen(&check.text[check.directive.pattern])
                else {
                    continue;
                };
                let line = check.line.unwrap_or_else(|| test[..checker.start].lines().count());
                first.get_or_insert((line, message));
                let may_edit = check.line.is_some()
                    && !check.directive.literal
                    && !settings.freezes(check.prefix());
                match pattern.filter(|_| may_edit) {
                    Some(pattern) => edits.replace(check.directive.pattern, pattern),
                    None => is_in_reach = false,
                }
            }
        }
        let (line, message) = first?;
        let mended = is_in_reach.then(|| edits.render(test, Span::new(0, test.len())));
        Some(BlindChecks { line, message, mended })
    }

    /// What a pattern misses first, and the pattern that misses nothing, if there is one.
    fn widen(&self, written: &[u8]) -> Option<(String, Option<Vec<u8>>)> {
        let (mut pattern, mut message) = (written.to_vec(), None);
        for change in &self.0 {
            match widened(&pattern, change) {
                Ok(None) => continue,
                Ok(Some(wider)) => pattern = wider,
                Err(reason) => return Some((reason, None)),
            }
            let missed = match change {
                SpellingChange::Inserted(it) => [&it.operation[..], b" ", &it.key].concat(),
                SpellingChange::Replaced { new, .. } => new.clone(),
                _ => continue,
            };
            message.get_or_insert_with(|| {
                format!("this negative check misses `{}`", missed.as_bstr())
            });
        }
        Some((message?, Some(pattern)))
    }
}
