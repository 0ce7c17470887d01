//! Where a test's "before" comes from: the journal, git or a recording.

use crate::suite::*;
use crate::support::*;

/// Passes as it is, and needs a repair once it is migrated.
pub const STALE: &str = "\
; RUN: opt -S %s | FileCheck %s
; CHECK: @f({{[i]8.}})
declare void @f(i8*)
";

#[test]
fn an_original_counts_until_its_test_passes_and_survives_a_comment_and_a_move() {
    let names = ["noted.ll", "moved.ll", "both.ll"];
    let Some((tree, lit)) = suite(&names.map(|name| (name, STALE))) else { return };
    tree.write("both.ll", format!("{STALE}; Its own line.\n"));
    tree.run("apply");
    tree.run("cache clear").exits(0);
    tree.shell("mkdir sub && mv both.ll sub && mv moved.ll sub/renamed.ll").exits(0);
    for name in ["noted.ll", "sub/both.ll"] {
        tree.write(name, tree.read(name) + "; A remark.\n");
    }
    tree.run(&format!("apply {lit} --repair")).exits(0).prints("3 passed (3 after repair)");
    assert!(tree.read("noted.ll").ends_with("@f(ptr)\ndeclare void @f(ptr)\n; A remark.\n"));
    tree.run(&format!("apply {lit}")).complains("no test has run");
}

#[test]
fn a_second_recording_keeps_the_passing_output_and_a_failing_one_excuses_no_regression() {
    let test = "; RUN: FileCheck %s < %S/../printed\n; CHECK: %w = zext i8 %x to i32\n";
    let Some((tree, lit)) = suite(&[("a.ll", test), ("b.ll", PASSING)]) else { return };
    let verdict_with = |flag: &str, command: &str| {
        tree.write(
            "../printed",
            format!("define void @f() {{\n  %w = zext {flag}i8 %x to i32\n}}\n"),
        );
        file(&tree.report(&format!("{command} {lit}")), "a.ll")["test"].clone()
    };
    verdict_with("nneg ", "test --record");
    assert_eq!(verdict_with("nneg ", "test")["verdict"], "already-failing");
    assert_eq!(verdict_with("", "test")["verdict"], "passed");
    for command in ["test --record", "test"] {
        assert_eq!(verdict_with("nneg ", command)["causes"][0], "zext-gains-nneg");
    }
}

#[test]
fn originals_come_from_a_submodule_too_and_a_new_test_has_none() {
    let Some((tree, lit)) = suite(&[("green.ll", PASSING)]).filter(|_| has_git()) else { return };
    tree.write("sub/a.ll", STALE);
    tree.shell(&format!("cd sub && git init -q && {COMMIT} && cd .. && git init -q && {COMMIT}"))
        .exits(0);
    tree.run("apply sub");
    tree.write("new.ll", "; RUN: false\n");
    tree.shell(&format!("cd sub && {COMMIT} && cd .. && {COMMIT} && rm -r .irmigrate")).exits(0);
    let report = tree.report(&format!("test --since HEAD~ --repair {lit} --old-lit lit"));
    assert_eq!(file(&report, "sub/a.ll")["test"]["repairs"][0], "checks-repaired");
    assert_eq!(file(&report, "new.ll")["test"]["verdict"], "newly-failing");
}

#[test]
fn originals_come_from_the_journal_or_from_git() {
    let Some((tree, lit)) = suite(&[("a.ll", &STALE.replace('\n', "\r\n")), ("dirty.ll", PASSING)])
        .filter(|_| has_git())
    else {
        return;
    };
    tree.write(".gitattributes", "a.ll text eol=crlf\n");
    tree.shell("git init -q").exits(0);
    tree.shell(COMMIT).exits(0);
    tree.write("dirty.ll", STALE);
    tree.run("apply");
    tree.run("journal stats").prints("edits:        2\noriginals:    2\n");
    tree.shell(COMMIT).exits(0);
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

#[test]
fn a_run_on_another_branch_costs_no_original() {
    let Some((tree, lit)) = suite(&[("a.ll", STALE)]) else { return };
    tree.run("apply");
    let migrated = tree.read("a.ll");
    for other in [STALE, "; RUN: true\n"] {
        tree.write("a.ll", other);
        tree.run(&format!("test {lit}")).exits(0);
    }
    tree.write("a.ll", migrated);
    tree.run(&format!("test {lit} --repair")).exits(0).prints("1 after repair");
}
