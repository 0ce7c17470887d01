//! Imports go one way, as `docs/architecture.md` lists the folders.

use std::fs;
use std::path::Path;

const LAYERS: &[&str] = &[
    "syntax",
    "semantics",
    "ir",
    "testfile",
    "checks",
    "document",
    "passes",
    "pipeline",
    "hosts",
    "engine",
    "behaviour",
    "mend",
    "verify",
    "suite",
    "report",
    "cli",
];

#[test]
fn no_folder_imports_from_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for (rank, layer) in LAYERS.iter().enumerate() {
        for entry in ignore::Walk::new(source.join(layer))
            .map(Result::unwrap)
            .filter(|entry| entry.path().is_file())
        {
            let text = fs::read_to_string(entry.path()).unwrap();
            let code = || text.lines().filter(|line| !line.trim_start().starts_with("//"));
            let imported = LAYERS[rank + 1..]
                .iter()
                .filter(|later| code().any(|line| line.contains(&format!("crate::{later}::"))));
            faults.extend(imported.map(|later| format!("{} uses {later}", entry.path().display())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
