//! Since LLVM 18, `opt` gives a module without a data layout that of its target. Before, it had LLVM's default.

use super::MEANING_CHANGED;
use crate::document::{Document, ToolRole};
use crate::ir::Module;
use crate::passes::upgrade::reader_tests::only_reprints;
use crate::passes::upgrade::step::{self, Step};
use crate::passes::{Options, Pass, runs};
use crate::syntax::{Edits, Mode, Tokens, contains, line_ending};
use crate::testfile::Reading;
use crate::text;

pub(super) const PASS: Pass = Pass::new(
    "implied-layouts",
    "Writes LLVM's default data layout into a module whose checks count on it, where `opt` would now take the target's.",
    run,
)
.details(
    "The checks count on it if they show an alignment, an index type or an address space that the input leaves \
     open, and that the target would fill in otherwise. A module that asks for a size or an offset through a \
     `getelementptr` of `null`, or that is for a big-endian target, is reported.",
)
.example(
    "; RUN: opt -S %s | FileCheck %s\n; CHECK: store i64 0, ptr %p, align 4\ntarget triple = \"x86_64-linux\"\n\
     define void @f(ptr %p) {\n  store i64 0, ptr %p\n  ret void\n}\n",
)
.findings(&[MEANING_CHANGED]);

const STEP: Step = Step::portable(18);
const BIG_ENDIAN: &[&str] = &[
    "aarch64_be",
    "armeb",
    "thumbeb",
    "mips",
    "mips64",
    "powerpc",
    "powerpc64",
    "ppc",
    "ppc64",
    "s390x",
    "sparc",
    "sparcv9",
];

fn run(document: &mut Document, _: &Options) {
    let is_read = |stream| {
        document
            .producer(stream)
            .is_some_and(|it| it.role(document.settings()) == Some(ToolRole::Opt))
    };
    if !step::may_predate(document, STEP.release)
        || !document.holds("triple")
        || document.holds("target datalayout")
        || !document.checks().streams.iter().any(is_read)
    {
        return;
    }
    let (text, [region]) = (document.text(), document.modules()) else { return };
    let (module, mut runs) = (Module::new(text, &region.statements), runs(document));
    let triple = runs.triples.first().cloned().unwrap_or(module.triple().to_vec());
    let Some(first) =
        region.statements.list.first().filter(|_| !triple.is_empty() && !runs.has_layout)
    else {
        return;
    };
    runs.has_back_end = false;
    module.run_for(|| runs);
    let (layout, machine) =
        (module.data_layout(), triple.split(|&byte| byte == b'-').next().unwrap_or_default());
    let is_narrow = layout.pointer_bits(0) < 64;
    // The alignment that the default layout gives, for the types where this target's differs.
    let aligns_i64 = !matches!(machine, [b'i', _, b'8', b'6'] | b"x86" | b"avr" | b"msp430");
    let defaults =
        [("i64", "4", aligns_i64), ("ptr", "8", is_narrow), ("double", "8", !aligns_i64)];
    let accesses = |ty: &str, is_check: bool, align: Option<&str>| {
        document
            .pieces(&["load ", "store "])
            .iter()
            .filter(|it| it.is_check() == is_check && it.reading == Reading::Ir)
            .any(|piece| {
                let tokens = document.tokens(piece);
                let opcode = (0..tokens.len()).find(|&at| tokens.is_any(at, &["load", "store"]));
                let written = tokens.find_all("align").last().map(|at| tokens.text(at + 1));
                opcode.is_some_and(|at| {
                    tokens.is(at + 1 + usize::from(tokens.is(at + 1, "volatile")), ty)
                }) && written == align.map(str::as_bytes)
            })
    };
    let is_implied = |&(ty, align, differs): &(&str, &str, bool)| {
        differs
            && accesses(ty, true, Some(align))
            && accesses(ty, false, None)
            && !accesses(ty, false, Some(align))
    };
    let is_demanded = |needle: &str, test: fn(&[u8]) -> bool| {
        document
            .pieces_in_checks(&[needle])
            .iter()
            .any(|it| it.reading == Reading::Ir && test(&text[it.span]))
    };
    let statements = || region.statements.list.iter().map(|it| it.span);
    let has_wide_index = || {
        is_narrow
            && is_demanded("getelementptr", |it| contains(it, ", i64 "))
            && !statements().any(|it| contains(&text[it], "i64"))
    };
    let has_plain_functions = || {
        layout.program_address_space != 0
            && is_demanded("define", |it| {
                it.ends_with(b"{") && !contains(it, "addrspace") && !contains(it, "{{.*}} {")
            })
    };
    let mut edits = Edits::new();
    if defaults.iter().any(is_implied) || has_wide_index() || has_plain_functions() {
        edits.insert(
            first.span.start,
            text!["target datalayout = \"e\"", line_ending(text, first.span.start)],
        );
    } else if !only_reprints(document) {
        let measures = |span: &_| {
            let written: &[u8] = &text[*span];
            contains(written, "ptr null, ")
                && contains(written, "ptrtoint")
                && Tokens::new(text, *span, Mode::Ir).find_all("getelementptr").next().is_some()
        };
        let is_big_endian = step::predates(document, STEP.release)
            && BIG_ENDIAN.iter().any(|it| it.as_bytes() == machine)
            && document.holds("bitcast <");
        if let Some(span) = statements().find(measures).or(is_big_endian.then_some(first.span)) {
            let message = "since LLVM 18, `opt` lays this out for the target; `target datalayout = \"e\"` keeps the old layout";
            document.report(&MEANING_CHANGED, span.start, message);
        }
    }
    drop(module);
    STEP.commit(document, edits);
}
