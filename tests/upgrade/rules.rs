//! Rules as users write them.

use irmigrate::passes::Registry;
use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Rules, Settings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const RUN: &str = "; RUN: opt -S %s | FileCheck %s\n";
const FETCH: &str = "@fetch($BYTES, $POINTER) => @load($POINTER, $BYTES)";

/// The new text, and the codes of the findings.
fn migrate(recipe: &Recipe, options: &PassOptions, kind: FileKind, text: &str) -> (String, String) {
    let outcome = Migration::new(recipe, Settings::default(), options).run(text.as_bytes(), kind);
    let codes: Vec<_> = outcome.findings.iter().map(|finding| finding.code.as_str()).collect();
    (
        String::from_utf8_lossy(outcome.output.as_deref().unwrap_or(text.as_bytes())).into(),
        codes.join(" "),
    )
}

fn apply(rule: &str, kind: FileKind, text: &str) -> (String, String) {
    let mut rules = Rules::default();
    rules.add(rule).unwrap();
    migrate(&Recipe::of_rules(rules), &PassOptions::default(), kind, text)
}

fn load(text: &str) -> Result<Recipe, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("own.toml");
    std::fs::write(&path, text).unwrap();
    Recipe::load(&Registry::builtin(), path.to_str().unwrap()).map_err(|error| error.to_string())
}

/// Each row has a rule, a test after its RUN line, the result, and the findings.
#[track_caller]
fn assert_rows(rows: &[(&str, &str, &str, &str)]) {
    for (rule, old, new, codes) in rows {
        let result = apply(rule, FileKind::Ir, &format!("{RUN}{old}\n"));
        assert_eq!(result, (format!("{RUN}{new}\n"), (*codes).to_owned()), "{rule}");
    }
}

#[test]
fn a_rule_rewrites_tokens_of_the_input() {
    assert_rows(&[
        (
            FETCH,
            "declare void @fetch( i8,<2 x ptr> ) ; @fetch(a, b)",
            "declare void @load( <2 x ptr>,i8 ) ; @fetch(a, b)",
            "",
        ),
        (
            "@a => @b",
            "@a = global ptr @a.b, section \"@a\"",
            "@b = global ptr @a.b, section \"@a\"",
            "",
        ),
        ("@a.$T( => @b.$T.p0(", "declare void @a.i8.i16()", "declare void @b.i8.i16.p0()", ""),
        ("@f($A) => @g($A, i1 false)", "declare void @f(i8)", "declare void @g(i8, i1)", ""),
        (
            "@f(i8 $A, i16 $B) => @f(i16 $B, i8 $A)",
            "declare void @f(i8, i16)",
            "declare void @f(i16, i8)",
            "",
        ),
        (
            "\"cpu\"=\"old$N\" => \"cpu\"=\"new$N\"",
            "declare void @f() \"cpu\"=\"old-2\"",
            "declare void @f() \"cpu\"=\"new-2\"",
            "",
        ),
        ("i8 ${_:number} =>", "!0 = !{i8 1, i8 2, i16 3, i8 4, i8 5}", "!0 = !{i16 3}", ""),
        ("@a => @b", "declare void @a()\ndeclare void @b()", "declare void @b()", ""),
        (
            FETCH,
            "declare void @fetch(i8, ptr)\n@p = global ptr @fetch",
            "declare void @load(ptr, i8)\n@p = global ptr @fetch",
            "symbol-undeclared",
        ),
        (
            "@f($A, $B) => @f($B, $A)",
            "declare void @f(i8, i16)",
            "declare void @f(i8, i16)",
            "unstable-rewrite",
        ),
    ]);
}

#[test]
fn a_check_follows_or_is_reported() {
    assert_rows(&[
        (
            FETCH,
            "; CHECK: @fetch(i8 {{.*}},\n; CHECK-SAME: ptr %p)",
            "; CHECK: @load(ptr %p,\n; CHECK-SAME: i8 {{.*}})",
            "",
        ),
        (
            FETCH,
            "; CHECK: @fetch(ptr [[P:%.*]], i8 [[P]])",
            "; CHECK: @load(i8 [[P:%.*]], ptr [[P]])",
            "",
        ),
        (FETCH, "; CHECK: call void @fetch({{.*}})", "; CHECK: call void @load({{.*}})", ""),
        (FETCH, "; CHECK-NOT: @fetch", "; CHECK-NOT: @load", ""),
        (FETCH, "; CHECK: @fetch(i8 1,", "; CHECK: @fetch(i8 1,", "match-hidden"),
        (
            FETCH,
            "; CHECK-NOT: @fetch({{.*}} %p)",
            "; CHECK-NOT: @fetch({{.*}} %p)",
            "check-weakened",
        ),
        (FETCH, "; CHECK: {{@fetch|@get}}(", "; CHECK: {{@fetch|@get}}(", "retired-spelling"),
        (
            "@f($A, $B) => @g($A)",
            "; CHECK-NOT: @f(i8 1, i8 2)",
            "; CHECK-NOT: @g(i8 1)",
            "negative-check-widened",
        ),
        (
            "@f($A, $B) => @g($A)",
            "; CHECK: @f(i8 1, i8 [[N:.*]])\n; CHECK: ret i8 [[N]]",
            "; CHECK: @g(i8 1)\n; CHECK: ret i8 [[N:.*]]",
            "",
        ),
    ]);
}

