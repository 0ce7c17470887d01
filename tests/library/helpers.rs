use crate::support::{block, check, edited, instruction, value};
use irmigrate::ir::{Dominators, Opcode, Value, local};
use irmigrate::text;

#[test]
fn dead_instructions_are_told_from_used_ones() {
    let diff = "
define i8 @f(ptr %p) {
-  %a = load i8, ptr %p
-  %b = add i8 %a, 1
  %c = load volatile i8, ptr %p
  ret i8 0
}";
    check(diff, |function| {
        let all = ["%a", "%b", "%c"].map(|name| instruction(function, name));
        assert_eq!(all.map(|it| local::is_trivially_dead(function, it)), [false, true, false]);
        assert_eq!(all.map(|it| local::would_be_trivially_dead(function, it)), [true, true, false]);
        assert_eq!(local::erase_dead(function, [all[1].into(), all[2].into()]), 2);
    });
}

#[test]
fn removing_an_edge_folds_what_collapses() {
    let diff = "
define i8 @f(i8 %k) {
a:
  switch i8 %k, label %end [ i8 0, label %b  i8 1, label %c ]
b:
  br label %end
c:
-  br label %end
+  unreachable
end:
-  %same = phi i8 [ 1, %a ], [ 1, %b ], [ 2, %c ]
-  %varies = phi i8 [ 1, %a ], [ 2, %b ], [ 3, %c ]
-  %product = mul i8 %varies, %same
-  ret i8 %product
+  %varies = phi i8 [ 1, %a ], [ 2, %b ]
+  ret i8 %varies
}";
    check(diff, |function| {
        let (from, to) = (block(function, "%c"), block(function, "%end"));
        function.rewrite(function.terminator(from), "unreachable");
        local::remove_edge_and_simplify(function, from, to);
    });
}

#[test]
fn a_block_is_cut_with_a_trap() {
    let diff = "
define i8 @f(i1 %c) {
a:
  br i1 %c, label %b, label %end
b:
-  %x = add i8 1, 2
-  br label %end
+  call void @llvm.trap()
+  unreachable
end:
-  %r = phi i8 [ 0, %a ], [ %x, %b ]
-  ret i8 %r
+  ret i8 0
}
+
+declare void @llvm.trap()";
    check(diff, |function| {
        assert_eq!(local::change_to_unreachable(function, instruction(function, "%x"), true), 2)
    });
}

#[test]
fn an_emptied_block_keeps_its_pad_and_tokens() {
    let diff = "
define i8 @f() personality ptr @f {
  invoke i8 @f() to label %pad unwind label %pad
pad:
  %caught = landingpad i8 cleanup
  %token = call token @llvm.coro.save(ptr null)
-  %x = add i8 %caught, 1
-  ret i8 %x
+  ret i8 undef
}";
    check(diff, |function| assert_eq!(local::empty_block(function, block(function, "%pad")), 1));
}

#[test]
fn a_call_becomes_an_invoke() {
    let diff = r#"
define float @f() personality ptr @f {
-  %x = tail call fast fastcc float @f() #0 [ "tag"(i8 1) ], !note !{}
+  %x = invoke fastcc float @f() #0 [ "tag"(i8 1) ] to label %x.noexc unwind label %pad, !note !{}
+
+x.noexc:
  %y = musttail call float @f()
  ret float %y
pad:
  %caught = landingpad i8 cleanup
  ret float 0.0
}"#;
    check(diff, |function| {
        let pad = block(function, "%pad");
        assert_eq!(local::call_to_invoke(function, instruction(function, "%y"), pad), None);
        assert!(local::call_to_invoke(function, instruction(function, "%x"), pad).is_some());
    });
}

/// The uses that `replace` takes, each known by the constant that it adds or the block it comes from.
fn replaced(replace: impl Fn(&mut irmigrate::ir::Function, &Dominators) -> usize) -> Vec<String> {
    let text = "define void @f(i1 %c) {
top:
  %x = add i8 0, 0
  %top.use = add i8 %x, 1
  br i1 %c, label %side, label %end
side:
  %side.use = add i8 %x, 1
  br label %end
end:
  %from.top = phi i8 [ %x, %top ], [ 0, %side ]
  %from.side = phi i8 [ 0, %top ], [ %x, %side ]
  %end.use = add i8 %x, 1
  ret void
}";
    let mut count = 0;
    let result = edited(text, |function| count = replace(function, &Dominators::new(function)));
    let lines = result.lines().filter(|line| line.contains("77"));
    let names: Vec<_> =
        lines.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect();
    assert_eq!(names.len(), count);
    names
}

const NEW: Value = Value::Constant(b"77");

#[test]
fn non_local_uses_are_those_of_other_blocks() {
    let names = replaced(|function, _| {
        local::replace_non_local_uses(function, instruction(function, "%x"), NEW)
    });
    assert_eq!(names, ["%side.use", "%from.top", "%from.side", "%end.use"]);
}

#[test]
fn the_end_of_a_block_dominates_its_edges() {
    let names = replaced(|function, tree| {
        local::replace_uses_dominated_by_block(
            function,
            value(function, "%x"),
            NEW,
            block(function, "%side"),
            tree,
        )
    });
    assert_eq!(names, ["%from.side"]);
}

