//! What each release of `opt` and `llc` knows, from `migrations/tables`.

use crate::passes::upgrade::derived::{FLAGS, NEW_FLAGS};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Where a pass stands in a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum PassLevel {
    Module,
    Cgscc,
    Function,
    Loop,
    LoopMssa,
    Alias,
}

/// A row of `legacy-passes.toml`, whose header says what the fields mean.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LegacyPass {
    pub level: Option<PassLevel>,
    pub name: Option<String>,
    pub printer: Option<String>,
    pub pins: bool,
    pub gone: Option<u32>,
    pub advice: Option<String>,
}

#[derive(Deserialize)]
struct ToolOptions {
    current: String,
    removed: BTreeMap<String, String>,
}

static LEGACY_PASSES: LazyLock<FxHashMap<String, LegacyPass>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../migrations/tables/legacy-passes.toml"))
        .expect("a test reads the table")
});

/// The first release without an option, and a new option with a name much like it.
type FlagRemoval = (u32, &'static str);

static TOOL_OPTIONS: LazyLock<ToolOptions> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../migrations/tables/tool-options.toml"))
        .expect("a test reads the table")
});

static OPTIONS: LazyLock<FxHashMap<&[u8], Option<FlagRemoval>>> = LazyLock::new(|| {
    let current = TOOL_OPTIONS.current.split_ascii_whitespace();
    let mut options: FxHashMap<_, _> = current.map(|name| (name.as_bytes(), None)).collect();
    // A flag may go and come back, so the latest release decides.
    let removed =
        FLAGS.read("", ..).into_iter().map(|row| (row, Some((row.release, row.fields[1]))));
    let mut rows: Vec<_> =
        NEW_FLAGS.read("", ..).into_iter().map(|row| (row, None)).chain(removed).collect();
    rows.sort_by_key(|(row, _)| row.release);
    options.extend(rows.into_iter().map(|(row, removal)| (row.fields[0].as_bytes(), removal)));
    for (release, names) in &TOOL_OPTIONS.removed {
        let removal = release.parse().ok().map(|release| (release, ""));
        options.extend(names.split_ascii_whitespace().map(|name| (name.as_bytes(), removal)));
    }
    options
});

pub(super) fn legacy_pass(flag: &[u8]) -> Option<&'static LegacyPass> {
    LEGACY_PASSES.get(str::from_utf8(flag).ok()?)
}

/// Whether some release has an option of this name.
pub(super) fn is_option(flag: &[u8]) -> bool {
    OPTIONS.contains_key(flag)
}

pub(super) fn option_removed_in(flag: &[u8]) -> Option<FlagRemoval> {
    *OPTIONS.get(flag)?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flag_is_both_a_pass_and_an_option() {
        assert_eq!(legacy_pass(b"licm").unwrap().level, Some(PassLevel::LoopMssa));
        assert_eq!(option_removed_in(b"enable-unsafe-fp-math"), Some((22, "")));
        assert_eq!(LEGACY_PASSES.keys().find(|flag| is_option(flag.as_bytes())), None);
    }
}
