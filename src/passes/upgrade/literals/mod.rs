//! Constants that LLVM 23 still reads, but prints differently.

mod class_masks;
mod float_text;
mod floats;
mod module_assembly;
mod null_vectors;

use crate::passes::Pass;
use crate::syntax::{Bracket, Kind, Tokens, is_type_keyword};
use std::ops::Range;

pub(super) const PASSES: &[Pass] =
    &[floats::PASS, null_vectors::PASS, class_masks::PASS, module_assembly::PASS];

/// The instructions that write one type for several operands.
const SHARING: &[&str] = &["fadd", "fsub", "fmul", "fdiv", "frem", "fcmp", "icmp", "phi"];

/// The type of the value at `index`, if the tokens show it.
fn type_of(tokens: &Tokens, index: usize) -> Option<Range<usize>> {
    let mut end = index;
    // Back over the attributes of an argument.
    loop {
        let last = end.checked_sub(1)?;
        end = match tokens.kind(last) {
            Kind::Word if is_type_keyword(tokens.text(last)) => return Some(last..end),
            Kind::Close(Bracket::Angle) => return Some(tokens.partner(last)?..end),
            Kind::Word => last,
            Kind::Number if tokens.is(last.checked_sub(1)?, "align") => last,
            Kind::Close(Bracket::Round) => tokens.partner(last)?,
            Kind::Comma | Kind::Open(Bracket::Square) if end == index => break,
            _ => return None,
        };
    }
    let Some(opcode) = tokens.outermost(0..index).find(|&at| tokens.is_any(at, SHARING)) else {
        // A pattern may start at the first operand.
        let first =
            index.checked_sub(2).filter(|&at| tokens.is(at + 1, ",") && !tokens.is_wildcard(at))?;
        return (first == 1 && is_type_keyword(tokens.text(0))).then_some(0..1);
    };
    let is_type = |&at: &usize| is_type_keyword(tokens.text(at)) || tokens.is(at, "<");
    let start = tokens.outermost(opcode..index).find(is_type)?;
    Some(start..tokens.skip(start))
}
