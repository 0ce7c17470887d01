//! Since LLVM 19, `print<scalar-evolution>` gives a constant count its type, and leaves out a
//! predicated count that says nothing new.

use crate::document::{Document, Origin};
use crate::passes::release::{self, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, contains, find};
use crate::testfile::Suffix;

pub(super) const PASS: Pass = Pass::new("trip-counts", "Follows how `print<scalar-evolution>` prints the counts of a loop.", run)
    .details("A constant count gains a pattern for its type. The checks of a predicated count go if they show the plain count, and no predicate.")
    .example("; RUN: opt -passes='print<scalar-evolution>' %s 2>&1 | FileCheck %s\n; CHECK: Loop %l: backedge-taken count is 8\n");

const CHANGE: ReleaseChange = ReleaseChange::rejected(19);
const COUNT: &str = "backedge-taken count is ";
const PREDICATED: &str = "Predicated backedge-taken count is ";

fn run(document: &mut Document, _: &Options) {
    if !release::may_predate(document, CHANGE.release) || !document.holds("scalar-evolution") {
        return;
    }
    let (text, directives) = (document.text(), &document.checks().directives);
    let pattern = |index: usize| directives.get(index).map_or(&b""[..], |it| &text[it.pattern]);
    let (mut repeated, mut plain) = (Vec::new(), None);
    for piece in release::pieces(document, &[COUNT]) {
        let (Origin::Check(index), Some(count)) = (piece.origin, find(&text[piece.span], COUNT))
        else {
            continue;
        };
        let count = &pattern(index)[count + COUNT.len()..];
        if !contains(pattern(index), PREDICATED) {
            plain = if contains(pattern(index), "max backedge") { plain } else { Some(count) };
        } else if plain == Some(count) && !document.is_negative(&piece) {
            let is_rest = |&at: &usize| {
                pattern(at) == b"Predicates:" || directives[at].suffix == Suffix::Empty
            };
            let rest = (index + 1..directives.len()).take_while(is_rest);
            repeated.extend([piece].into_iter().chain(rest.map(|at| document.check_piece(at))));
        }
    }
    let mut edits = Edits::new();
    document.remove_checks(repeated, &mut edits);
    CHANGE.commit(document, edits);
}
