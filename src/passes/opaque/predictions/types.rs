//! Checks that count on a pointee type being printed.

use super::{PredictedFailure, checks_of_ir};
use crate::checks::variable_of;
use crate::document::{Document, FileKind, FindingKind};
use crate::passes::opaque::hidden_pointers::ends_in_object_parameter;
use crate::syntax::{Bracket, Kind, Tokens, contains, holes, is_name_byte};
use crate::testfile::{Reading, Suffix};
use bstr::ByteSlice;
use memchr::memmem;

pub(super) const TYPE_NOT_PRINTED: FindingKind = FindingKind::prediction(
    "type-not-printed",
    "A check expects the definition of a type that is only pointed to. LLVM prints only the types that are used by value.",
    "Delete the check, or have the test use a value of the type.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: %node = type { i32 }\n%node = type { i32 }\n@head = global %node* null\n");

pub(super) const TYPE_CUT_SHORT: FindingKind = FindingKind::prediction(
    "type-cut-short",
    "A check stops in the middle of an operand, after a named type. If a `*` came next, that is `ptr` now.",
    "Write `ptr` for the type if the operand is a pointer.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: define void @f(%struct.node\n");

pub(super) const LESS_SPECIFIC: FindingKind = FindingKind::prediction(
    "check-less-specific",
    "Only its pointee type told this line from others. It may now match an earlier one, and bind its variable to the wrong value.",
    "Name the operand, or tie the check to the line before it with `-NEXT`.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: [[P:%.*]] = load i8*, i8** {{.*}}\n// CHECK: ret i8* [[P]]\n");

/// How many type definitions of one file are looked into, as each costs a search of the file.
const MOST_TYPES: usize = 64;

pub(super) fn not_printed(document: &Document) -> Option<PredictedFailure> {
    let text = document.text();
    let positive = checks_of_ir(document, &["= type "])
        .filter(|(index, _)| document.checks().directives[*index].suffix != Suffix::Not);
    positive.take(MOST_TYPES).find_map(|(_, piece)| {
        let tokens = document.tokens(&piece);
        let variable = holes(text, tokens.span(0)).next().and_then(|hole| hole.name);
        let name =
            variable.map_or(tokens.text(0).to_vec(), |name| [b"[[", &text[name], b"]]"].concat());
        let is_by_value = |start: usize| {
            let rest = &text[start + name.len()..];
            let line = &text[start.saturating_sub(4096)..start];
            let in_definition =
                contains(line.rsplit(|&byte| byte == b'\n').next().unwrap_or_default(), "= type ");
            !(in_definition
                || rest.first().is_some_and(|&byte| byte == b'*' || is_name_byte(byte))
                || rest.starts_with(b" addrspace")
                || rest.trim_ascii_start().starts_with(b"= type"))
        };
        let is_unused = tokens.is(2, "type")
            && !contains(&name, "{{")
            && !memmem::find_iter(text, &name).any(is_by_value);
        is_unused.then(|| {
            (
                piece.span.start,
                format!("nothing here uses `{}` by value", String::from_utf8_lossy(&name)),
            )
        })
    })
}

pub(super) fn cut_short(document: &Document) -> Option<PredictedFailure> {
    let (text, checks) = (document.text(), document.checks());
    let may_end_in_type = |pattern: &[u8]| {
        let (before, operand) =
            pattern.split_at(pattern.rfind_byteset("(, ").map_or(0, |at| at + 1));
        matches!(operand, [b'%', .., b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'"'] | [b'[' | b'%', .., b']'])
            && matches!(before.trim_ascii_end(), [.., b'(' | b','])
            && (contains(pattern, "@") || contains(pattern, "load"))
    };
    let is_checked = |index: usize| {
        checks.prefixes[checks.directives[index].prefix].is_run
            && checks.reading(&checks.directives[index]) == Reading::Ir
    };
    let mut ending_so = (0..checks.directives.len()).filter(|&index| {
        may_end_in_type(&text[checks.directives[index].pattern]) && is_checked(index)
    });
    ending_so.find_map(|index| {
        let tokens = document.tokens(&document.check_piece(index));
        let last = tokens.len().checked_sub(1)?;
        let is_open = |at: usize| {
            tokens.kind(at) == Kind::Open(Bracket::Round)
                && tokens.partner(at).is_none()
                && tokens.kind(at.wrapping_sub(1)) == Kind::Global
        };
        let is_argument = (0..last).any(is_open) || tokens.find_all("load").next().is_some();
        (is_argument && !ends_in_object_parameter(&tokens)).then(|| {
            (tokens.span(last).start, "this type may have been the start of a pointer".into())
        })
    })
}

pub(super) fn less_specific(document: &Document) -> Option<PredictedFailure> {
    // Unoptimised output of clang is what has so many lines alike.
    if document.kind() != FileKind::Source {
        return None;
    }
    let checks = document.checks();
    let mut unanchored =
        checks_of_ir(document, &["]] = load ", "]] = alloca "]).filter(|(index, _)| {
            matches!(checks.directives[*index].suffix, Suffix::Plain | Suffix::Dag)
        });
    unanchored.find_map(|(index, piece)| {
        let tokens = document.tokens(&piece);
        let variable =
            variable_of(document.text(), tokens.span(0)).filter(|_| is_any_pointer(&tokens))?;
        let is_used = document
            .bindings(index, |it| it.of(variable).is_some_and(|own| it.list[own].is_used))?;
        is_used.then(|| (piece.span.start, "this will match a line about any pointer".into()))
    })
}

/// Whether `RESULT = OPCODE` is of a pointer, and names no value.
fn is_any_pointer(tokens: &Tokens) -> bool {
    let Some(end) = tokens.type_end(3).filter(|&end| tokens.kind(end - 1) == Kind::Star) else {
        return false;
    };
    let names_value = |at: usize| {
        matches!(tokens.kind(at), Kind::Local | Kind::Global | Kind::Hole)
            && tokens.kind(at + 1) != Kind::Star
            && !contains(tokens.text(at), "{{")
            && !tokens.text(at).contains(&b':')
    };
    !(end..tokens.len()).any(names_value)
}
