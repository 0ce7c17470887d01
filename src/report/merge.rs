//! Joins the reports of shards, or of runs over different folders.

use std::collections::BTreeSet;

use super::Report;
use crate::engine::Shard;

/// Fails where the sum would mislead. `shards` stays set while some shards are missing.
pub(crate) fn merge(reports: Vec<Report>) -> Result<Report, String> {
    let mut reports = reports.into_iter();
    let mut merged = reports.next().ok_or("there is no report to merge")?;
    for report in reports {
        if (report.command, &report.migration) != (merged.command, &merged.migration) {
            return Err("the reports are of different commands or migrations".to_owned());
        }
        merged.summary.scanned += report.summary.scanned;
        merged.summary.cached += report.summary.cached;
        merged.interrupted |= report.interrupted;
        merged.proves_nothing |= report.proves_nothing;
        merged.has_baseline |= report.has_baseline;
        merged.shards.extend(report.shards);
        merged.causes.extend(report.causes);
        merged.files.extend(report.files);
    }
    merged.recount();
    // A test that passes in any shard shows that the tools work.
    merged.proves_nothing &= merged.summary.tests.as_ref().is_none_or(|tests| tests.passed == 0);

    let mut indexes = BTreeSet::new();
    let mut count = None;
    for shard in &merged.shards {
        let shard: Shard = shard.parse()?;
        if *count.get_or_insert(shard.count) != shard.count || !indexes.insert(shard.index) {
            return Err(format!("shard {shard} overlaps with another of the reports"));
        }
    }
    merged.shards = match count {
        Some(count) if indexes.len() as u64 != count => {
            indexes.into_iter().map(|index| Shard { index, count }.to_string()).collect()
        }
        _ => Vec::new(),
    };
    match merged.files.windows(2).find(|pair| pair[0].path == pair[1].path) {
        Some(pair) => Err(format!("{} is in more than one of the reports", pair[0].path)),
        None => Ok(merged),
    }
}
