//! Drops the casts and all-zero GEPs that only changed a pointer's type, and the checks of them.
//! Both are called no-ops here.
//!
//! `instructions` finds them in the module, and `cast_check` in the checks. `observers` keeps those
//! that the test depends on, and `plan` decides on the rest. Then `aliases` and `machine` rewrite
//! the uses of what is dropped.

mod aliases;
mod cast_check;
mod inlined;
mod instructions;
mod literals;
mod machine;
mod observers;
mod plan;
mod suffixes;

use crate::document::{Document, FindingKind, Origin, Piece};
use crate::ir::Module;
use crate::passes::{Options, Pass, PassOption};
use crate::syntax::{Edits, contains};
use crate::testfile::Reading;
use instructions::FunctionWithNoOps;
use plan::DropPlan;

pub(super) const PASS: Pass = Pass::new("drop-casts", "Drops no-op `bitcast` and all-zero `getelementptr` instructions, with their checks.", run)
    .details(
        "Uses follow, in PHIs, checks and `%ir.NAME` too, and unnamed values are numbered anew. \
         A function keeps its casts where something observes them that cannot follow: `uselistorder`, \
         a `llvm.preserve.*` call, an analysis that lists them, a negative check or a `grep` that is about them, or numbers in checks that cannot be worked out. \
         So does a test that expects an error, or numbers lines by instruction with debugify. \
         Where a pass's output is checked, so does a function in which an unused no-op is its operand's only use. \
         Checks of zero GEPs stay unless they are the input's or a pass or clang's inliner folds them, since compilers still emit such GEPs.",
    )
    .example("; RUN: opt -S %s | FileCheck %s\n; CHECK: [[Q:%.*]] = bitcast ptr %p to ptr\n; CHECK-NEXT: load i32, ptr [[Q]]\ndefine i32 @f(ptr %p) {\n  %1 = bitcast ptr %p to ptr\n  %2 = load i32, ptr %1\n  ret i32 %2\n}\n")
    .options(&[
        PassOption::new("keep-casts", "false", "Keep `bitcast` instructions and their checks."),
        PassOption::new("keep-zero-geps", "false", "Keep all-zero `getelementptr` instructions and their checks."),
    ])
    .findings(&[PHI_CAST_DROPPED, NOT_UNDERSTOOD, CHECK_REMAINS, CHECK_UNCLEAR, LABEL_UNCLEAR]);

const PHI_CAST_DROPPED: FindingKind = FindingKind::review(
    "phi-cast-dropped",
    "A PHI used a cast that was dropped, and now uses the cast's operand.",
    "Look at the PHI's entries, or run with `--verify` to have LLVM confirm the module.",
)
.example("define i32* @f(i8* %p) {\nentry:\n  %q = bitcast i8* %p to i32*\n  br label %next\nnext:\n  %r = phi i32* [ %q, %entry ]\n  ret i32* %r\n}\n");

const NOT_UNDERSTOOD: FindingKind = FindingKind::note(
    "casts-kept",
    "A function could not be read, so it keeps its no-op casts.",
    "Nothing, if the function is a template or invalid on purpose: the casts do no harm.",
)
.example("define i32* @f(i8* %p) {\n  %q = bitcast i8* %p to i32*\n  ret i32* %undefined\n}\n");

const CHECK_REMAINS: FindingKind = FindingKind::prediction(
    "cast-check-remains",
    "A check expects a pointer cast, which compilers no longer emit, and cannot be deleted safely.",
    "Delete the check, and let the uses of its result name the cast's operand.",
)
.source_example(
    "// RUN: %clang_cc1 -emit-llvm %s -o - | FileCheck %s\n// CHECK: bitcast i8* %p to i32*\n",
);

const CHECK_UNCLEAR: FindingKind = FindingKind::prediction(
    "cast-check-unclear",
    "A check expects a `bitcast` without showing its types. If that was a pointer cast, it is gone.",
    "Delete the check if it meant a pointer cast.",
)
.source_example("// RUN: %clang_cc1 -emit-llvm %s -o - | FileCheck %s\n// CHECK: load i8*\n// CHECK-NEXT: bitcast\n");

