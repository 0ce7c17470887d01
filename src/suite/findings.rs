//! What running the tests can report.

use crate::document::FindingKind;

pub(super) const TEST_FAILS: FindingKind = FindingKind::review(
    "test-fails",
    "The test fails now, and it passed before or has no earlier run to be held against.",
    "`--repair` mends checks that are only stale. Where the output really differs and the new output is right, `irmigrate accept` updates the checks. A program that fails needs an edit by hand.",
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

/// The findings of `--lit` and `--repair`.
pub(crate) const FINDINGS: &[FindingKind] = &[
    TEST_FAILS,
    CHECK_MOVED,
    NOT_FOLLOWED,
    FLAG_SLIPS_PAST,
    CHECKS_REPAIRED,
    TYPE_CHECK_DELETED,
    CHECKS_REGENERATED,
];
