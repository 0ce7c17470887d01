//! Diagnostics, patches and tables for a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use bstr::ByteSlice;

use super::{FindingReport, Report, count};
use crate::pipeline::Severity;

const STAT_WIDTH: usize = 40;

pub(super) const BOLD: Style = Style::new().bold();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Terminal {
    pub color: bool,
    /// Show every finding, notes too, and name every changed file.
    pub verbose: bool,
}

impl Terminal {
    pub(super) fn style(self, style: Style) -> Style {
        if self.color { style } else { Style::new() }
    }

    /// A finding as a compiler would show it. `moved_to` is where its line is in the file on disk.
    pub(super) fn diagnostic(self, path: &str, finding: &FindingReport, moved_to: usize) -> String {
        let level = match finding.severity {
            Severity::Review => Level::WARNING.with_name("review"),
            Severity::Note => Level::NOTE,
        };
        let (path, text, line) = (printable(path), printable(&finding.text), finding.line);
        let (text, message) = (&*text, printable(&finding.message));
        let mut group =
            Group::with_title(level.primary_title(message).id(printable(&finding.code)));
        group = if text.trim().is_empty() {
            group.element(Origin::path(path).line(line))
        } else {
            let before = finding.text.floor_char_boundary(finding.column.saturating_sub(1));
            let start = printable(&finding.text[..before]).len();
            let length = text[start..].find([' ', '\t', ',']).unwrap_or(text.len() - start);
            let annotation = AnnotationKind::Primary.span(start..start + length);
            group.element(Snippet::source(text).path(path).line_start(line).annotation(annotation))
        };
        if moved_to != line {
            group =
                group.element(Level::NOTE.message(format!("this place is now at line {moved_to}")));
        }
        if !finding.help.is_empty() {
            group = group.element(Level::HELP.message(printable(&finding.help)));
        }
        if self.color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    /// A patch as it is, or in colour for a terminal.
    pub(crate) fn write_patch(self, patch: &[u8], out: &mut dyn Write) -> io::Result<()> {
        if !self.color {
            return out.write_all(patch);
        }
        for (index, line) in patch.lines().enumerate() {
            let style = match line.first() {
                _ if index < 3 => BOLD,
                Some(b'@') => CYAN,
                Some(b'-') => RED,
                Some(b'+') => GREEN,
                _ => Style::new(),
            };
            writeln!(out, "{style}{}{style:#}", printable(&line.to_str_lossy()))?;
        }
        Ok(())
    }

    /// The table of `diff --stat`, from each file's path and its added and removed lines.
    pub(crate) fn write_stat(
        self,
        files: &[(String, usize, usize)],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let width = files.iter().map(|(path, ..)| path.chars().count()).max().unwrap_or(0).min(80);
        let most = files.iter().map(|(_, added, removed)| added + removed).max().unwrap_or(0);
        let digits = most.to_string().len();
        let (green, red) = (self.style(GREEN), self.style(RED));
        let bar = |sign: &str, lines: usize| {
            sign.repeat((lines * STAT_WIDTH).div_ceil(most.max(STAT_WIDTH)))
        };
        let (mut all_added, mut all_removed) = (0, 0);
        for (path, added, removed) in files {
            let (path, lines, plus, minus) =
                (printable(path), added + removed, bar("+", *added), bar("-", *removed));
            writeln!(
                out,
                " {path:width$} | {lines:digits$} {green}{plus}{green:#}{red}{minus}{red:#}"
            )?;
            (all_added, all_removed) = (all_added + added, all_removed + removed);
        }
        let (files, added, removed) = (
            count(files.len(), "file"),
            count(all_added, "insertion"),
            count(all_removed, "deletion"),
        );
        writeln!(out, " {files} changed, {added}(+), {removed}(-)")
    }
}

/// The line to open in an editor: the new one once `apply` has written the file.
pub(super) fn line_on_disk(report: &Report, finding: &FindingReport) -> usize {
    if report.command.writes() { finding.new_line } else { finding.line }
}

/// Spells out control characters, so that a file's name or text cannot steer the terminal or
/// start a line of its own in a CI log.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |character: char| character.is_control() && character != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::new();
    for character in text.chars() {
        if is_unsafe(character) {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
    safe.into()
}
