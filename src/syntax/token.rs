//! What the lexer yields.

use super::Span;

/// The shape of a bracket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    /// `(` and `)`.
    Round,
    /// `[` and `]`.
    Square,
    /// `{` and `}`.
    Curly,
    /// `<` and `>`.
    Angle,
}

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Blanks and line endings.
    Space,
    /// From `;` to the end of the line, or `/* ... */`.
    Comment,
    /// A keyword or another bare name, such as `i32`.
    Word,
    /// An integer or a floating-point literal.
    Number,
    /// A quoted string, with its `c` if it has one.
    String,
    /// A block's label or a field's name, with its colon.
    Label,
    /// `%name`: a value, a block or a named type.
    Local,
    /// `@name`.
    Global,
    /// `!name`, `!0`, `!"text"`, or the `!` of `!{`.
    Metadata,
    /// `#0` or `#dbg_value`.
    Hash,
    /// `$name`.
    Comdat,
    /// An opening bracket.
    Open(Bracket),
    /// A closing bracket.
    Close(Bracket),
    /// `,`.
    Comma,
    /// `=`.
    Equals,
    /// `*`.
    Star,
    /// `...`.
    Ellipsis,
    /// `[[..]]` or `{{..}}` in a pattern, or `.*` in a regular expression.
    Hole,
    /// Any other byte.
    Other,
}

/// A token: its kind and its place in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// What it is.
    pub kind: Kind,
    start: u32,
    end: u32,
}

impl Token {
    pub(super) fn new(kind: Kind, start: usize, end: usize) -> Self {
        Self { kind, start: start as u32, end: end as u32 }
    }

    /// Its bytes.
    pub fn span(self) -> Span {
        Span::new(self.start as usize, self.end as usize)
    }
}
