//! Since LLVM 22, a machine function has lists of save and restore points.

use super::{drop_defaults, has_machine_code, machine_lines};
use crate::document::Document;
use crate::passes::upgrade::step::Step;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Span, line_around, line_ending};
use crate::text;

pub(super) const PASS: Pass = Pass::new(
    "save-points",
    "Writes the `savePoint:` and `restorePoint:` of MIR as lists.",
    run,
)
.details("LLVM prints no empty list, so the check of one goes.")
.example(
    "; RUN: llc -stop-after=shrink-wrap %s -o - | FileCheck %s\n; CHECK: savePoint: '%bb.1'\n",
);

const STEP: Step = Step::rejected(22);
const FIELDS: &[&str] = &["savePoint:", "restorePoint:"];

fn run(document: &mut Document, _: &Options) {
    if !has_machine_code(document) {
        return;
    }
    FIELDS.iter().for_each(|field| drop_defaults(document, STEP, field));
    let text = document.text();
    let (mut edits, mut unprinted) = (Edits::new(), Vec::new());
    for tokens in
        machine_lines(document, FIELDS).iter().filter(|it| it.is_any(0, FIELDS) && it.is(1, "'"))
    {
        let (field, value) = (tokens.span(0), tokens.span_of(1..tokens.len()));
        if &text[value] == b"''" {
            let check = document.checks().directive_at(field.start);
            match check.map(|(index, _)| document.check_piece(index)) {
                Some(piece) if document.is_negative(&piece) => {
                    STEP.weakens(document, field.start, "an empty list is not printed")
                }
                Some(piece) => unprinted.push(piece),
                None => edits.replace(value, "[]"),
            }
            continue;
        }
        let start = line_around(text, field.start).start;
        let next_line = match document.checks().directive_at(field.start) {
            Some((_, own)) => text![text[start..own.name.end], "-NEXT:"],
            None => text![text[start..field.start], " "],
        };
        edits.replace(
            Span::new(field.end, value.start),
            text![line_ending(text, start), next_line, " - point: "],
        );
    }
    document.remove_checks(unprinted, &mut edits);
    STEP.commit(document, edits);
}
