//! Verdicts on small pairs. None of them needs a solver.

use super::{Behaviour, FunctionVerdict, Judge, ModuleText};
use Behaviour::*;
use std::sync::atomic::AtomicBool;

pub(super) static NEVER_STOPPED: AtomicBool = AtomicBool::new(false);

const PRELUDE: &str = "@g = global i32 0\ndeclare void @use(ptr)\ndeclare i32 @get()\n\
    declare i64 @strlen(ptr)\ndeclare i32 @llvm.acme(i32) nounwind willreturn memory(none)\n";

/// `body` has `;` for its line ends.
fn module(body: &str) -> String {
    format!("{PRELUDE}define i32 @f(i32 %x, i32 %y, ptr %p) {{\n{}\n}}\n", body.replace("; ", "\n"))
}

/// The verdict on `body` and on it with `old` replaced by `new`.
fn verdict(body: &str, old: &str, new: &str) -> FunctionVerdict {
    assert!(body.contains(old), "{body}");
    let [old, new] = [module(body), module(&body.replace(old, new))];
    let texts = [&ModuleText::new(old.as_bytes(), true), &ModuleText::new(new.as_bytes(), false)];
    Judge::without_solver().modules(texts).unwrap().remove(0)
}

#[track_caller]
fn check(body: &str, edits: &[(&str, &str, Behaviour)]) {
    for &(old, new, expected) in edits {
        let found = verdict(body, old, new);
        assert_eq!(found.verdict, expected, "{old} => {new}: {found:?}");
    }
}

#[test]
fn a_flag_may_be_dropped_but_not_gained() {
    let body = "%a = add nuw i32 %x, %y; ret i32 %a";
    check(body, &[("nuw ", "", Same), ("%x, %y", "%y, %x", Same), ("add nuw", "sub", Differs)]);
    assert_eq!(verdict(body, "nuw", "nuw nsw").assumptions, ["`nsw` on `add`"]);
}

#[test]
fn only_a_step_forward_may_gain_nuw() {
    let body = |index| {
        format!(
            "%q = getelementptr inbounds i32, ptr %p, {index}; %v = load i32, ptr %q; ret i32 %v"
        )
    };
    check(
        &body("i64 2"),
        &[("inbounds", "inbounds nuw", Same), ("i32, ptr %p, i64 2", "i8, ptr %p, i64 8", Same)],
    );
    check(&body("i64 -2"), &[("inbounds", "inbounds nuw", AssumesMore), ("-2", "-3", Differs)]);
    check(&body("i32 %x"), &[("inbounds", "inbounds nuw", AssumesMore)]);
}

#[test]
fn a_store_counts_only_where_it_can_be_seen() {
    let body = "%a = alloca i32; %b = alloca i32; store i32 %x, ptr %a; store i32 %y, ptr %b; \
        call void @use(ptr %b); store i32 1, ptr %p; store i32 2, ptr %p; ret i32 0";
    check(
        body,
        &[
            ("store i32 %x, ptr %a; ", "", Same),
            ("store i32 1, ptr %p; ", "", Same),
            ("store i32 2, ptr %p; ", "", Differs),
            ("store i32 %y, ptr %b; ", "", Differs),
            ("i32 2, ptr %p", "i32 2, ptr %p, align 64", AssumesMore),
        ],
    );
}

#[test]
fn a_lost_store_to_a_stack_slot_is_a_difference() {
    let body = "%a = alloca ptr; store ptr %p, ptr %a; %q = load ptr, ptr %a; %v = load i32, ptr %q; ret i32 %v";
    check(body, &[("store ptr %p, ptr %a; ", "", Differs)]);
}

#[test]
fn effects_keep_their_order() {
    let body =
        "%a = load volatile i32, ptr @g; %b = call i32 @get(); call void @use(ptr %p); ret i32 %b";
    check(
        body,
        &[
            ("volatile ", "", Differs),
            (
                "%b = call i32 @get(); call void @use(ptr %p)",
                "call void @use(ptr %p); %b = call i32 @get()",
                Differs,
            ),
            ("@use(ptr %p)", "@use(ptr noundef %p)", AssumesMore),
            ("@use(ptr %p)", "@use(ptr inreg %p)", Unknown),
        ],
    );
}

