//! Says what a run has passed over, each kind in one line, with the setting that would take it.

use std::collections::BTreeSet;
use std::path::Path;

use super::console::Console;
use crate::engine::{EngineRun, NO_TEST, OmissionReason};
use crate::report::display_path;

/// Notes that call for a setting: the finding's code, what it means, and what to do.
const HINTS: [(&str, &str, &str); 3] = [
    ("embedded-ir", "passed over old IR in strings or code blocks of", "--embedded migrates it"),
    (
        "own-mangled-declaration",
        "left pointee types in the names of your own functions in",
        "`prefixes` in `[options.remangle-intrinsics]` takes them out",
    ),
    (
        "both-pointers-accepted",
        "left checks that accept both kinds of pointer in",
        "`--passes accept-only-ptr` cuts them down to `ptr`",
    ),
];

/// So many files are named in a line, unless the run is verbose.
const EXAMPLES: usize = 3;

/// `opaquify` is a `as_opaquify` for a script that says nothing. A `shard` may well be empty.
pub(super) fn tell(run: &EngineRun, console: &Console, as_opaquify: bool, is_shard: bool) {
    run.warnings.iter().for_each(|warning| console.warn(warning));
    let verbose = console.stderr.verbose;
    let list = |names: &[&Path]| {
        let shown = if verbose { names.len() } else { names.len().min(EXAMPLES) };
        let list: Vec<_> = names[..shown].iter().map(|name| display_path(name)).collect();
        match names.len() - shown {
            0 => list.join(", "),
            more => format!("{} and {more} more", list.join(", ")),
        }
    };

    // Hooks and scripts name every changed file, of whatever kind.
    let told = run.skipped.iter().filter(|skipped| verbose || skipped.named && !as_opaquify);
    let (no_tests, others): (Vec<_>, Vec<_>) = told.partition(|skipped| skipped.reason == NO_TEST);
    for skipped in others {
        console.note(format_args!("skipped {}: {}", display_path(&skipped.name), skipped.reason));
    }
    if !no_tests.is_empty() {
        let names: Vec<_> = no_tests.iter().map(|skipped| skipped.name.as_path()).collect();
        console.note(format_args!("skipped {}: no test and no IR", list(&names)));
    }

    for same in run.passed_over.chunk_by(|left, right| left.0 == right.0) {
        let names: Vec<_> = same.iter().map(|(_, name)| name.as_path()).collect();
        let endings: BTreeSet<_> = names.iter().filter_map(|name| name.extension()).collect();
        let (names, endings) = (list(&names), Vec::from_iter(endings));
        let setting = format!("`extra-endings = {endings:?}`");
        console.note(match same[0].0 {
            OmissionReason::Ending if endings.is_empty() => {
                format!("passed over tests in {names}; deleting `endings` takes them")
            }
            OmissionReason::Ending => format!(
                "passed over tests or IR in {names}; {setting} takes them, as does deleting `endings`"
            ),
            OmissionReason::Stray => {
                format!("passed over IR or checks without a RUN line in {names}; {setting} takes them")
            }
            OmissionReason::Output => {
                format!("passed over {names} as lit's output; naming the `Output` folder takes them")
            }
            OmissionReason::Checkout => {
                format!("passed over {names} as another worktree or clone; naming the folder takes it")
            }
        });
    }

    for (code, what, advice) in HINTS.iter().filter(|_| !as_opaquify) {
        let concerned = run.files.iter().filter(|it| it.findings.iter().any(|it| it.code == *code));
        let names: Vec<_> = concerned.map(|file| file.name.as_path()).collect();
        if !names.is_empty() {
            console.note(format_args!("{what} {}; {advice}", list(&names)));
        }
    }

    let explained = run.interrupted
        || is_shard
        || !run.passed_over.is_empty()
        || run.skipped.iter().any(|skipped| skipped.named);
    if run.files.is_empty() && !explained {
        console.warn("found no file to migrate; see `endings`, `include` and `exclude` in the configuration, and .gitignore");
    }
}
