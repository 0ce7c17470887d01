//! Writes changes of a string's text into its source, in the manner of the source around them.

use super::{DecodedString, Escapes, FieldSyntax, JoinedString, marked_interpolation};
use crate::syntax::{Edits, Span, contains};

/// New bytes for a span.
pub(in crate::hosts) type TextEdit = (Span, Vec<u8>);

impl JoinedString<'_> {
    /// The edits of the source that make the sorted `changes` to its text. Nothing, if the result
    /// would not read back as the changed text, as when a raw string would have to hold its own
    /// closer.
    pub(in crate::hosts) fn encode(
        &self,
        decoded: &DecodedString,
        changes: &[TextEdit],
    ) -> Option<Vec<TextEdit>> {
        let wanted = apply(&decoded.text, Span::new(0, decoded.text.len()), changes);
        [false, true].into_iter().find_map(|is_cautious| {
            let writer = LiteralWriter::new(self, decoded, is_cautious);
            let mut edits = Vec::new();
            changes.iter().for_each(|(old, new)| writer.write(*old, new, &mut edits));
            let source = apply(self.source, self.span(), &edits);
            let again = self
                .read_again(&source)?
                .decode_as(decoded.template, decoded.interpolations.clone());
            (again.text == wanted).then_some(edits)
        })
    }
}

fn apply(text: &[u8], region: Span, replacements: &[TextEdit]) -> Vec<u8> {
    let mut edits = Edits::new();
    replacements.iter().for_each(|(span, new)| edits.replace(*span, new));
    edits.render(text, region)
}

/// Turns edits of a string's text into edits of its source.
struct LiteralWriter<'a> {
    group: &'a JoinedString<'a>,
    decoded: &'a DecodedString,
    /// The source between two lines of text, such as a closing quote, a line end and an opening
    /// quote. Each comes with the index of the part before it.
    breaks: Vec<(usize, Span)>,
    /// Whether to escape every quote, and to start no new line of source.
    is_cautious: bool,
}

impl<'a> LiteralWriter<'a> {
    fn new(group: &'a JoinedString, decoded: &'a DecodedString, is_cautious: bool) -> Self {
        let mut writer = Self { group, decoded, breaks: Vec::new(), is_cautious };
        for (index, [before, after]) in decoded.parts.array_windows().enumerate() {
            let gap = Span::new(before.source.end, after.source.start);
            let has_comment =
                ["//", "/*", "/+", "#"].iter().any(|it| contains(&group.source[gap], it));
            if decoded.text[..after.start].ends_with(b"\n")
                && contains(&group.source[gap], "\n")
                && writer.opener_at(gap.start) == writer.opener_at(gap.end)
                && !has_comment
            {
                writer.breaks.push((index, gap));
            }
        }
        writer
    }

    /// The index of the literal whose content holds this place in the source, or ends there.
    fn literal_at(&self, offset: usize) -> usize {
        self.group.literals.partition_point(|it| it.content.start <= offset).saturating_sub(1)
    }

    fn opener_at(&self, offset: usize) -> &[u8] {
        self.group.literals[self.literal_at(offset)].opener(self.group.source)
    }

    /// The source between this part and the next, if a line ends there.
    fn break_after(&self, part: usize) -> Option<Span> {
        let found = self.breaks.binary_search_by_key(&part, |(index, _)| *index).ok()?;
        Some(self.breaks[found].1).filter(|_| !self.is_cautious)
    }

    /// The source of those bytes of a part that lie in `span` of the text.
    fn source_of(&self, index: usize, span: Span) -> Span {
        let (part, own) = (self.decoded.parts[index], self.decoded.span_of(index));
        let moved =
            |offset: usize| part.source.start + offset.clamp(own.start, own.end) - own.start;
        if part.is_verbatim { Span::new(moved(span.start), moved(span.end)) } else { part.source }
    }

