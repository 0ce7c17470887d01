//! `cargo bench [-- FOLDER]` times whole runs beside ripgrep and `git status`.
//!
//! It works on a copy of FOLDER, or on a tree that it generates. ripgrep reading every byte is the
//! floor for a cold run, and `git status` for a run with nothing changed. Point `TMPDIR` at a RAM
//! disk to leave the disk out.
#![allow(clippy::disallowed_methods, clippy::print_stdout)]

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

const BINARY: &str = env!("CARGO_BIN_EXE_irmigrate");
const FILES: usize = 10_000;
const ROUNDS: usize = 3;

/// What is done before a measurement.
#[derive(Clone, Copy)]
enum Before {
    Nothing,
    EmptyCache,
    /// Every file is written anew, as in a fresh clone.
    Checkout,
    /// Both of these.
    StartOver,
    /// Git's index and the cache come to trust the files' `stat` data.
    Settle,
    /// One side of a merge has been upgraded, and the other has gained a function.
    Branches,
}

const MEASUREMENTS: &[(&str, Before, &[&str])] = &[
    ("ripgrep", Before::Checkout, &["rg", "--count", "no such text anywhere", "."]),
    ("diff, empty cache", Before::EmptyCache, &[BINARY, "diff"]),
    ("check, empty cache, one thread", Before::EmptyCache, &[BINARY, "check", "-j1"]),
    ("check, empty cache", Before::EmptyCache, &[BINARY, "check"]),
    ("check, fresh clone, restored cache", Before::Checkout, &[BINARY, "check"]),
    ("check, nothing changed", Before::Settle, &[BINARY, "check"]),
    ("git status", Before::Nothing, &["git", "status", "--porcelain"]),
    ("check, one small file", Before::Nothing, &[BINARY, "check", "small.ll"]),
    ("apply, empty cache", Before::EmptyCache, &[BINARY, "apply"]),
    ("apply --embedded", Before::StartOver, &[BINARY, "apply", "--embedded"]),
    ("apply --to 23", Before::StartOver, &[BINARY, "apply", "--to", "23"]),
    ("check --to 23, upgraded tree", Before::EmptyCache, &[BINARY, "check", "--to", "23"]),
    (
        "apply --to 23 --required-only",
        Before::StartOver,
        &[BINARY, "apply", "--to", "23", "--required-only"],
    ),
    (
        "apply --to 23 --keep-working-on 19",
        Before::StartOver,
        &[BINARY, "apply", "--to", "23", "--keep-working-on", "19"],
    ),
    (
        "apply --rule",
        Before::StartOver,
        &[BINARY, "apply", "--rule", "add i32 $A, 1 => sub i32 $A, -1"],
    ),
    ("apply --to 23, standard input", Before::Nothing, &[BINARY, "apply", "--to", "23", "-"]),
    (
        "merge --to 23, one small file",
        Before::Branches,
        &[BINARY, "merge", "--to", "23", "small.ll", "ours.ll", "theirs.ll", "small.ll"],
    ),
];

