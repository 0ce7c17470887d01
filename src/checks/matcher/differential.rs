//! Holds the matcher against the real FileCheck: on the verdict, on the check that fails, and on
//! the line that each directive matches.
#![allow(clippy::disallowed_methods, clippy::print_stderr)]

use crate::checks::{CheckScript, FileCheckOptions, FileCheckVerdict, Reason};
use crate::syntax::{LineIndex, number};
use bstr::ByteSlice;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const FILECHECK: &str = "/usr/lib/llvm-22/bin/FileCheck";

/// One call, whose arguments name neither file.
#[derive(Clone, Debug)]
struct RecordedCall {
    arguments: Vec<String>,
    checks: Vec<u8>,
    input: Vec<u8>,
}

/// What the real FileCheck says.
#[derive(Default)]
struct Answer {
    passes: bool,
    /// The line of each directive that matched, with that of its match.
    matches: BTreeSet<(usize, usize)>,
    /// The lines of the directives at fault.
    errors: BTreeSet<usize>,
}

impl RecordedCall {
    fn ask_filecheck(&self) -> Answer {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("checks"), &self.checks).unwrap();
        fs::write(folder.path().join("input"), &self.input).unwrap();
        let done = Command::new(FILECHECK)
            .current_dir(folder.path())
            .args(["checks", "--input-file=input", "-v", "--dump-input=never"])
            .args(&self.arguments)
            .output()
            .unwrap();
        let mut answer = Answer { passes: done.status.success(), ..Answer::default() };
        let mut found = None;
        for line in done.stderr.lines() {
            let [file, at, _, message] = line.splitn_str(4, ":").collect::<Vec<_>>()[..] else {
                continue;
            };
            let Some(at) = number(at) else { continue };
            match file {
                b"checks" if message.ends_with_str("expected string found in input") => {
                    found = Some(at)
                }
                b"checks" if message.contains_str("expected string found in input (") => {
                    found = Some(at)
                }
                b"checks" if message.starts_with(b" error") => drop(answer.errors.insert(at)),
                b"input" if message == b" note: found here" => {
                    answer.matches.extend(found.take().zip(Some(at)))
                }
                _ => {}
            }
        }
        answer
    }

    /// Our verdict, or how the real FileCheck differs.
    fn compare(&self) -> Result<FileCheckVerdict, String> {
        let options = FileCheckOptions::parse(&self.arguments);
        let script = CheckScript::read(&self.checks, &options);
        let run = script.run(&self.input);
        if run.verdict() == FileCheckVerdict::Unsure {
            return Ok(FileCheckVerdict::Unsure);
        }
        let (real, lines) = (self.ask_filecheck(), LineIndex::new(&self.input));
        let line_of = |check: usize| script.checks[check].line;
        let matches = run
            .matches
            .iter()
            .map(|it| (line_of(it.check).unwrap(), lines.line_of(it.found.span.start) + 1));
        let matches: BTreeSet<_> = matches.collect();
        // Of several faults in the script itself, FileCheck may name another.
        let misses = run.failures.iter().filter(|it| !matches!(it.reason, Reason::Problem(_)));
        let errors: BTreeSet<_> = misses.filter_map(|it| line_of(it.check?)).collect();
        let agrees = match run.verdict() {
            FileCheckVerdict::Passes => real.passes && matches == real.matches,
            _ => {
                !real.passes
                    && errors.is_subset(&real.errors)
                    && (errors.is_empty() || matches.is_subset(&real.matches))
            }
        };
        agrees.then_some(run.verdict()).ok_or_else(|| {
            let differing: Vec<_> = matches.symmetric_difference(&real.matches).take(5).collect();
            format!(
                "ours: {:?}; real: {:?}; matches on one side: {differing:?}",
                run.failures.first(),
                real.errors
            )
        })
    }

    /// The same call, with a line of its input lost, repeated, moved or changed.
    fn damaged(&self, seed: usize) -> Self {
        let mut lines: Vec<_> = self.input.lines_with_terminator().map(Vec::from).collect();
        let count = lines.len().max(1);
        let at = seed / 4 % count;
        match seed % 4 {
            _ if lines.is_empty() => {}
            0 => drop(lines.remove(at)),
            1 => lines.insert(at, lines[at].clone()),
            2 => lines.swap(at, (at + 1) % count),
            _ => lines[at] = lines[at].replace("1", "2").replace("a", "b"),
        }
        Self { input: lines.concat(), ..self.clone() }
    }

    /// Reads `NAME.args`, whose arguments each end in a NUL, and `NAME.in`.
    fn recorded(path: &Path) -> Option<Self> {
        let all = fs::read_to_string(path).ok()?;
        let options = FileCheckOptions::parse(all.split_terminator('\0'));
        let files = [&options.check_file, &options.input_file]
            .map(|it| it.as_ref().map(|it| it.to_str_lossy()));
        let is_set_here = |argument: &&str| {
            files.iter().flatten().any(|file| argument.ends_with(&**file))
                || ["-input-file", "-dump-input"].iter().any(|flag| argument.contains(flag))
                || matches!(*argument, "-v" | "-vv" | "always" | "fail" | "never")
        };
        Some(Self {
            arguments: all
                .split_terminator('\0')
                .filter(|it| !is_set_here(it))
                .map(String::from)
                .collect(),
            checks: fs::read(&**files[0].as_ref()?).ok()?,
            input: fs::read(path.with_extension("in")).ok()?,
        })
    }
}

