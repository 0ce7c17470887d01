//! Bytes to tokens. Any input lexes, and its tokens join back to it.

use super::holes::hole_end;
use super::plain::plain_token;
use super::search::name_length;
use super::{Bracket, Hole, Kind, Span, Token, find, find_any, is_type_keyword};

/// How to read a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// IR as LLVM reads it.
    Ir,
    /// A FileCheck pattern: `[[..]]` and `{{..}}` are tokens or parts of names, and `;` is text.
    Pattern,
    /// A regular expression that matches IR: `\*` is a star, and `*` is not.
    Regex,
}

/// Yields every token of a region, white space and comments included.
pub struct Lexer<'a> {
    source: &'a [u8],
    /// The text up to the end of the region.
    text: &'a [u8],
    offset: usize,
    mode: Mode,
    /// Cleared by an unclosed hole, so that a line of them is not searched again for each.
    reads_holes: bool,
}

impl<'a> Lexer<'a> {
    /// Reads `region` of `text`. Spans count from the start of `text`, which must be under 4 GiB.
    pub fn new(text: &'a [u8], region: Span, mode: Mode) -> Self {
        Self {
            source: text,
            text: &text[..region.end],
            offset: region.start,
            mode,
            reads_holes: mode == Mode::Pattern,
        }
    }

    /// Whether a `[[` or `{{` so far was never closed.
    pub(super) fn met_unclosed_hole(&self) -> bool {
        self.mode == Mode::Pattern && !self.reads_holes
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.offset..]
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.offset += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    fn take(&mut self, length: usize, kind: Kind) -> Kind {
        self.offset += length;
        kind
    }

    /// The hole that starts here, if one does.
    #[inline(always)]
    fn hole(&mut self) -> Option<Span> {
        let opens = matches!(self.rest(), [b'{', b'{', ..] | [b'[', b'[', ..]);
        if !self.reads_holes || !opens || self.rest().starts_with(b"[[[") {
            return None;
        }
        let end = hole_end(self.text, self.offset);
        self.reads_holes = end.is_some();
        Some(Span::new(self.offset, end?))
    }

    /// Skips the rest of a name, in which a pattern may have holes.
    fn skip_name(&mut self) {
        self.skip_name_bytes();
        while let Some(hole) = self.hole() {
            if escaped_bracket(&self.text[hole]).is_some() {
                return;
            }
            self.offset = hole.end;
            self.skip_name_bytes();
            // In `%x{{.*}}i8*` the wildcard spans tokens, and a type follows it.
            if Hole::is_wildcard(&self.text[hole])
                && is_type_keyword(&self.text[hole.end..self.offset])
            {
                self.offset = hole.end;
                return;
            }
        }
    }

    fn skip_name_bytes(&mut self) {
        self.offset += name_length(self.rest());
        if self.mode == Mode::Regex {
            self.skip_escaped_dots();
        }
    }

    fn skip_escaped_dots(&mut self) {
        while let [b'\\', b'.', ..] = self.rest() {
            self.offset += 2;
            self.offset += name_length(self.rest());
        }
        // The dot of a following `.*` is no part of the name.
        let wildcard = self.text[..self.offset].ends_with(b".") && self.rest().starts_with(b"*");
        self.offset -= usize::from(wildcard);
    }

    /// Skips a string from its opening quote, unless it is never closed.
    fn skip_string(&mut self) -> bool {
        let start = self.offset;
        self.offset += 1;
        while let Some(found) = find_any(self.rest(), b"\"{[") {
            self.offset += found;
            if self.text[self.offset] == b'"' {
                self.offset += 1;
                return true;
            }
            self.offset = self.hole().map_or(self.offset + 1, |hole| hole.end);
        }
        self.offset = start;
        false
    }

    fn sigil(&mut self, kind: Kind) -> Kind {
        self.offset += 1;
        if self.mode == Mode::Ir && self.rest().first().is_some_and(u8::is_ascii_digit) {
            self.skip_while(|byte| byte.is_ascii_digit());
        } else if !(self.rest().starts_with(b"\"") && self.skip_string()) {
            self.skip_name();
        }
        while kind == Kind::Metadata && self.rest().starts_with(b"\\") {
            self.offset += 1;
            self.skip_name();
        }
        kind
    }

    fn or_label(&mut self, kind: Kind) -> Kind {
        match self.rest() {
            [b':', ..] => self.take(1, Kind::Label),
            _ => kind,
        }
    }

