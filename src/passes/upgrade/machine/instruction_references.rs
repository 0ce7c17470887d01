//! Since LLVM 16, `DBG_INSTR_REF` has its operands in the order of `DBG_VALUE_LIST`.

use super::{has_machine_code, machine_lines};
use crate::document::Document;
use crate::passes::upgrade::step::Step;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Mode, Span, Tokens};
use crate::text;

pub(super) const PASS: Pass = Pass::new(
    "instruction-references",
    "Writes the first two operands of `DBG_INSTR_REF` as a `dbg-instr-ref(...)` after the expression.",
    run,
)
.example("; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: DBG_INSTR_REF 1, 0, !7, !DIExpression()\n");

const OPCODE: &str = "DBG_INSTR_REF";

fn run(document: &mut Document, _: &Options) {
    if !has_machine_code(document) {
        return;
    }
    let mut edits = Edits::new();
    for tokens in machine_lines(document, &[OPCODE]) {
        reorder(&tokens, &mut edits);
    }
    Step::rejected(16).commit(document, edits);
}

fn reorder(tokens: &Tokens, edits: &mut Edits) -> Option<()> {
    let first = tokens.find_all(OPCODE).next()? + 1;
    let operands = tokens.split(first..tokens.len());
    let [instruction, operand, rest @ ..] = &operands[..] else { return None };
    if tokens.kind(operand.start) != Kind::Number || instruction.len() + operand.len() != 2 {
        return None;
    }
    let reference = text![", dbg-instr-ref(", tokens.text_of(first..operand.end), ")"];
    let expression = rest.get(1).filter(|it| tokens.is(it.start, "!DIExpression"));
    let operations = expression.and_then(|it| tokens.parenthesized(it.start + 1));
    let Some(operations) = operations else {
        // A check that stops early needs a wildcard for what now stands before the reference.
        let shown = rest
            .first()
            .map(|variable| text![tokens.text_of(variable.clone()), ", "])
            .unwrap_or_default();
        let is_cut = tokens.mode() == Mode::Pattern && rest.len() < 2;
        return is_cut.then(|| {
            edits.replace(tokens.span_of(first..tokens.len()), text![shown, "{{.+}}", reference])
        });
    };
    edits.delete(Span::new(tokens.span(first).start, tokens.span(rest[0].start).start));
    let argument = if operations.is_empty() { "DW_OP_LLVM_arg, 0" } else { "DW_OP_LLVM_arg, 0, " };
    edits.insert(tokens.span(operations.start).start, argument);
    edits.insert(tokens.span(operations.end).end, reference);
    Some(())
}
