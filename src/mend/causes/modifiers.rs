//! Names the modifiers that have come, gone or changed between two lines with the same core.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::cause::hyphenated;
use super::line::{DividedLine, Modifier, OutputLine};
use super::{Cause, Owner, assembly, ir, machine, mlir};
use crate::mend::compare::Language;

/// A cause's name quotes no longer value than this.
const LONGEST_VALUE: usize = 80;

pub(super) fn divide(line: &OutputLine) -> DividedLine {
    match line.language() {
        // Of prose, only an instruction that an analysis quotes has modifiers.
        Language::Ir | Language::Prose => ir::divide(line),
        Language::Machine => machine::divide(line),
        Language::Mlir => mlir::divide(line),
        Language::Assembly => assembly::divide(line),
    }
}

/// The modifiers of two lines, paired by their owner and their key.
#[derive(Default)]
pub(super) struct PairedModifiers<'a> {
    pub kept: Vec<[&'a Modifier; 2]>,
    pub lost: Vec<&'a Modifier>,
    pub gained: Vec<&'a Modifier>,
    /// Two neighbours among the old modifiers that now stand in the other order.
    pub reordered: Vec<[&'a Modifier; 2]>,
}

impl<'a> PairedModifiers<'a> {
    /// Nothing, if a modifier has moved to another owner, or a word has taken the place of one that
    /// may be no modifier at all.
    pub fn new(old: &'a [Modifier], new: &'a [Modifier]) -> Option<Self> {
        let identity = |it: &'a Modifier| (it.place, &it.owner, &it.key[..]);
        let mut unpaired = BTreeMap::<(usize, &Owner, &[u8]), Vec<&Modifier>>::new();
        for modifier in new.iter().rev() {
            unpaired.entry(identity(modifier)).or_default().push(modifier);
        }
        let mut paired = Self::default();
        for modifier in old {
            match unpaired.get_mut(&identity(modifier)).and_then(Vec::pop) {
                Some(twin) => paired.kept.push([modifier, twin]),
                None => paired.lost.push(modifier),
            }
        }
        paired.gained = unpaired.into_values().flatten().collect();
        for pair in paired.kept.windows(2) {
            if pair[0][1].words.start > pair[1][1].words.start {
                paired.reordered.push([pair[0][0], pair[1][0]]);
            }
        }
        let is_doubtful = |lost: &Modifier, gained: &Modifier| {
            lost.key == gained.key
                || lost.place == gained.place && !(lost.is_certain && gained.is_certain)
        };
        let has_doubt =
            paired.lost.iter().any(|lost| paired.gained.iter().any(|it| is_doubtful(lost, it)));
        (!has_doubt).then_some(paired)
    }
}

/// The cause of another value of one modifier, as `memory(read)` for `memory(none)`. Another
/// number, type or predicate has none.
pub(super) fn other_value(sides: [(&OutputLine, &Modifier); 2]) -> Option<Cause> {
    let [old, new] = sides.map(|(line, modifier)| line.text_of(modifier.words.clone()));
    let may_differ = match sides[0].0.language() {
        Language::Ir | Language::Prose => ir::has_keyword_value(&sides[0].1.key),
        Language::Mlir => mlir::differs_in_flags(sides),
        // An implicit operand has gained or lost a flag.
        Language::Machine => true,
        Language::Assembly => false,
    };
    if !may_differ || numbers(old).ne(numbers(new)) || old.len().max(new.len()) > LONGEST_VALUE {
        return None;
    }
    let [old, new] = [old, new].map(|text| text.to_str_lossy().into_owned());
    // A name has no punctuation, so it could not tell `"+a"` from `"-a"`.
    let has_other_signs = old.matches('+').count() != new.matches('+').count();
    (hyphenated(&[&old]) != hyphenated(&[&new]) && !has_other_signs)
        .then_some(Cause::Becomes { old, new })
}

/// The words that are numbers or truth values.
fn numbers(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = text.fields_with(|letter| !letter.is_ascii_alphanumeric() && letter != '-');
    words.filter(|&word| {
        matches!(word, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] | b"true" | b"false")
    })
}
