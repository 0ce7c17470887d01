//! Local transformations that tidy a function.

use super::Pass;

pub(super) const PASSES: &[Pass] = &[];
