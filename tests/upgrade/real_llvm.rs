//! The results, held against the releases of LLVM that are installed.

use crate::{RELEASES, inputs, migration, migration_with, run};
use irmigrate::passes::Registry;
use irmigrate::pipeline::{Migration, PassOptions, Recipe, Settings};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

fn installed(release: u32) -> Option<PathBuf> {
    let folder = PathBuf::from(format!("/usr/lib/llvm-{release}/bin"));
    ["opt", "FileCheck"].iter().all(|tool| folder.join(tool).exists()).then_some(folder)
}

/// A release without which a test is skipped, except in CI.
pub fn required(release: u32) -> Option<PathBuf> {
    let folder = installed(release);
    if folder.is_none() {
        assert!(env::var_os("IRMIGRATE_REQUIRE_TOOLS").is_none(), "LLVM {release} is missing");
        // Past the test harness, which would hide it.
        let _ = writeln!(std::io::stderr(), "skipped: LLVM {release} is missing");
    }
    folder
}

/// Runs a command on `test`, which it names as `%s`. Returns what it complained of, if it failed or warned.
fn complaint(llvm: &Path, command: &str, test: &str) -> Option<String> {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("test.ll"), test).unwrap();
    let done = Command::new("/bin/sh")
        .args(["-c", &command.replace("%s", "test.ll")])
        .current_dir(scratch.path())
        .env("PATH", llvm)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&done.stderr);
    (!done.status.success() || !errors.is_empty()).then(|| format!("{command}\n{errors}\n{test}"))
}

pub fn failure(llvm: &Path, test: &str) -> Option<String> {
    let commands: Vec<_> = test
        .lines()
        .filter_map(|line| line.strip_prefix([';', '#'])?.strip_prefix(" RUN: "))
        .collect();
    assert!(!commands.is_empty());
    commands.iter().find_map(|command| complaint(llvm, command, test))
}

/// The inputs in a folder of fixtures whose RUN lines need no lit. Those of clang use its substitutions.
fn modules(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let mut tests = inputs(folder);
    tests.retain(|(path, _)| path.extension().is_some_and(|it| it == "ll" || it == "mir"));
    tests
}

#[test]
fn old_tests_fail_before_the_upgrade_and_pass_after_it() {
    for (release, least) in [(22, 6), (23, 1)] {
        let Some(llvm) = required(release) else { continue };
        let mut tests = modules(&format!("llvm-{release}"));
        tests.retain(|(path, bytes)| {
            let beside = |ending| path.with_extension("").with_extension(ending);
            let can_pass = fs::read_to_string(beside("lit"))
                .is_ok_and(|it| it.contains(" -> ") && !it.trim_end().ends_with(" fails"));
            can_pass
                && !beside("args").exists()
                && String::from_utf8_lossy(bytes).contains("FileCheck")
                // Only lit can choose an arm, and it runs these among the fixtures.
                && !String::from_utf8_lossy(bytes).contains("%if")
        });
        assert!(tests.len() >= least);
        for (path, bytes) in tests {
            let (new, outcome) = run(&migration(release, None), &path, &bytes);
            let old = str::from_utf8(&bytes).unwrap();
            assert_eq!(failure(&llvm, old).is_some(), outcome.output.is_some(), "{path:?}");
            if let Some(failure) = failure(&llvm, &new) {
                panic!("{path:?}: {failure}");
            }
        }
    }
}

