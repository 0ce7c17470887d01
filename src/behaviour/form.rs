//! A function in a typed, read-only form, in which every value is a row of lanes.

use crate::semantics::{InstructionFlags, ScalarType};
use num_bigint::BigUint;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

/// A type with its vectors, arrays and structs taken apart.
#[derive(Debug, Default, PartialEq, Hash)]
pub(crate) struct FlatType {
    /// Its text, with each named type written out.
    pub name: String,
    pub lanes: Vec<ScalarType>,
    /// The offset in memory of each scalar or vector in it, with its lanes.
    pub members: Vec<(u64, Range<usize>)>,
    /// How many bytes a load of it reads. None if that is not known.
    pub size: Option<u64>,
    /// The type of the lanes of a scalable vector, which is one opaque lane itself.
    pub element: Option<ScalarType>,
}

impl FlatType {
    pub fn is_opaque(&self) -> bool {
        self.lanes.contains(&ScalarType::Opaque)
    }
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) struct TypedOperand {
    pub ty: Rc<FlatType>,
    pub source: OperandSource,
    pub rules: Vec<ValueRule>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum OperandSource {
    /// The parameters have the first registers.
    Register(usize),
    /// The same bits in every lane.
    Literal(BigUint),
    Undef,
    Poison,
    /// A key of [`LoweredFunction::globals`].
    Global(String),
    /// The lanes of each element in turn. One element alone fills a whole vector.
    Elements(Vec<TypedOperand>),
    /// A scalable vector with this in each lane.
    Splat(Box<TypedOperand>),
    Expression(Box<LoweredInstruction>),
    /// A constant that equals only what has the same text.
    Opaque(String),
}

/// What an attribute or an attachment says about a value.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum ValueRule {
    NonNull,
    Aligned(u64),
    /// Ranges from the first number up to the second, which may wrap.
    InRanges(Vec<[BigUint; 2]>),
    NotInClasses(u64),
    Dereferenceable {
        bytes: u64,
        or_null: bool,
    },
    NoUndef,
    /// A call gives this argument back.
    Returned,
    /// What it points to is not read, or not written, through it.
    NotRead,
    NotWritten,
    /// No other pointer leads to its object.
    NoAlias,
    /// It points to a copy of so many bytes.
    ByValue(u64),
    /// The caller does not look at its object afterwards.
    DeadOnReturn,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) struct LoweredInstruction {
    pub kind: InstructionKind,
    /// Such as `add`, `icmp ult` or `llvm.smax`.
    pub name: String,
    /// All that tells it from another operation, for when its meaning is not modelled.
    pub signature: String,
    pub flags: InstructionFlags,
    pub operands: Vec<TypedOperand>,
    pub ty: Rc<FlatType>,
    pub rules: Vec<ValueRule>,
    /// What it promises beyond its rules, such as a `!tbaa`. Breaking that is undefined behaviour.
    pub promises: Vec<String>,
    pub register: usize,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum InstructionKind {
    /// What its name says, and else an unknown function of its operands.
    Computation,
    /// Lanes of its operands, counted through all of them. None is poison.
    Pick(Vec<Option<usize>>),
    /// A GEP, with the bytes that one step of each index adds.
    Offset(Vec<u64>),
    /// An index of [`LoweredFunction::stack`].
    Allocate(usize),
    Lifetime {
        starts: bool,
    },
    /// A load or a store. One that is volatile or atomic is also an effect.
    Access {
        alignment: u64,
        is_effect: bool,
    },
    /// A call, or an instruction that is not modelled and may do what a call does.
    Call(CalleeFacts),
    /// The block that each operand comes from, and the name of the PHI.
    Phi(Vec<usize>, String),
    /// Goes to the successor after the first for each of these values, and else to the first.
    Switch(Vec<BigUint>),
    Return,
    Unreachable,
}

/// How much may be known about a callee beyond its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) enum CalleeKind {
    /// Nothing, so no right compiler changes the call.
    External,
    /// The module holds its body, which may be inlined.
    Defined,
    /// Compilers know what it does: an intrinsic, or a function of a library.
    Builtin,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) struct CalleeFacts {
    pub kind: CalleeKind,
    pub memory: MemoryEffects,
    /// Whether its result depends on its arguments alone, and it always comes back.
    pub is_pure: bool,
    pub is_speculatable: bool,
    pub never_returns: bool,
    pub will_return: bool,
    pub may_free: bool,
}

