//! The rules of `simplify-cfg` for conditional branches that lead to `unreachable`, repeat a
//! condition, or only choose between two values.

use crate::ir::local::{change_to_unreachable, erase_dead};
use crate::ir::{Block, Constant, Function, Instruction, Opcode, Value};
use crate::passes::cleanup::fold_terminators::jump;
use crate::text;

/// A branch is replaced by no more `select`s than this, as in LLVM.
const MOST_SELECTS: usize = 3;

/// The terminator of a block that holds nothing else.
fn only_instruction(function: &Function, block: Block) -> Option<Instruction> {
    Some(function.terminator(block)).filter(|&it| it == function.first(block))
}

/// If `block` holds only `unreachable`, removes each `br` edge into it.
pub(super) fn avoid_unreachable(function: &mut Function, block: Block) {
    if only_instruction(function, block).is_none_or(|it| function.opcode(it) != Opcode::Unreachable)
    {
        return;
    }
    let mut sources: Vec<_> = function.predecessors(block).collect();
    sources.sort_unstable();
    for source in sources {
        if let Some((_, [yes, no])) = function.branch(source) {
            jump(function, source, if yes == block { no } else { yes });
        } else if function.jump_target(source).is_some() {
            change_to_unreachable(function, function.terminator(source), false);
        }
    }
}

/// Folds a branch on the same condition that the only predecessor has just branched on.
pub(super) fn fold_repeated_condition(function: &mut Function, block: Block) {
    if let Some((condition, targets)) = function.branch(block)
        && let Some(source) = function.only_predecessor(block).filter(|&source| source != block)
        && let Some((earlier, [yes, _])) = function.branch(source)
        && earlier == condition
    {
        jump(function, block, targets[usize::from(yes != block)]);
    }
}

/// Replaces a branch whose arms do nothing but meet again, or return, with `select`s.
/// `block` is the branch's or an arm.
pub(super) fn select_between_arms(function: &mut Function, block: Block) {
    let head = function
        .only_predecessor(block)
        .filter(|_| function.branch(block).is_none())
        .unwrap_or(block);
    let Some((_, targets)) = function.branch(head).filter(|(_, [yes, no])| yes != no) else {
        return;
    };
    let arms = targets.map(|arm| {
        let is_private =
            function.uses(arm).len() == 1 && arm != head && !function.is_address_taken(arm);
        only_instruction(function, arm)
            .filter(|&it| is_private && function.attachment(it, "!llvm.loop").is_none())
    });
    match arms {
        [Some(yes), Some(no)] if [yes, no].map(|it| function.opcode(it)) == [Opcode::Ret; 2] => {
            select_result(function, head, [yes, no]);
        }
        _ => {
            // Each way to the join: the block that it enters from, and the join.
            let through = |side: usize| {
                Some((targets[side], function.jump_target(arms[side].and(Some(targets[side]))?)?))
            };
            let direct = |side: usize| Some((head, targets[side]));
            let shapes =
                [through(0).zip(through(1)), through(0).zip(direct(1)), direct(0).zip(through(1))];
            if let Some(((yes, join), (no, _))) =
                shapes.into_iter().flatten().find(|(yes, no)| yes.1 == no.1)
            {
                select_entries(function, head, [yes, no], join);
            }
        }
    }
}

/// Inserts a `select` of two values, on the condition of the branch that ends `head`.
fn select<'a>(
    function: &mut Function<'a>,
    head: Block,
    ty: &[u8],
    [yes, no]: [Value<'a>; 2],
) -> Value<'a> {
    if yes == no {
        return yes;
    }
    let branch = function.terminator(head);
    let attachments = function.suffix_of(branch, &["!dbg", "!prof", "!unpredictable"]);
    let operands = text!["i1 ", function.operand(branch, 0), ", ", ty, " ", yes, ", ", ty, " ", no];
    function.insert_before(branch, "chosen", text!["select ", operands, attachments]).into()
}

/// Replaces a branch to two `ret` instructions with one `ret` of a `select`.
fn select_result(function: &mut Function, head: Block, returns: [Instruction; 2]) {
    let (ty, values) =
        (function.typed_operand(returns[0], 0).0, returns.map(|it| function.operand(it, 0)));
    if values.into_iter().any(Constant::may_trap) || ty == b"token" {
        return;
    }
    let (branch, value) = (function.terminator(head), select(function, head, ty, values));
    let (condition, result) = (
        function.operand(branch, 0),
        if ty.is_empty() { text!["void"] } else { text![ty, " ", value] },
    );
    function.rewrite(branch, text!["ret ", result, function.location_suffix(branch)]);
    returns.into_iter().for_each(|it| function.erase_block(function.block_of(it)));
    erase_dead(function, [condition]);
}

/// Replaces a branch whose two `sources` meet at `join` with a jump, and its PHI entries with
/// `select`s.
fn select_entries(function: &mut Function, head: Block, sources: [Block; 2], join: Block) {
    let values =
        |phi| (phi, sources.map(|source| function.incoming(phi, source).unwrap_or(Value::UNDEF)));
    let phis: Vec<_> = function.phis(join).map(values).collect();
    if phis.iter().filter(|(_, [yes, no])| yes != no).count() > MOST_SELECTS
        || phis.iter().flat_map(|&(_, values)| values).any(Constant::may_trap)
    {
        return;
    }
    for (phi, values) in phis {
        let value = select(function, head, function.written_type(phi), values);
        let [kept, dropped] = sources.map(|source| function.entries_from(phi, source).next());
        if let Some(entry) = dropped {
            function.remove_entry(entry);
        }
        if let Some(entry) = kept {
            function.set_operand(entry, value);
            function.set_source(entry, head);
        }
    }
    let branch = function.terminator(head);
    let condition = function.operand(branch, 0);
    function.rewrite(
        branch,
        text!["br label ", join, function.suffix_of(branch, &["!dbg", "!llvm.loop"])],
    );
    sources.into_iter().filter(|&source| source != head).for_each(|arm| function.erase_block(arm));
    function.collapse_phis(join);
    erase_dead(function, [condition]);
}
