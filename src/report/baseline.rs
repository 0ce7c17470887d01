//! Marks what an earlier report already had, so that only new things fail a run.

use std::collections::HashMap;

use super::{FileReport, FindingReport, Report};
use crate::engine::FileStatus;
use crate::suite::says_that_test_fails;

impl Report {
    /// Marks the findings, the failing tests and the unmigrated files that `baseline` has too.
    pub(crate) fn compare_with(&mut self, baseline: &Report) {
        self.has_baseline = true;
        let earlier: HashMap<&str, &FileReport> =
            baseline.files.iter().map(|file| (file.path.as_str(), file)).collect();
        // What `apply` changed is migrated, and must not slip back unnoticed.
        let lists_unmigrated = !baseline.command.writes();
        for file in &mut self.files {
            let earlier = earlier.get(file.path.as_str());
            file.known = lists_unmigrated
                && file.status == FileStatus::Changed
                && earlier.is_some_and(|earlier| earlier.status == FileStatus::Changed);

            let tests = file.test.as_ref().zip(earlier.and_then(|earlier| earlier.test.as_ref()));
            file.known_to_fail = tests.is_some_and(|(now, then)| {
                now.fails()
                    && then.fails()
                    && (then.failing.is_empty() || now.failing.is_subset(&then.failing))
            });

            // Counted, so that one known finding does not excuse a second line like it.
            let mut allowance = HashMap::<_, usize>::new();
            for finding in earlier.into_iter().flat_map(|earlier| &earlier.findings) {
                *allowance.entry(identity(finding)).or_default() += 1;
            }
            for finding in &mut file.findings {
                if says_that_test_fails(finding) && file.test.as_ref().is_some_and(|it| it.fails())
                {
                    finding.known = file.known_to_fail;
                    continue;
                }
                let left = allowance.get_mut(&identity(finding)).filter(|left| **left > 0);
                finding.known = left.map(|left| *left -= 1).is_some();
            }
        }
    }
}

/// What stays the same when lines move or are indented anew.
pub(super) fn identity(finding: &FindingReport) -> (String, String) {
    (finding.code.clone(), finding.text.trim().to_owned())
}
