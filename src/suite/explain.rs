//! Compares each test's outputs with those of the run in which it passed, and says what differs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use super::Suite;
use super::findings::{CHECK_MOVED, NOT_FOLLOWED, TEST_FAILS, follow};
use super::lit::{LitStatus, Observation, RunError};
use super::repair::RepairCandidate;
use super::result::{CauseExample, Diagnosis, Mending, TestResult, Verdict};
use super::session::{TestSession, TestState};
use crate::document::{FileKind, Finding, FindingKind, Outcome};
use crate::mend::{self, Case, Examination, Obstacle, SeveralReleases, Versions};
use crate::syntax::Span;
use crate::verify::{self, TOOL_FAILED};

/// One token for another is a cause only in so many lines, or in more than one test.
const LEAST_LINES_OF_A_PATTERN: usize = 3;

/// A text of a test, with the original that it comes from.
pub(super) struct TestVersion<'a> {
    suite: &'a Suite<'a>,
    name: &'a Path,
    pub original: Vec<u8>,
    /// What the recipe makes of the original.
    migrated: Outcome,
    pub text: Vec<u8>,
}

impl TestVersion<'_> {
    /// Another migration of the same original.
    pub fn with(&self, migrated: Outcome) -> Option<Self> {
        Some(Self {
            original: self.original.clone(),
            text: migrated.output.clone()?,
            migrated,
            ..*self
        })
    }

    /// Whether the text is just what the recipe makes of the original.
    pub fn is_as_migrated(&self) -> bool {
        self.migrated.output.as_ref() == Some(&self.text)
    }

    pub fn findings(&self) -> &[Finding] {
        &self.migrated.findings
    }

    fn versions(&self) -> Versions<'_> {
        Versions::new(&self.original, &self.migrated, &self.text)
    }

    pub fn examine(&self, before: &Observation, after: &Observation) -> Examination {
        let (settings, before, after) =
            (self.suite.migration.settings(self.name), before.calls(), after.calls());
        let releases =
            self.suite.several_releases((self.name, &self.text), &settings, [&before, &after]);
        let case = Case {
            versions: self.versions(),
            kind: FileKind::of(self.name),
            settings: &settings,
            respell: &|test, calls| self.suite.migration.respell(self.name, test, calls),
            before: &before,
            after: &releases
                .as_ref()
                .map_or(Cow::Borrowed(&after[..]), SeveralReleases::calls_to_mend),
        };
        let examine = || match &releases {
            Some(releases) => releases.for_all_releases(case.examine()),
            None => case.examine(),
        };
        // A fault of ours on one output must not cost the run its report.
        panic::catch_unwind(AssertUnwindSafe(examine))
            .unwrap_or_else(|_| hindered("irmigrate has failed on its output; please report that"))
    }

    /// Adds a finding about a line of the text.
    pub fn report(
        &self,
        findings: &mut Vec<Finding>,
        kind: &FindingKind,
        line: Option<usize>,
        message: impl Into<String>,
    ) {
        let (line, whole) = (line.unwrap_or(1), Span::new(0, self.original.len()));
        let offset =
            verify::start_of_line(&self.original, whole, self.versions().lines.near_original(line));
        let finding = verify::finding(&self.original, kind, offset, message);
        verify::insert(findings, Finding { new_line: line, ..finding });
    }

    /// A later version of the text, with `findings` moved along.
    pub fn candidate(
        &self,
        text: Vec<u8>,
        mut findings: Vec<Finding>,
        repairs: Vec<Mending>,
    ) -> RepairCandidate {
        follow(&mut findings, &self.text, &text);
        RepairCandidate { files: [(self.name.to_owned(), text)].into(), findings, repairs }
    }
}

fn hindered(reason: &str) -> Examination {
    Examination::hindered(Obstacle::anywhere(reason))
}

/// What explaining a test adds to its state.
struct Explanation {
    differences: mend::DifferencesByFunction,
    result: TestResult,
    findings: Vec<Finding>,
    causes: Vec<mend::CauseOccurrence>,
    proposal: Option<(Vec<u8>, Option<String>)>,
}

