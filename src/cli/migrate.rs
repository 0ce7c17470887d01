//! `apply`, `diff`, `check` and `opaquify`, and the run that `test` shares with them.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::arguments::{
    MigrationArguments, OpaquifyArguments, OutputArguments, RunArguments, threads,
};
use super::console::Console;
use super::exit::Exit;
use super::interrupts::{STOP, watch_for_interrupts};
use super::outputs::{Outputs, PatchListing};
use super::programs::SuiteScope;
use super::results::ResultWriter;
use super::{journaling, left_out};
use crate::config::{ConfigRequest, ConfiguredTree, Workspace, current_folder};
use crate::engine::NamedPaths;
use crate::passes::Registry;
use crate::pipeline::FileKind;
use crate::report::Command;
use crate::run::{MigratedFiles, TreeRun, saved_reports};
use crate::suite::{Journal, Purpose, TreeAccess};
use crate::verify::Llvm;

/// What the command line asks of one run.
pub(super) struct RunRequest<'a> {
    pub command: Command,
    pub arguments: RunArguments,
    /// Which tests to run, if there is a lit.
    pub purpose: Purpose<'a>,
    /// `diff --stat`.
    pub stat: bool,
    pub as_opaquify: bool,
}

/// Where the files come from.
pub(super) enum RunInput {
    Disk(NamedPaths),
    /// Standard input, which stands for the file at this path.
    Stream(PathBuf),
}

impl RunInput {
    /// Absolute, without links, and in order.
    fn paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Disk(targets) => targets.sorted(),
            Self::Stream(path) => vec![path.clone()],
        }
    }
}

