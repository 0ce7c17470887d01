//! Since LLVM 16, a machine block says whether its own address is taken or that of its IR block.

use crate::document::Document;
use crate::passes::machine_code::{has_machine_code, machine_lines};
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Mode, Span, Tokens, line_end, unquoted};
use crate::text;

pub(super) const PASS: Pass = Pass::new(
    "taken-addresses",
    "Writes `ir-block-address-taken` or `machine-block-address-taken` for a machine block's `address-taken`.",
    run,
)
.details("It is the first if a `blockaddress` in the file names the block.")
.example("; RUN: llc -stop-after=finalize-isel %s -o - | FileCheck %s\n; CHECK: bb.1.pad (address-taken):\n");

const OLD: &str = "address-taken";

fn run(document: &mut Document, _: &Options) {
    let lines = if has_machine_code(document) { machine_lines(document, &[OLD]) } else { return };
    if lines.is_empty() {
        return;
    }
    let (sections, taken) = (document.sections(), taken_blocks(document));
    let mut edits = Edits::new();
    for tokens in lines {
        let Some(word) = tokens.find_all(OLD).next().map(|index| tokens.span(index)) else {
            continue;
        };
        let subject = match document.checks().directive_at(word.start) {
            Some((index, _)) => sections.function_of(index),
            None => sections.around(word.start),
        };
        let is_taken = |block: &&[u8]| {
            let is_own = |function: &[u8]| {
                subject.is_none_or(|subject| {
                    document.text()[sections.functions[subject].name] == *function
                })
            };
            taken.iter().any(|&(function, name)| name == *block && is_own(function))
        };
        match ir_block(&tokens).filter(is_taken) {
            Some(block) => edits.replace(word, text!["ir-block-address-taken %ir-block.", block]),
            None => edits.replace(word, "machine-block-address-taken"),
        }
    }
    ReleaseChange::rejected(16).commit(document, edits);
}

/// The IR block of `bb.1.name (...)` or `bb.1 (%ir-block.0, ...)`.
fn ir_block<'a>(heading: &Tokens<'a>) -> Option<&'a [u8]> {
    let listed =
        (0..heading.len()).find_map(|index| heading.text(index).strip_prefix(b"%ir-block."));
    listed.or_else(|| heading.text(0).splitn(3, |&byte| byte == b'.').nth(2))
}

/// The function and the block of each `blockaddress`, in the module or in machine IR.
fn taken_blocks<'a>(document: &'a Document) -> Vec<(&'a [u8], &'a [u8])> {
    let text = document.text();
    let operands = |start: usize| {
        let tokens =
            Tokens::new(text, Span::new(start, line_end(text, start).min(start + 1024)), Mode::Ir);
        let block = tokens.text(4).strip_prefix(b"%")?;
        Some((
            unquoted(tokens.text(2).strip_prefix(b"@")?),
            block.strip_prefix(b"ir-block.").unwrap_or(block),
        ))
    };
    document.places("blockaddress").filter_map(operands).collect()
}
