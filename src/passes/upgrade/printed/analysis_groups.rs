//! Since LLVM 21, `print<access-info>` numbers its groups, where it printed their addresses.

use crate::document::Document;
use crate::passes::release::ReleaseChange;
use crate::passes::{Options, Pass};
use crate::syntax::{Span, contains, find, holes};

pub(super) const PASS: Pass =
    Pass::new("analysis-groups", "Makes checks of `print<access-info>` match `GRP0` where they matched an address.", run)
        .example("; RUN: opt -passes='print<access-info>' %s 2>&1 | FileCheck %s\n; CHECK: Comparing group ([[FIRST:0x[0-9a-f]+]]):\n");

const HEADINGS: &[&str] = &["Comparing group (", "Against group (", "Group "];

fn run(document: &mut Document, _: &Options) {
    if !document.holds("access-info") {
        return;
    }
    ReleaseChange::rejected(21).rewrite(document, HEADINGS, |document, piece, _, edits| {
        let (text, span) = (document.text(), piece.span);
        let mut ends =
            HEADINGS.iter().filter_map(|it| Some(span.start + find(&text[span], it)? + it.len()));
        let Some(start) = ends.next().filter(|_| piece.is_check()) else { return };
        let name =
            holes(text, Span::new(start, span.end)).next().filter(|hole| hole.span.start == start);
        let is_address = |regex: &Span| {
            contains(&text[*regex], "0x")
                || contains(&text[*regex], "a-f")
                || contains(&text[*regex], "a-z")
        };
        if let Some(regex) = name.and_then(|hole| hole.regex).filter(is_address) {
            edits.replace(regex, "GRP[0-9]+");
        }
        if text[start - 1] == b'(' {
            edits.delete(Span::new(start - 1, start));
            let close =
                name.map(|hole| hole.span.end).filter(|&end| text[end..span.end].starts_with(b")"));
            if let Some(close) = close {
                edits.delete(Span::new(close, close + 1));
            }
        }
    });
}
