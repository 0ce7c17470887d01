//! Text that a release of LLVM still reads, but prints differently.

mod analysis_groups;
mod debug_records;
mod lifetime_markers;
mod mask_policies;
mod memory_effects;
mod partial_splats;
mod trip_counts;
mod vector_constants;

use crate::passes::Pass;

pub(super) const PASSES: &[Pass] = &[
    memory_effects::PASS,
    vector_constants::SPLAT_INDICES,
    vector_constants::SHUFFLE_MASKS,
    debug_records::PASS,
    vector_constants::SPLATS,
    lifetime_markers::PASS,
    trip_counts::PASS,
    analysis_groups::PASS,
    mask_policies::PASS,
];
