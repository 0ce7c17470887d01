//! The options that several commands share.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::thread;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ColorChoice};
use serde::{Deserialize, Serialize};

use crate::config::major_release;
use crate::engine::Shard;
use crate::report::Format;

/// Each thread has a stack and a buffer of its own, so a mistyped `-j` must not be taken at its word.
const MOST_THREADS: usize = 256;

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
    /// The release of the programs in `--old-llvm-bin`. It stands in for `--from` if that is not set.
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

/// How many threads `-j` asks for.
pub(super) fn threads(jobs: Option<NonZeroUsize>) -> usize {
    jobs.or_else(|| thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get)
        .min(MOST_THREADS)
}

fn report_file() -> impl TypedValueParser<Value = ReportFile> {
    PathBufValueParser::new().try_map(|path| match Format::of(&path) {
        Some(format) => Ok(ReportFile { path, format }),
        None => Err("a report's name ends in .json, .sarif, .html or .md"),
    })
}
