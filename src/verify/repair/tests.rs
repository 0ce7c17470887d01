//! Repairs without FileCheck: the old matches come from our own matcher, and the migration is none.

use super::pattern::Variables;
use super::*;
use crate::syntax::Edits;
use crate::verify::lit::Match;

/// The checks after a repair. Each call is its prefixes and its old and new output.
fn repair_calls(checks: &str, calls: &[(&str, &str, &str)]) -> Option<String> {
    let runs = calls
        .iter()
        .map(|(prefixes, ..)| format!("// RUN: opt -S | FileCheck --check-prefixes={prefixes}\n"));
    let header: String = runs.collect();
    let test =
        header.clone() + &checks.lines().map(|line| format!("// {line}\n")).collect::<String>();
    let settings = Settings::default();
    let document = Document::new(test.as_bytes(), FileKind::Source, &settings);
    let (text, reader) = (document.text(), reader_for(&document));
    let dump = |output: &str| Dump {
        reads_the_test: true,
        input: output.into(),
        failed_check: Some(1),
        ..Dump::default()
    };
    let mut before = Vec::new();
    for (stream, (_, old, _)) in document.checks().streams.iter().zip(calls) {
        let (mut dump, mut values, mut cursor) = (dump(old), Variables::default(), 0);
        for (_, check) in
            document.checks().of(stream).filter(|(_, check)| check.suffix != Suffix::Not)
        {
            let pattern = reader.read(&text[check.pattern], false).unwrap();
            let found =
                pattern.find(old.as_bytes(), Span::new(cursor, old.len()), &values).unwrap();
            pattern.bind(&found, &mut values);
            cursor = found.span.end;
            let line = findings::line_of(old.as_bytes(), found.span.start) - 1;
            dump.matches.push(Match {
                check: findings::line_of(text, check.name.start),
                line,
                span: found.span,
            });
        }
        before.push(dump);
    }
    let after: Vec<Dump> = calls.iter().map(|(.., new)| dump(new)).collect();
    let outcome = Outcome::of_edits(text, Edits::new());
    let evidence = Evidence {
        original: text,
        kind: FileKind::Source,
        settings: &settings,
        outcome: &outcome,
        before: &before,
        after: &after,
    };
    let repaired = String::from_utf8(evidence.repair()?.output?).unwrap();
    Some(repaired[header.len()..].replace("// ", "").trim_end().to_owned())
}

fn function(body: &str) -> String {
    format!("define void @f(ptr %p) {{\n {}\n}}\n", body.replace('\n', "\n "))
}

fn repair(checks: &str, old: &str, new: &str) -> Option<String> {
    repair_calls(checks, &[("CHECK", &function(old), &function(new))])
}

const CAST: &str = "%1 = bitcast i8* %p to i32*\n%2 = load i32, i32* %1, align 4";
const NO_CAST: &str = "%1 = load i32, ptr %p, align 4";

#[test]
fn numbers_follow_and_the_authors_spacing_and_wildcards_stay() {
    let repaired = repair("CHECK:   %2  =  load {{.*}}, i32* %1,  align {{[0-9]}}", CAST, NO_CAST);
    assert_eq!(repaired.unwrap(), "CHECK:   %1 = load {{.*}}, ptr %p,  align {{[0-9]}}");
}

#[test]
fn the_uses_of_a_cast_name_what_its_check_named() {
    for (checks, expected) in [
        (
            "CHECK: @f(ptr [[P:%.*]])\nCHECK: [[C:%.*]] = bitcast i8* [[P]]\nCHECK-NEXT: load i32, i32* [[C]]",
            "CHECK: @f(ptr [[P:%.*]])\nCHECK: load i32, ptr [[P]]",
        ),
        (
            "CHECK: %[[C:.*]] = bitcast i8* %p\nCHECK: load i32, i32* %[[C]]",
            "CHECK: load i32, ptr %p",
        ),
        (
            "CHECK: [[C:%.*]] = bitcast\nCHECK: load i32, i32* [[C]]",
            "CHECK: load i32, ptr [[C:%[^ ,()]+]]",
        ),
    ] {
        assert_eq!(repair(checks, CAST, NO_CAST).unwrap(), expected);
    }
}

