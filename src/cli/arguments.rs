//! The commands and their options. `--help`, completions and the reference all come from here.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand};
use serde::{Deserialize, Serialize};

use super::accepting::AcceptArguments;
use super::compare::CompareArguments;
use super::merge::MergeArguments;
use super::review::ReviewArguments;
use super::testing::TestArguments;
use super::undoing::UndoArguments;
use crate::engine::Shard;
use crate::report::Format;

/// Migrates a repository's LLVM IR tests in place, with their RUN and CHECK lines.
#[derive(Debug, Parser)]
#[command(
    name = "irmigrate",
    version,
    after_help = "\
Examples:
  irmigrate diff --to 22 --report review.html  See what an upgrade to LLVM 22 would change
  irmigrate apply --to 22 --lit lit            Upgrade, run the tests, and say why any fail
  irmigrate accept --cause NAME                Mend the tests that fail for this cause
  irmigrate undo                               Take back the last apply or accept
  irmigrate apply llvm/test                    Migrate a folder to opaque pointers
  irmigrate check --baseline known.json        Fail on what is new since the baseline

Exit codes:
  0  Nothing needs a person
  1  A file needs review, a test fails or, for `check`, a file would change
  2  Bad usage, or something could not be read or written"
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub action: Action,
    #[command(flatten)]
    pub display: DisplayArguments,
}

#[derive(Debug, Subcommand)]
pub(super) enum Action {
    /// Rewrite files in place
    #[command(after_help = "\
Examples:
  irmigrate apply --to 22 --lit new/bin/llvm-lit --old-lit old/bin/llvm-lit --repair
  irmigrate apply --report review.html
  irmigrate apply --keep-bitcasts --patch-dir undo test/CodeGen
  irmigrate apply - --stdin-filename a.mir < old.mir > new.mir")]
    Apply(RunArguments),

    /// Print what `apply` would do, as one patch
    #[command(after_help = "\
Examples:
  irmigrate diff > migration.patch
  irmigrate diff --stat --report review.html
  irmigrate diff --passes drop-casts --set drop-casts.keep-zero-geps=true a.ll")]
    Diff {
        /// Print each file's count of changed lines instead of the patch
        #[arg(long)]
        stat: bool,
        #[command(flatten)]
        run: RunArguments,
    },

    /// Say what would change and what needs review, and fail if anything does
    #[command(after_help = "\
Examples:
  irmigrate check --report known.json
  irmigrate check --baseline known.json --shard 2/4 --report shard-2.json")]
    Check(RunArguments),

    /// Run the tests with lit, and explain those that fail
    #[command(after_help = "\
It migrates no test. The recipe of the last `apply` explains differences in spelling, unless --to or
--migration names another. Without --lit, it uses the tool flags last given in this checkout of git.

Examples:
  irmigrate test --lit new/bin/llvm-lit --old-lit old/bin/llvm-lit
  irmigrate test --record --lit 'lit build/test'    Before you rebuild the compiler in place
  irmigrate test --since main --lit lit --repair    On a branch that someone else has migrated")]
    Test(TestArguments),

    /// Rewrite the checks of failing tests to fit the output of the last run
    #[command(after_help = "\
Exits with 0 if all that was asked for is mended.

Examples:
  irmigrate accept --cause getelementptr-gains-nuw --lit lit
  irmigrate accept --generated --dry-run llvm/test/CodeGen
  irmigrate accept llvm/test/Transforms/fold.ll --lit lit")]
    Accept(AcceptArguments),

    /// Walk through the causes, failing tests and findings of the last run, and decide on each
    #[command(after_help = "\
It needs a terminal, and lit to change tests. Every decision is saved at once, and the next call goes
on from there. Exits with 0 if nothing is left.

Examples:
  irmigrate review --lit lit
  irmigrate review    After a plain `apply`, for its findings")]
    Review(ReviewArguments),

    /// Take back the last `apply` or `accept` that is not yet undone
    #[command(after_help = "\
It leaves, and names, a file that has changed since, and then exits with 1.

Examples:
  irmigrate undo
  irmigrate undo llvm/test/Transforms/fold.ll")]
    Undo(UndoArguments),

    /// Stand in for opaquify.php: its flags, its endings and its choice of files
    #[command(after_help = "\
Exits with 0 unless an error occurred.

Examples:
  irmigrate opaquify clang/test
  irmigrate opaquify -f --keep-bitcasts a.ll")]
    Opaquify(OpaquifyArguments),

    /// Serve as a git merge driver that migrates the three versions of a file, then merges them
    #[command(after_help = "\
It migrates only where one side has been migrated, and exits with 1 on a conflict.

Examples:
  git config merge.irmigrate.driver 'irmigrate merge --to 22 -- %O %A %B %P'
  echo '*.ll merge=irmigrate' >> .gitattributes")]
    Merge(MergeArguments),

