//! The directives by which a test of rustc names its releases of LLVM, such as `//@ [new] min-llvm-version: 22`.

use super::ReleaseSet;
use crate::syntax::{Span, contains, lines};

/// A line such as `//@ [old] max-llvm-major-version: 21`.
pub(crate) struct CompiletestDirective<'a> {
    /// With its line end.
    pub line: Span,
    /// The `[old]` with the blanks after it, or an empty span.
    pub scope: Span,
    /// The revisions that it is for; none if it is for all.
    pub revisions: Vec<&'a str>,
    pub name: &'a str,
    pub value: &'a str,
}

impl<'a> CompiletestDirective<'a> {
    /// All those of a test, if one of them is about the release.
    pub(super) fn find_all(text: &'a [u8]) -> Vec<Self> {
        if !contains(text, "-llvm-version") && !contains(text, "-llvm-major-version") {
            return Vec::new();
        }
        let all = lines(text, Span::new(0, text.len()));
        all.filter_map(|line| Self::read(text, line)).collect()
    }

    fn read(text: &'a [u8], line: Span) -> Option<Self> {
        // Tests from before 2024 have a plain comment.
        let comment = str::from_utf8(text[line].trim_ascii_start().strip_prefix(b"//")?).ok()?;
        let scoped = comment.strip_prefix('@').unwrap_or(comment).trim_start();
        let (revisions, rest) = match scoped.strip_prefix('[') {
            Some(list) => list.split_once(']')?,
            None => ("", scoped),
        };
        let rest = rest.trim_start();
        let (name, value) = rest.split_once([':', ' ']).unwrap_or((rest, ""));
        Some(Self {
            line,
            scope: Span::new(line.end - scoped.len(), line.end - rest.len()),
            revisions: revisions.split(',').map(str::trim).filter(|it| !it.is_empty()).collect(),
            name: name.trim(),
            value: value.trim(),
        })
    }

    /// The releases under which it can let the test run. None if it is about something else.
    pub fn releases(&self) -> Option<ReleaseSet> {
        let (first, last) = self.value.split_once('-').unwrap_or((self.value, self.value));
        let major = |version: &str| version.trim().split(['.', ' ']).next()?.parse::<u32>().ok();
        Some(match self.name {
            "min-llvm-version" => ReleaseSet::since(major(self.value)?),
            "max-llvm-major-version" => ReleaseSet::between(0, major(self.value)?),
            "exact-llvm-major-version" => ReleaseSet::only(major(self.value)?),
            "ignore-llvm-version" => !ReleaseSet::between(major(first)?, major(last)?),
            _ => return None,
        })
    }

    /// Whether it lets every one of the `kept` releases run the test. A bound such as 19.1.2 does
    /// not let all of 19.
    pub fn allows_all(&self, kept: ReleaseSet) -> bool {
        let has_minor = self.name == "min-llvm-version"
            && self.value.split('.').skip(1).any(|part| !part.starts_with('0'));
        self.releases().is_some_and(|releases| {
            releases & kept == kept && !(has_minor && releases.first() == kept.first())
        })
    }
}

/// Each revision of a test, with the releases that run it. Its name is also a check prefix.
pub(super) fn revisions<'a>(directives: &[CompiletestDirective<'a>]) -> Vec<(&'a str, ReleaseSet)> {
    let lists = directives.iter().filter(|it| it.name == "revisions");
    let with_releases = |name| {
        let own = directives.iter().filter(|it| it.revisions.contains(&name));
        (name, own.filter_map(|it| it.releases()).fold(ReleaseSet::ALL, |all, it| all & it))
    };
    lists.flat_map(|it| it.value.split_whitespace()).map(with_releases).collect()
}