    /// Adds the edits of the source that replace `old` of the text with `new`.
    fn write(&self, old: Span, new: &[u8], edits: &mut Vec<TextEdit>) {
        let (decoded, text) = (self.decoded, &self.decoded.text[..]);
        let starts_line = |offset: usize| offset == 0 || text[offset - 1] == b'\n';
        let first = decoded.part_at(old.start);
        let place = if !old.is_empty() || starts_line(old.start) && old.start < text.len() {
            self.source_of(first, old).start
        } else {
            self.source_of(decoded.part_at(old.start - 1), old).end
        };
        if !old.is_empty() {
            let last = decoded.part_at(old.end - 1);
            // A line that goes takes its quotes with it.
            let takes_lines = new.is_empty() && starts_line(old.start) && starts_line(old.end);
            if takes_lines && old.end == text.len() && decoded.parts[first].start == old.start {
                let before = first.checked_sub(1).and_then(|before| self.break_after(before));
                edits.extend(before.map(|gap| (gap, Vec::new())));
            }
            for index in first..=last {
                edits.push((self.source_of(index, old), Vec::new()));
                let is_inside =
                    index < last || !new.ends_with(b"\n") && decoded.span_of(last).end == old.end;
                edits.extend(
                    self.break_after(index).filter(|_| is_inside).map(|it| (it, Vec::new())),
                );
            }
        }
        if new.is_empty() {
            return;
        }
        let nearest = self.breaks.partition_point(|(index, _)| *index < first);
        let line_break = (self.breaks.iter().skip(nearest.saturating_sub(1)).take(2))
            .rfind(|(_, gap)| {
                !self.is_cautious && self.opener_at(gap.start) == self.opener_at(place)
            })
            .map_or(&b""[..], |(_, gap)| &self.group.source[*gap]);
        let mut written = Vec::new();
        if old.start == text.len() && starts_line(old.start) {
            written.extend(line_break);
        }
        let keeps_break = old.end == text.len() || !old.is_empty() && starts_line(old.end);
        let mut lines = new.split_inclusive(|&byte| byte == b'\n').peekable();
        while let Some(line) = lines.next() {
            self.escape(line, old.start, place, &mut written);
            if line.ends_with(b"\n") && (lines.peek().is_some() || !keeps_break) {
                written.extend(line_break);
            }
        }
        edits.push((Span::at(place), written));
    }

    /// Spells `new` for a `place` in the source, which stands for `offset` of the text.
    fn escape(&self, mut new: &[u8], offset: usize, place: usize, written: &mut Vec<u8>) {
        let index = self.literal_at(place);
        let (literal, fields) =
            (self.group.literals[index], self.group.fields(index, self.decoded.template));
        let has_escapes = !matches!(literal.escapes, Escapes::None | Escapes::BeforeQuotes);
        let closer = &self.group.source[literal.content.end..literal.whole.end];
        let needs_escape = |byte: u8| {
            closer.first() == Some(&byte) && (self.is_cautious || closer.get(1) != Some(&byte))
        };
        let escapes_lines =
            || has_escapes && !(literal.spans_lines && self.has_real_line_end_near(offset));
        while let [byte, rest @ ..] = new {
            let interpolation = marked_interpolation(new)
                .and_then(|it| Some((self.decoded.interpolations.get(it.0)?, it.1)));
            if let Some((interpolation, length)) = interpolation {
                written.extend(&interpolation.source);
                new = &new[length..];
                continue;
            }
            match (byte, fields) {
                (b'\n', _) if escapes_lines() => written.extend(b"\\n"),
                (b'\r', _) if escapes_lines() => written.extend(b"\\r"),
                (b'\t', _) if escapes_lines() => written.extend(b"\\t"),
                (b'\\', _) if has_escapes => written.extend(b"\\\\"),
                (b'$', _) if literal.fields == FieldSyntax::Dollar => written.extend(b"\\$"),
                (b'{' | b'}', FieldSyntax::Braces | FieldSyntax::Expressions)
                | (b'{', FieldSyntax::OpeningBraces)
                | (b'%', FieldSyntax::Percent) => written.extend([byte, byte]),
                _ if literal.escapes != Escapes::None && needs_escape(*byte) => {
                    written.extend([b'\\', *byte])
                }
                _ => written.push(*byte),
            }
            new = rest;
        }
    }

    /// Whether the nearest line end is written as a real one, and not as `\n`.
    fn has_real_line_end_near(&self, offset: usize) -> bool {
        let text = &self.decoded.text;
        let next = memchr::memchr(b'\n', &text[offset..]).map(|found| offset + found);
        next.or_else(|| memchr::memrchr(b'\n', text))
            .is_some_and(|end| self.decoded.parts[self.decoded.part_at(end)].is_verbatim)
    }
}
