//! Tools that are missing, crash, hang or flood. Scripts play them, so these tests need no LLVM.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use crate::suite::*;
use crate::support::*;

const TEST: &str = "; RUN: true\ndeclare void @f(i8*)\n";

/// Answers lit's questions about a suite of the `.ll` files in the current folder.
const LISTING: &str = r#"case $LIT_OPTS in *--show-tests*)
  [ $# = 0 ] && exit 2
  set -- *.ll
  printf '%s\n' '-- Test Suites --' "  suite - $# tests" "    Source Root: $PWD" "    Exec Root  : $PWD/.."
  echo '-- Available Tests --'
  printf '  suite :: %s\n' "$@"
  exit
esac
echo "-- Testing: $# tests, 1 workers --"
"#;

/// Passes each test in turn, but does as a test's name says.
const RUNNING: &str = r#"for test; do
  case $test in *crash*) kill -9 $$;; *hang*) sleep 600;; esac
  printf '%s\n' "PASS: suite :: ${test##*/} ($((done += 1)) of $#)" '********************'
done"#;

#[test]
fn bad_usage_and_missing_tools_fail_before_any_change() {
    let tree = Tree::new(&[("a.ll", TEST)]);
    script(&tree, "../lit", &[LISTING, RUNNING].concat());
    for (line, complaint) in [
        ("apply --verify --llvm-bin nowhere", "--llvm-bin DIR"),
        ("apply --lit ./nowhere", "--lit COMMAND"),
        ("apply --lit false", "--lit COMMAND"),
        ("apply --lit ../lit --old-lit ./nowhere", "--old-lit"),
        ("apply --lit ../lit --repair=regenerate", "--update-scripts"),
        ("apply --lit ../lit --repair=regenerate --update-scripts nowhere", "cannot read nowhere"),
        ("apply --repair", "--lit"),
        ("apply --llvm-bin somewhere", "only with --verify or --lit"),
        ("check --lit ../lit", "belongs to `apply`"),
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
fn a_lit_that_misbehaves_costs_one_test() {
    let names = ["a.ll", "crash.ll", "d.ll", "e.ll", "hang.ll"];
    let tree = Tree::new(&names.map(|name| (name, TEST)));
    script(&tree, "../lit", &[LISTING, RUNNING].concat());
    let report = tree.report("apply --lit ../lit --tool-timeout 2");
    assert_eq!(report["summary"]["tests"]["passed"], 3);
    for name in ["crash.ll", "hang.ll"] {
        assert_eq!(findings(&report, name), ["review tool-failed 1"]);
    }
}

#[test]
fn an_interrupt_ends_the_children_and_leaves_the_migrated_file() {
    let tree = Tree::new(&[("a.ll", TEST)]);
    // It fails the migrated test, and hangs on the original with a child that holds a pipe.
    let lit = r#"grep -q ptr "$1" && exec echo "FAIL: suite :: a.ll (1 of 1)"
sleep 600 > ../alive &
wait"#;
    script(&tree, "../lit", &[LISTING, lit].concat());
    tree.shell("mkfifo ../alive").exits(0);
    let mut apply = tree.irmigrate("apply --lit ../lit").stdout(Stdio::null()).spawn().unwrap();
    let mut alive = std::fs::File::open(tree.path("../alive")).unwrap();
    assert_eq!(tree.read("a.ll"), TEST);

    tree.shell(&format!("kill {}", apply.id())).exits(0);
    assert_eq!(apply.wait().unwrap().code(), Some(130));
    assert_eq!(tree.read("a.ll"), TEST.replace("i8*", "ptr"));
    let (sender, ended) = std::sync::mpsc::channel();
    thread::spawn(move || sender.send(std::io::copy(&mut alive, &mut std::io::sink())));
    ended.recv_timeout(Duration::from_secs(60)).expect("the child has ended").unwrap();
}

#[test]
fn the_stand_in_of_a_killed_run_is_no_test_and_is_removed() {
    let tree = Tree::new(&[("a.ll", TEST), ("irmigrate-12345678.partial.a.ll", TEST)]);
    assert_eq!(tree.report("apply")["summary"]["scanned"], 1);
    assert_eq!(listing(&tree), ["a.ll"]);
}
