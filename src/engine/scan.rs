//! Turns the paths of a command line into a sorted list of files.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Component, MAIN_SEPARATOR_STR, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;
use ignore::{DirEntry, WalkBuilder, WalkState};
use rustc_hash::FxHashSet;

use super::cache::Cache;
use super::classify::{self, OmissionReason, PassedOver, UnclassifiedFile};
use super::select::{Eligibility, NameVerdict, SelectionMode};
use super::stat::Stat;
use super::{Engine, FileResult, cache, disk, select, tracked};
use crate::hosts::FileClassifier;
use crate::pipeline::CONFIG_FILE;

/// irmigrate's own folder, and those in which version control keeps its copies of files.
const INTERNAL_FOLDERS: [&str; 8] =
    [cache::FOLDER, ".git", ".hg", ".svn", ".jj", ".sl", ".bzr", ".pc"];

/// The files and folders that the user named, with links resolved.
#[derive(Debug, Default)]
pub(crate) struct NamedPaths {
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl NamedPaths {
    /// Fails if a path does not exist, so that a mistyped command changes nothing.
    pub(crate) fn resolve(paths: &[PathBuf]) -> io::Result<Self> {
        let mut targets = Self::default();
        for path in paths {
            let real = fs::canonicalize(path).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            })?;
            if real.is_dir() { &mut targets.folders } else { &mut targets.files }.push(real);
        }
        for list in [&mut targets.files, &mut targets.folders] {
            list.sort();
            list.dedup();
        }
        Ok(targets)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().chain(&self.folders).map(PathBuf::as_path)
    }

    pub(crate) fn sorted(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.paths().map(Into::into).collect();
        paths.sort();
        paths
    }

    pub(super) fn has_folders(&self) -> bool {
        !self.folders.is_empty()
    }

    /// Whether `path` is in a named folder.
    pub(super) fn covers(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether a folder named `Output` lies between `path` and every named folder that holds it.
    fn reach_through_output(&self, path: &Path) -> bool {
        let mut rests = self.folders.iter().filter_map(|folder| path.strip_prefix(folder).ok());
        path.as_os_str().as_encoded_bytes().contains_str("Output")
            && rests.all(|rest| rest.parent().is_some_and(|it| it.iter().any(|it| it == "Output")))
    }

    /// Whether a named folder is `path` itself or lies inside it.
    fn lie_under(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| folder.starts_with(path))
    }
}

/// The way from the folder `base` to `path`. Both are absolute.
pub(crate) fn relative(base: &Path, path: &Path) -> PathBuf {
    for (steps, above) in base.ancestors().enumerate() {
        if let Ok(rest) = path.strip_prefix(above) {
            return match steps {
                0 => rest.to_owned(),
                _ => std::iter::repeat_n(Component::ParentDir, steps)
                    .chain(rest.components())
                    .collect(),
            };
        }
    }
    path.to_owned()
}

/// A regular file that the run takes.
#[derive(Debug)]
pub(super) struct SelectedFile {
    pub path: PathBuf,
    pub name: PathBuf,
    pub stat: Stat,
    /// Whether it is a test. If not, it only has IR in a string or a code block.
    pub is_test: bool,
}

/// A file or folder that the run passes over, although the user may expect otherwise.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SkippedFile {
    pub name: PathBuf,
    pub reason: &'static str,
    /// It stands on the command line.
    pub named: bool,
}

/// All that a scan has found.
#[derive(Default)]
pub(super) struct ScanResult {
    pub files: Vec<SelectedFile>,
    /// The files whose content has yet to be looked at.
    pub unclassified: Vec<UnclassifiedFile>,
    pub passed_over: Vec<PassedOver>,
    /// The run was told to stop before all files were classified.
    pub interrupted: bool,
    pub errors: Vec<FileResult>,
    pub skipped: Vec<SkippedFile>,
    pub warnings: Vec<String>,
    /// Temporary files of other runs.
    pub leftovers: Vec<PathBuf>,
    /// The named folders that a walk has entered.
    entered: Vec<PathBuf>,
    met_ignore_file: bool,
}

/// The files of `targets` that the run takes. `open_cache` runs beside the walk.
pub(super) fn scan(
    engine: &Engine,
    targets: &NamedPaths,
    open_cache: impl FnOnce() -> Option<Cache> + Send,
) -> io::Result<(ScanResult, Option<Cache>)> {
    let (mut scan, cache) = std::thread::scope(|scope| {
        let cache = scope.spawn(open_cache);
        (by_name(engine, targets), cache.join().ok().flatten())
    });
    classify::classify_all(engine, &mut scan, cache.as_ref())?;
    scan.sort();
    Ok((scan, cache))
}

