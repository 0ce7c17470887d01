//! lit is the judge: of what the tests are, and of which are red.

use std::path::Path;

use serde_json::json;

use crate::before::STALE;
use crate::suite::*;
use crate::support::*;

fn configure(tree: &Tree, lines: &str) {
    tree.write("lit.cfg.py", tree.read("lit.cfg.py") + lines + "\n");
}

#[test]
fn only_a_baseline_excuses_a_red_test() {
    let red = format!("{PASSING}; CHECK: absent\n; irmigrate: accept-file test-fails\n");
    let Some((tree, lit)) = suite(&[("green.ll", PASSING), ("red.ll", &red)]) else { return };
    tree.run(&format!("apply {lit} --report ../known.json")).exits(1).prints("1 already failing");
    tree.run(&format!("test {lit}")).exits(1).prints("1 already failing");
    tree.run(&format!("test red.ll {lit} --baseline ../known.json")).exits(0);
    tree.write("green.ll", red);
    tree.run(&format!("test {lit} --baseline ../known.json")).exits(1);
}

#[test]
fn old_tools_that_do_not_take_effect_prove_no_earlier_failure() {
    let files = [("green.ll", PASSING), ("red.ll", "; RUN: opt --no-such-flag\n")];
    let Some((tree, lit)) = suite(&files) else { return };
    configure(&tree, &format!("config.environment['PATH'] = '{}'", llvm().unwrap()));
    script(&tree, "../old/opt", "exit 0");
    let test = tree.run(&format!("test {lit} --old-llvm-bin ../old"));
    test.exits(1).prints("1 newly failing").complains("the same programs");
}

#[test]
fn a_file_in_two_suites_is_red_if_it_fails_in_either() {
    let Some((tree, _)) = suite(&[("a.ll", "; RUN: %program\n")]) else { return };
    for program in ["true", "false"] {
        let site = format!(
            "lit_config.load_config(config, {0:?} + '/lit.cfg.py')\nconfig.test_source_root = {0:?}\n\
             config.name = '{program}'\nconfig.substitutions.append(('%program', '{program}'))\n",
            tree.root
        );
        tree.write(format!("../{program}/lit.site.cfg.py"), site);
    }
    tree.shell("irmigrate test --lit 'lit ../true -j1'").exits(0);
    tree.shell("irmigrate test --lit 'lit ../true ../false' --report ../report.json").exits(1);
    assert_eq!(
        file(&tree.json("../report.json"), "a.ll")["test"]["failing"],
        json!(["false :: a.ll"])
    );
}

#[test]
fn shards_are_those_of_lit_and_its_report_tells_of_the_present_tests() {
    let files = [("a.ll", STALE), ("b.ll", "; RUN: false\n"), ("c.ll", PASSING)];
    let Some((tree, _)) = suite(&files) else { return };
    tree.run("apply");
    let shard = |number: u32, flags: &str| {
        let lit = format!("lit --order=lexical --num-shards=2 --run-shard={number} -o ../lit.json");
        tree.shell(&format!("irmigrate test {flags} --llvm-bin {} --lit '{lit}'", llvm().unwrap()))
    };
    let codes = || {
        let tests = tree.json("../lit.json")["tests"].as_array().unwrap().clone();
        let mut codes = Vec::from_iter(
            tests.iter().map(|it| format!("{} {}", it["name"], it["code"]).replace('"', "")),
        );
        codes.sort();
        codes
    };
    shard(2, "").exits(1).prints("0 passed, 1 newly failing");
    shard(1, "").exits(1).prints("1 passed, 1 newly failing");
    assert_eq!(codes(), ["suite :: a.ll FAIL", "suite :: c.ll PASS"]);
    shard(1, "--repair").exits(0);
    assert_eq!(codes(), ["suite :: a.ll PASS", "suite :: c.ll PASS"]);
}

#[test]
fn a_standalone_test_runs_when_it_is_named_or_edited() {
    let files =
        [("alone/a.ll", STALE), ("alone/b.ll", "; RUN: false\n"), ("green.ll", "; RUN: true\n")];
    let Some((tree, lit)) = suite(&files) else { return };
    tree.write("alone/lit.local.cfg", "config.standalone_tests = True\nconfig.suffixes = []\n");
    tree.run(&format!("test {lit}")).exits(0).prints("Tests: 1 passed, 0 newly");
    tree.run(&format!("test alone/b.ll {lit}")).exits(1);
    tree.run(&format!("apply {lit} --repair"))
        .exits(0)
        .prints("1 passed (1 after repair), 0 newly");
}

