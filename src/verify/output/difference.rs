//! A real difference between two outputs, as a person is to see it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::compare::{agree, partners};
use super::function::is_value;
use super::{Line, Listing, Role, shortened};
use crate::syntax::{Kind, Tokens, is_type_keyword};

const CONTEXT: usize = 2;
const MOST_LINES_SHOWN: usize = 80;
/// Keeps the time for a diff small, however unlike two outputs are.
const MOST_LINES_COMPARED: usize = 2000;
const MOST_WORDS_IN_A_GROUP: usize = 2;

pub(in crate::verify) struct Difference {
    /// In the unified format, without no-op instructions and with opaque pointers.
    pub diff: String,
    /// What it has in common with others of its kind, such as ``adds `nonnull` ``.
    pub group: String,
}

impl Difference {
    /// The difference in the first function that differs from line `near` of `old` on, or else
    /// in the whole.
    pub fn between(old: &Listing, new: &Listing, near: usize) -> Option<Self> {
        let function = partners(old, new).find_map(|(section, partner)| {
            let lines = (section.lines.clone(), partner?.lines.clone());
            let differs = || !agree(old, lines.0.clone(), new, lines.1.clone());
            (section.lines.end > near && differs()).then_some(lines)
        });
        let whole = (0..old.lines.len(), 0..new.lines.len());
        let (old_lines, new_lines) = function.unwrap_or(whole);
        let lines = [essential(old, old_lines), essential(new, new_lines)];
        let first = lines[0].iter().zip(&lines[1]).find(|(old, new)| old.words != new.words);
        // Lines that read the same differ in a type, metadata or attributes that they name.
        let is_indirect = first.is_some_and(|(old, new)| old.text == new.text);
        let of_definitions = || Self::of(&definitions(old), &definitions(new));
        is_indirect.then(of_definitions).flatten().or_else(|| Self::of(&lines[0], &lines[1]))
    }

    fn of(old: &[&Line], new: &[&Line]) -> Option<Self> {
        let same = old.iter().zip(new).take_while(|(old, new)| old.words == new.words).count();
        let heading = old.first().map_or(String::new(), |line| shortened(&line.text));
        let start = same.saturating_sub(CONTEXT);
        let [old, new] =
            [old, new].map(|all| &all[start..all.len().min(start + MOST_LINES_COMPARED)]);
        let hunks = group_diff_ops(operations(old, new), CONTEXT);
        let first = hunks.iter().flatten().find(|operation| operation.tag() != DiffTag::Equal)?;
        let group = describe(&old[first.old_range()], &new[first.new_range()]);

        let mut shown = Vec::new();
        for hunk in &hunks {
            let (from, to) = (hunk[0].old_range().start, hunk[0].new_range().start);
            shown.push(format!("@@ -{} +{} @@ {heading}", start + from + 1, start + to + 1));
            for operation in hunk {
                let mut show = |mark: char, lines: &[&Line]| {
                    shown.extend(
                        lines.iter().map(|line| format!("{mark}{}", shortened(&line.text))),
                    );
                };
                if operation.tag() == DiffTag::Equal {
                    show(' ', &new[operation.new_range()]);
                } else {
                    show('-', &old[operation.old_range()]);
                    show('+', &new[operation.new_range()]);
                }
            }
        }
        let mut diff = shown[..shown.len().min(MOST_LINES_SHOWN)].join("\n") + "\n";
        if shown.len() > MOST_LINES_SHOWN {
            let _ = writeln!(diff, " ... and {} more lines", shown.len() - MOST_LINES_SHOWN);
        }
        Some(Self { diff, group })
    }
}

fn essential(listing: &Listing, lines: Range<usize>) -> Vec<&Line> {
    listing.essential(lines).map(|line| &listing.lines[line]).collect()
}

fn definitions(listing: &Listing) -> Vec<&Line> {
    listing
        .lines
        .iter()
        .filter(|line| line.role == Role::Optional && !line.words.is_empty())
        .collect()
}

/// One more instruction renumbers all later values, so lines are first compared without them.
fn operations(old: &[&Line], new: &[&Line]) -> Vec<DiffOp> {
    let shape = |line: &&Line| {
        super::hash(line.words.iter().filter(|&&word| !is_value(word)).collect::<Vec<_>>())
    };
    let diff_by = |key: &dyn Fn(&&Line) -> u64| {
        let [old, new] = [old, new].map(|lines| lines.iter().map(key).collect::<Vec<_>>());
        capture_diff_slices(Algorithm::Myers, &old, &new)
    };
    let by_shape = diff_by(&shape);
    if by_shape.iter().any(|operation| operation.tag() != DiffTag::Equal) {
        return by_shape;
    }
    diff_by(&|line| super::hash(&line.words))
}

/// Names a change by the keywords that come and go.
fn describe(removed: &[&Line], added: &[&Line]) -> String {
    let (old, new) = (keywords(removed), keywords(added));
    let only = |these: &[String], those: &[String]| {
        let mut seen = BTreeSet::new();
        let words = these.iter().filter(|word| !those.contains(word) && seen.insert(*word));
        let quoted: Vec<_> =
            words.take(MOST_WORDS_IN_A_GROUP).map(|word| format!("`{word}`")).collect();
        Some(quoted.join(", ")).filter(|list| !list.is_empty())
    };
    match (only(&old, &new), only(&new, &old), old.first()) {
        (Some(gone), Some(come), _) => format!("has {come} in place of {gone}"),
        (Some(gone), None, _) => format!("lacks {gone}"),
        (None, Some(come), _) => format!("adds {come}"),
        (None, None, Some(opcode)) => format!("changes `{opcode}`"),
        (None, None, None) => "changes a value".to_owned(),
    }
}

/// The words of some lines, less types and registers.
fn keywords(lines: &[&Line]) -> Vec<String> {
    let mut keywords = Vec::new();
    for line in lines {
        let tokens = Tokens::of(&line.text);
        let words = (0..tokens.len()).filter(|&index| tokens.kind(index) == Kind::Word);
        let is_keyword = |word: &&[u8]| {
            let is_register = word.len() <= 4 && word.last().is_some_and(u8::is_ascii_digit);
            word.len() > 1 && !is_register && !is_type_keyword(word)
        };
        keywords.extend(words.map(|index| tokens.text(index)).filter(is_keyword).map(shortened));
    }
    keywords
}
