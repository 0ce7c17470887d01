//! A statepoint once returned `i32`, and took as arguments what is now in its operand bundles.

use crate::checks::Instruction;
use crate::document::Document;
use crate::ir;
use crate::passes::operands::OperandList;
use crate::passes::release::{self, REMOVED, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Span, Tokens, number};
use crate::text;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub(super) const PASS: Pass = Pass::new(
    "statepoints",
    "Gives `gc.statepoint` the result type `token`, and moves its trailing arguments to bundles.",
    run,
)
.details(
    "The indices of each `gc.relocate` then count within the `\"gc-live\"` bundle. An `invoke` of the \
     old form is reported, since its landing pad changes too.",
)
.example(
    "define void @f(ptr %p) gc \"statepoint-example\" {\n  \
     %t = call i32 (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, \
     ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0, ptr %p)\n  \
     %q = call ptr @llvm.experimental.gc.relocate.p0(i32 %t, i32 7, i32 7)\n  ret void\n}\n",
).findings(&[REMOVED]);

const FAMILY: &str = "@llvm.experimental.gc.";

fn run(document: &mut Document, _: &Options) {
    let mut edits = Edits::new();
    let pieces = release::pieces(document, &[FAMILY]);
    // For each token, the position of its first live value; a later function overwrites it.
    let mut first_live: FxHashMap<&[u8], usize> = FxHashMap::default();
    for piece in &pieces {
        let tokens = document.tokens(piece);
        let Some(name) =
            (0..tokens.len()).find(|&at| tokens.text(at).starts_with(FAMILY.as_bytes()))
        else {
            continue;
        };
        let Some(list) = OperandList::parenthesized(&tokens, name + 1) else { continue };
        let kind = &tokens.text(name)[FAMILY.len()..];
        if kind.starts_with(b"statepoint") {
            let result = tokens.type_start(name).filter(|&result| tokens.is(result, "i32"));
            if let Some(result) = result {
                edits.replace(tokens.span(result), "token");
            }
            first_live.remove(tokens.text(0));
            let Some(groups) = inline_groups(&tokens, &list) else { continue };
            if Instruction::read(&tokens).is_some_and(|it| it.opcode == ir::Opcode::Invoke) {
                let message = "since LLVM 12, the values of a statepoint stand in `\"deopt\"` and `\"gc-live\"` bundles";
                document.report(&REMOVED, tokens.span(name).start, message);
            } else {
                first_live.insert(tokens.text(0), groups[2].start);
                move_to_bundles(&tokens, &list, &groups, &mut edits);
            }
        } else if let Some(token) = list.items.first().filter(|_| kind.starts_with(b"re")) {
            if tokens.is(token.start, "i32") {
                edits.replace(tokens.span(token.start), "token");
            }
            let Some(first) = first_live.get(tokens.text(token.end - 1)) else { continue };
            for index in list.items[1..].iter().map(|item| item.end - 1) {
                let position = number(tokens.text(index)).and_then(|old| old.checked_sub(*first));
                if let Some(position) = position {
                    edits.replace(tokens.span(index), position.to_string());
                }
            }
        }
    }
    drop(first_live);
    ReleaseChange::PORTABLE.commit(document, edits);
}

/// The positions of the transition, deoptimization and live arguments, if there are any.
fn inline_groups(tokens: &Tokens, list: &OperandList) -> Option<[Range<usize>; 3]> {
    let counted = |count: usize, skipped: usize| {
        let length = number(tokens.text(list.items.get(count)?.end - 1))?;
        Some(count + 1 + skipped..(count + 1 + skipped).checked_add(length)?)
    };
    // The flags stand between the number of call arguments and those arguments.
    let transition = counted(counted(3, 1)?.end, 0)?;
    let deoptimization = counted(transition.end, 0)?;
    let live = deoptimization.end..list.items.len();
    let is_whole = list.close.is_some() && live.start <= live.end;
    let groups = [transition, deoptimization, live];
    (is_whole && groups.iter().any(|group| !group.is_empty())).then_some(groups)
}

fn move_to_bundles(
    tokens: &Tokens,
    list: &OperandList,
    groups: &[Range<usize>; 3],
    edits: &mut Edits,
) {
    let Some(close) = list.close else { return };
    let named = ["gc-transition", "deopt", "gc-live"]
        .into_iter()
        .zip(groups)
        .filter(|(_, group)| !group.is_empty());
    let bundles = ir::list(named.map(|(name, group)| {
        text![
            "\"",
            name,
            "\"(",
            tokens.text_of(list.items[group.start].start..list.items[group.end - 1].end),
            ")"
        ]
    }));
    let counts = tokens.span(list.items[groups[0].start - 1].start).start;
    edits.replace(Span::new(counts, tokens.span(close).start), "i32 0, i32 0");
    let end = tokens
        .outermost(close + 1..tokens.len())
        .find(|&at| tokens.is_any(at, &[",", "["]))
        .unwrap_or(tokens.len());
    match tokens.is(end, "[") {
        true => edits.insert(tokens.span(end).end, text![bundles, ", "]),
        false => edits.insert(tokens.span(end - 1).end, text![" [ ", bundles, " ]"]),
    }
}
