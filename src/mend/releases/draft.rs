//! Writes one test that has the present checks for the older releases, and the mended ones for the target.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::lines::{CheckHunk, TestLines, with_line_offsets};
use super::prefixes::{CallReleases, PrefixTable, limited};
use super::words::SharedPattern;
use crate::pipeline::releases::delete_comment;
use crate::syntax::{Edits, Span, line_ending};
use crate::testfile::{FileCheckCall, ReleaseSet};

/// The two versions, and where they differ.
pub(super) struct VersionPair<'a> {
    pub present: &'a TestLines<'a>,
    pub mended: &'a TestLines<'a>,
    pub calls: &'a [FileCheckCall],
    pub hunks: Vec<CheckHunk>,
    /// For each line of the mended test, the nearest one of the present test.
    pub nearest: Vec<usize>,
    pub target: u32,
    /// The releases before the target that must stay green, and that run the test.
    pub older: ReleaseSet,
}

/// Which checks are not simply split between the releases. All are lines of the present test.
#[derive(Default)]
pub(super) struct SharedChecks {
    /// Those that get a pattern for both, each with the mended line that it stands for.
    pub patterns: BTreeMap<usize, (usize, SharedPattern)>,
    /// Those that the target goes on running although the mended test lacks them.
    pub retained: BTreeSet<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LineOrigin {
    Present(usize),
    Mended(usize),
}

/// The edits of the checks, and the prefixes that the calls then need.
pub(super) struct CombinedChecks {
    pub edits: Edits,
    pub calls: Vec<FileCheckCall>,
    /// For each line of the result, where it comes from.
    pub origins: Vec<LineOrigin>,
}

impl VersionPair<'_> {
    /// Whether an older release runs this check of the present test.
    pub fn is_needed_by_older(&self, line: usize) -> bool {
        let name = self.present.prefix(line).0;
        self.calls.iter().any(|call| call.releases_of(name).overlaps(self.older))
    }

    /// Where the target and later releases are to run a mended check.
    fn releases_of_mended(&self, line: usize, table: &PrefixTable) -> CallReleases {
        let own = self.mended.prefix(line);
        let releases = match self.present.prefixes.iter().position(|prefix| prefix == own) {
            // A prefix that no older release needs can simply have other checks.
            Some(index) if table.releases(index).iter().all(|it| !it.overlaps(self.older)) => {
                return table.releases(index).clone();
            }
            Some(index) => table.releases(index).clone(),
            None => {
                let calls = self.calls.iter().enumerate();
                calls
                    .map(
                        |(index, it)| {
                            if own.1.contains(&index) { it.releases } else { ReleaseSet::NONE }
                        },
                    )
                    .collect()
            }
        };
        limited(&releases, ReleaseSet::since(self.target))
    }

    /// Unless `moves_offsets`, an added check keeps the `@LINE` offsets that it has in the mended test.
    pub fn combine(&self, shared: &SharedChecks, moves_offsets: bool) -> CombinedChecks {
        let (present, mut edits) = (self.present, Edits::new());
        let mut table = PrefixTable::new(
            present.text,
            self.calls,
            present.prefixes.iter().map(|it| it.0),
            self.target,
        );
        let (mut ended, mut added) = (BTreeSet::new(), BTreeMap::<usize, Vec<_>>::new());
        for hunk in &self.hunks {
            let mut rest = &hunk.added[..];
            let mut add = |before: usize, lines: &[usize]| {
                let lines = lines.iter().map(|&line| (line, self.releases_of_mended(line, &table)));
                added.entry(before).or_default().extend(lines);
            };
            for &line in &hunk.removed {
                if let Some((counterpart, pattern)) = shared.patterns.get(&line) {
                    let count = rest.partition_point(|it| it < counterpart);
                    add(line, &rest[..count]);
                    rest = &rest[count + 1..];
                    edits.replace(present.directive(line).pattern, &pattern.text);
                } else if !shared.retained.contains(&line) {
                    ended.insert(line);
                }
            }
            add(hunk.end, rest);
        }

        let all = present
            .directives
            .iter()
            .enumerate()
            .filter_map(|(line, it)| Some((line, it.as_ref()?.prefix)));
        let had_checks: BTreeSet<usize> = all.clone().map(|(_, prefix)| prefix).collect();
        let mut has_checks: BTreeSet<usize> =
            all.filter(|it| !ended.contains(&it.0)).map(|it| it.1).collect();
        let mut deleted = BTreeSet::new();
        for line in ended {
            let directive = present.directive(line);
            if !self.is_needed_by_older(line) {
                delete_comment(
                    present.text,
                    Span::new(directive.name.start, directive.pattern.end),
                    &mut edits,
                );
                deleted.extend(Some(line).filter(|_| {
                    present.text[present.spans[line]].starts_with(&present.lead(line))
                }));
                continue;
            } else if !has_checks.contains(&directive.prefix) {
                table.end_before_target(directive.prefix);
            }
            let older = limited(table.releases(directive.prefix), ReleaseSet::before(self.target));
            let prefix = table.find_or_add(older, present.prefix(line).0);
            edits.replace(directive.name, table.name(prefix));
            has_checks.insert(prefix);
        }

        let mut origins = Vec::new();
        for line in 0..=present.spans.len() {
            origins
                .extend(added.get(&line).into_iter().flatten().map(|it| LineOrigin::Mended(it.0)));
            origins.extend(
                (line < present.spans.len() && !deleted.contains(&line))
                    .then_some(LineOrigin::Present(line)),
            );
        }
        let places: BTreeMap<LineOrigin, isize> = origins.iter().copied().zip(0..).collect();
        let place = |line: usize| {
            places
                .get(&LineOrigin::Mended(line))
                .or_else(|| places.get(&LineOrigin::Present(*self.nearest.get(line)?)))
        };
        for (before, lines) in added {
            let offset = present.spans.get(before).map_or(present.text.len(), |span| span.start);
            let ending = line_ending(present.text, offset.saturating_sub(1));
            let mut insertion = Vec::new();
            for (line, releases) in lines {
                let prefix = table.find_or_add(releases, self.mended.prefix(line).0);
                has_checks.insert(prefix);
                let moved = |distance: isize| {
                    Some(place(line.checked_add_signed(distance)?)? - place(line)?)
                };
                let pattern = with_line_offsets(self.mended.pattern(line), |distance| {
                    moved(distance).filter(|_| moves_offsets).unwrap_or(distance)
                });
                insertion.extend(
                    [
                        &self.mended.lead(line),
                        table.name(prefix),
                        self.mended.suffix(line),
                        &pattern,
                        ending,
                    ]
                    .concat(),
                );
            }
            insert_lines(present.text, offset, &insertion, &mut edits);
        }
        let calls =
            table.calls(|prefix| had_checks.contains(&prefix) && !has_checks.contains(&prefix));
        CombinedChecks { edits, calls, origins }
    }
}

/// Inserts whole `lines` at the start of a line, or at the end of a file that may lack its last line end.
pub(super) fn insert_lines(text: &[u8], offset: usize, lines: &[u8], edits: &mut Edits) {
    if offset == 0 || text[..offset].ends_with(b"\n") || lines.is_empty() {
        edits.insert(offset, lines);
    } else {
        edits.insert(
            offset,
            [line_ending(text, offset), lines.trim_end_with(|it| "\r\n".contains(it))].concat(),
        );
    }
}
