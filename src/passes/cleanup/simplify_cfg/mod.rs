//! Runs the passes that simplify control flow, until none has more to do.

mod branches;

use super::{
    dedup_phis, fold_common_dest, fold_terminators, merge_blocks, remove_empty_blocks,
    remove_unreachable,
};
use crate::document::Document;
use crate::ir::local::simplify_instructions;
use crate::ir::{Block, Function};
use crate::passes::{Options, Pass, PassOption};

pub(super) const PASS: Pass = Pass::new("simplify-cfg", "Simplifies control flow until nothing more folds.", run)
    .details(
        "A fixed point of `remove-unreachable`, `fold-terminators`, `merge-blocks`, `remove-empty-blocks`, \
`dedup-phis` and `fold-common-dest`, and of three rules that run no code early:

- no `br` goes to a block that holds only `unreachable`;
- a branch on the condition that its block's only predecessor branched on is folded;
- a branch whose arms are empty and meet again, or only return, becomes at most three `select`s.

LLVM's `simplifycfg` also asks the target for costs, and then builds lookup tables, speculates, hoists, \
sinks and threads jumps. The options for those are rejected.",
    )
    .options(&[
        fold_common_dest::THRESHOLD,
        PassOption::new(
            "need-canonical-loops",
            "true",
            "Keep an empty block with several predecessors if it heads a loop or leads into one.",
        ),
        PassOption::new(
            "simplify-insts",
            "false",
            "Also simplify each block's instructions, so that a chain of conditions folds in one sweep.",
        ),
        unsupported("forward-switch-cond-to-phi"),
        unsupported("convert-switch-to-lookup-table"),
        unsupported("sink-common-insts"),
        unsupported("assumption-cache"),
    ])
    .findings(Document::FUNCTION_FINDINGS)
    .example(
        "define i32 @f(i32 %x) {
entry:
  br i1 false, label %never, label %always
never:
  br label %join
always:
  br label %join
join:
  %r = phi i32 [ 0, %never ], [ %x, %always ]
  ret i32 %r
}
",
    );

/// An option of LLVM's, declared so that turning it on is an error that names it.
const fn unsupported(name: &'static str) -> PassOption {
    PassOption::new(name, "false", "Not supported: it must stay off.").checked(|value| match value
        .as_bool()
    {
        Some(true) => {
            Err("this needs LLVM's analyses or a target's costs, so it is not supported".to_owned())
        }
        _ => Ok(()),
    })
}

fn run(document: &mut Document, options: &Options) {
    document.edit_functions_until_stable(&[""], |_, function| {
        loop {
            let revision = function.revision();
            sweep(function, options);
            if function.revision() == revision {
                break;
            }
        }
    });
}

/// One transformation, tried at one block.
type BlockTransform<'s> = &'s dyn Fn(&mut Function, Block);

fn sweep(function: &mut Function, options: &Options) {
    let simplifies = options.flag("simplify-insts");
    remove_unreachable::remove_unreachable(function, |function, block| {
        if simplifies {
            simplify_instructions(function, function.instructions_in(block).collect());
        }
    });
    dedup_phis::dedup_phis(function);
    let keeps_loops = options.flag("need-canonical-loops");
    let headers = if keeps_loops { function.walk().loop_headers } else { Default::default() };
    let remove_if_empty = |function: &mut Function, block: Block| {
        let is_at_loop = headers.contains(&block)
            || function.jump_target(block).is_some_and(|it| headers.contains(&it));
        if !(is_at_loop && function.uses(block).len() > 1) {
            remove_empty_blocks::remove_if_empty(function, block);
        }
    };
    function.revisit(function.blocks_in_flow_order(), merge_blocks::merge_chain);
    function.revisit(remove_empty_blocks::successors_first(function), remove_if_empty);
    let threshold = fold_common_dest::threshold(options);
    let transforms: [BlockTransform; 7] = [
        &fold_terminators::fold_terminator,
        &branches::fold_repeated_condition,
        &branches::avoid_unreachable,
        &branches::select_between_arms,
        &merge_blocks::merge_chain,
        &remove_if_empty,
        &|function, block| fold_common_dest::fold_into_predecessors(function, block, threshold),
    ];
    function.revisit(function.blocks_in_flow_order(), |function, block| {
        for transform in transforms {
            if !function.is_erased(block) {
                transform(function, block);
            }
        }
    });
}
