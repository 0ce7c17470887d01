//! Checks that two releases of LLVM match. No pass knows of them: the upgrade itself says what a
//! check becomes, and both spellings are joined into one pattern, or such a pattern is cut back.

mod cut;
mod forms;
mod join;

pub(super) use join::{JOINING, accept_both};

use super::Outcome;
use crate::passes::Registry;
use crate::syntax::Span;
use std::ops::Range;

impl Registry {
    /// The passes that irmigrate comes with.
    pub fn builtin() -> Self {
        let mut registry = Self::of_families();
        // This one runs recipes, which no pass of a family can.
        registry.register(cut::PASS);
        registry
    }
}

/// What an upgrade did to a text.
struct Upgraded {
    output: Vec<u8>,
    changes: Vec<(Range<usize>, Range<usize>)>,
}

impl Upgraded {
    fn new(outcome: Outcome) -> Self {
        Self { changes: outcome.changes(), output: outcome.output.unwrap_or_default() }
    }

    /// Each stretch that changed in or around `span`, with its new text.
    fn touching(&self, span: Span) -> impl Iterator<Item = (Span, &[u8])> {
        let first =
            self.changes.partition_point(|(old, _)| old.end < span.start + old.len().min(1));
        let changes =
            self.changes[first..].iter().take_while(move |(old, _)| old.start <= span.end);
        changes.map(|(old, new)| (Span::new(old.start, old.end), &self.output[new.clone()]))
    }

    /// The changes of a pattern, if they all stay within it.
    fn within(&self, pattern: Span) -> Option<Vec<(Span, &[u8])>> {
        let is_inside = |(old, new): &(Span, &[u8])| {
            pattern.start <= old.start && old.end <= pattern.end && !new.contains(&b'\n')
        };
        let changes: Vec<_> = self.touching(pattern).collect();
        changes.iter().all(is_inside).then_some(changes)
    }
}

/// The text of `span` after `changes`, which lie in it.
fn changed(text: &[u8], span: Span, changes: &[(Span, &[u8])]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::new(), span.start);
    for (old, new) in changes {
        result.extend([&text[copied..old.start], new].concat());
        copied = old.end;
    }
    result.extend(&text[copied..span.end]);
    result
}
