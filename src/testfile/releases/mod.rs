//! Which releases of LLVM run a test, and which run each of its check prefixes.
//!
//! Features that are not about the release may be on or off, so a set holds the releases that *can*
//! run something.

mod compiletest;
mod expression;
mod features;
mod set;

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::conditionals::{self, Conditional};
use super::run_lines::{self, keyword_contents};
use super::{Pipeline, RunCommand, Settings, ToolRole};
use crate::syntax::Span;
pub(crate) use compiletest::CompiletestDirective;
pub(crate) use expression::FeatureExpression;
pub(crate) use features::{FeatureSpelling, releases_with};
pub(crate) use set::ReleaseSet;

/// A test without any of these runs alike under all releases.
pub(crate) const RELEASE_KEYWORDS: [&str; 6] =
    ["%if ", "REQUIRES:", "UNSUPPORTED:", "XFAIL:", "-llvm-version", "-llvm-major-version"];

/// What a test says about releases.
pub(crate) struct TestReleases<'a> {
    /// The releases under which it runs and is meant to pass.
    pub test: ReleaseSet,
    pub requirements: Vec<RequirementLine>,
    /// Those of the RUN lines that have a `%if`.
    pub scripts: Vec<ConditionalLine>,
    /// The ranges of releases that the conditions of `%if` tell apart, from the oldest on.
    pub ranges: Vec<ReleaseSet>,
    pub calls: Vec<FileCheckCall>,
    pub compiletest: Vec<CompiletestDirective<'a>>,
    /// rustc's revisions, each with the releases that run it.
    pub revisions: Vec<(&'a str, ReleaseSet)>,
    text: &'a [u8],
    settings: &'a Settings,
}

/// A line of `REQUIRES:`, `UNSUPPORTED:` or `XFAIL:`.
pub(crate) struct RequirementLine {
    pub keyword: &'static str,
    /// What follows the keyword.
    pub list: Span,
    /// Each item of the list, with its meaning unless that cannot be read.
    pub items: Vec<(Span, Option<FeatureExpression>)>,
}

/// A RUN line or a `DEFINE:` with its continuation lines.
pub(crate) struct ConditionalLine {
    /// What follows the keyword on each of its lines, less the backslash.
    pub parts: Vec<Span>,
    /// The file's text from the first part to the last, with blanks for all between them.
    pub joined: Vec<u8>,
    /// Each `%if` with its condition. The spans refer to `joined`.
    pub conditionals: Vec<(Conditional, Option<FeatureExpression>)>,
}

/// One FileCheck command, over all releases.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FileCheckCall {
    /// Where the program's name stands. Several calls share that if it is in a `DEFINE:`.
    pub offset: usize,
    pub releases: ReleaseSet,
    /// Its prefixes, each with the releases under which it has that one.
    pub prefixes: Vec<(Vec<u8>, ReleaseSet)>,
}

impl FileCheckCall {
    /// The releases under which it has `prefix`.
    pub fn releases_of(&self, prefix: &[u8]) -> ReleaseSet {
        self.prefixes.iter().find(|(name, _)| name == prefix).map_or(ReleaseSet::NONE, |it| it.1)
    }

    pub fn prefixes_under(&self, release: u32) -> Vec<&[u8]> {
        self.prefixes.iter().filter(|it| it.1.contains(release)).map(|it| &it.0[..]).collect()
    }

    pub fn add(&mut self, prefix: &[u8], releases: ReleaseSet) {
        self.releases = self.releases | releases;
        match self.prefixes.iter_mut().find(|(name, _)| name == prefix) {
            Some((_, known)) => *known = *known | releases,
            None => self.prefixes.push((prefix.to_vec(), releases)),
        }
    }
}

impl RequirementLine {
    /// The value that its items must have for the test to run and pass.
    pub fn wanted(&self) -> bool {
        self.keyword == "REQUIRES:"
    }

    /// The releases under which it lets the test run and pass.
    pub fn releases(&self) -> ReleaseSet {
        let meanings = self.items.iter().filter_map(|(_, meaning)| meaning.as_ref());
        let about_releases = meanings.filter(|it| !it.release_features().is_empty());
        about_releases.fold(ReleaseSet::ALL, |all, it| all & it.can_be(self.wanted()))
    }

