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
    let names = examination.causes.iter().map(|it| it.cause.name());
    names.chain(examination.is_unexplained.then(|| "?".into())).collect::<Vec<_>>().join(" ")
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
        let definition = format!("define {result} @f( ; aarch64");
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

#[test]
fn an_attribute_that_moves_is_neither_gained_nor_lost() {
    let of = |old: &str, new: &str| {
        causes(
            &function(&format!("call void @g({old})")),
            &function(&format!("call void @g({new})")),
        )
    };
    assert_eq!(of("ptr noalias align 8 %p", "ptr align 8 noalias %p"), "attributes-reordered");
    assert_eq!(
        of("ptr noalias nonnull %p", "ptr nonnull noundef noalias %p"),
        "argument-gains-noundef attributes-reordered"
    );
    assert_eq!(of("i32 noundef %x, i32 %y", "i32 %x, i32 noundef %y"), "?");
}

#[test]
fn a_keyword_that_says_what_is_computed_is_no_flag() {
    for (old, new) in [
        (
            "%r = atomicrmw uinc_wrap ptr %p, i32 %x monotonic",
            "%r = atomicrmw udec_wrap ptr %p, i32 %x monotonic",
        ),
        (
            "%r = load atomic i32, ptr %p seq_cst, align 4",
            "%r = load atomic i32, ptr %p acquire, align 4",
        ),
        (
            "call void @g(metadata !DIExpression())",
            "call void @g(metadata !DIExpression(DW_OP_deref))",
        ),
        ("fence seq_cst", "fence syncscope(\"agent\") seq_cst"),
        ("call void @g(ptr byval(float) %p)", "call void @g(ptr byval(double) %p)"),
        (
            "%r = call i32 @llvm.smax.i32(i32 %x, i32 %y)",
            "%r = call i32 @llvm.smin.i32(i32 %x, i32 %y)",
        ),
        ("%r = add i32 %x, 1", "%r = add nuw i32 %y, 7"),
        ("call void @g()\ncall void @h()", "call void @h()\ncall void @h()"),
    ] {
        assert_eq!(causes(&function(old), &function(new)), "?", "{new}");
    }
    assert_eq!(causes(&function("call void @g()"), &function("call void @h()")), "g-becomes-h");
}

#[test]
fn prose_has_no_causes_but_an_instruction_that_it_quotes_has() {
    assert_eq!(
        causes("error: no load or store here\n", "error: no load or volatile store here\n"),
        "?"
    );
    assert_eq!(causes("note: value is undef\n", "note: value is poison\n"), "?");
    let cost = |flag: &str| format!("Found a cost of 1 for: %r = add {flag}i32 %x, %y\n");
    assert_eq!(causes(&cost(""), &cost("nuw ")), "add-gains-nuw");
}

#[test]
fn a_predicate_or_a_shift_in_assembly_is_no_cause() {
    for (old, new) in [
        ("setl %al", "setg %al"),
        ("cmovlel %esi, %eax", "cmovll %esi, %eax"),
        ("cset w0, lt", "cset w0, gt"),
        ("add x0, x0, w1, sxtw", "add x0, x0, w1, uxtw"),
        ("setp.lt.s32 %p1, %r1, %r2;", "setp.lt.u32 %p1, %r1, %r2;"),
        ("ld.param.s8 %r1, [a];", "ld.param.b8 %r1, [a];"),
    ] {
        assert_eq!(causes(&assembly(old), &assembly(new)), "?", "{new}");
    }
}

#[test]
fn machine_ir_has_flags_but_no_other_predicates_or_registers() {
    let of = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|it| format!("name: f\nbody: |\n bb.0:\n {it}\n...\n"));
        causes(&old, &new)
    };
    assert_eq!(
        of("%0:_(s8) = G_OR $w0, $w1", "%0:_(s8) = disjoint G_OR $w0, $w1"),
        "G_OR-gains-disjoint"
    );
    assert_eq!(of("RET 0", "RET 0, implicit $eax"), "operand-gains-implicit-eax");
    assert_eq!(of("RET 0, implicit $eax", "RET 0, implicit $ebx"), "?");
    assert_eq!(of("ADD killed $w0, $w1", "ADD $w0, killed $w1"), "?");
    assert_eq!(of("%0:_(s1) = G_ICMP intpred(eq), $w0", "%0:_(s1) = G_ICMP intpred(ne), $w0"), "?");
}

