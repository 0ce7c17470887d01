//! Text that a release of LLVM still reads, but prints differently.

pub(super) mod captures;
pub(super) mod debug_records;
pub(super) mod lifetime_markers;
pub(super) mod memory_effects;
pub(super) mod output_text;
pub(super) mod vector_constants;
