//! Replaces the constant casts and all-zero GEPs that only changed a pointer's type with their
//! operand: `bitcast (ptr @g to ptr)` becomes `@g`.

use super::optimizer::is_combined;
use crate::checks::{Instruction, typed_value};
use crate::document::{Document, Origin, Piece};
use crate::ir::Opcode;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Fidelity, Kind, Mode, Span, Tokens, any_place};
use std::cell::LazyCell;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("fold-constant-casts", "Replaces constant pointer casts and all-zero constant GEPs by their operand.", run)
    .details("LLVM folds these when it reads them, so checks must not expect them. A GEP with `inrange` stays. \
         In checks of instcombine's output, an argument that becomes a plain global gains `nonnull`.")
    .example("@g = global [4 x i8] zeroinitializer\n@p = global ptr getelementptr ([4 x i8], ptr @g, i64 0, i64 0)\n");

/// A constant expression that does nothing.
struct NoOpConstant {
    /// All its tokens.
    whole: Range<usize>,
    /// The operand's type, if the text shows it.
    operand_type: Range<usize>,
    operand: Range<usize>,
}

fn run(document: &mut Document, _: &Options) {
    let text = document.text();
    let mut edits = Edits::new();
    let mut pieces = document.pieces(&["bitcast", "getelementptr"]);
    pieces.retain(|piece| has_expression(&text[piece.span]));
    for piece in &document.whole_lines(pieces) {
        let tokens = document.tokens(piece);
        let call = LazyCell::new(|| combined_call(document, piece, &tokens));
        let mut index = 0;
        while index < tokens.len() {
            let Some(outer) = no_op(&tokens, index) else {
                index += 1;
                continue;
            };
            let whole = outer.whole.clone();
            index = fold(document, piece, &tokens, outer, &mut edits);
            if piece.is_check()
                && tokens.kind(index) == Kind::Global
                && let Some(attribute) =
                    call.as_ref().and_then(|it| place_for_nonnull(&tokens, it, &whole))
            {
                let place = Span::at(tokens.span(attribute).start);
                let reason = "instcombine marks an argument that is a plain global as `nonnull`";
                edits.replace(place, "nonnull ");
                document.claim(piece, place, Fidelity::SupportedGuess, reason, &mut edits);
            }
        }
    }
    document.apply(edits);
}

/// Whether a parenthesis follows one of the opcodes, which it does not in an instruction.
fn has_expression(text: &[u8]) -> bool {
    let opcodes = ["bitcast", "getelementptr", "inbounds", "nuw", "nusw"];
    any_place(text, "(", |open| {
        opcodes.iter().any(|opcode| text[..open].trim_ascii_end().ends_with(opcode.as_bytes()))
    })
}

/// Strips `outer` and the no-ops directly inside it. Returns the token at which to go on.
fn fold(
    document: &Document,
    piece: &Piece,
    tokens: &Tokens,
    outer: NoOpConstant,
    edits: &mut Edits,
) -> usize {
    let text = tokens.source();
    let mut operand = outer.operand.clone();
    while let Some(inner) = no_op(tokens, operand.start).filter(|inner| inner.whole == operand) {
        operand = inner.operand;
    }
    let (whole, kept) = (tokens.span_of(outer.whole.clone()), tokens.span_of(operand.clone()));
    let (mut before, mut after) =
        (Span::new(whole.start, kept.start), Span::new(kept.end, whole.end));
    let mut opening = Vec::new();
    if is_alias_target(tokens, outer.whole.start) {
        // Only an expression may stand there without its type.
        opening = [
            if outer.operand_type.is_empty() {
                b"ptr"
            } else {
                tokens.text_of(outer.operand_type.clone())
            },
            b" ",
        ]
        .concat();
    } else if tokens.kind(operand.start) == Kind::Global
        && let Some(tick) = machine_operand_start(piece, tokens, outer.whole.start)
    {
        // MIR writes a plain global without type and backticks.
        before.start = tick;
        after.end += usize::from(text.get(after.end) == Some(&b'`'));
    }
    if tokens.is(outer.whole.start, "bitcast") && document.is_negative(piece) {
        let reason = "this forbade a cast of its operand, and now forbids the operand itself";
        document.claim(piece, whole, Fidelity::Widens, reason, edits);
    }
    if piece.is_check()
        && tokens.kind(operand.start) == Kind::Global
        && let Some(keyword) = becomes_inbounds(tokens, &outer.whole)
    {
        edits.insert(tokens.span(keyword).end, " inbounds");
    }
    edits.replace(before, opening);
    edits.delete(after);
    operand.start
}

