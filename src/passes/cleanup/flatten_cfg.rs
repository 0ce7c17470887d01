//! Removes branches by computing their conditions early: `if (a) S; if (b) S;` becomes `if (a || b)
//! S;`.

use super::fold_common_dest::fold_into_predecessors;
use crate::document::Document;
use crate::ir::local::combine_metadata_for_cse;
use crate::ir::{Block, Constant, Function, Instruction, Opcode, Value};
use crate::passes::{Options, Pass};
use crate::text;

pub(super) const PASS: Pass =
    Pass::new("flatten-cfg", "Joins chains of conditions, and adjacent `if`s with the same body.", run)
        .details(
            "A conditional branch whose block has one predecessor, and shares with it a destination without PHIs, \
is folded into it however many instructions then run early; they must be safe on any path. \
`if (a) S; if (b) S;` becomes `if (a || b) S;` if S only stores, and the second condition touches no \
memory. Conditions are combined with `select`, so that poison cannot leak.

With alias analysis LLVM also merges when the second condition reads memory that S does not write.",
        )
        .findings(Document::FUNCTION_FINDINGS)
        .example(
            "define void @f(i1 %a, i1 %b, ptr %p) {
entry:
  br i1 %a, label %first, label %between
first:
  store i32 1, ptr %p
  br label %between
between:
  br i1 %b, label %second, label %done
second:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}
",
        );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&["br"], |_, function| {
        function.revisit(function.blocks_in_flow_order(), |function, block| {
            let Some((_, targets)) = function.branch(block) else { return };
            let Some(source) = function.only_predecessor(block) else {
                merge_regions(function, block);
                return;
            };
            let is_plain_exit = |exit: &Block| targets.contains(exit) && !function.has_phis(*exit);
            if function.branch(source).is_some_and(|(_, exits)| exits.iter().any(is_plain_exit)) {
                fold_into_predecessors(function, block, usize::MAX);
            }
        });
    });
}

/// An `if` without an `else`, or with an empty one.
struct IfRegion<'a> {
    condition: Value<'a>,
    /// Which edge of the branch leads to the body.
    taken: usize,
    body: Block,
    empty: Option<Block>,
    end: Block,
}

impl<'a> IfRegion<'a> {
    fn from(function: &Function<'a>, head: Block) -> Option<Self> {
        let (condition, targets) = function.branch(head)?;
        let arm_end = |arm| {
            function
                .only_predecessor(arm)
                .filter(|_| !function.is_address_taken(arm) && !function.has_phis(arm))?;
            function.jump_target(arm)
        };
        let is_empty = |arm| function.first(arm) == function.terminator(arm);
        (0..2).find_map(|taken| {
            let (body, other) = (targets[taken], targets[1 - taken]);
            let end = arm_end(body)
                .filter(|&end| end != head && !is_empty(body) && !function.has_phis(end))?;
            let empty = (other != end).then_some(other);
            empty.is_none_or(|it| is_empty(it) && arm_end(it) == Some(end)).then_some(Self {
                condition,
                taken,
                body,
                empty,
                end,
            })
        })
    }
}

/// Merges the region that starts at `middle` with the one that ends there.
fn merge_regions(function: &mut Function, middle: Block) -> Option<()> {
    let is_plain = function.uses(middle).len() == 2 && !function.is_address_taken(middle);
    let second = IfRegion::from(function, middle).filter(|_| is_plain)?;
    let mut heads = function.predecessors(middle).filter_map(|arm| function.only_predecessor(arm));
    let (head, first) = heads.find_map(|head| {
        Some((head, IfRegion::from(function, head).filter(|it| it.end == middle)?))
    })?;
    drop(heads);
    let code = |block| {
        function
            .instructions_in(block)
            .filter(|&it| function.next(it).is_some() && !function.is_debug(it))
    };
    // Running these stores once leaves what running them twice does.
    let is_plain_store = |it: Instruction| {
        function.opcode(it) == Opcode::Store
            && !function.has_keyword(it, "volatile")
            && !function.has_keyword(it, "atomic")
    };
    let effect = |it| (function.operation(it).map(|it| it.operands), function.alignment(it));
    let can_merge = code(first.body).chain(code(second.body)).all(is_plain_store)
        && code(first.body).map(effect).eq(code(second.body).map(effect))
        && code(middle).all(|it| function.is_speculatable(it))
        && !Constant::may_trap(second.condition)
        && head != middle;
    if !can_merge {
        return None;
    }
    for (dropped, kept) in code(first.body).zip(code(second.body)).collect::<Vec<_>>() {
        combine_metadata_for_cse(function, kept, dropped);
    }
    function.rewrite(function.terminator(head), text!["br label ", middle]);
    first.empty.into_iter().chain([first.body]).for_each(|arm| function.erase_block(arm));
    function.merge_into(middle, head);
    let branch = function.terminator(head);
    let mut arms = [second.condition; 2];
    arms[first.taken] = Value::Constant(if second.taken == 0 { b"true" } else { b"false" });
    let select = text![
        "select i1 ",
        first.condition,
        ", i1 ",
        arms[0],
        ", i1 ",
        arms[1],
        function.location_suffix(branch)
    ];
    let select = function.insert_before(branch, "either", select);
    let condition = function.operands(branch).next()?;
    function.set_operand(condition, select);
    function.set_branch_weights(branch, None);
    Some(())
}
