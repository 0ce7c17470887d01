//! How each host language writes comments and string literals: a [`StringSyntax`] and a function
//! that reads one literal.

use super::{
    Adjacency, Escapes, FieldSyntax, StringLiteral, StringSyntax, code_end, word_before, word_end,
};
use crate::syntax::{Span, find, line_end};

pub(in crate::hosts) const C: StringSyntax = StringSyntax {
    triggers: *b"\"'///",
    line_comment: "//",
    block_comments: &[("/*", "*/", false)],
    literal: c,
    adjacency: Adjacency::AcrossMacros,
    operators: &["+", "<<"],
    joiners: &[],
    conversions: &[("string(", ")"), ("string{", "}"), ("Twine(", ")"), ("StringRef(", ")")],
    spares_arguments: false,
};

pub(in crate::hosts) const PYTHON: StringSyntax = StringSyntax {
    triggers: *b"\"'###",
    line_comment: "#",
    block_comments: &[],
    literal: python,
    adjacency: Adjacency::WithinStatement,
    operators: &["+"],
    joiners: &[],
    conversions: &[],
    spares_arguments: true,
};

pub(in crate::hosts) const JULIA: StringSyntax = StringSyntax {
    triggers: *b"\"'`##",
    line_comment: "#",
    block_comments: &[("#=", "=#", true)],
    literal: julia,
    adjacency: Adjacency::Never,
    operators: &["*"],
    joiners: &["string"],
    ..PYTHON
};

pub(in crate::hosts) const RUST: StringSyntax = StringSyntax {
    block_comments: &[("/*", "*/", true)],
    literal: rust,
    adjacency: Adjacency::Never,
    operators: &["+"],
    joiners: &["concat!"],
    conversions: &[("String::from(", ")"), ("", ".to_string()"), ("", ".to_owned()")],
    ..C
};

pub(in crate::hosts) const GO: StringSyntax = StringSyntax {
    triggers: *b"\"'`//",
    block_comments: C.block_comments,
    literal: go,
    joiners: &[],
    conversions: &[],
    ..RUST
};

pub(in crate::hosts) const D: StringSyntax = StringSyntax {
    triggers: *b"\"'`/{",
    block_comments: &[("/*", "*/", false), ("/+", "+/", true)],
    literal: d,
    adjacency: Adjacency::Always,
    operators: &["~"],
    ..C
};

/// Enough of Swift, Zig, Kotlin and their like to tell their strings from their comments.
pub(in crate::hosts) const CURLY: StringSyntax =
    StringSyntax { triggers: *b"\"'/\\\\", literal: curly, ..RUST };

/// A literal, or else the offset at which the code goes on.
type LiteralOrResume = Result<StringLiteral, usize>;

/// A literal whose opening quote has been read. Its content starts at `start` and ends before
/// `closer`.
#[derive(Clone, Copy)]
struct OpenLiteral<'a> {
    /// Where its prefix starts.
    from: usize,
    start: usize,
    closer: &'a [u8],
    escapes: Escapes,
    /// Whether a backslash hides the byte after it from the search for the closer.
    skips: bool,
    fields: FieldSyntax,
    spans_lines: bool,
}

impl<'a> OpenLiteral<'a> {
    /// A literal that ends on its line, with the same quote that opens it at `at`.
    fn plain(source: &'a [u8], at: usize, escapes: Escapes) -> Self {
        let closer = &source[at..=at];
        let fields = FieldSyntax::None;
        Self { from: at, start: at + 1, closer, escapes, skips: true, fields, spans_lines: false }
    }

    /// The same, or over lines if the quote is tripled.
    fn plain_or_triple(source: &'a [u8], at: usize, escapes: Escapes) -> Self {
        let plain = Self::plain(source, at, escapes);
        match source[at..].starts_with(&[source[at]; 3]) {
            true => Self { start: at + 3, closer: &source[at..at + 3], spans_lines: true, ..plain },
            false => plain,
        }
    }

    fn raw(from: usize, start: usize, closer: &'a [u8]) -> Self {
        let (escapes, fields) = (Escapes::None, FieldSyntax::None);
        Self { from, start, closer, escapes, skips: false, fields, spans_lines: true }
    }

