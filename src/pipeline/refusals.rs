//! The reasons for which the pipeline leaves a whole file as it is.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::{FileKind, FindingKind, Outcome, Settings};
use crate::document::Document;

/// A file with more bytes than this is left alone and reported.
pub(crate) const MAX_FILE_SIZE: usize = 64 << 20;

pub(super) const FILE_TOO_LARGE: FindingKind = FindingKind::review(
    "file-too-large",
    "The file is larger than the limit of 64 MiB, so it is left as it is.",
    "Migrate whatever generates the file, or exclude it.",
);

pub(crate) const WIDE_ENCODING: FindingKind = FindingKind::review(
    "wide-encoding",
    "The file is in UTF-16 or UTF-32, which LLVM does not read either, so it is left as it is.",
    "Save it as UTF-8 and run again or, if the encoding is what it tests, exclude it.",
);

pub(crate) const CR_LINE_ENDS: FindingKind = FindingKind::review(
    "cr-line-ends",
    "The file's lines end in CR alone, so it reads as one line and is left as it is.",
    "Save it with LF or CRLF and run again or, if the line ends are what it tests, exclude it.",
);

pub(super) const CONFLICT_MARKERS: FindingKind = FindingKind::review(
    "conflict-markers",
    "The file has an unresolved merge conflict, so it is left as it is.",
    "Resolve the conflict and run again or, if the markers are what it tests, add a comment `irmigrate: skip`.",
)
.example("<<<<<<< HEAD\ndeclare void @f(i8*)\n=======\ndeclare void @f(i32*)\n>>>>>>> topic\n");

pub(super) const PASS_PANICKED: FindingKind = FindingKind::review(
    "pass-panicked",
    "A pass failed on the file, which is left as it is.",
    "This is a bug in the pass. Please report it with the file, and migrate the file by hand.",
);

pub(crate) const UNSTABLE_REWRITE: FindingKind = FindingKind::review(
    "unstable-rewrite",
    "A second run would change the result again, so the file is left as it is.",
    "If the recipe is your own, reorder its passes or set `repeat = true`. Otherwise this is a bug: please report it with the file.",
);

/// Leaves a file as it is, for a reason at `offset` of its `bytes`.
pub(crate) fn refuse(
    bytes: &[u8],
    kind: &FindingKind,
    offset: usize,
    message: impl Into<String>,
) -> Outcome {
    let settings = Settings::default();
    let document = Document::new(bytes, FileKind::Other, &settings);
    document.refuse(kind, offset, message);
    document.finish()
}

/// The outcome for a file that passes cannot read, if this is one.
pub(super) fn unreadable(bytes: &[u8], kind: FileKind) -> Option<Outcome> {
    if bytes.len() > MAX_FILE_SIZE {
        return Some(refuse(b"", &FILE_TOO_LARGE, 0, "the file is larger than 64 MiB"));
    }
    // Without a byte order mark, ASCII in a wide encoding still has a NUL in every pair of bytes.
    let has_mark = [&b"\xff\xfe"[..], b"\xfe\xff"].iter().any(|mark| bytes.starts_with(mark));
    let is_wide = has_mark
        || bytes.get(..8).is_some_and(|start| start.chunks(2).all(|pair| pair.contains(&0)));
    let (reason, message, text) = if is_wide {
        (&WIDE_ENCODING, "the file is in UTF-16 or UTF-32", Cow::Owned(bytes.replace("\0", "")))
    } else if !bytes.contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r') {
        (&CR_LINE_ENDS, "every line ends in a lone carriage return", Cow::Borrowed(bytes))
    } else {
        return None;
    };
    let is_test = matches!(kind, FileKind::Ir | FileKind::Mir)
        || text.contains_str("RUN:")
        || text.contains_str("CHECK");
    Some(if is_test { refuse(b"", reason, 0, message) } else { Outcome::default() })
}

/// The outcome for a file with git's conflict markers, whose two sides no pass could tell apart.
pub(crate) fn unresolved_conflict(bytes: &[u8]) -> Option<Outcome> {
    static OPENER: LazyLock<Finder> = LazyLock::new(|| Finder::new("<<<<<<<"));
    let starts_line = |&at: &usize| matches!(bytes[..at], [] | [.., b'\n'] | [0xEF, 0xBB, 0xBF]);
    let start = OPENER.find_iter(bytes).find(starts_line)?;
    let middle = start + bytes[start..].find("\n=======")?;
    bytes[middle..].find("\n>>>>>>>")?;
    Some(refuse(bytes, &CONFLICT_MARKERS, start, "a conflict starts here"))
}
