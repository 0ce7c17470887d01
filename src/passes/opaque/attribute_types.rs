//! Gives a bare `byval`, `sret` or `inalloca` its type, which it once took from the pointer: `%T*
//! byval` becomes `%T* byval(%T)`.

use crate::document::Document;
use crate::passes::invalid_input::keeps_its_error;
use crate::passes::{Options, Pass};
use crate::syntax::{Bracket, Kind, Tokens};
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "attribute-types",
    "Gives a bare `byval`, `sret` or `inalloca` the pointee's type.",
    run,
)
.details("A test that expects an error keeps the bare attribute.")
.example("%pair = type { i32, i32 }\ndeclare void @f(%pair* noalias sret, %pair* byval align 4)\n");

const ATTRIBUTES: &[&str] = &["byval", "sret", "inalloca"];

fn run(document: &mut Document, _: &Options) {
    if keeps_its_error(document) {
        return;
    }
    document.edit_pieces(ATTRIBUTES, |_, piece, tokens, edits| {
        for index in (0..tokens.len()).filter(|&index| tokens.is_any(index, ATTRIBUTES)) {
            // A pattern that stops here, or goes on with a wildcard, matches the typed attribute too.
            let open_ended = index + 1 == tokens.len()
                || (tokens.kind(index + 1) == Kind::Hole && tokens.is_joined(index + 1));
            let has_type = tokens.kind(index + 1) == Kind::Open(Bracket::Round)
                || (piece.is_check() && open_ended);
            if let Some(pointee) = pointee_before(tokens, index).filter(|_| !has_type) {
                edits
                    .insert(tokens.span(index).end, [b"(", tokens.text_of(pointee), b")"].concat());
            }
        }
    });
}

/// The pointee of the parameter whose attribute is at `index`.
fn pointee_before(tokens: &Tokens, mut index: usize) -> Option<Range<usize>> {
    loop {
        index = index.checked_sub(1)?;
        match tokens.kind(index) {
            Kind::Star => return tokens.pointee(tokens.type_start(index + 1)?..index + 1),
            Kind::Close(Bracket::Round) => index = tokens.partner(index)?,
            Kind::Word | Kind::Number | Kind::String | Kind::Equals => {}
            _ => return None,
        }
    }
}
