use super::*;
use crate::passes::Registry;
use crate::pipeline::{Migration, PassOptions, Recipe};

/// The calls that `release` makes of a test, each with one of `outputs`.
fn calls(test: &str, release: u32, outputs: &[&str]) -> Vec<ObservedFileCheck> {
    let settings = Settings::default();
    let all = TestReleases::read(test.as_bytes(), &settings).calls;
    let call = |(call, output): (&FileCheckCall, &&str)| ObservedFileCheck {
        arguments: vec![
            [b"--check-prefixes=", &call.prefixes_under(release).join(&b',')[..]].concat(),
        ],
        input: Some(output.as_bytes().to_vec()),
        checks_the_test: true,
    };
    all.iter().zip(outputs).map(call).collect()
}

fn passes(test: &str, release: u32, outputs: &[&str]) -> bool {
    calls(test, release, outputs).iter().all(|call| {
        let options = FileCheckOptions::parse(&call.arguments);
        CheckScript::read(test.as_bytes(), &options)
            .run(call.input.as_ref().unwrap())
            .failures
            .is_empty()
    })
}

/// Each release comes with its outputs. The result passes under both.
fn combined(present: &str, mended: &str, old: (u32, &[&str]), new: (u32, &[&str])) -> String {
    let releases = SeveralReleases {
        present: present.as_bytes(),
        kind: FileKind::Ir,
        settings: &Settings::default(),
        kept: 16,
        target: new.0,
        spelling: FeatureSpelling::default(),
        before: &calls(present, old.0, old.1),
        after: &calls(present, new.0, new.1),
    };
    let result = String::from_utf8(releases.combine(mended.as_bytes()).unwrap()).unwrap();
    let moves_lines = result.contains("@LINE");
    assert!(
        moves_lines || passes(&result, old.0, old.1) && passes(&result, new.0, new.1),
        "{result}"
    );
    result
}

fn cut_back(test: &str) -> String {
    let recipe = Recipe::of_passes(&Registry::builtin(), &["accept-only-new"]).unwrap();
    let migration = Migration::new(&recipe, Settings::default(), &PassOptions::default());
    String::from_utf8(migration.run(test.as_bytes(), FileKind::Ir).output.unwrap()).unwrap()
}

const RUN: &str = "; RUN: opt -S %s | FileCheck %s";

#[test]
fn a_word_gets_a_pattern_and_other_code_gets_prefixes() {
    let present = format!(
        "{RUN}\n; CHECK: add i8 %a\n; CHECK-NEXT: load\n; CHECK-NEXT: icmp slt\n; CHECK-NEXT: select\n; CHECK-NEXT: ret\n"
    );
    let mended = format!(
        "{RUN}\n; CHECK: add nuw i8 %a\n; CHECK-NEXT: load\n; CHECK-NEXT: call i8 @llvm.scmp(\n; CHECK-NEXT: ret\n"
    );
    let (old, new) = (
        ["add i8 %a\nload\nicmp slt\nselect\nret\n"],
        ["add nuw i8 %a\nload\ncall i8 @llvm.scmp(\nret\n"],
    );
    let expected = format!(
        "{RUN} --check-prefixes=CHECK,%if llvm-22-plus %{{CHECK-LLVM22%}} %else %{{CHECK-PRE22%}}\n\
         ; CHECK: add {{{{(nuw )?}}}}i8 %a\n; CHECK-NEXT: load\n; CHECK-PRE22-NEXT: icmp slt\n; CHECK-PRE22-NEXT: select\n\
         ; CHECK-LLVM22-NEXT: call i8 @llvm.scmp(\n; CHECK-NEXT: ret\n; COM: {{{{(nuw )?}}}} is ``, from LLVM 22 on `nuw `\n"
    );
    for saved in [|it: &str| it.to_owned(), |it: &str| it.trim_end().replace('\n', "\r\n")] {
        assert_eq!(
            combined(&saved(&present), &saved(&mended), (19, &old), (22, &new)),
            saved(&expected)
        );
        assert_eq!(cut_back(&saved(&expected)), saved(&mended));
    }
}

