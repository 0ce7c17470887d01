//! The end of a run on one screen: what most deserves a person, the totals and the next command.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::model::FindingGroup;
use super::terminal::{BOLD, Terminal, YELLOW, line_on_disk, printable};
use super::{Command, GroupKind, Report, TestGroup, count};

const COLUMNS: usize = 80;
/// Of 24, so that a warning and the prompt fit too.
const ROWS: usize = 22;
/// How many names a list has that is only a sentence.
const IN_BRIEF: usize = 3;

/// How many of each thing to show.
#[derive(Clone, Copy)]
struct SummaryDetail {
    diagnostics: usize,
    /// Of each kind.
    groups: usize,
    /// Of each group. Without any, room is short.
    files: usize,
    changes: usize,
}

const fn detail(diagnostics: usize, groups: usize, files: usize, changes: usize) -> SummaryDetail {
    SummaryDetail { diagnostics, groups, files, changes }
}

const EVERYTHING: SummaryDetail = detail(usize::MAX, usize::MAX, usize::MAX, usize::MAX);
/// The first of these that fits is shown.
const DETAILS: [SummaryDetail; 13] = [
    detail(3, ROWS, ROWS, ROWS),
    detail(3, ROWS, 0, 3),
    detail(1, ROWS, ROWS, 3),
    detail(0, ROWS, ROWS, ROWS),
    detail(0, ROWS, 5, 8),
    detail(0, 8, 2, 3),
    detail(0, 6, 1, 3),
    detail(0, 5, 1, 0),
    detail(0, 5, 0, 0),
    detail(0, 4, 0, 0),
    detail(0, 3, 0, 0),
    detail(0, 2, 0, 0),
    detail(0, 1, 0, 0),
];

/// The parts of a summary, which are worked out once.
struct TerminalSummary<'a> {
    report: &'a Report,
    findings: Vec<FindingGroup<'a>>,
    groups: Vec<TestGroup>,
    next: &'a [String],
}

impl Terminal {
    /// Everything but the errors, which belong on standard error. `next` has the commands to go on with.
    pub(crate) fn write_report(
        self,
        report: &Report,
        next: &[String],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let summary = TerminalSummary {
            report,
            findings: report.open_findings(),
            groups: report.test_groups(),
            next,
        };
        let fits = |detail: &SummaryDetail| {
            let mut text = Vec::new();
            let _ = summary.write(Terminal { color: false, ..self }, *detail, &mut text);
            let rows = |line: &str| line.width().div_ceil(COLUMNS).max(1);
            String::from_utf8_lossy(&text).lines().map(rows).sum::<usize>() <= ROWS
        };
        let detail = match self.verbose {
            true => EVERYTHING,
            false => DETAILS.into_iter().find(fits).unwrap_or(DETAILS[DETAILS.len() - 1]),
        };
        summary.write(self, detail, out)
    }
}

impl TerminalSummary<'_> {
    fn write(
        &self,
        terminal: Terminal,
        detail: SummaryDetail,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (report, bold) = (self.report, terminal.style(BOLD));
        let mut lists = SummaryWriter { terminal, detail, is_cut: false, out };

        let all =
            report.files.iter().flat_map(|file| file.findings.iter().map(move |it| (file, it)));
        let mut findings = all.filter(|(_, finding)| terminal.verbose || finding.is_open());
        for (file, finding) in findings.by_ref().take(detail.diagnostics) {
            let line = line_on_disk(report, finding);
            writeln!(lists.out, "{}\n", terminal.diagnostic(&file.path, finding, line))?;
        }
        lists.is_cut |= findings.next().is_some();
        // Where all findings stand in full, their list is the first thing to give way.
        let listed = if lists.is_cut || detail.files > 0 { &self.findings[..] } else { &[] };

        if terminal.verbose || report.command == Command::Check {
            let changed = report.files.iter().filter(|file| file.is_new_change());
            let title = if report.command.writes() { "Changed" } else { "Would change" };
            lists.changes(title, changed.map(|file| file.path.as_str()).collect())?;
        }
        let needs_review =
            listed.iter().map(|FindingGroup { code, summary, files }| SummaryEntry {
                name: code,
                figure: count(files.len(), "file"),
                meaning: summary,
                files: (files.iter().take(detail.files))
                    .map(|(file, finding)| {
                        format!("{}:{}", file.path, line_on_disk(report, finding))
                    })
                    .collect(),
                total: files.len(),
            });
        for groups in self.groups.chunk_by(|left, right| left.kind == right.kind) {
            self.write_groups(groups, &mut lists)?;
        }
        if detail.files == 0 && !self.groups.is_empty() {
            lists.in_brief("Needs review", needs_review)?;
        } else {
            lists.entries("Needs review", needs_review, detail.groups)?;
        }

        let SummaryWriter { is_cut, out, .. } = lists;
        let rest = if is_cut { " --verbose shows the rest." } else { "" };
        writeln!(out, "{bold}{}{bold:#}{rest}", report.headline())?;
        for (index, command) in self.next.iter().enumerate() {
            let label = if index == 0 { "Next:" } else { "  or:" };
            writeln!(out, "{bold}{label}{bold:#} {}", printable(command))?;
        }
        Ok(())
    }

    /// The groups of one kind. Where room is short, causes get twice the rows of each other kind.
    fn write_groups(&self, groups: &[TestGroup], lists: &mut SummaryWriter) -> io::Result<()> {
        let (kind, SummaryDetail { groups: most, files, .. }) = (groups[0].kind, lists.detail);
        let entry = |group, files| self.entry(group, files);
        let entries = groups.iter().map(|group| entry(group, files));
        match (kind, files) {
            (GroupKind::Proved, 0) => lists.single(entry(&groups[0], 0)),
            _ if kind.is_single() => lists.single(entry(&groups[0], files.max(most.div_ceil(2)))),
            (GroupKind::Other, 0) => lists.in_brief(kind.heading(), entries),
            (GroupKind::ProgramFails, 0) => {
                lists.entries(kind.heading(), entries, most.div_ceil(2))
            }
            _ => lists.entries(kind.heading(), entries, most),
        }
    }

    fn entry<'g>(&self, group: &'g TestGroup, files: usize) -> SummaryEntry<'g> {
        let file = |&index: &usize| {
            let file = &self.report.files[index];
            match file.remark(group.kind) {
                remark if remark.is_empty() => file.path.clone(),
                remark => format!("{} ({remark})", file.path),
            }
        };
        let (files, total) =
            (group.files.iter().take(files).map(file).collect(), group.files.len());
        SummaryEntry {
            name: &group.name,
            figure: group.figures(),
            meaning: &group.meaning,
            files,
            total,
        }
    }
}

