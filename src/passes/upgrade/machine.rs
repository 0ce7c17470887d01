//! Machine IR: the bodies of MIR files, and checks of what `llc` prints as MIR.

use super::step::{self, RELEASE, Step, keeps_its_error, predates};
use crate::document::{Document, FileKind, FindingKind, Scope};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, Kind, Mode, Span, Tokens, contains, line_around, number};
use crate::testfile::Output;
use memchr::memmem;

pub(super) const SYNTAX: Pass = Pass::new("machine-syntax", "Mends the MIR syntax that changed between LLVM 7 and 13.", syntax)
    .details(
        "A physical register gets its `$`, `stack-id: 0` its name, and a memory operand its type. A \
         function's `alignment:` was a power of two's exponent until LLVM 9. It is converted if \
         `--from` says so or a value proves it, and gets the comment `# bytes` so that this happens once.",
    )
    .example("; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: MOV32rm {{.*}} :: (load 4 from %ir.p)\n")
    .findings(&[NUMBERED_STACK]);

pub(super) const OPCODES: Pass =
    Pass::new("machine-opcodes", "Renames machine opcodes, by the rows of a recipe.", opcodes)
        .example(
            "; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: RETQ $eax\n",
        )
        .options(&[
            RELEASE,
            PassOption::new("changed", r#"{ RETQ = "RET64" }"#, "Each old opcode and the new one."),
        ])
        .findings(&[step::NO_COMMON_SPELLING]);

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

/// The lines of machine IR that hold one of `triggers`.
fn machine_lines<'a>(document: &'a Document, triggers: &[&str]) -> Vec<Tokens<'a>> {
    let (text, checks) = (document.text(), document.checks());
    let is_printed = |prefix: &usize| {
        checks.streams.iter().any(|it| it.output == Output::Mir && it.prefixes.contains(prefix))
    };
    let prefixes: Vec<usize> = (0..checks.prefixes.len())
        .filter(|&id| document.edits_checks() && !checks.prefixes[id].is_frozen)
        .filter(is_printed)
        .collect();
    let edits_bodies = document.settings().scope != Scope::Checks && !keeps_its_error(document);
    let mut found = Vec::new();
    for trigger in triggers {
        let (finder, mut offset) = (memmem::Finder::new(trigger), 0);
        while let Some(hit) = finder.find(&text[offset..]).map(|hit| offset + hit) {
            let line = line_around(text, hit);
            offset = line.end;
            let directive = checks
                .directives
                .get(checks.directives.partition_point(|it| it.pattern.end <= hit));
            if let Some(directive) = directive.filter(|it| it.pattern.contains(hit)) {
                found.extend(
                    prefixes
                        .contains(&directive.prefix)
                        .then_some((directive.pattern, Mode::Pattern)),
                );
            } else if edits_bodies
                && document.regions().machine_functions.iter().any(|body| body.contains(hit))
                && !text[line].trim_ascii_start().starts_with(b"#")
            {
                found.push((line, Mode::Ir));
            }
        }
    }
    found.sort_by_key(|(span, _)| *span);
    found.dedup();
    found.into_iter().map(|(span, mode)| Tokens::new(text, span, mode)).collect()
}

fn has_machine_code(document: &Document) -> bool {
    document.kind() == FileKind::Mir
        || document.checks().streams.iter().any(|stream| stream.output == Output::Mir)
}

fn syntax(document: &mut Document, _: &Options) {
    if !has_machine_code(document) {
        return;
    }
    let mut edits = Edits::new();
    mark_registers(document, &mut edits);
    convert_alignments(document, &mut edits);
    let has_size = |keyword: &str| {
        memmem::find_iter(document.text(), keyword)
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
    Step::PORTABLE.commit(document, edits);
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
        (0..tokens.len()).any(|at| {
            crate::syntax::is_type_keyword(tokens.text(at)) && tokens.kind(at + 1) == Kind::Local
        })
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

fn opcodes(document: &mut Document, options: &Options) {
    if !has_machine_code(document) {
        return;
    }
    let mut edits = Edits::new();
    let old: Vec<&str> =
        options.table("changed").map(|(old, _)| old).filter(|old| !old.is_empty()).collect();
    for tokens in machine_lines(document, &old) {
        for index in 0..tokens.len() {
            if let Some((_, new)) = options.table("changed").find(|(old, _)| tokens.is(index, old))
            {
                edits.replace(tokens.span(index), new);
            }
        }
    }
    Step::rejected(step::release(options)).commit(document, edits);
}
