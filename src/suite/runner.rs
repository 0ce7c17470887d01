//! Has lit run versions of tests, each at most once in a run, however often that is stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use blake3::Hash;
use indicatif::ProgressBar;

use super::index::{TestFile, TestIndex, resolve};
use super::journal::Journal;
use super::kept_release::KeptReleases;
use super::lit::{Lit, LitJob, LitResult, LitStatus, LitTest, RunError, for_reports};
use super::stamps::Stamps;

/// Other texts for some files, by name.
pub(super) type Overlay = BTreeMap<PathBuf, Vec<u8>>;

/// What a run has to tell of FileCheck's inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inputs {
    /// Only the verdict matters.
    Unneeded,
    /// Those of all calls, if the test fails.
    OnFailure,
    /// Those of all calls, if the test passes.
    OnSuccess,
    Always,
}

/// A test with texts under which it may pass.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub test: &'a TestFile,
    pub files: &'a Overlay,
}

pub(super) struct Confirmation {
    pub result: LitResult,
    /// Which other test or release the texts would break, and how.
    pub harm: Option<String>,
}

pub(super) struct Runner<'a> {
    pub journal: &'a Journal,
    pub lit: &'a Lit<'a>,
    /// The tools from before the upgrade, which confirm the tests among `kept`.
    pub old_lit: Option<&'a Lit<'a>>,
    pub kept: KeptReleases,
    pub index: TestIndex<'a>,
    pub progress: &'a ProgressBar,
    stamps: Stamps,
    /// The results of the present tests so far, by their ids, for lit's own reports.
    reported: Mutex<BTreeMap<String, (&'static str, String)>>,
}

impl<'a> Runner<'a> {
    pub fn new(
        journal: &'a Journal,
        (lit, old_lit): (&'a Lit<'a>, Option<&'a Lit<'a>>),
        progress: &'a ProgressBar,
    ) -> Self {
        let index = TestIndex::new(journal.root(), &lit.list);
        Self {
            journal,
            lit,
            old_lit,
            kept: KeptReleases::load(journal),
            index,
            progress,
            stamps: Stamps::default(),
            reported: Mutex::default(),
        }
    }

    /// Starts a phase of the run on the progress bar.
    pub fn begin(&self, phase: &'static str, tests: usize) {
        self.progress.set_message(phase);
        self.progress.set_length(tests as u64);
        self.progress.reset();
    }

    /// Runs tests as they are, in their places. Only these results are verdicts.
    pub fn run_present(
        &self,
        phase: &'static str,
        tests: &[(&TestFile, Inputs)],
    ) -> Result<Vec<LitResult>, RunError> {
        self.run(phase, self.lit, None, tests)
    }

    /// Runs tests with the texts of `overlay` in the place of their own and their inputs'.
    pub fn run_other(
        &self,
        phase: &'static str,
        lit: &Lit,
        overlay: &Overlay,
        tests: &[(&TestFile, Inputs)],
    ) -> Result<Vec<LitResult>, RunError> {
        self.run(phase, lit, Some(overlay), tests)
    }

    /// Tries edits before they are written, on their own tests and on those that read the same
    /// files. Every repair and every accepted proposal comes through here. `adopted` has the
    /// earlier edits that are still to be written.
    pub fn confirm(
        &self,
        attempts: &[Attempt],
        adopted: &Overlay,
    ) -> Result<Vec<Confirmation>, RunError> {
        let mut confirmations = self.confirm_under(self.lit, attempts, adopted)?;
        let open = attempts.iter().zip(&mut confirmations).filter(|(attempt, it)| {
            !it.result.status().is_red()
                && it.harm.is_none()
                && self.kept_lit(&attempt.test.name).is_some()
        });
        let (attempts, open): (Vec<Attempt>, Vec<_>) =
            open.map(|(attempt, it)| (*attempt, it)).unzip();
        if let Some(lit) = self.old_lit.filter(|_| !open.is_empty()) {
            let results = attempts.iter().zip(self.confirm_under(lit, &attempts, adopted)?);
            for (confirmation, (attempt, Confirmation { result, harm })) in
                open.into_iter().zip(results)
            {
                let failure = result
                    .status()
                    .is_red()
                    .then(|| self.describe_kept_failure(&attempt.test.name, &result));
                confirmation.harm = failure.or(harm);
            }
        }
        Ok(confirmations)
    }

