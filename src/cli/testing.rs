//! `test`: runs the tests and explains their failures, without migrating any.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{MigrationArguments, OutputArguments, RunArguments, VerifyArguments};
use super::console::Console;
use super::exit::Exit;
use super::journaling;
use super::migrate::{RunInput, RunRequest};
use crate::config::Workspace;
use crate::engine::{NamedPaths, Shard};
use crate::passes::Registry;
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
    pub(super) fn run(self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        let targets = NamedPaths::resolve(&self.paths)?;
        let workspace = Workspace::find(targets.paths())?;
        let tools = self.verify.tools.or_remembered(&workspace, console);
        let journal = Journal::open(&workspace.root, TreeAccess::Exclusive)?;
        let arguments = RunArguments {
            config: self.config,
            shard: self.shard,
            jobs: self.jobs,
            migration: journaling::recall(&journal, &self.migration),
            verify: VerifyArguments { tools, ..self.verify },
            output: self.output,
            ..RunArguments::default()
        };
        journaling::close(&journal, true, console);
        let purpose = Purpose::Test {
            only_failed: self.failed,
            records: self.record,
            since: self.since.as_deref(),
        };
        let request = RunRequest { purpose, ..RunRequest::new(Command::Test, arguments) };
        request.run_on(RunInput::Disk(targets), workspace, Some(journal), registry, console)
    }
}
