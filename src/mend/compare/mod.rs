//! Holds the old output of a FileCheck call against the new one, line by line.

mod addresses;
pub(super) mod alignment;
mod language;
mod leeway;
mod listing;
mod mlir;
mod names;
pub(super) mod no_ops;
mod pairing;
mod sections;
mod similarity;
mod tables;
mod words;

use bstr::ByteSlice;

use std::ops::Range;

use crate::pipeline::{LineSpelling, Respelling};
use crate::syntax::{LineIndex, Span, contains};
pub(crate) use language::Language;
pub(super) use leeway::Leeway;
pub(crate) use listing::{Class, CompilerOutput, Section, Strictness, Word};
pub(super) use listing::{LineRole, bare, hash, without_predecessors};
pub(super) use names::{NameSort, OutputName};
pub(super) use pairing::opcode;
use pairing::{MatchLevel, Pairing};
pub(crate) use sections::SectionKind;
use similarity::LineFeatures;
pub(super) use similarity::rising;
pub(crate) use tables::is_numbered;

pub(super) struct Comparison<'a> {
    /// What the old compiler really printed.
    pub printed: &'a [u8],
    printed_lines: LineIndex,
    /// The same lines, in the recipe's spelling.
    pub old: CompilerOutput,
    pub new: CompilerOutput,
    pub leeway: &'a Leeway<'a>,
    /// By old line: whether the recipe deletes a check of it.
    dropped: Vec<bool>,
    pairing: Pairing,
}

impl<'a> Comparison<'a> {
    pub fn new(old: &'a [u8], new: &[u8], respelling: &Respelling, leeway: &'a Leeway) -> Self {
        let (mut respelled, mut dropped) = (Vec::with_capacity(old.len()), Vec::new());
        for line in old.lines() {
            let spelling = respelling.of(line);
            dropped.push(spelling == LineSpelling::Dropped);
            respelled.extend_from_slice(match spelling {
                LineSpelling::Printed(new) => new,
                LineSpelling::Dropped => line,
            });
            respelled.push(b'\n');
        }
        let [listing, new] =
            [respelled, new.to_vec()].map(|text| CompilerOutput::new(text, leeway.strictness()));
        Self {
            printed: old,
            printed_lines: LineIndex::new(old),
            pairing: Pairing::new(&listing, &new),
            old: listing,
            new,
            leeway,
            dropped,
        }
    }

    /// The old line that holds a byte of [`Self::printed`].
    pub fn printed_line_of(&self, offset: usize) -> usize {
        self.printed_lines.line_of(offset).min(self.old.lines.len().saturating_sub(1))
    }

    pub fn printed_line(&self, line: usize) -> Span {
        self.printed_lines.span(line).unwrap_or_default()
    }

    pub fn partner(&self, old: usize) -> Option<usize> {
        self.pairing.partners[old]
    }

    pub fn origin(&self, new: usize) -> Option<usize> {
        self.pairing.origins[new]
    }

    pub fn has_moved(&self, old: usize) -> bool {
        self.pairing.moved.contains(&old)
    }

    /// The new lines of an old section, if it is still printed under its name.
    pub fn lines_of_partner(&self, section: usize) -> Option<Range<usize>> {
        Some(self.new.sections[self.pairing.sections[section]?].lines.clone())
    }

    /// Whether two lines differ at most in the numbers that a compiler hands out.
    pub fn look_alike(&self, old: usize, new: usize) -> bool {
        pairing::key(&self.old, old, MatchLevel::Text)
            == pairing::key(&self.new, new, MatchLevel::Text)
    }

    /// Equal for new lines that differ at most in the numbers that a compiler hands out.
    pub fn shape_of_new(&self, line: usize) -> u64 {
        pairing::key(&self.new, line, MatchLevel::Text)
    }

