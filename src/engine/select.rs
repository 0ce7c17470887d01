//! Which files a run takes by their names: endings, include and exclude patterns, and shards.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::ConfigFolders;
use super::classify::{NO_TEST, OmissionReason};
use crate::hosts::{FileClass, FileClassifier};

/// The endings that `opaquify.php` takes.
const OPAQUIFY_ENDINGS: [&str; 11] =
    ["ll", "mir", "c", "cpp", "cl", "clcpp", "cu", "m", "mm", "mlir", "fir"];

const UNLISTED: &str = "its ending is not among the configuration's `endings`";
pub(super) const EXCLUDED: &str = "the configuration excludes it";

/// Patterns in the syntax of `.gitignore`, matched against paths from the root.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct PathPatterns(Gitignore);

impl TryFrom<Vec<String>> for PathPatterns {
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

impl PathPatterns {
    /// Whether a pattern matches the file or a folder above it.
    pub(crate) fn matches(&self, name: &Path) -> bool {
        !self.0.is_empty()
            && !name.has_root()
            && self.0.matched_path_or_any_parents(name, false).is_ignore()
    }

    fn match_all_under(&self, folder: &Path) -> bool {
        self.0.num_whitelists() == 0 && self.0.matched(folder, true).is_ignore()
    }
}

impl Default for PathPatterns {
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

/// The ends of file names, without the leading dot.
#[derive(Clone, Debug, Default)]
pub(crate) struct Endings(pub Vec<String>);

impl Endings {
    /// Whether `path` has one of the endings.
    pub(crate) fn hold(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        self.0.iter().any(|ending| {
            path.strip_suffix(ending.as_bytes()).is_some_and(|rest| rest.ends_with(b"."))
        })
    }
}

/// How files are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SelectionMode {
    /// Any test.
    #[default]
    Content,
    /// The tests that have a listed ending.
    Endings,
    /// Every file that has a listed ending.
    EndingsAlone,
}

/// Whether a file is taken if it turns out to be a test, or is only mentioned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Eligibility {
    Open,
    Omitted(OmissionReason),
}

/// What a file's name decides about it.
pub(super) enum NameVerdict {
    Take,
    /// Its content decides.
    Look(FileClassifier, Eligibility),
    /// It is left out for this reason. The flag says whether a user may have expected otherwise.
    Leave(&'static str, bool),
}

/// The rules that a file must pass, whether it was named or found.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub choice: SelectionMode,
    pub endings: Endings,
    /// If there are any, only files that match are taken.
    pub include: PathPatterns,
    pub exclude: PathPatterns,
    pub shard: Option<Shard>,
    pub territories: ConfigFolders<Selection>,
}

impl Selection {
    /// Takes every file that `opaquify.php` would, whatever it holds.
    pub(crate) fn choose_as_opaquify(&mut self) {
        self.choice = SelectionMode::EndingsAlone;
        self.endings = Endings(OPAQUIFY_ENDINGS.map(str::to_owned).into());
    }

    pub(super) fn judge_name(&self, name: &Path) -> NameVerdict {
        if let Some((own, name)) = self.territories.of(name) {
            return own.judge_name(&name);
        }
        let is_listed = self.endings.hold(name);
        let search = FileClassifier::new(name, is_listed);
        match (self.choice, search.by_name()) {
            (SelectionMode::EndingsAlone, _) if !is_listed => NameVerdict::Leave(UNLISTED, false),
            _ if self.excludes(name) => NameVerdict::Leave(EXCLUDED, search.is_likely()),
            (SelectionMode::EndingsAlone, _) => NameVerdict::Take,
            (_, Some(FileClass::Nothing)) => NameVerdict::Leave(NO_TEST, false),
            (SelectionMode::Endings, _) if !is_listed => {
                NameVerdict::Look(search, Eligibility::Omitted(OmissionReason::Ending))
            }
            (_, Some(_)) => NameVerdict::Take,
            (_, None) => NameVerdict::Look(search, Eligibility::Open),
        }
    }

    /// Why the file is left out whatever it holds, if it is.
    pub(crate) fn objection(&self, name: &Path) -> Option<&'static str> {
        match self.judge_name(name) {
            NameVerdict::Take | NameVerdict::Look(_, Eligibility::Open) => None,
            NameVerdict::Look(..) => Some(UNLISTED),
            NameVerdict::Leave(reason, _) => Some(reason),
        }
    }

    fn excludes(&self, name: &Path) -> bool {
        self.exclude.matches(name) || !(self.include.0.is_empty() || self.include.matches(name))
    }

    pub(super) fn excludes_folder(&self, name: &Path) -> bool {
        match self.territories.of(name) {
            Some((own, name)) => own.excludes_folder(&name),
            None => self.exclude.match_all_under(name),
        }
    }

    pub(crate) fn in_shard(&self, name: &Path) -> bool {
        self.shard.is_none_or(|shard| shard.holds(name))
    }
}
