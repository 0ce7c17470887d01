//! FileCheck's regular expressions, which are POSIX extended ones.

use std::fmt::Write;

use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind, meta};

use crate::syntax::{Span, contains};

pub(super) struct Regex {
    compiled: meta::Regex,
    /// Whether it can match past the end of a line.
    pub spans_lines: bool,
}

impl Regex {
    pub fn new(posix: &[u8]) -> Option<Self> {
        // With every match in play, a search ends at the longest.
        let config = meta::Config::new().match_kind(MatchKind::All).utf8_empty(false);
        let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
        let compiled =
            meta::Builder::new().configure(config).syntax(syntax).build(&translate(posix)?);
        Some(Self { compiled: compiled.ok()?, spans_lines: contains(posix, "[:space:]") })
    }

    /// Where the longest match ends that starts with `span` and stays in it.
    pub fn longest(&self, text: &[u8], span: Span) -> Option<usize> {
        let input = Input::new(text).span(span.start..span.end).anchored(Anchored::Yes);
        self.compiled.search_half(&input).map(|end| end.offset())
    }

    pub fn matches(&self, text: &[u8], span: Span) -> bool {
        self.longest(text, span) == Some(span.end)
    }
}

/// POSIX has no escapes but for punctuation, and none at all between brackets.
fn translate(mut posix: &[u8]) -> Option<String> {
    let mut rust = String::new();
    let (mut in_class, mut in_count) = (false, false);
    loop {
        let mut length = 1;
        let literal = match (in_class, posix) {
            (_, []) => return Some(rust),
            (true, [b'[', b':', rest @ ..]) => {
                length = 3 + rest.iter().position(|&byte| byte == b']')?;
                None
            }
            (true, [b']', ..]) => {
                in_class = false;
                None
            }
            (true, [b'-', next, ..]) if *next != b']' && !rust.ends_with(['[', '^']) => None,
            (false, [b'[', rest @ ..]) => {
                length += usize::from(rest.starts_with(b"^"));
                rust += str::from_utf8(&posix[..length]).ok()?;
                // A bracket that comes first closes nothing.
                let has_bracket = posix[length..].starts_with(b"]");
                rust += if has_bracket { r"\]" } else { "" };
                (posix, in_class) = (&posix[length + usize::from(has_bracket)..], true);
                continue;
            }
            (false, [b'\\', escaped, ..]) => {
                length = 2;
                Some(*escaped)
            }
            (false, [b'{', b'0'..=b'9', ..]) => {
                in_count = true;
                None
            }
            (false, [byte, ..]) if in_count => {
                in_count = *byte != b'}';
                None
            }
            (false, [byte, ..]) if b"^$.|()*+?".contains(byte) => None,
            (_, [byte, ..]) => Some(*byte),
        };
        match literal {
            Some(byte) => write!(rust, r"\x{byte:02x}").ok()?,
            None => rust += str::from_utf8(&posix[..length]).ok()?,
        }
        posix = &posix[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn posix_spellings_match_as_in_filecheck() {
        for (posix, text, end) in [
            (r"[[]", "[x", Some(1)),
            (r"[^]\-]+", r"ab\", Some(2)),
            (r"[-a-c[:digit:]]+", "b-7z", Some(3)),
            (r"a|ab", "abc", Some(2)),
            (r"{.*", "{ i8", Some(4)),
            (r"x{2,3}\d", "xxd", Some(3)),
            (r"a$", "ab", None),
        ] {
            let regex = Regex::new(posix.as_bytes()).unwrap();
            assert_eq!(regex.longest(text.as_bytes(), Span::new(0, text.len())), end, "{posix}");
        }
    }
}
