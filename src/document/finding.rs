//! The one way to tell a person something about a file.

use super::history::History;
use crate::syntax::{LineIndex, line_around};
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

impl Finding {
    /// A finding that has no place yet; [`place_findings`] gives it one.
    pub(crate) fn unplaced(kind: &FindingKind, message: impl Into<String>) -> Self {
        Self {
            code: kind.code.to_owned(),
            severity: kind.severity,
            line: 1,
            new_line: 1,
            column: 1,
            message: message.into(),
            help: kind.help.to_owned(),
            text: String::new(),
        }
    }

    /// Takes the start of `line` as its text.
    pub(crate) fn quote(&mut self, line: &[u8]) {
        let start = line[..line.len().min(LONGEST_QUOTE)].trim_ascii_end();
        self.text = String::from_utf8_lossy(start).into_owned();
    }
}

/// A finding whose position still refers to the revision in which it was made.
pub(super) struct PendingFinding {
    pub kind: FindingKind,
    pub revision: usize,
    pub offset: usize,
    pub message: String,
}

/// Traces findings back to the original and on to the output, and gives them their lines.
pub(super) fn locate(
    pending: Vec<PendingFinding>,
    history: &History,
    original: &[u8],
    output: Option<&[u8]>,
) -> Vec<Finding> {
    if pending.is_empty() {
        return Vec::new();
    }
    let regenerate = update_script(original).map(|script| {
        format!(" The checks are generated: `llvm/utils/{script} FILE` renews them.")
    });
    let trace = |PendingFinding { kind, revision, offset, message }| {
        let mut finding = Finding::unplaced(&kind, message);
        finding.help.extend(regenerate.as_deref().filter(|_| kind.predicts_failure));
        (history.to_original(revision, offset), history.to_latest(revision, offset), finding)
    };
    place_findings(pending.into_iter().map(trace), original, output)
}

/// Gives findings their lines, and keeps one for each line and cause. Each comes with its offset in
/// the original and its offset in the output.
pub(crate) fn place_findings(
    findings: impl Iterator<Item = (usize, usize, Finding)>,
    original: &[u8],
    output: Option<&[u8]>,
) -> Vec<Finding> {
    let (old_lines, new_lines) = (LineIndex::new(original), output.map(LineIndex::new));
    let with_lines = |(offset, new_offset, finding): (usize, usize, Finding)| {
        let offset = offset.min(original.len());
        let line = old_lines.line_of(offset) + 1;
        let new_line = new_lines.as_ref().map_or(line, |lines| lines.line_of(new_offset) + 1);
        (offset, Finding { line, new_line, ..finding })
    };
    let mut placed: Vec<_> = findings.map(with_lines).collect();
    placed.sort_by(|(a_at, a), (b_at, b)| (a.line, &a.code, a_at).cmp(&(b.line, &b.code, b_at)));
    placed.dedup_by(|(_, a), (_, b)| (a.line, &a.code) == (b.line, &b.code));
    let with_text = |(offset, mut finding): (usize, Finding)| {
        let whole = line_around(original, offset);
        finding.column = offset - whole.start + 1;
        finding.quote(&original[whole]);
        finding
    };
    placed.into_iter().map(with_text).collect()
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
