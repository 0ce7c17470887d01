//! The comments with which a test speaks to irmigrate:
//!
//! - `irmigrate: skip` leaves the file alone;
//! - `irmigrate: accept CODE...` makes notes of these findings on its own line and the next;
//! - `irmigrate: accept-file CODE...` does so in the whole file.
//!
//! Any other words on the line are the author's reason.

use bstr::ByteSlice;
use memchr::{memchr_iter, memmem};
use rustc_hash::FxHashSet;

use super::{Finding, FindingKind, Severity};

const MARK: &[u8] = b"irmigrate:";
const LEADERS: [&str; 9] = [";", "//", "#", "/*", "*", "!", "--", "<!--", "COM:"];

pub(super) const UNKNOWN_COMMENT: FindingKind = FindingKind::review(
    "unknown-comment",
    "An `irmigrate:` comment is not understood, so the file is left as it is.",
    "Write `irmigrate: skip`, `irmigrate: accept CODE` or `irmigrate: accept-file CODE`.",
)
.example("; irmigrate: ignore\ndeclare void @f(i8*)\n");

#[derive(Debug, Default)]
pub(super) struct Comments<'a> {
    pub skip: bool,
    /// The offset of the first comment that is none of the three.
    pub unknown: Option<usize>,
    /// Codes, each with the line on which it is accepted, or `None` for all lines.
    accepted: FxHashSet<(&'a [u8], Option<usize>)>,
}

impl<'a> Comments<'a> {
    pub(super) fn read(text: &'a [u8]) -> Self {
        let mut comments = Self::default();
        let (mut line, mut counted) = (1, 0);
        for at in memmem::find_iter(text, MARK) {
            let before = || text[..at].trim_end_with(|character| matches!(character, ' ' | '\t'));
            if at < counted || !LEADERS.iter().any(|leader| before().ends_with_str(leader)) {
                continue;
            }
            let rest = text[at + MARK.len()..].lines().next().unwrap_or_default();
            line += memchr_iter(b'\n', &text[counted..at]).count();
            counted = at + MARK.len() + rest.len();

            let mut words = rest
                .fields_with(|character| !character.is_alphanumeric() && character != '-')
                .peekable();
            match words.next().unwrap_or_default() {
                b"skip" => comments.skip = true,
                b"accept" if words.peek().is_some() => {
                    comments.accepted.extend(
                        words.flat_map(|code| [(code, Some(line)), (code, Some(line + 1))]),
                    );
                }
                b"accept-file" if words.peek().is_some() => {
                    comments.accepted.extend(words.map(|code| (code, None)))
                }
                _ => comments.unknown = comments.unknown.or(Some(at)),
            }
        }
        comments
    }

    /// Makes notes of the accepted findings, which keeps them in reports and out of the review.
    pub(super) fn accept(&self, findings: &mut [Finding]) {
        for finding in findings {
            let places = [Some(finding.line), None];
            if places.iter().any(|&line| self.accepted.contains(&(finding.code.as_bytes(), line))) {
                finding.severity = Severity::Note;
            }
        }
    }
}

/// Makes notes of the findings that the comments of `text` accept.
pub(crate) fn accept(text: &[u8], findings: &mut [Finding]) {
    Comments::read(text).accept(findings);
}

/// Whether a comment of `text` says to leave it alone.
pub(crate) fn is_skipped(text: &[u8]) -> bool {
    Comments::read(text).skip
}
