//! Has lit run versions of tests, each at most once in a run, however often that is stopped.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use blake3::Hash;
use indicatif::ProgressBar;

use super::lit::{Address, Dumps, Lit, Log, Observation, Status};
use super::places::{StandIn, Swap};
use super::tree::Tree;
use crate::engine::process::Limits;
use crate::syntax::{Edits, Span};
use crate::testfile;

/// A test's file.
#[derive(Clone)]
pub(super) struct Test {
    pub name: PathBuf,
    pub path: PathBuf,
    pub content: Hash,
    /// The other files that it reads, by name, each with its content.
    pub inputs: Vec<(PathBuf, Hash)>,
    /// The most that FileCheck may be asked to print.
    pub most_dumps: Dumps,
}

pub(super) enum Version<'a> {
    Present,
    /// The test and the files that it reads, as they were.
    Original,
    Other(&'a [u8]),
    /// This text, with RUN lines that go on after one has failed, so that every FileCheck gets its input.
    ToTheEnd(&'a [u8]),
}

pub(super) struct Question<'a> {
    pub test: &'a Test,
    pub version: Version<'a>,
    pub dumps: Dumps,
}

/// The run was told to stop.
pub(super) struct Interrupted;

pub(super) struct Runner<'a> {
    pub tree: &'a Tree<'a>,
    pub limits: Limits<'a>,
    pub progress: &'a ProgressBar,
    /// The files that another version could not make way in, by name.
    pub stuck: Mutex<Vec<(PathBuf, io::Error)>>,
}

impl Question<'_> {
    fn dumps(&self) -> Dumps {
        self.dumps.min(self.test.most_dumps)
    }

    fn key(&self, lit: &Lit) -> Hash {
        let (sort, text): (u8, &[u8]) = match self.version {
            Version::Present => (0, b""),
            Version::Original => (1, b""),
            Version::Other(text) => (2, text),
            Version::ToTheEnd(text) => (3, text),
        };
        let Test { name, content, inputs, .. } = self.test;
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(&[sort, self.dumps() as u8])
            .update(lit.build.as_bytes())
            .update(content.as_bytes());
        hasher.update(format!("{name:?}{inputs:?}").as_bytes()).update(text).finalize()
    }
}

impl Runner<'_> {
    /// Starts a phase of the run on the progress bar.
    pub fn begin(&self, phase: &'static str, tests: usize) {
        self.progress.set_message(phase);
        self.progress.set_length(tests as u64);
        self.progress.reset();
    }

    /// One answer for each question.
    pub fn ask(
        &self,
        phase: &'static str,
        lit: &Lit,
        questions: &[Question],
    ) -> Result<Vec<Observation>, Interrupted> {
        let mut answers: Vec<_> =
            questions.iter().map(|it| self.tree.journal.observation(&it.key(lit))).collect();
        self.begin(phase, questions.len());
        self.progress.inc(answers.iter().flatten().count() as u64);
        self.progress.reset_eta();
        let mut open = BTreeMap::<Dumps, Vec<(Address, usize)>>::new();
        for (index, question) in questions.iter().enumerate() {
            match lit.catalogue.tests.get(&question.test.path) {
                _ if answers[index].is_some() => {}
                Some(address) => {
                    open.entry(question.dumps()).or_default().push((address.clone(), index))
                }
                None => {
                    answers[index] = Some(Observation::bare(Status::NotRun(
                        "lit does not take it for a test".to_owned(),
                    )))
                }
            }
        }
        for (dumps, tests) in open {
            for batch in lit.batches(tests).into_iter().take_while(|_| !self.limits.is_stopped()) {
                let batch: Vec<_> = batch
                    .into_iter()
                    .map(|(address, index)| (address, index, &questions[index]))
                    .collect();
                self.run(lit, &batch, dumps, &mut |index, answer| answers[index] = Some(answer));
            }
        }
        answers
            .into_iter()
            .collect::<Option<_>>()
            .filter(|_| !self.limits.is_stopped())
            .ok_or(Interrupted)
    }

    fn run(
        &self,
        lit: &Lit,
        batch: &[(Address, usize, &Question)],
        dumps: Dumps,
        answer: &mut dyn FnMut(usize, Observation),
    ) {
        let (versions, mut failures) = self.versions(batch.iter().map(|(.., question)| *question));
        let versions: Vec<_> =
            versions.iter().map(|(name, (content, text))| (*name, *content, &text[..])).collect();
        let (swap, unplaced) = Swap::new(self.tree.root(), &versions);
        failures.extend(unplaced);

        let (mut addresses, mut running) = (Vec::new(), Vec::new());
        for &(ref address, index, question) in batch {
            let Test { name, path, inputs, .. } = question.test;
            let failure = failures.iter().find(|(failed, _)| {
                failed == name || inputs.iter().any(|(input, _)| input == failed)
            });
            let stand_in = match (failure, &question.version) {
                (Some((name, error)), _) => Err(format!("{}: {error}", name.display())),
                (None, Version::ToTheEnd(text)) => StandIn::new(path, &running_to_the_end(text))
                    .map(Some)
                    .map_err(|it| it.to_string()),
                (None, _) => Ok(None),
            };
            match stand_in {
                Ok(stand_in) => {
                    addresses.push(
                        stand_in
                            .as_ref()
                            .map_or_else(|| address.clone(), |it| address.beside(&it.path)),
                    );
                    running.push((index, question, stand_in));
                }
                Err(reason) => answer(
                    index,
                    Observation::bare(Status::NotRun(format!("cannot be put in place: {reason}"))),
                ),
            }
        }
        lit.run(&addresses, dumps, &mut |test, status, output| {
            let (index, question, stand_in) = &running[test];
            let unmasked = stand_in.as_ref().map(|stand_in| stand_in.unmask(output));
            let log = Log::read(
                unmasked.as_deref().unwrap_or(output),
                &question.test.path,
                status == Status::Failed,
            );
            let observation = Observation::new(status, &log);
            self.tree.journal.observe(&question.test.name, &question.key(lit), &observation);
            self.progress.inc(1);
            answer(*index, observation);
        });
        let stand_ins =
            addresses.iter().zip(&running).filter(|(_, (.., stand_in))| stand_in.is_some());
        stand_ins.for_each(|(address, _)| lit.remove_traces(address));
        self.stuck.lock().unwrap_or_else(PoisonError::into_inner).extend(swap.undo());
    }

    /// What has to be in which file's place, with the content that is there now, and what cannot be had.
    fn versions<'q>(
        &self,
        questions: impl Iterator<Item = &'q Question<'q>>,
    ) -> (Versions<'q>, Vec<(PathBuf, io::Error)>) {
        let (mut versions, mut lost) = (Versions::new(), Vec::new());
        for Question { test, version, .. } in questions {
            match version {
                Version::Other(text) => {
                    drop(versions.insert(&test.name, (test.content, text.to_vec())))
                }
                Version::Original => {
                    let inputs = test.inputs.iter().map(|(name, content)| (name, content));
                    for (name, content) in inputs.chain([(&test.name, &test.content)]) {
                        if self.tree.is_edited(name) && !versions.contains_key(name.as_path()) {
                            match self.tree.original(name) {
                                Some(text) => drop(versions.insert(name, (*content, text))),
                                None => lost
                                    .push((name.clone(), io::Error::other("its original is lost"))),
                            }
                        }
                    }
                }
                Version::Present | Version::ToTheEnd(_) => {}
            }
        }
        (versions, lost)
    }
}

type Versions<'a> = BTreeMap<&'a Path, (Hash, Vec<u8>)>;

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
