//! Turns a PHI of the structs that calls of one function return into PHIs of the arguments and one
//! call.

mod calls;

use crate::document::{Document, FindingKind};
use crate::ir::local::combine_metadata;
use crate::ir::{Block, Function, Instruction, Opcode, Type, Value, list};
use crate::passes::{Options, Pass};
use crate::text;
use calls::{check_calls, location, may_vary, merged_call, shared};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

pub(super) const PASS: Pass = Pass::new(
    "hoist-struct-phis",
    "Turns a struct PHI of calls to one function into PHIs of the arguments and one call.",
    run,
)
.details(
    "The calls must name the same function in the same way, without `musttail`, bundles, `convergent`, \
`nomerge` or `returns_twice`, and rev.ng's tags must not mark it as isolated. One of these must hold:

- the function is `nounwind` and `willreturn`, and touches no memory;
- it is that but reads memory, and nothing after a call in its incoming block may write;
- each call stands just before the jump to the PHI, which is its only user.

An `undef` or `poison` entry needs a function of the first kind that is `speculatable` or only builds \
its result, and that has no `noundef`. An argument that all calls share is passed directly. The new call \
keeps the PHI's name, and the flags and metadata that all calls have. A PHI with one entry is replaced \
by its value. Each struct PHI that remains is reported.",
)
.findings(&Document::function_findings::<4>(&[STRUCT_PHI_KEPT]))
.example(
    "declare { i32, i32 } @pair(i32) nounwind willreturn memory(none)

define { i32, i32 } @f(i1 %c) {
  br i1 %c, label %left, label %right
left:
  %x = call { i32, i32 } @pair(i32 1)
  br label %join
right:
  %y = call { i32, i32 } @pair(i32 2)
  br label %join
join:
  %s = phi { i32, i32 } [ %x, %left ], [ %y, %right ]
  ret { i32, i32 } %s
}
",
);

const STRUCT_PHI_KEPT: FindingKind = FindingKind::review(
    "struct-phi-kept",
    "A PHI of a struct type stays, since one call cannot safely take its place.",
    "If your back end cannot handle it, split it by hand into one PHI for each field.",
)
.example(
    "define { i32 } @f(i1 %c, { i32 } %given) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %s = phi { i32 } [ %given, %entry ], [ zeroinitializer, %then ]
  ret { i32 } %s
}
",
);

fn run(document: &mut Document, _: &Options) {
    // What stays is known only after the last sweep.
    let mut kept = (0, Vec::new());
    document.edit_functions_until_stable(&["phi"], |document, function| {
        if kept.0 != document.revision() {
            kept = (document.revision(), Vec::new());
        }
        kept.1.extend(
            hoist_all(function).into_iter().map(|(phi, reason)| (function.span(phi).start, reason)),
        );
    });
    for (offset, reason) in kept.1.into_iter().filter(|_| kept.0 == document.revision()) {
        document.report(&STRUCT_PHI_KEPT, offset, format!("this struct PHI stays: {reason}"));
    }
}

fn is_struct<'a>(function: &Function<'a>, ty: &'a [u8]) -> bool {
    matches!(function.module().read_type(ty), Type::Struct(..))
}

/// Returns the struct PHIs that stay, each with the reason.
fn hoist_all(function: &mut Function) -> FxHashMap<Instruction, &'static str> {
    let blocks = function.blocks_in_flow_order().into_iter();
    let mut queue: VecDeque<_> = blocks.flat_map(|block| function.phis(block)).collect();
    if !queue.iter().any(|&phi| is_struct(function, function.written_type(phi))) {
        return FxHashMap::default();
    }
    let (mut hoister, mut kept) = (PhiHoister::new(function), FxHashMap::default());
    while let Some(phi) = queue.pop_front() {
        let is_phi = !function.is_erased(phi) && function.opcode(phi) == Opcode::Phi;
        if !is_phi || !is_struct(function, function.written_type(phi)) {
            continue;
        }
        match hoister.plan(function, phi) {
            Ok(calls) => {
                kept.remove(&phi);
                queue.extend(hoister.hoist(function, phi, &calls));
            }
            Err(reason) => {
                kept.insert(phi, reason);
            }
        }
    }
    kept
}

