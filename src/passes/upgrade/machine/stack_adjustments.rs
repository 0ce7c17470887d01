//! Since LLVM 19, a machine function that sets up a call frame must say that it adjusts the stack.

use crate::document::Document;
use crate::passes::machine_code::{has_machine_code, machine_lines};
use crate::passes::release::{ReleaseChange, may_predate};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Span, indentation, line_ending, lines};
use crate::testfile::machine_functions;
use crate::text;

pub(super) const PASS: Pass = Pass::new(
    "stack-adjustments",
    "Gives `adjustsStack: true` to a machine function that has an `ADJCALLSTACKDOWN`.",
    run,
)
.details("Until LLVM 18, a late pass worked that out. Now instruction selection does, and the verifier demands it.")
.machine_example("---\nname: f\nbody: |\n  bb.0:\n    ADJCALLSTACKDOWN 0, 0\n    ADJCALLSTACKUP 0, 0\n...\n");

const FIELD: &str = "adjustsStack:";

fn run(document: &mut Document, _: &Options) {
    if !has_machine_code(document) || !may_predate(document, 19) {
        return;
    }
    let text = document.text();
    let setups: Vec<usize> = machine_lines(document, &["ADJCALLSTACKDOWN"])
        .iter()
        .filter(|line| line.text(0).starts_with(b"ADJCALLSTACKDOWN"))
        .map(|line| line.span(0).start)
        .filter(|&start| document.checks().directive_at(start).is_none())
        .collect();
    let mut edits = Edits::new();
    for &body in document.regions().machine_functions.iter().filter(|_| !setups.is_empty()) {
        for function in machine_functions(text, body).into_values() {
            let next = setups.get(setups.partition_point(|&start| start < function.start));
            if next.is_some_and(|&start| function.contains(start)) {
                set_field(text, function, &mut edits);
            }
        }
    }
    ReleaseChange::portable(19).commit(document, edits);
}

fn set_field(text: &[u8], function: Span, edits: &mut Edits) -> Option<()> {
    let is_key = |line: Span, key: &str| text[line].trim_ascii_start().starts_with(key.as_bytes());
    let line_of = |key| lines(text, function).find(|&line| is_key(line, key));
    let ending = line_ending(text, function.start);
    if let Some(line) = line_of(FIELD) {
        let value = Span::new(line.trimmed(text).start + FIELD.len(), line.end).trimmed(text);
        if !text[value].starts_with(b"false") {
            return None;
        }
        edits.replace(Span::new(value.start, value.start + "false".len()), "true");
    } else if let Some(heading) = line_of("frameInfo:") {
        // Fields on the heading's own line are in braces, which take no further line.
        if !text[heading].trim_ascii().ends_with(b":") {
            return None;
        }
        let outer = indentation(text, heading.start);
        let is_content = |line: &Span| !line.trimmed(text).is_empty() && !is_key(*line, "#");
        let next = lines(text, Span::new(heading.end, function.end)).find(is_content)?;
        let inner = indentation(text, next.start);
        let inner = if inner.len() > outer.len() { text![inner] } else { text![outer, "  "] };
        edits.insert(heading.end, text![inner, FIELD, " true", ending]);
    } else {
        let body = line_of("body:")?;
        let outer = indentation(text, body.start);
        edits.insert(
            body.start,
            text![outer, "frameInfo:", ending, outer, "  ", FIELD, " true", ending],
        );
    }
    Some(())
}
