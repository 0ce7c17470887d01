//! `--repair`: tries other versions of the tests, and keeps those that lit passes.

use std::collections::BTreeMap;

use super::findings::{
    CHECKS_REGENERATED, CHECKS_REPAIRED, FLAG_SLIPS_PAST, TEST_FAILS, TYPE_CHECK_DELETED,
};
use super::lit::{Dumps, Observation, Status};
use super::result::{Mending, TestResult, Verdict};
use super::runner::{Interrupted, Question, Version};
use super::subject::{Candidate, Lineage, Subject};
use super::trial::Trial;
use crate::document::Finding;
use crate::mend::{Examination, NewFlags};
use crate::verify::{CASTS_NEEDED, Keep};

impl Trial<'_> {
    /// The repair of a version whose lines differ only as the migration explains.
    pub fn proven(
        &self,
        subject: &Subject,
        lineage: &Lineage,
        examination: &Examination,
        mut findings: Vec<Finding>,
        mut repairs: Vec<Mending>,
    ) -> Option<Candidate> {
        let (text, line) = examination.mended.as_ref().ok()?.as_ref()?;
        let name = &subject.test.name;
        let is_stable = || {
            let settles = |text: &[u8]| {
                self.suite.planner.migrate(name, text, Keep::Nothing).output.is_none()
            };
            settles(text) || !settles(&lineage.text)
        };
        if !(self.suite.repairs
            && examination.is_proven()
            && self.suite.may_edit(name, text)
            && is_stable())
        {
            return None;
        }
        lineage.report(
            &mut findings,
            &CHECKS_REPAIRED,
            Some(*line),
            "mended the stale checks, of which this is the first",
        );
        if let Some(&first) = examination.lost_types.first() {
            let message = format!(
                "deleted the checks of types that are no longer printed: {}",
                examination.lost_types.len()
            );
            lineage.report(&mut findings, &TYPE_CHECK_DELETED, Some(first), message);
        }
        repairs.push(Mending::ChecksRepaired);
        Some(lineage.candidate(text.clone(), findings, repairs))
    }

    pub fn repair(&mut self, proven: Vec<(usize, Candidate)>) -> Result<(), Interrupted> {
        self.adopt(proven)?;
        for keep in [Keep::ZeroGeps, Keep::Everything] {
            let candidates = self.keeping(keep)?;
            self.adopt(candidates)?;
        }
        self.regenerate()
    }

    /// Runs the candidates in their tests' places. Those that pass are to stay.
    fn adopt(&mut self, candidates: Vec<(usize, Candidate)>) -> Result<(), Interrupted> {
        let questions = candidates.iter().map(|(index, candidate)| {
            let test = &self.subjects[*index].test;
            // A recording has to follow its test.
            let dumps = if self.suite.records()
                || self.runner.tree.journal.recording(&test.name).is_some()
            {
                Dumps::All
            } else {
                Dumps::None
            };
            Question { test, version: Version::Other(&candidate.text), dumps }
        });
        let answers = self.runner.ask(
            "Confirming repairs",
            &self.suite.lit,
            &questions.collect::<Vec<_>>(),
        )?;
        for ((index, Candidate { text, findings, repairs }), answer) in
            candidates.into_iter().zip(answers)
        {
            let subject = &mut self.subjects[index];
            if answer.status == Status::Passed {
                let is_real = repairs.contains(&Mending::ChecksRegenerated);
                let [difference, group] =
                    [&mut subject.result.difference, &mut subject.result.group]
                        .map(|it| it.take().filter(|_| is_real));
                subject.result =
                    TestResult { repairs, difference, group, ..TestResult::new(Verdict::Passed) };
                (subject.findings, subject.repaired, subject.after) =
                    (findings, Some(text), answer);
                (subject.causes, subject.proposal) = (Vec::new(), None);
            } else if let Some(diagnosis) = subject
                .result
                .diagnosis
                .as_mut()
                .filter(|_| subject.proposal.as_ref() == Some(&text))
            {
                (diagnosis.unexplained, diagnosis.proposal, subject.proposal) = (true, None, None);
                subject.result.reason = Some(format!(
                    "it fails with mended checks too: {}",
                    answer.log().complaint.describe()
                ));
            }
        }
        Ok(())
    }

    /// The failing tests as they are migrated with `keep`, with their checks mended if they need it.
    fn keeping(&self, keep: Keep) -> Result<Vec<(usize, Candidate)>, Interrupted> {
        let may_differ = |it: &Subject| {
            it.is_newly_failing()
                && it.before.is_some()
                && self.runner.tree.is_edited(&it.test.name)
        };
        let versions = self.each(may_differ, |index, subject| {
            let (lineage, name) = (self.lineage(&self.subjects[index]), &subject.test.name);
            let output = |keep| self.suite.planner.migrate(name, &lineage.original, keep).output;
            // Most files have no zero GEP or no cast to keep.
            let own =
                output(keep).filter(|own| lineage.is_as_migrated() && *own != lineage.text)?;
            (keep == Keep::ZeroGeps || output(Keep::ZeroGeps) != Some(own)).then_some(())?;
            lineage.with(self.suite.verified(name, &lineage.original, keep))
        })?;
        let questions = versions.iter().map(|(index, lineage)| Question {
            test: &self.subjects[*index].test,
            version: Version::Other(&lineage.text),
            dumps: Dumps::All,
        });
        let answers = self.runner.ask(
            "Running with their casts",
            &self.suite.lit,
            &questions.collect::<Vec<_>>(),
        )?;

        let incomplete =
            versions.iter().zip(&answers).filter(|(_, answer)| answer.status == Status::Failed);
        let questions = incomplete.filter_map(|((index, lineage), answer)| {
            let Subject { test, before, .. } = &self.subjects[*index];
            Some((
                *index,
                Self::to_complete(
                    test,
                    &lineage.text,
                    false,
                    [&before.as_ref()?.log(), &answer.log()],
                )?,
            ))
        });
        let (indices, questions): (Vec<usize>, Vec<Question>) = questions.unzip();
        let complete: BTreeMap<usize, Observation> = indices
            .into_iter()
            .zip(self.runner.ask("Reading outputs", &self.suite.lit, &questions)?)
            .collect();

        let versions: BTreeMap<usize, _> = versions
            .iter()
            .zip(&answers)
            .map(|((index, lineage), answer)| (*index, (lineage, answer)))
            .collect();
        self.each(may_differ, |index, subject| {
            let &(lineage, answer) = versions.get(&index)?;
            let examination = lineage.examine(
                &subject.before.as_ref()?.log(),
                &complete.get(&index).unwrap_or(answer).log(),
            );
            let (mut findings, repairs) = (lineage.findings().to_vec(), vec![Mending::CastsKept]);
            let kept = if keep == Keep::ZeroGeps { "zero GEPs" } else { "casts and zero GEPs" };
            lineage.report(
                &mut findings,
                &CASTS_NEEDED,
                subject.after.log().complaint.line,
                format!("the test passes only with its {kept}"),
            );
            match examination.mended {
                Ok(Some(_)) => self.proven(subject, lineage, &examination, findings, repairs),
                Err(ref obstacle) if obstacle.line.is_some() => None,
                _ => (answer.status == Status::Passed).then(|| Candidate {
                    text: lineage.text.clone(),
                    findings,
                    repairs,
                }),
            }
        })
    }

    /// Has each generated test's own script write its checks anew.
    fn regenerate(&mut self) -> Result<(), Interrupted> {
        let Some(scripts) = &self.suite.scripts else { return Ok(()) };
        let results = self.each(Subject::is_newly_failing, |_, subject| {
            let lineage = self.lineage(subject);
            let script = scripts
                .of(&lineage.text)
                .filter(|_| self.suite.may_edit(&subject.test.name, &lineage.text))?;
            let settings = self.suite.planner.settings(&subject.test.name);
            let written = scripts.run(script, &subject.test.path, &lineage.text, &settings);
            let candidate = written.map(|(text, warnings)| {
                let complaint = subject.after.log().complaint;
                let mut findings = subject.findings.clone();
                findings.retain(|finding| finding.code != TEST_FAILS.code);
                let message = format!(
                    "`{script}` wrote the checks anew, after {}{warnings}",
                    complaint.describe()
                );
                lineage.report(&mut findings, &CHECKS_REGENERATED, complaint.line, message);
                lineage.candidate(text, findings, vec![Mending::ChecksRegenerated])
            });
            Some(candidate.map_err(|reason| format!(" (`{script}` {reason})")))
        })?;
        let mut candidates = Vec::new();
        for (index, result) in results {
            let failure = self.subjects[index]
                .findings
                .iter_mut()
                .find(|finding| finding.code == TEST_FAILS.code);
            match (result, failure) {
                (Ok(candidate), _) => candidates.push((index, candidate)),
                (Err(remark), Some(failure)) => failure.message += &remark,
                (Err(_), None) => {}
            }
        }
        self.adopt(candidates)
    }

    /// Reports or mends the negative checks of passing tests that a new flag slips past.
    pub fn watch_negative_checks(&mut self) -> Result<(), Interrupted> {
        let mut flags = NewFlags::default();
        match self.suite.releases {
            Some((old, new)) => flags.add_releases(old, new),
            // Of a compiler without a release, only the other tests tell what it has begun to print.
            None => self
                .subjects
                .iter()
                .flat_map(|it| &it.causes)
                .for_each(|it| flags.add_cause(&it.cause.name)),
        }
        let passes = |it: &Subject| !flags.is_empty() && it.result.verdict == Verdict::Passed;
        let slips = self.each(passes, |_, subject| {
            let name = &subject.test.name;
            let slip = flags.slip(&subject.text(), &self.suite.planner.settings(name))?;
            let lineage = self.lineage(subject);
            let with = |kind, message: String| {
                let mut findings = subject.findings.clone();
                lineage.report(&mut findings, kind, Some(slip.line), message);
                findings
            };
            let mended = slip
                .mended
                .clone()
                .filter(|text| self.suite.repairs && self.suite.may_edit(name, text));
            let candidate = mended.map(|text| {
                let mut repairs = subject.result.repairs.clone();
                repairs.extend(
                    (!repairs.contains(&Mending::ChecksRepaired))
                        .then_some(Mending::ChecksRepaired),
                );
                lineage.candidate(
                    text,
                    with(&CHECKS_REPAIRED, format!("{}, and now allows for it", slip.message)),
                    repairs,
                )
            });
            Some((with(&FLAG_SLIPS_PAST, slip.message.clone()), candidate))
        })?;
        let mut candidates = Vec::new();
        for (index, (findings, candidate)) in slips {
            self.subjects[index].findings = findings;
            candidates.extend(candidate.map(|candidate| (index, candidate)));
        }
        self.adopt(candidates)
    }
}
