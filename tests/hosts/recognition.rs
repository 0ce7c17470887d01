//! What only resembles IR, and checks in any style.

use crate::{check, check_with, migration};

#[test]
fn strings_that_only_resemble_ir_stay() {
    for text in [
        "i8*",
        "void (i8*)*",
        "expected i8* but got i32*",
        "store i8* is not allowed here",
        "declare void @f(i8*) is deprecated",
        "define i8* as the pointer to bytes",
        "ret i8* %s failed",
        "error: %v = load i8, i8* %p",
        "Does not dominate its uses!\\n  %v = load i8, i8* %p",
        "CHECK: failed for i32* x",
        "load %s* %s",
        "%0 = load %a[%i] : memref<4xi8*>",
        "call void @f(.*)",
        "@interface A\\n- (float*) b;",
        "void f(float* p) { store(p); }",
        "; only i8* %p in a comment",
    ] {
        check("a.c", &format!("printf(\"{text}\"), puts(\"{text}\");"));
    }
}

#[test]
fn ir_is_known_however_it_is_laid_out() {
    for text in [
        "%a = alloca «%T*|ptr»",
        "define hidden\nvoid @f(«i8*|ptr») {\n}",
        "define void @f() {\n  store i8 0,\n  «i8*|ptr» null,\n  !a !0,\n  !b !0\n}",
        "global «i8*|ptr» null",
        "call void asm \"\", \"\"(«i8*|ptr» null)",
    ] {
        check("a.py", &format!("s = '''{text}'''"));
    }
}

#[test]
fn checks_count_in_any_style_of_comment() {
    let plain = migration("opaque-pointers", false);
    for (name, open, close) in [
        ("a.hs", "-- CHECK", ""),
        ("a.erl", "%% CHECK", ""),
        ("a.f", "C     CHECK", ""),
        ("a.f90", "x = 1 !CHECK-NEXT", ""),
        ("a.ml", "(*\nCHECK", "\n*)"),
        ("a.swift", "/*\n * CHECK", "\n */"),
        ("a.jl", "#=\nCHECK", "\n=#"),
        ("a.ispc", "// AVX-LABEL", ""),
        ("a.rs", "// CHECK-LABEL: @f\n// NONMSVC", ""),
        ("a.rs", "//@ revisions: x86-64 arm\n//arm", ""),
        ("a.rs", "//@ revisions: a\n//@ [a] filecheck-flags: --check-prefix=fast\n// fast", ""),
    ] {
        let source = format!("{open}: define void @f(«i8*|ptr» %p){close}\nx = i8* p\n");
        check_with(&plain, name, &source, &[]);
    }
}

#[test]
fn what_is_no_check_stays() {
    let plain = migration("opaque-pointers", false);
    for (name, source) in [
        ("a.c", "void f() {\nCHECK: p = (i8*) q;\n}"),
        ("a.rs", "/// ; CHECK: load i8, i8* %p\n"),
        ("a.rs", "//@ revisions: a\n// note: load i8, i8* %p\n"),
        ("a.sh", "cat > t.ll <<E\n; RUN: opt -S %s | FileCheck %s\n; CHECK: load i8, i8* %p\nE\n"),
    ] {
        check_with(&plain, name, source, &[]);
    }
}
