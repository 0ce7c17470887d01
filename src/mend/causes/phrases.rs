//! Names the flags, attributes, attachments and single tokens that come and go within a line.

use std::ops::Range;

use bstr::ByteSlice;

use super::Cause;
use crate::ir::Opcode;
use crate::mend::compare::{Class, Language, Listing, Word, hash, opcode};
use crate::syntax::{Bracket, Kind, is_type_keyword};

/// Words that say what is computed, so that changing one is like changing the opcode or a constant.
const MEANINGFUL: &[&str] = &[
    "eq",
    "ne",
    "ugt",
    "uge",
    "ult",
    "ule",
    "sgt",
    "sge",
    "slt",
    "sle",
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "ueq",
    "une",
    "uno",
    "true",
    "false",
    "null",
    "none",
    "undef",
    "poison",
    "zeroinitializer",
    "splat",
    "addrspace",
    "target",
    "to",
    "x",
    "vscale",
    "label",
    "max",
    "min",
    "umax",
    "umin",
    "fmax",
    "fmin",
    "nand",
    "xchg",
    "define",
    "declare",
];

/// The flags of a call, which stand where the attributes of its result do.
const FAST_MATH: &[&str] = &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];

/// What a function's head has before the attributes of its result.
const LINKAGES: &[&str] = &[
    "private",
    "internal",
    "available_externally",
    "linkonce",
    "weak",
    "common",
    "extern_weak",
    "linkonce_odr",
    "weak_odr",
    "external",
    "dso_local",
    "dso_preemptable",
    "hidden",
    "protected",
    "dllimport",
    "dllexport",
];

fn is_among(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|known| known.as_bytes() == word)
}

/// One line, cut into phrases: single words, or words that come and go together, such as `align 4`.
pub(super) struct Side<'a> {
    listing: &'a Listing,
    pub line: usize,
    pub words: Vec<Word>,
    phrases: Vec<Range<usize>>,
}

impl<'a> Side<'a> {
    pub fn new(listing: &'a Listing, line: usize, words: Vec<Word>) -> Self {
        let mut side = Self { listing, line, words, phrases: Vec::new() };
        let mut start = 0;
        while start < side.words.len() {
            let end = side.phrase_end(start).min(side.words.len());
            side.phrases.push(start..end);
            start = end;
        }
        side
    }

