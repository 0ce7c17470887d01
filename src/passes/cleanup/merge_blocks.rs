//! Joins blocks that always run one after the other.

use crate::document::Document;
use crate::ir::{Block, Function};
use crate::passes::{Options, Pass};

pub(super) const PASS: Pass =
    Pass::new("merge-blocks", "Merges a block into its only predecessor, if that has no other successor.", run)
        .details(
            "The predecessor must end in a plain `br`. The block's PHIs collapse, and the merged block keeps \
the predecessor's label.

LLVM also merges a block whose address is taken, and replaces that address with a dummy. Here it stays, \
and so does a block with `llvm.experimental.convergence.loop`.",
        )
        .findings(Document::FUNCTION_FINDINGS)
        .example(
            "define i32 @f(i32 %x) {
entry:
  br label %next
next:
  %y = phi i32 [ %x, %entry ]
  ret i32 %y
}
",
        );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&["br"], |_, function| {
        function.revisit(function.blocks_in_flow_order(), merge_chain);
    });
}

/// The block that `block` can be appended to.
fn mergeable_predecessor(function: &Function, block: Block) -> Option<Block> {
    let jumps_here = |&it: &Block| it != block && function.jump_target(it) == Some(block);
    function
        .only_predecessor(block)
        .filter(jumps_here)
        .filter(|_| !function.is_address_taken(block) && !has_convergence_heart(function, block))
}

/// Whether a block calls `llvm.experimental.convergence.loop`, which must stay the first convergent
/// operation of its block.
fn has_convergence_heart(function: &Function, block: Block) -> bool {
    let is_heart = |it| function.is_intrinsic(it, &["experimental.convergence.loop"]);
    function.instructions_in(block).any(is_heart)
}

/// Merges the whole chain that `block` is part of, from its head, so that nothing moves twice.
pub(super) fn merge_chain(function: &mut Function, block: Block) {
    let mut head = block;
    while let Some(earlier) =
        mergeable_predecessor(function, head).filter(|&earlier| earlier != block)
    {
        head = earlier;
    }
    while let Some(next) =
        function.jump_target(head).filter(|&next| mergeable_predecessor(function, next).is_some())
    {
        function.merge_into(next, head);
    }
}