/// What is known about one function while its struct PHIs are replaced.
struct PhiHoister<'a> {
    reachable: FxHashSet<Block>,
    /// The calls after which nothing in their block may write memory.
    no_write_after: FxHashSet<Instruction>,
    /// The blocks in which nothing may write memory.
    read_only_blocks: FxHashSet<Block>,
    /// Where the calls that were put into each block start.
    starts: FxHashMap<Block, Instruction>,
    /// Whether each callee only builds its result.
    builders: FxHashMap<&'a [u8], bool>,
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn previous_code(function: &Function, instruction: Instruction) -> Option<Instruction> {
    std::iter::successors(function.previous(instruction), |&it| function.previous(it))
        .find(|&it| !function.is_debug(it))
}

impl<'a> PhiHoister<'a> {
    fn new(function: &Function<'a>) -> Self {
        let (mut no_write_after, mut read_only_blocks) =
            (FxHashSet::default(), FxHashSet::default());
        for block in function.blocks() {
            let backwards = std::iter::successors(Some(function.terminator(block)), |&it| {
                function.previous(it)
            });
            no_write_after.extend(backwards.take_while(|&it| !function.effects(it).writes));
            read_only_blocks
                .extend(no_write_after.contains(&function.first(block)).then_some(block));
        }
        let reachable = function.walk().post_order.into_iter().collect();
        Self {
            reachable,
            no_write_after,
            read_only_blocks,
            starts: FxHashMap::default(),
            builders: FxHashMap::default(),
        }
    }

    /// The calls that one call can replace, each once; none for a PHI with one entry.
    fn plan(
        &mut self,
        function: &Function<'a>,
        phi: Instruction,
    ) -> Result<Vec<Instruction>, &'static str> {
        if function.entry_count(phi) == 1 {
            return require(function.operand(phi, 0) != phi.into(), "it refers to itself")
                .map(|()| Vec::new());
        }
        require(self.reachable.contains(&function.block_of(phi)), "its block never runs")?;
        let defined: Vec<_> =
            function.entries(phi).filter(|&it| !function.value(it).is_undefined()).collect();
        let calls = defined.iter().map(|&it| function.defined_by(function.value(it), Opcode::Call));
        let mut calls =
            calls.collect::<Option<Vec<_>>>().ok_or("an entry is not the result of a `call`")?;
        calls.sort_unstable();
        calls.dedup();
        require(!calls.is_empty(), "no entry is a call")?;
        check_calls(function, &calls)?;
        let block = function.block_of(phi);
        let start = self.starts.get(&block).copied().or_else(|| function.insertion_point(block));
        let opens_funclet =
            |it| matches!(function.opcode(it), Opcode::CatchPad | Opcode::CleanupPad);
        require(
            start.is_some_and(|it| !function.previous(it).is_some_and(opens_funclet)),
            "its block starts a funclet",
        )?;

