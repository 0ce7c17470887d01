//! A `-NOT` that spells out an instruction misses it once a new flag stands in between:
//! `zext i32` does not match `zext nneg i32`.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use crate::checks::{Check, PartKind, Script, Suffix};
use crate::document::Settings;
use crate::ir::Opcode;
use crate::mend::filecheck_calls;
use crate::syntax::vocabulary::INTEGER_FLAGS;
use crate::syntax::{Edits, Span, is_name_byte, is_type_keyword};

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

/// The flags that a compiler has begun to print, by opcode.
#[derive(Default)]
pub(crate) struct NewFlags(BTreeMap<String, BTreeSet<usize>>);

/// A test whose negative checks miss a new flag.
pub(crate) struct Slip {
    /// The first such check, from 1.
    pub line: usize,
    pub message: String,
    /// The test with all of them allowing for the flag. Nothing, if one is out of reach.
    pub mended: Option<Vec<u8>>,
}

impl NewFlags {
    /// Those that came after release `old`, up to release `new`.
    pub fn add_releases(&mut self, old: u32, new: u32) {
        for (_, opcode, flag) in
            NEW_FLAGS.iter().filter(|(release, ..)| (old + 1..=new).contains(release))
        {
            self.add(opcode, flag);
        }
    }

    /// The one that a cause is about, if it is about a flag.
    pub fn add_cause(&mut self, cause: &str) {
        if let Some((opcode, flag)) =
            cause.split_once("-gains-").filter(|(it, _)| Opcode::of(it.as_bytes()).is_some())
        {
            self.add(opcode, flag);
        }
    }

    fn add(&mut self, opcode: &str, flag: &str) {
        if let Some(flag) = INTEGER_FLAGS.iter().position(|known| *known == flag) {
            self.0.entry(opcode.to_owned()).or_default().insert(flag);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn slip(&self, test: &[u8], settings: &Settings) -> Option<Slip> {
        if !test.contains_str("-NOT") && !test.contains_str("check-not") {
            return None;
        }
        let (mut edits, mut first, mut is_in_reach) = (Edits::new(), None, true);
        for (checker, options) in filecheck_calls(test, settings) {
            let script = Script::read(test, &options);
            for check in script.checks.iter().filter(|check| check.directive.suffix == Suffix::Not)
            {
                for (offset, opcode, flags) in self.gaps(check) {
                    let line = check.line.unwrap_or_else(|| test[..checker.start].lines().count());
                    first.get_or_insert((
                        line,
                        format!("this negative check misses `{opcode} {}`", flags[0]),
                    ));
                    let is_frozen = settings.freezes(check.prefix());
                    is_in_reach &= check.line.is_some() && !check.directive.literal && !is_frozen;
                    let optional: String = flags.iter().map(|flag| format!("({flag} )?")).collect();
                    edits.insert(offset.min(test.len()), format!("{{{{{optional}}}}}"));
                }
            }
        }
        let (line, message) = first?;
        Some(Slip {
            line,
            message,
            mended: is_in_reach.then(|| edits.render(test, Span::new(0, test.len()))),
        })
    }

    /// The places in a pattern where a new flag would stand, each with the opcode and those flags.
    fn gaps(&self, check: &Check) -> Vec<(usize, &str, Vec<&'static str>)> {
        let Ok(pattern) = check.pattern() else { return Vec::new() };
        let (text, mut gaps) = (check.text, Vec::new());
        for part in pattern.parts.iter().filter(|part| matches!(part.kind, PartKind::Literal)) {
            for (opcode, flags) in &self.0 {
                let places = text[part.span].find_iter(opcode).map(|at| part.span.start + at);
                for start in
                    places.filter(|&at| at == part.span.start || !is_name_byte(text[at - 1]))
                {
                    let (mut offset, mut printed) = (start + opcode.len(), 0);
                    // Pass the flags that are printed before the new ones.
                    let next = loop {
                        let rest = &text[offset..pattern.span.end];
                        let blanks = rest.len() - rest.trim_ascii_start().len();
                        let length =
                            rest[blanks..].iter().take_while(|&&byte| is_name_byte(byte)).count();
                        let word = &rest[blanks..blanks + length];
                        offset += blanks;
                        match INTEGER_FLAGS.iter().position(|flag| flag.as_bytes() == word) {
                            Some(flag) if flags.first() > Some(&flag) => {
                                (offset, printed) = (offset + length, flag + 1)
                            }
                            flag => break (blanks > 0).then_some((word, flag)),
                        }
                    };
                    let Some((word, named)) = next else { continue };
                    let starts_operands = is_type_keyword(word)
                        || word.is_empty()
                            && matches!(text.get(offset), Some(b'<' | b'[' | b'%' | b'('))
                        || opcode == "icmp" && (2..=3).contains(&word.len());
                    let missed = flags
                        .iter()
                        .filter(|&&flag| flag >= printed && named.is_none_or(|named| flag < named));
                    let missed: Vec<_> = missed.map(|&flag| INTEGER_FLAGS[flag]).collect();
                    if (starts_operands || named.is_some()) && !missed.is_empty() {
                        gaps.push((offset, opcode.as_str(), missed));
                    }
                }
            }
        }
        gaps
    }
}
