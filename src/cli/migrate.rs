//! `apply`, `diff`, `check` and `opaquify`.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, bail};

use super::arguments::{MigrationArguments, OpaquifyArguments, OutputArguments, RunArguments};
use super::console::Console;
use super::ending::{self, Ending};
use super::outputs::{Listing, Outputs};
use super::plan::Plan;
use super::setup::Setup;
use super::verifying::{Plans, SuiteScope};
use super::workspace::{self, Workspace};
use super::{Exit, STOP, journaling, left_out, saved, threads, watch_for_interrupts};
use crate::engine::{Engine, Run, Selection, Step, Targets};
use crate::passes::Registry;
use crate::pipeline::FileKind;
use crate::report::Command;
use crate::suite::{Journal, JournaledStep, Purpose, Tested, TreeAccess};
use crate::verify::Llvm;

/// One run over files.
pub(super) struct Job {
    pub command: Command,
    pub arguments: RunArguments,
    /// `diff --stat`.
    pub stat: bool,
    /// `opaquify`.
    pub stand_in: bool,
}

/// Where the files come from.
enum Input {
    Disk(Targets),
    /// Standard input, which stands for the file at this path.
    Stream(PathBuf),
}

impl Job {
    pub(super) fn new(command: Command, arguments: RunArguments) -> Self {
        Self { command, arguments, stat: false, stand_in: false }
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
        Self { stand_in: true, ..Self::new(Command::Apply, arguments) }
    }

    pub(super) fn run(&self, registry: &Registry, console: &Console) -> anyhow::Result<Exit> {
        // Whatever can be wrong with the command fails here, before any file changes.
        let input = self.input()?;
        let workspace = match &input {
            Input::Disk(targets) => Workspace::find(targets.paths())?,
            Input::Stream(path) => Workspace::find([path.as_path()].into_iter())?,
        };
        let (selection, plan) = self.configure(registry, &workspace, &input)?;
        let paths = match &input {
            Input::Disk(targets) => targets.sorted(),
            Input::Stream(_) => Vec::new(),
        };
        let on_disk = matches!(input, Input::Disk(_));
        let writes = self.command == Command::Apply && on_disk;
        let ending = Ending::new(registry, &workspace, console, &self.arguments.output)?;
        let verify = &self.arguments.verify;
        let plans =
            verify.runs_programs(writes)?.then(|| Plans::new(registry, &plan)).transpose()?;
        let verification =
            plans.as_ref().map(|plans| verify.verification(plans)).transpose()?.flatten();
        let journal = (writes && !self.stand_in).then(|| self.journal(&workspace, &paths, &plan));
        let journal = journal.transpose()?;
        let suite = plans.as_ref().filter(|_| verify.tools.lit.is_some()).map(|plans| {
            let (workspace, selection, threads) =
                (&workspace, &selection, threads(self.arguments.jobs));
            let scope = SuiteScope {
                purpose: Purpose::Apply,
                workspace,
                paths: &paths,
                selection,
                threads,
            };
            verify.suite(registry, plans, verification.as_ref(), scope, console)
        });
        let suite = suite.transpose()?;

        let has_stopped_runs = journal.as_ref().is_some_and(Journal::has_stopped_runs);
        let step = verification.as_ref().map_or(&plan as &dyn Step, |verification| verification);
        let journaled = journal.as_ref().map(|journal| JournaledStep { step, journal });
        let step = journaled.as_ref().map_or(step, |journaled| journaled);
        let outputs = ending.outputs(self.listing());
        let run = self.migrate(&input, &workspace, &selection, &plan, step, &outputs);
        let (mut diffs, printed) = outputs.close();
        let (mut run, mut tested) = (run?, Tested::default());
        run.interrupted |= plans.is_some() && STOP.load(Ordering::Relaxed);
        left_out::tell(&run, console, self.stand_in, selection.shard.is_some());
        run.warnings.clear();
        if let Some(journal) = &journal {
            let is_resumed = has_stopped_runs && journal.resume_changes(&mut run, false);
            if journal.is_in_use() || suite.is_some() {
                journaling::remember(journal, &self.arguments.migration);
            }
            let all_diffs;
            (tested, all_diffs) = ending.test(suite.as_ref(), journal, &mut run, is_resumed)?;
            diffs = all_diffs.unwrap_or(diffs);
        }

        let report = ending.report(self.command, &plan.name, selection.shard, run, tested);
        // Findings about an edit appear only in the run that makes it, so they are saved first.
        if journal.is_some() {
            saved::keep_as_last(&report, &workspace, console);
        }
        let mut exit = ending.write(&report, &diffs).max(match ending::verdict(&report) {
            Exit::NeedsAPerson if self.stand_in => Exit::Success,
            verdict => verdict,
        });
        journal.inspect(|journal| journaling::close(journal, report.interrupted, console));
        // `opaquify.php` prints nothing, so scripts may count on that.
        let filters = self.command == Command::Apply && !on_disk;
        console.show(&report, self.command == Command::Diff || filters || self.stand_in);
        if let Err(error) = printed {
            if error.kind() != io::ErrorKind::BrokenPipe {
                console.error(format_args!("cannot write the patch: {error}"));
            }
            exit = exit.max(Exit::Failure);
        }
        Ok(exit)
    }

