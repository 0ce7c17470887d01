//! Finds out by experiment whether mended checks are as strong as the old ones.
//!
//! It knows nothing of how they were mended. It takes the checks and the output of one FileCheck call,
//! before and after, and reports the first thing that the new checks have lost.

mod negative;
mod probe;
mod renumbering;
mod seen;
#[cfg(test)]
mod tests;
mod ties;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::compare::Comparison;
use super::update_script::UpdateScript;
use super::{Matched, Obstacle, Versions};
use crate::checks::{CheckScript, ScriptCheck, Suffix};
use probe::MatchedLines;

/// Checks may grow to twice their length and this many bytes.
const ALLOWED_GROWTH: usize = 400;

/// One FileCheck call, with three versions of its checks.
pub(super) struct MendedCall<'a> {
    pub comparison: &'a Comparison<'a>,
    pub versions: &'a Versions<'a>,
    pub script: &'a UpdateScript,
    /// The original checks, on the old output.
    pub original: &'a Matched<'a>,
    /// Those that the migration has left.
    pub present: &'a CheckScript<'a>,
    /// The proposal, which passes on the new output.
    pub mended: &'a Matched<'a>,
}

impl MendedCall<'_> {
    /// The first thing that the mended checks have lost, if any.
    pub fn loss(&self) -> Option<Obstacle> {
        let old = MatchedLines::new(self.original, self.comparison.printed, &self.comparison.old);
        let new = MatchedLines::new(self.mended, &self.comparison.new.text, &self.comparison.new);
        (negative::loss(self, &old, &new))
            .or_else(|| seen::lost_line(self, &old, &new))
            .or_else(|| seen::lost_word(self, &old, &new))
            .or_else(|| ties::loss(self, &old, &new))
            .or_else(|| renumbering::loss(self))
    }

    /// The present version of the original's check with this index. What a migration or a person has deleted is not lost here.
    fn present_version(&self, original: usize) -> Option<&ScriptCheck<'_>> {
        self.versions.present_check(&self.original.script, original, self.present)
    }

    fn lost(&self, original: usize, reason: String) -> Obstacle {
        Obstacle { line: self.present_version(original).and_then(|check| check.line), reason }
    }

    /// The patterns that the proposal has left as they were.
    fn present_patterns(&self) -> FxHashSet<&[u8]> {
        self.present.checks.iter().map(|check| &check.text[check.directive.pattern]).collect()
    }
}

/// Whether an author's checks have shrunk or grown so that they are no longer the author's.
/// `explained` of them are deleted with a no-op that the migration has dropped.
pub(super) fn change_of_size(
    present: &[&CheckScript],
    mended: &[&CheckScript],
    script: &UpdateScript,
    mended_script: &UpdateScript,
    explained: usize,
) -> Option<Obstacle> {
    let measure = |scripts: &[&CheckScript], script: &UpdateScript| {
        let checks =
            scripts.iter().flat_map(|it| &it.checks[..it.written()]).filter(|it| !script.wrote(it));
        let is_filler = |check: &ScriptCheck| {
            check.directive.suffix == Suffix::Plain
                && check.text[check.directive.pattern] == *b"{{.*}}"
        };
        let by_line: BTreeMap<_, _> = checks
            .filter(|it| !is_filler(it))
            .map(|it| (it.line, it.directive.pattern.len() + 1))
            .collect();
        (by_line.len(), by_line.values().sum::<usize>())
    };
    let ((checks, bytes), (remaining, now)) =
        (measure(present, script), measure(mended, mended_script));
    if 3 * (remaining + explained + 1) < 2 * checks {
        Some(Obstacle::anywhere(format_args!(
            "only {remaining} of its {checks} checks would remain"
        )))
    } else if now > 2 * bytes + ALLOWED_GROWTH {
        Some(Obstacle::anywhere(format_args!("its checks would grow from {bytes} bytes to {now}")))
    } else {
        None
    }
}
