//! LLVM 23 names the classes in the mask of `llvm.is.fpclass`, in a comment before it.

use crate::document::Document;
use crate::passes::operands::OperandList;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Kind, contains, number};

pub(super) const PASS: Pass = Pass::new(
    "class-masks",
    "Gives checks of `llvm.is.fpclass` the comment that names the classes of its mask.",
    run,
)
.example(
    "; RUN: opt -S %s | FileCheck %s\n; CHECK: call i1 @llvm.is.fpclass.f32(float %x, i32 519)\n",
);

/// In the order in which LLVM takes them out of a mask.
const CLASSES: &[(&str, usize)] = &[
    ("all", 0x3ff),
    ("nan", 0x3),
    ("snan", 0x1),
    ("qnan", 0x2),
    ("inf", 0x204),
    ("ninf", 0x4),
    ("pinf", 0x200),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("norm", 0x108),
    ("nnorm", 0x8),
    ("pnorm", 0x100),
];

fn run(document: &mut Document, _: &Options) {
    ReleaseChange::printed(23).rewrite(
        document,
        &["is.fpclass"],
        |document, piece, tokens, edits| {
            if !piece.is_check()
                || tokens.is(0, "declare")
                || contains(&document.text()[piece.span], "/*")
            {
                return;
            }
            for name in (0..tokens.len()).filter(|&at| contains(tokens.text(at), "is.fpclass")) {
                let list = OperandList::parenthesized(tokens, name + 1);
                let Some([_, mask]) = list.as_ref().map(|list| &list.items[..]) else { continue };
                let (start, value) = (tokens.span(mask.start).start, mask.start + 1);
                match number(tokens.text(value)).filter(|_| tokens.is(value + 1, ")")) {
                    _ if !tokens.is(mask.start, "i32") => {}
                    Some(bits) => edits.insert(start, format!("/* ({}) */ ", classes(bits))),
                    None if matches!(
                        tokens.kind(value),
                        Kind::Hole | Kind::Number | Kind::Space
                    ) =>
                    {
                        edits.insert(start, "/* ({{[a-z ]+}}) */ ");
                    }
                    None => {}
                }
            }
        },
    );
}

fn classes(mut bits: usize) -> String {
    let mut names = Vec::new();
    for &(name, class) in CLASSES {
        if bits & class == class {
            names.push(name);
            bits &= !class;
        }
    }
    if names.is_empty() { "none".to_owned() } else { names.join(" ") }
}
