//! The two guards, which examine the checks after all passes have run. They find faults that no
//! single pass can foresee: a check that matches another line than it did, and one that keeps an
//! old spelling.

mod counterparts;
mod retired;

pub(crate) use counterparts::{compare, is_worth_comparing};
pub(crate) use retired::{Confirm, RetiredSpelling};