/// The call that a check shows, if instcombine has looked at its arguments.
fn combined_call(document: &Document, piece: &Piece, tokens: &Tokens) -> Option<Instruction> {
    let Origin::Check(index) = piece.origin else { return None };
    let call = Instruction::read(tokens).filter(|it| it.opcode == Opcode::Call)?;
    // instcombine does not get as far as the arguments of most intrinsics.
    let callee = tokens.text(call.operands.first()?.start - 2);
    let is_skipped = callee.starts_with(b"@llvm.") && !callee.starts_with(b"@llvm.mem");
    (!is_skipped && is_combined(document, index)).then_some(call)
}

/// Where `nonnull` would be printed, if `constant` is a `ptr` argument without it.
fn place_for_nonnull(
    tokens: &Tokens,
    call: &Instruction,
    constant: &Range<usize>,
) -> Option<usize> {
    let position = call.operands.binary_search_by_key(&constant.end, |it| it.end).ok()?;
    let (argument, start) = (&call.operands[position], constant.start);
    let mut attributes = argument.start + 1..start;
    if !tokens.is(argument.start, "ptr")
        || attributes.clone().any(|index| {
            tokens.kind(index) == Kind::Hole || tokens.is_any(index, &["nonnull", "addrspace"])
        })
    {
        return None;
    }
    Some(
        attributes
            .find(|&index| !tokens.is_any(index, &["noalias", "nocapture", "nofree", "noundef"]))
            .unwrap_or(start),
    )
}

/// The keyword of the GEP around `base`, if its one index is 1. LLVM marks such a GEP `inbounds`
/// once its base is a plain global.
fn becomes_inbounds(tokens: &Tokens, base: &Range<usize>) -> Option<usize> {
    let close = base.end + 3;
    let keyword = tokens
        .partner(close)
        .filter(|&open| open < base.start && tokens.is(base.end + 2, "1"))?
        .checked_sub(1)?;
    tokens.is(keyword, "getelementptr").then_some(keyword)
}

fn is_alias_target(tokens: &Tokens, start: usize) -> bool {
    let comma = start.wrapping_sub(1);
    tokens.kind(comma) == Kind::Comma
        && tokens
            .type_start(comma)
            .is_some_and(|first| tokens.is_any(first.wrapping_sub(1), &["alias", "ifunc"]))
}

/// The offset of the backtick before the type of the constant at `start`.
fn machine_operand_start(piece: &Piece, tokens: &Tokens, start: usize) -> Option<usize> {
    let first = tokens.type_start(start)?;
    let tick = tokens.span(first).start.checked_sub(1)?;
    (tokens.source()[tick] == b'`' && !matches!(piece.origin, Origin::Module(_))).then_some(tick)
}

/// Reads the constant expression at the token `opcode`, if it does nothing.
#[inline]
fn no_op(tokens: &Tokens, opcode: usize) -> Option<NoOpConstant> {
    let is_cast = match tokens.text(opcode) {
        b"bitcast" => true,
        b"getelementptr" => false,
        _ => return None,
    };
    let whole = opcode..tokens.expression_operands(opcode)?.end + 1;
    let parts = Instruction::expression(tokens, opcode)?.no_op(tokens)?;
    let (mut source, target) = (parts.source, parts.target);
    if is_cast && !tokens.is(source.end, "to") {
        // A pattern may hide all after the operand.
        source.end =
            tokens.outermost(source.clone()).find(|&at| tokens.kind(at) == Kind::Global)? + 1;
    }
    let (operand_type, operand) = typed_value(tokens, source)?;
    let known = |written: &Range<usize>| {
        tokens.address_space(written.clone()).filter(|_| !written.is_empty())
    };
    let is_pointer = match (known(&operand_type), known(&target)) {
        _ if !is_cast => true,
        (Some(from), Some(to)) => from == to || tokens.mode() != Mode::Ir,
        // A pointer casts only to a pointer, and the address of a global is one.
        (Some(_), None) | (None, Some(_)) => tokens.mode() != Mode::Ir,
        (None, None) if tokens.mode() != Mode::Ir && tokens.kind(operand.start) == Kind::Global => {
            true
        }
        (None, None) => {
            tokens.is_pointer_vector(&target) && tokens.same(operand_type.clone(), target)
        }
    };
    // With typed pointers still in the text, the cast is needed.
    let is_typed = whole.clone().any(|index| tokens.kind(index) == Kind::Star);
    (is_pointer && !is_typed).then_some(NoOpConstant { whole, operand_type, operand })
}
