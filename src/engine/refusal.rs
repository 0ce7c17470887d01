//! Reports the files that must not be replaced by a rename: those that are hard-linked or
//! read-only.

use super::stat::Stat;
use crate::pipeline::{Finding, FindingKind, refuse};

const HARD_LINKED: FindingKind = FindingKind::review(
    "hard-linked",
    "The file needs migrating but has several names, which a rewrite would part, so it is left as it is.",
    "Make the names separate files or symbolic links, and run again.",
);

const READ_ONLY: FindingKind = FindingKind::review(
    "read-only",
    "The file needs migrating but is read-only, so it is left as it is.",
    "Make it writable, or check it out for editing, and run again.",
);

/// The findings that the engine itself reports.
pub(crate) const FINDINGS: &[FindingKind] = &[HARD_LINKED, READ_ONLY];

/// Why a file that would change stays as it is, if it does.
pub(super) fn of(stat: &Stat) -> Option<Vec<Finding>> {
    let outcome = if stat.links > 1 {
        refuse(b"", &HARD_LINKED, 0, format!("the file has {} hard links", stat.links))
    } else if stat.read_only {
        refuse(b"", &READ_ONLY, 0, "the file is read-only")
    } else {
        return None;
    };
    Some(outcome.findings)
}
