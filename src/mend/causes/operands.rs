//! Operands that are written otherwise and compute the same.

use std::ops::Range;

use bstr::ByteSlice;

use super::phrases::Side;
use super::{Cause, own_key};
use crate::mend::compare::{Language, Word, hash};
use crate::syntax::{Bracket, Kind, is_type_keyword};

const COMMUTATIVE_INTRINSICS: &[&str] = &[
    "smax", "smin", "umax", "umin", "maxnum", "minnum", "maximum", "minimum", "sadd", "uadd",
    "smul", "umul",
];

/// The words of `old` with its operands in the other order, if that computes the same. `key` is
/// what a word of `old` must equal in `new`.
pub(super) fn reordered(
    old: &Side,
    new: &Side,
    key: impl Fn(&Word) -> u64,
) -> Option<(Vec<Word>, Cause)> {
    let opcode = old.opcode().filter(|_| old.language() == Language::Ir)?;
    let has = |words: &[&str]| {
        (opcode..opcode + 4).any(|at| words.iter().any(|it| it.as_bytes() == old.text(at)))
    };
    let start = match old.text(opcode) {
        b"phi" => return reordered_phi(old, new, key),
        b"add" | b"mul" | b"and" | b"or" | b"xor" | b"fadd" | b"fmul" => after_type(old, opcode)?,
        b"icmp" | b"fcmp" if has(&["eq", "ne", "oeq", "one", "ueq", "une", "ord", "uno"]) => {
            after_type(old, opcode)?
        }
        b"call" => {
            let callee = (opcode..old.words.len()).find(|&at| old.kind(at) == Kind::Global)?;
            let name = old.text(callee).strip_prefix(b"@llvm.")?.split_str(".").next()?;
            COMMUTATIVE_INTRINSICS
                .iter()
                .any(|known| known.as_bytes() == name)
                .then_some(callee + 2)?
        }
        _ => return None,
    };
    let comma = Some(old.operand_end(start)).filter(|&end| old.kind(end) == Kind::Comma)?;
    let end = old.operand_end(comma + 1).min(old.words.len());
    let order = [0..start, comma + 1..end, comma..comma + 1, start..comma, end..old.words.len()];
    let meaning = "The two operands of a commutative operation have changed places.".to_owned();
    Some((in_order(old, order), Cause::new(&[b"commutative-operands-swapped"], meaning)))
}

/// The words of `old` with a GEP for each constant address that it computes through integers.
pub(super) fn with_geps(old: &Side) -> Option<(Vec<Word>, Cause)> {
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
    let meaning = "A constant address is a GEP, where it was a sum of integers with the same base and offset.";
    (words.len() < old.words.len())
        .then(|| (words, Cause::new(&[b"inttoptr-becomes-getelementptr"], meaning.to_owned())))
}

fn in_order(side: &Side, runs: impl IntoIterator<Item = Range<usize>>) -> Vec<Word> {
    runs.into_iter().flatten().map(|index| side.words[index]).collect()
}

/// Where the first operand starts, past the flags and the type.
fn after_type(side: &Side, opcode: usize) -> Option<usize> {
    let is_type = |&at: &usize| side.kind(at) != Kind::Word || is_type_keyword(side.text(at));
    let end = side.skip((opcode + 1..side.words.len()).find(is_type)?);
    Some(if side.text(end) == b"addrspace" { side.skip(end + 1) } else { end })
}

fn reordered_phi(old: &Side, new: &Side, key: impl Fn(&Word) -> u64) -> Option<(Vec<Word>, Cause)> {
    let (mut entries, wanted) = (incoming(old)?, incoming(new)?);
    let (start, end) = (entries.first()?.start, entries.last()?.end);
    let comma = entries[0].end..entries[0].end + 1;
    let mut order = Vec::new();
    order.push(0..start);
    for entry in &wanted {
        let block = own_key(&new.words[entry.end - 2]);
        let same = entries.iter().position(|other| key(&old.words[other.end - 2]) == block)?;
        order.extend([entries.remove(same), comma.clone()]);
    }
    order.pop();
    order.push(end..old.words.len());
    let meaning = "A `phi` lists the same values for the same blocks, in another order.".to_owned();
    entries
        .is_empty()
        .then(|| (in_order(old, order), Cause::new(&[b"phi-operands-reordered"], meaning)))
}

/// Each `[ value, %block ]`.
fn incoming(side: &Side) -> Option<Vec<Range<usize>>> {
    let entry = |start: usize| {
        let entry = start..side.skip(start);
        (side.kind(start) == Kind::Open(Bracket::Square) && entry.len() >= 5).then_some(entry)
    };
    let first = entry(after_type(side, side.opcode()?)?);
    Some(std::iter::successors(first, |last| entry(last.end + 1)).collect())
}
