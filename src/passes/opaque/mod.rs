//! The passes that take a test from typed pointers such as `i8*` to opaque ones, `ptr`.
//! `migrations/recipes/opaque-pointers.toml` gives their order.

mod attribute_types;
mod condition;
mod coroutine_frames;
mod drop_casts;
mod either_pointer;
mod element_types;
mod explicit_types;
mod fold_constant_casts;
mod handle_types;
mod hidden_casts;
mod hidden_pointers;
mod hints;
mod input_pointers;
mod kept_casts;
mod merge_declarations;
mod optimizer;
mod pointer_flags;
mod pointers;
mod predictions;
mod remangle_intrinsics;
mod reshaped_geps;
mod typed_pointers;

use super::Pass;

pub(super) use condition::CONDITION;
pub(crate) use input_pointers::InputPointers;

/// The name of the pass that takes a test across to opaque pointers.
pub(crate) const TYPED_POINTERS: &str = typed_pointers::PASS.name;

pub(super) const PASSES: &[Pass] = &[
    predictions::PASS,
    explicit_types::PASS,
    attribute_types::PASS,
    element_types::PASS,
    handle_types::PASS,
    typed_pointers::PASS,
    remangle_intrinsics::PASS,
    merge_declarations::PASS,
    fold_constant_casts::PASS,
    hidden_casts::PASS,
    hidden_pointers::PASS,
    reshaped_geps::PASS,
    drop_casts::PASS,
    coroutine_frames::PASS,
    pointer_flags::PASS,
    either_pointer::WIDEN,
    either_pointer::COLLAPSE,
];
