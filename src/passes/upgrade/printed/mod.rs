//! Text that a release of LLVM still reads, but prints differently.

mod assembly;
pub(super) mod assembly_text;
pub(super) mod captures;
pub(super) mod debug_records;
pub(super) mod lifetime_markers;
pub(super) mod mask_policies;
pub(super) mod memory_effects;
pub(super) mod output_text;
mod phrase;
pub(super) mod vector_constants;
