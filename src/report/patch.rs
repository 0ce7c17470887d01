//! Patches in raw bytes, as `git apply` takes them.
//!
//! The document already knows which bytes changed, so `similar` sees only the few places where
//! several lines changed at once. Its own printer is not used: it is lossy on bytes that are not
//! UTF-8, and ends a line at a lone CR, which git does not.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use memchr::{memchr_iter, memrchr, memrchr_iter};
use similar::{Algorithm, DiffTag};

use crate::engine::FileChange;
use crate::syntax::{Span, diff_slices, find_any, line_end, lines};

const CONTEXT: usize = 3;

/// A byte range of the old text, and the range of the new text that replaces it.
type ChangedLines = (Range<usize>, Range<usize>);

/// One file's patch.
#[derive(Debug, Default)]
pub(crate) struct Patch {
    pub bytes: Vec<u8>,
    pub added: usize,
    pub removed: usize,
}

impl Patch {
    /// `path` is the name that the header gives the file.
    pub(crate) fn new(path: &Path, change: &FileChange) -> Self {
        let FileChange { old, new, .. } = *change;
        let blocks = changed_lines(change);
        let mut patch =
            Self { bytes: Vec::with_capacity(old.len() + new.len() / 2 + 256), ..Self::default() };
        patch.header(path);

        let after_lines = |count, from| (0..count).fold(from, |offset, _| line_end(old, offset));
        let is_near = |a: &ChangedLines, b: &ChangedLines| {
            lines(old, Span::new(a.0.end, b.0.start)).nth(2 * CONTEXT).is_none()
        };
        let (mut position, mut old_line, mut new_line) = (0, 0, 0);
        let mut body = Self::default();
        for hunk in blocks.chunk_by(is_near) {
            let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
            let start =
                memrchr_iter(b'\n', &old[..first.0.start]).nth(CONTEXT).map_or(0, |at| at + 1);
            let end = after_lines(CONTEXT, last.0.end);
            let skipped = memchr_iter(b'\n', &old[position..start]).count();
            (position, old_line, new_line) = (start, old_line + skipped, new_line + skipped);
            let (mut context, mut removed, mut added) = (0, 0, 0);
            for block in hunk {
                context += body.lines(b' ', &old[position..block.0.start]);
                removed += body.lines(b'-', &old[block.0.clone()]);
                added += body.lines(b'+', &new[block.1.clone()]);
                position = block.0.end;
            }
            context += body.lines(b' ', &old[position..end]);

            // An empty range is named by the line before it.
            let from = |line: usize, lines: usize| line + usize::from(lines > 0);
            let (old_lines, new_lines) = (context + removed, context + added);
            let (old_from, new_from) = (from(old_line, old_lines), from(new_line, new_lines));
            let _ = writeln!(patch.bytes, "@@ -{old_from},{old_lines} +{new_from},{new_lines} @@");
            patch.bytes.append(&mut body.bytes);
            (patch.removed, patch.added) = (patch.removed + removed, patch.added + added);
            (position, old_line, new_line) = (end, old_line + old_lines, new_line + new_lines);
        }
        patch
    }

    fn header(&mut self, path: &Path) {
        let parts = path.iter().map(|part| part.as_encoded_bytes());
        let path = bstr::join("/", parts);
        let (a, b) = (quote("a/", &path), quote("b/", &path));
        // The tab tells `patch` where a name with spaces ends.
        let tab = if path.contains(&b' ') { "\t" } else { "" };
        let _ = write!(self.bytes, "diff --git {a} {b}\n--- {a}{tab}\n+++ {b}{tab}\n");
    }

    /// Returns how many lines it added.
    fn lines(&mut self, sign: u8, text: &[u8]) -> usize {
        let mut count = 0;
        for line in lines(text, Span::new(0, text.len())) {
            self.bytes.push(sign);
            self.bytes.extend_from_slice(&text[line]);
            count += 1;
        }
        if !ends_a_line(text) {
            self.bytes.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
        count
    }
}

/// A name as git spells it: in C's quotes if it holds anything but plain ASCII.
fn quote(prefix: &str, path: &[u8]) -> String {
    let mut text = prefix.to_owned();
    for &byte in path {
        match byte {
            b'"' | b'\\' => text.extend(['\\', char::from(byte)]),
            b' '..=b'~' => text.push(char::from(byte)),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    if text.contains('\\') { format!("\"{text}\"") } else { text }
}

fn ends_a_line(text: &[u8]) -> bool {
    text.last().is_none_or(|&byte| byte == b'\n')
}

/// The runs of whole lines that differ, in order, none touching the next.
fn changed_lines(change: &FileChange) -> Vec<ChangedLines> {
    let FileChange { old, new, .. } = *change;
    let mut blocks = Vec::new();
    let mut ranges = change.ranges.iter().peekable();
    while let Some((removed, added)) = ranges.next() {
        let back = removed.start - memrchr(b'\n', &old[..removed.start]).map_or(0, |at| at + 1);
        let (mut old_end, mut new_end) = (removed.end, added.end);
        // Grow to the end of a line on both sides, taking in the ranges on the way.
        while !(ends_a_line(&old[..old_end]) && ends_a_line(&new[..new_end])) {
            let gap_end = ranges.peek().map_or(old.len(), |next| next.0.start);
            if let Some(at) = find_any(&old[old_end..gap_end], b"\n") {
                (old_end, new_end) = (old_end + at + 1, new_end + at + 1);
            } else if let Some((removed, added)) = ranges.next() {
                (old_end, new_end) = (removed.end, added.end);
            } else {
                (old_end, new_end) = (old.len(), new.len());
                break;
            }
        }
        narrow(change, (removed.start - back..old_end, added.start - back..new_end), &mut blocks);
    }
    blocks
}

/// Adds those lines of `region` to `blocks` that really differ.
fn narrow(change: &FileChange, region: ChangedLines, blocks: &mut Vec<ChangedLines>) {
    let mut add = |block: ChangedLines| match blocks.last_mut() {
        Some(last) if last.0.end == block.0.start => {
            (last.0.end, last.1.end) = (block.0.end, block.1.end)
        }
        _ => blocks.push(block),
    };
    let (old, new) = (&change.old[region.0.clone()], &change.new[region.1.clone()]);
    if old == new {
        return;
    }
    if old.is_empty()
        || new.is_empty()
        || [old, new].iter().all(|text| line_end(text, 0) == text.len())
    {
        return add(region);
    }
    let [old, new] = [old, new].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let length = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum::<usize>();
    let (mut old_at, mut new_at) = (region.0.start, region.1.start);
    for operation in diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, old_lines, new_lines) = operation.as_tag_tuple();
        let block =
            (old_at..old_at + length(&old[old_lines]), new_at..new_at + length(&new[new_lines]));
        (old_at, new_at) = (block.0.end, block.1.end);
        if tag != DiffTag::Equal {
            add(block);
        }
    }
}
