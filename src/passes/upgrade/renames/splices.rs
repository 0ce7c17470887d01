//! LLVM 22 splits `llvm.vector.splice` into `left` and `right`, by the sign of its offset.

use super::intrinsics::calls;
use super::signature::is_mangled_type;
use crate::document::{Document, Origin};
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Span, Tokens, indentation, line_ending};
use crate::text;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub(super) const PASS: Pass = Pass::new(
    "vector-splices",
    "Writes `llvm.vector.splice.left` or `.right` for `llvm.vector.splice`, by the sign of its offset.",
    run,
)
.example("define <2 x i8> @f(<2 x i8> %a) {\n  %b = call <2 x i8> @llvm.vector.splice.v2i8(<2 x i8> %a, <2 x i8> %a, i32 -1)\n  ret <2 x i8> %b\n}\n");

const STEM: &str = "llvm.vector.splice.";

fn run(document: &mut Document, _: &Options) {
    let (text, mut edits) = (document.text(), Edits::new());
    // For each name in each module, the sides that its calls take.
    let mut sides: FxHashMap<(usize, &[u8]), BTreeSet<&str>> = FxHashMap::default();
    let mut declarations = Vec::new();
    for piece in release::pieces(document, &[STEM]) {
        let tokens = document.tokens(&piece);
        for call in calls(&tokens) {
            let name = &text[call.name];
            if !name.strip_prefix(STEM.as_bytes()).is_some_and(is_mangled_type) {
                continue;
            }
            let module =
                if let Origin::Module(module) = piece.origin { Some(module) } else { None };
            let (place, close) = (call.name.start + STEM.len(), call.close());
            if call.is_declaration {
                declarations.extend(module.map(|module| (module, name, piece.span, place)));
            } else if let Some(side) = close.and_then(|close| turn(&tokens, close - 1, &mut edits))
            {
                edits.insert(place, side);
                if let Some(module) = module {
                    sides.entry((module, name)).or_default().insert(side);
                }
            }
        }
    }
    for (module, name, whole, place) in declarations {
        let mut sides = sides.get(&(module, name)).into_iter().flatten();
        edits.insert(place, sides.next().unwrap_or(&"left."));
        for side in sides {
            let copy = text![
                text[Span::new(whole.start, place)],
                *side,
                text[Span::new(place, whole.end)]
            ];
            edits.insert(
                whole.start,
                text![copy, line_ending(text, place), indentation(text, place)],
            );
        }
    }
    ReleaseChange::printed(22).commit(document, edits);
}

/// Takes the sign from the offset at `index`, and returns the side that it meant.
fn turn(tokens: &Tokens, index: usize, edits: &mut Edits) -> Option<&'static str> {
    let start = tokens.span(index).start;
    if tokens.kind(index) != Kind::Number {
        return None;
    }
    Some(match tokens.text(index) {
        [b'-', ..] => {
            edits.delete(Span::new(start, start + 1));
            "right."
        }
        _ => "left.",
    })
}
