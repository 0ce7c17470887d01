//! The instruction that a pattern shows, in whole or in part.

use crate::ir::Opcode;
use crate::syntax::vocabulary::CALL_MARKERS;
use crate::syntax::{Bracket, Kind, Mode, Tokens};
use std::ops::Range;

/// An instruction or a constant expression, by the indices of its tokens. Wildcards may hide parts
/// of it, and the pattern may stop before its end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// What it does.
    pub opcode: Opcode,
    /// The token of its opcode.
    pub keyword: usize,
    /// The token before its `=`.
    pub result: Option<usize>,
    /// What stands between its commas, without attachments. For a call, its arguments.
    pub operands: Vec<Range<usize>>,
    /// How many operands come before the first wildcard, and so surely have the position that they show.
    pub placed: usize,
}

/// The operand that a cast or a GEP with only zero indices may pass on unchanged.
pub(crate) struct NoOpParts {
    /// The operand with its type, as far as they are shown.
    pub source: Range<usize>,
    /// The type after a cast's `to`; empty if it is not shown.
    pub target: Range<usize>,
}

impl Instruction {
    /// Reads the instruction that starts a line. A wildcard may hide its result, but after a `=`
    /// it may hide the opcode, of which the rest is then an operand.
    pub fn read(tokens: &Tokens) -> Option<Self> {
        let is_name = |&index: &usize| matches!(tokens.kind(index), Kind::Hole | Kind::Local);
        let names = (0..).take_while(is_name).count();
        let is_named = tokens.kind(names) == Kind::Equals;
        let start = names + usize::from(is_named);
        let keyword = start + usize::from(tokens.is_any(start, CALL_MARKERS));
        let opcode = Opcode::of(tokens.text(keyword))?;
        if tokens.kind(keyword + 1) == Kind::Open(Bracket::Round)
            || tokens.expression_operands(keyword).is_some()
        {
            return None;
        }
        let all = keyword + 1..tokens.len();
        let operands = if opcode.is_call() { arguments(tokens, all) } else { all };
        let result = names.checked_sub(1).filter(|_| is_named);
        Some(Self { result, ..Self::new(tokens, opcode, keyword, operands) })
    }

    /// Reads the constant expression whose opcode is the token `keyword`.
    pub fn expression(tokens: &Tokens, keyword: usize) -> Option<Self> {
        let operands = tokens.expression_operands(keyword)?;
        Some(Self::new(tokens, Opcode::of(tokens.text(keyword))?, keyword, operands))
    }

    fn new(tokens: &Tokens, opcode: Opcode, keyword: usize, all: Range<usize>) -> Self {
        let mut operands = tokens.split(all);
        let is_own = |operand: &&Range<usize>| tokens.kind(operand.start) != Kind::Metadata;
        operands.truncate(operands.iter().take_while(is_own).count());
        let is_plain =
            |operand: &&Range<usize>| !(*operand).clone().any(|at| tokens.is_wildcard(at));
        let placed = operands.iter().take_while(is_plain).count();
        Self { opcode, keyword, result: None, operands, placed }
    }

    /// Its parts, if it is a cast, or a GEP that shows its base and only zero indices.
    pub(crate) fn no_op(&self, tokens: &Tokens) -> Option<NoOpParts> {
        if self.opcode.is_cast() {
            let first = self.operands.first().map_or(self.keyword + 1, |first| first.start);
            let all = first..self.operands.last().map_or(first, |last| last.end);
            return Some(match tokens.outermost(all.clone()).find(|&at| tokens.is(at, "to")) {
                Some(to) => NoOpParts { source: all.start..to, target: to + 1..all.end },
                None => NoOpParts { source: all, target: 0..0 },
            });
        }
        let operands = self.operands.iter().rev();
        let indices = operands.take_while(|operand| tokens.is_zero_index(operand)).count();
        let base = self.operands.len().checked_sub(indices + 1)?;
        // A pattern that shows no index may hide any, and one wildcard may cover both types.
        let is_shown = if tokens.mode() == Mode::Ir { base == 1 } else { indices > 0 && base <= 1 };
        (self.opcode == Opcode::GetElementPtr && is_shown)
            .then(|| NoOpParts { source: self.operands[base].clone(), target: 0..0 })
    }
}

/// The tokens of a call's arguments, which end with the pattern if their parenthesis does not.
fn arguments(tokens: &Tokens, call: Range<usize>) -> Range<usize> {
    let opens = |&open: &usize| {
        tokens.kind(open) == Kind::Open(Bracket::Round)
            && tokens.is_joined(open)
            && matches!(tokens.kind(open - 1), Kind::Global | Kind::Local | Kind::Hole)
    };
    let open = tokens.outermost(call.clone()).find(opens);
    open.map_or(0..0, |open| open + 1..tokens.partner(open).unwrap_or(call.end))
}

/// Cuts `TYPE VALUE` in two. Where a wildcard stands for the type, that part is empty.
pub(crate) fn typed_value(
    tokens: &Tokens,
    run: Range<usize>,
) -> Option<(Range<usize>, Range<usize>)> {
    let end = tokens.type_end(run.start).filter(|&end| end < run.end)?;
    // Skip a wildcard before the value, as in `{{.*}}ptr @g` or `ptr {{.*}}@g`.
    let value = (end..run.end).find(|&index| {
        tokens.value_end(index) == Some(run.end)
            || (index + 1 == run.end && tokens.mode() != Mode::Ir)
    })?;
    let known_type = match tokens.kind(run.start) {
        Kind::Hole => {
            let start = tokens.type_start(value).filter(|&start| tokens.is(start, "ptr"));
            start.map_or(0..0, |start| start..value)
        }
        _ => run.start..end,
    };
    let is_filler = |at| tokens.kind(at) == Kind::Hole || tokens.is(at, "ptr");
    // In `{{.*}}name`, the wildcard also holds the start of the value.
    let starts_hidden = tokens.kind(value - 1) == Kind::Hole
        && tokens.is_joined(value)
        && tokens.kind(value) == Kind::Word
        && tokens.value_end(value).is_none();
    (end..value)
        .all(|index| is_filler(index) || known_type.contains(&index))
        .then_some((known_type, value - usize::from(starts_hidden)..run.end))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Span;

    #[test]
    fn a_pattern_shows_operands_up_to_its_first_wildcard() {
        for (pattern, read) in [
            ("[[V:%.*]] = load i8, ptr %p, !tbaa !0", Some((Opcode::Load, 2, 2))),
            ("tail call void @f(i32 1, {{.*}}, i1 true", Some((Opcode::Call, 3, 1))),
            ("{{.*}}bitcast", Some((Opcode::BitCast, 0, 0))),
            ("%x = {{.*}} bitcast", None),
            ("bitcast (ptr @g to ptr)", None),
        ] {
            let tokens =
                Tokens::new(pattern.as_bytes(), Span::new(0, pattern.len()), Mode::Pattern);
            let found = Instruction::read(&tokens);
            assert_eq!(
                found.map(|it| (it.opcode, it.operands.len(), it.placed)),
                read,
                "{pattern}"
            );
        }
    }
}