        let effects = || calls.iter().map(|&call| function.effects(call));
        let has_no_effects = effects().all(|it| !it.is_observable());
        let is_pure = has_no_effects && effects().all(|it| !it.reads);
        let has_undefined = defined.len() < function.entry_count(phi);
        require(
            !has_undefined || is_pure && self.accepts_undefined(function, &calls),
            "the call would run on a path that had none",
        )?;
        let feeds_only_this =
            calls.iter().flat_map(|&call| function.uses(call)).all(|&it| function.user(it) == phi);
        let is_placed = |holds: &dyn Fn(Instruction, Block) -> bool| {
            defined.iter().all(|&it| {
                function
                    .value(it)
                    .instruction()
                    .is_some_and(|call| holds(call, function.source(it)))
            })
        };
        let has_no_write_after =
            |call, source| function.block_of(call) == source && self.no_write_after.contains(&call);
        let is_adjacent = |call, source| {
            function.jump_target(source).is_some()
                && previous_code(function, function.terminator(source)) == Some(call)
        };
        require(
            is_pure
                || has_no_effects && is_placed(&has_no_write_after)
                || feeds_only_this && is_placed(&is_adjacent),
            if has_no_effects {
                "memory may change between a call and the PHI"
            } else {
                "a call has effects, and is not just before the jump to its only user"
            },
        )?;
        for (index, operand) in function.operands(calls[0]).enumerate().skip(1) {
            if shared(function, &calls, index, has_undefined).is_none() {
                let may_vary = |&call: &Instruction| {
                    function.operands(call).nth(index).is_some_and(|it| may_vary(function, it))
                };
                require(
                    calls.iter().all(may_vary),
                    "the calls differ in an argument that cannot be a PHI",
                )?;
                // Then each new struct PHI costs a call, so that the process ends.
                let is_progress = feeds_only_this && !has_undefined;
                require(
                    is_progress || !is_struct(function, function.operand_type(operand)),
                    "it would only give way to another struct PHI",
                )?;
            }
        }
        Ok(calls)
    }

    /// Whether a pure function may be called with undefined arguments.
    fn accepts_undefined(&mut self, function: &Function<'a>, calls: &[Instruction]) -> bool {
        let Some((name, callee)) =
            function.callee_name(calls[0]).zip(function.callee_symbol(calls[0]))
        else {
            return false;
        };
        let only_builds = || {
            function.module().read_function(name).filter(|_| !callee.is_interposable()).is_some_and(
                |body| {
                    body.instructions().all(|it| {
                        matches!(body.opcode(it), Opcode::InsertValue | Opcode::Ret)
                            || body.is_debug(it)
                    })
                },
            )
        };
        !calls.iter().any(|&call| function.rejects_undefined(call))
            && (callee.attributes.has("speculatable")
                || *self.builders.entry(name).or_insert_with(only_builds))
    }

    /// Replaces `phi` with one call in place of `calls`. Returns the instructions that may now be
    /// replaceable too.
    fn hoist(
        &mut self,
        function: &mut Function<'a>,
        phi: Instruction,
        calls: &[Instruction],
    ) -> Vec<Instruction> {
        let users = |function: &Function, value| {
            Vec::from_iter(function.uses(value).iter().map(|&it| function.user(it)))
        };
        let mut affected = users(function, phi);
        let Some(&model) = calls.first() else {
            function.replace(phi, function.operand(phi, 0));
            return affected;
        };
        let (block, location) = (function.block_of(phi), location(function, phi, calls));
        let entries: Vec<_> =
            function.entries(phi).map(|it| (function.value(it), function.source(it))).collect();
        let has_undefined = entries.iter().any(|(value, _)| value.is_undefined());
        let mut operands = Vec::new();
        for (index, operand) in function.operands(model).enumerate().collect::<Vec<_>>() {
            let value = shared(function, calls, index, has_undefined).unwrap_or_else(|| {
                let entry = |&(value, source): &(Value<'a>, Block)| {
                    text![
                        "[ ",
                        value.instruction().map_or(value, |call| function.operand(call, index)),
                        ", ",
                        source,
                        " ]"
                    ]
                };
                let entries = list(entries.iter().map(entry));
                let text = text![
                    "phi ",
                    function.operand_type(operand),
                    " ",
                    entries,
                    function.location_suffix(phi)
                ];
                let new = function.insert_before(
                    phi,
                    function.name_like(phi, &format!("arg{}", index - 1)),
                    text,
                );
                affected.push(new);
                new.into()
            });
            operands.push(value);
        }
        let start = self.starts.insert(block, phi).or_else(|| function.insertion_point(block));
        function.move_before(phi, start.expect("the plan found a place"));
        function.rewrite(phi, merged_call(function, calls, operands));
        let kinds: Vec<_> = function
            .attachments(phi)
            .iter()
            .filter_map(|(kind, _)| str::from_utf8(kind).ok())
            .collect();
        calls.iter().for_each(|&call| combine_metadata(function, phi, call, &kinds));
        function.set_attachment(phi, "!dbg", location);
        if function.effects(phi).writes {
            self.read_only_blocks.remove(&block);
        } else if self.read_only_blocks.contains(&block) {
            self.no_write_after.insert(phi);
        }
        for &call in calls {
            if function.uses(call).is_empty() {
                affected.extend(
                    previous_code(function, call).map_or(Vec::new(), |it| users(function, it)),
                );
                if let Some(start) =
                    self.starts.get_mut(&function.block_of(call)).filter(|it| **it == call)
                {
                    *start = function.next(call).expect("a call is no terminator");
                }
                function.erase(call);
            }
        }
        affected
    }
}
