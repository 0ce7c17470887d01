//! Takes the common indentation off a text, and puts it back on the lines that a migration changed.

use super::strings::TextEdit;
use crate::syntax::{LineIndex, Span, diff_slices, lines};
use similar::{Algorithm, DiffTag};
use std::ops::Range;

/// Pairs of a run of old lines and the run of new lines that replaces it.
pub(super) type Hunks = Vec<(Range<usize>, Range<usize>)>;

/// A text without the indentation that all its lines share, which is called its margin.
pub(super) struct DedentedText<'a> {
    original: &'a [u8],
    margin: &'a [u8],
    /// Each line of the original, and how many of its bytes are margin.
    lines: Vec<(Span, usize)>,
    /// It has the same lines as the original.
    pub text: Vec<u8>,
}

impl<'a> DedentedText<'a> {
    /// Each line may start with `prefix`, such as `> `, before its indentation. `follows_quote`
    /// says that the first line starts right after the opening quote of a string, so that it does
    /// not count for the margin.
    pub fn new(original: &'a [u8], prefix: &[u8], follows_quote: bool) -> Self {
        let mut all: Vec<Span> = lines(original, Span::new(0, original.len())).collect();
        // The blanks before a closing quote are no line.
        all.pop_if(|last| original[*last].iter().all(|byte| b" \t".contains(byte)));
        let lead = |line: Span| {
            let start = common_length(&original[line], prefix);
            let blanks =
                original[line][start..].iter().take_while(|it| b" \t".contains(it)).count();
            let (lead, rest) = original[line].split_at(start + blanks);
            (!rest.trim_ascii().is_empty()).then_some(lead)
        };
        let leads = all.iter().skip(usize::from(follows_quote)).filter_map(|&line| lead(line));
        let margin = leads.reduce(|common, lead| &common[..common_length(common, lead)]);
        let margin = margin.unwrap_or_default();
        let lines: Vec<_> =
            all.into_iter().map(|line| (line, common_length(&original[line], margin))).collect();
        let text = lines.iter().flat_map(|&(line, cut)| &original[line][cut..]).copied().collect();
        Self { original, margin, lines, text }
    }

    /// Where a place in [`Self::text`] is in the original. Both count from 0.
    pub fn offset_of(&self, line: usize, column: usize) -> usize {
        let Some(&(span, cut)) = self.lines.get(line).or(self.lines.last()) else { return 0 };
        (span.start + cut + column).min(span.end - 1)
    }

    /// The smallest changes of the original that turn [`Self::text`] into `new`.
    pub fn changes(&self, new: &[u8], hunks: &Hunks) -> Vec<TextEdit> {
        let new_lines: Vec<&[u8]> = new.split_inclusive(|&byte| byte == b'\n').collect();
        let old_line = |index: usize| &self.original[self.lines[index].0][self.lines[index].1..];
        let old_lines: Vec<&[u8]> = (0..self.lines.len()).map(old_line).collect();
        let mut changes = Vec::new();
        for (old, new) in hunks {
            let (old_run, new_run) = (&old_lines[old.clone()], &new_lines[new.clone()]);
            for operation in diff_slices(Algorithm::Myers, old_run, new_run) {
                let (tag, from, to) = operation.as_tag_tuple();
                let from = old.start + from.start..old.start + from.end;
                match tag {
                    DiffTag::Equal => {}
                    _ if from.len() == to.len() => from.zip(to).for_each(|(from, to)| {
                        self.replace(from..from + 1, &new_run[to..=to], &mut changes)
                    }),
                    _ => self.replace(from, &new_run[to], &mut changes),
                }
            }
        }
        // Adjacent changes are merged, so that a run of deleted lines can take its quotes with it.
        changes.dedup_by(|next: &mut TextEdit, last| {
            let touches = last.0.end == next.0.start && last.1.is_empty() == next.1.is_empty();
            if touches {
                last.0.end = next.0.end;
                last.1.append(&mut next.1);
            }
            touches
        });
        changes
    }

    /// Adds the changes that turn the `old` lines into the `new` ones with their margin, word by
    /// word.
    fn replace(&self, old: Range<usize>, new: &[&[u8]], changes: &mut Vec<TextEdit>) {
        let start_of = |line: usize| match self.lines.get(line) {
            Some((span, _)) => span.start,
            None => self.lines.last().map_or(0, |(span, _)| span.end),
        };
        let span = Span::new(start_of(old.start), start_of(old.end));
        let mut indented = Vec::new();
        for (index, line) in new.iter().enumerate() {
            indented.extend_from_slice(match index {
                _ if line.trim_ascii().is_empty() => self.margin.trim_ascii_end(),
                0 if !old.is_empty() && (old.start == 0 || new.len() == 1) => {
                    &self.margin[..self.lines[old.start].1]
                }
                _ => self.margin,
            });
            indented.extend_from_slice(line);
        }
        let (old_words, new_words) = (words(&self.original[span]), words(&indented));
        let mut offset = span.start;
        for operation in diff_slices(Algorithm::Myers, &old_words, &new_words) {
            let (tag, from, to) = operation.as_tag_tuple();
            let end = offset + old_words[from].iter().map(|word| word.len()).sum::<usize>();
            if tag != DiffTag::Equal {
                changes.push((Span::new(offset, end), new_words[to].concat()));
            }
            offset = end;
        }
    }
}

/// The lines that the byte ranges of `changes` touch.
pub(super) fn hunks(old: &[u8], new: &[u8], changes: &[(Range<usize>, Range<usize>)]) -> Hunks {
    let (old_lines, new_lines) = (LineIndex::new(old), LineIndex::new(new));
    let starts_line = |text: &[u8], offset: usize| offset == 0 || text[offset - 1] == b'\n';
    let count = |text: &[u8], lines: &LineIndex| {
        lines.line_of(text.len()) + usize::from(!starts_line(text, text.len()))
    };
    let (old_count, new_count) = (count(old, &old_lines), count(new, &new_lines));
    let mut hunks = Hunks::new();
    for (from, to) in changes {
        let rest = usize::from(!(starts_line(old, from.end) && starts_line(new, to.end)));
        let ends = (
            old_count.min(old_lines.line_of(from.end) + rest),
            new_count.min(new_lines.line_of(to.end) + rest),
        );
        let starts = (old_lines.line_of(from.start), new_lines.line_of(to.start));
        match hunks.last_mut() {
            Some(last) if starts.0 < last.0.end || starts.1 < last.1.end => {
                (last.0.end, last.1.end) = ends
            }
            _ => hunks.push((starts.0..ends.0, starts.1..ends.1)),
        }
    }
    hunks
}

fn common_length(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}

/// Cuts a text into words and single other bytes. The mark of an interpolation counts as a word, as
/// do the bytes of one character, so no edit splits them.
fn words(text: &[u8]) -> Vec<&[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.chunk_by(|left, right| in_word(left) && in_word(right)).collect()
}
