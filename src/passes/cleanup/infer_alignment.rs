//! Writes on loads and stores the alignment that their pointers are known to have.

use crate::document::Document;
use crate::ir::local::Alignments;
use crate::ir::{Function, Instruction, Layout, Opcode, Value};
use crate::passes::{Options, Pass, edit_for_target};

pub(super) const PASS: Pass =
    Pass::new("infer-alignment", "Raises the alignment of loads and stores to what their pointers have.", run)
        .details(
            "A pointer is traced through GEPs and `bitcast`s to an `alloca`, a global or an `align` parameter. \
First an object is widened to the preferred alignment of what is accessed in it: an `alloca` up to the \
stack's natural alignment, and a global only if it is a strong definition without a section, not \
thread-local, and `dso_local` on ELF. Where the data layout is left to a target that the module or a RUN line names, only alignments \
that are written out count.

LLVM also uses known bits, assumptions, and the alignments of other accesses.",
        )
        .findings(Document::FUNCTION_FINDINGS)
        .example(
            "define i32 @f() {
  %pair = alloca [2 x i32], align 8
  %first = load i32, ptr %pair, align 1
  ret i32 %first
}
",
        );

const TRIGGERS: &[&str] = &["load", "store"];

/// Objects are widened in a sweep of their own, since other functions may access the same global.
fn run(document: &mut Document, _: &Options) {
    edit_for_target(document, TRIGGERS, |_, function| {
        let mut alignments = Alignments::default();
        for (_, pointer, layout) in accesses(function) {
            if let Some(layout) = layout {
                alignments.enforce(function, pointer, layout.preferred_alignment);
            }
        }
    });
    edit_for_target(document, TRIGGERS, |_, function| {
        let mut alignments = Alignments::default();
        for (access, pointer, layout) in accesses(function) {
            let known = alignments.known(function, pointer);
            let current = function
                .alignment(access)
                .filter(|&bytes| bytes > 0)
                .or(layout.map(|it| it.alignment));
            if current.is_some_and(|current| known > current) {
                function.set_alignment(access, known);
            }
        }
    });
}

/// Each load and store with its pointer, and the layout of its value if that is certain.
fn accesses<'a>(function: &Function<'a>) -> Vec<(Instruction, Value<'a>, Option<Layout>)> {
    let module = function.module();
    let access = |instruction| {
        let (ty, pointer) = match function.opcode(instruction) {
            Opcode::Load => (function.written_type(instruction), function.operand(instruction, 0)),
            Opcode::Store => {
                (function.typed_operand(instruction, 0).0, function.operand(instruction, 1))
            }
            _ => return None,
        };
        Some((instruction, pointer, module.layout(ty).filter(|_| !module.leaves_layout_open())))
    };
    function.instructions().filter_map(access).collect()
}
