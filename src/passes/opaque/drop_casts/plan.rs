//! Decides which checks of no-ops are dropped. A function's instructions and its checks must agree,
//! so a check that has to stay also keeps its instruction.

use super::aliases::{self, CheckDecision};
use super::cast_check::CastCheck;
use super::inlined::InlinedPointers;
use super::instructions::FunctionWithNoOps;
use super::machine::{self, MachineReference};
use super::observers::{self, DropLimits};
use super::{CHECK_REMAINS, CHECK_UNCLEAR, KindsToDrop, NoOpKind};
use crate::checks::gate::CheckRemoval;
use crate::checks::{Sections, variable_of};
use crate::document::{Document, FileKind};
use crate::passes::opaque::optimizer::{Effect, effect};
use crate::syntax::Edits;
use crate::testfile::{OutputKind, Reading};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// By index of function.
pub(super) type FunctionsWithNoOps<'a> = [Option<Box<FunctionWithNoOps<'a>>>];

/// What is to become of a file's checks.
pub(super) struct DropPlan<'a> {
    pub document: &'a Document<'a>,
    pub sections: &'a Sections,
    /// By index of directive.
    pub cast_checks: BTreeMap<usize, CastCheck>,
    pub references: Vec<MachineReference>,
    /// Whether something checks the IR that a pass has made of the input.
    pub is_transformed: bool,
    inlined: InlinedPointers<'a>,
    allowed: KindsToDrop,
    /// For each prefix: the least certain [`Effect`] among its streams, and whether it checks
    /// machine IR, where `%0` is a register.
    prefixes: Vec<(Effect, bool)>,
}

impl<'a> DropPlan<'a> {
    /// `directives` has the indices of those that may check a no-op.
    pub fn new(
        document: &'a Document<'a>,
        sections: &'a Sections,
        directives: impl Iterator<Item = usize>,
        allowed: KindsToDrop,
    ) -> Self {
        let checks = document.checks();
        let mut prefixes = vec![(Effect::Copies, false); checks.prefixes.len()];
        let mut is_transformed = false;
        for stream in checks.streams.iter().filter(|stream| stream.reading() != Reading::Foreign) {
            let effect = effect(document, stream);
            is_transformed |= stream.output == OutputKind::Ir && effect != Effect::Copies;
            for &prefix in &stream.prefixes {
                let (least, is_machine) = prefixes[prefix];
                prefixes[prefix] =
                    (least.max(effect), is_machine || stream.output == OutputKind::Mir);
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

    /// Edits the checks and the machine functions. Where a check cannot be dropped, its function
    /// keeps that kind of no-op, and all is tried again.
    pub fn carry_out(&self, candidates: &mut FunctionsWithNoOps, edits: &mut Edits) {
        observers::limits(self, candidates).carry_out(candidates);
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
            let mut limits = DropLimits::new(candidates);
            for index in stuck {
                pinned.insert(index);
                limits.of(self.sections.function_of(index)).keep(self.cast_checks[&index].kind);
            }
            limits.carry_out(candidates);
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
    pub fn names_input(&self, check: &CastCheck, candidate: &FunctionWithNoOps) -> bool {
        let text = self.document.text();
        let kind = check.result.and_then(|result| match variable_of(text, result) {
            Some(hole) => candidate.kind_of_variable(&text[hole.name?]),
            None => candidate.kind_of(&text[result]),
        });
        kind == Some(check.kind)
    }

    fn candidate<'c, 'f>(
        &self,
        index: usize,
        candidates: &'c FunctionsWithNoOps<'f>,
    ) -> Option<&'c FunctionWithNoOps<'f>> {
        candidates[self.sections.function_of(index)?].as_deref()
    }

    /// Tells whether the output keeps an instruction of the input that a cast check may describe.
    fn kept(&self, candidates: &FunctionsWithNoOps) -> impl Fn(usize) -> bool {
        let anywhere =
            NoOpKind::BOTH.map(|kind| candidates.iter().flatten().any(|it| it.keeps(kind)));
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
    fn is_missing_from_output(&self, index: usize, candidates: &FunctionsWithNoOps) -> bool {
        let (document, check) = (self.document, &self.cast_checks[&index]);
        let is_input =
            self.candidate(index, candidates).is_some_and(|it| self.names_input(check, it));
        let is_never_printed = match check.kind {
            NoOpKind::Cast => {
                let follows_script =
                    document.settings().as_opaquify && document.kind() == FileKind::Source;
                check.is_certain || (follows_script && document.test().written(index) == b"bitcast")
            }
            NoOpKind::ZeroGep => {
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
    fn delete(
        &self,
        going: &[usize],
        candidates: &FunctionsWithNoOps,
    ) -> Result<Edits, Vec<usize>> {
        let mut edits = Edits::new();
        if going.is_empty() && candidates.iter().all(Option::is_none) {
            return Ok(edits);
        }
        let removal = CheckRemoval::new(self.document.test(), going.iter().copied());
        let mut stuck: Vec<_> = going.iter().copied().filter(|&it| !removal.removes(it)).collect();
        // A check that bounds a `-NOT` or a `-DAG` stays, if its instruction can stay in the output.
        let can_stay = |&index: &usize| {
            let is_input = |it: &FunctionWithNoOps| self.names_input(&self.cast_checks[&index], it);
            self.effect(index) == Effect::Copies
                || (self.effect(index) == Effect::Unknown
                    && self.candidate(index, candidates).is_some_and(is_input))
        };
        stuck.extend(removal.losses().into_iter().map(|(index, _)| index).filter(can_stay));
        if !stuck.is_empty() {
            return Err(stuck);
        }
        let line = |index| CheckDecision {
            is_editable: self.is_editable(index),
            dropped: removal.removes(index).then(|| &self.cast_checks[&index]),
            renames: self.candidate(index, candidates).map(|candidate| &candidate.renames),
            has_input_numbers: self.effect(index) == Effect::Copies,
        };
        aliases::respell(self.document, self.sections, &line, &mut edits)?;
        self.document.raise(removal.write(&mut edits));
        Ok(edits)
    }

    /// Reports a check of a cast that stays, although the cast may no longer be printed.
    fn report_staying(&self, index: usize) {
        let (checks, check) = (self.document.checks(), &self.cast_checks[&index]);
        let directive = &checks.directives[index];
        let (kind, message) = match check.is_certain {
            true => (&CHECK_REMAINS, "this cast is gone, but other checks depend on its line"),
            false => (&CHECK_UNCLEAR, "cannot tell whether this cast is between pointers"),
        };
        if check.kind == NoOpKind::Cast
            && self.allowed.casts
            && checks.prefixes[directive.prefix].is_run
            && self.is_editable(index)
        {
            self.document.report(kind, directive.pattern.start, message);
        }
    }
}
