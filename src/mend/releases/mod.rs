//! Mended checks for the target, beside the checks that the older releases still need.
//!
//! The rest of `mend` knows one release, and writes the test that a direct upgrade would give. This
//! compares that with the present test. Where the two differ, each release gets its own checks under
//! a prefix that a `%if` chooses, so each runs exactly the checks that were made for it. Checks that
//! differ in a word share one pattern, if that matches the same lines of both outputs.

mod draft;
mod lines;
mod prefixes;
#[cfg(test)]
mod tests;
mod words;

use std::borrow::Cow;
use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::{Call, Examination, Obstacle};
use crate::checks::{Options, Run, Script, Suffix};
use crate::document::{Document, FileKind, Settings};
use crate::pipeline::releases::{NotedChoice, delete_comment, write_prefix_flags};
use crate::syntax::{Edits, LineIndex, Span, line_around, line_ending};
use crate::testfile::{FeatureSpelling, FileCheckCall, ReleaseSet, TestReleases};
use draft::{LineOrigin, SharedChecks, VersionPair, insert_lines};
use lines::{CheckHunk, TestLines};
use words::{ChoiceWriter, SharedPattern};

/// Neighbouring checks with more different choices than this are other code, and get prefixes.
const MOST_CHOICES_IN_A_HUNK: usize = 3;
/// Each different choice takes a line of comment.
const MOST_CHOICES_IN_A_TEST: usize = 12;
/// A check is compared with so many of the mended ones that could be its counterpart.
const MOST_COUNTERPARTS: usize = 4;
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
    pub before: &'a [Call],
    pub after: &'a [Call],
}

/// A call that lit has run on the test's own checks.
struct ObservedCall<'a> {
    /// Its index among the calls of the RUN lines.
    index: usize,
    release: u32,
    options: Options,
    input: &'a [u8],
}

