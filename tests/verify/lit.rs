//! `--lit`.

use serde_json::json;

use crate::suite::*;

#[test]
fn the_report_tells_the_four_verdicts_apart() {
    let Some((tree, lit)) = suite(&[
        ("$(touch x); it's.ll", "; RUN: true\ndeclare void @f(i8*)\n"),
        ("broken.ll", &format!("{PASSING}; CHECK: absent\n")),
        ("unsupported.ll", &format!("; REQUIRES: nothing\n{PASSING}")),
        ("untouched.ll", "; RUN: false\n"),
    ]) else {
        return;
    };
    compiled(
        &tree,
        "real",
        "// CHECK: one\n// CHECK-NEXT: the word two\n",
        "one\nthe word two\n",
        "one\nthe word 2\n",
    );
    let report = tree.report(&format!("apply {lit}"));
    let counts = json!({"passed": 1, "repaired": 0, "accepted": 0, "newly_failing": 1, "already_failing": 1, "not_run": 1});
    assert_eq!(report["summary"]["tests"], counts);
    assert_eq!(report["summary"]["needs_review"], 2);
    assert_eq!(findings(&report, "real.c"), ["review test-fails 3"]);
    assert_eq!(file(&report, "real.c")["test"]["nearest"], "the word 2");
    assert!(tree.unmigrated("").is_empty());
    assert!(!tree.path("x").exists());
}

#[test]
fn a_passing_test_clears_predictions_and_nothing_else() {
    let Some((tree, lit)) =
        suite(&[("phi.ll", &format!("; RUN: opt -S %s\n{}", crate::support::PHI))])
    else {
        return;
    };
    tree.write("flag.ll", "; RUN: true --typed-pointers\n@p = global i8* null\n");
    assert_eq!(findings(&tree.report("check"), "flag.ll"), ["review pointer-flag-unknown 1"]);
    let report = tree.report(&format!("apply {lit}"));
    assert!(findings(&report, "flag.ll").is_empty());
    assert_eq!(findings(&report, "phi.ll"), ["review phi-cast-dropped 7"]);
}

#[test]
fn a_test_is_affected_by_its_inputs() {
    let Some((tree, lit)) = suite(&[
        ("reader.ll", "; RUN: grep -F 'i8' %S/Inputs/a.ll\n"),
        ("Inputs/a.ll", "declare void @f(i8*)\n"),
    ]) else {
        return;
    };
    let report = tree.report(&format!("apply {lit}"));
    assert_eq!(file(&report, "reader.ll")["status"], "unchanged");
    assert_eq!(findings(&report, "reader.ll"), ["review test-fails 1"]);
    assert_eq!(tree.read("Inputs/a.ll"), "declare void @f(ptr)\n");
}

#[test]
fn tests_of_one_name_in_two_suites_keep_their_own_verdicts() {
    let failing = format!("{PASSING}; CHECK: absent\n");
    let Some((tree, lit)) = suite(&[("a/x.ll", PASSING), ("b/x.ll", &failing)]) else { return };
    for suite in ["a", "b"] {
        tree.write(format!("{suite}/lit.cfg.py"), tree.read("lit.cfg.py"));
    }
    let report = tree.report(&format!("apply {lit}"));
    assert_eq!(file(&report, "a/x.ll")["test"]["verdict"], "passed");
    assert_eq!(file(&report, "b/x.ll")["test"]["verdict"], "already-failing");
}

#[test]
fn the_originals_run_under_the_old_command() {
    let test = "; RUN: %release\ndeclare void @f(i8*)\n";
    let Some((tree, lit)) = suite(&[("a.ll", test)]) else { return };
    let substitution =
        "config.substitutions.append(('%release', lit_config.params.get('old', 'false')))\n";
    tree.write("lit.cfg.py", tree.read("lit.cfg.py") + substitution);
    assert_eq!(tree.report(&format!("apply {lit}"))["summary"]["tests"]["newly_failing"], 1);
    tree.write("a.ll", test);
    tree.shell(&format!("irmigrate apply {lit} --old-lit 'lit -q -Dold=true'"))
        .exits(1)
        .prints("1 newly failing");
}
