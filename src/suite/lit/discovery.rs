//! Asks lit which tests there are. That also shows, before any file changes, that it works.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Lit, last_words};
use crate::engine::{disk, process};
use crate::syntax::number;

const SITE_CONFIGURATIONS: [&str; 2] = ["lit.site.cfg.py", "lit.site.cfg"];
const CONFIGURATIONS: [&str; 2] = ["lit.cfg.py", "lit.cfg"];
/// With more paths in one suite than this, lit is asked about the whole suite.
const MOST_PATHS: usize = 200;

/// Where tests are looked for.
pub(crate) struct Reach<'a> {
    pub root: &'a Path,
    /// Absolute, and without links.
    pub paths: &'a [PathBuf],
    /// Whether the tests outside `paths` matter too, since they may read a file inside.
    pub includes_readers: bool,
}

/// A test as lit knows it.
#[derive(Clone, Debug)]
pub(in crate::suite) struct Address {
    pub(super) suite: usize,
    /// From the suite's folder.
    pub(super) name: PathBuf,
}

pub(super) struct LitSuite {
    name: String,
    source_root: PathBuf,
    pub exec_root: PathBuf,
    /// The folder from which lit finds the suite's configuration.
    entrance: PathBuf,
}

#[derive(Default)]
pub(in crate::suite) struct Catalogue {
    pub(super) suites: Vec<LitSuite>,
    /// By the path of the test's file.
    pub tests: BTreeMap<PathBuf, Address>,
    /// Whether the command names the tests itself, as `lit build/test` does. It is then given a filter.
    pub(super) has_own_paths: bool,
    /// The folders whose suites lit cannot read, each with the reason.
    pub failures: Vec<(PathBuf, String)>,
}

impl Address {
    /// The address of another file in the same folder.
    pub fn beside(&self, file: &Path) -> Self {
        Self {
            suite: self.suite,
            name: self.name.with_file_name(file.file_name().unwrap_or_default()),
        }
    }
}

impl Catalogue {
    pub(super) fn argument(&self, test: &Address) -> PathBuf {
        process::plain(&self.place(test)).to_owned()
    }

    fn place(&self, test: &Address) -> PathBuf {
        self.suites[test.suite].entrance.join(&test.name)
    }

    pub(super) fn full_name(&self, test: &Address) -> String {
        let parts: Vec<_> = test.name.iter().map(|part| part.to_string_lossy()).collect();
        format!("{} :: {}", self.suites[test.suite].name, parts.join("/"))
    }

    /// Whether a test lies under one of `paths`, in the sources or in the build folder.
    pub fn lies_under(&self, test: &Address, paths: &[PathBuf]) -> bool {
        let places = [self.suites[test.suite].source_root.join(&test.name), self.place(test)];
        places.iter().any(|place| {
            place.ancestors().any(|above| paths.binary_search_by(|it| (**it).cmp(above)).is_ok())
        })
    }

    /// Takes in what `--show-suites --show-tests` printed. `asked` is the folder that has led to it.
    fn read(&mut self, listing: &[u8], asked: Option<&Path>) -> Option<()> {
        let (suites, tests) = listing
            .split_once_str("-- Test Suites --")?
            .1
            .rsplit_once_str("-- Available Tests --")?;
        let mut tests =
            tests.lines().filter_map(|line| line.split_once_str(" :: ")?.1.to_path().ok());
        let lines: Vec<&[u8]> = suites.lines().collect();
        let folder = |line: &[u8], label: &str| {
            let path = line.trim_ascii().strip_prefix(label.as_bytes())?.to_path().ok()?;
            Some(path.canonicalize().unwrap_or(path.to_owned()))
        };
        for &[head, source, exec] in lines.array_windows() {
            let roots = folder(source, "Source Root: ").zip(folder(exec, "Exec Root  : "));
            let Some((source_root, exec_root)) = roots else { continue };
            let (name, count) =
                head.trim_ascii().strip_suffix(b" tests")?.rsplit_once_str(" - ")?;
            let entrance = match asked {
                _ if holds(&exec_root, &SITE_CONFIGURATIONS) => exec_root.clone(),
                Some(asked) if !source_root.starts_with(asked) && !is_a_suite(&source_root) => {
                    asked.to_owned()
                }
                _ => source_root.clone(),
            };
            for name in tests.by_ref().take(number(count)?) {
                let path = source_root.join(name);
                if path.file_name().is_some_and(disk::is_temporary) {
                    disk::remove_if_abandoned(&path);
                } else if path.is_file() {
                    self.tests
                        .entry(path)
                        .or_insert(Address { suite: self.suites.len(), name: name.to_owned() });
                }
            }
            self.suites.push(LitSuite {
                name: name.to_str_lossy().into_owned(),
                source_root,
                exec_root,
                entrance,
            });
        }
        Some(())
    }
}

