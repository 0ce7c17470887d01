use crate::mend::tests::{assembly, examine, function};

/// What becomes of the `-NOT` between checks of the first and the last of some lines.
fn followed(not: &str, [first, last]: [&str; 2], [old, new]: [&str; 2]) -> Result<String, String> {
    let checks = format!("CHECK: {first}\nCHECK-NOT: {not}\nCHECK: {last}\ndefine void @f(");
    let mended = examine(&checks, &[("", old, new)]).0.mended.map_err(|it| it.reason)?;
    let text = String::from_utf8(mended.unwrap().0).unwrap();
    Ok(text.lines().find_map(|line| line.split_once("NOT: ")).unwrap().1.to_owned())
}

fn after_edit_of_ir(not: &str, old: &str, new: &str) -> Result<String, String> {
    let [before, after] = [old, new].map(|it| function(&format!("{it}\nfence acquire\nret void")));
    followed(not, [old, "ret void"], [&before, &after])
}

#[test]
fn a_not_follows_a_renamed_register_in_any_width() {
    let old = assembly("movl (%rdi), %eax\nmovl $0, (%rdi)\nmovl %eax, (%rsi)\nretq");
    let of =
        |not| followed(not, ["(%rdi), %eax", "%eax, (%rsi)"], [&old, &old.replace("%eax", "%ecx")]);
    assert_eq!(of("%eax").unwrap(), "%ecx");
    assert_eq!(of("xorq %rax, %rdx").unwrap(), "xorq %rcx, %rdx");
    assert_eq!(of("%{{[er]}}ax").unwrap(), "%{{[er]}}cx");
    assert!(of("{{%e?ax}}").is_err());
}

#[test]
fn a_not_comes_to_match_both_spellings() {
    let argument = ["call void @g(ptr noundef %p)", "call void @g(ptr align 8 noundef %p)"];
    for (not, [old, new], expected) in [
        (
            "zext i8",
            ["%r = zext i32 %x to i64", "%r = zext nneg i32 %x to i64"],
            "zext {{(nneg )?}}i8",
        ),
        ("@h(ptr noundef %p)", argument, "@h(ptr {{(align -?[0-9]+ )?}}noundef %p)"),
        ("store ptr %p", argument, "store ptr %p"),
        (
            "ret i8 undef",
            ["store i8 undef, ptr %p", "store i8 poison, ptr %p"],
            "ret i8 {{(undef|poison)}}",
        ),
        ("add nsw i8", ["%r = add nsw i32 %x, 1", "%r = add i32 %x, 1"], "add {{(nsw )?}}i8"),
        ("i32 %a,", ["%a = add i32 %x, 1", "%b = add i32 %x, 1"], "i32 %b,"),
    ] {
        assert_eq!(after_edit_of_ir(not, old, new).unwrap(), expected);
    }
}

#[test]
fn a_not_that_no_edit_keeps_alive_is_reported() {
    let (old, new) = ("%r = mul i32 %x, %y", "%r = mul i32 %y, %x");
    assert!(after_edit_of_ir("mul i32 %x, %r", old, new).unwrap_err().contains("`-NOT`"));
    assert_eq!(after_edit_of_ir("mul i32", old, new).unwrap(), "mul i32");
}

#[test]
fn a_not_allows_for_a_clause_of_mlir() {
    let old = "func.func @f(%a: i32) {\n %0 = x.addi %a, %a : i32\n x.nop\n return\n}\n";
    let new = old.replace("%a : i32", "%a overflow<nsw> : i32");
    let not = followed("x.addi %0, %a : i32", ["x.addi %a, %a : i32", "return"], [old, &new]);
    assert_eq!(not.unwrap(), "x.addi %0, %a {{(overflow<nsw> )?}}: i32");
}
