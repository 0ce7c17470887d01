//! Treats the lines of a test's own module as a sample of the output that its checks describe, and
//! matches patterns against them.

use super::{CheckedFile, Found, Input, MatchStyle, Pattern, PatternError, Variables};
use crate::syntax::Span;
use std::cell::Cell;
use std::ops::Range;

/// A pattern that matches nowhere costs a search of all lines. To keep the time linear, searches
/// stop once they have read this many bytes plus [`READINGS`] times the module.
const LEAST_READ: usize = 1 << 22;
const READINGS: usize = 64;

/// Some lines of a module, joined into one input for FileCheck.
pub(crate) struct ModuleOutput {
    input: Input,
    /// Where each line stands in the file.
    lines: Vec<Span>,
    /// Where each line starts in `input`, and where the last one ends.
    starts: Vec<usize>,
    bytes_left: Cell<usize>,
    /// Whether a search has ended without an answer.
    has_given_up: Cell<bool>,
    /// Whether letters match in any case.
    pub ignores_case: bool,
}

impl ModuleOutput {
    /// Every statement of the test's modules.
    pub fn of(test: CheckedFile) -> Self {
        let statements = test.regions.modules.iter().flat_map(|module| &module.statements.list);
        Self::new(test.text, statements.map(|statement| statement.span).collect())
    }

    /// The sorted `lines` of `text`.
    pub fn new(text: &[u8], lines: Vec<Span>) -> Self {
        let (input, starts) = Input::of_lines(lines.iter().map(|&line| &text[line]));
        let bytes_left = Cell::new(LEAST_READ + READINGS * input.text().len());
        Self {
            input,
            lines,
            starts,
            bytes_left,
            has_given_up: Cell::new(false),
            ignores_case: false,
        }
    }

    /// Whether a search has ended without an answer, mostly because its time was up.
    pub fn has_given_up(&self) -> bool {
        self.has_given_up.get()
    }

    pub fn all(&self) -> Span {
        Span::new(0, self.input.text().len())
    }

    /// The lines that start in a stretch of the file.
    pub fn lines_in(&self, stretch: Span) -> Range<usize> {
        let before = |offset| self.lines.partition_point(|line| line.start < offset);
        before(stretch.start)..before(stretch.end)
    }

    /// The range to search for some lines.
    pub fn range(&self, lines: Range<usize>) -> Span {
        Span::new(self.starts[lines.start], self.starts[lines.end])
    }

    /// The line on which a match starts.
    pub fn line_of(&self, found: &Found) -> usize {
        let line = self.starts.partition_point(|&start| start <= found.span.start) - 1;
        line.min(self.lines.len() - 1)
    }

    /// The line of a match, and its place in the file unless the line has blanks that were folded.
    pub fn in_file(&self, found: &Found) -> (usize, Option<Span>) {
        let line = self.line_of(found);
        let (here, there) = (self.range(line..line + 1), self.lines[line]);
        let start = there.start + found.span.start - here.start;
        (line, (here.len() == there.len() + 1).then(|| Span::new(start, start + found.span.len())))
    }

    /// Where a line stands in the file.
    pub fn span(&self, line: usize) -> Span {
        self.lines[line]
    }

    /// The first match in `range`.
    pub fn find(
        &self,
        pattern: &Pattern,
        range: Span,
        variables: &Variables,
    ) -> Result<Option<Found>, PatternError> {
        if range.start >= range.end {
            return Ok(None);
        } else if self.bytes_left.get() == 0 {
            self.has_given_up.set(true);
            return Err(PatternError::Unsure("the checks take too long to match"));
        }
        let style = MatchStyle { ignore_case: self.ignores_case, ..MatchStyle::default() };
        let found = pattern.search(&self.input, range, variables, style);
        if matches!(found, Err(PatternError::Unsure(_))) {
            self.has_given_up.set(true);
        }
        let found = found?;
        let end = found.as_ref().map_or(range.end, |found| found.span.end);
        self.bytes_left.update(|left| left.saturating_sub(end - range.start));
        Ok(found.filter(|found| found.span.start < range.end))
    }

    /// Those of `lines` that a pattern without variables matches.
    pub fn matching(
        &self,
        pattern: &Pattern,
        mut lines: Range<usize>,
    ) -> Result<Vec<usize>, PatternError> {
        let mut matching = Vec::new();
        while let Some(found) =
            self.find(pattern, self.range(lines.clone()), &Variables::default())?
        {
            matching.push(self.line_of(&found));
            lines.start = self.line_of(&found) + 1;
        }
        Ok(matching)
    }
}
