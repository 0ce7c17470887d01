//! The parts of a FileCheck pattern that are not literal text.

use super::{Span, find, find_any};

/// By byte, whether it may be part of a variable's name.
const IN_VARIABLE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'$' | b'_');
        byte += 1;
    }
    table
};

/// A `{{regex}}`, a `[[NAME]]`, a `[[NAME:regex]]` or a `[[#numeric]]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hole {
    pub span: Span,
    /// The variable that it defines or uses.
    pub name: Option<Span>,
    /// What it matches, unless it only uses a variable.
    pub regex: Option<Span>,
}

impl Hole {
    /// Reads the hole that starts at `start` and ends by `limit`, as FileCheck would.
    #[inline]
    pub fn at(text: &[u8], start: usize, limit: usize) -> Option<Self> {
        let span = Span::new(start, hole_end(&text[..limit], start)?);
        let inside = Span::new(start + 2, span.end - 2);
        Some(match text[start] {
            b'{' => Self { span, name: None, regex: Some(inside) },
            _ => Self::variable(text, inside),
        })
    }

    fn variable(text: &[u8], inside: Span) -> Self {
        let mut start = inside.start;
        if text[start] == b'#' {
            // A numeric variable may start with a format, as in `[[#%x,NAME:]]`.
            let formatted = text[inside].starts_with(b"#%");
            let comma = text[inside].iter().position(|&byte| byte == b',');
            start += comma.filter(|_| formatted).unwrap_or(0) + 1;
        }
        start = inside.end - text[start..inside.end].trim_ascii_start().len();
        // The closing brackets end it, if nothing else does.
        let length = text[start..].iter().position(|&byte| !IN_VARIABLE[usize::from(byte)]);
        let name = Span::new(start, start + length.unwrap_or(0));
        let defines = text[name.end] == b':';
        Self {
            span: Span::new(inside.start - 2, inside.end + 2),
            name: Some(name).filter(|name| !name.is_empty()),
            regex: defines.then(|| Span::new(name.end + 1, inside.end)),
        }
    }

    /// Whether it gives a variable its value.
    pub fn defines(self) -> bool {
        self.name.is_some() && self.regex.is_some()
    }

    /// Whether a hole's text is `{{.*}}` or the like, which can stand for many tokens.
    pub fn is_wildcard(written: &[u8]) -> bool {
        matches!(written, b"{{.*}}" | b"{{.+}}" | b"{{.*?}}" | b"{{.+?}}")
    }
}

/// The offset after the hole that starts at `start`. A variable's regex may have brackets and escapes.
#[inline]
pub(super) fn hole_end(text: &[u8], start: usize) -> Option<usize> {
    let (mut offset, mut depth) = (start + 2, 0usize);
    match &text[start..] {
        [b'{', b'{', b'.', b'*', b'}', b'}', ..] => return Some(start + "{{.*}}".len()),
        [b'{', b'{', rest @ ..] => return Some(offset + find(rest, "}}")? + 2),
        [b'[', b'[', b'[', ..] => return None,
        [b'[', b'[', ..] => {}
        _ => return None,
    }
    loop {
        offset += find_any(text.get(offset..)?, b"[]\\")?;
        match text[offset..] {
            [b']', b']', ..] if depth == 0 => return Some(offset + 2),
            [b'\\', ..] => offset += 1,
            [b'[', ..] => depth += 1,
            _ => depth = depth.checked_sub(1)?,
        }
        offset += 1;
    }
}

/// A regex that matches just `literal`.
pub(crate) fn as_regex(literal: &[u8]) -> Vec<u8> {
    let escape =
        |&byte: &u8| b"\\.*+?()[]{}|^$".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    literal.iter().flat_map(escape).collect()
}

/// The holes of a pattern, from left to right. As for FileCheck, an unclosed one ends the search.
pub(crate) fn holes(text: &[u8], pattern: Span) -> impl Iterator<Item = Hole> + '_ {
    let mut offset = pattern.start;
    std::iter::from_fn(move || {
        loop {
            offset += find_any(&text[offset..pattern.end], b"[{")?;
            match &text[offset..pattern.end] {
                [b'[', b'[', b'[', ..] => offset += 1,
                [b'[', b'[', ..] | [b'{', b'{', ..] => {
                    let hole = Hole::at(text, offset, pattern.end)?;
                    offset = hole.span.end;
                    return Some(hole);
                }
                _ => offset += 1,
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_regexes_are_found() {
        let text: &[u8] = b"[[A:%[a-z]*]] [[[B]], {{x}}] [[#%u,N:]] [[#N+1]] [[@LINE+1]] [[open";
        let part = |span: Option<Span>| span.map(|span| str::from_utf8(&text[span]).unwrap());
        let found: Vec<_> = holes(text, Span::new(0, text.len()))
            .map(|hole| (part(hole.name), part(hole.regex)))
            .collect();
        let expected = [
            (Some("A"), Some("%[a-z]*")),
            (Some("B"), None),
            (None, Some("x")),
            (Some("N"), Some("")),
            (Some("N"), None),
            (None, None),
        ];
        assert_eq!(found, expected);
    }
}
