//! Tells from its name and content whether a file is a test, embeds IR, or is of no concern.

use super::languages::{HostLanguage, TestEvidence};
use super::test_comments::{self, CommentLine};
use super::{embedded, recognize, view};
use crate::pipeline::{CR_LINE_ENDS, FindingKind, WIDE_ENCODING};
use crate::syntax::{contains, line_end};
use bstr::ByteSlice;
use std::path::Path;

/// The start of a file that [`FileClassifier::glance`] wants to see.
pub(crate) const HEAD: usize = 8192;

/// What a file is to a migration. The cache stores the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileClass {
    Nothing = 0,
    Test = 1,
    /// No test, but it has IR in a string or a code block.
    Host = 2,
    /// IR or checks without a RUN line, under an ending that says nothing.
    Stray = 3,
}

impl FileClass {
    pub(crate) const ALL: [Self; 4] = [Self::Nothing, Self::Test, Self::Host, Self::Stray];
}

/// Classifies the files that have one kind of name.
#[derive(Clone, Copy)]
pub(crate) struct FileClassifier {
    pub(super) language: &'static HostLanguage,
    /// The index of `language` in its table.
    row: u8,
    /// Whether the configuration lists its ending, which makes any RUN line or check count.
    pub(super) is_listed: bool,
}

impl FileClassifier {
    pub(crate) fn new(name: &Path, is_listed: bool) -> Self {
        let (language, row) = HostLanguage::of(name);
        Self { language, row, is_listed }
    }

    /// Two classifiers with the same number give the same answers.
    pub(crate) fn number(self) -> u8 {
        self.row << 1 | u8::from(self.is_listed)
    }

    /// The class, if the name alone decides it.
    pub(crate) fn by_name(self) -> Option<FileClass> {
        match self.language.evidence {
            TestEvidence::Ending => Some(FileClass::Test),
            TestEvidence::Never if !self.is_listed => Some(FileClass::Nothing),
            _ => None,
        }
    }

    /// Whether files of this name are often tests, so that one that is passed over is worth a word.
    pub(crate) fn is_likely(self) -> bool {
        self.is_listed
            || matches!(
                self.language.evidence,
                TestEvidence::Ending | TestEvidence::Checks | TestEvidence::RunLine
            )
    }

    /// The class, if the first [`HEAD`] bytes decide it. They do for most tests and all binary
    /// files.
    pub(crate) fn classify_start(self, head: &[u8]) -> Option<FileClass> {
        let first_line = &head[..line_end(head, 0)];
        let opens_with_run = test_comments::run_lines(first_line).any(|line| line.leader == b"//");
        if opens_with_run && self.language.evidence == TestEvidence::Checks {
            return Some(FileClass::Test);
        }
        // What follows a NUL is binary, as the strings of a compiled test are.
        let text = &head[..head.find_byte(0).filter(|_| !is_wide(head))?];
        Some(if self.is_test(text) { FileClass::Test } else { FileClass::Nothing })
    }

    /// The class of a file with this content.
    pub(crate) fn classify(self, bytes: &[u8]) -> FileClass {
        // Such a file is never rewritten, but one that needs it is reported.
        if let Some((_, copy)) = readable_copy(bytes) {
            return match self.classify(&copy) {
                FileClass::Test if self.is_likely() => FileClass::Test,
                FileClass::Host => FileClass::Host,
                _ if is_wide(bytes) => FileClass::Nothing,
                class => class,
            };
        }
        let text = &bytes[..bytes.find_byte(0).unwrap_or(bytes.len())];
        let literals = self.language.container.literals(text);
        if self.is_test(&view::masked(self.language.container, text, &literals)) {
            FileClass::Test
        } else if embedded::has_ir(self.language.container, text, &literals) {
            FileClass::Host
        } else if self.is_stray(text) {
            if self.is_listed { FileClass::Test } else { FileClass::Stray }
        } else {
            FileClass::Nothing
        }
    }

