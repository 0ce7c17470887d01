use std::path::Path;

use bstr::ByteSlice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::html::Diffs;
use super::patch::Patch;
use super::terminal::Terminal;
use super::*;
use crate::engine::FileChange;

const ODD_NAME: &str = "a`b, 100% </script>\n::error::.ll";

/// A report of changed files, each with findings of these codes on lines with these texts.
fn report(files: &[(&str, &[(&str, &str)])]) -> Report {
    let finding = |(index, (code, text)): (usize, &(&str, &str))| {
        json!({"code": code, "severity": if *code == "note" { "note" } else { "review" }, "line": index + 1,
               "new_line": index + 1, "column": 3, "message": format!("@f has {text}"), "help": "Look.", "text": text})
    };
    let files = files.iter().map(|(path, findings)| {
        json!({"path": path, "status": "changed", "needs_review": findings.iter().any(|(code, _)| *code != "note"),
               "findings": findings.iter().enumerate().map(finding).collect::<Value>()})
    });
    let summary =
        json!({"scanned": files.len(), "cached": 0, "changed": 0, "needs_review": 0, "errors": 0});
    let saved = json!({"version": 1, "summary": summary, "files": files.collect::<Value>()});
    let mut report = Report::parse(saved.to_string().as_bytes()).unwrap();
    report.recount();
    report
}

