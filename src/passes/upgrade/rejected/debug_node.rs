//! A numbered metadata node, read from its statement.

use crate::passes::upgrade::operands::List;
use crate::syntax::{Edits, Kind, Mode, Span, Tokens};
use std::ops::Range;

/// A numbered node, such as `!3 = distinct !DISubprogram(...)`.
pub(super) struct Node<'a> {
    pub tokens: Tokens<'a>,
    /// The index of its `!DIName` or `!`.
    pub kind: usize,
    pub items: List,
}

impl<'a> Node<'a> {
    pub fn read(text: &'a [u8], span: Span) -> Option<Self> {
        let tokens = Tokens::new(text, span, Mode::Ir);
        let kind = 2 + usize::from(tokens.is(2, "distinct"));
        tokens.inside(kind + 1)?;
        Some(Self { items: List::new(&tokens, kind + 1), tokens, kind })
    }

    pub fn name(&self) -> &'a [u8] {
        self.tokens.text(0)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.tokens.is(self.kind, kind)
    }

    /// The tokens of a field's value.
    pub fn field(&self, label: &str) -> Option<Range<usize>> {
        let field = self.items.items.iter().find(|item| self.tokens.is(item.start, label))?;
        Some(field.start + 1..field.end)
    }

    pub fn drop_fields(&self, labels: &[&str], edits: &mut Edits) {
        let goes = |position: usize| self.tokens.is_any(self.items.items[position].start, labels);
        self.items.remove(&self.tokens, goes, edits);
    }

    pub fn make_distinct(&self, edits: &mut Edits) {
        if self.kind == 2 {
            edits.insert(self.tokens.span(2).start, "distinct ");
        }
    }

    /// The global that a field names, through any casts.
    pub fn global(&self, label: &str) -> Option<&'a [u8]> {
        let index = self.field(label)?.find(|&index| self.tokens.kind(index) == Kind::Global)?;
        Some(self.tokens.text(index))
    }

    pub fn is_definition(&self) -> bool {
        match (self.field("spFlags:"), self.field("isDefinition:")) {
            (Some(mut flags), _) => flags.any(|flag| self.tokens.is(flag, "DISPFlagDefinition")),
            (None, value) => value.is_none_or(|value| self.tokens.is(value.start, "true")),
        }
    }
}
