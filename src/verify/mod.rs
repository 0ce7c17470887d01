//! Proves a migration with the user's own LLVM and lit, and mends the checks that went stale.
//!
//! A [`Verification`] is the engine's step. It has LLVM judge each rewritten module before the file is
//! written ([`modules`]). Once all files are written, it runs their tests ([`trial`]).

mod findings;
mod lit;
mod llvm;
mod modules;
mod output;
mod process;
mod regenerate;
mod repair;
mod rescue;
mod result;
mod tree;
mod trial;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use indicatif::ProgressBar;

use crate::engine::{Run, Step};
use crate::pipeline::{FileKind, Finding, Fingerprint, Outcome, Settings};
use findings::CASTS_NEEDED;
pub(crate) use findings::FINDINGS;
use lit::Lit;
use llvm::Llvm;
use modules::Verifier;
pub(crate) use process::Limits;
use regenerate::Scripts;
use result::Mending;
pub(crate) use result::{TestResult, Verdict};
use tree::Tree;
use trial::Trial;

/// Which no-op instructions a migration keeps, beyond those that the user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Keep {
    Nothing,
    ZeroGeps,
    Everything,
}

/// The migration of each file. `name` is a path from the root.
pub(crate) trait Planner: Sync {
    fn migrate(&self, name: &Path, bytes: &[u8], keep: Keep) -> Outcome;

    fn settings(&self, name: &Path) -> Settings;
}

/// The programs of one release, as the user names them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Toolchain<'a> {
    pub llvm_bin: Option<&'a Path>,
    pub lit: Option<&'a str>,
}

pub(crate) struct Options<'a> {
    pub verifies: bool,
    pub repairs: bool,
    /// Where the update scripts are, if they may run.
    pub update_scripts: Option<&'a Path>,
    /// Whether the migration is to another release.
    pub upgrades: bool,
    /// The codes of the findings that a passing test refutes.
    pub predictions: Vec<&'static str>,
    pub toolchain: Toolchain<'a>,
    /// What differs for the files as they were.
    pub old_toolchain: Toolchain<'a>,
    pub limits: Limits<'a>,
}

/// A tool is missing or does not work.
#[derive(Debug, thiserror::Error)]
#[error("{reason}; {advice}")]
pub(crate) struct MissingTool {
    reason: String,
    advice: &'static str,
}

pub(crate) struct Verification<'a> {
    planner: &'a dyn Planner,
    verifier: Option<Verifier<'a>>,
    testing: Option<Testing<'a>>,
    limits: Limits<'a>,
    /// What the step has seen that the tests will need: original bytes and outcomes, by name.
    seen: Mutex<BTreeMap<PathBuf, (Vec<u8>, Outcome)>>,
}

struct Testing<'a> {
    lit: Lit<'a>,
    old_lit: Lit<'a>,
    predictions: Vec<&'static str>,
    repairs: bool,
    scripts: Option<Scripts<'a>>,
}

impl<'a> Verification<'a> {
    /// Tries each tool that the options call for.
    pub(crate) fn new(planner: &'a dyn Planner, options: Options<'a>) -> Result<Self, MissingTool> {
        let Options { toolchain: new, old_toolchain: old, limits, .. } = options;
        let advise = |advice| move |reason| MissingTool { reason, advice };
        let verifier = options.verifies.then(|| {
            let old_llvm = old.llvm_bin.map(|folder| Llvm::find(Some(folder), limits));
            Ok(Verifier {
                llvm: Llvm::find(new.llvm_bin, limits)
                    .map_err(advise("name the folder of LLVM's programs with --llvm-bin DIR"))?,
                old_llvm: old_llvm.transpose().map_err(advise("see --old-llvm-bin"))?,
                upgrades: options.upgrades,
                limits,
            })
        });
        let testing = new.lit.map(|command| {
            let lit = Lit::find(command, new.llvm_bin, limits)
                .map_err(advise("name lit with --lit COMMAND, as in --lit build/bin/llvm-lit"))?;
            let old_lit =
                Lit::find(old.lit.unwrap_or(command), old.llvm_bin.or(new.llvm_bin), limits)
                    .map_err(advise("see --old-lit"))?;
            let scripts =
                options.update_scripts.map(|folder| Scripts::find(folder, new.llvm_bin, limits));
            let scripts = scripts.transpose().map_err(advise("see --update-scripts"))?;
            Ok(Testing {
                lit,
                old_lit,
                predictions: options.predictions,
                repairs: options.repairs,
                scripts,
            })
        });
        let (verifier, testing) = (verifier.transpose()?, testing.transpose()?);
        Ok(Self { planner, verifier, testing, limits, seen: Mutex::default() })
    }

