//! Finds or makes a prefix for each set of calls and releases that some check is for.

use bstr::ByteSlice;

use crate::pipeline::releases::without_release_tag;
use crate::testfile::{FileCheckCall, ReleaseSet};

/// For each call of the test, the releases under which it runs a check.
pub(super) type CallReleases = Vec<ReleaseSet>;

pub(super) struct PrefixTable<'a> {
    test: &'a [u8],
    calls: &'a [FileCheckCall],
    target: u32,
    /// The test's own come first, in the order of `TestLines::prefixes`.
    entries: Vec<(Vec<u8>, CallReleases)>,
}

pub(super) fn limited(releases: &CallReleases, limit: ReleaseSet) -> CallReleases {
    releases.iter().map(|&own| own & limit).collect()
}

fn under_any_call(releases: &CallReleases) -> ReleaseSet {
    releases.iter().fold(ReleaseSet::NONE, |any, &own| any | own)
}

impl<'a> PrefixTable<'a> {
    pub fn new(
        test: &'a [u8],
        calls: &'a [FileCheckCall],
        names: impl Iterator<Item = &'a [u8]>,
        target: u32,
    ) -> Self {
        let entry =
            |name: &[u8]| (name.to_vec(), calls.iter().map(|it| it.releases_of(name)).collect());
        Self { test, calls, target, entries: names.map(entry).collect() }
    }

    pub fn name(&self, index: usize) -> &[u8] {
        &self.entries[index].0
    }

    pub fn releases(&self, index: usize) -> &CallReleases {
        &self.entries[index].1
    }

    /// Whether a `%if` gives it to only some of a call's releases.
    fn is_chosen(&self, releases: &CallReleases) -> bool {
        releases.iter().zip(self.calls).any(|(own, call)| !own.is_empty() && *own != call.releases)
    }

    /// Lets a prefix end before the target, because all its checks do. One that all releases had
    /// stays as it is, since its name would mislead.
    pub fn end_before_target(&mut self, index: usize) {
        let older = limited(self.releases(index), ReleaseSet::before(self.target));
        if self.is_chosen(self.releases(index)) && self.entries.iter().all(|it| it.1 != older) {
            self.entries[index].1 = older;
        }
    }

    /// The index of the prefix for `releases`. A new one is named after `origin`, the prefix that the check had.
    pub fn find_or_add(&mut self, releases: CallReleases, origin: &[u8]) -> usize {
        let alike = (0..self.entries.len()).filter(|&index| *self.releases(index) == releases);
        alike.min_by_key(|&index| without_release_tag(self.name(index)) != origin).unwrap_or_else(
            || {
                let mut name = self.new_name(&releases, origin);
                while self.is_taken(&name) {
                    name.push(b'X');
                }
                self.entries.push((name, releases));
                self.entries.len() - 1
            },
        )
    }

    /// Even a comment must not have the name, since it could become a check.
    fn is_taken(&self, name: &[u8]) -> bool {
        self.entries.iter().any(|it| it.0 == name)
            || self
                .test
                .find_iter(name)
                .any(|at| matches!(self.test.get(at + name.len()), Some(b':')))
    }

    fn new_name(&self, releases: &CallReleases, origin: &[u8]) -> Vec<u8> {
        let (own, target) = (under_any_call(releases), self.target.to_string());
        let same_calls = |other: &CallReleases| {
            other.iter().zip(releases).all(|(a, b)| a.is_empty() == b.is_empty())
        };
        let mut siblings = self.entries.iter().filter(|(_, other)| same_calls(other));
        // A test that has `LLVM19` for the releases from 19 on gets `LLVM22`.
        let renumbered =
            siblings.clone().filter(|it| self.is_chosen(&it.1)).find_map(|(name, other)| {
                let other = under_any_call(other);
                let (edge, shape): (u32, fn(u32) -> ReleaseSet) = match other.first()? {
                    0 => (other.last()? + 1, ReleaseSet::before),
                    first => (first, ReleaseSet::since),
                };
                let edge = edge.to_string();
                (own == shape(self.target) && name.ends_with(edge.as_bytes()))
                    .then(|| name.replace(edge, &target))
                    .filter(|name| !self.is_taken(name))
            });
        if let Some(name) = renumbered {
            return name;
        }
        let is_new = own.contains(self.target);
        let is_origin_chosen =
            self.entries.iter().any(|it| it.0 == origin && self.is_chosen(&it.1));
        let stem = match siblings.find(|(_, other)| !self.is_chosen(other)) {
            _ if !is_new || !is_origin_chosen => origin,
            Some((common, _)) => common,
            None => without_release_tag(origin),
        };
        let separator = if stem.contains(&b'_') && !stem.contains(&b'-') { "_" } else { "-" };
        let tag = format!("{separator}{}{target}", if is_new { "LLVM" } else { "PRE" });
        [stem, tag.as_bytes()].concat()
    }

    /// The test's calls with these prefixes. `is_dropped` tells which have lost all their checks.
    pub fn calls(&self, is_dropped: impl Fn(usize) -> bool) -> Vec<FileCheckCall> {
        let with_prefixes = |(position, call): (usize, &FileCheckCall)| {
            let all = self.entries.iter().enumerate().filter(|(index, _)| !is_dropped(*index));
            let all = all.map(|(_, (name, releases))| (name.clone(), releases[position]));
            let mut prefixes: Vec<_> = all.filter(|(_, releases)| !releases.is_empty()).collect();
            // The prefixes that a call had keep their order.
            let former = |name: &[u8]| call.prefixes.iter().position(|it| it.0 == name);
            prefixes.sort_by_key(|(name, _)| former(name).unwrap_or(usize::MAX));
            FileCheckCall { prefixes, ..call.clone() }
        };
        self.calls.iter().enumerate().map(with_prefixes).collect()
    }
}
