//! What verifying can report, and where in a file it belongs.

use memchr::memchr_iter;

use crate::document::{Document, FileKind, Finding, FindingKind, Outcome, Settings};
use crate::pipeline;
use crate::syntax::{Span, lines};

pub(super) const MODULE_REJECTED: FindingKind = FindingKind::review(
    "module-rejected",
    "LLVM accepts the original module but not the rewritten one, so the file is left as it is.",
    "Migrate the line by hand and run again. If the line is ordinary IR, please report it as a bug.",
);

pub(super) const PROGRAM_CHANGED: FindingKind = FindingKind::review(
    "program-changed",
    "LLVM reads the rewritten module as another program than the original, so the file is left as it is.",
    "Compare `irmigrate diff` with what `opt -S` makes of the original, and migrate the file by hand.",
);

pub(super) const BEHAVIOUR_CHANGED: FindingKind = FindingKind::review(
    "behaviour-changed",
    "A function returns, stores or calls something else after a pass that should keep its behaviour, so the file is left as it is.",
    "See the edit with `irmigrate diff`, and please report it as a bug.",
);

pub(super) const STILL_REJECTED: FindingKind = FindingKind::prediction(
    "module-still-rejected",
    "The new LLVM does not accept the module, and no rewrite has changed that.",
    "Mend the line by hand. With `--old-llvm-bin`, modules that were never valid are not reported.",
);

pub(super) const NOT_VERIFIED: FindingKind = FindingKind::note(
    "module-not-verified",
    "LLVM rejects the original module too, so it cannot judge the rewrite.",
    "Nothing, if the module is a template or invalid on purpose.",
);

pub(crate) const CASTS_NEEDED: FindingKind = FindingKind::note(
    "casts-needed",
    "The file keeps its no-op instructions, since LLVM or the test failed without them.",
    "Nothing: they do no harm.",
);

pub(crate) const TOOL_FAILED: FindingKind = FindingKind::review(
    "tool-failed",
    "LLVM or lit crashed, hung or flooded its output on this file, so the rewrite is not proven.",
    "Run the tool on the file by hand. If it is only slow, raise `--tool-timeout`.",
);

/// The findings of `--verify`.
pub(crate) const FINDINGS: &[FindingKind] = &[
    MODULE_REJECTED,
    PROGRAM_CHANGED,
    BEHAVIOUR_CHANGED,
    STILL_REJECTED,
    NOT_VERIFIED,
    CASTS_NEEDED,
    TOOL_FAILED,
];

/// Adds a finding about the byte at `offset` of the original.
pub(super) fn add(
    outcome: &mut Outcome,
    original: &[u8],
    kind: &FindingKind,
    offset: usize,
    message: impl Into<String>,
) {
    let mut finding = finding(original, kind, offset, message);
    if let Some(output) = &outcome.output {
        finding.new_line = line_of(output, outcome.offset_in_output(offset));
    }
    insert(&mut outcome.findings, finding);
}

/// A finding about the byte at `offset` of `text`, which the text's own comments may accept.
pub(crate) fn finding(
    text: &[u8],
    kind: &FindingKind,
    offset: usize,
    message: impl Into<String>,
) -> Finding {
    let settings = Settings::default();
    let document = Document::new(text, FileKind::Other, &settings);
    document.report(kind, offset, message);
    let mut found = document.finish().findings;
    pipeline::accept(text, &mut found);
    found.remove(0)
}

/// Keeps `findings` in the order of their lines.
pub(crate) fn insert(findings: &mut Vec<Finding>, finding: Finding) {
    findings.insert(findings.partition_point(|other| other.line <= finding.line), finding);
}

/// The line of a byte, from 1.
pub(super) fn line_of(text: &[u8], offset: usize) -> usize {
    memchr_iter(b'\n', &text[..offset.min(text.len())]).count() + 1
}

/// The first byte that is not blank in a line of `region`, counted from 1.
pub(crate) fn start_of_line(text: &[u8], region: Span, line: usize) -> usize {
    let found = lines(text, region).nth(line.saturating_sub(1));
    found.map_or(region.start, |line| line.trimmed(text).start.min(line.end - 1))
}