fn main() -> Result<()> {
    // `cargo test --all-targets` starts benchmarks too, without this flag.
    if !env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let tree = scratch.path();
    match env::args().skip(1).find(|argument| !argument.starts_with('-')) {
        Some(folder) => copy(Path::new(&folder), tree)?,
        None => generate(tree)?,
    }
    fs::write(tree.join("small.ll"), test_file(0))?;
    run(tree, &["git", "init", "-q"])?;
    run(tree, &["git", "-c", "core.compression=0", "add", "--all"])?;
    run(
        tree,
        &[
            "git",
            "-c",
            "user.name=b",
            "-c",
            "user.email=b@example.invalid",
            "-c",
            "gc.auto=0",
            "commit",
            "-qm",
            "tree",
        ],
    )?;

    let mut times = vec![Vec::new(); MEASUREMENTS.len()];
    for _ in 0..ROUNDS {
        for ((_, before, command), times) in MEASUREMENTS.iter().zip(&mut times) {
            prepare(tree, *before)?;
            times.push(run(tree, command)?);
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    let medians: Vec<f64> = times.iter().map(|times| times[ROUNDS / 2].as_secs_f64()).collect();
    println!("{:36}{:>10}{:>12}", format!("median of {ROUNDS}"), "ms", "/ ripgrep");
    for ((name, ..), seconds) in MEASUREMENTS.iter().zip(&medians) {
        println!("{name:36}{:10.1}{:12.2}", seconds * 1000.0, seconds / medians[0]);
    }
    Ok(())
}

fn prepare(tree: &Path, before: Before) -> Result<()> {
    match before {
        Before::Nothing => {}
        Before::EmptyCache => _ = run(tree, &[BINARY, "cache", "clear"])?,
        Before::Checkout => {
            run(tree, &["git", "rm", "-rqf", "."])?;
            run(tree, &["git", "reset", "-q", "--hard"])?;
        }
        Before::StartOver => {
            prepare(tree, Before::Checkout)?;
            prepare(tree, Before::EmptyCache)?;
        }
        Before::Branches => {
            fs::write(tree.join("small.ll"), test_file(0))?;
            fs::write(tree.join("ours.ll"), test_file(0))?;
            fs::write(tree.join("theirs.ll"), test_file(0) + "\ndeclare void @added(i8*)\n")?;
            run(tree, &[BINARY, "apply", "--to", "23", "ours.ll"])?;
        }
        Before::Settle => {
            thread::sleep(Duration::from_millis(2100));
            run(tree, &["git", "status"])?;
            run(tree, &[BINARY, "check"])?;
        }
    }
    Ok(())
}

fn run(tree: &Path, command: &[&str]) -> Result<Duration> {
    let mut child = Command::new(command[0]);
    child.args(&command[1..]).current_dir(tree).stdout(Stdio::null()).stderr(Stdio::null());
    if command.contains(&"-") {
        child.stdin(fs::File::open(tree.join("small.ll"))?);
    }
    let start = Instant::now();
    let status = child.status().with_context(|| format!("cannot run {}", command[0]))?;
    ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} failed: {status}");
    Ok(start.elapsed())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    for entry in ignore::Walk::new(from) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        match entry.file_type() {
            Some(kind) if kind.is_dir() => fs::create_dir_all(target)?,
            Some(kind) if kind.is_file() => _ = fs::copy(entry.path(), target)?,
            _ => {}
        }
    }
    Ok(())
}

fn generate(tree: &Path) -> Result<()> {
    for index in 0..FILES {
        let folder = tree.join(format!("suite{}/group{}", index % 10, index % 400));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("test{index}.ll")), test_file(index))?;
        if index.is_multiple_of(20) {
            fs::write(
                folder.join(format!("unit{index}.cpp")),
                format!("const char *ir = R\"({})\";\n", test_file(0)),
            )?;
        }
    }
    Ok(())
}

/// Like LLVM's own tests, most are small and check assembly, and a few are very large.
fn test_file(index: usize) -> String {
    let checks_ir = index.is_multiple_of(3);
    let functions = 1 + 3000 / (1 + (index * 7919 + 999) % 1000);
    let mut text =
        format!("; RUN: {} < %s | FileCheck %s\n", if checks_ir { "opt -S" } else { "llc" });
    for function in 0..functions {
        let checks = match checks_ir {
            true => "; CHECK-NEXT: [[Q:%.*]] = bitcast i8* [[P:%.*]] to i32*\n; CHECK-NEXT: load i32, i32* [[Q]]\n".to_owned(),
            false => "; CHECK-NEXT:    movl 16(%rdi,%rcx,4), %eax\n".repeat(12),
        };
        let _ = write!(
            text,
            "\ndefine i32 @f{index}_{function}(i8* %p) {{\n; CHECK-LABEL: f{index}_{function}\n{checks}  \
             %1 = bitcast i8* %p to i32*\n  %2 = load i32, i32* %1, align 4\n  %3 = add i32 %2, 1\n  ret i32 %3\n}}\n",
        );
    }
    text
}
