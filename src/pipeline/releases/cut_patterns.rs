//! Cuts the old spellings out of patterns that accept several.

use std::ops::Range;
use std::sync::LazyLock;

use super::cut_conditions::delete_comment;
use super::forms::{either, forms};
use super::{NotedChoice, UpgradedText, changed};
use crate::document::{Document, Scope};
use crate::passes::Registry;
use crate::pipeline::{Migration, PassOptions, Recipe, Settings};
use crate::syntax::{Edits, Hole, Span, holes};
use crate::testfile::ReleaseSet;

/// The most regexes of one check that are tried in all their combinations.
const MOST_TOGETHER: usize = 6;
const MOST_TRIALS: usize = 160;

/// The upgrade to each release, from the latest.
static UPGRADES: LazyLock<Vec<(u32, Migration)>> = LazyLock::new(|| {
    let upgrade = |name: &str| {
        let release = Recipe::release_of(name)?;
        let recipe = Recipe::load(&Registry::builtin(), name).expect("a test loads every recipe");
        Some((release, Migration::new(&recipe, Settings::default(), &PassOptions::default())))
    };
    let mut all: Vec<_> = Recipe::built_in().filter_map(upgrade).collect();
    all.sort_by_key(|(release, _)| std::cmp::Reverse(*release));
    all
});

/// A regex with several forms.
struct RegexChoice {
    span: Span,
    forms: Vec<Vec<u8>>,
    is_old: Vec<bool>,
}

/// A check in which some neighbouring regexes are each replaced by one of their forms.
struct PickedForms {
    run: Range<usize>,
    picks: Vec<usize>,
    pattern: Vec<u8>,
}

/// A check that has regexes with several forms.
struct CheckWithChoices {
    pattern: Span,
    choices: Vec<RegexChoice>,
    trials: Vec<PickedForms>,
}

/// Cuts the spellings that no release from `oldest` on prints.
pub(super) fn cut(document: &mut Document, oldest: u32) {
    if document.holds("|") || document.holds("?") {
        cut_noted(document, ReleaseSet::since(oldest));
        cut_respelled(document, oldest);
    }
}

/// Cuts the regexes of which a comment says which release prints which form.
fn cut_noted(document: &mut Document, kept: ReleaseSet) {
    let (text, mut edits) = (document.text(), Edits::new());
    let (noted, mut notes) = (NotedChoice::find_all(text), Vec::new());
    if noted.is_empty() {
        return;
    }
    let (all, mut patterns) = (document.checks_with_assembly(), Vec::new());
    for (span, choice) in noted {
        let left = choice.within(kept);
        patterns.push((choice.pattern(), left.pattern()));
        match left.note().filter(|note| !notes.contains(note)) {
            Some(note) => {
                edits.replace(span, &note);
                notes.push(note);
            }
            None => delete_comment(text, span, &mut edits),
        }
    }
    let editable = all.directives.iter().filter(|it| !all.prefixes[it.prefix].is_frozen);
    for hole in editable.flat_map(|directive| holes(text, directive.pattern)) {
        if let Some((_, left)) = patterns.iter().find(|(regex, _)| *regex == text[hole.span]) {
            edits.replace(hole.span, left);
        }
    }
    document.restructure(edits);
}

/// Cuts each form that an upgrade turns into another form of the same regex.
fn cut_respelled(document: &mut Document, oldest: u32) {
    let (text, all) = (document.text(), document.checks_with_assembly());
    let editable = all
        .directives
        .iter()
        .filter(|it| !it.literal && !it.is_fragment() && !all.prefixes[it.prefix].is_frozen);
    let mut checks: Vec<_> =
        editable.filter_map(|it| CheckWithChoices::read(text, it.pattern)).collect();
    // Where two forms are both old, an earlier release tells which came first.
    for (_, upgrade) in UPGRADES.iter().filter(|(release, _)| *release <= oldest) {
        let results = try_all(document, upgrade, &checks);
        let undecided =
            checks.iter_mut().zip(&results).map(|(check, results)| check.mark_old_forms(results));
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
    checks: &[CheckWithChoices],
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
        let upgraded = UpgradedText::new(upgrade.run_once(&copy, document.kind(), &settings));
        for (place, results) in places {
            results.push(upgraded.within(place).map(|changes| changed(&copy, place, &changes)));
        }
    }
    results
}

impl CheckWithChoices {
    fn read(text: &[u8], pattern: Span) -> Option<Self> {
        let regexes = holes(text, pattern).filter(|hole| text[hole.span.start] == b'{');
        let choice = |hole: Hole| {
            let forms = forms(&text[hole.regex?]).filter(|forms| forms.len() > 1)?;
            Some(RegexChoice { span: hole.span, is_old: vec![false; forms.len()], forms })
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
                trials.push(PickedForms {
                    run: run.clone(),
                    pattern: changed(text, pattern, &forms),
                    picks,
                });
            }
        }
        trials.truncate(MOST_TRIALS);
        (count > 0).then_some(Self { pattern, choices, trials })
    }

    /// Marks the forms that the upgrade has turned into others. Returns whether it has turned two
    /// trials into the same third text, so that only an earlier upgrade can tell which is older.
    fn mark_old_forms(&mut self, results: &[Option<Vec<u8>>]) -> bool {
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
