use crate::support::{check, edited, instruction, value};
use irmigrate::ir::{Dominators, Function, Instruction, local};

const NODES: &str = "
!1 = !DILocalVariable(name: \"v\", scope: !4, type: !3)
!2 = !DILocation(line: 0, scope: !4)
!3 = !DIBasicType(size: 32, encoding: DW_ATE_signed)
!4 = distinct !DISubprogram()";

#[track_caller]
fn check_with_nodes(diff: &str, edit: impl FnMut(&mut Function)) {
    check(&[diff, NODES].concat(), edit);
}

#[test]
fn debug_users_are_found_in_both_spellings() {
    let text = "define void @f(ptr %p) {
  call void @llvm.dbg.declare(metadata ptr %p, metadata !1, metadata !DIExpression())
    #dbg_value(!DIArgList(ptr %p, ptr %p), !1, !DIExpression(), !2)
  call void @llvm.other(metadata ptr %p)
  ret void
}";
    edited(text, |function| {
        let (all, pointer): (Vec<_>, _) =
            (function.instructions().collect(), value(function, "%p"));
        assert_eq!(local::debug_users(function, pointer), all[..2]);
        assert_eq!(local::debug_declares(function, pointer), all[..1]);
        assert_eq!(local::debug_values(function, pointer), all[1..2]);
    });
}

#[test]
fn salvaging_restates_or_gives_up() {
    let diff = "
define void @f(i32 %x) {
  %less = sub i32 %x, 3
  %square = mul i32 %x, %x
-    #dbg_value(i32 %less, !1, !DIExpression(), !2)
-    #dbg_value(i32 %square, !1, !DIExpression(), !2)
+    #dbg_value(i32 %x, !1, !DIExpression(DW_OP_constu, 3, DW_OP_minus, DW_OP_stack_value), !2)
+    #dbg_value(i32 undef, !1, !DIExpression(), !2)
  ret void
}";
    check_with_nodes(diff, |function| {
        assert!(local::salvage_debug_info(function, instruction(function, "%less")));
        assert!(!local::salvage_debug_info(function, instruction(function, "%square")));
    });
}

#[test]
fn debug_uses_move_to_a_narrower_value_where_it_is_defined() {
    let diff = "
define void @f(i32 %x) {
  %old = mul i32 %x, %x
-    #dbg_value(i32 %old, !1, !DIExpression(), !2)
+    #dbg_value(i32 undef, !1, !DIExpression(), !2)
  %between = add i32 %x, 1
  %new = trunc i32 %x to i8
-    #dbg_value(i32 %old, !1, !DIExpression(), !2)
+    #dbg_value(i8 %new, !1, !DIExpression(DW_OP_LLVM_convert, 8, DW_ATE_signed, DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value), !2)
  ret void
}";
    check_with_nodes(diff, |function| {
        let (old, new, tree) = (
            instruction(function, "%old"),
            instruction(function, "%new"),
            Dominators::new(function),
        );
        assert!(!local::replace_debug_uses(function, old, (b"float", new.into()), new, &tree));
        assert!(local::replace_debug_uses(function, old, (b"i8", new.into()), new, &tree));
    });
}

#[test]
fn a_declare_follows_its_variable() {
    let diff = "
define void @f(ptr %frame) {
  %old = alloca i32
+    #dbg_declare(ptr %frame, !1, !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 8), !2)
  %a = add i8 0, 0
  %b = add i8 0, 0
-    #dbg_declare(ptr %old, !1, !DIExpression(), !2)
  ret void
}";
    check_with_nodes(diff, |function| {
        let relocation =
            local::Relocation { dereference_before: true, offset: 8, dereference_after: false };
        let (old, new) = (value(function, "%old"), (&b"ptr"[..], value(function, "%frame")));
        assert!(local::move_debug_declares(function, old, new, relocation, None));
        assert!(!local::move_debug_declares(function, old, new, relocation, None));
    });
}

#[test]
fn only_values_that_load_from_the_alloca_follow_it() {
    let diff = "
define void @f(ptr %frame) {
  %old = alloca i32
-    #dbg_value(ptr %old, !1, !DIExpression(DW_OP_deref), !2)
+    #dbg_value(ptr %frame, !1, !DIExpression(DW_OP_constu, 4, DW_OP_minus, DW_OP_deref), !2)
    #dbg_value(ptr %old, !1, !DIExpression(), !2)
  ret void
}";
    check_with_nodes(diff, |function| {
        local::move_debug_values(
            function,
            value(function, "%old"),
            (b"ptr", value(function, "%frame")),
            -4,
        );
    });
}

#[test]
fn a_phi_gets_the_value_of_a_declared_variable() {
    let diff = "
define void @f(ptr %p) {
a:
    #dbg_declare(ptr %p, !1, !DIExpression(), !2)
  br label %b
b:
  %whole = phi i32 [ 0, %a ]
  %part = phi i8 [ 0, %a ]
+    #dbg_value(i32 %whole, !1, !DIExpression(), !2)
  ret void
}";
    check_with_nodes(diff, |function| {
        let declare: Instruction = function.instructions().next().unwrap();
        assert!(
            local::add_debug_value(function, declare, instruction(function, "%whole")).is_some()
        );
        assert!(
            local::add_debug_value(function, declare, instruction(function, "%part")).is_none()
        );
    });
}

#[test]
fn new_phis_inherit_debug_values() {
    let diff = "
define void @f() {
a:
  br label %b
b:
  %old = phi i32 [ 0, %a ]
    #dbg_value(i32 %old, !1, !DIExpression(), !2)
  br label %c
c:
  %new = phi i32 [ %old, %b ]
+    #dbg_value(i32 %new, !1, !DIExpression(), !2)
  ret void
}";
    check_with_nodes(diff, |function| {
        local::copy_debug_values_to_phis(function, &[instruction(function, "%new")])
    });
}
