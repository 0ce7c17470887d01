//! Another crate's pass gets the whole command line, through public items alone.

use std::process::ExitCode;

use irmigrate::document::{Document, FindingKind};
use irmigrate::passes::{Options, Pass, PassOption, Registry};
use irmigrate::syntax::{Edits, Span};

use crate::support::*;

const RENAMED: FindingKind =
    FindingKind::note("renamed", "A function was renamed.", "Rename its callers.");
const RENAME: Pass = Pass::new("rename", "Renames `@f`.", rename)
    .options(&[PassOption::new("to", "\"g\"", "The new name.")])
    .findings(&[RENAMED]);

fn rename(document: &mut Document, options: &Options) {
    if let Some(at) = document.text().windows(3).position(|window| window == b"@f(") {
        document.report(&RENAMED, at, "`@f` is gone");
        let mut edits = Edits::default();
        edits.replace(Span::new(at + 1, at + 2), options.string("to"));
        document.apply(edits);
    }
}

#[test]
fn a_registered_pass_is_configured_cached_and_reported() {
    let tree = Tree::new(&[("a.ll", OPAQUE), ("irmigrate.toml", "options.rename.to = 'h'")]);
    let run = |version, command| {
        let mut registry = Registry::builtin();
        registry.register(RENAME.version(version));
        let (root, report) = (tree.root.to_str().unwrap(), tree.path("report.json"));
        let arguments = [
            "mine",
            command,
            "-q",
            "--passes",
            "rename",
            root,
            "--report",
            report.to_str().unwrap(),
        ];
        (irmigrate::cli::run_with_arguments(registry, arguments), tree.json("report.json"))
    };
    for (version, cached) in [("1", 0), ("1", 1), ("2", 0)] {
        let (exit, report) = run(version, "check");
        assert_eq!((exit, &report["summary"]["cached"]), (ExitCode::from(1), &cached.into()));
        assert_eq!(report["causes"]["renamed"], RENAMED.summary);
    }
    assert_eq!(run("2", "apply").0, ExitCode::SUCCESS);
    assert_eq!(tree.read("a.ll"), OPAQUE.replace("@f", "@h"));
}
