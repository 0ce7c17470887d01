//! What may differ in assembly. No grammar tells a flag from a predicate or a shift there, so only
//! what these lists know is a cause.

use bstr::ByteSlice;

use super::line::{DividedLine, OutputLine};
use super::{Cause, Owner};
use crate::syntax::Kind;
use crate::syntax::vocabulary::is_among;

/// A call through the PLT, and the cache policies of AMDGPU.
const FLAGS: &[&str] = &["@plt", "@PLT", "glc", "slc", "dlc", "nt", "nv", "sc0", "sc1"];

/// The x86 instructions whose size follows from the mode, so that their suffix says nothing.
const WITH_OPTIONAL_SUFFIX: &[&str] = &["ret", "call", "jmp", "leave"];

/// The instructions of PTX that only move bits, so that of their type only the width counts.
const PTX_MOVES: &[&str] = &["ld", "ldu", "st", "mov", "selp"];

const CALLS: &[&str] = &["call", "callq", "calll", "bl", "jal", "tail"];

pub(super) fn divide(line: &OutputLine) -> DividedLine {
    let (mut divided, comment) = (DividedLine::default(), comment_start(line));
    let is_code = is_instruction(line);
    for index in 0..line.len() {
        let text = line.text(index);
        let is_operand = index == 1 || line.kind(index.wrapping_sub(1)) == Kind::Comma;
        // As in `8-byte Folded Spill`. The small words of a comment are values, such as `zero`.
        let is_remark = text.first().is_some_and(u8::is_ascii_uppercase)
            && text[1..].iter().all(u8::is_ascii_lowercase);
        let owner = match index {
            _ if !is_code => None,
            1.. if index < comment && !is_operand && is_among(text, FLAGS) => {
                Some(Owner::operation(line.text(0)))
            }
            _ => (index > comment && is_remark).then_some(Owner::Comment),
        };
        match owner {
            Some(owner) => divided.add(line, owner, index..index + 1).is_certain = false,
            None => divided.core.push(index),
        }
    }
    divided
}

/// Labels, directives, comments and the diagnostics that stand among the code are none.
pub(super) fn is_instruction(line: &OutputLine) -> bool {
    line.kind(0) == Kind::Word
        && line.text(0)[0].is_ascii_alphabetic()
        && line.listing.line(line.number).first().is_some_and(u8::is_ascii_whitespace)
}

/// The index of the word that starts the line's comment, or else the line's length.
pub(super) fn comment_start(line: &OutputLine) -> usize {
    let starts = |&index: &usize| match line.text(index) {
        _ if line.is_joined(index) => false,
        b"#" | b"@" | b";" | b"!" => !line.is_joined(index + 1) || line.is(index + 1, "#"),
        b"/" => line.is(index + 1, "/"),
        _ => false,
    };
    (0..line.len()).find(starts).unwrap_or(line.len())
}

pub(super) fn is_call(line: &OutputLine) -> bool {
    is_among(line.text(0), CALLS)
}

/// The cause, if two mnemonics are spellings of one instruction.
pub(super) fn respelled_mnemonic(old: &[u8], new: &[u8]) -> Option<Cause> {
    let cause = |stem: &[u8], old: &[u8], new: &[u8]| {
        let [stem, old, new] = [stem, old, new].map(|text| text.to_str_lossy().into_owned());
        Some(Cause::MnemonicRespelled { stem, old, new })
    };
    let has_suffix = |long: &[u8], short: &[u8]| {
        is_among(short, WITH_OPTIONAL_SUFFIX)
            && matches!(long.strip_prefix(short), Some(b"q" | b"l"))
    };
    if has_suffix(old, new) || has_suffix(new, old) {
        return cause(b"", old, new);
    }
    let ((operation, old_type), (new_operation, new_type)) =
        (old.rsplit_once_str(".")?, new.rsplit_once_str(".")?);
    let stem = operation.split_str(".").next()?;
    let ignores_type = is_among(stem, PTX_MOVES)
        || is_among(operation, &["setp.eq", "setp.ne"]) && old_type.first() != Some(&b'f');
    // A signed load extends the sign into a wider register.
    let is_signed_load = stem.starts_with(b"ld") && old_type.first() == Some(&b's');
    match (old_type, new_type) {
        ([b'u' | b's' | b'f', old_width @ ..], [b'b', new_width @ ..])
            if operation == new_operation
                && old_width == new_width
                && ignores_type
                && !is_signed_load =>
        {
            cause(stem, old_type, new_type)
        }
        _ => None,
    }
}
