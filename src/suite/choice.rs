//! Which tests a run takes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::changes::add_missing;
use super::index::{TestFile, lies_under, resolve};
use super::lit::LitTest;
use super::session::TestSession;
use super::{Purpose, Suite};
use crate::engine::{EngineRun, FileStatus};

impl Suite<'_> {
    /// Whether the command line names a file or, unless lit runs it only on request, a folder above it.
    fn names(&self, name: &Path, tests: &[LitTest]) -> bool {
        let path = resolve(self.root, name);
        // A command such as `lit build/test` may have tests that lie only in the build folder.
        let takes_all = self.lit.list.has_own_paths && self.paths == [self.root];
        let is_found = |test: &LitTest| {
            let mut places = test.places().into_iter().chain([path.clone()]);
            !test.is_on_request && (takes_all || places.any(|place| lies_under(&place, self.paths)))
        };
        self.selection.in_shard(name)
            && (self.paths.binary_search(&path).is_ok() || tests.iter().any(is_found))
    }

    /// Has `run` list the tests that the command line names, as if it had scanned them.
    pub(super) fn list_named_tests(&self, run: &mut EngineRun) {
        let selected =
            self.lit.list.files.iter().filter(|(_, it)| it.iter().any(|it| it.is_selected));
        let named = selected.filter(|(name, tests)| self.names(name, tests));
        add_missing(run, named.map(|(name, _)| name.as_path()));
        run.scanned = run.files.len();
    }
}

impl TestSession<'_> {
    /// In the order of their names. What cannot be tested gets a warning in `run`.
    pub fn choose(&self, run: &mut EngineRun) -> Vec<TestFile> {
        let (suite, index) = (self.suite, &self.runner.index);
        let changed = index.changed(self.originals.names().cloned());
        let scanned = run.files.iter().filter(|it| it.status != FileStatus::Error);
        let scanned: BTreeSet<&Path> = scanned.map(|it| it.name.as_path()).collect();
        let has_no_record = !scanned.iter().any(|name| self.last.contains_key(*name));
        let is_wanted = |name: &PathBuf, tests: &[LitTest]| match suite.purpose {
            Purpose::Test { only_failed, .. } => {
                let is_red = || self.last.get(name).is_some_and(|last| last.result.is_red);
                scanned.contains(&**name) && (!only_failed || has_no_record || is_red())
            }
            Purpose::Apply => {
                let has_other_tools =
                    suite.old_lit.is_some() || suite.migration.release(name).is_some();
                let is_selected = tests.iter().any(|test| test.is_selected);
                has_other_tools && is_selected && suite.names(name, tests)
                    || self.originals.has(name) && scanned.contains(&**name)
                    || index.changed_inputs(name, &changed).iter().any(|it| scanned.contains(&**it))
            }
        };
        let wanted = suite.lit.list.files.par_iter().filter(|(name, tests)| is_wanted(name, tests));
        let tests: Vec<TestFile> = wanted.map(|(name, _)| index.test(name, &changed)).collect();

        let edited = self.originals.names().filter(|name| scanned.contains(name.as_path()));
        let unlisted = Vec::from_iter(edited.filter(|name| index.is_an_unlisted_test(name)));
        let mut warnings = Vec::from_iter(match unlisted[..] {
            [] => None,
            [name] => Some(format!(
                "{} has changed and has RUN lines, but lit does not take it for a test",
                name.display()
            )),
            [name, ..] => Some(format!(
                "{} changed files have RUN lines, but lit does not take them for tests; the first is {}",
                unlisted.len(),
                name.display()
            )),
        });
        let remark = match suite.purpose {
            Purpose::Apply if tests.is_empty() => {
                "no test has run, since none is affected; `irmigrate test` runs them all"
            }
            Purpose::Test { .. } if scanned.is_empty() => {
                "no test has run, since lit selects none of these files"
            }
            Purpose::Test { only_failed: true, .. } if has_no_record => {
                "no earlier run says which of these tests failed, so all of them run"
            }
            _ => "",
        };
        warnings.extend(Some(remark.to_owned()).filter(|it| !it.is_empty()));
        run.warnings.extend(warnings);
        tests
    }
}
