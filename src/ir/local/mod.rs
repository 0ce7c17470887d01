//! Local transformations: small, checked changes to one function, from which passes are built.

mod operands;

pub use operands::can_replace_operand_with_variable;

pub(crate) use operands::ConstantOperands;
