//! Changed names and operands. Most of these passes hold no facts of their own, and apply the rows
//! of a recipe or of a derived table.

mod call;
mod debug_addresses;
mod declarations;
mod intrinsics;
mod keywords;
mod leftovers;
mod metadata_fields;
mod signature;
mod splices;
mod table;

use crate::passes::Pass;

pub(crate) use table::REWRITTEN;

pub(super) const PASSES: &[Pass] = &[
    keywords::PASS,
    metadata_fields::PASS,
    intrinsics::PASS,
    debug_addresses::PASS,
    splices::PASS,
    table::RENAMES,
    table::REPORTS,
    declarations::PASS,
];
