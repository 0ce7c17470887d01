//! Reads a check as a check of a no-op instruction.

use super::NoOp;
use crate::document::Document;
use crate::passes::opaque::operands::{is_pointer_vector, is_zero_index, typed_value};
use crate::syntax::{Bracket, Hole, Kind, Span, Tokens, contains, is_type_keyword};
use crate::testfile::Suffix;
use std::ops::Range;

/// How far to look among the neighbouring checks for a sign that a value is a pointer.
const NEIGHBOURHOOD: usize = 24;

#[derive(Clone, Copy, Debug)]
pub(super) struct CastCheck {
    pub kind: NoOp,
    /// False for a `bitcast` that shows neither of its types.
    pub is_certain: bool,
    /// What stands before `=`.
    pub result: Option<Span>,
    /// The operand, unless it is hidden.
    pub source: Option<Span>,
}

impl CastCheck {
    /// Reads the directive with this index.
    pub fn read(document: &Document, index: usize) -> Option<Self> {
        let directive = &document.checks().directives[index];
        let tokens = document.tokens(&document.check_piece(index));
        let keyword = (0..tokens.len()).find(|&index| {
            !matches!(tokens.kind(index), Kind::Hole | Kind::Local | Kind::Equals)
        })?;
        let is_constant = tokens.kind(keyword + 1) == Kind::Open(Bracket::Round)
            || tokens.expression_operands(keyword).is_some();
        let is_typed = (0..tokens.len()).any(|index| tokens.kind(index) == Kind::Star);
        if is_constant
            || is_typed
            || !matches!(directive.suffix, Suffix::Plain | Suffix::Next | Suffix::Dag)
        {
            return None;
        }
        let equals = (0..keyword).find(|&index| tokens.kind(index) == Kind::Equals);
        let result = equals.and_then(|equals| equals.checked_sub(1)).map(|name| tokens.span(name));
        // In `@g = {{.*}}bitcast` or `%x = {{.*}} bitcast`, the cast is an operand of something else.
        if equals.is_some_and(|equals| equals + 1 < keyword) {
            return None;
        }
        let end = tokens.outermost(keyword..tokens.len()).find(|&index| {
            tokens.kind(index) == Kind::Comma && tokens.kind(index + 1) == Kind::Metadata
        });
        let operands = keyword + 1..end.unwrap_or(tokens.len());
        let mut check = match tokens.text(keyword) {
            b"bitcast" => Self::cast(&tokens, operands)?,
            b"getelementptr" => Self::zero_gep(&tokens, operands)?,
            _ => return None,
        };
        check.result = result;
        check.is_certain = check.is_certain || check.has_pointer_neighbours(document, index);
        Some(check)
    }

    fn cast(tokens: &Tokens, operands: Range<usize>) -> Option<Self> {
        let to = tokens.outermost(operands.clone()).find(|&index| tokens.is(index, "to"));
        let source = operands.start..to.unwrap_or(operands.end);
        let target = to.map_or(0..0, |to| to + 1..operands.end);
        let sides = [shows_pointer(tokens, &source), shows_pointer(tokens, &target)];
        // A pointer casts to nothing else but a vector of one, so any other target was cut short.
        let is_cut_short = sides[0] == Some(true) && tokens.kind(target.start) == Kind::Word;
        if sides.contains(&Some(false)) && !is_cut_short {
            return None;
        }
        let value = typed_value(tokens, source.clone())
            .map(|(_, value)| value)
            .filter(|value| to.is_some() || !is_wild(tokens, value));
        let value = value.or_else(|| {
            source
                .clone()
                .rfind(|&index| index > source.start && !is_wild(tokens, &(index..index + 1)))
                .map(|index| index..index + 1)
        });
        let value = value.filter(|value| {
            tokens.value_end(value.start) == Some(value.end)
                && tokens.kind(value.start) != Kind::Number
        });
        Some(Self {
            kind: NoOp::Cast,
            is_certain: sides.contains(&Some(true)),
            result: None,
            source: value.map(|value| tokens.span_of(value)),
        })
    }

