//! Passes that hold no facts of their own: each applies the rows that a recipe gives it.

mod call;
mod intrinsics;
mod keywords;
mod metadata_fields;
mod signature;

use crate::passes::Pass;

pub(super) const PASSES: &[Pass] = &[keywords::PASS, metadata_fields::PASS, intrinsics::PASS];
