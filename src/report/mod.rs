//! One result type, [`Report`], and every form in which people and programs read it.

mod baseline;
mod evidence;
pub(crate) mod html;
mod markdown;
mod merge;
mod model;
mod order;
pub(crate) mod patch;
mod sarif;
mod summary;
pub(crate) mod terminal;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::Path;

pub(crate) use evidence::{behaviour_lines, difference_parts};
pub(crate) use merge::merge;
pub(crate) use model::{Command, FileReport, FindingReport, Report, display_path};
pub(crate) use order::{GroupKind, TestGroup};

/// The forms in which a report is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Json,
    Sarif,
    Html,
    Markdown,
}

impl Format {
    /// The format that a file's ending asks for.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Self::Json),
            "sarif" => Some(Self::Sarif),
            "html" => Some(Self::Html),
            "md" => Some(Self::Markdown),
            _ => None,
        }
    }

    /// Only HTML shows `diffs`.
    pub(crate) fn write(
        self,
        report: &Report,
        diffs: &html::Diffs,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        match self {
            Self::Json => write_json(report, out),
            Self::Sarif => write_json(&sarif::log(report), out),
            Self::Html => html::write(report, diffs, out),
            Self::Markdown => markdown::write(report, out),
        }
    }
}

fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// `1 file`, `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