    fn zero_gep(tokens: &Tokens, operands: Range<usize>) -> Option<Self> {
        let operands = tokens.split(operands);
        let indices =
            operands.iter().rev().take_while(|operand| is_zero_index(tokens, operand)).count();
        let base =
            operands.len().checked_sub(indices + 1).filter(|&base| indices > 0 && base <= 1)?;
        let value = match base {
            // One wildcard covers both types, and perhaps an index too.
            0 => Some(operands[0].end - 1..operands[0].end)
                .filter(|value| !is_wild(tokens, value))?,
            _ => typed_value(tokens, operands[1].clone())?.1,
        };
        Some(Self {
            kind: NoOp::ZeroGep,
            is_certain: true,
            result: None,
            source: Some(tokens.span_of(value)),
        })
    }

    /// Whether a later check uses the result as a pointer, or an earlier one makes the operand one.
    fn has_pointer_neighbours(&self, document: &Document, index: usize) -> bool {
        let (text, directives) = (document.text(), &document.checks().directives);
        let used = self.result.map(|result| use_of(text, result)).is_some_and(|name| {
            let spellings = [&b"ptr "[..], b"ptr noundef "].map(|before| [before, &name].concat());
            let later = directives[index + 1..].iter().take(NEIGHBOURHOOD);
            !contains(&name, "{{")
                && later.into_iter().any(|later| {
                    spellings.iter().any(|spelling| contains(&text[later.pattern], spelling))
                })
        });
        used || self.source.is_some_and(|source| {
            let defines = |pattern: &&[u8]| {
                pattern
                    .iter()
                    .position(|&byte| byte == b' ')
                    .is_some_and(|end| use_of(pattern, Span::new(0, end)) == text[source])
            };
            let mut earlier = directives[..index]
                .iter()
                .rev()
                .take(NEIGHBOURHOOD)
                .map(|earlier| &text[earlier.pattern]);
            earlier.find(defines).is_some_and(|line| {
                ["= alloca", "= getelementptr", "= load ptr", " to ptr", "call ptr"]
                    .iter()
                    .any(|sign| contains(line, sign))
            })
        })
    }
}

/// How later checks write the value that `name` introduces: `%[[X:.*]]` becomes `%[[X]]`.
fn use_of(text: &[u8], name: Span) -> Vec<u8> {
    let start = name.start + usize::from(text[name].starts_with(b"%"));
    match Hole::at(text, start, name.end).and_then(|hole| hole.name) {
        Some(variable) => [&text[name.start..start], b"[[", &text[variable], b"]]"].concat(),
        None => text[name].to_vec(),
    }
}

fn is_wild(tokens: &Tokens, value: &Range<usize>) -> bool {
    tokens.text(value.start).starts_with(b"{{")
}

/// Whether one side of a cast is of pointer type, if it shows its type.
fn shows_pointer(tokens: &Tokens, side: &Range<usize>) -> Option<bool> {
    let first = side.clone().find(|&index| tokens.kind(index) != Kind::Hole)?;
    match tokens.kind(first) {
        Kind::Word if tokens.is(first, "ptr") => Some(true),

        Kind::Word if is_type_keyword(tokens.text(first)) => Some(false),
        Kind::Open(Bracket::Angle) => Some(
            is_pointer_vector(tokens, &(first..tokens.skip(first))) && !tokens.is(first + 1, "1"),
        ),
        // Only a pointer to an aggregate can be cast.
        Kind::Open(Bracket::Square | Bracket::Curly) => Some(true),
        Kind::Local
            if first == side.start
                && ["%struct.", "%class.", "%union.", "%\""]
                    .iter()
                    .any(|kind| tokens.text(first).starts_with(kind.as_bytes())) =>
        {
            Some(true)
        }
        _ => None,
    }
}
