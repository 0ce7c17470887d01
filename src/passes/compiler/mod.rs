//! Passes that otherwise live inside one compiler each.

use super::Pass;

pub(super) const PASSES: &[Pass] = &[];
