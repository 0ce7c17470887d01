//! Text that a release of LLVM reads without an error, but with another meaning.

mod denormal_modes;
mod implied_layouts;
mod nvvm_annotations;

use crate::passes::Pass;

pub(super) const PASSES: &[Pass] =
    &[denormal_modes::PASS, implied_layouts::PASS, nvvm_annotations::PASS];
