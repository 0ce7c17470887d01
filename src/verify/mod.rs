//! `--verify`: has the user's own LLVM confirm each module before its file is written.

mod findings;
mod llvm;
mod modules;
mod opaque;
mod program;

use std::path::Path;

use crate::config::TreeMigration;
use crate::engine::FileMigrator;
use crate::engine::process::ProcessLimits;
use crate::pipeline::{self, FileKind, Finding, Fingerprint, Outcome};
pub(crate) use findings::{CASTS_NEEDED, FINDINGS, TOOL_FAILED, finding, insert, start_of_line};
pub(crate) use llvm::Llvm;
use modules::ModuleVerifier;

/// The engine's step under `--verify`.
pub(crate) struct Verification<'a> {
    pub migration: &'a TreeMigration,
    pub llvm: Llvm,
    /// The release that the originals were written for, if it is another.
    pub old_llvm: Option<Llvm>,
    /// Whether the compiler is another one even without an upgrade, so that it may reject any module.
    pub is_another_compiler: bool,
    pub limits: ProcessLimits<'a>,
}

impl Verification<'_> {
    fn verifier(&self, name: &Path) -> ModuleVerifier<'_> {
        let upgrades = self.migration.release(name).is_some();
        ModuleVerifier {
            llvm: &self.llvm,
            old_llvm: self.old_llvm.as_ref(),
            upgrades,
            limits: self.limits,
        }
    }

    /// Has LLVM judge the `outcome` for a file. A rewrite that it refutes is made again under the
    /// recipe's last fallback, and else given up.
    pub fn confirm(&self, name: &Path, bytes: &[u8], mut outcome: Outcome) -> Outcome {
        let (verifier, settings) = (self.verifier(name), self.migration.settings(name));
        let parses_all =
            (verifier.upgrades || self.is_another_compiler) && !pipeline::is_skipped(bytes);
        let judge = |outcome: &mut _| {
            verifier.judge(bytes, FileKind::of(name), &settings, parses_all, outcome)
        };
        let Err(objection) = judge(&mut outcome) else { return outcome };

        let mut careful = self.migration.migrate_carefully(name, bytes);
        let is_another = careful.output.is_some() && careful.output != outcome.output;
        let (mut outcome, kind, message) = if is_another && judge(&mut careful).is_ok() {
            let kept = self.migration.fallbacks(name).pop().unwrap_or_default();
            (careful, &CASTS_NEEDED, format!("without its {kept}, {}", objection.message))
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

    /// What LLVM has against the modules of a file as they are.
    pub fn parse(&self, name: &Path, bytes: &[u8]) -> Vec<Finding> {
        let (mut outcome, settings) = (Outcome::default(), self.migration.settings(name));
        // Only a rewrite can be refuted.
        let _ = self.verifier(name).judge(bytes, FileKind::of(name), &settings, true, &mut outcome);
        outcome.findings
    }
}

impl FileMigrator for Verification<'_> {
    /// The user's tools may change between runs without our knowing.
    fn fingerprint(&self, _: &Path) -> Option<Fingerprint> {
        None
    }

    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        let outcome = self.confirm(name, bytes, self.migration.migrate(name, bytes));
        // LLVM may have been cut short.
        if self.limits.is_stopped() { Outcome::default() } else { outcome }
    }
}
