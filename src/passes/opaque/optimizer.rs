//! Tells from the RUN lines what happens to no-op instructions on their way to a FileCheck: whether
//! the tools print them unchanged, fold them, or may do either.

use crate::document::{Document, ToolRole};
use crate::syntax::is_name_byte;
use crate::testfile::Stream;

/// Flags of `opt` that leave a module as it is.
const INERT: &[&str] = &[
    "S",
    "o",
    "f",
    "verify",
    "mtriple",
    "opaque-pointers",
    "data-layout",
    "preserve-ll-uselistorder",
    "passes",
];

/// Passes after which no zero GEP is left, be it the input's or their own.
const FOLDING: &[&str] = &[
    "instcombine",
    "instsimplify",
    "early-cse",
    "early-cse-memssa",
    "gvn",
    "newgvn",
    "sroa",
    "O1",
    "O2",
    "O3",
    "Os",
    "Oz",
];

/// Passes that emit zero GEPs with opaque pointers too.
const EMITTING: &[&str] = &[
    "loop-vectorize",
    "scalarize-masked-mem-intrin",
    "lower-matrix-intrinsics",
    "interleaved-access",
];

/// What the commands of a stream do to the no-op instructions of their input, from the most certain
/// to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    /// The output is the input.
    Copies,
    /// They fold zero GEPs.
    Folds,
    /// They may keep such instructions, remove them or add new ones.
    Unknown,
}

pub(super) fn effect(document: &Document, stream: &Stream) -> Effect {
    let names = pass_names(document, stream);
    let is_among = |name: &[u8], list: &[&str]| list.iter().any(|listed| listed.as_bytes() == name);
    let last = |list| names.iter().rposition(|name| is_among(name, list));
    let is_stock = |(line, stage): (usize, usize)| {
        let commands = &document.pipelines()[line].commands[..=stage];
        commands.iter().all(|command| {
            matches!(command.name(), b"opt" | b"llvm-as" | b"llvm-dis" | b"llvm-extract")
        }) && commands[0].words.iter().any(|word| word.value == b"%s")
    };
    if stream.producer.is_some_and(is_stock) && names.iter().all(|name| is_among(name, INERT)) {
        Effect::Copies
    } else if last(FOLDING) > last(EMITTING) {
        Effect::Folds
    } else {
        Effect::Unknown
    }
}

/// Whether a stream checks the input itself, read and printed again.
pub(super) fn copies_input(document: &Document, stream: &Stream) -> bool {
    effect(document, stream) == Effect::Copies
}

/// The flags and `-passes=` entries of each `opt`, and the optimisation level of each `clang`, before a stream's FileCheck, in order.
pub(super) fn pass_names<'a>(document: &'a Document, stream: &Stream) -> Vec<&'a [u8]> {
    let commands = stream
        .producer
        .map_or(&[][..], |(line, stage)| &document.pipelines()[line].commands[..=stage]);
    let mut names = Vec::new();
    for command in commands {
        let mut flags = command.words.iter().filter_map(|word| Some(word.flag()?.0));
        let is_skipped = || {
            command.has_flag(|name| matches!(name, b"disable-llvm-passes" | b"disable-llvm-optzns"))
        };
        match command.role(document.settings()) {
            Some(ToolRole::Opt) => names.extend(flags),
            Some(ToolRole::Clang) if !is_skipped() => {
                names.extend(flags.rfind(|name| matches!(name, [b'O', _])))
            }
            _ => continue,
        }
        let entries =
            command.values("passes").flat_map(|(_, list)| list.split(|&byte| !is_name_byte(byte)));
        names.extend(entries.filter(|name| !name.is_empty()));
    }
    names
}

/// Whether instcombine has run on the output that the directive with this index checks.
pub(super) fn is_combined(document: &Document, index: usize) -> bool {
    let checks = document.checks();
    let mut streams = checks.streams_of(checks.directives[index].prefix).peekable();
    let combines =
        |name: &&[u8]| matches!(*name, b"instcombine" | b"O1" | b"O2" | b"O3" | b"Os" | b"Oz");
    streams.peek().is_some()
        && streams.all(|stream| pass_names(document, stream).iter().any(combines))
}