    /// Judge whether each function of a module still does what it did in another
    #[command(after_help = "\
Each function that both define is `same`, `assumes-more`, `differs` or `unknown`. More are decided
with Z3 on the PATH. Exits with 0 if all are `same`.

Examples:
  irmigrate compare old.ll new.ll
  irmigrate compare old.ll new.ll --json")]
    Compare(CompareArguments),

    /// Show, convert or merge saved JSON reports
    #[command(after_help = "\
Examples:
  irmigrate report
  irmigrate report shard-*.json --report all.sarif --report all.md
  irmigrate report run.json --patch-dir patches --report review.html")]
    Report(ReportArguments),

    /// List the recipes, passes, rules and findings
    List,

    /// Describe a recipe, a pass, a rule or a finding, with an example
    #[command(after_help = "\
Examples:
  irmigrate explain drop-casts
  irmigrate explain phi-cast-dropped")]
    Explain {
        /// A name from `irmigrate list`
        name: String,
    },

    /// Write the default configuration to irmigrate.toml in the current folder
    Init,

    /// Show or empty the cache
    Cache {
        /// What to do
        action: StoreAction,
        /// The cache's folder [default: .irmigrate in the root]
        #[arg(long, value_name = "DIR")]
        cache_dir: Option<PathBuf>,
    },

    /// Show or empty the journal, which holds originals, verdicts, outputs and decisions
    Journal {
        /// What to do
        action: StoreAction,
    },

    /// Print a completion script for a shell
    #[command(after_help = "\
Examples:
  irmigrate completions bash > ~/.local/share/bash-completion/completions/irmigrate")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },

    /// Print the JSON Schema of irmigrate.toml, for editors
    Schema,

