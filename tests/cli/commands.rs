//! What each command prints, and how it exits.

use std::fs::File;

use crate::support::*;

#[test]
fn previews_write_nothing_and_apply_settles_the_tree() {
    let tree = Tree::new(&[("a.ll", TYPED), ("b.ll", OPAQUE), ("notes.txt", TYPED)]);
    tree.run("check")
        .exits(1)
        .prints("Would change:\n  a.ll\n")
        .prints("2 files scanned: 1 would change");
    let diff = tree.run("diff").exits(0).complains("1 would change");
    assert_eq!(
        diff.stdout,
        format!(
            "diff --git a/a.ll b/a.ll\n--- a/a.ll\n+++ b/a.ll\n@@ -1,1 +1,1 @@\n-{TYPED}+{OPAQUE}"
        )
    );
    assert_eq!(tree.read("a.ll"), TYPED);
    tree.run("apply").exits(0).prints("1 changed");
    assert_eq!([tree.read("a.ll"), tree.read("notes.txt")], [OPAQUE, TYPED]);
    tree.run("check").exits(0);
}

#[test]
fn a_finding_reads_like_a_compilers_diagnostic() {
    let tree = Tree::new(&[("a.ll", PHI)]);
    let ran = tree.run("apply").exits(1).prints("review[phi-cast-dropped]: ").prints("--> a.ll:6:");
    let ran =
        ran.prints("6 |   %r = phi i32* [ %q, %entry ]").prints("= help: ").prints("now at line 5");
    ran.prints("Needs review:\n  phi-cast-dropped (1 file): ").prints("    a.ll:5\n");
}

#[test]
fn bad_usage_is_exit_2_and_changes_nothing() {
    let tree = Tree::new(&[("a.ll", TYPED), ("bad.json", "{}")]);
    for (arguments, cause) in [
        ("a.ll missing.ll", "missing.ll: No such file"),
        ("--passes drop-cast", "did you mean `drop-casts`?"),
        ("-m opaque", "did you mean `opaque-pointers`?"),
        ("-m mine.toml", "mine.toml: No such file"),
        ("-m opaque-pointers --passes drop-casts", "cannot be used with"),
        ("--to 3", "--to 3: the supported releases are 15 to "),
        ("--keep-working-on 3", "--keep-working-on 3: "),
        ("--to 16 --keep-working-on 19", "is newer than --to 16"),
        ("--from old", "expected a release"),
        ("--set drop-casts.keep-cast=true", "did you mean `keep-casts`?"),
        ("--set drop-casts.keep-casts=yes", "takes true or false"),
        ("--set scop=ir", "did you mean `scope`?"),
        ("--set scope", "expected PASS.OPTION=VALUE"),
        ("--report out.txt", "ends in .json"),
        ("--shard 0/2", "K from 1 to N"),
        ("--baseline bad.json", "bad.json: not a JSON report"),
        ("--config none.toml", "none.toml: No such file"),
        ("- a.ll", "beside other paths"),
        ("-j 0", "invalid value"),
    ] {
        tree.run(&format!("apply {arguments}")).exits(2).complains(cause);
        assert_eq!(tree.read("a.ll"), TYPED);
    }
}

#[test]
fn keep_bitcasts_and_force_reach_the_passes() {
    let tree = Tree::new(&[]);
    let kept = tree
        .filter("apply - --keep-bitcasts", CAST)
        .exits(0)
        .prints("bitcast ptr %p to ptr")
        .stdout;
    assert_eq!(tree.filter("apply - --set drop-casts.keep-casts=true", CAST).stdout, kept);
    assert_eq!(tree.filter("apply -", &kept).stdout, kept);
    assert!(!tree.filter("apply - --force", &kept).stdout.contains("bitcast"));
}

#[test]
fn standard_input_is_filtered_under_its_name() {
    let tree = Tree::new(&[("irmigrate.toml", "exclude = ['typed/']")]);
    assert_eq!(tree.filter("apply -", TYPED).exits(0).stdout, OPAQUE);
    assert_eq!(tree.filter("apply - --stdin-filename a.c", TYPED).stdout, TYPED);
    assert_eq!(
        tree.filter("apply - --stdin-filename typed/a.ll", TYPED).complains("excludes it").stdout,
        TYPED
    );
    tree.filter("diff - --stdin-filename x/a.ll", TYPED).exits(0).prints("--- a/x/a.ll");
    tree.filter("check -", TYPED).exits(1);
    assert!(!tree.path(".irmigrate").exists());
}

