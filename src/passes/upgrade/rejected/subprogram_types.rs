//! Since LLVM 23, every `!DISubprogram` has a `type:`.

use crate::document::{Document, FindingKind, Piece};
use crate::passes::operands::OperandList;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Kind, Mode, Tokens, contains};
use crate::testfile::Reading;

pub(super) const PASS: Pass =
    Pass::new("subprogram-types", "Gives a `!DISubprogram` without a type an empty one.", run)
        .example("!0 = !DISubprogram(name: \"f\", line: 1, spFlags: 0)\n")
        .findings(&[RENUMBERED]);

pub(super) const RENUMBERED: FindingKind = FindingKind::prediction(
    "metadata-renumbered",
    "The module has gained or moved a metadata node, and a check names nodes by their numbers, which may have moved.",
    "Run the test, and write the new numbers or variables.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: !2 = !{}\n!0 = !DISubprogram(name: \"f\", spFlags: 0)\n");

const NODE: &str = "!DISubprogram";
/// The fields that LLVM prints before `type:`.
const EARLIER: &[&str] = &["name:", "linkageName:", "scope:", "file:", "line:"];

fn run(document: &mut Document, _: &Options) {
    let (revision, mut has_untyped_input) = (document.revision(), false);
    if document.holds(NODE) {
        let statements = document.regions().modules.iter().flat_map(|it| &it.statements.list);
        for statement in statements.filter(|it| contains(&document.text()[it.span], NODE)) {
            let tokens = Tokens::new(document.text(), statement.span, Mode::Ir);
            has_untyped_input |= nodes(&tokens)
                .any(|fields| type_field(&tokens, &fields).is_none_or(|at| tokens.is(at, "null")));
        }
    }
    if !has_untyped_input {
        return;
    }
    ReleaseChange::portable(23).rewrite(document, &[NODE], |_, piece, tokens, edits| {
        let new = if piece.is_check() { "!{{[0-9]+}}" } else { "!DISubroutineType(types: null)" };
        for fields in nodes(tokens) {
            let later = fields.items.iter().find(|item| !tokens.is_any(item.start, EARLIER));
            match (type_field(tokens, &fields), later, fields.close) {
                (Some(value), ..) if tokens.is(value, "null") => {
                    edits.replace(tokens.span(value), new)
                }
                (Some(_), ..) => {}
                // A wildcard there matches the new field too.
                (None, Some(later), _)
                    if tokens.kind(later.start) != Kind::Label
                        || later.start > 2 && tokens.is_wildcard(later.start - 2) => {}
                (None, Some(later), _) if !piece.is_check() || later.start > fields.open + 1 => {
                    edits.insert(tokens.span(later.start).start, format!("type: {new}, "));
                }
                (None, None, Some(close)) if !tokens.is_wildcard(close - 1) => {
                    let comma = if fields.items.is_empty() { "" } else { ", " };
                    edits.insert(tokens.span(close - 1).end, format!("{comma}type: {new}"));
                }
                _ => {}
            }
        }
    });
    if document.revision() > revision {
        report_numbers(document, "since LLVM 23, a subprogram needs a node for its type");
    }
}

/// Reports the first check that names a node by its number.
pub(super) fn report_numbers(document: &Document, message: &str) {
    let names_number = |piece: &&Piece| {
        let tokens = document.tokens(piece);
        piece.is_check()
            && piece.reading == Reading::Ir
            && (0..tokens.len()).any(|at| matches!(tokens.text(at), [b'!', b'1'..=b'9', ..]))
    };
    if let Some(piece) = document.pieces_in_checks(&["!"]).iter().find(names_number) {
        document.report(&RENUMBERED, piece.span.start, message);
    }
}

fn nodes<'a>(tokens: &'a Tokens) -> impl Iterator<Item = OperandList> + 'a {
    tokens.find_all(NODE).filter_map(|node| OperandList::parenthesized(tokens, node + 1))
}

/// Where the value of `type:` starts.
fn type_field(tokens: &Tokens, fields: &OperandList) -> Option<usize> {
    let all = fields.open..fields.close.unwrap_or(tokens.len());
    tokens.outermost(all.start + 1..all.end).find(|&at| tokens.is(at, "type:")).map(|at| at + 1)
}
