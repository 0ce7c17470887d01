//! A check that spells a removed expression gets a check of the instruction that replaces it.

use super::expressions;
use crate::checks::Instruction;
use crate::document::{Document, Origin, Piece};
use crate::ir::Opcode;
use crate::syntax::{Edits, Kind, Span, Tokens, contains, line_around, line_ending, number};
use crate::testfile::{Directive, Reading, Suffix};
use crate::text;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

struct ExpressionCheckWriter<'a> {
    document: &'a Document<'a>,
    /// The tokens at which removed expressions start, in the pattern at hand.
    removed: Vec<usize>,
    /// The new patterns, by the directive before which they go.
    added: BTreeMap<usize, Vec<Vec<u8>>>,
    /// The variable that holds each instruction there.
    variables: FxHashMap<(usize, Vec<u8>), Vec<u8>>,
    /// That of the last variable `CONSTn` in the file.
    last_number: usize,
}

/// By prefix, heading and name of a block, the check of its terminator.
struct CheckedTerminators(FxHashMap<(usize, Option<usize>, Vec<u8>), usize>);

pub(super) fn follow(document: &Document, pieces: &[Piece], opcodes: &[&str]) -> Edits {
    let (text, directives) = (document.text(), &document.checks().directives);
    let number_after = |start: usize| {
        let rest = &text[start + "CONST".len()..];
        number(&rest[..rest.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count()])
    };
    let mut follower = ExpressionCheckWriter {
        document,
        removed: Vec::new(),
        added: BTreeMap::new(),
        variables: FxHashMap::default(),
        last_number: document.places("CONST").filter_map(number_after).max().unwrap_or(0),
    };
    let mut edits = Edits::new();
    for piece in pieces.iter().filter(|piece| piece.reading == Reading::Ir) {
        let Origin::Check(index) = piece.origin else { continue };
        let tokens = document.tokens(piece);
        // The check of a global's initializer has no instruction to turn to.
        let Some(instruction) = Instruction::read(&tokens) else { continue };
        let is_phi = instruction.opcode == Opcode::Phi;
        follower.removed = expressions(&tokens, opcodes).collect();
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

impl ExpressionCheckWriter<'_> {
    /// The operands of the expression at `at`, if it is or holds a removed one.
    fn wanted(&self, tokens: &Tokens, at: usize) -> Option<Range<usize>> {
        let operands = tokens.expression_operands(at)?;
        let next = self.removed.get(self.removed.partition_point(|&found| found < at))?;
        (*next < operands.end).then_some(operands)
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
        self.last_number += 1;
        let name = format!("CONST{}", self.last_number);
        self.added.entry(place).or_default().push(text!["[[", name, ":%.+]] = ", instruction]);
        self.variables.entry((place, instruction)).or_insert(text!["[[", name, "]]"]).clone()
    }

    /// The check of the terminator of `block`, if it stands before the check of a PHI.
    fn end_of_block(&self, phi: usize, block: &[u8]) -> Option<usize> {
        let key = CheckedTerminators::key(self.document, phi, block);
        self.document.fact(CheckedTerminators::of).0.get(&key).copied().filter(|&end| end < phi)
    }
}

impl CheckedTerminators {
    fn of(document: &Document) -> Self {
        let (test, mut ends) = (document.test(), FxHashMap::default());
        let mut open_blocks = FxHashMap::default();
        for (index, directive) in test.checks.directives.iter().enumerate() {
            let tokens = test.tokens(index);
            if tokens.kind(0) == Kind::Label || tokens.is(1, ":") {
                open_blocks.insert(directive.prefix, Self::key(document, index, tokens.text(0)));
            } else if Instruction::read(&tokens).is_some_and(|it| it.opcode.is_terminator()) {
                ends.extend(open_blocks.remove(&directive.prefix).map(|block| (block, index)));
            }
        }
        Self(ends)
    }

    /// A block goes by its name in labels, and by a variable of that name in operands.
    fn key(document: &Document, index: usize, block: &[u8]) -> (usize, Option<usize>, Vec<u8>) {
        let bare = block.iter().skip_while(|byte| b"%[".contains(byte));
        let name = bare.take_while(|byte| !b":]".contains(byte)).map(u8::to_ascii_lowercase);
        (
            document.checks().directives[index].prefix,
            document.sections().heading_of(index),
            name.collect(),
        )
    }
}
