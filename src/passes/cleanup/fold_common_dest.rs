//! Merges two conditional branches that share a destination into one branch on both conditions.

use crate::document::Document;
use crate::ir::local::{DebugUser, remove_edge};
use crate::ir::{Block, Constant, Function, Instruction, Opcode, Value};
use crate::passes::{Options, Pass, PassOption};
use crate::text;
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new(
    "fold-common-dest",
    "Folds a conditional branch into its predecessors' if they share a destination.",
    run,
)
.details(
    "The block's instructions must be safe to run on any path, and the PHIs of the shared destination must \
not tell the two edges apart. The conditions are combined with `select`, so that poison in the second \
matters only where it did. Branch weights are combined if both branches have them.

LLVM asks the target what each instruction costs; here each counts as one, for each predecessor. LLVM \
also folds into only some of a block's predecessors.",
)
.options(&[THRESHOLD])
.findings(Document::FUNCTION_FINDINGS)
.example(
    "define i32 @f(i1 %a, i32 %x) {
entry:
  br i1 %a, label %second, label %no
second:
  %b = icmp eq i32 %x, 0
  br i1 %b, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
",
);

pub(super) const THRESHOLD: PassOption = PassOption::new(
    "bonus-inst-threshold",
    "1",
    "How many instructions besides the condition may run early, to fold a branch into its predecessors.",
)
.checked(|value| match value.as_integer() {
    Some(0..) => Ok(()),
    _ => Err("it cannot be negative".to_owned()),
});

pub(super) fn threshold(options: &Options) -> usize {
    options.integer(THRESHOLD.name).try_into().unwrap_or(usize::MAX)
}

fn run(document: &mut Document, options: &Options) {
    document.edit_functions_until_stable(&["br"], |_, function| {
        function.revisit(function.blocks_in_flow_order(), |function, block| {
            fold_into_predecessors(function, block, threshold(options));
        });
    });
}

/// How one predecessor's branch joins the block's.
struct BranchJoin<'a> {
    source: Block,
    condition: Value<'a>,
    /// Which of the source's two edges leads to the block.
    entering: usize,
    /// Which of the block's two edges leads where the source's other edge does.
    shared: usize,
}

impl<'a> BranchJoin<'a> {
    /// How the branch of `source` can take over that of `block`, which goes to `targets`. None if
    /// it cannot.
    fn plan(
        function: &Function<'a>,
        source: Block,
        block: Block,
        targets: [Block; 2],
    ) -> Option<Self> {
        let (condition, own) = function.branch(source)?;
        let entering = own.iter().position(|&it| it == block)?;
        let shared = targets.iter().position(|&it| it == own[1 - entering])?;
        let agrees = |phi| function.incoming(phi, source) == function.incoming(phi, block);
        let latches =
            [source, block].map(|it| function.attachment(function.terminator(it), "!llvm.loop"));
        let mixes_loops = matches!(latches, [Some(left), Some(right)] if left != right);
        (function.phis(targets[shared]).all(agrees) && !mixes_loops).then_some(Self {
            source,
            condition,
            entering,
            shared,
        })
    }

    /// The weights of the joined branch, from those of the two.
    fn weights(&self, function: &Function, branch: Instruction) -> Option<[u128; 2]> {
        let read = |branch| {
            Some(<[u64; 2]>::try_from(function.branch_weights(branch)?).ok()?.map(u128::from))
        };
        let (first, second) = (read(function.terminator(self.source))?, read(branch)?);
        let mut weights = second.map(|weight| first[self.entering] * weight);
        weights[self.shared] += first[1 - self.entering] * (second[0] + second[1]);
        Some(weights)
    }
}

/// Folds `block` into all its predecessors or into none, so that each fold removes a block.
pub(super) fn fold_into_predecessors<'a>(
    function: &mut Function<'a>,
    block: Block,
    threshold: usize,
) {
    let Some((condition, targets)) = function.branch(block) else { return };
    let is_plain =
        targets[0] != targets[1] && !targets.contains(&block) && !function.is_address_taken(block);
    let joins = function
        .predecessors(block)
        .map(|source| BranchJoin::plan(function, source, block, targets));
    let joins = is_plain.then(|| joins.collect::<Option<Vec<_>>>()).flatten();
    let Some(mut joins) = joins.filter(|joins| !joins.is_empty()) else { return };
    let Some(body) = speculated(function, block, condition, joins.len(), threshold) else { return };
    joins.sort_by_key(|join| join.source);
    let branch = function.terminator(block);
    for (index, join) in joins.iter().enumerate() {
        let next = function.terminator(join.source);
        let mut copies: FxHashMap<Value<'a>, Value<'a>> = FxHashMap::default();
        let copy_of = |copies: &FxHashMap<_, _>, value| *copies.get(&value).unwrap_or(&value);
        for &instruction in &body {
            if index + 1 == joins.len() {
                function.move_before(instruction, next);
            } else {
                let copy = function
                    .text_with(instruction, |it| text![copy_of(&copies, function.value(it))]);
                let copy =
                    function.insert_before(next, function.name_like(instruction, "copy"), copy);
                copies.insert(instruction.into(), copy.into());
            }
        }
        for phi in function.phis(targets[1 - join.shared]).collect::<Vec<_>>() {
            let value = function.incoming(phi, block).unwrap_or(Value::UNDEF);
            function.add_entry(phi, copy_of(&copies, value), join.source);
        }
        let mut arms = [Value::Constant(if join.shared == 0 { b"true" } else { b"false" }); 2];
        arms[join.entering] = copy_of(&copies, condition);
        let select = text![
            "select i1 ",
            join.condition,
            ", i1 ",
            arms[0],
            ", i1 ",
            arms[1],
            function.location_suffix(next)
        ];
        let select =
            function.insert_before(next, if join.shared == 0 { "either" } else { "both" }, select);
        let (weights, attachments) =
            (join.weights(function, branch), function.attachments_suffix(next));
        function.rewrite(
            next,
            text!["br i1 ", select, ", label ", targets[0], ", label ", targets[1], attachments],
        );
        function.set_branch_weights(next, weights.as_ref().map(|weights| &weights[..]));
        if let Some(latch) = function.attachment(branch, "!llvm.loop") {
            function.set_attachment(next, "!llvm.loop", Some(latch));
        }
    }
    targets.into_iter().for_each(|target| remove_edge(function, block, target));
    function.erase_block(block);
}

/// The instructions before a block's branch, if it is safe and cheap enough to run them early in
/// `copies` predecessors.
fn speculated<'a>(
    function: &Function<'a>,
    block: Block,
    condition: Value<'a>,
    copies: usize,
    threshold: usize,
) -> Option<Vec<Instruction>> {
    let (mut body, mut cost) = (Vec::new(), 0);
    for instruction in function.instructions_in(block).filter(|&it| function.next(it).is_some()) {
        if function.is_debug(instruction) {
            DebugUser::read(function, instruction).filter(|it| copies == 1 || !it.is_address())?;
        } else {
            cost += if condition == instruction.into() { 0 } else { copies };
            // A copy cannot reach a use further on without a new PHI.
            let is_local = |&operand| function.source(operand) == block;
            let mut uses = function.uses(instruction).iter().chain(function.mentions(instruction));
            let is_free = function.opcode(instruction) != Opcode::Call
                || function.attachment(instruction, "!noundef").is_none();
            let can_run_early = is_free
                && function.is_speculatable(instruction)
                && (copies == 1 || uses.all(is_local));
            if cost > threshold || !can_run_early {
                return None;
            }
        }
        body.push(instruction);
    }
    (!Constant::may_trap(condition)).then_some(body)
}
