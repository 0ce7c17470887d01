//! What holds for every upgrade, tried on the fixtures of the upgrade passes.
#![allow(clippy::disallowed_methods)]

mod derive;
mod floats;
mod real_llvm;
mod rules;

use irmigrate::passes::Registry;
use irmigrate::pipeline::{FileKind, Migration, Outcome, PassOptions, Recipe, Settings};
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

const RELEASES: RangeInclusive<u32> = 15..=23;

fn recipe(release: u32) -> Recipe {
    Recipe::load(&Registry::builtin(), &format!("llvm-{release}")).unwrap()
}

fn migration(release: u32, kept: Option<u32>) -> Migration {
    migration_with(release, |settings| settings.keep_working_on = kept)
}

fn migration_with(release: u32, adjust: impl FnOnce(&mut Settings)) -> Migration {
    let mut settings = Settings::default();
    adjust(&mut settings);
    Migration::new(&recipe(release), settings, &PassOptions::default())
}

fn run(migration: &Migration, path: &Path, bytes: &[u8]) -> (String, Outcome) {
    let outcome = migration.run(bytes, FileKind::of(path));
    let is_fault = |code: &str| matches!(code, "unstable-rewrite" | "pass-panicked");
    let fault = outcome.findings.iter().find(|finding| is_fault(&finding.code));
    assert!(fault.is_none(), "{fault:?} in\n{}", String::from_utf8_lossy(bytes));
    (String::from_utf8(outcome.output.as_deref().unwrap_or(bytes).to_vec()).unwrap(), outcome)
}

/// The inputs in one folder of `tests/fixtures`.
fn inputs(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(folder);
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.to_string_lossy().contains(".in.")).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Those of each recipe, and of each pass that it adds to `opaque-pointers`.
fn all_inputs() -> Vec<(PathBuf, Vec<u8>)> {
    let opaque = Recipe::load(&Registry::builtin(), "opaque-pointers").unwrap();
    let mut folders: Vec<_> =
        recipe(*RELEASES.end()).passes().map(|pass| pass.name.to_owned()).collect();
    folders.retain(|name| opaque.passes().all(|pass| pass.name != name));
    folders.extend(RELEASES.map(|release| format!("llvm-{release}")));
    folders.sort();
    folders.dedup();
    let all: Vec<_> = folders.iter().flat_map(|folder| inputs(folder)).collect();
    assert!(all.len() > 40);
    all
}

/// What shows a test's age is gone after the first step, so a stop before 18 needs `--from`.
#[test]
fn a_stop_on_the_way_changes_nothing() {
    // A stop rightly upgrades a test that it runs, and that the latest release does not.
    let names_a_release = |text: &str| text.contains("-plus") || text.contains("-llvm-");
    let mut inputs = all_inputs();
    inputs.retain(|(_, bytes)| !names_a_release(&String::from_utf8_lossy(bytes)));
    for stop in *RELEASES.start()..*RELEASES.end() {
        let [first, latest] = [stop, *RELEASES.end()].map(|release| {
            migration_with(release, |settings| settings.from = (stop < 18).then_some(15))
        });
        for (path, bytes) in &inputs {
            let halfway = run(&first, path, bytes).0;
            let (slow, direct) =
                (run(&latest, path, halfway.as_bytes()), run(&latest, path, bytes));
            assert_eq!(slow.0, direct.0, "{path:?}, by way of {stop}");
        }
    }
}

#[test]
fn line_ends_do_not_matter() {
    let latest = migration(*RELEASES.end(), None);
    for (path, bytes) in all_inputs() {
        let (old, new) = (String::from_utf8(bytes.clone()).unwrap(), run(&latest, &path, &bytes).0);
        let crlf = run(&latest, &path, old.replace('\n', "\r\n").as_bytes()).0;
        assert_eq!(crlf, new.replace('\n', "\r\n"), "{path:?}");
        assert_eq!(
            run(&latest, &path, old.trim_end().as_bytes()).0.trim_end(),
            new.trim_end(),
            "{path:?}"
        );
    }
}

/// A check may stop anywhere.
#[test]
fn a_check_that_is_cut_short_is_no_fault() {
    let latest = migration(*RELEASES.end(), None);
    for (path, bytes) in all_inputs() {
        let text = String::from_utf8(bytes).unwrap();
        for words in 1..16 {
            let cut = |line: &str| match !line.contains("CHECK") || line.contains("RUN:") {
                true => format!("{line}\n"),
                false => line
                    .split_inclusive([' ', '('])
                    .take(words + line.len() - line.trim_start().len())
                    .chain(["\n"])
                    .collect(),
            };
            run(&latest, &path, text.lines().map(cut).collect::<String>().as_bytes());
        }
    }
}

#[test]
fn a_module_with_words_missing_is_no_cause_for_panic() {
    let latest = migration(*RELEASES.end(), None);
    for (path, bytes) in all_inputs() {
        let words: Vec<_> = bytes.split_inclusive(|byte| b" (\n".contains(byte)).collect();
        for (period, start) in [(2, 0), (3, 1), (5, 2), (7, 0), (11, 4), (13, 9), (17, 3), (29, 20)]
        {
            let kept = words.iter().enumerate().filter(|(index, _)| index % period != start);
            let broken: Vec<u8> = kept.flat_map(|(_, word)| word.iter().copied()).collect();
            let outcome = latest.run(&broken, FileKind::of(&path));
            let panic = outcome.findings.iter().find(|finding| finding.code == "pass-panicked");
            assert!(panic.is_none(), "{panic:?} in\n{}", String::from_utf8_lossy(&broken));
        }
    }
}