/// A group or a finding's code, with some of its files.
struct SummaryEntry<'a> {
    name: &'a str,
    figure: String,
    meaning: &'a str,
    files: Vec<String>,
    total: usize,
}

struct SummaryWriter<'a> {
    terminal: Terminal,
    detail: SummaryDetail,
    /// Whether anything has been left out.
    is_cut: bool,
    out: &'a mut dyn Write,
}

impl SummaryWriter<'_> {
    fn title(&mut self, title: &str) -> io::Result<()> {
        let bold: Style = self.terminal.style(BOLD);
        writeln!(self.out, "{bold}{title}:{bold:#}")
    }

    fn end(&mut self, left_out: usize) -> io::Result<()> {
        self.is_cut |= left_out > 0;
        if left_out > 0 {
            writeln!(self.out, "  ... and {left_out} more")?;
        }
        if self.detail.files > 0 { writeln!(self.out) } else { Ok(()) }
    }

    /// A group that is its own heading.
    fn single(&mut self, entry: SummaryEntry) -> io::Result<()> {
        let (bold, SummaryEntry { name, figure, .. }) = (self.terminal.style(BOLD), &entry);
        writeln!(
            self.out,
            "{bold}{name}{bold:#} ({figure}){}",
            if entry.files.is_empty() { "" } else { ":" }
        )?;
        self.files(&entry, "  ")?;
        self.end(0)
    }

    fn files(
        &mut self,
        SummaryEntry { files, total, .. }: &SummaryEntry,
        indent: &str,
    ) -> io::Result<()> {
        for (index, file) in files.iter().enumerate() {
            let rest = match total - files.len() {
                more @ 1.. if index + 1 == files.len() => format!(" and {more} more"),
                _ => String::new(),
            };
            writeln!(self.out, "{indent}{}{rest}", printable(file))?;
        }
        self.is_cut |= files.len() < *total;
        Ok(())
    }

    fn changes(&mut self, title: &str, paths: Vec<&str>) -> io::Result<()> {
        let shown = &paths[..paths.len().min(self.detail.changes)];
        if shown.is_empty() {
            self.is_cut |= !paths.is_empty();
            return Ok(());
        }
        self.title(title)?;
        shown.iter().try_for_each(|path| writeln!(self.out, "  {}", printable(path)))?;
        self.end(paths.len() - shown.len())
    }

    /// Only the first names, with their counts.
    fn in_brief<'e>(
        &mut self,
        title: &str,
        entries: impl ExactSizeIterator<Item = SummaryEntry<'e>>,
    ) -> io::Result<()> {
        let (bold, left_out) = (self.terminal.style(BOLD), entries.len().saturating_sub(IN_BRIEF));
        let names = entries.take(IN_BRIEF).map(|it| format!("{} ({})", it.name, it.total));
        let names: Vec<_> =
            names.chain((left_out > 0).then(|| format!("{left_out} more"))).collect();
        if names.is_empty() {
            return Ok(());
        }
        self.is_cut = true;
        writeln!(self.out, "{bold}{title}:{bold:#} {}", printable(&names.join("; ")))
    }

    fn entries<'e>(
        &mut self,
        title: &str,
        mut entries: impl ExactSizeIterator<Item = SummaryEntry<'e>>,
        most: usize,
    ) -> io::Result<()> {
        if entries.len() == 0 {
            return Ok(());
        }
        self.title(title)?;
        let yellow = self.terminal.style(YELLOW.bold());
        for entry in entries.by_ref().take(most) {
            let SummaryEntry { name, figure, meaning, .. } = &entry;
            let (name, colon) = (printable(name), if meaning.is_empty() { "" } else { ": " });
            writeln!(
                self.out,
                "  {yellow}{name}{yellow:#} ({figure}){colon}{}",
                printable(meaning)
            )?;
            self.files(&entry, "    ")?;
        }
        self.end(entries.len())
    }
}
