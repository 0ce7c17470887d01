//! What must hold for any input. The cases are seeded, so a failure repeats.

use irmigrate::passes::Registry;
use irmigrate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};
use irmigrate::syntax::{Kind, Lexer, Mode, Span, Tokens};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use std::sync::LazyLock;

/// The passes of `opaque-pointers`, read from its recipe.
fn opaque_passes() -> Vec<String> {
    let recipe: toml::Table =
        include_str!("../migrations/recipes/opaque-pointers.toml").parse().unwrap();
    recipe["passes"].as_array().unwrap().iter().map(|name| name.as_str().unwrap().into()).collect()
}

/// The migrated text and the codes of its findings.
fn migrate(recipe: &Recipe, text: &[u8], kind: FileKind) -> (Vec<u8>, Vec<String>) {
    let outcome =
        Migration::new(recipe, Settings::default(), &PassOptions::default()).run(text, kind);
    (
        outcome.output.unwrap_or(text.to_vec()),
        outcome.findings.into_iter().map(|finding| finding.code).collect(),
    )
}

fn opaque_pointers() -> Recipe {
    Recipe::load(&Registry::builtin(), "opaque-pointers").unwrap()
}

/// Pieces of IR and of checks in any order, which reach far more code than random bytes do.
fn soup() -> impl Strategy<Value = Vec<u8>> {
    let pieces = "i8|*|*| |\n|\r\n|\n; CHECK: |\n; CHECK-NEXT: |\n; RUN: opt -S %s ~ FileCheck %s\n|\n; CHECK-NOT: |\n; CHECK-SAME: |nocapture |@llvm.dbg.value(|[[|]]|[[X:%.*]]|[[X]]|{{|}}|{{.*}}|\"|;|(|)|[|]|{|}|<|>|,|\
                  %0|%1|%p|@g| = | to | x |bitcast |getelementptr |ptr|addrspace(1)|i64 0|define void @f() {|declare |llvm.a.p0i8|load |call |alias |byval|\\|é";
    vec(select(pieces.split('|').map(|it| it.replace('~', "|")).collect::<Vec<_>>()), 0..60)
        .prop_map(|pieces| pieces.concat().into_bytes())
}

fn pointee() -> impl Strategy<Value = String> {
    select(&["i8", "float", "%pair", "%\"a b\"", "<4 x i1>"][..])
        .prop_map(String::from)
        .prop_recursive(4, 12, 2, |inner| {
            (inner.clone(), inner, 0..4usize).prop_map(|(left, right, shape)| match shape {
                0 => format!("[2 x {left}]"),
                1 => format!("{{ {left}, {right}* }}"),
                2 => format!("{left} ({right}*, ...)*"),
                _ => format!("{left} addrspace(3)*"),
            })
        })
}

/// A function of numbered casts, zero GEPs and loads, each of an earlier pointer, with checks of
/// every line; and the same test as it must be afterwards.
fn test_and_result() -> impl Strategy<Value = (String, String)> {
    vec((0..3usize, any::<Index>(), pointee()), 1..12).prop_map(|steps| {
        // Each pointer's old number, its pointee, and its new number.
        let mut pointers = vec![(0, "i8".to_string(), 0)];
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (step, (kind, pick, target)) in steps.into_iter().enumerate() {
            let (number, (source, pointee, kept)) = (step + 1, pick.get(&pointers).clone());
            if kind == 0 {
                old.push(format!("%{number} = bitcast {pointee}* %{source} to {target}*"));
                pointers.push((number, target, kept));
            } else if kind == 1 {
                old.push(format!("%{number} = getelementptr {pointee}, {pointee}* %{source}, i64 0"));
                pointers.push((number, pointee, kept));
            } else {
                old.push(format!("%{number} = ptrtoint {pointee}* %{source} to i64"));
                new.push(format!("%{} = ptrtoint ptr %{kept} to i64", new.len() + 1));
            }
        }
        let test = |lines: Vec<String>, pointer: &str| {
            let with = |start: &str| lines.iter().map(|line| format!("{start}{line}\n")).collect::<String>();
            let (checks, body) = (with("; CHECK-NEXT: "), with("  "));
            format!("; RUN: opt -S %s | FileCheck %s\n; CHECK: entry:\n{checks}define void @f({pointer} %0) {{\nentry: ; an i8* in prose\n{body}  ret void\n}}\n")
        };
        (test(old, "i8*"), test(new, "ptr"))
    })
}

