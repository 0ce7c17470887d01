//! From any old IR to a chosen release of LLVM. The recipes `llvm-15` and later say which release
//! needs which of these passes, and hold the rows of plain renames.

mod attributes;
mod expressions;
mod machine;
mod operands;
mod printed;
mod rejected;
mod renames;
mod run_lines;
mod step;

use super::Pass;

pub(super) const PASSES: &[Pass] = &[
    rejected::old_metadata::PASS,
    rejected::old_globals::PASS,
    rejected::numeric_labels::PASS,
    rejected::personalities::PASS,
    rejected::statepoints::PASS,
    rejected::callbr_labels::PASS,
    rejected::debug_links::PASS,
    rejected::data_layout::PASS,
    rejected::pointer_masks::PASS,
    rejected::in_range::PASS,
    rejected::coroutine_ends::PASS,
    rejected::stricter_rules::PASS,
    expressions::PASS,
    renames::keywords::PASS,
    renames::metadata_fields::PASS,
    renames::intrinsics::PASS,
    printed::memory_effects::PASS,
    printed::vector_constants::SPLAT_INDICES,
    printed::vector_constants::SHUFFLE_MASKS,
    printed::debug_records::PASS,
    printed::vector_constants::SPLATS,
    printed::captures::PASS,
    printed::lifetime_markers::PASS,
    printed::output_text::PASS,
    printed::assembly_text::PASS,
    printed::mask_policies::PASS,
    machine::syntax::PASS,
    machine::opcodes::PASS,
    machine::instruction_references::PASS,
    machine::save_points::PASS,
    run_lines::flags::PASS,
    run_lines::legacy_passes::PASS,
    run_lines::pass_names::PASS,
];
