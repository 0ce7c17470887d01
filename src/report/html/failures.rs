//! What the page is told about failing tests. Their order, counts and folds are all decided here.

use serde::Serialize;

use super::folding::fold;
use super::packs::{PackedRange, Packs};
use crate::report::{Report, TestGroup, behaviour_lines, difference_parts};
use crate::suite::{CauseExample, TestResult};

#[derive(Serialize)]
pub(super) struct PageGroup<'a> {
    #[serde(flatten)]
    group: &'a TestGroup,
    heading: &'static str,
    /// Those of `accept`, if the group is one decision.
    flags: Vec<&'a str>,
    effect: String,
    examples: Vec<&'a CauseExample>,
}

impl<'a> PageGroup<'a> {
    pub fn new(group: &'a TestGroup, report: &'a Report) -> Self {
        let flags = group.accept_flags();
        let effect = if flags.is_empty() { String::new() } else { group.effect() };
        let examples = group.examples(report).into_iter().map(|(_, example)| example).collect();
        Self { group, heading: group.kind.heading(), flags, effect, examples }
    }
}

#[derive(Serialize)]
pub(super) struct PageEvidence {
    behaviour: Vec<String>,
    parts: Vec<PagePart>,
    proposal: Option<PackedRange>,
    fingerprint: Option<String>,
}

#[derive(Serialize)]
struct PagePart {
    title: String,
    is_folded: bool,
    lines: usize,
    place: PackedRange,
}

impl PageEvidence {
    /// Moves a test's long texts into `packs`. A proposal leaves an empty text behind.
    pub fn take(test: &mut TestResult, packs: &mut Packs) -> Option<Self> {
        if test.difference.is_none() && test.diagnosis.is_none() {
            return None;
        }
        let mut pack = |hunks: &str| packs.add(&fold(hunks.as_bytes()));
        let parts = difference_parts(test).into_iter().map(|part| PagePart {
            lines: part.changed_lines(),
            place: pack(&part.hunks),
            is_folded: part.is_folded,
            title: part.title,
        });
        let parts = parts.collect();
        test.difference = None;
        let behaviour = test.diagnosis.as_ref().map(behaviour_lines).unwrap_or_default();
        let fingerprint = test.diagnosis.as_ref().and_then(|it| it.proposal_fingerprint());
        let proposal = test.diagnosis.as_mut().and_then(|it| it.proposal.as_mut());
        let proposal = proposal.map(|proposal| pack(&std::mem::take(proposal)));
        Some(Self { behaviour, parts, proposal, fingerprint })
    }
}
