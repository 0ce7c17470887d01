//! The one model of FileCheck: what a check says, what it matches, and how it may be edited.
//!
//! A pass of your own reads a check through [`Pattern`] and [`Instruction`], which
//! [`Document`](crate::document::Document) hands out.

mod bindings;
pub(crate) mod gate;
pub(crate) mod guards;
mod instruction;
mod matcher;
mod module_output;
mod numeric;
mod options;
mod pattern;
mod script;
mod sections;
mod sed;
mod test_file;

pub use crate::testfile::Suffix;
pub use instruction::Instruction;
pub use numeric::Numeric;
pub use pattern::{Part, PartKind, Pattern};

pub(crate) use crate::testfile::Directive;
pub(crate) use bindings::{ValueIdentity, ValueMention, VariableBindings, as_use, variable_of};
pub(crate) use instruction::typed_value;
pub(crate) use matcher::{
    Failure, FileCheckVerdict, Found, Input, Match, Reason, Regex, Run, Variables,
};
pub(crate) use module_output::ModuleOutput;
pub(crate) use options::{FileCheckOptions, MatchStyle};
pub(crate) use script::{CheckScript, ScriptCheck};
pub(crate) use sections::Sections;
pub(crate) use sed::SedScript;
pub(crate) use test_file::{CheckedFile, MatchDemand};

/// Why a pattern gives no answer about a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PatternError {
    /// FileCheck rejects it, for this reason.
    Invalid(&'static str),
    /// It uses this variable, which has no value.
    Undefined(Vec<u8>),
    /// FileCheck has an answer, but this keeps us from knowing it.
    Unsure(&'static str),
}

impl std::fmt::Display for PatternError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Invalid(why) | Self::Unsure(why) => out.write_str(why),
            Self::Undefined(name) => write!(out, "`{}` has no value", bstr::BStr::new(name)),
        }
    }
}

/// Something about a check that the gate or a guard wants a person to know.
pub(crate) struct Concern {
    pub kind: ConcernKind,
    pub offset: usize,
    pub message: String,
}

/// The kinds of [`Concern`]. Each becomes a finding of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ConcernKind {
    /// A negative check forbids more than it did.
    ForbidsMore,
    /// A negative check no longer matches what it forbade.
    ForbidsNothing,
    /// Checks that had an order no longer have one.
    OrderLost,
    /// An edit is a guess that the file bears out.
    Guess,
    /// An edit is a guess that nothing bears out.
    BareGuess,
    /// A check cannot take the edit that it needs.
    NotEditable,
    /// A check no longer matches the line that it matched.
    LostItsLine,
    /// A check now matches an earlier line than it did.
    MatchesEarlier,
    /// A check holds a spelling that is no longer printed.
    Retired,
    /// The guard gave up before it had matched this check and those after it.
    NotCompared,
}

impl ConcernKind {
    fn at(self, offset: usize, message: impl Into<String>) -> Concern {
        Concern { kind: self, offset, message: message.into() }
    }
}
