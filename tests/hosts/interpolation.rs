//! Strings into which the program puts values.

use crate::{check, check_with, migration};

#[test]
fn fields_stay_and_a_pointee_goes_with_its_pointer() {
    check(
        "a.py",
        r#"f"""
define void @{name}(«{ty}*|ptr» %p, «i8 addrspace({s})*|ptr addrspace({s})» %q, «<{n} x float>*|ptr» %r) {{
  %v{i} = load {ty}, «{ty}*|ptr» %p, align {sizes["a"]}
  call void @llvm.memset.«p0{ty}|p0».i{bits}(«{ty}*|ptr» %p, i8 0, i{bits} 1, i1 false)
  {body}
}}""""#,
    );
    check("a.jl", "\"%v = load $(name(T)), «$(name(T))*|ptr» %p\\nret i$(n(\"a\")) %v\"");
    check("a.d", "enum s = \"%r = load \"~T~\", «\"~T~\"*|ptr» %p\";");
    check("a.rs", "format!(\"store {ty} 0, «{ty}*|ptr» %{}\", 1)");
    check("a.cpp", "s = std::string(\"define void @\") + name + \"(«i8*|ptr» %p) {}\";");
    check("a.rs", "\"declare void @\".to_string() + name + \"(«i8*|ptr»)\"");
    check("a.go", "fmt.Sprintf(\"%%%d = load i%d, «i8*|ptr» %%p\", 1, 8)");
    check("a.cpp", "llvm::formatv(\"define void @{0}(«{{ i8 }*|ptr» %p) {{\\n}\", name);");
}

#[test]
fn new_text_is_escaped_for_its_format() {
    let upgrade = migration("llvm-22", true);
    let source = "printf(\"define i64 @%s() {\\n«|%%or = or i64 ptrtoint (ptr @g to i64), 1\\n»\
                  ret i64 «or (i64 ptrtoint (ptr @g to i64), i64 1)|%%or»\\n}\", name);";
    check_with(&upgrade, "a.c", source, &[]);
}

#[test]
fn a_value_moves_with_its_expression_but_is_never_computed_with() {
    let upgrade = migration("llvm-22", true);
    let source = "f'define i64 @f() {{\\n«|%or = or i64 ptrtoint (ptr @g to i64), {n}\\n»\
                  ret i64 «or (i64 ptrtoint (ptr @g to i64), i64 {n})|%or»\\n}}'";
    check_with(&upgrade, "a.py", source, &[]);
    check_with(
        &upgrade,
        "a.py",
        "f'@g = global i64 mul (i64 2, i64 {n})'",
        &[(1, "interpolated-ir")],
    );
}

#[test]
fn what_is_not_certain_is_reported_and_left_whole() {
    for (name, source) in [
        // The value may be an address space, or more stars.
        ("a.py", "f'declare void @f(i16*, i8{space}*)'"),
        ("a.py", "f'declare void @f(i16*, {ty}*)'"),
        ("a.py", "f'declare void @f(i8*{stars})'"),
        ("a.jl", "\"%v = load $T, $T $space* %p\""),
        // An argument would be left over.
        ("a.py", "TEMPLATE = 'declare void @f(i16*, %s*)'"),
        ("a.rs", "format!(\"%v = load {}, {}* %p\", t, t)"),
        ("a.rs", "format!(\"declare void @f(<{n} x i8>*)\", n = 1)"),
        ("a.cpp", "s = \"store \" + next() + \" 0, \" + next() + \"* %p\";"),
        ("a.cpp", "s = std::string(\"declare void @f(\") + type + \"* %p)\";"),
        // The type starts elsewhere.
        ("a.cpp", "s = vector(\"i8\") + \">* %p\\n store i8 0, i8* %p\";"),
    ] {
        check_with(&migration("opaque-pointers", true), name, source, &[(1, "interpolated-ir")]);
    }
}

#[test]
fn an_instruction_whose_types_are_all_values_is_still_ir() {
    check("a.d", "enum ir = `%v = load ` ~ t ~ `, «` ~ t ~ `*|ptr» %0\n ret ` ~ t ~ ` %v`;\n");
}

#[test]
fn a_pointer_in_less_than_an_instruction_is_reported() {
    let source = "ir += \"  %x = load \"; ir += type;\nir += \"* %slot\\n\";\nir += \"i16*\";\n\
                  puts(\"* %s\"); puts(\"%d * %5d\"); name = \"i16*\";\n";
    let migration = migration("opaque-pointers", true);
    check_with(&migration, "a.cpp", source, &[(2, "interpolated-ir"), (3, "interpolated-ir")]);
    let source = "ir.push_str(\"* %p\");\nir.push_str(\"call void @llvm.prefetch.p0i8(\");\n";
    check_with(&migration, "a.rs", source, &[(1, "interpolated-ir"), (2, "interpolated-ir")]);
}
