//! Which files are tests, whose they are, and merges.

use std::time::Duration;

use crate::support::*;

const TEST: &str = "; RUN: opt -S %s | FileCheck %s\n; CHECK: @f(i8*)\ndeclare void @f(i8*)\n";
const RUST: &str = "// CHECK: define void @f(i8* %p)\nfn f() {}\n";
const INIT: &str =
    "git init -q -b main && git config user.name a && git config user.email a@example.invalid";

#[test]
fn tests_are_found_by_what_they_hold() {
    let tests = ["a.rs", "a.sil", "a.test", "a.txt", "a.unheard-of", "no-ending"];
    let others =
        ["a.ll.orig", "a.ll~", "a_BASE_4711.ll", "a.ll.expected", "a.expected.txt", ".svn/a.ll"];
    let tree =
        Tree::new(&[("a.rs", RUST), ("Output/a.ll.tmp.ll", TEST), ("Output/a.ll.script", TEST)]);
    tests[1..].iter().chain(&others).for_each(|name| tree.write(name, TEST));
    tree.write("fix", format!("--- a\n+++ b\n@@ -1,3 +1,3 @@\n{TEST}"));
    tree.write("how.txt", format!("A test starts like this:\n\n{TEST}"));
    tree.write("how.md", format!("# Tests\n\n```\n{TEST}```\n"));
    tree.write("compiled.test", format!("\x7fELF\x02\x01\x01\0\n{TEST}"));
    assert_eq!(tree.unmigrated(""), tests);
    assert_eq!(tree.run("check").prints("6 files scanned").stderr, "");
    assert_eq!(tree.unmigrated("Output"), ["Output/a.ll.tmp.ll"]);
}

#[test]
fn what_is_passed_over_is_named_with_its_setting() {
    let tree = Tree::new(&[
        ("a.ll", TYPED),
        ("a.rs", RUST),
        ("a.ir", TYPED),
        ("a.py", "ir = 'declare void @f(i8*)'"),
        ("done.py", "ir = 'declare void @f(ptr)'"),
        ("Output/a.ll", TYPED),
    ]);
    tree.run("init");
    for _ in ["cold", "warm"] {
        tree.run("check")
            .complains("in a.ir; `extra-endings = [\"ir\"]` takes them\n")
            .complains("of a.py; --embedded migrates it\n")
            .complains("passed over Output/a.ll as lit's output");
    }
    tree.write("irmigrate.toml", "extra-endings = ['ir']\nembedded = true");
    assert_eq!(tree.unmigrated(""), ["a.ir", "a.ll", "a.py", "a.rs"]);
    tree.write("irmigrate.toml", "endings = ['ll']\nembedded = true");
    assert_eq!(tree.unmigrated(""), ["a.ll"]);
    tree.run("check").complains("`extra-endings = [\"ir\", \"py\", \"rs\"]` takes them");
}

#[test]
fn the_run_points_to_prefixes_and_to_accept_only_ptr() {
    let both = "; RUN: opt -S %s | FileCheck %s\n; CHECK: load i8, {{i8\\*|ptr}} %p\n";
    let tree = Tree::new(&[("a.ll", "declare void @acme.f.p0i8(i8*)\n"), ("b.ll", both)]);
    tree.run("diff")
        .exits(0)
        .complains("in a.ll; `prefixes`")
        .complains("in b.ll; `--passes accept-only-ptr`");
    let ran = tree
        .run("diff a.ll --set remangle-intrinsics.prefixes=llvm.,acme.")
        .prints("@acme.f.p0(ptr)");
    assert!(!ran.stderr.contains("`prefixes`"));
}

