//! Decides what goes: once for each function, for its instructions and its checks together.

use super::aliases::{self, Line};
use super::cast_check::CastCheck;
use super::inlined::InlinedPointers;
use super::instructions::Candidate;
use super::machine::{self, Reference};
use super::observers::{self, Verdicts};
use super::{CHECK_REMAINS, CHECK_UNCLEAR, Dropping, NoOp};
use crate::checks::gate::Removal;
use crate::checks::{Sections, variable_of};
use crate::document::{Document, FileKind};
use crate::passes::opaque::optimizer::{Effect, effect};
use crate::syntax::Edits;
use crate::testfile::{Output, Reading};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// By index of function.
pub(super) type Candidates<'a> = [Option<Box<Candidate<'a>>>];

/// What is to become of a file's checks.
pub(super) struct Plan<'a> {
    pub document: &'a Document<'a>,
    pub sections: &'a Sections,
    /// By index of directive.
    pub cast_checks: BTreeMap<usize, CastCheck>,
    pub references: Vec<Reference>,
    /// Whether something checks the IR that a pass has made of the input.
    pub is_transformed: bool,
    inlined: InlinedPointers<'a>,
    allowed: Dropping,
    /// By index of prefix: the least that we know of the commands of its streams, and whether `%0`
    /// is a register there.
    prefixes: Vec<(Effect, bool)>,
}

impl<'a> Plan<'a> {
    /// `directives` has the indices of those that may check a no-op.
    pub fn new(
        document: &'a Document<'a>,
        sections: &'a Sections,
        directives: impl Iterator<Item = usize>,
        allowed: Dropping,
    ) -> Self {
        let checks = document.checks();
        let mut prefixes = vec![(Effect::Copies, false); checks.prefixes.len()];
        let mut is_transformed = false;
        for stream in checks.streams.iter().filter(|stream| stream.reading() != Reading::Foreign) {
            let effect = effect(document, stream);
            is_transformed |= stream.output == Output::Ir && effect != Effect::Copies;
            for &prefix in &stream.prefixes {
                let (least, is_machine) = prefixes[prefix];
                prefixes[prefix] = (least.max(effect), is_machine || stream.output == Output::Mir);
            }
        }
        let cast_checks = CastCheck::find(document, directives);
        let references = machine::references(document, sections);
        let inlined = InlinedPointers::find(document, sections);
        Self {
            document,
            sections,
            cast_checks,
            references,
            is_transformed,
            inlined,
            allowed,
            prefixes,
        }
    }

    /// Narrows what `candidates` drop until the checks can follow, and edits those and the machine functions.
    pub fn carry_out(&self, candidates: &mut Candidates, edits: &mut Edits) {
        observers::verdicts(self, candidates).carry_out(candidates);
        let mut pinned = FxHashSet::default();
        // Each round pins at least one more check, or ends.
        loop {
            let kept = self.kept(candidates);
            let may_go = |index: &usize| {
                !pinned.contains(index)
                    && !kept(*index)
                    && self.is_missing_from_output(*index, candidates)
            };
            let going: Vec<_> = self.cast_checks.keys().copied().filter(may_go).collect();
            let stuck = match self.delete(&going, candidates) {
                Ok(own) => {
                    edits.append(own);
                    let staying =
                        self.cast_checks.keys().filter(|it| going.binary_search(it).is_err());
                    staying.filter(|&&it| !kept(it)).for_each(|&index| self.report_staying(index));
                    return machine::respell(
                        &self.references,
                        self.document.text(),
                        candidates,
                        edits,
                    );
                }
                Err(stuck) => stuck,
            };
            drop(kept);
            let mut verdicts = Verdicts::new(candidates);
            for index in stuck {
                pinned.insert(index);
                verdicts.of(self.sections.function_of(index)).keep(self.cast_checks[&index].kind);
            }
            verdicts.carry_out(candidates);
        }
    }

    pub fn effect(&self, index: usize) -> Effect {
        self.prefixes[self.document.checks().directives[index].prefix].0
    }

    pub fn is_machine(&self, index: usize) -> bool {
        self.prefixes[self.document.checks().directives[index].prefix].1
    }

    /// Whether the directive with this index can be edited as a check of IR.
    pub fn is_editable(&self, index: usize) -> bool {
        let checks = self.document.checks();
        self.document.edits_checks() && checks.reading(&checks.directives[index]) == Reading::Ir
    }