fn prefixes_of(call: &Call) -> BTreeSet<Vec<u8>> {
    Options::parse(&call.arguments).prefixes().into_iter().map(Vec::from).collect()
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
    pub fn calls_to_mend(&self) -> Cow<'a, [Call]> {
        if !self.ran_other_checks() {
            return Cow::Borrowed(self.after);
        }
        let pairs = self.before.iter().zip(self.after);
        pairs.map(|(old, new)| Call { arguments: old.arguments.clone(), ..new.clone() }).collect()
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
                let (options, input) = (Options::parse(&call.arguments), call.input.as_deref());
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
        look: impl Fn(&ObservedCall, &Script, &Run, &[LineOrigin]) -> T,
    ) -> Vec<T> {
        let combined = versions.combine(shared, false);
        let text = combined.edits.render(self.present, Span::new(0, self.present.len()));
        let run = |call: &ObservedCall| {
            let prefixes = combined.calls[call.index].prefixes_under(call.release);
            let check_prefixes = prefixes.into_iter().map(Vec::from).collect();
            let options = Options { check_prefixes, ..call.options.clone() };
            let (mut script, mut origins) = (Script::read(&text, &options), Vec::new());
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

    /// Gives one pattern to the checks that differ in a word, where each check then still matches
    /// the same line of each output.
    fn share_patterns(
        &self,
        versions: &VersionPair,
        choices: &ChoiceWriter,
        observed: &[ObservedCall],
        shared: &mut SharedChecks,
    ) {
        let mut candidates = Vec::from_iter(
            versions.hunks.iter().map(|it| patterns_of(versions, it, choices, shared)),
        );
        // One name may tie several checks together, which choices could then mix.
        let chooses_name = |it: &(usize, (usize, SharedPattern))| it.1.1.chooses_name;
        if candidates.iter().flatten().filter(|it| chooses_name(it)).count() > 1 {
            candidates.retain(|hunk| !hunk.iter().any(chooses_name));
        }
        let mut known: BTreeSet<NotedChoice> = choices.noted().cloned().collect();
        let limit = known.len() + MOST_CHOICES_IN_A_TEST;
        let mut patterns = Vec::new();
        for hunk in candidates {
            let mut with_these = known.clone();
            let mut gained = hunk.iter().flat_map(|(_, (_, pattern))| &pattern.choices);
            // A regex must mean the same wherever it stands, since one note describes it.
            let is_clear = gained.all(|choice| {
                let regex = choice.pattern();
                let is_unused = || {
                    !with_these.iter().any(|it| it.pattern() == regex)
                        && !self.present.contains_str(&regex)
                };
                choice.note().is_none()
                    || with_these.contains(choice)
                    || comment_mark(self.present).is_some()
                        && is_unused()
                        && with_these.insert(choice.clone())
            });
            if is_clear && with_these.len() <= limit {
                known = with_these;
                patterns.extend(hunk);
            }
        }
        if patterns.is_empty() {
            return;
        }

        let matched_lines = |shared: &SharedChecks| {
            self.run(versions, shared, observed, |call, _, run, origins| {
                let index = LineIndex::new(call.input);
                let mut lines = vec![Vec::new(); origins.len()];
                for it in &run.matches {
                    if let Some(own) = lines.get_mut(it.check) {
                        own.push((index.line_of(it.found.span.start), it.found.values.clone()));
                    }
                }
                (lines, Vec::from_iter(run.failures.iter().map(|it| it.check)), origins.to_vec())
            })
        };
        let expected = matched_lines(shared);
        shared.patterns.extend(patterns);
        for _ in 0..MOST_TRIALS {
            let (mut suspects, mut differs) = (BTreeSet::new(), false);
            for ((lines, failures, origins), (wanted, excused, _)) in
                matched_lines(shared).iter().zip(&expected)
            {
                differs |= lines != wanted || failures != excused;
                // The checks after one that goes astray follow it, so only the first of a run is at fault.
                let is_astray = |check: usize| lines.get(check) != wanted.get(check);
                let astray =
                    (0..lines.len()).filter(|&it| is_astray(it) && (it == 0 || !is_astray(it - 1)));
                for check in astray
                    .chain(failures.iter().filter(|it| !excused.contains(it)).flatten().copied())
                {
                    suspects.extend(origins.iter().take(check + 1).rev().find_map(|origin| {
                        match origin {
                            LineOrigin::Present(line) if shared.patterns.contains_key(line) => {
                                Some(*line)
                            }
                            _ => None,
                        }
                    }));
                }
            }
            if !differs {
                return;
            } else if suspects.is_empty() {
                break;
            }
            shared.patterns.retain(|line, _| !suspects.contains(line));
        }
        shared.patterns.clear();
    }
}

/// The checks of a hunk that can share a pattern with a mended one, unless the hunk is mostly other code.
fn patterns_of(
    versions: &VersionPair,
    hunk: &CheckHunk,
    choices: &ChoiceWriter,
    shared: &SharedChecks,
) -> Vec<(usize, (usize, SharedPattern))> {
    let VersionPair { present, mended, .. } = versions;
    let (mut patterns, mut rest) = (Vec::new(), &hunk.added[..]);
    for &line in hunk.removed.iter().filter(|line| !shared.retained.contains(line)) {
        if present.directive(line).literal || !versions.is_needed_by_older(line) {
            continue;
        }
        let with = |(index, &other): (usize, &usize)| {
            let is_alike = present.prefix(line).1 == mended.prefix(other).1
                && present.suffix(line).trim_ascii() == mended.suffix(other).trim_ascii();
            is_alike.then(|| {
                Some((index, choices.shared(present.pattern(line), mended.pattern(other))?))
            })?
        };
        if let Some((index, pattern)) =
            rest.iter().enumerate().take(MOST_COUNTERPARTS).find_map(with)
        {
            patterns.push((line, (rest[index], pattern)));
            rest = &rest[index + 1..];
        }
    }
    let different: BTreeSet<_> =
        patterns.iter().flat_map(|(_, (_, pattern))| &pattern.choices).collect();
    let is_other_code = different.len() > MOST_CHOICES_IN_A_HUNK
        || different.len() > 1 && patterns.len() * 2 < hunk.removed.len().max(hunk.added.len());
    if is_other_code { Vec::new() } else { patterns }
}

/// What starts a comment that ends with its line, as the first RUN line shows.
fn comment_mark(test: &[u8]) -> Option<&[u8]> {
    let keyword = test.find("RUN:")?;
    let mark = test[line_around(test, keyword).start..keyword].trim_ascii();
    let is_known =
        mark.starts_with(b"//") || mark == b"--" || matches!(mark, [b';' | b'#' | b'!', ..]);
    is_known.then_some(mark)
}

/// Adds the notes of the `gained` choices, and deletes those whose regex is gone. They stand at the
/// end of the test, where they move no line that an output may name.
fn with_notes(test: &[u8], gained: BTreeSet<&NotedChoice>) -> Vec<u8> {
    let (noted, mut edits) = (NotedChoice::find_all(test), Edits::new());
    for (span, choice) in &noted {
        if test.find_iter(&choice.pattern()).count() == 1 {
            delete_comment(test, *span, &mut edits);
        }
    }
    let test = edits.render(test, Span::new(0, test.len()));
    let (mark, ending) = (comment_mark(&test).unwrap_or_default(), line_ending(&test, test.len()));
    let new = gained.into_iter().filter(|choice| noted.iter().all(|(_, it)| it != *choice));
    let notes = new.filter_map(|choice| Some([mark, b" ", &choice.note()?, ending].concat()));
    let mut edits = Edits::new();
    insert_lines(&test, test.len(), &notes.collect::<Vec<_>>().concat(), &mut edits);
    edits.render(&test, Span::new(0, test.len()))
}