impl TestSession<'_> {
    /// A test as it is to stay so far.
    pub fn version<'s>(&'s self, test: &'s TestState) -> TestVersion<'s> {
        let (suite, name, text) = (self.suite, &test.file.name, self.text(test));
        let original = test.before.as_ref().map(|before| before.text.clone());
        let original =
            original.or_else(|| self.originals.text(name)).unwrap_or_else(|| text.clone());
        let mut migrated = Outcome::default();
        if original != text {
            let gives_the_text = |outcome: &Outcome| outcome.output.as_ref() == Some(&text);
            let plain = suite.migration.migrate(name, &original);
            // `--verify` may have had it keep its casts.
            let careful = (!gives_the_text(&plain))
                .then(|| suite.migration.migrate_carefully(name, &original))
                .filter(gives_the_text);
            let outcome = careful.unwrap_or(plain);
            if gives_the_text(&outcome) || self.originals.has(name) {
                migrated = outcome;
            }
        }
        TestVersion { suite, name, original, migrated, text }
    }

    /// Explains each test that is red or has a "before". Returns the repairs that the migration's own
    /// edits justify.
    pub fn explain(&mut self) -> Result<Vec<(usize, RepairCandidate)>, RunError> {
        let is_of_interest = |it: &TestState| it.before.is_some() || it.result.is_red;
        let mut candidates = Vec::new();
        for (index, (explanation, candidate)) in
            self.each(is_of_interest, |_, it| Some(self.explain_one(it)))?
        {
            let test = &mut self.tests[index];
            Explanation {
                result: test.result,
                differences: test.differences,
                findings: test.findings,
                causes: test.causes,
                proposal: test.proposal,
            } = explanation;
            candidates.extend(candidate.map(|candidate| (index, candidate)));
        }
        Ok(candidates)
    }

    fn explain_one(&self, test: &TestState) -> (Explanation, Option<RepairCandidate>) {
        let (version, complaint) = (self.version(test), &test.after.complaint);
        let (result, findings) = (test.result.clone(), test.findings.clone());
        let mut explanation = Explanation {
            result,
            findings,
            causes: Vec::new(),
            proposal: None,
            differences: Default::default(),
        };
        let findings = &mut explanation.findings;
        match test.after.status() {
            LitStatus::Broke(_) => {
                version.report(findings, &TOOL_FAILED, None, test.after.describe())
            }
            LitStatus::Failed => {
                version.report(findings, &TEST_FAILS, complaint.line, complaint.describe())
            }
            _ => {}
        }
        let examination = match (&test.before, test.result.verdict) {
            (_, Verdict::AlreadyFailing | Verdict::NotRun) => return (explanation, None),
            _ if complaint.is_of_a_tool => hindered("a program fails, which no check can mend"),
            (Some(before), _) => version.examine(&before.observation, &test.after.observation),
            (None, _) => hindered(test.result.reason.as_deref().unwrap_or_default()),
        };
        let candidate =
            self.proven(test, &version, &examination, test.findings.clone(), Vec::new());
        if !test.passes() {
            return (self.diagnose(test, &version, examination, explanation), candidate);
        }
        match &examination.mended {
            Ok(None) => {}
            Ok(Some((_, line))) => {
                let message = "from this check on, the test passes on other lines than before";
                version.report(findings, &CHECK_MOVED, Some(*line), message)
            }
            Err(Obstacle { line: line @ Some(_), reason }) => {
                version.report(findings, &CHECK_MOVED, *line, reason)
            }
            Err(Obstacle { line: None, reason }) => {
                version.report(findings, &NOT_FOLLOWED, None, reason)
            }
        }
        (explanation, candidate)
    }

    /// What a person needs to decide on a test that newly fails.
    fn diagnose(
        &self,
        test: &TestState,
        version: &TestVersion,
        examination: Examination,
        explanation: Explanation,
    ) -> Explanation {
        let Examination {
            mended,
            lossy,
            is_generated,
            causes,
            is_unexplained,
            difference,
            growth,
            by_function,
            ..
        } = examination;
        let objection = self.suite.objection_to_editing(&test.file.name, &version.text);
        let lossy = lossy.filter(|_| objection.is_none()).map(|(text, loss)| (text, Some(loss)));
        let proposal = match mended {
            _ if objection.is_some() => Err(objection.unwrap_or_default()),
            Ok(Some((text, _))) => Ok(text),
            Ok(None) => Err("what fails is no check that stands in the test".to_owned()),
            Err(obstacle) => Err(obstacle.to_string()),
        };
        let example = |it: &mend::CauseOccurrence| CauseExample {
            meaning: it.cause.meaning(),
            old: it.old.clone(),
            new: it.new.clone(),
        };
        let diagnosis = Diagnosis {
            causes: causes.iter().map(|it| it.cause.name()).collect(),
            unexplained: is_unexplained || proposal.is_err(),
            generated: is_generated,
            examples: causes.iter().map(|it| (it.cause.name(), example(it))).collect(),
            growth,
            proposal: proposal.as_ref().ok().map(|text| mend::proposal(&version.text, text)),
            ..Diagnosis::default()
        };
        let result = TestResult {
            reason: proposal.as_ref().err().cloned(),
            group: difference.as_ref().map(|_| diagnosis.group()),
            difference,
            diagnosis: Some(diagnosis),
            ..explanation.result
        };
        Explanation {
            result,
            differences: by_function,
            causes,
            proposal: proposal.ok().map(|text| (text, None)).or(lossy),
            ..explanation
        }
    }

    /// Another symbol in a line or two is no pattern, and so stays unexplained.
    pub fn drop_rare_causes(&mut self) {
        let mut counts = BTreeMap::<String, (usize, usize)>::new();
        for occurrence in
            self.tests.iter().flat_map(|it| &it.causes).filter(|it| it.cause.must_recur())
        {
            let (tests, lines) = counts.entry(occurrence.cause.name()).or_default();
            (*tests, *lines) = (*tests + 1, *lines + occurrence.lines);
        }
        counts.retain(|_, (tests, lines)| *tests == 1 && *lines < LEAST_LINES_OF_A_PATTERN);
        for TestResult { diagnosis, group, .. } in
            self.tests.iter_mut().map(|test| &mut test.result)
        {
            let has_a_rare_one =
                |it: &&mut Diagnosis| it.causes.iter().any(|name| counts.contains_key(name));
            let Some(diagnosis) = diagnosis.as_mut().filter(has_a_rare_one) else { continue };
            diagnosis.causes.retain(|name| !counts.contains_key(name));
            diagnosis.examples.retain(|name, _| !counts.contains_key(name));
            (diagnosis.unexplained, diagnosis.growth) = (true, diagnosis.growth.or(Some(0)));
            *group = Some(diagnosis.group());
        }
    }
}
