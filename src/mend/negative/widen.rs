//! Widens the pattern of a `-NOT`, so that it matches both the old and the new spelling.

use bstr::ByteSlice;

use crate::checks::{PartKind, Pattern};
use crate::ir::Opcode;
use crate::mend::causes::{Insertion, InsertionAnchor, SpellingChange, has_word, may_be_modifier};
use crate::syntax::vocabulary::{is_flag, is_predicate};
use crate::syntax::{Edits, Hole, Span, as_regex, is_name_byte, is_type_keyword};

/// A name with its sigil, a hole, or one byte of punctuation.
#[derive(Clone, Copy)]
pub(super) struct PatternToken {
    pub span: Span,
    pub is_hole: bool,
}

pub(super) fn tokens(pattern: &[u8]) -> Vec<PatternToken> {
    let whole = Span::new(0, pattern.len());
    let parsed = Pattern::of(pattern).unwrap_or_else(|_| Pattern::literal(pattern, whole));
    let mut tokens = Vec::new();
    for part in &parsed.parts {
        if !matches!(part.kind, PartKind::Literal) {
            tokens.push(PatternToken { span: part.span, is_hole: true });
            continue;
        }
        let mut start = part.span.start;
        while start < part.span.end {
            let (first, rest) = (pattern[start], &pattern[start + 1..part.span.end]);
            let starts_a_name = is_name_byte(first) || b"%@!#^".contains(&first);
            let length =
                rest.iter().take_while(|&&byte| starts_a_name && is_name_byte(byte)).count();
            let span = Span::new(start, start + 1 + length);
            tokens.extend(
                (!first.is_ascii_whitespace()).then_some(PatternToken { span, is_hole: false }),
            );
            start = span.end;
        }
    }
    tokens
}

/// Nothing, if the change has no bearing on the pattern. The error says why no edit helps.
pub(super) fn widened(pattern: &[u8], change: &SpellingChange) -> Result<Option<Vec<u8>>, String> {
    let edits = match change {
        SpellingChange::Inserted(insertion) => allow_modifier(pattern, insertion)?,
        SpellingChange::Removed { operation, text } => make_optional(pattern, operation, text),
        SpellingChange::Replaced { stem, old, new } => allow_both(pattern, stem, old, new)?,
        SpellingChange::Rearranged(texts) => {
            let has = |text: &Vec<u8>| match text.last() {
                Some(&last) if is_name_byte(last) => has_word(pattern, text),
                _ => pattern.contains_str(text),
            };
            if texts.iter().all(has) {
                let first = texts[0].as_bstr();
                return Err(format!(
                    "this `-NOT` spells out `{first}` in a form that is now printed otherwise"
                ));
            }
            Edits::new()
        }
    };
    // Two optional words in a row share one regex.
    let render =
        |edits: Edits| edits.render(pattern, Span::new(0, pattern.len())).replace(")?}}{{(", ")?(");
    Ok((!edits.is_empty()).then(|| render(edits)))
}

fn allow_modifier(pattern: &[u8], insertion: &Insertion) -> Result<Edits, String> {
    let (tokens, mut edits) = (tokens(pattern), Edits::new());
    let text = |index: usize| tokens.get(index).map_or(&b""[..], |token| &pattern[token.span]);
    let operation = (0..tokens.len()).find(|&index| text(index) == insertion.operation);
    let is_no_call = |index| Opcode::of(text(index)).is_some_and(|it| !it.is_call());
    let may_be_argument = insertion.is_of_an_argument && !(0..tokens.len()).any(is_no_call);
    if operation.is_none() && !may_be_argument || has_word(pattern, &insertion.key) {
        return Ok(edits);
    }
    let is_wildcard = |index: usize| tokens[index].is_hole && Hole::is_wildcard(text(index));
    let is_modifier = |index: usize| may_be_modifier(text(index)) || text(index).ends_with(b")?}}");
    let is_among =
        |index: usize, keys: &[Vec<u8>]| keys.iter().any(|key| has_word(text(index), key));
    for next in 1..tokens.len() {
        let fits = match &insertion.anchor {
            InsertionAnchor::After(word) => {
                let is_anchor = |index: usize| {
                    let is_type = (is_type_keyword(text(index)) || text(index) == b">")
                        && (text(index) == b"ptr") == (word == b"ptr");
                    // The type of a result stands before the callee.
                    let is_callee = text(next).starts_with(b"@") && text(next + 1) == b"(";
                    match insertion.is_of_an_argument {
                        true => {
                            is_type && !is_callee && text(index) != b"void" && text(next) != b">"
                        }
                        false => text(index) == word,
                    }
                };
                // Assembly has instructions of the same names, as in `or a0, a1`.
                let is_ir = |word: &[u8]| {
                    is_flag(word)
                        || is_type_keyword(word)
                        || is_predicate(word)
                        || word.first().is_some_and(|byte| b"<[{%(".contains(byte))
                };
                (0..next).rev().find(|&it| is_anchor(it) || !is_modifier(it)).is_some_and(is_anchor)
                    && (Opcode::of(word).is_none_or(Opcode::is_call) || is_ir(text(next)))
            }
            InsertionAnchor::Before(word) => {
                let is_next = text(next) == word || word.is_empty() && text(next) == b"{{$}}";
                // An entry of a dictionary may stand among others.
                let is_dictionary = insertion.text.is_none() && text(next) == b"}";
                operation.is_some_and(|it| it <= next)
                    && (is_next || is_dictionary || is_among(next, &insertion.neighbours[1]))
            }
        };
        let is_out_of_order = is_among(next, &insertion.neighbours[0])
            || is_among(next - 1, &insertion.neighbours[1]);
        if !fits || is_out_of_order || is_wildcard(next - 1) || is_wildcard(next) {
            continue;
        }
        let Some(modifier) = &insertion.text else {
            let key = insertion.key.as_bstr();
            return Err(format!("this `-NOT` would miss a line that has gained `{key}`"));
        };
        let words = tokens_as_regex(modifier);
        let is_joined = tokens[next - 1].span.end == tokens[next].span.start;
        let optional = match is_joined && !text(next - 1).ends_with(b" )?}}") {
            true if !matches!(text(next), b"," | b")" | b"{{$}}") => continue,
            true => [b"{{( ", &words[..], b")?}}"].concat(),
            false => [b"{{(", &words[..], b" )?}}"].concat(),
        };
        edits.insert(tokens[next].span.start, optional);
    }
    Ok(edits)
}