/// Short scripts and inputs over so few words that they often match.
fn calls() -> impl Strategy<Value = RecordedCall> {
    const FLAGS: &[&str] = &[
        "--enable-var-scope",
        "--strict-whitespace",
        "--match-full-lines",
        "--ignore-case",
        "--allow-deprecated-dag-overlap",
        "--implicit-check-not=c  c",
    ];
    const SUFFIXES: &[&str] = &[
        "",
        "",
        "",
        "-NEXT",
        "-SAME",
        "-NOT",
        "-DAG",
        "-DAG",
        "-DAG",
        "-LABEL",
        "-COUNT-2",
        "{LITERAL}",
    ];
    const PARTS: &[&str] = &[
        "a",
        "a",
        "b",
        "b",
        "c",
        "a ",
        " b",
        "1",
        "{{.*}}",
        "{{a|ab}}",
        "{{^}}",
        "{{$}}",
        "{{[^a]+}}",
        "{{[[:space:]]}}",
        "[[X:[ab]+]]",
        "[[X:.*]]",
        "[[X]]",
        "[[$Y]]",
        "[[#N:]]",
        "[[#N+1]]",
        "[[#%x,H:]]",
    ];
    const WORDS: &[&str] = &[
        "a", "a", "b", "b", "ab", "c", "A", "1", "2", " ", " ", "  ", "\t", "\n", "\n", "\n",
        "\r\n",
    ];
    let directive = (select(SUFFIXES), vec(select(PARTS), 1..3))
        .prop_map(|(suffix, parts)| format!("CHECK{suffix}:{}\n", parts.concat()));
    let line = prop_oneof![20 => directive, 1 => Just("CHECK-EMPTY:\n".to_owned())];
    (subsequence(FLAGS, 0..2), vec(line, 1..5), vec(select(WORDS), 10..70)).prop_map(
        |(flags, checks, input)| RecordedCall {
            arguments: ["-DX=a", "-D$Y=b", "-D#N=1"]
                .into_iter()
                .chain(flags)
                .map(String::from)
                .collect(),
            checks: checks.concat().into_bytes(),
            input: input.concat().into_bytes(),
        },
    )
}

/// How many calls pass, fail and are not sure. Panics after the last if any differs.
fn tally(calls: impl Iterator<Item = (String, RecordedCall)>) -> [usize; 3] {
    let (mut counts, mut faults) = ([0; 3], Vec::new());
    for (name, call) in calls {
        match call.compare() {
            Ok(verdict) => counts[verdict as usize] += 1,
            Err(fault) => faults.push(format!("{name}\n{fault}")),
        }
    }
    assert!(faults.is_empty(), "{counts:?} agree, {} differ:\n{}", faults.len(), faults.join("\n"));
    counts
}

#[test]
fn generated_calls_end_as_in_filecheck() {
    if !Path::new(FILECHECK).exists() {
        assert!(env::var_os("IRMIGRATE_REQUIRE_TOOLS").is_none(), "{FILECHECK} is missing");
        // Past the test harness, which would hide it.
        let _ = writeln!(std::io::stderr(), "skipped: {FILECHECK} is missing");
        return;
    }
    let count = env::var("PROPTEST_CASES").map_or(400, |count| count.parse().unwrap());
    let (strategy, mut runner) = (calls(), TestRunner::deterministic());
    let calls = (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current());
    let name = |it: &RecordedCall| {
        format!("{:?} {:?} {:?}", it.arguments, it.checks.as_bstr(), it.input.as_bstr())
    };
    let [passing, failing, unsure] = tally(calls.map(|call| (name(&call), call)));
    assert!(
        passing > count / 10 && failing > count / 10 && unsure == 0,
        "{passing}, {failing}, {unsure}"
    );
}

#[test]
#[ignore = "needs IRMIGRATE_CALLS, a folder that tests/record-filecheck has filled"]
fn recorded_calls_end_as_in_filecheck() {
    let folder = fs::read_dir(env::var_os("IRMIGRATE_CALLS").unwrap()).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "args"));
    paths.sort();
    let calls = || {
        paths
            .iter()
            .filter_map(|path| Some((path.display().to_string(), RecordedCall::recorded(path)?)))
    };
    eprintln!("pass, fail, unsure: {:?}", tally(calls()));
    let damaged =
        calls().enumerate().map(|(index, (name, call))| (name, call.damaged(index * 7919)));
    eprintln!("the same when damaged: {:?}", tally(damaged));
}
