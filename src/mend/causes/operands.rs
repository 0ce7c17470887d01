//! Operands that are written otherwise and compute the same.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::line::OutputLine;
use super::{Cause, own_key};
use crate::mend::compare::{Language, Word, hash};
use crate::syntax::vocabulary::is_among;
use crate::syntax::{Bracket, Kind, is_type_keyword};

const COMMUTATIVE_INTRINSICS: &[&str] = &[
    "smax",
    "smin",
    "umax",
    "umin",
    "maxnum",
    "minnum",
    "maximum",
    "minimum",
    "sadd",
    "uadd",
    "smul",
    "umul",
    "maximumnum",
    "minimumnum",
    "fma",
    "fmuladd",
];

#[rustfmt::skip]
const COMMUTATIVE_OPERATIONS: &[&str] = &[
    "arith.addi", "arith.muli", "arith.andi", "arith.ori", "arith.xori", "arith.addf", "arith.mulf",
    "llvm.add", "llvm.mul", "llvm.and", "llvm.or", "llvm.xor", "llvm.fadd", "llvm.fmul",
];

/// The words of `old` with its operands in the other order, if that computes the same. `key` is
/// what a word of `old` must equal in `new`.
pub(super) fn reordered(
    old: &OutputLine,
    new: &OutputLine,
    key: impl Fn(&Word) -> u64,
) -> Option<(Vec<Word>, Cause)> {
    let opcode =
        old.opcode().filter(|_| matches!(old.language(), Language::Ir | Language::Mlir))?;
    let has = |words: &[&str]| (opcode..opcode + 4).any(|at| is_among(old.text(at), words));
    let start = match old.text(opcode) {
        _ if old.language() == Language::Mlir => {
            if !is_among(old.text(opcode), COMMUTATIVE_OPERATIONS)
                || old.kind(opcode + 1) != Kind::Local
            {
                return None;
            }
            return swapped_values(old, opcode + 1);
        }
        b"phi" => return reordered_phi(old, new, key),
        b"add" | b"mul" | b"and" | b"or" | b"xor" | b"fadd" | b"fmul" => after_type(old, opcode)?,
        b"icmp" | b"fcmp" if has(&["eq", "ne", "oeq", "one", "ueq", "une", "ord", "uno"]) => {
            after_type(old, opcode)?
        }
        b"call" => {
            let callee = (opcode..old.len()).find(|&at| old.kind(at) == Kind::Global)?;
            let name = old.text(callee).strip_prefix(b"@llvm.")?.split_str(".").next()?;
            if !is_among(name, COMMUTATIVE_INTRINSICS) {
                return None;
            }
            callee + 2
        }
        _ => return None,
    };
    let comma = Some(old.operand_end(start)).filter(|&end| old.kind(end) == Kind::Comma)?;
    let end = old.operand_end(comma + 1).min(old.len());
    Some(swapped(old, start..end, comma))
}

/// The words of an operation of MLIR with its two operands exchanged. Each may be like `%x#1`.
fn swapped_values(old: &OutputLine, start: usize) -> Option<(Vec<Word>, Cause)> {
    let after = |value: usize| value + 1 + usize::from(old.kind(value + 1) == Kind::Hash);
    let comma = Some(after(start))
        .filter(|&it| old.kind(it) == Kind::Comma && old.kind(it + 1) == Kind::Local)?;
    Some(swapped(old, start..after(comma + 1), comma))
}

fn swapped(
    old: &OutputLine,
    Range { start, end }: Range<usize>,
    comma: usize,
) -> (Vec<Word>, Cause) {
    let order = [0..start, comma + 1..end, comma..comma + 1, start..comma, end..old.len()];
    (in_order(old, order), Cause::OperandsSwapped)
}

/// The words of `old` with a GEP for each constant address that it computes through integers.
pub(super) fn with_geps(old: &OutputLine) -> Option<(Vec<Word>, Cause)> {
    const SUM: &str = "inttoptr ( _ add ( _ ptrtoint ( ptr _ to _ ) , _ _ ) to ptr )";
    let (mut words, mut index) = (Vec::new(), 0);
    while let Some(&word) = old.words.get(index) {
        let fits = |(at, wanted): (usize, &str)| {
            wanted == "_" || old.text(index + at) == wanted.as_bytes()
        };
        let offset = || old.text(index + 15).to_str().ok()?.parse::<i64>().ok();
        let Some(offset) = SUM.split(' ').enumerate().all(fits).then(offset).flatten() else {
            words.push(word);
            index += 1;
            continue;
        };
        let own = |at: usize| old.words[index + at];
        let opcode = Word { key: hash(&b"getelementptr"[..]), ..word };
        words.extend([
            opcode,
            own(1),
            own(8),
            own(9),
            Word { key: offset as u64, ..own(15) },
            own(19),
        ]);
        index += 20;
    }
    (words.len() < old.len()).then_some((words, Cause::SumBecomesGep))
}

fn in_order(side: &OutputLine, runs: impl IntoIterator<Item = Range<usize>>) -> Vec<Word> {
    runs.into_iter().flatten().map(|index| side.words[index]).collect()
}

/// Where the first operand starts, past the flags and the type.
fn after_type(side: &OutputLine, opcode: usize) -> Option<usize> {
    let is_type = |&at: &usize| side.kind(at) != Kind::Word || is_type_keyword(side.text(at));
    let end = side.skip((opcode + 1..side.len()).find(is_type)?);
    Some(if side.text(end) == b"addrspace" { side.skip(end + 1) } else { end })
}

fn reordered_phi(
    old: &OutputLine,
    new: &OutputLine,
    key: impl Fn(&Word) -> u64,
) -> Option<(Vec<Word>, Cause)> {
    let (entries, wanted) = (incoming(old)?, incoming(new)?);
    if entries.len() != wanted.len() {
        return None;
    }
    let (start, end) = (entries.first()?.start, entries.last()?.end);
    let comma = entries[0].end..entries[0].end + 1;
    let mut by_block = FxHashMap::<u64, Vec<Range<usize>>>::default();
    for entry in entries.into_iter().rev() {
        by_block.entry(key(&old.words[entry.end - 2])).or_default().push(entry);
    }
    let mut order = Vec::new();
    order.push(0..start);
    for entry in &wanted {
        let same = by_block.get_mut(&own_key(&new.words[entry.end - 2]))?.pop()?;
        order.extend([same, comma.clone()]);
    }
    order.pop();
    order.push(end..old.len());
    Some((in_order(old, order), Cause::PhiReordered))
}

/// Each `[ value, %block ]`.
fn incoming(side: &OutputLine) -> Option<Vec<Range<usize>>> {
    let entry = |start: usize| {
        let entry = start..side.skip(start);
        (side.kind(start) == Kind::Open(Bracket::Square) && entry.len() >= 5).then_some(entry)
    };
    let first = entry(after_type(side, side.opcode()?)?);
    Some(std::iter::successors(first, |last| entry(last.end + 1)).collect())
}