const LABEL_UNCLEAR: FindingKind = FindingKind::prediction(
    "label-number-unclear",
    "A check spells out a block's number, after the deleted check of a cast that may have had a number too.",
    "Lower the number if the cast had one, or capture the label in a variable.",
)
.source_example("// RUN: %clang_cc1 -emit-llvm %s -o - | FileCheck %s\n// CHECK: bitcast i8* %p to i32*\n// CHECK: br label %7\n");

/// The two kinds of instruction that may do nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum NoOpKind {
    Cast,
    ZeroGep,
}

impl NoOpKind {
    const BOTH: [Self; 2] = [Self::Cast, Self::ZeroGep];

    const fn opcode(self) -> &'static str {
        match self {
            Self::Cast => "bitcast",
            Self::ZeroGep => "getelementptr",
        }
    }
}

/// Which kinds of no-op may be dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
struct KindsToDrop {
    casts: bool,
    zero_geps: bool,
}

impl KindsToDrop {
    const ALL: Self = Self { casts: true, zero_geps: true };
    const NOTHING: Self = Self { casts: false, zero_geps: false };

    /// Whether this kind is dropped.
    fn takes(self, kind: NoOpKind) -> bool {
        if kind == NoOpKind::Cast { self.casts } else { self.zero_geps }
    }

    fn keep(&mut self, kind: NoOpKind) {
        *(if kind == NoOpKind::Cast { &mut self.casts } else { &mut self.zero_geps }) = false;
    }
}

impl std::ops::BitAnd for KindsToDrop {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { casts: self.casts && other.casts, zero_geps: self.zero_geps && other.zero_geps }
    }
}

fn run(document: &mut Document, options: &Options) {
    let allowed = KindsToDrop {
        casts: !options.flag("keep-casts"),
        zero_geps: !options.flag("keep-zero-geps"),
    };
    if allowed != KindsToDrop::NOTHING {
        let edits = edits(document, allowed);
        document.apply(edits);
    }
}

/// Reports each `grep` for a `bitcast`, which cannot be deleted as a check can. This is only for
/// tests without a module; in the others, the guard sees what a `grep` finds.
fn report_searches(document: &Document, pieces: &[Piece]) {
    let is_search = |piece: &&Piece| {
        matches!(piece.origin, Origin::Argument(_))
            && piece.reading == Reading::Ir
            && !document.is_negative(piece)
            && contains(&document.text()[piece.span], NoOpKind::Cast.opcode())
    };
    for piece in pieces.iter().filter(is_search) {
        document.report(&CHECK_UNCLEAR, piece.span.start, "this may look for a pointer cast");
    }
}

fn edits(document: &Document, allowed: KindsToDrop) -> Edits {
    let mut edits = Edits::new();
    let mut pieces = document.pieces_to_read(&NoOpKind::BOTH.map(NoOpKind::opcode));
    pieces.retain(|piece| instructions::may_be_no_op(&document.text()[piece.span]));
    if pieces.is_empty() {
        return edits;
    }
    if allowed.casts && document.regions().modules.is_empty() {
        report_searches(document, &pieces);
    }
    let sections = document.sections();
    let regions = &document.regions().modules;
    let modules: Vec<_> =
        regions.iter().map(|region| Module::new(document.text(), &region.statements)).collect();
    let mut candidates = FunctionWithNoOps::find(document, &sections, &modules, &pieces, allowed);
    let checks = document.checks();
    let directives = pieces.iter().filter_map(|piece| {
        checks.directives.binary_search_by_key(&piece.span, |directive| directive.pattern).ok()
    });
    let plan = DropPlan::new(document, &sections, directives, allowed);
    // In a large file, each of these is larger than the text.
    drop(pieces);
    plan.carry_out(&mut candidates, &mut edits);
    drop(plan);
    for candidate in candidates.into_iter().flatten() {
        candidate.write(document, &mut edits);
    }
    modules.iter().for_each(|module| module.finish(&mut edits));
    edits
}