    fn find_all(text: &[u8], settings: &Settings) -> Vec<Self> {
        let mut all = Vec::new();
        for keyword in ["REQUIRES:", "UNSUPPORTED:", "XFAIL:"] {
            let mut is_continuation = false;
            for list in keyword_contents(text, keyword) {
                let (mut items, mut start) = (Vec::new(), list.start);
                for item in text[list].split_str(",") {
                    // The first item after a backslash is only the end of an expression.
                    let is_whole = !(is_continuation && items.is_empty());
                    let meaning = FeatureExpression::parse(item, settings).filter(|_| is_whole);
                    items.push((Span::new(start, start + item.len()).trimmed(text), meaning));
                    start += item.len() + 1;
                }
                is_continuation = text[list].ends_with(b"\\");
                all.push(Self { keyword, list, items });
            }
        }
        all
    }
}

impl ConditionalLine {
    /// Where `joined` starts in the file.
    pub fn start(&self) -> usize {
        self.parts[0].start
    }

    /// The place in the file of a span of `joined`.
    pub fn in_file(&self, span: Span) -> Span {
        Span::new(self.start() + span.start, self.start() + span.end)
    }

    fn read(text: &[u8], parts: Vec<Span>, settings: &Settings) -> Option<Self> {
        let start = parts.first()?.start;
        let mut joined = Vec::new();
        for &part in &parts {
            joined.resize(part.start - start, b' ');
            joined.extend(&text[part]);
        }
        let with_condition =
            |it: Conditional| (it, FeatureExpression::parse(&joined[..][it.condition], settings));
        let conditionals: Vec<_> =
            conditionals::find_all(&joined).into_iter().map(with_condition).collect();
        (!conditionals.is_empty()).then_some(Self { parts, joined, conditionals })
    }
}

impl<'a> TestReleases<'a> {
    pub fn read(text: &'a [u8], settings: &'a Settings) -> Self {
        let requirements = RequirementLine::find_all(text, settings);
        let compiletest = CompiletestDirective::find_all(text);
        let revisions = compiletest::revisions(&compiletest);
        let for_all = compiletest.iter().filter(|it| it.revisions.is_empty());
        let bounds = requirements
            .iter()
            .map(|it| it.releases())
            .chain(for_all.filter_map(|it| it.releases()));
        let mut test = bounds.fold(ReleaseSet::ALL, |test, it| test & it);
        if let Some(any) = revisions.iter().map(|it| it.1).reduce(|any, it| any | it) {
            test = test & any;
        }

        let joined = run_lines::joined_lines(text).into_iter();
        let scripts: Vec<_> =
            joined.filter_map(|parts| ConditionalLine::read(text, parts, settings)).collect();
        let conditions = scripts.iter().flat_map(|it| &it.conditionals).flat_map(|it| &it.1);
        let ranges =
            ReleaseSet::ranges(conditions.flat_map(|it| it.release_features()).map(|it| it.1));
        let calls = Vec::new();
        let releases = Self {
            test,
            requirements,
            scripts,
            ranges,
            calls,
            compiletest,
            revisions,
            text,
            settings,
        };
        Self { calls: releases.find_calls(), ..releases }
    }

    /// Whether all releases run it alike.
    pub fn are_all_alike(&self) -> bool {
        self.test == ReleaseSet::ALL
            && self.ranges.len() == 1
            && self.revisions.iter().all(|it| it.1 == ReleaseSet::ALL)
    }

    /// Those of the `kept` releases that run it, or all of them if it is to fail under each.
    pub fn running(&self, kept: ReleaseSet) -> ReleaseSet {
        if self.test.overlaps(kept) { self.test & kept } else { kept }
    }

    /// The RUN lines under `release`. A condition that it leaves open comes out as `otherwise`.
    pub fn pipelines(&self, release: u32, otherwise: bool) -> Vec<Pipeline> {
        run_lines::pipelines_where(self.text, &|condition| {
            let meaning = FeatureExpression::parse(condition, self.settings);
            meaning.is_none_or(|it| it.can_be(otherwise).contains(release)) == otherwise
        })
    }

    pub fn is_filecheck(&self, command: &RunCommand) -> bool {
        command.role(self.settings) == Some(ToolRole::Filecheck)
    }

    fn find_calls(&self) -> Vec<FileCheckCall> {
        let mut calls = BTreeMap::<(usize, usize), FileCheckCall>::new();
        let values: &[bool] = if self.scripts.is_empty() { &[true] } else { &[true, false] };
        for (&range, &value) in
            self.ranges.iter().flat_map(|it| values.iter().map(move |value| (it, value)))
        {
            let pipelines = self.pipelines(range.first().unwrap_or_default(), value);
            let commands = pipelines.iter().flat_map(|pipeline| &pipeline.commands);
            let mut uses = BTreeMap::<usize, usize>::new();
            for command in commands.filter(|command| self.is_filecheck(command)) {
                let offset = command.offset();
                let count = uses.entry(offset).and_modify(|count| *count += 1).or_default();
                let call = calls.entry((offset, *count)).or_default();
                call.offset = offset;
                let mut prefixes = command.check_prefixes();
                if prefixes.is_empty() {
                    prefixes.push(b"CHECK");
                }
                prefixes.into_iter().for_each(|prefix| call.add(prefix, range));
            }
        }
        calls.into_values().collect()
    }

