//! Output that differs because the compiler no longer knows what a pointer points to.

use super::{Sign, checks_of_ir};
use crate::document::{Document, FileKind, FindingKind, Origin};
use crate::passes::Options;
use crate::passes::opaque::optimizer::{copies_input, is_combined, pass_names};
use crate::syntax::{Kind, Tokens, contains};
use crate::testfile::{Output, Reading, Stream};

pub(super) const POINTEE_PASS: FindingKind = FindingKind::prediction(
    "pointee-dependent-pass",
    "A pass chose its output by pointee types. Without them it counts offsets in bytes, or names and orders values differently.",
    "Run the test, and update the checks if the new output is as good.",
)
.example("; RUN: opt -S -passes=argpromotion %s | FileCheck %s\n; CHECK: getelementptr %pair, %pair* %p, i64 0, i32 1\ndeclare void @f(i8*)\n");

pub(super) const CONSTANT_GEP: FindingKind = FindingKind::prediction(
    "constant-gep-may-differ",
    "A check expects a constant GEP that LLVM may now fold away or print in another shape.",
    "Run the test, and copy the constant from its output.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: call void @f(i8* getelementptr {{.*}}@text\n");

pub(super) const DIRECT_CALL: FindingKind = FindingKind::prediction(
    "call-becomes-direct",
    "A call went through a cast of its callee. It is a direct call now, which passes treat differently.",
    "Run the test. If it was about the cast, make sure that the two function types still differ.",
)
.example("; RUN: opt -S -passes=inline %s | FileCheck %s\n; CHECK: call\ndeclare void @g(i8*)\ndefine void @f(i32* %p) {\n  call void bitcast (void (i8*)* @g to void (i32*)*)(i32* %p)\n  ret void\n}\n");

/// A value that is named after code which steps through memory by pointee types.
pub(super) fn telltale_name(document: &Document) -> Option<Sign> {
    let names =
        ["scevgep", "SCEVGEP", "next.gep", "NEXT_GEP", "ind.end = get", "IND_END:%.*]] = get"];
    let pieces = document.pieces_in_checks(&names);
    let piece = pieces.iter().find(|piece| !contains(&document.text()[piece.span], "%ir."))?;
    Some((piece.span.start, "the addresses in a loop now count in bytes".into()))
}

/// instcombine turned casts into GEPs, and gave an `alloca` the type that it was cast to.
pub(super) fn combined_cast(document: &Document) -> Option<Sign> {
    let (text, checks) = (document.text(), document.checks());
    let mut combined: Vec<Option<bool>> = vec![None; checks.prefixes.len()];
    let mut has_cast: rustc_hash::FxHashMap<_, bool> = Default::default();
    checks_of_ir(document, &["= getelementptr", "= alloca"]).find_map(|(index, piece)| {
        if !*combined[checks.directives[index].prefix]
            .get_or_insert_with(|| is_combined(document, index))
        {
            return None;
        }
        let pattern = &text[piece.span];
        let steps_inside = (contains(pattern, " 0, i")
            && !pattern.ends_with(b" 0, i32 0")
            && !pattern.ends_with(b" 0, i64 0"))
            || (pattern.ends_with(b" 0")
                && !contains(pattern, " 0, i")
                && !contains(pattern, "vscale"));
        let subject = document.checked_function(&piece);
        let casts = *has_cast.entry(subject).or_insert_with(|| {
            let input = subject.map_or(text, |subject| &text[subject]);
            memchr::memmem::find_iter(input, "= bitcast ").any(|start| {
                input[start..]
                    .split(|&byte| byte == b'\n')
                    .next()
                    .is_some_and(|line| line.contains(&b'*'))
            })
        });
        let is_source = document.kind() == FileKind::Source;
        // A union's member was reached by a cast, and instcombine named its GEP after that.
        let is_named =
            matches!(pattern, [b'%', b'a'..=b'z', ..]) && pattern.ends_with(b"= getelementptr");
        // It built this GEP where the result was cast back, so another instruction came between.
        let is_cast_at = |back: usize| {
            index
                .checked_sub(back)
                .is_some_and(|at| contains(&text[checks.directives[at].pattern], "= bitcast "))
        };
        let is_moved = || {
            pattern.ends_with(b" 0")
                && contains(pattern, "vscale")
                && !is_cast_at(1)
                && is_cast_at(2)
        };
        (if is_source { steps_inside || is_named || is_moved() } else { casts }).then(|| {
            (piece.span.start, "instcombine may have derived this type from a cast".into())
        })
    })
}

