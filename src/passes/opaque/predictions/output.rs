//! Predicts which checks will fail because the compiler no longer knows what a pointer points to.

use super::{PredictedFailure, checks_of_ir};
use crate::document::{Document, FileKind, FindingKind};
use crate::passes::Options;
use crate::passes::opaque::optimizer::{is_combined, pass_names};
use crate::syntax::{Kind, contains};
use crate::testfile::Reading;

pub(super) const POINTEE_PASS: FindingKind = FindingKind::prediction(
    "pointee-dependent-pass",
    "A pass chose its output by pointee types. Without them it counts offsets in bytes, or names and orders values differently.",
    "Run the test, and update the checks if the new output is as good.",
)
.example("; RUN: opt -S -passes=loop-distribute %s | FileCheck %s\n; CHECK: getelementptr %pair, %pair* %p, i64 0, i32 1\ndeclare void @f(i8*)\n");

pub(super) const CONSTANT_GEP: FindingKind = FindingKind::prediction(
    "constant-gep-may-differ",
    "A check expects a constant GEP that LLVM may now fold away or print in another shape.",
    "Run the test, and copy the constant from its output.",
)
.source_example("// RUN: %clang_cc1 -no-opaque-pointers -emit-llvm %s -o - | FileCheck %s\n// CHECK: call void @f(i8* getelementptr {{.*}}@text\n");

/// Nothing reports this any more. It stays because baselines and comments may still name it.
pub(super) const DIRECT_CALL: FindingKind = FindingKind::prediction(
    "call-becomes-direct",
    "A call went through a cast of its callee, and is direct now. Only earlier releases of irmigrate report this.",
    "Run the test. If it was about the cast, make sure that the two function types still differ.",
);

/// Finds a check of a name such as `scevgep`. Loop passes give these names to addresses, which they
/// used to compute by pointee types.
pub(super) fn telltale_name(document: &Document) -> Option<PredictedFailure> {
    let names =
        ["scevgep", "SCEVGEP", "next.gep", "NEXT_GEP", "ind.end = get", "IND_END:%.*]] = get"];
    let pieces = document.pieces_in_checks(&names);
    let piece = pieces.iter().find(|piece| !contains(&document.text()[piece.span], "%ir."))?;
    Some((piece.span.start, "the addresses in a loop now count in bytes".into()))
}

/// instcombine turned casts into GEPs, and gave an `alloca` the type that it was cast to.
pub(super) fn combined_cast(document: &Document) -> Option<PredictedFailure> {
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
        (if is_source { steps_inside } else { casts }).then(|| {
            (piece.span.start, "instcombine may have derived this type from a cast".into())
        })
    })
}

pub(super) fn listed_pass(document: &Document, options: &Options) -> Option<PredictedFailure> {
    let checks = document.checks();
    checks.streams.iter().filter(|stream| stream.reading() == Reading::Ir).find_map(|stream| {
        let names = pass_names(document, stream);
        let pass = options.list("pointee-passes").find(|pass| names.contains(&pass.as_bytes()))?;
        let offset = document.producer(stream)?.offset();
        Some((offset, format!("the output of `{pass}` depends on pointee types")))
    })
}

pub(super) fn constant_gep(document: &Document) -> Option<PredictedFailure> {
    let text = document.text();
    let is_constant = |pattern: &[u8]| {
        (pattern.contains(&b'@') || contains(pattern, "{{"))
            && !contains(pattern, "= getelementptr")
    };
    let mut candidates = checks_of_ir(document, &["getelementptr"])
        .filter(|(_, piece)| is_constant(&text[piece.span]));
    candidates.find_map(|(_, piece)| {
        let tokens = document.tokens(&piece);
        let in_code = tokens.kind(0) == Kind::Word
            || tokens.is_any(2, &["load", "call", "icmp", "phi", "tail"]);
        let may_differ = |&keyword: &usize| {
            let Some(operands) = tokens.expression_operands(keyword) else { return keyword > 1 };
            let indices = tokens.split(operands).into_iter().skip(2).collect::<Vec<_>>();
            // Clang's steps through a global were merged into one GEP only while their types agreed.
            !indices.iter().all(|index| tokens.is_zero_index(index))
                && document.kind() == FileKind::Source
                && in_code
                && indices.len() > 1
                && !tokens.is(indices[1].start, "inrange")
        };
        let keyword = tokens.find_all("getelementptr").find(may_differ)?;
        Some((
            tokens.span(keyword).start,
            "this GEP may be printed differently, or not at all".into(),
        ))
    })
}
