//! What a run from outside cannot bring about on purpose: races, stops and old rows.
#![allow(clippy::disallowed_methods)]

use std::fs::{self, File};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::passes::Registry;
use crate::pipeline::{FileKind, Migration, PassOptions, Recipe, Settings};

/// Appends `!` to every file that does not end in one, after calling its hook.
struct Exclaim<F>(F);

impl<F: Fn(&Path) + Sync> FileMigrator for Exclaim<F> {
    fn fingerprint(&self, _: &Path) -> Option<Fingerprint> {
        Some(fingerprint(0))
    }

    fn run(&self, name: &Path, bytes: &[u8]) -> Outcome {
        self.0(name);
        let mut outcome = Outcome::default();
        outcome.output = (!bytes.ends_with(b"!")).then(|| [bytes, b"!"].concat());
        outcome
    }
}

struct Blind;

impl RunObserver for Blind {
    type Record = ();

    fn wants_changes(&self) -> bool {
        false
    }

    fn start(&self, _: usize) {}

    fn record(&self, _: &FileChange) -> io::Result<()> {
        Ok(())
    }

    fn finish(&self, _: &FileResult, _: Option<()>) {}
}

fn fingerprint(variant: usize) -> Fingerprint {
    let recipe = Recipe::of_passes(&Registry::builtin(), &[] as &[&str]).unwrap();
    let settings = Settings { frozen_prefixes: vec![variant.to_string()], ..Settings::default() };
    Migration::new(&recipe, settings, &PassOptions::default()).fingerprint(FileKind::Ir)
}

struct Tree {
    root: PathBuf,
    stop: AtomicBool,
    _folder: tempfile::TempDir,
}

impl Tree {
    fn new(files: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let tree = Self { root, stop: AtomicBool::new(false), _folder: folder };
        tree.fill(files, "old");
        tree
    }

    fn fill(&self, files: usize, text: &str) {
        for index in 0..files {
            fs::write(self.root.join(format!("{index}.ll")), format!("{text} {index}")).unwrap();
        }
    }

    fn run(&self, writes: bool, family: usize, hook: impl Fn(&Path) + Sync) -> EngineRun {
        let cache = self.root.join(cache::FOLDER);
        let engine = Engine {
            root: &self.root,
            in_git: false,
            selection: &Selection::default(),
            cache: Some((&cache, fingerprint(family))),
            threads: 1,
            writes,
            stop: &self.stop,
        };
        let targets = NamedPaths::resolve(std::slice::from_ref(&self.root)).unwrap();
        engine.run(&targets, &Exclaim(hook), &Blind).unwrap()
    }

    fn verdicts(&self) -> i64 {
        cache::statistics(&self.root.join(cache::FOLDER)).unwrap().verdicts
    }
}

#[test]
fn a_file_edited_between_read_and_write_is_not_overwritten() {
    let tree = Tree::new(1);
    let path = tree.root.join("0.ll");
    let modified = path.metadata().unwrap().modified().unwrap();
    let run = tree.run(true, 0, |_| {
        fs::write(&path, "new 0").unwrap();
        File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    });
    assert!(run.files[0].error.as_ref().unwrap().contains("another program changed it"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "new 0");
    assert_eq!(fs::read_dir(&tree.root).unwrap().count(), 2, "only the file and the cache");
}

#[test]
fn a_file_that_vanishes_after_the_scan_is_an_error() {
    let tree = Tree::new(2);
    let run = tree.run(true, 0, |_| fs::remove_file(tree.root.join("1.ll")).unwrap());
    let statuses: Vec<_> = run.files.iter().map(|file| file.status).collect();
    assert_eq!(statuses, [FileStatus::Changed, FileStatus::Error]);
}

#[test]
fn a_stop_finishes_the_file_in_flight_and_reports_all_that_was_written() {
    let (tree, begun) = (Tree::new(40), AtomicUsize::new(0));
    let run = tree.run(true, 0, |_| {
        tree.stop.store(begun.fetch_add(1, Ordering::Relaxed) == 4, Ordering::Relaxed)
    });
    assert!(run.interrupted);
    assert_eq!(run.files.len(), 5);
    for index in 0..40 {
        let name = PathBuf::from(format!("{index}.ll"));
        let written = fs::read(tree.root.join(&name)).unwrap().ends_with(b"!");
        assert_eq!(written, run.files.iter().any(|file| file.name == name));
    }
}

#[test]
fn a_temporary_file_is_swept_only_when_its_writer_is_gone() {
    let tree = Tree::new(1);
    let [dead, live] =
        ["dead", "live"].map(|name| tree.root.join(format!("irmigrate-{name}0000.partial")));
    for path in [&dead, &live] {
        fs::write(path, "half").unwrap();
    }
    let writer = File::open(&live).unwrap();
    writer.lock().unwrap();
    tree.run(false, 0, |_| {});
    assert!(dead.exists(), "a dry run removes nothing");
    tree.run(true, 0, |_| {});
    assert!(!dead.exists() && live.exists());
}

#[test]
fn the_cache_stays_bounded_while_every_file_changes_every_night() {
    let tree = Tree::new(0);
    for night in 0..10 {
        tree.fill(20, &format!("night {night}"));
        tree.run(false, 0, |_| {});
    }
    assert_eq!(tree.verdicts(), 40);
    assert!(tree.run(false, 0, |_| {}).files.iter().all(|file| file.cached));
}

#[test]
fn the_cache_keeps_a_few_builds_and_recipes() {
    let tree = Tree::new(3);
    for family in 0..12 {
        tree.run(false, family, |_| {});
    }
    assert_eq!(tree.verdicts(), 8 * 3);
}

#[test]
fn a_verdict_that_nothing_has_used_for_a_month_is_dropped() {
    let tree = Tree::new(3);
    tree.run(false, 0, |_| {});
    let database = rusqlite::Connection::open(tree.root.join(".irmigrate/cache.sqlite")).unwrap();
    database.execute("UPDATE verdicts SET used = used - 40 * 86400", []).unwrap();
    tree.fill(1, "new");
    tree.run(false, 0, |_| {});
    assert_eq!(tree.verdicts(), 3);
    assert!(tree.run(false, 0, |_| {}).files.iter().all(|file| file.cached));
}

#[test]
fn results_arrive_in_order_whatever_the_threads_do() {
    let (items, mut seen): (Vec<u64>, _) = ((0..5000).collect(), Vec::new());
    let size = |item: &u64| item * 7919 % 1000;
    schedule::in_order(
        &items,
        4,
        &AtomicBool::new(false),
        size,
        |item, _| *item,
        |item| seen.push(item),
    )
    .unwrap();
    assert_eq!(seen, items);
}
