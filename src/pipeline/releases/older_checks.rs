//! An upgrade leaves alone what only releases before its target run: a whole test, the checks of a
//! prefix, or an arm of `%if`.

use bstr::ByteSlice;

use crate::document::{Document, FileKind, FindingKind, Outcome, Settings};
use crate::pipeline::ignore_case::in_original_case;
use crate::syntax::Span;
use crate::testfile::{ReleaseSet, TestReleases};

pub(in crate::pipeline) const ONLY_OLDER_RELEASES: FindingKind = FindingKind::note(
    "test-for-older-release",
    "Only releases before the target run this test, so it keeps its spelling.",
    "Nothing. To upgrade the test, remove the condition that keeps the target from running it.",
)
.example("$ --to 22\n; UNSUPPORTED: llvm-17-plus\n; RUN: opt -S %s\ndeclare void @f(i8*)\n");

pub(in crate::pipeline) const OLDER_RELEASE_BROKEN: FindingKind = FindingKind::review(
    "older-release-broken",
    "The test has checks or commands for an older release, but the upgrade has given the rest of it a spelling that this release lacks.",
    "If you still support that release, `irmigrate undo` and upgrade with `--keep-working-on`. If not, `--passes accept-only-new` removes what was there for it.",
)
.example("$ --to 22\n; RUN: opt -O2 -S %s | FileCheck %s --check-prefix=%if llvm-21-plus %{NEW%} %else %{OLD%}\n; OLD: nocapture\n; NEW: captures(none)\ndeclare void @f(ptr nocapture)\n");

/// Upgrades a test that names releases to `target`. `upgrade` does that for a text as if it named none.
/// Returns None if the test's conditions make no difference.
pub(super) fn upgrade_around(
    (text, kind): (&[u8], FileKind),
    given: &Settings,
    target: u32,
    upgrade: &dyn Fn(&[u8], &Settings) -> Outcome,
) -> Option<Outcome> {
    let (releases, current) = (TestReleases::read(text, given), ReleaseSet::since(target));
    if releases.are_all_alike() {
        return None;
    }
    let report = |finding: &FindingKind, message: String| {
        let document = Document::new(text, kind, given);
        let feature = releases.features().next().unwrap_or("llvm-");
        document.report(finding, text.find(feature).unwrap_or_default(), message);
        document.finish()
    };
    if !releases.test.overlaps(current) {
        return Some(report(&ONLY_OLDER_RELEASES, format!("LLVM {target} does not run it")));
    }
    let prefixes = releases.prefixes();
    let older = prefixes.iter().filter(|(_, own)| !own.overlaps(current));
    let mut settings = given.clone();
    settings.frozen_prefixes.extend(older.map(|(name, _)| name.to_str_lossy().into_owned()));
    // A test that the kept release does not run need only suit the first release that does.
    let first_kept = |kept| (releases.test & ReleaseSet::since(kept)).first();
    settings.keep_working_on = given.keep_working_on.and_then(first_kept).filter(|&it| it < target);

    if let Some(kept) = settings.keep_working_on {
        let older = ReleaseSet::since(kept) & !current;
        let newer = prefixes.iter().filter(|(_, own)| !own.overlaps(older));
        settings.prefixes_of_target = newer.map(|(name, _)| name.to_vec()).collect();
    }

    // An arm that only names prefixes stays in sight, so that their checks are still known as run.
    let mut arms = releases.arms();
    arms.retain(|(_, own)| !own.overlaps(current));
    let mut hidden = text.to_vec();
    for (parts, _) in &arms {
        let names_prefixes = |&part: &Span| {
            let mut names = text[part].split_str(",").map(<[u8]>::trim_ascii);
            names.all(|name| name.is_empty() || prefixes.contains_key(name))
        };
        for part in parts.iter().filter(|part| !names_prefixes(part)) {
            hidden[part.start..part.end].fill(b' ');
        }
    }
    if settings == *given && arms.is_empty() {
        return None;
    }
    let mut outcome = upgrade(&hidden, &settings);

    // Whether the text that an older release shares with the target has got an edit that is too new for it.
    let breaks = |release: u32| {
        let others = prefixes.iter().filter(|(_, own)| !own.contains(release));
        let mut plain = settings.clone();
        plain.frozen_prefixes.extend(others.map(|(name, _)| name.to_str_lossy().into_owned()));
        let keeping = Settings { keep_working_on: Some(release), ..plain.clone() };
        upgrade(&hidden, &keeping).output != upgrade(&hidden, &plain).output
    };
    let older_parts = arms
        .iter()
        .map(|it| it.1)
        .chain(prefixes.values().copied().filter(|it| !it.overlaps(current)));
    if let Some(last) = older_parts.filter_map(|own| (own & releases.test).last()).min()
        && given.keep_working_on.is_none()
        && outcome.output.is_some()
        && breaks(last)
    {
        let message =
            format!("this has a part for LLVM {last} or earlier, where the upgraded test may fail");
        outcome.adopt_findings(text, report(&OLDER_RELEASE_BROKEN, message).findings);
    }
    Some(in_original_case(text, outcome))
}