    /// The release of the LLVM that verifies.
    pub(crate) fn release(&self) -> Option<usize> {
        self.verifier.as_ref().map(|verifier| verifier.llvm.release)
    }

    /// Runs the tests that a finished run has affected, and brings `run` up to date.
    /// The result holds each file's final bytes and its test's verdict.
    pub(crate) fn test(&self, root: &Path, run: &mut Run, progress: &ProgressBar) -> Tree {
        let seen = std::mem::take(&mut *self.seen.lock().unwrap_or_else(PoisonError::into_inner));
        let mut tree = Tree::new(root, run, seen);
        if let Some(testing) = &self.testing {
            Trial { verification: self, testing, tree: &mut tree, progress }.run();
        }
        tree.report_to(run);
        let mut verdicts = tree.files.iter().filter_map(|file| file.test.as_ref()).peekable();
        if !self.limits.is_stopped()
            && verdicts.peek().is_some()
            && verdicts.all(|test| test.verdict == Verdict::NotRun)
        {
            run.warnings
                .push("lit ran none of the tests; see whether it finds their suite".to_owned());
        }
        tree
    }

    /// Migrates a file. A rewrite that LLVM refutes is tried with its casts, and else given up.
    fn migrate(&self, name: &Path, bytes: &[u8], keep: Keep) -> Outcome {
        let mut outcome = self.planner.migrate(name, bytes, keep);
        let Some(verifier) = self.verifier.as_ref().filter(|_| outcome.output.is_some()) else {
            return outcome;
        };
        let settings = self.planner.settings(name);
        let judge = |outcome: &mut _| verifier.judge(bytes, FileKind::of(name), &settings, outcome);
        let Err(objection) = judge(&mut outcome) else { return outcome };

        let mut careful = self.planner.migrate(name, bytes, Keep::Everything);
        let is_another = careful.output.is_some() && careful.output != outcome.output;
        let (mut outcome, kind, message) = if is_another && judge(&mut careful).is_ok() {
            (careful, &CASTS_NEEDED, format!("without its casts, {}", objection.message))
        } else {
            // What a pass said of the same line tells why, and what to do.
            let line = findings::line_of(bytes, objection.offset);
            let mut untouched = Outcome::default();
            let on_the_line = outcome.findings.into_iter().filter(|finding| finding.line == line);
            untouched.findings =
                on_the_line.map(|finding| Finding { new_line: line, ..finding }).collect();
            (untouched, objection.kind, objection.message)
        };
        findings::add(&mut outcome, bytes, kind, objection.offset, message);
        outcome
    }
}

impl Step for Verification<'_> {
    /// The user's tools may change between runs without our knowing.
    fn fingerprint(&self, _: &Path) -> Option<Fingerprint> {
        None
    }

    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        let outcome = self.migrate(name, bytes, Keep::Nothing);
        if self.limits.is_stopped() {
            // LLVM may have been cut short.
            return Outcome::default();
        }
        if self.testing.is_some() && (outcome.output.is_some() || tree::may_read_others(bytes)) {
            let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
            seen.insert(name.to_owned(), (bytes.to_vec(), outcome.clone()));
        }
        outcome
    }
}
