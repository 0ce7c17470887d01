//! Reads and renumbers the names that checks spell out, such as `%call`, `%3` and the label `3:`.

use super::aliases::CheckDecision;
use crate::checks::{Directive, Suffix};
use crate::document::{Document, update_script};
use crate::ir::Fate;
use crate::syntax::{Hole, Kind, Span, any_place, contains, find, number};

/// The `%name`s and numbered labels that the directive with this index spells out as values.
pub(super) fn literal_names(document: &Document, index: usize, has_registers: bool) -> Vec<Span> {
    let piece = document.check_piece(index);
    let pattern = &document.text()[piece.span];
    let has_local = any_place(pattern, "%", |sigil| {
        !matches!(pattern[sigil + 1..], [b'.', b'*' | b'+', ..] | [b'[' | b'{', ..])
    });
    if !has_local && !pattern.first().is_some_and(u8::is_ascii_digit) {
        return Vec::new();
    }
    let tokens = document.tokens(&piece);
    let is_type = |index: usize| {
        tokens.is_any(index.wrapping_sub(1), &["getelementptr", "inbounds", "alloca", "load"])
            || tokens.is(index + 2, "type")
            || (tokens.kind(index + 1) == Kind::Local && !tokens.is_joined(index + 1))
    };
    let name = |index: usize| {
        let (span, text) = (tokens.span(index), tokens.text(index));
        // A wildcard after a name more often hides what follows it than part of it.
        let hole = memchr::memchr2(b'{', b'[', text).filter(|_| !text.starts_with(b"%\""));
        let span = match hole
            .map(|hole| (hole, Hole::at(tokens.source(), span.start + hole, span.end)))
        {
            Some((length @ 2.., Some(hole))) if Hole::is_wildcard(&tokens.source()[hole.span]) => {
                Span::new(span.start, span.start + length)
            }
            Some(_) => return None,
            None => span,
        };
        let is_number = is_number(&as_local(&tokens.source()[span]));
        let is_value = match tokens.kind(index) {
            Kind::Local => !is_type(index),
            kind => kind == Kind::Label && index == 0 && is_number,
        };
        (is_value && !(is_number && has_registers)).then_some(span)
    };
    (0..tokens.len())
        .filter(|&index| matches!(tokens.kind(index), Kind::Local | Kind::Label))
        .filter_map(name)
        .collect()
}

/// The number of a check's result: that of `%3`, or of the `[[TMP3:%.*]]` that LLVM's update scripts write for it.
pub(super) fn number_of(document: &Document, result: Span) -> Option<usize> {
    let text = document.text();
    match Hole::at(text, result.start, result.end) {
        Some(hole) => {
            number(text[hole.name?].strip_prefix(b"TMP")?).filter(|_| update_script(text).is_some())
        }
        None => number(as_local(&text[result]).strip_prefix(b"%")?),
    }
}

/// Whether a check's result has a number for a name, be that shown or not.
pub(super) fn is_unnamed(document: &Document, result: Span) -> bool {
    let written = &document.text()[result];
    number_of(document, result).is_some()
        || ["%[[#", "%[0-9]", "%{{[0-9]"].iter().any(|digits| contains(written, digits))
        || (written.starts_with(b"%[[") && contains(written, ":[0-9]"))
}

/// The value or the block that a check introduces.
pub(super) fn result(text: &[u8], directive: &Directive) -> Option<Span> {
    let (Span { start, end }, pattern) = (directive.pattern, &text[directive.pattern]);
    let length = find(pattern, " ").unwrap_or(pattern.len());
    let introduces = pattern[..length].ends_with(b":")
        || text[start + length..end].trim_ascii_start().starts_with(b"=");
    (introduces && directive.suffix != Suffix::Not).then(|| Span::new(start, start + length))
}

/// Whether a pattern spells out the number of a block, as `7:` and `label %7` do.
pub(super) fn has_numbered_label(pattern: &[u8]) -> bool {
    let pattern = pattern.strip_prefix(b"{{^}}").unwrap_or(pattern);
    let digits = pattern.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_numbered = |at: usize| pattern.get(at + "label %".len()).is_some_and(u8::is_ascii_digit);
    (digits > 0 && pattern.get(digits) == Some(&b':')) || any_place(pattern, "label %", is_numbered)
}

pub(super) fn is_number(local: &[u8]) -> bool {
    number(&local[1..]).is_some()
}

/// The numbers of a function's dropped results, each with the binding that it counts from, if
/// any, and with its check.
#[derive(Default)]
pub(super) struct DroppedNumbers(Vec<(Option<usize>, usize, usize)>);

impl DroppedNumbers {
    pub fn add(&mut self, base: Option<usize>, number: usize, check: usize) {
        self.0.push((base, number, check));
    }

    pub fn sort(&mut self) {
        self.0.sort_unstable();
    }

    /// The new value of a number, if a dropped result had a lower one, and the check of that
    /// result. The list must be sorted.
    pub fn close_up(&self, base: Option<usize>, number: usize) -> Option<(usize, usize)> {
        let before = |number| {
            self.0.partition_point(|dropped_numbers| {
                (dropped_numbers.0, dropped_numbers.1) < (base, number)
            })
        };
        let below = &self.0[before(0)..before(number)];
        Some((number.saturating_sub(below.len()), below.last()?.2))
    }
}

/// `%3` for the label `3:`, and a `%name` as it is.
pub(super) fn as_local(name: &[u8]) -> Vec<u8> {
    name.strip_suffix(b":").map_or_else(|| name.to_vec(), |label| [b"%", label].concat())
}

/// What to write for a literal name or label of `line`, if it changes, with the dropped check that
/// caused that.
pub(super) fn respelled(
    written: &[u8],
    line: CheckDecision,
    dropped_numbers: &DroppedNumbers,
) -> Option<(Vec<u8>, Option<usize>)> {
    let name = as_local(written);
    let (new, cause) =
        match (line.renames.and_then(|renames| renames.get(&name)), number(&name[1..])) {
            (_, Some(old)) if !line.has_input_numbers || line.renames.is_none() => {
                let (new, cause) = dropped_numbers.close_up(None, old)?;
                (format!("%{new}").into_bytes(), Some(cause))
            }
            (Some(Fate::Renumbered(new)), _) => (format!("%{new}").into_bytes(), None),
            (Some(Fate::Replaced(value)), _) => (value.clone(), None),
            _ => return None,
        };
    Some((if written.ends_with(b":") { [&new[1..], b":"].concat() } else { new }, cause))
}
