//! `%ir.NAME` and `%ir-block.NAME`, by which machine IR and its checks refer to a function's values.

use super::plan::Candidates;
use crate::checks::Sections;
use crate::document::Document;
use crate::ir::{Fate, Renames};
use crate::syntax::{Edits, Lexer, Mode, Span, line_around};
use crate::testfile::{Reading, machine_code_end};
use memchr::memmem;

pub(super) struct Reference {
    pub span: Span,
    /// Where the name starts.
    name: usize,
    /// The function that it belongs to, if that can be told.
    pub function: Option<usize>,
    pub is_check: bool,
}

/// The references in machine functions and in checks.
pub(super) fn references(document: &Document, sections: &Sections) -> Vec<Reference> {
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
        Some(Reference { span, name, function, is_check: directive.is_some() })
    };
    document.places("%ir").filter_map(reference).collect()
}

/// Has each reference follow its value.
pub(super) fn respell(
    references: &[Reference],
    text: &[u8],
    candidates: &Candidates,
    edits: &mut Edits,
) {
    for reference in references {
        let candidate = reference.function.and_then(|function| candidates[function].as_ref());
        if let Some(new) = candidate.and_then(|it| reference.respelled(text, &it.renames)?) {
            edits.replace(reference.span, new);
        }
    }
}

impl Reference {
    /// The name as the function writes it.
    pub fn local(&self, text: &[u8]) -> Vec<u8> {
        [b"%", &text[self.name..self.span.end]].concat()
    }

    /// What to write for it, if its value has a fate: `None` inside if MIR cannot say that.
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
