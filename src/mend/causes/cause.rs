//! The kinds of difference that have a name. Names and meanings are written here, and never read back.

use bstr::ByteSlice;

/// One exact kind of difference between a line and its counterpart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// A flag, attribute or attachment has come.
    Gains(Owner, String),
    Loses(Owner, String),
    /// The same flags and attributes stand in another order.
    AttributesReordered,
    /// Another value of one attribute, or `poison` for `undef`.
    Becomes {
        old: String,
        new: String,
    },
    /// The old symbol is nowhere in the new output, and the new one was nowhere in the old.
    SymbolRenamed {
        old: String,
        new: String,
    },
    /// Another spelling of the same instruction. `old` and `new` are a part of the mnemonic if it has a `stem`.
    MnemonicRespelled {
        stem: String,
        old: String,
        new: String,
    },
    NoneResultDropped,
    OperandsSwapped,
    PhiReordered,
    NoOpDropped,
    SumBecomesGep,
    ValuesRenamed,
    BlocksRenamed,
    RegistersRenamed,
    MetadataRenumbered,
    AttributeGroupsRenumbered,
    GlobalsRenumbered,
    AliasesRenumbered,
}

/// What a flag, attribute or attachment belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    /// An instruction, an operation of MLIR or a kind of metadata node, by its name.
    Operation(String),
    Argument,
    Result,
    Function,
    Global,
    AttributeGroup,
    MachineOperand,
    MemoryOperand,
    Comment,
}

impl Owner {
    pub(super) fn operation(name: &[u8]) -> Self {
        Self::Operation(name.to_str_lossy().into_owned())
    }

    /// Its part of a cause's name, and the subject of the cause's meaning.
    fn words(&self) -> (&str, String) {
        let (name, subject) = match self {
            Self::Operation(name) => return (name, format!("`{name}`")),
            Self::Argument => ("argument", "An argument or parameter"),
            Self::Result => ("result", "The result of a function or call"),
            Self::Function => ("function", "A function"),
            Self::Global => ("global", "A global"),
            Self::AttributeGroup => ("attribute-group", "An attribute group"),
            Self::MachineOperand => ("operand", "The operand list of a machine instruction"),
            Self::MemoryOperand => ("memory-operand", "A memory operand"),
            Self::Comment => ("comment", "The comment after an instruction"),
        };
        (name, subject.to_owned())
    }
}

impl Cause {
    /// A shell needs no quotes for it.
    pub fn name(&self) -> String {
        match self {
            Self::Gains(owner, what) | Self::Loses(owner, what) => {
                let verb = if matches!(self, Self::Gains(..)) { "gains" } else { "loses" };
                let sort = if what.starts_with('!') { "metadata" } else { "" };
                hyphenated(&[owner.words().0, verb, what.trim_end_matches(" N"), sort])
            }
            Self::Becomes { old, new } | Self::SymbolRenamed { old, new } => {
                hyphenated(&[old, "becomes", new])
            }
            Self::MnemonicRespelled { stem, old, new } => hyphenated(&[stem, old, "becomes", new]),
            Self::AttributesReordered => "attributes-reordered".into(),
            Self::NoneResultDropped => "none-result-dropped".into(),
            Self::OperandsSwapped => "commutative-operands-swapped".into(),
            Self::PhiReordered => "phi-operands-reordered".into(),
            Self::NoOpDropped => "no-op-dropped".into(),
            Self::SumBecomesGep => "inttoptr-becomes-getelementptr".into(),
            Self::ValuesRenamed => "values-renamed".into(),
            Self::BlocksRenamed => "blocks-renamed".into(),
            Self::RegistersRenamed => "registers-renamed".into(),
            Self::MetadataRenumbered => "metadata-renumbered".into(),
            Self::AttributeGroupsRenumbered => "attribute-groups-renumbered".into(),
            Self::GlobalsRenumbered => "globals-renumbered".into(),
            Self::AliasesRenumbered => "aliases-renumbered".into(),
        }
    }

    pub fn meaning(&self) -> String {
        let fixed = match self {
            Self::Gains(owner, what) => return format!("{} now has `{what}`.", owner.words().1),
            Self::Loses(owner, what) => {
                return format!("{} no longer has `{what}`.", owner.words().1);
            }
            Self::Becomes { old, new } | Self::SymbolRenamed { old, new } => {
                return format!("`{new}` stands where `{old}` stood.");
            }
            Self::MnemonicRespelled { old, new, .. } => {
                return format!("The same instruction is spelled with `{new}` for `{old}`.");
            }
            Self::AttributesReordered => "The same flags and attributes stand in another order.",
            Self::NoneResultDropped => {
                "A function or call that had a result of type `none` has no result."
            }
            Self::OperandsSwapped => {
                "The two operands of a commutative operation have changed places."
            }
            Self::PhiReordered => {
                "A `phi` lists the same values for the same blocks, in another order."
            }
            Self::NoOpDropped => {
                "An instruction that only passes an operand on, such as `add %x, 0` or a GEP with zero indices, is gone. Its uses name that operand."
            }
            Self::SumBecomesGep => {
                "A constant address is a GEP, where it was a sum of integers with the same base and offset."
            }
            Self::ValuesRenamed => {
                "Values have other names or numbers, one to one, in a function that has the same instructions."
            }
            Self::BlocksRenamed => {
                "Blocks have other labels, one to one, and the control flow is the same."
            }
            Self::RegistersRenamed => {
                "The same instructions keep their values in other registers. On every path, each instruction, callee and caller finds the values that it found before."
            }
            Self::MetadataRenumbered => "A metadata node has another number and the same content.",
            Self::AttributeGroupsRenumbered => {
                "An attribute group has another number and the same attributes."
            }
            Self::GlobalsRenumbered => {
                "A nameless global has another number and the same definition."
            }
            Self::AliasesRenumbered => {
                "An alias of an attribute or type has another name and the same content."
            }
        };
        fixed.to_owned()
    }

    /// Whether it is a pattern only if it recurs, since one line can call another function by chance.
    pub fn must_recur(&self) -> bool {
        matches!(self, Self::SymbolRenamed { .. })
    }
}

/// The words of `parts`, without their punctuation.
pub(super) fn hyphenated(parts: &[&str]) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_.".contains(letter);
    let words = parts.iter().flat_map(|part| part.split(move |letter| !is_plain(letter)));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
