//! What verifying and testing can report, and where in a file it belongs.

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

pub(super) const STILL_REJECTED: FindingKind = FindingKind::prediction(
    "module-still-rejected",
    "The release named with `--to` accepts neither the original module nor the rewritten one.",
    "Mend the line by hand. With `--old-llvm-bin`, modules that were never valid are not reported.",
);

pub(super) const NOT_VERIFIED: FindingKind = FindingKind::note(
    "module-not-verified",
    "LLVM rejects the original module too, so it cannot judge the rewrite.",
    "Nothing, if the module is a template or invalid on purpose.",
);

pub(super) const CASTS_NEEDED: FindingKind = FindingKind::note(
    "casts-needed",
    "The file keeps its no-op instructions, since LLVM or the test failed without them.",
    "Nothing: they do no harm.",
);

pub(super) const TOOL_FAILED: FindingKind = FindingKind::review(
    "tool-failed",
    "LLVM or lit crashed, hung or flooded its output on this file, so the rewrite is not proven.",
    "Run the tool on the file by hand. If it is only slow, raise `--tool-timeout`.",
);

pub(super) const TEST_FAILS: FindingKind = FindingKind::review(
    "test-fails",
    "The test passed before the migration and fails now.",
    "`--repair` mends checks that are only stale. Where the output really differs, see whether the new output is right, and update the checks.",
);

pub(super) const CHECKS_REPAIRED: FindingKind = FindingKind::note(
    "checks-repaired",
    "Stale checks were mended from the real output, which differs only in pointers, no-op casts and names.",
    "Nothing: the test passes, and checks what it checked before.",
);

pub(super) const TYPE_CHECK_DELETED: FindingKind = FindingKind::review(
    "type-check-deleted",
    "A repair deleted the check of a type that was only pointed to, and so is no longer printed.",
    "If the test is about that type's layout, have it define a variable of the type, and restore the check.",
);

pub(super) const CHECKS_REGENERATED: FindingKind = FindingKind::review(
    "checks-regenerated",
    "The output really differs, and the test's update script has written its checks anew.",
    "The script accepts any output, so read the difference and see whether the new output is right.",
);

/// The findings of `--verify`, `--lit` and `--repair`.
pub(crate) const FINDINGS: &[FindingKind] = &[
    MODULE_REJECTED,
    PROGRAM_CHANGED,
    STILL_REJECTED,
    NOT_VERIFIED,
    CASTS_NEEDED,
    TOOL_FAILED,
    TEST_FAILS,
    CHECKS_REPAIRED,
    TYPE_CHECK_DELETED,
    CHECKS_REGENERATED,
];

/// Adds a finding about the byte at `offset` of the original.
pub(super) fn add(
    outcome: &mut Outcome,
    original: &[u8],
    kind: &FindingKind,
    offset: usize,
    message: impl Into<String>,
) {
    let settings = Settings::default();
    let document = Document::new(original, FileKind::Other, &settings);
    document.report(kind, offset, message);
    let mut found: Vec<Finding> = document.finish().findings;
    pipeline::accept(original, &mut found);
    for mut finding in found {
        if let Some(output) = &outcome.output {
            finding.new_line = line_of(output, outcome.offset_in_output(offset));
        }
        let place = outcome.findings.partition_point(|other| other.line <= finding.line);
        outcome.findings.insert(place, finding);
    }
}

/// The line of a byte, from 1.
pub(super) fn line_of(text: &[u8], offset: usize) -> usize {
    memchr_iter(b'\n', &text[..offset.min(text.len())]).count() + 1
}

/// The first byte that is not blank in a line of `region`, counted from 1.
pub(super) fn start_of_line(text: &[u8], region: Span, line: usize) -> usize {
    let found = lines(text, region).nth(line.saturating_sub(1));
    found.map_or(region.start, |line| line.trimmed(text).start.min(line.end - 1))
}
