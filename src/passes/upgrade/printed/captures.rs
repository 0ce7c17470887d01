//! LLVM 21 prints `nocapture` as `captures(none)`, at a later position.

use crate::document::Document;
use crate::passes::upgrade::attributes::printed_position;
use crate::passes::upgrade::operands::remove_token;
use crate::passes::upgrade::step::Step;
use crate::passes::{Options, Pass};
use crate::testfile::Reading;

pub(super) const PASS: Pass =
    Pass::new("captures", "Writes `captures(none)` for `nocapture`, where LLVM 21 prints it.", run)
        .example("declare void @f(ptr nocapture readonly align 4 dereferenceable(4))\n");

const STEP: Step = Step::printed(21);

fn run(document: &mut Document, _: &Options) {
    STEP.rewrite(document, &["nocapture"], |document, piece, tokens, edits| {
        STEP.report_hidden(document, piece, "nocapture", "captures");
        for index in tokens.find_all("nocapture") {
            // A remark may speak of the attribute in prose.
            if piece.reading != Reading::Ir && !(0..index).any(|before| tokens.is(before, "ptr")) {
                continue;
            }
            match printed_position(tokens, index + 1, "captures") {
                end if end == index + 1 => edits.replace(tokens.span(index), "captures(none)"),
                end => {
                    remove_token(tokens, index, edits);
                    edits.insert(tokens.span(end - 1).end, " captures(none)");
                }
            }
        }
    });
}
