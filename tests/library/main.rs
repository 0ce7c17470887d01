//! The editable module and its local transformations, as another crate sees them, and the module
//! passes against a real LLVM.

mod checks;
mod custom_pass;
mod debug_info;
mod editing;
mod helpers;
mod llvm;
mod programs;
mod scale;
mod support;
