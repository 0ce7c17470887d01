//! Two looks at the result of all passes, for the kinds of fault that no single pass foresees.

mod counterparts;
mod retired;

pub(crate) use counterparts::{compare, is_worth_comparing};
pub(crate) use retired::{Confirm, Retired};
