//! Reads what FileCheck says in a test's output: its input, its matches and its first complaint.

use std::path::Path;

use bstr::ByteSlice;

use crate::syntax::{Span, number};
use crate::verify::output::shortened;

/// One FileCheck call.
#[derive(Debug, Default)]
pub(in crate::verify) struct Dump {
    /// Whether its checks are those of the test, and not of another file.
    pub reads_the_test: bool,
    /// As it was matched: each run of blanks is one space.
    pub input: Vec<u8>,
    /// In the order of the checks.
    pub matches: Vec<Match>,
    /// The line of the first check that failed, from 1.
    pub failed_check: Option<usize>,
}

/// Where a check matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::verify) struct Match {
    /// The check's line, from 1.
    pub check: usize,
    /// The input's line on which it starts, from 0.
    pub line: usize,
    pub span: Span,
}

impl Dump {
    /// The calls in the output of `test`, in the order in which they ran.
    pub fn all(output: &[u8], test: &Path) -> Vec<Self> {
        let mut dumps = Vec::new();
        let mut reads_the_test = false;
        let mut lines = output.lines();
        while let Some(line) = lines.next() {
            if let Some(file) = line.strip_prefix(b"Check file: ") {
                reads_the_test = is_file(file, test);
            } else if line == b"<<<<<<" {
                let body = lines.by_ref().take_while(|line| line != b">>>>>>");
                dumps.push(Self { reads_the_test, ..Self::read(body) });
            }
        }
        dumps
    }

    /// Reads numbered lines of input, each followed by marks such as `next:12'0   ^~~~`.
    fn read<'a>(body: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut dump = Self::default();
        let (mut count, mut margin, mut start) = (0, 0, 0);
        for line in body {
            let Some((label, rest)) = line.split_once_str(":") else { continue };
            if number(label.trim_ascii_start()).is_some() {
                // One blank follows the colon, and another stands for the line's end.
                let text = rest.strip_prefix(b" ").unwrap_or(rest);
                (count, margin, start) = (count + 1, label.len() + 2, dump.input.len());
                dump.input.extend_from_slice(text.strip_suffix(b" ").unwrap_or(text));
                dump.input.push(b'\n');
                continue;
            }
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let check = number(&rest[..digits]).filter(|_| !label.starts_with(b"imp"));
            let marks = line.get(margin..).unwrap_or_default();
            if marks.contains_str("error: ") {
                // An `--implicit-check-not` has no line.
                dump.failed_check = dump.failed_check.or(check).or(Some(1));
            }
            // Marks with a note after them show a variable or a discarded match.
            let drawn = marks.trim_ascii();
            let Some(check) = check.filter(|_| drawn.iter().all(|byte| b"^~".contains(byte)))
            else {
                continue;
            };
            let from = start + marks.len() - marks.trim_ascii_start().len();
            let end = (from + drawn.len()).min(dump.input.len());
            if drawn.starts_with(b"^") && from <= end && count > 0 {
                dump.matches.push(Match { check, line: count - 1, span: Span::new(from, end) });
            } else if let Some(begun) = dump.matches.iter_mut().rfind(|found| found.check == check)
            {
                begun.span.end = end;
            }
        }
        dump.matches.sort_unstable();
        // A label is matched twice.
        dump.matches.dedup();
        dump
    }
}

/// Why a test failed.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::verify) struct Complaint {
    /// The line of the test that it names, from 1.
    pub line: Option<usize>,
    pub message: String,
    /// The line of output that came closest to the check.
    pub nearest: Option<String>,
}

impl Complaint {
    pub fn read(output: &[u8], test: &Path) -> Self {
        let lines: Vec<&[u8]> = output.lines().collect();
        let errors = || (0..lines.len()).filter_map(|index| Some((index, error(lines[index])?)));
        // Errors that the test expects may come first, so a failed check is preferred.
        let of_check = errors().find(|(index, (_, _, message))| {
            let directive = message.split_once_str(": ").map_or(&b" "[..], |(head, _)| head);
            !directive.contains(&b' ')
                && lines.get(index + 1).is_some_and(|line| line.contains(&b':'))
        });
        let Some((index, (file, line, message))) = of_check.or_else(|| errors().next()) else {
            return Self::unplaced(&lines);
        };
        let notes = || {
            let rest = lines[index + 1..].windows(2).take_while(|pair| error(pair[0]).is_none());
            rest.filter(|pair| pair[0].contains_str(": note: "))
        };
        let nearest = ["possible intended match", "match was here", "found here", "scanning from"]
            .iter()
            .find_map(|kind| notes().find(|pair| pair[0].contains_str(kind)));
        Self {
            line: (is_file(file, test) || file.ends_with(b"<stdin>")).then_some(line),
            message: shortened(message),
            nearest: nearest.map(|pair| shortened(pair[1])),
        }
    }

    pub fn describe(&self) -> String {
        match &self.nearest {
            Some(nearest) => format!("{}; the nearest output is `{nearest}`", self.message),
            None => self.message.clone(),
        }
    }

    /// A failure without a place: the first error, at the last RUN line that was begun.
    fn unplaced(lines: &[&[u8]]) -> Self {
        let run_line = lines.iter().rev().find_map(|line| {
            let (_, rest) = line.split_once_str("RUN: at line ")?;
            number(rest.split(|byte| !byte.is_ascii_digit()).next()?)
        });
        let signs = ["rror: ", "ERROR: ", "Exit Code: "];
        let reason =
            signs.iter().find_map(|sign| lines.iter().find(|line| line.contains_str(sign)));
        let reason = reason.map_or(&b"lit gives no reason"[..], |line| line);
        Self {
            line: run_line,
            message: shortened(reason.strip_prefix(b"# ").unwrap_or(reason)),
            nearest: None,
        }
    }
}

/// Reads `FILE:LINE:COLUMN: error: MESSAGE`.
fn error(line: &[u8]) -> Option<(&[u8], usize, &[u8])> {
    let (place, message) = line.split_once_str(": error: ")?;
    let (file, line) = place.rsplit_once_str(":")?.0.rsplit_once_str(":")?;
    Some((file, number(line)?, message))
}

/// lit may reach a test by another way than ours, so only the last part is compared.
fn is_file(path: &[u8], test: &Path) -> bool {
    path.to_path().is_ok_and(|path| path.file_name() == test.file_name())
}
