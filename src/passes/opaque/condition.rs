//! Decides whether the `opaque-pointers` recipe takes a test: it must show a typed pointer, or pin
//! that mode with a flag.

use super::hints;
use super::pointer_flags::{self, PointerMode};
use super::pointers::has_typed_pointer;
use super::{hidden_casts, remangle_intrinsics};
use crate::document::{Document, FileKind, FindingKind};
use crate::passes::{Condition, Options};
use crate::syntax::is_name_byte;

pub(in crate::passes) const CONDITION: Condition = Condition {
    name: "typed-pointers",
    options_of: pointer_flags::PASS.name,
    findings: &[BOTH_MODES, hints::BOTH_ACCEPTED],
    holds,
};

const BOTH_MODES: FindingKind = FindingKind::review(
    "both-pointer-modes",
    "The test runs once with typed and once with opaque pointers, so it is left as it is.",
    "When you drop typed pointers, delete the typed RUN line and its checks, then migrate again.",
)
.example("; RUN: opt -opaque-pointers=0 -S %s\n; RUN: opt -opaque-pointers=1 -S %s\n@p = global i8* null\n");

fn holds(document: &Document, options: &Options) -> bool {
    // Most tests name no pointer mode, and if they have no star either their RUN lines are not read.
    let may_pin = pointer_flags::may_pin(document.text(), options);
    let commands = || may_pin.then(|| document.commands()).into_iter().flatten();
    let words = || commands().flat_map(|command| &command.words);
    let pin = pointer_flags::pins(options);
    let pinned = |wanted| words().find(|word| pin(word) == Some(wanted));
    let typed = pinned(PointerMode::Typed);
    if let Some(typed) = typed.filter(|_| pinned(PointerMode::Opaque).is_some()) {
        document.report(
            &BOTH_MODES,
            typed.span.start,
            "this run is pinned to typed pointers, and another to opaque ones",
        );
        return false;
    }
    hints::report_both_accepted(document);
    let settings = document.settings();
    settings.force || typed.is_some() || (!settings.as_opaquify && is_typed(document))
}

/// Whether the test is typed, and not only taken by force.
pub(super) fn shows_typed_pointers(document: &Document) -> bool {
    let mut words = document.commands().flat_map(|command| &command.words);
    words.any(|word| pointer_flags::stock_pin(word) == Some(PointerMode::Typed))
        || is_typed(document)
}

fn is_typed(document: &Document) -> bool {
    has_typed_pointer(document) || expects_typed_output(document)
}

/// Whether checks that show no pointer type at all expect what only typed pointers brought.
fn expects_typed_output(document: &Document) -> bool {
    let is_word = |at: usize| {
        let touches =
            |byte: Option<&u8>| byte.is_some_and(|&byte| is_name_byte(byte) || byte == b'%');
        !touches(document.text()[..at].last()) && !touches(document.text().get(at + "ptr".len()))
    };
    if document.kind() != FileKind::Source {
        return remangle_intrinsics::has_stale_checks(document);
    }
    !document.places("ptr").any(is_word)
        && (remangle_intrinsics::expects_typed_name(document)
            || hidden_casts::shows_remains(document))
}
