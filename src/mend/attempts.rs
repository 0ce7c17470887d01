//! Proposes mended checks, puts them through the gate, and tries again with more care if they fail it.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::causes::Explainer;
use super::difference::Difference;
use super::gate::{self, MendedCall};
use super::rewrite::{self, CheckEdits, MendedTest, RewriteMode};
use super::tally::CauseTally;
use super::update_script::UpdateScript;
use super::{Case, Matched, Obstacle, Pair, filecheck_calls, first_difference};
use crate::checks::{CheckScript, FileCheckVerdict, Reason};

/// The mended test, its first edited line, and what the gate says that it loses.
type GatedProposal = (Vec<u8>, usize, Option<Obstacle>);

/// One call of FileCheck on the test's own checks.
pub(super) struct ComparedCall<'a> {
    pub pair: &'a Pair,
    pub before: &'a Matched<'a>,
    pub after: &'a Matched<'a>,
    /// Whether its checks fail, or pass on other lines than they did.
    pub needs_a_look: bool,
    /// Most calls of most tests never need their outputs compared.
    pub explainer: LazyCell<Explainer<'a>, Box<dyn FnOnce() -> Explainer<'a> + 'a>>,
}

/// One try at mending a test.
pub(super) struct MendingAttempt {
    /// The mended test and its first edited line. Nothing, if every check holds as it is.
    pub mended: Result<Option<(Vec<u8>, usize)>, Obstacle>,
    /// What the gate holds against it.
    pub loss: Option<Obstacle>,
    pub tally: CauseTally,
    pub difference: Difference,
    pub is_generated: bool,
}

impl MendingAttempt {
    /// A good proposal is better than one that loses something, and that is better than none.
    fn merit(&self) -> u8 {
        u8::from(self.mended.is_ok()) + u8::from(self.is_good())
    }

    fn is_good(&self) -> bool {
        self.mended.is_ok() && self.loss.is_none()
    }
}

pub(super) struct Mender<'a, 'b> {
    case: &'a Case<'a>,
    calls: &'a [ComparedCall<'b>],
    script: UpdateScript,
    prefixes: Vec<Vec<u8>>,
}