    fn word(&mut self) -> Kind {
        let start = self.offset;
        self.offset += 1;
        self.skip_name_bytes();
        self.offset = self.offset.max(start + 1);
        if self.mode == Mode::Ir && !self.rest().starts_with(b":") {
            self.offset = start + first_of_run_together(&self.text[start..self.offset]);
        }
        let word = &self.text[start..self.offset];
        match word {
            b"c" if self.rest().starts_with(b"\"") && self.skip_string() => return Kind::String,
            b"..." => return self.or_label(Kind::Ellipsis),
            b"i" | [b'l', b'l', b'v', b'm', b'.', ..] => self.skip_name(),
            [b'0'..=b'9', ..]
            | [b'-' | b'+', b'0'..=b'9', ..]
            | [b'u' | b's' | b'f', b'0', b'x', ..] => {
                if matches!(word, [.., b'e' | b'E']) && self.rest().starts_with(b"+") {
                    self.offset += 1;
                    self.skip_while(|byte| byte.is_ascii_digit());
                }
                return self.or_label(Kind::Number);
            }
            [b'$', ..] => return self.or_label(Kind::Comdat),
            _ => {}
        }
        self.or_label(Kind::Word)
    }

    fn comment(&mut self) -> Kind {
        let line = &self.rest()[..find_any(self.rest(), b"\n").unwrap_or(self.rest().len())];
        self.take(line.strip_suffix(b"\r").unwrap_or(line).len(), Kind::Comment)
    }

    fn opening(&mut self, bracket: Bracket) -> Kind {
        let Some(hole) = self.hole() else {
            return self.take(1, Kind::Open(bracket));
        };
        // FileCheck reads `{{{.*}}}` as the regex `{.*` and a brace: a struct of anything.
        if self.rest().starts_with(b"{{{") && self.text.get(hole.end) == Some(&b'}') {
            return self.take(1, Kind::Open(bracket));
        }
        let kind = escaped_bracket(&self.text[hole]).unwrap_or(Kind::Hole);
        self.take(hole.len(), kind)
    }

    /// The tokens that a regular expression spells differently.
    fn regex_token(&mut self) -> Option<Kind> {
        // The shell may have doubled the backslash.
        let escapes = self.rest().iter().take(2).take_while(|&&byte| byte == b'\\').count();
        Some(match (escapes, &self.rest()[escapes..]) {
            (0, [b'.', b'*' | b'+', ..]) => self.take(2, Kind::Hole),
            (0, [b'[', b'*', b']', ..]) => self.take(3, Kind::Star),
            (0, [b'*' | b'"', ..]) => self.take(1, Kind::Other),
            (1.., [b'*', ..]) => self.take(escapes + 1, Kind::Star),
            (1.., [byte, ..]) => self.take(escapes + 1, bracket(*byte).unwrap_or(Kind::Other)),
            _ => return None,
        })
    }

    /// Calls `found` for each token that is neither white space nor a comment.
    #[inline(always)]
    pub(super) fn for_each_significant(&mut self, mut found: impl FnMut(Token)) {
        // The short cut looks past the region's end, and the lexer checks where it stops.
        let source = if self.mode == Mode::Regex { &[][..] } else { self.source };
        let (mut start, limit) = (self.offset, self.text.len());
        loop {
            // Nearly every gap is one blank.
            start += usize::from(source.get(start) == Some(&b' '));
            if start >= limit {
                return;
            }
            let plain = source.get(start..).and_then(<[u8]>::first_chunk).and_then(plain_token);
            let (kind, end) = match plain {
                Some((kind, length)) if start + length <= limit => (kind, start + length),
                _ => {
                    self.offset = start;
                    (self.kind(), self.offset)
                }
            };
            if !matches!(kind, Kind::Space | Kind::Comment) {
                found(Token::new(kind, start, end));
            }
            start = end;
        }
    }

