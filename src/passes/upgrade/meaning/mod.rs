//! Text that a release of LLVM reads without an error, but with another meaning.

mod denormal_modes;
mod hazards;
mod implied_layouts;
mod nvvm_annotations;
mod string_attributes;

use crate::document::FindingKind;
use crate::passes::Pass;

pub(super) const PASSES: &[Pass] = &[
    string_attributes::PASS,
    denormal_modes::PASS,
    implied_layouts::PASS,
    nvvm_annotations::PASS,
    hazards::PASS,
];

const MEANING_CHANGED: FindingKind = FindingKind::review(
    "meaning-changed",
    "The target reads this without an error, but makes something else of it, so the test may now test another program.",
    "Write what the message says, or accept the finding if the test does not depend on it.",
)
.example("$ --to 22\n; RUN: llc %s\ndefine void @f() \"unsafe-fp-math\"=\"true\" {\n  ret void\n}\n");

const PRINTED_DIFFERENTLY: FindingKind = FindingKind::prediction(
    "printed-differently",
    "The target prints this in another way, which no rule derives from the check.",
    "Run the test, and write the check as the new output has it.",
)
.example("$ --to 22\n; RUN: opt -S %s | FileCheck %s\n; CHECK: !{ptr @f, !\"kernel\", i32 1}\n");
