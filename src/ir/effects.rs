//! What running an instruction may do besides giving a result. What is unknown may do anything.

use super::{Attributes, Constant, Function, Instruction, Opcode, Role};
use crate::syntax::{Kind, Tokens};

/// What an instruction may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effects {
    /// It may read memory.
    pub reads: bool,
    /// It may write memory, or be volatile or ordered.
    pub writes: bool,
    /// It may throw an exception.
    pub throws: bool,
    /// It may never return.
    pub diverges: bool,
}

impl Effects {
    const NONE: Self = Self { reads: false, writes: false, throws: false, diverges: false };
    const READS: Self = Self { reads: true, ..Self::NONE };
    const WRITES: Self = Self { writes: true, ..Self::READS };
    const ANY: Self = Self { throws: true, diverges: true, ..Self::WRITES };

    /// Whether the program could tell that it ran, other than by its result.
    pub fn is_observable(self) -> bool {
        self.writes || self.throws || self.diverges
    }

    fn limit_memory(&mut self, attributes: &Attributes) {
        self.reads &= !attributes.has_any(&["readnone", "writeonly"]);
        self.writes &= !attributes.has_any(&["readnone", "readonly"]);
        if let Some(tokens) = attributes.get("memory").map(Tokens::of) {
            let kinds = || (0..tokens.len()).filter(|&at| tokens.kind(at) == Kind::Word);
            self.reads &= !kinds().all(|at| tokens.is_any(at, &["none", "write"]));
            self.writes &= !kinds().all(|at| tokens.is_any(at, &["none", "read"]));
        }
    }
}

/// Intrinsics that only compute, for any operands. LLVM knows this whatever the declaration says.
const ARITHMETIC: &[&str] = &[
    "abs",
    "acos",
    "asin",
    "atan",
    "atan2",
    "bitreverse",
    "bswap",
    "canonicalize",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "ctlz",
    "ctpop",
    "cttz",
    "exp",
    "exp10",
    "exp2",
    "fabs",
    "floor",
    "fma",
    "fmuladd",
    "fptosi.sat",
    "fptoui.sat",
    "frexp",
    "fshl",
    "fshr",
    "is.fpclass",
    "ldexp",
    "llrint",
    "llround",
    "log",
    "log10",
    "log2",
    "lrint",
    "lround",
    "maximum",
    "maxnum",
    "minimum",
    "minnum",
    "nearbyint",
    "pow",
    "powi",
    "ptrmask",
    "rint",
    "round",
    "roundeven",
    "sadd.sat",
    "sadd.with.overflow",
    "scmp",
    "sin",
    "sinh",
    "smax",
    "smin",
    "smul.fix",
    "smul.with.overflow",
    "sqrt",
    "sshl.sat",
    "ssub.sat",
    "ssub.with.overflow",
    "tan",
    "tanh",
    "trunc",
    "uadd.sat",
    "uadd.with.overflow",
    "ucmp",
    "umax",
    "umin",
    "umul.fix",
    "umul.with.overflow",
    "ushl.sat",
    "usub.sat",
    "usub.with.overflow",
    "vector.reduce",
];

/// Intrinsics that have no effect, but whose result may depend on where they stand.
const PURE: &[&str] = &[
    "convert.from.fp16",
    "convert.to.fp16",
    "dbg",
    "donothing",
    "eh.typeid.for",
    "expect",
    "experimental.gc.relocate",
    "experimental.gc.result",
    "experimental.stepvector",
    "experimental.vector.extract",
    "experimental.vector.insert",
    "experimental.vector.reverse",
    "experimental.vector.splice",
    "frameaddress",
    "get.active.lane.mask",
    "is.constant",
    "matrix.multiply",
    "matrix.transpose",
    "objectsize",
    "returnaddress",
    "sdiv.fix",
    "ssa.copy",
    "stepvector",
    "strip.invariant.group",
    "threadlocal.address",
    "type.test",
    "udiv.fix",
    "vector.extract",
    "vector.insert",
    "vector.reverse",
    "vector.splice",
    "vscale",
];

const READING: &[&str] = &["load.relative", "masked.expandload", "masked.gather", "masked.load"];

