//! The files that lit takes for tests, and which other files each of them reads.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use blake3::Hash;
use bstr::ByteSlice;
use rayon::prelude::*;

use super::lit::{LitTest, TestList};
use crate::engine::{process, relative};
use crate::testfile;

/// What lit replaces by the test's folder.
const OWN_FOLDER: [&str; 6] = ["%S", "%p", "%/S", "%/p", "%{S:real}", "%{/S:real}"];

/// A file that is one test or several.
#[derive(Clone)]
pub(super) struct TestFile {
    pub name: PathBuf,
    pub content: Hash,
    /// The other files that it reads, by name, each with its content.
    pub inputs: BTreeMap<PathBuf, Hash>,
}

pub(super) struct TestIndex<'a> {
    root: &'a Path,
    list: &'a TestList,
    reads: BTreeMap<&'a Path, OnceLock<NamedFiles>>,
}

/// What a test names in its RUN lines and its `include` lines.
#[derive(Default)]
struct NamedFiles {
    /// Files and folders, by name.
    places: BTreeSet<PathBuf>,
    /// The folders of patterns such as `%S/*.ll`.
    patterns: BTreeSet<PathBuf>,
    /// The last parts of the paths whose beginning is not known.
    file_names: BTreeSet<OsString>,
}

/// Files that have been or will be edited, arranged for finding their readers.
#[derive(Default)]
pub(super) struct ChangedFiles {
    all: BTreeSet<PathBuf>,
    /// Those that are no tests.
    inputs: BTreeSet<PathBuf>,
    by_file_name: BTreeMap<OsString, Vec<PathBuf>>,
    /// The inputs that no test names, by the nearest folder with tests. Any of those may read them.
    unclaimed: BTreeMap<PathBuf, Vec<PathBuf>>,
}

impl<'a> TestIndex<'a> {
    pub fn new(root: &'a Path, list: &'a TestList) -> Self {
        let reads = list.files.keys().map(|name| (name.as_path(), OnceLock::new())).collect();
        Self { root, list, reads }
    }

    pub fn changed(&self, names: impl IntoIterator<Item = PathBuf>) -> ChangedFiles {
        let mut changed = ChangedFiles { all: names.into_iter().collect(), ..Default::default() };
        for name in &changed.all {
            let file_name = name.file_name().unwrap_or_default().to_owned();
            changed.by_file_name.entry(file_name).or_default().push(name.clone());
            if !self.list.files.contains_key(name) {
                changed.inputs.insert(name.clone());
            }
        }
        if changed.inputs.is_empty() {
            return changed;
        }
        let claimed =
            self.reads.par_iter().flat_map_iter(|(test, _)| self.changed_inputs(test, &changed));
        let claimed: BTreeSet<PathBuf> = claimed.collect();
        let folders: BTreeSet<&Path> = self.reads.keys().filter_map(|name| name.parent()).collect();
        for name in changed.inputs.difference(&claimed) {
            let folder = name.ancestors().skip(1).find(|above| folders.contains(above));
            if let Some(folder) = folder.filter(|_| !self.is_an_unlisted_test(name)) {
                changed.unclaimed.entry(folder.to_owned()).or_default().push(name.clone());
            }
        }
        changed
    }

    /// Whether a file looks like a test, though lit does not take it for one.
    pub fn is_an_unlisted_test(&self, name: &Path) -> bool {
        !self.list.files.contains_key(name)
            && !name.iter().any(|part| part == "Inputs")
            && fs::read(self.root.join(name)).is_ok_and(|text| text.contains_str("RUN:"))
    }

