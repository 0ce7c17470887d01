//! Which files a run takes, and what it leaves of them.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::support::*;

fn typed(names: &[&str]) -> Tree {
    Tree::new(&names.iter().map(|name| (*name, TYPED)).collect::<Vec<_>>())
}

#[test]
fn ignore_files_count_from_the_root_down() {
    let tree = typed(&[
        "a.ll",
        ".hidden/a.ll",
        "build/a.ll",
        "sub/a.gen.ll",
        "sub/b.ll",
        "sub/own.gen.ll",
    ]);
    for (name, text) in [
        ("irmigrate.toml", ""),
        ("../.gitignore", "*"),
        (".gitignore", "build/\n*.gen.ll"),
        ("sub/.gitignore", "!own.*"),
    ] {
        tree.write(name, text);
    }
    assert_eq!(tree.unmigrated(""), [".hidden/a.ll", "a.ll", "sub/b.ll", "sub/own.gen.ll"]);
    tree.run_in("sub", "check").prints("Would change:\n  sub/b.ll\n  sub/own.gen.ll\n\n");
    assert_eq!(
        tree.unmigrated("build sub/a.gen.ll"),
        ["build/a.ll", "sub/a.gen.ll"],
        "what is named is taken"
    );
}

#[test]
fn tracked_files_are_taken_even_if_ignored() {
    if has_git() {
        let tree = typed(&["build/tracked.ll", "build/gone.ll", "build/stray.ll", "sub/a.ll"]);
        tree.write(".gitignore", ".*\n*.ll\nbuild/\n");
        tree.shell("git init -q && git add -f build/tracked.ll build/gone.ll && rm build/gone.ll")
            .exits(0);
        assert_eq!(tree.unmigrated(""), ["build/tracked.ll"]);
        assert_eq!(tree.unmigrated("sub"), [""; 0]);
    }
}

#[test]
fn a_file_named_twice_counts_once() {
    let tree = typed(&["a.ll", "sub/b.ll"]);
    symlink("sub/b.ll", tree.path("link.ll")).unwrap();
    let plain = tree.run("diff").stdout;
    assert_eq!(
        tree.run("diff sub link.ll . ./sub/../a.ll").complains("2 files scanned").stdout,
        plain
    );
}

#[test]
fn links_are_followed_only_when_named_and_stay_links() {
    let tree = typed(&["../outside/a.ll"]);
    for (target, name) in
        [("../outside/a.ll", "out.ll"), ("../outside", "out"), ("loop.ll", "loop.ll")]
    {
        symlink(target, tree.path(name)).unwrap();
    }
    tree.run("apply -v").exits(0).complains("skipped out.ll: it is a symbolic link");
    assert_eq!(tree.read("out.ll"), TYPED);
    tree.run("apply out.ll --patch-dir undo").exits(0);
    assert!(tree.read("out.ll") == OPAQUE && tree.path("out.ll").is_symlink());
    assert!(tree.path("undo/__/outside/a.ll.patch").exists());
}

#[test]
fn a_pipe_is_never_opened() {
    let tree = typed(&["a.ll"]);
    tree.shell("mkfifo pipe.ll").exits(0);
    tree.run("apply").exits(0);
    tree.run("apply pipe.ll").exits(2).complains("pipe.ll: not a regular file");
}

#[test]
fn a_rewrite_keeps_the_mode_and_a_clean_file_is_not_written() {
    let tree = Tree::new(&[("a.ll", TYPED), ("b.ll", OPAQUE)]);
    fs::set_permissions(tree.path("a.ll"), Permissions::from_mode(0o751)).unwrap();
    let stamp = || {
        tree.path("b.ll")
            .metadata()
            .map(|metadata| (metadata.ino(), metadata.modified().unwrap()))
            .unwrap()
    };
    let before = stamp();
    tree.run("apply").exits(0);
    assert_eq!((tree.path("a.ll").metadata().unwrap().mode() & 0o7777, stamp()), (0o751, before));
}

#[test]
fn hard_linked_and_read_only_files_are_left_for_review() {
    let tree = typed(&["a.ll", "frozen.ll"]);
    fs::hard_link(tree.path("a.ll"), tree.path("b.ll")).unwrap();
    fs::set_permissions(tree.path("frozen.ll"), Permissions::from_mode(0o444)).unwrap();
    for command in ["check", "check", "apply"] {
        let ran = tree.run(command).exits(1).prints("read-only\n--> frozen.ll:1");
        ran.prints("hard links\n--> a.ll:1").prints("hard links\n--> b.ll:1");
    }
    assert_eq!(tree.run("diff").stdout, "");
    assert_eq!([tree.read("a.ll"), tree.read("frozen.ll")], [TYPED; 2]);
}

#[test]
fn a_failed_write_leaves_the_file_whole_and_stops_nothing() {
    let big = format!("{TYPED}{}", "; prose\n".repeat(20_000));
    let tree = Tree::new(&[("big.ll", &big), ("small.ll", TYPED)]);
    let ran = tree.shell("trap '' XFSZ; ulimit -f 100; irmigrate apply --patch-dir ../undo");
    ran.exits(2).complains("big.ll: cannot write");
    assert_eq!([tree.read("big.ll"), tree.read("small.ll")], [&big, OPAQUE]);
    assert_eq!(
        tree.shell("ls . ../undo").stdout,
        ".:\nbig.ll\nsmall.ll\n\n../undo:\nsmall.ll.patch\n"
    );
    tree.run("apply").exits(0).prints("1 changed");
}

#[test]
fn a_file_whose_patch_cannot_be_saved_is_not_rewritten() {
    let tree = Tree::new(&[("a.ll", TYPED), ("blocked", "")]);
    tree.run("apply --patch-dir blocked").exits(2).complains("blocked/a.ll.patch");
    assert_eq!(tree.read("a.ll"), TYPED);
}

#[test]
#[cfg(target_os = "linux")]
fn git_applies_and_reverses_the_patches_of_awkward_files() {
    if !has_git() {
        return;
    }
    let tree = Tree::new(&[("sub/irmigrate.toml", "")]);
    let names: [&[u8]; 6] =
        [b"a b/c d.ll", b"\"\\.ll", b"a\tb\n.ll", b"\xe9.ll", "é.ll".as_bytes(), b"-a.ll"];
    let texts: [Vec<u8>; 6] = [
        CAST.replace('\n', "\r\n").into(),
        TYPED.trim_end().into(),
        [b"; caf\xe9\n", CAST.as_bytes()].concat(),
        format!("; a\r; b\n{CAST}").into(),
        format!("{CAST}{}{}", "\n".repeat(7), TYPED.replace("@f", "@g")).into(),
        CAST.trim_end().into(),
    ];
    let paths = names.map(|name| tree.path("sub").join(OsStr::from_bytes(name)));
    paths.iter().zip(&texts).for_each(|(path, text)| tree.write(path, text));
    let contents = || paths.clone().map(|path| fs::read(path).unwrap());

    tree.shell("git init -q && cd sub && irmigrate diff > ../../all.patch && irmigrate apply --patch-dir ../../undo").exits(0);
    let new = contents();
    assert!(new.iter().zip(&texts).all(|(new, old)| new != old));
    tree.shell("find ../undo -name '*.patch' -exec git apply -R {} +").exits(0);
    assert_eq!(contents(), texts);
    tree.shell("git apply ../all.patch").exits(0);
    assert_eq!(contents(), new);
    assert!(tree.json("sub/.irmigrate/last-apply.json").to_string().contains(r#""\\xe9.ll""#));
}
