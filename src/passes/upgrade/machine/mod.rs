//! The changes of machine IR that no rule can describe.

mod stack_adjustments;
mod syntax;
mod taken_addresses;

use crate::passes::Pass;

pub(super) const PASSES: &[Pass] = &[syntax::PASS, taken_addresses::PASS, stack_adjustments::PASS];
