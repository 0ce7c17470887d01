//! Named types, metadata nodes, attribute groups and aliases, each known by its content and not its name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::leeway::without_source_position;
use super::listing::{Strictness, hash};
use crate::syntax::{Kind, Tokens, number};

pub(super) struct Tables<'a> {
    meanings: FxHashMap<&'a [u8], u64>,
}

/// Whether a name is like `!7`, `#7` or `@7`.
pub(crate) fn is_numbered(name: &[u8]) -> bool {
    matches!(name, [b'!' | b'#' | b'@', digits @ ..] if number(digits).is_some())
}

/// The index of the name that this line defines, if it is such a definition.
fn defined_name(line: &Tokens) -> Option<usize> {
    match line.kind(0) {
        Kind::Local if line.is(2, "type") => Some(0),
        Kind::Metadata | Kind::Global if line.is(1, "=") && is_numbered(line.text(0)) => Some(0),
        // An alias of MLIR. Named metadata of IR is always a list of nodes.
        Kind::Hash | Kind::Metadata if line.is(1, "=") && !line.is(2, "!") => Some(0),
        Kind::Word if line.is(0, "attributes") && line.kind(1) == Kind::Hash => Some(1),
        _ => None,
    }
}

impl<'a> Tables<'a> {
    pub fn new(lines: &[Tokens<'a>], strictness: Strictness) -> Self {
        let definitions: Vec<(&[u8], &Tokens, usize)> = lines
            .iter()
            .filter_map(|line| defined_name(line).map(|name| (line.text(name), line, name + 2)))
            .collect();
        let by_name: FxHashMap<&[u8], usize> =
            definitions.iter().enumerate().map(|(index, (name, ..))| (*name, index)).collect();

        let mut tables = Self { meanings: FxHashMap::default() };
        let mut entered = FxHashSet::default();
        let mut twins = FxHashMap::<u64, usize>::default();
        // Chains of metadata are as long as a file, so the walk keeps its own stack.
        let mut stack: Vec<(usize, bool)> =
            (0..definitions.len()).rev().map(|index| (index, false)).collect();
        while let Some((index, has_operands)) = stack.pop() {
            let (name, line, body) = definitions[index];
            // A check of the node itself still sees its line.
            let counts = |&index: &usize| {
                strictness == Strictness::Rewrite
                    || !line.is_any(index - 1, &["line:", "scopeLine:"])
            };
            let words = (body..line.len()).filter(counts).map(|index| line.text(index));
            if has_operands {
                // An operand that has no meaning yet closes a cycle.
                let meaning = |word| match by_name.contains_key(word) {
                    true => tables.meaning(word).unwrap_or(0),
                    false => hash(without_source_position(word)),
                };
                let mut content = hash(words.map(meaning).collect::<Vec<_>>());
                if line.is(body, "distinct") {
                    let earlier = twins.entry(content).or_default();
                    *earlier += 1;
                    content = hash((content, *earlier));
                }
                tables.meanings.insert(name, content);
            } else if entered.insert(index) {
                stack.push((index, true));
                stack.extend(words.rev().filter_map(|word| Some((*by_name.get(word)?, false))));
            }
        }
        tables
    }

    /// What `%type`, `!0` or `#0` stands for.
    pub fn meaning(&self, name: &[u8]) -> Option<u64> {
        self.meanings.get(name).copied()
    }
}