#[test]
fn the_cache_remembers_that_a_file_is_no_test_until_it_changes() {
    let tree =
        Tree::new(&[("a.rs", &RUST.replace("CHECK", "Check")), ("b.rs", RUST), ("gone.rs", "")]);
    // A younger file is not trusted to show its next edit.
    std::thread::sleep(Duration::from_millis(2100));
    assert_eq!(tree.unmigrated(""), ["b.rs"]);
    let database = rusqlite::Connection::open(tree.path(".irmigrate/cache.sqlite")).unwrap();
    assert_eq!(database.execute("UPDATE sightings SET sighting = 0", []).unwrap(), 3);
    assert_eq!(tree.unmigrated(""), [""; 0], "the files were read again");
    tree.write("a.rs", RUST);
    assert_eq!(tree.unmigrated(""), ["a.rs"]);
}

#[test]
fn each_named_path_has_its_own_configuration() {
    let tree = Tree::new(&[
        ("irmigrate.toml", "exclude = ['cast.ll']"),
        (
            "a/irmigrate.toml",
            "exclude = ['/old.ll']\n[[override]]\npaths = ['/cast.ll']\noptions.drop-casts.keep-casts = true",
        ),
        ("a/old.ll", TYPED),
        ("a/cast.ll", CAST),
        ("b/old.ll", TYPED),
        ("b/cast.ll", CAST),
    ]);
    for paths in ["a/old.ll a/cast.ll b/old.ll b/cast.ll", "b a"] {
        assert_eq!(tree.unmigrated(paths), ["a/cast.ll", "b/old.ll"]);
        assert!(
            !tree
                .run(&format!("diff {paths}"))
                .prints("+  %q = bitcast")
                .stderr
                .contains("warning")
        );
    }
    assert_eq!(tree.unmigrated("a b --config irmigrate.toml"), ["a/old.ll", "b/old.ll"]);
}

#[test]
fn a_hook_may_name_any_file() {
    let tree = Tree::new(&[("-f.ll", TYPED), ("-m.rs", RUST), ("notes", "")]);
    tree.run("check -- -f.ll -m.rs notes")
        .prints("2 would change")
        .complains("skipped notes: no test");
    tree.run("apply --keep-bitcasts -f.ll -m.rs").exits(0).prints("2 changed");
}

#[test]
fn a_conflict_is_left_alone() {
    let conflict = format!("<<<<<<< ours\n{TYPED}||||||| base\n=======\n{CAST}>>>>>>> theirs\n");
    let tree = Tree::new(&[("a.ll", &conflict)]);
    tree.run("apply").exits(1).prints("conflict-markers");
    assert_eq!(tree.read("a.ll"), conflict);
}

#[test]
fn other_checkouts_are_not_ours_but_submodules_are() {
    if !has_git() {
        return;
    }
    let tree = Tree::new(&[("a.ll", TYPED)]);
    tree.shell(&format!(
        "{INIT} && git add . && git commit -qm a && git clone -q . clone && git clone -q . module \
         && git worktree add -q trees/old && git add module trees/old"
    ))
    .exits(0);
    assert_eq!(tree.unmigrated(""), ["a.ll", "module/a.ll"]);
    tree.run("check").complains("passed over clone, trees/old as another worktree or clone");
    assert_eq!(tree.unmigrated("clone"), ["clone/a.ll"]);
}

const BASE: &str = "define void @f(i32* %p, i16* %q) {\n  store i32 1, i32* %p\n  ret void\n}\n";
const ADD: &str =
    "sed -i.bak 's/^  ret/  store i16 2, i16* %q\\n&/' ./-m.ll && git commit -qam add";
const MERGED: &str = "define void @f(ptr %p, ptr %q) {\n  store i32 1, ptr %p\n  store i16 2, ptr %q\n  ret void\n}\n";

/// `main` and `topic` have each run a command since they parted. `main` is checked out.
fn branches(main: &str, topic: &str) -> Tree {
    let tree = Tree::new(&[("-m.ll", BASE), (".gitattributes", "* merge=irmigrate\n")]);
    tree.shell(&format!(
        "{INIT} && git config merge.irmigrate.driver 'irmigrate merge -- %O %A %B %P' \
         && git add . && git commit -qm base && git checkout -qb topic && {topic} \
         && git checkout -q main && {main}"
    ))
    .exits(0);
    tree
}

