//! Puts a placeholder for each value that a program interpolates into IR, so that passes read
//! ordinary text.
//!
//! A placeholder is a number that the text does not hold, spelled as a name where IR needs one:
//! `load {ty}, {ty}* %p` becomes `load %h5171000, %h5171000* %p`. A result is certain if it is the
//! same under two choices of numbers, and if the program can still supply its values.

use super::strings::{Interpolation, MARK, MOST_INTERPOLATIONS, marked_interpolation};
use crate::syntax::{contains, is_name_byte, is_type_keyword};
use bstr::ByteSlice;

/// A number is a stem of four digits and an index of three. It must be a valid width of an integer.
const STEMS: std::ops::Range<usize> = 5171..8300;

/// A text with placeholders, and what is needed to take them out again.
pub(super) struct Placeholders<'a> {
    stem: String,
    /// For each placeholder: the mark of its interpolation, and what it has before and after its
    /// number.
    list: Vec<(&'a [u8], &'static str, &'static str)>,
    pub text: Vec<u8>,
}

/// The mark of an interpolation, with the text on both sides of it.
struct PlacedInterpolation<'a> {
    number: usize,
    before: &'a [u8],
    marked: &'a [u8],
    after: &'a [u8],
}

fn places<'a>(
    text: &'a [u8],
    interpolations: &'a [Interpolation],
) -> impl Iterator<Item = PlacedInterpolation<'a>> {
    text.find_iter(MARK).filter_map(move |at| {
        let (number, length) =
            marked_interpolation(&text[at..]).filter(|it| it.0 < interpolations.len())?;
        let (marked, after) = text[at..].split_at(length);
        Some(PlacedInterpolation { number, before: &text[..at], marked, after })
    })
}

/// The name that ends `text`, with its sigil and any interpolations in it.
fn last_word(text: &[u8]) -> &[u8] {
    let length = text.iter().rev().take(200).take_while(|&&it| is_name_byte(it) || !it.is_ascii());
    let start = text.len() - length.count();
    &text[start - usize::from(matches!(text[..start], [.., b'%' | b'@' | b'!' | b'#']))..]
}

impl<'a> Placeholders<'a> {
    /// Each `choice` gives other numbers. None if there are too many interpolations.
    pub fn new(text: &'a [u8], interpolations: &'a [Interpolation], choice: usize) -> Option<Self> {
        let stems = STEMS.step_by(97).map(|stem| stem.to_string());
        let stem =
            stems.filter(|stem| interpolations.is_empty() || !contains(text, stem)).nth(choice)?;
        let mut this = Self { stem, list: Vec::new(), text: Vec::new() };
        let mut copied = 0;
        for place in places(text, interpolations) {
            let (before, after) = affixes(&place);
            let entry = (place.marked, before, after);
            let known = this.list.iter().position(|it| *it == entry);
            let index = known
                .filter(|_| !interpolations[place.number].is_positional)
                .unwrap_or_else(|| {
                    this.list.push(entry);
                    this.list.len() - 1
                });
            if index >= MOST_INTERPOLATIONS {
                return None;
            }
            this.text.extend(&place.before[copied..]);
            this.text.extend(format!("{before}{}{index:03}{after}", this.stem).bytes());
            copied = text.len() - place.after.len();
        }
        this.text.extend(&text[copied..]);
        Some(this)
    }

    /// `text` with the marks in place of the placeholders, and the index of each. None if a pass
    /// has cut one in two.
    fn restored(&self, mut text: &[u8]) -> Option<(Vec<u8>, Vec<usize>)> {
        let (mut restored, mut indices) = (Vec::new(), Vec::new());
        while let Some(at) = text.find(&self.stem).filter(|_| !self.list.is_empty()) {
            let end = at + self.stem.len() + 3;
            let index: usize = text.get(end - 3..end)?.to_str().ok()?.parse().ok()?;
            let (marked, before, after) = self.list.get(index)?;
            restored.extend(text[..at].strip_suffix(before.as_bytes())?);
            restored.extend(*marked);
            indices.push(index);
            text = text[end..].strip_prefix(after.as_bytes())?;
        }
        restored.extend(text);
        Some((restored, indices))
    }