#[test]
fn what_a_compiler_may_know_gives_no_counterexample() {
    check(
        "%n = call i64 @strlen(ptr %p); ret i32 0",
        &[("%n = call i64 @strlen(ptr %p); ", "", Unknown)],
    );
    let body =
        "%a = mul i32 %x, 2; %b = call i32 @llvm.acme(i32 %a); %c = and i32 %b, 1023; ret i32 %c";
    check(
        body,
        &[
            ("mul i32 %x, 2", "shl i32 %x, 1", Same),
            ("%x, 2", "%x, 3", Unknown),
            ("ret i32 %c", "ret i32 %b", Unknown),
        ],
    );
}

#[test]
fn undef_and_poison_may_only_become_more_defined() {
    check("ret i32 undef", &[("undef", "7", Same), ("undef", "poison", AssumesMore)]);
    check("%a = freeze i32 undef; ret i32 %a", &[("ret i32 %a", "ret i32 undef", Unknown)]);
    check(
        "%a = or i32 undef, 0; %b = xor i32 %a, %a; ret i32 0",
        &[("ret i32 0", "ret i32 %b", Unknown)],
    );
}

#[test]
fn one_turn_of_a_loop_stands_for_all() {
    let body = "e:; br label %l; l:; %i = phi i32 [ 0, %e ], [ %n, %l ]; %j = add i32 %i, 0; \
        %q = getelementptr i32, ptr %p, i32 %j; store i32 %i, ptr %q; %n = add i32 %i, 1; \
        %c = icmp eq i32 %n, 1000000; br i1 %c, label %x.end, label %l; x.end:; ret i32 0";
    check(
        body,
        &[
            ("i32 %j; store", "i32 %i; store", Same),
            ("%n = add", "%n = add nsw", AssumesMore),
            ("1000000", "1000001", Unknown),
        ],
    );
    check(
        &body.replace("1000000", "%x"),
        &[("[ 0, %e ]", "[ 1, %e ]", Differs), ("store i32 %i", "store i32 %y", Differs)],
    );
}

#[test]
fn a_counterexample_shows_its_input_and_both_results() {
    let found =
        verdict("%v = load i32, ptr %p; %a = add i32 %v, 0; ret i32 %a", "%v, 0", "%v, 100");
    let example = found.counterexample.unwrap();
    let loaded: i32 = example.memory[0].strip_prefix("%p holds ").unwrap().parse().unwrap();
    assert_eq!(
        [example.old, example.new],
        [loaded, loaded + 100].map(|it| format!("returns {it}"))
    );
}

#[test]
fn an_invalid_function_is_an_error_with_its_line() {
    for body in [
        "%a = add i32 %x, %z; ret i32 %a",
        "%a = add i64 %x, 1; ret i32 0",
        "ret i64 0",
        "call void @missing(); ret i32 0",
    ] {
        let [old, new] = [module("ret i32 0"), module(body)];
        let texts =
            [&ModuleText::new(old.as_bytes(), true), &ModuleText::new(new.as_bytes(), false)];
        let invalid = Judge::without_solver().modules(texts).unwrap_err();
        assert_eq!((invalid.is_old, invalid.line), (false, 7), "{body}");
    }
}

#[test]
fn an_output_that_is_the_same_as_the_input_is_right() {
    let judge = |input: &str, old: &str, new: &str| {
        let [input, old, new] =
            [input, old, new].map(|body| module(body).replace("declare void @use(ptr)\n", ""));
        let old = old + "declare void @check()\n";
        Judge::without_solver()
            .outputs(&[[old.as_bytes(), new.as_bytes()]], Some(input.as_bytes()))
            .unwrap()
    };
    assert_eq!(judge("ret i32 undef", "ret i32 1", "ret i32 2").worst(), Same);
    assert_eq!(judge("ret i32 1", "ret i32 1", "ret i32 2").worst(), Differs);
    // A sanitizer that does nothing any more gives the input back.
    assert_eq!(judge("ret i32 1", "call void @check(); ret i32 1", "ret i32 1").worst(), Differs);
    assert!(judge("ret i32 1", "ret i32 1", "%a = add i32 1, 0; ret i32 %a").has_grown);
}
