//! `apply`, `diff`, `check` and `opaquify`.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{process, thread};

use anyhow::{Context, bail};

use super::arguments::{MigrationArguments, OpaquifyArguments, OutputArguments, RunArguments};
use super::config::Config;
use super::console::Console;
use super::outputs::{Listing, Outputs};
use super::plan::Plan;
use super::workspace::{self, Workspace};
use super::{Exit, catalog, releases, saved};
use crate::engine::{Engine, Run, Selection, Step, Targets};
use crate::passes::Registry;
use crate::pipeline::{CONFIG_FILE, FileKind};
use crate::report::{Command, Format, Report, display_path};
use crate::verify::Verification;

/// The endings that `opaquify.php` takes.
const OPAQUIFY_ENDINGS: [&str; 11] =
    ["ll", "mir", "c", "cpp", "cl", "clcpp", "cu", "m", "mm", "mlir", "fir"];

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
        let (selection, plan) = self.configure(registry, &workspace)?;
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
        self.tell_what_was_left_out(&run, console);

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
    ) -> anyhow::Result<(Selection, Plan)> {
        let found = Some(workspace.root.join(CONFIG_FILE)).filter(|path| path.exists());
        let path = self.arguments.config.clone().or(found);
        let Config { mut selection, base, overrides } = Config::load(registry, path.as_deref())?;
        selection.shard = self.arguments.shard;
        if self.stand_in {
            selection.endings = OPAQUIFY_ENDINGS.map(str::to_owned).into();
        }
        let command_line = self.arguments.migration.layer(registry)?;
        let plan = Plan::new(base, overrides, command_line, self.stand_in);
        releases::check(&plan.name, plan.common.settings())?;
        Ok((selection, plan))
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

    fn tell_what_was_left_out(&self, run: &Run, console: &Console) {
        run.warnings.iter().for_each(|warning| console.warn(warning));
        for skipped in &run.skipped {
            // Scripts hand `opaquify` every changed file, of whatever kind.
            if console.stderr.verbose || skipped.named && !self.stand_in {
                console.note(format_args!(
                    "skipped {}: {}",
                    display_path(&skipped.name),
                    skipped.reason
                ));
            }
        }
        let explained = run.interrupted
            || self.arguments.shard.is_some()
            || run.skipped.iter().any(|skipped| skipped.named);
        if run.files.is_empty() && !explained {
            console.warn("found no file to migrate; see `endings`, `include` and `exclude` in the configuration, and .gitignore");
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
