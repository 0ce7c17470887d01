//! What running the tests can report.

use super::lit::{LitResult, LitStatus};
use crate::document::{Finding, FindingKind};
use crate::mend::LineMap;
use crate::syntax::Span;
use crate::verify::{self, TOOL_FAILED};

pub(super) const TEST_FAILS: FindingKind = FindingKind::review(
    "test-fails",
    "lit fails the test.",
    "`--repair` mends checks that are only stale. Where the output really differs and the new output is right, `irmigrate accept` updates the checks. A program that fails needs an edit by hand. `--baseline` excuses a test that is known to fail.",
);

pub(super) const FAILS_ON_KEPT_RELEASE: FindingKind = FindingKind::review(
    "test-fails-on-kept-release",
    "lit fails the test under the old tools, which `--keep-working-on` promises to keep green.",
    "Give the old release a check of its own under `%if`, or add a `REQUIRES:` if only newer releases can pass.",
);

pub(super) const CHECK_MOVED: FindingKind = FindingKind::review(
    "check-matches-another-line",
    "The test passes, but a check now matches an earlier line that looks the same, so it no longer guards its own.",
    "`--repair` makes such a check more specific where it can. Otherwise add to the check what tells the two lines apart.",
);

pub(super) const NOT_FOLLOWED: FindingKind = FindingKind::note(
    "checks-not-followed",
    "The edited test passes, but irmigrate cannot tell which lines its checks matched before.",
    "If the test matters, read its diff and see that each check still singles out its line.",
);

pub(super) const FLAG_SLIPS_PAST: FindingKind = FindingKind::review(
    "negative-check-misses-flag",
    "The compiler has begun to print a flag that a negative check does not allow for, so the check can miss what it forbids.",
    "`--repair` makes the flag optional, as in `zext {{(nneg )?}}i32`. If the test then fails, the output has what the check forbids.",
);

pub(super) const CHECKS_REPAIRED: FindingKind = FindingKind::note(
    "checks-repaired",
    "Stale checks were mended from the real output. The lines that they look at differ only as the migration explains.",
    "Nothing: the test passes, and each check matches the counterpart of its old line.",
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

pub(super) const CHECKS_WEAKENED: FindingKind = FindingKind::review(
    "checks-weakened",
    "`accept --lossy` has written checks that no longer see all that the old ones saw.",
    "Add a check for what was lost, if it still matters.",
);

pub(super) const MIGRATION_TAKEN_BACK: FindingKind = FindingKind::review(
    "migration-breaks-test",
    "The test passes untouched under the new tools and fails once migrated, so it stays as it was.",
    "To keep it so, add a comment `irmigrate: skip` to each file named, or list them under `exclude` in irmigrate.toml. Otherwise the next `apply` migrates them again.",
);

/// The findings of `--lit` and `--repair`.
pub(crate) const FINDINGS: &[FindingKind] = &[
    TEST_FAILS,
    FAILS_ON_KEPT_RELEASE,
    CHECK_MOVED,
    NOT_FOLLOWED,
    FLAG_SLIPS_PAST,
    CHECKS_REPAIRED,
    TYPE_CHECK_DELETED,
    CHECKS_REGENERATED,
    CHECKS_WEAKENED,
    MIGRATION_TAKEN_BACK,
];

pub(crate) fn says_that_test_fails(finding: &Finding) -> bool {
    [TEST_FAILS.code, FAILS_ON_KEPT_RELEASE.code, TOOL_FAILED.code].contains(&&*finding.code)
}

/// Whether a finding is about a run of the test, and not about an edit of its file.
pub(super) fn is_found_by_each_run(finding: &Finding) -> bool {
    says_that_test_fails(finding)
        || [CHECK_MOVED.code, NOT_FOLLOWED.code, FLAG_SLIPS_PAST.code].contains(&&*finding.code)
}

pub(super) fn finding_on_line(
    text: &[u8],
    kind: &FindingKind,
    line: Option<usize>,
    message: String,
) -> Finding {
    let offset = verify::start_of_line(text, Span::new(0, text.len()), line.unwrap_or(1));
    verify::finding(text, kind, offset, message)
}

/// Has the findings of a test say whether and how it fails in `result`.
pub(super) fn restate_failure(findings: &mut Vec<Finding>, text: &[u8], result: &LitResult) {
    findings.retain(|finding| !says_that_test_fails(finding));
    let kind = match result.status() {
        LitStatus::Failed => &TEST_FAILS,
        LitStatus::Broke(_) => &TOOL_FAILED,
        _ => return,
    };
    verify::insert(findings, finding_on_line(text, kind, result.complaint.line, result.describe()));
}

/// Moves findings from the lines of one version of a file to those of the next.
pub(super) fn follow(findings: &mut [Finding], old: &[u8], new: &[u8]) {
    let lines = LineMap::between(old, new);
    findings.iter_mut().for_each(|finding| finding.new_line = lines.near_present(finding.new_line));
}

/// A test that passes refutes the predictions that it would fail, and no other finding. It says
/// nothing about a negative check, which passes all the more once it can never match.
pub(super) fn clear_predictions(findings: &mut Vec<Finding>, predictions: &[&str]) {
    let is_negative = |line: &str| {
        ["-NOT:", "-NOT{", "-check-not", "not grep"].iter().any(|mark| line.contains(mark))
    };
    findings.retain(|finding| {
        !predictions.contains(&finding.code.as_str()) || is_negative(&finding.text)
    });
}
