//! Passes that hold no facts of their own: each applies the rows that a recipe gives it.

mod call;
pub(super) mod intrinsics;
pub(super) mod keywords;
pub(super) mod metadata_fields;
mod signature;
