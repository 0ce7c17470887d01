use crate::support::{Random, block, check, edited, instruction};
use irmigrate::ir::{Block, Dominators, Function, Opcode};
use irmigrate::text;

#[test]
fn new_names_are_fresh_and_quoted_where_needed() {
    let diff = r#"
define i8 @f(i8 %"a b", i8 %n) {
+  %n.1 = add i8 %"a b", 1
+  %"a b.next" = add i8 %n.1, 1
  ret i8 %n
}"#;
    check(diff, |function| {
        let (first, end) =
            (function.parameters().next().unwrap(), function.terminator(function.entry()));
        let sum = function.insert_before(end, "n", text!["add i8 ", first, ", 1"]);
        function.insert_before(
            end,
            function.name_like(first, "next"),
            text!["add i8 ", sum, ", 1"],
        );
    });
}

#[test]
fn a_moved_instruction_takes_its_comments_and_leaves_directives() {
    let diff = "
define i8 @f(i8 %x) {
  ; NOTE: stays
-  ; Goes with it.
-  %1 = add i8 %x, 1 ; this too
-  %2 = add i8 %x, 2
-  %3 = add i8 %2, 3
-  ret i8 %1
+  %1 = add i8 %x, 2
+  %2 = add i8 %1, 3
+  ; Goes with it.
+  %3 = add i8 %x, 1 ; this too
+  ret i8 %3
}";
    check(diff, |function| {
        function.move_before(instruction(function, "%1"), function.terminator(function.entry()))
    });
}

#[test]
fn a_comment_inside_an_instruction_survives_it() {
    let diff = "
define void @f(i8 %x) {
-  %dead = add i8 %x, ; why
-      1
-  switch i8 %x, label %end [
-    i8 0, label %end ; zero
-  ]
+  ; why
+  ; zero
+  br label %end
end:
  ret void
}";
    check(diff, |function| {
        function.erase(instruction(function, "%dead"));
        function.rewrite(
            function.terminator(function.entry()),
            text!["br label ", block(function, "%end")],
        );
    });
}

#[test]
fn a_split_block_hands_on_its_edges() {
    let diff = "
define i8 @f(i8 %x) {
  %y = add i8 %x, 1
+  br label %rest
+
+rest:
  br label %end

-end:    ; preds = %0
-  %r = phi i8 [ %y, %0 ]
+end:    ; preds = %rest
+  %r = phi i8 [ %y, %rest ]
  ret i8 %r
}";
    check(diff, |function| _ = function.split_block(function.terminator(function.entry()), "rest"));
}

#[test]
fn additions_follow_a_last_line_without_an_ending() {
    let result = edited("define void @f() { ret void }", |function| {
        let node = function.add_metadata("!{}");
        function.declare(b"void", b"@g", b"");
        function.insert_before(
            function.terminator(function.entry()),
            "",
            text!["call void @g(), !note ", node],
        );
    });
    let words = "define void @f() { call void @g(), !note !0 ret void } declare void @g() !0 = !{}";
    assert_eq!(Vec::from_iter(result.split_whitespace()).join(" "), words);
}

#[test]
fn types_lie_in_memory_as_the_data_layout_says() {
    let text = "target datalayout = \"p1:16:16-i64:64-v24:32\"
%s = type { i8, <{ i8, i64 }>, i8 addrspace(1)*, [2 x i24] }
%cycle = type { %cycle }
define void @f() { ret void }";
    edited(text, |function| {
        let layout = |ty: &'static str| function.module().layout(ty.as_bytes());
        assert_eq!(*layout("%s").unwrap().offsets, [0, 1, 10, 12]);
        for (ty, size, alignment) in [
            ("%s", 20, 4),
            ("i128", 16, 8),
            ("<3 x i8>", 4, 4),
            ("<8 x i1>", 1, 1),
            ("x86_fp80", 16, 16),
        ] {
            assert_eq!(
                layout(ty).map(|it| (it.size, it.alignment)),
                Some((size, alignment)),
                "{ty}"
            );
        }
        assert_eq!(
            [layout("%cycle"), layout("<vscale x 1 x i8>"), layout("token")],
            [None, None, None]
        );
    });
}

#[test]
fn attributes_are_found_on_continued_lines_and_in_groups() {
    let text = "declare void @g()\n  nounwind\n  #0\nattributes #0 = { willreturn memory(argmem: read) }
define void @f() {\n  call void @g()\n  call void @g() [ \"x\"() ]\n  call void @unknown()\n  ret void\n}";
    edited(text, |function| {
        let calls = function.instructions().filter(|&it| function.opcode(it) == Opcode::Call);
        assert_eq!(
            Vec::from_iter(calls.map(|it| function.effects(it).is_observable())),
            [false, true, true]
        );
    });
}

fn is_reached_without(function: &Function, goal: Block, avoided: Block) -> bool {
    let (mut seen, mut waiting) = (vec![avoided], vec![function.entry()]);
    while let Some(block) = waiting.pop() {
        if !seen.contains(&block) {
            seen.push(block);
            waiting.extend(function.successors(block));
        }
    }
    seen[1..].contains(&goal)
}

#[test]
fn a_dominator_is_on_every_path() {
    let mut random = Random(1);
    for _ in 0..300 {
        let count = 2 + random.below(12);
        let mut branch = |at| {
            format!(
                "b{at}: br i1 %c, label %b{}, label %b{}\n",
                1 + random.below(count - 1),
                1 + random.below(count - 1)
            )
        };
        let text = format!(
            "define void @f(i1 %c) {{\n{}}}",
            String::from_iter((0..count).map(&mut branch))
        );
        edited(&text, |function| {
            let dominators = Dominators::new(function);
            for (upper, lower) in function
                .blocks()
                .flat_map(|upper| function.blocks().map(move |lower| (upper, lower)))
            {
                assert_eq!(
                    dominators.dominates(upper, lower),
                    !is_reached_without(function, lower, upper),
                    "{text}"
                );
            }
        });
    }
}
