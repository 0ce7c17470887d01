//! Changed names and operands. Most of these passes hold no facts of their own, and apply the rows
//! of a recipe or of a derived table.

mod call;
mod declarations;
mod intrinsics;
mod leftovers;
mod names;
mod signature;
mod splices;
mod table;

use crate::passes::Pass;

pub(super) const PASSES: &[Pass] =
    &[intrinsics::PASS, splices::PASS, table::RENAMES, table::REPORTS, declarations::PASS];