    /// The migrated text with its interpolations, or why the program could no longer fill them.
    pub fn restore(
        &self,
        new: &[u8],
        interpolations: &[Interpolation],
    ) -> Result<Vec<u8>, &'static str> {
        let (restored, indices) = self.restored(new).ok_or("a pass would cut a value in two")?;
        let interpolation =
            |index: usize| marked_interpolation(self.list[index].0).map(|it| &interpolations[it.0]);
        let is_positional =
            |index: &usize| interpolation(*index).is_some_and(|it| it.is_positional);
        let positional = (0..self.list.len()).filter(is_positional);
        let is_lost = |index: usize| {
            interpolation(index).is_some_and(|it| !it.is_optional)
                && !indices.iter().any(|&kept| self.list[kept].0 == self.list[index].0)
        };
        if !indices.iter().copied().filter(is_positional).eq(positional)
            || (0..self.list.len()).any(is_lost)
        {
            return Err("the code around the string would have to pass other values");
        }
        Ok(restored)
    }

    /// Whether a line has a placeholder.
    pub fn are_in(&self, line: &str) -> bool {
        !self.list.is_empty() && line.contains(&self.stem)
    }

    /// A finding's message, with the program's own words for its interpolations.
    pub fn reword(&self, message: &str, interpolations: &[Interpolation]) -> String {
        let mut message = message.to_owned();
        for (index, (marked, before, _)) in self.list.iter().enumerate() {
            let source =
                marked_interpolation(marked).map_or(&[][..], |it| &interpolations[it.0].source);
            let placeholder = format!("{before}{}{index:03}", self.stem);
            message = message.replace(&placeholder, &source.to_str_lossy());
        }
        message
    }
}

/// Whether a token is a placeholder for a type or a value.
pub(super) fn is_placeholder(token: &[u8]) -> bool {
    token.strip_prefix(b"%h").is_some_and(|it| it.len() == 7 && it.iter().all(u8::is_ascii_digit))
}

/// What to write before and after a placeholder's number, so that it is valid IR in its place.
fn affixes(place: &PlacedInterpolation) -> (&'static str, &'static str) {
    let word = last_word(place.before);
    let counts = place.after.starts_with(b" x ")
        || ["align ", "addrspace(", "dereferenceable(", "dereferenceable_or_null("]
            .iter()
            .any(|keyword| place.before.ends_with_str(keyword));
    let part = word.rsplit_str(".").next().unwrap_or_default();
    let follows_space = matches!(part, [.., b'p', b'0'..=b'9'])
        || part.starts_with(b"p") && part.ends_with(b"\xf9");
    let starts_line = matches!(place.before, [] | [.., b'\n']);
    match word {
        b"%" | b"@" => ("h", ""),
        // The pointee in an intrinsic's name.
        _ if word.starts_with(b"@llvm.") && follows_space => ("i", ""),
        // Whole lines, or indentation, that the program puts before this line.
        b"" if starts_line && place.after.first().is_some_and(u8::is_ascii_alphabetic) => {
            ("%h", " ")
        }
        b"" if !counts && !is_integer_in_expression(place.before) => ("%h", ""),
        _ => ("", ""),
    }
}

/// Whether `before` ends with an integer type within a constant expression, where no name may
/// stand.
fn is_integer_in_expression(before: &[u8]) -> bool {
    let mut depth = 0;
    let open = before.iter().rev().take(400).take_while(|&&byte| byte != b'\n').position(|&byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth < 0
    });
    matches!(last_word(before.trim_ascii_end()), [b'i', b'0'..=b'9', ..])
        && open.is_some_and(|open| before[..before.len() - open].ends_with(b" ("))
}

/// Whether an interpolation beside a `*` may hold an address space or more stars, which `ptr` would
/// lose.
pub(super) fn may_hide_part_of_pointer(text: &[u8], interpolations: &[Interpolation]) -> bool {
    let precedes_star =
        |place: &PlacedInterpolation| place.after.trim_ascii_start().starts_with(b"*");
    let follows_type = |place: &PlacedInterpolation| {
        let before = place.before.trim_ascii_end();
        let word = last_word(before);
        is_type_keyword(word)
            || word.starts_with(b"%")
            || matches!(before, [.., b'*' | b'>' | b']' | b'}' | b')' | b'"' | 0xf9])
    };
    let mut is_whole_type = vec![false; interpolations.len()];
    for place in places(text, interpolations).filter(|it| !precedes_star(it)) {
        is_whole_type[place.number] |= last_word(place.before).is_empty();
    }
    places(text, interpolations).any(|place| {
        let ends_name = matches!(last_word(place.before), b"i" | b"%" | [b'%', .., b'.' | b'_']);
        let is_pointee = is_whole_type[place.number] && !follows_type(&place);
        place.before.ends_with(b"*") && !place.before.ends_with(b".*")
            || precedes_star(&place) && !ends_name && !is_pointee
    })
}
