//! LLVM 23 no longer looks through a cast for the result of a `musttail` call, or for a coroutine's promise.

use crate::checks::{Instruction, as_use};
use crate::document::{Document, Origin, Piece};
use crate::ir::Opcode;
use crate::passes::operands::OperandList;
use crate::passes::release::{self, REMOVED, ReleaseChange};
use crate::passes::upgrade::pointers::{PointerOrigins, value_at};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, contains};
use std::cell::LazyCell;

pub(super) const PASS: Pass = Pass::new(
    "traced-operands",
    "Drops the cast between a `musttail` call and its `ret`, and gives `llvm.coro.id` the `alloca` of its promise.",
    run,
)
.example(
    "define ptr @f() {\n  %result = musttail call ptr @f()\n  %cast = bitcast ptr %result to ptr\n  ret ptr %cast\n}\n",
)
.findings(&[REMOVED]);

const CHANGE: ReleaseChange = ReleaseChange::portable(23);

fn run(document: &mut Document, _: &Options) {
    let (pointers, mut edits) = (LazyCell::new(|| PointerOrigins::of(document)), Edits::new());
    for piece in release::pieces_to_commit(document, &["@llvm.coro.id("]) {
        name_promise(document, &pointers, &piece, &mut edits);
    }
    let has_cast = document.holds("musttail") && document.holds("bitcast");
    let pieces = release::pieces_to_commit(
        document,
        if has_cast { &["musttail call", "bitcast", "ret "] } else { &[] },
    );
    // Input and checks may alternate.
    let (checks, input): (Vec<_>, Vec<_>) = pieces.into_iter().partition(Piece::is_check);
    for [call, cast, ret] in input.array_windows().chain(checks.array_windows()) {
        if contains(&document.text()[call.span], "musttail call") {
            drop_cast(document, cast, ret, &mut edits);
        }
    }
    drop(pointers);
    CHANGE.commit(document, edits);
}

fn name_promise<'a>(
    document: &'a Document,
    pointers: &LazyCell<PointerOrigins<'a>, impl FnOnce() -> PointerOrigins<'a>>,
    piece: &Piece,
    edits: &mut Edits,
) -> Option<()> {
    let tokens = document.tokens(piece);
    let operands =
        OperandList::parenthesized(&tokens, tokens.find_all("@llvm.coro.id").next()? + 1)?;
    let promise = operands.items.get(1).map(|it| tokens.span(it.end - 1))?;
    let root =
        pointers.root(value_at(document, piece, promise)?).filter(|root| root.ty == b"ptr")?;
    edits.replace(promise, as_use(root.written));
    Some(())
}

fn drop_cast(document: &Document, cast: &Piece, ret: &Piece, edits: &mut Edits) -> Option<()> {
    let (casting, returning) = (document.tokens(cast), document.tokens(ret));
    let (cast_parts, ret_parts) = (Instruction::read(&casting)?, Instruction::read(&returning)?);
    if (cast_parts.opcode, ret_parts.opcode) != (Opcode::BitCast, Opcode::Ret) {
        return None;
    }
    let (source, result) =
        (casting.type_end(cast_parts.keyword + 1)?, returning.type_end(ret_parts.keyword + 1)?);
    if as_use(casting.text(0)) != returning.text(result) {
        return None;
    }
    match cast.origin {
        // The values after it would need new numbers.
        _ if matches!(casting.text(0), [b'%', b'0'..=b'9', ..]) => {
            let message = "since LLVM 23, the `ret` must follow a `musttail` call at once, without a `bitcast`";
            let is_reported = !cast.is_check() && !release::is_frozen(document, cast.span.start);
            if is_reported {
                document.report(&REMOVED, cast.span.start, message);
            }
            return None;
        }
        Origin::Module(_) => edits.delete_statement(document.text(), cast.span),
        _ => document.remove_checks([*cast], edits),
    }
    edits.replace(returning.span(result), as_use(casting.text(source)));
    Some(())
}