    /// Whether a check's result is named after a no-op of the input, as `[[A_I:%.*]]` is after `%a.i`.
    pub fn names_input(&self, check: &CastCheck, candidate: &Candidate) -> bool {
        let text = self.document.text();
        let kind = check.result.and_then(|result| match variable_of(text, result) {
            Some(hole) => candidate.kind_behind(&text[hole.name?]),
            None => candidate.kind_of(&text[result]),
        });
        kind == Some(check.kind)
    }

    fn candidate<'c, 'f>(
        &self,
        index: usize,
        candidates: &'c Candidates<'f>,
    ) -> Option<&'c Candidate<'f>> {
        candidates[self.sections.function_of(index)?].as_deref()
    }

    /// Tells whether the output keeps an instruction of the input that a cast check may describe.
    fn kept(&self, candidates: &Candidates) -> impl Fn(usize) -> bool {
        let anywhere = NoOp::BOTH.map(|kind| candidates.iter().flatten().any(|it| it.keeps(kind)));
        move |index| {
            let kind = self.cast_checks[&index].kind;
            self.effect(index) != Effect::Folds
                && match self.sections.function_of(index) {
                    Some(function) => {
                        candidates[function].as_ref().is_some_and(|it| it.keeps(kind))
                    }
                    None => anywhere[kind as usize],
                }
        }
    }

    /// Whether the instruction of a cast check is no longer printed, unless the input keeps it.
    fn is_missing_from_output(&self, index: usize, candidates: &Candidates) -> bool {
        let (document, check) = (self.document, &self.cast_checks[&index]);
        let is_input =
            self.candidate(index, candidates).is_some_and(|it| self.names_input(check, it));
        let is_never_printed = match check.kind {
            NoOp::Cast => {
                let follows_script =
                    document.settings().stand_in && document.kind() == FileKind::Source;
                check.is_certain || (follows_script && document.test().written(index) == b"bitcast")
            }
            NoOp::ZeroGep => {
                self.effect(index) != Effect::Unknown
                    || document.checks().directives[index].is_fragment()
                    || check
                        .source
                        .is_some_and(|it| self.inlined.has(document, self.sections, index, it))
            }
        };
        self.is_editable(index) && self.allowed.takes(check.kind) && (is_input || is_never_printed)
    }

    /// The edits that delete the sorted checks `going`, or else those of them that must stay.
    fn delete(&self, going: &[usize], candidates: &Candidates) -> Result<Edits, Vec<usize>> {
        let mut edits = Edits::new();
        if going.is_empty() && candidates.iter().all(Option::is_none) {
            return Ok(edits);
        }
        let removal = Removal::new(self.document.test(), going.iter().copied());
        let mut stuck: Vec<_> = going.iter().copied().filter(|&it| !removal.removes(it)).collect();
        // A check that others lean on stays with its instruction, if the output can keep that.
        let can_stay = |&index: &usize| {
            let is_input = |it: &Candidate| self.names_input(&self.cast_checks[&index], it);
            self.effect(index) == Effect::Copies
                || (self.effect(index) == Effect::Unknown
                    && self.candidate(index, candidates).is_some_and(is_input))
        };
        stuck.extend(removal.losses().into_iter().map(|(index, _)| index).filter(can_stay));
        if !stuck.is_empty() {
            return Err(stuck);
        }
        let line = |index| Line {
            is_editable: self.is_editable(index),
            dropped: removal.removes(index).then(|| &self.cast_checks[&index]),
            renames: self.candidate(index, candidates).map(|candidate| &candidate.renames),
            has_input_numbers: self.effect(index) == Effect::Copies,
        };
        aliases::respell(self.document, self.sections, &line, &mut edits)?;
        self.document.raise(removal.write(&mut edits));
        Ok(edits)
    }

    fn report_staying(&self, index: usize) {
        let (checks, check) = (self.document.checks(), &self.cast_checks[&index]);
        let directive = &checks.directives[index];
        let (kind, message) = match check.is_certain {
            true => (&CHECK_REMAINS, "this cast is gone, but other checks depend on its line"),
            false => (&CHECK_UNCLEAR, "cannot tell whether this cast is between pointers"),
        };
        if check.kind == NoOp::Cast
            && self.allowed.casts
            && checks.prefixes[directive.prefix].is_run
            && self.is_editable(index)
        {
            self.document.report(kind, directive.pattern.start, message);
        }
    }
}
