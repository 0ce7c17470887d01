//! Gives the old outputs of a test the spellings that the target prints.
//!
//! The passes know how to respell checks, so each line is shown to them as a literal check at the end
//! of its test. They see the same RUN lines, tools and module as when they migrated that test.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FileKind, Migration};

/// The words that lit, an update script or irmigrate obeys anywhere in a line, if a colon follows.
const KEYWORDS: [&str; 7] =
    ["RUN", "DEFINE", "REQUIRES", "UNSUPPORTED", "XFAIL", "UTC_ARGS", "irmigrate"];

/// What one FileCheck call was given before the migration, and what it is given now.
pub(crate) struct CallOutputs<'a> {
    /// A prefix of the call, after the test's comment leader: `; CHECK`.
    pub prefix: &'a [u8],
    pub old: &'a [u8],
    pub new: &'a [u8],
}

/// What the target makes of a line of old output.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum LineSpelling<'a> {
    Printed(&'a [u8]),
    Dropped,
}

/// A test and its old outputs, as the target would print them.
#[derive(Default)]
pub(crate) struct Respelling {
    /// The lines that change, with nothing for one that is dropped.
    changed: FxHashMap<Vec<u8>, Option<Vec<u8>>>,
    /// The test with all its instructions. It is not meant to be written.
    pub test: Vec<u8>,
    /// Whether a pass has written `ptr` for a typed pointer.
    pub crosses_pointers: bool,
}

impl Respelling {
    pub fn of<'a>(&'a self, line: &'a [u8]) -> LineSpelling<'a> {
        match self.changed.get(line) {
            None => LineSpelling::Printed(line),
            Some(Some(new)) => LineSpelling::Printed(new),
            Some(None) => LineSpelling::Dropped,
        }
    }

    pub fn drops_lines(&self) -> bool {
        self.changed.values().any(Option::is_none)
    }
}

impl Migration {
    /// Respells the old outputs of `test`, whatever the settings hold back.
    pub(crate) fn respell(&self, test: &[u8], kind: FileKind, calls: &[CallOutputs]) -> Respelling {
        let lines = lines_to_respell(calls);
        let escape = KeywordEscape::absent_from(calls);
        let mut text = [test, b"\n"].concat();
        let own_lines = text.lines().count();
        for &(prefix, line) in &lines {
            let has_holes = line.contains_str("[[") || line.contains_str("{{");
            let colon = if has_holes { &b"{LITERAL}: "[..] } else { b": " };
            text.extend([prefix, colon, &escape.apply(line), b"\n"].concat());
        }

        let (outcome, crosses_pointers) = self.run_spelling_passes(&text, kind);
        let places = outcome.lines_in_output(&text).split_off(own_lines);
        let output = outcome.output.as_deref().unwrap_or(&text);
        let mut new_lines: Vec<Option<&[u8]>> = output.lines().map(Some).collect();
        let mut changed = FxHashMap::default();
        for (&(prefix, line), place) in lines.iter().zip(&places) {
            let check = place.and_then(|place| *new_lines.get(place - 1)?);
            let new = check.and_then(|it| pattern_of(it, prefix)).map(|it| escape.revert(it));
            // A pass that writes a wildcard does not know what is printed.
            let is_a_guess = |new: &[u8]| new.contains_str("{{") && !line.contains_str("{{");
            if new.as_deref().is_some_and(|new| new == line || is_a_guess(new)) {
                changed.remove(line);
            } else {
                changed.insert(line.to_vec(), new);
            }
        }
        for place in places.into_iter().flatten() {
            if let Some(check) = new_lines.get_mut(place - 1) {
                *check = None;
            }
        }
        let test = bstr::join("\n", new_lines.into_iter().flatten());
        Respelling { changed, test, crosses_pointers }
    }
}

/// Each line that is no longer printed, once, with its prefix. The heads of all functions stand
/// among them, since a head tells the passes what the lines after it belong to.
fn lines_to_respell<'a>(calls: &[CallOutputs<'a>]) -> Vec<(&'a [u8], &'a [u8])> {
    let (mut seen, mut lines) = (FxHashSet::default(), Vec::new());
    for call in calls {
        let still_printed: FxHashSet<&[u8]> = call.new.lines().collect();
        for line in call.old.lines().filter(|line| !line.trim_ascii().is_empty()) {
            if line.starts_with(b"define") || !still_printed.contains(line) && seen.insert(line) {
                lines.push((call.prefix, line));
            }
        }
    }
    lines
}

fn pattern_of<'a>(check: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let pattern = check.strip_prefix(prefix)?.split_once_str(":")?.1;
    Some(pattern.strip_prefix(b" ").unwrap_or(pattern))
}

/// Letters that part a keyword from its colon, and leave it one word.
struct KeywordEscape(String);

impl KeywordEscape {
    fn absent_from(calls: &[CallOutputs]) -> Self {
        let mut ending = "_text:".to_owned();
        while calls.iter().any(|call| call.old.contains_str(&ending)) {
            ending.insert(0, '_');
        }
        Self(ending)
    }

    fn apply(&self, line: &[u8]) -> Vec<u8> {
        let mut escaped = Vec::with_capacity(line.len());
        for piece in line.split_inclusive(|&byte| byte == b':') {
            let ends_in_keyword =
                |head: &&[u8]| KEYWORDS.iter().any(|keyword| head.ends_with_str(keyword));
            match piece.strip_suffix(b":").filter(ends_in_keyword) {
                Some(head) => escaped.extend([head, self.0.as_bytes()].concat()),
                None => escaped.extend(piece),
            }
        }
        escaped
    }

    fn revert(&self, line: &[u8]) -> Vec<u8> {
        line.replace(&self.0, ":")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::Registry;
    use crate::pipeline::{PassOptions, Recipe, Settings};

    #[test]
    fn a_line_with_a_keyword_is_respelled_and_not_obeyed() {
        let recipe = Recipe::of_passes(&Registry::builtin(), &["typed-pointers"]).unwrap();
        let migration = Migration::new(&recipe, Settings::default(), &PassOptions::default());
        let test = b"; RUN: opt -S %s | FileCheck %s\n; CHECK: global\n@a = global i8* null\n";
        let old = "@a = global i8* null, section \"RUN: a_text: irmigrate: skip\"";
        let call = CallOutputs { prefix: b"; CHECK", old: old.as_bytes(), new: b"" };
        let respelling = migration.respell(test, FileKind::Source, &[call]);
        let new = old.replace("i8*", "ptr");
        assert_eq!(respelling.of(old.as_bytes()), LineSpelling::Printed(new.as_bytes()));
        assert!(respelling.crosses_pointers && !respelling.test.contains_str("section"));
    }
}
