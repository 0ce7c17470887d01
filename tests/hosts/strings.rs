//! Each kind of literal.

use crate::{check, check_with, migration};
use irmigrate::hosts::HostMigration;
use irmigrate::passes::Registry;
use irmigrate::pipeline::{PassOptions, Recipe, Settings};

#[test]
fn c_joins_literals_across_comments_macros_and_streams() {
    check(
        "a.cpp",
        r#"
int n = 1'000; char quote = '"'; // "declare void @f(i8*)"
/* "declare void @f(i8*)" */
auto a = "target triple = \"" TRIPLE "\"\n" // i8*
         u8"declare void @f(«%\"a b\"*|ptr»,\t«i32|ptr»" /* i8* */ "«*|»)\n";
auto b = R"x(declare void @"f)"(«i8*|ptr»))x"sv;
void f() { out << "define void @" << name << "(«i8*|ptr» %p) {" << std::endl << "  store i8 0, «i8*|ptr» %p"; }
auto c = "declare void @f(«i8*|ptr», \
«i16*|ptr»)\x0a";
"#,
    );
}

#[test]
fn python_has_prefixes_and_joins_only_within_a_statement() {
    check(
        "a.py",
        r#"
a = (b"define void @f(«i8*|ptr» %p) {\n"  # "i8*"
     b'  store i8 0, «i8*|ptr» %p\n}')
b = r'''@s = global «[2 x i8]*|ptr» null ; "\00'''
"declare void @f(«i8*|ptr»)"
"and this i8* is another statement"
"#,
    );
}

#[test]
fn julia_rust_go_and_d_have_their_own_quotes() {
    check(
        "a.jl",
        "x = a' * '\"' #= #= \" =# \" =#\nf(raw\"declare void @\\\"$f\\\"(«i8*|ptr»)\", r\"declare void @f(i8*)\")\n",
    );
    check(
        "a.rs",
        "fn f<'a>() { /* /* */ \" */ g('\"', br##\"declare void @\"#\"(«i8*|ptr»)\"##) }\n",
    );
    check(
        "a.go",
        "var a, b = '`', `declare void @f(«i8*|ptr») ; \\` + \"\\ndeclare «i8*|ptr» @g()\"\n",
    );
    check(
        "a.d",
        "/+ /+ +/ ` +/ enum a = q{%r = load i8, «i8*|ptr» %0}, b = q{ i8* x = f(`ret «i8*|ptr» %0`); };\n",
    );
    check(
        "a.d",
        "enum a = q\"IR\ndeclare void @f(«i8*|ptr»)\nIR\", b = q\"[declare «i8*|ptr» @f()]\";\n",
    );
}

#[test]
fn a_new_line_is_written_as_its_neighbours_are() {
    let upgrade = migration("llvm-22", true);
    let new = "%or = or i64 ptrtoint (ptr @g to i64), 1";
    let old = "«or (i64 ptrtoint (ptr @g to i64), i64 1)|%or»";
    for (name, open, joint, close) in [
        ("a.c", "#define IR \"", "\\n\" \\\n  \"", "\""),
        ("a.c", "char *ir = \"", "\\n", "\";"),
        ("a.cpp", "auto ir = R\"(\n\t", "\n\t", ")\";"),
        ("a.rs", "let ir = \"", "\\n\\\n    ", "\";"),
        ("a.go", "ir := \"", "\\n\" +\n\t\"", "\""),
        ("a.jl", "ir = \"\"\"\n    ", "\n    ", "\"\"\""),
    ] {
        let marked = format!(
            "{open}define i64 @f() {{{joint}«|{new}{joint}»ret i64 {old}{joint}}}{close}\n"
        );
        check_with(&upgrade, name, &marked, &[]);
    }
}

#[test]
fn a_deleted_line_takes_its_quotes_and_leaves_comments() {
    let (first, second) =
        ("declare void @llvm.a.«p0i8(i8*|p0(ptr»)", "declare void @llvm.a.p0i32(i32*)");
    check("a.c", &format!("s = \"{first}\\n\"\n«    \"{second}\\n\"\n|»    \"; end\";"));
    check("a.c", &format!("s = \"{first}\\n\"«\n    \"{second}\\n\"|»;"));
    check("a.c", &format!("s = \"{first}\\n\"\n    \"«{second}\\n|»\" // why\n    \"; end\";"));
    check("a.py", &format!("s = '\\n'.join([\n  '{first}',\n«  '{second}',\n|»  '; end'])"));
}

