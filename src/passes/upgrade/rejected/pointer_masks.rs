//! Since LLVM 18, the mask of `llvm.ptrmask` has the width of the pointer's index.

use crate::document::Document;
use crate::ir::{Function, Instruction, Integer, Type, integer_width};
use crate::passes::release::keeps_its_error;
use crate::passes::{Options, Pass, edit_for_target};
use crate::text;

pub(super) const PASS: Pass =
    Pass::new("pointer-masks", "Extends or cuts the mask of `llvm.ptrmask` to the width of an index.", run)
        .details("Without a data layout, the targets of the module and its RUN lines must agree on that width.")
        .example(
            "define ptr @f(ptr %p, i32 %m) {\n  %q = call ptr @llvm.ptrmask.p0.i32(ptr %p, i32 %m)\n  ret ptr %q\n}\n\
             declare ptr @llvm.ptrmask.p0.i32(ptr, i32)\n",
        );

const NAME: &str = "@llvm.ptrmask";

fn run(document: &mut Document, _: &Options) {
    if !document.holds(NAME) || keeps_its_error(document) {
        return;
    }
    edit_for_target(document, &[NAME], |_, function| {
        let calls: Vec<_> =
            function.instructions().filter(|&it| function.is_intrinsic(it, &["ptrmask"])).collect();
        for call in calls {
            resize(function, call);
        }
    });
}

fn resize(function: &mut Function, call: Instruction) -> Option<()> {
    let [pointer, mask] = function.arguments(call).collect::<Vec<_>>()[..] else { return None };
    let (pointer_type, mask_type) = (function.operand_type(pointer), function.operand_type(mask));
    let Type::Pointer(space) = function.module().read_type(pointer_type) else { return None };
    if !function.module().knows_pointers() {
        return None;
    }
    let wanted = function.module().data_layout().index_bits(space);
    let width =
        integer_width(mask_type).filter(|&width| width != wanted && (1..=128).contains(&wanted))?;
    let value = function.value(mask);
    let resized = match Integer::read((mask_type, value)) {
        Some(literal) => Integer::new(wanted, literal.unsigned).spelled(),
        None => {
            let cast = text![
                if width < wanted { "zext " } else { "trunc " },
                mask_type,
                " ",
                value,
                " to i",
                wanted
            ];
            text![function.insert_before(call, "mask", text![cast, function.location_suffix(call)])]
        }
    };
    let name = text!["@llvm.ptrmask.p", space, ".i", wanted];
    function.declare(pointer_type, &name, &text![pointer_type, ", i", wanted]);
    function.edit(call, |tokens, edits| {
        let callee = (0..tokens.len()).find(|&at| tokens.text(at).starts_with(b"@llvm.ptrmask"));
        let arguments =
            callee.and_then(|callee| tokens.parenthesized(callee + 1)).map(|all| tokens.split(all));
        if let Some((callee, [_, mask])) = callee.zip(arguments.as_deref()) {
            edits.replace(tokens.span(callee), &name);
            edits.replace(tokens.span_of(mask.clone()), text!["i", wanted, " ", resized]);
        }
    });
    Some(())
}
