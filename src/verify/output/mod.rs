//! Tells whether two outputs of a tool are the same but for pointers, no-op casts and names.
//!
//! An output may be a module, machine IR, an analysis or assembly, so it is read line by line.
//! No-op instructions are found here anew, and not by `drop-casts`, which this has to judge.

mod addresses;
mod compare;
mod difference;
mod function;
mod leeway;
mod opaque;
mod tables;
#[cfg(test)]
mod tests;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use bstr::ByteSlice;

use crate::document::FileKind;
use crate::ir::Module;
use crate::syntax::{Kind, Span, Statements, Tokens};
pub(super) use compare::{Fate, fates, first_mismatch};
pub(super) use difference::Difference;
use function::Scope;
use leeway::Leeway;
use tables::Tables;

/// A message quotes no more of a line than this many characters.
const LONGEST_QUOTE: usize = 240;

/// An output in its normal form. It has a line for each line of the output.
pub(super) struct Listing {
    lines: Vec<Line>,
    sections: Vec<Section>,
}

struct Line {
    /// With opaque pointers, and with operands in place of the no-ops that stood for them.
    text: Vec<u8>,
    /// Equal for tokens that mean the same.
    words: Vec<u64>,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Essential,
    /// A cast or GEP that does nothing.
    NoOp,
    /// A blank line, or a definition that counts where it is used: a type, a metadata node, an
    /// attribute group, an intrinsic.
    Optional,
}

/// Lines that agree with the other output as a whole, or not at all.
struct Section {
    lines: Range<usize>,
    /// The name of the function that it is, without `@`.
    function: Option<Vec<u8>>,
}

impl Listing {
    /// The output of a test's compiler, which has some [`Leeway`].
    pub fn new(output: &[u8], test: FileKind) -> Self {
        Self::read(output, Some(test))
    }

    /// A module as LLVM prints it back, which must keep even the types of its GEPs.
    pub fn exact(output: &[u8]) -> Self {
        Self::read(output, None)
    }

    fn read(output: &[u8], test: Option<FileKind>) -> Self {
        let texts = opaque::lines(output);
        let readable: Vec<Vec<u8>> = texts.iter().map(|text| readable(text)).collect();
        let tokens: Vec<Tokens> = readable.iter().map(|text| Tokens::of(text)).collect();
        let sections = sections(&tokens);
        let layout = addresses::layout_lines(&tokens).filter(|_| test.is_some());
        let layout =
            layout.as_deref().map(|text| (text, Statements::new(text, Span::new(0, text.len()))));
        let module = layout.as_ref().map(|(text, statements)| Module::new(text, statements));
        let leeway =
            test.map(|test| Leeway::new(&tokens, module.as_ref(), test == FileKind::Source));
        let tables = Tables::new(&tokens, leeway.as_ref());
        let mut lines = Vec::with_capacity(texts.len());
        for section in &sections {
            let mut scope = Scope::new(&tables, leeway.as_ref(), &tokens[section.lines.clone()]);
            lines.extend(section.lines.clone().map(|line| scope.line(&texts[line], &tokens[line])));
        }
        Self { lines, sections }
    }

    /// The first line of the function or other section that holds a line.
    pub fn section_start(&self, line: usize) -> usize {
        self.sections[self.sections.partition_point(|section| section.lines.end <= line)]
            .lines
            .start
    }

    fn essential(&self, lines: Range<usize>) -> impl Iterator<Item = usize> {
        lines.filter(|&line| self.lines[line].role == Role::Essential)
    }
}

/// A line as the lexer is to see it. Analyses print their results as comments, so those count,
/// but a block's predecessors follow from the branches.
pub(super) fn readable(line: &[u8]) -> Vec<u8> {
    line[..line.find("; preds = ").unwrap_or(line.len())].replace(";", "?")
}

/// A line for a message.
pub(super) fn shortened(line: &[u8]) -> String {
    let line = line.trim_ascii();
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, ..)) => format!("{}...", line[..end].to_str_lossy()),
        None => line.to_str_lossy().into_owned(),
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Cuts an output into functions, single lines at a module's top level, and the runs between.
fn sections(lines: &[Tokens]) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut start = 0;
    while let Some(first) = lines.get(start) {
        let rest = || lines.iter().enumerate().skip(start + 1);
        let function = function_name(first);
        let end = if function.is_some() {
            let closer = if first.is(0, "define") { "}" } else { "..." };
            rest().find_map(|(index, line)| match function_name(line) {
                Some(_) => Some(index),
                None => (line.len() == 1 && line.is(0, closer)).then_some(index + 1),
            })
        } else if is_top_level(first) {
            Some(start + 1)
        } else {
            // Analyses and assembly head each function's part with that word.
            let starts_another = |line: &Tokens| {
                function_name(line).is_some()
                    || is_top_level(line)
                    || line.source().contains_str("unction")
            };
            rest().find(|(_, line)| starts_another(line)).map(|(index, _)| index)
        };
        let end = end.unwrap_or(lines.len());
        sections.push(Section { lines: start..end, function: function.map(<[u8]>::to_vec) });
        start = end;
    }
    sections
}

/// The function of IR or of machine IR that starts on this line.
fn function_name<'a>(line: &Tokens<'a>) -> Option<&'a [u8]> {
    if line.is(0, "define") {
        let name = (0..line.len()).find(|&index| line.kind(index) == Kind::Global)?;
        Some(&line.text(name)[1..])
    } else {
        line.source().starts_with(b"name:").then(|| line.text_of(1..line.len()))
    }
}

fn is_top_level(line: &Tokens) -> bool {
    match line.kind(0) {
        Kind::Local => line.is(2, "type"),
        Kind::Global | Kind::Metadata | Kind::Comdat => line.kind(1) == Kind::Equals,
        _ => line.is_any(0, &["declare", "attributes", "source_filename"]),
    }
}
