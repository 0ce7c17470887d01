//! Attributes, linkage and the other words around a declaration or a call.

use super::Module;
use crate::syntax::{Kind, Tokens, number};
use std::ops::Range;

/// Words with their arguments: `nounwind`, `memory(none)`, `align 4`, `"key"="value"`, `!dbg !3`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes<'a>(Vec<(&'a [u8], &'a [u8])>);

impl<'a> Attributes<'a> {
    /// Adds those in `run`, with the groups that they name in `module`.
    pub(super) fn read(
        &mut self,
        module: Option<&Module<'a>>,
        tokens: &Tokens<'a>,
        run: Range<usize>,
    ) {
        let mut at = run.start;
        while at < run.end {
            let (name, next) = (tokens.text(at), at + 1);
            let (argument, end) = match (tokens.kind(at), name) {
                (Kind::Hash, _) => {
                    let group = module.and_then(|module| module.attribute_group(name));
                    self.0.extend(group.iter().flat_map(|group| &group.0));
                    at = next;
                    continue;
                }
                (Kind::Word | Kind::String, _) if tokens.kind(next) == Kind::Equals => {
                    (next + 1..next + 2, next + 2)
                }
                (Kind::Word, _) if let Some(inside) = tokens.parenthesized(next) => {
                    (inside, tokens.skip(next))
                }
                (Kind::Word, b"align" | b"section" | b"gc" | b"cc") => (next..next + 1, next + 1),
                (Kind::Word, b"personality") | (Kind::Metadata, _) => {
                    let value = tokens.type_end(next).unwrap_or(next);
                    let end = tokens.value_end(value).unwrap_or(value);
                    (value..end, end)
                }
                (Kind::Word | Kind::String, _) => (next..next, next),
                _ => {
                    at = tokens.skip(at);
                    continue;
                }
            };
            self.0.push((name, tokens.text_of(argument)));
            at = end;
        }
    }

    /// The argument of the attribute called `name`; empty if it takes none.
    /// The name of a string attribute has its quotes.
    pub fn get(&self, name: &str) -> Option<&'a [u8]> {
        self.0.iter().find(|(found, _)| *found == name.as_bytes()).map(|(_, argument)| *argument)
    }

    /// The name and the argument of each.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.0.iter().copied()
    }

    /// Whether one is called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Whether one has any of these names.
    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// The number after `align`.
    pub fn alignment(&self) -> Option<u64> {
        number(self.get("align")?).map(|bytes| bytes as u64)
    }

    /// The same, in an order that does not depend on the text's.
    pub(crate) fn sorted(mut self) -> Self {
        self.0.sort_unstable();
        self
    }
}
