//! `--repair`.

use serde_json::json;

use crate::suite::*;
use crate::support::*;

const OLD: &str = "\
define i32* @f(i8** %a, i32** %b) {
  %1 = load i8*, i8** @first
  %2 = bitcast i8* %1 to i32*
  %3 = load i32*, i32** @second
  store i32 7, i32* %2
  ret i32* %3
}
";

const NEW: &str = "\
define ptr @f(ptr %a, ptr %b) {
  %1 = load ptr, ptr @first
  %2 = load ptr, ptr @second
  store i32 7, ptr %1
  ret ptr %2
}
";

const CHECKS: &str = "\
// CHECK-LABEL: define i32* @f(
// The author's remark.
// CHECK: [[SECOND:%.*]] = load i32*
// CHECK-NOT: call
// CHECK: ret i32* [[SECOND]]
";

const REPAIRED: &str = "\
// CHECK-LABEL: define ptr @f(
// The author's remark.
// CHECK: [[SECOND:%.*]] = load ptr, ptr @second
// CHECK-NOT: call
// CHECK: ret ptr [[SECOND]]
";

#[test]
fn stale_checks_are_mended_and_still_catch_mutations() {
    let Some((tree, lit)) = suite(&[]) else { return };
    compiled(&tree, "a", CHECKS, OLD, NEW);
    let original = tree.read("a.c");
    tree.shell("cp -r . ../original").exits(0);
    let apply = format!("apply {lit} --repair --report ../report.json --patch-dir ../undo");
    tree.run(&apply).exits(0).prints("1 passed (1 after repair)");
    assert!(tree.read("a.c").ends_with(REPAIRED), "{}", tree.read("a.c"));
    assert_eq!(findings(&tree.json("../report.json"), "a.c"), ["note checks-repaired 4"]);
    assert_eq!(listing(&tree), ["a.c", "lit.cfg.py"]);
    tree.run("check").exits(0);

    let mutate =
        format!("{PROJECT}/tests/verify/mutations.py ../original . ../report.json --count 5");
    tree.shell(&format!("PATH={}:$PATH {mutate}", llvm().unwrap())).exits(0).prints("5 of 5");
    if has_git() {
        tree.shell("git apply -R ../undo/a.c.patch").exits(0);
        assert_eq!(tree.read("a.c"), original);
    }
}

#[test]
fn every_run_line_is_mended_at_once_and_line_ends_stay() {
    let Some((tree, lit)) = suite(&[]) else { return };
    compiled(&tree, "a", CHECKS, OLD, NEW);
    let first = tree.read("a.c");
    let second = first.replace("%s", "%s --check-prefix=AGAIN").replace("CHECK", "AGAIN");
    tree.write("a.c", (first + &second).replace('\n', "\r\n"));
    tree.run(&format!("apply {lit} --repair")).exits(0);
    assert_eq!(tree.read("a.c").matches("load ptr, ptr @second\r\n").count(), 2);
}

#[test]
fn a_test_that_needs_its_casts_keeps_them() {
    let test = format!("; RUN: opt -S %s | grep '^  ' | count 3\n{CAST}");
    let Some((tree, lit)) = suite(&[("a.ll", &test)]) else { return };
    let report = tree.report(&format!("apply --verify {lit} --repair"));
    assert_eq!(
        file(&report, "a.ll")["test"],
        json!({"verdict": "passed", "repairs": ["casts-kept"]})
    );
    assert_eq!(findings(&report, "a.ll"), ["note casts-needed 1"]);
    assert!(tree.read("a.ll").contains("bitcast ptr %p to ptr"));
}

#[test]
fn real_differences_go_to_a_person_in_groups() {
    let Some((tree, lit)) = suite(&[]) else { return };
    for name in ["a", "b"] {
        let checks = CHECKS.replace("CHECK-NOT: call", "CHECK: store i32 7");
        compiled(&tree, name, &checks, OLD, &NEW.replace("store", "store volatile"));
    }
    let migrated = tree.filter("apply - --stdin-filename a.c", &tree.read("a.c")).stdout;
    let apply = format!("apply {lit} --report ../report.json");
    tree.run(&apply).exits(1).prints("store-gains-volatile");
    let report = tree.json("../report.json");
    let difference = file(&report, "b.c")["test"]["difference"].as_str().unwrap();
    assert!(
        difference.contains("-store i32 7, i32* %2\n+store volatile i32 7, ptr %1\n"),
        "{difference}"
    );
    assert_eq!(tree.read("a.c"), migrated);
}

#[test]
fn a_repair_stays_only_if_the_test_then_passes() {
    let Some((tree, lit)) = suite(&[]) else { return };
    compiled(&tree, "a", &format!("{CHECKS}// RUN: not grep -q 'ptr @secon[d]' %s\n"), OLD, NEW);
    tree.run("apply");
    tree.write("a.c", tree.read("a.c") + "// A remark, so that it is not taken back.\n");
    let report = tree.report(&format!("apply {lit} --repair"));
    assert_eq!(file(&report, "a.c")["test"]["verdict"], "newly-failing");
    assert!(tree.read("a.c").contains("= load ptr\n"));
}

#[test]
fn a_test_that_only_the_migration_breaks_stays_as_it_was_and_so_does_its_input() {
    let own =
        "; RUN: sh %S/../print | FileCheck %s\n; CHECK: ptrtoint i32* %a\ndeclare void @f(i8*)\n";
    let reader = "; RUN: grep -q i8 %S/Inputs/a.ll\n";
    let files =
        [("own.ll", own), ("reader.ll", reader), ("Inputs/a.ll", TYPED), ("green.ll", PASSING)];
    let Some((tree, lit)) = suite(&files) else { return };
    tree.write("../print", "echo '  %0 = ptrtoint i32* %a to i16'");
    for _ in 0..2 {
        let report = tree.report(&format!("apply {lit} --repair"));
        assert_eq!([tree.read("own.ll"), tree.read("Inputs/a.ll")], [own, TYPED]);
        assert_eq!(file(&report, "own.ll")["status"], "unchanged");
        assert_eq!(findings(&report, "own.ll"), ["review migration-breaks-test 2"]);
        assert_eq!(findings(&report, "reader.ll"), ["review migration-breaks-test 1"]);
    }
    assert!(tree.read("green.ll").contains("ptr"));
}

#[test]
fn only_a_generated_test_is_regenerated_and_then_needs_review() {
    let Some((tree, lit)) = suite(&[]) else { return };
    let update = "import sys\ntext = open(sys.argv[1]).read()\nopen(sys.argv[1], 'w').write(text.replace('i32 7', 'i32 8'))\n";
    tree.write("../utils/update_cc_test_checks.py", update);
    tree.write("../update_outside.py", update);
    for (name, script) in
        [("generated", "utils/update_cc_test_checks.py"), ("sly", "../update_outside.py")]
    {
        let checks = format!(
            "// NOTE: Assertions have been autogenerated by {script}\n// CHECK: store i32 7\n"
        );
        compiled(&tree, name, &checks, OLD, &NEW.replace("i32 7", "i32 8"));
    }
    let report = tree.report(&format!("apply {lit} --repair=regenerate --update-scripts ../utils"));
    assert_eq!(findings(&report, "generated.c"), ["review checks-regenerated 3"]);
    assert!(
        file(&report, "generated.c")["test"]["difference"]
            .as_str()
            .unwrap()
            .contains("+store i32 8")
    );
    assert!(tree.read("generated.c").ends_with("store i32 8\n"));
    assert_eq!(findings(&report, "sly.c"), ["review migration-breaks-test 3"]);
}