proptest! {
    #![proptest_config(Config { cases: std::env::var("PROPTEST_CASES").map_or(400, |count| count.parse().unwrap()), rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() })]

    #[test]
    fn tokens_join_back_to_any_input(text in prop_oneof![soup(), vec(any::<u8>(), 0..200)], mode in select(&[Mode::Ir, Mode::Pattern, Mode::Regex][..])) {
        let tokens: Vec<_> = Lexer::new(&text, Span::new(0, text.len()), mode).map(|token| &text[..][token.span()]).collect();
        prop_assert!(tokens.iter().all(|token| !token.is_empty()));
        prop_assert_eq!(tokens.concat(), text);
    }

    #[test]
    fn the_short_cut_for_plain_tokens_agrees_with_the_lexer(text in "([a-z0-9%@!.$x_-]{1,9}|i8|[ ,*():\"\\\\+>{\\]\\n]|\\[\\[X]]){0,30}", cut in any::<Index>(), mode in select(&[Mode::Ir, Mode::Pattern][..])) {
        let (text, region) = (text.as_bytes(), Span::new(0, cut.index(text.len() + 1)));
        let tokens = Tokens::new(text, region, mode);
        let significant = Lexer::new(text, region, mode).filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment));
        let expected: Vec<_> = significant.map(|token| (token.kind, token.span())).collect();
        prop_assert_eq!((0..tokens.len()).map(|index| (tokens.kind(index), tokens.span(index))).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_input_settles_in_one_run_without_a_panic(text in soup(), kind in select(&[FileKind::Ir, FileKind::Mir, FileKind::Source][..])) {
        let (once, codes) = migrate(&opaque_pointers(), &text, kind);
        // The pipeline keeps the original where a second run would differ, so only its finding shows that.
        let is_bug = |code: &&String| matches!(code.as_str(), "pass-panicked" | "unstable-rewrite");
        prop_assert_eq!(codes.iter().find(is_bug), None, "{:?}", String::from_utf8_lossy(&text));
        prop_assert_eq!(&migrate(&opaque_pointers(), &once, kind).0, &once);
    }

    #[test]
    fn any_input_settles_in_one_upgrade(text in soup(), kind in select(&[FileKind::Ir, FileKind::Source][..])) {
        static UPGRADE: LazyLock<Migration> = LazyLock::new(|| Migration::new(&Recipe::load(&Registry::builtin(), "llvm-22").unwrap(), Settings::default(), &PassOptions::default()));
        let findings = UPGRADE.run(&text, kind).findings;
        let bug = findings.iter().find(|it| matches!(&*it.code, "pass-panicked" | "unstable-rewrite"));
        prop_assert_eq!(bug, None, "{:?}", String::from_utf8_lossy(&text));
    }

    #[test]
    fn casts_and_their_checks_go_together((test, result) in test_and_result()) {
        let (output, codes) = migrate(&opaque_pointers(), test.as_bytes(), FileKind::Ir);
        prop_assert_eq!(String::from_utf8(output).unwrap(), result);
        prop_assert!(codes.is_empty(), "{:?}", codes);
    }

    #[test]
    fn passes_give_the_same_bytes_one_by_one((test, result) in test_and_result()) {
        let alone = |text: Vec<u8>, name: &String| migrate(&Recipe::of_passes(&Registry::builtin(), std::slice::from_ref(name)).unwrap(), &text, FileKind::Ir).0;
        prop_assert_eq!(String::from_utf8(opaque_passes().iter().fold(test.into_bytes(), alone)).unwrap(), result);
    }
}
