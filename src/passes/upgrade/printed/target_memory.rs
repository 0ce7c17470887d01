//! LLVM 22 splits two locations off `inaccessiblemem`, which LLVM 23 prints as one where they agree.

use crate::document::Document;
use crate::passes::upgrade::step::{self, RELEASE, Step};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Span, Tokens};
use crate::testfile::Reading;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("target-memory", "Follows the `target_mem` locations of `memory(...)`.", run)
    .details(
        "For LLVM 22, a check of an inferred `memory(write, inaccessiblemem: none)` gains `target_mem0` and `target_mem1`. \
         For LLVM 23, the two become `target_mem` if they have the same access.",
    )
    .example("declare void @f() memory(target_mem0: read, target_mem1: read)\n")
    .options(&[PassOption { default: "23", ..RELEASE }]);

fn run(document: &mut Document, options: &Options) {
    match step::release(options) {
        22 => split(document),
        _ => join(document),
    }
}

/// What stands in the parentheses of each `memory`.
fn effects<'a>(tokens: &'a Tokens) -> impl Iterator<Item = Range<usize>> + 'a {
    tokens.find_all("memory").filter_map(|at| tokens.parenthesized(at + 1))
}

fn split(document: &mut Document) {
    const UNTOUCHED: &str = "inaccessiblemem: none";
    // LLVM prints the input's own attribute as it is written.
    if !step::may_predate(document, 22)
        || document.pieces_to_read(&[UNTOUCHED]).iter().any(|it| !it.is_check())
    {
        return;
    }
    Step::rejected(22).rewrite(document, &[UNTOUCHED], |_, piece, tokens, edits| {
        for list in effects(tokens).filter(|_| piece.reading == Reading::Ir) {
            if tokens.is_any(list.start, &["read", "write", "readwrite"])
                && tokens.text_of(list.clone()).ends_with(UNTOUCHED.as_bytes())
            {
                let end = tokens.span(list.end - 1).end;
                edits.insert(end, ", target_mem0: none, target_mem1: none");
            }
        }
    });
}

fn join(document: &mut Document) {
    Step::printed(23).rewrite(document, &["target_mem0"], |_, _, tokens, edits| {
        for at in tokens.find_all("target_mem0:") {
            if tokens.is(at + 3, "target_mem1:") && tokens.text(at + 1) == tokens.text(at + 4) {
                let both = Span::new(tokens.span(at).start, tokens.span(at + 3).end);
                edits.replace(both, "target_mem:");
            }
        }
    });
}
