//! The one model of FileCheck: what a check says, what it matches, and how it may be edited.
#![allow(dead_code, unused_imports)]

mod matcher;
mod numeric;
mod options;
mod pattern;
mod script;

pub(crate) use crate::testfile::{Directive, Suffix};
pub(crate) use matcher::{
    Failure, Found, Input, Match, Reason, Regex, Run, Value, Variables, Verdict,
};
pub(crate) use numeric::Numeric;
pub(crate) use options::{Options, Style};
pub(crate) use pattern::{Part, PartKind, Pattern};
pub(crate) use script::{Check, Script};

/// Why a pattern gives no answer about a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    /// FileCheck rejects it, for this reason.
    Invalid(&'static str),
    /// It uses this variable, which has no value.
    Undefined(Vec<u8>),
    /// FileCheck has an answer, but this keeps us from knowing it.
    Unsure(&'static str),
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Invalid(why) | Self::Unsure(why) => out.write_str(why),
            Self::Undefined(name) => write!(out, "`{}` has no value", bstr::BStr::new(name)),
        }
    }
}
