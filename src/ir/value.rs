//! Handles to the parts of one function.

/// An instruction or a debug record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instruction(pub(super) u32);

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub(super) u32);

/// A parameter of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Parameter(pub(super) u32);

/// One place where an instruction names a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Operand(pub(super) u32);

/// What an operand can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value<'a> {
    /// A parameter.
    Parameter(Parameter),
    /// The result of an instruction.
    Instruction(Instruction),
    /// A block.
    Block(Block),
    /// A constant, a global, metadata or inline assembly, as written and without its type.
    Constant(&'a [u8]),
}

impl Parameter {
    /// Its place among the parameters, from 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl<'a> Value<'a> {
    /// `undef`, which every release of LLVM knows.
    pub const UNDEF: Self = Self::Constant(b"undef");

    /// The instruction, if it is one.
    pub fn instruction(self) -> Option<Instruction> {
        if let Self::Instruction(instruction) = self { Some(instruction) } else { None }
    }

    /// The block, if it is one.
    pub fn block(self) -> Option<Block> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }

    /// The constant's text, if it is one.
    pub fn constant(self) -> Option<&'a [u8]> {
        if let Self::Constant(text) = self { Some(text) } else { None }
    }

    /// Whether it is `undef` or `poison`.
    pub fn is_undefined(self) -> bool {
        matches!(self, Self::Constant(b"undef" | b"poison"))
    }

    /// Its place among the function's nodes.
    pub(super) fn node(self) -> Option<usize> {
        match self {
            Self::Parameter(Parameter(node))
            | Self::Instruction(Instruction(node))
            | Self::Block(Block(node)) => Some(node as usize),
            Self::Constant(_) => None,
        }
    }
}

impl From<Instruction> for Value<'_> {
    fn from(instruction: Instruction) -> Self {
        Self::Instruction(instruction)
    }
}

impl From<Block> for Value<'_> {
    fn from(block: Block) -> Self {
        Self::Block(block)
    }
}

impl From<Parameter> for Value<'_> {
    fn from(parameter: Parameter) -> Self {
        Self::Parameter(parameter)
    }
}
