//! `--keep-working-on`: every edit must also pass under the old tools, and so must every test that runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::accept::{ChosenTest, LastResults};
use super::findings::{FAILS_ON_KEPT_RELEASE, finding_on_line};
use super::index::ChangedFiles;
use super::journal::Journal;
use super::lit::{Lit, RunError};
use super::result::{TestResult, Verdict};
use super::runner::{Inputs, Overlay, Runner};
use super::session::{PassingRun, TestSession, TestState};
use super::{Purpose, Suite};
use crate::document::{FileKind, Settings};
use crate::mend::{ObservedFileCheck, SeveralReleases};
use crate::testfile::{FeatureSpelling, TestReleases, releases_with};
use crate::verify;

/// The journal's key for [`KeptReleases`]. The version of the format is part of it.
const KEPT_RELEASES: &str = "kept-releases-1";

const PHASE: &str = "Running on the kept release";

pub(crate) const UNCONFIRMED: &str = "nothing confirms that the release of --keep-working-on stays green; name its tools with --old-lit or --old-llvm-bin";

/// The release that one test must go on passing under, and the lit features that tell it from the target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KeptRelease {
    pub release: u32,
    /// The feature of that release and all later ones.
    feature: String,
    /// The same for the target, if there is one.
    pub target_feature: Option<String>,
}

/// By the test's name. `accept` and `review` know no migration, so each run leaves this in the journal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KeptReleases(BTreeMap<String, KeptRelease>);

impl KeptReleases {
    pub fn load(journal: &Journal) -> Self {
        journal
            .fact(KEPT_RELEASES)
            .and_then(|it| serde_json::from_str(&it).ok())
            .unwrap_or_default()
    }

    pub fn get(&self, name: &Path) -> Option<&KeptRelease> {
        self.0.get(&*name.to_string_lossy())
    }

    /// Whether `old` can confirm a test. It cannot if its features show a release before the kept one.
    pub fn is_confirmed_by(&self, name: &Path, [old, new]: [&Lit; 2]) -> bool {
        self.get(name).is_some_and(|kept| {
            old.has_feature(name, &kept.feature) || !new.has_feature(name, &kept.feature)
        })
    }
}

impl Lit<'_> {
    fn features(&self, name: &Path) -> impl Iterator<Item = &BTreeSet<String>> {
        let tests = self.list.files.get(name).into_iter().flatten();
        tests.map(|test| &self.list.configs[test.config].features)
    }

    fn has_feature(&self, name: &Path, feature: &str) -> bool {
        self.features(name).all(|features| features.contains(feature))
    }

    /// What to add to the suite, if an edit of a test begins to use a feature that this lit lacks.
    pub(super) fn missing_feature(&self, name: &Path, [old, new]: [&[u8]; 2]) -> Option<String> {
        let settings = Settings::default();
        let [known, used] =
            [old, new].map(|text| TestReleases::read(text, &settings).all_features());
        let feature =
            used.into_iter().find(|it| !known.contains(it) && !self.has_feature(name, it))?;
        Some(format!(
            "the suite has no feature `{feature}` to tell the releases apart; add `config.available_features.add(\"{feature}\")` \
             to its lit configuration for that release and later ones, or name its own feature with `release-feature` in irmigrate.toml"
        ))
    }
}

