//! Carrying attachments from one instruction to another, as far as they still hold.

use crate::ir::{Function, Instruction, Integer, Type, Value};
use crate::text;

/// The kinds that describe an access or a result, and so hold for one instruction in place of two.
const MERGEABLE: &[&str] = &[
    "!tbaa",
    "!tbaa.struct",
    "!alias.scope",
    "!noalias",
    "!range",
    "!fpmath",
    "!invariant.load",
    "!invariant.group",
    "!nonnull",
    "!noundef",
    "!align",
    "!dereferenceable",
    "!dereferenceable_or_null",
    "!nontemporal",
    "!llvm.access.group",
    "!llvm.preserve.access.index",
];

/// Prepares `kept` to stand for `other` too. Of its attachments there stay its debug location, and
/// those of the `known` kinds, such as `!range`, that both have with the same node.
pub fn combine_metadata(
    function: &mut Function,
    kept: Instruction,
    other: Instruction,
    known: &[&str],
) {
    let (module, others) = (function.module(), function.attachments(other));
    let is_same = |left, right| {
        let node = module.metadata(left);
        left == right || node == module.metadata(right) && !node.starts_with(b"distinct")
    };
    let mut attachments = function.attachments(kept);
    attachments.retain(|&(kind, node)| {
        kind == b"!dbg"
            || known.iter().any(|known| known.as_bytes() == kind)
                && others.iter().any(|other| other.0 == kind && is_same(node, other.1))
    });
    function.set_attachments(kept, &attachments);
}

/// [`combine_metadata`] for two instructions that compute the same, with the kinds that LLVM knows.
pub fn combine_metadata_for_cse(function: &mut Function, kept: Instruction, other: Instruction) {
    combine_metadata(function, kept, other, MERGEABLE);
}

/// Carries `!nonnull` to a load of the same bytes as another type: for an integer as wide as the
/// pointer, as the range of all but zero.
pub fn copy_nonnull_metadata(function: &mut Function, old: Instruction, new: Instruction) {
    let Some(node) = function.attachment(old, "!nonnull") else { return };
    let ty = function.written_type(new);
    match function.module().read_type(ty) {
        Type::Pointer(_) => function.set_attachment(new, "!nonnull", Some(node)),
        Type::Integer(_) if have_same_size(function, old, new) => {
            let range = function.add_metadata(text!["!{", ty, " 1, ", ty, " 0}"]);
            function.set_attachment(new, "!range", Some(range));
        }
        _ => {}
    }
}

/// Carries `!range` to a load of the same bytes as another type: for a pointer, as `!nonnull` if
/// the range leaves out zero.
pub fn copy_range_metadata(function: &mut Function, old: Instruction, new: Instruction) {
    let Some(node) = function.attachment(old, "!range") else { return };
    let (module, ty) = (function.module(), function.written_type(old));
    let bound = |item: &&[u8]| {
        Integer::read((ty, Value::Constant(item.strip_prefix(ty)?.trim_ascii())))
            .map(|it| it.unsigned)
    };
    let bounds: Option<Vec<_>> = module.metadata_items(node).iter().map(bound).collect();
    let lacks_zero =
        |pair: &[u128]| matches!(*pair, [low, high] if low != 0 && (low < high || high == 0));
    if function.written_type(new) == ty {
        function.set_attachment(new, "!range", Some(node));
    } else if matches!(module.read_type(function.written_type(new)), Type::Pointer(_))
        && have_same_size(function, old, new)
        && bounds.is_some_and(|bounds| bounds.chunks(2).all(lacks_zero))
    {
        let empty = function.add_metadata("!{}");
        function.set_attachment(new, "!nonnull", Some(empty));
    }
}

fn have_same_size(function: &Function, left: Instruction, right: Instruction) -> bool {
    let bits = |load| function.module().layout(function.written_type(load)).map(|it| it.bits);
    bits(left).is_some() && bits(left) == bits(right)
}
