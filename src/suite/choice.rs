//! Which tests a run takes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::journal::Concluded;
use super::lit::Dumps;
use super::readers::{Reads, resolve};
use super::runner::Test;
use super::tree::Tree;
use super::{Purpose, Suite};
use crate::engine::{Run, Status, relative};

impl Suite<'_> {
    /// In the order of their paths. What cannot be tested gets a warning in `run`.
    pub(super) fn choose(&self, tree: &Tree, run: &mut Run) -> Vec<Test> {
        let (root, catalogue) = (tree.root(), &self.lit.catalogue);
        let edited: BTreeMap<PathBuf, &Path> = tree
            .files
            .keys()
            .filter(|name| tree.is_edited(name))
            .map(|name| (resolve(root, name), name.as_path()))
            .collect();
        let scanned: BTreeSet<&Path> = run
            .files
            .iter()
            .filter(|it| it.status != Status::Error)
            .map(|it| it.name.as_path())
            .collect();
        let red: BTreeSet<PathBuf> = match self.purpose {
            Purpose::Test { only_failed: true, .. } => {
                tree.journal.conclusions(Concluded::Red).into_iter().map(|it| it.name).collect()
            }
            _ => BTreeSet::new(),
        };

        let tests = catalogue.tests.par_iter().filter_map(|(path, address)| {
            let name = relative(root, path);
            let is_named =
                catalogue.lies_under(address, self.paths) && self.selection.in_shard(&name);
            let is_wanted = match self.purpose {
                Purpose::Test { only_failed, .. } => {
                    (is_named && (!only_failed || red.contains(&name))).then_some(true)?
                }
                Purpose::Apply => {
                    is_named
                        && (self.old_lit.is_some()
                            || self.planner.release(&name).is_some()
                            || tree.is_edited(&name))
                }
            };
            let text = fs::read(path).unwrap_or_default();
            let reads = Reads::of(path, &text, &self.planner.settings(&name));
            let mut inputs: BTreeSet<&Path> = BTreeSet::new();
            for place in &reads.places {
                let under =
                    edited.range(place.clone()..).take_while(|(path, _)| path.starts_with(place));
                // A folder given to `-I` may hold other tests too.
                inputs.extend(
                    under
                        .filter(|(path, _)| *path == place || !catalogue.tests.contains_key(*path))
                        .map(|(_, name)| name),
                );
            }
            for ending in &reads.endings {
                inputs.extend(
                    edited.iter().filter(|(path, _)| path.ends_with(ending)).map(|(_, name)| name),
                );
            }
            if !is_wanted && !inputs.iter().any(|input| scanned.contains(input)) {
                return None;
            }
            let named = reads
                .places
                .iter()
                .filter(|place| place.is_file())
                .map(|place| relative(root, place));
            let inputs: BTreeSet<PathBuf> = inputs
                .into_iter()
                .map(Path::to_owned)
                .chain(named)
                .filter(|it| *it != name)
                .collect();
            let inputs = inputs
                .into_iter()
                .filter_map(|name| Some((blake3::hash(&fs::read(root.join(&name)).ok()?), name)));
            Some(Test {
                content: blake3::hash(&text),
                inputs: inputs.map(|(content, name)| (name, content)).collect(),
                most_dumps: if reads.hears_filecheck { Dumps::None } else { Dumps::All },
                path: path.clone(),
                name,
            })
        });
        let tests: Vec<Test> = tests.collect();

        let is_untested = |(path, name): &(&PathBuf, &&Path)| {
            scanned.contains(*name)
                && !catalogue.tests.contains_key(*path)
                && !name.iter().any(|part| part == "Inputs")
                && fs::read(path).is_ok_and(|text| text.contains_str("RUN:"))
        };
        let untested: Vec<&Path> =
            edited.iter().filter(is_untested).map(|(_, name)| *name).collect();
        let mut warnings: Vec<String> = catalogue
            .failures
            .iter()
            .map(|(folder, reason)| {
                format!("the tests in {} are not run: lit {reason}", folder.display())
            })
            .collect();
        match untested[..] {
            [] => {}
            [name] => warnings.push(format!("{} has changed and has RUN lines, but lit does not take it for a test", name.display())),
            [name, ..] => warnings.push(format!(
                "{} changed files have RUN lines, but lit does not take them for tests; the first is {}",
                untested.len(),
                name.display()
            )),
        }
        run.warnings.extend(warnings);
        tests
    }
}
