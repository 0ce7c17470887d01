//! Rewrites checks of the GEPs that clang and instcombine build in another shape, now that a
//! pointer need not keep its type.

use super::optimizer::is_combined;
use crate::document::{Document, FileKind, Origin};
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Edits, Fidelity, Kind, Span, Tokens, contains, number};
use crate::testfile::Reading;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("reshaped-geps", "Follows the GEPs that clang and instcombine now build in another shape.", run)
    .details(
        "In source tests only. Clang steps through a global array from its decayed pointer, which LLVM no longer \
         merges with the decay: the array's end, and an element that is being constructed, count in elements. \
         instcombine no longer adds a zero index to reach into a scalable vector.",
    )
    .source_example("// RUN: %clang_cc1 -emit-llvm %s -o - | FileCheck %s\n// CHECK: icmp eq ptr %next, getelementptr inbounds ([2 x i32], ptr @all, i64 1, i64 0)\n");

fn run(document: &mut Document, _: &Options) {
    if document.kind() != FileKind::Source {
        return;
    }
    let mut edits = Edits::new();
    for piece in document.pieces(&["getelementptr inbounds ([", "getelementptr <vscale"]) {
        let tokens = document.tokens(&piece);
        let Origin::Check(index) = piece.origin else { continue };
        let count = edits.count();
        for keyword in tokens.find_all("getelementptr").filter(|_| piece.reading == Reading::Ir) {
            match tokens.expression_operands(keyword) {
                Some(operands) => {
                    count_in_elements(&tokens, operands, &mut edits).unwrap_or_default()
                }
                None if is_combined(document, index) => {
                    drop_lane_index(&tokens, keyword, &mut edits)
                }
                None => {}
            }
        }
        if edits.count() > count {
            let reason = "this GEP is given the shape in which LLVM 15 builds it";
            document.claim(&piece, piece.span, Fidelity::SupportedGuess, reason, &mut edits);
        }
    }
    document.apply(edits);
}

/// `[N x T], ptr @g, i64 1, i64 0` becomes `T, ptr @g, i64 N`, and a constructor's `i64 0, i64 K` becomes `i64 K`.
fn count_in_elements(tokens: &Tokens, inside: Range<usize>, edits: &mut Edits) -> Option<()> {
    let [array, base, outer, inner] = <[_; 4]>::try_from(tokens.split(inside)).ok()?;
    let length = number(tokens.text(array.start + 1))
        .filter(|_| tokens.kind(array.start) == Kind::Open(Bracket::Square))?;
    let element = array.start + 3..array.end - 1;
    let is_constructed = || {
        tokens
            .find_all("call")
            .any(|call| (call..array.start).any(|index| is_constructor(tokens.text(index))))
    };
    let step = match (number(tokens.text(outer.end - 1))?, number(tokens.text(inner.end - 1))?) {
        _ if element.is_empty() || tokens.kind(element.start) == Kind::Open(Bracket::Square) => {
            return None;
        }
        (1, 0) => length,
        (0, step @ 1..) if is_constructed() => step,
        _ => return None,
    };
    edits.replace(tokens.span_of(array), tokens.text_of(element));
    edits.replace(Span::new(tokens.span(base.end - 1).end, tokens.span(inner.start).start), ", ");
    edits.replace(tokens.span(inner.end - 1), step.to_string());
    Some(())
}

/// Whether a name is that of a complete-object constructor in the Itanium C++ ABI.
fn is_constructor(name: &[u8]) -> bool {
    name.starts_with(b"@_ZN") && contains(name, "C1E")
}

/// Deletes the last index of a GEP into a scalable vector, if it is zero.
fn drop_lane_index(tokens: &Tokens, keyword: usize, edits: &mut Edits) {
    if let [_, _, step, lane] = &tokens.split(keyword + 1..tokens.len())[..]
        && tokens.is(keyword + 2, "vscale")
        && tokens.is(lane.end - 1, "0")
    {
        edits.delete(Span::new(tokens.span(step.end - 1).end, tokens.span(lane.end - 1).end));
    }
}
