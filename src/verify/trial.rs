//! `--lit` and `--repair`: runs the affected tests, and tries to save those that newly fail.
//!
//! Most tests pass, and need no more than that one run. Only the others are run again as they were.

use std::collections::BTreeSet;
use std::path::Path;

use indicatif::ProgressBar;

use super::findings::{self, CASTS_NEEDED, CHECKS_REGENERATED, TEST_FAILS, TOOL_FAILED};
use super::lit::{Complaint, Detail, Dump, Lit, Ran, Status};
use super::output::Difference;
use super::repair::Evidence;
use super::tree::{File, Tree};
use super::{Keep, Mending, Session, TestResult, Testing, Verdict};
use crate::document::{FileKind, Outcome};
use crate::syntax::{Edits, Span};
use crate::testfile;

/// The outputs of so many failing tests are held in memory at once.
const FAILURES_AT_ONCE: usize = 250;

pub(super) struct Trial<'a> {
    pub session: &'a Session<'a>,
    pub testing: &'a Testing<'a>,
    pub tree: &'a mut Tree,
    pub progress: &'a ProgressBar,
}

/// A test that fails after the migration.
struct Failure {
    /// Its index in the tree.
    file: usize,
    /// The changed files that it reads, itself among them.
    inputs: BTreeSet<usize>,
    complaint: Complaint,
    /// What its FileCheck calls were given when it passed.
    before: Vec<Dump>,
    difference: Option<Difference>,
    /// The hashes of the versions that have been tried.
    tried: Vec<blake3::Hash>,
}

/// A version of a test that may pass.
struct Candidate {
    /// Its index among the failures.
    failure: usize,
    outcome: Outcome,
    mendings: Vec<Mending>,
}