    /// The lit that must pass this test too, under `--keep-working-on`.
    pub fn kept_lit(&self, name: &Path) -> Option<&'a Lit<'a>> {
        self.old_lit.filter(|old| self.kept.is_confirmed_by(name, [old, self.lit]))
    }

    pub fn describe_kept_failure(&self, name: &Path, result: &LitResult) -> String {
        let release = self.kept.get(name).map_or(0, |kept| kept.release);
        format!(
            "it fails under the old tools, and LLVM {release} is to stay green: {}",
            result.describe()
        )
    }

    fn confirm_under(
        &self,
        lit: &Lit,
        attempts: &[Attempt],
        adopted: &Overlay,
    ) -> Result<Vec<Confirmation>, RunError> {
        let mut overlay = adopted.clone();
        overlay.extend(attempts.iter().flat_map(|attempt| attempt.files.clone()));
        let changed = self.index.changed(attempts.iter().flat_map(|it| it.files.keys().cloned()));
        let own: BTreeSet<&Path> = attempts.iter().map(|it| &*it.test.name).collect();
        let mut readers = self.index.readers(&changed);
        readers.retain(|reader| !own.contains(&*reader.name));

        let tests = attempts.iter().map(|attempt| attempt.test).chain(&readers);
        let tests = Vec::from_iter(tests.map(|test| (test, Inputs::Unneeded)));
        let mut results = self.run_other("Confirming", lit, &overlay, &tests)?;
        let of_readers = readers.iter().zip(results.split_off(attempts.len()));
        let red = Vec::from_iter(of_readers.filter(|(_, result)| result.status().is_red()));
        let tests = Vec::from_iter(red.iter().map(|(test, _)| (*test, Inputs::Unneeded)));
        let without = self.run_other("Confirming", lit, adopted, &tests)?;
        let mut harms = BTreeMap::new();
        for ((reader, with), _) in red.iter().zip(without).filter(|(_, it)| !it.status().is_red()) {
            let harm =
                format!("the edit would break {}: {}", reader.name.display(), with.describe());
            harms.extend(reader.inputs.keys().map(|input| (input, harm.clone())));
        }
        let confirmations = attempts.iter().zip(results).map(|(attempt, result)| Confirmation {
            result,
            harm: attempt.files.keys().find_map(|name| harms.get(name)).cloned(),
        });
        Ok(confirmations.collect())
    }

    /// Runs the tests among the files that have just been written, and those that read them.
    pub fn run_written(
        &self,
        names: &BTreeSet<PathBuf>,
    ) -> Result<Vec<(TestFile, LitResult)>, RunError> {
        let changed = self.index.changed(names.iter().cloned());
        let mut tests = self.index.readers(&changed);
        tests.retain(|reader| !names.contains(&reader.name));
        let own = names.iter().filter(|name| self.lit.list.files.contains_key(*name));
        tests.extend(own.map(|name| self.index.test(name, &changed)));
        let requests = Vec::from_iter(tests.iter().map(|test| (test, Inputs::OnSuccess)));
        let results = self.run_present("Running what was edited", &requests)?;
        Ok(tests.into_iter().zip(results).collect())
    }

