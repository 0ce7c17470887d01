//! Keeps copied output from being taken for an instruction to lit, FileCheck or a compiler.

use bstr::ByteSlice;

use crate::checks::{PartKind, Pattern};
use crate::syntax::Edits;
use crate::testfile::find_directives;

/// These count wherever they stand on a line of a test. The last byte of each is written as a regex.
const KEYWORDS: &[&str] = &[
    "RUN:",
    "XFAIL:",
    "REQUIRES:",
    "UNSUPPORTED:",
    "ALLOW_RETRIES:",
    "DEFINE:",
    "END.",
    "UTC_ARGS:",
    "irmigrate:",
    // Clang's `-verify` and MLIR's `--verify-diagnostics`.
    "expected-",
    // The end of a comment that the check may stand in.
    "*/",
];

/// `pattern`, with each keyword and each directive of `prefixes` in its text broken up.
/// What the check had before, in `written`, has done no harm and stays.
pub(super) fn inert(pattern: &Pattern, prefixes: &[Vec<u8>], written: &[u8]) -> Vec<u8> {
    let text = pattern.text;
    let is_new = |word: &[u8]| !written.contains_str(word);
    let keywords = KEYWORDS.iter().filter(|keyword| is_new(keyword.as_bytes()));
    let mut ends: Vec<usize> =
        keywords.flat_map(|it| text.find_iter(it).map(|at| at + it.len())).collect();
    let mut from = 0;
    while let Some(directive) = {
        let rest = &text[from..];
        find_directives(rest, &[], |it| prefixes.iter().position(|own| *own == rest[it.name])).pop()
    } {
        let name = from + directive.name.start;
        from = name + text[name..].find_byte(b':').unwrap_or_default() + 1;
        ends.extend(is_new(&text[name..from]).then_some(from));
    }
    // In C, it would draw the next line into the comment.
    ends.extend((text.ends_with(b"\\") && !written.ends_with(b"\\")).then_some(text.len()));
    ends.sort_unstable();
    ends.dedup();

    let mut edits = Edits::new();
    let is_text = |at: usize| {
        pattern.parts.iter().any(|it| matches!(it.kind, PartKind::Literal) && it.span.contains(at))
    };
    for last in ends.into_iter().map(|end| end - 1).filter(|&at| is_text(at)) {
        let regex = match text[last] {
            b'.' => r"\.",
            b'\\' => r"\\",
            b':' => ":",
            b'/' => "/",
            _ => "-",
        };
        edits.replace(crate::syntax::Span::new(last, last + 1), format!("{{{{{regex}}}}}"));
    }
    edits.render(text, pattern.span)
}
