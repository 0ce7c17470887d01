//! What the last release stored still opens, whole. `tests/released/README.md` says how it was made.

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::types::Value;

use crate::support::*;

fn released() -> Tree {
    let (tree, source) = (Tree::new(&[]), Path::new(PROJECT).join("tests/released/f8ae27b"));
    for entry in ignore::Walk::new(&source).map(Result::unwrap).filter(|it| it.path().is_file()) {
        tree.write(entry.path().strip_prefix(&source).unwrap(), fs::read(entry.path()).unwrap());
    }
    tree
}

/// Fails unless `now` has each field and item of `then`. It may have gained fields.
#[track_caller]
fn assert_keeps(now: &serde_json::Value, then: &serde_json::Value) {
    if let Some(fields) = then.as_object() {
        fields.iter().for_each(|(name, value)| assert_keeps(&now[name], value));
    } else if let Some((now, then)) = now.as_array().zip(then.as_array()) {
        assert_eq!(now.len(), then.len(), "{now:?}");
        now.iter().zip(then).for_each(|(now, then)| assert_keeps(now, then));
    } else {
        assert_eq!(now, then);
    }
}

#[test]
fn a_configuration_means_what_it_meant() {
    let tree = released();
    assert_eq!(tree.run("diff").exits(1).stdout, tree.read("configured.patch"));
}

#[test]
fn what_init_wrote_still_takes_only_its_endings() {
    let taken = ["test/casts/kept.ll", "test/legacy/typed.ll", "test/phi.ll"];
    assert_eq!(released().unmigrated("--config init.toml"), taken);
}

#[test]
fn a_recipe_means_what_it_meant() {
    let tree = released();
    let patch = tree.run("diff -m recipe.toml test/vendor.ir").exits(0).stdout;
    assert_eq!(patch, tree.read("recipe.patch"));
}

#[test]
fn a_baseline_excuses_what_it_lists_and_no_more() {
    let tree = released();
    tree.run("check").exits(1);
    tree.run("check --baseline baseline.json").exits(0);
    tree.write("test/done.ll", TYPED);
    tree.run("check --baseline baseline.json").exits(1);
}

#[test]
fn a_saved_report_loses_no_field() {
    let tree = released();
    tree.write(".irmigrate/last-apply.json", tree.read("last-apply.json"));
    assert_keeps(&tree.report("report"), &tree.json("last-apply.json"));
    assert_keeps(&tree.report("report baseline.json"), &tree.json("baseline.json"));
}

#[test]
fn a_cache_keeps_its_rows_and_serves_again() {
    let tree = released();
    tree.write(".irmigrate/cache.sqlite", fs::read(tree.path("cache.sqlite")).unwrap());
    let rows = || {
        let database = Connection::open(tree.path(".irmigrate/cache.sqlite")).unwrap();
        let sql = "SELECT key, findings FROM verdicts UNION ALL SELECT path, content FROM files";
        let mut query = database.prepare(sql).unwrap();
        let rows = query.query_map([], |row| <(Value, Value)>::try_from(row)).unwrap();
        rows.map(Result::unwrap).collect::<Vec<_>>()
    };
    let before = rows();
    assert_eq!(before.len(), 8);

    // A verdict counts only for the build that gave it.
    assert!(!tree.run("check").exits(1).stderr.contains("warning"));
    let after = rows();
    assert!(before.iter().all(|row| after.contains(row)), "{after:?}");
    tree.run("check").prints("(4 cached)");
}
