//! Asks lit which tests there are. That also shows, before any file changes, that it works.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::protocol::{PluginAnswer, RawText};
use super::{Lit, last_words};
use crate::engine::{disk, relative};

const CONFIGURATIONS: [&str; 4] = ["lit.cfg.py", "lit.cfg", "lit.site.cfg.py", "lit.site.cfg"];
/// With more paths than this, lit is asked about their whole suites. An older lit searches the
/// folder of each file that it is given.
const MOST_PATHS: usize = 20;

/// Where tests are looked for.
pub(crate) struct Reach<'a> {
    pub root: &'a Path,
    /// Absolute, without links, and in order.
    pub paths: &'a [PathBuf],
    /// Whether the tests outside `paths` matter too, since they may read a file inside.
    pub includes_readers: bool,
}

/// A test as lit knows it. One file may be several, in several suites.
#[derive(Debug, Deserialize)]
pub(in crate::suite) struct LitTest {
    /// The same in every call of one lit command.
    pub id: String,
    /// As lit prints it.
    pub name: String,
    /// What `%s` stands for.
    pub source: RawText,
    file: RawText,
    exec_path: RawText,
    /// Its index in [`TestList::configs`].
    pub config: usize,
    /// False if an option such as `--filter` or `--num-shards` leaves it out.
    pub is_selected: bool,
    /// Whether lit would run it only if it were named, as under `standalone_tests`.
    pub is_on_request: bool,
}

#[derive(Debug, Deserialize)]
pub(in crate::suite) struct LitConfig {
    /// Of its environment, features and substitutions, and of lit's options.
    pub digest: String,
    pub features: BTreeSet<String>,
    pub search_path: Vec<RawText>,
    pub substitutions: Vec<(RawText, RawText)>,
}

#[derive(Debug, Default, Deserialize)]
pub(in crate::suite) struct TestList {
    /// Whether the command names the tests itself, as `lit build/test` does.
    pub has_own_paths: bool,
    /// Whether it asks for a file of results, as with `--xunit-xml-output`.
    pub has_reports: bool,
    pub source_roots: Vec<RawText>,
    /// The configurations and the Python modules that lit has loaded.
    pub config_files: Vec<RawText>,
    pub configs: Vec<LitConfig>,
    tests: Vec<LitTest>,
    /// The tests by the name of their file.
    #[serde(skip)]
    pub files: BTreeMap<PathBuf, Vec<LitTest>>,
}

impl LitTest {
    /// Where a user may know it: in the sources, or in the build folder.
    pub fn places(&self) -> [PathBuf; 3] {
        [&self.source, &self.file, &self.exec_path].map(RawText::to_path)
    }
}

impl TestList {
    fn group_by_file(&mut self, root: &Path) {
        let plain_root = RawText::of(root).to_path();
        for test in std::mem::take(&mut self.tests) {
            let path = test.file.to_path();
            if path.file_name().is_some_and(disk::is_temporary) {
                disk::remove_if_abandoned(&path);
                continue;
            }
            // A link to a file of the tree is one more test of that file.
            let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
            let name = match target.filter(|target| target.starts_with(root)) {
                Some(target) => relative(root, &target),
                None => relative(&plain_root, &path),
            };
            self.files.entry(name).or_default().push(test);
        }
    }

    fn has_tests_under(&self, path: &Path) -> bool {
        let path = RawText::of(path).to_path();
        let mut places = self.files.values().flatten().flat_map(LitTest::places);
        places.any(|place| place.starts_with(&path))
    }
}

fn is_a_suite(folder: &Path) -> bool {
    CONFIGURATIONS.iter().any(|name| folder.join(name).is_file())
}

/// The outermost suites in a folder. lit finds those inside them by itself.
fn suites_under(folder: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.require_git(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && entry.file_name() != "Inputs"
            && !entry.path().parent().is_some_and(is_a_suite)
    });
    let folders = walk.build().flatten().map(ignore::DirEntry::into_path);
    folders.filter(|folder| is_a_suite(folder)).collect()
}

/// The suite around a path, or else those inside it. A path in none stands for itself, so that lit
/// can say why.
fn suites_of(path: &Path) -> Vec<PathBuf> {
    let suites = match path.ancestors().find(|above| is_a_suite(above)) {
        Some(around) => vec![around.to_owned()],
        None => suites_under(path),
    };
    if suites.is_empty() { vec![path.to_owned()] } else { suites }
}

/// lit would list a test twice if it were given both a folder and a path in it.
fn outermost<'p>(paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<RawText> {
    let mut paths = Vec::from_iter(BTreeSet::from_iter(paths));
    paths.dedup_by(|inner, outer| inner.starts_with(&**outer));
    paths.into_iter().map(|path| RawText::of(path)).collect()
}

impl Lit<'_> {
    pub(super) fn discover(&mut self, reach: &Reach) -> Result<(), String> {
        let Reach { root, paths, includes_readers } = *reach;
        let is_in_a_suite = |path: &PathBuf| path.ancestors().skip(1).any(is_a_suite);
        if !includes_readers && paths.len() <= MOST_PATHS && paths.iter().all(is_in_a_suite) {
            self.request.inputs = outermost(paths);
            // lit finds nothing this way if the suite's sources are not beside its configuration.
            if self.list_tests(root).is_ok() && paths.iter().all(|it| self.list.has_tests_under(it))
            {
                return Ok(());
            }
        }
        let suites: BTreeSet<PathBuf> = paths.iter().flat_map(|path| suites_of(path)).collect();
        self.request.inputs = outermost(&suites);
        if includes_readers {
            let mut others = suites_under(root);
            others.retain(|other| {
                !suites.iter().any(|it| it.starts_with(other) || other.starts_with(it))
            });
            self.request.other_suites = outermost(&others);
        }
        self.list_tests(root)?;

        let meets = |source_root: &RawText| {
            let folder = source_root.to_path();
            let mut paths = paths.iter().map(|path| RawText::of(path).to_path());
            paths.any(|path| path.starts_with(&folder) || folder.starts_with(path))
        };
        let TestList { has_own_paths, source_roots, .. } = &self.list;
        if *has_own_paths
            && !source_roots.iter().any(meets)
            && !paths.iter().any(|path| self.list.has_tests_under(path))
        {
            let first = source_roots[0].to_path();
            return Err(format!("has no suite for these files, but one in {}", first.display()));
        }
        Ok(())
    }

    fn list_tests(&mut self, root: &Path) -> Result<(), String> {
        let mut list = TestList::default();
        let ended = self.call(&self.request, &mut |answer, _| {
            // A wrapper may start lit more than once.
            if let PluginAnswer::Listing(mut next) = answer {
                next.tests.iter_mut().for_each(|test| test.config += list.configs.len());
                list.has_own_paths |= next.has_own_paths;
                list.has_reports |= next.has_reports;
                list.source_roots.append(&mut next.source_roots);
                list.config_files.append(&mut next.config_files);
                list.configs.append(&mut next.configs);
                list.tests.append(&mut next.tests);
            }
        });
        let (status, stderr) = ended.map_err(|failure| failure.to_string())?;
        let reason = last_words(&stderr);
        // lit also fails on a filter that matches no test.
        let is_refused = !status.success() && list.tests.iter().any(|test| !test.is_on_request);
        if list.source_roots.is_empty() || is_refused {
            if self.needs_a_path && reason.contains("unrecognized arguments") {
                self.needs_a_path = false;
                return self.list_tests(root);
            }
            return Err(format!("lists no tests, and ended with {status}: {reason}"));
        }
        list.group_by_file(root);
        self.list = list;
        Ok(())
    }
}
