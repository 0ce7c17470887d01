//! Decides which checks two releases share as one pattern, and writes the notes that describe those.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::draft::{LineOrigin, SharedChecks, VersionPair, insert_lines};
use super::lines::CheckHunk;
use super::words::{ChoiceWriter, SharedPattern};
use super::{MOST_TRIALS, ObservedCall, SeveralReleases};
use crate::pipeline::releases::{NotedChoice, delete_comment};
use crate::syntax::{Edits, LineIndex, Span, line_around, line_ending};

/// Neighbouring checks with more different choices than this are other code, and get prefixes.
const MOST_CHOICES_IN_A_HUNK: usize = 3;
/// Each different choice takes a line of comment.
const MOST_CHOICES_IN_A_TEST: usize = 12;
/// A check is compared with so many of the mended ones that could be its counterpart.
const MOST_COUNTERPARTS: usize = 4;

impl SeveralReleases<'_> {
    /// Gives one pattern to the checks that differ in a word, where each check then still matches
    /// the same line of each output.
    pub(super) fn share_patterns(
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
pub(super) fn with_notes(test: &[u8], gained: BTreeSet<&NotedChoice>) -> Vec<u8> {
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
