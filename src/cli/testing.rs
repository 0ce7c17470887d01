//! `test`: runs the tests and explains their failures, without migrating any.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{MigrationArguments, OutputArguments, VerifyArguments};
use super::console::Console;
use super::ending::{self, Ending};
use super::setup::Setup;
use super::verifying::{Plans, SuiteScope};
use super::workspace::Workspace;
use super::{Exit, journaling, threads, watch_for_interrupts};
use crate::engine::{Run, Selection, Shard, Targets};
use crate::passes::Registry;
use crate::pipeline::FileKind;
use crate::report::Command;
use crate::suite::{Journal, Purpose, TreeAccess};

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
        let paths = targets.sorted();
        let tools = self.verify.tools.or_remembered(&workspace, console);
        let verify = VerifyArguments { tools, ..self.verify.clone() };
        let journal = Journal::open(&workspace.root, TreeAccess::Exclusive)?;
        let migration = &journaling::recall(&journal, &self.migration);
        journaling::close(&journal, true, console);
        let setup = Setup { config: self.config.as_deref(), migration, stand_in: false };
        let (selection, plan) = setup.read(registry, &workspace, targets.paths())?;
        let selection = &Selection { shard: self.shard, ..selection };
        let ending = Ending::new(registry, &workspace, console, &self.output)?;
        verify.runs_programs(true)?;
        let plans = Plans::new(registry, &plan)?;
        let verification = verify.verification(&plans)?;
        let purpose = Purpose::Test {
            only_failed: self.failed,
            records: self.record,
            since: self.since.as_deref(),
        };
        let scope = SuiteScope {
            purpose,
            workspace: &workspace,
            paths: &paths,
            selection,
            threads: threads(self.jobs),
        };
        let suite = verify.suite(registry, &plans, verification.as_ref(), scope, console)?;

        let journal = journal.for_command((
            purpose,
            &paths,
            self.shard,
            &verify,
            plan.common.fingerprint(FileKind::Ir),
        ));
        watch_for_interrupts();
        let mut run = Run::default();
        let (tested, diffs) = ending.test(Some(&suite), &journal, &mut run, false)?;
        let report = ending.report(Command::Test, &plan.name, self.shard, run, tested);
        let exit = ending.write(&report, &diffs.unwrap_or_default()).max(ending::verdict(&report));
        journaling::close(&journal, report.interrupted, console);
        console.show(&report, false);
        Ok(exit)
    }
}