    fn journal(
        &self,
        workspace: &Workspace,
        paths: &[PathBuf],
        plan: &Plan,
    ) -> io::Result<Journal> {
        let RunArguments { shard, verify, .. } = &self.arguments;
        let access =
            if verify.tools.lit.is_some() { TreeAccess::Exclusive } else { TreeAccess::Shared };
        let identity =
            (Purpose::Apply, paths, shard, verify, plan.common.fingerprint(FileKind::Ir));
        Ok(Journal::open(&workspace.root, access)?.for_command(identity))
    }

    fn input(&self) -> anyhow::Result<Input> {
        let RunArguments { paths, stdin_filename, .. } = &self.arguments;
        match (paths.iter().any(|path| path.as_os_str() == "-"), stdin_filename) {
            (false, None) => Ok(Input::Disk(Targets::resolve(paths)?)),
            (false, Some(_)) => bail!("--stdin-filename needs `-` as the path"),
            (true, _) if paths.len() > 1 => bail!("`-` cannot stand beside other paths"),
            (true, name) => {
                let path = workspace::current_folder()?
                    .join(name.as_deref().unwrap_or(Path::new("stdin.ll")));
                Ok(Input::Stream(path.canonicalize().unwrap_or(path)))
            }
        }
    }

    fn configure(
        &self,
        registry: &Registry,
        workspace: &Workspace,
        input: &Input,
    ) -> anyhow::Result<(Selection, Plan)> {
        let RunArguments { config, migration, shard, verify, .. } = &self.arguments;
        // If it cannot be run, whatever needs it says so.
        let old_llvm = verify
            .tools
            .old_llvm_bin
            .as_deref()
            .map(|it| Llvm::find(Some(it), verify.tools.limits()));
        let old_release = old_llvm.and_then(Result::ok).map(|llvm| llvm.release as u32);
        let migration = &MigrationArguments { old_release, ..migration.clone() };
        let setup = Setup { config: config.as_deref(), migration, stand_in: self.stand_in };
        let (selection, plan) = match input {
            Input::Disk(targets) => setup.read(registry, workspace, targets.paths())?,
            Input::Stream(path) => setup.read(registry, workspace, [path.as_path()])?,
        };
        Ok((Selection { shard: *shard, ..selection }, plan))
    }

    fn listing(&self) -> Listing {
        match self.command {
            Command::Diff if self.stat => Listing::Stat,
            Command::Diff => Listing::Patch,
            Command::Apply | Command::Check | Command::Test => Listing::Nothing,
        }
    }

    fn migrate(
        &self,
        input: &Input,
        workspace: &Workspace,
        selection: &Selection,
        plan: &Plan,
        step: &dyn Step,
        outputs: &Outputs,
    ) -> anyhow::Result<Run> {
        let cache_folder = workspace.cache_folder(self.arguments.cache_dir.clone());
        let engine = Engine {
            root: &workspace.root,
            in_git: workspace.root_in_git().is_some(),
            selection,
            cache: (!self.arguments.no_cache
                && !self.arguments.verify.verify
                && self.arguments.verify.tools.lit.is_none())
            .then(|| (cache_folder.as_path(), plan.common.fingerprint(FileKind::Ir))),
            threads: threads(self.arguments.jobs),
            writes: self.command == Command::Apply,
            stop: &STOP,
        };
        match input {
            Input::Disk(targets) => {
                watch_for_interrupts();
                engine.run(targets, step, outputs).context("cannot start threads")
            }
            Input::Stream(path) => {
                let mut old = Vec::new();
                io::stdin().read_to_end(&mut old).context("cannot read standard input")?;
                let (run, new) = engine.filter(path, &old, step, outputs);
                if engine.writes {
                    let mut stdout = io::stdout().lock();
                    let written = stdout
                        .write_all(new.as_ref().unwrap_or(&old))
                        .and_then(|()| stdout.flush());
                    written.context("cannot write to standard output")?;
                }
                Ok(run)
            }
        }
    }
}
