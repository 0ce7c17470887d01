//! Rewrites the checks of a test to fit its new outputs, with the smallest edit.
//!
//! Each check has matched a line of the old output. It is made to match the counterpart of that line
//! and no line before it ([`tracking`], [`walk`]), in the order of the new output ([`order`]). What the
//! calls of FileCheck need is then written into the one file that they share ([`merge`]).

mod additions;
mod draft;
mod habits;
mod inert;
mod merge;
mod negatives;
mod order;
mod patterns;
mod plan;
mod prefixes;
#[cfg(test)]
mod tests;
mod tracking;
mod variables;
mod walk;

use rustc_hash::FxHashSet;

use super::causes::Explainer;
use super::tally::CauseTally;
use super::update_script::UpdateScript;
use super::{Case, Matched, Obstacle};
use crate::checks::{CheckScript, FileCheckOptions, FileCheckVerdict};
use crate::document::{Document, FileKind, Scope};
use crate::syntax::{LineIndex, contains};
use merge::EditMerger;
use negatives::RespelledNots;
pub(super) use plan::CheckEdits;
use plan::NewCheck;
use variables::WantedVariables;
use walk::CheckWalk;

/// A new check may use a value that needs a new check in turn. So many such steps are followed.
const LONGEST_CHAIN_OF_ADDITIONS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct RewriteMode<'a> {
    pub script: &'a UpdateScript,
    /// Those of all the test's calls.
    pub prefixes: &'a [Vec<u8>],
    /// Whether generated checks are to cover all of a function again, and not only to pass.
    pub is_thorough: bool,
    /// Whether a check has to follow its line even where it passes on another.
    pub is_careful: bool,
    /// Whether any call fails. The `-NOT`s of a test that passes get no further spellings.
    pub test_fails: bool,
    /// Whether a check without a counterpart in the original is someone's own work.
    pub keeps_unknown_checks: bool,
}

/// What one call needs. The differences behind its edits go into `tally`.
pub(super) fn plan(
    case: &Case,
    explainer: &Explainer,
    (before, after): (&Matched, &Matched),
    mode: RewriteMode,
    tally: &mut CauseTally,
) -> Result<CheckEdits, Obstacle> {
    let comparison = &explainer.comparison;
    let sources = tracking::sources(before, explainer);
    let steps = tracking::track(&case.versions, explainer, (before, &sources), after, mode);
    let mut chains = order::entries(&steps, comparison, mode)?;
    let strays = order::take_strays(&mut chains);
    let mut added = additions::replacements(&steps, comparison, mode);
    if mode.is_thorough && mode.script.has_filters() {
        added.extend(additions::filtered(&steps, comparison, mode));
    }
    let negatives = RespelledNots::new(case, explainer, (before, after), mode.test_fails);
    // A walk finds the values that lack a variable only at their uses, and so is made again.
    let mut wanted = WantedVariables::default();
    for round in 0.. {
        let defined = wanted.at_definition.iter().filter(|name| !comparison.new.is_argument(name));
        added.extend(
            defined
                .filter_map(|name| name.definition)
                .filter(|&line| mode.script.checks_line(&comparison.new, line)),
        );
        let lines = added.iter().map(|&line| (line, None)).chain(strays.clone()).collect();
        let entries = additions::insert(chains.clone(), &lines, &steps, comparison);
        let mut own = tally.clone();
        let walked = CheckWalk::new(
            explainer,
            &after.script,
            (&steps, &sources, &negatives),
            (mode, &wanted),
            &mut own,
        )
        .run(&entries);
        match walked {
            Ok((plan, more))
                if more != wanted
                    && round < LONGEST_CHAIN_OF_ADDITIONS
                    && plan.edited_lines().next().is_some() =>
            {
                wanted = more
            }
            walked => {
                *tally = own;
                return walked.map(|(plan, _)| CheckEdits { loss: negatives.blind, ..plan });
            }
        }
    }
    unreachable!("the last round returns")
}

/// A test with all plans carried out.
pub(super) struct MendedTest {
    pub text: Vec<u8>,
    /// Those that each call has now.
    pub options: Vec<FileCheckOptions>,
    /// How many checks have gone along with a no-op that the migration has dropped.
    pub dropped_no_ops: usize,
}

/// Each call is given with its new output. With `splits`, a call that needs no edit keeps its checks
/// under a prefix of its own. Otherwise it takes the edits of the others.
pub(super) fn carry_out(
    case: &Case,
    script: &UpdateScript,
    calls: &[(&CheckScript, &CheckEdits)],
    outputs: &[&[u8]],
    splits: bool,
) -> Result<MendedTest, Obstacle> {
    let text = case.versions.present;
    if case.settings.scope == Scope::Ir {
        return Err(Obstacle::anywhere("the configuration's `scope` rules out changes to checks"));
    }
    let has_line_numbers = |output: &&[u8]| {
        ["line: ", "__omp_offloading_", ".c;", ".cpp;"].iter().any(|it| contains(output, it))
    };
    let keeps_lines = case.kind == FileKind::Source && outputs.iter().any(has_line_numbers);
    let merged =
        EditMerger { text, settings: case.settings, script, keeps_lines, calls }.merge(splits)?;
    let mut document = Document::new(text, case.kind, case.settings);
    document.apply(merged.edits);
    // Lines that move change what the compiler prints of them, so there only lit can tell.
    if !contains(text, "@LINE") {
        for ((options, (_, plan)), output) in merged.options.iter().zip(calls).zip(outputs) {
            confirm(&CheckScript::read(document.text(), options), output, plan)?;
        }
    }
    let dropped_no_ops = calls.iter().map(|(_, plan)| plan.dropped_no_ops).sum();
    Ok(MendedTest { text: document.text().to_vec(), options: merged.options, dropped_no_ops })
}

/// Fails unless a mended script passes, with a check on each line that its plan has one on.
fn confirm(script: &CheckScript, output: &[u8], plan: &CheckEdits) -> Result<(), Obstacle> {
    let (run, lines) = (script.run(output), LineIndex::new(output));
    if let Some(failure) = run.failures.first().filter(|_| run.verdict() == FileCheckVerdict::Fails)
    {
        return Err(Obstacle { line: None, ..Obstacle::of_failure(script, failure, output) });
    }
    let matched: FxHashSet<usize> =
        run.matches.iter().map(|it| lines.line_of(it.found.span.start)).collect();
    match plan.lines.iter().all(|line| matched.contains(line)) {
        true => Ok(()),
        false => {
            Err(Obstacle::anywhere("the mended checks would pass on other lines than their own"))
        }
    }
}
