//! What a directive's pattern consists of.

use super::{Numeric, PatternError, Regex};
use crate::syntax::{Hole, Mode, Span, contains, holes};

/// Literal text, regexes and variables, with their places in `text`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pattern<'a> {
    /// The whole file, or whatever else the pattern stands in.
    pub text: &'a [u8],
    /// All of it.
    pub span: Span,
    /// They cover `span` without a gap.
    pub parts: Vec<Part>,
    /// The value of `@LINE`; none on a command line.
    pub(crate) line: Option<usize>,
}

/// A stretch of literal text, or one hole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// As written, with its brackets.
    pub span: Span,
    /// What it is.
    pub kind: PartKind,
}

/// What a part of a pattern is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PartKind {
    /// Text that matches itself.
    Literal,
    /// `{{regex}}`, with what stands between the braces.
    Regex(Span),
    /// `[[NAME:regex]]`.
    Definition {
        /// The variable.
        name: Span,
        /// What it matches.
        regex: Span,
    },
    /// `[[NAME]]`, with the name.
    Use(Span),
    /// `[[#...]]` or `[[@LINE...]]`.
    Numeric(Box<Numeric>),
}

impl<'a> Pattern<'a> {
    /// Reads `span` of `text`.
    pub(crate) fn parse(text: &'a [u8], span: Span) -> Result<Self, PatternError> {
        let mut parts = Vec::new();
        let mut offset = span.start;
        for hole in holes(text, span) {
            parts.extend(Part::literal(Span::new(offset, hole.span.start)));
            parts.push(Part { span: hole.span, kind: PartKind::of(text, hole)? });
            offset = hole.span.end;
        }
        let rest = Span::new(offset, span.end);
        if contains(&text[rest], "{{") || contains(&text[rest], "[[") {
            return Err(PatternError::Invalid("a `[[` or `{{` is never closed"));
        }
        parts.extend(Part::literal(rest));
        Ok(Self { text, span, parts, line: None })
    }

    /// Reads a pattern that is lexed in `mode`. Only FileCheck's has holes.
    pub(crate) fn read(text: &'a [u8], span: Span, mode: Mode) -> Result<Self, PatternError> {
        if mode == Mode::Pattern { Self::parse(text, span) } else { Ok(Self::literal(text, span)) }
    }

    /// Reads all of `text`.
    pub(crate) fn of(text: &'a [u8]) -> Result<Self, PatternError> {
        Self::parse(text, Span::new(0, text.len()))
    }

    /// Takes `span` as it is, as `{LITERAL}` does.
    pub(crate) fn literal(text: &'a [u8], span: Span) -> Self {
        Self { text, span, parts: Vec::from_iter(Part::literal(span)), line: None }
    }

    /// Takes all of `text` for one regex.
    pub(crate) fn regex(text: &'a [u8]) -> Self {
        let span = Span::new(0, text.len());
        Self { text, span, parts: vec![Part { span, kind: PartKind::Regex(span) }], line: None }
    }

    /// The names of the variables that it defines.
    pub fn defined(&self) -> impl Iterator<Item = &'a [u8]> {
        self.parts.iter().filter_map(|part| Some(&self.text[part.defined()?]))
    }

    /// The ways to write it without alternatives, as far as there are few. A NUL stands for any other hole.
    pub(crate) fn spellings(&self) -> Vec<Vec<u8>> {
        const MOST: usize = 64;
        let mut spellings = vec![Vec::new()];
        for part in &self.parts {
            let endings = match part.kind {
                PartKind::Literal => Some(vec![self.text[part.span].to_vec()]),
                PartKind::Regex(regex) | PartKind::Definition { regex, .. } => {
                    Regex::texts(&self.text[regex]).filter(|it| it.len() * spellings.len() <= MOST)
                }
                _ => None,
            };
            match endings.as_deref().unwrap_or(&[vec![0]]) {
                [ending] => spellings.iter_mut().for_each(|it| it.extend(ending)),
                endings => {
                    let with = |start: &Vec<u8>| {
                        Vec::from_iter(endings.iter().map(|end| [&start[..], end].concat()))
                    };
                    spellings = spellings.iter().flat_map(with).collect();
                }
            }
        }
        spellings
    }

    /// Whether it defines or uses a variable.
    pub(crate) fn has_variables(&self) -> bool {
        self.parts.iter().any(|part| match &part.kind {
            PartKind::Literal | PartKind::Regex(_) => false,
            PartKind::Numeric(numeric) => numeric.has_expression(),
            PartKind::Definition { .. } | PartKind::Use(_) => true,
        })
    }
}

impl Part {
    fn literal(span: Span) -> Option<Self> {
        (!span.is_empty()).then_some(Self { span, kind: PartKind::Literal })
    }

    /// The name of the variable that it defines.
    pub fn defined(&self) -> Option<Span> {
        match &self.kind {
            PartKind::Definition { name, .. } => Some(*name),
            PartKind::Numeric(numeric) => numeric.defined,
            _ => None,
        }
    }
}

impl PartKind {
    fn of(text: &[u8], hole: Hole) -> Result<Self, PatternError> {
        let inside = Span::new(hole.span.start + 2, hole.span.end - 2);
        let numeric = |span| Ok(Self::Numeric(Box::new(Numeric::parse(text, span)?)));
        let name = Span::new(inside.start, inside.start + name_length(&text[inside]));
        match (&text[hole.span], &text[name.end..inside.end]) {
            ([b'{', ..], _) => Ok(Self::Regex(inside)),
            ([_, _, b'#', ..], _) => numeric(Span::new(inside.start + 1, inside.end)),
            ([_, _, b'@', ..], _) => numeric(inside),
            (_, []) if !name.is_empty() => Ok(Self::Use(name)),
            (_, [b':', ..]) if !name.is_empty() => {
                Ok(Self::Definition { name, regex: Span::new(name.end + 1, inside.end) })
            }
            _ => Err(PatternError::Invalid("a variable's name is not valid")),
        }
    }
}

/// The length of the variable's name that starts `text`. A `$` makes it global.
pub(super) fn name_length(text: &[u8]) -> usize {
    let sigil = usize::from(text.starts_with(b"$"));
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    match text[sigil..].iter().take_while(in_name).count() {
        length if length > 0 && !text[sigil].is_ascii_digit() => sigil + length,
        _ => 0,
    }
}
