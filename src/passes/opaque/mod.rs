//! From typed to opaque pointers.

mod attribute_types;
mod condition;
mod drop_casts;
mod either_pointer;
mod element_types;
mod explicit_types;
mod fold_constant_casts;
mod handle_types;
mod hidden_casts;
mod merge_declarations;
mod pointer_flags;
mod pointers;
mod remangle_intrinsics;
mod reshaped_geps;
mod typed_pointers;

use super::Pass;

pub(super) use condition::CONDITION;

pub(super) const PASSES: &[Pass] = &[
    explicit_types::PASS,
    attribute_types::PASS,
    element_types::PASS,
    handle_types::PASS,
    typed_pointers::PASS,
    remangle_intrinsics::PASS,
    merge_declarations::PASS,
    fold_constant_casts::PASS,
    hidden_casts::PASS,
    reshaped_geps::PASS,
    drop_casts::PASS,
    pointer_flags::PASS,
    either_pointer::WIDEN,
    either_pointer::COLLAPSE,
];
