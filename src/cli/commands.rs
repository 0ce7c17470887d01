//! The commands. `--help`, completions and the reference all come from here.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::accepting::AcceptArguments;
use super::arguments::{
    DisplayArguments, OpaquifyArguments, ReportArguments, RunArguments, StoreAction,
};
use super::compare::CompareArguments;
use super::merge::MergeArguments;
use super::review::ReviewArguments;
use super::testing::TestArguments;
use super::undoing::UndoArguments;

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
