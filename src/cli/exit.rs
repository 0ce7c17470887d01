//! The exit codes.

use crate::report::Report;

/// How a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exit {
    Success = 0,
    /// A file needs review or, for `check`, would change.
    NeedsAPerson = 1,
    /// Bad usage, or something could not be read or written.
    Failure = 2,
    /// As a shell reports a program that Ctrl-C has ended.
    Interrupted = 130,
}

impl Exit {
    pub fn of(report: &Report) -> Self {
        if report.interrupted {
            Self::Interrupted
        } else if report.summary.errors > 0 {
            Self::Failure
        } else if report.needs_a_person() {
            Self::NeedsAPerson
        } else {
            Self::Success
        }
    }
}
