//! Constants that LLVM 23 still reads, but prints differently.

mod class_masks;
mod float_text;
mod floats;
mod module_assembly;

use crate::passes::Pass;

pub(super) const PASSES: &[Pass] = &[floats::PASS, class_masks::PASS, module_assembly::PASS];