impl Trial<'_> {
    pub fn run(&mut self) {
        let affected = self.tree.affected();
        let tests: Vec<usize> = affected.iter().map(|(test, _)| *test).collect();
        let results = self.lit(&self.testing.lit, &tests, Detail::Failures);
        let mut failures = Vec::new();
        for ((test, inputs), ran) in affected.into_iter().zip(results) {
            let file = &mut self.tree.files[test];
            match ran.status {
                Status::Passed => self.testing.pass(file, Vec::new()),
                Status::FailedAsExpected => conclude(file, Verdict::AlreadyFailing),
                Status::NotRun => conclude(file, Verdict::NotRun),
                Status::Broke(reason) => give_up(file, &format!("lit {reason}")),
                Status::Failed => failures.push(Failure {
                    file: test,
                    inputs,
                    complaint: Complaint::read(&ran.output, &file.path),
                    before: Vec::new(),
                    difference: None,
                    tried: Vec::new(),
                }),
            }
        }
        while !failures.is_empty() {
            let some = failures.drain(..failures.len().min(FAILURES_AT_ONCE)).collect();
            let mut regressions = self.regressions(some);
            if self.testing.repairs {
                for keep in [Keep::Nothing, Keep::ZeroGeps, Keep::Everything] {
                    let candidates = self.repaired(&mut regressions, keep);
                    self.adopt(candidates, &mut regressions);
                }
                let candidates = self.regenerated(&mut regressions);
                self.adopt(candidates, &mut regressions);
            }
            regressions.into_iter().for_each(|failure| self.report(failure));
        }
    }

    fn lit(&self, lit: &Lit, tests: &[usize], detail: Detail) -> Vec<Ran> {
        let paths: Vec<&Path> =
            tests.iter().map(|&test| self.tree.files[test].path.as_path()).collect();
        lit.run(&paths, detail, self.progress)
    }

    /// Runs failing tests as they were, and keeps those that passed then.
    fn regressions(&mut self, failures: Vec<Failure>) -> Vec<Failure> {
        let inputs: BTreeSet<usize> =
            failures.iter().flat_map(|failure| &failure.inputs).copied().collect();
        let tests: Vec<usize> = failures.iter().map(|failure| failure.file).collect();
        let detail = if self.testing.repairs { Detail::Dumps } else { Detail::Failures };
        inputs.iter().for_each(|&input| self.tree.files[input].put_original());
        let mut results = self.lit(&self.testing.old_lit, &tests, detail);
        // A test that reads FileCheck's own messages fails for the dump alone.
        let (doubtful, again): (Vec<&mut Ran>, Vec<usize>) = (results.iter_mut().zip(&tests))
            .filter(|(ran, _)| detail == Detail::Dumps && ran.may_fail_for_its_dumps())
            .unzip();
        for (first, second) in
            doubtful.into_iter().zip(self.lit(&self.testing.old_lit, &again, Detail::Failures))
        {
            *first = second;
        }
        inputs.iter().for_each(|&input| self.tree.files[input].put_migrated());

        let mut regressions = Vec::new();
        for (failure, ran) in failures.into_iter().zip(results) {
            let file = &mut self.tree.files[failure.file];
            match ran.status {
                Status::Failed => conclude(file, Verdict::AlreadyFailing),
                Status::Broke(reason) => {
                    give_up(file, &format!("the test fails now, and on the original lit {reason}"));
                }
                Status::NotRun if self.session.limits.is_stopped() => {
                    conclude(file, Verdict::NotRun)
                }
                Status::Passed => {
                    regressions
                        .push(Failure { before: Dump::all(&ran.output, &file.path), ..failure });
                }
                Status::FailedAsExpected | Status::NotRun => regressions.push(failure),
            }
        }
        regressions
    }

    /// Each test as it is migrated with `keep`, and with its checks mended if they need it.
    fn repaired(&self, failures: &mut [Failure], keep: Keep) -> Vec<Candidate> {
        let mut versions = Vec::new();
        for (index, failure) in failures.iter_mut().enumerate() {
            let file = &self.tree.files[failure.file];
            let outcome = match keep {
                Keep::Nothing => file.outcome.clone(),
                _ => self.session.migrate(&file.name, &file.original, keep),
            };
            // A test that only reads a changed file is not ours to edit.
            let Some(output) = outcome.output.as_ref().filter(|_| file.outcome.output.is_some())
            else {
                continue;
            };
            let hash = blake3::hash(output);
            if !failure.tried.contains(&hash) {
                failure.tried.push(hash);
                versions.push((index, file.stand_in(&running_to_the_end(output)).ok(), outcome));
            }
        }
        let paths: Vec<&Path> = versions
            .iter()
            .filter_map(|(_, stand_in, _)| Some(&*stand_in.as_ref()?.path))
            .collect();
        let mut results = self.testing.lit.run(&paths, Detail::Dumps, self.progress).into_iter();

        let mut candidates = Vec::new();
        for (index, stand_in, outcome) in versions {
            let failure = &mut failures[index];
            let file = &self.tree.files[failure.file];
            let output =
                stand_in.and_then(|stand_in| Some(stand_in.unmask(&results.next()?.output)));
            let after = Dump::all(&output.unwrap_or_default(), &file.path);
            let settings = self.session.planner.settings(&file.name);
            let evidence = Evidence {
                original: &file.original,
                kind: FileKind::of(&file.name),
                settings: &settings,
                outcome: &outcome,
                before: &failure.before,
                after: &after,
            };
            let repair = evidence.repair().filter(|repaired| self.is_stable(file, repaired, keep));
            failure.difference = failure.difference.take().or_else(|| evidence.difference());
            let mut mendings = Vec::from_iter(repair.is_some().then_some(Mending::ChecksRepaired));
            let is_hopeless =
                repair.is_none() && (keep == Keep::Nothing || evidence.shows_a_real_failure());
            let mut outcome = repair.unwrap_or(outcome);
            if keep != Keep::Nothing {
                let kept = if keep == Keep::ZeroGeps { "zero GEPs" } else { "casts and zero GEPs" };
                let message = format!("the test passes only with its {kept}");
                let offset = place_of(file, &failure.complaint);
                findings::add(&mut outcome, &file.original, &CASTS_NEEDED, offset, message);
                mendings.insert(0, Mending::CastsKept);
            }
            candidates.extend((!is_hopeless).then_some(Candidate {
                failure: index,
                outcome,
                mendings,
            }));
        }
        candidates
    }

    /// Whether a second run would leave a repaired test as it is.
    fn is_stable(&self, file: &File, repaired: &Outcome, keep: Keep) -> bool {
        let again =
            |output: &Vec<u8>| self.session.planner.migrate(&file.name, output, keep).output;
        repaired.output.as_ref().is_some_and(|output| again(output).is_none())
    }

    /// Each generated test with the checks that its script writes now.
    fn regenerated(&self, failures: &mut [Failure]) -> Vec<Candidate> {
        let Some(scripts) = &self.testing.scripts else { return Vec::new() };
        let mut candidates = Vec::new();
        for (index, failure) in failures.iter_mut().enumerate() {
            let file = &self.tree.files[failure.file];
            let Some(script) = file.outcome.output.as_ref().and_then(|output| scripts.of(output))
            else {
                continue;
            };
            match scripts.run(script, file) {
                Ok(mut outcome) => {
                    let (offset, stale) =
                        (place_of(file, &failure.complaint), failure.complaint.describe());
                    let message = format!("`{script}` wrote the checks anew, after {stale}");
                    findings::add(
                        &mut outcome,
                        &file.original,
                        &CHECKS_REGENERATED,
                        offset,
                        message,
                    );
                    let mendings = vec![Mending::ChecksRegenerated];
                    candidates.push(Candidate { failure: index, outcome, mendings });
                }
                Err(reason) => failure.complaint.message += &format!(" (`{script}` {reason})"),
            }
        }
        candidates
    }

    /// Runs the candidates in their tests' places. Those that pass stay, and are failures no more.
    fn adopt(&mut self, mut candidates: Vec<Candidate>, failures: &mut Vec<Failure>) {
        candidates.retain(|candidate| {
            let file = &mut self.tree.files[failures[candidate.failure].file];
            candidate.outcome.output.as_ref().is_some_and(|output| file.put(output))
        });
        let tests: Vec<usize> =
            candidates.iter().map(|candidate| failures[candidate.failure].file).collect();
        let results = self.lit(&self.testing.lit, &tests, Detail::Failures);
        // From the end, so that the indices of the others hold.
        for (Candidate { failure, outcome, mendings }, ran) in
            candidates.into_iter().zip(results).rev()
        {
            let file = &mut self.tree.files[failures[failure].file];
            if ran.status != Status::Passed {
                file.put_migrated();
                continue;
            }
            let difference = failures.remove(failure).difference;
            let is_real = mendings.contains(&Mending::ChecksRegenerated);
            file.outcome = outcome;
            self.testing.pass(file, mendings);
            show(file, difference.filter(|_| is_real));
        }
    }

    fn report(&mut self, Failure { file, complaint, difference, .. }: Failure) {
        let file = &mut self.tree.files[file];
        let offset = place_of(file, &complaint);
        findings::add(&mut file.outcome, &file.original, &TEST_FAILS, offset, complaint.describe());
        file.test = Some(TestResult {
            nearest: complaint.nearest,
            ..TestResult::new(Verdict::NewlyFailing)
        });
        show(file, difference);
    }
}

