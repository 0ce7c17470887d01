//! Words that the printers of analyses and of MIR changed, without a change of meaning.

use super::phrase::{Phrase, check_rows, reword};
use crate::document::{Document, Origin};
use crate::passes::upgrade::step::{self, RELEASE, Step};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, indentation, line_ending};
use crate::testfile::Suffix;
use crate::text;

pub(super) const PASS: Pass =
    Pass::new("output-text", "Rewords checks of what analyses print, by the rows of a recipe.", run)
        .details(
            "In a row, a blank stands for any blanks and `*` for a name. A second line on its right side is one \
             that LLVM now prints next; it gets a check where a `-NEXT` or `-EMPTY` would otherwise fail.",
        )
        .example("$ --to 22\n; RUN: opt -passes='print<scalar-evolution>' %s 2>&1 | FileCheck %s\n; CHECK: Loop %l: max backedge-taken count is 9\n")
        .options(&[
            RELEASE,
            PassOption::new(
                "changed",
                "{}",
                "Each old text and the new one, which must not hold the old.",
            )
            .checked(check_rows),
            PassOption::new("dropped", "[]", "How the lines start that are no longer printed. Their checks go."),
        ])
        .findings(&[step::NO_COMMON_SPELLING, step::WEAKENED]);

fn run(document: &mut Document, options: &Options) {
    let (mut rows, mut next_lines) = (Vec::new(), Vec::new());
    for (old, new) in options.table("changed") {
        let mut lines = new.splitn(2, '\n');
        let row = Phrase { old, new: lines.next().unwrap_or_default() };
        if !row.trigger().is_empty() && document.holds(row.trigger()) {
            rows.push(row);
            next_lines.push(lines.next());
        }
    }
    let (text, mut edits) = (document.text(), Edits::new());
    for piece in step::pieces(document, &rows.iter().map(Phrase::trigger).collect::<Vec<_>>()) {
        let Origin::Check(index) = piece.origin else { continue };
        let next_line = reword(&rows, text, piece.span, &mut edits).and_then(|row| next_lines[row]);
        let directives = &document.checks().directives;
        let own = &directives[index];
        let is_followed = directives.get(index + 1).is_some_and(|next| {
            next.prefix == own.prefix && matches!(next.suffix, Suffix::Next | Suffix::Empty)
        });
        if let Some(next_line) = next_line.filter(|_| is_followed && own.suffix != Suffix::Not) {
            let (end, leader) = (own.pattern.end, &text[own.whole(text).start..own.name.end]);
            let indent = indentation(text, own.name.start);
            edits.insert(end, text![line_ending(text, end), indent, leader, "-NEXT: ", next_line]);
        }
    }
    let starts: Vec<_> = options.list("dropped").collect();
    let mut dropped = step::pieces(document, &starts);
    dropped.retain(|it| {
        it.is_check()
            && !document.is_negative(it)
            && starts.iter().any(|start| text[it.span].starts_with(start.as_bytes()))
    });
    let step = Step::rejected(step::release(options));
    dropped.first().inspect(|first| {
        step.weakens(
            document,
            first.span.start,
            "such a line is not printed, so its checks are gone",
        )
    });
    document.remove_checks(dropped, &mut edits);
    step.commit(document, edits);
}
