//! Machine opcodes that a release renamed, or that lost an operand.

use super::{drop_defaults, has_machine_code, machine_lines};
use crate::document::{Document, FindingKind};
use crate::passes::upgrade::derived::Table;
use crate::passes::upgrade::step::{self, RELEASE, Step};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Kind, Span, Tokens};
use bstr::ByteSlice;

pub(super) const PASS: Pass =
    Pass::new("machine-opcodes", "Renames machine opcodes and drops their operands, by the rows of a recipe, and reports those that are gone.", run)
        .example("$ --to 22\n; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: RETQ $eax\n")
        .options(&[
            RELEASE,
            PassOption::new("changed", "{}", "Each old opcode, target flag or field, and the new one. A `*` stands for the same part in both."),
            PassOption::new(
                "dropped-operands",
                "{}",
                "Each opcode, which may hold one `*`, and `K of N`: where it has N explicit operands, number K goes if it is 0.",
            ),
        ])
        .findings(&[OPCODE_REMOVED, step::NO_COMMON_SPELLING]);

const OPCODE_REMOVED: FindingKind = FindingKind::prediction(
    "opcode-removed",
    "Machine IR, or a check of it, names an opcode that the target release does not have.",
    "Write the instruction that replaced it. If it only has a new name, give `machine-opcodes` a row in a recipe of your own.",
)
.example("$ --to 22\n; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: FPTRUNC_UPWARD_PSEUDO\n");

fn run(document: &mut Document, options: &Options) {
    if !has_machine_code(document) {
        return;
    }
    let (changed, dropped) = (|| options.table("changed"), || options.table("dropped-operands"));
    let step = Step::rejected(step::release(options));
    changed().for_each(|(old, _)| drop_defaults(document, step, old));
    let starts = changed().chain(dropped()).filter_map(|(old, _)| old.split('*').next());
    let mut triggers: Vec<&str> = starts.filter(|start| !start.is_empty()).collect();
    triggers.dedup();
    let mut edits = Edits::new();
    for tokens in machine_lines(document, &triggers) {
        let may_match = |&index: &usize| {
            matches!(tokens.kind(index), Kind::Word | Kind::Label)
                && triggers.iter().any(|start| tokens.text(index).starts_with(start.as_bytes()))
        };
        for index in (0..tokens.len()).filter(may_match) {
            // The lexer takes a field of YAML for a label.
            let (start, word) = (tokens.span(index).start, tokens.text(index));
            let opcode = word.strip_suffix(b":").unwrap_or(word);
            let matches = |(old, _): &(&str, &str)| starred_part(old, opcode).is_some();
            if let Some((old, new)) = changed().find(matches) {
                let part = starred_part(old, opcode).unwrap_or_default();
                edits.replace(
                    Span::new(start, start + opcode.len()),
                    new.as_bytes().replace("*", part),
                );
            }
            if let Some(span) =
                dropped().find(matches).and_then(|(_, row)| dropped_operand(&tokens, index, row))
            {
                edits.delete(span);
            }
        }
    }
    step.commit(document, edits);
    report_removed(document, step, options);
}

/// Reports the first use of each opcode that the release no longer has.
fn report_removed(document: &Document, step: Step, options: &Options) {
    let rows = Table::of(step.release).into_iter().flat_map(|table| table.rows("machine-opcode"));
    let has_rule = |name: &&str| {
        options.table("changed").any(|(old, _)| starred_part(old, name.as_bytes()).is_some())
    };
    for name in rows.map(|row| row.get(0)).filter(|name| document.holds(name) && !has_rule(name)) {
        let lines = machine_lines(document, &[name]);
        let mut uses =
            lines.iter().filter_map(|line| Some(line.span(line.find_all(name).next()?).start));
        if let Some(offset) = uses.find(|&offset| !step::is_frozen(document, offset)) {
            document.report(
                &OPCODE_REMOVED,
                offset,
                format!("LLVM {} has no `{name}`", step.release),
            );
        }
    }
}

/// What the `*` of a row stands for, if `opcode` matches it.
fn starred_part<'a>(row: &str, opcode: &'a [u8]) -> Option<&'a [u8]> {
    match row.split_once('*') {
        Some((start, end)) => opcode.strip_prefix(start.as_bytes())?.strip_suffix(end.as_bytes()),
        None => (opcode == row.as_bytes()).then_some(b""),
    }
}

/// The operand that `row` drops, with the comma before it.
fn dropped_operand(tokens: &Tokens, opcode: usize, row: &str) -> Option<Span> {
    let (position, count) = row.split_once(" of ")?;
    let (position, count): (usize, usize) = (position.parse().ok()?, count.parse().ok()?);
    let ends = |&at: &usize| {
        tokens.text(at).starts_with(b"implicit")
            || tokens.is(at, "debug-location")
            || tokens.text_of(at..at + 2) == b"::"
    };
    let end = (opcode + 1..tokens.len()).find(ends)?;
    let operands = tokens.split(opcode + 1..end);
    let operand = operands
        .get(position.checked_sub(1)?)
        .filter(|it| position > 1 && tokens.text_of((*it).clone()) == b"0")?;
    let is_whole = operands.len() == count && !(opcode..end).any(|at| tokens.is_wildcard(at));
    is_whole.then(|| tokens.span_of(operand.start - 1..operand.end))
}
