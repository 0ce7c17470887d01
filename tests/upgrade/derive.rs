//! Runs `tools/derive` on two installed releases, and holds its rows against the committed table.

use crate::real_llvm::required;
use std::fs;
use std::path::Path;
use std::process::Command;

/// The rows of a table whose kind is among `kinds`.
fn rows(table: &Path, kinds: &[&str]) -> Vec<String> {
    let is_wanted = |row: &&str| row.split_once('\t').is_some_and(|it| kinds.contains(&it.0));
    fs::read_to_string(table).unwrap().lines().filter(is_wanted).map(String::from).collect()
}

#[test]
fn derive_writes_the_committed_rows_and_keeps_the_others() {
    let (Some(old), Some(new)) = (required(15), required(16)) else { return };
    let (project, tables) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let [earlier, table] = ["15.tsv", "16.tsv"].map(|name| tables.path().join(name));
    // LLVM 16 has the pass `instcombine`, so an earlier table must not call it removed.
    fs::write(&earlier, "# header\npass\tinstcombine\npass\tlong-gone\n").unwrap();
    fs::write(&table, "# header\nflag\tof-another-part\npass\tout-of-date\n").unwrap();
    let done = Command::new("python3")
        .arg("-B")
        .arg(project.join("tools/derive"))
        .args([old, new])
        .args(["--only", "passes", "--only", "features", "--into"])
        .arg(tables.path())
        .output()
        .unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));

    let kinds = ["pass", "machine-pass", "feature", "processor"];
    let derived = rows(&table, &kinds);
    assert_eq!(derived, rows(&project.join("migrations/tables/derived/16.tsv"), &kinds));
    assert!(derived.iter().any(|row| row.starts_with("pass\t")), "{derived:?}");
    assert_eq!(rows(&table, &["flag"]), ["flag\tof-another-part"]);
    assert_eq!(rows(&earlier, &["pass"]), ["pass\tlong-gone"]);
}
