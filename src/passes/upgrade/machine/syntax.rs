//! The syntax of MIR that changed between LLVM 7 and 13.

use crate::document::{Document, FindingKind};
use crate::passes::machine_code::{has_machine_code, machine_lines};
use crate::passes::release::{ReleaseChange, predates};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Span, Tokens, contains, is_type_keyword, line_around, number};

pub(super) const PASS: Pass = Pass::new("machine-syntax", "Mends the MIR syntax that changed between LLVM 7 and 13.", run)
    .details(
        "A physical register gets its `$`, `stack-id: 0` its name, and a memory operand its type. A \
         function's `alignment:` was a power of two's exponent until LLVM 9. It is converted if \
         `--from` says so or a value proves it, and gets the comment `# bytes` so that this happens once.",
    )
    .example("; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: MOV32rm {{.*}} :: (load 4 from %ir.p)\n")
    .findings(&[NUMBERED_STACK]);

const NUMBERED_STACK: FindingKind = FindingKind::review(
    "stack-id-unknown",
    "A `stack-id:` other than 0 is a number, whose meaning depended on the target.",
    "Write its name, such as `sgpr-spill` or `scalable-vector`.",
)
.example("; RUN: llc -stop-after=prologepilog %s -o - | FileCheck %s\n; CHECK: stack-id: 1\n");

/// The names after `%` that are not registers.
const NOT_REGISTERS: &[&str] =
    &["bb.", "stack.", "fixed-stack.", "const.", "jump-table.", "ir.", "ir-block.", "subreg."];

/// The words of a memory operand that its size may follow.
const BEFORE_SIZE: &[&str] =
    &["load", "store", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

fn run(document: &mut Document, _: &Options) {
    if !has_machine_code(document) {
        return;
    }
    let mut edits = Edits::new();
    mark_registers(document, &mut edits);
    convert_alignments(document, &mut edits);
    let has_size = |keyword: &str| {
        document
            .places(keyword)
            .any(|at| matches!(document.text()[at + keyword.len()..], [b' ', b'0'..=b'9', ..]))
    };
    let triggers: Vec<_> =
        BEFORE_SIZE.iter().copied().chain(["stack-id:"]).filter(|it| has_size(it)).collect();
    for tokens in machine_lines(document, &triggers) {
        for index in (1..tokens.len()).filter(|&index| tokens.kind(index) == Kind::Number) {
            let is_access = tokens.is_any(index - 1, BEFORE_SIZE);
            match number(tokens.text(index)).and_then(|bytes| bytes.checked_mul(8)) {
                Some(0) if tokens.is(index - 1, "stack-id:") => {
                    edits.replace(tokens.span(index), "default")
                }
                Some(_) if tokens.is(index - 1, "stack-id:") => document.report(
                    &NUMBERED_STACK,
                    tokens.span(index).start,
                    "since LLVM 9, a stack has a name",
                ),
                Some(bits @ 1..) if is_access => {
                    edits.replace(tokens.span(index), format!("(s{bits})"))
                }
                _ => {}
            }
        }
    }
    ReleaseChange::PORTABLE.commit(document, edits);
}

/// Until LLVM 7, `%eax` was a physical register. Since then it is a virtual one with a name.
fn mark_registers(document: &Document, edits: &mut Edits) {
    let is_register = |tokens: &Tokens, index: usize| {
        let name = tokens.text(index).get(1..).unwrap_or_default();
        tokens.kind(index) == Kind::Local
            && name.first().is_some_and(u8::is_ascii_alphabetic)
            && !NOT_REGISTERS.iter().any(|start| name.starts_with(start.as_bytes()))
    };
    // Only a physical register can be live into a block.
    let proves_age = |tokens: &Tokens| {
        (tokens.is(0, "liveins:") && is_register(tokens, 1))
            || tokens.find_all("%noreg").next().is_some()
    };
    let has_dollars = || {
        !machine_lines(document, &["$"])
            .iter()
            .all(|tokens| (0..tokens.len()).all(|at| tokens.kind(at) != Kind::Comdat))
    };
    if !(predates(document, 7)
        || machine_lines(document, &["liveins: %", "%noreg"]).iter().any(proves_age))
        || has_dollars()
    {
        return;
    }
    let lines = machine_lines(document, &["%"]);
    // Some checks are of the embedded module.
    let is_ir = |tokens: &Tokens| {
        (0..tokens.len())
            .any(|at| is_type_keyword(tokens.text(at)) && tokens.kind(at + 1) == Kind::Local)
    };
    for tokens in lines.iter().filter(|tokens| !is_ir(tokens)) {
        for index in (0..tokens.len()).filter(|&index| is_register(tokens, index)) {
            edits.replace(Span::new(tokens.span(index).start, tokens.span(index).start + 1), "$");
        }
    }
}

fn convert_alignments(document: &Document, edits: &mut Edits) {
    const MARK: &str = " # bytes";
    let text = document.text();
    // Those of stack objects and constants are indented, and always were in bytes.
    let of_function = |tokens: &Tokens| {
        let line = line_around(text, tokens.span(0).start);
        let is_own = tokens.is(0, "alignment:")
            && line.start == tokens.span(0).start
            && !contains(&text[line], MARK);
        Some((tokens.span(1), number(tokens.text(1)).filter(|_| is_own)?))
    };
    let alignments: Vec<_> =
        machine_lines(document, &["alignment:"]).iter().filter_map(of_function).collect();
    let is_exponent = |value: usize| value != 0 && !value.is_power_of_two();
    if predates(document, 10) || alignments.iter().any(|(_, value)| is_exponent(*value)) {
        for (span, exponent) in alignments.into_iter().filter(|(_, exponent)| *exponent < 32) {
            edits.replace(span, format!("{}{MARK}", 1u32 << exponent));
        }
    }
}
