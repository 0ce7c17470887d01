//! A row that rewords checks. In its text, a blank stands for any blanks and `*` for a name.

use crate::syntax::{Edits, Hole, Span, is_name_byte};
use toml::Value;

pub(super) struct Phrase<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

/// Rejects the rows that [`Phrase`] cannot apply.
pub(super) fn check_rows(rows: &Value) -> Result<(), String> {
    let stars = |text: &str| text.matches('*').count();
    let mut rows = rows.as_table().into_iter().flatten();
    match rows.find(|(old, new)| stars(new.as_str().unwrap_or_default()) > stars(old)) {
        Some((old, _)) => Err(format!("the row for `{old}` has more `*` on its right side")),
        None => Ok(()),
    }
}

impl<'a> Phrase<'a> {
    /// The longest text that every match holds.
    pub fn trigger(&self) -> &'a str {
        self.old.split([' ', '*']).max_by_key(|part| part.len()).unwrap_or_default()
    }

    /// Where each byte of the old text matches from `start` on, and where the match ends.
    fn places(&self, text: &[u8], start: usize) -> Option<Vec<usize>> {
        let (old, mut places) = (self.old.as_bytes(), Vec::new());
        // The `.set` of `local.set` is no word of its own.
        let continues =
            text[..start].last().is_some_and(|&byte| is_name_byte(byte) || b"]}".contains(&byte));
        if (continues && is_name_byte(*old.first()?)) || !follow(old, text, start, &mut places) {
            return None;
        }
        places.reverse();
        let goes_on = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let is_cut =
            old.last().is_some_and(goes_on) && text.get(places[old.len()]).is_some_and(goes_on);
        (!is_cut).then_some(places)
    }

    /// Replaces what differs, so that the author's spacing before it stays.
    fn replace(&self, text: &[u8], places: &[usize], edits: &mut Edits) {
        let same =
            self.old.bytes().zip(self.new.bytes()).take_while(|(old, new)| old == new).count();
        let stars = self.old.bytes().enumerate().skip(same).filter(|&(_, byte)| byte == b'*');
        let mut names = stars.map(|(index, _)| &text[places[index]..places[index + 1]]);
        let mut new = Vec::new();
        for byte in &self.new.as_bytes()[same..] {
            new.extend(if *byte == b'*' {
                names.next().unwrap_or_default()
            } else {
                std::slice::from_ref(byte)
            });
        }
        edits.replace(Span::new(places[same], places[self.old.len()]), new);
    }
}

/// Whether `old` matches at `offset`. If so, `places` gets the place of each of its bytes, last first.
fn follow(old: &[u8], text: &[u8], offset: usize, places: &mut Vec<usize>) -> bool {
    let blanks = text[offset..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let longer = |&end: &usize| {
        let byte = text.get(end).is_some_and(|&byte| is_name_byte(byte)).then_some(end + 1);
        byte.or_else(|| Some(Hole::at(text, end, text.len())?.span.end))
    };
    let matches = match old {
        [] => true,
        [b' ', rest @ ..] => blanks > 0 && follow(rest, text, offset + blanks, places),
        // At the end of a row, it takes a whole name, whose start a regex must not hide.
        [b'*'] if text[offset..].starts_with(b"{{") => false,
        [b'*'] => {
            let end = std::iter::successors(longer(&offset), longer).take(LONGEST_NAME).last();
            end.is_some_and(|end| follow(&[], text, end, places))
        }
        [b'*', rest @ ..] => std::iter::successors(Some(offset), longer)
            .take(LONGEST_NAME)
            .any(|end| follow(rest, text, end, places)),
        [byte, rest @ ..] => {
            text.get(offset) == Some(byte) && follow(rest, text, offset + 1, places)
        }
    };
    places.extend(matches.then_some(offset));
    matches
}

/// Keeps the time for a row with several stars in bounds.
const LONGEST_NAME: usize = 256;

/// Applies `rows` to a pattern, outside its holes. Of two that match, the longer wins.
/// Returns the index of the last row that did.
pub(super) fn reword(
    rows: &[Phrase],
    text: &[u8],
    pattern: Span,
    edits: &mut Edits,
) -> Option<usize> {
    let (text, mut offset, mut last) = (&text[..pattern.end], pattern.start, None);
    while offset < text.len() {
        let matches = rows
            .iter()
            .enumerate()
            .filter_map(|(index, row)| Some((index, row.places(text, offset)?)));
        offset = match matches.max_by_key(|(_, places)| places.last().copied()) {
            Some((index, places)) => {
                rows[index].replace(text, &places, edits);
                last = Some(index);
                places[places.len() - 1].max(offset + 1)
            }
            None => Hole::at(text, offset, text.len()).map_or(offset + 1, |hole| hole.span.end),
        };
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_carry_over_and_words_stay_whole() {
        let rows = [("ld*.u8", "ld*.b8"), (".set *, ", "* = "), ("align *, 9", "align *")];
        let rows = rows.map(|(old, new)| Phrase { old, new });
        for (old, new) in [
            ("ld.u8 ld.v2{{.*}}.u8", "ld.b8 ld.v2{{.*}}.b8"),
            ("old.u8 ld.u80 {{ld.u8}}", "old.u8 ld.u80 {{ld.u8}}"),
            (".set\t[[A:.*]],  b", "[[A:.*]] = b"),
            ("local.set 1, 2", "local.set 1, 2"),
            ("align\t4, 9", "align\t4"),
        ] {
            let (whole, mut edits) = (Span::new(0, old.len()), Edits::new());
            reword(&rows, old.as_bytes(), whole, &mut edits);
            assert_eq!(String::from_utf8(edits.render(old.as_bytes(), whole)).unwrap(), new);
        }
    }
}
