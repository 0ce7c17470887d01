//! LLVM 23 prints a vector of null pointers as a splat.

use super::type_of;
use crate::document::Document;
use crate::passes::upgrade::step::Step;
use crate::passes::{Options, Pass};
use crate::text;

pub(super) const PASS: Pass = Pass::new(
    "null-vectors",
    "Writes `splat (ptr null)` for the `zeroinitializer` of a vector of pointers.",
    run,
)
.example("@none = global <2 x ptr> zeroinitializer\n");

fn run(document: &mut Document, _: &Options) {
    if !document.holds("x ptr") {
        return;
    }
    Step::printed(23).rewrite(document, &["zeroinitializer"], |_, _, tokens, edits| {
        for zero in tokens.find_all("zeroinitializer") {
            let vector = type_of(tokens, zero)
                .filter(|ty| tokens.is(ty.start, "<") && !tokens.is(ty.start + 1, "{"));
            if let Some(vector) = vector
                && let Some(lane) = vector.clone().find(|&at| tokens.is(at, "ptr"))
            {
                edits.replace(
                    tokens.span(zero),
                    text!["splat (", tokens.text_of(lane..vector.end - 1), " null)"],
                );
            }
        }
    });
}
