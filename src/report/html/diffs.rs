//! Collects the source text for an HTML report: each file's diff, and the lines around each finding
//! that the diff does not show.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Component, Path};
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;

use super::folding::fold;
use super::packs::{PackedRange, Packs};
use crate::report::terminal::line_on_disk;
use crate::report::{FileReport, Report};

/// Beyond so many bytes of diffs, a page takes only those of files that need review.
pub(super) const MOST_BYTES: usize = 512 << 20;
const CONTEXT: usize = 3;
const LONGEST_LINE: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Diffs {
    pub(super) places: BTreeMap<String, PackedRange>,
    /// The old lines that each diff shows.
    hunks: BTreeMap<String, Vec<Range<usize>>>,
    packs: Mutex<Packs>,
    pub(super) size: usize,
    pub(super) content: blake3::Hasher,
}

impl Diffs {
    /// Adds a file's patch, unless the page is full and the file needs no review. Call it in the order of the paths.
    pub(crate) fn offer(&mut self, path: &str, needs_review: bool, patch: &[u8]) {
        if self.size > MOST_BYTES && !needs_review {
            return;
        }
        let hunks = patch.find("\n@@ ").map_or(&[][..], |at| &patch[at + 1..]);
        self.size += hunks.len();
        self.content.update(hunks);
        let packs = self.packs.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.places.insert(path.to_owned(), packs.add(&fold(hunks)));
        self.hunks.insert(path.to_owned(), hunks.lines().filter_map(old_lines).collect());
    }

    pub(super) fn with_packs<T>(&self, action: impl FnOnce(&[String]) -> T) -> T {
        action(self.packs.lock().unwrap_or_else(PoisonError::into_inner).finish())
    }

    /// The lines around the findings that the diff does not show, as hunks without a change. They
    /// come from the file under `root`, and only where it still has the line that a finding quotes.
    pub(super) fn excerpts(&self, report: &Report, file: &FileReport, root: &Path) -> Vec<u8> {
        let hunks = self.hunks.get(&file.path).map_or(&[][..], Vec::as_slice);
        let is_in_diff = |line| hunks.iter().any(|hunk| hunk.contains(&line));
        let outside = file.findings.iter().filter(|it| !is_in_diff(it.line) && !it.text.is_empty());
        let mut outside: Vec<_> = outside.collect();
        outside.sort_by_key(|finding| finding.line);
        let name = Path::new(&file.path);
        let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
        if outside.is_empty() || !is_inside || !root.join(name).is_file() {
            return Vec::new();
        }
        let text = fs::read(root.join(name)).unwrap_or_default();
        let lines: Vec<&[u8]> = text.lines().collect();
        let (mut excerpts, mut next) = (Vec::new(), 0);
        for finding in outside {
            let on_disk = line_on_disk(report, finding);
            let quoted = on_disk.checked_sub(1).and_then(|index| lines.get(index));
            if !quoted.is_some_and(|line| line.to_str_lossy().starts_with(&finding.text)) {
                continue;
            }
            // A line that the diff leaves out is unchanged, and so are its neighbours up to a hunk.
            for line in
                finding.line.saturating_sub(CONTEXT).max(next).max(1)..=finding.line + CONTEXT
            {
                let index = (on_disk + line).checked_sub(finding.line + 1);
                let Some(text) = index.and_then(|it| lines.get(it)).filter(|_| !is_in_diff(line))
                else {
                    continue;
                };
                if line != next {
                    let new = (finding.new_line + line).saturating_sub(finding.line);
                    excerpts.extend(format!("@@ -{line} +{new} @@\n").bytes());
                }
                excerpts.extend([b" ", &text[..text.len().min(LONGEST_LINE)], b"\n"].concat());
                next = line + 1;
            }
        }
        excerpts
    }
}

/// The old lines of a hunk, if this is its header.
fn old_lines(line: &[u8]) -> Option<Range<usize>> {
    let range = line.strip_prefix(b"@@ -")?.split_str(" ").next()?.to_str().ok()?;
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    let start: usize = start.parse().ok()?;
    Some(start..start.checked_add(count.parse().ok()?)?)
}
