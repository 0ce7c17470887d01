//! Reads lit's output as it comes, so that results before a crash or a hang are not lost.

use std::path::Path;

use bstr::ByteSlice;

use super::{Detail, Ran, Status};
use crate::syntax::number;

/// How much one test may print.
pub(super) const MOST_BYTES: usize = 256 << 20;

pub(super) struct Transcript<'a> {
    tests: &'a [&'a Path],
    detail: Detail,
    results: Vec<Option<Ran>>,
    /// The test whose output is being printed, if that is wanted.
    current: Option<usize>,
    unfinished_line: Vec<u8>,
    bytes_since_result: usize,
    finished: usize,
    /// How many tests lit has found.
    total: Option<usize>,
    was_unclear: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(tests: &'a [&'a Path], detail: Detail) -> Self {
        Self {
            tests,
            detail,
            results: vec![None; tests.len()],
            current: None,
            unfinished_line: Vec::new(),
            bytes_since_result: 0,
            finished: 0,
            total: None,
            was_unclear: false,
        }
    }

    /// Returns how many of our tests these bytes give a result for.
    pub fn read(&mut self, bytes: &[u8]) -> usize {
        let mut results = 0;
        for part in bytes.lines_with_terminator() {
            self.bytes_since_result += part.len();
            self.unfinished_line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unfinished_line);
                results += usize::from(self.read_line(&line));
            }
        }
        results
    }

    fn read_line(&mut self, line: &[u8]) -> bool {
        if let Some(count) = line.strip_prefix(b"-- Testing: ").filter(|_| self.total.is_none()) {
            self.total = count.split_str(" ").next().and_then(number);
        }
        // A test may print what looks like a result, but hardly with the next number.
        let Some((status, name)) = result(line, self.finished + 1) else {
            if let Some(ran) = self.current.and_then(|test| self.results[test].as_mut()) {
                ran.output.extend(without_margin(line));
            }
            return false;
        };
        (self.finished, self.bytes_since_result, self.current) = (self.finished + 1, 0, None);
        // lit names a test from its suite's folder, which two files may have in common.
        let mut named = (0..self.tests.len()).filter(|&test| self.tests[test].ends_with(name));
        let (Some(test), None) = (named.next(), named.next()) else {
            self.was_unclear = true;
            return false;
        };
        self.current = (status == Status::Failed || self.detail == Detail::Dumps).then_some(test);
        self.results[test] = Some(Ran { status, output: Vec::new() });
        true
    }

    pub fn has_begun(&self) -> bool {
        self.total.is_some()
    }

    pub fn is_complete(&self) -> bool {
        self.total.is_some_and(|total| self.finished >= total)
    }

    pub fn is_flooded(&self) -> bool {
        self.bytes_since_result > MOST_BYTES
    }

    /// Whether a result could not be matched to one file.
    pub fn was_unclear(&self) -> bool {
        self.was_unclear
    }

    /// The result of each test, if lit gave one.
    pub fn finish(self) -> Vec<Option<Ran>> {
        self.results
    }
}

/// Reads `PASS: suite :: name (3 of 7)`, if its number is `expected`.
fn result(line: &[u8], expected: usize) -> Option<(Status, &Path)> {
    let (head, count) = line.trim_ascii_end().strip_suffix(b")")?.rsplit_once_str(" (")?;
    let (code, test) = head.split_once_str(": ")?;
    let status = match code {
        b"PASS" | b"FLAKYPASS" => Status::Passed,
        b"XFAIL" => Status::FailedAsExpected,
        b"FAIL" | b"XPASS" | b"UNRESOLVED" => Status::Failed,
        b"TIMEOUT" => Status::Broke("reached its own time limit".to_owned()),
        b"UNSUPPORTED" | b"SKIPPED" | b"EXCLUDED" => Status::NotRun,
        _ => return None,
    };
    let name = test.split_once_str(" :: ")?.1.to_path().ok()?;
    (number(count.split_once_str(" of ")?.0)? == expected).then_some((status, name))
}

/// Since LLVM 18, lit draws a margin beside what a command printed.
fn without_margin(line: &[u8]) -> &[u8] {
    line.strip_prefix(b"# | ").unwrap_or(line)
}
