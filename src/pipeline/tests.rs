//! The pipeline's own rules, shown with toy passes.
#![allow(clippy::disallowed_methods)]

use std::collections::HashSet;
use std::fs;

use bstr::ByteSlice;

use super::*;
use crate::document::Document;
use crate::passes::{Pass, PassOption, Registry};
use crate::syntax::{Edits, Span};

const ODD: FindingKind = FindingKind::review("odd", "It is odd.", "Look at it.");

fn replace(document: &mut Document, old: &str, new: &str) {
    let mut edits = Edits::default();
    for at in document.text().find_iter(old) {
        edits.replace(Span::new(at, at + old.len()), new);
    }
    document.apply(edits);
}

fn registry() -> Registry {
    const TARGET: &[PassOption] =
        &[PassOption::new("to", "\"b\"", ""), PassOption::new("list", "[]", "")];
    let mut registry = Registry::builtin();
    for pass in [
        Pass::new("a-to-b", "", |document, options| replace(document, "a", options.string("to")))
            .options(TARGET),
        Pass::new("b-to-c", "", |document, _| replace(document, "b", "c")),
        Pass::new("c-to-a", "", |document, _| replace(document, "c", "a")),
        Pass::new("grow", "", |document, _| replace(document, "x", "xy")),
        Pass::new("explode", "", |_, _| panic!("boom")),
        Pass::new("find-odd", "", |document, _| {
            document.text().find_iter("?").for_each(|at| document.report(&ODD, at, "odd"))
        }),
    ] {
        registry.register(pass);
    }
    registry
}

fn run(passes: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    let recipe = Recipe::of_passes(&registry(), passes).unwrap();
    Migration::new(&recipe, Settings::default(), &PassOptions::default())
        .run(input.as_ref(), FileKind::Ir)
}

/// Loads the first of these files.
fn load(files: &[(&str, &str)]) -> Result<Recipe, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    Recipe::load_from(&registry(), files[0].0, folder.path())
}

fn run_recipe(files: &[(&str, &str)], options: &PassOptions, input: &str) -> Outcome {
    Migration::new(&load(files).unwrap(), Settings::default(), options)
        .run(input.as_bytes(), FileKind::Ir)
}

#[track_caller]
fn refusal(outcome: Outcome, code: &str) -> Finding {
    assert_eq!(outcome.output, None);
    assert_eq!(outcome.findings.iter().map(|finding| &finding.code).collect::<Vec<_>>(), [code]);
    outcome.findings[0].clone()
}

#[test]
fn every_built_in_recipe_loads() {
    for name in Recipe::built_in() {
        assert!(!Recipe::load(&Registry::builtin(), name).unwrap().description().is_empty());
    }
}

#[test]
fn a_panic_names_its_pass_and_undoes_the_edits_before_it() {
    let finding = refusal(run(&["a-to-b", "explode"], "a"), "pass-panicked");
    assert_eq!(finding.message, "`explode` panicked: boom");
}

#[test]
fn a_rewrite_that_does_not_settle_is_refused_at_its_line() {
    let finding = refusal(run(&["a-to-b", "grow"], "a\n\nx\n"), "unstable-rewrite");
    assert_eq!(
        (finding.line, finding.message.as_str()),
        (3, "`grow` would change the result again")
    );
}

#[test]
fn repeat_runs_to_a_fixed_point() {
    let recipe = "passes = ['b-to-c', 'a-to-b']\nrepeat = true";
    assert_eq!(
        run_recipe(&[("r.toml", recipe)], &PassOptions::default(), "a").output.unwrap(),
        b"c"
    );
    refusal(run(&["b-to-c", "a-to-b"], "a"), "unstable-rewrite");
}

#[test]
fn repeat_gives_up_on_passes_that_fight() {
    let recipe = "passes = ['a-to-b', 'b-to-c', 'c-to-a']\nrepeat = true";
    refusal(run_recipe(&[("r.toml", recipe)], &PassOptions::default(), "b"), "unstable-rewrite");
}

#[test]
fn includes_run_first_and_once() {
    let files = [
        ("top.toml", "include = ['left.toml', 'base.toml']\npasses = ['find-odd']"),
        ("left.toml", "include = ['base.toml']\npasses = ['b-to-c']"),
        ("base.toml", "passes = ['a-to-b']"),
    ];
    let names: Vec<_> = load(&files).unwrap().passes().map(|pass| pass.name).collect();
    assert_eq!(names, ["a-to-b", "b-to-c", "find-odd"]);
}

#[test]
fn a_condition_gates_only_its_own_recipe() {
    let files = [
        ("top.toml", "include = ['base.toml']\nonly-if = 'typed-pointers'\npasses = ['b-to-c']"),
        ("base.toml", "passes = ['a-to-b']"),
    ];
    assert_eq!(run_recipe(&files, &PassOptions::default(), "; a").output.unwrap(), b"; b");
}

#[test]
fn the_users_options_win_over_the_recipes() {
    let files = [("r.toml", "passes = ['a-to-b']\noptions.a-to-b.to = 'r'")];
    let mut options = PassOptions::default();
    assert_eq!(run_recipe(&files, &options, "a").output.unwrap(), b"r");
    options.set(&registry(), "a-to-b", "to", "7").unwrap();
    assert_eq!(run_recipe(&files, &options, "a").output.unwrap(), b"7");
}

