//! Text that a release of LLVM still reads, but prints differently.

mod analysis_groups;
mod assembly;
mod assembly_text;
mod captures;
mod debug_records;
mod lifetime_markers;
mod mask_policies;
mod memory_effects;
mod output_text;
mod partial_splats;
mod phrase;
mod sanitizer_slots;
mod target_memory;
mod trip_counts;
mod vector_constants;

use crate::passes::Pass;

pub(super) const PASSES: &[Pass] = &[
    memory_effects::PASS,
    vector_constants::SPLAT_INDICES,
    vector_constants::SHUFFLE_MASKS,
    debug_records::PASS,
    vector_constants::SPLATS,
    captures::PASS,
    lifetime_markers::PASS,
    target_memory::PASS,
    sanitizer_slots::PASS,
    output_text::PASS,
    trip_counts::PASS,
    analysis_groups::PASS,
    assembly_text::PASS,
    mask_policies::PASS,
];
