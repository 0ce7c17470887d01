//! Constant expressions that a release removed are folded, expanded or reported.

mod checks;
mod fold;

use crate::document::{Document, FindingKind, Origin, Piece};
use crate::passes::compiler::break_expressions;
use crate::passes::reader_tests::only_reprints;
use crate::passes::release::{self, RELEASE, ReleaseChange, shown};
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Kind, Tokens, find_bytes, is_constant_opcode};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass = Pass::new(
    "removed-expressions",
    "Folds the constant expressions that a release removed, or turns them into instructions.",
    run,
)
.details(
    "An expression of literals is folded, as LLVM did on reading it. In a function, any other goes \
     to `break-constant-expr`, and a check that spells it gets a check of the new instruction before it.",
)
.example("$ --to 22\n@g = global i64 zext (i8 -1 to i64)\ndefine i64 @f() {\n  ret i64 or (i64 ptrtoint (ptr @g to i64), i64 1)\n}\n")
.options(&[RELEASE, PassOption::new("opcodes", "[]", "The opcodes that the release removed.")])
.findings(&[IN_INITIALIZER, IN_CHECK, FOLDING_TESTED]);

const IN_INITIALIZER: FindingKind = FindingKind::review(
    "constant-expr-removed",
    "A constant expression that LLVM no longer has stands where no instruction can, and does not fold.",
    "Write the value in another way, or compute it in a function.",
)
.example("@g = global i64 or (i64 ptrtoint (ptr @g to i64), i64 1)\n");

const IN_CHECK: FindingKind = FindingKind::prediction(
    "constant-expr-in-check",
    "A check spelled a constant expression that LLVM no longer has. Passes may treat an instruction differently.",
    "Run the test, and compare the check with what is printed.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: ret i64 or (i64 ptrtoint (ptr @g to i64), i64 1)\n");

const FOLDING_TESTED: FindingKind = FindingKind::review(
    "folding-no-longer-tested",
    "The test only reads and prints its module, so it may be about how LLVM folds this expression. The expression is gone, and the input now holds the result.",
    "Make it an instruction that `instsimplify` folds, or delete that part of the test.",
)
.example("$ --to 22\n; RUN: llvm-as < %s | llvm-dis | FileCheck %s\n; CHECK: global i64 255\n@g = global i64 zext (i8 -1 to i64)\n");

fn run(document: &mut Document, options: &Options) {
    let found = document.fact(ConstantOpcodes::of);
    let present: Vec<&str> =
        options.list("opcodes").filter(|opcode| found.0.contains(opcode.as_bytes())).collect();
    if present.is_empty() {
        return;
    }
    let release_change = ReleaseChange::portable(release::of(options));
    release_change.rewrite(document, &present, |document, piece, tokens, edits| {
        let start = |opcode| tokens.span(opcode).start;
        for opcode in expressions(tokens, &present) {
            if !piece.is_check() && release::is_frozen(document, start(opcode)) {
                release_change.endangers(document, start(opcode));
            } else if let Some((literal, end)) = fold::expression(tokens, opcode) {
                edits.replace(tokens.span_of(opcode..end), literal.spelled());
                let result = shown(&literal.spelled()).into_owned();
                if !piece.is_check()
                    && only_reprints(document)
                    && !document.pieces_in_checks(&[&result]).is_empty()
                {
                    let message =
                        format!("since LLVM {}, nothing here folds this", release_change.release);
                    document.report(&FOLDING_TESTED, start(opcode), message);
                }
            }
        }
    });
    let holders = |document: &Document| -> Vec<Piece> {
        let mut pieces = release::pieces(document, &present);
        pieces.retain(|piece| expressions(&document.tokens(piece), &present).next().is_some());
        pieces
    };
    if holders(document).iter().any(|piece| is_in_function(document, piece)) {
        break_expressions(document, &present, release::is_frozen);
    }

    let left = holders(document);
    for piece in left.iter().filter(|piece| !is_in_function(document, piece)) {
        let tokens = document.tokens(piece);
        let Some(opcode) = expressions(&tokens, &present).next() else { continue };
        let kind = if piece.is_check() { &IN_CHECK } else { &IN_INITIALIZER };
        let message = format!(
            "since LLVM {}, `{}` is no constant expression",
            release::of(options),
            shown(tokens.text(opcode))
        );
        document.report(kind, tokens.span(opcode).start, message);
    }
    let edits = checks::follow(document, &left, &present);
    document.apply(edits);
}

/// The opcodes that stand before a parenthesis somewhere, which spares lexing nearly every file.
struct ConstantOpcodes(FxHashSet<Vec<u8>>);

impl ConstantOpcodes {
    fn of(document: &Document) -> Self {
        let (text, mut found) = (document.text(), FxHashSet::default());
        for open in find_bytes(text, b'(') {
            // The first operand starts with a type.
            if !matches!(
                text[open + 1..].trim_ascii_start(),
                [b'i', b'0'..=b'9', ..]
                    | [b'<' | b'[' | b'{' | b'%' | b'p' | b'f' | b'd' | b'h' | b'b' | b'x', ..]
            ) {
                continue;
            }
            let mut before = text[..open].trim_ascii_end();
            // Up to two flags, or a predicate, follow the opcode.
            for _ in 0..3 {
                let length = before
                    .iter()
                    .rev()
                    .take(14)
                    .take_while(|byte| byte.is_ascii_lowercase())
                    .count();
                let (rest, word) = before.split_at(before.len() - length);
                if length < 2 {
                    break;
                } else if is_constant_opcode(word) && !found.contains(word) {
                    found.insert(word.to_vec());
                }
                before = rest.trim_ascii_end();
            }
        }
        Self(found)
    }
}

/// Where expressions with these opcodes start.
fn expressions<'a>(tokens: &'a Tokens, opcodes: &'a [&str]) -> impl Iterator<Item = usize> + 'a {
    (0..tokens.len()).filter(|&index| {
        tokens.kind(index) == Kind::Word
            && tokens.is_any(index, opcodes)
            && tokens.expression_operands(index).is_some_and(|operands| {
                tokens
                    .type_end(operands.start)
                    .is_some_and(|value| value < operands.end && tokens.value_end(value).is_some())
            })
    })
}

fn is_in_function(document: &Document, piece: &Piece) -> bool {
    let Origin::Module(module) = piece.origin else { return false };
    document.modules()[module].statements.starting_at(piece.span.start)[0].in_body
}
