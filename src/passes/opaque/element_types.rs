//! Adds `elementtype(T)` to the arguments of inline assembly and of some intrinsics, which must
//! still know what a pointer points to.

use crate::document::Document;
use crate::passes::invalid_input::keeps_its_error;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Tokens};
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new("element-types", "Adds `elementtype(T)` to the arguments that need it.", run)
    .details(
        "These are the indirect operands of inline assembly, the callee of `gc.statepoint`, and the pointer of \
         the exclusive loads and stores of Arm and of `preserve.*.access.index`. A test that expects an error stays without.",
    )
    .example("define void @f(i32* %p) {\n  call void asm \"incl $0\", \"=*m\"(i32* %p)\n  ret void\n}\n");

/// The start of each intrinsic's name, with the position of its pointer argument.
const INTRINSICS: &[(&str, usize)] = &[
    ("@llvm.arm.ldrex.", 0),
    ("@llvm.arm.ldaex.", 0),
    ("@llvm.arm.strex.", 1),
    ("@llvm.arm.stlex.", 1),
    ("@llvm.aarch64.ldxr.", 0),
    ("@llvm.aarch64.ldaxr.", 0),
    ("@llvm.aarch64.stxr.", 1),
    ("@llvm.aarch64.stlxr.", 1),
    ("@llvm.preserve.array.access.index", 0),
    ("@llvm.preserve.struct.access.index", 0),
    ("@llvm.experimental.gc.statepoint", 2),
];

fn run(document: &mut Document, _: &Options) {
    if keeps_its_error(document) {
        return;
    }
    let triggers = [
        "@llvm.arm.ld",
        "@llvm.arm.st",
        "@llvm.aarch64.ld",
        "@llvm.aarch64.st",
        ".access.index",
        "gc.statepoint",
        " asm",
    ];
    document.edit_pieces(&triggers, |_, _, tokens, edits| {
        for index in (0..tokens.len()).filter(|_| !tokens.is(0, "declare")) {
            if tokens.is(index, "asm") {
                let Some(open) = tokens.value_end(index) else { continue };
                annotate(tokens, open, &indirect_operands(tokens.text(open - 1)), edits);
            } else if let Some(&(_, position)) =
                INTRINSICS.iter().find(|(name, _)| tokens.text(index).starts_with(name.as_bytes()))
            {
                annotate(tokens, index + 1, &[position], edits);
            }
        }
    });
}

/// The positions of the arguments that a constraint string marks with `*`.
fn indirect_operands(quoted: &[u8]) -> Vec<usize> {
    let constraints = quoted.get(1..).unwrap_or_default().split(|&byte| byte == b',');
    let arguments = constraints.filter_map(|constraint| match constraint {
        [b'*', ..] | [b'=', b'*', ..] => Some(true),
        [b'=' | b'~' | b'!', ..] => None,
        _ => Some(false),
    });
    arguments.enumerate().filter_map(|(position, indirect)| indirect.then_some(position)).collect()
}

/// Adds the attribute to the arguments at these `positions` of the list that starts at the token
/// `open`.
fn annotate(tokens: &Tokens, open: usize, positions: &[usize], edits: &mut Edits) {
    let arguments = tokens.split(tokens.parenthesized(open).unwrap_or_default());
    let is_annotated =
        |argument: &Range<usize>| argument.clone().any(|index| tokens.is(index, "elementtype"));
    for argument in positions
        .iter()
        .filter_map(|&position| arguments.get(position))
        .filter(|argument| !is_annotated(argument))
    {
        // A wildcard after the type may stand for the attribute.
        let end = tokens
            .type_end(argument.start)
            .filter(|&end| end < argument.end && !tokens.text(end).starts_with(b"{{"));
        if let Some((end, pointee)) =
            end.and_then(|end| Some((end, tokens.pointee(argument.start..end)?)))
        {
            let gap: &[u8] =
                if tokens.is_joined(end) && tokens.kind(end) != Kind::Hole { b" " } else { b"" };
            edits.insert(
                tokens.span(end - 1).end,
                [b" elementtype(", tokens.text_of(pointee), b")", gap].concat(),
            );
        }
    }
}
