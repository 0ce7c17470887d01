//! From typed to opaque pointers.

use super::{Condition, Pass};

pub(super) const PASSES: &[Pass] = &[];

pub(super) const CONDITION: Condition = Condition {
    name: "typed-pointers",
    options_of: "pointer-flags",
    findings: &[],
    holds: |document, _| !document.pieces(&["*"]).is_empty(),
};
