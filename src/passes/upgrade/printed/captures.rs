//! LLVM 21 prints `nocapture` as `captures(none)`, at a later position.

use crate::document::Document;
use crate::passes::upgrade::attributes::printed_position;
use crate::passes::upgrade::operands::remove_token;
use crate::passes::upgrade::step::Step;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Mode, Span, Tokens};
use crate::testfile::Reading;

pub(super) const PASS: Pass =
    Pass::new("captures", "Writes `captures(none)` for `nocapture`, where LLVM 21 prints it.", run)
        .example("declare void @f(ptr nocapture readonly align 4 dereferenceable(4))\n");

const STEP: Step = Step::printed(21);

fn run(document: &mut Document, _: &Options) {
    STEP.rewrite(document, &["nocapture"], |_, piece, tokens, edits| {
        // A remark may speak of the attribute in prose.
        let first =
            if piece.reading == Reading::Ir { Some(0) } else { tokens.find_all("ptr").next() };
        for index in
            tokens.find_all("nocapture").filter(|&at| first.is_some_and(|first| first <= at))
        {
            let end = end_of_earlier(tokens, index + 1);
            // Attributes that are hidden or cut off may now come first.
            let is_open = end == tokens.len() || tokens.is_wildcard(end) || tokens.starts_line(end);
            let needs_gap = piece.is_check() && is_open && shows_start(tokens, index, end);
            let new = match tokens.mode() {
                _ if !needs_gap => "captures(none)",
                Mode::Regex => "[^,]*captures(none)",
                _ => "{{[^,]*}}captures(none)",
            };
            if end == index + 1 {
                edits.replace(tokens.span(index), new);
            } else {
                remove(tokens, index, edits);
                edits.insert(tokens.span(end - 1).end, format!(" {new}"));
            }
            if tokens.is_wildcard(end) && !tokens.is_joined(end) && end + 1 < tokens.len() {
                // The wildcard may have nothing left to match.
                edits.delete(Span::new(tokens.span(end - 1).end, tokens.span(end).start));
            }
        }
    });
    STEP.retire(document, "nocapture", "captures", |before, _| {
        !before.ends_with(b"_") && !before.ends_with(b"@")
    });
}

/// Deletes the attribute. Wildcards around it become one, which may match nothing.
fn remove(tokens: &Tokens, index: usize, edits: &mut Edits) {
    if !tokens.is_wildcard(index + 1) {
        return remove_token(tokens, index, edits);
    }
    let first = index - usize::from(index > 0 && tokens.is_wildcard(index - 1));
    let any = if tokens.mode() == Mode::Regex { ".*" } else { "{{.*}}" };
    edits.replace(Span::new(tokens.span(first).start, tokens.span(index + 2).start), any);
}

/// The index after the attributes from `start` on that LLVM prints before `captures`, and the wildcards among them.
fn end_of_earlier(tokens: &Tokens, start: usize) -> usize {
    let mut end = printed_position(tokens, start, "captures");
    while tokens.is_wildcard(end) && printed_position(tokens, end + 1, "captures") > end + 1 {
        end = printed_position(tokens, end + 1, "captures");
    }
    end
}

/// Whether text stands right before the place of `captures`, and no wildcard.
fn shows_start(tokens: &Tokens, old: usize, end: usize) -> bool {
    end > old + 1 || !(tokens.starts_line(old) || tokens.is_wildcard(old - 1))
}
