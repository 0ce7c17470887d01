use super::VariableValue;
use crate::checks::{
    CheckScript, FileCheckOptions, FileCheckVerdict, MatchStyle, Pattern, Variables,
};

/// The verdict, and the text of each match.
fn run(flags: &str, checks: &str, input: &str) -> (FileCheckVerdict, String) {
    let options = FileCheckOptions::parse(flags.split_whitespace());
    let run = CheckScript::read(checks.as_bytes(), &options).run(input.as_bytes());
    let spans = run.matches.iter().map(|it| &input[it.found.span.start..it.found.span.end]);
    (run.verdict(), spans.collect::<Vec<_>>().join("|"))
}

#[test]
fn scripts_pass_on_the_text_that_filecheck_takes() {
    for (flags, checks, input, matched) in [
        ("", "CHECK: a  b\nCHECK-NEXT: c", "x a \t b\r\nc", "a \t b|c"),
        ("", "CHECK: {{a|ab}}", "abc", "ab"),
        ("", "CHECK: [[X:.]]-[[X]]", "a-b b-b", "b-b"),
        ("", "CHECK-DAG: a{{.}}\nCHECK-DAG: a{{.}}\nCHECK: z", "a1 a2 z", "a1|a2|z"),
        ("", "CHECK-COUNT-2: a\nCHECK-NOT: a", "a a b", "a|a"),
        ("", "CHECK: a\nCHECK-EMPTY:\nCHECK-NEXT: b", "a\n\nb", "a||b"),
        ("", "CHECK: [[#%x,N:]]\nCHECK: [[#add(N,1)]] [[@LINE]]", "f 10 2", "f|10 2"),
        ("", "CHECK: a[[#N:]]\nCHECK: b[[#N:]] c[[#N]]", "a1 b2 c2 b2 c1", "a1|b2 c1"),
        ("", "CHECK{LITERAL}: [[a]]\nCOM: CHECK: b", "[[a]]", "[[a]]"),
        ("-DX=b -D#N=2", "CHECK: [[X]][[#N+1]]", "b2 b3", "b3"),
        ("--match-full-lines", "CHECK: a", "ab\n a\n", " a"),
        ("--check-prefix A-NOT --ignore-case", "A-NOT: abc", "aBC", "aBC"),
    ] {
        assert_eq!(
            run(flags, checks, input),
            (FileCheckVerdict::Passes, matched.into()),
            "{checks}"
        );
    }
}

#[test]
fn scripts_fail_where_filecheck_does() {
    for (flags, checks, input) in [
        ("", "CHECK: a\nCHECK-NEXT: b", "a b\nb"),
        ("", "CHECK: b\nCHECK-LABEL: a", "a b"),
        ("", "CHECK-DAG: b\nCHECK-NOT: x\nCHECK-DAG: a", "a b"),
        ("", "CHECK: {{a**}}", "a"),
        ("", "CHECK-NEXT: a", "\na"),
        ("--implicit-check-not=x", "CHECK: a", "a x"),
        ("--enable-var-scope", "CHECK: [[X:a]]\nCHECK-LABEL: b\nCHECK: [[X]]", "a b a"),
        ("--strict-whitespace", "CHECK: a b", "a  b"),
        ("--check-prefixes=A,B", "A: a", "a"),
    ] {
        assert_eq!(run(flags, checks, input).0, FileCheckVerdict::Fails, "{checks}");
    }
}

#[test]
fn what_is_not_modelled_gives_no_verdict() {
    assert_eq!(run("", r"CHECK: {{(a)\2}}", "aa").0, FileCheckVerdict::Unsure);
    assert_eq!(run("--new-flag", "CHECK: a", "a").0, FileCheckVerdict::Unsure);
}

#[test]
fn earlier_parts_take_the_most() {
    let pattern = Pattern::of(b"[[A:.*]], [[B:.*]]").unwrap();
    let found =
        pattern.find(b"1, 2, 3", &Variables::default(), MatchStyle::default()).unwrap().unwrap();
    let text = |name: &str, value: &str| (name.into(), VariableValue::Text(value.into()));
    assert_eq!(found.values, [text("A", "1, 2"), text("B", "3")]);
}
