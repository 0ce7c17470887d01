//! Cuts IR into statements without lexing it, so that a pass lexes only those it needs.

use super::{AppliedEdit, NESTING_LIMIT, Shift, Shifted, Span, contains, find, find_any};
use memchr::{memchr, memrchr};

/// A line of IR without its comment, or several lines while a bracket, a string or an `=` is open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Statement {
    pub span: Span,
    /// Whether it starts inside a function's braces.
    pub in_body: bool,
}

/// The statements of one module.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Statements {
    pub list: Vec<Statement>,
    /// Each definition, from the statement with its `define` to the one with its closing brace.
    pub functions: Vec<Span>,
    /// Where brackets first nest deeper than the limit.
    pub too_deep: Option<usize>,
    /// Whether a string or a definition is never closed, so that an edit may matter far from its line.
    is_ragged: bool,
}

/// Where in a function definition the scan is.
#[derive(Clone, Copy, PartialEq)]
enum ScanPosition {
    Outside,
    Header(usize),
    Body(usize),
}

impl Statements {
    pub fn new(text: &[u8], region: Span) -> Self {
        let text = &text[..region.end];
        let list = Vec::with_capacity(region.len() / 64);
        let mut statements = Self { list, ..Self::default() };
        let mut place = ScanPosition::Outside;
        let mut offset = region.start;
        while let Some(start) = next_code(text, offset) {
            if starts_definition(&text[start..]) {
                statements.is_ragged |= place != ScanPosition::Outside;
                place = ScanPosition::Header(start);
            }
            let in_body = matches!(place, ScanPosition::Body(_));
            let end = statements.scan(text, start, &mut place);
            let span = Span::new(start, end).trimmed(text);
            statements.list.push(Statement { span, in_body });
            offset = end;
        }
        statements.is_ragged |= place != ScanPosition::Outside;
        statements
    }

    /// The statements that start at `offset` or after it.
    pub fn starting_at(&self, offset: usize) -> &[Statement] {
        &self.list[self.list.partition_point(|statement| statement.span.start < offset)..]
    }

    /// The statement that holds byte `offset`.
    pub fn around(&self, offset: usize) -> Option<Span> {
        let next = self.list.partition_point(|statement| statement.span.end <= offset);
        Some(self.list.get(next)?.span).filter(|span| span.contains(offset))
    }

    /// The definition that holds byte `offset`.
    pub fn function_around(&self, offset: usize) -> Option<Span> {
        let next = self.functions.partition_point(|function| function.end <= offset);
        self.functions.get(next).copied().filter(|function| function.contains(offset))
    }

    /// Moves them through the `changes` that made `text` of `old`. None if any may have come, gone or
    /// been cut in another way.
    pub fn follow(&mut self, old: &[u8], text: &[u8], changes: &[AppliedEdit]) -> Option<()> {
        // The last change that was found in a comment, which spares searching a long line again.
        let mut last = 0;
        let mut in_comment = |change: &AppliedEdit, gap: usize| {
            let from = gap.max(std::mem::replace(&mut last, change.new.start));
            let line = memrchr(b'\n', &text[from..change.new.start]).map(|end| from + end);
            ((line.is_none() && from > gap)
                || contains(&text[line.unwrap_or(from)..change.new.start], ";"))
                && !contains(&old[change.old], "\n")
                && !contains(&text[change.new], "\n")
        };
        if self.is_ragged {
            return None;
        }
        let mut shift = Shift::new(changes);
        for function in &mut self.functions {
            *function = shift.next(*function)?.span;
        }
        let (mut shift, mut gap) = (Shift::new(changes), 0);
        for index in 0..self.list.len() {
            let defined = || starts_definition(&old[self.list[index].span.start..]);
            let Shifted { span, before, inside } = shift.next(self.list[index].span)?;
            let holds = before.iter().all(|change| in_comment(change, gap))
                && (inside.is_empty() || self.is_cut_as_before(text, index, span, defined()));
            (self.list[index].span, gap) = (holds.then_some(span)?, span.end);
        }
        shift.ahead.iter().all(|change| in_comment(change, gap)).then_some(())
    }

    /// Whether the statement with this index, which was edited, is now `span` and leaves the next as it was.
    fn is_cut_as_before(&self, text: &[u8], index: usize, span: Span, defined: bool) -> bool {
        let body = ScanPosition::Body(span.start);
        let (mut place, after) = match self.list[index].in_body {
            true => (body, body),
            false if defined => (ScanPosition::Header(span.start), body),
            false if self.function_around(span.start).is_some() => return false,
            false => (ScanPosition::Outside, ScanPosition::Outside),
        };
        let next_in_body = self.list.get(index + 1).is_some_and(|next| next.in_body);
        let mut scanned = Self::default();
        next_code(text, span.start) == Some(span.start)
            && text[span.start] != b'*'
            && starts_definition(&text[span.start..]) == defined
            && Span::new(span.start, scanned.scan(text, span.start, &mut place)).trimmed(text)
                == span
            && (place, next_in_body) == (after, after == body)
            && scanned == Self::default()
    }

