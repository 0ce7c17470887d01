//! Matches checks as FileCheck does, and says so where it cannot be sure.

#[cfg(test)]
mod differential;
mod input;
mod regex;
mod run;
mod search;
#[cfg(test)]
mod tests;
mod variables;

pub(crate) use input::Input;
pub(crate) use regex::Regex;
pub(crate) use run::{Failure, FileCheckVerdict, Match, Reason, Run};
pub(crate) use search::Found;
pub(crate) use variables::{VariableValue, Variables};