#[test]
fn a_clause_of_several_tokens_is_one_cause_in_mlir() {
    let of = |old: &str, new: &str| {
        let [old, new] =
            [old, new].map(|it| format!("func.func @f(%a: i32) {{\n {it}\n return\n}}\n"));
        causes(&old, &new)
    };
    for (old, new, expected) in [
        (
            "%0 = x.addi %a, %a : i32",
            "%0 = x.addi %a, %a overflow<nsw, nuw> : i32",
            "x.addi-gains-overflow-nsw-nuw",
        ),
        (
            "%0:2 = x.declare %a {b = 1} : i32",
            "%0:2 = x.declare %a arg 2 {b = 1} : i32",
            "x.declare-gains-arg",
        ),
        ("x.use %a : i32", "x.use %a {pure, n = 3} : i32", "x.use-gains-n x.use-gains-pure"),
        (
            "%0 = x.call @g(%a) : (i32) -> none",
            "x.call @g(%a) : (i32) -> ()",
            "none-result-dropped",
        ),
        ("%0 = x.call @g(%a) : (i32) -> i32", "x.call @g(%a) : (i32) -> ()", "?"),
        ("%0 = x.cmp less, %a, %a : i32", "%0 = x.cmp greater, %a, %a : i32", "?"),
        ("x.use %a {kind = #x.kind<add>}", "x.use %a {kind = #x.kind<mul>}", "?"),
        ("x.use %a arg 1 : i32", "x.use %a arg 2 : i32", "?"),
        ("%0 = x.alloca f32", "%0 = x.alloca f64", "?"),
        ("%0 = x.addi %a, %a : i32", "%0 = x.subi %a, %a : i32", "?"),
    ] {
        assert_eq!(of(old, new), expected, "{new}");
    }
}

#[test]
fn a_location_on_another_line_is_not_just_renumbered() {
    let module = |number: u8, line: u8| {
        let nodes = format!(
            "!{number} = !DILocation(line: 1, scope: !7)\n!7 = distinct !DISubprogram(line: {line})\n"
        );
        function(&format!("ret void, !dbg !{number}")) + &nodes
    };
    let of = |line| {
        let (examination, _) =
            examine("CHECK: ret void, !dbg !0", &[("", &module(0, 2), &module(1, line))]);
        (examination.causes.len(), examination.is_unexplained)
    };
    assert_eq!((of(2), of(90)), ((1, false), (0, true)));
}

#[test]
fn registers_are_followed_along_every_path_and_through_calls() {
    let of = |head: &str, old: &str, from: &str, to: &str| {
        let [old, new] =
            [old.to_owned(), old.replace(from, to)].map(|it| assembly(&it).replace("\n |", "\n"));
        causes_in(&format!("\n{head} @f(\ndeclare void @g()"), &old, &new)
    };
    let (void, renamed) = ("define void", "registers-renamed");
    let join = |first: &str| {
        format!("{first}\nje .LBB0_2\nmovl (%rcx), %esi\n|.LBB0_2:\nmovl %esi, (%rdx)\nretq")
    };
    assert_eq!(of(void, &join("xorl %esi, %esi"), "%esi", "%r10d"), renamed);
    assert_eq!(of(void, &join("nop"), "%esi", "%r10d"), "?");

    let store = "movl 4(%esp), %ecx\nmovl %eax, (%ecx)\nretl";
    assert_eq!(of(void, store, "%ecx", "%edx"), renamed);
    assert_eq!(of(void, store, "%ecx", "%esi"), "?");

    let copy = |between: &str| format!("movl (%rdi), %r10d\n{between}\nmovl %r10d, (%rsi)\nretq");
    assert_eq!(of(void, &copy("nop"), "%r10d", "%eax"), renamed);
    assert_eq!(of("define void", &copy("nop").replace("retq", "jmp g"), "%r10d", "%r11d"), renamed);
    assert_eq!(of(void, &copy("nop").replace("retq", "jmp __thunk"), "%r10d", "%r11d"), "?");
    assert_eq!(of("define preserve_allcc void", &copy("nop"), "%r10d", "%eax"), "?");
    for between in ["lock cmpxchgl %edx, (%rdi)", "cltd", "callq g", "movb $1, %al", "imull %ecx"] {
        assert_eq!(of(void, &copy(between), "%r10d", "%eax"), "?", "{between}");
    }
    assert_eq!(
        of(void, "movb $1, %cl\nmovl %ecx, (%rdi)\nretq", "%cl\nmovl %ecx", "%dl\nmovl %edx"),
        "?"
    );
}

#[test]
fn an_authors_check_of_a_no_op_goes_only_if_it_passes_a_variable_on() {
    let checks =
        "CHECK: [[A:%.*]] = add i32 %x, 0\nCHECK: call void @g(i32 [[A]])\nCHECK: ret void";
    let old = function("%a = add i32 %x, 0\ncall void @g(i32 %a)\nret void");
    let is_explained = |operand: &str| {
        let new = function(&format!("call void @g(i32 {operand})\nret void"));
        !examine(checks, &[("", &old, &new)]).0.is_unexplained
    };
    assert!(is_explained("%x") && !is_explained("%y"));
}