#[test]
fn a_faulty_recipe_is_named_with_its_line() {
    for (text, expected) in [
        ("\npases = []", "r.toml:2:1: unknown key `pases`; did you mean `passes`?"),
        (
            "passes = [\n  'grow',\n  'explod']",
            "r.toml:3:3: unknown pass `explod`; did you mean `explode`?",
        ),
        (
            "passes = ['grow']\nonly-if = 'typed'",
            "r.toml:2:11: unknown condition `typed`; did you mean `typed-pointers`?",
        ),
        (
            "passes = ['a-to-b']\n[options.a-to-b]\ntoo = ''",
            "r.toml:3:1: unknown option of a-to-b `too`; did you mean `to`?",
        ),
        (
            "passes = ['a-to-b']\noptions.a-to-b.list = [1]",
            "r.toml:2:23: `a-to-b.list` takes a list of strings",
        ),
        ("passes = ['grow']\noptions.a-to-b.to = ''", "r.toml:2:9: `a-to-b` is not among"),
        ("include = ['r.toml']", "r.toml:1:12: `r.toml` includes itself"),
        ("version = 2\nnew = 1", "r.toml:1:11: this irmigrate reads version 1, not 2"),
        ("passes = 'grow'", "r.toml:1:10: invalid type"),
        ("", "r.toml:1:1: a recipe needs `passes`, `include` or"),
    ] {
        let error = load(&[("r.toml", text)]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn everything_that_can_change_a_result_changes_the_fingerprint() {
    let mut registry = registry();
    let of = |registry: &Registry, passes: &[&str], settings: Settings, list: &str, kind| {
        let mut options = PassOptions::default();
        options.set(registry, "a-to-b", "list", list).unwrap();
        Migration::new(&Recipe::of_passes(registry, passes).unwrap(), settings, &options)
            .fingerprint(kind)
    };
    let (plain, passes) = (Settings::default, ["a-to-b", "grow"]);
    let mut all = vec![
        of(&registry, &passes, plain(), "a,b", FileKind::Ir),
        of(&registry, &passes, plain(), "['a,b']", FileKind::Ir),
        of(&registry, &passes, plain(), "a,b", FileKind::Source),
        of(&registry, &["grow", "a-to-b"], plain(), "a,b", FileKind::Ir),
        of(&registry, &passes, Settings { force: true, ..plain() }, "a,b", FileKind::Ir),
        of(&registry, &passes, Settings { as_opaquify: true, ..plain() }, "a,b", FileKind::Ir),
    ];
    assert_eq!(all[0], of(&registry, &passes, plain(), "['a', 'b']", FileKind::Ir));
    registry.register(registry.pass("grow").unwrap().version("2"));
    all.push(of(&registry, &passes, plain(), "a,b", FileKind::Ir));
    assert_eq!(all.iter().collect::<HashSet<_>>().len(), all.len());
}

#[test]
fn a_comment_opts_a_file_out() {
    for comment in [
        "; irmigrate: skip",
        "// irmigrate: skip, as it is typed on purpose\r",
        "/*irmigrate:skip*/",
    ] {
        assert_eq!(run(&["b-to-c"], format!("b\n{comment}\n")).output, None, "{comment}");
    }
    assert!(run(&["b-to-c"], "b ; not for irmigrate: skip it\n").output.is_some());
    assert_eq!(refusal(run(&["b-to-c"], "b\n; irmigrate: skp\n"), "unknown-comment").line, 2);
}

#[test]
fn a_comment_accepts_findings_on_its_line_and_the_next() {
    let review = |text: &str| -> Vec<usize> {
        let findings = run(&["find-odd"], text).findings.into_iter();
        findings
            .filter(|finding| finding.severity == Severity::Review)
            .map(|finding| finding.line)
            .collect()
    };
    assert_eq!(review("?\n? ; irmigrate: accept other, odd (we looked)\n?\n?\n"), [1, 4]);
    assert_eq!(review("; irmigrate: accept other\n?\n; irmigrate: accept odd\n?\n"), [2]);
    assert_eq!(review("?\n\n; irmigrate: accept-file odd\n"), [0; 0]);
}

#[test]
fn wide_encodings_are_refused_with_or_without_a_mark() {
    for mark in ["\u{feff}", ""] {
        for convert in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide: Vec<u8> =
                format!("{mark}; a test\n").encode_utf16().flat_map(convert).collect();
            refusal(run(&["a-to-b"], &wide), "wide-encoding");
            assert!(
                refusals::unreadable(&wide, FileKind::Source).unwrap().findings.is_empty(),
                "no test"
            );
        }
    }
}

#[test]
fn a_file_with_only_cr_line_ends_is_refused() {
    refusal(run(&["a-to-b"], "a\ra\r"), "cr-line-ends");
    assert_eq!(run(&["a-to-b"], "a\ra\r\n").output.unwrap(), b"b\rb\r\n");
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    refusal(run(&["a-to-b"], vec![b'a'; MAX_FILE_SIZE + 1]), "file-too-large");
}
