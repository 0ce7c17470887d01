//! The features by which a lit configuration tells its tests the release of LLVM.

use std::ops::Range;

use super::ReleaseSet;
use crate::testfile::Settings;

/// How a suite spells "this release or a later one", with `{}` for the release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FeatureSpelling(String);

impl Default for FeatureSpelling {
    fn default() -> Self {
        Self("llvm-{}-plus".to_owned())
    }
}

impl FeatureSpelling {
    /// The spelling that `release-feature` gives, if it is set.
    pub fn configured(settings: &Settings) -> Option<Self> {
        settings.release_feature.clone().map(Self)
    }

    /// The spelling of `feature`, if that means some release and all later ones.
    pub fn of(feature: &str, settings: &Settings) -> Option<Self> {
        if let Some(own) = Self::configured(settings).filter(|it| it.release(feature).is_some()) {
            return Some(own);
        }
        let (releases, digits) = common_feature(feature)?;
        let is_lower_bound = releases == ReleaseSet::since(feature[digits.clone()].parse().ok()?);
        is_lower_bound
            .then(|| Self(format!("{}{{}}{}", &feature[..digits.start], &feature[digits.end..])))
    }

    /// The feature that `release` and all later ones have.
    pub fn since(&self, release: u32) -> String {
        self.0.replacen("{}", &release.to_string(), 1)
    }

    fn release(&self, feature: &str) -> Option<u32> {
        let (start, end) = self.0.split_once("{}")?;
        feature.strip_prefix(start)?.strip_suffix(end)?.parse().ok()
    }
}

/// The releases that have `feature`. None if it is about something else.
pub(crate) fn releases_with(feature: &str, settings: &Settings) -> Option<ReleaseSet> {
    match FeatureSpelling::configured(settings).and_then(|it| it.release(feature)) {
        Some(release) => Some(ReleaseSet::since(release)),
        None => Some(common_feature(feature)?.0),
    }
}

/// Reads a feature such as `llvm-22-plus`, `LLVM_17_0+` or `atleast_llvm1900`. Returns its releases,
/// and where it has the digits of the major release.
fn common_feature(feature: &str) -> Option<(ReleaseSet, Range<usize>)> {
    let start = feature.find(|it: char| it.is_ascii_digit())?;
    let length = feature[start..].bytes().take_while(u8::is_ascii_digit).count();
    // LDC writes two digits for the minor release: 309 is 3.9, and 1900 is 19.0.
    let digits = start..start + if length > 2 { length - 2 } else { length };
    let release: u32 = feature[digits.clone()].parse().ok().filter(|&it| it < 60)?;
    let is_word = |it: &char| it.is_ascii_alphabetic() || *it == '+';
    let words = feature.chars().filter(is_word).collect::<String>().to_ascii_lowercase();
    let (before, after) = words.split_once("llvm")?;
    let releases = match [before, after].concat().replace("version", "").as_str() {
        "+" | "plus" | "atleast" | "min" | "ge" | "gte" | "since" | "orgreater" | "ornewer"
        | "orlater" | "orhigher" | "orabove" | "andlater" | "andnewer" | "andabove" | "andup" => {
            ReleaseSet::since(release)
        }
        "gt" | "after" => ReleaseSet::since(release + 1),
        "minus" | "atmost" | "max" | "le" | "lte" | "orolder" | "orless" | "orearlier"
        | "orlower" | "orbelow" | "andolder" | "andearlier" | "andbelow" => {
            ReleaseSet::before(release + 1)
        }
        "lt" | "pre" | "before" | "below" => ReleaseSet::before(release),
        "" => ReleaseSet::only(release),
        _ => return None,
    };
    Some((releases, digits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_spellings_are_read_and_written() {
        let settings = Settings { release_feature: Some("acme{}up".into()), ..Settings::default() };
        for (feature, first, later) in [
            ("llvm-17-plus", 17, "llvm-22-plus"),
            ("LLVM_17_0+", 17, "LLVM_22_0+"),
            ("atleast_llvm1900", 19, "atleast_llvm2200"),
            ("llvm_12_or_greater", 12, "llvm_22_or_greater"),
            ("acme20up", 20, "acme22up"),
        ] {
            assert_eq!(releases_with(feature, &settings), Some(ReleaseSet::since(first)));
            assert_eq!(FeatureSpelling::of(feature, &settings).unwrap().since(22), later);
        }
        for feature in ["llvm-15-or-older", "atmost_llvm1509", "pre-llvm-16"] {
            assert_eq!(releases_with(feature, &settings), Some(ReleaseSet::before(16)));
            assert_eq!(FeatureSpelling::of(feature, &settings), None);
        }
        for feature in ["llvm-64-bits", "llvm-spirv", "x86_64-linux", "llvm-i386", "dg2-plus"] {
            assert_eq!(releases_with(feature, &settings), None, "{feature}");
        }
    }
}
