//! Metadata as LLVM 3.5 wrote it, and operations that `!DIExpression` no longer has.

use crate::document::Document;
use crate::passes::operands::remove_token;
use crate::passes::release::{REMOVED, ReleaseChange};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, Tokens};
use rustc_hash::FxHashSet;

pub(super) const PASS: Pass = Pass::new(
    "old-metadata",
    "Takes the `metadata` type out of nodes and the null out of TBAA roots, and respells old operations of `!DIExpression`.",
    run,
)
.example("!0 = metadata !{metadata !\"a\", i32 1}\n!1 = !DIExpression(DW_OP_plus, 8)\n")
.findings(&[REMOVED]);

fn run(document: &mut Document, _: &Options) {
    let triggers = ["= metadata", "metadata !{"];
    ReleaseChange::PORTABLE.rewrite(document, &triggers, |document, piece, tokens, edits| {
        // The end of the outermost node that is open.
        let mut node_end = 0;
        for index in 0..tokens.len() {
            match tokens.text(index) {
                // A variable that has lost its value has an empty node.
                b"null"
                    if index > 4
                        && tokens.text_of(index - 2..index + 2) == b"!{null}"
                        && tokens.text(index - 5).starts_with(b"@llvm.dbg.") =>
                {
                    edits.delete(tokens.span(index));
                }
                b"!" if tokens.is(index + 1, "{") => {
                    let outer_end = node_end;
                    node_end = node_end.max(tokens.partner(index + 1).unwrap_or(tokens.len()));
                    let is_unwrapped =
                        index >= outer_end && unwrap_local(tokens, index, edits).is_some();
                    let is_local = |at: usize| {
                        tokens.kind(at) == Kind::Local && tokens.type_end(at - 1) == Some(at)
                    };
                    if !is_unwrapped && !piece.is_check() && (index + 2..node_end).any(is_local) {
                        document.report(
                            &REMOVED,
                            tokens.span(index).start,
                            "since LLVM 3.6, no metadata node holds a value of a function",
                        );
                    }
                }
                b"metadata" if index < node_end || (index > 0 && tokens.is(index - 1, "=")) => {
                    remove_token(tokens, index, edits);
                }
                _ => {}
            }
        }
    });
    if document.holds(", null}") && document.holds("!tbaa") {
        drop_null_parents(document);
    }
}

/// The root of a TBAA tree once had a null parent, as in `!{!"root", null}`.
fn drop_null_parents(document: &mut Document) {
    let is_named = |tokens: &Tokens| tokens.is(2, "!") && tokens.text(4).starts_with(b"!\"");
    let nodes = document.pieces(&["= !{!\""]);
    let lexed = nodes.iter().map(|piece| document.tokens(piece)).filter(is_named);
    let parents: FxHashSet<Vec<u8>> = lexed.map(|tokens| tokens.text(6).to_vec()).collect();
    ReleaseChange::PORTABLE.rewrite(document, &[", null}"], |_, _, tokens, edits| {
        if is_named(tokens)
            && tokens.is(6, "null")
            && tokens.len() == 8
            && parents.contains(tokens.text(0))
        {
            edits.delete(tokens.span_of(5..7));
        }
    });
}

/// An argument `metadata !{i32 %x}` is now `metadata i32 %x`.
fn unwrap_local(tokens: &Tokens, node: usize, edits: &mut Edits) -> Option<()> {
    let inside = tokens.inside(node + 1)?;
    let is_local = tokens.type_end(inside.start)? == inside.end - 1
        && tokens.kind(inside.end - 1) == Kind::Local;
    (is_local && tokens.is(node.checked_sub(1)?, "metadata"))
        .then(|| edits.replace(tokens.span_of(node..inside.end + 1), tokens.text_of(inside)))
}
