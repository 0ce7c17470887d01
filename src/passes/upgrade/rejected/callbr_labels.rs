//! Until LLVM 15, `callbr` also passed each indirect label as a `blockaddress` argument.

use crate::document::Document;
use crate::passes::operands::OperandList;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Span, Tokens, line_around};

pub(super) const PASS: Pass = Pass::new(
    "callbr-labels",
    "Replaces the `blockaddress` arguments of `callbr` by `!i` constraints.",
    run,
)
.example(
    "define void @f() {\n  callbr void asm \"jmp ${0:l}\", \"X\"(ptr blockaddress(@f, %b)) to label %a [label %b]\n\
     a:\n  ret void\nb:\n  ret void\n}\n",
);

fn run(document: &mut Document, _: &Options) {
    ReleaseChange::PORTABLE.rewrite(document, &["callbr"], |document, piece, tokens, edits| {
        let Some(open) = tokens.find_all("asm").next().and_then(|asm| tokens.value_end(asm)) else {
            return;
        };
        let Some(arguments) =
            OperandList::parenthesized(tokens, open).filter(|list| list.close.is_some())
        else {
            return;
        };
        let is_address = |item: &&std::ops::Range<usize>| {
            (item.start..item.end).any(|at| tokens.is(at, "blockaddress"))
        };
        let addresses = arguments.items.iter().rev().take_while(is_address).count();
        let labels = count_labels(document, piece.span, tokens)
            .map_or(addresses, |labels| labels.min(addresses));
        if labels > 0 && !tokens.text(open - 1).contains(&b'!') {
            arguments.remove(tokens, |position| position + labels >= arguments.items.len(), edits);
            mark_constraints(tokens.source(), tokens.span(open - 1), labels, edits);
        }
    });
}

/// The number of indirect labels, which may stand on the next line.
fn count_labels(document: &Document, statement: Span, tokens: &Tokens) -> Option<usize> {
    let count = |tokens: &Tokens| {
        let to = tokens.outermost(0..tokens.len()).find(|&index| tokens.is(index, "to"))?;
        Some(tokens.split(tokens.inside(to + 3)?).len())
    };
    count(tokens).or_else(|| {
        let text = document.text();
        let next = line_around(text, line_around(text, statement.end).end);
        count(&Tokens::new(text, next, tokens.mode()))
    })
}

/// Puts `!i` in place of the last `count` input constraints of a quoted list.
fn mark_constraints(text: &[u8], quoted: Span, count: usize, edits: &mut Edits) {
    let mut end = quoted.end - 1;
    let constraints = text[quoted.start + 1..end].rsplit(|&byte| byte == b',').map(|constraint| {
        let span = Span::new(end - constraint.len(), end);
        end = span.start - 1;
        span
    });
    // An input that is tied to an output is a number, and may follow the labels.
    let inputs = constraints.filter(|&span| matches!(&text[span], b"X" | b"i"));
    inputs.take(count).for_each(|span| edits.replace(span, "!i"));
}
