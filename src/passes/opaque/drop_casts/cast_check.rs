//! Recognises the checks that expect a no-op: a `bitcast` between pointers, or a GEP with only zero
//! indices.

use super::NoOpKind;
use crate::checks::{Instruction, Suffix, ValueIdentity, ValueMention, typed_value};
use crate::document::Document;
use crate::ir::Opcode;
use crate::syntax::{Bracket, Kind, Span, Tokens, is_type_keyword};
use crate::testfile::Reading;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

/// A check that expects a no-op instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct CastCheck {
    pub kind: NoOpKind,
    /// False for a `bitcast` of which no check shows that it is between pointers.
    pub is_certain: bool,
    /// What stands before `=`.
    pub result: Option<Span>,
    /// The operand, unless it is hidden.
    pub source: Option<Span>,
}

impl CastCheck {
    /// The checks of no-ops among the directives with these indices.
    pub fn find(
        document: &Document,
        indices: impl Iterator<Item = usize>,
    ) -> BTreeMap<usize, Self> {
        let pointers = LazyCell::new(|| shown_as_pointers(document));
        let read = |directive| {
            let mut check = Self::read(document, directive)?;
            let is_pointer = |span| {
                let value = document.identity(ValueMention { directive, span });
                value.is_some_and(|value| pointers.contains(&value))
            };
            check.is_certain =
                check.is_certain || check.result.into_iter().chain(check.source).any(is_pointer);
            Some((directive, check))
        };
        indices.filter_map(read).collect()
    }

    fn read(document: &Document, index: usize) -> Option<Self> {
        let suffix = document.checks().directives[index].suffix;
        let tokens = &document.tokens(&document.check_piece(index));
        let instruction = Instruction::read(tokens)?;
        if !matches!(suffix, Suffix::Plain | Suffix::Next | Suffix::Dag | Suffix::Count)
            || (0..tokens.len()).any(|index| tokens.kind(index) == Kind::Star)
        {
            return None;
        }
        let parts = instruction.no_op(tokens)?;
        let (kind, is_certain, source) = match instruction.opcode {
            Opcode::BitCast => {
                let sides = [&parts.source, &parts.target].map(|side| shows_pointer(tokens, side));
                // A pointer casts to nothing else but a vector of one, so any other target was cut short.
                let is_cut_short =
                    sides[0] == Some(true) && tokens.kind(parts.target.start) == Kind::Word;
                if sides.contains(&Some(false)) && !is_cut_short {
                    return None;
                }
                (NoOpKind::Cast, sides.contains(&Some(true)), cast_operand(tokens, parts.source))
            }
            // One wildcard covers both types, and perhaps an index too.
            Opcode::GetElementPtr if parts.source == instruction.operands[0] => {
                let last = parts.source.end - 1;
                if tokens.is_regex(last) {
                    return None;
                }
                (NoOpKind::ZeroGep, true, Some(last..last + 1))
            }
            Opcode::GetElementPtr => {
                (NoOpKind::ZeroGep, true, Some(typed_value(tokens, parts.source)?.1))
            }
            _ => return None,
        };
        let result = instruction.result.map(|result| tokens.span(result));
        Some(Self { kind, is_certain, result, source: source.map(|source| tokens.span_of(source)) })
    }
}

/// The value among the tokens of a cast's operand, unless a wildcard hides it.
fn cast_operand(tokens: &Tokens, source: Range<usize>) -> Option<Range<usize>> {
    let is_whole =
        |value: &Range<usize>| tokens.is(source.end, "to") || !tokens.is_regex(value.start);
    let last_shown = || (source.start + 1..source.end).rfind(|&at| !tokens.is_regex(at));
    let value = typed_value(tokens, source.clone()).map(|(_, value)| value).filter(is_whole);
    value.or_else(|| last_shown().map(|at| at..at + 1)).filter(|value| {
        tokens.value_end(value.start) == Some(value.end) && tokens.kind(value.start) != Kind::Number
    })
}

/// Whether one side of a cast is of pointer type, if it shows its type.
fn shows_pointer(tokens: &Tokens, side: &Range<usize>) -> Option<bool> {
    let first = side.clone().find(|&index| tokens.kind(index) != Kind::Hole)?;
    let is_record = |kind: &&str| tokens.text(first).starts_with(kind.as_bytes());
    match tokens.kind(first) {
        Kind::Word if is_type_keyword(tokens.text(first)) => Some(tokens.is(first, "ptr")),
        Kind::Open(Bracket::Angle) => Some(
            tokens.is_pointer_vector(&(first..tokens.skip(first))) && !tokens.is(first + 1, "1"),
        ),
        // Only a pointer to an aggregate can be cast.
        Kind::Open(Bracket::Square | Bracket::Curly) => Some(true),
        Kind::Local if first == side.start => {
            ["%struct.", "%class.", "%union.", "%\""].iter().any(is_record).then_some(true)
        }
        _ => None,
    }
}

/// The values that some check makes as a pointer, or uses as one.
fn shown_as_pointers<'a>(document: &'a Document) -> FxHashSet<ValueIdentity<'a>> {
    let [mut pointers, mut defined, mut ambiguous]: [FxHashSet<_>; 3] = Default::default();
    let checks = document.checks();
    for (directive, check) in checks.directives.iter().enumerate() {
        if checks.reading(check) != Reading::Ir || check.suffix == Suffix::Not {
            continue;
        }
        let tokens = document.test().tokens(directive);
        let value = |at| document.identity(ValueMention { directive, span: tokens.span(at) });
        let used =
            tokens.find_all("ptr").map(|ty| ty + 1 + usize::from(tokens.is(ty + 1, "noundef")));
        pointers.extend(
            used.filter(|&at| tokens.kind(at + 1) != Kind::Open(Bracket::Round)).filter_map(value),
        );
        let Some(Instruction { opcode, keyword, result: Some(result), .. }) =
            Instruction::read(&tokens)
        else {
            continue;
        };
        let is_pointer = match opcode {
            Opcode::Alloca | Opcode::GetElementPtr => true,
            Opcode::Load | Opcode::Call => tokens.is(keyword + 1, "ptr"),
            _ => opcode.is_cast() && tokens.find_all("to").any(|to| tokens.is(to + 1, "ptr")),
        };
        pointers.extend(value(result).filter(|_| is_pointer));
        // A section without headings may span functions, each with its own value of that name.
        ambiguous.extend(value(result).filter(|&result| !defined.insert(result)));
    }
    &pointers - &ambiguous
}
