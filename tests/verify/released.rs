//! The journal of the last release, and what its killed runs have left. `tests/released/README.md`
//! says how the files were made.

use std::fs;

use crate::suite::*;
use crate::support::*;

fn stored(name: &str) -> Vec<u8> {
    fs::read(format!("{PROJECT}/tests/released/080e88c/{name}")).unwrap()
}

fn tree_with_journal() -> Option<(Tree, String)> {
    let (tree, lit) = suite(&[])?;
    for name in ["flag.ll", "sum.ll", "compiler.sed"] {
        tree.write(name, stored(&format!("test/{name}")));
    }
    tree.write(".irmigrate/journal.sqlite", stored("journal.sqlite"));
    Some((tree, lit))
}

#[test]
fn its_proposal_is_accepted_and_its_edit_is_undone() {
    let Some((tree, lit)) = tree_with_journal() else { return };
    assert_eq!(tree.run(&format!("accept --cause zext-gains-nneg {lit}")).exits(0).stderr, "");
    assert!(tree.read("flag.ll").contains("CHECK: %w = zext nneg"));
    for former in ["test/flag.ll", "original/flag.ll"] {
        tree.run("undo").exits(0);
        assert_eq!(tree.read("flag.ll").as_bytes(), stored(former));
    }
}

#[test]
fn its_outputs_still_explain_failures() {
    let Some((tree, lit)) = tree_with_journal() else { return };
    tree.write("compiler.sed", "s/zext/zext nneg/; s/add/add nuw/\n");
    let report = tree.report(&format!("test {lit}"));
    assert_eq!(file(&report, "flag.ll")["test"]["causes"][0], "zext-gains-nneg");
    assert_eq!(file(&report, "sum.ll")["test"]["causes"][0], "add-gains-nuw");
}

#[test]
fn a_displaced_test_comes_back_in_its_place_or_beside_a_later_edit() {
    let (committed, own) = ("; RUN: true\n", "; RUN: true\n; Uncommitted work.\n");
    for (present, place) in [(committed, "work.ll"), ("; Later work.\n", "work.ll.displaced")] {
        let tree = Tree::new(&[("work.ll", present)]);
        tree.write(".irmigrate/displaced-1-copy", stored("killed/displaced-1-copy"));
        tree.run("apply").exits(0).complains(place);
        assert_eq!(tree.read(place), own);
        assert_eq!(tree.read("work.ll"), if present == committed { own } else { present });
        assert!(!tree.path(".irmigrate/displaced-1-copy").exists());
    }
}

#[test]
fn an_edit_that_a_killed_run_has_only_logged_is_undone() {
    if !has_git() {
        return;
    }
    let tree = Tree::new(&[("a.ll", TYPED)]);
    tree.shell("git init -q && git add a.ll").exits(0);
    tree.write("a.ll", OPAQUE);
    tree.write(".irmigrate/pending-1-log", stored("killed/pending-1-log"));
    tree.run("undo").exits(0);
    assert_eq!(tree.read("a.ll"), TYPED);
}
