//! `apply`, `diff`, `check` and `opaquify`.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{process, thread};

use anyhow::{Context, bail};

use super::arguments::{MigrationArguments, OpaquifyArguments, OutputArguments, RunArguments};
use super::console::Console;
use super::outputs::{Listing, Outputs};
use super::plan::Plan;
use super::setup::Setup;
use super::workspace::{self, Workspace};
use super::{Exit, catalog, left_out, saved};
use crate::engine::{Engine, Run, Selection, Step, Targets};
use crate::passes::Registry;
use crate::pipeline::FileKind;
use crate::report::{Command, Format, Report};
use crate::verify::Verification;

/// Each thread has a stack and a buffer of its own, so a mistyped `-j` must not be taken at its word.
const MOST_THREADS: usize = 256;

/// Set by the first interrupt.
static STOP: AtomicBool = AtomicBool::new(false);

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
        let output = &self.arguments.output;
        let input = self.input()?;
        let workspace = match &input {
            Input::Disk(targets) => Workspace::find(targets.paths())?,
            Input::Stream(path) => Workspace::find([path.as_path()].into_iter())?,
        };
        let (selection, plan) = self.configure(registry, &workspace, &input)?;
        let on_disk = matches!(input, Input::Disk(_));
        let verify = &self.arguments.verify;
        let plans = verify.plans(registry, &plan, self.command == Command::Apply && on_disk)?;
        let verification =
            plans.as_ref().map(|plans| verify.verification(registry, plans, &STOP)).transpose()?;
        let baseline = output.baseline.as_deref().map(saved::read).transpose()?;

        let keeps_diffs = output.reports.iter().any(|report| report.format == Format::Html);
        let patch_dir = output.patch_dir.as_deref();
        let open_outputs =
            || Outputs::new(&workspace, console, self.listing(), patch_dir, keeps_diffs);
        let outputs = open_outputs();
        let run =
            self.migrate(&input, &workspace, &selection, &plan, verification.as_ref(), &outputs);
        let (mut diffs, printed) = outputs.close();
        let mut run = run?;
        let mut tests = BTreeMap::new();
        if let Some(verification) = verification.as_ref().filter(|_| verify.lit.is_some()) {
            let progress = console.progress("test runs");
            let tree = verification.test(&workspace.root, &mut run, &progress);
            progress.finish_and_clear();
            // Repairs have changed files and findings since their patches were made.
            let outputs = open_outputs();
            tree.replay(&mut run, &outputs);
            (diffs, tests) = (outputs.close().0, tree.into_tests());
        }
        run.interrupted |= verification.is_some() && STOP.load(Ordering::Relaxed);
        left_out::tell(&run, console, self.stand_in, selection.shard.is_some());

        let findings = catalog::findings(registry);
        let describe = |code: &str| Some(findings.iter().find(|kind| kind.code == code)?.summary);
        let mut report = Report {
            migration: plan.name.clone(),
            root: workspace.root_in_git().unwrap_or_default(),
            shards: selection.shard.iter().map(ToString::to_string).collect(),
            ..Report::new(self.command, run, tests, describe)
        };
        if let Some(baseline) = &baseline {
            report.compare_with(baseline);
        }

        // Findings about an edit appear only in the run that makes it, so they are saved first.
        if self.command == Command::Apply && on_disk && !self.stand_in {
            saved::keep_as_last(&report, &workspace, console);
        }
        let mut exit = saved::write_reports(&report, &diffs, &output.reports, console)
            .max(self.verdict(&report));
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
        let RunArguments { config, migration, shard, .. } = &self.arguments;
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
            Command::Apply | Command::Check => Listing::Nothing,
        }
    }

    fn migrate(
        &self,
        input: &Input,
        workspace: &Workspace,
        selection: &Selection,
        plan: &Plan,
        verification: Option<&Verification>,
        outputs: &Outputs,
    ) -> anyhow::Result<Run> {
        let cache_folder = workspace.cache_folder(self.arguments.cache_dir.clone());
        let threads = self.arguments.jobs.or_else(|| thread::available_parallelism().ok());
        let engine = Engine {
            root: &workspace.root,
            in_git: workspace.root_in_git().is_some(),
            selection,
            cache: (!self.arguments.no_cache && verification.is_none())
                .then(|| (cache_folder.as_path(), plan.common.fingerprint(FileKind::Ir))),
            threads: threads.map_or(1, NonZeroUsize::get).min(MOST_THREADS),
            writes: self.command == Command::Apply,
            stop: &STOP,
        };
        let step = verification.map_or(plan as &dyn Step, |verification| verification);
        match input {
            Input::Disk(targets) => {
                // This fails where a signal is ignored, as under `nohup`. Any other then just ends
                // the process, which also leaves files whole.
                let _ = ctrlc::try_set_handler(|| {
                    if STOP.swap(true, Ordering::Relaxed) {
                        process::exit(Exit::Interrupted as i32);
                    }
                });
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

    fn verdict(&self, report: &Report) -> Exit {
        if report.interrupted {
            Exit::Interrupted
        } else if report.summary.errors > 0 {
            Exit::Failure
        } else if report.needs_a_person() && !self.stand_in {
            Exit::NeedsAPerson
        } else {
            Exit::Success
        }
    }
}
