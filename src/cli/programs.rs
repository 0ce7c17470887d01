//! The user's own programs: `--verify`, `--lit` and the flags that go with them.

use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, ensure};

use super::advice;
use super::arguments::{RepairMode, ToolArguments, VerifyArguments};
use super::console::Console;
use super::interrupts::STOP;
use crate::config::{ConfiguredTree, TreeMigration, Workspace, current_folder};
use crate::engine::process::{ProcessLimits, plain};
use crate::passes::Registry;
use crate::run::predictions;
use crate::suite::{Lit, Purpose, Reach, RememberedTools, Suite, Toolchain, UpdateScripts};
use crate::verify::{Llvm, Verification};

const DEFAULT_TIMEOUT: u64 = 300;

/// What a run of the suite needs to know beside its flags.
pub(super) struct SuiteScope<'a> {
    pub purpose: Purpose<'a>,
    pub tree: &'a ConfiguredTree,
    /// Absolute, without links, and in order.
    pub paths: &'a [PathBuf],
    pub threads: usize,
}

impl ToolArguments {
    pub(super) fn limits(&self) -> ProcessLimits<'static> {
        let seconds = self.tool_timeout.map_or(DEFAULT_TIMEOUT, u64::from);
        ProcessLimits { patience: Duration::from_secs(seconds), stop: &STOP }
    }

    /// These flags or, without `--lit`, those that were last given in this checkout.
    pub(super) fn or_remembered(&self, workspace: &Workspace, console: &Console) -> Self {
        let top = workspace.git_root.as_deref().filter(|_| self.lit.is_none());
        let Some(last) = top.and_then(|top| RememberedTools::load(top, &workspace.root)) else {
            return self.clone();
        };
        let folder_of = |given: &Option<PathBuf>, last_one: &Option<PathBuf>| match given {
            Some(given) => path::absolute(given).ok(),
            None => last_one.as_ref().map(|it| last.folder.join(it)),
        };
        let tools = Self {
            lit: Some(last.lit.clone()),
            llvm_bin: folder_of(&self.llvm_bin, &last.llvm_bin),
            old_lit: self.old_lit.clone().or(last.old_lit.clone()),
            old_llvm_bin: folder_of(&self.old_llvm_bin, &last.old_llvm_bin),
            tool_timeout: self.tool_timeout.or(last.tool_timeout),
            folder: Some(last.folder.clone()),
        };
        let shown =
            |folder: &Option<PathBuf>| folder.as_ref().map(|it| plain(it).display().to_string());
        let flags = [
            ("--lit", tools.lit.clone()),
            ("--llvm-bin", shown(&tools.llvm_bin)),
            ("--old-lit", tools.old_lit.clone()),
            ("--old-llvm-bin", shown(&tools.old_llvm_bin)),
        ];
        let words = flags.iter().filter_map(|(flag, value)| Some([*flag, value.as_deref()?]));
        console.note(format_args!(
            "using the tools last given here: {}",
            advice::join(words.flatten())
        ));
        console.invocation.leave_out_tools();
        tools
    }

    /// Keeps the flags for later commands. `accept` and `review` need no old tools, so with
    /// `keeps_old` the last ones stay for as long as the new ones do.
    pub(super) fn remember(&self, workspace: &Workspace, console: &Console, keeps_old: bool) {
        let (Some(top), Some(lit), None, Ok(folder)) =
            (&workspace.git_root, self.lit.clone(), &self.folder, current_folder())
        else {
            return;
        };
        let Self { llvm_bin, old_lit, old_llvm_bin, tool_timeout, .. } = self.clone();
        let tools = RememberedTools { folder, lit, llvm_bin, old_lit, old_llvm_bin, tool_timeout };
        let is_known = RememberedTools::load(top, &workspace.root).is_some_and(|last| {
            last == tools
                || keeps_old
                    && RememberedTools { old_lit: None, old_llvm_bin: None, ..last } == tools
        });
        // If they cannot be kept, the advice repeats them.
        if is_known || tools.save(top, &workspace.root).is_ok() {
            console.invocation.leave_out_tools();
        }
    }

    fn find_lit(
        &self,
        lit: &str,
        llvm_bin: Option<&Path>,
        reach: &Reach,
    ) -> Result<Lit<'static>, String> {
        let folder = self.folder.clone().unwrap_or_else(|| current_folder().unwrap_or_default());
        Lit::find(Toolchain { lit, llvm_bin, folder: &folder }, reach, self.limits())
    }

    /// Fails unless lit is named, starts, and loads its suites.
    pub(super) fn lit(&self, reach: &Reach) -> anyhow::Result<Lit<'static>> {
        const ADVICE: &str = "name lit with --lit COMMAND, as in --lit build/bin/llvm-lit or --lit \"lit build/test\"";
        let command = self
            .lit
            .as_deref()
            .ok_or_else(|| anyhow!("{ADVICE}; a checkout of git remembers it"))?;
        self.find_lit(command, self.llvm_bin.as_deref(), reach)
            .map_err(|reason| anyhow!("{reason}; {ADVICE}"))
    }

    /// The lit for the tests as they were, if the flags name other tools for those.
    pub(super) fn old_lit(&self, reach: &Reach) -> anyhow::Result<Option<Lit<'static>>> {
        let old_llvm_bin = self.old_llvm_bin.as_deref();
        let command = self.old_lit.as_deref().or(old_llvm_bin.and(self.lit.as_deref()));
        let lit =
            command.map(|lit| self.find_lit(lit, old_llvm_bin.or(self.llvm_bin.as_deref()), reach));
        lit.transpose().map_err(|reason| anyhow!("{reason}; see --old-lit and --old-llvm-bin"))
    }
}

