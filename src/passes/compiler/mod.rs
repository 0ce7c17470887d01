//! Passes that otherwise live inside one compiler each.

mod break_constant_expr;
mod expand;

use super::Pass;

pub(super) const PASSES: &[Pass] = &[break_constant_expr::PASS];
