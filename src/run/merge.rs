//! The merge driver's work: it migrates the three versions of a file, and has git merge those.

use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, bail};
use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::ConfiguredTree;
use crate::engine::disk;
use crate::pipeline::{Finding, Outcome, STACK_SIZE, Severity};

/// The base, our side and their side.
pub(crate) type MergeInputs = [Vec<u8>; 3];

/// The migrated versions, if a side has been migrated since the base. With them come the findings that
/// need review on the other side, since no later run can report on an edit that is made here.
pub(crate) fn migrate(
    tree: &ConfiguredTree,
    name: &Path,
    versions: &MergeInputs,
) -> anyhow::Result<Option<(MergeInputs, Vec<Finding>)>> {
    let outcomes = thread::scope(|scope| {
        let migrate = || versions.each_ref().map(|bytes| tree.migrate(name, bytes));
        let thread = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, migrate)?;
        thread.join().ok().context("the migration failed")
    })?;
    let [base, ours, theirs] =
        std::array::from_fn(|index| MergeSide { old: &versions[index], outcome: &outcomes[index] });
    let behind = match (ours.has_migrated(base, theirs), theirs.has_migrated(base, ours)) {
        (true, true) => None,
        (true, false) => Some(theirs),
        (false, true) => Some(ours),
        (false, false) => return Ok(None),
    };
    // Beside a migrated base, a side that the migration refuses would seem to undo it.
    if behind.is_some_and(|side| side.outcome.output.is_none() && side.keeps_old_lines_of(base)) {
        return Ok(None);
    }
    let known: FxHashSet<_> = base.outcome.findings.iter().map(|it| (&it.code, &it.text)).collect();
    let findings = behind.iter().flat_map(|side| &side.outcome.findings).filter(|finding| {
        finding.severity == Severity::Review && !known.contains(&(&finding.code, &finding.text))
    });
    let migrated = [base, ours, theirs].map(|version| version.migrated().to_vec());
    Ok(Some((migrated, findings.cloned().collect())))
}

/// The result of `git merge-file`, and whether it is free of conflicts.
pub(crate) fn merge_with_git(
    [base, ours, theirs]: &MergeInputs,
    marker_size: u16,
) -> anyhow::Result<(Vec<u8>, bool)> {
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let mut git = Command::new("git");
    git.args(["merge-file", "--stdout", &format!("--marker-size={marker_size}")]);
    let sides = [("ours", ours), ("base", base), ("theirs", theirs)];
    git.args(sides.iter().flat_map(|(label, _)| ["-L", label]));
    for (label, bytes) in sides {
        let path = folder.path().join(label);
        disk::create(&path, |file| file.write_all(bytes))
            .context("cannot write a temporary file")?;
        git.arg(path);
    }
    let done = git.stdin(Stdio::null()).output().context("cannot start git")?;
    match done.status.code() {
        // The number of conflicts.
        Some(conflicts @ 0..=127) => Ok((done.stdout, conflicts == 0)),
        _ => bail!("{}", done.stderr.trim_ascii().as_bstr()),
    }
}

/// One of the three versions, before and after its migration.
#[derive(Clone, Copy)]
struct MergeSide<'a> {
    old: &'a [u8],
    outcome: &'a Outcome,
}

impl<'a> MergeSide<'a> {
    fn migrated(self) -> &'a [u8] {
        self.outcome.output.as_deref().unwrap_or(self.old)
    }

    /// Whether this side shows the edits that the migration makes to the base. If both sides added
    /// the file, the `other` one serves as the base.
    fn has_migrated(self, base: Self, other: Self) -> bool {
        let base = if base.old.is_empty() { other } else { base };
        let Some(new) = &base.outcome.output else { return false };
        if self.outcome.output.is_some() {
            // It may have gained old spellings since.
            let (held, all) = share_of_lines(self.old, new, base.old);
            let (kept, replaced) = share_of_lines(self.old, base.old, new);
            return held * 2 > all && kept * 2 < replaced.max(1);
        }
        // Having deleted the old lines is not enough. It must have a line that the migration writes,
        // or have gained each word that the migration adds, such as `ptr`.
        let [before, after, own] = [base.old, new, self.old].map(word_counts);
        let count = |counts: &FxHashMap<&[u8], usize>, word| counts.get(word).copied().unwrap_or(0);
        let added: Vec<&[u8]> = after
            .keys()
            .copied()
            .filter(|&word| count(&after, word) > count(&before, word))
            .collect();
        let has_words =
            !added.is_empty() && added.iter().all(|&word| count(&own, word) > count(&before, word));
        let has_line = share_of_lines(self.old, new, base.old).0 > 0;
        !self.keeps_old_lines_of(base) && (has_line || has_words)
    }

    /// Whether it has most of the lines that the migration replaces in `base`.
    fn keeps_old_lines_of(self, base: Self) -> bool {
        let (kept, replaced) = share_of_lines(self.old, base.old, base.migrated());
        kept * 2 > replaced
    }
}

/// Of the distinct lines that are in `source` and not in `without`: how many `text` has, and how many there are.
fn share_of_lines(text: &[u8], source: &[u8], without: &[u8]) -> (usize, usize) {
    let [text, source, without] =
        [text, source, without].map(|it| it.lines().collect::<FxHashSet<_>>());
    let own = || source.difference(&without);
    (own().filter(|line| text.contains(*line)).count(), own().count())
}

fn word_counts(text: &[u8]) -> FxHashMap<&[u8], usize> {
    let mut counts = FxHashMap::default();
    for word in text.fields_with(|it| !it.is_ascii_alphanumeric()) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}
