use crate::programs;
use crate::support::{Random, Tool, after_pass};
use irmigrate::passes::Registry;
use std::fs;
use std::path::Path;

fn printed(lli: &Tool, program: &str) -> String {
    let done = lli.run(&["-O0"], program);
    assert!(
        done.status.success() && !done.stdout.is_empty(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
    String::from_utf8(done.stdout).unwrap()
}

/// Returns the program after the pass, which must change it and not what it prints.
fn same_behaviour(lli: &Tool, pass: &str, program: &str, expected: &str) -> String {
    let result = after_pass(pass, program);
    assert!(result != program, "{pass} changes nothing");
    assert!(printed(lli, &result) == expected, "{pass} changes what the program prints");
    result
}

#[test]
fn clean_up_passes_keep_what_programs_print() {
    let Some(lli) = Tool::find("lli") else { return };
    let mut program = programs::branching(&mut Random(1), 200);
    let expected = printed(&lli, &program);
    let passes = "dce dead-phis dedup-phis fold-terminators remove-unreachable merge-blocks remove-empty-blocks fold-common-dest flatten-cfg reg2mem simplify-cfg";
    for pass in passes.split(' ') {
        same_behaviour(&lli, pass, &program, &expected);
    }
    for pass in ["simplify-insts", "simplify-cfg", "reg2mem"] {
        program = same_behaviour(&lli, pass, &program, &expected);
    }
    assert!(!program.contains(" phi "));
}

#[test]
fn hoisted_struct_phis_print_the_same() {
    let Some(lli) = Tool::find("lli") else { return };
    let program = programs::struct_phis(&mut Random(2), 100);
    let result = same_behaviour(&lli, "hoist-struct-phis", &program, &printed(&lli, &program));
    let count = |text: &str| text.matches("phi {").count();
    assert!((1..count(&program) * 2 / 3).contains(&count(&result)));
}

#[test]
fn invented_addresses_keep_differences_and_comparisons() {
    let Some(lli) = Tool::find("lli") else { return };
    let program = programs::gep_chains(&mut Random(3), 100);
    let result = same_behaviour(&lli, "logical-pointer-to-int", &program, &printed(&lli, &program));
    assert!(
        !result
            .lines()
            .any(|line| line.contains("ptrtoint") || line.contains("icmp") && line.contains("ptr"))
    );
}

/// The fixtures are in many dialects, so only those count whose input this LLVM accepts.
#[test]
fn module_passes_keep_valid_fixtures_valid() {
    let Some(assembler) = Tool::find("llvm-as") else { return };
    let complaint = |path: &Path| {
        let done = assembler.run(&["-disable-output"], &fs::read_to_string(path).unwrap());
        (!done.status.success() || !done.stderr.is_empty())
            .then(|| String::from_utf8_lossy(&done.stderr).into_owned())
    };
    let (registry, mut checked) = (Registry::builtin(), 0);
    let edits_functions = |pass: &&irmigrate::passes::Pass| {
        pass.findings.iter().any(|it| it.code == "function-pinned")
    };
    for pass in registry.passes().iter().filter(edits_functions) {
        for entry in fs::read_dir(
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(pass.name),
        )
        .unwrap()
        {
            let output = entry.unwrap().path();
            let input = output
                .to_str()
                .unwrap()
                .strip_suffix(".out.ll")
                .map(|stem| format!("{stem}.in.ll"));
            if input.is_some_and(|input| complaint(input.as_ref()).is_none()) {
                assert_eq!(complaint(&output), None, "{}", output.display());
                checked += 1;
            }
        }
    }
    assert!(checked >= 20);
}