#[test]
fn the_merge_driver_serves_merge_rebase_and_cherry_pick() {
    if !has_git() {
        return;
    }
    for command in [
        "git merge --no-edit topic",
        "git cherry-pick topic",
        "git rebase main topic",
        "git checkout topic && git merge --no-edit main",
    ] {
        let tree = branches("irmigrate apply && git commit -qam migrate", ADD);
        tree.shell(command).exits(0);
        assert_eq!(tree.read("-m.ll"), MERGED, "{command}");
    }
}

/// The exit code and the result of the driver.
fn merge(flags: &str, [base, ours, theirs]: [&str; 3]) -> (Ran, String) {
    let tree = Tree::new(&[("base", base), ("ours", ours), ("theirs", theirs)]);
    tree.write("irmigrate.toml", "exclude = ['typed.ll']");
    (tree.run(&format!("merge base ours theirs {flags}")), tree.read("ours"))
}

#[test]
fn the_merge_driver_migrates_only_beside_a_migrated_side() {
    if !has_git() {
        return;
    }
    let gap = "\n; a\n; b\n";
    let (base, added) = (format!("{TYPED}{gap}"), format!("{TYPED}{gap}declare i8* @g()\n"));
    let [migrated, all] = [&base, &added].map(|text| text.replace("i8*", "ptr"));
    let mixed = added.replacen("i8*", "ptr", 1);
    let skipped = format!("{base}; irmigrate: skip\n");
    for (flags, versions, wanted) in [
        ("a.ll", [&*base, &migrated, &added], all.clone()),
        ("a.ll", ["", &all, &added], all.clone()),
        ("typed.ll", [&*base, &migrated, &added], mixed.clone()),
        ("a.ll", [&*base, &format!("; top\n{base}"), &added], format!("; top\n{added}")),
        ("a.ll", [&*base, gap, &added], format!("{gap}declare i8* @g()\n")),
        // Reverting the migration.
        ("a.ll", [&*migrated, &format!("{migrated}; c\n"), &base], format!("{base}; c\n")),
        ("a.ll", [&*base, &migrated, &skipped], skipped.replace("i8*", "ptr")),
        ("a.ll --config missing.toml", [&*base, &migrated, &added], mixed.clone()),
    ] {
        let (ran, result) = merge(flags, versions);
        assert_eq!((ran.code, result), (0, wanted), "{flags} {versions:?}");
    }
}

#[test]
fn deleting_the_only_old_line_is_no_upgrade() {
    if !has_git() {
        return;
    }
    let rest = "; a\n; b\ndeclare void @kept()\n; c\n; d\n";
    // Its upgrade only takes words away.
    let base = format!("declare void @llvm.lifetime.end.p0(i64, ptr)\n{rest}");
    let added = "declare void @added(ptr nocapture)\n";
    let (_, result) = merge("a.ll --to 22", [&base, rest, &format!("{base}{added}")]);
    assert_eq!(result, format!("{rest}{added}"));
}

#[test]
fn the_merge_driver_takes_a_release_and_reports_conflicts_and_findings() {
    if !has_git() {
        return;
    }
    let (old, new) = ("declare void @f(ptr nocapture)\n", "declare void @f(ptr captures(none))\n");
    assert_eq!(
        merge("a.ll --to 22", [old, new, &old.replace("@f", "@g")]).1,
        new.replace("@f", "@g")
    );

    let sides = [TYPED, &OPAQUE.replace("@f", "@ours"), &TYPED.replace("@f", "@theirs")];
    let (ran, result) = merge("a.ll --marker-size 8", sides);
    ran.exits(1);
    assert_eq!(
        result,
        "<<<<<<<< ours\ndeclare void @ours(ptr)\n========\ndeclare void @theirs(ptr)\n>>>>>>>> theirs\n"
    );

    let theirs = format!("{TYPED}declare void @g(void*)\n");
    merge("a.ll", [TYPED, OPAQUE, &theirs]).0.exits(0).complains("a.ll: invalid-pointee");
}
