//! The releases of LLVM that `--to`, `--from` and `--keep-working-on` name.

use anyhow::{bail, ensure};

use crate::pipeline::{Recipe, Settings};

/// A release is supported if there is a built-in recipe of this name and its number.
const PREFIX: &str = "llvm-";

/// `3.7` and `15.0.6` count as 3 and 15.
pub(crate) fn major_release(text: &str) -> Result<u32, &'static str> {
    let numbers: Option<Vec<u32>> = text.split('.').map(|number| number.parse().ok()).collect();
    numbers.map(|numbers| numbers[0]).ok_or("expected a release of LLVM, such as 16")
}

/// The name of the recipe that `--to` means.
pub(crate) fn recipe_of_release(release: &str) -> anyhow::Result<String> {
    Ok(format!("{PREFIX}{}", supported("--to", release)?))
}

/// Fails unless the releases in `settings` make sense beside the recipe's own.
pub(super) fn check(target: Option<u32>, settings: &Settings) -> anyhow::Result<()> {
    if let Some(release) = settings.keep_working_on {
        supported("--keep-working-on", &release.to_string())?;
    }
    for (flag, release) in
        [("--from", settings.from), ("--keep-working-on", settings.keep_working_on)]
    {
        if let Some((release, target)) = release.zip(target) {
            ensure!(release <= target, "{flag} {release} is newer than --to {target}");
        }
    }
    if let Some(feature) = &settings.release_feature {
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-+=._".contains(it);
        ensure!(
            feature.contains("{}") && feature.replacen("{}", "", 1).chars().all(is_in_name),
            "release-feature = \"{feature}\" is no feature of lit with `{{}}` for the release, such as \"llvm-{{}}-plus\""
        );
    }
    Ok(())
}

fn supported(flag: &str, release: &str) -> anyhow::Result<u32> {
    let releases: Vec<u32> = Recipe::built_in().filter_map(Recipe::release_of).collect();
    match (major_release(release), releases.iter().min().zip(releases.iter().max())) {
        (Ok(number), _) if releases.contains(&number) => Ok(number),
        (_, Some((first, last))) => {
            bail!("{flag} {release}: the supported releases are {first} to {last}")
        }
        (_, None) => bail!("{flag} {release}: this build has no recipe for a release"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_cannot_come_from_a_release_after_the_target() {
        let from = |release| Settings { from: major_release(release).ok(), ..Settings::default() };
        assert!(check(Some(16), &from("3.7")).is_ok() && check(Some(16), &from("16")).is_ok());
        let error = check(Some(16), &from("17.0.6")).unwrap_err();
        assert_eq!(error.to_string(), "--from 17 is newer than --to 16");
    }
}