    /// Returns the end of the statement that starts at `offset`.
    fn scan(&mut self, text: &[u8], mut offset: usize, place: &mut ScanPosition) -> usize {
        let mut depth = 0usize;
        while let Some(found) = find_any(&text[offset..], b"\n;\"/()[]{}<>") {
            offset += found + 1;
            match (text[offset - 1], *place) {
                (b'\n' | b';', _) => {
                    let awaits_value = text[..offset - 1].trim_ascii_end().ends_with(b"=");
                    let continues =
                        depth > 0 || awaits_value || text[offset - 1..].starts_with(b"\n*");
                    let next = continues.then(|| next_code(text, offset - 1)).flatten();
                    // A definition ends whatever an invalid statement left open.
                    match next.filter(|&next| !starts_definition(&text[next..])) {
                        Some(next) => offset = next,
                        None => return offset - 1,
                    }
                }
                (b'"', _) => match find_any(&text[offset..], b"\"") {
                    Some(end) => offset += end + 1,
                    None => self.is_ragged = true,
                },
                (b'/', _) if text[offset..].starts_with(b"*") => {
                    offset = find(&text[offset..], "*/").map_or(text.len(), |end| offset + end + 2);
                }
                (b'/', _) => {}
                (b'{', ScanPosition::Header(start))
                    if depth == 0 && opens_body(&text[start..offset - 1]) =>
                {
                    *place = ScanPosition::Body(start);
                }
                (b'}', ScanPosition::Body(start)) if depth == 0 => {
                    self.functions.push(Span::new(start, offset));
                    *place = ScanPosition::Outside;
                    return offset;
                }
                (b'(' | b'[' | b'{' | b'<', _) => {
                    depth += 1;
                    if depth > NESTING_LIMIT {
                        self.too_deep.get_or_insert(offset - 1);
                    }
                }
                _ => depth = depth.saturating_sub(1),
            }
        }
        text.len()
    }
}

/// The first byte from `offset` on that is neither white space nor in a comment.
fn next_code(text: &[u8], mut offset: usize) -> Option<usize> {
    loop {
        match &text[offset..] {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => offset += 1,
            [b';', rest @ ..] => offset += find_any(rest, b"\n")? + 2,
            [0xEF, 0xBB, 0xBF, ..] => offset += 3,
            [] => return None,
            _ => return Some(offset),
        }
    }
}

fn starts_definition(text: &[u8]) -> bool {
    matches!(
        text.strip_prefix(b"define"),
        Some([b' ' | b'\t' | b'\r' | b'\n' | b'{' | b'<' | b'[' | b'%', ..])
    )
}

/// Whether a brace after `header` opens the body, and not a struct type, a struct or metadata.
fn opens_body(header: &[u8]) -> bool {
    let Some(name) = memchr(b'@', header) else {
        return false;
    };
    let header = header[name..].trim_ascii_end();
    let mut words = header.rsplit(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let takes_constant =
        |word: Option<&[u8]>| matches!(word, Some(b"prefix" | b"prologue" | b"personality"));
    let (last, before) = (words.next(), words.next());
    let after_type = takes_constant(before) && last.is_some_and(|word| word.starts_with(b"%"));
    let after_struct_type = header.ends_with(b"}")
        && memrchr(b'{', header).is_some_and(|open| {
            takes_constant(header[..open].trim_ascii_end().rsplit(u8::is_ascii_whitespace).next())
        });
    !(header.ends_with(b"!") || takes_constant(last) || after_type || after_struct_type)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_strings_join_lines() {
        let text: &[u8] = b"; a (\n@g = global { i8, ; }\n i8 } c\"x\n;\" ; b\ndefine { i8 } @f() prefix { i8 } { i8 1 }\n{\n  ret void\n}\n";
        let statements = Statements::new(text, Span::new(0, text.len()));
        let found: Vec<_> = statements
            .list
            .iter()
            .map(|statement| (str::from_utf8(&text[statement.span]).unwrap(), statement.in_body))
            .collect();
        let expected = [
            ("@g = global { i8, ; }\n i8 } c\"x\n;\"", false),
            ("define { i8 } @f() prefix { i8 } { i8 1 }", false),
            ("{", false),
            ("ret void", true),
            ("}", true),
        ];
        assert_eq!(found, expected);
        assert!(text[statements.functions[0]].ends_with(b"void\n}"));
    }

    #[test]
    fn a_value_may_stand_on_the_line_after_its_equals_sign() {
        let text: &[u8] = b"target datalayout =\r\n\"e\"\n@g = global i8 0\n";
        let statements = Statements::new(text, Span::new(0, text.len()));
        assert_eq!(&text[statements.list[0].span], b"target datalayout =\r\n\"e\"");
    }
}