impl RunRequest<'_> {
    pub(super) fn new(command: Command, arguments: RunArguments) -> Self {
        Self { command, arguments, purpose: Purpose::Apply, stat: false, as_opaquify: false }
    }

    pub(super) fn opaquify(arguments: OpaquifyArguments) -> Self {
        let OpaquifyArguments { paths, force, keep_bitcasts, reports, jobs } = arguments;
        let migration = Some("opaque-pointers".to_owned());
        let arguments = RunArguments {
            paths,
            jobs,
            no_cache: true,
            migration: MigrationArguments { migration, force, keep_bitcasts, ..Default::default() },
            output: OutputArguments { reports, ..Default::default() },
            ..Default::default()
        };
        Self { as_opaquify: true, ..Self::new(Command::Apply, arguments) }
    }

    pub(super) fn run(mut self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        let input = self.input()?;
        let workspace = Workspace::find(input.paths().iter().map(PathBuf::as_path))?;
        let tools = &self.arguments.verify.tools;
        if let Some(folder) = tools.old_llvm_bin.as_deref() {
            // If it cannot be run, whatever needs it says so.
            let old_llvm = Llvm::find(Some(folder), tools.limits()).ok();
            self.arguments.migration.old_release = old_llvm.map(|llvm| llvm.release as u32);
        }
        self.run_on(input, workspace, None, registry, console)
    }

    /// `journal` is that of the workspace, if the caller has had to open it.
    pub(super) fn run_on(
        &self,
        input: RunInput,
        workspace: Workspace,
        journal: Option<Journal>,
        registry: &Registry,
        console: &Console,
    ) -> anyhow::Result<Exit> {
        // Whatever can be wrong with the command fails here, before any file changes.
        let RunArguments { verify, output, shard, jobs, .. } = &self.arguments;
        let (paths, threads) = (&input.paths(), threads(*jobs));
        let tree = &self.configure(registry, workspace, paths)?;
        let results = ResultWriter::new(&tree.workspace, console, output)?;
        let is_test = self.command == Command::Test;
        let writes = self.command == Command::Apply && matches!(input, RunInput::Disk(_));
        verify.validate(writes || is_test)?;
        let verification = verify.verification(&tree.migration)?;
        let runs_lit = is_test || verify.tools.lit.is_some();
        let journal = match journal {
            None if writes && !self.as_opaquify => {
                let access = if runs_lit { TreeAccess::Exclusive } else { TreeAccess::Shared };
                Some(Journal::open(&tree.workspace.root, access)?)
            }
            journal => journal,
        };
        let fingerprint = tree.migration.common().fingerprint(FileKind::Ir);
        let identity = (self.purpose, paths, shard, verify, fingerprint);
        let journal = journal.map(|journal| journal.for_command(identity));
        let scope = SuiteScope { purpose: self.purpose, tree, paths, threads };
        let suite = runs_lit.then(|| verify.suite(registry, verification.as_ref(), scope, console));
        let suite = suite.transpose()?;
        let cache_folder = tree.workspace.cache_folder(self.arguments.cache_dir.clone());

        let tree_run = TreeRun {
            command: self.command,
            tree,
            cache_folder: Some(cache_folder.as_path()).filter(|_| !self.arguments.no_cache),
            journal: journal.as_ref(),
            verification: verification.as_ref(),
            suite: suite.as_ref(),
            threads,
            stop: &STOP,
        };
        self.carry_out(&tree_run, &input, &results, registry, console)
    }

    fn carry_out(
        &self,
        tree_run: &TreeRun,
        input: &RunInput,
        results: &ResultWriter,
        registry: &Registry,
        console: &Console,
    ) -> anyhow::Result<Exit> {
        let TreeRun { tree, journal, suite, .. } = *tree_run;
        let outputs = results.outputs(self.listing());
        let files = self.migrate(tree_run, input, &outputs);
        let (mut diffs, printed) = outputs.close();
        let mut files = files?;
        if self.command != Command::Test {
            left_out::tell(&files.run, console, self.as_opaquify, tree.selection.shard.is_some());
        }
        files.run.warnings.clear();
        let journal_of_apply = journal.filter(|_| self.command == Command::Apply);
        if let Some(journal) = journal_of_apply.filter(|it| it.is_in_use() || suite.is_some()) {
            journaling::remember(journal, &self.arguments.migration);
        }

        let progress = console.phases();
        let tested = tree_run.test(&mut files, &progress);
        progress.finish_and_clear();
        files.run.warnings.iter().for_each(|warning| console.warn(warning));
        if let (Err(_), Some(journal)) = (&tested, journal) {
            journaling::close(journal, true, console);
        }
        let tested = tested?;
        if let Some(journal) = journal.filter(|_| tested.has_edits) {
            // The diffs so far lack the repairs, and the edits of a stopped run.
            let outputs = results.outputs(PatchListing::Nothing);
            journal.replay(&mut files.run, &outputs);
            diffs = outputs.close().0;
        }

        let report = results.complete(tree_run.report(registry, files, tested));
        // Findings about an edit appear only in the run that makes it, so they are saved first.
        if journal_of_apply.is_some()
            && let Err(error) = saved_reports::keep_as_last(&report, &tree.workspace)
        {
            console.warn(format_args!("{error:#}"));
        }
        let mut exit = results.write(&report, &diffs).max(match Exit::of(&report) {
            Exit::NeedsAPerson if self.as_opaquify => Exit::Success,
            verdict => verdict,
        });
        if let Some(journal) = journal {
            journaling::close(journal, report.interrupted, console);
        }
        // `opaquify.php` prints nothing, so scripts may count on that.
        let filters = self.command == Command::Apply && matches!(input, RunInput::Stream(_));
        console.show(&report, self.command == Command::Diff || filters || self.as_opaquify);
        if let Err(error) = printed {
            if error.kind() != io::ErrorKind::BrokenPipe {
                console.error(format_args!("cannot write the patch: {error}"));
            }
            exit = exit.max(Exit::Failure);
        }
        Ok(exit)
    }

    fn input(&self) -> anyhow::Result<RunInput> {
        let RunArguments { paths, stdin_filename, .. } = &self.arguments;
        match (paths.iter().any(|path| path.as_os_str() == "-"), stdin_filename) {
            (false, None) => Ok(RunInput::Disk(NamedPaths::resolve(paths)?)),
            (false, Some(_)) => bail!("--stdin-filename needs `-` as the path"),
            (true, _) if paths.len() > 1 => bail!("`-` cannot stand beside other paths"),
            (true, name) => {
                let path = current_folder()?.join(name.as_deref().unwrap_or(Path::new("stdin.ll")));
                Ok(RunInput::Stream(path.canonicalize().unwrap_or(path)))
            }
        }
    }

    fn configure(
        &self,
        registry: &Registry,
        workspace: Workspace,
        paths: &[PathBuf],
    ) -> anyhow::Result<ConfiguredTree> {
        let RunArguments { config, migration, shard, .. } = &self.arguments;
        let request = ConfigRequest {
            file: config.as_deref(),
            shard: *shard,
            as_opaquify: self.as_opaquify,
            ..migration.request(registry)?
        };
        request.read(registry, workspace, paths.iter().map(PathBuf::as_path))
    }

    fn listing(&self) -> PatchListing {
        match self.command {
            Command::Diff if self.stat => PatchListing::Stat,
            Command::Diff => PatchListing::Patch,
            Command::Apply | Command::Check | Command::Test => PatchListing::Nothing,
        }
    }

    fn migrate(
        &self,
        tree_run: &TreeRun,
        input: &RunInput,
        outputs: &Outputs,
    ) -> anyhow::Result<MigratedFiles> {
        match input {
            RunInput::Disk(targets) => {
                watch_for_interrupts();
                if self.command == Command::Test {
                    return Ok(MigratedFiles::default());
                }
                tree_run.migrate(targets, outputs).context("cannot start threads")
            }
            RunInput::Stream(path) => {
                let mut old = Vec::new();
                io::stdin().read_to_end(&mut old).context("cannot read standard input")?;
                let (files, new) = tree_run.filter(path, &old, outputs);
                if self.command == Command::Apply {
                    let mut stdout = io::stdout().lock();
                    let written = stdout
                        .write_all(new.as_ref().unwrap_or(&old))
                        .and_then(|()| stdout.flush());
                    written.context("cannot write to standard output")?;
                }
                Ok(files)
            }
        }
    }
}