/// Walks the folders, and sorts the files by what their names decide.
fn by_name(engine: &Engine, targets: &NamedPaths) -> ScanResult {
    let scanner = Scanner { engine, targets, found: Mutex::default() };
    // Starting at the root brings in the ignore files between it and the named folders.
    if targets.folders.iter().any(|folder| folder.starts_with(engine.root)) {
        scanner.walk(engine.root);
    }
    // What that walk missed is outside the root, or is ignored and was named all the same.
    for folder in &targets.folders {
        if !scanner.with(|scan| scan.entered.contains(folder)) {
            scanner.walk(folder);
        }
    }
    let mut unwalked = scanner.ignored_but_tracked();
    for path in &unwalked {
        scanner.consider(path, false);
    }
    for path in &targets.files {
        scanner.consider(path, true);
    }

    let mut scan = scanner.found.into_inner().unwrap_or_else(PoisonError::into_inner);
    if engine.writes {
        unwalked.extend_from_slice(&targets.files);
        let mut folders: Vec<&Path> = unwalked.iter().filter_map(|path| path.parent()).collect();
        folders.dedup();
        let siblings = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
        let leftovers = siblings.filter(|entry| disk::is_temporary(&entry.file_name()));
        scan.leftovers.extend(leftovers.map(|entry| entry.path()));
    }
    scan
}

impl ScanResult {
    fn sort(&mut self) {
        // As bytes, which is git's order and much faster than comparing components.
        self.files.sort_unstable_by(|a, b| a.name.as_os_str().cmp(b.name.as_os_str()));
        self.files.dedup_by(|a, b| a.name.as_os_str() == b.name.as_os_str());
        self.errors.sort_by(|a, b| a.name.cmp(&b.name));
        self.errors.dedup_by(|a, b| a.name == b.name);
        self.skipped.sort();
        self.skipped.dedup();
        self.warnings.sort();
        self.warnings.dedup();
        self.passed_over.sort();
        self.passed_over.dedup();
        // A file may be both found and named.
        let files = &self.files;
        let is_taken = |name: &Path| {
            files.binary_search_by_key(&name.as_os_str(), |it| it.name.as_os_str()).is_ok()
        };
        self.passed_over.retain(|(_, name)| !is_taken(name));
    }
}

/// Collects files from the threads of a walk.
struct Scanner<'a> {
    engine: &'a Engine<'a>,
    targets: &'a NamedPaths,
    found: Mutex<ScanResult>,
}

