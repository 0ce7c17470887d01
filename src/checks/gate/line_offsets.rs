//! Keeps checks pointing at the same place in their own file: `[[@LINE+1]]`, the `@+1` of an
//! expected diagnostic, and the `:LINE:COLUMN: error` of a message about the file.

use crate::syntax::{AppliedEdit, Edits, LineIndex, Span, forward, number};
use crate::testfile::FileKind;
use std::cell::LazyCell;

/// A text before and after some changes.
struct TextChange<'a> {
    old: &'a [u8],
    new: &'a [u8],
    changes: &'a [AppliedEdit],
    old_lines: LineIndex,
    new_lines: LineIndex,
}

/// The edits of `new` that correct the line numbers and columns which `changes` to `old` made
/// wrong. `places` finds a text in `old`.
pub(crate) fn mend<Places: Iterator<Item = usize>>(
    [old, new]: [&[u8]; 2],
    changes: &[AppliedEdit],
    kind: FileKind,
    places: impl Fn(&'static str) -> Places,
) -> Edits {
    let is_input = kind != FileKind::Source;
    let moved = LazyCell::new(|| {
        let [old_lines, new_lines] = [old, new].map(LineIndex::new);
        TextChange { old, new, changes, old_lines, new_lines }
    });
    let mut edits = Edits::new();
    for start in places("@LINE") {
        moved.relative(start + "@LINE".len(), is_input, &mut edits);
    }
    // `-verify=PREFIX` has prefixes of its own in place of `expected`.
    for level in ["-error", "-warning", "-remark", "-note"] {
        for place in places(level).filter_map(|start| expected_place(old, start + level.len())) {
            moved.expected(place, &mut edits);
        }
    }
    if is_input {
        for start in places(": error") {
            moved.absolute(start, &mut edits);
        }
    }
    edits
}

/// The offset after the `@` of `expected-warning@+1`, `-warning-re@3` or MLIR's `-error @-1`.
fn expected_place(text: &[u8], level_end: usize) -> Option<usize> {
    let rest = &text[level_end..];
    let rest = rest.strip_prefix(b"-re").unwrap_or(rest);
    let place = rest.strip_prefix(b" ").unwrap_or(rest).strip_prefix(b"@")?;
    matches!(place, [b'+' | b'-' | b'0'..=b'9', ..]).then(|| text.len() - place.len())
}

impl TextChange<'_> {
    fn digits_from(&self, start: usize) -> Span {
        Span::new(
            start,
            start + self.old[start..].iter().take_while(|byte| byte.is_ascii_digit()).count(),
        )
    }

    fn digits_until(&self, end: usize) -> Span {
        Span::new(
            end - self.old[..end].iter().rev().take_while(|byte| byte.is_ascii_digit()).count(),
            end,
        )
    }

    /// The index that an old line has now.
    fn new_line(&self, line: usize) -> Option<usize> {
        Some(self.new_lines.line_of(forward(self.changes, self.old_lines.span(line)?.end)))
    }

    /// Writes `value` for the old `digits`, unless an edit has taken them.
    fn rewrite(&self, digits: Span, value: usize, edits: &mut Edits) {
        let start = forward(self.changes, digits.start);
        let survives = forward(self.changes, digits.end - 1) + 1 == start + digits.len()
            && self.new[start..].starts_with(&self.old[digits]);
        if survives && number(&self.old[digits]) != Some(value) {
            edits.replace(Span::new(start, start + digits.len()), value.to_string());
        }
    }

    /// Mends the signed distance at `start`, and a column after it.
    fn relative(&self, start: usize, has_columns: bool, edits: &mut Edits) -> Option<()> {
        let blanks =
            |from: usize| from + self.old[from..].iter().take_while(|&&byte| byte == b' ').count();
        let sign = blanks(start);
        let call = self.old[..start].strip_suffix(b"@LINE").unwrap_or_default().trim_ascii_end();
        let below = match *self.old.get(sign)? {
            b'+' => true,
            b'-' => false,
            b',' if call.ends_with(b"add(") => true,
            b',' if call.ends_with(b"sub(") => false,
            _ => return None,
        };
        let digits = self.digits_from(blanks(sign + 1));
        let (here, distance) = (self.old_lines.line_of(start), number(&self.old[digits])?);
        let target = if below { here.checked_add(distance) } else { here.checked_sub(distance) }?;
        self.rewrite(digits, self.new_line(target)?.abs_diff(self.new_line(here)?), edits);
        let has_column = has_columns && self.old[digits.end..].starts_with(b"]]:");
        if !has_column {
            return None;
        }
        self.column(target, self.digits_from(digits.end + 3), edits)
    }

    /// Mends the distance or the line number at `start`.
    fn expected(&self, start: usize, edits: &mut Edits) -> Option<()> {
        let digits = self.digits_from(start);
        let Some(line) = number(&self.old[digits]) else {
            return self.relative(start, false, edits);
        };
        self.rewrite(digits, self.new_line(line.checked_sub(1)?)? + 1, edits);
        Some(())
    }

    /// Mends the `<stdin>:LINE:COLUMN` or `.ll:LINE:COLUMN` that ends at `end`.
    fn absolute(&self, end: usize, edits: &mut Edits) -> Option<()> {
        let column = self.digits_until(end);
        let digits = self.digits_until(self.old[..column.start].strip_suffix(b":")?.len());
        let names_input = ["<stdin>:", ".ll:", ".mir:"]
            .iter()
            .any(|name| self.old[..digits.start].ends_with(name.as_bytes()));
        let line = number(&self.old[digits]).filter(|_| names_input)?.checked_sub(1)?;
        self.rewrite(digits, self.new_line(line)? + 1, edits);
        self.column(line, column, edits)
    }

    /// Mends the column at `digits`, which counts into the old line with this index.
    fn column(&self, line: usize, digits: Span, edits: &mut Edits) -> Option<()> {
        let line = self.old_lines.span(line)?;
        let offset = line.start.checked_add(number(&self.old[digits])?.checked_sub(1)?)?;
        let moved = (offset <= line.end).then(|| forward(self.changes, offset))?;
        let new_line = self.new_lines.span(self.new_lines.line_of(moved))?;
        self.rewrite(digits, moved - new_line.start + 1, edits);
        Some(())
    }
}
