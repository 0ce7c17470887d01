//! Rewrites the checks of a test to fit its new outputs, with the smallest edit.
//!
//! Each check has matched a line of the old output. It is made to match the counterpart of that line
//! and no line before it ([`steps`], [`walk`]), in the order of the new output ([`order`]). What the
//! calls of FileCheck need is then written into the one file that they share ([`merge`]).

mod alignment;
mod merge;
mod order;
mod patterns;
mod plan;
mod steps;
mod variables;
mod walk;

use rustc_hash::FxHashSet;

use super::causes::Explainer;
use super::tally::Tally;
use super::{Case, Obstacle};
use crate::checks::{Check, Script, Suffix, Verdict};
use crate::document::{Document, FileKind, Scope};
use crate::syntax::{LineIndex, contains};
use merge::Merger;
use plan::NewCheck;
pub(super) use plan::Plan;
pub(super) use steps::Matched;
use walk::Walk;

#[derive(Clone, Copy)]
pub(super) struct Mode {
    /// Whether a script wrote the checks, so that new ones are written as it would.
    pub is_generated: bool,
    /// Whether a function's checks are to cover all of it again, and not only to pass.
    pub is_thorough: bool,
    /// Whether a check without a counterpart in the original is someone's own work.
    pub keeps_unknown_checks: bool,
}

/// What one call needs. The differences behind its edits go into `tally`.
pub(super) fn plan(
    case: &Case,
    explainer: &Explainer,
    (before, after): (&Matched, &Matched),
    mode: Mode,
    tally: &mut Tally,
) -> Result<Plan, Obstacle> {
    let sources = steps::sources(before, explainer);
    let steps = steps::steps(&case.versions, explainer, (before, &sources), after);
    let entries = order::entries(&steps, &explainer.comparison, mode)?;
    Walk::new(explainer, (&before.script, &after.script), (&steps, &sources), mode, tally)
        .run(&entries)
}

/// The test with all plans carried out. Each call is given with its new output.
pub(super) fn carry_out(
    case: &Case,
    mode: Mode,
    calls: &[(&Script, &Plan)],
    outputs: &[&[u8]],
) -> Result<Vec<u8>, Obstacle> {
    let text = case.versions.present;
    if case.settings.scope == Scope::Ir {
        return Err(Obstacle::anywhere("the configuration's `scope` rules out changes to checks"));
    }
    let has_line_numbers = |output: &&[u8]| {
        ["line: ", "__omp_offloading_", ".c;", ".cpp;"].iter().any(|it| contains(output, it))
    };
    let keeps_lines =
        case.kind == FileKind::Source && !mode.is_generated && outputs.iter().any(has_line_numbers);
    let merger = Merger { text, settings: case.settings, mode, keeps_lines, calls };
    let attempt = |splits: bool| {
        let merged = merger.merge(splits)?;
        let mut document = Document::new(text, case.kind, case.settings);
        document.apply(merged.edits);
        let mended = document.text().to_vec();
        for ((options, (present, plan)), output) in merged.options.iter().zip(calls).zip(outputs) {
            let script = Script::read(&mended, options);
            if let Some((not, _)) =
                bans(present).zip(bans(&script)).find(|(old, new)| old.1 != new.1)
            {
                return Err(Obstacle::at(not.0, "this `-NOT` uses a variable whose line is gone"));
            }
            // Lines that move change what the compiler prints of them, so there only lit can tell.
            if !contains(text, "@LINE") {
                confirm(&script, output, plan)?;
            }
        }
        Ok(mended)
    };
    attempt(false).or_else(|_: Obstacle| attempt(true))
}

/// The negative checks that no moved line has a bearing on, each with its pattern.
fn bans<'a>(script: &'a Script) -> impl Iterator<Item = (&'a Check<'a>, &'a [u8])> {
    let nots = script.checks.iter().filter(|check| check.directive.suffix == Suffix::Not);
    let patterns = nots.map(|check| (check, &check.text[check.directive.pattern]));
    patterns.filter(|(_, pattern)| !contains(pattern, "@LINE"))
}

/// Fails unless a mended script passes, with a check on each line that its plan has one on.
fn confirm(script: &Script, output: &[u8], plan: &Plan) -> Result<(), Obstacle> {
    let (run, lines) = (script.run(output), LineIndex::new(output));
    if let Some(failure) = run.failures.first().filter(|_| run.verdict() == Verdict::Fails) {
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