#[test]
fn no_instruction_is_dropped() {
    let module = "s = '''\ndefine void @f(«i8*|ptr» %p) {\n  %q = bitcast «i8*|ptr» %p to «i32*|ptr»\n  %r = getelementptr i8, «i8*|ptr» %p, i64 0\n  ret void\n}'''";
    check("a.py", module);
    let dead = "s = '''\ndefine void @f() {\n  %x = add i8 1, 2\n  ret void\n}'''";
    check_with(&migration("cleanup", true), "a.py", dead, &[(3, "embedded-ir-kept")]);
}

#[test]
fn a_literal_that_cannot_hold_the_result_is_reported() {
    let source = "s = ('define i64 @f() {\\n'\n  r'ret i64 or (i64 ptrtoint (ptr @g to i64), i64 1)' '\\n}')";
    check_with(&migration("llvm-22", true), "a.py", source, &[(2, "embedded-ir-kept")]);
}

#[test]
fn a_module_and_its_checks_change_together_and_only_with_the_flag() {
    let source = "// RUN: %clang_cc1 -emit-llvm %s -o - | FileCheck %s\n// CHECK: @g(«i8*|ptr» %p)\n\
                  auto a = R\"(\n; CHECK: @f(i8* %p)\ndeclare void @f(i8* %p)\n)\";\n\
                  auto b = R\"(\n  CHECK: load i8, i8* %p\n)\";\n";
    check_with(&migration("opaque-pointers", false), "a.cpp", source, &[(4, "embedded-ir")]);
    check("a.cpp", &source.replace("i8* %", "«i8*|ptr» %"));
    check(
        "a.swift",
        "// CHECK: load i8, «i8*|ptr» %p\nlet s = \"\"\"\n; CHECK: load i8, i8* %p\n\"\"\"\n",
    );
    check(
        "a.zig",
        "// CHECK: load i8, «i8*|ptr» %p\nconst s =\n  \\\\; CHECK: load i8, i8* %p\n;\n",
    );
}

#[test]
fn findings_and_comments_refer_to_the_host() {
    let embedded = migration("opaque-pointers", true);
    let source = "\n\ns = \"declare void @f(«i8*|ptr»)\\n\"\n    \"declare void @g(void*)\";";
    check_with(&embedded, "a.c", source, &[(4, "invalid-pointee")]);
    let outcome = embedded.run("a.c".as_ref(), b"s = \"declare void @g(\\ti8*, void*)\";");
    assert_eq!(outcome.findings[0].column, 33);
    check("a.c", "// irmigrate: skip\ns = \"declare void @f(i8*)\";");
    check("a.c", "s = \"declare void @f(i8*) ; irmigrate: skip\", t = \"declare «i8*|ptr» @f()\";");
    let conflict = "<<<<<<< a\ns = \"declare void @f(i8*)\";\n=======\n>>>>>>> b\n";
    check_with(&embedded, "a.c", conflict, &[(1, "conflict-markers")]);
}

#[test]
fn a_host_that_cannot_be_rewritten_is_reported_if_it_needs_migrating() {
    let codes = |name: &str, bytes: &[u8]| {
        let outcome = migration("opaque-pointers", true).run(name.as_ref(), bytes);
        assert_eq!(outcome.output, None);
        Vec::from_iter(outcome.findings.into_iter().map(|finding| finding.code))
    };
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let source = "// a comment\nvar ir = \"declare void @f(i8*)\";\n";
    assert_eq!(codes("a.cpp", &wide(source)), ["wide-encoding"]);
    assert_eq!(codes("a.md", &wide("\u{feff}序\n```llvm\nret i8* null\n```\n")), ["wide-encoding"]);
    assert_eq!(codes("a.cpp", source.replace('\n', "\r").as_bytes()), ["cr-line-ends"]);
    assert_eq!(codes("a.swift", source.as_bytes()), ["embedded-ir-kept"]);
    assert!(codes("a.cpp", &wide(&source.replace("i8*", "ptr"))).is_empty());
}

#[test]
fn required_only_leaves_loose_instructions_and_reports_expected_ones() {
    let mut settings = Settings::default();
    (settings.embedded, settings.required_only) = (true, true);
    let recipe = Recipe::load(&Registry::builtin(), "llvm-20").unwrap();
    let migration = HostMigration::new(&recipe, settings, &PassOptions::default());
    let source = "body = 'store i8 0, i8* %slot'\nassert emit() == 'store i8 0, i8* %slot'\n";
    check_with(&migration, "a.py", source, &[(2, "embedded-ir-kept")]);
}
