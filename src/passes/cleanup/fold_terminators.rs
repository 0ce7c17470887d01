//! Folds branches whose destination is known.

use crate::document::Document;
use crate::ir::local::{change_to_unreachable, erase_dead, remove_edge};
use crate::ir::{Block, Function, Instruction, Integer, Name, Opcode, Typed, Value};
use crate::passes::{Options, Pass};
use crate::syntax::Tokens;
use crate::text;

pub(super) const PASS: Pass =
    Pass::new("fold-terminators", "Folds a `br`, `switch` or `indirectbr` whose destination is known.", run)
        .details(
            "A `br` on a literal or with equal targets, a `switch` on a literal or with one destination, and \
an `indirectbr` on a `blockaddress` become a plain `br`; the last becomes `unreachable` if it does not \
list that block. Cases that go to the default are dropped and their weights added to it, and a `switch` \
with one case becomes `icmp` and `br`. PHIs lose one entry for each lost edge, and a condition that \
nothing else uses goes too. Blocks that can no longer be reached stay, for `remove-unreachable`.

LLVM also folds conditions that are constant expressions, and literals wider than 128 bits.",
        )
        .findings(Document::FUNCTION_FINDINGS)
        .example(
            "define i32 @f() {
  br i1 true, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
",
        );

fn run(document: &mut Document, _: &Options) {
    document.edit_functions_until_stable(&["br", "switch"], |_, function| {
        function.revisit(function.blocks_in_flow_order(), fold_terminator);
    });
}

/// Simplifies the terminator of `block`, if its destination is known.
pub(super) fn fold_terminator(function: &mut Function, block: Block) {
    let terminator = function.terminator(block);
    let condition = function.typed_operand(terminator, 0);
    match function.opcode(terminator) {
        Opcode::Br if let Some((_, [yes, no])) = function.branch(block) => {
            match Integer::read(condition) {
                Some(literal) => {
                    jump(function, block, if literal.unsigned == 1 { yes } else { no })
                }
                None if yes == no => jump(function, block, yes),
                None => {}
            }
        }
        Opcode::Switch => fold_switch(function, block, condition),
        Opcode::IndirectBr if let Some(target) = addressed_block(function, condition.1) => {
            if function.successors(block).any(|listed| listed == target) {
                jump(function, block, target);
            } else {
                change_to_unreachable(function, terminator, false);
            }
        }
        _ => {}
    }
}

/// The block of this function that `address` is the `blockaddress` of.
fn addressed_block(function: &Function, address: Value) -> Option<Block> {
    let tokens = Tokens::of(address.constant()?);
    let is_own =
        tokens.is(0, "blockaddress") && Name::of(tokens.text(2)) == Name::of(function.name());
    function.named(tokens.text(4)).filter(|_| is_own)?.block()
}

/// Ends `block` with a jump to `target`, which is one of its successors.
pub(super) fn jump(function: &mut Function, block: Block, target: Block) {
    let terminator = function.terminator(block);
    let condition = function.operand(terminator, 0);
    let mut lost: Vec<_> = function.successors(block).collect();
    if let Some(kept) = lost.iter().position(|&it| it == target) {
        lost.swap_remove(kept);
    }
    let attachments = function.suffix_of(terminator, &["!dbg", "!llvm.loop", "!annotation"]);
    function.rewrite(terminator, text!["br label ", target, attachments]);
    lost.into_iter().for_each(|successor| remove_edge(function, block, successor));
    erase_dead(function, [condition]);
}

/// Turns a `switch` into a jump or a conditional branch where it can, and drops the cases that go
/// to the default.
fn fold_switch<'a>(function: &mut Function<'a>, block: Block, condition: Typed<'a>) {
    let switch = function.terminator(block);
    let Some(operation) = function.operation(switch) else { return };
    let Some(default) = function.operand(switch, 1).block() else { return };
    let cases =
        operation.operands[2..].chunks_exact(2).map(|case| Some((case[0], case[1].1.block()?)));
    let Some(cases) = cases.collect::<Option<Vec<_>>>() else { return };
    if let Some(literal) = Integer::read(condition)
        && cases.iter().all(|&(value, _)| Integer::read(value).is_some())
    {
        let taken = cases.iter().find(|&&(value, _)| Integer::read(value) == Some(literal));
        return jump(function, block, taken.map_or(default, |&(_, target)| target));
    }
    let kept: Vec<_> = cases.iter().copied().filter(|&(_, target)| target != default).collect();
    let Some(&((ty, value), first)) = kept.first() else { return jump(function, block, default) };
    let is_unreachable = function.opcode(function.first(default)) == Opcode::Unreachable;
    if is_unreachable && kept.iter().all(|&(_, target)| target == first) {
        return jump(function, block, first);
    } else if kept.len() == cases.len() && kept.len() > 1 {
        return;
    }
    let mut weights =
        function.branch_weights(switch).filter(|it| it.len() == cases.len() + 1).map(|old| {
            let mut new = vec![u128::from(old[0])];
            for (&(_, target), &weight) in cases.iter().zip(&old[1..]) {
                if target == default {
                    new[0] += u128::from(weight)
                } else {
                    new.push(weight.into())
                }
            }
            new
        });
    if kept.len() == 1 {
        let test =
            text!["icmp eq ", ty, " ", condition.1, ", ", value, function.location_suffix(switch)];
        let test = function.insert_before(switch, "case", test);
        let attachments = function.attachments_suffix(switch);
        function.rewrite(
            switch,
            text!["br i1 ", test, ", label ", first, ", label ", default, attachments],
        );
        weights.iter_mut().for_each(|weights| weights.reverse());
    } else {
        drop_cases(function, switch, default);
    }
    function.set_branch_weights(switch, weights.as_deref());
    (kept.len()..cases.len()).for_each(|_| remove_edge(function, block, default));
}

/// Deletes the text of each case that goes to `target`, and keeps the layout of the others.
fn drop_cases(function: &mut Function, switch: Instruction, target: Block) {
    let target = text![target];
    function.edit(switch, |tokens, edits| {
        let open = tokens.outermost(0..tokens.len()).find(|&at| tokens.is(at, "["));
        let cases = open.and_then(|open| tokens.inside(open)).unwrap_or_default();
        let mut start = cases.start;
        for label in tokens.outermost(cases).filter(|&at| tokens.is(at, "label")) {
            if tokens.text(label + 1) == target {
                edits.delete_statement(tokens.source(), tokens.span_of(start..label + 2));
            }
            start = label + 2;
        }
    });
}
