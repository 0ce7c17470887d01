//! Which tests run, with which lit, and what a run that proves nothing says.

use std::path::Path;

use serde_json::json;

use crate::suite::*;
use crate::support::*;

#[test]
fn an_upgrade_runs_every_test_and_a_green_unedited_one_once() {
    let Some((tree, lit)) = suite(&[
        ("counted.ll", "; RUN: echo ran >> %S/../count\n"),
        ("excluded.ll", "; RUN: %release\n"),
        ("irmigrate.toml", "exclude = ['excluded.ll']\n"),
        ("ours.toml", "include = ['llvm-15']\n"),
    ]) else {
        return;
    };
    let substitution =
        "config.substitutions.append(('%release', lit_config.params.get('old', 'false')))\n";
    tree.write("lit.cfg.py", tree.read("lit.cfg.py") + substitution);
    tree.run(&format!("apply {lit}")).exits(0).complains("no test has run");
    tree.run(&format!("apply -m ours.toml {lit}"))
        .exits(1)
        .prints("1 passed, 1 newly failing, 0 already failing")
        .complains("--old-lit");
    tree.shell(&format!("irmigrate apply {lit} --old-lit 'lit -Dold=true'"))
        .exits(1)
        .prints("1 passed, 1 newly failing");
    assert_eq!(tree.read("../count"), "ran\nran\n");
}

#[test]
fn a_reader_in_another_folder_is_affected() {
    let Some((tree, lit)) = suite(&[
        ("a/Inputs/shared.ll", TYPED),
        ("b/reader.ll", "; RUN: grep -F 'i8' %S/../a/Inputs/shared.ll\n"),
        ("b/other.ll", "; RUN: false\n"),
    ]) else {
        return;
    };
    let report = tree.report(&format!("apply a {lit}"));
    assert_eq!(file(&report, "b/reader.ll")["test"]["verdict"], "newly-failing");
    assert_eq!(report["files"].as_array().unwrap().len(), 2);
}

#[test]
fn a_run_that_proves_nothing_says_so() {
    let Some((tree, lit)) = suite(&[("a.ll", &PASSING.replace("opt", "unbuilt-opt"))]) else {
        return;
    };
    tree.run(&format!("apply {lit}")).exits(1).complains("proves nothing");
    tree.write("a.ll", format!("; XFAIL: *\n{}", tree.read("a.ll")));
    tree.run(&format!("test {lit}")).exits(0);

    tree.write("a.ll", PASSING);
    tree.write("lit.cfg.py", "lit_config.fatal('build me first')\n");
    tree.run(&format!("apply {lit}")).exits(2).complains("build me first");
    std::fs::remove_file(tree.path("lit.cfg.py")).unwrap();
    tree.run(&format!("apply {lit}")).exits(2).complains("unable to find test suite");
    assert_eq!(tree.read("a.ll"), PASSING);
}

#[test]
fn merged_reports_prove_something_if_one_of_them_does() {
    let unbuilt = PASSING.replace("opt", "unbuilt-opt");
    let Some((tree, lit)) = suite(&[("a.ll", &unbuilt), ("b.ll", PASSING)]) else { return };
    tree.run(&format!("test a.ll {lit} --report ../a.json")).exits(1);
    tree.run(&format!("test b.ll {lit} --report ../b.json")).exits(0);
    assert_eq!(tree.report("report ../a.json")["proves_nothing"], true);
    assert_ne!(tree.report("report ../a.json ../b.json")["proves_nothing"], true);
}

#[test]
fn the_words_of_a_failing_tool_are_quoted_wherever_they_go() {
    let Some((tree, lit)) = suite(&[
        ("apart.ll", "; RUN: %S/../crash | FileCheck %s\n; CHECK: fine\n"),
        ("merged.ll", "; RUN: %S/../crash 2>&1 | FileCheck %s\n; CHECK: fine\n"),
    ]) else {
        return;
    };
    script(&tree, "../crash", "echo 'LLVM ERROR: out of luck' >&2; exit 3");
    let report = tree.report(&format!("test {lit}"));
    for name in ["apart.ll", "merged.ll"] {
        assert_eq!(
            file(&report, name)["findings"][0]["message"],
            "`crash` failed: LLVM ERROR: out of luck"
        );
    }
}

