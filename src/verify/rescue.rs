//! `--repair`: tries other versions of the tests that newly fail, and keeps those that pass.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::findings::{self, CASTS_NEEDED, CHECKS_REGENERATED};
use super::lit::{Detail, Dump, Status};
use super::repair::Evidence;
use super::tree::File;
use super::trial::{Failure, Trial, place_of, show};
use super::{Keep, Mending};
use crate::document::{FileKind, Outcome};
use crate::pipeline::STACK_SIZE;
use crate::syntax::{Edits, Span};
use crate::testfile;

/// A version of a test that may pass.
struct Candidate {
    /// Its index among the failures.
    failure: usize,
    outcome: Outcome,
    mendings: Vec<Mending>,
}

impl Trial<'_> {
    /// Takes the tests that it can make pass out of `failures`.
    pub fn rescue(&mut self, failures: &mut Vec<Failure>) {
        let Ok(pool) = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build() else {
            return;
        };
        let mut tried = FxHashSet::default();
        for keep in [Keep::Nothing, Keep::ZeroGeps, Keep::Everything] {
            let candidates = pool.install(|| {
                let mut versions = self.versions(failures, keep);
                // Most files have no zero GEP or no cast to keep.
                for (version, failure) in versions.iter_mut().zip(&*failures) {
                    version.take_if(|outcome| {
                        !tried.insert((failure.file, outcome.output.as_deref().map(blake3::hash)))
                    });
                }
                self.repaired(failures, versions, keep)
            });
            self.adopt(candidates, failures);
        }
        let candidates = self.regenerated(failures);
        self.adopt(candidates, failures);
    }

    /// Each test as it is migrated with `keep`. One that only reads a changed file is not ours to edit.
    fn versions(&self, failures: &[Failure], keep: Keep) -> Vec<Option<Outcome>> {
        let version = |failure: &Failure| {
            let file = &self.tree.files[failure.file];
            file.outcome.output.as_ref()?;
            let outcome = match keep {
                Keep::Nothing => file.outcome.clone(),
                _ => self.verification.migrate(&file.name, &file.original, keep),
            };
            outcome.output.is_some().then_some(outcome)
        };
        failures.par_iter().map(version).collect()
    }

    /// The versions that may pass, with their checks mended if they need it.
    fn repaired(
        &self,
        failures: &mut [Failure],
        versions: Vec<Option<Outcome>>,
        keep: Keep,
    ) -> Vec<Candidate> {
        let dumps = self.capture(failures, &versions);
        let cases = failures.par_iter_mut().zip(versions).zip(dumps).enumerate();
        let candidates = cases.filter_map(|(index, ((failure, version), after))| {
            // A fault of ours on one output must not cost the run its report.
            let mend = AssertUnwindSafe(|| self.mend(failure, version?, keep, &after));
            let (outcome, mendings) = panic::catch_unwind(mend).ok()??;
            Some(Candidate { failure: index, outcome, mendings })
        });
        candidates.collect()
    }

    /// What every FileCheck call of each version is given.
    fn capture(&self, failures: &[Failure], versions: &[Option<Outcome>]) -> Vec<Vec<Dump>> {
        let files = || failures.iter().map(|failure| &self.tree.files[failure.file]);
        let stand_in = |(file, version): (&File, &Option<Outcome>)| {
            file.stand_in(&running_to_the_end(version.as_ref()?.output.as_ref()?)).ok()
        };
        let stand_ins: Vec<_> = files().zip(versions).map(stand_in).collect();
        let paths: Vec<&Path> =
            stand_ins.iter().flatten().map(|stand_in| &*stand_in.path).collect();
        let mut results = self.testing.lit.run(&paths, Detail::Dumps, self.progress).into_iter();
        let dumps = files().zip(&stand_ins).map(|(file, stand_in)| {
            Some(Dump::all(&stand_in.as_ref()?.unmask(&results.next()?.output), &file.path))
        });
        dumps.map(Option::unwrap_or_default).collect()
    }

    /// Nothing, if the version is sure to fail.
    fn mend(
        &self,
        failure: &mut Failure,
        version: Outcome,
        keep: Keep,
        after: &[Dump],
    ) -> Option<(Outcome, Vec<Mending>)> {
        let file = &self.tree.files[failure.file];
        let evidence = Evidence {
            original: &file.original,
            kind: FileKind::of(&file.name),
            settings: &self.verification.planner.settings(&file.name),
            outcome: &version,
            before: &failure.before,
            after,
        };
        let repair = evidence.repair().filter(|repaired| self.is_stable(file, repaired, keep));
        failure.difference = failure.difference.take().or_else(|| evidence.difference());
        if repair.is_none() && (keep == Keep::Nothing || evidence.shows_a_real_failure()) {
            return None;
        }
        let mut mendings = Vec::from_iter(repair.is_some().then_some(Mending::ChecksRepaired));
        let mut outcome = repair.unwrap_or(version);
        if keep != Keep::Nothing {
            let kept = if keep == Keep::ZeroGeps { "zero GEPs" } else { "casts and zero GEPs" };
            let message = format!("the test passes only with its {kept}");
            let offset = place_of(file, &failure.complaint);
            findings::add(&mut outcome, &file.original, &CASTS_NEEDED, offset, message);
            mendings.insert(0, Mending::CastsKept);
        }
        Some((outcome, mendings))
    }

    /// Whether a second run would leave a repaired test as it is.
    fn is_stable(&self, file: &File, repaired: &Outcome, keep: Keep) -> bool {
        let again =
            |output: &Vec<u8>| self.verification.planner.migrate(&file.name, output, keep).output;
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
