//! Mended checks for the target, beside the checks that the older releases still need.
//!
//! The rest of `mend` knows one release, and writes the test that a direct upgrade would give. This
//! compares that with the present test. Where the two differ, each release gets its own checks under
//! a prefix that a `%if` chooses, so each runs exactly the checks that were made for it. Checks that
//! differ in a word share one pattern, if that matches the same lines of both outputs.

mod draft;
mod lines;
mod prefixes;
mod shared_patterns;
#[cfg(test)]
mod tests;
mod words;

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{Examination, ObservedFileCheck, Obstacle};
use crate::checks::{CheckScript, FileCheckOptions, Run, Suffix};
use crate::document::{Document, FileKind, Settings};
use crate::pipeline::releases::write_prefix_flags;
use crate::syntax::Span;
use crate::testfile::{FeatureSpelling, FileCheckCall, ReleaseSet, TestReleases};
use draft::{LineOrigin, SharedChecks, VersionPair};
use lines::TestLines;
use shared_patterns::with_notes;
use words::ChoiceWriter;

/// After so many trials that each gave up some shared checks, all are given up.
const MOST_TRIALS: usize = 8;

/// A test that must pass under the target and under older releases.
pub(crate) struct SeveralReleases<'a> {
    pub present: &'a [u8],
    pub kind: FileKind,
    pub settings: &'a Settings,
    /// The oldest release that must stay green.
    pub kept: u32,
    pub target: u32,
    pub spelling: FeatureSpelling,
    /// The calls of FileCheck when the test passed under an older release, and under the target.
    pub before: &'a [ObservedFileCheck],
    pub after: &'a [ObservedFileCheck],
}

/// A call that lit has run on the test's own checks.
struct ObservedCall<'a> {
    /// Its index among the calls of the RUN lines.
    index: usize,
    release: u32,
    options: FileCheckOptions,
    input: &'a [u8],
}

fn prefixes_of(call: &ObservedFileCheck) -> BTreeSet<Vec<u8>> {
    FileCheckOptions::parse(&call.arguments).prefixes().into_iter().map(Vec::from).collect()
}

fn has_prefixes(call: &FileCheckCall, release: u32, prefixes: &BTreeSet<Vec<u8>>) -> bool {
    BTreeSet::from_iter(call.prefixes_under(release))
        .iter()
        .copied()
        .eq(prefixes.iter().map(Vec::as_slice))
}

impl<'a> SeveralReleases<'a> {
    /// Whether the two runs had other prefixes, so that some of the target's checks never saw the old output.
    pub fn ran_other_checks(&self) -> bool {
        self.before.len() == self.after.len()
            && self
                .before
                .iter()
                .zip(self.after)
                .any(|(old, new)| prefixes_of(old) != prefixes_of(new))
    }

