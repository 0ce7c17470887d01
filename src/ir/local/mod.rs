//! Local transformations: small changes to one function, from which passes are built.
//!
//! Each leaves a valid function valid, and decides before it edits.

mod alignment;
mod calls;
mod cut;
mod dead;
mod debug;
mod demote;
mod metadata;
mod operands;
mod replace;
mod salvage;
mod simplify;
mod variables;

pub use alignment::{enforce_alignment, known_alignment};
pub use calls::{call_to_invoke, calls_gc_leaf_function, remove_unwind_edge};
pub use cut::{change_to_unreachable, empty_block, remove_edge, remove_edge_and_simplify};
pub use dead::{erase_dead, is_trivially_dead, would_be_trivially_dead};
pub use debug::{debug_declares, debug_users, debug_values};
pub use demote::{demote_phi, demote_value};
pub use metadata::{
    combine_metadata, combine_metadata_for_cse, copy_nonnull_metadata, copy_range_metadata,
};
pub use operands::can_replace_operand_with_variable;
pub use replace::{
    replace_non_local_uses, replace_uses_dominated_by_block, replace_uses_dominated_by_edge,
};
pub use salvage::{replace_debug_uses, salvage_debug_info};
pub use simplify::{simplified, simplify_instructions};
pub use variables::{
    Relocation, add_debug_value, copy_debug_values_to_phis, move_debug_declares, move_debug_values,
};

pub(crate) use alignment::Alignments;
pub(crate) use calls::{
    MATHS_FUNCTIONS, STRING_FUNCTIONS, is_maths_function, may_drop_unwind_edge,
};
pub(crate) use dead::is_lifetime_marker;
pub(crate) use debug::{DebugKind, DebugUser};
pub(crate) use demote::{Demoter, can_demote_phi};
pub(crate) use operands::ConstantOperands;
