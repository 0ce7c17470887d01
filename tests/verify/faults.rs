//! Tools that are missing, crash, hang or flood.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use crate::suite::*;
use crate::support::*;

const TEST: &str = "; RUN: true\ndeclare void @f(i8*)\n";

#[test]
fn bad_usage_and_missing_tools_fail_before_any_change() {
    let Some((tree, _)) = suite(&[("a.ll", TEST)]) else { return };
    for (line, complaint) in [
        ("apply --verify --llvm-bin nowhere", "--llvm-bin DIR"),
        ("apply --lit ./nowhere", "--lit COMMAND"),
        ("apply --lit false", "--lit COMMAND"),
        ("apply --lit lit --old-lit ./nowhere", "--old-lit"),
        ("apply --lit lit --repair=regenerate", "--update-scripts"),
        ("apply --lit lit --repair=regenerate --update-scripts nowhere", "cannot read nowhere"),
        ("apply --lit lit --old-llvm-bin ..", "there is no program in"),
        ("apply --repair", "--lit"),
        ("apply --llvm-bin somewhere", "only with --verify or --lit"),
        ("check --lit lit", "belongs to `apply`"),
    ] {
        tree.run(line).exits(2).complains(complaint);
    }
    // Only a flag runs what a tree holds.
    tree.write("irmigrate.toml", "lit = \"../lit\"\n");
    tree.run("apply").exits(2);
    assert_eq!(tree.read("a.ll"), TEST);
}

#[test]
fn an_opt_that_misbehaves_costs_one_file() {
    let tree = Tree::new(&[]);
    let opt = "[ \"$1\" = --version ] && exec echo LLVM version 17.0.1\n\
               case $(cat) in *crash*ptr*) kill -ABRT $$;; *hang*) sleep 600;; *flood*) yes;; esac";
    script(&tree, "../bin/opt", opt);
    for name in ["crash", "flood", "hang", "sound"] {
        tree.write(format!("{name}.ll"), format!("declare void @{name}(i8*)\n"));
    }
    let report = tree.report("apply --verify --llvm-bin ../bin --tool-timeout 3");
    for name in ["crash.ll", "flood.ll", "hang.ll"] {
        assert_eq!(findings(&report, name), ["review tool-failed 1"]);
    }
    assert_eq!(report["summary"]["needs_review"], 3);
}

#[test]
fn a_lit_that_crashes_or_hangs_costs_one_test() {
    let Some((tree, _)) = suite(&["a.ll", "d.ll", "e.ll"].map(|name| (name, TEST))) else { return };
    tree.write("crash.ll", "; RUN: sh -c 'kill -KILL 0'\n");
    tree.write("hang.ll", "; RUN: sleep 600\n");
    tree.shell("irmigrate test --lit 'lit -j2' --tool-timeout 8 --report ../report.json").exits(1);
    let report = tree.json("../report.json");
    assert_eq!(report["summary"]["tests"]["passed"], 3);
    for name in ["crash.ll", "hang.ll"] {
        assert_eq!(findings(&report, name), ["review tool-failed 1"]);
    }
}

#[test]
fn a_run_bars_other_commands_moves_no_file_and_takes_its_tests_with_it() {
    ["TERM", "KILL"].into_iter().for_each(stop_while_the_original_runs);
}

fn stop_while_the_original_runs(signal: &str) {
    // It fails once it is migrated, and hangs as it was, with a child that holds a pipe.
    let test =
        "; RUN: grep -q '[i]8' %s\n; RUN: sh -c 'sleep 600 > %S/../alive'\ndeclare void @f(i8*)\n";
    let Some((tree, _)) = suite(&[("a.ll", test)]) else { return };
    tree.shell("mkfifo ../alive").exits(0);
    let mut apply = tree.irmigrate("apply --lit lit").stdout(Stdio::null()).spawn().unwrap();
    let mut alive = std::fs::File::open(tree.path("../alive")).unwrap();
    assert_eq!(tree.read("a.ll"), test.replace("i8*", "ptr"));
    for second in ["test --lit lit", "apply", "undo"] {
        tree.run(second).exits(2).complains("another irmigrate");
    }

    tree.shell(&format!("kill -{signal} {}", apply.id())).exits(0);
    assert_eq!(apply.wait().unwrap().code(), (signal == "TERM").then_some(130));
    let (sender, ended) = std::sync::mpsc::channel();
    thread::spawn(move || sender.send(std::io::copy(&mut alive, &mut std::io::sink())));
    ended.recv_timeout(Duration::from_secs(60)).expect("the child has ended").unwrap();
}

#[test]
fn the_copy_that_a_killed_run_of_the_last_release_left_is_no_test_and_is_removed() {
    let tree = Tree::new(&[("a.ll", TEST), ("irmigrate-12345678.partial.a.ll", TEST)]);
    assert_eq!(tree.report("apply")["summary"]["scanned"], 1);
    assert_eq!(listing(&tree), ["a.ll"]);
}