#[test]
fn an_input_is_found_through_a_substitution_an_include_or_no_mention_at_all() {
    let Some((tree, lit)) = suite(&[
        ("one/a.ll", "; RUN: grep -q i8 %runtime\n"),
        ("two/a.c", "// RUN: sh %S/../../cc %S\n#include \"../Inputs/header.ll\"\n"),
        ("three/a.ll", "; RUN: sh -c 'grep -q i8 $(dirname %s)/*/b.ll'\n"),
        ("four/a.ll", "; RUN: false\n"),
    ]) else {
        return;
    };
    for input in ["Inputs/runtime.ll", "Inputs/header.ll", "three/Inputs/b.ll"] {
        tree.write(input, TYPED);
    }
    tree.write("../cc", "grep -q i8 $1/../Inputs/header.ll");
    configure(&tree, "config.excludes = ['Inputs']");
    configure(
        &tree,
        "config.substitutions.append(('%runtime', os.path.dirname(__file__) + '/Inputs/runtime.ll'))",
    );
    let report = tree.report(&format!("apply {lit}"));
    assert_eq!(report["summary"]["tests"]["newly_failing"], 3);
    for name in ["one/a.ll", "two/a.c", "three/a.ll"] {
        // Only a test that has passed with the original inputs gets so far.
        assert_eq!(
            file(&report, name)["test"]["reason"],
            "a program fails, which no check can mend"
        );
    }
}

#[test]
fn every_run_line_is_mended_under_each_lit_and_shell_and_under_the_tests_own_name() {
    let Some(llvm) = llvm() else { return };
    let older = ["15", "19"].map(|it| llvm.replace("15", it) + "/../build/utils/lit/lit.py");
    let older = older.iter().filter(|lit| available(lit, Path::new(lit).exists()));
    for lit in older.map(|lit| format!("python3 {lit}")).chain(["lit".to_owned()]) {
        for is_external in ["False", "True"] {
            let test = STALE.replace(
                "; RUN: opt",
                "; RUN: export NAME=a.ll\n; RUN: echo '********************'\n; RUN: opt",
            );
            let again = "; RUN: sh -c 'basename %s | grep -x $NAME'\n; RUN: opt -S %s -o %t\n\
                         ; RUN: FileCheck %s --check-prefix=AGAIN --input-file %t\n; AGAIN: @f({{[i]8.}})\n";
            let Some((tree, _)) = suite(&[("a.ll", &(test + again))]) else { return };
            configure(&tree, &format!("config.test_format.execute_external = {is_external}"));
            configure(&tree, "config.environment['FILECHECK_OPTS'] = '--enable-var-scope --color'");
            let apply =
                tree.shell(&format!("irmigrate apply --repair --llvm-bin {llvm} --lit '{lit}'"));
            assert_eq!(apply.code, 0, "{lit}, {is_external}: {apply:?}");
            assert_eq!(tree.read("a.ll").matches(": @f(ptr)").count(), 2);
        }
    }
}

#[test]
fn failing_programs_are_grouped_by_their_reason() {
    let unverified = |name| {
        format!(
            "; RUN: opt -S %s\ndefine i8 @f() {{\n  %{name} = add i8 %{name}, 1\n  ret i8 0\n}}\n"
        )
    };
    let Some((tree, lit)) = suite(&[
        ("a.ll", &unverified("a")),
        ("b.ll", &unverified("b")),
        ("not.ll", "; RUN: not true\n"),
        ("later.ll", "; RUN: echo a | FileCheck %s\n; RUN: sh %S/../verify %s\n; CHECK: absent\n"),
    ]) else {
        return;
    };
    let diagnostics = "error: 'expected-error' diagnostics seen but not expected: \n  File $1 Line 3: unknown type\n1 error generated.";
    tree.write("../verify", format!("echo \"{diagnostics}\" >&2; exit 1"));
    (tree.run(&format!("test {lit} --verbose")).exits(1))
        .prints("`opt` failed: Only PHI nodes may reference their own value! (2 tests)")
        .prints("`true` succeeds, but the test expects it to fail (1 test)")
        .prints("diagnostics seen but not expected: unknown type (1 test)");
}