#[test]
fn each_release_reads_what_was_written_for_it() {
    const VALID: &[&str] = &[
        "callbr-labels/labels",
        "coroutine-ends/unused",
        "data-layout/loose",
        "in-range/tables",
        "llvm-17/vector-operands",
        "llvm-22/debug-info",
        "llvm-22/intrinsics",
        "llvm-22/pipelines",
        "memory-effects/places",
        "numeric-labels/names",
        "old-globals/top-level",
        "old-metadata/nodes",
        "personalities/pads",
        "pointer-masks/widths",
        "splats/vectors",
        "statepoints/bundles",
    ];
    if required(22).is_none() {
        return;
    }
    for (release, llvm) in RELEASES.filter_map(|release| Some((release, installed(release)?))) {
        let migrations = [migration(release, None), migration(*RELEASES.end(), Some(release))];
        // The third operand of `llvm.coro.end` came with LLVM 18.
        for name in VALID.iter().filter(|name| release >= 18 || !name.starts_with("coroutine")) {
            let path =
                Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.in.ll"));
            for migration in &migrations {
                let new = run(migration, &path, &fs::read(&path).unwrap()).0;
                if let Some(complaint) = complaint(&llvm, "opt -disable-output %s", &new) {
                    panic!("LLVM {release}, {name}: {complaint}");
                }
            }
        }
    }
}

#[test]
fn every_pass_flag_becomes_a_pipeline_that_opt_takes_or_is_reported() {
    let Some(llvm) = required(22) else { return };
    let table: toml::Table =
        include_str!("../../migrations/tables/legacy-passes.toml").parse().unwrap();
    let (migration, mut pipelines) = (migration(22, None), Vec::new());
    // The passes of NVPTX exist only under its own triple.
    for flag in table.keys().filter(|flag| !flag.starts_with("nvvm-")) {
        let old = format!("; RUN: opt -globaldce -dce -{flag}\n");
        let (new, outcome) = run(&migration, Path::new("test.ll"), old.as_bytes());
        if outcome.findings.is_empty() {
            pipelines.extend(new.split('\'').nth(1).map(str::to_owned));
        }
    }
    assert!(pipelines.len() > 150);
    // With this flag, `opt` parses the pipeline and runs nothing.
    let refuses = |pipeline: &str| {
        let command = format!(
            "opt -mtriple=amdgcn -disable-output -print-pipeline-passes -disable-pipeline-verification -passes='{pipeline}' %s"
        );
        complaint(&llvm, &command, "").is_some()
    };
    if refuses(&pipelines.join(",")) {
        pipelines.retain(|pipeline| refuses(pipeline));
        assert_eq!(pipelines, [""; 0]);
    }
}

#[test]
fn a_check_for_two_releases_passes_on_both_until_it_is_cut_back() {
    let Some((old, new)) = required(19).zip(required(23)) else { return };
    let (path, test) =
        (Path::new("test.ll"), include_str!("../fixtures/llvm-23/two-releases.in.ll"));
    let both = run(&migration(23, Some(19)), path, test.as_bytes()).0;
    assert_eq!([failure(&old, &both), failure(&new, &both)], [None, None]);
    let checks =
        |test: &str| test.lines().filter(|it| it.starts_with("; CHECK")).collect::<String>();
    let upgraded = |test: &str| run(&migration(23, None), path, test.as_bytes()).0;
    assert_eq!(checks(&upgraded(&both)), checks(&both));
    let cut = Recipe::of_passes(&Registry::builtin(), &["accept-only-new"]).unwrap();
    let cut = Migration::new(&cut, Settings::default(), &PassOptions::default());
    assert_eq!(checks(&run(&cut, path, both.as_bytes()).0), checks(&upgraded(test)));
}

#[test]
fn the_smallest_upgrade_passes_where_the_whole_one_does() {
    let Some(llvm) = required(23) else { return };
    let smallest = migration_with(23, |settings| settings.required_only = true);
    let mut tests = ["llvm-22", "llvm-23", "lifetime-markers"].map(modules).concat();
    tests.retain(|(path, bytes)| {
        let whole = run(&migration(23, None), path, bytes).0;
        whole.contains("FileCheck") && failure(&llvm, &whole).is_none()
    });
    assert!(tests.len() > 5);
    for (path, bytes) in tests {
        assert_eq!(failure(&llvm, &run(&smallest, &path, &bytes).0), None, "{path:?}");
    }
}
