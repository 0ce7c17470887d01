//! Reads the patterns of a rule: literal tokens and captures.

use super::RuleError;
use crate::syntax::is_name_byte;
use std::ops::Range;

/// The matcher recurses once for each element.
const MOST_ELEMENTS: usize = 256;

#[derive(Debug)]
pub(super) struct RulePattern {
    pub elements: Vec<PatternElement>,
}

#[derive(Debug)]
pub(super) struct PatternElement {
    pub term: PatternTerm,
    /// The white space before it.
    pub spacing: String,
    /// Whether it continues the name or the string of the element before it.
    pub is_glued: bool,
    /// How many brackets of the pattern are open before it.
    pub depth: usize,
}

#[derive(Debug)]
pub(super) enum PatternTerm {
    Literal(String),
    /// `$_` has no slot.
    Capture(Option<usize>, CaptureKind),
}

#[derive(Debug, PartialEq)]
pub(super) enum CaptureKind {
    /// Tokens with balanced brackets, and no comma outside them.
    Operand,
    /// The same with commas, or nothing.
    List,
    /// A name without a sigil.
    Name,
    /// Any part of a name, or nothing.
    NamePart,
    /// Any part of a string, or nothing.
    StringPart,
    Number,
    /// Flags and attributes, or nothing.
    Flags,
    /// Nothing, at the end of the line.
    End,
    OneOf(Vec<String>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PatternRole {
    /// It gives its captures their values.
    Match,
    /// It writes those values.
    Rewrite,
}

pub(super) fn is_sigil(byte: u8) -> bool {
    matches!(byte, b'%' | b'@' | b'!' | b'#')
}

impl PatternElement {
    /// The texts that it can match, if they are known.
    pub fn texts(&self) -> &[String] {
        match &self.term {
            PatternTerm::Literal(text) => std::slice::from_ref(text),
            PatternTerm::Capture(_, CaptureKind::OneOf(texts)) => texts,
            PatternTerm::Capture(..) => &[],
        }
    }

    pub fn literal(&self) -> Option<&str> {
        if let PatternTerm::Literal(text) = &self.term { Some(text) } else { None }
    }

    pub fn slot(&self) -> Option<usize> {
        if let PatternTerm::Capture(slot, _) = self.term { slot } else { None }
    }

    /// Whether it writes what `other` matches.
    pub fn repeats(&self, other: &Self) -> bool {
        let is_end = |it: &Self| matches!(it.term, PatternTerm::Capture(_, CaptureKind::End));
        (self.literal(), self.slot()) == (other.literal(), other.slot())
            && (self.literal().is_some() || self.slot().is_some() || is_end(self) && is_end(other))
    }
}

impl RulePattern {
    /// `names` has the captures so far, and gets the new ones. `key` is for errors.
    pub fn parse(
        key: &'static str,
        text: &str,
        role: PatternRole,
        names: &mut Vec<String>,
    ) -> Result<Self, RuleError> {
        let mut parser = PatternParser { key, text, role, offset: 0, quote: None };
        let (mut elements, mut depth) = (Vec::<PatternElement>::new(), 0usize);
        loop {
            let (start, was_in_string) = (parser.offset, parser.quote.is_some());
            if !was_in_string {
                parser.offset = text.len() - parser.rest().trim_ascii_start().len();
            }
            if parser.rest().is_empty() {
                break;
            } else if elements.len() == MOST_ELEMENTS {
                return Err(parser.error(parser.offset, "a pattern has at most 256 tokens"));
            }
            let spacing = &text[start..parser.offset];
            let term = parser.term(names)?;
            let last = elements.last().filter(|_| spacing.is_empty());
            let is_glued = was_in_string || last.is_some_and(|it| is_one_name(&it.term, &term));
            let spacing = if elements.is_empty() { "" } else { spacing }.to_owned();
            let element = PatternElement { term, spacing, is_glued, depth };
            match element.literal() {
                Some("(" | "[" | "{" | "<") => depth += 1,
                Some(")" | "]" | "}" | ">") => depth = depth.saturating_sub(1),
                _ => {}
            }
            elements.push(element);
        }
        if let Some(quote) = parser.quote {
            return Err(parser.error(quote, "this string is never closed"));
        } else if elements.is_empty() && role == PatternRole::Match {
            return Err(parser.error(0, format!("`{key}` has an empty pattern")));
        }
        for index in 0..elements.len() {
            let is_glued = elements[index..].iter().take(2).any(|it| it.is_glued);
            if let PatternTerm::Capture(_, kind @ CaptureKind::Operand) = &mut elements[index].term
                && is_glued
            {
                *kind = CaptureKind::NamePart;
            }
        }
        Ok(Self { elements })
    }

    pub fn has_text(&self, text: &str) -> bool {
        self.elements.iter().any(|element| element.literal() == Some(text))
    }

    /// The element whose text is likely the rarest: a long one, a name, or one that is rewritten.
    pub fn trigger(&self, rewrite: Option<&Self>) -> Option<usize> {
        let rarity = |text: &String| {
            let is_name = text.len() > 1 && text.starts_with(['@', '!', '%', '#', '"']);
            let is_rewritten = text.len() > 2 && rewrite.is_some_and(|it| !it.has_text(text));
            text.len() - usize::from(text == ",")
                + 6 * usize::from(is_name)
                + 4 * usize::from(is_rewritten)
        };
        // Each of several texts needs a search of its own.
        let rarest = |texts: &[String]| Some(texts.iter().map(rarity).min()? / texts.len());
        let all = self.elements.iter().enumerate().rev();
        let rated = all.filter_map(|(index, element)| Some((index, rarest(element.texts())?)));
        Some(rated.max_by_key(|&(_, rarity)| rarity)?.0)
    }

    /// The elements of both that are left without their common start and end.
    pub fn difference(&self, rewrite: &Self) -> (Range<usize>, Range<usize>) {
        let (old, new) = (&self.elements, &rewrite.elements);
        let is_kept = |(old, new): &(&PatternElement, &PatternElement)| new.repeats(old);
        let start = old.iter().zip(new).take_while(is_kept).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(is_kept).count();
        (start..old.len() - end, start..new.len() - end)
    }
}

/// Whether two neighbours are parts of one name, as in `@load.$TYPE`.
fn is_one_name(left: &PatternTerm, right: &PatternTerm) -> bool {
    use PatternTerm::{Capture, Literal};
    match (left, right) {
        (_, Capture(_, CaptureKind::End)) | (Literal(_), Literal(_)) => false,
        (Literal(text), _) => {
            text.bytes().last().is_some_and(|it| is_name_byte(it) || is_sigil(it))
        }
        (_, Literal(text)) => text.bytes().next().is_some_and(is_name_byte),
        _ => true,
    }
}

struct PatternParser<'a> {
    key: &'static str,
    text: &'a str,
    role: PatternRole,
    offset: usize,
    /// Where the string starts that is open.
    quote: Option<usize>,
}

impl<'a> PatternParser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    /// An error about the text from `start` to where the parser is.
    fn error(&self, start: usize, message: impl Into<String>) -> RuleError {
        RuleError::new(self.key, self.text, start..self.offset, message)
    }

