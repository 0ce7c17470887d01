//! Ends a run: enters all that it has found in the journal at once, and then writes the repairs.
//! A run that is stopped in between has only the writing left to do.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::findings::{CHECK_MOVED, FINDINGS};
use super::journal::{Concluded, Conclusion, Edit, Evidence, Original, Summary};
use super::lit::Status;
use super::places;
use super::result::{TestResult, Verdict};
use super::subject::Subject;
use super::tree::{File, Tree, result_for};
use super::trial::Trial;
use crate::engine::{self, Run};
use crate::pipeline::Severity;

impl Trial<'_> {
    pub fn conclude(&self) -> Vec<Conclusion> {
        let (tree, journal) = (self.runner.tree, self.runner.tree.journal);
        let conclusions: Vec<Conclusion> =
            self.subjects.iter().map(|subject| self.conclusion(subject)).collect();

        // An original has done its work once its test passes or, for an input, all that read it.
        let mut is_settled = BTreeMap::<&PathBuf, bool>::new();
        for Subject { test, result, findings, .. } in &self.subjects {
            let is_astray = findings
                .iter()
                .any(|it| it.code == CHECK_MOVED.code && it.severity == Severity::Review);
            let passes = result.verdict == Verdict::Passed && !is_astray;
            for name in test.inputs.iter().map(|(name, _)| name).chain([&test.name]) {
                *is_settled.entry(name).or_insert(true) &= passes;
            }
        }
        let by_name: BTreeMap<&PathBuf, &Conclusion> =
            conclusions.iter().map(|it| (&it.name, it)).collect();
        let edits = journal.edits(false).into_iter().filter_map(|edit| {
            tree.files.get(&edit.name).filter(|file| file.content == edit.content)?;
            let original = edit.original.filter(|_| is_settled.get(&edit.name) != Some(&true));
            let Some(conclusion) = by_name.get(&edit.name) else {
                return is_settled.contains_key(&edit.name).then_some(Edit { original, ..edit });
            };
            // A later run finds anew what this one has found by testing.
            let mut findings = conclusion.summary.findings.clone();
            findings.retain(|it| {
                original.is_none()
                    || it.code != crate::verify::TOOL_FAILED.code
                        && FINDINGS.iter().all(|kind| kind.code != it.code)
            });
            Some(Edit { content: conclusion.content, original, findings, ..edit })
        });

        let recordings = self.subjects.iter().zip(&conclusions).filter(|(subject, conclusion)| {
            let has_changed = subject.repaired.is_some() || tree.is_edited(&conclusion.name);
            let has_run = matches!(subject.after.status, Status::Passed | Status::Failed);
            self.suite.records() && has_run
                || has_changed
                    && subject.after.status == Status::Passed
                    && journal.recording(&conclusion.name).is_some()
        });
        let recordings: Vec<_> = recordings
            .map(|(subject, it)| (it.name.as_path(), it.content, &subject.after))
            .collect();
        journal.conclude(&conclusions, &edits.collect::<Vec<_>>(), &recordings);
        conclusions
    }

    fn conclusion(&self, subject: &Subject) -> Conclusion {
        let Subject { test, result, findings, .. } = subject;
        let content = subject.repaired.as_deref().map_or(test.content, blake3::hash);
        let last = self
            .last
            .get(&test.name)
            .filter(|last| last.content == content && subject.is_newly_failing());
        let evidence = Evidence {
            repair: subject
                .repaired
                .clone()
                .map(|new| (fs::read(&test.path).unwrap_or_default(), new)),
            proposal: subject.proposal.clone(),
            inputs: test
                .inputs
                .iter()
                .map(|(name, content)| {
                    (name.as_os_str().as_encoded_bytes().to_vec(), (*content).into())
                })
                .collect(),
            before: subject.before.clone().filter(|_| subject.is_newly_failing()),
        };
        let accepted = last.map(|last| last.summary.accepted.clone()).unwrap_or_default();
        let summary = Summary {
            result: result.clone(),
            findings: findings.clone(),
            is_red: subject.is_red(),
            accepted,
        };
        Conclusion { name: test.name.clone(), content, summary, evidence }
    }
}

/// What the stopped run that this one resumes has concluded, if it got that far and no test has changed since.
pub(super) fn already_concluded(tree: &Tree) -> Option<Vec<Conclusion>> {
    let conclusions = tree.journal.conclusions(Concluded::InThisRun);
    let holds = |Conclusion { name, content, evidence, .. }: &Conclusion| {
        let is_unrepaired =
            |text: &[u8]| evidence.repair.as_ref().is_some_and(|(old, _)| old == text);
        fs::read(tree.root().join(name))
            .is_ok_and(|text| blake3::hash(&text) == *content || is_unrepaired(&text))
    };
    (!conclusions.is_empty() && conclusions.iter().all(holds)).then_some(conclusions)
}

/// Writes the repairs, and brings `run` up to date. Returns the verdicts by name.
pub(super) fn carry_out(
    conclusions: Vec<Conclusion>,
    tree: &mut Tree,
    run: &mut Run,
) -> BTreeMap<PathBuf, TestResult> {
    let mut verdicts = BTreeMap::new();
    for Conclusion { name, content, summary, evidence } in conclusions {
        let result = result_for(run, &name);
        result.findings = summary.findings;
        if let Some((old, new)) = evidence.repair {
            let path = tree.root().join(&name);
            let is_written = fs::read(&path).is_ok_and(|text| text == new);
            if let Some(Err(error)) =
                (!is_written).then(|| places::put(&path, &blake3::hash(&old), &new))
            {
                (result.status, result.error) =
                    (engine::Status::Error, Some(format!("cannot write its repair: {error}")));
                continue;
            }
            result.status = engine::Status::Changed;
            let file = tree.files.entry(name.clone()).or_insert(File {
                content,
                original: None,
                start: None,
            });
            file.start.get_or_insert(Original::InMemory(old));
        }
        verdicts.insert(name, summary.result);
    }
    verdicts
}
