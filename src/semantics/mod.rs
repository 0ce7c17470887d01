//! What each of LLVM's operations on one number computes, written once.
//!
//! [`compute`] builds the result as a term. A term of constants is itself a constant, so the same
//! code is the constant folder of the passes, the interpreter of `behaviour/`, and what the solver
//! is given.

mod evaluate;
mod floats;
mod instructions;
mod numbers;
mod simplify;
mod terms;

pub(crate) use floats::{FloatFormat, class_mask};
pub(crate) use instructions::{InstructionFlags, ScalarType, compute};
pub(crate) use numbers::{Number, fold};
pub(crate) use terms::{Bits, Operator, TermGraph};