    /// The length of the capture that starts here. `$eax` and `$Name` are none.
    fn capture_length(&self) -> Option<usize> {
        let rest = self.rest().strip_prefix('$')?;
        if rest.starts_with('{') {
            return Some(1 + rest.find('}').map_or(rest.len(), |end| end + 1));
        }
        let after = rest.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_');
        let name = &rest[..rest.len() - after.len()];
        (is_capture_name(name) || name.starts_with('_') && name.len() == 1)
            .then_some(1 + name.len())
    }

    fn term(&mut self, names: &mut Vec<String>) -> Result<PatternTerm, RuleError> {
        let Some(length) = self.capture_length() else { return Ok(self.literal()) };
        let (start, written) = (self.offset, &self.rest()[1..length]);
        self.offset += length;
        let inner = match written.strip_prefix('{') {
            Some(inner) => {
                inner.strip_suffix('}').ok_or_else(|| self.error(start, "`}` is missing"))?
            }
            None => written,
        };
        let (name, kind) = inner.split_once(':').unwrap_or((inner, ""));
        let kind = match kind {
            "" if self.quote.is_some() => CaptureKind::StringPart,
            "" => CaptureKind::Operand,
            "list" => CaptureKind::List,
            "name" => CaptureKind::Name,
            "number" => CaptureKind::Number,
            "flags" => CaptureKind::Flags,
            "end" => CaptureKind::End,
            _ if kind.contains('|') && kind.split('|').all(|it| !it.is_empty()) => {
                CaptureKind::OneOf(kind.split('|').map(str::to_owned).collect())
            }
            _ => {
                let message = "a capture's kind is list, name, number, flags, end, or `one|other`";
                return Err(self.error(start, message));
            }
        };
        let slot = match (names.iter().position(|known| known == name), self.role) {
            _ if name == "_" && (self.role == PatternRole::Match || kind == CaptureKind::End) => {
                None
            }
            (Some(slot), _) => Some(slot),
            (None, PatternRole::Rewrite) => {
                return Err(self.error(start, format!("the match has no capture `${name}`")));
            }
            _ if !is_capture_name(name) => {
                return Err(self.error(start, "a capture's name is written in capitals"));
            }
            _ => {
                names.push(name.to_owned());
                Some(names.len() - 1)
            }
        };
        Ok(PatternTerm::Capture(slot, kind))
    }

    /// A name, a string or a single sign, up to any capture in it.
    fn literal(&mut self) -> PatternTerm {
        let (start, mut text) = (self.offset, String::new());
        // A rewrite of checks may write a regex.
        if self.role == PatternRole::Rewrite
            && self.quote.is_none()
            && let Some(end) = self.rest().strip_prefix("{{").and_then(|rest| rest.find("}}"))
        {
            self.offset += end + "{{}}".len();
            return PatternTerm::Literal(self.text[start..self.offset].to_owned());
        }
        while let Some(next) =
            self.rest().chars().next().filter(|_| self.capture_length().is_none())
        {
            let byte = self.rest().as_bytes()[0];
            let opens_string =
                byte == b'"' && matches!(text.as_bytes(), [] | [b'c' | b'$' | b'%' | b'@' | b'!']);
            let continues = self.quote.is_some() || opens_string || is_name_byte(byte);
            if !continues && !text.is_empty() {
                break;
            } else if byte == b'"' {
                self.quote = self.quote.xor(Some(self.offset));
            }
            text.push(next);
            self.offset += if self.rest().starts_with("$$") { 2 } else { next.len_utf8() };
            if self.quote.is_none() && !is_name_byte(byte) && !is_sigil(byte) {
                break;
            }
        }
        PatternTerm::Literal(text)
    }
}

fn is_capture_name(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_uppercase())
        && name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
}
