//! The end of a run on one screen: the largest causes, the totals and the next command.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::model::{Cause, FindingGroup};
use super::terminal::{BOLD, Terminal, YELLOW, line_on_disk, printable};
use super::{Command, FileReport, Report, count};

const COLUMNS: usize = 80;
/// Of 24, so that a warning and the prompt fit too.
const ROWS: usize = 22;
/// How many names a list has that is only a sentence.
const IN_BRIEF: usize = 3;

/// How many of each thing to show.
#[derive(Clone, Copy)]
struct Detail {
    diagnostics: usize,
    causes: usize,
    /// Of each cause.
    files: usize,
    changes: usize,
}

const fn detail(diagnostics: usize, causes: usize, files: usize, changes: usize) -> Detail {
    Detail { diagnostics, causes, files, changes }
}

const EVERYTHING: Detail = detail(usize::MAX, usize::MAX, usize::MAX, usize::MAX);
/// The first of these that fits is shown.
const DETAILS: [Detail; 13] = [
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
struct Summary<'a> {
    report: &'a Report,
    findings: Vec<FindingGroup<'a>>,
    causes: Vec<Cause<'a>>,
    differences: Vec<(&'a str, Vec<&'a FileReport>)>,
    errors: Vec<(&'a str, Vec<&'a FileReport>)>,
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
        let summary = Summary {
            report,
            findings: report.open_findings(),
            causes: report.test_causes(),
            differences: report.differences(),
            errors: report.program_errors(),
            next,
        };
        let fits = |detail: &Detail| {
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

impl Summary<'_> {
    fn write(&self, terminal: Terminal, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
        let (report, bold) = (self.report, terminal.style(BOLD));
        let mut lists = Lists { terminal, detail, is_cut: false, out };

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
        let needs_review = listed.iter().map(|FindingGroup { code, summary, files }| Entry {
            name: code,
            figure: count(files.len(), "file"),
            meaning: summary,
            files: (files.iter().take(detail.files))
                .map(|(file, finding)| format!("{}:{}", file.path, line_on_disk(report, finding)))
                .collect(),
            total: files.len(),
        });
        let of_tests = |name, figure, meaning, files: &[&FileReport]| Entry {
            name,
            figure,
            meaning,
            files: files.iter().take(detail.files).map(|file| file.path.clone()).collect(),
            total: files.len(),
        };
        let causes = self.causes.iter().map(|Cause { name, meaning, files, mends, .. }| {
            of_tests(
                *name,
                format!("{}, mends {mends}", count(files.len(), "test")),
                *meaning,
                files,
            )
        });
        let differences = (self.differences.iter())
            .map(|(group, files)| of_tests(*group, count(files.len(), "test"), "", files));
        lists.entries("Causes of failing tests", causes, detail.causes)?;
        let errors = (self.errors.iter())
            .map(|(error, files)| of_tests(*error, count(files.len(), "test"), "", files));
        // Where room is short, errors get half as many lines as causes.
        let most_errors = if detail.files == 0 { detail.causes.div_ceil(2) } else { detail.causes };
        lists.entries("Programs that fail", errors, most_errors)?;
        let [unexplained, to_review] = ["Where no cause explains it, the output", "Needs review"];
        // Where room is short, the causes of failing tests get most of it.
        if detail.files == 0 && !(self.causes.is_empty() && self.errors.is_empty()) {
            lists.in_brief(unexplained, differences)?;
            lists.in_brief(to_review, needs_review)?;
        } else {
            lists.entries(unexplained, differences, detail.causes)?;
            lists.entries(to_review, needs_review, detail.causes)?;
        }

        let Lists { is_cut, out, .. } = lists;
        let rest = if is_cut { " --verbose shows the rest." } else { "" };
        writeln!(out, "{bold}{}{bold:#}{rest}", report.headline())?;
        for (index, command) in self.next.iter().enumerate() {
            let label = if index == 0 { "Next:" } else { "  or:" };
            writeln!(out, "{bold}{label}{bold:#} {}", printable(command))?;
        }
        Ok(())
    }
}

/// A cause with some of its files.
struct Entry<'a> {
    name: &'a str,
    figure: String,
    meaning: &'a str,
    files: Vec<String>,
    total: usize,
}

struct Lists<'a> {
    terminal: Terminal,
    detail: Detail,
    /// Whether anything has been left out.
    is_cut: bool,
    out: &'a mut dyn Write,
}

impl Lists<'_> {
    fn title(&mut self, title: &str) -> io::Result<()> {
        let bold: Style = self.terminal.style(BOLD);
        writeln!(self.out, "{bold}{title}:{bold:#}")
    }

    fn end(&mut self, left_out: usize) -> io::Result<()> {
        self.is_cut |= left_out > 0;
        match left_out {
            0 => writeln!(self.out),
            more => writeln!(self.out, "  ... and {more} more\n"),
        }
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
        entries: impl ExactSizeIterator<Item = Entry<'e>>,
    ) -> io::Result<()> {
        let (bold, left_out) = (self.terminal.style(BOLD), entries.len().saturating_sub(IN_BRIEF));
        let names = entries.take(IN_BRIEF).map(|it| format!("{} ({})", it.name, it.total));
        let names: Vec<_> =
            names.chain((left_out > 0).then(|| format!("{left_out} more"))).collect();
        if names.is_empty() {
            return Ok(());
        }
        self.is_cut = true;
        writeln!(self.out, "{bold}{title}:{bold:#} {}\n", printable(&names.join("; ")))
    }

    fn entries<'e>(
        &mut self,
        title: &str,
        mut entries: impl ExactSizeIterator<Item = Entry<'e>>,
        most: usize,
    ) -> io::Result<()> {
        if entries.len() == 0 {
            return Ok(());
        }
        self.title(title)?;
        let yellow = self.terminal.style(YELLOW.bold());
        for Entry { name, figure, meaning, files, total } in entries.by_ref().take(most) {
            let (name, colon) = (printable(name), if meaning.is_empty() { "" } else { ": " });
            writeln!(
                self.out,
                "  {yellow}{name}{yellow:#} ({figure}){colon}{}",
                printable(meaning)
            )?;
            for (index, file) in files.iter().enumerate() {
                let rest = match total - files.len() {
                    more @ 1.. if index + 1 == files.len() => format!(" and {more} more"),
                    _ => String::new(),
                };
                writeln!(self.out, "    {}{rest}", printable(file))?;
            }
            self.is_cut |= files.len() < total;
        }
        self.end(entries.len())
    }
}
