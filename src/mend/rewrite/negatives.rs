//! The `-NOT`s of one call, as they have to be spelled for its new output.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::checks::ScriptCheck;
use crate::mend::causes::Explainer;
use crate::mend::{Case, Matched, Obstacle, negative, shortened};
use crate::syntax::is_name_byte;

#[derive(Default)]
pub(super) struct RespelledNots {
    /// The new patterns, by the lines of their checks.
    pub patterns: FxHashMap<usize, Vec<u8>>,
    /// The first that has gone blind, and that no edit can help.
    pub blind: Option<Obstacle>,
}

impl RespelledNots {
    /// Without `widens`, a pattern follows new names only, and gets no alternatives.
    pub fn new(
        case: &Case,
        explainer: &Explainer,
        (before, after): (&Matched, &Matched),
        widens: bool,
    ) -> Self {
        let comparison = &explainer.comparison;
        let mut watched = std::collections::BTreeMap::<usize, Range<usize>>::new();
        for &(check, stretch) in &before.run.watched {
            let [first, last] =
                [stretch.start, stretch.end].map(|it| comparison.printed_line_of(it));
            watched.entry(check).or_insert(first..first).end = last + 1;
        }
        let mut all = Self::default();
        for (index, lines) in watched {
            let Some(check) = case.versions.present_check(&before.script, index, &after.script)
            else {
                continue;
            };
            // The migration renumbers the values that it knows of, also in a `-NOT`.
            if names(check) != names(&before.script.checks[index]) {
                continue;
            }
            let written = &check.text[check.directive.pattern];
            let holes = |pattern: &[u8]| pattern.find_iter("{{").count();
            let blind = match (
                negative::follow(explainer, lines, check, check.style(after.script.options.style)),
                check.line,
            ) {
                (Ok(None), _) => continue,
                (Err(_), _) if !widens => continue,
                (Ok(Some(pattern)), _) if !widens && holes(&pattern) > holes(written) => continue,
                (Ok(Some(pattern)), Some(line)) => {
                    all.patterns.insert(line, pattern);
                    continue;
                }
                (Ok(Some(pattern)), None) => {
                    format!(
                        "`--implicit-check-not` would have to forbid `{}` now",
                        shortened(&pattern)
                    )
                }
                (Err(reason), _) => reason,
            };
            all.blind.get_or_insert(Obstacle::at(check, blind));
        }
        all
    }
}

/// The values that a pattern names.
fn names<'a>(check: &ScriptCheck<'a>) -> Vec<&'a [u8]> {
    let name =
        |rest: &'a [u8]| &rest[..rest.iter().take_while(|&&byte| is_name_byte(byte)).count()];
    check.text[check.directive.pattern].split_str("%").skip(1).map(name).collect()
}
