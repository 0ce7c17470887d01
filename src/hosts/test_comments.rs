//! Finds the RUN lines and checks that make a file a test, whatever its language's style of
//! comment.

use crate::ir::Opcode;
use crate::syntax::{Span, contains, line_end, lines};
use bstr::ByteSlice;
use memchr::{memchr_iter, memmem};

const SUFFIXES: [&str; 6] = ["-NEXT", "-SAME", "-EMPTY", "-NOT", "-DAG", "-LABEL"];
const BLOCK_COMMENTS: [(&str, &str); 6] =
    [("/*", "*/"), ("/+", "+/"), ("(*", "*)"), ("{-", "-}"), ("#=", "=#"), ("--[[", "]]")];

/// A keyword that stands further than this many bytes into its line does not count.
const LONGEST_LEAD: usize = 400;

/// A line on which a keyword such as `RUN:` starts a comment.
pub(super) struct CommentLine<'a> {
    /// Where the line starts.
    pub start: usize,
    pub is_indented: bool,
    /// The mark of its comment, which is empty if there is none.
    pub leader: &'a [u8],
    /// Whether code stands before the comment.
    pub trails: bool,
}

impl<'a> CommentLine<'a> {
    /// Reads the line up to the keyword at `at`. None if the keyword is in the middle of a
    /// sentence, a quotation or another comment.
    fn before(text: &'a [u8], at: usize) -> Option<Self> {
        let near = at.saturating_sub(LONGEST_LEAD);
        let start = text[near..at]
            .rfind_byte(b'\n')
            .map(|end| near + end + 1)
            .or((near == 0).then_some(0))?;
        let lead = text[start..at].strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text[start..at]);
        let is_indented = lead.first().is_some_and(u8::is_ascii_whitespace);
        let lead = lead.trim_ascii();
        let is_mark = |byte: &&u8| b";/#!*-%@<({[=+.:~".contains(byte);
        let marks = lead.iter().rev().take_while(is_mark).count();
        let (code, leader) = match lead {
            b"C" | b"c" | b"REM" | b"rem" | b"dnl" => (&lead[..0], lead),
            _ => lead.split_at(lead.len() - marks),
        };
        let code = code.trim_ascii();
        let trails = !code.is_empty() && code != b"/*";
        let starts = |marks: &[&str], text: &[u8]| marks.iter().any(|it| text.starts_with_str(it));
        let ends = |marks: &[&str]| marks.iter().any(|it| leader.ends_with_str(it));
        let is_comment = match trails {
            true => {
                ends(&["//", "/*", "#", ";", "!", "--"])
                    && !starts(&["//", "# ", ";", "*", "!", ">"], code)
            }
            false => !starts(&["+", "-;", "-/", "-#", "[", ":"], leader) && leader != b"-",
        };
        is_comment.then_some(Self { start, is_indented, leader, trails })
    }
}

/// The lines on which lit would find a command.
pub(super) fn run_lines(text: &[u8]) -> impl Iterator<Item = CommentLine<'_>> {
    memmem::find_iter(text, "RUN:").filter_map(|at| {
        // Outside a comment, `RUN:` may be a label or a key of YAML. A substitution such as `%s`
        // settles it.
        let substitutes = || {
            let rest = &text[at..line_end(text, at)];
            rest.array_windows().any(|[sign, name]| *sign == b'%' && name.is_ascii_alphabetic())
        };
        CommentLine::before(text, at).filter(|line| !line.leader.is_empty() || substitutes())
    })
}

/// A word and a colon that start a comment or a line, and so may be a FileCheck directive.
pub(super) struct CheckComment<'a> {
    pub prefix: &'a [u8],
    pub line: CommentLine<'a>,
    /// Whether only a check is spelled like this: it starts with `CHECK`, or has a suffix such as
    /// `-NEXT`.
    pub is_certain: bool,
    /// Where its pattern starts.
    pub pattern: usize,
}

