//! Keeps `%ir.NAME` and `%ir-block.NAME` right. Machine IR and its checks refer by these to the
//! values of a function, which may be dropped or renumbered.

use super::plan::FunctionsWithNoOps;
use crate::checks::Sections;
use crate::document::Document;
use crate::ir::{Fate, Renames};
use crate::syntax::{Edits, Lexer, Mode, Span, line_around};
use crate::testfile::{Reading, machine_code_end};
use memchr::memmem;

/// One `%ir.NAME` or `%ir-block.NAME`.
pub(super) struct MachineReference {
    pub span: Span,
    /// Where the name starts.
    name: usize,
    /// The function that it belongs to, if that can be told.
    pub function: Option<usize>,
    pub is_check: bool,
}

/// The references in machine functions and in checks.
pub(super) fn references(document: &Document, sections: &Sections) -> Vec<MachineReference> {
    let (text, checks) = (document.text(), document.checks());
    let is_machine_code =
        |offset| document.regions().machine_functions.iter().any(|body| body.contains(offset));
    let reference = |start: usize| {
        let marker = [&b"%ir."[..], b"%ir-block."]
            .into_iter()
            .find(|marker| text[start..].starts_with(marker))?;
        let (name, line) = (start + marker.len(), line_around(text, start));
        let end = Lexer::new(text, Span::new(name, line.end), Mode::Ir).next()?.span().end;
        let span = Span::new(start, end - usize::from(text[..end].ends_with(b":")));
        let directive = checks.directive_at(start);
        let before = &text[line.start..start];
        let function = match directive {
            Some((_, directive)) if checks.reading(directive) == Reading::Foreign => return None,
            Some((index, _)) => sections.function_of(index),
            None if !is_machine_code(start) || machine_code_end(text, line) < start => return None,
            None => sections.around(start),
        };
        // In `blockaddress(@f, %ir-block.1)`, the block is another function's.
        let taken = memmem::rfind(before, b"blockaddress(@")
            .map(|call| &before[call + 14..])
            .and_then(|rest| rest.trim_ascii_end().strip_suffix(b","));
        let function = taken
            .filter(|name| !name.contains(&b')'))
            .map_or(function, |name| sections.named(name));
        Some(MachineReference { span, name, function, is_check: directive.is_some() })
    };
    document.places("%ir").filter_map(reference).collect()
}

/// Rewrites each reference whose value is dropped or renumbered.
pub(super) fn respell(
    references: &[MachineReference],
    text: &[u8],
    candidates: &FunctionsWithNoOps,
    edits: &mut Edits,
) {
    for reference in references {
        let candidate = reference.function.and_then(|function| candidates[function].as_ref());
        if let Some(new) = candidate.and_then(|it| reference.respelled(text, &it.renames)?) {
            edits.replace(reference.span, new);
        }
    }
}

impl MachineReference {
    /// The name as the function writes it.
    pub fn local(&self, text: &[u8]) -> Vec<u8> {
        [b"%", &text[self.name..self.span.end]].concat()
    }

    /// None if its value is unchanged. Otherwise the new text, or an inner None if MIR has no way
    /// to write it.
    pub fn respelled(&self, text: &[u8], renames: &Renames) -> Option<Option<Vec<u8>>> {
        let marker = &text[self.span.start..self.name];
        Some(match renames.get(&self.local(text))? {
            Fate::Renumbered(number) => Some([marker, number.to_string().as_bytes()].concat()),
            Fate::Replaced(value) if value.starts_with(b"%") => {
                Some([marker, &value[1..]].concat())
            }
            Fate::Replaced(value) if value.starts_with(b"@") => Some(value.clone()),
            _ => None,
        })
    }
}