impl VerifyArguments {
    /// Fails if these flags do not go together. `may_test` is whether the command can run lit.
    pub(super) fn validate(&self, may_test: bool) -> anyhow::Result<()> {
        let ToolArguments { lit, llvm_bin, old_lit, old_llvm_bin, .. } = &self.tools;
        ensure!(
            lit.is_some() || self.repair.is_none() && old_lit.is_none(),
            "--repair and --old-lit need --lit"
        );
        ensure!(
            may_test || lit.is_none(),
            "--lit belongs to `apply` on files and to `test`, since lit needs each migrated test in its tree"
        );
        ensure!(
            self.update_scripts.is_none() || self.repair == Some(RepairMode::Regenerate),
            "--update-scripts needs --repair=regenerate"
        );
        let (runs, names_tools) =
            (self.verify || lit.is_some(), llvm_bin.is_some() || old_llvm_bin.is_some());
        ensure!(runs || !names_tools, "LLVM's programs are run only with --verify or --lit");
        Ok(())
    }

    /// Fails if `opt` is missing, or is older than the release that the migration is for.
    pub(super) fn verification<'a>(
        &self,
        migration: &'a TreeMigration,
    ) -> anyhow::Result<Option<Verification<'a>>> {
        if !self.verify {
            return Ok(None);
        }
        let limits = self.tools.limits();
        let llvm = Llvm::find(self.tools.llvm_bin.as_deref(), limits).map_err(|reason| {
            anyhow!("{reason}; name the folder of LLVM's programs with --llvm-bin DIR")
        })?;
        let old_llvm =
            self.tools.old_llvm_bin.as_deref().map(|folder| Llvm::find(Some(folder), limits));
        let old_llvm =
            old_llvm.transpose().map_err(|reason| anyhow!("{reason}; see --old-llvm-bin"))?;
        if let Some(target) = migration.common().release() {
            let found = llvm.release;
            ensure!(
                found >= target as usize,
                "LLVM {found} cannot verify IR for LLVM {target}; name another with --llvm-bin DIR"
            );
        }
        Ok(Some(Verification {
            migration,
            llvm,
            old_llvm,
            is_another_compiler: self.tools.old_lit.is_some(),
            limits,
        }))
    }

    /// Tries each program that running the tests calls for.
    pub(super) fn suite<'a>(
        &'a self,
        registry: &Registry,
        verification: Option<&'a Verification<'a>>,
        SuiteScope { purpose, tree, paths, threads }: SuiteScope<'a>,
        console: &Console,
    ) -> anyhow::Result<Suite<'a>> {
        let ConfiguredTree { workspace, selection, migration } = tree;
        let (limits, llvm_bin) = (self.tools.limits(), self.tools.llvm_bin.as_deref());
        let includes_readers = purpose == Purpose::Apply || self.repair.is_some();
        let reach = Reach { root: &workspace.root, paths, includes_readers };
        let (lit, old_lit) = (self.tools.lit(&reach)?, self.tools.old_lit(&reach)?);
        self.tools.remember(workspace, console, false);
        let old_llvm_bin = self.tools.old_llvm_bin.as_deref();
        let scripts = self
            .update_scripts
            .as_deref()
            .map(|folder| UpdateScripts::find(folder, llvm_bin, limits));

        let release_in =
            |folder: Option<&Path>| Some(Llvm::find(Some(folder?), limits).ok()?.release as u32);
        let common = migration.common();
        let old_release = common.settings().from.or_else(|| release_in(old_llvm_bin));
        let releases = match common.release() {
            Some(new) => Some((old_release.unwrap_or(0), new)),
            None => old_release.and_then(|old| Some((old, release_in(llvm_bin)?))),
        };
        Ok(Suite {
            purpose,
            root: &workspace.root,
            paths,
            selection,
            migration,
            verification,
            lit,
            old_lit,
            repairs: self.repair.is_some(),
            scripts: scripts
                .transpose()
                .map_err(|reason| anyhow!("{reason}; see --update-scripts"))?,
            predictions: predictions(registry),
            releases,
            threads,
        })
    }
}
