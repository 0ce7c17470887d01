//! `%FramePtr` was the cast that LLVM's coroutine splitting made of a coroutine's handle.

use crate::document::{Document, Origin, Subjects};
use crate::passes::{Options, Pass};
use crate::syntax::{Edits, Kind, number};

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
    let subjects = Subjects::new(document);
    let mut edits = Edits::new();
    for piece in &checks {
        let Origin::Check(index) = piece.origin else { continue };
        // The functions that a coroutine is split into name the frame as it does.
        let subject = subjects.of_directive[index];
        let own = handles
            .iter()
            .find(|(offset, _)| subject.is_some() && subjects.around(*offset) == subject);
        let shared =
            handles.first().filter(|(_, first)| handles.iter().all(|(_, name)| name == first));
        let Some(&(_, handle)) = own.or(shared) else { continue };
        let tokens = document.tokens(piece);
        for at in tokens.find_all(FRAME).filter(|&at| at > 0) {
            edits.replace(
                tokens.span(at),
                if number(&handle[1..]).is_some() { b"%{{[0-9]+}}" } else { handle },
            );
        }
    }
    document.apply(edits);
}
