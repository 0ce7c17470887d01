//! Which files a run takes: endings, include and exclude patterns, and shards.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub(super) const EXCLUDED: &str = "the configuration excludes it";

/// Patterns in the syntax of `.gitignore`, matched against paths from the root.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Patterns(Gitignore);

impl TryFrom<Vec<String>> for Patterns {
    type Error = ignore::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in &patterns {
            // `./test` would match nothing, and people write it for `/test`.
            builder.add_line(None, &pattern[usize::from(pattern.starts_with("./"))..])?;
        }
        builder.build().map(Self)
    }
}

impl Patterns {
    /// Whether a pattern matches the file or a folder above it.
    pub(crate) fn matches(&self, name: &Path) -> bool {
        !name.has_root() && self.0.matched_path_or_any_parents(name, false).is_ignore()
    }

    fn match_all_under(&self, folder: &Path) -> bool {
        self.0.num_whitelists() == 0 && self.0.matched(folder, true).is_ignore()
    }
}

impl Default for Patterns {
    fn default() -> Self {
        Self(Gitignore::empty())
    }
}

/// Share `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    /// Depends on the path alone, so that machines and releases agree on it.
    fn holds(self, name: &Path) -> bool {
        let mut hasher = blake3::Hasher::new();
        for part in name {
            hasher.update(part.as_encoded_bytes()).update(b"/");
        }
        let mut number = [0; 8];
        hasher.finalize_xof().fill(&mut number);
        u64::from_le_bytes(number) % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('/')
            .and_then(|(index, count)| {
                Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
            })
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

/// The rules that a file must pass, whether it was named or found.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// Without the leading dot.
    pub endings: Vec<String>,
    /// If there are any, only files that match are taken.
    pub include: Patterns,
    pub exclude: Patterns,
    pub shard: Option<Shard>,
}

impl Selection {
    pub(crate) fn has_ending(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        self.endings.iter().any(|ending| {
            path.strip_suffix(ending.as_bytes()).is_some_and(|rest| rest.ends_with(b"."))
        })
    }

    /// Why the file is left out, if it is.
    pub(super) fn objection(&self, name: &Path) -> Option<&'static str> {
        if !self.has_ending(name) {
            Some("its ending is not among the configuration's `endings`")
        } else {
            self.excludes(name).then_some(EXCLUDED)
        }
    }

    pub(super) fn excludes(&self, name: &Path) -> bool {
        self.exclude.matches(name) || !(self.include.0.is_empty() || self.include.matches(name))
    }

    pub(super) fn excludes_folder(&self, name: &Path) -> bool {
        self.exclude.match_all_under(name)
    }

    pub(super) fn in_shard(&self, name: &Path) -> bool {
        self.shard.is_none_or(|shard| shard.holds(name))
    }
}