impl<'a, 'b> Mender<'a, 'b> {
    pub fn new(case: &'a Case<'a>, calls: &'a [ComparedCall<'b>]) -> Self {
        let written = filecheck_calls(case.versions.present, case.settings);
        let options =
            written.iter().map(|(_, it)| it).chain(calls.iter().map(|it| it.after.script.options));
        let prefixes: BTreeSet<&[u8]> = options.flat_map(|options| options.prefixes()).collect();
        let prefixes = prefixes.into_iter().map(Vec::from).collect();
        Self {
            case,
            calls,
            script: UpdateScript::of(case.versions.present, case.settings),
            prefixes,
        }
    }

    pub fn best_attempt(&self) -> MendingAttempt {
        let smallest = RewriteMode {
            script: &self.script,
            prefixes: &self.prefixes,
            is_thorough: false,
            is_careful: false,
            test_fails: self
                .calls
                .iter()
                .any(|it| it.after.run.verdict() == FileCheckVerdict::Fails),
            keeps_unknown_checks: self.case.versions.is_edited_by_hand,
        };
        let mut best = self.with_care_if_needed(smallest);
        let has_generated = self
            .calls
            .iter()
            .flat_map(|it| &it.after.script.checks)
            .any(|it| self.script.wrote(it));
        if has_generated && (best.tally.is_unexplained || !best.is_good()) {
            // The causes remain those of the smallest edit, since a script's further lines are no difference.
            let thorough = self.with_care_if_needed(RewriteMode { is_thorough: true, ..smallest });
            if thorough.merit() >= best.merit() && thorough.mended.is_ok() {
                best.tally.is_unexplained = true;
                if !best.is_good() {
                    best.tally.by_function = thorough.tally.by_function.clone();
                }
                best =
                    MendingAttempt { tally: best.tally, difference: best.difference, ..thorough };
            }
        }
        best
    }

    fn with_care_if_needed(&self, mode: RewriteMode) -> MendingAttempt {
        let first = self.attempt(mode);
        if first.is_good() {
            return first;
        }
        let second = self.attempt(RewriteMode { is_careful: true, ..mode });
        if second.merit() > first.merit() { second } else { first }
    }

    fn attempt(&self, mode: RewriteMode) -> MendingAttempt {
        let (mut tally, mut difference) = (CauseTally::default(), Difference::default());
        // Every call is walked, so that the causes are complete even where one call cannot be mended.
        let plans: Vec<_> = self
            .calls
            .iter()
            .map(|call| self.plan(call, mode, &mut tally, &mut difference))
            .collect();
        let is_generated = self.are_generated(&plans);
        let proposed = plans
            .into_iter()
            .collect::<Result<Vec<CheckEdits>, _>>()
            .and_then(|plans| self.propose(&plans));
        let (mended, loss) = match proposed {
            Ok(Some((text, line, loss))) => (Ok(Some((text, line))), loss),
            other => (other.map(|_| None), None),
        };
        MendingAttempt { mended, loss, tally, difference, is_generated }
    }

    fn plan(
        &self,
        call: &ComparedCall,
        mode: RewriteMode,
        tally: &mut CauseTally,
        difference: &mut Difference,
    ) -> Result<CheckEdits, Obstacle> {
        if !call.needs_a_look {
            return Ok(CheckEdits::default());
        }
        let explainer = &*call.explainer;
        let plan = match unreadable(call) {
            Some(obstacle) => Err(obstacle),
            None => rewrite::plan(self.case, explainer, (call.before, call.after), mode, tally),
        };
        let mut lines = std::mem::take(&mut tally.lines);
        if let Some(failure) = call.after.run.failures.first().filter(|_| lines.is_empty()) {
            let near = match failure.reason {
                Reason::Forbidden(span) => span.start,
                _ => failure.searched.start,
            };
            let comparison = &explainer.comparison;
            let origin =
                (0..=comparison.new.line_of(near)).rev().find_map(|it| comparison.origin(it));
            if plan.is_err() || matches!(failure.reason, Reason::Forbidden(_)) {
                lines = first_difference(explainer, origin.unwrap_or_default());
            }
        }
        difference.add(explainer, &lines);
        plan
    }

    /// Whether the script has written each check that fails or is edited.
    fn are_generated(&self, plans: &[Result<CheckEdits, Obstacle>]) -> bool {
        let mut stale = self.calls.iter().zip(plans).flat_map(|(call, plan)| {
            let checks = &call.after.script.checks;
            let edited: BTreeSet<usize> = plan.iter().flat_map(CheckEdits::edited_lines).collect();
            let failing = call.after.run.failures.iter().filter_map(|it| Some(&checks[it.check?]));
            failing.chain(
                checks.iter().filter(move |it| it.line.is_some_and(|line| edited.contains(&line))),
            )
        });
        stale.next().is_some_and(|first| self.script.wrote(first))
            && stale.all(|it| self.script.wrote(it))
    }

    fn propose(&self, plans: &[CheckEdits]) -> Result<Option<GatedProposal>, Obstacle> {
        let outputs: Vec<&[u8]> = self.calls.iter().map(|call| &call.pair.inputs[1][..]).collect();
        let Some(first) = plans.iter().flat_map(CheckEdits::edited_lines).min() else {
            let failing =
                self.calls.iter().zip(&outputs).find_map(|(ComparedCall { after, .. }, output)| {
                    Some(Obstacle::of_failure(&after.script, after.run.failures.first()?, output))
                });
            return failing
                .or_else(|| plans.iter().find_map(|plan| plan.loss.clone()))
                .map_or(Ok(None), Err);
        };
        let calls: Vec<_> = self.calls.iter().map(|call| &call.after.script).zip(plans).collect();
        let judged = |splits: bool| {
            let mended = rewrite::carry_out(self.case, &self.script, &calls, &outputs, splits)?;
            let loss =
                plans.iter().find_map(|plan| plan.loss.clone()).or_else(|| self.loss(&mended));
            Ok(Some((mended.text, first, loss)))
        };
        match judged(false) {
            good @ Ok(Some((_, _, None))) => good,
            shared if calls.len() == 1 => shared,
            shared => judged(true).or_else(|obstacle| shared.map_err(|_| obstacle)),
        }
    }

    fn loss(&self, test: &MendedTest) -> Option<Obstacle> {
        let mended = self.calls.iter().zip(&test.options);
        let mended: Vec<Matched> = mended
            .map(|(call, options)| Matched::new(&test.text, options, &call.pair.inputs[1]))
            .collect();
        let present: Vec<&CheckScript> = self.calls.iter().map(|call| &call.after.script).collect();
        let scripts: Vec<&CheckScript> = mended.iter().map(|it| &it.script).collect();
        let script_now = UpdateScript::of(&test.text, self.case.settings);
        let of_call = |(call, mended): (&ComparedCall, &Matched)| {
            let patterns = |script: &CheckScript| {
                Vec::from_iter(
                    script.checks.iter().map(|it| it.text[it.directive.pattern].to_vec()),
                )
            };
            let is_edited =
                call.needs_a_look || patterns(&call.after.script) != patterns(&mended.script);
            if !is_edited || mended.run.verdict() != FileCheckVerdict::Passes {
                return None;
            }
            let (comparison, versions) = (&call.explainer.comparison, &self.case.versions);
            let (original, present) = (call.before, &call.after.script);
            MendedCall { comparison, versions, script: &self.script, original, present, mended }
                .loss()
        };
        gate::change_of_size(&present, &scripts, &self.script, &script_now, test.dropped_no_ops)
            .or_else(|| self.calls.iter().zip(&mended).find_map(of_call))
    }
}

/// What rules out mending a call before its outputs are compared.
fn unreadable(ComparedCall { pair, before, after, .. }: &ComparedCall) -> Option<Obstacle> {
    if let Some(failure) = before.run.failures.first() {
        let Obstacle { reason, .. } =
            Obstacle::of_failure(&before.script, failure, &pair.inputs[0]);
        return Some(Obstacle::anywhere(format_args!(
            "the old checks cannot be followed through the old output: {reason}"
        )));
    }
    let failure = after.run.failures.first().filter(|_| after.script.validate().is_err())?;
    Some(Obstacle::of_failure(&after.script, failure, &pair.inputs[1]))
}