#[test]
fn opaquify_takes_pinned_files_unless_forced() {
    let pinned = format!("; RUN: opt -opaque-pointers=0 -S %s\n{PHI}");
    let tree = Tree::new(&[("pinned.ll", &pinned), ("free.ll", TYPED), ("other.lgc", &pinned)]);
    assert_eq!(tree.run("opaquify .").exits(0).complains("phi-cast-dropped").stdout, "");
    assert!(tree.read("pinned.ll").starts_with("; RUN: opt -S %s\ndefine ptr @f(ptr %p)"));
    assert_eq!(tree.read("free.ll"), TYPED);
    tree.run("opaquify . -f").exits(0);
    assert_eq!([tree.read("free.ll"), tree.read("other.lgc")], [OPAQUE, &pinned]);
    assert!(!tree.path(".irmigrate").exists());
    tree.run("opaquify").exits(2);
}

#[test]
fn stat_counts_lines() {
    let ran = Tree::new(&[("a.ll", TYPED), ("cast.ll", CAST)]).run("diff --stat").exits(0);
    assert_eq!(
        ran.stdout,
        " a.ll    | 2 +-\n cast.ll | 5 ++---\n 2 files changed, 3 insertions(+), 4 deletions(-)\n"
    );
}

#[test]
fn colour_is_for_terminals_or_on_request() {
    let tree = Tree::new(&[("a.ll", PHI)]);
    let coloured = |ran: Ran| ran.stdout.contains('\x1b');
    assert!(!coloured(tree.run("check")) && !coloured(tree.run("diff")));
    assert!(
        coloured(tree.run("check --color always")) && coloured(tree.run("diff --color always"))
    );
    if has(&["script", "--version"]) {
        let on_terminal = |variable| {
            tree.shell(&format!("TERM=xterm {variable} script -qec 'irmigrate check' /dev/null"))
        };
        let bold = "\x1b[1mNeeds review:";
        assert!(on_terminal("").stdout.contains(bold));
        assert!(!on_terminal("NO_COLOR=1").prints("Needs review:").stdout.contains(bold));
    }
}

#[test]
fn quiet_prints_only_what_was_asked_for() {
    let tree = Tree::new(&[("a.ll", PHI)]);
    let ran = tree.run("check --quiet").exits(1);
    assert_eq!(ran.stdout + &ran.stderr, "");
    assert_eq!(tree.run("diff -q").prints("+++ b/a.ll").stderr, "");
}

#[test]
fn an_empty_run_warns() {
    Tree::new(&[]).run("check").exits(0).complains("found no file");
    Tree::new(&[("a.txt", TYPED)])
        .run("check a.txt")
        .exits(0)
        .complains("extra-endings = [\"txt\"]");
}

#[test]
fn a_closed_pipe_neither_passes_check_nor_stops_apply() {
    let tree = Tree::new(&[("a.ll", TYPED)]);
    for (command, code) in [("check", 1), ("diff", 2), ("list", 0), ("apply", 0)] {
        let (_, writer) = std::io::pipe().unwrap();
        finish(tree.irmigrate(command).stdout(writer.try_clone().unwrap()).stderr(writer))
            .exits(code);
    }
    assert_eq!(tree.read("a.ll"), OPAQUE);
}

#[test]
#[cfg(target_os = "linux")]
fn a_patch_that_does_not_fit_is_exit_2() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    finish(Tree::new(&[("a.ll", TYPED)]).irmigrate("diff").stdout(full))
        .exits(2)
        .complains("cannot write the patch");
}

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let tree = Tree::new(&[]);
    for command in ["", "apply", "diff", "check", "opaquify", "report"] {
        tree.run(&format!("{command} --help")).exits(0).prints("Examples:\n  irmigrate ");
    }
    tree.run("completions bash").exits(0).prints("--keep-bitcasts");
}