impl Suite<'_> {
    /// The release that a test is moving to. Without an upgrade, the tools or the suite's features tell it.
    pub(super) fn target(&self, name: &Path) -> Option<u32> {
        let of_features = || {
            let settings = self.migration.settings(name);
            let features = self.lit.features(name).flatten();
            let bounds = features.filter(|it| FeatureSpelling::of(it, &settings).is_some());
            bounds.filter_map(|it| releases_with(it, &settings)?.first()).max()
        };
        self.migration.release(name).or(self.releases.map(|(_, new)| new)).or_else(of_features)
    }

    /// What mending must know of a test that keeps an older release, or has checks of its own for one.
    pub(super) fn several_releases<'a>(
        &self,
        (name, present): (&Path, &'a [u8]),
        settings: &'a Settings,
        [before, after]: [&'a [ObservedFileCheck]; 2],
    ) -> Option<SeveralReleases<'a>> {
        let target = self.target(name)?;
        let kept = settings.keep_working_on.unwrap_or(target);
        if kept >= target && TestReleases::read(present, settings).are_all_alike() {
            return None;
        }
        let (kind, spelling) = (FileKind::of(name), self.feature_spelling(name, present, settings));
        Some(SeveralReleases { present, kind, settings, kept, target, spelling, before, after })
    }

    /// How to spell a release's feature in a test: as configured, or else as the test or its suite does.
    pub(super) fn feature_spelling(
        &self,
        name: &Path,
        text: &[u8],
        settings: &Settings,
    ) -> FeatureSpelling {
        let of_suite = |target: u32| {
            let features = self.lit.features(name).flatten();
            let mut known = features.filter_map(|it| FeatureSpelling::of(it, settings));
            known.find(|it| self.lit.has_feature(name, &it.since(target)))
        };
        FeatureSpelling::configured(settings)
            .or_else(|| TestReleases::read(text, settings).feature_spelling())
            .or_else(|| of_suite(self.target(name)?))
            .unwrap_or_default()
    }
}

impl LastResults<'_> {
    pub fn keeps_older_release(&self, chosen: &[ChosenTest]) -> bool {
        let kept = KeptReleases::load(self.journal);
        chosen.iter().any(|test| kept.get(&test.name).is_some())
    }

    /// The condition of an `XFAIL:` for a red test. A kept release that passes it must not be named.
    pub(super) fn failing_releases(&self, name: &Path) -> String {
        let fails_on_both = self.conclusions.get(name).is_some_and(|last| {
            last.result.verdict == Verdict::AlreadyFailing
                || last.findings.iter().any(|it| it.code == FAILS_ON_KEPT_RELEASE.code)
        });
        let feature =
            KeptReleases::load(self.journal).get(name).and_then(|it| it.target_feature.clone());
        feature.filter(|_| !fails_on_both).unwrap_or_else(|| "*".to_owned())
    }
}

impl Runner<'_> {
    /// Gives a reason to the chosen tests that [`Self::confirm`] would not judge rightly: those that
    /// need a missing feature, and those that a person has edited and that fail under the kept release.
    pub fn refuse_for_kept_release(&self, chosen: &mut [ChosenTest]) -> Result<(), RunError> {
        let mut unchanged = Vec::new();
        for test in chosen {
            let Ok((old, new)) = &test.rewrite else { continue };
            if let Some(advice) = self.lit.missing_feature(&test.name, [old, new]) {
                test.rewrite = Err(advice);
            } else if old == new && self.kept_lit(&test.name).is_some() {
                unchanged.push((self.index.test(&test.name, &ChangedFiles::default()), test));
            }
        }
        let Some(lit) = self.old_lit.filter(|_| !unchanged.is_empty()) else { return Ok(()) };
        let requests = Vec::from_iter(unchanged.iter().map(|(file, _)| (file, Inputs::Unneeded)));
        let results = self.run_other(PHASE, lit, &Overlay::new(), &requests)?;
        for ((_, test), result) in
            unchanged.into_iter().zip(results).filter(|it| it.1.status().is_red())
        {
            test.rewrite = Err(self.describe_kept_failure(&test.name, &result));
        }
        Ok(())
    }
}