    pub fn text(&self, index: usize) -> &'a [u8] {
        self.words.get(index).map_or(b"", |word| self.listing.word(word))
    }

    pub fn kind(&self, index: usize) -> Kind {
        self.words.get(index).map_or(Kind::Space, |word| word.kind)
    }

    pub fn language(&self) -> Language {
        self.listing.section_of(self.line).language
    }

    /// The index of the word that says what the line does.
    pub fn opcode(&self) -> Option<usize> {
        opcode(self.listing, self.line)
    }

    /// The opcode and, in a call or a function's head, the name of the function.
    pub fn operation(&self) -> [Option<&'a [u8]>; 2] {
        let is_callee = |&index: &usize| {
            self.kind(index) == Kind::Global && self.kind(index + 1) == Kind::Open(Bracket::Round)
        };
        [self.opcode(), (0..self.words.len()).find(is_callee)].map(|index| Some(self.text(index?)))
    }

    /// The index after a word or, if it opens a bracket, after the closing one.
    pub fn skip(&self, start: usize) -> usize {
        let mut depth = 0;
        let closes = |&index: &usize| {
            match self.kind(index) {
                Kind::Open(_) => depth += 1,
                Kind::Close(_) => depth -= 1,
                _ => {}
            }
            depth <= 0
        };
        (start..self.words.len())
            .find(closes)
            .map_or(self.words.len().max(start + 1), |end| end + 1)
    }

    /// The first comma or closing bracket from `start` on that is in no bracket opened since.
    pub fn operand_end(&self, start: usize) -> usize {
        let mut outermost = std::iter::successors(Some(start), |&index| Some(self.skip(index)));
        let ends =
            |&index: &usize| matches!(self.kind(index), Kind::Comma | Kind::Close(_) | Kind::Space);
        outermost.find(ends).unwrap_or(start)
    }

    fn is_in_function(&self) -> bool {
        self.listing.section_of(self.line).kind == crate::mend::SectionKind::Function
    }

    fn phrase_end(&self, start: usize) -> usize {
        let head = start + usize::from(self.kind(start) == Kind::Comma);
        let (text, next) = (self.text(head), self.kind(head + 1));
        let is_joined = || self.words[head].span.end == self.words[head + 1].span.start;
        match self.kind(head) {
            _ if self.language() == Language::Assembly => start + 1,
            Kind::Word if text == b"align" && next == Kind::Number => head + 2,
            Kind::Metadata if self.is_attachment(head) => head + 2,
            Kind::Word if text.starts_with(b"implicit") => self.operand_end(head),
            Kind::Label
                if head > start && self.language() == Language::Ir && !self.is_in_function() =>
            {
                self.operand_end(head)
            }
            _ if head > start => head,
            Kind::Word if next == Kind::Open(Bracket::Round) && is_joined() => self.skip(head + 1),
            Kind::String if next == Kind::Equals => head + 3,
            _ => head + 1,
        }
    }

    fn is_attachment(&self, index: usize) -> bool {
        let class = |index: usize| self.words.get(index).map(|word| word.class);
        class(index) == Some(Class::Plain) && class(index + 1) == Some(Class::Numbered)
    }

    pub fn phrase_keys(&self, key: impl Fn(&Word) -> u64) -> Vec<u64> {
        let of = |phrase: &Range<usize>| match &self.words[phrase.clone()] {
            [word] => key(word),
            words => hash(words.iter().map(&key).collect::<Vec<_>>()),
        };
        self.phrases.iter().map(of).collect()
    }

    /// The indices of the words of some phrases.
    pub fn words_of(&self, phrases: Range<usize>) -> impl Iterator<Item = usize> {
        self.phrases[phrases].iter().cloned().flatten()
    }

    /// The index of a phrase's first word, past its comma.
    fn head(&self, phrase: usize) -> usize {
        let words = &self.phrases[phrase];
        words.start + usize::from(words.len() > 1 && self.kind(words.start) == Kind::Comma)
    }

    fn phrase(&self, phrase: usize) -> &'a [u8] {
        let (first, last) =
            (self.words[self.head(phrase)], self.words[self.phrases[phrase].end - 1]);
        self.listing.text.get(first.span.start..last.span.end).unwrap_or_default()
    }

    /// The brackets that are open at a word, from the innermost outwards.
    fn open_at(&self, index: usize) -> impl Iterator<Item = usize> {
        (0..index).rev().filter(move |&open| {
            matches!(self.kind(open), Kind::Open(_)) && self.skip(open) > index
        })
    }

    /// What the flag, attribute or attachment at `index` belongs to, if it is one.
    fn owner(&self, index: usize) -> Option<&'a [u8]> {
        let (text, kind, first) = (self.text(index), self.kind(index), self.text(0));
        let is_keyword = kind == Kind::Word
            && Opcode::of(text).is_none()
            && !is_type_keyword(text)
            && !is_among(text, MEANINGFUL);
        let is_opcode = |&index: &usize| {
            self.kind(index) == Kind::Word && Opcode::of(self.text(index)).is_some()
        };
        let instruction = (0..self.words.len()).find(is_opcode);
        let is_function = is_among(first, &["define", "declare"]);
        if self.language() == Language::Machine {
            // A register's class or type follows a colon or a bracket.
            let is_keyword = is_keyword && !is_among(self.text(index.wrapping_sub(1)), &[":", "("]);
            let opcode = self.opcode().filter(|&opcode| opcode != index && is_keyword)?;
            let is_flag =
                index < opcode && (index..opcode).all(|word| self.kind(word) == Kind::Word);
            return Some(if is_flag { self.text(opcode) } else { b"operand" });
        } else if self.language() == Language::Assembly {
            return None;
        } else if first == b"attributes" || self.text(2) == b"Attrs:" {
            return matches!(kind, Kind::Word | Kind::String).then_some(b"attribute-group");
        } else if kind == Kind::Label && self.kind(0) == Kind::Metadata {
            return Some(self.text(self.open_at(index).next()?.checked_sub(1)?));
        } else if !(is_keyword || kind == Kind::Metadata && self.is_attachment(index)) {
            return None;
        }

        // A flag stands among the words that follow an opcode, also that of a constant expression.
        let words_before = (0..index).rev().take_while(|&before| self.kind(before) == Kind::Word);
        let flagged = words_before.into_iter().find(is_opcode).filter(|_| kind == Kind::Word);
        let is_call = |index: usize| Opcode::of(self.text(index)).is_some_and(Opcode::is_call);
        if let Some(flagged) = flagged.filter(|&it| !is_call(it) || is_among(text, FAST_MATH)) {
            return Some(self.text(flagged));
        }
        if !is_function && !instruction.is_some_and(is_call) {
            return match self.kind(0) {
                Kind::Global => Some(b"global"),
                _ => Some(self.text(instruction?)),
            };
        }
        let is_callee = |index: usize| matches!(self.kind(index), Kind::Global | Kind::Local);
        let arguments = (1..self.words.len())
            .find(|&open| self.kind(open) == Kind::Open(Bracket::Round) && is_callee(open - 1))?;
        let is_of_the_whole = index >= self.skip(arguments)
            || index < arguments
                && (kind == Kind::Metadata
                    || is_among(text, LINKAGES)
                    || text.ends_with(b"cc")
                    || text.contains_str("_kernel")
                    || text.ends_with(b"tail"));
        Some(match instruction {
            _ if !is_of_the_whole && index < arguments => b"result",
            _ if !is_of_the_whole => b"argument",
            Some(call) if !is_function => self.text(call),
            _ => b"function",
        })
    }

    /// A phrase that only this line has, if it is a flag, an attribute or an attachment.
    fn came_or_went(&self, phrase: usize, verb: &str) -> Option<Cause> {
        let head = self.head(phrase);
        let owner = self.owner(head)?;
        // The register tells one implicit operand from another.
        let what = if self.text(head).starts_with(b"implicit") {
            self.phrase(phrase)
        } else {
            self.text(head)
        };
        let sort = if self.kind(head) == Kind::Metadata { "metadata" } else { "" };
        let subject = match owner {
            b"argument" => "An argument or parameter".to_owned(),
            b"result" => "The result of a function or call".to_owned(),
            b"function" | b"global" => format!("A {}", owner.as_bstr()),
            b"attribute-group" => "An attribute group".to_owned(),
            b"operand" => "The operand list of a machine instruction".to_owned(),
            _ => format!("`{}`", owner.as_bstr()),
        };
        let has = if verb == "gains" { "now has" } else { "no longer has" };
        let meaning = format!("{subject} {has} `{}`.", what.as_bstr());
        Some(Cause::new(&[owner, verb.as_bytes(), what, sort.as_bytes()], meaning))
    }

    /// A phrase that is one token and neither a number, a type nor a value.
    fn token(&self, phrase: usize) -> Option<&'a [u8]> {
        let [word] = self.words[self.phrases[phrase].clone()] else { return None };
        let text = self.listing.word(&word);
        let is_name = matches!(word.kind, Kind::Word | Kind::Global | Kind::Label)
            && text.iter().any(u8::is_ascii_alphabetic);
        let is_ir_keyword =
            is_type_keyword(text) || Opcode::of(text).is_some() || is_among(text, MEANINGFUL);
        let is_plain =
            word.class == Class::Plain && (self.language() == Language::Assembly || !is_ir_keyword);
        (is_name && is_plain).then_some(text)
    }
}

