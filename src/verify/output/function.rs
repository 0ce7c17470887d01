//! The normal form of one section's lines: no-ops are looked through, and values are numbered in
//! the order in which they appear.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::{Address, Term, is_zero};
use super::leeway::{Leeway, without_source_position};
use super::tables::{self, Tables};
use super::{Line, Role, hash};
use crate::syntax::{Bracket, Edits, Kind, Span, Tokens, number};

/// Stands for a value of which only the place matters.
const SOME_VALUE: u64 = u32::MAX as u64;

/// A value's word is its number, and any other word is a hash.
pub(super) fn is_value(word: u64) -> bool {
    word <= SOME_VALUE
}

pub(super) struct Scope<'a> {
    tables: &'a Tables<'a>,
    leeway: Option<&'a Leeway<'a>>,
    /// Arguments, results and blocks, without `%`.
    defined: FxHashSet<&'a [u8]>,
    /// Each no-op's operand, by the no-op's name.
    operands: FxHashMap<&'a [u8], Run<'a>>,
    numbers: FxHashMap<&'a [u8], u64>,
}

/// Some tokens of a line.
type Run<'a> = (&'a Tokens<'a>, Range<usize>);

impl<'a> Scope<'a> {
    pub fn new(
        tables: &'a Tables<'a>,
        leeway: Option<&'a Leeway<'a>>,
        lines: &'a [Tokens<'a>],
    ) -> Self {
        let defined = lines.iter().flat_map(definitions).collect();
        let mut operands = FxHashMap::<&[u8], Run>::default();
        for line in lines {
            if let Some((result, operand)) = no_op(line) {
                let known = operands.get(line.text_of(operand.clone())).cloned();
                operands.insert(line.text(result), known.unwrap_or((line, operand)));
            }
        }
        Self { tables, leeway, defined, operands, numbers: FxHashMap::default() }
    }

    /// `line` is the tokens of `text`.
    pub fn line(&mut self, text: &[u8], line: &'a Tokens<'a>) -> Line {
        let declares_intrinsic = line.is(0, "declare") && line.source().contains_str("@llvm.");
        let role = if no_op(line).is_some() {
            Role::NoOp
        } else if line.is_empty()
            || declares_intrinsic
            || tables::defined_name(line).is_some()
            || text.starts_with(b"; Function Attrs:")
        {
            Role::Optional
        } else {
            Role::Essential
        };
        let (mut words, mut edits) = (Vec::with_capacity(line.len()), Edits::new());
        self.spell(line, 0..line.len(), role, &mut words);
        for index in 0..line.len() {
            if let Some((source, operand)) = self.operand_for(line, index) {
                edits.replace(line.span(index), source.text_of(operand));
            }
        }
        if line.is(2, "type") {
            // Types with one body are the same to their users, but each has its own line.
            words.push(hash(line.text(0).trim_end_with(|letter| "0123456789.\"".contains(letter))));
        }
        Line { text: edits.render(text, Span::new(0, text.len())), words, role }
    }

    /// Appends the words of some tokens.
    fn spell(&mut self, line: &'a Tokens<'a>, run: Range<usize>, role: Role, words: &mut Vec<u64>) {
        let (mut index, mut pending) = (run.start, None);
        while index < run.end {
            if let Some(address) =
                pending.take_if(|next: &mut Address| next.operands.start == index)
            {
                for term in address.terms {
                    match term {
                        Term::Tokens(run) => self.spell(line, run, role, words),
                        Term::Bytes(bytes) => words.push(hash(bytes)),
                    }
                }
                index = address.operands.end;
                continue;
            }
            match self.operand_for(line, index) {
                // Only a constant has more than one token, and it names no further no-op.
                Some((source, operand)) if operand.len() > 1 => {
                    let operands = std::mem::take(&mut self.operands);
                    self.spell(source, operand, role, words);
                    self.operands = operands;
                }
                Some((source, operand)) => words.extend(self.word(source, operand.start, role)),
                None => words.extend(self.word(line, index, role)),
            }
            if line.kind(index) == Kind::Word && role == Role::Essential {
                let read = |leeway: &Leeway<'a>| Address::read(leeway.module?, line, index);
                pending = self.leeway.and_then(read).or(pending);
            }
            index += 1;
        }
    }

    /// The value that a token stands for, if it names a no-op.
    fn operand_for(&self, line: &Tokens, index: usize) -> Option<Run<'a>> {
        if line.kind(index) != Kind::Local || self.is_type(line, index) {
            return None;
        }
        // An operand may be a no-op further down, and in dead code they may go round in a circle.
        let next = |(source, operand): &Run| self.operands.get(source.text_of(operand.clone()));
        std::iter::successors(self.operands.get(line.text(index)), |run| next(run))
            .take(self.operands.len())
            .last()
            .cloned()
    }

    fn word(&mut self, line: &'a Tokens<'a>, index: usize, role: Role) -> Option<u64> {
        let text = line.text(index);
        let name = match line.kind(index) {
            _ if self.leeway.is_some_and(|leeway| leeway.ignores(line, index)) => return None,
            Kind::Local if self.is_type(line, index) => return self.tables.meaning(text),
            Kind::Local if line.is(index.wrapping_sub(4), "blockaddress") => {
                return Some(SOME_VALUE);
            }
            Kind::Local => &text[1..],
            Kind::Label if index == 0 => &text[..text.len() - 1],
            Kind::Metadata | Kind::Hash => return self.tables.meaning(text).or(Some(hash(text))),
            Kind::Global | Kind::Comdat | Kind::String => {
                return Some(hash(without_source_position(text)));
            }
            _ => return Some(hash(text)),
        };
        if !self.defined.contains(name) && number(name).is_none() {
            return Some(hash(text));
        }
        let next = self.numbers.len() as u64;
        Some(match role {
            Role::Essential => *self.numbers.entry(name).or_insert(next),
            _ => self.numbers.get(name).copied().unwrap_or(SOME_VALUE),
        })
    }

    /// Types and values share the sigil, and numbered ones even their names.
    fn is_type(&self, line: &Tokens, index: usize) -> bool {
        const BEFORE_A_TYPE: &[&str] = &[
            "alloca",
            "inalloca",
            "load",
            "volatile",
            "getelementptr",
            "inbounds",
            "nuw",
            "x",
            "to",
            "landingpad",
            "phi",
            "(",
            "{",
        ];
        let name = line.text(index);
        self.tables.meaning(name).is_some()
            && (!self.defined.contains(&name[1..])
                || line.is_any(index.wrapping_sub(1), BEFORE_A_TYPE)
                || matches!(line.kind(index + 1), Kind::Local | Kind::Global)
                || line.is_any(index + 1, &["undef", "poison", "zeroinitializer", "{", "}"]))
    }
}

