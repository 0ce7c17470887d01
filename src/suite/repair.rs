//! `--repair`: tries other versions of the tests, and adopts those that lit passes.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::explain::TestVersion;
use super::findings::{
    CHECKS_REGENERATED, CHECKS_REPAIRED, FLAG_SLIPS_PAST, MIGRATION_TAKEN_BACK, TEST_FAILS,
    TYPE_CHECK_DELETED, finding_on_line,
};
use super::lit::{LitResult, LitStatus, RunError};
use super::result::{Mending, TestResult, Verdict};
use super::runner::{Attempt, Confirmation, Inputs, Overlay};
use super::session::{TestSession, TestState};
use crate::checks::{self, CheckScript, FileCheckOptions, Input};
use crate::document::Finding;
use crate::mend::{Examination, NewSpellings};
use crate::verify::CASTS_NEEDED;

/// Texts under which a test may pass.
pub(super) struct RepairCandidate {
    pub files: Overlay,
    /// All that the test has if they stay.
    pub findings: Vec<Finding>,
    pub repairs: Vec<Mending>,
}

impl TestSession<'_> {
    /// The repair of a version whose lines differ only as the migration explains.
    pub fn proven(
        &self,
        test: &TestState,
        version: &TestVersion,
        examination: &Examination,
        mut findings: Vec<Finding>,
        mut repairs: Vec<Mending>,
    ) -> Option<RepairCandidate> {
        let (name, (text, line)) = (&test.file.name, examination.mended.as_ref().ok()?.as_ref()?);
        let settles = |text: &[u8]| self.suite.migration.migrate(name, text).output.is_none();
        let is_allowed =
            self.suite.repairs && examination.is_proven() && self.suite.may_edit(name, text);
        if !is_allowed || !settles(text) && settles(&version.text) {
            return None;
        }
        let message = "mended the stale checks, of which this is the first";
        version.report(&mut findings, &CHECKS_REPAIRED, Some(*line), message);
        if let Some(&first) = examination.lost_types.first() {
            let count = examination.lost_types.len();
            let message =
                format!("deleted the checks of types that are no longer printed: {count}");
            version.report(&mut findings, &TYPE_CHECK_DELETED, Some(first), message);
        }
        repairs.push(Mending::ChecksRepaired);
        Some(version.candidate(text.clone(), findings, repairs))
    }

    pub fn repair(&mut self, proven: Vec<(usize, RepairCandidate)>) -> Result<(), RunError> {
        self.adopt(proven)?;
        let failing = self.tests.iter().filter(|test| test.is_newly_failing());
        let counts = failing.map(|test| self.suite.migration.fallbacks(&test.file.name).len());
        for fallback in 0..counts.max().unwrap_or(0) {
            self.adopt(self.falling_back(fallback)?)?;
        }
        self.regenerate()?;
        for with_inputs in [false, true] {
            self.adopt(self.untouched(with_inputs)?)?;
        }
        Ok(())
    }

    /// Has lit try the candidates. Those that pass, and break no other test, are to stay.
    fn adopt(&mut self, mut candidates: Vec<(usize, RepairCandidate)>) -> Result<(), RunError> {
        // Such a repair stays a proposal, which `accept` can make once the suite has the feature.
        candidates
            .retain(|(index, it)| !self.needs_missing_feature(&self.tests[*index], &it.files));
        let attempts = candidates
            .iter()
            .map(|(index, it)| Attempt { test: &self.tests[*index].file, files: &it.files });
        let confirmations = self.runner.confirm(&Vec::from_iter(attempts), &self.adopted)?;
        for ((index, candidate), Confirmation { result, harm }) in
            candidates.into_iter().zip(confirmations)
        {
            let (test, RepairCandidate { files, findings, repairs }) =
                (&mut self.tests[index], candidate);
            if *result.status() == LitStatus::Passed && harm.is_none() {
                let mut result = TestResult { repairs, ..TestResult::new(Verdict::Passed) };
                if matches!(
                    result.repairs[..],
                    [Mending::ChecksRegenerated | Mending::LeftUnmigrated]
                ) {
                    (result.difference, result.group) =
                        (test.result.difference.take(), test.result.group.take());
                }
                (test.result, test.findings, test.causes, test.proposal) =
                    (result, findings, Vec::new(), None);
                self.adopted.extend(files);
            } else if test.proposal.as_ref().map(|(text, _)| text) == files.get(&test.file.name)
                && let Some(diagnosis) =
                    test.result.diagnosis.as_mut().filter(|it| it.proposal.is_some())
            {
                (diagnosis.unexplained, diagnosis.proposal, test.proposal) = (true, None, None);
                let failure = || format!("it fails with mended checks too: {}", result.describe());
                test.result.reason = Some(harm.unwrap_or_else(failure));
            }
        }
        Ok(())
    }

    /// The failing tests as they are migrated under the fallback with this index, with their checks mended if they need it.
    fn falling_back(&self, fallback: usize) -> Result<Vec<(usize, RepairCandidate)>, RunError> {
        let suite = self.suite;
        let may_differ = |it: &TestState| {
            it.is_newly_failing() && it.before.is_some() && self.originals.has(&it.file.name)
        };
        let versions = self.each(may_differ, |index, test| {
            let (version, name) = (self.version(&self.tests[index]), &test.file.name);
            let migrate = |fallback| suite.migration.fall_back(name, &version.original, fallback);
            let outcome = migrate(fallback);
            // Most files have nothing that a fallback would keep.
            let is_new = outcome.output.as_ref().is_some_and(|text| *text != version.text);
            let was_tried = || fallback > 0 && migrate(fallback - 1).output == outcome.output;
            if !version.is_as_migrated() || !is_new || was_tried() {
                return None;
            }
            version.with(match suite.verification {
                Some(verification) => verification.confirm(name, &version.original, outcome),
                None => outcome,
            })
        })?;
        let files = || versions.iter().map(|(index, version)| (&self.tests[*index].file, version));
        let mut overlay = self.adopted.clone();
        overlay.extend(files().map(|(file, version)| (file.name.clone(), version.text.clone())));
        let requests = Vec::from_iter(files().map(|(file, _)| (file, Inputs::Always)));
        let results =
            self.runner.run_other("Running fallbacks", &suite.lit, &overlay, &requests)?;

        let versions = versions
            .iter()
            .zip(&results)
            .map(|((index, version), result)| (*index, (version, result)));
        let versions: BTreeMap<usize, _> = versions.collect();
        self.each(may_differ, |index, test| {
            let &(version, result) = versions.get(&index)?;
            let examination =
                version.examine(&test.before.as_ref()?.observation, &result.observation);
            let (mut findings, repairs) = (version.findings().to_vec(), vec![Mending::CastsKept]);
            let kept = suite.migration.fallbacks(&test.file.name).into_iter().nth(fallback)?;
            let message = format!("the test passes only with its {kept}");
            version.report(&mut findings, &CASTS_NEEDED, test.after.complaint.line, message);
            match examination.mended {
                Ok(Some(_)) => self.proven(test, version, &examination, findings, repairs),
                Err(ref obstacle) if obstacle.line.is_some() => None,
                _ if *result.status() != LitStatus::Passed => None,
                _ => Some(version.candidate(version.text.clone(), findings, repairs)),
            }
        })
    }

    /// The red tests as they were before the migration, which may be all that has broken them. A file
    /// that a person has edited since is not ours to take back.
    fn untouched(&self, with_inputs: bool) -> Result<Vec<(usize, RepairCandidate)>, RunError> {
        self.each(
            |it| it.result.is_red && self.is_edited(it),
            |_, test| {
                let TestState { file, after, .. } = test;
                let is_ours = |name: &&_| {
                    matches!(self.originals.edits.get(*name), Some((_, true)))
                        && !self.adopted.contains_key(*name)
                };
                let inputs =
                    Vec::from_iter(file.inputs.keys().filter(|_| with_inputs).filter(is_ours));
                let names =
                    Some(&file.name).filter(is_ours).into_iter().chain(inputs.iter().copied());
                let files: Overlay = names
                    .map(|it| Some((it.clone(), self.originals.text(it)?)))
                    .collect::<Option<_>>()?;
                if files.is_empty() || with_inputs && inputs.is_empty() {
                    return None;
                }
                if !with_inputs && fails_for_certain(&files[&file.name], &self.text(test), after) {
                    return None;
                }
                let kept =
                    Vec::from_iter(files.keys().map(|name| name.display().to_string())).join(", ");
                let message = format!(
                    "took back the migration of {kept}, after which the test had failed: {}",
                    after.describe()
                );
                let (text, mut findings) = match files.get(&file.name) {
                    Some(original) => (original.clone(), Vec::new()),
                    None => (self.text(test), test.findings.clone()),
                };
                let line =
                    test.findings.iter().find(|it| it.code == TEST_FAILS.code).map(|it| it.line);
                findings.retain(|finding| !super::says_that_test_fails(finding));
                findings.push(finding_on_line(&text, &MIGRATION_TAKEN_BACK, line, message));
                Some(RepairCandidate { files, findings, repairs: vec![Mending::LeftUnmigrated] })
            },
        )
    }

    /// Has each generated test's own script write its checks anew.
    fn regenerate(&mut self) -> Result<(), RunError> {
        let Some(scripts) = &self.suite.scripts else { return Ok(()) };
        let root = self.runner.journal.root();
        let generated = self.each(TestState::is_newly_failing, |_, test| {
            let text = self.text(test);
            let is_wanted =
                scripts.of(&text).is_some() && self.suite.may_edit(&test.file.name, &text);
            is_wanted.then(|| (super::index::resolve(root, &test.file.name), text))
        })?;
        // The scripts write in place, and not all at once.
        let scratch = &self.suite.lit.scratch;
        scratch.make_shadow(
            &generated.iter().map(|(_, (path, text))| (path.clone(), &text[..])).collect(),
        )?;
        let generated: BTreeMap<usize, _> = generated.into_iter().collect();
        let results = self.each(TestState::is_newly_failing, |index, test| {
            let ((path, text), version) = (generated.get(&index)?, self.version(test));
            let (script, settings) =
                (scripts.of(text)?, self.suite.migration.settings(&test.file.name));
            let written = scripts.run(script, &scratch.in_shadow(path), text, &settings);
            let written = written
                .and_then(|(text, warnings)| Ok((self.beside_older_checks(test, text)?, warnings)));
            let candidate = written.map(|(text, warnings)| {
                let (complaint, mut findings) = (&test.after.complaint, test.findings.clone());
                findings.retain(|finding| finding.code != TEST_FAILS.code);
                let message = format!(
                    "`{script}` wrote the checks anew, after {}{warnings}",
                    complaint.describe()
                );
                version.report(&mut findings, &CHECKS_REGENERATED, complaint.line, message);
                version.candidate(text, findings, vec![Mending::ChecksRegenerated])
            });
            Some(candidate.map_err(|reason| format!(" (`{script}` {reason})")))
        })?;
        let mut candidates = Vec::new();
        for (index, result) in results {
            let failure =
                self.tests[index].findings.iter_mut().find(|it| it.code == TEST_FAILS.code);
            match (result, failure) {
                (Ok(candidate), _) => candidates.push((index, candidate)),
                (Err(remark), Some(failure)) => failure.message += &remark,
                (Err(_), None) => {}
            }
        }
        self.adopt(candidates)
    }

    /// Reports or mends the negative checks of passing tests that a new flag slips past.
    pub fn watch_negative_checks(&mut self) -> Result<(), RunError> {
        let mut flags = NewSpellings::default();
        match self.suite.releases {
            Some((old, new)) => flags.add_releases(old, new),
            // Of a compiler without a release, only the other tests tell what it has begun to print.
            None => self.tests.iter().flat_map(|it| &it.causes).for_each(|it| flags.add_cause(it)),
        }
        let slips = self.each(
            |it| !flags.is_empty() && it.passes(),
            |_, test| {
                let name = &test.file.name;
                let slip =
                    flags.blind_checks(&self.text(test), &self.suite.migration.settings(name))?;
                let version = self.version(test);
                let with = |kind, message: String| {
                    let mut findings = test.findings.clone();
                    version.report(&mut findings, kind, Some(slip.line), message);
                    findings
                };
                let may_edit =
                    self.suite.repairs && !test.result.repairs.contains(&Mending::LeftUnmigrated);
                let mended =
                    slip.mended.clone().filter(|text| may_edit && self.suite.may_edit(name, text));
                let candidate = mended.map(|text| {
                    let mut repairs = test.result.repairs.clone();
                    repairs.retain(|it| *it != Mending::ChecksRepaired);
                    repairs.push(Mending::ChecksRepaired);
                    let findings =
                        with(&CHECKS_REPAIRED, format!("{}, and now allows for it", slip.message));
                    version.candidate(text, findings, repairs)
                });
                Some((with(&FLAG_SLIPS_PAST, slip.message.clone()), candidate))
            },
        )?;
        let mut candidates = Vec::new();
        for (index, (findings, candidate)) in slips {
            self.tests[index].findings = findings;
            candidates.extend(candidate.map(|candidate| (index, candidate)));
        }
        self.adopt(candidates)
    }
}

/// Whether the original of a test is sure to fail, which spares lit a run. If only checks were
/// migrated, the original gets the outputs that `text` has got, and our matcher can tell.
fn fails_for_certain(original: &[u8], text: &[u8], after: &LitResult) -> bool {
    let calls = after.observation.calls();
    let calls = calls.iter().filter(|call| call.checks_the_test);
    let calls =
        Vec::from_iter(calls.map(|call| (FileCheckOptions::parse(&call.arguments), &call.input)));
    let [old_rest, rest] = [original, text].map(|text| {
        let checks = calls.iter().flat_map(|(options, _)| CheckScript::read(text, options).checks);
        let checks: BTreeSet<usize> = checks.filter_map(|check| check.line).collect();
        Vec::from_iter((1..).zip(text.lines()).filter(|(number, _)| !checks.contains(number)))
    });
    let fails = |(options, input): &(FileCheckOptions, &Option<Vec<u8>>)| {
        let Some(input) = input.as_ref().map(|it| Input::new(it, options.style)) else {
            return false;
        };
        CheckScript::read(original, options).run(input.text()).verdict()
            == checks::FileCheckVerdict::Fails
    };
    old_rest == rest && calls.iter().any(fails)
}