    fn run(
        &self,
        phase: &'static str,
        lit: &Lit,
        overlay: Option<&Overlay>,
        tests: &[(&TestFile, Inputs)],
    ) -> Result<Vec<LitResult>, RunError> {
        let root = self.journal.root();
        // For each of lit's tests: the index of its file, the key of its result, and the result.
        let mut slots: Vec<(usize, &LitTest, Hash, Option<LitResult>)> = Vec::new();
        let (mut jobs, mut shadowed) = (Vec::new(), BTreeMap::<PathBuf, &[u8]>::new());
        let own_texts: Vec<Option<Vec<u8>>> = tests
            .iter()
            .map(|(test, _)| {
                let overlay = overlay.filter(|it| !it.contains_key(&test.name))?;
                let is_needed = test.inputs.keys().any(|input| overlay.contains_key(input));
                is_needed.then(|| fs::read(root.join(&test.name)).ok())?
            })
            .collect();
        for (index, &(test, inputs)) in tests.iter().enumerate() {
            let other = |name: &PathBuf| Some(&overlay?.get(name)?[..]);
            let own_text = other(&test.name).or(own_texts[index].as_deref());
            let mut version = blake3::Hasher::new();
            version.update(&[overlay.is_some().into(), inputs as u8]);
            for (name, content) in [(&test.name, &test.content)].into_iter().chain(&test.inputs) {
                version.update(name.as_os_str().as_encoded_bytes());
                version.update(other(name).map_or(*content, blake3::hash).as_bytes());
            }
            for variant in self.variants(lit, &test.name) {
                let configuration = self.stamps.of_configuration(lit, variant);
                let key = version
                    .clone()
                    .update(variant.id.as_bytes())
                    .update(configuration.as_bytes())
                    .finalize();
                let earlier = self.journal.earlier_result(&key);
                let earlier = earlier
                    .filter(|(stamp, result)| self.stamps.of_result(result, test, root) == *stamp);
                if earlier.is_none() {
                    let job = LitJob {
                        number: slots.len(),
                        is_shadowed: own_text.is_some(),
                        wants_inputs: matches!(inputs, Inputs::OnSuccess | Inputs::Always),
                        runs_to_the_end: matches!(inputs, Inputs::OnFailure | Inputs::Always),
                    };
                    jobs.push((variant, job));
                    if let Some(text) = own_text {
                        let paths = [variant.source.to_path(), resolve(root, &test.name)];
                        shadowed.extend(
                            paths.into_iter().filter(|it| it.is_file()).map(|it| (it, text)),
                        );
                        shadowed.extend(
                            test.inputs
                                .keys()
                                .filter_map(|it| Some((resolve(root, it), other(it)?))),
                        );
                    }
                }
                slots.push((index, variant, key, earlier.map(|(_, result)| result)));
            }
        }

        self.begin(phase, slots.len());
        self.progress.inc((slots.len() - jobs.len()) as u64);
        self.progress.reset_eta();
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        let mut note_for_reports = |slots: &[(_, &LitTest, _, Option<LitResult>)]| {
            overlay.is_none().then(|| {
                let results = slots.iter().filter_map(|(_, test, _, it)| {
                    Some((test.id.clone(), for_reports(it.as_ref()?)))
                });
                let earlier = if lit.list.has_reports {
                    std::mem::take(&mut *reported)
                } else {
                    BTreeMap::new()
                };
                *reported = earlier.into_iter().chain(results).collect();
                reported.clone()
            })
        };
        let known = note_for_reports(&slots);
        if !jobs.is_empty() || known.is_some() && !slots.is_empty() {
            lit.scratch.make_shadow(&shadowed)?;
            lit.run(&jobs, known, &mut |number, result| {
                let (index, _, key, slot) = &mut slots[number];
                // That lit has crashed or hung says nothing for certain about the test.
                if !matches!(result.status(), LitStatus::Broke(_)) {
                    let stamp = self.stamps.of_result(&result, tests[*index].0, root);
                    self.journal.note_result(&tests[*index].0.name, key, &stamp, &result);
                }
                *slot = Some(result);
                self.progress.inc(1);
            })?;
            note_for_reports(&slots);
        }
        let mut results = vec![Vec::new(); tests.len()];
        for (index, variant, _, result) in slots {
            results[index].extend(result.map(|result| (variant.name.as_str(), result)));
        }
        Ok(results.into_iter().map(LitResult::merge).collect())
    }

    /// The tests of a file under `lit`. The selection is always that of the present lit, since a shard
    /// of another build may hold other tests. A file that is wholly left out has been asked for by name.
    fn variants<'l>(&self, lit: &'l Lit, name: &Path) -> Vec<&'l LitTest> {
        let own = lit.list.files.get(name).map_or(&[][..], Vec::as_slice);
        let present = self.lit.list.files.get(name).map_or(&[][..], Vec::as_slice);
        if own.len() != present.len() || present.iter().all(|test| !test.is_selected) {
            return own.iter().collect();
        }
        own.iter().zip(present).filter(|(_, it)| it.is_selected).map(|(test, _)| test).collect()
    }
}
