//! The user's own programs: `--verify`, `--lit` and the flags that go with them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, ensure};

use super::arguments::{RepairMode, ToolArguments, VerifyArguments};
use super::plan::Plan;
use super::{STOP, catalog};
use crate::engine::process::Limits;
use crate::engine::{Selection, Step};
use crate::passes::Registry;
use crate::pipeline::{FileKind, Outcome, Settings};
use crate::suite::{Lit, Purpose, Reach, Scripts, Suite, Toolchain};
use crate::verify::{Keep, Llvm, Planner, Verification};

const DEFAULT_TIMEOUT: u64 = 300;

/// A run's plan, and those that it can fall back on.
pub(super) struct Plans<'a> {
    asked_for: &'a Plan,
    keeping_zero_geps: Plan,
    keeping_everything: Plan,
}

impl<'a> Plans<'a> {
    pub(super) fn new(registry: &Registry, plan: &'a Plan) -> anyhow::Result<Self> {
        Ok(Self {
            asked_for: plan,
            keeping_zero_geps: plan.keeping(registry, Keep::ZeroGeps)?,
            keeping_everything: plan.keeping(registry, Keep::Everything)?,
        })
    }
}

impl Planner for Plans<'_> {
    fn migrate(&self, name: &Path, bytes: &[u8], keep: Keep) -> Outcome {
        let plan = match keep {
            Keep::Nothing => self.asked_for,
            Keep::ZeroGeps => &self.keeping_zero_geps,
            Keep::Everything => &self.keeping_everything,
        };
        plan.run(name, bytes)
    }

    fn respell(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.keeping_everything.with_migration(name, |it| it.respell(bytes, FileKind::of(name)))
    }

    fn settings(&self, name: &Path) -> Settings {
        self.asked_for.with_migration(name, |migration| migration.settings().clone())
    }

    fn release(&self, name: &Path) -> Option<u32> {
        self.asked_for.with_migration(name, |migration| migration.release())
    }
}

/// What a run of the suite needs to know beside its flags.
pub(super) struct Occasion<'a> {
    pub purpose: Purpose,
    pub root: &'a Path,
    /// Absolute, without links, and in order.
    pub paths: &'a [PathBuf],
    pub selection: &'a Selection,
    pub threads: usize,
}

/// The codes of the findings that a passing test refutes.
pub(super) fn predictions(registry: &Registry) -> Vec<&'static str> {
    let kinds = catalog::findings(registry).into_iter();
    kinds.filter(|kind| kind.predicts_failure).map(|kind| kind.code).collect()
}

impl ToolArguments {
    pub(super) fn limits(&self) -> Limits<'static> {
        let seconds = self.tool_timeout.map_or(DEFAULT_TIMEOUT, u64::from);
        Limits { patience: Duration::from_secs(seconds), stop: &STOP }
    }

    /// Fails unless lit is named, starts, and finds a suite.
    pub(super) fn lit(&self, reach: &Reach) -> anyhow::Result<Lit<'static>> {
        const ADVICE: &str = "name lit with --lit COMMAND, as in --lit build/bin/llvm-lit or --lit \"lit build/test\"";
        let command = self.lit.as_deref().ok_or_else(|| anyhow!("{ADVICE}"))?;
        let tools = Toolchain { llvm_bin: self.llvm_bin.as_deref(), lit: command };
        Lit::find(tools, reach, self.limits()).map_err(|reason| anyhow!("{reason}; {ADVICE}"))
    }
}

impl VerifyArguments {
    /// Whether any outside program is to run. `may_test` is whether the command can run lit.
    pub(super) fn runs_programs(&self, may_test: bool) -> anyhow::Result<bool> {
        let ToolArguments { lit, llvm_bin, .. } = &self.tools;
        ensure!(
            may_test || lit.is_none(),
            "--lit belongs to `apply` on files and to `test`, since lit needs each migrated test in its tree"
        );
        ensure!(
            self.update_scripts.is_none() || self.repair == Some(RepairMode::Regenerate),
            "--update-scripts needs --repair=regenerate"
        );
        let (runs, names_tools) =
            (self.verify || lit.is_some(), llvm_bin.is_some() || self.old_llvm_bin.is_some());
        ensure!(runs || !names_tools, "LLVM's programs are run only with --verify or --lit");
        Ok(runs)
    }

    /// Fails if `opt` is missing, or is older than the release that the migration is for.
    pub(super) fn verification<'a>(
        &self,
        plans: &'a Plans,
    ) -> anyhow::Result<Option<Verification<'a>>> {
        if !self.verify {
            return Ok(None);
        }
        let limits = self.tools.limits();
        let llvm = Llvm::find(self.tools.llvm_bin.as_deref(), limits).map_err(|reason| {
            anyhow!("{reason}; name the folder of LLVM's programs with --llvm-bin DIR")
        })?;
        let old_llvm = self.old_llvm_bin.as_deref().map(|folder| Llvm::find(Some(folder), limits));
        let old_llvm =
            old_llvm.transpose().map_err(|reason| anyhow!("{reason}; see --old-llvm-bin"))?;
        if let Some(target) = plans.asked_for.common.release() {
            let found = llvm.release;
            ensure!(
                found >= target as usize,
                "LLVM {found} cannot verify IR for LLVM {target}; name another with --llvm-bin DIR"
            );
        }
        Ok(Some(Verification {
            planner: plans,
            llvm,
            old_llvm,
            is_another_compiler: self.old_lit.is_some(),
            limits,
        }))
    }

    /// Tries each program that running the tests calls for.
    pub(super) fn suite<'a>(
        &'a self,
        registry: &Registry,
        plans: &'a Plans,
        verification: Option<&'a Verification<'a>>,
        Occasion { purpose, root, paths, selection, threads }: Occasion<'a>,
    ) -> anyhow::Result<Suite<'a>> {
        let (limits, llvm_bin) = (self.tools.limits(), self.tools.llvm_bin.as_deref());
        let reach = Reach { root, paths, includes_readers: purpose == Purpose::Apply };
        let lit = self.tools.lit(&reach)?;
        let old_llvm_bin = self.old_llvm_bin.as_deref();
        let old_command = self.old_lit.as_deref().or(old_llvm_bin.and(self.tools.lit.as_deref()));
        let old_lit = old_command.map(|lit| {
            Lit::find(Toolchain { llvm_bin: old_llvm_bin.or(llvm_bin), lit }, &reach, limits)
        });
        let scripts =
            self.update_scripts.as_deref().map(|folder| Scripts::find(folder, llvm_bin, limits));

        let release_in =
            |folder: Option<&Path>| Some(Llvm::find(Some(folder?), limits).ok()?.release as u32);
        let common = &plans.asked_for.common;
        let old_release = common.settings().from.or_else(|| release_in(old_llvm_bin));
        let releases = match common.release() {
            Some(new) => Some((old_release.unwrap_or(0), new)),
            None => old_release.and_then(|old| Some((old, release_in(llvm_bin)?))),
        };
        Ok(Suite {
            purpose,
            paths,
            selection,
            planner: plans,
            verification,
            lit,
            old_lit: old_lit.transpose().map_err(|reason| anyhow!("{reason}; see --old-lit"))?,
            repairs: self.repair.is_some(),
            scripts: scripts
                .transpose()
                .map_err(|reason| anyhow!("{reason}; see --update-scripts"))?,
            predictions: predictions(registry),
            releases,
            limits,
            threads,
        })
    }
}