    /// The share of their words that an old and a new line have in common, from 0 to 1.
    pub fn similarity(&self, old: usize, new: usize) -> f32 {
        match self.look_alike(old, new) {
            true => 1.0,
            false => LineFeatures::of(&self.old, old).similarity(&LineFeatures::of(&self.new, new)),
        }
    }

    /// The counterpart of an old line, if that is still printed about as it was.
    pub fn close_partner(&self, old: usize) -> Option<usize> {
        self.partner(old).filter(|&new| self.similarity(old, new) >= 0.5)
    }

    /// The name at a span of [`Self::printed`].
    pub fn old_name_at(&self, span: Span) -> Option<OutputName> {
        self.old.name_at(self.printed_line_of(span.start), self.printed, span)
    }

    /// The name at a span of the new output.
    pub fn new_name_at(&self, span: Span) -> Option<OutputName> {
        self.new.name_at(self.new.line_of(span.start), &self.new.text, span)
    }

    /// What a name that the old line `line` mentions has become.
    pub fn successor(&self, line: usize, name: &OutputName) -> Option<OutputName> {
        let text = self.counterpart(line, &name.text)?;
        let near = (name.definition.and_then(|definition| self.partner(definition)))
            .or(self.partner(line))
            .or(self.lines_of_partner(self.old.lines[line].section).map(|lines| lines.start))?;
        self.new.name(near, &text)
    }

    /// Whether the migration explains that an old line is no longer printed.
    pub fn may_vanish(&self, old: usize) -> bool {
        let (line, text) = (&self.old.lines[old], self.old.line(old));
        let section = self.old.section_of(old);
        let is_declared = || self.new.sections.iter().any(|other| other.name == section.name);
        // A type that was only pointed to is gone, and overloads of an intrinsic have merged.
        let was_about_pointees = section.kind == SectionKind::Definition
            && (contains(text, " = type ") || text.starts_with(b"declare") && is_declared());
        line.role == LineRole::NoOp
            || self.dropped[old]
            || self.leeway.crosses_pointers()
                && (was_about_pointees || line.role == LineRole::Blank)
    }

    /// The new lines that stand where the old line `gone` stood.
    pub fn replacement(&self, gone: usize) -> Range<usize> {
        let section = self.old.lines[gone].section;
        let Range { start, end } = self.old.sections[section].lines;
        let in_place = |line: usize| self.partner(line).filter(|_| !self.has_moved(line));
        let (before, after) =
            ((start..gone).rev().find_map(in_place), (gone..end).find_map(in_place));
        let whole = self.lines_of_partner(section);
        let start = before.map(|line| line + 1).or(whole.as_ref().map(|whole| whole.start));
        start.zip(after.or(whole.map(|whole| whole.end))).map_or(0..0, |(start, end)| start..end)
    }

    /// The new name of a value, block or numbered thing that the old line `line` mentions. Both have
    /// their sigil. The result of a no-op that is gone stands for its operand.
    pub fn counterpart(&self, line: usize, name: &[u8]) -> Option<Vec<u8>> {
        if !matches!(name, [b'%' | b'^', ..]) {
            return self
                .pairing
                .numbers
                .get(&(self.old.section_of(line).part, name.to_vec()))
                .cloned();
        }
        let renamed = |name: &[u8]| match name {
            [sigil @ (b'%' | b'^'), bare @ ..] => {
                Some([&[*sigil], self.new_name(line, bare)?].concat())
            }
            _ => None,
        };
        renamed(name).or_else(|| {
            let operand = self.old.section_of(line).no_ops.get(name)?;
            renamed(operand).or_else(|| Some(operand.clone()))
        })
    }

    /// The new name of a value or block that an old line mentions. Neither has a sigil.
    pub fn new_name(&self, line: usize, name: &[u8]) -> Option<&[u8]> {
        let definition = self.old.definition_of(line, name)?;
        self.pairing.names.get(&(definition, name.to_vec())).map(|(_, name)| &name[..])
    }
}
