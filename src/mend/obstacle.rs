//! Why checks cannot be mended.

use std::fmt::Display;

use super::shortened;
use crate::checks::{CheckScript, Failure, Reason, ScriptCheck};
use crate::syntax::line_around;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Obstacle {
    /// The line of the test, from 1.
    pub line: Option<usize>,
    pub reason: String,
}

impl Obstacle {
    pub(super) fn at(check: &ScriptCheck, reason: impl Display) -> Self {
        Self { line: check.line, reason: reason.to_string() }
    }

    pub(crate) fn anywhere(reason: impl Display) -> Self {
        Self { line: None, reason: reason.to_string() }
    }

    /// A negative check matches `line` of the output.
    pub(super) fn forbidden(not: &ScriptCheck, line: &[u8]) -> Self {
        let pattern = shortened(&not.text[not.directive.pattern]);
        Self::at(
            not,
            format_args!("the test forbids `{pattern}`, and the output has `{}`", shortened(line)),
        )
    }

    pub(super) fn of_failure(script: &CheckScript, failure: &Failure, output: &[u8]) -> Self {
        match (failure.check.map(|check| &script.checks[check]), &failure.reason) {
            (Some(not), Reason::Forbidden(span)) => {
                Self::forbidden(not, &output[line_around(output, span.start)])
            }
            (check, Reason::Problem(problem)) => {
                Self { line: check.and_then(|it| it.line), reason: problem.to_string() }
            }
            (Some(check), _) => Self::at(
                check,
                format_args!(
                    "`{}` does not match",
                    shortened(&check.text[check.directive.pattern])
                ),
            ),
            (None, _) => Self::anywhere("a check does not match"),
        }
    }
}

impl Display for Obstacle {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(out, "the check on line {line}: {}", self.reason),
            None => out.write_str(&self.reason),
        }
    }
}
