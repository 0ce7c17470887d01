//! Since LLVM 18, `opt` gives a module without a data layout that of its target. Before, it had LLVM's default.

use crate::checks::Instruction;
use crate::document::{Document, ToolRole};
use crate::ir::{Module, Triple};
use crate::passes::reader_tests::only_reprints;
use crate::passes::release::MEANING_CHANGED;
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass, runs};
use crate::syntax::{Edits, Mode, Span, Tokens, contains, line_ending};
use crate::testfile::Reading;
use crate::text;
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new(
    "implied-layouts",
    "Writes LLVM's default data layout into a module whose checks count on it, where `opt` would now take the target's.",
    run,
)
.details(
    "The checks count on it if they show an alignment, an index type or an address space that the input leaves \
     open, and that the target would fill in otherwise. A pass may count on it too: where the module asks for a \
     size or an offset, reads memory as another type on a big-endian target, or converts pointers on a narrow one. \
     Such a module gets the layout if the test is known to be older, and is reported if its age is not known.",
)
.example(
    "; RUN: opt -S %s | FileCheck %s\n; CHECK: store i64 0, ptr %p, align 4\ntarget triple = \"x86_64-linux\"\n\
     define void @f(ptr %p) {\n  store i64 0, ptr %p\n  ret void\n}\n",
)
.findings(&[MEANING_CHANGED]);

const CHANGE: ReleaseChange = ReleaseChange::portable(18);
fn run(document: &mut Document, _: &Options) {
    let is_read = |stream| {
        document
            .producer(stream)
            .is_some_and(|it| it.role(document.settings()) == Some(ToolRole::Opt))
    };
    if !release::may_predate(document, CHANGE.release)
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
    let (layout, machine) = (module.data_layout(), Triple(&triple).architecture());
    let is_narrow = layout.pointer_bits(0) < 64;
    // The alignment that the default layout gives, for the types where this target's differs.
    let aligns_i64 = !(is_narrow
        && ["x86", "avr", "msp430"].iter().any(|it| Triple(machine).is(it))
        && machine != b"x86_64");
    let is_arm64 = matches!(machine, b"aarch64" | b"arm64");
    let pads_slots = is_arm64 && !["apple", "windows"].iter().any(|it| contains(&triple, it));
    let aligns_i128 = is_arm64 || matches!(machine, b"x86_64" | b"riscv64" | b"nvptx64");
    let (memory, slot) = (&["load", "store"][..], &["alloca"][..]);
    let defaults = [
        (memory, "i64", "4", aligns_i64),
        (memory, "i128", "4", aligns_i64),
        (memory, "ptr", "8", is_narrow),
        (memory, "double", "8", !aligns_i64),
        (slot, "i8", "1", pads_slots),
        (slot, "i16", "2", pads_slots),
        (slot, "i128", "8", aligns_i128),
        (slot, "ptr", "8", is_narrow),
    ];
    let accesses = |opcodes: &[&str], ty: &str, is_check: bool, align: Option<&str>| {
        document
            .pieces(opcodes)
            .iter()
            .filter(|it| it.is_check() == is_check && it.reading == Reading::Ir)
            .any(|piece| {
                let tokens = document.tokens(piece);
                let opcode = Instruction::read(&tokens)
                    .map(|it| it.keyword)
                    .filter(|&at| tokens.is_any(at, opcodes));
                let written = tokens.find_all("align").last().map(|at| tokens.text(at + 1));
                opcode.is_some_and(|at| {
                    tokens.is(at + 1 + usize::from(tokens.is(at + 1, "volatile")), ty)
                }) && written == align.map(str::as_bytes)
            })
    };
    let is_implied = |&(opcodes, ty, align, differs): &(&[&str], &str, &str, bool)| {
        differs
            && accesses(opcodes, ty, true, Some(align))
            && accesses(opcodes, ty, false, None)
            && !accesses(opcodes, ty, false, Some(align))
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
    let is_big_endian = Triple(&triple).is_big_endian();
    let consulted = layout_dependent(text, statements(), is_narrow, is_big_endian)
        .filter(|_| !only_reprints(document));
    let mut edits = Edits::new();
    if consulted.is_some() && release::predates(document, CHANGE.release)
        || defaults.iter().any(is_implied)
        || has_wide_index()
        || has_plain_functions()
    {
        edits.insert(
            first.span.start,
            text!["target datalayout = \"e\"", line_ending(text, first.span.start)],
        );
    } else if let Some(span) = consulted {
        let message = "since LLVM 18, `opt` lays this out for the target; `target datalayout = \"e\"` keeps the old layout";
        document.report(&MEANING_CHANGED, span.start, message);
    }
    drop(module);
    CHANGE.commit(document, edits);
}

/// The first statement of which a pass may make something else under the target's layout.
fn layout_dependent(
    text: &[u8],
    mut statements: impl Iterator<Item = Span>,
    is_narrow: bool,
    is_big_endian: bool,
) -> Option<Span> {
    let mut accessed: FxHashMap<&[u8], &[u8]> = FxHashMap::default();
    statements.find(|&span| {
        let has = |part: &str| contains(&text[span], part);
        let mut puns = || {
            let tokens = Tokens::new(text, span, Mode::Ir);
            let (address, ty) = access(&tokens)?;
            Some(*accessed.entry(address).or_insert(ty) != ty)
        };
        has("ptrtoint") && has("getelementptr") && has("ptr null, ")
            || has("call") && has("@llvm.objectsize")
            || is_narrow && (has("= ptrtoint ") || has("= inttoptr "))
            || is_big_endian && (has("bitcast <") || puns() == Some(true))
    })
}

/// The address of a variable, a load or a store, with the type that it has there.
fn access<'a>(tokens: &Tokens<'a>) -> Option<(&'a [u8], &'a [u8])> {
    let keyword = (0..tokens.len())
        .find(|&at| tokens.is_any(at, &["global", "constant", "load", "store"]))?;
    let ty = keyword + 1..tokens.type_end(keyword + 1)?;
    let address = match tokens.is_any(keyword, &["load", "store"]) {
        true => tokens.split(keyword + 1..tokens.len()).get(1)?.end - 1,
        false => 0,
    };
    Some((tokens.text(address), tokens.text_of(ty)))
}