#[test]
fn a_wildcard_that_no_longer_fits_becomes_the_text() {
    let repaired = repair("CHECK: load i32, {{i32\\*|i8\\*}} %{{[0-9]+}}, align", CAST, NO_CAST);
    assert_eq!(repaired.unwrap(), "CHECK: load i32, ptr %p, align");
}

#[test]
fn a_constant_cast_goes_from_a_check_that_shows_only_its_start() {
    let (old, new) =
        ("call void @g(i8* bitcast (i32* @x to i8*), i8 1)", "call void @g(ptr @x, i8 1)");
    let repaired = repair("CHECK: @g({{.*}} bitcast ({{.*}} [[X:@.+]] to i8", old, new);
    assert_eq!(repaired.unwrap(), "CHECK: @g({{.*}} [[X:@[^ ,()]+]]");
}

#[test]
fn a_check_that_an_earlier_line_now_matches_is_narrowed() {
    let old = "%1 = load i8*, i8** @a\n%2 = load i32*, i32** @b\nret i32* %2";
    let new = "%1 = load ptr, ptr @a\n%2 = load ptr, ptr @b\nret ptr %2";
    let repaired = repair("CHECK: [[V:%.*]] = load i32*\nCHECK: ret i32* [[V]]", old, new);
    assert_eq!(repaired.unwrap(), "CHECK: [[V:%.*]] = load ptr, ptr @b\nCHECK: ret ptr [[V]]");
}

#[test]
fn a_look_alike_gets_a_check_of_its_own_but_never_behind_a_not() {
    let old = "%1 = load i8*, i8** %p\n%2 = load i32*, i32** %p\nret i32* %2";
    let new = "%1 = load ptr, ptr %p\n%2 = load ptr, ptr %p\nret ptr %2";
    let checks = "CHECK: [[V:%.*]] = load i32*\nCHECK: ret i32* [[V]]";
    let expected = "CHECK: = load ptr\nCHECK: [[V:%.*]] = load ptr\nCHECK: ret ptr [[V]]";
    assert_eq!(repair(checks, old, new).unwrap(), expected);
    assert_eq!(repair(&format!("CHECK-NOT: call\n{checks}"), old, new), None);
}

#[test]
fn each_of_several_look_alikes_is_passed() {
    let (old, new) = ("alloca i8*\nalloca i8*\nalloca i32*", "alloca ptr\nalloca ptr\nalloca ptr");
    assert_eq!(
        repair("CHECK: alloca i32*", old, new).unwrap(),
        ["CHECK: alloca ptr"; 3].join("\n")
    );
}

#[test]
fn a_real_difference_in_the_function_stops_the_repair() {
    let checks = "CHECK: %2 = load i32, i32* %1";
    assert!(repair(checks, CAST, NO_CAST).is_some());
    assert_eq!(repair(checks, CAST, "%1 = load i32, ptr %p, align 1"), None);
    assert_eq!(repair(checks, CAST, &format!("{NO_CAST}\nunreachable")), None);
}

#[test]
fn a_not_is_never_altered() {
    let checks =
        "CHECK: @f\nCHECK: [[C:%.*]] = bitcast\nCHECK-NOT: store i32 0, ptr [[C]]\nCHECK: load";
    assert_eq!(repair(checks, CAST, NO_CAST), None);
}

#[test]
fn a_shared_check_must_suit_every_call() {
    let (old, new) = (function(CAST), function(NO_CAST));
    let checks = "ALL: %2 = load\nA: }\nB: }";
    let alike = [("ALL,A", &old[..], &new[..]), ("ALL,B", &old, &new)];
    assert_eq!(repair_calls(checks, &alike).unwrap(), "ALL: %1 = load\nA: }\nB: }");
    assert_eq!(repair_calls(checks, &[alike[0], ("ALL,B", &old, &old)]), None);
}
