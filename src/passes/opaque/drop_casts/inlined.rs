//! Recognises checks of code that clang has inlined. The inliner folds the zero GEPs that it
//! copies, even at `-O0`, so checks of those must go.

use crate::checks::{Sections, variable_of};
use crate::document::{Document, FileKind};
use crate::syntax::{Hole, Span, contains};
use rustc_hash::FxHashSet;

/// How LLVM's update scripts end the variable for `%name.addr.i`, the slot of an inlined parameter.
const INLINED_SLOT: &str = "_ADDR_I";

/// The variables that hold a pointer parameter of an inlined function, each with its prefix and heading.
#[derive(Default)]
pub(super) struct InlinedPointers<'a>(FxHashSet<(usize, Option<usize>, &'a [u8])>);

impl<'a> InlinedPointers<'a> {
    pub fn find(document: &'a Document, sections: &Sections) -> Self {
        if document.kind() != FileKind::Source {
            return Self::default();
        }
        let text = document.text();
        let loaded = |place: usize| {
            let after = &text[place + INLINED_SLOT.len()..];
            let digits = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if !after[digits..].starts_with(b"]]") {
                return None;
            }
            let (index, directive) = document.checks().directive_at(place)?;
            let result = Hole::at(text, directive.pattern.start, directive.pattern.end)?;
            let name = &text[result.name?];
            contains(&text[directive.pattern], "]] = load ptr")
                .then(|| (directive.prefix, sections.heading_of(index), name))
        };
        Self(document.places(INLINED_SLOT).filter_map(loaded).collect())
    }

    /// Whether `operand`, of the directive with this index, is one of them.
    pub fn has(
        &self,
        document: &Document,
        sections: &Sections,
        index: usize,
        operand: Span,
    ) -> bool {
        let (text, prefix) = (document.text(), document.checks().directives[index].prefix);
        !self.0.is_empty()
            && variable_of(text, operand).and_then(|hole| hole.name).is_some_and(|name| {
                self.0.contains(&(prefix, sections.heading_of(index), &text[name]))
            })
    }
}
