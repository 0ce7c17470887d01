//! Edits as an author, or an update script, would make them.

use crate::mend::tests::{GENERATED, assembly, examine, function, shown};

fn accept(checks: &str, old: &str, new: &str) -> String {
    shown(examine(checks, &[("", old, new)]))
}

fn mlir(body: &str) -> String {
    format!("module {{\n func.func @f(%arg0: i32) {{\n {}\n }}\n}}\n", body.replace('\n', "\n "))
}

#[test]
fn a_variable_stays_on_a_value_with_several_results() {
    let checks = "CHECK: %[[X:.*]]:2 = a.declare %{{.*}} {name = \"x\"}\nCHECK: a.load %[[X]]#1";
    let old = mlir("%0:2 = a.declare %arg0 {name = \"x\"} : i32\n%1 = a.load %0#1 : i32");
    let new = mlir(
        "%0 = a.scope\n%1:2 = a.declare %arg0 in %0 {name = \"x\"} : i32\n%2 = a.load %1#0 : i32",
    );
    let expected = "CHECK: %[[X:.*]]:2 = a.declare %{{.*}} {name = \"x\"}\nCHECK: a.load %[[X]]#0";
    assert_eq!(accept(checks, &old, &new), expected);
}

#[test]
fn a_use_of_a_new_value_is_tied_to_a_new_check() {
    let checks = "CHECK: %[[A:.*]] = a.make : i32\nCHECK: a.use %[[A]] : i32";
    let old = mlir("%0 = a.make : i32\na.use %0 : i32");
    let new = mlir("%0 = a.make : i32\n%1 = a.widen %0 : i64\na.use %1 : i64");
    let expected = "CHECK: %[[A:.*]] = a.make : i32\nCHECK: %[[WIDEN:.*]] = a.widen %[[A]] : i64\n\
                    CHECK: a.use %[[WIDEN]] : i64";
    assert_eq!(accept(checks, &old, &new), expected);
}

#[test]
fn sibling_regions_have_values_of_their_own() {
    let checks = "CHECK: %[[THEN:.*]] = a.one\nCHECK: a.yield %[[THEN]]\nCHECK: else\n\
                  CHECK: %[[ELSE:.*]] = a.two\nCHECK: a.yield %[[ELSE]]";
    let body = "a.if %arg0 {\n%0 = a.one\na.yield %0\n} else {\n%0 = a.two\na.yield %0\n}";
    let new = body.replace("a.two\na.yield %0", "a.two\n%1 = a.copy %0\na.yield %1");
    let mended = accept(checks, &mlir(body), &mlir(&new));
    assert!(mended.ends_with("= a.copy %[[ELSE]]\nCHECK: a.yield %[[COPY]]"), "{mended}");
}

#[test]
fn a_variable_follows_an_alias_and_a_block_argument() {
    let checks = "CHECK: #[[M:.*]] = affine_map<(d0) -> (d0 + 1)>\nCHECK: ^bb0(%[[I:.*]]: index):\n\
                  CHECK: a.apply #[[M]](%[[I]]) : i32";
    let old = mlir("a.loop {\n^bb0(%arg1: index):\n%0 = a.apply #map(%arg1) : i32\n}");
    let new = mlir("a.loop {\n^bb0(%arg1: i1, %arg2: index):\n%0 = a.apply #map1(%arg2) : i64\n}");
    let old = format!("#map = affine_map<(d0) -> (d0 + 1)>\n{old}");
    let new = format!("#map = affine_map<() -> (0)>\n#map1 = affine_map<(d0) -> (d0 + 1)>\n{new}");
    let mended = accept(checks, &old, &new);
    let expected =
        "CHECK: ^bb0(%{{.*}}: i1, %[[I:.*]]: index):\nCHECK: a.apply #[[M]](%[[I]]) : i64";
    assert!(mended.ends_with(expected), "{mended}");
}

#[test]
fn a_check_follows_a_renamed_global_and_a_joined_line() {
    let [old, new] =
        ["greeting", "msg.0"].map(|name| format!("@{name} = constant [2 x i8] c\"hi\"\n"));
    assert_eq!(accept("CHECK: @greeting = constant", &old, &new), "CHECK: @msg.0 = constant");
    let (old, new) =
        (assembly("call.uni\ninner,\n(a);\nret;"), assembly("call.uni inner, (a);\nret;"));
    assert_eq!(
        accept("CHECK: call.uni\nCHECK-NEXT: inner,", &old, &new),
        "CHECK: call.uni\nCHECK-SAME: inner,"
    );
}

#[test]
fn a_check_of_the_start_of_a_long_line_stays_short() {
    let [old, new] = ["-1", "1"]
        .map(|it| format!("@m = global [{}]\n", vec![format!("i32 {it}"); 2000].join(", ")));
    assert_eq!(
        accept("CHECK: @m = global [i32 -1, i32 -1,", &old, &new),
        "CHECK: @m = global [i32 1, i32 1,"
    );
}

