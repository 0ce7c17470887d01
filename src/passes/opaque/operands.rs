//! The operands of casts and GEPs, which a pattern may show only in part.

use crate::syntax::{Bracket, Kind, Mode, Tokens};
use std::ops::Range;

pub(super) fn is_pointer_vector(tokens: &Tokens, written: &Range<usize>) -> bool {
    let element = written.clone().rfind(|&index| tokens.is(index, "x"));
    tokens.kind(written.start) == Kind::Open(Bracket::Angle)
        && element.is_some_and(|times| tokens.is(times + 1, "ptr"))
}

pub(super) fn is_zero_index(tokens: &Tokens, operand: &Range<usize>) -> bool {
    let is_scalar = matches!(tokens.kind(operand.start), Kind::Word | Kind::Hole);
    operand.len() == 2
        && is_scalar
        && tokens.is_any(operand.start + 1, &["0", "false", "zeroinitializer"])
}

/// Cuts `TYPE VALUE` in two. Where a wildcard stands for the type, that part is empty.
pub(super) fn typed_value(
    tokens: &Tokens,
    run: Range<usize>,
) -> Option<(Range<usize>, Range<usize>)> {
    let end = tokens.type_end(run.start).filter(|&end| end < run.end)?;
    let hidden = tokens.kind(run.start) == Kind::Hole;
    // Skip a wildcard before the value, as in `{{.*}}ptr @g` or `ptr {{.*}}@g`.
    let value = (end..run.end).find(|&index| {
        tokens.value_end(index) == Some(run.end)
            || (index + 1 == run.end && tokens.mode() != Mode::Ir)
    })?;
    let is_filler = |index| tokens.kind(index) == Kind::Hole || tokens.is(index, "ptr");
    let known_type = if hidden {
        tokens
            .type_start(value)
            .filter(|&start| tokens.is(start, "ptr"))
            .map_or(0..0, |start| start..value)
    } else {
        run.start..end
    };
    (end..value)
        .all(|index| is_filler(index) || known_type.contains(&index))
        .then_some((known_type, value..run.end))
}