impl TestSession<'_> {
    pub fn needs_missing_feature(&self, test: &TestState, files: &Overlay) -> bool {
        let name = &test.file.name;
        let new = files.get(name).filter(|_| self.runner.kept.get(name).is_some());
        new.is_some_and(|new| {
            self.suite.lit.missing_feature(name, [&self.text(test), new]).is_some()
        })
    }

    /// The test with the checks that an update script has written for the target, and its own for the kept release.
    pub fn beside_older_checks(
        &self,
        test: &TestState,
        generated: Vec<u8>,
    ) -> Result<Vec<u8>, String> {
        let (name, text) = (&test.file.name, self.text(test));
        let before = test.before.as_ref().map(|it| it.observation.calls()).unwrap_or_default();
        let (settings, after) =
            (self.suite.migration.settings(name), test.after.observation.calls());
        match self.suite.several_releases((name, &text), &settings, [&before, &after]) {
            Some(releases) => releases
                .combine(&generated)
                .map_err(|it| format!("cannot serve both releases: {it}")),
            None => Ok(generated),
        }
    }

    /// Notes which of the tests must stay green under an older release.
    pub fn note_kept_releases(&mut self, warnings: &mut Vec<String>) {
        let (suite, mut kept) = (self.suite, self.runner.kept.clone());
        let mut is_unconfirmed = false;
        for test in &self.tests {
            let (name, key) = (&test.file.name, test.file.name.to_string_lossy().into_owned());
            let settings = suite.migration.settings(name);
            let Some(release) =
                settings.keep_working_on.filter(|&it| suite.target(name) != Some(it))
            else {
                kept.0.remove(&key);
                continue;
            };
            let spelling = suite.feature_spelling(name, &self.text(test), &settings);
            let target_feature = suite.target(name).map(|target| spelling.since(target));
            kept.0.insert(
                key,
                KeptRelease { release, feature: spelling.since(release), target_feature },
            );
            is_unconfirmed |= suite
                .old_lit
                .as_ref()
                .is_none_or(|old| !kept.is_confirmed_by(name, [old, &suite.lit]));
        }
        if is_unconfirmed {
            warnings.push(UNCONFIRMED.to_owned());
        }
        if kept != self.runner.kept {
            self.runner.journal.set_fact(KEPT_RELEASES, &serde_json::json!(kept).to_string());
            self.runner.kept = kept;
        }
    }

    /// Runs the tests as they are to stay under the kept release. One that fails there is red.
    pub fn run_on_kept_release(&mut self, warnings: &mut Vec<String>) -> Result<(), RunError> {
        let mut missing = BTreeSet::new();
        for index in 0..self.tests.len() {
            let test = &self.tests[index];
            let advice = test.proposal.as_ref().and_then(|(text, _)| {
                self.suite.lit.missing_feature(&test.file.name, [&self.text(test), text])
            });
            if let Some(advice) = advice {
                self.tests[index].result.reason.get_or_insert(advice.clone());
                missing.insert(advice);
            }
        }
        warnings.extend(missing);

        let is_open = |test: &TestState| {
            let has_just_passed =
                |before: &PassingRun| !before.is_recorded && !self.is_edited(test);
            // A repair has been confirmed, and `apply` answers only for what it may have broken.
            !self.adopted.contains_key(&test.file.name)
                && !test.before.as_ref().is_some_and(has_just_passed)
                && (self.suite.purpose != Purpose::Apply
                    || self.is_edited(test) && test.before.is_some())
        };
        let indices = (0..self.tests.len()).filter(|&index| {
            self.runner.kept_lit(&self.tests[index].file.name).is_some()
                && is_open(&self.tests[index])
        });
        let indices = Vec::from_iter(indices);
        let Some(lit) = self.runner.old_lit.filter(|_| !indices.is_empty()) else { return Ok(()) };
        let requests =
            Vec::from_iter(indices.iter().map(|&it| (&self.tests[it].file, Inputs::Unneeded)));
        let results = self.runner.run_other(PHASE, lit, &self.adopted, &requests)?;
        for (index, result) in indices.into_iter().zip(results).filter(|it| it.1.status().is_red())
        {
            let text = self.text(&self.tests[index]);
            let test = &mut self.tests[index];
            let message = self.runner.describe_kept_failure(&test.file.name, &result);
            let finding = finding_on_line(
                &text,
                &FAILS_ON_KEPT_RELEASE,
                result.complaint.line,
                message.clone(),
            );
            verify::insert(&mut test.findings, finding);
            if !test.result.is_red {
                test.result = TestResult {
                    verdict: Verdict::NewlyFailing,
                    reason: Some(message),
                    ..TestResult::of(&result)
                };
            }
        }
        Ok(())
    }
}