#[test]
fn a_proposal_that_guts_a_test_is_only_lossy() {
    let tables: String =
        (0..9).map(|index| format!("@t{index} = constant i32 {index}\n")).collect();
    let checks: String =
        tables.lines().chain(["ret"]).map(|line| format!("CHECK: {line}\n")).collect();
    let new = function("ret void");
    let (examination, _) = examine(&checks, &[("", &(tables + &new), &new)]);
    assert!(examination.mended.is_err());
    assert_eq!(examination.lossy.unwrap().1, "only 1 of its 10 checks would remain");
}

#[test]
fn a_not_is_repeated_after_a_new_check() {
    let checks = "CHECK: %[[A:.*]] = a.make\nCHECK-NOT: a.free\nCHECK: a.use %[[A]]";
    let (old, new) = (mlir("%0 = a.make\na.use %0"), mlir("%0 = a.make\n%1 = a.copy %0\na.use %1"));
    assert_eq!(accept(checks, &old, &new).matches("CHECK-NOT: a.free").count(), 2);
}

#[test]
fn copied_output_is_no_directive() {
    let new = assembly("nop\nint3 # RUN: rm x, CHECK-NOT: y\nretq");
    let mended = accept("CHECK: nop\nCHECK-NEXT: retq", &assembly("nop\nretq"), &new);
    assert!(mended.contains("int3 # RUN{{:}} rm x, CHECK-NOT{{:}} y\n"), "{mended}");
}

#[test]
fn new_lines_of_x86_are_scrubbed_as_by_the_script() {
    let header = GENERATED.replace("update_", "update_llc_");
    let new = "movaps .LCPI0_3(%rip), %xmm1\nmovl %eax, 8(%rsp)\nmovq %rax, -16(%rbp) # 8-byte Spill\n\
               pshufd $1, %xmm0, %xmm1 # xmm1 = xmm0[1,0,0,0]";
    let checks = format!("{header}\nCHECK-LABEL: f:\nCHECK-NEXT: retq");
    let mended = accept(&checks, &assembly("retq"), &assembly(&format!("{new}\nretq")));
    for line in [
        r"movaps {{\.?LCPI[0-9]+_[0-9]+}}(%rip), %xmm1",
        "movl %eax, {{[0-9]+}}(%rsp)",
        "movq %rax, {{[-0-9]+}}(%r{{[sb]}}p) # 8-byte Spill",
        "pshufd {{.*#+}} xmm1 = xmm0[1,0,0,0]",
    ] {
        assert!(mended.contains(line), "{mended}");
    }
}

#[test]
fn a_filter_chooses_the_new_lines() {
    let checks = format!(
        "{GENERATED} UTC_ARGS: --filter \"store\"\nCHECK-LABEL: @f(\nCHECK: store i32 [[X:%.*]], ptr [[P:%.*]]"
    );
    let old = function("store i32 %x, ptr %p\nret void");
    let new = function(
        "%a = trunc i32 %x to i8\nstore i8 %a, ptr %p\nfence acquire\nstore i1 true, ptr %p\nret void",
    );
    let expected = "CHECK: store i8 [[A:%.*]], ptr [[P:%.*]]\nCHECK: store i1 true, ptr [[P]]";
    let mended = accept(&checks, &old, &new);
    assert!(mended.ends_with(expected), "{mended}");
}

#[test]
fn checks_in_a_disabled_region_are_an_authors() {
    let (old, new) = (function("%r = lshr i32 %x, 3"), function("%r = ashr i32 %x, 3"));
    let is_generated = |switch: &str| {
        examine(&format!("{GENERATED}\nUTC_ARGS: {switch}\nCHECK: lshr"), &[("", &old, &new)])
            .0
            .is_generated
    };
    assert!(is_generated("--enable") && !is_generated("--disable"));
}

#[test]
fn aliases_that_follow_a_module_belong_to_it() {
    let module = |name: &str, aliases: &str| {
        format!("module {{\n  a.func @{name}() {{\n  }} loc(#loc)\n}} loc(unknown)\n{aliases}\n\n")
    };
    let next = module("g", "#loc = loc(\"g\")");
    let old = "#file = #a.file\n#loc1 = loc(\"f\")\n#loc2 = loc(\"a\":4:0)\n\
               #loc = loc(fused<#file>[#loc1, #loc2])";
    let new = "#file = #a.file\n#loc1 = loc(\"a\":4:0)\n#loc = loc(fused<#file>[#loc1])";
    let checks = "CHECK: #[[NAME:.+]] = loc(\"f\")\nCHECK: #[[AT:.+]] = loc(\"a\":4:0)\n\
                  CHECK: loc(fused<{{.*}}>[#[[NAME]], #[[AT]]])";
    assert_eq!(
        accept(checks, &(module("f", old) + &next), &(module("f", new) + &next)),
        "CHECK: #[[AT:.+]] = loc(\"a\":4:0)\nCHECK: loc(fused<{{.*}}>[#[[AT]]])"
    );
}

#[test]
fn a_value_that_has_become_one_of_several_results_keeps_its_index() {
    let old = mlir("%0 = a.make : i32\na.use %0 : i32");
    let new = mlir("%0:2 = a.make : i32\na.take %0#1 : i32");
    let mended = accept("CHECK: %[[A:.*]] = a.make\nCHECK: a.use %[[A]]", &old, &new);
    assert!(mended.ends_with("CHECK: a.take %[[A]]#1"), "{mended}");
}
