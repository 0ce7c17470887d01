use crate::mend::tests::{GENERATED, assembly, examine, function};

/// The causes under checks of every line of `old`, and `?` if anything else differs.
fn causes(old: &str, new: &str) -> String {
    causes_in("", old, new)
}

/// The same, in a test that also has the text `module`.
fn causes_in(module: &str, old: &str, new: &str) -> String {
    let checks: String =
        old.lines().map(|line| format!("CHECK: {}{{{{$}}}}\n", line.trim())).collect();
    let (examination, _) = examine(&(checks + module), &[("", old, new)]);
    let names = examination.causes.iter().map(|sighting| sighting.cause.name.as_str());
    names.chain(examination.is_unexplained.then_some("?")).collect::<Vec<_>>().join(" ")
}

#[test]
fn flags_attributes_and_attachments_are_named_by_what_they_belong_to() {
    for (old, new, expected) in [
        ("%r = zext i32 %x to i64", "%r = zext nneg i32 %x to i64", "zext-gains-nneg"),
        ("%r = add nuw nsw i32 %x, 1", "%r = add nsw i32 %x, 1", "add-loses-nuw"),
        (
            "store ptr getelementptr inbounds (i8, ptr @g, i64 3), ptr %p",
            "store ptr getelementptr inbounds nuw (i8, ptr @g, i64 3), ptr %p",
            "getelementptr-gains-nuw",
        ),
        (
            "call void @g(ptr %p)",
            "call void @g(ptr dead_on_return %p)",
            "argument-gains-dead_on_return",
        ),
        (
            "call void @g(ptr %p)",
            "tail call void @g(ptr align 4 %p)",
            "argument-gains-align call-gains-tail",
        ),
        ("%r = call i32 @g()", "%r = call range(i32 0, 5) i32 @g()", "result-gains-range"),
        ("%r = call float @g()", "%r = call nnan float @g()", "call-gains-nnan"),
        (
            "%r = load i32, ptr %p",
            "%r = load i32, ptr %p, !noundef !0",
            "load-gains-noundef-metadata",
        ),
        ("store i32 undef, ptr %p", "store i32 poison, ptr %p", "undef-becomes-poison"),
    ] {
        assert_eq!(causes(&function(old), &function(new)), expected);
    }
    let group = |attributes: &str| format!("attributes #0 = {{ {attributes} }}\n");
    assert_eq!(causes(&group("cold"), &group("cold \"a-b\"=\"1\"")), "attribute-group-gains-a-b");
    assert_eq!(
        causes(&group("memory(read)"), &group("memory(none)")),
        "memory-read-becomes-memory-none"
    );
}

#[test]
fn what_changes_the_computation_is_no_cause() {
    for (old, new) in [
        ("%r = add i32 %x, 1", "%r = add i32 %x, 2"),
        ("%r = add i32 %x, 1", "%r = sub i32 %x, 1"),
        ("%r = sext i32 %x to i64", "%r = zext i32 %x to i64"),
        ("%r = icmp slt i32 %x, %y", "%r = icmp ult i32 %x, %y"),
        ("%r = icmp slt i32 %x, %y", "%r = icmp slt i32 %y, %x"),
        ("%r = sub i32 %x, %y", "%r = sub i32 %y, %x"),
        ("%r = load i32, ptr %p, align 4", "%r = load i32, ptr %p, align 1"),
        ("%r = load i32, ptr %p", "%r = load i64, ptr %p"),
        ("%r = call range(i32 -1, 5) i32 @g()", "%r = call range(i32 1, 5) i32 @g()"),
        ("call void @g(ptr %p)", "tail call void @h(ptr %p, i32 %x)"),
        ("store i1 true, ptr %p", "store i1 false, ptr %p"),
    ] {
        assert_eq!(causes(&function(old), &function(new)), "?", "{new}");
    }
}

#[test]
fn only_commutative_operands_may_change_places() {
    for (old, new, expected) in [
        ("%r = mul nsw i32 %x, %y", "%r = mul nsw i32 %y, %x", "commutative-operands-swapped"),
        ("%r = icmp eq i32 %x, %y", "%r = icmp eq i32 %y, %x", "commutative-operands-swapped"),
        (
            "%r = or i32 %x, %y",
            "%r = or disjoint i32 %y, %x",
            "commutative-operands-swapped or-gains-disjoint",
        ),
        (
            "%r = phi i32 [ %x, %a ], [ 1, %b ]",
            "%r = phi i32 [ 1, %b ], [ %x, %a ]",
            "phi-operands-reordered",
        ),
        ("%r = phi i32 [ %x, %a ], [ 1, %b ]", "%r = phi i32 [ 1, %a ], [ %x, %b ]", "?"),
    ] {
        assert_eq!(causes(&function(old), &function(new)), expected);
    }
}