/// The word before the colon at `colon`, without any suffix of FileCheck's, and whether it had one.
pub(super) fn prefix_before(text: &[u8], colon: usize) -> (Span, bool) {
    let head = text[..colon].strip_suffix(b"{LITERAL}").unwrap_or(&text[..colon]);
    let in_prefix = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let start = head.len() - head.iter().rev().take_while(in_prefix).count();
    let start = start + head[start..].iter().take_while(|&&byte| byte == b'-').count();
    let word = &head[start..];
    let counted = || word.trim_end_with(|it| it.is_ascii_digit()).strip_suffix(b"-COUNT-");
    let prefix = SUFFIXES.iter().find_map(|it| word.strip_suffix(it.as_bytes())).or_else(counted);
    (Span::new(start, start + prefix.unwrap_or(word).len()), prefix.is_some())
}

/// Everything that may be a check: its prefix is in capitals, or it has a suffix.
pub(super) fn checks(text: &[u8]) -> impl Iterator<Item = CheckComment<'_>> {
    memchr_iter(b':', text).filter_map(|colon| {
        let last = *text[..colon].last()?;
        let may_be = last.is_ascii_uppercase() || last.is_ascii_digit() || last == b'}';
        let (span, has_suffix) = may_be.then(|| prefix_before(text, colon))?;
        let prefix = &text[span];
        let is_certain = has_suffix && !prefix.is_empty()
            || prefix
                .strip_prefix(b"CHECK")
                .is_some_and(|rest| !matches!(rest, b"SUM" | b"ED" | b"S"));
        let is_path = text.get(colon + 1) == Some(&b':');
        let line =
            CommentLine::before(text, span.start).filter(|_| !is_path && !prefix.is_empty())?;
        Some(CheckComment { prefix, line, is_certain, pattern: colon + 1 })
    })
}

/// The certain checks of a source file, which stand in its comments.
pub(super) fn checks_in_comments(text: &[u8]) -> impl Iterator<Item = CheckComment<'_>> {
    let (mut searched, mut open) = (0, [false; BLOCK_COMMENTS.len()]);
    checks(text).filter(|check| check.is_certain).filter(move |check| {
        if !check.line.leader.is_empty() {
            return true;
        }
        let stretch = &text[searched..check.line.start];
        for (open, (opener, closer)) in open.iter_mut().zip(BLOCK_COMMENTS) {
            match (stretch.rfind(opener), stretch.rfind(closer)) {
                (None, None) => {}
                // `(*` also starts many an expression of C.
                (Some(at), _)
                    if opener == "(*"
                        && !stretch.get(at + 2).is_some_and(u8::is_ascii_whitespace) => {}
                (opened, closed) => *open = opened > closed,
            }
        }
        searched = check.line.start;
        open.contains(&true)
    })
}

/// Whether a check of `text` expects an instruction, a definition or a typed argument.
pub(super) fn checks_ir(text: &[u8]) -> bool {
    checks(text).filter(|check| check.is_certain).any(|check| {
        let pattern = &text[check.pattern..line_end(text, check.pattern)];
        let mut words = pattern.fields_with(|it| !it.is_ascii_alphanumeric() && it != '_');
        let has_keyword = words.any(|word| {
            matches!(word, b"define" | b"declare" | b"global") || Opcode::of(word).is_some()
        });
        let mut words = pattern.fields_with(|it| !it.is_ascii_alphanumeric() && it != '_');
        has_keyword && (contains(pattern, "@") || words.any(crate::syntax::is_type_keyword))
    })
}

/// Whether `text` has a line of prose that no comment mark starts.
pub(super) fn has_sentence(text: &[u8]) -> bool {
    lines(text, Span::new(0, text.len())).any(|line| {
        let line = text[line].trim_ascii();
        let is_word = |word: &&[u8]| {
            word.trim_end_with(|it| ",.:".contains(it)).iter().all(u8::is_ascii_alphabetic)
        };
        let words = line.fields_with(|it| it == ' ').filter(is_word).count();
        line.first().is_some_and(u8::is_ascii_alphabetic)
            && !line.iter().any(|byte| b"{};=%".contains(byte))
            && !["REQUIRES:", "UNSUPPORTED:", "XFAIL:", "REM ", "C "]
                .iter()
                .any(|it| line.starts_with_str(it))
            && (words >= 4
                || words >= 2 && line[0].is_ascii_uppercase() && matches!(line, [.., b':' | b'.']))
    })
}

/// Whether `text` holds the header of a patch's hunk.
pub(super) fn has_hunk(text: &[u8]) -> bool {
    text.starts_with(b"@@ -") || contains(text, "\n@@ -") || contains(text, "\n***************\n")
}
