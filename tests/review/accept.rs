//! `accept --decisions`, `--commit` and `--dry-run`.

use serde_json::json;

use crate::runs::{Run, git, red_run, red_run_with, test};

#[test]
fn stale_decisions_are_named_and_the_others_are_carried_out() {
    let Some(Run { tree, tools }) = red_run().map(Run::committed) else { return };
    tree.shell("echo '; more' >> widen/0.ll && git commit -qam Edit").exits(0);
    let file = json!({
        "version": 1,
        "causes": ["zext-gains-nneg", "add-gains-nuw"],
        "tests": ["gone.ll", "double.ll", "./or.ll", "widen/1.ll"],
        "xfail": {"green.ll": "why", "widen/1.ll": "why", "widen/2.ll": "why"},
        "seen": {"double.ll": "0123456789abcdef"},
    });
    tree.write("../d.json", file.to_string());
    let accept = format!("accept --decisions ../d.json --commit {tools}");
    let ran = tree.run(&accept).exits(1).complains("add-gains-nuw is not accepted");
    let ran = ran
        .complains("gone.ll is not mended: it is gone")
        .complains("green.ll is not marked XFAIL");
    let ran = ran
        .complains("double.ll is not mended: a later run")
        .complains("widen/0.ll is not mended: it has changed");
    ran.complains("widen/1.ll is not mended: the file decides on it twice");
    let subjects =
        ["XFAIL widen/2.ll", "Accept the new output of or.ll", "Accept zext-gains-nneg in 1 test"];
    assert_eq!(git(&tree, "log -3 --format=%s"), subjects);
    assert_eq!(git(&tree, "diff --name-only HEAD~3"), ["or.ll", "widen/2.ll", "widen/3.ll"]);
    tree.run(&accept).exits(1).complains("or.ll passes already").prints("in 0 commits");

    for (text, error) in
        [(r#"{"version": 2}"#, "version 2"), (r#"{"version": 1, "test": []}"#, "`test`")]
    {
        tree.write("../d.json", text);
        tree.run(&accept).exits(2).complains(error);
    }
}

#[test]
fn a_commit_holds_its_decision_and_nothing_else() {
    let Some(run) = red_run() else { return };
    let accept = format!("accept or.ll double.ll --commit {}", run.tools);
    run.tree.run(&accept).exits(2).complains("--commit needs git");
    let Run { tree, .. } = run.committed();
    tree.shell("chmod +x or.ll && echo '; staged' >> green.ll && git add green.ll").exits(0);
    tree.run(&accept).exits(2).complains("or.ll has uncommitted changes");
    assert!(!tree.read("double.ll").contains("shl"));
    tree.shell("chmod -x or.ll").exits(0);
    tree.run(&accept).exits(0).prints("Mended 2 tests, in 2 commits.");
    assert_eq!(git(&tree, "log -2 --format= --name-only"), ["or.ll", "double.ll"]);
    assert_eq!(git(&tree, "status --porcelain"), ["M  green.ll"]);
}

#[test]
fn a_dry_run_prints_every_proposal_below_a_folder() {
    let Some(Run { tree, tools }) = red_run().map(Run::committed) else { return };
    let patch = tree.run("accept widen --dry-run").exits(0).complains("Would mend 4 tests").stdout;
    assert_eq!((patch.matches("+++ b/widen/").count(), patch.matches("+++").count()), (4, 4));
    tree.run("accept . --dry-run").exits(0).complains("Would mend 6 tests");
    tree.run(&format!("accept widen {tools}")).exits(2).complains("is a folder");
    assert_eq!(git(&tree, "status --porcelain"), [""; 0]);
}

#[test]
fn a_count_follows_the_causes_that_are_accepted() {
    let both = test("or i32 %x, 8").replace("  ret", "  %w = zext i8 %small to i32\n  ret")
        + "; CHECK: = zext i8\n";
    let Some(Run { tree, tools }) = red_run_with(&[("both.ll", &both)]) else { return };
    assert!(tree.read("../ending").contains("or-gains-disjoint (2 tests, mends 1)"));
    let ran = tree.run(&format!("accept --cause zext-gains-nneg {tools}")).prints("Mended 4 tests");
    ran.prints("or-gains-disjoint (2 tests, mends 2)");
    tree.run(&format!("test --failed {tools}")).prints("or-gains-disjoint (2 tests, mends 2)");
}

#[test]
fn accept_says_so_if_a_named_test_has_nothing_to_accept() {
    let Some(Run { tree, tools }) = red_run() else { return };
    tree.run(&format!("accept green.ll {tools}")).exits(0);
    let ran = tree.run(&format!("accept unsupported.ll {tools}")).exits(1);
    ran.complains("unsupported.ll is not mended: it was not run");
}