    /// Print the manual's reference page
    #[command(hide = true)]
    Reference,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum StoreAction {
    /// Say how much it holds
    Stats,
    /// Remove it
    Clear,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Display")]
pub(super) struct DisplayArguments {
    /// Print only errors and what was asked for, such as a patch
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Show every finding, notes too, and name every changed or skipped file
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// When to use colour (by default on a terminal, unless NO_COLOR is set)
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

/// The options of `apply`, `diff` and `check`.
#[derive(Debug, Default, Args)]
pub(super) struct RunArguments {
    /// Files and folders, or `-` for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// The name under which standard input is migrated and reported [default: stdin.ll]
    #[arg(long, value_name = "FILE")]
    pub stdin_filename: Option<PathBuf>,
    /// Use this configuration instead of irmigrate.toml in the root
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Take only share K of N, from 1, by a hash of the path
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// The cache's folder [default: .irmigrate in the root]
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
    /// Neither read nor write the cache
    #[arg(long)]
    pub no_cache: bool,
    /// How many threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub migration: MigrationArguments,
    #[command(flatten)]
    pub verify: VerifyArguments,
    #[command(flatten)]
    pub output: OutputArguments,
}

#[derive(Clone, Debug, Default, Args, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Migration")]
pub(super) struct MigrationArguments {
    /// A built-in recipe, or a .toml recipe of your own [default: opaque-pointers]
    #[arg(short, long, value_name = "NAME", group = "recipe")]
    pub migration: Option<String>,
    /// Upgrade to this release of LLVM
    #[arg(long, value_name = "N", group = "recipe")]
    pub to: Option<String>,
    /// The release that the tests were written for; settles the few forms whose meaning depends on it
    #[arg(long, value_name = "N", value_parser = major_release)]
    pub from: Option<u32>,
    /// That of `--old-llvm-bin`, which stands for `--from` where nothing names one.
    #[arg(skip)]
    pub old_release: Option<u32>,
    /// Make only the edits that this release accepts too, and list the rest
    #[arg(long, value_name = "N", value_parser = major_release)]
    pub keep_working_on: Option<u32>,
    /// In modules, change only what the target rejects or reads with another meaning
    #[arg(long)]
    pub required_only: bool,
    /// Run these passes instead of a recipe
    #[arg(long, value_name = "A,B", value_delimiter = ',', group = "recipe")]
    pub passes: Vec<String>,
    /// Also rewrite tokens, as in '@old($A, $B) => @new($B, $A)'. Without a recipe or passes, it runs alone. May repeat
    #[arg(long, value_name = "MATCH => REWRITE", allow_hyphen_values = true)]
    pub rule: Vec<String>,
    /// Set an option of a pass, or a setting such as scope=checks. May repeat
    #[arg(long, value_name = "PASS.OPTION=VALUE")]
    pub set: Vec<String>,
    /// Keep no-op casts and zero GEPs
    #[arg(long)]
    pub keep_bitcasts: bool,
    /// Also migrate IR in the strings of source files, and in the `llvm` blocks of documents
    #[arg(long)]
    pub embedded: bool,
    /// Also rewrite tests that show no sign of needing it
    #[arg(short, long)]
    pub force: bool,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Verifying")]
pub(super) struct VerifyArguments {
    /// Have LLVM confirm each rewritten module
    #[arg(long)]
    pub verify: bool,
    #[command(flatten)]
    pub tools: ToolArguments,
    /// Mend the stale checks of newly failing tests from their real output
    #[arg(long, value_name = "MODE", require_equals = true)]
    #[arg(num_args = 0..=1, default_missing_value = "proven")]
    pub repair: Option<RepairMode>,
    /// The folder of update_test_checks.py and its kin, for --repair=regenerate
    #[arg(long, value_name = "DIR", requires = "repair", required_if_eq("repair", "regenerate"))]
    pub update_scripts: Option<PathBuf>,
}

/// The user's own lit and LLVM.
#[derive(Clone, Debug, Default, Args)]
pub(super) struct ToolArguments {
    /// The folder of LLVM's programs [default: those on the PATH]
    #[arg(long, value_name = "DIR")]
    pub llvm_bin: Option<PathBuf>,
    /// The command that runs tests, and so executes their RUN lines. For `apply`, `test`, `accept` and `review`
    #[arg(long, value_name = "COMMAND")]
    pub lit: Option<String>,
    /// The programs of the LLVM that the tests were written for, if --llvm-bin is another
    #[arg(long, value_name = "DIR")]
    pub old_llvm_bin: Option<PathBuf>,
    /// The command that runs the tests as they were [default: that of --lit]
    #[arg(long, value_name = "COMMAND")]
    pub old_lit: Option<String>,
    /// Where remembered flags were given, if they were.
    #[arg(skip)]
    pub folder: Option<PathBuf>,
    /// Give up on a module or a test after this long [default: 300]
    #[arg(long, value_name = "SECONDS")]
    pub tool_timeout: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum RepairMode {
    /// Only where the migration's own edits explain the difference
    Proven,
    /// Elsewhere too, by a generated test's update script. Such a file needs review
    Regenerate,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Results")]
pub(super) struct OutputArguments {
    /// Write a report: .json, .sarif, .html or .md. May repeat
    #[arg(long = "report", value_name = "FILE", value_parser = report_file())]
    pub reports: Vec<ReportFile>,
    /// Write one patch per changed file, as DIR/PATH.patch
    #[arg(long, value_name = "DIR")]
    pub patch_dir: Option<PathBuf>,
    /// Let the findings, failing tests and unmigrated files of this saved JSON report pass
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(super) struct OpaquifyArguments {
    /// Files and folders
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// Also rewrite files that no flag pins to typed pointers
    #[arg(short, long, overrides_with = "force")]
    pub force: bool,
    /// Keep no-op casts and zero GEPs
    #[arg(long, overrides_with = "keep_bitcasts")]
    pub keep_bitcasts: bool,
    /// Write a report: .json, .sarif, .html or .md. May repeat
    #[arg(long = "report", value_name = "FILE", value_parser = report_file())]
    pub reports: Vec<ReportFile>,
    /// How many threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Debug, Args)]
pub(super) struct ReportArguments {
    /// Saved JSON reports [default: that of the last `apply` that changed a file]
    #[arg(value_name = "JSON")]
    pub saved: Vec<PathBuf>,
    /// Write a report: .json, .sarif, .html or .md. May repeat
    #[arg(long = "report", value_name = "FILE", value_parser = report_file())]
    pub reports: Vec<ReportFile>,
    /// Take the diffs of an HTML report from the patches that the run wrote here
    #[arg(long, value_name = "DIR")]
    pub patch_dir: Option<PathBuf>,
    /// Mark the findings and unmigrated files of this saved JSON report as known
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) struct ReportFile {
    pub path: PathBuf,
    pub format: Format,
}

/// `3.7` and `15.0.6` count as 3 and 15.
pub(super) fn major_release(text: &str) -> Result<u32, &'static str> {
    let numbers: Option<Vec<u32>> = text.split('.').map(|number| number.parse().ok()).collect();
    numbers.map(|numbers| numbers[0]).ok_or("expected a release of LLVM, such as 16")
}

fn report_file() -> impl TypedValueParser<Value = ReportFile> {
    PathBufValueParser::new().try_map(|path| match Format::of(&path) {
        Some(format) => Ok(ReportFile { path, format }),
        None => Err("a report's name ends in .json, .sarif, .html or .md"),
    })
}