#[test]
fn a_rule_reaches_other_languages_but_not_their_comments() {
    let test = |ty: &str| {
        format!(
            "// RUN: tool %s | FileCheck %s\r\n// !a.box<i8> is prose\r\n// CHECK: : {ty}\r\nop \"!a.box<i8>\" /* !a.box<i8> */ : {ty}; x : {ty}"
        )
    };
    let result =
        apply("!a.box<$T> => box<of = $T>", FileKind::Source, &test("!a.box<!a.box<(i8) -> i8>>"));
    assert_eq!(result, (test("box<of = box<of = (i8) -> i8>>"), String::new()));
}

#[test]
fn other_spellings_of_a_name_follow_or_are_reported() {
    let test = |name: &str| {
        format!(
            "; RUN: llc < %s | FileCheck %s\n; CHECK: callq _{name}@PLT\n; CHECK: old old.wide\ndeclare void @{name}()\n"
        )
    };
    assert_eq!(apply("@old => @new", FileKind::Ir, &test("old")), (test("new"), String::new()));
    let mlir = "// RUN: tool %s | FileCheck %s\n// CHECK-NOT: !a.box\n// expected-error {{'!a.box<i8>'}}\nop : !a.box<i8>\n";
    assert_eq!(
        apply("!a.box<$T> => box<$T>", FileKind::Source, mlir).1,
        "negative-check-widened match-hidden"
    );
}

#[test]
fn an_error_points_into_the_rule() {
    let start = "[[rule]]\nname = 'own'\nmatch = '@f($A)'\n";
    for (rest, expected) in [
        (
            "rewrite = '@g($A, $C)'",
            "own.toml:4:19: the match has no capture `$C`\n    @g($A, $C)\n           ^^",
        ),
        ("rewrite = '@g(${A:lists})'", "own.toml:4:15: a capture's kind is list,"),
        ("rewrite = '@g(\"a)'", "own.toml:4:15: this string is never closed"),
        ("report = 'no'\nin = 'check'", "own.toml:5:7: `in` takes input, checks,"),
        ("reprot = 'no'", "own.toml:4:1: unknown field `reprot`"),
        ("", "own.toml:1:1: a rule needs a `rewrite` or a `report`"),
    ] {
        let error = load(&format!("{start}{rest}")).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert!(Rules::default().add("$A => $A").unwrap_err().to_string().contains("some text"));
}

#[test]
fn the_changes_in_the_manual_load_and_apply() {
    let page = include_str!("../../docs/rules.md");
    let recipe = page.rsplit("```toml\n").next().unwrap().split("```").next().unwrap();
    let test =
        |line: &str| format!("; RUN: llc -mtriple=i586 < %s | FileCheck %s\n; CHECK: {line}\n");
    let result =
        migrate(&load(recipe).unwrap(), &PassOptions::default(), FileKind::Ir, &test(".set a, b"));
    assert_eq!(result.0, test("a = b"));
}

#[test]
fn a_users_rows_add_to_the_built_in_ones() {
    let (registry, mut options) = (Registry::builtin(), PassOptions::default());
    options.set(&registry, "intrinsics", "changed", r#"{ "llvm.own" = "llvm.ours" }"#).unwrap();
    options.set(&registry, "keywords", "changed", r#"{ owncc = "ourcc" }"#).unwrap();
    let old = "declare owncc void @llvm.own(x86_mmx)\ndeclare i32 @llvm.flt.rounds()\n";
    let new = "declare ourcc void @llvm.ours(<1 x i64>)\ndeclare i32 @llvm.get.rounding()\n";
    assert_eq!(migrate(&super::recipe(22), &options, FileKind::Ir, old).0, new);
}

#[test]
fn many_open_captures_take_no_exponential_time() {
    let rule = "@f(${A:list} ${B:list} ${C:list} ${D:list} ${E:list} ${F:list} never) => @g()";
    let test = format!("declare void @f({})\n", "i8, ".repeat(100));
    assert_eq!(apply(rule, FileKind::Ir, &test).0, test);
}

fn words(all: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(all), 0..9).prop_map(|words| words.concat())
}

const RULE_WORDS: &[&str] = &[
    "@f",
    "a",
    "(",
    ")",
    "[",
    "<",
    ">",
    ",",
    ":",
    " ",
    " ",
    "\"",
    "$A",
    "$B",
    "${A:list}",
    "${B:name}",
    "${_:end}",
    "${A:a|1}",
    "\n",
    "é",
];
const LINE_WORDS: &[&str] = &[
    "@f",
    "@f(",
    "a",
    "a:",
    "1",
    "(",
    ")",
    "[",
    "<",
    ">",
    ",",
    " ",
    " ",
    "\"",
    "{{.*}}",
    "[[V:.*]]",
    "[[V]]",
    "{{\\[}}",
    "\n; CHECK-SAME: ",
    "é",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_rule_panics(old in words(RULE_WORDS), new in words(RULE_WORDS), line in words(LINE_WORDS)) {
        let mut rules = Rules::default();
        if rules.add(&format!("{old}=>{new}")).is_ok() {
            let like = old.replace("$A", "a a").replace("$B", "[[V]]").replace("${A:list}", "").replace('\n', " ");
            let test = format!("{RUN}; CHECK: {line}\n; CHECK: {like}{line}\ndeclare {like} {like}{line}");
            let (_, codes) = migrate(&Recipe::of_rules(rules), &PassOptions::default(), FileKind::Ir, &test);
            prop_assert!(!codes.contains("pass-panicked"), "{old}=>{new} on {test}");
        }
    }
}
