//! The one way to tell a person something about a file.

use super::history::History;
use crate::syntax::{LineIndex, Span, line_around};
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// A finding quotes no more of a line than this many bytes.
const LONGEST_QUOTE: usize = 1000;

/// Whether a finding needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing; nothing to do.
    Note,
    /// A person must look.
    Review,
}

/// A cause of findings, declared once as a constant beside the code that detects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FindingKind {
    /// The stable name, such as `phi-cast-dropped`.
    pub code: &'static str,
    /// Whether it needs a person.
    pub severity: Severity,
    /// What it means, in a sentence.
    pub summary: &'static str,
    /// What to do about it.
    pub help: &'static str,
    /// A file that gets this finding; empty if none is short enough to show.
    pub(crate) example: &'static str,
    /// The kind of file that `example` is.
    pub(crate) example_kind: super::FileKind,
    /// Whether it foretells that the test fails, so that a passing run refutes it.
    pub(crate) predicts_failure: bool,
}

impl FindingKind {
    /// A cause that a person must look at.
    pub const fn review(code: &'static str, summary: &'static str, help: &'static str) -> Self {
        Self {
            code,
            severity: Severity::Review,
            summary,
            help,
            example: "",
            example_kind: super::FileKind::Ir,
            predicts_failure: false,
        }
    }

    /// A cause that is only worth knowing.
    pub const fn note(code: &'static str, summary: &'static str, help: &'static str) -> Self {
        Self { severity: Severity::Note, ..Self::review(code, summary, help) }
    }

    /// A cause for which the test is likely to fail.
    pub const fn prediction(code: &'static str, summary: &'static str, help: &'static str) -> Self {
        Self { predicts_failure: true, ..Self::review(code, summary, help) }
    }

    /// Adds an IR file that gets the finding.
    pub const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }

    /// Adds a C file that gets the finding.
    pub const fn source_example(self, example: &'static str) -> Self {
        Self { example, example_kind: super::FileKind::Source, ..self }
    }
}

/// Something that a person should know about one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The cause's stable name.
    pub code: String,
    /// Whether it needs a person.
    pub severity: Severity,
    /// The line in the original file, from 1.
    pub line: usize,
    /// The line in the rewritten file, from 1.
    pub new_line: usize,
    /// The byte in the original line, from 1.
    pub column: usize,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub help: String,
    /// The original line.
    pub text: String,
}

/// A finding whose position still refers to the revision in which it was made.
pub(super) struct Pending {
    pub kind: FindingKind,
    pub revision: usize,
    pub offset: usize,
    pub message: String,
}

/// Gives findings their lines, and keeps one for each line and cause.
pub(super) fn locate(
    pending: Vec<Pending>,
    history: &History,
    original: &[u8],
    output: Option<&[u8]>,
) -> Vec<Finding> {
    if pending.is_empty() {
        return Vec::new();
    }
    let (old_lines, new_lines) = (LineIndex::new(original), output.map(LineIndex::new));
    let mut located: Vec<_> = pending
        .into_iter()
        .map(|finding| {
            let offset = history.to_original(finding.revision, finding.offset).min(original.len());
            (old_lines.line_of(offset) + 1, offset, finding)
        })
        .collect();
    located.sort_by_key(|(line, offset, finding)| (*line, finding.kind.code, *offset));
    located.dedup_by_key(|(line, _, finding)| (*line, finding.kind.code));
    let regenerate = update_script(original).map(|script| {
        format!(" The checks are generated: `llvm/utils/{script} FILE` renews them.")
    });
    let complete = |(line, offset, finding): (usize, usize, Pending)| {
        let whole = line_around(original, offset);
        let quote = Span::new(whole.start, whole.end.min(whole.start + LONGEST_QUOTE));
        let advice = regenerate.as_deref().filter(|_| finding.kind.predicts_failure);
        Finding {
            code: finding.kind.code.to_owned(),
            severity: finding.kind.severity,
            line,
            new_line: new_lines.as_ref().map_or(line, |lines| {
                lines.line_of(history.to_latest(finding.revision, finding.offset)) + 1
            }),
            column: offset - whole.start + 1,
            message: finding.message,
            help: [finding.kind.help, advice.unwrap_or_default()].concat(),
            text: String::from_utf8_lossy(original[quote].trim_ascii_end()).into_owned(),
        }
    };
    located.into_iter().map(complete).collect()
}

/// The script that a test's header says wrote its checks. The script reads its own arguments from there.
pub(crate) fn update_script(text: &[u8]) -> Option<&str> {
    const MARK: &str = "Assertions have been autogenerated by ";
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARK));
    let start = FINDER.find(&text[..text.len().min(4096)])? + MARK.len();
    let path = text[start..].split(u8::is_ascii_whitespace).next()?;
    let script = path.rsplit(|&byte| byte == b'/').next().filter(|name| name.ends_with(b".py"))?;
    str::from_utf8(script).ok()
}