/// The cause of each part of an edit that replaces the phrases `from` by the phrases `to`.
pub(super) fn explain(
    old: &Side,
    from: Range<usize>,
    new: &Side,
    to: Range<usize>,
) -> Vec<Option<Cause>> {
    let mut come: Vec<usize> = to.clone().collect();
    let mut causes = Vec::new();
    for gone in from.clone() {
        let same_head =
            come.iter().position(|&other| old.text(old.head(gone)) == new.text(new.head(other)));
        let loss = old.came_or_went(gone, "loses");
        let is_swap = loss.is_none() && from.len() == to.len() && !come.is_empty();
        causes.push(match same_head {
            Some(twin) => loss.and(other_payload(old.phrase(gone), new.phrase(come.remove(twin)))),
            None if is_swap => replaced(old, gone, new, come.remove(0)),
            None => loss.or_else(|| lone_token(old, gone, "loses")),
        });
    }
    let gains = come
        .into_iter()
        .map(|it| new.came_or_went(it, "gains").or_else(|| lone_token(new, it, "gains")));
    causes.extend(gains);
    causes
}

/// `memory(read)` for `memory(none)`. Another number is no cause.
fn other_payload(old: &[u8], new: &[u8]) -> Option<Cause> {
    let numbers = |text: &[u8]| {
        let words = text.fields_with(|letter| !letter.is_ascii_digit() && letter != '-');
        words
            .filter(|word| word.iter().any(u8::is_ascii_digit))
            .map(<[u8]>::to_vec)
            .collect::<Vec<_>>()
    };
    let is_short = old.len().max(new.len()) <= 80;
    (numbers(old) == numbers(new) && old != new && is_short).then(|| becomes(b"", old, new))
}

