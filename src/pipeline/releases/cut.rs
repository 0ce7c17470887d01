//! `accept-only-new`: takes out of a test all that is there only for releases that were dropped.

use super::cut_prefixes::{self, ReleasePrefix};
use super::{cut_conditions, cut_patterns};
use crate::document::{Document, FindingKind};
use crate::passes::{Options, Pass, PassOption};
use crate::pipeline::Recipe;
use crate::testfile::{ReleaseSet, TestReleases};

pub(super) const PASS: Pass = Pass::new(
    "accept-only-new",
    "Takes the patterns, prefixes and conditions for dropped releases out of a test.",
    run,
)
.details(
    "It undoes what `--keep-working-on` wrote, and what people wrote too. It settles each `%if`, `REQUIRES:`, \
     `UNSUPPORTED:` and `XFAIL:` on which the remaining releases agree, and rustc's directives for releases. It deletes \
     the checks that no release runs any more, and merges the prefixes that are left. A choice in a regex goes if an \
     upgrade turns it into another choice of the same regex, or if the test's comment says whose it is. So \
     `{{i32|i64}}` stays.",
)
.example(
    "; RUN: opt -S %s | FileCheck %s --check-prefixes=CHECK,%if llvm-22-plus %{NEW%} %else %{OLD%}\n\
     ; CHECK: @f({{i32|i64}} %n, ptr {{nocapture|captures\\(none\\)}} %p)\n; OLD: select\n; NEW: call i32 @llvm.scmp\n",
)
.options(&[PassOption::new(
    "release",
    "0",
    "The oldest release that must still pass. With 0, it is that of `keep-working-on`, or else the latest.",
)])
.findings(&[NEVER_RUNS])
.respells();

const NEVER_RUNS: FindingKind = FindingKind::review(
    "test-for-dropped-release",
    "Only releases that were dropped run this test, so it is left as it is.",
    "Delete the test. If it is still wanted, remove its condition and upgrade it.",
)
.example("; UNSUPPORTED: llvm-17-plus\n; RUN: opt -S %s\n");

fn run(document: &mut Document, options: &Options) {
    if !document.edits_checks() {
        return;
    }
    let given = u32::try_from(options.integer("release")).ok().filter(|&release| release > 0);
    let latest = || Recipe::built_in().filter_map(Recipe::release_of).max();
    let Some(oldest) = given.or(document.settings().keep_working_on).or_else(latest) else {
        return;
    };
    let kept = ReleaseSet::since(oldest);
    if super::may_name_releases(document) {
        let releases = TestReleases::read(document.text(), document.settings());
        if let Some(offset) = reason_never_to_run(&releases, kept) {
            return document.report(
                &NEVER_RUNS,
                offset,
                format!("no release from LLVM {oldest} on runs it"),
            );
        }
        let (prefixes, revision) =
            (ReleasePrefix::find_all(document, &releases), document.revision());
        let kept_by_test = releases.running(kept);
        cut_conditions::cut(document, kept);
        if document.revision() != revision {
            cut_prefixes::cut(document, &prefixes, kept_by_test);
        }
    }
    cut_patterns::cut(document, oldest);
}

/// Where a test says that none of the `kept` releases runs any of it.
fn reason_never_to_run(releases: &TestReleases, kept: ReleaseSet) -> Option<usize> {
    let lines = releases.requirements.iter().filter(|line| line.keyword != "XFAIL:");
    let mut excluding = lines.filter(|line| !line.releases().overlaps(kept));
    if let Some(line) = excluding.next() {
        return Some(line.list.start);
    } else if !releases.compiletest.is_empty() && !releases.test.overlaps(kept) {
        return releases
            .compiletest
            .iter()
            .find(|it| it.releases().is_some())
            .map(|it| it.line.start);
    }
    let mut firsts = releases.ranges.iter().filter_map(|&range| (range & kept).first());
    let has_command = firsts
        .any(|release| [true, false].iter().any(|&it| !releases.pipelines(release, it).is_empty()));
    releases.scripts.first().filter(|_| !has_command).map(|script| script.start())
}
