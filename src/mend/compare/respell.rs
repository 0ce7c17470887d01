//! Gives old outputs the spellings that the recipe gives to checks.
//!
//! Their lines are appended to the test as checks. So the passes see the same RUN lines, tools and
//! module as when they migrated the test, and nothing here needs to know what they change.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checks::ScriptCheck;
use crate::document::Outcome;
use crate::mend::{LineMap, Versions};

/// The outputs of one FileCheck call, with a check to copy the prefix from.
pub(crate) struct CallOutputs<'a> {
    pub model: ScriptCheck<'a>,
    pub old: &'a [u8],
    pub new: &'a [u8],
}

#[derive(Default)]
pub(crate) struct Respelling<'a> {
    /// What became of each line; nothing if a pass has deleted its check.
    lines: FxHashMap<&'a [u8], Option<Vec<u8>>>,
    /// The test, with its checks of the outputs.
    pub test: Vec<u8>,
    pub crosses_pointers: bool,
}

impl<'a> Respelling<'a> {
    pub fn new(
        versions: &Versions,
        respell: &dyn Fn(&[u8]) -> Outcome,
        calls: impl Iterator<Item = CallOutputs<'a>>,
    ) -> Self {
        let mut test = [versions.original, b"\n"].concat();
        let first = test.lines().count() + 1;
        let (mut seen, mut heads) = (FxHashSet::default(), Vec::new());
        for CallOutputs { model, old, new } in calls {
            let still_printed: FxHashSet<&[u8]> = new.lines().collect();
            let whole = model.directive.whole(model.text);
            let prefix = &model.text[whole.start..model.directive.name.end];
            for line in old.lines().filter(|line| !line.trim_ascii().is_empty()) {
                let holds = |marks: &[&str]| marks.iter().any(|mark| line.contains_str(mark));
                // A function's head tells the passes what the lines after it belong to.
                let is_wanted = line.starts_with(b"define")
                    || !still_printed.contains(line) && seen.insert(line);
                if is_wanted && !holds(&["RUN:", "irmigrate:"]) {
                    let colon = if holds(&["[[", "{{"]) { &b"{LITERAL}: "[..] } else { b": " };
                    test.extend([prefix, colon, line, b"\n"].concat());
                    heads.push((line, prefix));
                }
            }
        }

        let outcome = respell(&test);
        let map = LineMap::of_outcome(&test, &outcome);
        let respelled = outcome.output.as_deref().unwrap_or(&test);
        let new_lines: Vec<&[u8]> = respelled.lines().collect();
        let spelling = |index: usize, prefix: &[u8]| {
            let check = new_lines.get(map.to_present(first + index)? - 1)?.strip_prefix(prefix)?;
            let pattern = check.split_once_str(":")?.1;
            Some(pattern.strip_prefix(b" ").unwrap_or(pattern).to_vec())
        };
        let lines = heads.iter().enumerate().map(|(index, &(line, prefix))| {
            // A pass that writes a wildcard does not know what is printed.
            let is_a_guess = |new: &[u8]| new.contains_str("{{") && !line.contains_str("{{");
            (
                line,
                spelling(index, prefix).map(|new| if is_a_guess(&new) { line.into() } else { new }),
            )
        });
        let crosses_pointers = outcome.drops_pointee_types;
        Self { lines: lines.collect(), test: respelled.to_vec(), crosses_pointers }
    }

    pub fn drops_lines(&self) -> bool {
        self.lines.values().any(Option::is_none)
    }

    /// `old` with a line for each of its lines, and which of them the target no longer prints.
    pub fn of(&self, old: &[u8]) -> (Vec<u8>, Vec<bool>) {
        let (mut text, mut dropped) = (Vec::with_capacity(old.len()), Vec::new());
        for line in old.lines() {
            let respelled = self.lines.get(line);
            dropped.push(matches!(respelled, Some(None)));
            text.extend_from_slice(respelled.and_then(Option::as_deref).unwrap_or(line));
            text.push(b'\n');
        }
        (text, dropped)
    }
}