fn becomes(sort: &[u8], old: &[u8], new: &[u8]) -> Cause {
    let meaning = format!("`{}` stands where `{}` stood.", new.as_bstr(), old.as_bstr());
    Cause::new(&[sort, old, b"becomes", new], meaning)
}

fn replaced(old: &Side, gone: usize, new: &Side, come: usize) -> Option<Cause> {
    if let (from @ b"undef", to @ b"poison") | (from @ b"poison", to @ b"undef") =
        (old.phrase(gone), new.phrase(come))
    {
        return Some(becomes(b"", from, to));
    }
    let (from, to) = (old.token(gone)?, new.token(come)?);
    let letters = |text: &[u8]| {
        text.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect::<Vec<_>>()
    };
    let shared = from.iter().zip(to).take_while(|(from, to)| from == to).count();
    let is_opcode = old.is_in_function() && old.opcode() == Some(old.head(gone));
    // A mnemonic may be respelled, as `retq` is `ret`, but not exchanged for another.
    if letters(from) == letters(to) || is_opcode && shared < 3 {
        return None;
    }
    let [old_parts, new_parts] = [from, to].map(|text| text.split_str(".").collect::<Vec<_>>());
    let differing: Vec<_> =
        old_parts.iter().zip(&new_parts).filter(|(from, to)| from != to).collect();
    let cause = match differing[..] {
        [(from, to)]
            if is_opcode && old_parts.len() == new_parts.len() && old_parts[0] == new_parts[0] =>
        {
            becomes(old_parts[0], from, to)
        }
        _ => becomes(b"", from, to),
    };
    Some(Cause { must_recur: true, ..cause })
}

/// A token of assembly or of an analysis that has come or gone, such as `@plt`.
fn lone_token(side: &Side, phrase: usize, verb: &str) -> Option<Cause> {
    let token = side
        .token(phrase)
        .filter(|_| matches!(side.language(), Language::Assembly | Language::Prose))?;
    let opcode = side.opcode().filter(|&opcode| opcode != side.head(phrase))?;
    let owner = if side.language() == Language::Assembly { side.text(opcode) } else { b"line" };
    let has = if verb == "gains" { "now has" } else { "no longer has" };
    let meaning = format!("A line {has} `{}`.", token.as_bstr());
    Some(Cause { must_recur: true, ..Cause::new(&[owner, verb.as_bytes(), token], meaning) })
}