    /// Those of `changed` that a test reads, beside its own file.
    pub fn changed_inputs(&self, test: &Path, changed: &ChangedFiles) -> BTreeSet<PathBuf> {
        if changed.all.is_empty() {
            return BTreeSet::new();
        }
        fn under<'s>(
            folder: &'s PathBuf,
            names: &'s BTreeSet<PathBuf>,
        ) -> impl Iterator<Item = &'s PathBuf> {
            names.range::<PathBuf, _>(folder..).take_while(move |name| name.starts_with(folder))
        }
        let NamedFiles { places, patterns, file_names } = self.named_files(test);
        // A folder given to `-I` may hold other tests too, which do not count.
        let inputs = (places.iter().filter(|place| changed.all.contains(*place)))
            .chain(places.iter().flat_map(|place| under(place, &changed.inputs)))
            .chain(patterns.iter().flat_map(|folder| under(folder, &changed.all)))
            .chain(file_names.iter().filter_map(|it| changed.by_file_name.get(it)).flatten())
            .chain(test.parent().and_then(|it| changed.unclaimed.get(it)).into_iter().flatten());
        inputs.filter(|name| *name != test).cloned().collect()
    }

    /// The tests that read one of `changed`, unless lit's options leave them out.
    pub fn readers(&self, changed: &ChangedFiles) -> Vec<TestFile> {
        let tests =
            self.list.files.par_iter().filter(|(_, tests)| tests.iter().any(|it| it.is_selected));
        let readers = tests.filter(|(name, _)| !self.changed_inputs(name, changed).is_empty());
        readers.map(|(name, _)| self.test(name, changed)).collect()
    }

    /// A test as it is now.
    pub fn test(&self, name: &Path, changed: &ChangedFiles) -> TestFile {
        let content = |name: &Path| Some(blake3::hash(&fs::read(self.root.join(name)).ok()?));
        // A program may be large, and is told from its next build by its time stamp.
        let is_an_input = |place: &&PathBuf| {
            let path = self.root.join(place);
            *place != name && path.is_file() && which::which(path).is_err()
        };
        let named = self.named_files(name).places.iter().filter(is_an_input).cloned();
        let inputs = named.chain(self.changed_inputs(name, changed));
        TestFile {
            name: name.to_owned(),
            content: content(name).unwrap_or_else(|| blake3::hash(b"")),
            inputs: inputs.filter_map(|name| Some((name.clone(), content(&name)?))).collect(),
        }
    }

    fn named_files(&self, name: &Path) -> &NamedFiles {
        static NONE: OnceLock<NamedFiles> = OnceLock::new();
        let Some(cell) = self.reads.get(name) else { return NONE.get_or_init(NamedFiles::default) };
        cell.get_or_init(|| {
            let (mut named, path) = (NamedFiles::default(), self.root.join(name));
            let text = fs::read(&path).unwrap_or_default();
            let pipelines = testfile::pipelines(&text);
            let words = pipelines.iter().flat_map(|it| &it.commands).flat_map(|it| &it.words);
            let words: BTreeSet<&[u8]> = words.map(|word| &word.value[..]).collect();
            for test in &self.list.files[name] {
                for word in words.iter().filter(|word| **word != b"%s" && !word.starts_with(b"%t"))
                {
                    let expanded = self.substitute(test, word);
                    let arguments = expanded.split(|byte| b" ,".contains(byte));
                    arguments.for_each(|argument| self.add_argument(&mut named, argument, test));
                }
            }
            self.add_includes(&mut named, &path, &text);
            named
        })
    }

    /// Applies those of the suite's substitutions whose patterns are plain text.
    fn substitute(&self, test: &LitTest, word: &[u8]) -> Vec<u8> {
        let mut word = word.to_vec();
        for (pattern, text) in &self.list.configs[test.config].substitutions {
            if word.contains(&b'%') {
                word = word.replace(pattern.to_bytes().replace("\\", ""), text.to_bytes());
            }
        }
        word
    }

    fn add_argument(&self, named: &mut NamedFiles, argument: &[u8], test: &LitTest) {
        let root = process::plain(self.root).as_os_str().as_encoded_bytes();
        let after = |mark: &str| Some(argument.split_once_str(mark)?.1);
        let in_own_folder = OWN_FOLDER.iter().filter_map(|own| after(own));
        let source = || test.source.to_path();
        if let Some(rest) = in_own_folder.into_iter().find(|rest| matches!(rest, [] | [b'/', ..])) {
            let fixed =
                rest.split_str("/").skip(1).take_while(|part| part.find_byteset("*?[{%").is_none());
            let path = source().with_file_name(bstr::join("/", fixed).to_os_str_lossy());
            let is_a_pattern = rest.find_byteset("*?[{").is_some();
            if is_a_pattern { &mut named.patterns } else { &mut named.places }
                .extend(self.name_of(&path));
        } else if let Some(ending) = after("%s.") {
            named
                .places
                .extend(self.name_of(&source().with_added_extension(ending.to_os_str_lossy())));
        } else if let Some(start) = argument.find(root) {
            named.places.extend(self.name_of(&argument[start..].to_path_lossy()));
        } else if argument.contains(&b'%')
            && !argument.contains_str("%t")
            && !argument.contains_str("%T")
        {
            named
                .file_names
                .extend(argument.rsplit_once_str("/").map(|(_, it)| it.to_os_str_lossy().into()));
        } else if argument.contains(&b'.') && !argument.starts_with(b"-") {
            // The test may run in its own folder.
            let path = source().with_file_name(argument.to_os_str_lossy());
            named.places.extend(self.name_of(&path).filter(|_| path.is_file()));
        }
    }

    fn add_includes(&self, named: &mut NamedFiles, path: &Path, text: &[u8]) {
        for start in text.find_iter("include \"") {
            let Some(included) = text[start..].split_str("\"").nth(1) else { continue };
            let included = path.with_file_name(included.to_os_str_lossy());
            match self.name_of(&included) {
                Some(name) if named.places.insert(name.clone()) => {
                    self.add_includes(named, &included, &fs::read(&included).unwrap_or_default())
                }
                Some(_) => {}
                None => named.file_names.extend(included.file_name().map(Into::into)),
            }
        }
    }

    fn name_of(&self, path: &Path) -> Option<PathBuf> {
        Some(relative(self.root, &path.canonicalize().ok()?))
    }
}

/// The absolute path of a name. `root` must have no links in it.
pub(super) fn resolve(root: &Path, name: &Path) -> PathBuf {
    let mut path = root.to_owned();
    for part in name.components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}

/// Whether a path is one of `paths`, which are in order, or lies in one.
pub(super) fn lies_under(path: &Path, paths: &[PathBuf]) -> bool {
    path.ancestors().any(|above| paths.binary_search_by(|it| (**it).cmp(above)).is_ok())
}