fn render(format: Format, report: &Report, diffs: &Diffs) -> String {
    let mut out = Vec::new();
    format.write(report, diffs, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// Applies a patch as strictly as git does: every number and every line of context must be right.
fn apply(patch: &[u8], old: &[u8]) -> Vec<u8> {
    let (old, mut new, mut used): (Vec<_>, Vec<&[u8]>, _) =
        (old.lines_with_terminator().collect(), Vec::new(), 0);
    let (mut lines, mut ends) = (patch.lines_with_terminator().skip(3).peekable(), (0, 0));
    while let Some(mut line) = lines.next() {
        if lines.next_if(|next| next[0] == b'\\').is_some() {
            line = &line[..line.len() - 1];
        }
        if line[0] == b'@' {
            assert_eq!((used, new.len()), ends);
            let numbers =
                line.to_str().unwrap().split(|character: char| !character.is_ascii_digit());
            let numbers: Vec<usize> = numbers.filter_map(|number| number.parse().ok()).collect();
            let start = |at: usize| numbers[at] - usize::from(numbers[at + 1] > 0);
            new.extend(&old[used..start(0)]);
            assert_eq!(new.len(), start(2));
            (used, ends) = (start(0), (start(0) + numbers[1], start(2) + numbers[3]));
            continue;
        }
        if line[0] != b'+' {
            assert_eq!(old[used], &line[1..]);
            used += 1;
        }
        if line[0] != b'-' {
            new.push(&line[1..]);
        }
    }
    assert_eq!((used, new.len()), ends);
    new.extend(&old[used..]);
    assert!(new.iter().rev().skip(1).all(|line| line.ends_with(b"\n")));
    new.concat()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_patch_leads_from_the_old_bytes_to_the_new(
        edits in prop::collection::vec(("[ab\n\n\r]{0,24}", "[ab\n]{0,5}", "[ab\n]{0,5}"), 0..6),
        tail in "[a\n]{0,9}",
    ) {
        let (mut old, mut new, mut ranges) = (String::new(), String::new(), Vec::new());
        for (same, removed, added) in &edits {
            old += &format!("{same}{removed}");
            new += &format!("{same}{added}");
            ranges.push((old.len() - removed.len()..old.len(), new.len() - added.len()..new.len()));
        }
        let (old, new, path) = (old + &tail, new + &tail, Path::new("a.ll"));
        let change = FileChange { name: path, path, old: old.as_bytes(), new: new.as_bytes(), ranges: &ranges };
        prop_assert_eq!(apply(&Patch::new(path, &change).bytes, change.old), change.new);
    }
}

#[test]
fn a_baseline_follows_a_line_that_moves_but_excuses_no_second_one() {
    let baseline = report(&[("a.ll", &[("x", "one"), ("y", "two")])]);
    let mut moved = report(&[("a.ll", &[("y", "  two"), ("x", "one")])]);
    moved.compare_with(&baseline);
    assert!(!moved.needs_a_person());
    let grown: [(&str, &[_]); 4] = [
        ("a.ll", &[("x", "one"), ("x", "one")]),
        ("a.ll", &[("x", "two")]),
        ("b.ll", &[("x", "one")]),
        ("b.ll", &[]),
    ];
    for file in grown {
        let mut later = report(&[file]);
        later.compare_with(&baseline);
        assert!(later.needs_a_person(), "{file:?}");
    }
}

#[test]
fn what_apply_migrated_is_not_known_as_unmigrated() {
    let mut later = report(&[("a.ll", &[])]);
    later.compare_with(&Report { command: Command::Apply, ..later.clone() });
    assert!(later.needs_a_person());
}

#[test]
fn merging_notices_missing_and_repeated_shards() {
    let shard =
        |shard: &str, path| Report { shards: vec![shard.to_owned()], ..report(&[(path, &[])]) };
    assert_eq!(
        merge(vec![shard("2/2", "b"), shard("1/2", "a")]).unwrap(),
        report(&[("a", &[]), ("b", &[])])
    );
    assert_eq!(merge(vec![shard("3/3", "b"), shard("1/3", "a")]).unwrap().shards, ["1/3", "3/3"]);
    assert!(merge(vec![shard("1/2", "a"), shard("1/2", "b")]).is_err());
    assert!(merge(vec![shard("1/2", "a"), shard("2/3", "b")]).is_err());
    assert!(merge(vec![report(&[("a", &[])]), report(&[("a", &[])])]).is_err());
}

fn large_report() -> Report {
    let names: Vec<String> =
        (0..6000).map(|index| format!("{}/{index}.ll", "folder".repeat(20))).collect();
    let codes: Vec<String> = (0..100).map(|index| format!("cause-{index}")).collect();
    let findings: Vec<_> = codes
        .iter()
        .map(|code| [("note", "a"), ("note", "b"), ("note", "c"), ("note", "d"), (code, "e")])
        .collect();
    report(
        &names
            .iter()
            .zip(findings.iter().cycle())
            .map(|(name, findings)| (name.as_str(), &findings[..]))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn thirty_thousand_findings_fit_each_format_which_says_what_it_left_out() {
    let report = large_report();
    let sarif: Value =
        serde_json::from_str(&render(Format::Sarif, &report, &Diffs::default())).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), 5000);
    assert!(results.iter().all(|result| result["ruleId"].as_str().unwrap().starts_with("cause-")));
    assert!(sarif["runs"][0]["invocations"].to_string().contains("31000 results left out"));

    let markdown = render(Format::Markdown, &report, &Diffs::default());
    assert!(markdown.len() < 65_536);
    for omission in ["and 50 more, left out here", "24000 findings", "more sections"] {
        assert!(markdown.contains(omission), "{omission}");
    }
}

#[test]
fn names_and_lines_stay_text_in_every_format() {
    let report = report(&[(ODD_NAME, &[("x", "é<img src=x> {0} [a](b) \u{1b}[2J")])]);
    let html = render(Format::Html, &report, &Diffs::default());
    assert_eq!((html.matches("</script>").count(), html.contains("<img")), (2, false));

    let markdown = render(Format::Markdown, &report, &Diffs::default());
    assert!(
        markdown.contains("- `` a`b, 100% </script>\\n::error::.ll:1 ``: @\u{200b}f has é\\<img"),
        "{markdown}"
    );

    let sarif = render(Format::Sarif, &report, &Diffs::default());
    assert!(sarif.contains("a%60b%2C%20100%25%20%3C/script%3E%0A") && sarif.contains("{{0}}"));

    let mut terminal = Vec::new();
    Terminal::default().write_report(&report, &[], &mut terminal).unwrap();
    assert!(
        !terminal.contains(&0x1b) && !terminal.contains_str("\n::error"),
        "{}",
        terminal.as_bstr()
    );
}

#[test]
fn a_sarif_fingerprint_survives_a_move_and_tells_twins_apart() {
    let fingerprints = |findings: &[(&str, &str)]| {
        let log = sarif::log(&report(&[("a.ll", findings)]));
        [0, 1].map(|index| log["runs"][0]["results"][index]["partialFingerprints"].to_string())
    };
    let before = fingerprints(&[("x", "same"), ("x", "same")]);
    assert_ne!(before[0], before[1]);
    assert_eq!(fingerprints(&[("note", "new"), ("x", "same"), ("x", " same")]), before);
}

#[test]
fn the_end_of_a_run_fits_on_one_screen_unless_it_is_verbose() {
    let printed = |verbose| {
        let (mut text, next) = (Vec::new(), ["irmigrate review".to_owned()]);
        Terminal { color: false, verbose }.write_report(&large_report(), &next, &mut text).unwrap();
        String::from_utf8(text).unwrap()
    };
    let short = printed(false);
    assert!(
        short.lines().map(|line| line.len().div_ceil(80).max(1)).sum::<usize>() < 24,
        "{short}"
    );
    assert!(short.contains("cause-0 (60 files)") && short.contains("6000 need review"), "{short}");
    assert!(short.ends_with("--verbose shows the rest.\nNext: irmigrate review\n"), "{short}");
    let long = printed(true);
    assert!(long.contains("cause-99 (60 files)") && !long.contains("--verbose"));
}

#[test]
fn causes_that_come_together_are_one_and_that_of_a_single_test_is_that_test() {
    let mut report = report(&[("a.ll", &[("x", "one")]), ("b.ll", &[]), ("c.ll", &[])]);
    let causes = [&["rare"][..], &["one", "other"], &["one", "other"]];
    for (file, causes) in report.files.iter_mut().zip(causes) {
        let example = json!({"meaning": "It *differs*.", "old": "add", "new": "add nuw"});
        let test = json!({"verdict": "newly-failing", "causes": causes, "difference": "", "unexplained": false,
                          "generated": false, "examples": {causes[0]: example}, "proposal": ""});
        file.test = serde_json::from_value(test).unwrap();
    }
    let markdown = render(Format::Markdown, &report, &Diffs::default());
    let first = markdown.split("\n### ").nth(1).unwrap();
    let expected = "Causes of failing tests (1)\n\n- **`one+other`** (2 tests, mends 2): It \\*differs\\*.\n  \
                    - In `b.ll`, `add` is now `add nuw`\n";
    assert!(first.starts_with(expected), "{markdown}");
    assert!(first.contains("`irmigrate accept --cause one+other`"));
    assert!(markdown.contains("cause of its own (1 test)\n  - `a.ll` (rare)\n"), "{markdown}");
}