    /// Whether the file has RUN lines or checks of its own. Those in its strings must have been
    /// masked in `text`.
    pub(super) fn is_test(self, text: &[u8]) -> bool {
        let has_own = |marks: &[&str], line: &CommentLine| {
            marks.iter().any(|it| line.leader.starts_with_str(it))
        };
        let has_checks = || test_comments::checks_in_comments(text).next().is_some();
        if self.is_listed && (contains(text, "RUN:") || has_checks()) {
            return true;
        }
        let mut lines = test_comments::run_lines(text);
        match self.language.evidence {
            TestEvidence::Ending => true,
            TestEvidence::Never => false,
            TestEvidence::Checks => {
                lines.next().is_some() || has_checks() || view::has_revision_check(text)
            }
            TestEvidence::RunLine => lines.next().is_some(),
            TestEvidence::OwnComment(marks) => {
                // Only the first counts. If that is in a here-document, the others may be too.
                lines.next().is_some_and(|line| {
                    has_own(marks, &line) && !line.trails && !contains(&text[..line.start], "<<")
                })
            }
            TestEvidence::Heading(marks) => lines.next().is_some_and(|line| {
                let opens = text[..line.start].trim_ascii().is_empty();
                let is_fenced = contains(&text[..line.start], "```");
                !line.is_indented && !line.trails && (opens || has_own(marks, &line) && !is_fenced)
            }),
            TestEvidence::Unquoted | TestEvidence::NotAfterProse => {
                lines.find(|line| !line.trails).is_some_and(|line| {
                    let before = &text[..line.start];
                    let is_comment =
                        |it: &[u8]| it.trim_ascii().first().is_none_or(u8::is_ascii_punctuation);
                    let is_quoted = test_comments::has_hunk(before)
                        || contains(before, "\n```")
                        || line.is_indented && !before.lines().all(is_comment)
                        || before.starts_with(b"#!/") && !has_own(&["#"], &line)
                        || self.language.evidence == TestEvidence::NotAfterProse
                            && !line.leader.is_empty()
                            && test_comments::has_sentence(before);
                    !is_quoted
                })
            }
        }
    }

    /// Whether a file without RUN lines starts like IR, or like checks of IR.
    fn is_stray(self, text: &[u8]) -> bool {
        let head = &text[..text.len().min(HEAD)];
        let head = &head[..head.rfind_byte(b'\n').map_or(head.len(), |end| end + 1)];
        matches!(
            self.language.evidence,
            TestEvidence::Unquoted | TestEvidence::NotAfterProse | TestEvidence::RunLine
        ) && !head.starts_with(b"#!/")
            && !test_comments::has_hunk(head)
            && (recognize::may_be_ir(head) && recognize::is_ir(head)
                || test_comments::checks_ir(head) && !test_comments::has_sentence(head))
    }
}

/// For a file in UTF-16 or UTF-32, or whose lines end in CR alone: the finding that says so, and
/// its ASCII text with line feeds.
pub(super) fn readable_copy(bytes: &[u8]) -> Option<(&'static FindingKind, Vec<u8>)> {
    if is_wide(bytes) {
        let ascii = bytes.iter().copied().filter(|byte| (1..128).contains(byte));
        return Some((&WIDE_ENCODING, ascii.collect()));
    }
    let ends_lines_in_cr = !bytes.contains(&b'\n') && bytes.trim_ascii_end().contains(&b'\r');
    ends_lines_in_cr.then(|| (&CR_LINE_ENDS, bytes.replace("\r", "\n")))
}

/// Whether it starts with the byte order mark of UTF-16 or UTF-32, or as ASCII does in those.
fn is_wide(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
        || bytes.get(2..8).is_some_and(|start| start.chunks(2).all(|pair| pair.contains(&0)))
            && bytes[..8].iter().any(u8::is_ascii_graphic)
}
