//! Where a test's "before" comes from: the journal, git or a recording.

use crate::suite::*;
use crate::support::*;

/// Passes as it is, and needs a repair once it is migrated.
pub const STALE: &str = "\
; RUN: opt -S %s | FileCheck %s
; CHECK: @f({{[i]8.}})
declare void @f(i8*)
";

fn commit(tree: &Tree) {
    tree.shell("git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm a")
        .exits(0);
}

#[test]
fn an_original_counts_until_its_test_passes_or_is_edited() {
    let Some((tree, lit)) = suite(&[("a.ll", STALE), ("b.ll", STALE), ("c.ll", PASSING)]) else {
        return;
    };
    tree.run("apply");
    tree.run("cache clear").exits(0);
    let edited = tree.read("b.ll") + "; CHECK: my own\n";
    tree.write("b.ll", &edited);
    let report = tree.report(&format!("apply {lit} --repair"));
    assert_eq!(report["summary"]["tests"]["passed"], 2);
    assert!(tree.read("a.ll").contains("CHECK: @f(ptr)"));
    assert_eq!(tree.read("b.ll"), edited);
    tree.run(&format!("apply {lit}")).complains("no test has run");
}

#[test]
fn git_holds_the_originals_that_it_can() {
    let Some((tree, lit)) = suite(&[("a.ll", &STALE.replace('\n', "\r\n")), ("dirty.ll", PASSING)])
        .filter(|_| has_git())
    else {
        return;
    };
    tree.write(".gitattributes", "a.ll text eol=crlf\n");
    tree.shell("git init -q").exits(0);
    commit(&tree);
    tree.write("dirty.ll", STALE);
    tree.run("apply");
    tree.run("journal stats").prints("edits:        2\noriginals:    1\n");
    commit(&tree);
    tree.run(&format!("test {lit} --repair")).exits(0).prints("2 passed (2 after repair)");

    tree.shell("git checkout -q . && irmigrate journal clear").exits(0);
    tree.run(&format!("test a.ll {lit} --repair")).exits(1).complains("proves nothing");
    tree.run(&format!("test a.ll {lit} --since nowhere")).exits(2).complains("--since nowhere");
    tree.run(&format!("test a.ll {lit} --repair --since HEAD~")).exits(0);
    assert!(tree.read("a.ll").contains("CHECK: @f(ptr)\r\n"));
}

#[test]
fn a_recording_stands_in_for_the_old_compiler_and_no_finished_run_is_replayed() {
    let Some((tree, lit)) = suite(&[
        ("a.ll", "; RUN: cat %S/../printed | FileCheck %s\n; CHECK: udiv\n"),
        ("b.ll", PASSING),
    ]) else {
        return;
    };
    tree.write("../printed", "%r = udiv i32 %a, %b\n");
    tree.run(&format!("test --record {lit}")).exits(0);
    tree.write("../printed", "%r = sdiv i32 %a, %b\n");
    let report = tree.report(&format!("test {lit}"));
    assert!(
        file(&report, "a.ll")["test"]["difference"]
            .as_str()
            .unwrap()
            .contains("-%r = udiv i32 %a, %b\n+%r = sdiv")
    );
    tree.run(&format!("test --failed {lit}")).exits(1).prints("Tests: 0 passed, 1 newly failing");
    tree.write("../printed", "%r = udiv i32 %a, %b\n");
    tree.run(&format!("test --failed {lit}")).exits(0).prints("Tests: 1 passed");
    // `test` respells nothing.
    assert_eq!(tree.read("b.ll"), PASSING);
}

#[test]
fn a_journal_that_is_damaged_or_out_of_reach_costs_a_warning() {
    let Some((tree, lit)) = suite(&[("a.ll", PASSING)]) else { return };
    tree.run("apply").exits(0);
    for damage in ["", "garbage".repeat(1000).as_str()] {
        tree.write(".irmigrate/journal.sqlite", damage);
        tree.write("a.ll", STALE);
        tree.run(&format!("apply {lit} --repair"))
            .exits(0)
            .complains("was damaged")
            .prints("1 after repair");
    }
    tree.shell("rm -r .irmigrate && touch .irmigrate").exits(0);
    tree.write("a.ll", STALE);
    tree.run(&format!("apply {lit} --repair"))
        .exits(0)
        .complains("cannot use the journal")
        .prints("1 after repair");
}
