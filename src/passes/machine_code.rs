//! Finds machine IR: in the bodies of MIR files, and in checks of what `llc` prints as MIR.

use super::release::ReleaseChange;
use crate::document::{Document, FileKind, Scope};
use crate::syntax::{Edits, Mode, Span, Tokens, line_around};
use crate::testfile::OutputKind;

/// The lines of machine IR that hold one of `triggers`.
pub(super) fn machine_lines<'a>(document: &'a Document, triggers: &[&str]) -> Vec<Tokens<'a>> {
    let (text, checks) = (document.text(), document.checks());
    let is_printed = |prefix: &usize| {
        checks.streams.iter().any(|it| it.output == OutputKind::Mir && it.prefixes.contains(prefix))
    };
    let prefixes: Vec<usize> = (0..checks.prefixes.len())
        .filter(|&id| document.edits_checks() && !checks.prefixes[id].is_frozen)
        .filter(is_printed)
        .collect();
    let edits_bodies = document.settings().scope != Scope::Checks;
    let mut found = Vec::new();
    for trigger in triggers {
        let mut line = Span::default();
        for hit in document.places(trigger) {
            if hit < line.end {
                continue;
            }
            line = line_around(text, hit);
            if let Some((_, directive)) = checks.directive_at(hit) {
                found.extend(
                    prefixes
                        .contains(&directive.prefix)
                        .then_some((directive.pattern, Mode::Pattern)),
                );
            } else if edits_bodies
                && document.regions().machine_functions.iter().any(|body| body.contains(hit))
                && !text[line].trim_ascii_start().starts_with(b"#")
            {
                found.push((line, Mode::Ir));
            }
        }
    }
    found.sort_by_key(|(span, _)| *span);
    found.dedup();
    found.into_iter().map(|(span, mode)| Tokens::new(text, span, mode)).collect()
}

pub(super) fn has_machine_code(document: &Document) -> bool {
    document.kind() == FileKind::Mir
        || document.checks().streams.iter().any(|stream| stream.output == OutputKind::Mir)
}

/// Under `--keep-working-on`, a field of the input that `change` respells goes if it has its default,
/// since every release then reads the function alike.
pub(super) fn drop_defaults(document: &mut Document, change: ReleaseChange, field: &str) {
    if !change.is_held_back(document) {
        return;
    }
    let (text, mut edits) = (document.text(), Edits::new());
    for line in machine_lines(document, &[field]).iter().filter(|it| it.mode() == Mode::Ir) {
        let is_field =
            line.text(0).strip_suffix(b":") == Some(field.trim_end_matches(':').as_bytes());
        if is_field && matches!(line.text_of(1..line.len()), b"''" | b"false") {
            edits.delete_statement(text, line.span_of(0..line.len()));
        }
    }
    ReleaseChange::portable(change.release).commit(document, edits);
}
