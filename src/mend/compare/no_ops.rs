//! Instructions whose result is one of their operands.
//!
//! They are found here anew, and not by `drop-casts`, which this has to judge.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::addresses::is_zero;
use crate::syntax::{Kind, Tokens};

/// The index of an instruction's result, and the tokens of the operand that it passes on.
pub(in crate::mend) type NoOp = (usize, Range<usize>);

/// The result and the operands of an instruction. An analysis may put words first.
fn instruction(line: &Tokens, opcodes: &[&str]) -> Option<(usize, Vec<Range<usize>>)> {
    let is_result = |&index: &usize| line.kind(index) == Kind::Local && line.is(index + 1, "=");
    let result = (0..line.len()).find(is_result).filter(|it| line.is_any(it + 2, opcodes))?;
    let mut operands = line.split(result + 3..line.len());
    operands.retain(|operand| line.kind(operand.start) != Kind::Metadata);
    Some((result, operands))
}

/// A cast to the same type, or a GEP whose indices are zero. With `only_pointers`, the cast of an
/// integer is none, since that is how a constant is hoisted.
pub(super) fn cast_or_gep(line: &Tokens, only_pointers: bool) -> Option<NoOp> {
    let (result, operands) = instruction(line, &["bitcast", "getelementptr"])?;
    let operand = match (line.text(result + 2), &operands[..]) {
        (b"bitcast", [cast]) => {
            let value = line.type_end(cast.start)?;
            let to = line.value_end(value)?;
            let counts = !only_pointers || (cast.start..value).any(|index| line.is(index, "ptr"));
            (counts && line.same(cast.start..value, to + 1..cast.end)).then_some(value..to)?
        }
        (b"getelementptr", [_, base, indices @ ..]) => {
            let moves = !indices.iter().all(|index| is_zero(line, index));
            (!moves).then_some(line.type_end(base.start)?..base.end)?
        }
        _ => return None,
    };
    (!operand.is_empty()).then_some((result, operand))
}

/// Those, and integer arithmetic on a value and a neutral constant, such as `add %x, 0`.
pub(in crate::mend) fn any(line: &Tokens) -> Option<NoOp> {
    const ZERO: &[&str] = &["0", "false", "zeroinitializer"];
    /// The opcodes, their neutral constants, and whether those may come first.
    const NEUTRAL: [(&[&str], &[&str], bool); 5] = [
        (&["add", "or", "xor"], ZERO, true),
        (&["sub", "shl", "lshr", "ashr"], ZERO, false),
        (&["mul"], &["1"], true),
        (&["udiv", "sdiv"], &["1"], false),
        (&["and"], &["-1", "true"], true),
    ];
    let arithmetic = |(opcodes, constants, commutes): (&[&str], &[&str], bool)| {
        let (result, operands) = instruction(line, opcodes)?;
        let [first, second] = &operands[..] else { return None };
        let (first, second) = (first.end - 1, (second.len() == 1).then_some(second.start)?);
        let orders = [(first, second), (second, first)];
        let (value, _) =
            orders[..1 + usize::from(commutes)].iter().find(|&&(value, constant)| {
                line.kind(value) == Kind::Local && line.is_any(constant, constants)
            })?;
        Some((result, *value..value + 1))
    };
    cast_or_gep(line, true).or_else(|| NEUTRAL.into_iter().find_map(arithmetic))
}

/// For each no-op, the value at the start of its chain. `operands` has each one's own operand.
/// In dead code they may go round in a circle, and those are left out.
pub(in crate::mend) fn ends_of_chains(
    mut operands: FxHashMap<Vec<u8>, Vec<u8>>,
) -> FxHashMap<Vec<u8>, Vec<u8>> {
    let mut ends = FxHashMap::<Vec<u8>, Vec<u8>>::default();
    for first in operands.keys().cloned().collect::<Vec<_>>() {
        let (mut chain, mut name) = (Vec::new(), first);
        while let Some(operand) = operands.remove(&name) {
            chain.push(std::mem::replace(&mut name, operand));
        }
        if !chain.contains(&name) {
            let end = ends.get(&name).cloned().unwrap_or(name);
            ends.extend(chain.into_iter().map(|result| (result, end.clone())));
        }
    }
    ends
}