/// The names that a line gives to values and blocks.
fn definitions<'a>(line: &'a Tokens<'a>) -> impl Iterator<Item = &'a [u8]> {
    let is_header = line.is(0, "define");
    let is_block = line.kind(0) == Kind::Label && line.len() == 1;
    (0..line.len()).filter_map(move |index| {
        let text = line.text(index);
        let ends_argument =
            || matches!(line.kind(index + 1), Kind::Comma | Kind::Close(Bracket::Round));
        match line.kind(index) {
            Kind::Label if is_block => Some(&text[..text.len() - 1]),
            Kind::Local if line.is(index + 1, "=") && !line.is(index + 2, "type") => {
                Some(&text[1..])
            }
            Kind::Local if is_header && ends_argument() && !line.is(index - 1, "(") => {
                Some(&text[1..])
            }
            _ => None,
        }
    })
}

/// The result and the operand of a cast or GEP that does nothing. An analysis may put words first.
fn no_op(line: &Tokens) -> Option<(usize, Range<usize>)> {
    let result = (0..line.len())
        .find(|&index| line.kind(index) == Kind::Local && line.is(index + 1, "="))?;
    let opcode = result + 2;
    if !line.is_any(opcode, &["bitcast", "getelementptr"]) {
        return None;
    }
    let mut parts = line.split(opcode + 1..line.len());
    parts.retain(|part| line.kind(part.start) != Kind::Metadata);
    let operand = match (line.text(opcode), &parts[..]) {
        (b"bitcast", [cast]) => {
            let value = line.type_end(cast.start)?;
            let to = line.value_end(value)?;
            line.same(cast.start..value, to + 1..cast.end).then_some(value..to)?
        }
        (b"getelementptr", [_, base, indices @ ..]) => {
            let moves = !indices.iter().all(|index| is_zero(line, index));
            (!moves).then_some(line.type_end(base.start)?..base.end)?
        }
        _ => return None,
    };
    (!operand.is_empty()).then_some((result, operand))
}