    /// Finds its end. If it is never closed, the code goes on after all that was searched.
    fn read(self, source: &[u8]) -> LiteralOrResume {
        let mut offset = self.start;
        while !source.get(offset..).ok_or(source.len())?.starts_with(self.closer) {
            offset = match (&source[offset..], self.fields) {
                ([b'\\', b'\r', b'\n', ..], _) if self.skips => offset + 3,
                ([b'\\', b'{', ..], FieldSyntax::Expressions) => offset + 1,
                ([b'\\', ..], _) if self.skips => offset + 2,
                ([b'\n', ..], _) if !self.spans_lines => return Err(offset),
                ([b'{', b'{', ..], FieldSyntax::Expressions) => offset + 2,
                ([b'{', ..], FieldSyntax::Expressions) => {
                    code_end(source, offset).unwrap_or(offset + 1)
                }
                ([b'$', b'(', ..], FieldSyntax::Dollar) => {
                    code_end(source, offset + 1).unwrap_or(offset + 1)
                }
                _ => offset + 1,
            };
        }
        Ok(StringLiteral {
            whole: Span::new(self.from, offset + self.closer.len()),
            content: Span::new(self.start, offset),
            escapes: self.escapes,
            fields: self.fields,
            spans_lines: self.spans_lines,
            in_brackets: false,
        })
    }
}

/// Passes over a character literal, or one byte that starts none, such as a lifetime's apostrophe.
fn skip(source: &[u8], at: usize) -> LiteralOrResume {
    let length = match &source[at..] {
        [b'\'', b'\\', _, rest @ ..] => {
            rest.iter().take(10).position(|&byte| byte == b'\'').map(|end| end + 4)
        }
        [b'\'', rest @ ..] => {
            let width = bstr::decode_utf8(rest).1;
            (rest.get(width) == Some(&b'\'')).then_some(width + 2)
        }
        _ => None,
    };
    Err(at + length.unwrap_or(1))
}

/// Takes in a suffix such as C++'s `sv`.
fn with_suffix(source: &[u8], suffixes: &[&[u8]], mut literal: StringLiteral) -> StringLiteral {
    let end = word_end(source, literal.whole.end);
    if suffixes.contains(&&source[literal.whole.end..end]) {
        literal.whole.end = end;
    }
    literal
}

fn c(source: &[u8], at: usize) -> LiteralOrResume {
    if source[at] != b'"' {
        return skip(source, at);
    }
    let prefix = word_before(source, at);
    let is_encoding = |prefix: &[u8]| matches!(prefix, b"" | b"u8" | b"u" | b"U" | b"L");
    let tag = source[at + 1..].iter().take(17).position(|&byte| byte == b'(');
    let found = match tag.filter(|_| prefix.strip_suffix(b"R").is_some_and(is_encoding)) {
        Some(tag) => {
            let closer = [b")", &source[at + 1..][..tag], b"\""].concat();
            OpenLiteral::raw(at - prefix.len(), at + tag + 2, &closer).read(source)
        }
        None => {
            let from = if is_encoding(prefix) { at - prefix.len() } else { at };
            OpenLiteral { from, ..OpenLiteral::plain(source, at, Escapes::C) }.read(source)
        }
    };
    found.map(|literal| with_suffix(source, &[b"s", b"sv"], literal))
}

fn python(source: &[u8], at: usize) -> LiteralOrResume {
    let is_prefix =
        |word: &&[u8]| word.len() < 3 && word.iter().all(|it| b"rRbBuUfFtT".contains(it));
    let prefix = Some(word_before(source, at)).filter(is_prefix).unwrap_or_default();
    let has = |letters: &[u8]| prefix.iter().any(|letter| letters.contains(letter));
    let escapes = if has(b"rR") { Escapes::None } else { Escapes::Simple };
    let fields = if has(b"fFtT") { FieldSyntax::Expressions } else { FieldSyntax::None };
    OpenLiteral {
        from: at - prefix.len(),
        fields,
        ..OpenLiteral::plain_or_triple(source, at, escapes)
    }
    .read(source)
}