impl<'a> Function<'a> {
    /// What an instruction may do, by its opcode and by the attributes of a call and its callee.
    pub fn effects(&self, instruction: Instruction) -> Effects {
        match self.opcode(instruction) {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call_effects(instruction),
            Opcode::Load => {
                let is_ordered = self.has_keyword(instruction, "atomic")
                    && self.tokens(instruction).find_all("unordered").next().is_none();
                let is_volatile = self.has_keyword(instruction, "volatile");
                if is_ordered || is_volatile { Effects::WRITES } else { Effects::READS }
            }
            Opcode::Store | Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::VaArg => {
                Effects::WRITES
            }
            Opcode::Resume | Opcode::CatchRet | Opcode::CleanupRet | Opcode::Unknown => {
                Effects::ANY
            }
            opcode if opcode.is_pad() => Effects::ANY,
            _ => Effects::NONE,
        }
    }

    fn call_effects(&self, call: Instruction) -> Effects {
        let (site, callee) = (self.call_site(call), self.callee_symbol(call));
        let mut effects = match self.intrinsic(call) {
            Some(_) if self.is_intrinsic(call, ARITHMETIC) => Effects::NONE,
            Some(_) if self.is_intrinsic(call, PURE) => Effects::NONE,
            Some(_) if self.is_intrinsic(call, READING) => Effects::READS,
            _ => Effects::ANY,
        };
        for attributes in
            callee.map(|callee| &callee.attributes).into_iter().chain([&site.function])
        {
            effects.limit_memory(attributes);
            effects.throws &= !attributes.has("nounwind");
            effects.diverges &= !attributes.has("willreturn");
        }
        let parameters = callee.iter().flat_map(|callee| &callee.parameters);
        effects.reads |= parameters.chain(&site.arguments).any(|it| it.has("byval"));
        let is_inert = |tag: &&[u8]| matches!(*tag, b"\"funclet\"" | b"\"ptrauth\"" | b"\"kcfi\"");
        let is_volatile = self.callee(call).and_then(|it| it.constant()).is_some_and(|callee| {
            callee.starts_with(b"asm") && Tokens::of(callee).is(1, "sideeffect")
        });
        if is_volatile || !site.bundles.iter().all(is_inert) {
            (effects.reads, effects.writes) = (true, true);
        }
        effects
    }

    /// Whether it is a call of an intrinsic that only computes, such as `llvm.ctpop`.
    pub(crate) fn is_arithmetic_intrinsic(&self, call: Instruction) -> bool {
        self.is_intrinsic(call, ARITHMETIC)
    }

    /// Whether an instruction may run on a path that did not run it, whatever its operands hold.
    pub fn is_speculatable(&self, instruction: Instruction) -> bool {
        use Opcode::*;
        let is_harmless = match self.opcode(instruction) {
            FNeg | ICmp | FCmp | Select | Freeze | GetElementPtr | ExtractElement
            | InsertElement | ShuffleVector | ExtractValue | InsertValue => true,
            Call => {
                let callee = self.callee_symbol(instruction);
                (self.is_arithmetic_intrinsic(instruction)
                    || callee.is_some_and(|callee| callee.attributes.has("speculatable")))
                    && self.effects(instruction) == Effects::NONE
                    && !self.has_call_attribute(instruction, &["convergent", "strictfp"])
                    && !self.rejects_undefined(instruction)
                    && self
                        .operands(instruction)
                        .all(|it| !matches!(self.role(it), Role::Metadata(_)))
            }
            opcode if opcode.is_binary() => {
                self.operation(instruction).is_some_and(|it| !it.may_trap())
            }
            opcode => opcode.is_cast(),
        };
        is_harmless && self.operands(instruction).all(|it| !Constant::may_trap(self.value(it)))
    }

    /// Whether a call is undefined if an argument or its result is `undef` or `poison`.
    pub(crate) fn rejects_undefined(&self, call: Instruction) -> bool {
        let (site, callee) = (self.call_site(call), self.callee_symbol(call));
        let declared = callee.iter().flat_map(|it| it.parameters.iter().chain([&it.attributes]));
        (declared.chain(&site.arguments).chain([&site.result]))
            .any(|it| it.has_any(&["noundef", "dereferenceable", "dereferenceable_or_null"]))
    }
}