/// GlobalISel made one null pointer for each pointee type, and copied the first to get the others.
pub(super) fn copied_null(document: &Document) -> Option<Sign> {
    let (text, checks) = (document.text(), document.checks());
    if document.kind() != FileKind::Ir || checks.streams.iter().all(|it| it.output != Output::Mir) {
        return None;
    }
    let copy = document.places(") = COPY [[C").find(|&place| {
        let Some((index @ 1.., directive)) = checks.directive_at(place) else { return false };
        let before = &text[checks.directives[index - 1].pattern];
        contains(&text[directive.pattern], ":_(p")
            && contains(before, ":_(p")
            && contains(before, "= G_CONSTANT ")
            && before.ends_with(b" 0")
    })?;
    Some((
        copy,
        "null pointers of different types are one constant now, which needs no copy".into(),
    ))
}

pub(super) fn listed_pass(document: &Document, options: &Options) -> Option<Sign> {
    let checks = document.checks();
    checks.streams.iter().filter(|stream| stream.reading() == Reading::Ir).find_map(|stream| {
        let names = pass_names(document, stream);
        let pass = options.list("pointee-passes").find(|pass| names.contains(&pass.as_bytes()))?;
        let offset = document.producer(stream)?.offset();
        Some((offset, format!("the output of `{pass}` depends on pointee types")))
    })
}

pub(super) fn constant_gep(document: &Document) -> Option<Sign> {
    let text = document.text();
    let is_constant = |pattern: &[u8]| {
        (pattern.contains(&b'@') || contains(pattern, "{{"))
            && !contains(pattern, "= getelementptr")
    };
    let mut candidates = checks_of_ir(document, &["getelementptr"])
        .filter(|(_, piece)| is_constant(&text[piece.span]));
    candidates.find_map(|(index, piece)| {
        let tokens = document.tokens(&piece);
        let in_code = tokens.kind(0) == Kind::Word
            || tokens.is_any(2, &["load", "call", "icmp", "phi", "tail"]);
        let may_differ = |&keyword: &usize| {
            let Some(operands) = tokens.expression_operands(keyword) else { return keyword > 1 };
            let indices = tokens.split(operands).into_iter().skip(2).collect::<Vec<_>>();
            match indices.iter().all(|index| tokens.is_zero_index(index)) {
                // instcombine infers other attributes for a plain global.
                true => {
                    (tokens.is(keyword.wrapping_sub(4), "dereferenceable")
                        && tokens.is(keyword - 2, "1")
                        && is_combined(document, index))
                        || changes_sides(&tokens, keyword)
                }
                // Clang's steps through a global were merged into one GEP only while their types agreed.
                false => {
                    document.kind() == FileKind::Source
                        && in_code
                        && indices.len() > 1
                        && !tokens.is(indices[1].start, "inrange")
                }
            }
        };
        let keyword = tokens.find_all("getelementptr").find(may_differ)?;
        Some((
            tokens.span(keyword).start,
            "this GEP may be printed differently, or not at all".into(),
        ))
    })
}

/// Whether the zero GEP at `keyword` is the left side of a constant `icmp` with another GEP. LLVM puts a plain global on the right.
fn changes_sides(tokens: &Tokens, keyword: usize) -> bool {
    tokens.type_start(keyword).is_some_and(|first| tokens.is(first.wrapping_sub(3), "icmp"))
        && tokens.find_all("getelementptr").any(|other| other > keyword)
}

pub(super) fn call_through_cast(document: &Document) -> Option<Sign> {
    let sees_calls = |stream: &Stream| match stream.reading() {
        Reading::Ir => !copies_input(document, stream),
        // It dumps the call graph of a module's summary.
        _ => document.producer(stream).is_some_and(|it| it.name() == b"llvm-bcanalyzer"),
    };
    if !document.checks().streams.iter().any(sees_calls) {
        return None;
    }
    let inputs = document
        .pieces(&[")*)("])
        .into_iter()
        .filter(|piece| matches!(piece.origin, Origin::Module(_)));
    inputs.into_iter().find_map(|piece| {
        let tokens = document.tokens(&piece);
        let cast = tokens.find_all("bitcast").find(|&cast| {
            tokens.value_end(cast).is_some_and(|end| tokens.parenthesized(end).is_some())
        })?;
        let callee = (cast..tokens.len()).find(|&at| tokens.kind(at) == Kind::Global)?;
        let name = String::from_utf8_lossy(tokens.text(callee));
        Some((tokens.span(cast).start, format!("this becomes a direct call of `{name}`")))
    })
}