#[test]
fn a_pattern_that_would_match_another_line_is_not_shared() {
    let (present, mended) =
        (format!("{RUN}\n; CHECK: add i8 1\n"), format!("{RUN}\n; CHECK: or i8 1\n"));
    let result = combined(&present, &mended, (19, &["or i8 1\nadd i8 1\n"]), (22, &["or i8 1\n"]));
    assert!(result.ends_with("; CHECK-PRE22: add i8 1\n; CHECK-LLVM22: or i8 1\n"), "{result}");
    assert_eq!(cut_back(&result), mended);
}

#[test]
fn the_tests_own_prefixes_are_used() {
    let run = "; RUN: a | FileCheck %s -check-prefixes=ALL,%if LLVM_22_0+ %{NEW%} %else %{OLD%}\n";
    let present = format!("{run}; OLD: a\n; NEW: b\n; ALL: c\n; ALL: d\n");
    let mended = format!("{run}; OLD: b\n; NEW: b\n; ALL: c\n; ALL: e f g\n");
    let result = combined(&present, &mended, (19, &["a\nc\nd\n"]), (22, &["b\nc\ne f g\n"]));
    assert_eq!(result, format!("{run}; OLD: a\n; NEW: b\n; ALL: c\n; OLD: d\n; NEW: e f g\n"));
}

#[test]
fn a_third_release_adds_to_what_is_there() {
    let direct = |checks: [&str; 3]| {
        format!("{RUN}\n; CHECK: top\n{}", checks.map(|it| format!("; CHECK: {it}\n")).concat())
    };
    let versions = [["a a a", "b b b", "z"], ["c c c", "d d d", "z"], ["c c c", "e e e", "y y y"]];
    let [on_16, on_19, on_22] = versions.map(|it| format!("top\n{}\n", it.join("\n")));
    let two =
        combined(&direct(versions[0]), &direct(versions[1]), (16, &[&on_16]), (19, &[&on_19]));
    let from_19 = two.replace("d d d", "e e e").replace(": z", ": y y y");
    let from_16 = two.replace("a a a", "c c c").replace("b b b", "e e e").replace(": z", ": y y y");
    for (mended, old, output) in [(from_19, 19, &on_19), (from_16, 16, &on_16)] {
        let three = combined(&two, &mended, (old, &[output]), (22, &[&on_22]));
        assert!(passes(&three, 16, &[&on_16]) && passes(&three, 19, &[&on_19]), "{three}");
        assert!(!passes(&three, 19, &[&on_22]) && !passes(&three, 22, &[&on_19]), "{three}");
        assert_eq!(three.matches("c c c").count(), 1, "{three}");
        assert_eq!(cut_back(&three), direct(versions[2]));
    }
}

#[test]
fn calls_that_part_ways_get_prefixes_of_their_own() {
    let runs = |second: &str| format!("; RUN: a | FileCheck %s\n; RUN: b | FileCheck %s{second}\n");
    let present = format!("{}; CHECK: x\n", runs(""));
    let mended = format!("{}; CHECK: x\n; B: y\n", runs(" --check-prefixes=CHECK,B"));
    let result = combined(&present, &mended, (19, &["x\n", "x\n"]), (22, &["x\n", "x\ny\n"]));
    let flag = " --check-prefixes=CHECK%if llvm-22-plus %{,B-LLVM22%}";
    assert_eq!(result, format!("{}; CHECK: x\n; B-LLVM22: y\n", runs(flag)));
    assert_eq!(cut_back(&result), mended);
}

#[test]
fn line_offsets_follow_the_added_checks() {
    let present = format!("{RUN}\n; CHECK: line [[@LINE+2]]\n; CHECK: a [[@LINE+1]]\nret void\n");
    let mended = present.replace(": a", ": b c d");
    let result =
        combined(&present, &mended, (19, &["line 4\na 4\n"]), (22, &["line 4\nb c d 4\n"]));
    assert!(result.ends_with("[[@LINE+3]]\n; CHECK-PRE22: a [[@LINE+2]]\n; CHECK-LLVM22: b c d [[@LINE+1]]\nret void\n"), "{result}");
    assert_eq!(cut_back(&result), mended);
}

#[test]
fn a_test_that_only_the_target_runs_is_mended_in_place() {
    let present = format!("; REQUIRES: llvm-22-plus\n{RUN}\n; CHECK: a\n");
    let mended = present.replace(": a", ": b");
    assert_eq!(combined(&present, &mended, (22, &["b\n"]), (22, &["b\n"])), mended);
}