    /// The calls to mend the test for. Only checks that ran before can be followed into the new
    /// output, so these have the flags of the old calls.
    pub fn calls_to_mend(&self) -> Cow<'a, [ObservedFileCheck]> {
        if !self.ran_other_checks() {
            return Cow::Borrowed(self.after);
        }
        let pairs = self.before.iter().zip(self.after);
        pairs
            .map(|(old, new)| ObservedFileCheck { arguments: old.arguments.clone(), ..new.clone() })
            .collect()
    }

    /// Has the edits of an examination of [`Self::calls_to_mend`] serve all releases.
    pub fn for_all_releases(&self, examination: Examination) -> Examination {
        // The checks that only the target runs may be stale although the old ones would pass. No cause explains that.
        let is_unseen = matches!(examination.mended, Ok(None)) && self.ran_other_checks();
        let mended =
            if is_unseen { Ok(Some((self.present.to_vec(), 1))) } else { examination.mended };
        let mended = mended.and_then(|mended| {
            let Some((text, line)) = mended else { return Ok(None) };
            Ok(Some((self.combine(&text)?, line)).filter(|(text, _)| text != self.present))
        });
        let is_unexplained = examination.is_unexplained
            || mended.as_ref().map_or(true, |it| is_unseen && it.is_some());
        let lossy =
            examination.lossy.and_then(|(text, loss)| Some((self.combine(&text).ok()?, loss)));
        Examination { is_unexplained, mended, lossy, ..examination }
    }

    /// The test for all releases, given the present one as it is `mended` for [`Self::calls_to_mend`].
    pub fn combine(&self, mended: &[u8]) -> Result<Vec<u8>, Obstacle> {
        let releases = TestReleases::read(self.present, self.settings);
        let (mut calls, mut mended_calls) =
            (releases.calls.clone(), TestReleases::read(mended, self.settings).calls);
        let older = releases.test & ReleaseSet::since(self.kept) & ReleaseSet::before(self.target);
        if older.is_empty() && !self.ran_other_checks() {
            return Ok(mended.to_vec());
        }
        let written = calls.len();
        let old_release = self.old_release(&calls);
        let mut observed = Vec::new();
        let mut of_other_files = BTreeSet::new();
        for (release, run) in [(self.target, self.after), (old_release, self.before)] {
            let mut unseen: Vec<usize> = (0..calls.len()).collect();
            for call in run {
                let prefixes = prefixes_of(call);
                let position =
                    unseen.iter().position(|&it| has_prefixes(&calls[it], release, &prefixes));
                let index = position.map(|position| unseen.remove(position));
                if !call.checks_the_test {
                    of_other_files.extend(index);
                    continue;
                }
                // A substitution of the suite may hide a call, or run one several times.
                let index = index
                    .or_else(|| calls.iter().position(|it| has_prefixes(it, release, &prefixes)));
                let index = index.unwrap_or_else(|| {
                    let mut hidden = FileCheckCall::default();
                    prefixes.iter().for_each(|prefix| hidden.add(prefix, ReleaseSet::ALL));
                    mended_calls.push(hidden.clone());
                    calls.push(hidden);
                    calls.len() - 1
                });
                let (options, input) =
                    (FileCheckOptions::parse(&call.arguments), call.input.as_deref());
                observed.extend(input.map(|input| ObservedCall { index, release, options, input }));
            }
        }
        let own_calls = calls.clone();
        for &index in &of_other_files {
            calls[index].prefixes.clear();
        }

        let mended_release = if self.ran_other_checks() { old_release } else { self.target };
        let running = Vec::from_iter(
            calls.iter().enumerate().filter(|it| it.1.releases.contains(self.target)),
        );
        let counterparts =
            Vec::from_iter(mended_calls.iter().filter(|it| it.releases.contains(mended_release)));
        if running.len() != counterparts.len() {
            return Err(Obstacle::anywhere("the releases run other calls of FileCheck"));
        }
        let counterparts = running.iter().map(|it| it.0).zip(counterparts);
        let counterparts =
            Vec::from_iter(counterparts.filter(|it| !of_other_files.contains(&it.0)));
        let present = TestLines::new(self.present, &calls, &running, self.target);
        let mended = TestLines::new(mended, &mended_calls, &counterparts, mended_release);
        let choices = ChoiceWriter::new(self.present, self.target);

        let pair = |is_compared: &dyn Fn(&[u8]) -> bool| {
            let (hunks, nearest) = present.compare(&mended, is_compared, &choices);
            VersionPair {
                present: &present,
                mended: &mended,
                calls: &calls,
                hunks,
                nearest,
                target: self.target,
                older,
            }
        };

        // Checks that only one of the two runs had stay as they are, if the target passes with them.
        let is_in_both_runs = |name: &[u8]| {
            let is_run =
                |release| calls.iter().any(|call| call.releases_of(name).contains(release));
            is_run(self.target) == is_run(mended_release)
        };
        let (mut versions, mut shared) = (pair(&is_in_both_runs), SharedChecks::default());
        if self.ran_other_checks() && self.first_failure(&versions, &shared, &observed).is_some() {
            versions = pair(&|_| true);
            shared.retained = self.checks_to_retain(&versions, &is_in_both_runs, &observed)?;
        }
        self.share_patterns(&versions, &choices, &observed, &mut shared);

        let combined = versions.combine(&shared, true);
        let mut wanted = combined.calls;
        for &index in &of_other_files {
            wanted[index] = own_calls[index].clone();
        }
        let flags =
            write_prefix_flags(self.present, self.settings, &wanted[..written], &self.spelling);
        let mut edits = flags.filter(|_| wanted[written..] == own_calls[written..]).ok_or_else(|| {
            Obstacle::anywhere("each release needs its own checks, but the RUN lines leave no place for their prefixes")
        })?;
        edits.append(combined.edits);
        let mut document = Document::new(self.present, self.kind, self.settings);
        document.restructure(edits);
        let gained = shared.patterns.values().flat_map(|(_, pattern)| &pattern.choices);
        Ok(with_notes(document.text(), gained.collect()))
    }

    /// The latest release before the target whose calls have the prefixes of the old run.
    fn old_release(&self, calls: &[FileCheckCall]) -> u32 {
        let run = Vec::from_iter(self.before.iter().map(prefixes_of));
        let fits = |&release: &u32| {
            run.iter().all(|it| calls.iter().any(|call| has_prefixes(call, release, it)))
        };
        (0..self.target).rfind(fits).unwrap_or(self.kept)
    }

    /// Runs the combined checks on each output. `look` also gets the origin of each check.
    fn run<T>(
        &self,
        versions: &VersionPair,
        shared: &SharedChecks,
        observed: &[ObservedCall],
        look: impl Fn(&ObservedCall, &CheckScript, &Run, &[LineOrigin]) -> T,
    ) -> Vec<T> {
        let combined = versions.combine(shared, false);
        let text = combined.edits.render(self.present, Span::new(0, self.present.len()));
        let run = |call: &ObservedCall| {
            let prefixes = combined.calls[call.index].prefixes_under(call.release);
            let check_prefixes = prefixes.into_iter().map(Vec::from).collect();
            let options = FileCheckOptions { check_prefixes, ..call.options.clone() };
            let (mut script, mut origins) = (CheckScript::read(&text, &options), Vec::new());
            // The outputs were made before any line moved, so `@LINE` must have its former value.
            for line in script.checks.iter_mut().filter_map(|check| check.line.as_mut()) {
                let Some(&origin) = combined.origins.get(*line - 1) else { continue };
                let (LineOrigin::Present(former) | LineOrigin::Mended(former)) = origin;
                *line = former + 1;
                origins.push(origin);
            }
            look(call, &script, &script.run(call.input), &origins)
        };
        observed.iter().map(run).collect()
    }

    /// Why the target fails with the combined checks, and the origins of its checks up to the failing one.
    fn first_failure(
        &self,
        versions: &VersionPair,
        shared: &SharedChecks,
        observed: &[ObservedCall],
    ) -> Option<(Obstacle, Vec<LineOrigin>)> {
        let failures = self.run(versions, shared, observed, |call, script, run, origins| {
            let failure = run.failures.first().filter(|_| call.release == self.target)?;
            let count = failure.check.map_or(origins.len(), |check| origins.len().min(check + 1));
            Some((Obstacle::of_failure(script, failure, call.input), origins[..count].to_vec()))
        });
        failures.into_iter().flatten().next()
    }

    /// The mended test knows nothing of the checks that the old run lacked. Of those, the negative
    /// ones all stay, and so do the others that nothing replaces and that still pass.
    fn checks_to_retain(
        &self,
        versions: &VersionPair,
        is_in_both_runs: &dyn Fn(&[u8]) -> bool,
        observed: &[ObservedCall],
    ) -> Result<BTreeSet<usize>, Obstacle> {
        let is_negative = |line: usize| versions.present.directive(line).suffix == Suffix::Not;
        let mut shared = SharedChecks::default();
        for hunk in &versions.hunks {
            let unseen = hunk
                .removed
                .iter()
                .filter(|&&line| !is_in_both_runs(versions.present.prefix(line).0));
            shared
                .retained
                .extend(unseen.filter(|&&line| hunk.added.is_empty() || is_negative(line)));
        }
        for trial in 0.. {
            let Some((obstacle, origins)) = self.first_failure(versions, &shared, observed) else {
                break;
            };
            let suspect = origins.into_iter().rev().find_map(|origin| match origin {
                LineOrigin::Present(line)
                    if shared.retained.contains(&line) && !is_negative(line) =>
                {
                    Some(line)
                }
                _ => None,
            });
            let suspect = suspect.ok_or(obstacle)?;
            shared
                .retained
                .retain(|&line| is_negative(line) || line != suspect && trial < MOST_TRIALS);
        }
        Ok(shared.retained)
    }
}
