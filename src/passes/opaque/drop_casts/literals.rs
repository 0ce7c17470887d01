//! The names and numbers that checks spell out, where others use a variable.

use super::follow::Line;
use crate::document::{Document, update_script};
use crate::ir::Fate;
use crate::syntax::{Hole, Kind, Span, any_place, number};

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
        let is_number = number(&as_local(&tokens.source()[span])[1..]).is_some();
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
        None => number(text[result].strip_prefix(b"%")?),
    }
}

/// `%3` for the label `3:`, and a `%name` as it is.
pub(super) fn as_local(name: &[u8]) -> Vec<u8> {
    name.strip_suffix(b":").map_or_else(|| name.to_vec(), |label| [b"%", label].concat())
}

/// What to write for a literal name or label of `line`, if it changes, with the dropped check that
/// caused that. `gone` has the numbers of the dropped results, in order, each with its check.
pub(super) fn respelled(
    written: &[u8],
    line: Line,
    gone: &[(usize, usize)],
) -> Option<(Vec<u8>, Option<usize>)> {
    let name = as_local(written);
    let (new, cause) =
        match (line.renames.and_then(|renames| renames.get(&name)), number(&name[1..])) {
            (_, Some(old)) if !line.has_input_numbers || line.renames.is_none() => {
                let below = gone.partition_point(|&(number, _)| number < old);
                let &(_, cause) = gone[..below].last()?;
                (format!("%{}", old.saturating_sub(below)).into_bytes(), Some(cause))
            }
            (Some(Fate::Renumbered(new)), _) => (format!("%{new}").into_bytes(), None),
            (Some(Fate::Replaced(value)), _) => (value.clone(), None),
            _ => return None,
        };
    Some((if written.ends_with(b":") { [&new[1..], b":"].concat() } else { new }, cause))
}