    /// Each prefix that a call or a revision has, with the releases that run its checks.
    pub fn prefixes(&self) -> BTreeMap<&[u8], ReleaseSet> {
        let mut all = BTreeMap::new();
        let mut add = |name, releases: ReleaseSet| {
            let known: &mut ReleaseSet = all.entry(name).or_default();
            *known = *known | releases & self.test;
        };
        for call in &self.calls {
            // A call that has the prefix of a revision is that revision's.
            let revision =
                self.revisions.iter().find(|it| !call.releases_of(it.0.as_bytes()).is_empty());
            let limit = revision.map_or(ReleaseSet::ALL, |it| it.1);
            call.prefixes.iter().for_each(|(name, releases)| add(&name[..], *releases & limit));
        }
        self.revisions.iter().for_each(|&(name, releases)| add(name.as_bytes(), releases));
        all
    }

    /// Each arm of a `%if`, as its stretches of the file, with the releases that can take it.
    pub fn arms(&self) -> Vec<(Vec<Span>, ReleaseSet)> {
        let mut arms = Vec::new();
        for script in &self.scripts {
            for (conditional, meaning) in &script.conditionals {
                for value in [true, false] {
                    let Some((arm, meaning)) = conditional.arm(value).zip(meaning.as_ref()) else {
                        continue;
                    };
                    let arm = script.in_file(arm);
                    let parts =
                        script.parts.iter().filter(|it| it.start < arm.end && arm.start < it.end);
                    let parts =
                        parts.map(|it| Span::new(it.start.max(arm.start), it.end.min(arm.end)));
                    arms.push((parts.collect(), meaning.can_be(value)));
                }
            }
        }
        arms
    }

    fn expressions(&self) -> impl Iterator<Item = &FeatureExpression> {
        let in_scripts = self.scripts.iter().flat_map(|it| &it.conditionals).flat_map(|it| &it.1);
        in_scripts.chain(self.requirements.iter().flat_map(|it| &it.items).flat_map(|it| &it.1))
    }

    /// The features about the release that the test names.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        self.expressions().flat_map(|it| it.release_features()).map(|(name, _)| name)
    }

    /// All features that it names, whatever they are about.
    pub fn all_features(&self) -> BTreeSet<String> {
        self.expressions().flat_map(|it| it.features()).map(|(name, _)| name.to_owned()).collect()
    }

    /// How the test itself spells "this release or a later one".
    pub fn feature_spelling(&self) -> Option<FeatureSpelling> {
        self.features().find_map(|feature| FeatureSpelling::of(feature, self.settings))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requirements_and_arms_tell_the_releases_of_each_prefix() {
        let text =
            b"; REQUIRES: x86, LLVM_15_0+\n; UNSUPPORTED: asan && llvm-17-plus, llvm-30-plus\n\
            ; RUN: a | FileCheck --check-prefixes=ALL,%if llvm-22-plus %{NEW%} \\\n\
            ; RUN:   %else %{%if atleast_llvm1900 %{MID%} %else %{OLD%}%}\n\
            ; RUN: %if !llvm-17-plus && x86 %{ b | FileCheck %s %}\n";
        let settings = Settings::default();
        let releases = TestReleases::read(text, &settings);
        let expected =
            [("ALL", 15, 29), ("CHECK", 15, 16), ("MID", 19, 21), ("NEW", 22, 29), ("OLD", 15, 18)]
                .map(|(name, first, last)| (name.as_bytes(), ReleaseSet::between(first, last)));
        assert_eq!(releases.prefixes(), expected.into());
        assert_eq!(releases.calls.len(), 2);
    }

    #[test]
    fn a_revision_of_rustc_is_a_prefix() {
        let text = b"//@ min-llvm-version: 19.0\n//@ revisions: OLD NEW\n\
            //@ [OLD] max-llvm-major-version: 21\n//@[NEW] min-llvm-version: 22\n";
        let settings = Settings::default();
        let releases = TestReleases::read(text, &settings);
        let expected =
            [(&b"NEW"[..], ReleaseSet::since(22)), (b"OLD", ReleaseSet::between(19, 21))];
        assert_eq!((releases.test, releases.prefixes()), (ReleaseSet::since(19), expected.into()));
    }
}
