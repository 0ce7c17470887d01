//! The checks of an expected error. The parser quotes the input as it is written, while the verifier
//! prints the code as LLVM has read it.

use crate::document::{Document, Origin, Piece};
use crate::syntax::{Span, contains, is_name_byte, line_around};
use crate::testfile::Reading;

/// Shorter words, such as `ptr` and `i32`, are in any message.
const SHORTEST_SUBJECT: usize = 6;

/// Whether a check shows code as LLVM prints it. LLVM may leave the call of an intrinsic that is
/// wrong on purpose as it is, so that does not count.
pub(super) fn shows_printed_code(document: &Document, piece: &Piece) -> bool {
    let Origin::Check(index) = piece.origin else { return piece.reading == Reading::Ir };
    let (text, directives) = (document.text(), &document.checks().directives);
    let pattern = |at: usize| directives.get(at).map_or(&b""[..], |it| &text[it.pattern]);
    let is_parsers = |at: usize| contains(pattern(at), "error:") || contains(pattern(at), "@LINE");
    let is_quoted = is_parsers(index)
        || index.checked_sub(1).is_some_and(is_parsers)
        || pattern(index + 1).contains(&b'^');
    let own = pattern(index);
    piece.reading == Reading::Ir
        || !is_quoted
            && !contains(own, "llvm.")
            && !own.contains(&b'\'')
            && own.iter().any(|it| b"%@".contains(it))
}

/// The word at `span` of the input, or the intrinsic that its line calls, if a message names it.
pub(super) fn named_in_error<'a>(document: &'a Document, span: Span) -> Option<&'a [u8]> {
    let text = document.text();
    let words = |span: Span| text[span].split(|&byte| !is_name_byte(byte));
    let intrinsics =
        words(line_around(text, span.start)).filter_map(|it| it.strip_prefix(b"llvm."));
    // A message may leave out the types in a name, and write `masked_load` for `masked.load`.
    let stems = intrinsics.flat_map(|name| {
        let ends = memchr::memchr_iter(b'.', name).chain([name.len()]);
        ends.map(move |end| &name[..end])
            .filter(|stem| stem.len() == name.len() || stem.contains(&b'.'))
    });
    let plain = |text: &[u8]| -> Vec<u8> {
        text.iter().map(|&it| if it == b'_' { b'.' } else { it }).collect()
    };
    let checks = (0..document.checks().directives.len()).map(|index| document.check_piece(index));
    let messages: Vec<_> = checks
        .filter(|it| !shows_printed_code(document, it))
        .map(|it| plain(&text[it.span]))
        .collect();
    let is_named = |subject: &&[u8]| {
        let subject = plain(subject);
        subject.len() >= SHORTEST_SUBJECT
            && messages.iter().any(|it| memchr::memmem::find(it, &subject).is_some())
    };
    words(span).chain(stems).find(is_named)
}
