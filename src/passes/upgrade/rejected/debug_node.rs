//! Numbered metadata nodes, read from their statements.

use crate::passes::operands::OperandList;
use crate::syntax::{Edits, Kind, Mode, Span, Tokens, find_any, is_name_byte};
use crate::testfile::ModuleRegion;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A numbered node, such as `!3 = distinct !DISubprogram(...)`.
pub(super) struct MetadataNode<'a> {
    pub tokens: Tokens<'a>,
    /// The index of its `!DIName` or `!`.
    pub kind: usize,
    pub items: OperandList,
}

impl<'a> MetadataNode<'a> {
    pub fn read(text: &'a [u8], span: Span) -> Option<Self> {
        let tokens = Tokens::new(text, span, Mode::Ir);
        let kind = 2 + usize::from(tokens.is(2, "distinct"));
        tokens.inside(kind + 1)?;
        Some(Self { items: OperandList::new(&tokens, kind + 1), tokens, kind })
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

/// A module's numbered nodes, each read when it is asked for.
pub(super) struct MetadataNodes<'a> {
    pub text: &'a [u8],
    pub module: &'a ModuleRegion,
    by_name: FxHashMap<&'a [u8], Span>,
}

impl<'a> MetadataNodes<'a> {
    pub fn of(text: &'a [u8], module: &'a ModuleRegion) -> Self {
        let spans = module.statements.list.iter().map(|statement| statement.span);
        let named = spans
            .filter(|&span| text[span].starts_with(b"!"))
            .filter_map(|span| Some((&text[span][..find_any(&text[span], b" \t=")?], span)));
        Self { text, module, by_name: named.collect() }
    }

    /// The reference that starts at `offset`, if that is in the module's code.
    pub fn name_at(&self, offset: usize) -> Option<&'a [u8]> {
        let rest =
            self.text[offset..self.module.statements.around(offset)?.end].strip_prefix(b"!")?;
        Some(
            &self.text[offset..][..1 + rest.iter().take_while(|&&byte| is_name_byte(byte)).count()],
        )
    }

    pub fn named(&self, name: &[u8]) -> Option<MetadataNode<'a>> {
        MetadataNode::read(self.text, *self.by_name.get(name)?)
    }

    /// The node that a tuple names at `position`.
    pub fn operand(&self, tuple: &MetadataNode, position: usize) -> Option<MetadataNode<'a>> {
        self.named(tuple.tokens.text(tuple.items.items.get(position)?.start))
    }

    pub fn operands(&self, tuple: &MetadataNode) -> impl Iterator<Item = MetadataNode<'a>> {
        (0..tuple.items.items.len()).filter_map(|position| self.operand(tuple, position))
    }

    /// The tuple that a field names, or has in place.
    pub fn list(&self, node: &MetadataNode<'a>, label: &str) -> Option<MetadataNode<'a>> {
        let value = node.field(label)?;
        if !node.tokens.is(value.start, "!") {
            return self.named(node.tokens.text(value.start));
        }
        let tokens = node.tokens.clone();
        Some(MetadataNode {
            items: OperandList::new(&tokens, value.start + 1),
            tokens,
            kind: value.start,
        })
    }

    pub fn subprogram_of(&self, node: MetadataNode<'a>) -> Option<MetadataNode<'a>> {
        /// Invalid scopes may go round in a circle.
        const DEEPEST_SCOPE: usize = 256;
        let outer = |node: &MetadataNode| self.named(node.tokens.text(node.field("scope:")?.start));
        let mut scopes = std::iter::successors(Some(node), outer).take(DEEPEST_SCOPE);
        scopes.find(|scope| scope.is("!DISubprogram"))
    }
}
