//! Tests of what LLVM makes of old text as it reads it. Upgrading their input would leave them green, and empty.

use super::operands::OperandList;
use crate::document::{Document, Piece, ToolRole};
use crate::syntax::{Kind, contains};
use crate::testfile::{Reading, RunCommand};
use rustc_hash::FxHashSet;

/// What LLVM prints, and signs of the old text that it makes that of.
const UPGRADES: &[(&str, &[&str])] = &[
    ("memory(", &["readnone", "readonly", "writeonly", "memonly"]),
    ("captures(none)", &["nocapture"]),
    ("splat (", &["<i", "<f", "<d", "<h", "<b", "shufflevector ("]),
    ("#dbg_", &["@llvm.dbg."]),
    ("i32 poison", &["i32 undef"]),
    ("f0x", &[" 0x"]),
    ("ptx_kernel", &["\"kernel\""]),
];

/// Whether the test has checks of IR, and all that it does is to read and print its module.
pub(super) fn only_reprints(document: &Document) -> bool {
    let is_harmless = |command: &RunCommand| match command.role(document.settings()) {
        Some(ToolRole::Opt) => command.arguments().filter_map(|word| word.flag()).all(|flag| {
            matches!(flag, (b"passes" | b"p", Some(b"verify" | b"")))
                || matches!(flag.0, b"" | b"S" | b"o" | b"verify" | b"mtriple" | b"opaque-pointers")
        }),
        Some(ToolRole::Ir | ToolRole::Diagnostics | ToolRole::Filecheck) => true,
        _ => command.is_filter() || command.name() == b"split-file",
    };
    document.commands().all(is_harmless)
        && document
            .checks()
            .streams
            .iter()
            .any(|it| it.checker.is_some() && it.reading() == Reading::Ir)
}

/// Whether the checks of such a test ask for something that only LLVM's own upgrade of the input gives.
pub(crate) fn tests_the_reader(document: &Document) -> bool {
    if !only_reprints(document) {
        return false;
    }
    let is_demanded = |piece: &Piece| piece.is_check() && !document.is_negative(piece);
    let is_in_input = |signs: &[&str]| document.pieces(signs).iter().any(|it| !it.is_check());
    let is_upgraded = |&(new, old): &(&str, &[&str])| {
        let pieces = document.pieces(&[new]);
        pieces.iter().any(is_demanded) && pieces.iter().all(Piece::is_check) && is_in_input(old)
    };
    let (mut given, mut demanded) = (FxHashSet::default(), Vec::new());
    for piece in document.pieces(&["@llvm."]) {
        let tokens = document.tokens(&piece);
        for at in (0..tokens.len()).filter(|&at| tokens.kind(at) == Kind::Global) {
            let name = tokens.text(at);
            let Some(list) = OperandList::parenthesized(&tokens, at + 1) else { continue };
            let is_whole =
                list.close.is_some_and(|end| !(at..end).any(|it| tokens.is_wildcard(it)));
            if !piece.is_check() {
                given.extend([(name, None), (name, Some(list.items.len()))]);
            } else if is_demanded(&piece)
                && name.starts_with(b"@llvm.")
                && !contains(name, "{{")
                && !contains(name, "[[")
            {
                demanded.push((name, is_whole.then_some(list.items.len())));
            }
        }
    }
    !given.is_empty() && demanded.iter().any(|call| !given.contains(call))
        || UPGRADES.iter().any(is_upgraded)
}
