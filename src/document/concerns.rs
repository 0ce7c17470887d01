//! The findings of the gate and of the guards, which any pass can cause.

use super::{Document, FindingKind};
use crate::checks::{Concern, ConcernKind};

pub(crate) const CHECK_FINDINGS: &[FindingKind] = &[
    FORBIDS_MORE,
    FORBIDS_NOTHING,
    ORDER_LOST,
    GUESS,
    BARE_GUESS,
    NOT_EDITABLE,
    LOST_ITS_LINE,
    MATCHES_EARLIER,
    RETIRED,
    NOT_COMPARED,
];

const FORBIDS_MORE: FindingKind = FindingKind::review(
    "negative-check-widened",
    "A negative check forbids more than it did: every pointer where it named one type, or more lines.",
    "Make sure that it still forbids only what it should. If not, name the value, or bound it with another check.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK-NOT: load i8*\ndeclare void @f(i32*)\n");

const FORBIDS_NOTHING: FindingKind = FindingKind::review(
    "negative-check-blind",
    "A negative check matched a line of the test's own module, and now matches none. It may pass whatever the compiler does.",
    "Forbid the line as it is spelled now, or delete the test if what it was about is gone.",
)
.example("; RUN: opt -S -passes=globalopt %s | FileCheck %s\n; CHECK-NOT: bitcast\n@g = global i8 0\n@p = internal global i32* bitcast (i8* @g to i32*)\n");

const ORDER_LOST: FindingKind = FindingKind::review(
    "check-order-lost",
    "A deleted check stood between two groups of `-DAG` checks. They are one group now, and match in any order.",
    "Put a check of another line between them, if their order matters.",
)
.source_example("// RUN: %clang_cc1 -emit-llvm %s -o - | FileCheck %s\n// CHECK-DAG: call void @lock\n// CHECK: bitcast i8* %p to i32*\n// CHECK-DAG: store i32 1\n");

const GUESS: FindingKind = FindingKind::note(
    "check-guessed",
    "The edit of a check rests on what a wildcard hides or on what a compiler prints, and the file bears it out.",
    "Nothing, if the test passes.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: @name = global [4 x i8]\n// CHECK: call void @f({{.*}} @name, i32 0, i32 0\n");

const BARE_GUESS: FindingKind = FindingKind::prediction(
    "check-guess-unconfirmed",
    "The edit of a check rests on what a wildcard hides or on what a compiler prints, and nothing in the file bears it out.",
    "Run the test, and compare the check with what is printed.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: call void @f({{.*}} @name, i32 0, i32 0\n");

const NOT_EDITABLE: FindingKind = FindingKind::prediction(
    "check-not-editable",
    "A check needs an edit that FileCheck does not allow there, such as a regex under `{LITERAL}`.",
    "Rewrite the check by hand.",
)
.example("$ --to 22\n; RUN: opt -S %s | FileCheck %s\n; CHECK{LITERAL}: @f(ptr nocapture\n");

const LOST_ITS_LINE: FindingKind = FindingKind::prediction(
    "check-lost-its-line",
    "A check matched a line of the test's own module, and does not match what has become of that line.",
    "Make the same change in the check as in the line.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: @p = global i{{[0-9]+}}\n@p = global i32* null\n");

const MATCHES_EARLIER: FindingKind = FindingKind::review(
    "check-matches-earlier",
    "A check matched a line of the test's own module, and now matches an earlier one first.",
    "Name an operand that tells the two lines apart.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: global i32* null\n@p = global i8* null\n@q = global i32* null\n");

const RETIRED: FindingKind = FindingKind::review(
    "retired-spelling",
    "A check still holds a spelling that the target never prints. It cannot match, so it fails or, if it is negative, forbids nothing.",
    "Write the new spelling by hand.",
)
.example("$ --to 22\n; RUN: opt -S %s | FileCheck %s\n; CHECK: @f(ptr{{( nocapture)?}} %p)\n");

const NOT_COMPARED: FindingKind = FindingKind::review(
    "checks-not-compared",
    "Matching the checks against the test's own module took too long, or met a regex that irmigrate cannot match. A check that now matches another line would go unnoticed.",
    "Read the edited checks from this line on, above all the negative ones, or run the test with `--lit`.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK-NOT: {{(load) .*\\1}}\ndeclare void @f(i8*)\n");

impl Document<'_> {
    /// Reports concerns about the current text.
    pub(crate) fn raise(&self, concerns: impl IntoIterator<Item = Concern>) {
        for Concern { kind, offset, message } in concerns {
            let kind = match kind {
                ConcernKind::ForbidsMore => &FORBIDS_MORE,
                ConcernKind::ForbidsNothing => &FORBIDS_NOTHING,
                ConcernKind::OrderLost => &ORDER_LOST,
                ConcernKind::Guess => &GUESS,
                ConcernKind::BareGuess => &BARE_GUESS,
                ConcernKind::NotEditable => &NOT_EDITABLE,
                ConcernKind::LostItsLine => &LOST_ITS_LINE,
                ConcernKind::MatchesEarlier => &MATCHES_EARLIER,
                ConcernKind::Retired => &RETIRED,
                ConcernKind::NotCompared => &NOT_COMPARED,
            };
            self.report(kind, offset, message);
        }
    }
}
