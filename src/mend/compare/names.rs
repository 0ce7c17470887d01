//! The names that a compiler hands out, and may hand out otherwise in its next build.

use super::language::Language;
use super::listing::{CompilerOutput, bare};
use super::sections::SectionKind;
use super::tables::is_numbered;
use crate::syntax::{Span, is_name_byte, number};

const SIGILS: &[u8] = b"%^!#@";

/// A value, a block, a numbered thing or an alias in an output. Two are equal if they mean the same thing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct OutputName {
    /// The line that defines it, if one does.
    pub definition: Option<usize>,
    /// The section that it is local to.
    pub scope: Option<usize>,
    /// With its sigil, also for a block's label.
    pub text: Vec<u8>,
    pub sort: NameSort,
}

/// A test has one way to write the variables of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum NameSort {
    Value,
    Block,
    /// With its sigil.
    Numbered(u8),
}

impl CompilerOutput {
    /// What `text`, which has its sigil, means on a line.
    pub fn name(&self, line: usize, text: &[u8]) -> Option<OutputName> {
        let section = self.section_of(line);
        let (definition, scope, sort) = match (section.language, text) {
            (Language::Assembly, _) => return None,
            (language, [sigil @ (b'%' | b'^'), name @ ..]) => {
                let is_block = match language {
                    Language::Mlir => *sigil == b'^',
                    _ if *sigil == b'^' => return None,
                    // The first block of a function may have a number and no label.
                    _ => (section.values.get(name).copied())
                        .or(number(name).map(|_| language == Language::Ir))?,
                };
                let sort = if is_block { NameSort::Block } else { NameSort::Value };
                (self.definition_of(line, name), Some(self.lines[line].section), sort)
            }
            (language, _) => {
                let definition = self.numbered_definition(section.part, text);
                if definition.is_none() && (language == Language::Mlir || !is_numbered(text)) {
                    return None;
                }
                (definition, None, NameSort::Numbered(text[0]))
            }
        };
        Some(OutputName { definition, scope, text: text.to_vec(), sort })
    }

    /// The name that ends where `span` of `text` does, and that `span` is all or the end of. A blank may
    /// come first, as a leading `.*` takes it. `text` has the same lines as the listing.
    pub fn name_at(&self, line: usize, text: &[u8], span: Span) -> Option<OutputName> {
        if text.get(span.end).is_some_and(|&next| is_name_byte(next)) {
            return None;
        }
        let first = span.start + usize::from(text[span].starts_with(b" "));
        let is_quoted = text[span].ends_with(b"\"");
        let length = text[..span.end].iter().rev().take_while(|&&byte| is_name_byte(byte)).count();
        let start = match text.get(first) {
            Some(b'"') if is_quoted => first,
            _ if is_quoted => first + 1,
            _ => span.end - length,
        };
        if start == span.end || first + 1 < start {
            return None;
        }
        match (text[..start].last(), text.get(span.end)) {
            (Some(sigil), _) if SIGILS.contains(sigil) => {
                self.name(line, &text[start - 1..span.end])
            }
            (None | Some(b'\n'), Some(b':')) => {
                self.name(line, &[b"%", &text[start..span.end]].concat())
            }
            _ => None,
        }
    }

    /// Whether a name is a function's argument, or has no definition in the output.
    pub fn is_argument(&self, name: &OutputName) -> bool {
        name.definition.is_none_or(|line| {
            let section = self.section_of(line);
            section.kind == SectionKind::Function && section.lines.start == line
        })
    }

    /// Whether the printer has made a name up. Any other comes from the test or from a pass.
    pub fn is_made_up(&self, line: usize, name: &OutputName) -> bool {
        name.scope.is_none()
            || self.section_of(line).language == Language::Mlir
            || number(bare(&name.text)).is_some()
    }
}
