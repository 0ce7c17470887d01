//! An output, cut into sections, lines and words.
//!
//! It may be a module, machine IR, an analysis or assembly, so it is read line by line.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::language::{Language, OutputFormat};
use super::sections::{self, SectionHead, SectionKind};
use super::tables::Tables;
use super::words::{OutputContext, SectionReader};
use crate::ir::Module;
use crate::syntax::{Kind, Mode, Span, Statements, Tokens, find, lines};

/// What counts as the same when an output is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// LLVM's printout of a rewritten module, in which only no-ops may come and go.
    Rewrite,
    /// What a compiler made of a test. A GEP counts by the address that it computes.
    Output,
    /// The same, for a test that has lost its pointee types.
    OutputAcrossPointers,
}

pub(crate) struct CompilerOutput {
    pub text: Vec<u8>,
    pub lines: Vec<Line>,
    pub sections: Vec<Section>,
    /// The line that defines each numbered name, by its part of the output.
    numbered: FxHashMap<(usize, Vec<u8>), usize>,
}

pub(crate) struct Line {
    /// Without its ending.
    pub span: Span,
    /// With the operands of no-ops in place of their results.
    pub words: Vec<Word>,
    pub role: LineRole,
    pub section: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LineRole {
    Essential,
    /// A cast or GEP that does nothing.
    NoOp,
    Blank,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub span: Span,
    pub kind: Kind,
    pub class: Class,
    /// A hash of its name, its text or, for a numbered thing, its content.
    pub key: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Plain,
    /// Where a value or a block gets its name.
    Result,
    /// A use of such a name.
    Value,
    /// The block in a `blockaddress`, which may be another function's.
    BlockAddress,
    /// `!7`, `#7`, `@7` or an alias of MLIR.
    Numbered,
    Register,
    /// Holds the number of a line of the test.
    Line,
    /// The column of a message.
    Column,
    /// The value behind a memory operand of machine IR, as in `%ir.p`.
    IrName,
}

/// A function, one definition at a module's top level, or a run of other lines.
pub(crate) struct Section {
    pub lines: Range<usize>,
    pub language: Language,
    pub kind: SectionKind,
    /// Which of the modules of the output it belongs to, from 0.
    pub part: usize,
    /// What tells it from the others of its language; empty if nothing does.
    pub name: Vec<u8>,
    /// The names that it defines, without their sigil, each with whether it is a block's.
    pub values: FxHashMap<Vec<u8>, bool>,
    /// The lines that define each of those names, in order.
    definitions: FxHashMap<Vec<u8>, Vec<usize>>,
    /// The operand of each no-op, by the name of its result. Both have their sigil.
    pub no_ops: FxHashMap<Vec<u8>, Vec<u8>>,
}

impl CompilerOutput {
    pub fn new(text: Vec<u8>, strictness: Strictness) -> Self {
        let printer = OutputFormat::of(&text);
        let readable = readable(&text, printer.language);
        let spans: Vec<Span> =
            lines(&text, Span::new(0, text.len())).map(|line| unended(&text, line)).collect();
        let tokens: Vec<Tokens> = (spans.iter())
            .map(|&line| Tokens::new(&readable, without_predecessors(&text, line), Mode::Ir))
            .collect();
        let layout = super::addresses::layout_lines(&tokens);
        let layout = layout.as_deref().filter(|_| strictness != Strictness::Rewrite);
        let layout = layout.map(|text| (text, Statements::new(text, Span::new(0, text.len()))));
        let module = layout.as_ref().map(|(text, statements)| Module::new(text, statements));

        let (mut lines, mut sections) = (Vec::<Line>::with_capacity(spans.len()), Vec::new());
        let parts = sections::parts(printer, &tokens).into_iter().map(|part| &tokens[part]);
        let parts: Vec<_> = parts.map(|tokens| (tokens, Tables::new(tokens, strictness))).collect();
        let contexts: Vec<_> = (parts.iter())
            .map(|(tokens, tables)| OutputContext::new(tokens, tables, module.as_ref(), strictness))
            .collect();
        for (part, (&(tokens, _), context)) in parts.iter().zip(&contexts).enumerate() {
            for (range, SectionHead { language, kind, name }) in sections::cut(printer, tokens) {
                let scope = SectionReader::new(context, language, &tokens[range.clone()]);
                let (first, mut definitions) = (lines.len(), FxHashMap::<_, Vec<_>>::default());
                for line in &tokens[range] {
                    let (words, role) = scope.line(line);
                    for word in words.iter().filter(|word| word.class == Class::Result) {
                        let name = bare(&text[..][word.span]).to_vec();
                        definitions.entry(name).or_default().push(lines.len());
                    }
                    let span = spans[lines.len()];
                    lines.push(Line { span, words, role, section: sections.len() });
                }
                let ((values, no_ops), lines) = (scope.into_names(), first..lines.len());
                sections.push(Section {
                    lines,
                    language,
                    kind,
                    part,
                    name,
                    values,
                    definitions,
                    no_ops,
                });
            }
        }
        let numbered = sections.iter().filter(|section| section.kind == SectionKind::Numbered);
        let numbered = numbered.map(|it| ((it.part, it.name.clone()), it.lines.start)).collect();
        Self { text, lines, sections, numbered }
    }

