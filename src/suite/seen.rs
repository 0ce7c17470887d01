//! The findings that wait for a person, and the mark that one has seen them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::accept::LastResults;
use super::findings::{CHECK_MOVED, clear_predictions, is_found_by_each_run};
use super::journal::FileEdit;
use super::result::Verdict;
use crate::document::{Finding, Severity};

/// The journal's key for the findings that have been seen. The version of the format is part of it.
pub(super) const SEEN: &str = "seen-1";

/// What stays the same while later runs move a finding.
fn identity(name: &Path, finding: &Finding) -> String {
    let whole = format!("{name:?} {} {} {}", finding.code, finding.line, finding.text);
    blake3::hash(whole.as_bytes()).to_hex()[..16].to_owned()
}

impl LastResults<'_> {
    fn seen(&self) -> BTreeSet<String> {
        self.journal.fact(SEEN).unwrap_or_default().split_whitespace().map(Into::into).collect()
    }

    /// The edits with findings whose files are still as they were written.
    pub(super) fn standing_edits(&self, is_wanted: impl Fn(&FileEdit) -> bool) -> Vec<FileEdit> {
        let mut edits = Vec::from_iter(self.journal.edits().into_values().flatten());
        edits.retain(|edit| {
            is_wanted(edit)
                && fs::read(self.journal.root().join(&edit.name))
                    .is_ok_and(|text| blake3::hash(&text) == edit.content)
        });
        edits
    }

    /// The findings for review that nobody has seen, by file. `reported` has those of the last
    /// `apply`, each file with whether it was changed; the journal lacks those of unedited files.
    pub fn unseen(
        &self,
        reported: Vec<(PathBuf, bool, Vec<Finding>)>,
        predictions: &[&str],
    ) -> BTreeMap<PathBuf, Vec<Finding>> {
        let mut all: Vec<(PathBuf, Vec<Finding>)> =
            self.conclusions.iter().map(|(name, it)| (name.clone(), it.findings.clone())).collect();
        let needs_review =
            |edit: &FileEdit| edit.findings.iter().any(|it| it.severity == Severity::Review);
        let edits =
            self.standing_edits(needs_review).into_iter().map(|it| (it.name, true, it.findings));
        for (name, is_edited, mut findings) in edits.chain(reported) {
            let Ok(text) = fs::read(self.journal.root().join(&name)) else { continue };
            // Someone may have mended the line since.
            findings.retain(|it| {
                is_edited || it.text.contains('\u{fffd}') || text.contains_str(&it.text)
            });
            // What a test shows, its last run knows best.
            if let Some(conclusion) = self
                .conclusions
                .get(&name)
                .filter(|it| blake3::hash(&text) == it.content || !is_edited)
            {
                findings.retain(|it| !is_found_by_each_run(it));
                let result = &conclusion.result;
                if matches!(result.verdict, Verdict::Passed | Verdict::AlreadyFailing) {
                    clear_predictions(&mut findings, predictions);
                }
            }
            all.push((name, findings));
        }
        let (mut known, mut unseen) = (self.seen(), BTreeMap::<PathBuf, Vec<Finding>>::new());
        for (name, findings) in all {
            for finding in findings {
                if finding.severity == Severity::Review && known.insert(identity(&name, &finding)) {
                    unseen.entry(name.clone()).or_default().push(finding);
                }
            }
        }
        unseen
    }

    /// Marks findings as seen. Later runs that take them from the journal report them as notes.
    pub fn see(&mut self, findings: &[(&Path, &Finding)]) {
        let new: BTreeSet<String> = findings.iter().map(|(name, it)| identity(name, it)).collect();
        let names: BTreeSet<&Path> = findings.iter().map(|(name, _)| *name).collect();
        let demote = |name: &Path, findings: &mut [Finding]| {
            let seen = findings.iter_mut().filter(|it| new.contains(&identity(name, it)));
            seen.for_each(|finding| finding.severity = Severity::Note);
        };
        let mut edits = self.standing_edits(|it| names.contains(&*it.name));
        for name in &names {
            if let Some(conclusion) = self.conclusions.get_mut(*name) {
                demote(name, &mut conclusion.findings);
            }
        }
        for edit in &mut edits {
            demote(&edit.name, &mut edit.findings);
            // The original was kept only because a check had gone astray. With it, each run would say so again.
            let is_settled = self.conclusions.get(&edit.name).is_some_and(|it| {
                let mut moved =
                    it.findings.iter().filter(|it| it.code == CHECK_MOVED.code).peekable();
                edit.content == it.content
                    && it.result.verdict == Verdict::Passed
                    && moved.peek().is_some()
                    && moved.all(|it| it.severity == Severity::Note)
            });
            edit.original.take_if(|_| is_settled);
        }
        self.journal
            .conclude(self.conclusions.iter().filter(|(name, _)| names.contains(name.as_path())));
        self.journal.update_edits(&edits);
        self.journal.set_fact(SEEN, &Vec::from_iter(&self.seen() | &new).join(" "));
    }
}