/// What `memory(...)` allows: for reads and for writes, a set of the locations below.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) struct MemoryEffects {
    pub reads: u8,
    pub writes: u8,
}

impl MemoryEffects {
    pub const ARGUMENTS: u8 = 1;
    pub const INACCESSIBLE: u8 = 2;
    pub const OTHER: u8 = 4;
    pub const ANY: Self = Self { reads: 7, writes: 7 };
    pub const NONE: Self = Self { reads: 0, writes: 0 };

    pub fn intersection(self, other: Self) -> Self {
        Self { reads: self.reads & other.reads, writes: self.writes & other.writes }
    }

    pub fn union(self, other: Self) -> Self {
        Self { reads: self.reads | other.reads, writes: self.writes | other.writes }
    }
}

#[derive(Debug, Default, PartialEq, Hash)]
pub(crate) struct LoweredBlock {
    /// The PHIs come first, and the terminator last.
    pub instructions: Vec<LoweredInstruction>,
    pub successors: Vec<usize>,
    pub is_loop_header: bool,
    /// Whether its loop can also be entered at another block.
    pub has_other_entries: bool,
    pub is_in_loop: bool,
}

/// An `alloca` of a fixed size.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) struct StackObject {
    pub size: u64,
    pub alignment: u64,
    pub has_lifetime: bool,
    /// Its rank among those that a callee or another turn of a loop may see. The two functions
    /// must keep the same in those. None for one that is only loaded and stored.
    pub shared_rank: Option<usize>,
}

/// A global variable or a function.
#[derive(Debug, Default, PartialEq, Hash)]
pub(crate) struct GlobalObject {
    pub name: String,
    pub size: u64,
    pub alignment: u64,
    /// Whether the linker may make it larger.
    pub may_be_larger: bool,
    /// Whether it is an alias or may be missing, so that it may be any object.
    pub is_indirect: bool,
    pub is_function: bool,
    pub is_constant: bool,
    pub is_local: bool,
    /// Whether the other module has the name too.
    pub is_in_both: bool,
    /// What a constant holds.
    pub contents: Option<TypedOperand>,
}

#[derive(Debug, PartialEq, Hash)]
pub(crate) struct LoweredFunction {
    pub parameters: Vec<TypedOperand>,
    pub parameter_names: Vec<String>,
    pub result_rules: Vec<ValueRule>,
    /// The reachable blocks, each after all that lead to it without going round a loop.
    pub blocks: Vec<LoweredBlock>,
    pub registers: usize,
    pub stack: Vec<StackObject>,
    pub globals: BTreeMap<String, GlobalObject>,
    pub memory: MemoryEffects,
    /// What must be equal in both functions: the types, and each attribute that is not understood.
    pub interface: BTreeSet<String>,
    /// What its own attributes promise beyond its rules.
    pub promises: BTreeSet<String>,
    /// How often it makes each assumption, by what a person calls it and what it says in full.
    pub assumptions: BTreeMap<(String, String), usize>,
    pub vscale_range: Option<[u64; 2]>,
    pub is_big_endian: bool,
    pub is_null_valid: bool,
    /// Whether its floats do not follow IEEE, as when it flushes denormals.
    pub has_other_floats: bool,
}

impl LoweredFunction {
    pub fn instructions(&self) -> impl Iterator<Item = &LoweredInstruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Whether it promises that some pointers do not overlap.
    pub fn restricts_aliasing(&self) -> bool {
        self.parameters.iter().any(|it| it.rules.contains(&ValueRule::NoAlias))
            || (self.instructions()).any(|it| {
                matches!(it.kind, InstructionKind::Access { .. }) && !it.promises.is_empty()
            })
    }
}
