//! Words that the printers of analyses and of MIR changed, without a change of meaning.

use crate::document::{Document, Origin};
use crate::passes::upgrade::step::{self, RELEASE, Step};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Span, line_around, line_ending};
use crate::testfile::Suffix;
use crate::text;
use memchr::memmem;

pub(in crate::passes::upgrade) const PASS: Pass =
    Pass::new("output-text", "Rewords checks of what analyses print, by the rows of a recipe.", run)
        .details(
            "A row is literal text. A second line on its right side is one that LLVM now prints next; it \
             gets a check where a `-NEXT` or `-EMPTY` would otherwise fail. Checks of assembly never change.",
        )
        .example("; RUN: opt -passes='print<scalar-evolution>' %s 2>&1 | FileCheck %s\n; CHECK: Loop %l: max backedge-taken count is 9\n")
        .options(&[
            RELEASE,
            PassOption::new(
                "changed",
                r#"{ ": max backedge-taken count" = ": constant max backedge-taken count" }"#,
                "Each old text and the new one, which must not hold the old.",
            ),
        ])
        .findings(&[step::NO_COMMON_SPELLING]);

fn run(document: &mut Document, options: &Options) {
    // The checks of a test of assembly are not even read.
    if document.checks().directives.is_empty() {
        return;
    }
    let text = document.text();
    let mut edits = Edits::new();
    for (old, new) in options.table("changed").filter(|(old, _)| !old.is_empty()) {
        let (new, next_line) =
            new.split_once('\n').map_or((new, None), |(new, next)| (new, Some(next)));
        for piece in step::pieces(document, &[old]) {
            let Origin::Check(index) = piece.origin else { continue };
            for start in memmem::find_iter(&text[piece.span], old).map(|at| piece.span.start + at) {
                edits.replace(Span::new(start, start + old.len()), new);
            }
            let directives = &document.checks().directives;
            let own = &directives[index];
            let is_followed = directives.get(index + 1).is_some_and(|next| {
                next.prefix == own.prefix && matches!(next.suffix, Suffix::Next | Suffix::Empty)
            });
            if let Some(next_line) = next_line.filter(|_| is_followed && own.suffix != Suffix::Not)
            {
                let indent =
                    crate::syntax::indentation(text, line_around(text, own.name.start).start);
                let leader = &text[own.whole(text).start..own.name.end];
                edits.insert(
                    own.pattern.end,
                    text![line_ending(text, own.pattern.end), indent, leader, "-NEXT: ", next_line],
                );
            }
        }
    }
    Step::rejected(step::release(options)).commit(document, edits);
}
