//! Reports what the default options leave behind, and names the option or pass that would handle
//! it: a project's own mangled names, and checks that accept both kinds of pointer.

use super::pointers::starred;
use super::remangle_intrinsics::mangled_pointees;
use crate::document::{Document, FindingKind};
use crate::passes::Options;
use crate::syntax::{Kind, Mode, Span, contains, holes, is_name_byte};
use rustc_hash::FxHashMap;

pub(super) const OWN_NAME_IN_CHECK: FindingKind = FindingKind::prediction(
    "own-mangled-name",
    "A check names a function of your own with a pointee type in its name, which a compiler with opaque pointers cannot know.",
    "List the start of the name under `prefixes` in `[options.remangle-intrinsics]`, beside `llvm.`, or under `keep` if the name stays. For a test that is already migrated, run again with `--force`.",
)
.source_example("// RUN: acme %s | FileCheck %s\n// CHECK: call void @acme.load.p0i8(i8* %p)\n");

pub(super) const OWN_NAME_DECLARED: FindingKind = FindingKind::note(
    "own-mangled-declaration",
    "The module declares a function of your own with a pointee type in its name, and the name stays.",
    "If your compiler mangles such names as LLVM does, list their start under `prefixes` in `[options.remangle-intrinsics]`, beside `llvm.`, and run again with `--force`.",
)
.example("declare void @acme.load.p0i8(i8*)\n");

pub(super) const BOTH_ACCEPTED: FindingKind = FindingKind::note(
    "both-pointers-accepted",
    "A check accepts a typed pointer as well as `ptr`, and is left as it is.",
    "Once no release with typed pointers runs the test, `--passes accept-only-ptr` cuts it down to `ptr`.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: load i8, {{i8\\*|ptr}} %p\n");

/// Where a name is first declared and first checked, and whether a module has it at all.
type NameUses = (Option<usize>, Option<usize>, bool);

/// Reports the functions whose names spell a pointee, unless the option `prefixes` or `keep` lists
/// them.
pub(super) fn report_own_names(document: &Document, options: &Options) {
    let text = document.text();
    let is_listed = |name: &[u8]| {
        let listed = || options.list("prefixes").chain(options.list("keep"));
        name.starts_with(b"llvm.")
            || name.starts_with(b"{{")
            || listed().any(|prefix| name.starts_with(prefix.as_bytes()))
    };
    let mut names: FxHashMap<&[u8], NameUses> = FxHashMap::default();
    let places = own_name_places(document, is_listed);
    for piece in document.pieces_at(&places) {
        let tokens = document.tokens(&piece);
        for index in (0..tokens.len()).filter(|&index| tokens.kind(index) == Kind::Global) {
            let whole = tokens.span(index);
            let name = Span::new(whole.start + 1, whole.end).unquoted(text);
            if is_listed(&text[name]) || mangled_pointees(text, name).is_empty() {
                continue;
            }
            let (declared, checked, in_module) = names.entry(&text[name]).or_default();
            *in_module |= !piece.is_check();
            if piece.is_check() {
                checked.get_or_insert(whole.start);
            } else if tokens.is(0, "declare") {
                declared.get_or_insert(whole.start);
            }
        }
    }
    let mut found: Vec<_> = names.into_iter().collect();
    found.sort_unstable();
    for (name, places) in found {
        let (kind, offset) = match places {
            (Some(offset), ..) => (&OWN_NAME_DECLARED, offset),
            (None, Some(offset), false) => (&OWN_NAME_IN_CHECK, offset),
            _ => continue,
        };
        let name = String::from_utf8_lossy(name);
        let start = name.split_inclusive('.').next().unwrap_or_default();
        let message = format!("`@{name}` spells a pointee, and `prefixes` does not list `{start}`");
        document.report(kind, offset, message);
    }
}

/// Where an unlisted global has `.p` and a digit in its name. Nearly all of these are intrinsics.
fn own_name_places(document: &Document, is_listed: impl Fn(&[u8]) -> bool) -> Vec<Span> {
    let text = document.text();
    let mut places = Vec::new();
    for dot in document.places(".p").filter(|dot| text.get(dot + 2).is_some_and(u8::is_ascii_digit))
    {
        let start =
            dot - text[..dot].iter().rev().take(200).take_while(|&&it| is_name_byte(it)).count();
        if matches!(text[..start], [.., b'@'] | [.., b'@', b'"']) && !is_listed(&text[start..]) {
            places.push(Span::new(dot, dot + 2));
        }
    }
    places
}

/// Reports the first pattern that has both kinds of pointer as alternatives.
pub(super) fn report_both_accepted(document: &Document) {
    let (text, starred) = (document.text(), starred(document));
    if !starred.has_escaped {
        return;
    }
    let has_both = |span: Span| {
        contains(&text[span], "\\*")
            && (contains(&text[span], "|ptr") || contains(&text[span], "ptr|"))
    };
    let mut patterns =
        starred.pieces.iter().filter(|it| it.mode == Mode::Pattern && has_both(it.span));
    if let Some(hole) = patterns.find_map(|it| holes(text, it.span).find(|it| has_both(it.span))) {
        document.report(&BOTH_ACCEPTED, hole.span.start, "this accepts both kinds of pointer");
    }
}
