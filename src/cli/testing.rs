//! `test`: runs the tests and explains their failures, without migrating any.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use rayon::prelude::*;

use super::arguments::{MigrationArguments, OutputArguments, VerifyArguments};
use super::console::Console;
use super::ending::{self, Ending};
use super::outputs::Listing;
use super::setup::Setup;
use super::verifying::{Occasion, Plans};
use super::workspace::Workspace;
use super::{Exit, journaling, threads, watch_for_interrupts};
use crate::engine::{Selection, Shard, Targets};
use crate::passes::Registry;
use crate::pipeline::FileKind;
use crate::report::Command;
use crate::suite::{Purpose, Tree};

#[derive(Debug, Args)]
pub(super) struct TestArguments {
    /// Tests and folders
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Take the tests as they were from this revision of git, instead of the journal
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Run only the tests that failed when they last ran
    #[arg(long)]
    failed: bool,
    /// Keep the outputs, for later runs to take as those of the old compiler
    #[arg(long)]
    record: bool,
    /// Use this configuration instead of irmigrate.toml in the root
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Take only share K of N, from 1, by a hash of the path
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// How many threads compare outputs; lit has a -j of its own [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    migration: MigrationArguments,
    #[command(flatten)]
    verify: VerifyArguments,
    #[command(flatten)]
    output: OutputArguments,
}

impl TestArguments {
    pub(super) fn run(&self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        let targets = Targets::resolve(&self.paths)?;
        let workspace = Workspace::find(targets.paths())?;
        let mut paths: Vec<PathBuf> = targets.paths().map(Into::into).collect();
        paths.sort();
        let earlier = journaling::open(&workspace, "test", console);
        let migration = &journaling::recall(&earlier, &self.migration);
        journaling::close(&earlier, true, console);
        let setup = Setup { config: self.config.as_deref(), migration, stand_in: false };
        let (selection, plan) = setup.read(registry, &workspace, targets.paths())?;
        let selection = Selection { shard: self.shard, ..selection };
        let ending = Ending::new(registry, &workspace, console, &self.output)?;
        self.verify.runs_programs(true)?;
        let plans = Plans::new(registry, &plan)?;
        let verification = self.verify.verification(&plans)?;
        let purpose = Purpose::Test { only_failed: self.failed, records: self.record };
        let occasion = Occasion {
            purpose,
            root: &workspace.root,
            paths: &paths,
            selection: &selection,
            threads: threads(self.jobs),
        };
        let suite = self.verify.suite(registry, &plans, verification.as_ref(), occasion)?;

        let identity = (
            purpose,
            &paths,
            &self.since,
            self.shard,
            &self.verify,
            plan.common.fingerprint(FileKind::Ir),
        );
        let journal = journaling::open(&workspace, identity, console);
        let mut run = suite.listing(&journal);
        let mut tree = match &self.since {
            Some(revision) => {
                Tree::since(&journal, revision).with_context(|| format!("--since {revision}"))?
            }
            None => Tree::of_journal(&journal, &mut run),
        };
        watch_for_interrupts();
        if let Some(verification) = &verification {
            run.files.par_iter_mut().for_each(|file| {
                let bytes = fs::read(workspace.root.join(&file.name)).unwrap_or_default();
                let mut found = verification.parse(&file.name, &bytes);
                found.retain(|new| file.findings.iter().all(|known| known.code != new.code));
                file.findings.extend(found);
            });
        }
        let progress = console.phases();
        let tested = suite.run(&mut tree, &mut run, &progress).context("cannot start threads")?;
        progress.finish_and_clear();
        let outputs = ending.outputs(Listing::Nothing);
        tree.replay(&mut run, &outputs);
        run.warnings.iter().for_each(|warning| console.warn(warning));

        let report = ending.report(Command::Test, &plan.name, self.shard, run, tested);
        let exit = ending.write(&report, &outputs.close().0).max(ending::verdict(&report));
        journaling::close(&journal, report.interrupted, console);
        console.show(&report, false);
        Ok(exit)
    }
}
