//! The kinds of instruction.

macro_rules! opcodes {
    ($($variant:ident $keyword:literal,)*) => {
        /// What an instruction does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("The `", stringify!($variant), "` instruction.")] $variant,)*
            /// A debug record, such as `#dbg_value(...)`.
            DebugRecord,
            /// An instruction that LLVM does not have. It may do anything.
            Unknown,
        }

        impl Opcode {
            /// The opcode that is written `keyword`.
            pub fn of(keyword: &[u8]) -> Option<Self> {
                match keyword {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

// The questions below rely on this order.
opcodes! {
    Ret b"ret",
    Br b"br",
    Switch b"switch",
    IndirectBr b"indirectbr",
    Invoke b"invoke",
    CallBr b"callbr",
    Resume b"resume",
    CatchSwitch b"catchswitch",
    CatchRet b"catchret",
    CleanupRet b"cleanupret",
    Unreachable b"unreachable",
    FNeg b"fneg",
    Add b"add",
    Sub b"sub",
    Mul b"mul",
    UDiv b"udiv",
    SDiv b"sdiv",
    URem b"urem",
    SRem b"srem",
    Shl b"shl",
    LShr b"lshr",
    AShr b"ashr",
    And b"and",
    Or b"or",
    Xor b"xor",
    FAdd b"fadd",
    FSub b"fsub",
    FMul b"fmul",
    FDiv b"fdiv",
    FRem b"frem",
    ICmp b"icmp",
    FCmp b"fcmp",
    Trunc b"trunc",
    ZExt b"zext",
    SExt b"sext",
    FpTrunc b"fptrunc",
    FpExt b"fpext",
    FpToUi b"fptoui",
    FpToSi b"fptosi",
    UiToFp b"uitofp",
    SiToFp b"sitofp",
    PtrToInt b"ptrtoint",
    PtrToAddr b"ptrtoaddr",
    IntToPtr b"inttoptr",
    BitCast b"bitcast",
    AddrSpaceCast b"addrspacecast",
    ExtractElement b"extractelement",
    InsertElement b"insertelement",
    ShuffleVector b"shufflevector",
    ExtractValue b"extractvalue",
    InsertValue b"insertvalue",
    Alloca b"alloca",
    Load b"load",
    Store b"store",
    Fence b"fence",
    CmpXchg b"cmpxchg",
    AtomicRmw b"atomicrmw",
    GetElementPtr b"getelementptr",
    Phi b"phi",
    Select b"select",
    Freeze b"freeze",
    Call b"call",
    VaArg b"va_arg",
    LandingPad b"landingpad",
    CatchPad b"catchpad",
    CleanupPad b"cleanuppad",
}

impl Opcode {
    /// Whether it ends a block.
    pub fn is_terminator(self) -> bool {
        self <= Self::Unreachable
    }

    /// Whether it is arithmetic or logic on two operands.
    pub fn is_binary(self) -> bool {
        (Self::Add..=Self::FRem).contains(&self)
    }

    /// Whether it is written `T value to U`.
    pub fn is_cast(self) -> bool {
        (Self::Trunc..=Self::AddrSpaceCast).contains(&self)
    }

    /// Whether it is `call`, `invoke` or `callbr`.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    /// Whether it starts a block that an exception unwinds to.
    pub fn is_pad(self) -> bool {
        matches!(self, Self::LandingPad | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch)
    }
}
