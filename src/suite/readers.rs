//! Which files a test reads, as far as its RUN lines tell.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use crate::document::{Settings, ToolRole};
use crate::testfile;

/// What lit replaces by the test's folder.
const OWN_FOLDER: [&str; 6] = ["%S/", "%p/", "%/S/", "%/p/", "%{S:real}/", "%{/S:real}/"];

#[derive(Default)]
pub(super) struct Reads {
    /// Files and folders, as absolute paths.
    pub places: BTreeSet<PathBuf>,
    /// The ends of paths that start with one of the suite's own substitutions, as in `%inputs/a.ll`.
    pub endings: BTreeSet<PathBuf>,
    /// Whether a RUN line looks at what FileCheck says, so that it must say no more than usual.
    pub hears_filecheck: bool,
}

impl Reads {
    pub fn of(path: &Path, test: &[u8], settings: &Settings) -> Self {
        let (mut reads, folder) = (Self::default(), path.parent().unwrap_or(path));
        // A test may be a link to another.
        reads.places.extend(path.canonicalize().ok().filter(|real| real != path));
        for pipeline in testfile::pipelines(test) {
            for (stage, command) in pipeline.commands.iter().enumerate() {
                let is_heard = stage + 1 < pipeline.commands.len()
                    || command.redirection(testfile::Role::Errors).is_some();
                reads.hears_filecheck |=
                    is_heard && command.role(settings) == Some(ToolRole::Filecheck);
                for argument in command.words.iter().flat_map(|word| word.value.split_str(",")) {
                    reads.add(argument, path, folder);
                }
            }
        }
        reads
    }

    fn add(&mut self, argument: &[u8], test: &Path, folder: &Path) -> Option<()> {
        if let Some((_, rest)) = OWN_FOLDER.iter().find_map(|own| argument.split_once_str(own)) {
            // A pattern stands for all of its folder.
            let fixed = rest.split_str("/").take_while(|part| part.find_byteset("*?[{").is_none());
            self.places.insert(resolve(folder, bstr::join("/", fixed).to_path().ok()?));
        } else if let Some((_, ending)) = argument.split_once_str("%s.") {
            self.places.insert(test.with_added_extension(ending.to_os_str().ok()?));
        } else if argument.contains(&b'%')
            && !argument.contains_str("%t")
            && !argument.contains_str("%T")
        {
            self.endings.insert(argument.split_once_str("/")?.1.to_path().ok()?.to_owned());
        }
        Some(())
    }
}

/// `folder` must have no links in it.
pub(super) fn resolve(folder: &Path, relative: &Path) -> PathBuf {
    let mut path = folder.to_owned();
    for part in relative.components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            Component::CurDir => {}
            _ => path.push(part),
        }
    }
    path
}
