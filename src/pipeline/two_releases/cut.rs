//! Cuts the old spellings out of patterns that accept several.

use std::ops::Range;
use std::sync::LazyLock;

use super::forms::{either, forms};
use super::{Upgraded, changed};
use crate::document::{Document, Scope};
use crate::passes::{Options, Pass, PassOption, Registry};
use crate::pipeline::{Migration, PassOptions, Recipe, Settings};
use crate::syntax::{Edits, Hole, Span, holes};

pub(super) const PASS: Pass = Pass::new(
    "accept-only-new",
    "Cuts checks that match an old and a new spelling down to the new one.",
    run,
)
.details(
    "For a suite that has dropped an old release. It undoes the patterns of `--keep-working-on`, and those that \
     people wrote. A choice in a regex goes only if an upgrade turns it into another choice of the same regex, so \
     `{{i32|i64}}` stays.",
)
.example("; RUN: opt -S %s | FileCheck %s\n; CHECK: @f({{i32|i64}} %n, ptr {{nocapture|captures\\(none\\)}} %p)\n")
.options(&[PassOption::new("release", "0", "The oldest release that must still match. With 0, it is the latest.")])
.respells();

/// The most regexes of one check that are tried in all their combinations.
const MOST_TOGETHER: usize = 6;
const MOST_TRIALS: usize = 160;

/// The upgrade to each release, from the latest.
static UPGRADES: LazyLock<Vec<(i64, Migration)>> = LazyLock::new(|| {
    let upgrade = |name: &str| {
        let release = i64::from(Recipe::release_of(name)?);
        let recipe = Recipe::load(&Registry::builtin(), name).expect("a test loads every recipe");
        Some((release, Migration::new(&recipe, Settings::default(), &PassOptions::default())))
    };
    let mut all: Vec<_> = Recipe::built_in().filter_map(upgrade).collect();
    all.sort_by_key(|(release, _)| -release);
    all
});

/// A regex with several forms.
struct Choice {
    span: Span,
    forms: Vec<Vec<u8>>,
    is_old: Vec<bool>,
}

/// A check in which a run of its choices has one form each.
struct Trial {
    run: Range<usize>,
    picks: Vec<usize>,
    pattern: Vec<u8>,
}

struct Check {
    pattern: Span,
    choices: Vec<Choice>,
    trials: Vec<Trial>,
}

fn run(document: &mut Document, options: &Options) {
    if !document.edits_checks() || !(document.holds("|") || document.holds("?")) {
        return;
    }
    let (text, all) = (document.text(), document.checks_with_assembly());
    let editable = all
        .directives
        .iter()
        .filter(|it| !it.literal && !it.is_fragment() && !all.prefixes[it.prefix].is_frozen);
    let mut checks: Vec<_> = editable.filter_map(|it| Check::read(text, it.pattern)).collect();
    let limit = options.integer("release");
    // Where two forms are both old, an earlier release tells which came first.
    for (_, upgrade) in UPGRADES.iter().filter(|(release, _)| limit == 0 || *release <= limit) {
        let results = try_all(document, upgrade, &checks);
        let undecided =
            checks.iter_mut().zip(&results).map(|(check, results)| check.judge(results));
        if undecided.filter(|&is_undecided| is_undecided).count() == 0 {
            break;
        }
    }
    let mut edits = Edits::new();
    for choice in checks.iter().flat_map(|check| &check.choices) {
        let kept = choice.forms.iter().zip(&choice.is_old).filter(|(_, is_old)| !**is_old);
        let kept: Vec<_> = kept.map(|(form, _)| &form[..]).collect();
        if (1..choice.forms.len()).contains(&kept.len()) {
            edits.replace(choice.span, either(&kept));
        }
    }
    document.apply(edits);
}

/// What `upgrade` makes of each trial of each check. One copy of the file holds one trial of every check.
fn try_all(
    document: &Document,
    upgrade: &Migration,
    checks: &[Check],
) -> Vec<Vec<Option<Vec<u8>>>> {
    let given = document.settings().clone();
    let settings = Settings { scope: Scope::Checks, from: None, keep_working_on: None, ..given };
    let (text, mut results) = (document.text(), vec![Vec::new(); checks.len()]);
    for round in 0..checks.iter().map(|check| check.trials.len()).max().unwrap_or(0) {
        let (mut copy, mut copied, mut places) = (Vec::new(), 0, Vec::new());
        for (check, results) in checks.iter().zip(&mut results) {
            let Some(trial) = check.trials.get(round) else { continue };
            copy.extend(&text[copied..check.pattern.start]);
            places.push((Span::new(copy.len(), copy.len() + trial.pattern.len()), results));
            copy.extend(&trial.pattern);
            copied = check.pattern.end;
        }
        copy.extend(&text[copied..]);
        let upgraded = Upgraded::new(upgrade.run_once(&copy, document.kind(), &settings));
        for (place, results) in places {
            results.push(upgraded.within(place).map(|changes| changed(&copy, place, &changes)));
        }
    }
    results
}

impl Check {
    fn read(text: &[u8], pattern: Span) -> Option<Self> {
        let regexes = holes(text, pattern).filter(|hole| text[hole.span.start] == b'{');
        let choice = |hole: Hole| {
            let forms = forms(&text[hole.regex?]).filter(|forms| forms.len() > 1)?;
            Some(Choice { span: hole.span, is_old: vec![false; forms.len()], forms })
        };
        let choices: Vec<_> = regexes.filter_map(choice).collect();
        // One change may show in two neighbouring regexes or, as for a debug record, in all.
        let count = choices.len();
        let runs = (1..=2).flat_map(|length| (length..=count).map(move |end| end - length..end));
        let mut trials = Vec::new();
        for run in runs.chain((3..=MOST_TOGETHER).contains(&count).then_some(0..count)) {
            let combinations =
                choices[run.clone()].iter().fold(vec![Vec::new()], |starts, choice| {
                    let longer = |start: Vec<usize>| {
                        (0..choice.forms.len()).map(move |pick| [&start[..], &[pick]].concat())
                    };
                    starts.into_iter().flat_map(longer).take(MOST_TRIALS).collect()
                });
            for picks in combinations {
                let forms: Vec<_> = choices[run.clone()]
                    .iter()
                    .zip(&picks)
                    .map(|(it, &pick)| (it.span, &it.forms[pick][..]))
                    .collect();
                trials.push(Trial {
                    run: run.clone(),
                    pattern: changed(text, pattern, &forms),
                    picks,
                });
            }
        }
        trials.truncate(MOST_TRIALS);
        (count > 0).then_some(Self { pattern, choices, trials })
    }

    /// Marks the forms that became others. Returns whether two trials became the same third text.
    fn judge(&mut self, results: &[Option<Vec<u8>>]) -> bool {
        let mut is_undecided = false;
        let tried = || {
            self.trials
                .iter()
                .zip(results)
                .filter_map(|(trial, result)| Some((trial, result.as_ref()?)))
        };
        for (old, result) in tried().filter(|(trial, result)| trial.pattern != **result) {
            let mut alike = tried()
                .filter(|(it, other)| {
                    it.run == old.run && it.pattern != old.pattern && *other == result
                })
                .peekable();
            let has_alike = alike.peek().is_some();
            let Some((new, _)) = alike.find(|(it, _)| it.pattern == *result) else {
                is_undecided |= has_alike;
                continue;
            };
            for (choice, (old, new)) in
                self.choices[old.run.clone()].iter_mut().zip(old.picks.iter().zip(&new.picks))
            {
                choice.is_old[*old] |= old != new;
            }
        }
        is_undecided
    }
}
