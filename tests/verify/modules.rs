//! `--verify`. Where LLVM has to object, it is handed a module that was spoiled on the way.

use std::path::Path;

use crate::suite::*;
use crate::support::*;

/// An `opt` that is the real one, behind a `sed` program that sees only rewritten modules.
fn spoil(tree: &Tree, llvm: &str, program: &str) {
    let body = format!(
        "[ \"$1\" = --version ] && exec {llvm}/opt --version\nmodule=$(cat)\n\
         case $module in *'*'*) edit=;; *bitcast*) edit=$WITH_CASTS;; *) edit='{program}';; esac\n\
         printf '%s\\n' \"$module\" | sed \"$edit\" | {llvm}/opt \"$@\""
    );
    script(tree, "../bin/opt", &body);
}

#[test]
fn a_confirmed_phi_is_a_note_in_every_command() {
    let Some(llvm) = llvm() else { return };
    let mir = format!("--- |\n  {}\n...\n", PHI.replace('\n', "\n  "));
    let tree = Tree::new(&[("a.ll", PHI), ("b.mir", &mir)]);
    // The cache must not answer for LLVM.
    tree.run("diff").exits(1);
    for command in ["check", "diff", "apply"] {
        let report = tree.report(&format!("{command} --verify --llvm-bin {llvm}"));
        assert_eq!(findings(&report, "a.ll"), ["note phi-cast-dropped 6"]);
        assert_eq!(report["summary"]["needs_review"], 0);
    }
    assert!(tree.read("a.ll").contains("phi ptr [ %p, %entry ]"));
}

#[test]
fn a_module_that_was_invalid_is_not_our_failure() {
    let Some(llvm) = llvm() else { return };
    let tree = Tree::new(&[("a.ll", "define void @f(i8* %p) {\n  ret i8* %p\n}\n")]);
    let report = tree.report(&format!("apply --verify --llvm-bin {llvm}"));
    assert_eq!(findings(&report, "a.ll"), ["note module-not-verified 1"]);
    assert!(tree.read("a.ll").contains("ret ptr %p"));
}

#[test]
fn a_rewrite_that_fails_is_tried_with_its_casts() {
    let Some(llvm) = llvm() else { return };
    let tree = Tree::new(&[("a.ll", CAST)]);
    spoil(&tree, &llvm, "s/ret i32/ret i64/");
    let report = tree.report("apply --verify --llvm-bin ../bin");
    assert_eq!(findings(&report, "a.ll"), ["note casts-needed 4"]);
    assert!(tree.read("a.ll").contains("bitcast ptr %p to ptr"));
}

#[test]
fn a_rewrite_that_fails_either_way_leaves_the_original() {
    let Some(llvm) = llvm() else { return };
    let debug_info = "s/^}/}\\n!llvm.dbg.cu = !{!0}\\n!llvm.module.flags = !{!0}\\n\
                      !0 = !{i32 2, !\"Debug Info Version\", i32 3}/";
    for (program, finding, message) in [
        ("s/ret i32/ret i64/", "module-rejected 4", "defined with type 'i32' but expected 'i64'"),
        ("s/load i32/load volatile i32/", "program-changed 1", "load volatile"),
        // LLVM only warns of this, and exits with 0.
        (debug_info, "module-rejected 1", "invalid compile unit"),
    ] {
        let tree = Tree::new(&[("a.ll", CAST)]);
        spoil(&tree, &llvm, program);
        let mut apply = tree.irmigrate("apply --verify --llvm-bin ../bin --report ../report.json");
        finish(apply.env("WITH_CASTS", program)).exits(1).prints(message);
        assert_eq!(findings(&tree.json("../report.json"), "a.ll"), [format!("review {finding}")]);
        assert_eq!(tree.read("a.ll"), CAST);
    }
}

#[test]
fn a_pass_that_changes_the_program_need_only_give_a_valid_module() {
    let Some(llvm) = llvm() else { return };
    let module = "@g = global i8 0\ndefine i64 @f() {\n  ret i64 ptrtoint (i8* @g to i64)\n}\n";
    let tree = Tree::new(&[("a.ll", module)]);
    tree.run(&format!("apply --passes break-constant-expr --verify --llvm-bin {llvm}")).exits(0);
    assert!(tree.read("a.ll").contains("= ptrtoint i8* @g to i64"));
}

#[test]
fn an_upgrade_is_judged_by_the_new_release_and_the_original_by_the_old() {
    let Some(old) = llvm() else { return };
    let new = old.replace("15", "22");
    if !available("LLVM 22", new != old && Path::new(&new).exists()) {
        return;
    }
    let sound = "@g = global i8 0\ndefine i64 @f() {\n  ret i64 mul (i64 ptrtoint (i8* @g to i64), i64 3)\n}\n";
    let invalid = "define void @f(i8* %p) {\n  ret i8* %p\n}\n";
    let tree = Tree::new(&[("sound.ll", sound), ("invalid.ll", invalid)]);
    let upgrade = format!("check --to 22 --verify --llvm-bin {new}");
    let report = tree.report(&upgrade);
    assert_eq!(file(&report, "sound.ll")["needs_review"], false);
    assert_eq!(findings(&report, "invalid.ll"), ["review module-still-rejected 2"]);
    let report = tree.report(&format!("{upgrade} --old-llvm-bin {old}"));
    assert_eq!(findings(&report, "invalid.ll"), ["note module-not-verified 1"]);
    tree.run(&format!("check --to 22 --verify --llvm-bin {old}"))
        .exits(2)
        .complains("LLVM 15 cannot");
}