#[test]
fn a_no_op_may_go_where_a_script_has_written_the_checks() {
    let of = |header: &str, gone: &str, operand: &str| {
        let old = function(&format!("%a = {gone}\ncall void @g(%a)"));
        causes_in(header, &old, &function(&format!("call void @g({operand})")))
    };
    assert_eq!(of(GENERATED, "add nsw i32 %x, 0", "%x"), "no-op-dropped");
    assert_eq!(of(GENERATED, "or i1 false, %x", "%x"), "no-op-dropped");
    assert_eq!(of(GENERATED, "getelementptr i8, ptr %p, i32 0", "%p"), "no-op-dropped");
    assert!(of("", "add i32 %x, 0", "%x").ends_with('?'));
    assert!(of(GENERATED, "add i32 %x, 0", "%y").ends_with('?'));
    for gone in ["add i32 %x, 1", "sub i32 0, %x", "mul i32 %x, 0", "fadd float %x, 0.0"] {
        assert_eq!(of(GENERATED, gone, "%x"), "?", "{gone}");
    }
}

#[test]
fn an_address_may_become_a_gep_with_the_same_offset() {
    let old =
        function("store i8 0, ptr inttoptr (i64 add (i64 ptrtoint (ptr @g to i64), i64 8) to ptr)");
    let new =
        |offset: u8| function(&format!("store i8 0, ptr getelementptr (i8, ptr @g, i64 {offset})"));
    assert_eq!(causes(&old, &new(8)), "inttoptr-becomes-getelementptr");
    assert_eq!(causes(&old, &new(9)), "?");
}

#[test]
fn a_renaming_is_one_to_one_and_keeps_the_control_flow() {
    let old =
        "%a = add i32 %x, 1\nbr i1 %c, label %yes, label %no\n|yes:\nret i32 %a\n|no:\nret i32 0";
    let of = |new: String| causes(&function(old), &function(&new));
    assert_eq!(of(old.replace("%a", "%b")), "values-renamed");
    assert_eq!(of(old.replace("yes", "then")), "blocks-renamed");
    assert!(of(old.replace("%yes, label %no", "%no, label %yes")).ends_with('?'));
    assert!(of(old.replace("%a =", "%b =").replace("i32 %a", "i32 %y")).ends_with('?'));
}

#[test]
fn a_register_that_others_rely_on_is_never_just_renamed() {
    let old = "movl (%rdi), %ecx\naddl %esi, %ecx\nmovl %ecx, %eax\nretq";
    let of_a = |result: &str, old: &str, from: &str, to: &str| {
        let definition = format!("define {result} @f(");
        causes_in(&definition, &assembly(old), &assembly(&old.replace(from, to)))
    };
    let of = |old: &str, from: &str, to: &str| of_a("i32", old, from, to);
    assert_eq!(of(old, "%ecx", "%edx"), "registers-renamed");
    assert_eq!(of_a("{ i32, i32 }", old, "%ecx", "%edx"), "?");
    for (from, to) in
        [("%esi", "%edx"), ("%eax", "%edx"), ("%ecx", "%esi"), ("%ecx", "%ebx"), ("%ecx", "%rdx")]
    {
        assert_eq!(of(old, from, to), "?", "{from} {to}");
    }
    assert_eq!(of(&old.replace("retq", "callq g\nretq"), "%ecx", "%edx"), "?");
    assert_eq!(of("ldr w8, [x0]\nstr w8, [x1]\nret", "w8", "w9"), "registers-renamed");
    assert_eq!(of("ldr w8, [x0]\nstr w8, [x1]\nret", "x1", "x2"), "?");
}

#[test]
fn a_mnemonic_may_be_respelled_but_not_exchanged() {
    let of = |old: &str, new: &str| causes(&assembly(old), &assembly(new));
    assert_eq!(of("ld.param.u32 %r1, [a]", "ld.param.b32 %r1, [a]"), "ld-u32-becomes-b32");
    assert_eq!(of("call g@plt", "call g"), "call-loses-plt");
    assert_eq!(of("addl %esi, %eax", "subl %esi, %eax"), "?");
    assert_eq!(of("addl $1, %eax", "addl $2, %eax"), "?");
}

#[test]
fn metadata_counts_by_content() {
    let module = |number: u8, leaf: u8| {
        function(&format!("ret void, !a !{number}")) + &format!("!{number} = !{{i8 {leaf}}}\n")
    };
    assert_eq!(causes(&module(0, 1), &module(1, 1)), "metadata-renumbered");
    assert!(causes(&module(0, 1), &module(1, 2)).ends_with('?'));
}
