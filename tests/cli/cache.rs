//! The cache saves time and never changes a result.

use std::fs::{self, File};
use std::time::Duration;

use crate::support::*;

const DATABASE: &str = ".irmigrate/cache.sqlite";

fn hits(tree: &Tree, line: &str) -> u64 {
    tree.report(line)["summary"]["cached"].as_u64().unwrap()
}

#[test]
fn a_hit_replays_the_findings() {
    let tree = Tree::new(&[("a.ll", PHI), ("b.ll", OPAQUE)]);
    let (cold, warm) = (tree.report("check"), tree.report("check"));
    assert_eq!(cold["files"], warm["files"]);
    assert_eq!([&cold["summary"]["cached"], &warm["summary"]["cached"]], [0, 2]);
    assert_eq!(
        [hits(&tree, "check a.ll"), hits(&tree, "check --no-cache"), hits(&tree, "diff")],
        [1, 0, 1]
    );
}

#[test]
fn apply_remembers_only_the_content_that_stays() {
    let tree = Tree::new(&[("a.ll", TYPED), ("b.ll", OPAQUE), ("c.ll", "")]);
    tree.run("apply").exits(0);
    tree.run("cache stats").prints("verdicts: 2");
}

#[test]
fn a_cache_serves_a_clone_elsewhere() {
    let [first, clone] = [(); 2].map(|()| Tree::new(&[("a.ll", PHI), ("b.ll", OPAQUE)]));
    first.run("check");
    clone.write(DATABASE, fs::read(first.path(DATABASE)).unwrap());
    assert_eq!(hits(&clone, "check"), 2);
}

#[test]
fn options_and_overrides_are_part_of_the_key() {
    let tree = Tree::new(&[("a.ll", &CAST.replace("i8*", "ptr").replace("i32*", "ptr"))]);
    for (arguments, changed) in [("", 0), ("--force", 1), ("--force --keep-bitcasts", 0), ("", 0)] {
        assert_eq!(tree.unmigrated(arguments).len(), changed, "{arguments}");
    }
    tree.write("irmigrate.toml", "[[override]]\npaths = ['a.ll']\nforce = true");
    assert_eq!(tree.unmigrated(""), ["a.ll"]);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let tree = Tree::new(&[("a.ll", OPAQUE), ("b.ll", "")]);
    // Only then is the file's `stat` data trusted.
    std::thread::sleep(Duration::from_millis(2100));
    tree.run("check").exits(0);
    tree.run("cache stats").prints("files:    2");
    let modified = tree.path("a.ll").metadata().unwrap().modified().unwrap();
    tree.write("a.ll", TYPED);
    File::open(tree.path("a.ll")).unwrap().set_modified(modified).unwrap();
    assert_eq!((tree.unmigrated(""), hits(&tree, "check")), (vec!["a.ll".to_owned()], 2));
}

#[test]
fn a_damaged_cache_costs_one_warning_and_heals() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 3] = [
        |_| b"garbage!".repeat(999),
        |data| data[..5000].to_vec(),
        |data| [&data[..4096], &[0xff; 8192]].concat(),
    ];
    for damage in damages {
        let tree = Tree::new(&[("a.ll", TYPED)]);
        tree.run("check");
        tree.write(DATABASE, damage(fs::read(tree.path(DATABASE)).unwrap()));
        assert_eq!(tree.run("check").exits(1).complains("was damaged").stderr.lines().count(), 1);
        assert_eq!(tree.run("check").prints("(1 cached)").stderr, "");
    }
}

#[test]
fn a_newer_cache_is_left_alone_until_it_is_cleared() {
    let tree = Tree::new(&[("a.ll", TYPED)]);
    tree.run("check");
    rusqlite::Connection::open(tree.path(DATABASE))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    for _ in 0..2 {
        tree.run("check").exits(1).complains("a newer irmigrate wrote it");
    }
    tree.run("cache clear").exits(0);
    tree.run("cache stats").exits(0).prints("verdicts: 0");
}

#[test]
fn a_locked_cache_only_delays_the_run() {
    let tree = Tree::new(&[("b.ll", OPAQUE)]);
    tree.run("check");
    tree.write("a.ll", TYPED);
    let holder = rusqlite::Connection::open(tree.path(DATABASE)).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    tree.run("apply").exits(0).complains("locked");
    assert_eq!(tree.read("a.ll"), OPAQUE);
}

#[test]
fn runs_at_once_share_an_absent_cache() {
    let tree = Tree::new(&[]);
    let start = |index| {
        tree.write(format!("{index}.ll"), format!("{TYPED}; {index}\n"));
        tree.irmigrate(&format!("apply -q {index}.ll")).spawn().unwrap()
    };
    for mut child in (0..16).map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
    }
    tree.run("check").exits(0).prints("16 files scanned");
}

#[test]
fn only_a_folder_of_its_own_is_hidden_from_git() {
    let tree = Tree::new(&[("a.ll", TYPED), ("docs/page.md", "")]);
    tree.run("check");
    tree.run("check --cache-dir docs");
    assert_eq!(tree.read(".irmigrate/.gitignore"), "*\n");
    assert!(tree.path("docs/cache.sqlite").exists() && !tree.path("docs/.gitignore").exists());
}
