//! Passes that remove a construct which some back end cannot take: constant expressions, PHIs of
//! structs, and the numeric values of pointers.

mod break_constant_expr;
mod expand;
mod hoist_struct_phis;
mod logical_pointer_to_int;

use super::Pass;

pub(super) use break_constant_expr::break_expressions;

pub(super) const PASSES: &[Pass] =
    &[break_constant_expr::PASS, hoist_struct_phis::PASS, logical_pointer_to_int::PASS];
