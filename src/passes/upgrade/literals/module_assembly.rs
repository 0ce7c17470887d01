//! LLVM 23 prints `module asm` once, and each line of the assembly under it.

use crate::document::{Document, Origin};
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Span, indentation, line_ending};
use crate::testfile::Suffix;
use crate::text;

pub(super) const PASS: Pass =
    Pass::new("module-assembly", "Checks `module asm` once, and then the lines under it.", run)
        .example("; RUN: opt -S %s | FileCheck %s\n; CHECK: module asm \"a:\"\n; CHECK-NEXT: module asm \"nop\"\n");

const HEAD: &str = "module asm";

fn run(document: &mut Document, _: &Options) {
    // The prefixes that have checked the heading.
    let mut opened = Vec::new();
    ReleaseChange::printed(23).rewrite(document, &[HEAD], |document, piece, tokens, edits| {
        if !piece.is_check()
            || !tokens.is(0, "module")
            || !tokens.is(1, "asm")
            || tokens.len() == 2
            || tokens.is(2, "(")
        {
            return;
        }
        let gap = Span::new(tokens.span(1).end, tokens.span(2).start);
        if gap.is_empty() {
            return;
        }
        let (text, checks) = (document.text(), document.checks());
        let own = if let Origin::Check(index) = piece.origin {
            Some(&checks.directives[index])
        } else {
            None
        };
        // Another prefix of the same run may check the heading, which can match only once.
        let is_shared = |prefix| {
            checks.streams.iter().any(|it| {
                it.prefixes.contains(&prefix)
                    && it.prefixes.iter().any(|other| opened.contains(other))
            })
        };
        match own.filter(|it| {
            matches!(it.suffix, Suffix::Plain | Suffix::Next)
                && !it.literal
                && !is_shared(it.prefix)
        }) {
            Some(own) => {
                let leader = &text[own.whole(text).start..own.name.end];
                let suffix = if own.suffix == Suffix::Next { "-NEXT: " } else { ": " };
                edits.replace(
                    gap,
                    text![
                        line_ending(text, gap.start),
                        indentation(text, gap.start),
                        leader,
                        suffix
                    ],
                );
                opened.push(own.prefix);
            }
            None => edits.delete(Span::new(piece.span.start, gap.end)),
        }
    });
}
