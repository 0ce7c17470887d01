//! Makes checks of `%FramePtr` name the coroutine's handle. Splitting a coroutine used to cast the
//! handle to a value of that name, and no longer does.

use crate::document::{Document, Origin};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Fidelity, Kind, number};
use rustc_hash::FxHashMap;

pub(super) const PASS: Pass = Pass::new("coroutine-frames", "Makes checks of `%FramePtr` name the result of `llvm.coro.begin`.", run)
    .details("Splitting a coroutine no longer casts its handle to the frame's type, so the frame goes by the handle's name.")
    .example("; RUN: opt -S -passes=coro-split %s | FileCheck %s\n; CHECK: getelementptr inbounds %f.Frame, ptr %FramePtr, i32 0, i32 2\ndefine void @f(token %id) {\n  %handle = call ptr @llvm.coro.begin(token %id, ptr null)\n  ret void\n}\n");

const FRAME: &str = "%FramePtr";

fn run(document: &mut Document, _: &Options) {
    let checks = document.pieces_in_checks(&[FRAME]);
    if checks.is_empty() {
        return;
    }
    let mut handles = Vec::new();
    for piece in document
        .pieces(&["@llvm.coro.begin(", FRAME])
        .iter()
        .filter(|piece| matches!(piece.origin, Origin::Module(_)))
    {
        let tokens = document.tokens(piece);
        if tokens.find_all(FRAME).next().is_some() {
            // The name is the input's own.
            return;
        }
        handles
            .extend((tokens.kind(1) == Kind::Equals).then(|| (piece.span.start, tokens.text(0))));
    }
    let sections = document.sections();
    let by_function: FxHashMap<_, _> =
        handles.iter().rev().filter_map(|&(at, name)| Some((sections.around(at)?, name))).collect();
    let first = handles.first().map(|&(_, name)| name);
    let shared = first.filter(|&first| handles.iter().all(|&(_, name)| name == first));
    let mut edits = Edits::new();
    for piece in &checks {
        let Origin::Check(index) = piece.origin else { continue };
        // The functions that a coroutine is split into name the frame as it does.
        let own = sections.function_of(index).and_then(|function| by_function.get(&function));
        let Some(handle) = own.copied().or(shared) else { continue };
        let tokens = document.tokens(piece);
        for at in tokens.find_all(FRAME).filter(|&at| at > 0) {
            edits.replace(
                tokens.span(at),
                if number(&handle[1..]).is_some() { b"%{{[0-9]+}}" } else { handle },
            );
            let reason = "the frame is taken to go by the name of the input's `llvm.coro.begin`";
            document.claim(piece, tokens.span(at), Fidelity::SupportedGuess, reason, &mut edits);
        }
    }
    document.apply(edits);
}