fn julia(source: &[u8], at: usize) -> LiteralOrResume {
    if source[at] == b'\'' {
        return skip(source, at);
    }
    let prefix = word_before(source, at);
    let (escapes, fields) = match prefix {
        b"" => (Escapes::Trimming, FieldSyntax::Dollar),
        _ => (Escapes::BeforeQuotes, FieldSyntax::None),
    };
    let quoted = OpenLiteral::plain_or_triple(source, at, escapes);
    let literal = OpenLiteral { from: at - prefix.len(), fields, spans_lines: true, ..quoted }
        .read(source)?;
    // A command or a regular expression.
    if source[at] == b'`' || prefix == b"r" { Err(literal.whole.end) } else { Ok(literal) }
}

fn rust(source: &[u8], at: usize) -> LiteralOrResume {
    if source[at] != b'"' {
        return skip(source, at);
    }
    let hashes = source[..at].iter().rev().take_while(|&&byte| byte == b'#').count();
    let prefix = word_before(source, at - hashes);
    if matches!(prefix, b"r" | b"br" | b"cr") {
        let closer = [b"\"", &source[at - hashes..at]].concat();
        return OpenLiteral::raw(at - hashes - prefix.len(), at + 1, &closer).read(source);
    }
    let from = at - usize::from(hashes == 0 && matches!(prefix, b"b" | b"c"));
    OpenLiteral { from, spans_lines: true, ..OpenLiteral::plain(source, at, Escapes::Trimming) }
        .read(source)
}

fn go(source: &[u8], at: usize) -> LiteralOrResume {
    match source[at] {
        b'`' => OpenLiteral::raw(at, at + 1, b"`").read(source),
        b'"' => OpenLiteral::plain(source, at, Escapes::Simple).read(source),
        _ => skip(source, at),
    }
}

fn d(source: &[u8], at: usize) -> LiteralOrResume {
    let found = match (word_before(source, at), &source[at..]) {
        (_, [b'`', ..]) => OpenLiteral::raw(at, at + 1, b"`").read(source),
        (b"r", [b'"', ..]) => OpenLiteral::raw(at - 1, at + 1, b"\"").read(source),
        (b"q", [b'"', first, ..]) => {
            let word = &source[at + 1..word_end(source, at + 1)];
            let (start, closer) = match b"([{<".iter().position(|open| open == first) {
                Some(index) => (at + 2, vec![b")]}>"[index], b'"']),
                None if word.is_empty() => (at + 2, vec![*first, b'"']),
                None => (line_end(source, at), [word, b"\""].concat()),
            };
            OpenLiteral::raw(at - 1, start, &closer).read(source)
        }
        (b"q", [b'{', ..]) => token_string(source, at).ok_or(at + 1),
        (_, [b'"', ..]) => {
            OpenLiteral { spans_lines: true, ..OpenLiteral::plain(source, at, Escapes::Simple) }
                .read(source)
        }
        _ => skip(source, at),
    };
    found.map(|literal| with_suffix(source, &[b"c", b"w", b"d"], literal))
}

/// Reads D's `q{...}` if its content starts as IR does. One that holds D is read as code, so that
/// the strings inside it are found.
fn token_string(source: &[u8], open: usize) -> Option<StringLiteral> {
    const STARTS: [&str; 10] =
        ["%", ";", "@\"", "define ", "declare ", "target ", "ret ", "store ", "call ", "fence "];
    let first = source[open + 1..].trim_ascii_start();
    let is_global = first.starts_with(b"@")
        && find(&first[..first.len().min(80)], " = ")
            .is_some_and(|end| !first[..end].contains(&b' '));
    if !is_global && !STARTS.iter().any(|start| first.starts_with(start.as_bytes())) {
        return None;
    }
    let (mut depth, mut quoted) = (0, false);
    let length = source[open..].iter().position(|&byte| {
        quoted ^= byte == b'"';
        depth += i32::from(!quoted && byte == b'{') - i32::from(!quoted && byte == b'}');
        depth == 0
    })?;
    let literal = OpenLiteral::raw(open - 1, open + length, b"}").read(source).ok()?;
    Some(StringLiteral { content: Span::new(open + 1, open + length), ..literal })
}

fn curly(source: &[u8], at: usize) -> LiteralOrResume {
    match &source[at..] {
        [b'"', ..] => OpenLiteral::plain_or_triple(source, at, Escapes::Simple).read(source),
        [b'\\', b'\\', ..] => OpenLiteral::raw(at, at + 2, b"\n").read(source),
        _ => skip(source, at),
    }
}
