//! Until LLVM 9, the label `1:` was the name "1". Since then it is the block's number.

use crate::document::Document;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Mode, Span, Tokens, number};
use crate::text;
use memchr::memmem;
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass = Pass::new(
    "numeric-labels",
    "Quotes the labels whose names are digits, and writes `2:` for `; <label>:2` in checks.",
    run,
)
.details("A function is taken to be old if it has a label such as `1:` and branches to `%\"1\"`.")
.example("define void @f() {\n  br label %\"7\"\n7:\n  ret void\n}\n");

/// What was printed before the number of a block.
const OLD_COMMENT: &str = "<label>:";

fn run(document: &mut Document, _: &Options) {
    quote_names(document);
    ReleaseChange::PORTABLE.rewrite(document, &[OLD_COMMENT], |_, piece, tokens, edits| {
        let comment = tokens
            .find_all("label")
            .find(|&at| at > 0 && tokens.text_of(at - 1..at + 3) == OLD_COMMENT.as_bytes());
        let Some(comment) = comment.filter(|&at| piece.is_check() && at + 3 < tokens.len()) else {
            return;
        };
        let start = comment - if comment > 1 && tokens.is(comment - 2, ";") { 2 } else { 1 };
        let name = comment + 3;
        edits.delete(Span::new(tokens.span(start).start, tokens.span(name).start));
        if tokens.kind(name) != Kind::Label
            && !tokens.is(name + 1, ":")
            && !tokens.is_wildcard(name)
        {
            edits.insert(tokens.span(name).end, ":");
        }
    });
}

fn quote_names(document: &mut Document) {
    let text = document.text();
    let quotes_digits = |text: &[u8]| {
        memmem::find_iter(text, "%\"").any(|at| text.get(at + 2).is_some_and(u8::is_ascii_digit))
    };
    if !quotes_digits(text) {
        return;
    }
    let mut edits = Edits::new();
    let functions = document.modules().iter().flat_map(|module| &module.statements.functions);
    for &function in functions.filter(|&&function| quotes_digits(&text[function])) {
        let tokens = Tokens::new(text, function, Mode::Ir);
        let written: FxHashSet<&[u8]> = (0..tokens.len()).map(|index| tokens.text(index)).collect();
        let digits =
            |index: usize| tokens.text(index).strip_suffix(b":").filter(|it| number(it).is_some());
        let labels = || {
            tokens
                .outermost(0..tokens.len())
                .filter(|&at| tokens.is(at, "{"))
                .last()
                .and_then(|open| tokens.inside(open))
        };
        let labels: Vec<_> = tokens
            .outermost(labels().unwrap_or_default())
            .filter(|&index| tokens.kind(index) == Kind::Label)
            .filter_map(|index| Some((index, digits(index)?)))
            .collect();
        let is_a_name = |(_, digits): &(usize, &[u8])| {
            written.contains(&text!["%\"", digits, "\""][..])
                && !written.contains(&text!["\"", digits, "\":"][..])
        };
        if labels.iter().any(is_a_name) {
            for (index, digits) in labels {
                edits.replace(tokens.span(index), text!["\"", digits, "\":"]);
            }
        }
    }
    ReleaseChange::PORTABLE.commit(document, edits);
}