    pub fn line(&self, line: usize) -> &[u8] {
        &self.text[..][self.lines[line].span]
    }

    pub fn word(&self, word: &Word) -> &[u8] {
        &self.text[..][word.span]
    }

    /// The line that holds a byte.
    pub fn line_of(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.span.start <= offset).saturating_sub(1)
    }

    pub fn section_of(&self, line: usize) -> &Section {
        &self.sections[self.lines[line].section]
    }

    /// The line that defines a value or block which `line` mentions. The name has no sigil.
    pub fn definition_of(&self, line: usize, name: &[u8]) -> Option<usize> {
        let section = self.section_of(line);
        let lines = section.definitions.get(name)?;
        // Sibling regions of MLIR use the same names. In machine IR, a register may be set twice.
        let earlier = match section.language {
            Language::Mlir => lines.partition_point(|&definition| definition <= line),
            _ => 0,
        };
        Some(lines[earlier.saturating_sub(1)])
    }

    /// The line that defines `!7`, `#7`, `@7` or an alias in one part of the output.
    pub fn numbered_definition(&self, part: usize, name: &[u8]) -> Option<usize> {
        self.numbered.get(&(part, name.to_vec())).copied()
    }

    pub fn essential(&self, lines: Range<usize>) -> impl Iterator<Item = usize> {
        lines.filter(|&line| self.lines[line].role == LineRole::Essential)
    }
}

/// A text as the lexer is to see it. Analyses print their results as comments, so those count.
pub(crate) fn readable(text: &[u8], language: Language) -> Vec<u8> {
    let for_the_lexer = |&byte: &u8| match byte {
        b';' => b'?',
        b'^' if language == Language::Mlir => b'%',
        byte => byte,
    };
    text.iter().map(for_the_lexer).collect()
}

/// A block's predecessors follow from the branches.
pub(crate) fn without_predecessors(text: &[u8], line: Span) -> Span {
    let comment = match text[line].trim_ascii_start() {
        [b'^', ..] => find(&text[line], "// "),
        _ => find(&text[line], "; preds = ").or_else(|| find(&text[line], "; No predecessors")),
    };
    comment.map_or(line, |at| {
        Span::new(line.start, line.start + text[line][..at].trim_ascii_end().len())
    })
}

fn unended(text: &[u8], line: Span) -> Span {
    Span::new(line.start, line.end - usize::from(text[line].ends_with(b"\n")))
}

/// The name of a value or block, without its sigil or its colon.
pub(crate) fn bare(name: &[u8]) -> &[u8] {
    let name = name.strip_prefix(b"%").or(name.strip_prefix(b"^")).unwrap_or(name);
    name.strip_suffix(b":").unwrap_or(name)
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
