//! Two passes for a suite that runs on a release with typed pointers and on one without. The first
//! writes checks such as `{{i8\*|ptr}}`, and the second cuts them down to `ptr`.

use super::pointers::{Star, stars};
use super::remangle_intrinsics::mangled_pointees;
use crate::checks::guards::RetiredSpelling;
use crate::document::{Document, FindingKind, Origin};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Mode, Span, as_regex, contains, holes};

pub(super) const WIDEN: Pass = Pass::new("accept-both-pointers", "Makes checks match both the typed pointer and `ptr`.", widen)
    .details("For a suite that must pass on two releases. It edits checks only, and leaves checks of casts as they are. `accept-only-ptr` undoes it.")
    .example("; RUN: opt -S %s | FileCheck %s\n; CHECK: call void @llvm.prefetch.p0i8(i8* %p\n")
    .findings(&[NOT_WIDENED]);

pub(super) const COLLAPSE: Pass = Pass::new(
    "accept-only-ptr",
    "Cuts checks that match both spellings of a pointer down to `ptr`.",
    collapse,
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: load i8, {{i8\\*|ptr}} %p\n");

const NOT_WIDENED: FindingKind = FindingKind::review(
    "pointer-not-widened",
    "A pointer type has a FileCheck variable or wildcard in it, or stands in a `{LITERAL}` check, so it cannot become one alternative of a regex.",
    "Write the two alternatives by hand, or give each release a check prefix.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: load i8, [[TYPE]]* %p\n");

fn widen(document: &mut Document, _: &Options) {
    let text = document.text();
    let mut edits = Edits::new();
    for piece in document
        .pieces_in_checks(&["*", "llvm."])
        .iter()
        .filter(|piece| matches!(piece.origin, Origin::Check(_)))
    {
        let tokens = document.tokens(piece);
        let is_plain =
            |span: Span| piece.mode == Mode::Pattern && holes(text, span).next().is_none();
        for star in stars(document, piece, &tokens) {
            let Star::Pointer(pointer) = star else { continue };
            if pointer.starts_hidden || !is_plain(pointer.span) {
                document.report(
                    &NOT_WIDENED,
                    pointer.span.start,
                    "this pointer still matches only its typed spelling",
                );
                continue;
            }
            let space = pointer
                .space
                .map(|space| [b" ", &as_regex(&text[space])[..]].concat())
                .unwrap_or_default();
            edits.replace(
                pointer.span,
                [b"{{", &as_regex(&text[pointer.span])[..], b"|ptr", &space, b"}}"].concat(),
            );
        }
        let names = (0..tokens.len()).filter(|&index| {
            tokens.kind(index) == Kind::Global && tokens.text(index).starts_with(b"@llvm.")
        });
        for pointee in names
            .flat_map(|name| mangled_pointees(text, tokens.span(name)))
            .filter(|&pointee| is_plain(pointee))
        {
            edits.replace(pointee, [b"{{(", &as_regex(&text[pointee])[..], b")?}}"].concat());
        }
    }
    document.apply(edits);
}

fn collapse(document: &mut Document, _: &Options) {
    let text = document.text();
    let mut edits = Edits::new();
    for piece in document
        .pieces_in_checks(&["\\*", ")?}}"])
        .iter()
        .filter(|piece| piece.mode == Mode::Pattern)
    {
        for hole in holes(text, piece.span).filter(|hole| hole.name.is_none()) {
            let regex = hole.regex.map_or(&b""[..], |regex| &text[regex]);
            let before = text[piece.span.start..hole.span.start]
                .rsplit(|&byte| byte == b'.')
                .next()
                .unwrap_or_default();
            if matches!(
                before,
                [b'p', b'0'..=b'9', ..] | [b'v', b'0'..=b'9', .., b'p', b'0'..=b'9']
            ) && matches!(regex, [b'(', .., b')', b'?'])
            {
                edits.delete(hole.span);
            } else if let Some(opaque) = opaque_alternative(regex) {
                edits.replace(hole.span, opaque);
            }
        }
    }
    document.apply(edits);
    document.retire(RetiredSpelling {
        confirm: |before, after| contains(before, "ptr") || contains(after, "ptr"),
        ..RetiredSpelling::new("\\*", "", "this still accepts a typed pointer")
    });
}

/// The plain text of the one alternative that is opaque, if all the others are typed pointers.
fn opaque_alternative(regex: &[u8]) -> Option<Vec<u8>> {
    let mut choices = alternatives(regex);
    if let [[b'(', inner @ .., b')']] = choices[..] {
        choices = alternatives(inner);
    }
    let (typed, opaque): (Vec<_>, Vec<_>) = choices.into_iter().partition(|it| contains(it, "\\*"));
    let [opaque] = opaque[..] else { return None };
    let plain: Vec<u8> = opaque.iter().copied().filter(|&byte| byte != b'\\').collect();
    (!typed.is_empty() && contains(&plain, "ptr") && as_regex(&plain) == opaque).then_some(plain)
}

/// Cuts a regex at each `|` that stands outside its groups.
fn alternatives(regex: &[u8]) -> Vec<&[u8]> {
    let (mut depth, mut is_quoted) = (0i32, false);
    let separates = |byte: &u8| {
        if !std::mem::take(&mut is_quoted) {
            depth +=
                i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
            is_quoted = *byte == b'\\';
            return *byte == b'|' && depth == 0;
        }
        false
    };
    regex.split(separates).collect()
}
