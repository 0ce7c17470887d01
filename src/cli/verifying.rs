//! `--verify`, `--lit` and `--repair`.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{bail, ensure};

use super::arguments::{RepairMode, VerifyArguments};
use super::plan::Plan;
use super::{catalog, releases};
use crate::engine::Step;
use crate::passes::Registry;
use crate::pipeline::{Outcome, Settings};
use crate::verify::{Keep, Limits, Options, Planner, Toolchain, Verification};

const DEFAULT_TIMEOUT: u64 = 300;

/// A run's plan, and those that it can fall back on.
pub(super) struct Plans<'a> {
    asked_for: &'a Plan,
    keeping_zero_geps: Plan,
    keeping_everything: Plan,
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

    fn settings(&self, name: &Path) -> Settings {
        self.asked_for.with_migration(name, |migration| migration.settings().clone())
    }
}

impl VerifyArguments {
    /// Nothing, if no outside tool is to run. `writes` is whether the run rewrites files in place.
    pub(super) fn plans<'a>(
        &self,
        registry: &Registry,
        plan: &'a Plan,
        writes: bool,
    ) -> anyhow::Result<Option<Plans<'a>>> {
        ensure!(
            writes || self.lit.is_none(),
            "--lit belongs to `apply` on files, since lit needs each migrated test in its tree"
        );
        ensure!(
            self.update_scripts.is_none() || self.repair == Some(RepairMode::Regenerate),
            "--update-scripts needs --repair=regenerate"
        );
        if !self.verify && self.lit.is_none() {
            let names_tools = self.llvm_bin.is_some() || self.old_llvm_bin.is_some();
            ensure!(!names_tools, "LLVM's programs are run only with --verify or --lit");
            return Ok(None);
        }
        Ok(Some(Plans {
            asked_for: plan,
            keeping_zero_geps: plan.keeping(registry, Keep::ZeroGeps)?,
            keeping_everything: plan.keeping(registry, Keep::Everything)?,
        }))
    }

    /// Fails if a tool is missing, or is not the release that the migration is for.
    pub(super) fn verification<'a>(
        &'a self,
        registry: &Registry,
        plans: &'a Plans,
        stop: &'a AtomicBool,
    ) -> anyhow::Result<Verification<'a>> {
        let target = releases::release_of(&plans.asked_for.name);
        let kinds = catalog::findings(registry).into_iter();
        let seconds = self.tool_timeout.map_or(DEFAULT_TIMEOUT, u64::from);
        let options = Options {
            verifies: self.verify,
            repairs: self.repair.is_some(),
            update_scripts: self.update_scripts.as_deref(),
            upgrades: target.is_some(),
            predictions: kinds.filter(|kind| kind.predicts_failure).map(|kind| kind.code).collect(),
            toolchain: Toolchain { llvm_bin: self.llvm_bin.as_deref(), lit: self.lit.as_deref() },
            old_toolchain: Toolchain {
                llvm_bin: self.old_llvm_bin.as_deref(),
                lit: self.old_lit.as_deref(),
            },
            limits: Limits { patience: Duration::from_secs(seconds), stop },
        };
        let verification = Verification::new(plans, options)?;
        if let Some((found, target)) = verification.release().zip(target)
            && found < target as usize
        {
            bail!(
                "LLVM {found} cannot verify IR for LLVM {target}; name another with --llvm-bin DIR"
            );
        }
        Ok(verification)
    }
}