fn holds(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).is_file())
}

fn is_a_suite(folder: &Path) -> bool {
    holds(folder, &CONFIGURATIONS) || holds(folder, &SITE_CONFIGURATIONS)
}

/// The outermost suites in a folder. lit finds those inside them by itself.
fn suites_under(folder: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.require_git(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && entry.file_name() != "Inputs"
            && !entry.path().parent().is_some_and(|parent| holds(parent, &CONFIGURATIONS))
    });
    walk.build()
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|folder| holds(folder, &CONFIGURATIONS))
        .collect()
}

impl Lit<'_> {
    pub(super) fn discover(&self, reach: &Reach) -> Result<Catalogue, String> {
        let mut catalogue = Catalogue::default();
        // Without a path, lit has nothing to list unless the command names one.
        if self.list(&[], None, &mut catalogue).is_ok() && !catalogue.suites.is_empty() {
            let meets = |folder: &PathBuf| {
                reach.paths.iter().any(|path| path.starts_with(folder) || folder.starts_with(path))
            };
            let LitSuite { source_root, .. } = &catalogue.suites[0];
            return match catalogue
                .suites
                .iter()
                .any(|suite| meets(&suite.source_root) || meets(&suite.entrance))
            {
                true => Ok(Catalogue { has_own_paths: true, ..catalogue }),
                false => Err(format!(
                    "has no suite for these files, but one in {}",
                    source_root.display()
                )),
            };
        }

        // The paths in each suite, by its folder. A path in none stands for itself, so that lit can say why.
        let mut wanted = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
        for path in reach.paths {
            let around = path.ancestors().find(|above| is_a_suite(above));
            let inside = if around.is_none() { suites_under(path) } else { Vec::new() };
            if inside.is_empty() {
                let folder = around.or(path.parent().filter(|_| path.is_file())).unwrap_or(path);
                wanted.entry(folder.to_owned()).or_default().push(path.clone());
            }
            wanted.extend(inside.into_iter().map(|suite| (suite.clone(), vec![suite])));
        }
        for (folder, paths) in &wanted {
            let takes_all =
                is_a_suite(folder) && (reach.includes_readers || paths.len() > MOST_PATHS);
            let all = takes_all.then(|| {
                self.list(std::slice::from_ref(folder), Some(folder), &mut catalogue).ok()
            });
            // One broken folder elsewhere in the suite need not stop a run on these.
            if all.flatten().is_none()
                && let Err(reason) = self.list(paths, Some(folder), &mut catalogue)
            {
                catalogue.failures.push((folder.clone(), reason));
            }
        }
        if let Some((_, reason)) =
            catalogue.failures.first().filter(|_| catalogue.failures.len() == wanted.len())
        {
            return Err(reason.clone());
        }
        let others = if reach.includes_readers { suites_under(reach.root) } else { Vec::new() };
        for folder in others.into_iter().filter(|folder| !wanted.contains_key(folder)) {
            // The user has not asked for it, and may not have built it.
            let _ = self.list(std::slice::from_ref(&folder), Some(&folder), &mut catalogue);
        }
        Ok(catalogue)
    }

    fn list(
        &self,
        paths: &[PathBuf],
        folder: Option<&Path>,
        catalogue: &mut Catalogue,
    ) -> Result<(), String> {
        let mut command = self.command(&["--show-suites", "--show-tests"]);
        command.args(paths.iter().map(|path| process::plain(path)));
        let printed = process::capture(&mut command, b"", self.limits)
            .map_err(|failure| failure.to_string())?;
        let is_only_empty = printed.stderr.contains_str("did not discover any tests")
            && folder.is_some_and(is_a_suite);
        match catalogue.read(&printed.stdout, folder) {
            Some(()) => Ok(()),
            None if is_only_empty => Ok(()),
            None => Err(format!(
                "lists no tests, and ended with {}: {}",
                printed.status,
                last_words(&printed.stderr)
            )),
        }
    }
}