#[test]
fn an_edge_dominates_what_only_it_leads_to() {
    for (to, expected) in [("%side", &["%side.use", "%from.side"][..]), ("%end", &["%from.top"])] {
        let names = replaced(|function, tree| {
            let edge = (function.entry(), block(function, to));
            local::replace_uses_dominated_by_edge(function, value(function, "%x"), NEW, edge, tree)
        });
        assert_eq!(names, expected);
    }
}

#[test]
fn combined_metadata_is_what_both_say() {
    let diff = "
define void @f(ptr %p) {
-  %a = load i8, ptr %p, !range !0, !noundef !2, !mine !2, !tbaa !2
+  %a = load i8, ptr %p, !range !0
  %b = load i8, ptr %p, !range !1, !mine !2, !tbaa !0
-  %c = load i8, ptr %p, !range !1, !mine !2
+  %c = load i8, ptr %p, !mine !2
  ret void
}
!0 = !{i8 1, i8 5}
!1 = !{i8 1, i8 5}
!2 = !{}";
    check(diff, |function| {
        let [a, b, c] = ["%a", "%b", "%c"].map(|name| instruction(function, name));
        local::combine_metadata_for_cse(function, a, b);
        local::combine_metadata(function, c, b, &["!mine"]);
    });
}

#[test]
fn nonnull_becomes_a_range() {
    let diff = "
define void @f(ptr %p) {
  %old = load ptr, ptr %p, !nonnull !0
-  %whole = load i64, ptr %p
+  %whole = load i64, ptr %p, !range !1
  %part = load i32, ptr %p
  ret void
}
!0 = !{}
+!1 = !{i64 1, i64 0}";
    check(diff, |function| {
        for new in ["%whole", "%part"] {
            local::copy_nonnull_metadata(
                function,
                instruction(function, "%old"),
                instruction(function, new),
            );
        }
    });
}

#[test]
fn a_range_without_zero_becomes_nonnull() {
    let diff = "
define void @f(ptr %p) {
  %positive = load i64, ptr %p, !range !0
  %around.zero = load i64, ptr %p, !range !1
-  %a = load ptr, ptr %p
+  %a = load ptr, ptr %p, !nonnull !2
  %b = load ptr, ptr %p
  ret void
}
!0 = !{i64 1, i64 9}
!1 = !{i64 -1, i64 9}
+!2 = !{}";
    check(diff, |function| {
        for (old, new) in [("%positive", "%a"), ("%around.zero", "%b")] {
            local::copy_range_metadata(
                function,
                instruction(function, old),
                instruction(function, new),
            );
        }
    });
}

#[test]
fn leaf_functions_reach_no_safepoint() {
    let text = r#"declare void @marked() "gc-leaf-function"
define void @f() {
  call void @marked()
  call void @other() "gc-leaf-function"
  call void @llvm.donothing()
  call float @sinf(float 0.0)
  call void @other()
  call void @llvm.experimental.deoptimize.isVoid()
  ret void
}"#;
    edited(text, |function| {
        let calls = function.instructions().filter(|&it| function.opcode(it) == Opcode::Call);
        let answers: Vec<_> =
            calls.map(|call| local::calls_gc_leaf_function(function, call)).collect();
        assert_eq!(answers, [true, true, true, true, false, false]);
    });
}

#[test]
fn some_operands_must_stay_constant() {
    let text = "define void @f(ptr %p) {
  %gep = getelementptr { [2 x i8] }, ptr %p, i32 1, i32 0, i32 1
  %zeros = call i8 @llvm.ctlz.i8(i8 1, i1 true)
  %call = call i8 @g(i8 1, metadata i8 2) [ \"tag\"(i8 3) ]
  ret void
}";
    edited(text, |function| {
        let answers = |name| {
            let operands = function.operands(instruction(function, name));
            Vec::from_iter(
                operands.map(|it| local::can_replace_operand_with_variable(function, it)),
            )
        };
        assert_eq!(answers("%gep"), [true, true, false, true]);
        assert_eq!(answers("%zeros"), [false, true, false]);
        assert_eq!(answers("%call"), [true, true, false, false]);
    });
}

#[test]
fn alignment_is_known_or_enforced() {
    let diff = r#"
target datalayout = "S128"
define void @f() {
-  %a = alloca [64 x i8], align 4
+  %a = alloca [64 x i8], align 8
  %p = getelementptr i8, ptr %a, i64 32
  ret void
}"#;
    check(diff, |function| {
        let pointer = value(function, "%p");
        assert_eq!(local::known_alignment(function, pointer), 4);
        assert_eq!(local::enforce_alignment(function, pointer, 32), 4);
        assert_eq!(local::enforce_alignment(function, pointer, 8), 8);
    });
}

#[test]
fn a_value_and_a_phi_move_to_the_stack() {
    let diff = "
define i8 @f(i8 %x) {
a:
+  %r.slot = alloca i8
+  %y.slot = alloca i8
  %y = add i8 %x, 1
+  store i8 %y, ptr %y.slot
+  %y.reload = load volatile i8, ptr %y.slot
+  store i8 %y.reload, ptr %r.slot
  br label %b
b:
-  %r = phi i8 [ %y, %a ]
+  %r = load i8, ptr %r.slot
  ret i8 %r
}";
    check(diff, |function| {
        assert!(local::demote_value(function, instruction(function, "%y"), true).is_some());
        let slot = local::demote_phi(function, instruction(function, "%r")).unwrap();
        assert_eq!(function.text(slot), text!["alloca i8"]);
    });
}
