//! Checks that count on the numbers of unnamed values, of which casts took some.

use super::{PredictedFailure, checks_of_ir};
use crate::document::{Document, FileKind, FindingKind};
use crate::passes::opaque::optimizer::copies_input;
use crate::syntax::{Kind, any_place, contains, number};
use crate::testfile::{OutputKind, Reading, Suffix};
use rustc_hash::FxHashSet;

pub(super) const NUMBER_MAY_SHIFT: FindingKind = FindingKind::prediction(
    "number-may-shift",
    "A check counts on the number of an unnamed value. A cast that it does not show may have had that number, or one before it.",
    "Capture the value in a FileCheck variable, such as `[[VALUE:%.*]]`.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: ret i32 %2\n");

/// A literal number that the checks before it do not lead up to. Where they do, they show every cast, and the numbers follow.
pub(super) fn hard_coded(document: &Document) -> Option<PredictedFailure> {
    let (text, checks) = (document.text(), document.checks());
    let has_number = |pattern: &[u8]| {
        any_place(pattern, "%", |sigil| {
            matches!(pattern[sigil + 1..], [b'0'..=b'9', ..] | [b'i', b'r', b'.', b'0'..=b'9', ..])
        })
    };
    for stream in checks.distinct_streams().into_iter().filter(|stream| stream.checker.is_some()) {
        let is_machine = stream.output == OutputKind::Mir && document.kind() == FileKind::Ir;
        if !is_machine && (stream.reading() != Reading::Ir || copies_input(document, stream)) {
            continue;
        }
        if !checks.of(stream).any(|(_, directive)| has_number(&text[directive.pattern])) {
            continue;
        }
        let (sections, mut shown) = (document.sections(), FxHashSet::default());
        for (index, directive) in
            checks.of(stream).filter(|(_, directive)| directive.suffix != Suffix::Not)
        {
            let pattern = &text[directive.pattern];
            if sections.is_heading(index) {
                shown.clear();
            }
            shown.extend(pattern.strip_suffix(b":").and_then(number));
            if !has_number(pattern) || (is_machine && !contains(pattern, "%ir.")) {
                continue;
            }
            let tokens = document.tokens(&document.check_piece(index));
            for at in (0..tokens.len())
                .filter(|&at| tokens.kind(at) == Kind::Local && tokens.kind(at + 1) != Kind::Star)
            {
                let Some(value) = tokens
                    .text(at)
                    .strip_prefix(if is_machine { &b"%ir."[..] } else { b"%" })
                    .and_then(number)
                else {
                    continue;
                };
                let is_pointer =
                    (1..=2).any(|back| tokens.kind(at.wrapping_sub(back)) == Kind::Star);
                let is_defined = at == 0
                    || directive.is_definition(text)
                    || tokens.is(at - 1, "label")
                    || tokens.find_all("phi").next().is_some();
                // The entry block may take a number that nothing shows.
                let follows_on = value == 0
                    || (value.saturating_sub(2)..=value).any(|near| shown.contains(&near))
                    || (is_defined && at > 0);
                if !tokens.is(at + 2, "type")
                    && (is_machine
                        || !follows_on
                        || (is_pointer && !is_defined && !shown.contains(&value)))
                {
                    let name = String::from_utf8_lossy(tokens.text(at));
                    return Some((
                        tokens.span(at).start,
                        format!("`{name}` may get another number"),
                    ));
                }
                shown.insert(value);
            }
        }
    }
    None
}

/// A pattern that takes any number for a pointer, as the result of a cast has.
pub(super) fn expects_unnamed(document: &Document) -> Option<PredictedFailure> {
    checks_of_ir(document, &["[0-9]"]).find_map(|(_, piece)| {
        let tokens = document.tokens(&piece);
        let is_any_number = |at: usize| {
            ["{{[0-9]", "{{%[0-9]", ":[0-9]", ":%[0-9]"]
                .iter()
                .any(|start| contains(tokens.text(at), start))
                && !tokens.text(at).starts_with(b"@")
        };
        let after_pointer = |at: usize| {
            tokens.kind(at - 1) == Kind::Star
                || (tokens.is(at - 1, "nonnull") && tokens.kind(at.wrapping_sub(2)) == Kind::Star)
        };
        let at = (1..tokens.len()).find(|&at| {
            after_pointer(at) && is_any_number(at) && tokens.find_all("bitcast").next().is_none()
        })?;
        Some((
            tokens.span(at).start,
            "this pointer must be unnamed, but without a cast it may be a value that has a name"
                .into(),
        ))
    })
}
