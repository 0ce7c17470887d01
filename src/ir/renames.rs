//! Numbers the unnamed values, and records what became of each old name.

use super::function::NodeName;
use super::{Function, Name, Value};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// What became of a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// The same value now has this number.
    Renumbered(usize),
    /// It was erased, and its uses now read this: a value's new spelling, or a constant.
    Replaced(Vec<u8>),
    /// It was erased, and nothing took its place.
    Erased,
}

/// The fate of each name of one function that no longer means what it did.
#[derive(Clone, Debug, Default)]
pub(crate) struct Renames(FxHashMap<Vec<u8>, Fate>);

impl Renames {
    /// The fate of `%name`, in any spelling.
    pub fn get(&self, name: &[u8]) -> Option<&Fate> {
        self.0.get(&Name::of(name).spelled("%"))
    }

    /// The names that have a fate, as LLVM prints them.
    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.0.keys().map(Vec::as_slice)
    }
}

/// The numbers that a function's unnamed values have as it stands.
pub(super) struct ValueNumbering<'f, 'a> {
    function: &'f Function<'a>,
    numbers: Vec<usize>,
}

impl<'f, 'a> ValueNumbering<'f, 'a> {
    pub fn new(function: &'f Function<'a>) -> Self {
        let mut numbers = vec![0; function.nodes.len()];
        let mut next = 0;
        for node in function.layout() {
            if let NodeName::Number { gap, .. } = function.node(node).naming {
                numbers[node as usize] = next + gap;
                next += gap + 1;
            }
        }
        Self { function, numbers }
    }

    /// The number of a value, if it differs from the one in the text.
    pub fn changed(&self, value: Value) -> Option<usize> {
        let node = value.node()?;
        match self.function.nodes[node].naming {
            NodeName::Number { written, .. } => {
                Some(self.numbers[node]).filter(|&new| new != written)
            }
            _ => None,
        }
    }

    /// How a use of `value` is written.
    pub fn spell(&self, value: Value<'a>) -> Cow<'a, [u8]> {
        match (value, self.changed(value)) {
            (Value::Constant(text), _) => Cow::Borrowed(text),
            (_, Some(number)) => Cow::Owned(format!("%{number}").into_bytes()),
            (_, None) => Cow::Owned(self.function.name_of(value).unwrap_or_default()),
        }
    }

    pub fn renames(&self) -> Renames {
        let (function, survivors) = (self.function, self.function.survivors());
        let fates = function.nodes.iter().zip(survivors).filter_map(|(node, survivor)| {
            let fate = match (node.is_erased, survivor) {
                _ if node.is_new => return None,
                (false, _) => Fate::Renumbered(self.changed(node.value)?),
                (true, Some(value)) => Fate::Replaced(self.spell(value).into_owned()),
                (true, None) => Fate::Erased,
            };
            Some((Name::of(&function.name_of(node.value)?).spelled("%"), fate))
        });
        Renames(fates.collect())
    }
}

impl<'a> Function<'a> {
    /// What printing would make of each name.
    pub(crate) fn renames(&self) -> Renames {
        ValueNumbering::new(self).renames()
    }

    /// The nodes that remain, in the order in which they print.
    pub(super) fn layout(&self) -> impl Iterator<Item = u32> {
        let with_instructions = |block: super::Block| {
            std::iter::once(block.0).chain(self.instructions_in(block).map(|found| found.0))
        };
        let directives = self.directives.iter().map(|directive| directive.0);
        (0..self.parameter_count).chain(self.blocks().flat_map(with_instructions)).chain(directives)
    }

    /// For each node, the value at the end of its chain of replacements.
    fn survivors(&self) -> Vec<Option<Value<'a>>> {
        let mut survivors: Vec<_> =
            self.nodes.iter().map(|node| (!node.is_erased).then_some(node.value)).collect();
        let mut is_settled: Vec<_> = survivors.iter().map(Option::is_some).collect();
        let mut chain = Vec::new();
        for node in &self.nodes {
            let mut end = Some(node.value);
            while let Some(link) = end.and_then(Value::node) {
                if std::mem::replace(&mut is_settled[link], true) {
                    end = survivors[link];
                    break;
                }
                chain.push(link);
                end = self.nodes[link].replacement;
            }
            chain.drain(..).for_each(|link| survivors[link] = end);
        }
        survivors
    }
}
