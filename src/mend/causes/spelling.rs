//! What a cause has done to the text of a line, so that a `-NOT` can be given the same edit.

use super::Owner;
use super::line::{DividedLine, Modifier, OutputLine};
use crate::mend::compare::SectionKind;
use crate::syntax::Kind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mend) enum SpellingChange {
    Inserted(Insertion),
    /// A modifier is gone from an operation.
    Removed {
        operation: Vec<u8>,
        text: Vec<u8>,
    },
    /// `old` stands in a word that starts with `stem`.
    Replaced {
        stem: Vec<u8>,
        old: Vec<u8>,
        new: Vec<u8>,
    },
    /// A pattern that has all these texts no longer describes what it did, and no small edit helps.
    Rearranged(Vec<Vec<u8>>),
}

/// A modifier that has come, with the place where it stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mend) struct Insertion {
    pub operation: Vec<u8>,
    /// Whether any call may have it too. What declarations gain is not looked for in calls.
    pub is_of_an_argument: bool,
    pub key: Vec<u8>,
    /// As printed, with `0` for each number. Nothing, if it needs punctuation such as a comma.
    pub text: Option<Vec<u8>>,
    pub anchor: InsertionAnchor,
    /// The keys of the modifiers that stand before it in the same place, and after it.
    pub neighbours: [Vec<Vec<u8>>; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mend) enum InsertionAnchor {
    /// It follows this opcode or type.
    After(Vec<u8>),
    /// It follows an operand, and precedes this word. That is empty at the end of the line.
    Before(Vec<u8>),
}

impl SpellingChange {
    pub(super) fn replaced(old: &[u8], new: &[u8]) -> Self {
        Self::Replaced { stem: Vec::new(), old: old.to_vec(), new: new.to_vec() }
    }

    pub(super) fn rearranged(texts: &[&[u8]]) -> Self {
        Self::Rearranged(texts.iter().map(|text| text.to_vec()).collect())
    }

    pub(super) fn removed(line: &OutputLine, modifier: &Modifier) -> Self {
        let text = line.text_of(modifier.words.clone()).to_vec();
        Self::Removed { operation: operation(line, modifier), text }
    }

    pub(super) fn inserted(line: &OutputLine, divided: &DividedLine, modifier: &Modifier) -> Self {
        let core = |place: usize| divided.core.get(place).copied().unwrap_or(usize::MAX);
        let previous = core(modifier.place.wrapping_sub(1));
        let anchor = match line.kind(previous) {
            Kind::Word => InsertionAnchor::After(line.text(previous).to_vec()),
            // The type of an argument may end in a bracket or be named.
            _ if modifier.owner == Owner::Argument
                && line.kind(modifier.words.start) == Kind::Word
                && !line.is_joined(modifier.words.start) =>
            {
                InsertionAnchor::After(line.text(previous).to_vec())
            }
            _ => InsertionAnchor::Before(line.text(core(modifier.place)).to_vec()),
        };
        let (start, end) = (modifier.words.start, modifier.words.end);
        let is_bare = line.kind(start) == Kind::Word
            && !line.is_joined(start)
            && line.kind(start.wrapping_sub(1)) != Kind::Comma;
        let text = is_bare.then(|| {
            let mut text = Vec::new();
            for index in start..end {
                text.extend((index > start && !line.is_joined(index)).then_some(b' '));
                text.extend(if line.kind(index) == Kind::Number { b"0" } else { line.text(index) });
            }
            text
        });
        let beside = divided.modifiers.iter().filter(|other| other.place == modifier.place);
        let neighbours = [true, false].map(|is_before| {
            let others = beside
                .clone()
                .filter(|it| it.words.start != start && (it.words.start < start) == is_before);
            others.map(|other| other.key.clone()).collect()
        });
        Self::Inserted(Insertion {
            operation: operation(line, modifier),
            is_of_an_argument: modifier.owner == Owner::Argument
                && line.section().kind != SectionKind::Definition,
            key: modifier.key.clone(),
            text,
            anchor,
            neighbours,
        })
    }
}

fn operation(line: &OutputLine, modifier: &Modifier) -> Vec<u8> {
    match &modifier.owner {
        Owner::Operation(name) => name.clone().into_bytes(),
        _ => line.opcode().map_or(Vec::new(), |opcode| line.text(opcode).to_vec()),
    }
}
