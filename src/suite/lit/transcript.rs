//! Reads lit's output as it comes, so that results before a crash or a hang are not lost.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::Status;
use crate::syntax::number;

/// How much one test may print.
pub(super) const MOST_BYTES: usize = 256 << 20;

/// lit ends a test's output with this line.
const END: &[u8] = b"********************";

pub(super) struct Transcript<'a> {
    /// The index of each test, by its full name.
    tests: FxHashMap<&'a [u8], usize>,
    report: &'a mut dyn FnMut(usize, Status, &[u8]),
    /// The test whose output is being printed.
    current: Option<(usize, Status)>,
    output: Vec<u8>,
    unfinished_line: Vec<u8>,
    bytes_since_result: usize,
    finished: usize,
    /// How many tests lit is going to run.
    total: Option<usize>,
}

impl<'a> Transcript<'a> {
    pub fn new(names: &'a [String], report: &'a mut dyn FnMut(usize, Status, &[u8])) -> Self {
        let tests =
            names.iter().enumerate().map(|(index, name)| (name.as_bytes(), index)).collect();
        let (current, output, unfinished_line, bytes_since_result, finished, total) =
            Default::default();
        Self {
            tests,
            report,
            current,
            output,
            unfinished_line,
            bytes_since_result,
            finished,
            total,
        }
    }

    /// Returns whether these bytes give a test's result.
    pub fn read(&mut self, bytes: &[u8]) -> bool {
        let finished = self.finished;
        for part in bytes.lines_with_terminator() {
            self.bytes_since_result += part.len();
            self.unfinished_line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unfinished_line);
                self.read_line(&line);
            }
        }
        self.finished > finished
    }

    fn read_line(&mut self, line: &[u8]) {
        if let Some(count) = line.strip_prefix(b"-- Testing: ").filter(|_| self.total.is_none()) {
            self.total = count.split_str(" ").next().and_then(number);
        }
        // A test may print what looks like a result, but hardly with the next number.
        match result(line, self.finished + 1) {
            Some((status, name)) => {
                self.close();
                (self.finished, self.bytes_since_result) = (self.finished + 1, 0);
                self.current = self.tests.get(name).map(|&test| (test, status));
            }
            // The next result may be long in coming, and after the last one comes lit's summary.
            None if line.trim_ascii_end() == END => self.close(),
            None if self.current.is_some() => self.output.extend_from_slice(line),
            None => {}
        }
    }

    fn close(&mut self) {
        if let Some((test, status)) = self.current.take() {
            (self.report)(test, status, &std::mem::take(&mut self.output));
        }
    }

    pub fn is_flooded(&self) -> bool {
        self.bytes_since_result > MOST_BYTES
    }

    /// Takes in that lit has ended, and says whether it got through. A lit that a wrapper keeps quiet
    /// tells its results only in the file `results`.
    pub fn finish(&mut self, results: &Path) -> bool {
        #[derive(Deserialize)]
        struct Results {
            tests: Vec<Test>,
        }
        #[derive(Deserialize)]
        struct Test {
            name: String,
            code: String,
            #[serde(default)]
            output: String,
        }
        self.close();
        if let Some(total) = self.total {
            return self.finished >= total;
        }
        let Ok(Results { tests }) = serde_json::from_slice(&fs::read(results).unwrap_or_default())
        else {
            return false;
        };
        for Test { name, code, output } in tests {
            if let Some((&test, status)) =
                self.tests.get(name.as_bytes()).zip(status(code.as_bytes()))
            {
                (self.report)(test, status, output.as_bytes());
            }
        }
        true
    }
}

fn status(code: &[u8]) -> Option<Status> {
    Some(match code {
        b"PASS" | b"FLAKYPASS" => Status::Passed,
        b"XFAIL" => Status::FailedAsExpected,
        b"FAIL" | b"XPASS" | b"UNRESOLVED" | b"FIXED" => Status::Failed,
        b"TIMEOUT" => Status::Broke("reached its own time limit".to_owned()),
        b"UNSUPPORTED" => Status::NotRun("it is unsupported here".to_owned()),
        b"SKIPPED" | b"EXCLUDED" => Status::NotRun("the options of lit leave it out".to_owned()),
        _ => return None,
    })
}

/// Reads `PASS: suite :: name (3 of 7)`, if its number is `expected`.
fn result(line: &[u8], expected: usize) -> Option<(Status, &[u8])> {
    let (head, count) = line.trim_ascii_end().strip_suffix(b")")?.rsplit_once_str(" (")?;
    let (code, name) = head.split_once_str(": ")?;
    (number(count.split_once_str(" of ")?.0)? == expected).then_some((status(code)?, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_ends_before_the_summary_however_the_bytes_arrive() {
        let stars = END.as_bstr();
        let printed = format!("FAIL: s :: a (1 of 1)\nown\n{stars}\n{stars}\nFailed Tests (1):\n");
        for size in [1, printed.len()] {
            let (names, mut outputs) = (["s :: a".to_owned()], Vec::new());
            let mut report = |_, _, output: &[u8]| outputs.push(output.to_vec());
            let mut transcript = Transcript::new(&names, &mut report);
            printed.as_bytes().chunks(size).for_each(|chunk| _ = transcript.read(chunk));
            assert_eq!(outputs, [b"own\n"]);
        }
    }
}
