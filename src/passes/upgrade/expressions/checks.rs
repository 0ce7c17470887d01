//! A check that spells a removed expression gets a check of the instruction that replaces it.

use super::expressions;
use crate::document::{Document, Origin, Piece};
use crate::ir::Opcode;
use crate::syntax::{Edits, Kind, Span, Tokens, contains, line_around, line_ending};
use crate::testfile::{Directive, Reading, Suffix};
use crate::text;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// How far back the checks of a PHI's incoming block are looked for.
const LONGEST_FUNCTION: usize = 1000;

struct Follower<'a> {
    document: &'a Document<'a>,
    opcodes: &'a [&'a str],
    /// The new patterns, by the directive before which they go.
    added: BTreeMap<usize, Vec<Vec<u8>>>,
    /// The variable that holds each instruction there.
    variables: FxHashMap<(usize, Vec<u8>), Vec<u8>>,
    last_number: usize,
}

pub(super) fn follow(document: &Document, pieces: &[Piece], opcodes: &[&str]) -> Edits {
    let (text, directives) = (document.text(), &document.checks().directives);
    let mut follower = Follower {
        document,
        opcodes,
        added: BTreeMap::new(),
        variables: FxHashMap::default(),
        last_number: 0,
    };
    let mut edits = Edits::new();
    for piece in pieces.iter().filter(|piece| piece.reading == Reading::Ir) {
        let Origin::Check(index) = piece.origin else { continue };
        let tokens = document.tokens(piece);
        // The check of a global's initializer has no instruction to turn to.
        if !(0..4).any(|at| {
            Opcode::of(tokens.text(at)).is_some() && tokens.expression_operands(at).is_none()
        }) {
            continue;
        }
        let is_phi = (0..4).any(|at| tokens.is(at, "phi"));
        let mut at = 0;
        while at < tokens.len() {
            let Some(operands) = follower.wanted(&tokens, at) else {
                // The lanes of a vector are not operands.
                at = if tokens.is(at, "<") { tokens.skip(at) } else { at + 1 };
                continue;
            };
            let place = if is_phi {
                follower.end_of_block(index, tokens.text(operands.end + 2))
            } else {
                Some(index)
            };
            let run = at..operands.end + 1;
            let defines = contains(tokens.text_of(run.clone()), ":");
            if let Some(place) =
                place.filter(|&place| takes_lines(text, &directives[place]) && !(defines && is_phi))
            {
                edits.replace(
                    tokens.span_of(run.clone()),
                    follower.expand(&tokens, at, operands, place),
                );
            }
            at = run.end;
        }
    }
    for (place, patterns) in follower.added {
        let directive = &directives[place];
        let (line, end) = (line_around(text, directive.name.start), directive.pattern.start);
        let gap = &text[directive.suffix_span.end..end];
        let next = text![text[line.start..directive.name.end], "-NEXT", gap];
        let ending = line_ending(text, end);
        edits.insert(
            end,
            patterns.iter().flat_map(|pattern| text![pattern, ending, next]).collect::<Vec<_>>(),
        );
    }
    edits
}

/// Whether checks of other lines can go just before a directive.
fn takes_lines(text: &[u8], directive: &Directive) -> bool {
    let start = line_around(text, directive.name.start).start;
    matches!(directive.suffix, Suffix::Plain | Suffix::Next)
        && !directive.literal
        && directive.leader(text).is_some_and(|leader| text[start..leader].trim_ascii().is_empty())
}

impl Follower<'_> {
    /// The operands of the expression at `at`, if it is or holds a removed one.
    fn wanted(&self, tokens: &Tokens, at: usize) -> Option<Range<usize>> {
        let operands = tokens.expression_operands(at)?;
        expressions(tokens, self.opcodes)
            .any(|found| (at..operands.end).contains(&found))
            .then_some(operands)
    }

    /// Adds the checks of an expression's instructions, and returns the variable of the last.
    fn expand(
        &mut self,
        tokens: &Tokens,
        opcode: usize,
        operands: Range<usize>,
        place: usize,
    ) -> Vec<u8> {
        let has_one_type = Opcode::of(tokens.text(opcode))
            .is_some_and(|it| it.is_binary() || matches!(it, Opcode::ICmp | Opcode::FCmp));
        let mut edits = Edits::new();
        for (position, operand) in tokens.split(operands.clone()).into_iter().enumerate() {
            let Some(value) = tokens.type_end(operand.start).filter(|&value| value < operand.end)
            else {
                continue;
            };
            if position == 1 && has_one_type {
                edits.delete(Span::new(tokens.span(operand.start).start, tokens.span(value).start));
            }
            if let Some(inner) = self.wanted(tokens, value) {
                edits.replace(
                    tokens.span_of(value..inner.end + 1),
                    self.expand(tokens, value, inner, place),
                );
            }
        }
        let operands_text = edits.render(tokens.source(), tokens.span_of(operands.clone()));
        let instruction = text![tokens.text_of(opcode..operands.start - 1), " ", operands_text];
        if let Some(known) = self.variables.get(&(place, instruction.clone())) {
            return known.clone();
        }
        let name = loop {
            self.last_number += 1;
            let name = format!("CONST{}", self.last_number);
            if !contains(self.document.text(), &name) {
                break name;
            }
        };
        self.added.entry(place).or_default().push(text!["[[", name, ":%.+]] = ", instruction]);
        self.variables.entry((place, instruction)).or_insert(text!["[[", name, "]]"]).clone()
    }

    /// The check of the terminator of `block`, looking back from the check of a PHI.
    fn end_of_block(&self, phi: usize, block: &[u8]) -> Option<usize> {
        let directives = &self.document.checks().directives;
        let name = |token: &[u8]| {
            let bare = token.iter().skip_while(|byte| b"%[".contains(byte));
            bare.take_while(|byte| !b":]".contains(byte))
                .map(u8::to_ascii_lowercase)
                .collect::<Vec<_>>()
        };
        let mut terminator = None;
        for index in (0..phi)
            .rev()
            .take(LONGEST_FUNCTION)
            .filter(|&index| directives[index].prefix == directives[phi].prefix)
        {
            let tokens = self.document.tokens(&self.document.check_piece(index));
            if tokens.kind(0) == Kind::Label || tokens.is(1, ":") {
                if name(tokens.text(0)) == name(block) {
                    return terminator;
                }
                terminator = None;
            } else if (0..3)
                .any(|at| Opcode::of(tokens.text(at)).is_some_and(Opcode::is_terminator))
            {
                terminator = Some(index);
            } else if directives[index].suffix == Suffix::Label {
                break;
            }
        }
        None
    }
}
