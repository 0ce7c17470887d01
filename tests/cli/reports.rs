//! Saved reports, shards and baselines.

use std::env;
use std::path::Path;

use serde_json::json;

use crate::support::*;

fn many() -> Tree {
    let tree = Tree::new(&[]);
    for index in 0..30 {
        tree.write(
            format!("{}/{index}.ll", index % 4),
            format!("{}; {index}\n", [TYPED, OPAQUE, PHI][index % 3]),
        );
    }
    tree
}

#[test]
fn json_has_the_promised_fields() {
    let report = Tree::new(&[("test/a.ll", PHI), ("b.ll", OPAQUE)]).report("diff");
    assert_eq!(report["version"], 1);
    assert_eq!(
        report["summary"],
        json!({"scanned": 2, "cached": 0, "changed": 1, "needs_review": 1, "errors": 0})
    );
    let [file] = report["files"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!(
        json!([file["path"], file["status"], file["needs_review"]]),
        json!(["test/a.ll", "changed", true])
    );
    let finding = &file["findings"][0];
    let fields = ["code", "severity", "line", "new_line", "text"].map(|key| &finding[key]);
    assert_eq!(
        json!(fields),
        json!(["phi-cast-dropped", "review", 6, 5, "  %r = phi i32* [ %q, %entry ]"])
    );
    assert!(
        finding["column"].is_u64() && finding["message"].is_string() && finding["help"].is_string()
    );
}

#[test]
fn threads_do_not_change_the_output() {
    let tree = many();
    let [one, eight] = [1, 8].map(|threads| tree.run(&format!("diff --no-cache -j {threads}")));
    assert_eq!((one.stdout, one.stderr), (eight.stdout, eight.stderr));
}

#[test]
fn merged_shards_equal_one_run() {
    let tree = many();
    for shard in 1..=3 {
        tree.run(&format!("check --no-cache --shard {shard}/3 --report ../{shard}.json")).exits(1);
    }
    assert_eq!(
        tree.report("report ../3.json ../1.json ../2.json"),
        tree.report("check --no-cache")
    );
    tree.run("report ../1.json ../2.json").exits(0).complains("some shards are missing");
    tree.run("report ../1.json ../1.json").exits(2).complains("cannot merge");
}

#[test]
fn a_baseline_fails_only_what_is_new() {
    let tree = many();
    tree.run("check --report ../known.json").exits(1);
    tree.write("2/2.ll", format!("; Moved down.\n{PHI}"));
    tree.run("check --baseline ../known.json")
        .exits(0)
        .prints("20 would change (20 in the baseline)");
    tree.write("new.ll", TYPED);
    tree.run("check --baseline ../known.json").exits(1).prints("Would change:\n  new.ll\n\n");
}

#[test]
fn the_last_apply_that_changed_something_is_kept() {
    let tree = Tree::new(&[("a.ll", PHI)]);
    tree.run("report").exits(2).complains("name a JSON report");
    tree.run("apply --no-cache").exits(1);
    tree.run("apply").exits(0);
    tree.run("cache clear").exits(0);
    tree.run("report").exits(0).prints("phi-cast-dropped");
}

#[test]
fn a_saved_report_renders_as_the_run_did() {
    let tree = many();
    tree.run("diff --patch-dir ../patches --report ../a.json --report ../a.md --report ../a.sarif --report ../a.html");
    tree.run("report ../a.json --patch-dir ../patches --report ../b.md --report ../b.sarif --report ../b.html").exits(0);
    for ending in ["md", "sarif", "html"] {
        assert_eq!(tree.read(&format!("../a.{ending}")), tree.read(&format!("../b.{ending}")));
    }
    tree.run("report ../a.json --report ../c.html");
    assert!(tree.read("../c.html").contains("This page shows findings only"));
}

#[test]
fn one_report_that_cannot_be_written_does_not_cost_the_others() {
    let tree = Tree::new(&[("a.ll", OPAQUE)]);
    tree.run("check --report a.ll/x.json --report new/folder/x.json")
        .exits(2)
        .complains("a.ll/x.json");
    assert_eq!(tree.json("new/folder/x.json")["summary"]["scanned"], 1);
}

#[test]
fn sarif_names_files_from_the_git_root_and_fits_its_schema() {
    let tree = Tree::new(&[(".git/HEAD", ""), ("sub/irmigrate.toml", ""), ("sub/a b.ll", PHI)]);
    tree.run("check sub --report known.json");
    tree.write("sub/new.ll", TYPED);
    tree.shell("mkfifo sub/pipe.ll; irmigrate check sub sub/pipe.ll --baseline known.json --report all.sarif").exits(2);
    let log = tree.json("all.sarif");
    let results = log["runs"][0]["results"].as_array().unwrap().iter().map(|result| {
        json!([
            result["ruleId"],
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            result["baselineState"]
        ])
    });
    assert_eq!(
        json!(results.collect::<Vec<_>>()),
        json!([
            ["file-error", "sub/pipe.ll", "new"],
            ["unmigrated-file", "sub/new.ll", "new"],
            ["phi-cast-dropped", "sub/a%20b.ll", "unchanged"],
            ["unmigrated-file", "sub/a%20b.ll", "unchanged"],
        ])
    );
    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(rules.len() == 3 && rules.iter().all(|rule| rule["help"]["text"].is_string()));
    tree.run("check sub --report plain.sarif");
    assert!(!tree.read("plain.sarif").contains("baselineState"));
    let schema = env::var_os("IRMIGRATE_SARIF_SCHEMA").unwrap_or_default();
    if available("the file named by IRMIGRATE_SARIF_SCHEMA", Path::new(&schema).is_file()) {
        validate(Path::new(&schema), &tree.path("all.sarif")).map(|ran| ran.exits(0));
    }
}

#[test]
fn a_run_ends_with_the_next_command() {
    let tree = many();
    let dry =
        tree.run("diff --stat 2 --report ../a.html --from=14 --patch-dir=../patches").exits(1);
    assert!(dry.stderr.ends_with("Next: irmigrate apply 2 --from=14\n"), "{}", dry.stderr);
    assert!(dry.stderr.lines().count() < 24 && !dry.stderr.contains("--report"));
    tree.run("apply 0/0.ll").exits(0).prints("Next: irmigrate test --lit lit\n");
    tree.run("apply").exits(1).prints("Next: irmigrate review\n");
    assert!(!tree.run("check").exits(0).stdout.contains("Next"));
}

#[test]
fn review_without_a_terminal_points_to_accept() {
    Tree::new(&[]).run("review").exits(2).complains("use `irmigrate accept`");
}