#[test]
fn the_lit_of_each_release_works_however_quiet_it_is_told_to_be() {
    let Some((tree, _)) =
        suite(&[("green.ll", PASSING), ("red.ll", &format!("{PASSING}; CHECK: absent\n"))])
    else {
        return;
    };
    let llvm = llvm().unwrap();
    let mut commands = vec!["lit -q".to_owned(), "lit -s".to_owned()];
    for (release, flag) in [("15", "-q"), ("16", "-sv"), ("19", "-v")] {
        let lit = llvm.replace("15", release) + "/../build/utils/lit/lit.py";
        if available(&format!("the lit of LLVM {release}"), Path::new(&lit).exists()) {
            script(&tree, "../quiet", &format!("exec python3 {lit} -q \"$@\""));
            commands.push(format!("python3 {lit} {flag}"));
        }
    }
    commands.extend(tree.path("../quiet").exists().then(|| "../quiet".to_owned()));
    for command in commands {
        let test = format!("irmigrate test --llvm-bin {llvm} --lit '{command}'");
        tree.shell(&test).exits(1).prints("1 passed, 1 newly failing").prints("red.ll:4");
    }
}

const PROJECT_FILE: &str = "\
cmake_minimum_required(VERSION 3.20)
project(gadget NONE)
configure_file(test/lit.site.cfg.py.in test/lit.site.cfg.py @ONLY)
";

const SITE_CONFIGURATION: &str = "\
config.tools = '@TOOLS@'
config.test_exec_root = '@CMAKE_BINARY_DIR@/test'
lit_config.load_config(config, '@CMAKE_SOURCE_DIR@/test/lit.cfg.py')
";

const SOURCE_CONFIGURATION: &str = "\
import lit.formats, os
config.name = 'gadget'
config.test_format = lit.formats.ShTest()
config.suffixes = ['.ll']
config.test_source_root = os.path.dirname(__file__)
config.environment['PATH'] = config.tools + os.pathsep + os.defpath
";

#[test]
fn a_cmake_build_folder_is_tested_and_its_records_stay_true() {
    let Some(llvm) = llvm().filter(|_| has(&["cmake", "--version"]) && has(&["lit", "--version"]))
    else {
        return;
    };
    // Its first RUN line fails, and the second has to run all the same.
    let twice = "; RUN: opt -S %s | tee %t | FileCheck %s\n; RUN: FileCheck %s < %t\n; CHECK: @f({{[i]8}}\ndeclare void @f(i8*)\n";
    let tree = Tree::new(&[
        ("CMakeLists.txt", PROJECT_FILE),
        ("test/lit.site.cfg.py.in", SITE_CONFIGURATION),
        ("test/lit.cfg.py", SOURCE_CONFIGURATION),
        ("test/deep/green (1).ll", "; RUN: true\ndeclare void @f(i8*)\n"),
        ("test/red.ll", twice),
        ("test/untouched.ll", "; RUN: false\n"),
    ]);
    tree.shell(&format!("cmake -B ../build -DTOOLS={llvm}")).exits(0);
    tree.shell("irmigrate apply --lit 'lit -s ../build/test' --report ../report.json").exits(1);
    let counts = json!({"passed": 1, "repaired": 0, "accepted": 0, "newly_failing": 1, "already_failing": 0, "not_run": 0});
    assert_eq!(tree.json("../report.json")["summary"]["tests"], counts);
    tree.shell("lit --filter-failed ../build/test")
        .exits(1)
        .prints("Testing: 1 of 3")
        .prints("FAIL: gadget :: red.ll");
    tree.shell("irmigrate test --failed --repair --lit 'lit ../build/test'")
        .exits(0)
        .prints("1 passed (1 after repair)");
    tree.shell("lit --filter-failed ../build/test").exits(2).complains("did not match any tests");
}
