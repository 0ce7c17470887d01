//! Suites that several releases of LLVM run.

use std::path::Path;

use crate::support::*;

/// The `opt` on the `PATH` gives the release.
const LIT_CONFIGURATION: &str = "\
import lit.formats, os, re, shutil
config.name = 'suite'
config.test_format = lit.formats.ShTest()
config.suffixes = ['.ll']
config.test_exec_root = os.path.join(os.path.dirname(__file__), '..', 'output')
release = int(re.search(r'llvm-(\\d+)', shutil.which('opt'))[1])
";

const FEATURES: &str =
    "config.available_features.update(f'LLVM_{it}_0+' for it in range(16, release + 1))\n";

/// LLVM 21 spells the attribute in another way.
const SPELLING: &str = "\
; RUN: opt -S -passes=function-attrs %s | FileCheck %s
; CHECK: define i32 @peek(ptr nocapture readonly %p)
define i32 @peek(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
";

/// One instruction gains a flag in LLVM 19, and another in 22.
const FLAGS: &str = "\
; RUN: opt -S -passes=instcombine %s | FileCheck %s
; CHECK-LABEL: @odd(
; CHECK-NEXT: [[EVEN:%.*]] = shl i32 %x, 1
; CHECK-NEXT: [[ODD:%.*]] = or i32 [[EVEN]], 1
; CHECK-NEXT: ret i32 [[ODD]]
define i32 @odd(i32 %x) {
  %even = shl i32 %x, 1
  %odd = add i32 %even, 1
  ret i32 %odd
}
; CHECK-LABEL: @second(
; CHECK-NEXT: [[AT:%.*]] = getelementptr inbounds i8, ptr %p, i64 1
; CHECK-NEXT: ret ptr [[AT]]
define ptr @second(ptr %p) {
  %at = getelementptr inbounds i8, ptr %p, i64 1
  ret ptr %at
}
";

/// LLVM 19 has other code for the first function, and 22 for the second.
const CODE: &str = "\
; RUN: opt -S -passes=instcombine %s | FileCheck %s
; CHECK-LABEL: @field(
; CHECK-NEXT: [[AT:%.*]] = getelementptr { i32, i32, i32 }, ptr %p, i64 0, i32 2
; CHECK-NEXT: ret ptr [[AT]]
define ptr @field(ptr %p) {
  %at = getelementptr { i32, i32, i32 }, ptr %p, i64 0, i32 2
  ret ptr %at
}
; CHECK-LABEL: @order(
; CHECK: [[BELOW:%.*]] = icmp slt i32 %a, %b
; CHECK: [[OTHER:%.*]] = icmp ne i32 %a, %b
; CHECK: [[WIDE:%.*]] = zext i1 [[OTHER]] to i32
; CHECK: [[R:%.*]] = select i1 [[BELOW]], i32 -1, i32 [[WIDE]]
; CHECK: ret i32 [[R]]
define i32 @order(i32 %a, i32 %b) {
  %below = icmp slt i32 %a, %b
  %other = icmp ne i32 %a, %b
  %wide = zext i1 %other to i32
  %r = select i1 %below, i32 -1, i32 %wide
  ret i32 %r
}
";

fn bin(release: u32) -> String {
    format!("/usr/lib/llvm-{release}/bin")
}

fn suite(files: &[(&str, &str)], features: &str) -> Option<Tree> {
    let is_installed = |release| Path::new(&bin(release)).join("FileCheck").exists();
    if !available("LLVM 16, 19 and 22", [16, 19, 22].into_iter().all(is_installed))
        || !has(&["lit", "--version"])
    {
        return None;
    }
    let tree = Tree::new(files);
    tree.write("lit.cfg.py", [LIT_CONFIGURATION, features].concat());
    Some(tree)
}

fn tools(old: u32, new: u32) -> String {
    format!("--lit lit --llvm-bin {} --old-llvm-bin {}", bin(new), bin(old))
}

#[track_caller]
fn assert_green(tree: &Tree, releases: &[u32]) {
    for &release in releases {
        tree.shell(&format!("PATH={}:$PATH lit -v .", bin(release))).exits(0);
    }
}

#[test]
fn three_releases_stay_green_and_end_like_a_direct_upgrade() {
    let files = [("code.ll", CODE), ("flags.ll", FLAGS), ("spelling.ll", SPELLING)];
    let Some((stepwise, direct)) = suite(&files, FEATURES).zip(suite(&files, FEATURES)) else {
        return;
    };
    for (old, new) in [(16, 19), (19, 22)] {
        stepwise
            .run(&format!("apply --to {new} --keep-working-on 16 --repair {}", tools(old, new)))
            .exits(1);
        stepwise.run(&format!("accept code.ll flags.ll {}", tools(old, new))).exits(0);
    }
    assert_green(&stepwise, &[16, 19, 22]);
    let (code, flags) = (stepwise.read("code.ll"), stepwise.read("flags.ll"));
    assert!(code.contains("%if LLVM_22_0+") && code.contains("%if LLVM_19_0+"), "{code}");
    assert!(flags.contains("or {{(disjoint )?}}i32") && !flags.contains("%if"), "{flags}");

    stepwise.run("apply --passes accept-only-new --set accept-only-new.release=19").exits(0);
    assert_green(&stepwise, &[19, 22]);
    stepwise.run("apply --passes accept-only-new --set accept-only-new.release=22").exits(0);
    direct.run(&format!("apply --to 22 --repair {}", tools(16, 22))).exits(1);
    direct.run(&format!("accept code.ll flags.ll {}", tools(16, 22))).exits(0);
    for (name, _) in files {
        // Only the direct upgrade knows that the RUN lines are older than LLVM 18.
        let [left, right] = [&stepwise, &direct]
            .map(|it| it.read(name).replace("'instcombine<no-verify-fixpoint>'", "instcombine"));
        assert_eq!(left, right);
    }
}

#[test]
fn a_missing_feature_is_named_and_nothing_is_written_without_it() {
    let order = format!(
        "{}{}",
        &CODE[..CODE.find("; CHECK").unwrap()],
        &CODE[CODE.rfind("; CHECK-LABEL").unwrap()..]
    );
    let Some(tree) = suite(&[("a.ll", &order)], "") else { return };
    let (advice, tools) = ("config.available_features.add(\"llvm-22-plus\")", tools(19, 22));
    tree.run(&format!("apply --to 22 --keep-working-on 19 {tools}")).exits(1).complains(advice);
    tree.run(&format!("accept a.ll {tools}")).exits(1).complains(advice);
    assert_eq!(tree.read("a.ll"), order);

    // A feature that the kept release has too gives it the new checks.
    tree.write("lit.cfg.py", format!("{LIT_CONFIGURATION}{advice}\n"));
    tree.run(&format!("accept a.ll {tools}")).exits(1).complains("LLVM 19 is to stay green");
    assert_eq!(tree.read("a.ll"), order);

    tree.write("lit.cfg.py", format!("{LIT_CONFIGURATION}if release >= 22: {advice}\n"));
    tree.run(&format!("accept a.ll {tools}")).exits(0);
    assert_green(&tree, &[19, 22]);
}

#[test]
fn a_test_that_fails_only_under_the_kept_release_is_red() {
    let Some(tree) = suite(&[("a.ll", SPELLING)], FEATURES) else { return };
    tree.run(&format!("apply --to 22 --keep-working-on 19 {}", tools(19, 22))).exits(0);
    tree.write("a.ll", SPELLING.replace("nocapture readonly", "readonly captures(none)"));
    tree.run(&format!("test {} --report ../report.json", tools(19, 22))).exits(1);
    assert_eq!(
        crate::suite::findings(&tree.json("../report.json"), "a.ll"),
        ["review test-fails-on-kept-release 2"]
    );
}

#[test]
fn an_expected_failure_spares_the_kept_release() {
    let Some(tree) = suite(&[("a.ll", &FLAGS.replace("or i32", "or disjoint i32"))], FEATURES)
    else {
        return;
    };
    tree.run(&format!("apply --to 22 --keep-working-on 19 {}", tools(19, 22))).exits(1);
    tree.write("../decisions.json", r#"{"version": 1, "xfail": {"a.ll": "later"}}"#);
    tree.run(&format!("accept --decisions ../decisions.json {}", tools(19, 22))).exits(0);
    assert!(tree.read("a.ll").contains("; XFAIL: LLVM_22_0+\n"));
    assert_green(&tree, &[19, 22]);
}