    #[inline(never)]
    fn kind(&mut self) -> Kind {
        if self.mode == Mode::Regex
            && let Some(kind) = self.regex_token()
        {
            return kind;
        }
        match self.rest() {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => {
                self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
                Kind::Space
            }
            [sigil @ (b'%' | b'@' | b'!' | b'#'), ..] | [sigil @ b'$', b'"', ..] => {
                self.sigil(match sigil {
                    b'%' => Kind::Local,
                    b'@' => Kind::Global,
                    b'!' => Kind::Metadata,
                    b'#' => Kind::Hash,
                    _ => Kind::Comdat,
                })
            }
            [b',', ..] => self.take(1, Kind::Comma),
            [b'=', ..] => self.take(1, Kind::Equals),
            [b'*', ..] => self.take(1, Kind::Star),
            [b'[', ..] => self.opening(Bracket::Square),
            [b'{', ..] => self.opening(Bracket::Curly),
            [b';', ..] if self.mode == Mode::Ir => self.comment(),
            [b'/', b'*', rest @ ..] if self.mode == Mode::Ir => {
                let length = find(rest, "*/").map_or(rest.len(), |end| end + 2);
                self.take(length + 2, Kind::Comment)
            }
            [b'"', ..] => match self.skip_string() {
                true => self.or_label(Kind::String),
                false => self.take(1, Kind::Other),
            },
            [b'+' | b'-', rest @ ..] if let Some(length) = special_float(rest) => {
                self.take(length + 1, Kind::Number)
            }
            // The arrow of MLIR's function types closes no bracket.
            [b'-', b'>', ..] => self.take(2, Kind::Other),
            [b'+', b'0'..=b'9', ..]
            | [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'$' | b'.' | b'_', ..] => {
                self.word()
            }
            [0xEF, 0xBB, 0xBF, ..] => self.take(3, Kind::Space),
            rest => self.take(1, bracket(rest[0]).unwrap_or(Kind::Other)),
        }
    }
}

/// The length of the `inf`, `qnan`, `nan(0x1)` or `snan(0x1)` after a sign, as LLVM 23 prints them.
fn special_float(rest: &[u8]) -> Option<usize> {
    let (word, after) = rest.split_at(name_length(rest));
    match (word, after.strip_prefix(b"(0x")) {
        (b"inf" | b"qnan", _) if !after.starts_with(b":") => Some(word.len()),
        (b"nan" | b"snan", Some(payload)) => {
            let digits = payload.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            (payload.get(digits) == Some(&b')')).then_some(word.len() + "(0x)".len() + digits)
        }
        _ => None,
    }
}

/// The length of the first token in a run of name bytes that LLVM reads as two: `i16-1`, `8xi8`.
fn first_of_run_together(run: &[u8]) -> usize {
    let digits =
        |from: usize| from + run[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    match run {
        [b'i', b'0'..=b'9', ..] => digits(1),
        [b'1'..=b'9', ..] if run.get(digits(0)) == Some(&b'x') => digits(0),
        [b'x', b'i', b'0'..=b'9', ..] | b"xfloat" | b"xdouble" | b"xhalf" | b"xptr" => 1,
        _ => run.len(),
    }
}

fn bracket(byte: u8) -> Option<Kind> {
    Some(match byte {
        b'(' => Kind::Open(Bracket::Round),
        b')' => Kind::Close(Bracket::Round),
        b'[' => Kind::Open(Bracket::Square),
        b']' => Kind::Close(Bracket::Square),
        b'{' => Kind::Open(Bracket::Curly),
        b'}' => Kind::Close(Bracket::Curly),
        b'<' => Kind::Open(Bracket::Angle),
        b'>' => Kind::Close(Bracket::Angle),
        _ => return None,
    })
}

/// Patterns write `{{\[}}` or `{{[[]}}` where a plain bracket would start a hole.
fn escaped_bracket(hole: &[u8]) -> Option<Kind> {
    match hole {
        [b'{', b'{', b'\\', byte, b'}', b'}'] | [b'{', b'{', b'[', byte, b']', b'}', b'}'] => {
            bracket(*byte)
        }
        _ => None,
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let start = self.offset;
        (start < self.text.len()).then(|| {
            let kind = self.kind();
            Token::new(kind, start, self.offset)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, mode: Mode) -> String {
        let tokens = Lexer::new(text.as_bytes(), Span::new(0, text.len()), mode);
        let parts: Vec<_> = tokens
            .filter(|token| token.kind != Kind::Space)
            .map(|token| &text[token.span().start..token.span().end])
            .collect();
        parts.join("|")
    }

    #[test]
    fn strings_and_comments_are_single_tokens() {
        let text = "x: @\"a b\" = c\"i8*;\" -1.0e+3 {{i8*}} ; i8*\r\n";
        assert_eq!(split(text, Mode::Ir), "x:|@\"a b\"|=|c\"i8*;\"|-1.0e+3|{|{|i8|*|}|}|; i8*");
    }

    #[test]
    fn holes_join_names_but_not_types() {
        let text = "%s.{{.*}}* i[[#N]] define{{.*}} %a{{.*}}i8* [[T]]*";
        let expected = "%s.{{.*}}|*|i[[#N]]|define|{{.*}}|%a{{.*}}|i8|*|[[T]]|*";
        assert_eq!(split(text, Mode::Pattern), expected);
    }

    #[test]
    fn a_regex_escapes_its_stars() {
        assert_eq!(split(r"load.*i8\* x*", Mode::Regex), r"load|.*|i8|\*|x|*");
    }
}
