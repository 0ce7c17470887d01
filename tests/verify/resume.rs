//! A run that is stopped anywhere, and run again, ends as an unbroken one.

use std::collections::BTreeMap;
use std::{fs, thread};

use serde_json::Value;

use crate::suite::*;
use crate::support::*;

/// Counts its calls, and at the one that `../stop` names it signals the run and dies.
pub const TICK: &str = r#"cd "${0%/*}/.." || exit
echo "$1" >> ticks
read -r at signal pid < stop || exit 0
[ "$(wc -l < ticks)" = "$at" ] || exit 0
kill "-$signal" "$pid"
kill -KILL 0"#;

const MODULE: &str = "declare void @f(i8*)\n";

/// Tests of every fate, whose RUN lines tick, with an `opt` that ticks before it verifies a module.
fn scene() -> Option<(Tree, String)> {
    let (tree, _) = suite(&[])?;
    let llvm = llvm()?;
    script(&tree, "../bin/tick", TICK);
    script(
        &tree,
        "../bin/opt",
        &format!(
            "[ \"$*\" = '-S -o -' ] || [ $1 = -opaque-pointers ] && ${{0%/*}}/tick opt\nexec {llvm}/opt \"$@\""
        ),
    );
    std::os::unix::fs::symlink(format!("{llvm}/FileCheck"), tree.path("../bin/FileCheck")).unwrap();
    // `opt` would print the path of its input, whose random folder may have `i8` in its name.
    let run = "; RUN: tick %s\n; RUN: opt -S < %s | FileCheck %s\n";
    for (name, text) in [
        ("a-green.ll", format!("{run}; CHECK-NOT: alloca i8*\n; CHECK: @f(i8*)\n{MODULE}")),
        ("b-stale.ll", format!("{run}{run}; CHECK: @f({{{{[i]8.}}}})\n{MODULE}")),
        ("c-broken.ll", format!("{run}; RUN: opt -S < %s | grep -q '[i]8'\n; CHECK: @f\n{MODULE}")),
        ("d-red.ll", format!("{run}; CHECK: absent\n{MODULE}")),
        ("e-reader.ll", "; RUN: tick %s && grep -q i8 %S/Inputs/a.ll\n".to_owned()),
        ("Inputs/a.ll", MODULE.to_owned()),
    ] {
        tree.write(name, text);
    }
    Some((tree, "apply -j1 --verify --llvm-bin ../bin --lit 'lit -j1 --order=lexical' --repair --report ../report.json --patch-dir ../undo".to_owned()))
}

/// The tests, the patches and the report.
fn state(tree: &Tree) -> (BTreeMap<String, String>, Value) {
    let names = tree.shell("find . ../undo -type f -not -path '*/.irmigrate/*'").stdout;
    (
        names.lines().map(|name| (name.to_owned(), tree.read(name))).collect(),
        tree.json("../report.json"),
    )
}

fn tests_run(tree: &Tree) -> usize {
    tree.read("../ticks").lines().filter(|line| *line != "opt").count()
}

#[test]
fn twenty_stops_end_like_no_stop() {
    let Some((unbroken, apply)) = scene() else { return };
    unbroken
        .shell(&format!("irmigrate {apply}"))
        .exits(1)
        .prints("4 passed (3 after repair), 0 newly failing, 2 already failing");
    let (expected, points) = (state(&unbroken), unbroken.read("../ticks").lines().count());
    assert!(points >= 20, "only {points} points");
    let stop_at = |point: usize| {
        let (tree, _) = scene().unwrap();
        let signal = ["KILL", "INT", "TERM"][point % 3];
        let stopped =
            tree.shell(&format!("echo {point} {signal} $$ > ../stop; exec irmigrate {apply}"));
        assert_eq!(stopped.code, if signal == "KILL" { -1 } else { 130 }, "{point}: {stopped:?}");
        fs::remove_file(tree.path("../stop")).unwrap();
        tree.shell(&format!("irmigrate {apply}")).exits(1);
        assert_eq!(state(&tree), expected, "stopped at {point} by {signal}");
        // Only the test that was running, of up to two ticks, and one whose result was on its way.
        assert!(tests_run(&tree) <= tests_run(&unbroken) + 4, "{point}: {}", tree.read("../ticks"));
    };
    thread::scope(|scope| {
        for half in [0..10, 10..20] {
            scope.spawn(|| half.for_each(|step| stop_at(1 + step * (points - 1) / 19)));
        }
    });
}

#[test]
fn a_stopped_run_reuses_no_result_once_a_program_an_input_or_the_configuration_has_changed() {
    for change in [
        "echo 'exit 1' >> ../bin/cc",
        "echo 'exit 1' > ../included",
        "echo 'config.environment[\"CODE\"] = \"1\"' >> lit.cfg.py",
    ] {
        let files = [("a.ll", "; RUN: cc %S/../included\n"), ("z.ll", "; RUN: tick %s\n")];
        let Some((tree, _)) = suite(&files) else { return };
        script(&tree, "../bin/tick", TICK);
        script(&tree, "../bin/cc", "sh $1 && [ -z \"$CODE\" ] || exit");
        tree.write("../included", "");
        let test = "irmigrate test --llvm-bin ../bin --lit 'lit -j1 --order=lexical'";
        tree.shell(&format!("echo 1 TERM $$ > ../stop; exec {test}")).exits(130);
        tree.shell(&format!("{change}; {test}")).exits(1).prints("1 passed, 1 newly failing");
    }
}