/// A regex for a modifier, in which each `0` stands for any number.
fn tokens_as_regex(modifier: &[u8]) -> Vec<u8> {
    let (mut regex, mut end) = (Vec::new(), 0);
    for number in tokens(modifier).iter().filter(|token| modifier[token.span] == *b"0") {
        regex.extend(as_regex(&modifier[end..number.span.start]));
        regex.extend(b"-?[0-9]+");
        end = number.span.end;
    }
    regex.extend(as_regex(&modifier[end..]));
    regex
}

/// The places where literal text of a pattern has `text`, and not as a part of a longer word.
fn literal_places(pattern: &[u8], text: &[u8]) -> Vec<Span> {
    let holes: Vec<Span> =
        tokens(pattern).iter().filter(|it| it.is_hole).map(|it| it.span).collect();
    let is_letter =
        |byte: Option<&u8>| byte.is_some_and(|&it| it.is_ascii_alphanumeric() || it == b'_');
    let places = pattern.find_iter(text).map(|start| Span::new(start, start + text.len()));
    let is_whole = |place: &Span| {
        let before = pattern[..place.start].last();
        let is_continued = is_letter(before) || matches!(before, Some(b'%' | b'@'));
        !(is_letter(text.first()) && is_continued
            || is_letter(text.last()) && is_letter(pattern.get(place.end)))
    };
    let is_literal =
        |place: &Span| !holes.iter().any(|it| it.start < place.end && place.start < it.end);
    places.filter(is_whole).filter(is_literal).collect()
}

fn make_optional(pattern: &[u8], operation: &[u8], modifier: &[u8]) -> Edits {
    let mut edits = Edits::new();
    for place in
        literal_places(pattern, modifier).into_iter().filter(|_| has_word(pattern, operation))
    {
        let has_blank = pattern.get(place.end) == Some(&b' ');
        // At the end of a pattern, a flag is what the check is about.
        if has_blank || modifier.starts_with(b"@") {
            let span =
                Span::new(place.start, place.end + usize::from(has_blank && modifier[0] != b'@'));
            edits.replace(span, [b"{{(", &as_regex(&pattern[span])[..], b")?}}"].concat());
        }
    }
    edits
}

fn allow_both(pattern: &[u8], stem: &[u8], old: &[u8], new: &[u8]) -> Result<Edits, String> {
    let mut edits = Edits::new();
    if !pattern.contains_str(stem) || pattern.contains_str(as_regex(new)) && !old.contains_str(new)
    {
        return Ok(edits);
    }
    let regexes = tokens(pattern).into_iter().filter(|it| it.is_hole).map(|it| &pattern[it.span]);
    let mut regexes = regexes.filter(|hole| hole.starts_with(b"{{"));
    let bare = old.strip_prefix(b"@").unwrap_or(old);
    if regexes.any(|regex| regex.contains_str(bare) && !regex.contains_str(as_regex(new))) {
        let (old, new) = (old.as_bstr(), new.as_bstr());
        return Err(format!(
            "this `-NOT` has a regex for `{old}`, which is now printed as `{new}`"
        ));
    }
    // A check may name a symbol without its sigil.
    let (old, new) = match old.starts_with(b"@") && !pattern.contains_str(old) {
        true => (bare, &new[1..]),
        false => (old, new),
    };
    for place in literal_places(pattern, old) {
        edits.replace(place, [b"{{(", &as_regex(old)[..], b"|", &as_regex(new), b")}}"].concat());
    }
    Ok(edits)
}