fn conclude(file: &mut File, verdict: Verdict) {
    file.test = Some(TestResult::new(verdict));
}

impl Testing<'_> {
    /// A test that passes refutes the predictions that it would fail, and no other finding.
    fn pass(&self, file: &mut File, repairs: Vec<Mending>) {
        file.outcome.findings.retain(|finding| !self.predictions.contains(&finding.code.as_str()));
        file.test = Some(TestResult { repairs, ..TestResult::new(Verdict::Passed) });
    }
}

fn give_up(file: &mut File, reason: &str) {
    findings::add(&mut file.outcome, &file.original, &TOOL_FAILED, 0, reason);
    conclude(file, Verdict::NotRun);
}

fn show(file: &mut File, difference: Option<Difference>) {
    if let Some((test, Difference { diff, group })) = file.test.as_mut().zip(difference) {
        (test.difference, test.group) = (Some(diff), Some(group));
    }
}

/// Where in the original a complaint about the migrated file belongs.
fn place_of(file: &File, complaint: &Complaint) -> usize {
    let text = file.migrated();
    let offset =
        findings::start_of_line(text, Span::new(0, text.len()), complaint.line.unwrap_or(1));
    file.outcome.offset_in_original(offset)
}

/// A test whose RUN lines go on after one has failed, so that every FileCheck gets its input.
fn running_to_the_end(test: &[u8]) -> Vec<u8> {
    let mut edits = Edits::new();
    for pipeline in testfile::pipelines(test) {
        let last = pipeline.commands.last().and_then(|command| command.words.last());
        if let Some(word) = last.filter(|word| !word.span.is_empty()) {
            edits.insert(word.span.end, " || true");
        }
    }
    edits.render(test, Span::new(0, test.len()))
}
