use super::*;

fn listings(old: &str, new: &str) -> (Listing, Listing) {
    (Listing::new(old.as_bytes(), FileKind::Ir), Listing::new(new.as_bytes(), FileKind::Ir))
}

fn is_same_program(old: &str, new: &str) -> bool {
    let (old, new) = listings(old, new);
    first_mismatch(&old, &new).is_none()
}

fn function(body: &str) -> String {
    format!("define void @f(ptr %p, ptr %q) {{\n{body}\n}}\n")
}

#[test]
fn pointers_no_ops_and_names_make_no_difference() {
    let old = "%s = type { i32 }\ndefine i32 @f(%s* %p) {\n %1 = getelementptr %s, %s* %p, i64 0, i32 0\n \
               %2 = bitcast i32* %1 to i8*\n %3 = load i8, i8* %2\n br label %next5\nnext5: ; preds = %0\n \
               call void @llvm.x.p0i8(i8* bitcast (i32* @g to i8*), i8 %3)\n}\n";
    let new = "define i32 @f(ptr %p) {\n %1 = load i8, ptr %p\n br label %next2\nnext2: ; preds = %0\n \
               call void @llvm.x.p0(ptr @g, i8 %1)\n}\n";
    let (old, new) = listings(old, new);
    let (became, gone) = (Fate::Became, Fate::Vanished);
    let expected =
        [gone, became(0), gone, gone, became(1), became(2), became(3), became(4), became(5)];
    assert_eq!(fates(&old, &new), expected);
}

#[test]
fn any_other_change_does() {
    for (old, new) in [
        (" store i8 0, ptr %p", " store i8 0, ptr %q"),
        (" %c = bitcast ptr %p to ptr\n store i8 0, ptr %c", " store i8 0, ptr %q"),
        (" %g = getelementptr i8, ptr %p, i64 1\n store i8 0, ptr %g", " store i8 0, ptr %p"),
        (" %c = bitcast i32 1 to float\n call void @g(float %c)", " call void @g(float 1)"),
        (" store i8 0, ptr %p, align 4", " store i8 0, ptr %p, align 1"),
        (" store i8* null, i8** %p", " store ptr addrspace(1) null, ptr %p"),
        (" ; 1 = MemoryDef(2)", " ; 1 = MemoryDef(3)"),
    ] {
        assert!(is_same_program(&function(old), &function(old)));
        assert!(!is_same_program(&function(old), &function(new)), "{old}");
    }
}

#[test]
fn types_metadata_and_attributes_count_by_content() {
    let module = |number: u8, field: &str, leaf: &str, attribute: &str| {
        let body = format!(" %a = alloca %t.{number}, !x !{number}\n call void @g() #{number}");
        format!(
            "%t.{number} = type {{ {field} }}\n{}attributes #{number} = {{ {attribute} }}\n\
             !{number} = distinct !{{!{number}, !9}}\n!9 = !{{i32 {leaf}}}\n",
            function(&body)
        )
    };
    let old = module(0, "i8", "1", "cold");
    assert!(is_same_program(&old, &module(1, "i8", "1", "cold")));
    for new in
        [module(0, "i16", "1", "cold"), module(0, "i8", "2", "cold"), module(0, "i8", "1", "hot")]
    {
        let (old, new) = listings(&old, &new);
        assert!(first_mismatch(&old, &new).is_some());
        // The definition that changed must not pass for one that went.
        assert!(!fates(&old, &new).contains(&Fate::Vanished));
    }
}

#[test]
fn a_compiler_may_spell_an_address_otherwise_but_a_rewrite_may_not() {
    let module = |gep: &str| {
        let body = format!(" %g = getelementptr {gep}\n store i8 0, ptr %g");
        format!("source_filename = \"a\"\n%s = type {{ i8, [4 x i32] }}\n{}", function(&body))
    };
    let (fields, bytes) = (module("%s, ptr %p, i64 0, i32 1, i64 2"), module("i8, ptr %p, i64 12"));
    assert!(is_same_program(&fields, &bytes));
    assert!(!is_same_program(&fields, &module("i8, ptr %p, i64 9")));
    assert!(!is_same_program(&fields, &module("inbounds i8, ptr %p, i64 12")));
    let scaled = module("[4 x i32], ptr %p, i64 0, i64 %q");
    assert!(is_same_program(&scaled, &module("float, ptr %p, i64 %q")));
    assert!(!is_same_program(&scaled, &module("i8, ptr %p, i64 %q")));
    let [fields, bytes] = [fields, bytes].map(|text| Listing::exact(text.as_bytes()));
    assert!(first_mismatch(&fields, &bytes).is_some());
}

#[test]
fn only_a_global_that_exists_is_nonnull_anyway() {
    let call = |operand: &str| {
        let body = format!(" call void @h(ptr {operand})");
        format!("@g = global i8 0\n@weak = extern_weak global i8\n{}", function(&body))
    };
    for (operand, is_same) in [("@g", true), ("@weak", false), ("%p", false)] {
        assert_eq!(is_same_program(&call(operand), &call(&format!("nonnull {operand}"))), is_same);
    }
}

#[test]
fn lines_of_debug_info_move_only_with_source_code() {
    let [old, new] = [3, 4]
        .map(|line| function(" ret void, !dbg !0") + &format!("!0 = !DILocation(line: {line})\n"));
    assert!(!is_same_program(&old, &new));
    let [old, new] = [old, new].map(|text| Listing::new(text.as_bytes(), FileKind::Source));
    assert!(first_mismatch(&old, &new).is_none());
}

#[test]
fn a_difference_spoils_only_its_own_function() {
    let two = |value: u8| {
        format!("define i8 @a() {{\n ret i8 {value}\n}}\ndefine i8 @b() {{\n ret i8 0\n}}\n")
    };
    let (old, new) = listings(&two(1), &two(2));
    assert_eq!(fates(&old, &new)[2..4], [Fate::Differs, Fate::Became(3)]);
}

#[test]
fn a_call_that_llvm_rebuilt_may_have_lost_attributes_and_nothing_else() {
    let upgraded = function(" call void @llvm.prefetch.p0(ptr %p)");
    assert!(is_same_program(
        &upgraded,
        &function(" tail call void @llvm.prefetch.p0(ptr nonnull %p)")
    ));
    assert!(!is_same_program(&upgraded, &function(" call void @llvm.prefetch.p0(ptr %q, ptr %p)")));
}

#[test]
fn casts_in_a_circle_end() {
    let circle =
        function(" %a = bitcast ptr %b to ptr\n %b = bitcast ptr %a to ptr\n store i8 0, ptr %a");
    assert!(!is_same_program(&circle, &function(" store i8 0, ptr %p")));
}

#[test]
fn a_difference_is_shown_without_casts_and_named_by_its_keywords() {
    let old = function(" %c = bitcast i8* %p to i32*\n %1 = load i32, i32* %c\n ret void");
    let new = function(" %1 = load volatile i32, ptr %p\n ret void");
    let (old, new) = listings(&old, &new);
    let difference = Difference::between(&old, &new, 0).unwrap();
    assert!(
        difference
            .diff
            .contains("\n-%1 = load i32, ptr %p\n+%1 = load volatile i32, ptr %p\n ret void\n")
    );
    assert_eq!(difference.group, "adds `volatile`");
    assert!(Difference::between(&old, &old, 0).is_none());
}
