//! The parts of a FileCheck pattern that are not literal text.

use super::Span;
use memchr::memchr2;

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
    pub fn at(text: &[u8], start: usize, limit: usize) -> Option<Self> {
        match &text[start..limit] {
            [b'{', b'{', rest @ ..] => {
                let regex = Span::new(
                    start + 2,
                    start + 2 + rest.windows(2).position(|pair| pair == b"}}")?,
                );
                let span = Span::new(start, regex.end + 2);
                Some(Self { span, name: None, regex: Some(regex) })
            }
            [b'[', b'[', b'[', ..] => None,
            [b'[', b'[', rest @ ..] => {
                let inside = Span::new(start + 2, start + 2 + variable_length(rest)?);
                Some(Self::variable(text, inside))
            }
            _ => None,
        }
    }

    fn variable(text: &[u8], inside: Span) -> Self {
        let mut start = inside.start;
        if text[inside].starts_with(b"#") {
            // A numeric variable may start with a format, as in `[[#%x,NAME:]]`.
            let formatted = text[inside].starts_with(b"#%");
            let comma = text[inside].iter().position(|&byte| byte == b',');
            start += comma.filter(|_| formatted).unwrap_or(0) + 1;
        }
        let rest = Span::new(start, inside.end).trimmed(text);
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
        let name =
            Span::new(rest.start, rest.start + text[rest].iter().take_while(in_name).count());
        let defines = text[name.end..inside.end].starts_with(b":");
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

    /// Whether it is `{{.*}}` or the like, which can stand for many tokens.
    pub fn is_wide(self, text: &[u8]) -> bool {
        let wide =
            |regex: Span| matches!(&text[regex], [b'.', b'*' | b'+'] | [b'.', b'*' | b'+', b'?']);
        self.name.is_none() && self.regex.is_some_and(wide)
    }
}

/// The distance to the closing `]]`, past the brackets and escapes of a regex.
fn variable_length(text: &[u8]) -> Option<usize> {
    let (mut index, mut depth) = (0, 0usize);
    loop {
        match text.get(index..)? {
            [b']', b']', ..] if depth == 0 => return Some(index),
            [b'\\', ..] => index += 1,
            [b'[', ..] => depth += 1,
            [b']', ..] => depth = depth.checked_sub(1)?,
            [] => return None,
            _ => {}
        }
        index += 1;
    }
}

/// The holes of a pattern, from left to right. As for FileCheck, an unclosed one ends the search.
pub(crate) fn holes(text: &[u8], pattern: Span) -> impl Iterator<Item = Hole> + '_ {
    let mut offset = pattern.start;
    std::iter::from_fn(move || {
        loop {
            offset += memchr2(b'[', b'{', &text[offset..pattern.end])?;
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