impl Scanner<'_> {
    fn with<T>(&self, action: impl FnOnce(&mut ScanResult) -> T) -> T {
        action(&mut self.found.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn name(&self, path: &Path) -> PathBuf {
        // Comparing bytes is much faster than comparing components.
        let root = self.engine.root.as_os_str().as_encoded_bytes();
        let rest = path.as_os_str().as_encoded_bytes().strip_prefix(root);
        let name =
            rest.and_then(|rest| rest.strip_prefix(MAIN_SEPARATOR_STR.as_bytes())?.to_path().ok());
        name.map_or_else(|| relative(self.engine.root, path), Path::to_owned)
    }

    fn walk(&self, start: &Path) {
        let all_wanted = self.targets.covers(start);
        WalkBuilder::new(start)
            .standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .threads(self.engine.threads)
            .build_parallel()
            .run(|| {
                Box::new(|entry| match entry {
                    Ok(entry) => {
                        self.visit(&entry, all_wanted || self.targets.covers(entry.path()))
                    }
                    Err(error) => {
                        self.walk_failed(&error);
                        WalkState::Continue
                    }
                })
            });
    }

    /// Handles one entry of the walk. It is `wanted` if it lies in a named folder.
    fn visit(&self, entry: &DirEntry, wanted: bool) -> WalkState {
        let (path, file_name) = (entry.path(), entry.file_name());
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            return self.enter(entry, wanted);
        }
        if !wanted {
            return WalkState::Continue;
        }
        if disk::is_temporary(file_name) {
            self.with(|scan| scan.leftovers.push(path.to_owned()));
        } else if file_name == CONFIG_FILE {
            let name = self.name(path);
            let own = self.engine.selection.territories.of(&name);
            if own.as_ref().map_or(&name, |(_, name)| name) != Path::new(CONFIG_FILE) {
                let warning = format!(
                    "{} is not used: it counts only for runs on paths in its folder",
                    name.display()
                );
                self.with(|scan| scan.warnings.push(warning));
            }
        } else {
            self.consider(path, false);
        }
        WalkState::Continue
    }

    /// Decides whether the walk goes into a folder.
    fn enter(&self, folder: &DirEntry, wanted: bool) -> WalkState {
        let path = folder.path();
        let internal = INTERNAL_FOLDERS.iter().any(|name| folder.file_name() == *name);
        if !self.targets.lie_under(path) {
            if internal || !wanted {
                return WalkState::Skip;
            }
            let name = self.name(path);
            if self.engine.selection.excludes_folder(&name) {
                self.skip(name, select::EXCLUDED, false);
                return WalkState::Skip;
            }
            if tracked::is_other_checkout(path) {
                self.with(|scan| scan.passed_over.push((OmissionReason::Checkout, name)));
                return WalkState::Skip;
            }
        }
        // Asked directly, since an ignore file may well ignore itself.
        let has_rules = self.engine.in_git && path.join(".gitignore").exists();
        self.with(|scan| {
            scan.met_ignore_file |= has_rules;
            scan.warnings.extend(folder.error().map(ToString::to_string));
            scan.entered.extend(self.targets.folders.iter().find(|named| *named == path).cloned());
        });
        WalkState::Continue
    }

    fn walk_failed(&self, error: &ignore::Error) {
        let mut inner = error;
        while let ignore::Error::WithDepth { err, .. } = inner {
            inner = err;
        }
        // Any other error is about ignore files above the start, which do not count.
        if let ignore::Error::WithPath { path, err } = inner
            && err.is_io()
            && self.targets.covers(path)
        {
            self.fail(&self.name(path), format!("cannot read the folder: {err}"));
        }
    }

    /// Takes a file, leaves it out, or keeps it to be classified, as the selection says. It is
    /// `named` if it stands on the command line.
    fn consider(&self, path: &Path, named: bool) {
        let (selection, name) = (self.engine.selection, self.name(path));
        if !selection.in_shard(&name) {
            return;
        }
        let mut verdict = selection.judge_name(&name);
        if !named
            && selection.choice != SelectionMode::EndingsAlone
            && self.targets.reach_through_output(path)
        {
            // The files that a test writes under lit's `%t` have `.tmp` in their names.
            let bytes = name.as_os_str().as_encoded_bytes();
            if bytes.contains_str(".tmp") || matches!(verdict, NameVerdict::Leave(..)) {
                return;
            }
            verdict = NameVerdict::Look(
                FileClassifier::new(&name, false),
                Eligibility::Omitted(OmissionReason::Output),
            );
        }
        let is_likely = match verdict {
            NameVerdict::Leave(reason, is_likely) if named || is_likely => {
                return self.skip(name, reason, named);
            }
            NameVerdict::Leave(..) => return,
            NameVerdict::Take => true,
            NameVerdict::Look(search, eligibility) => {
                search.is_likely() && eligibility == Eligibility::Open
            }
        };
        match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_file() => {
                let stat = Stat::of(&metadata);
                let file = SelectedFile { path: path.to_owned(), name, stat, is_test: true };
                self.with(|scan| match verdict {
                    NameVerdict::Look(search, eligibility) => scan
                        .unclassified
                        .push(UnclassifiedFile { file, search, eligibility, named }),
                    _ => scan.files.push(file),
                });
            }
            _ if !is_likely => {}
            Ok(_) if named => self.fail(&name, "not a regular file".to_owned()),
            Ok(metadata) => self.skip(name, describe_irregular(&metadata), named),
            Err(error) => self.fail(&name, format!("cannot read: {error}")),
        }
    }

    fn skip(&self, name: PathBuf, reason: &'static str, named: bool) {
        self.with(|scan| scan.skipped.push(SkippedFile { name, reason, named }));
    }

    fn fail(&self, name: &Path, error: String) {
        let name = if name.as_os_str().is_empty() { Path::new(".") } else { name };
        if self.engine.selection.in_shard(name) {
            self.with(|scan| scan.errors.push(FileResult::failed(name, error)));
        }
    }

    /// The tracked files that an ignore rule hid from the walk.
    fn ignored_but_tracked(&self) -> Vec<PathBuf> {
        let Engine { root, selection, .. } = self.engine;
        self.with(|scan| {
            if !scan.met_ignore_file {
                return Vec::new();
            }
            let found = scan
                .files
                .iter()
                .chain(scan.unclassified.iter().map(|unclassified| &unclassified.file));
            let found: FxHashSet<&OsStr> = found.map(|file| file.name.as_os_str()).collect();
            let missed = |name: &Path| {
                !found.contains(name.as_os_str())
                    && !matches!(selection.judge_name(name), NameVerdict::Leave(..))
                    && selection.in_shard(name)
                    && self.targets.covers(&root.join(name))
            };
            let names = tracked::list(root, missed).unwrap_or_else(|error| {
                scan.warnings.push(format!(
                    "tracked files that .gitignore matches are left out, as git failed: {error}"
                ));
                Vec::new()
            });
            // The index may list a file that is gone, or that is now reached through a link.
            let paths = names.into_iter().map(|name| root.join(name));
            paths.filter(|path| fs::canonicalize(path).is_ok_and(|real| real == *path)).collect()
        })
    }
}

fn describe_irregular(metadata: &Metadata) -> &'static str {
    if metadata.is_symlink() { "it is a symbolic link" } else { "it is not a regular file" }
}
