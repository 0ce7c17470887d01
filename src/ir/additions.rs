//! What a function's edits need outside it: new declarations and metadata nodes, and wider
//! alignments. They reach the text only if the function is printed.

use super::{Function, Module};
use crate::syntax::{Edits, Mode, Span, Tokens, indentation, line_around, line_ending, number};
use crate::text;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub(super) struct ModuleAdditions<'a> {
    declarations: BTreeSet<&'a [u8]>,
    /// Indices into [`NewMetadata::nodes`].
    metadata: BTreeSet<usize>,
    /// By where the variable stands.
    alignments: BTreeMap<Span, u64>,
}

/// The nodes that were made for any of a module's functions, numbered after those in the text.
#[derive(Default)]
pub(super) struct NewMetadata<'a> {
    nodes: Vec<&'a [u8]>,
    /// The reference to each node that is not `distinct`, old or new.
    references: Option<FxHashMap<&'a [u8], &'a [u8]>>,
}

impl<'a> ModuleAdditions<'a> {
    pub fn include(&mut self, other: &Self) {
        self.declarations.extend(&other.declarations);
        self.metadata.extend(&other.metadata);
        other.alignments.iter().for_each(|(&variable, &bytes)| self.align(variable, bytes));
    }

    fn align(&mut self, variable: Span, bytes: u64) {
        let widest = self.alignments.entry(variable).or_default();
        *widest = bytes.max(*widest);
    }

    pub fn print(&self, module: &Module<'a>, edits: &mut Edits) {
        let (source, statements) = (module.text, module.statements);
        for (&variable, &bytes) in &self.alignments {
            super::operations::align(&Tokens::new(source, variable, Mode::Ir), bytes, edits);
        }
        let (Some(function), Some(last)) = (statements.functions.last(), statements.list.last())
        else {
            return;
        };
        let (indent, ending) =
            (indentation(source, function.start), line_ending(source, function.start));
        let mut add_lines = |after: usize, lines: Vec<Vec<u8>>| {
            // At the end of the line's text, which also suits a last line without an ending.
            let line = line_around(source, after);
            let rest = source[after..line.end].trim_ascii();
            let is_last = rest.is_empty() || rest.starts_with(b";");
            let content = source[line].strip_suffix(b"\n").unwrap_or(&source[line]);
            let end = line.start + content.strip_suffix(b"\r").unwrap_or(content).len();
            let lines: Vec<u8> =
                lines.iter().flat_map(|line| text![ending, indent, line]).collect();
            match is_last {
                _ if lines.is_empty() => {}
                true => edits
                    .insert(end, text![if after == function.end { ending } else { b"" }, lines]),
                false => edits.insert(after, text![lines, ending, indent]),
            }
        };
        add_lines(function.end, self.declarations.iter().map(|line| line.to_vec()).collect());
        let nodes = &module.new_metadata.borrow().nodes;
        let line = |&at: &usize| text!["!", module.index().next_metadata + at, " = ", nodes[at]];
        add_lines(last.span.end, self.metadata.iter().map(line).collect());
    }
}

impl<'a> Module<'a> {
    fn added_index(&self, reference: &[u8]) -> Option<usize> {
        number(reference.get(1..)?)?.checked_sub(self.index().next_metadata)
    }

    pub(super) fn added_metadata(&self, reference: &[u8]) -> Option<&'a [u8]> {
        self.new_metadata.borrow().nodes.get(self.added_index(reference)?).copied()
    }

    fn add_metadata(&'a self, node: &[u8]) -> &'a [u8] {
        let NewMetadata { nodes, references } = &mut *self.new_metadata.borrow_mut();
        let references = references.get_or_insert_with(|| {
            let mut written: Vec<_> = self.index().metadata.iter().collect();
            written.retain(|(name, _)| name.get(1).is_some_and(u8::is_ascii_digit));
            written.sort_unstable_by_key(|(_, span)| **span);
            written.into_iter().map(|(name, span)| (&self.text[*span], *name)).collect()
        });
        if let Some(known) = references.get(node).filter(|_| !node.starts_with(b"distinct")) {
            return known;
        }
        let node = self.keep(node);
        let reference = self.keep(&text!["!", self.index().next_metadata + nodes.len()]);
        nodes.push(node);
        references.insert(node, reference);
        reference
    }
}

impl<'a> Function<'a> {
    /// A reference to a node such as `!{i32 1}`, which is added to the module unless it is there.
    pub fn add_metadata(&mut self, node: impl AsRef<[u8]>) -> &'a [u8] {
        let reference = self.module.add_metadata(node.as_ref());
        self.needs.metadata.extend(self.module.added_index(reference));
        reference
    }

    /// Adds `declare RESULT NAME(PARAMETERS)` to the module, unless it has that name already.
    pub fn declare(&mut self, result: &[u8], name: &[u8], parameters: &[u8]) {
        if self.module.symbol(name).is_none() {
            let line = text!["declare ", result, " ", name, "(", parameters, ")"];
            self.needs.declarations.insert(self.module.keep(&line));
        }
    }

    /// Widens the alignment of the global variable that stands at `variable`.
    pub(crate) fn align_variable(&mut self, variable: Span, bytes: u64) {
        self.needs.align(variable, bytes);
        self.changes += 1;
    }
}
